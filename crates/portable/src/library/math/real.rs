//! What the functions need of a float type and of its bits.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Shl, Shr, Sub};

use super::constants::{CYCLES_PER_RADIAN_32, CYCLES_PER_RADIAN_64, Constants};
use crate::library::intrinsics::mul_high;
use crate::portable;

/// The bits of a float. Arithmetic wraps.
#[portable]
pub trait Word:
    Copy
    + PartialOrd
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    fn of(value: u32) -> Self;
    fn low(self) -> u32;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn times_high(self, other: Self) -> Self;
    fn zeros_above(self) -> u32;
}

#[portable]
pub trait Real:
    Constants
    + Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    type Bits: Word;

    const WIDTH: u32;
    /// The number of stored bits of the mantissa.
    const FRACTION: u32;
    const BIAS: u32;
    const SIGN: Self::Bits;
    /// `π/4`, as a fraction that fills a word.
    const QUARTER_PI: Self::Bits;
    const SQRT_HALF: Self;
    const SMALLEST_NORMAL: Self;
    const INFINITE: Self;
    const NOT_A_NUMBER: Self;

    fn of(value: f32) -> Self;
    fn bits(self) -> Self::Bits;
    fn with_bits(bits: Self::Bits) -> Self;
    /// The value of an integer whose top bit is clear.
    fn from_integer(integer: Self::Bits) -> Self;
    /// The value of the sign and exponent fields, read as one signed integer.
    fn from_top_bits(bits: Self::Bits) -> Self;
    fn cycles_per_radian(word: u32) -> Self::Bits;
    fn fma(self, factor: Self, addend: Self) -> Self;
    fn magnitude(self) -> Self;
    fn root(self) -> Self;
    fn whole_part(self) -> Self;
}

macro_rules! real {
    ($float:ident, $bits:ident, $signed:ident, $cycles:ident, { $($particular:tt)* }) => {
        #[portable]
        impl Word for $bits {
            fn of(value: u32) -> Self {
                value as $bits
            }
            fn low(self) -> u32 {
                self as u32
            }
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
            fn times(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }
            fn times_high(self, other: Self) -> Self {
                mul_high(self, other)
            }
            fn zeros_above(self) -> u32 {
                self.leading_zeros()
            }
        }

        #[portable]
        impl Real for $float {
            type Bits = $bits;

            const WIDTH: u32 = $bits::BITS;
            const FRACTION: u32 = $float::MANTISSA_DIGITS - 1;
            const BIAS: u32 = $float::MAX_EXP as u32 - 1;
            const SIGN: $bits = 1 << ($bits::BITS - 1);
            const QUARTER_PI: $bits = (0xc90f_daa2_2168_c235_u64 >> (64 - $bits::BITS)) as $bits;
            const SQRT_HALF: Self = std::$float::consts::FRAC_1_SQRT_2;
            const SMALLEST_NORMAL: Self = $float::MIN_POSITIVE;
            const INFINITE: Self = $float::INFINITY;
            const NOT_A_NUMBER: Self = $float::NAN;

            fn of(value: f32) -> Self {
                value as $float
            }
            fn bits(self) -> $bits {
                self.to_bits()
            }
            fn with_bits(bits: $bits) -> Self {
                $float::from_bits(bits)
            }
            fn from_integer(integer: $bits) -> Self {
                integer as $signed as $float
            }
            fn cycles_per_radian(word: u32) -> $bits {
                $cycles[word as usize]
            }
            fn fma(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }
            fn magnitude(self) -> Self {
                self.abs()
            }
            fn root(self) -> Self {
                self.sqrt()
            }
            fn whole_part(self) -> Self {
                self.trunc()
            }
            $($particular)*
        }
    };
}

real!(f32, u32, i32, CYCLES_PER_RADIAN_32, {
    fn from_top_bits(bits: u32) -> f32 {
        (bits as i32 >> 23) as f32
    }
});

real!(f64, u64, i64, CYCLES_PER_RADIAN_64, {
    fn from_top_bits(bits: u64) -> f64 {
        // AVX2 can neither shift nor convert an `i64`, so the field becomes the mantissa of 2⁵² +
        // 2¹¹.
        let offset = f64::from_bits(0x4330_0000_0000_0800);
        super::exact::pinned(f64::from_bits((bits >> 52) ^ offset.to_bits()) - offset)
    }
});

/// The first value for `f32`, and the second for `f64`.
#[portable]
pub fn by_width<F: Real>(single: f32, double: f32) -> F {
    F::of(if F::WIDTH == 32 { single } else { double })
}

/// `2^exponent`, which must be a normal number.
#[portable]
pub fn two_to<F: Real>(exponent: i32) -> F {
    F::with_bits(F::Bits::of(F::BIAS.wrapping_add(exponent as u32)) << F::FRACTION)
}

/// `x`, negated if the sign bit of `sign` is set.
#[portable]
pub fn flip_sign<F: Real>(x: F, sign: F::Bits) -> F {
    F::with_bits(x.bits() ^ (sign & F::SIGN))
}

/// Whether `low <= x < high`, for bounds that are not negative. It reads bits, which no driver
/// flushes.
#[portable]
pub fn within<F: Real>(x: F, low: F, high: F) -> bool {
    x.bits().minus(low.bits()) < high.bits().minus(low.bits())
}

#[portable]
pub fn is_nan<F: Real>(x: F) -> bool {
    x.magnitude().bits() > F::INFINITE.bits()
}

/// Keeps a NaN, unlike `min`, and so is one instruction.
#[portable]
pub fn at_most<F: Real>(x: F, limit: F) -> F {
    if limit < x { limit } else { x }
}

/// Keeps a NaN, unlike `max`, and so is one instruction.
#[portable]
pub fn at_least<F: Real>(x: F, limit: F) -> F {
    if x < limit { limit } else { x }
}
