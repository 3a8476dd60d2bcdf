//! A box blur whose tiles load their pixels, and a border around them, into tile memory once.

use ambidex::prelude::*;

const TILE: usize = 16;
const RADIUS: usize = 2;
const SIDE: usize = TILE + 2 * RADIUS;
const WINDOW: usize = 2 * RADIUS + 1;

/// The pixel at `(x - RADIUS, y - RADIUS)`, or the nearest one inside the image.
#[portable]
fn padded(image: &[f32], [width, height]: [usize; 2], x: usize, y: usize) -> f32 {
    image
        [y.saturating_sub(RADIUS).min(height - 1) * width + x.saturating_sub(RADIUS).min(width - 1)]
}

#[kernel]
fn blur(space: &Space, image: &[f32], blurred: &mut f32, #[tile] patch: &mut [[f32; SIDE]; SIDE]) {
    // The patch has more pixels than the tile has cells, so some cells load two. Padding cells help
    // too.
    let left = space.tile_x * TILE;
    let top = space.tile_y * TILE;
    for at in (space.cell_index()..SIDE * SIDE).step_by(TILE * TILE) {
        let x = at % SIDE;
        let y = at / SIDE;
        patch[y][x] = padded(image, [space.size_x, space.size_y], left + x, top + y);
    }
    space.sync();

    if space.in_bounds() {
        let mut sum = 0.0;
        for dy in 0..WINDOW {
            for dx in 0..WINDOW {
                sum += patch[space.cell_y + dy][space.cell_x + dx];
            }
        }
        *blurred = sum / (WINDOW * WINDOW) as f32;
    }
}

fn main() -> ambidex::Result<()> {
    let size @ [width, height] = [70, 22];
    let chequered = |at: usize| ((at % width / 10 + at / width / 6) % 2) as f32;
    let image: Vec<f32> = (0..width * height).map(chequered).collect();

    let device = Device::auto()?;
    let mut blurred = vec![0.0; image.len()];
    blur::run(
        &device,
        Grid::new(size).tile([TILE, TILE]),
        &image,
        &mut blurred,
    )?;

    for (at, got) in blurred.iter().enumerate() {
        let window = (0..WINDOW * WINDOW).map(|i| {
            padded(
                &image,
                size,
                at % width + i % WINDOW,
                at / width + i / WINDOW,
            )
        });
        assert!((got - window.sum::<f32>() / (WINDOW * WINDOW) as f32).abs() < 1e-6);
    }
    for row in blurred.chunks(width) {
        println!(
            "{}",
            String::from_iter(
                row.iter()
                    .map(|shade| [' ', '.', ':', '+', '#'][(shade * 4.9) as usize])
            )
        );
    }
    println!("A chequerboard, blurred on {device}");
    Ok(())
}
