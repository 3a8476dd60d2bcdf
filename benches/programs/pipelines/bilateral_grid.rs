//! The bilateral filter by way of a coarse grid over position and brightness, on arrays.

use ambidex::glam::Vec2;
use ambidex::{Array, ArrayMut, ArrayRef, Border, Result, prelude::*};

/// The pixels along one side of a cell.
const CELL: usize = 8;
/// The steps of brightness between black and white.
const STEPS: f32 = 10.0;
const BINS: usize = 12;

/// Each cell adds its pixels to its own column of bins, as a sum and a count.
#[kernel]
fn splat(space: &Space, image: ArrayRef<f32, 2>, mut grid: ArrayMut<Vec2, 3>) {
    let top = (space.y * CELL) as isize - CELL as isize / 2;
    let left = (space.x * CELL) as isize - CELL as isize / 2;
    for y in top..top + CELL as isize {
        for x in left..left + CELL as isize {
            let value = image.at([y, x], Border::Clamp).clamp(0.0, 1.0);
            let bin = (value * STEPS + 0.5) as usize;
            grid[[bin, space.y, space.x]] += Vec2::new(value, 1.0);
        }
    }
}

#[kernel]
fn blur<const AXIS: usize>(space: &Space, grid: ArrayRef<'_, Vec2, 3>, out: &mut Vec2) {
    let at = |offset: isize| {
        let mut index = [space.z as isize, space.y as isize, space.x as isize];
        index[AXIS] += offset;
        grid.at(index, Border::Constant(Vec2::ZERO))
    };
    *out = at(-2) + 4.0 * at(-1) + 6.0 * at(0) + 4.0 * at(1) + at(2);
}

#[kernel]
fn interpolate(space: &Space, pixel: &f32, grid: ArrayRef<Vec2, 3>, out: &mut f32) {
    let level = pixel.clamp(0.0, 1.0) * STEPS;
    let [z, y, x] = [level as usize, space.y / CELL, space.x / CELL];
    let share = |at: usize| (at % CELL) as f32 / CELL as f32;
    let row = |z, y| grid[[z, y, x]].lerp(grid[[z, y, x + 1]], share(space.x));
    let plane = |z| row(z, y).lerp(row(z, y + 1), share(space.y));
    let total = plane(z).lerp(plane(z + 1), level - z as f32);
    *out = total.x / total.y;
}

pub fn run(flow: &Device, image: &Array<f32, 2>, out: &mut Array<f32, 2>) -> Result<()> {
    let [rows, columns] = image.shape().map(|length| length.div_ceil(CELL) + 1);
    let empty_grid = || Array::<Vec2, 3>::zeros(flow, [BINS, rows, columns]);

    let mut grid = empty_grid()?;
    splat::run(flow, [columns, rows], image, &mut grid)?;
    let mut along_z = empty_grid()?;
    blur::run::<0>(flow, grid.grid(), &grid, &mut along_z)?;
    let mut along_x = empty_grid()?;
    blur::run::<2>(flow, grid.grid(), &along_z, &mut along_x)?;
    let mut along_y = empty_grid()?;
    blur::run::<1>(flow, grid.grid(), &along_x, &mut along_y)?;
    interpolate::run(flow, image.grid(), image, &along_y, out)
}
