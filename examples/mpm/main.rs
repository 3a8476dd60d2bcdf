//! A dam break in 3D, by the material point method. The picture has eight moments of it.
//!
//! `cargo run --release --example mpm [picture.png] [side]`; `AMBIDEX_DEVICE` picks the device.
//! The grid has `side` nodes along each axis, and twice as many take 16 times as long.

#[path = "../support/mod.rs"]
mod support;
mod water;

use ambidex::glam::{Vec2, Vec3};
use ambidex::prelude::*;
use std::error::Error;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Instant;
use water::{Particle, Tank};

const FRAMES: usize = 8;
const SECONDS_PER_FRAME: f32 = 0.1;
const COLUMNS: usize = 4;
/// The pixels along each side of a frame.
const FRAME: usize = 400;
const SIZE: [usize; 2] = [COLUMNS * FRAME, FRAMES / COLUMNS * FRAME];

/// Draws a particle as a ball, whiter the faster it is. A pixel's highest byte is its nearness, so
/// the greatest value is that of the ball in front.
#[kernel]
fn draw(_: &Space, particle: &Particle, canvas: &[AtomicU32], frame: usize, radius: i32) {
    const RIGHT: Vec3 = Vec3::new(0.866, 0.0, -0.5);
    const UP: Vec3 = Vec3::new(-0.211, 0.906, -0.366);
    let at = particle.position - Vec3::new(0.5, 0.4, 0.5);
    let centre = (0.5 + 0.75 * Vec2::new(at.dot(RIGHT), -at.dot(UP))) * FRAME as f32;
    let nearness = 128.0 + 130.0 * at.dot(RIGHT.cross(UP));
    let foam = (particle.velocity.length() / 4.0).min(1.0);
    let colour = Vec3::new(20.0, 100.0, 220.0).lerp(Vec3::splat(255.0), foam * foam);

    for dy in -radius..=radius {
        for dx in -radius..=radius {
            let offset = Vec2::new(dx as f32, dy as f32) / (radius as f32 + 0.5);
            let [x, y] = [centre.x as i32 + dx, centre.y as i32 + dy].map(|at| at as usize);
            if offset.length_squared() < 1.0 && x < FRAME && y < FRAME {
                let lit = colour * (0.75 - 0.25 * offset.y);
                let bytes = [lit.x as u8, lit.y as u8, lit.z as u8, nearness as u8];
                let [x, y] = [frame % COLUMNS * FRAME + x, frame / COLUMNS * FRAME + y];
                canvas[y * SIZE[0] + x].fetch_max(u32::from_le_bytes(bytes), Relaxed);
            }
        }
    }
}

#[kernel]
fn develop(_: &Space, drawn: &u32, pixel: &mut [u8; 3]) {
    let [red, green, blue, _] = drawn.to_le_bytes();
    *pixel = [red, green, blue];
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().unwrap_or("mpm.png".into());
    let side = arguments.next().map_or(Some(48), |side| side.parse().ok());
    let side = side.filter(|side| (16..=256).contains(side));
    let tank = Tank {
        side: side.ok_or("the side must be a number from 16 to 256")?,
    };

    let device = Device::auto()?;
    let mut particles = device.upload(&tank.column())?;
    let mut grid = device.zeros(tank.nodes())?;
    let mut canvas = device.zeros::<u32>(SIZE[0] * SIZE[1])?;
    let steps = (SECONDS_PER_FRAME / tank.time_step()).round() as usize;
    let radius = (128 / tank.side as i32).max(1);

    let start = Instant::now();
    for frame in 0..FRAMES {
        device.flow(|flow| {
            (0..steps).try_for_each(|_| tank.step(flow, &mut particles, &mut grid))?;
            draw::run(
                flow,
                particles.len(),
                &particles,
                &mut canvas,
                frame,
                radius,
            )
        })?;
        device.sync()?;
        support::progress("frame", frame + 1, FRAMES);
    }
    let time = start.elapsed();

    let mut pixels = vec![[0; 3]; canvas.len()];
    develop::run(&device, SIZE, &canvas, &mut pixels)?;
    support::write_png(&path, &pixels, SIZE)?;
    let (count, steps) = (particles.len(), FRAMES * steps);
    println!("Wrote {path}: {steps} steps of {count} particles took {time:.2?} on {device}");
    Ok(())
}
