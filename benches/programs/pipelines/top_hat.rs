//! Morphology on arrays of bytes: an image less its opening by a 7 × 7 square.

use ambidex::{Array, ArrayRef, Border, Result, prelude::*};

const RADIUS: isize = 3;

#[kernel]
fn erode_x(space: &Space, image: ArrayRef<u8, 2>, out: &mut u8) {
    let at = |dx| image.at([space.y as isize, space.x as isize + dx], Border::Clamp);
    *out = (-RADIUS..=RADIUS).map(at).fold(u8::MAX, u8::min);
}

#[kernel]
fn erode_y(space: &Space, image: ArrayRef<u8, 2>, out: &mut u8) {
    let at = |dy| image.at([space.y as isize + dy, space.x as isize], Border::Clamp);
    *out = (-RADIUS..=RADIUS).map(at).fold(u8::MAX, u8::min);
}

#[kernel]
fn dilate_x(space: &Space, image: ArrayRef<u8, 2>, out: &mut u8) {
    let at = |dx| image.at([space.y as isize, space.x as isize + dx], Border::Clamp);
    *out = (-RADIUS..=RADIUS).map(at).fold(0, u8::max);
}

#[kernel]
fn dilate_y(space: &Space, image: ArrayRef<u8, 2>, out: &mut u8) {
    let at = |dy| image.at([space.y as isize + dy, space.x as isize], Border::Clamp);
    *out = (-RADIUS..=RADIUS).map(at).fold(0, u8::max);
}

#[kernel]
fn subtract(_: &Space, a: &u8, b: &u8, difference: &mut u8) {
    *difference = *a - *b;
}

pub fn run(flow: &Device, image: &Array<u8, 2>, out: &mut Array<u8, 2>) -> Result<()> {
    let grid = &image.grid();
    let plane = || Array::<u8, 2>::zeros(flow, image.shape());

    let mut narrowed = plane()?;
    erode_x::run(flow, grid, image, &mut narrowed)?;
    let mut eroded = plane()?;
    erode_y::run(flow, grid, &narrowed, &mut eroded)?;
    let mut widened = plane()?;
    dilate_x::run(flow, grid, &eroded, &mut widened)?;
    let mut opened = plane()?;
    dilate_y::run(flow, grid, &widened, &mut opened)?;
    subtract::run(flow, grid, image, &opened, out)
}
