//! A camera pipe, from a sensor's 10-bit Bayer mosaic to a picture. Each stage is a plain kernel.
//!
//! The mosaic's even rows are green and red, and its odd rows blue and green. No stage has a
//! border: a stencil's output is smaller than its input.

use ambidex::{Result, prelude::*};

/// How much wider and higher the sensor is than the picture.
pub const MARGINS: usize = 10;
pub const BLACK: u16 = 25;
pub const WHITE: u16 = 1023;

/// From the sensor's colours to the picture's, in 256ths. Each row adds up to one.
const MATRIX: [[i32; 3]; 3] = [[400, -112, -32], [-64, 384, -64], [-16, -128, 400]];

/// Holds a hot pixel down to its brightest neighbour of the same colour.
#[kernel]
fn denoise(space: &Space, raw: &[u16], out: &mut i16, width: usize) {
    let at = |dx: usize, dy: usize| raw[(space.y + dy) * width + space.x + dx];
    let brightest = at(0, 2).max(at(4, 2)).max(at(2, 0)).max(at(2, 4));
    *out = at(2, 2).min(brightest) as i16;
}

/// Interpolates green along the axis on which it changes less.
#[kernel]
fn fill_green(space: &Space, mosaic: &[i16], green: &mut i16, width: usize) {
    let at = |dx: usize, dy: usize| mosaic[(space.y + dy) * width + space.x + dx];
    *green = if (space.x + space.y).is_multiple_of(2) {
        at(1, 1)
    } else if (at(0, 1) - at(2, 1)).abs() < (at(1, 0) - at(1, 2)).abs() {
        (at(0, 1) + at(2, 1) + 1) >> 1
    } else {
        (at(1, 0) + at(1, 2) + 1) >> 1
    };
}

/// Interpolates red and blue as their differences from green, which change slowly.
#[kernel]
fn fill_colours(space: &Space, mosaic: &[i16], green: &[i16], rgb: &mut [i16; 3], width: usize) {
    let [x, y] = [space.x as isize, space.y as isize];
    let sample = |dx, dy| mosaic[(y + 2 + dy) as usize * width + (x + 2 + dx) as usize];
    let green = |dx, dy| green[(y + 1 + dy) as usize * (width - 2) + (x + 1 + dx) as usize];
    let excess = |dx: isize, dy: isize| sample(dx, dy) - green(dx, dy);
    let along = |dx: isize, dy: isize| green(0, 0) + ((excess(dx, dy) + excess(-dx, -dy)) >> 1);
    let change = |dx: isize, dy: isize| (sample(dx, dy) - sample(-dx, -dy)).abs();
    let diagonal = || {
        if change(1, 1) < change(1, -1) {
            along(1, 1)
        } else {
            along(1, -1)
        }
    };
    let (red, blue) = match (space.x % 2, space.y % 2) {
        (0, 0) => (along(1, 0), along(0, 1)),
        (1, 0) => (sample(0, 0), diagonal()),
        (0, _) => (diagonal(), sample(0, 0)),
        _ => (along(0, 1), along(1, 0)),
    };
    *rgb = [red, green(0, 0), blue];
}

#[kernel]
fn correct(_: &Space, rgb: &[i16; 3], out: &mut [i16; 3], matrix: [[i32; 3]; 3]) {
    let [red, green, blue] = rgb.map(i32::from);
    *out = matrix.map(|row| ((row[0] * red + row[1] * green + row[2] * blue) >> 8) as i16);
}

/// The tone curve: a gamma, and then more contrast in the middle.
#[kernel]
fn tabulate(space: &Space, curve: &mut u8, exposure: f32) {
    let light = (space.x as f32 - BLACK as f32) / (WHITE - BLACK) as f32;
    let value = (light * exposure).clamp(1e-6, 1.0).powf(1.0 / 2.2);
    let steep = value * value * (3.0 - 2.0 * value);
    *curve = (127.5 * (value + steep) + 0.5) as u8;
}

#[kernel]
fn apply_curve(_: &Space, rgb: &[i16; 3], curve: &[u8], out: &mut [u8; 3]) {
    *out = rgb.map(|channel| curve[channel.clamp(0, WHITE as i16) as usize]);
}

#[kernel]
fn sharpen(space: &Space, image: &[[u8; 3]], out: &mut [u8; 3], width: usize) {
    *out = std::array::from_fn(|c| {
        let at = |dx: usize, dy: usize| i16::from(image[(space.y + dy) * width + space.x + dx][c]);
        let column = |dx| at(dx, 0) + 2 * at(dx, 1) + at(dx, 2);
        let blurred = (column(0) + 2 * column(1) + column(2) + 8) >> 4;
        (2 * at(1, 1) - blurred).clamp(0, 255) as u8
    });
}

/// Develops a picture of `size` from a sensor that is larger by [`MARGINS`].
pub fn develop(
    flow: &Device,
    raw: &Buffer<u16>,
    picture: &mut Buffer<[u8; 3]>,
    size: [usize; 2],
    exposure: f32,
) -> Result<()> {
    let grid = |margins: usize| size.map(|length| length + margins);
    let pixels = |margins: usize| grid(margins).iter().product::<usize>();
    let width = size[0];

    let mut curve = flow.zeros(usize::from(WHITE) + 1)?;
    tabulate::run(flow, curve.len(), &mut curve, exposure)?;

    let mut mosaic = flow.zeros(pixels(6))?;
    denoise::run(flow, grid(6), raw, &mut mosaic, width + MARGINS)?;
    let mut green = flow.zeros(pixels(4))?;
    fill_green::run(flow, grid(4), &mosaic, &mut green, width + 6)?;
    let mut rgb = flow.zeros(pixels(2))?;
    fill_colours::run(flow, grid(2), &mosaic, &green, &mut rgb, width + 6)?;
    let mut corrected = flow.zeros(pixels(2))?;
    correct::run(flow, grid(2), &rgb, &mut corrected, MATRIX)?;
    let mut toned = flow.zeros(pixels(2))?;
    apply_curve::run(flow, grid(2), &corrected, &curve, &mut toned)?;
    sharpen::run(flow, size, &toned, picture, width + 2)
}
