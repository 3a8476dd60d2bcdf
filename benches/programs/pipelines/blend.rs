//! Blends two images under a mask, level by level of their Laplacian pyramids, on flat slices.

use ambidex::{Input, Result, prelude::*};

const LEVELS: usize = 6;
const BINOMIAL: [f32; 4] = [0.125, 0.375, 0.375, 0.125];

type Size = [usize; 2];

#[kernel]
fn halve(space: &Space, fine: &[f32], out: &mut f32, width: usize, height: usize) {
    let mut total = 0.0;
    for (j, row_weight) in BINOMIAL.iter().enumerate() {
        let y = (2 * space.y + j).saturating_sub(1).min(height - 1);
        for (i, column_weight) in BINOMIAL.iter().enumerate() {
            let x = (2 * space.x + i).saturating_sub(1).min(width - 1);
            total += row_weight * column_weight * fine[y * width + x];
        }
    }
    *out = total;
}

#[kernel]
fn double(space: &Space, coarse: &[f32], out: &mut f32) {
    let width = space.size_x.div_ceil(2);
    let height = space.size_y.div_ceil(2);
    let far = |at: usize, length: usize| (at / 2 + 2 * (at % 2)).saturating_sub(1).min(length - 1);
    let row = |y: usize| {
        0.75 * coarse[y * width + space.x / 2] + 0.25 * coarse[y * width + far(space.x, width)]
    };
    *out = 0.75 * row(space.y / 2) + 0.25 * row(far(space.y, height));
}

#[kernel]
fn subtract(_: &Space, a: &f32, b: &f32, difference: &mut f32) {
    *difference = *a - *b;
}

#[kernel]
fn add(_: &Space, a: &f32, total: &mut f32) {
    *total += *a;
}

#[kernel]
fn mix(_: &Space, a: &f32, b: &f32, mask: &f32, out: &mut f32) {
    *out = *a + (*b - *a) * *mask;
}

fn halved(flow: &Device, fine: &impl Input<f32>, [width, height]: Size) -> Result<Buffer<f32>> {
    let size = [width.div_ceil(2), height.div_ceil(2)];
    let mut coarse = flow.zeros(size[0] * size[1])?;
    halve::run(flow, size, fine, &mut coarse, width, height)?;
    Ok(coarse)
}

fn doubled(flow: &Device, coarse: &Buffer<f32>, size: Size) -> Result<Buffer<f32>> {
    let mut fine = flow.zeros(size[0] * size[1])?;
    double::run(flow, size, coarse, &mut fine)?;
    Ok(fine)
}

/// What `fine` has that `coarse` has lost.
fn detail(
    flow: &Device,
    fine: &impl Input<f32>,
    coarse: &Buffer<f32>,
    size: Size,
) -> Result<Buffer<f32>> {
    let smooth = doubled(flow, coarse, size)?;
    let mut detail = flow.zeros(smooth.len())?;
    subtract::run(flow, size, fine, &smooth, &mut detail)?;
    Ok(detail)
}

fn blend(
    flow: &Device,
    [a, b, mask]: [&impl Input<f32>; 3],
    out: &mut Buffer<f32>,
    size: Size,
    levels: usize,
) -> Result<()> {
    if levels == 1 {
        return mix::run(flow, size, a, b, mask, out);
    }
    let small_a = halved(flow, a, size)?;
    let small_b = halved(flow, b, size)?;
    let small_mask = halved(flow, mask, size)?;
    let mut small = flow.zeros(small_a.len())?;
    let inputs = [&small_a, &small_b, &small_mask];
    let small_size = size.map(|length| length.div_ceil(2));
    blend(flow, inputs, &mut small, small_size, levels - 1)?;

    let detail_a = detail(flow, a, &small_a, size)?;
    let detail_b = detail(flow, b, &small_b, size)?;
    mix::run(flow, size, &detail_a, &detail_b, mask, out)?;
    add::run(flow, size, &doubled(flow, &small, size)?, out)
}

/// The planes are the two images and the mask.
pub fn run(flow: &Device, planes: &Buffer<f32>, out: &mut Buffer<f32>, size: Size) -> Result<()> {
    let n = out.len();
    let inputs = [0, 1, 2].map(|plane| planes.slice(plane * n..(plane + 1) * n));
    blend(flow, inputs.each_ref(), out, size, LEVELS)
}
