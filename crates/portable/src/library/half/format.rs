//! The bits of the two halves, and their conversions.

use crate::library::{
    intrinsics::{field_at, float_to_half, half_to_float, is_number, transmute, with_fields},
    math::half::{INFINITY, LEAST_NORMAL, SIGN},
};
use crate::{Number, portable};
use ambidex_macros::library;

/// An `f32` as it is, or the value of a half.
#[library]
pub(crate) fn to_single<T: Number>(x: T) -> f32 {
    if is_number(x) {
        transmute(x)
    } else if T::__IS_BF16 {
        // A `bf16` is the high half of an `f32`.
        f32::from_bits((bits(x) as u32) << 16)
    } else {
        half_to_float(bits(x))
    }
}

/// An `f32` as it is, or the nearest half.
#[library]
pub(crate) fn from_single<T: Number>(x: f32) -> T {
    if is_number(T::ZERO) {
        transmute(x)
    } else if T::__IS_BF16 {
        with_fields(&T::ZERO, |_| single_to_bf16(x.to_bits()))
    } else {
        with_fields(&T::ZERO, |_| float_to_half(x))
    }
}

/// The bits of a half.
#[library]
pub(crate) fn bits<T: Number>(x: T) -> u16 {
    *field_at(&x, 0)
}

const BF16_INFINITY: u32 = 0x7f80;
const BF16_LEAST_NORMAL: u16 = 0x0080;
const BF16_QUIET: u32 = 0x0040;

#[portable]
fn single_to_bf16(single: u32) -> u16 {
    let is_nan = single & 0x7fff_ffff > 0x7f80_0000;
    let bits = if is_nan {
        (single >> 16) | BF16_QUIET
    } else {
        shift_to_nearest(single, 16)
    };
    bits as u16
}

/// `half` rounds an `f64` by its high word alone.
#[portable]
pub(crate) fn double_to_bf16(double: f64) -> u16 {
    /// The difference between the biases of the exponents.
    const REBIAS: u32 = 1023 - 127;
    let high = (double.to_bits() >> 32) as u32;
    let size = high & 0x7fff_ffff;
    let exponent = size >> 20;
    let bits = if double.is_nan() {
        BF16_INFINITY | BF16_QUIET | ((size >> 13) & 0x7f)
    } else if exponent > REBIAS {
        shift_to_nearest(size - (REBIAS << 20), 13).min(BF16_INFINITY)
    } else {
        // A subnormal result loses one more bit for each step of the exponent.
        let mantissa = (size & 0xf_ffff) | 0x10_0000;
        shift_to_nearest(mantissa, (14 + REBIAS - exponent).min(31))
    };
    bits as u16 | ((high >> 16) as u16 & SIGN)
}

/// `bits >> count`, rounded to the nearest, and at a tie to the even.
#[portable]
fn shift_to_nearest(bits: u32, count: u32) -> u32 {
    let under_half = (1 << (count - 1)) - 1;
    let is_odd = (bits >> count) & 1;
    bits.wrapping_add(under_half + is_odd) >> count
}

// `Float` has these three on the host too. Each works on the bits of either half.

#[portable]
pub(crate) fn next_up<T: Number>(half: u16) -> u16 {
    let infinity = if T::__IS_BF16 {
        BF16_INFINITY as u16
    } else {
        INFINITY
    };
    let size = half & !SIGN;
    if size > infinity || half == infinity {
        half
    } else if size == 0 {
        1
    } else if half == size {
        half + 1
    } else {
        half - 1
    }
}

#[portable]
pub(crate) fn next_down<T: Number>(half: u16) -> u16 {
    next_up::<T>(half ^ SIGN) ^ SIGN
}

#[portable]
pub(crate) fn is_subnormal<T: Number>(half: u16) -> bool {
    let least_normal = if T::__IS_BF16 {
        BF16_LEAST_NORMAL
    } else {
        LEAST_NORMAL
    };
    let size = half & !SIGN;
    (size != 0) & (size < least_normal)
}
