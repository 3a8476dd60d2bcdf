//! Harris's corner response, on flat slices. There is no border: each stencil's output is smaller
//! than its input.

use ambidex::{Result, prelude::*};

/// How much narrower and lower the response is than the image.
pub const SHRINKS_BY: usize = 4;

#[kernel]
fn luma(space: &Space, planes: &[f32], grey: &mut f32) {
    let channel = |c: usize| planes[(c * space.size_y + space.y) * space.size_x + space.x];
    *grey = 0.299 * channel(0) + 0.587 * channel(1) + 0.114 * channel(2);
}

#[kernel]
fn slope_x(space: &Space, grey: &[f32], out: &mut f32, width: usize) {
    let at = |dx: usize, dy: usize| grey[(space.y + dy) * width + space.x + dx];
    let row = |dy| at(2, dy) - at(0, dy);
    *out = (row(0) + 2.0 * row(1) + row(2)) * (1.0 / 12.0);
}

#[kernel]
fn slope_y(space: &Space, grey: &[f32], out: &mut f32, width: usize) {
    let at = |dx: usize, dy: usize| grey[(space.y + dy) * width + space.x + dx];
    let column = |dx| at(dx, 2) - at(dx, 0);
    *out = (column(0) + 2.0 * column(1) + column(2)) * (1.0 / 12.0);
}

#[kernel]
fn multiply(_: &Space, a: &f32, b: &f32, product: &mut f32) {
    *product = *a * *b;
}

#[kernel]
fn sum_3x3(space: &Space, image: &[f32], out: &mut f32, width: usize) {
    let mut total = 0.0;
    for dy in 0..3 {
        for dx in 0..3 {
            total += image[(space.y + dy) * width + space.x + dx];
        }
    }
    *out = total;
}

#[kernel]
fn respond(_: &Space, xx: &f32, yy: &f32, xy: &f32, response: &mut f32) {
    let determinant = *xx * *yy - *xy * *xy;
    let trace = *xx + *yy;
    *response = determinant - 0.04 * trace * trace;
}

pub fn run(
    flow: &Device,
    planes: &Buffer<f32>,
    response: &mut Buffer<f32>,
    [width, height]: [usize; 2],
) -> Result<()> {
    let mut grey = flow.zeros(width * height)?;
    luma::run(flow, [width, height], planes, &mut grey)?;

    let inner = [width - 2, height - 2];
    let mut dx = flow.zeros(inner[0] * inner[1])?;
    slope_x::run(flow, inner, &grey, &mut dx, width)?;
    let mut dy = flow.zeros(dx.len())?;
    slope_y::run(flow, inner, &grey, &mut dy, width)?;

    let innermost = [width - SHRINKS_BY, height - SHRINKS_BY];
    let summed_product = |a: &Buffer<f32>, b: &Buffer<f32>| -> Result<Buffer<f32>> {
        let mut product = flow.zeros(a.len())?;
        multiply::run(flow, inner, a, b, &mut product)?;
        let mut sum = flow.zeros(innermost[0] * innermost[1])?;
        sum_3x3::run(flow, innermost, &product, &mut sum, inner[0])?;
        Ok(sum)
    };
    let xx = summed_product(&dx, &dx)?;
    let yy = summed_product(&dy, &dy)?;
    let xy = summed_product(&dx, &dy)?;
    respond::run(flow, innermost, &xx, &yy, &xy, response)
}
