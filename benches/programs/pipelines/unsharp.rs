//! An unsharp mask on the brightness of three colour planes, on arrays.

use super::luma::luma;
use ambidex::{Array, ArrayRef, Border, Result, prelude::*};

/// Half of a Gaussian of seven taps, from its centre.
const WEIGHTS: [f32; 4] = [0.27, 0.217, 0.111, 0.037];

#[portable]
fn gaussian(at: impl Fn(isize) -> f32) -> f32 {
    let mut total = WEIGHTS[0] * at(0);
    for distance in 1..4 {
        total += WEIGHTS[distance as usize] * (at(-distance) + at(distance));
    }
    total
}

#[kernel]
fn blur_y(space: &Space, image: ArrayRef<f32, 2>, out: &mut f32) {
    *out = gaussian(|dy| image.at([space.y as isize + dy, space.x as isize], Border::Clamp));
}

#[kernel]
fn blur_x(space: &Space, image: ArrayRef<f32, 2>, out: &mut f32) {
    *out = gaussian(|dx| image.at([space.y as isize, space.x as isize + dx], Border::Clamp));
}

#[kernel]
fn sharpen(_: &Space, grey: &f32, blurred: &f32, sharp: &mut f32) {
    *sharp = 2.0 * *grey - *blurred;
}

#[kernel]
fn divide(_: &Space, sharp: &f32, grey: &f32, gain: &mut f32) {
    *gain = *sharp / *grey;
}

#[kernel]
fn apply(space: &Space, colour: &f32, gain: ArrayRef<f32, 2>, out: &mut f32) {
    *out = *colour * gain[[space.y, space.x]];
}

pub fn run(flow: &Device, image: &Array<f32, 3>, out: &mut Array<f32, 3>) -> Result<()> {
    let [_, height, width] = image.shape();
    let grid = [width, height];
    let plane = || Array::<f32, 2>::zeros(flow, [height, width]);

    let mut grey = plane()?;
    luma::run(flow, grid, image, &mut grey)?;
    let mut columns = plane()?;
    blur_y::run(flow, grid, &grey, &mut columns)?;
    let mut blurred = plane()?;
    blur_x::run(flow, grid, &columns, &mut blurred)?;
    let mut sharp = plane()?;
    sharpen::run(flow, grid, &grey, &blurred, &mut sharp)?;
    let mut gain = plane()?;
    divide::run(flow, grid, &sharp, &grey, &mut gain)?;
    apply::run(flow, image.grid(), image, &gain, out)
}
