//! The `f32` functions that `fast_math` replaces: by the hardware's on a GPU, and by shorter ones
//! on a CPU.

use std::f32::consts::{FRAC_1_PI, LN_2, LOG2_E, LOG10_2};

use super::constants::{fast_exp2_series, fast_log2_series, fast_sin_series};
use super::exact::nearest;
use super::logarithm::split;
use super::power::with_special_powers;
use super::real::{at_least, at_most, flip_sign, within};
use crate::library::intrinsics::{approx_cos, approx_exp2, approx_log2, approx_sin, on_gpu};
use crate::portable;

#[portable]
pub fn exp2(x: f32) -> f32 {
    if on_gpu() {
        return approx_exp2(x);
    }
    // At the limits, the exponent field makes zero and infinity.
    let x = at_least(at_most(x, 128.0), -127.0);
    let (k, biased) = nearest(x, 1.0, 127);
    fast_exp2_series(x - k).mul_add(x - k, 1.0) * f32::from_bits(biased << 23)
}

#[portable]
pub fn exp(x: f32) -> f32 {
    exp2(x * LOG2_E)
}

#[portable]
pub fn log2(x: f32) -> f32 {
    if on_gpu() {
        return approx_log2(x);
    }
    let (exponent, mantissa) = split(x);
    fast_log2_series(mantissa - 1.0).mul_add(mantissa - 1.0, exponent)
}

#[portable]
pub fn ln(x: f32) -> f32 {
    log2(x) * LN_2
}

#[portable]
pub fn log10(x: f32) -> f32 {
    log2(x) * LOG10_2
}

#[portable]
pub fn powf(x: f32, y: f32) -> f32 {
    let exponent = y * log2(x.abs());
    with_special_powers(
        x,
        y,
        exp2(exponent),
        within(exponent.abs(), 0.0, f32::INFINITY),
    )
}

/// `sin(π (x/π + offset))`.
#[portable]
fn sine_wave(x: f32, offset: f32) -> f32 {
    let half_turns = x.mul_add(FRAC_1_PI, offset);
    let (k, parity) = nearest(half_turns, 1.0, 0);
    let r = half_turns - k;
    flip_sign(fast_sin_series(r * r) * r, parity << 31)
}

#[portable]
pub fn sin(x: f32) -> f32 {
    if on_gpu() {
        approx_sin(x)
    } else {
        sine_wave(x, -0.0)
    }
}

#[portable]
pub fn cos(x: f32) -> f32 {
    if on_gpu() {
        approx_cos(x)
    } else {
        sine_wave(x, 0.5)
    }
}

#[portable]
pub fn sin_cos(x: f32) -> (f32, f32) {
    (sin(x), cos(x))
}

#[portable]
pub fn tan(x: f32) -> f32 {
    sin(x) / cos(x)
}
