//! A separable 3 × 3 box blur of 16-bit pixels, on flat slices.

use ambidex::{Result, prelude::*};

#[kernel]
fn blur_x(space: &Space, image: &[u16], out: &mut u16) {
    let row = space.y * space.size_x;
    let left = image[row + space.x.saturating_sub(1)];
    let right = image[row + (space.x + 1).min(space.size_x - 1)];
    *out = (left + image[row + space.x] + right) / 3;
}

#[kernel]
fn blur_y(space: &Space, image: &[u16], out: &mut u16) {
    let at = |y: usize| image[y * space.size_x + space.x];
    let above = at(space.y.saturating_sub(1));
    let below = at((space.y + 1).min(space.size_y - 1));
    *out = (above + at(space.y) + below) / 3;
}

/// Pixels have at most 14 bits, so that their sums fit.
pub fn run(
    flow: &Device,
    image: &Buffer<u16>,
    out: &mut Buffer<u16>,
    size: [usize; 2],
) -> Result<()> {
    let mut rows = flow.zeros(image.len())?;
    blur_x::run(flow, size, image, &mut rows)?;
    blur_y::run(flow, size, &rows, out)
}
