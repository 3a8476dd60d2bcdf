//! Conversions between `f32` and the bits of an `f16`, for a device that has none.

use crate::portable;

pub const SIGN: u16 = 0x8000;
pub const INFINITY: u16 = 0x7c00;
pub const LEAST_NORMAL: u16 = 0x0400;
/// The number of bits by which an `f32`'s mantissa is longer.
const WIDER: u32 = 13;
/// The difference between the biases, in an `f32`'s exponent field.
const REBIAS: u32 = (127 - 15) << 23;
/// The last bit of this `f32` is worth as much as that of a subnormal `f16`.
const SUBNORMAL_SHIFT: f32 = 0.5;

#[portable]
pub fn to_float(half: u16) -> f32 {
    let size = (half & !SIGN) as u32;
    // Twice the difference takes the greatest exponent of one type to that of the other.
    let rebias = if size < INFINITY as u32 {
        REBIAS
    } else {
        2 * REBIAS
    };
    let normal = (size << WIDER) + rebias;
    let subnormal = f32::from_bits(SUBNORMAL_SHIFT.to_bits() | size) - SUBNORMAL_SHIFT;
    let bits = if size < LEAST_NORMAL as u32 {
        subnormal.to_bits()
    } else {
        normal
    };
    f32::from_bits(bits | ((half & SIGN) as u32) << 16)
}

#[portable]
pub fn from_float(value: f32) -> u16 {
    let size = value.to_bits() & i32::MAX as u32;
    let to_even = (1 << (WIDER - 1)) - 1 + (size >> WIDER & 1);
    let normal = ((size + to_even).wrapping_sub(REBIAS) >> WIDER).min(INFINITY as u32);
    let subnormal = (f32::from_bits(size) + SUBNORMAL_SHIFT).to_bits();
    let is_subnormal = size < REBIAS + ((LEAST_NORMAL as u32) << WIDER);
    let number = if is_subnormal { subnormal } else { normal };
    let quiet_nan = size >> WIDER & 0x3ff | 0x7e00;
    let bits = if size > f32::INFINITY.to_bits() {
        quiet_nan
    } else {
        number
    };
    bits as u16 | (value.to_bits() >> 16) as u16 & SIGN
}
