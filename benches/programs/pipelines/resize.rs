//! A cubic resize of three colour planes to two thirds of their size, on flat slices.

use ambidex::{Result, prelude::*};

/// The input pixels for each output pixel, along one axis.
const RATIO: f32 = 1.5;
const TAPS: usize = 6;

pub fn resized(length: usize) -> usize {
    length * 2 / 3
}

/// The Catmull-Rom spline.
#[portable]
fn cubic(distance: f32) -> f32 {
    let x = distance.abs();
    if x < 1.0 {
        (1.5 * x - 2.5) * x * x + 1.0
    } else if x < 2.0 {
        ((-0.5 * x + 2.5) * x - 4.0) * x + 2.0
    } else {
        0.0
    }
}

/// The first input pixel that an output pixel takes, and the weights from there on.
#[kernel]
fn weigh(space: &Space, first: &mut i32, weights: &mut [f32; TAPS]) {
    let centre = (space.x as f32 + 0.5) * RATIO - 0.5;
    let start = (centre - 2.0 * RATIO).ceil();
    let raw: [f32; TAPS] = std::array::from_fn(|tap| cubic((start + tap as f32 - centre) / RATIO));
    let total: f32 = raw.iter().sum();
    *first = start as i32;
    *weights = raw.map(|weight| weight / total);
}

#[kernel]
fn resize_y(
    space: &Space,
    image: &[f32],
    first: &[i32],
    weights: &[[f32; TAPS]],
    out: &mut f32,
    height: usize,
) {
    let mut total = 0.0;
    for (tap, weight) in weights[space.y].iter().enumerate() {
        let y = (first[space.y] + tap as i32).clamp(0, height as i32 - 1) as usize;
        total += weight * image[(space.z * height + y) * space.size_x + space.x];
    }
    *out = total;
}

#[kernel]
fn resize_x(
    space: &Space,
    image: &[f32],
    first: &[i32],
    weights: &[[f32; TAPS]],
    out: &mut f32,
    width: usize,
) {
    let mut total = 0.0;
    for (tap, weight) in weights[space.x].iter().enumerate() {
        let x = (first[space.x] + tap as i32).clamp(0, width as i32 - 1) as usize;
        total += weight * image[(space.z * space.size_y + space.y) * width + x];
    }
    *out = total.clamp(0.0, 1.0);
}

fn filter(flow: &Device, length: usize) -> Result<(Buffer<i32>, Buffer<[f32; TAPS]>)> {
    let mut first = flow.zeros(length)?;
    let mut weights = flow.zeros(length)?;
    weigh::run(flow, length, &mut first, &mut weights)?;
    Ok((first, weights))
}

pub fn run(
    flow: &Device,
    planes: &Buffer<f32>,
    out: &mut Buffer<f32>,
    [width, height]: [usize; 2],
) -> Result<()> {
    let (first_row, row_weights) = filter(flow, resized(height))?;
    let (first_column, column_weights) = filter(flow, resized(width))?;

    let grid = [width, resized(height), 3];
    let mut low = flow.zeros(grid.iter().product())?;
    resize_y::run(
        flow,
        grid,
        planes,
        &first_row,
        &row_weights,
        &mut low,
        height,
    )?;
    let grid = [resized(width), resized(height), 3];
    resize_x::run(flow, grid, &low, &first_column, &column_weights, out, width)
}
