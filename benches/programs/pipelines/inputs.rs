//! The pipelines' inputs, which all show one scene. Each is made when it is first used.

use super::sensor;
use crate::harness::array::Array;
use std::sync::LazyLock;

pub const WIDTH: usize = 3840;
pub const HEIGHT: usize = 2160;
pub const SIZE: [usize; 2] = [WIDTH, HEIGHT];
const PIXELS: usize = WIDTH * HEIGHT;

pub type Image<T> = LazyLock<Array<T>>;

/// Red, green and blue, with noise. No value is zero.
pub static PLANES: Image<f32> = LazyLock::new(|| {
    let light = Array::from_fn(PIXELS, |i| sensor::light(i % WIDTH, i / WIDTH, SIZE));
    let noise = Array::uniform(3 * PIXELS, 1, 0.01, 0.05);
    Array::from_fn(3 * PIXELS, |i| {
        0.9 * light[i % PIXELS][i / PIXELS] + noise[i]
    })
});

pub static GREY: Image<f32> = LazyLock::new(|| {
    let green = &PLANES[PIXELS..];
    Array::from_fn(PIXELS, |i| green[i])
});

pub static BYTES: Image<u8> = LazyLock::new(|| {
    let grey = &GREY[..];
    Array::from_fn(PIXELS, |i| (grey[i] * 255.0) as u8)
});

/// With 14 bits.
pub static WORDS: Image<u16> = LazyLock::new(|| {
    let grey = &GREY[..];
    Array::from_fn(PIXELS, |i| (grey[i] * 16383.0) as u16)
});

pub static MOSAIC: Image<u16> = LazyLock::new(|| {
    let raw = sensor::record(SIZE);
    Array::from_fn(raw.len(), |i| raw[i])
});
