//! The fast local Laplacian filter, which raises local contrast, on arrays.
//!
//! The image is remapped around each of eight intensities. Each pixel of the result's Laplacian
//! pyramid is taken from the pyramids of the two intensities that are nearest to its own.

use super::luma::luma;
use ambidex::{Array, ArrayRef, Border, Result, prelude::*};

const INTENSITIES: usize = 8;
const LEVELS: usize = 8;
/// The entries of the remapping table between two intensities, and between black and white.
const STEP: usize = 256;
const RANGE: usize = (INTENSITIES - 1) * STEP;

/// Planes of one size.
type Stack = Array<f32, 3>;

#[kernel]
fn tabulate(space: &Space, boost: &mut f32, strength: f32) {
    let distance = (space.x as f32 - RANGE as f32) / STEP as f32;
    *boost = strength * distance * (-0.5 * distance * distance).exp();
}

#[kernel]
fn remap(space: &Space, grey: ArrayRef<f32, 3>, boosts: &[f32], out: &mut f32) {
    let value = grey[[0, space.y, space.x]];
    let entry = ((value * RANGE as f32) as usize).min(RANGE);
    *out = value + boosts[RANGE + entry - STEP * space.z];
}

#[kernel]
fn halve_y(space: &Space, fine: ArrayRef<f32, 3>, out: &mut f32) {
    let [z, y, x] = [space.z as isize, space.y as isize, space.x as isize];
    let at = |dy| fine.at([z, 2 * y + dy, x], Border::Clamp);
    *out = (at(-1) + 3.0 * (at(0) + at(1)) + at(2)) * 0.125;
}

#[kernel]
fn halve_x(space: &Space, fine: ArrayRef<f32, 3>, out: &mut f32) {
    let [z, y, x] = [space.z as isize, space.y as isize, space.x as isize];
    let at = |dx| fine.at([z, y, 2 * x + dx], Border::Clamp);
    *out = (at(-1) + 3.0 * (at(0) + at(1)) + at(2)) * 0.125;
}

/// One plane of the next coarser level, interpolated at this point.
#[portable]
fn doubled(space: &Space, coarse: ArrayRef<f32, 3>, plane: usize) -> f32 {
    let near = |at: usize| (at / 2) as isize;
    let far = |at: usize| near(at) - 1 + 2 * (at % 2) as isize;
    let at = |y, x| coarse.at([plane as isize, y, x], Border::Clamp);
    let row = |y| 0.75 * at(y, near(space.x)) + 0.25 * at(y, far(space.x));
    0.75 * row(near(space.y)) + 0.25 * row(far(space.y))
}

#[portable]
fn between_intensities(grey: f32, plane: impl Fn(usize) -> f32) -> f32 {
    let intensity = grey * (INTENSITIES - 1) as f32;
    let below = (intensity as usize).min(INTENSITIES - 2);
    let share = intensity - below as f32;
    (1.0 - share) * plane(below) + share * plane(below + 1)
}

#[kernel]
fn pick_coarsest(space: &Space, grey: &f32, remapped: ArrayRef<f32, 3>, out: &mut f32) {
    *out = between_intensities(*grey, |plane| remapped[[plane, space.y, space.x]]);
}

#[kernel]
fn pick_detail(
    space: &Space,
    grey: &f32,
    fine: ArrayRef<f32, 3>,
    coarse: ArrayRef<f32, 3>,
    detail: &mut f32,
) {
    *detail = between_intensities(*grey, |plane| {
        fine[[plane, space.y, space.x]] - doubled(space, coarse, plane)
    });
}

#[kernel]
fn collapse(space: &Space, coarse: ArrayRef<f32, 3>, detail: &f32, out: &mut f32) {
    *out = doubled(space, coarse, 0) + *detail;
}

#[kernel]
fn recolour(
    space: &Space,
    colour: &f32,
    before: ArrayRef<f32, 3>,
    after: ArrayRef<f32, 3>,
    out: &mut f32,
) {
    let at = [0, space.y, space.x];
    *out = (*colour * (after[at] + 0.01) / (before[at] + 0.01)).clamp(0.0, 1.0);
}

fn pyramid(flow: &Device, base: Stack) -> Result<Vec<Stack>> {
    let mut levels = vec![base];
    for level in 1..LEVELS {
        let fine = &levels[level - 1];
        let [planes, height, width] = fine.shape();
        let mut low = Stack::zeros(flow, [planes, height.div_ceil(2), width])?;
        halve_y::run(flow, low.grid(), fine, &mut low)?;
        let mut coarse = Stack::zeros(flow, [planes, height.div_ceil(2), width.div_ceil(2)])?;
        halve_x::run(flow, coarse.grid(), &low, &mut coarse)?;
        levels.push(coarse);
    }
    Ok(levels)
}

pub fn run(flow: &Device, image: &Stack, out: &mut Stack) -> Result<()> {
    let [_, height, width] = image.shape();
    let mut boosts = flow.zeros(2 * RANGE + 1)?;
    tabulate::run(flow, boosts.len(), &mut boosts, 1.0 / 7.0)?;
    let mut grey = Stack::zeros(flow, [1, height, width])?;
    luma::run(flow, grey.grid(), image, &mut grey)?;
    let mut remapped = Stack::zeros(flow, [INTENSITIES, height, width])?;
    remap::run(flow, remapped.grid(), &grey, &boosts, &mut remapped)?;

    let grey = pyramid(flow, grey)?;
    let remapped = pyramid(flow, remapped)?;

    let top = LEVELS - 1;
    let mut result = Stack::zeros(flow, grey[top].shape())?;
    pick_coarsest::run(flow, result.grid(), &grey[top], &remapped[top], &mut result)?;
    for level in (0..top).rev() {
        let grid = &grey[level].grid();
        let [fine, coarse] = [&remapped[level], &remapped[level + 1]];
        let mut detail = Stack::zeros(flow, grey[level].shape())?;
        pick_detail::run(flow, grid, &grey[level], fine, coarse, &mut detail)?;
        let mut finer = Stack::zeros(flow, detail.shape())?;
        collapse::run(flow, grid, &result, &detail, &mut finer)?;
        result = finer;
    }
    recolour::run(flow, image.grid(), image, &grey[0], &result, out)
}
