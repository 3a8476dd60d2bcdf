//! Particles add their mass and momentum to a grid, and their energy to one number.

use ambidex::{Total, glam::Vec2, prelude::*};

const SIDE: usize = 16;

/// Each particle has unit mass, and shares it among the four corners of its cell.
#[kernel]
fn deposit(
    _: &Space,
    position: &Vec2,
    velocity: &Vec2,
    mass: &[Total<f32>],
    momentum: &[Total<Vec2>],
    energy: &[Total<f32>],
) {
    let cell = position.as_uvec2();
    let within = position.fract();
    let weights = [1.0 - within, within];
    for dy in 0..2 {
        for dx in 0..2 {
            let node = (cell.y as usize + dy) * SIDE + cell.x as usize + dx;
            let weight = weights[dy].y * weights[dx].x;
            mass[node].add(weight);
            momentum[node].add(*velocity * weight);
        }
    }
    energy[0].add(0.5 * velocity.length_squared());
}

fn main() -> ambidex::Result<()> {
    const COUNT: usize = 100_000;
    let mut rng = fastrand::Rng::with_seed(1);
    let reach = SIDE as f32 - 1.01;
    let positions: Vec<_> = (0..COUNT)
        .map(|_| Vec2::new(rng.f32(), rng.f32()) * reach)
        .collect();
    // A whirl of unit speed.
    let velocities: Vec<_> = positions
        .iter()
        .map(|&position| (position - reach / 2.0).perp().normalize())
        .collect();

    let device = Device::auto()?;
    let mut mass = [0.0; SIDE * SIDE];
    let mut momentum = [Vec2::ZERO; SIDE * SIDE];
    let mut energy = [0.0];
    deposit::run(
        &device,
        COUNT,
        &positions,
        &velocities,
        &mut mass,
        &mut momentum,
        &mut energy,
    )?;

    assert!((mass.iter().sum::<f32>() / COUNT as f32 - 1.0).abs() < 1e-3);
    assert!((energy[0] / COUNT as f32 - 0.5).abs() < 1e-3);
    for row in momentum.chunks(SIDE) {
        let arrow = |flow: &Vec2| {
            let eighth = (flow.to_angle() / std::f32::consts::FRAC_PI_4).round() as i32;
            ["→ ", "↘ ", "↓ ", "↙ ", "← ", "↖ ", "↑ ", "↗ "][eighth.rem_euclid(8) as usize]
        };
        println!("{}", row.iter().map(arrow).collect::<String>());
    }
    println!("The flow of {COUNT} particles, deposited on {device}");
    Ok(())
}
