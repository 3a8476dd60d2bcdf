//! The sRGB curve, by tables that are made at compile time.

use crate::portable;

/// The curve is a line up to this encoded value, and a power beyond.
const KNEE: f64 = 0.04045;
const SLOPE: f64 = 12.92;

/// What each byte stands for.
static LINEAR: [f32; 256] = table(0.0);
/// The number from which on the next byte is nearer.
static HALFWAY: [f32; 256] = table(0.5);

const fn table(offset: f64) -> [f32; 256] {
    let mut table = [0.0; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = curve((byte as f64 + offset) / 255.0) as f32;
        byte += 1;
    }
    table
}

const fn curve(encoded: f64) -> f64 {
    if encoded <= KNEE {
        return encoded / SLOPE;
    }
    // `powf` is not `const`. The power is 2.4: a square, times its fifth root by Newton's method.
    let base = (encoded + 0.055) / 1.055;
    let square = base * base;
    let mut root = 1.0;
    let mut steps = 0;
    while steps < 16 {
        root = (4.0 * root + square / (root * root * root * root)) / 5.0;
        steps += 1;
    }
    square * root
}

#[portable]
#[inline]
pub fn to_linear(byte: u8) -> f32 {
    LINEAR[byte as usize]
}

/// The estimate is within half a byte, so the table has only to choose between two.
#[portable]
#[inline]
#[allow(clippy::manual_clamp, reason = "NaN is to become 0")]
pub fn from_linear(linear: f32) -> u8 {
    let linear = linear.max(0.0).min(1.0);
    let estimate = if linear <= (KNEE / SLOPE) as f32 {
        SLOPE as f32 * linear
    } else {
        let root = linear.sqrt();
        let fourth_root = root.sqrt();
        0.6620 * root + 0.6841 * fourth_root - 0.3236 * fourth_root.sqrt() - 0.0225 * linear
    };
    let below = (estimate * 255.0) as u8;
    if linear >= HALFWAY[below as usize] {
        below + 1
    } else {
        below
    }
}
