//! Canny's edge detector, with one step of hysteresis, on flat slices of bytes.

use ambidex::{Result, prelude::*};

const WEAK: i16 = 24;
const STRONG: i16 = 64;

/// The pixel at an offset from this point, or the nearest one in the image.
#[portable]
fn near<T: Copy>(space: &Space, image: &[T], dx: i32, dy: i32) -> T {
    let x = (space.x as i32 + dx).clamp(0, space.size_x as i32 - 1);
    let y = (space.y as i32 + dy).clamp(0, space.size_y as i32 - 1);
    image[y as usize * space.size_x + x as usize]
}

#[kernel]
fn blur_x(space: &Space, image: &[u8], out: &mut u16) {
    let at = |dx| u16::from(near(space, image, dx, 0));
    *out = at(-2) + 4 * at(-1) + 6 * at(0) + 4 * at(1) + at(2);
}

#[kernel]
fn blur_y(space: &Space, image: &[u16], out: &mut u8) {
    let at = |dy| near(space, image, 0, dy);
    *out = ((at(-2) + 4 * at(-1) + 6 * at(0) + 4 * at(1) + at(2) + 128) >> 8) as u8;
}

#[kernel]
fn sobel(space: &Space, image: &[u8], slope_x: &mut i16, slope_y: &mut i16) {
    let at = |dx, dy| i16::from(near(space, image, dx, dy));
    *slope_x = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
    *slope_y = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
}

#[kernel]
fn measure(_: &Space, slope_x: &i16, slope_y: &i16, strength: &mut i16) {
    *strength = slope_x.abs() + slope_y.abs();
}

/// Keeps a pixel only if it is the strongest across its edge.
#[kernel]
fn thin(space: &Space, slope_x: &i16, slope_y: &i16, strength: &[i16], ridge: &mut i16) {
    let across = |dx, dy| near(space, strength, dx, dy).max(near(space, strength, -dx, -dy));
    let rival = if 5 * slope_y.abs() <= 2 * slope_x.abs() {
        across(1, 0)
    } else if 5 * slope_x.abs() <= 2 * slope_y.abs() {
        across(0, 1)
    } else if (*slope_x > 0) == (*slope_y > 0) {
        across(1, 1)
    } else {
        across(1, -1)
    };
    let own = strength[space.index()];
    *ridge = if own >= rival { own } else { 0 };
}

/// A weak pixel is an edge only beside a strong one.
#[kernel]
fn link(space: &Space, ridge: &[i16], edge: &mut u8) {
    let mut strongest = 0;
    for dy in -1..=1 {
        for dx in -1..=1 {
            strongest = strongest.max(near(space, ridge, dx, dy));
        }
    }
    let is_edge = ridge[space.index()] >= WEAK && strongest >= STRONG;
    *edge = if is_edge { 255 } else { 0 };
}

pub fn run(
    flow: &Device,
    image: &Buffer<u8>,
    edges: &mut Buffer<u8>,
    size: [usize; 2],
) -> Result<()> {
    let n = image.len();
    let mut rows = flow.zeros(n)?;
    blur_x::run(flow, size, image, &mut rows)?;
    let mut smooth = flow.zeros(n)?;
    blur_y::run(flow, size, &rows, &mut smooth)?;
    let mut slope_x = flow.zeros(n)?;
    let mut slope_y = flow.zeros(n)?;
    sobel::run(flow, size, &smooth, &mut slope_x, &mut slope_y)?;
    let mut strength = flow.zeros(n)?;
    measure::run(flow, size, &slope_x, &slope_y, &mut strength)?;
    let mut ridge = flow.zeros(n)?;
    thin::run(flow, size, &slope_x, &slope_y, &strength, &mut ridge)?;
    link::run(flow, size, &ridge, edges)
}
