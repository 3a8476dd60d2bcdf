//! A box blur in two ways: plainly, and with tiles that load their pixels into tile memory once.

use ambidex::{Array, ArrayRef, Border, prelude::*};

const RADIUS: usize = 2;
const WINDOW: usize = 2 * RADIUS + 1;

/// The mean of a window, whose pixels `at` gives by their row and column in it.
#[portable]
fn mean(at: impl Fn(usize, usize) -> f32) -> f32 {
    let mut sum = 0.0;
    for row in 0..WINDOW {
        for column in 0..WINDOW {
            sum += at(row, column);
        }
    }
    sum / (WINDOW * WINDOW) as f32
}

/// A pixel of the image with a mirrored margin of `RADIUS` around it.
#[portable]
fn padded(image: ArrayRef<'_, f32, 2>, y: usize, x: usize) -> f32 {
    let margin = RADIUS as isize;
    image.at([y as isize - margin, x as isize - margin], Border::Mirror)
}

#[kernel]
fn blur(space: &Space, image: ArrayRef<'_, f32, 2>, blurred: &mut f32) {
    *blurred = mean(|row, column| padded(image, space.y + row, space.x + column));
}

const TILE: usize = 16;
const SIDE: usize = TILE + 2 * RADIUS;

#[kernel]
fn blur_in_tiles(
    space: &Space,
    image: ArrayRef<'_, f32, 2>,
    blurred: &mut f32,
    #[tile] patch: &mut [[f32; SIDE]; SIDE],
) {
    // The patch has more pixels than the tile has cells, so some cells load two. Padding cells help
    // too.
    for at in (space.cell_index()..SIDE * SIDE).step_by(TILE * TILE) {
        let x = at % SIDE;
        let y = at / SIDE;
        patch[y][x] = padded(image, space.tile_y * TILE + y, space.tile_x * TILE + x);
    }
    space.sync();

    if space.in_bounds() {
        *blurred = mean(|row, column| patch[space.cell_y + row][space.cell_x + column]);
    }
}

fn main() -> ambidex::Result<()> {
    let shape @ [height, width] = [22, 70];
    let chequered = |at: usize| ((at % width / 10 + at / width / 6) % 2) as f32;
    let pixels: Vec<f32> = (0..width * height).map(chequered).collect();

    let device = Device::auto()?;
    let image = Array::new(device.upload(&pixels)?, shape)?;
    let mut blurred = Array::zeros(&device, shape)?;
    blur::run(&device, image.grid(), &image, &mut blurred)?;

    let mut tiled = Array::zeros(&device, shape)?;
    let tiles = image.grid().tile([TILE, TILE]);
    blur_in_tiles::run(&device, tiles, &image, &mut tiled)?;
    let shades = blurred.to_vec()?;
    assert_eq!(shades, tiled.to_vec()?);

    let letter = |shade: &f32| [' ', '.', ':', '+', '#'][(shade * 4.9) as usize];
    for row in shades.chunks(width) {
        println!("{}", String::from_iter(row.iter().map(letter)));
    }
    println!("A chequerboard, blurred on {device}");
    Ok(())
}
