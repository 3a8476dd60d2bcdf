//! A separable Gaussian blur of nine taps, on arrays.

use ambidex::{Array, ArrayRef, Border, Result, prelude::*};

const WEIGHTS: [f32; 9] = [0.028, 0.066, 0.124, 0.18, 0.204, 0.18, 0.124, 0.066, 0.028];

#[kernel]
fn blur_x(space: &Space, image: ArrayRef<f32, 2>, out: &mut f32) {
    let [y, x] = [space.y as isize, space.x as isize];
    *out = (0..9)
        .map(|tap| WEIGHTS[tap] * image.at([y, x + tap as isize - 4], Border::Mirror))
        .sum();
}

#[kernel]
fn blur_y(space: &Space, image: ArrayRef<f32, 2>, out: &mut f32) {
    let [y, x] = [space.y as isize, space.x as isize];
    *out = (0..9)
        .map(|tap| WEIGHTS[tap] * image.at([y + tap as isize - 4, x], Border::Mirror))
        .sum();
}

pub fn run(flow: &Device, image: &Array<f32, 2>, out: &mut Array<f32, 2>) -> Result<()> {
    let mut rows = Array::zeros(flow, image.shape())?;
    blur_x::run(flow, image.grid(), image, &mut rows)?;
    blur_y::run(flow, image.grid(), &rows, out)
}
