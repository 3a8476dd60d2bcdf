//! What the operations need of each number type.

use ambidex::{Element, Number, portable};
use half::f16;

/// A number type that [`ops`](super) works on: every integer, `f16`, `f32` and `f64`. This trait is
/// sealed.
#[portable]
pub trait Scalar: Number {
    /// The type, of at least 32 bits, in which these numbers are added and compared.
    #[doc(hidden)]
    type Wide: Accumulator + Carries<Self>;

    #[doc(hidden)]
    const BYTE_COUNT: u32;

    /// One byte of a key whose order as an unsigned integer is this type's total order.
    #[doc(hidden)]
    fn sort_digit(self, byte: u32) -> u32;

    /// Any integer, or a float in `0..1`. Only 64-bit types use `high`.
    #[doc(hidden)]
    fn from_random_words(low: u32, high: u32) -> Self;
}

/// A type that holds every value of `T` while an operation works on it.
#[portable]
pub trait Carries<T>: Element {
    fn lift(value: T) -> Self;
    fn lower(carried: Self) -> T;
}

#[portable]
impl<T: Element> Carries<T> for T {
    fn lift(value: T) -> Self {
        value
    }

    fn lower(carried: Self) -> T {
        carried
    }
}

#[portable]
impl Carries<f16> for f32 {
    fn lift(value: f16) -> Self {
        value.to_f32()
    }

    fn lower(carried: Self) -> f16 {
        f16::from_f32(carried)
    }
}

macro_rules! carry_integers {
    ($($narrow:ident in $wide:ident),*) => {$(
        #[portable]
        impl Carries<$narrow> for $wide {
            fn lift(value: $narrow) -> Self {
                value as $wide
            }

            fn lower(carried: Self) -> $narrow {
                carried as $narrow
            }
        }
    )*};
}

carry_integers!(u8 in u32, u16 in u32, i8 in i32, i16 in i32);

/// Arithmetic that cannot fault.
#[portable]
pub trait Accumulator: Number {
    /// What `lesser` passes over.
    const LOSES_MIN: Self;
    /// What `greater` passes over.
    const LOSES_MAX: Self;

    fn plus(self, other: Self) -> Self;
    fn plus_product(self, a: Self, b: Self) -> Self;
    fn lesser(self, other: Self) -> Self;
    fn greater(self, other: Self) -> Self;
    fn from_count(count: usize) -> Self;
}

macro_rules! accumulators {
    ($($ty:ident),*: $loses_min:ident, $loses_max:ident, |$x:ident, $a:ident, $b:ident| $sum:expr, $fused:expr) => {$(
        #[portable]
        impl Accumulator for $ty {
            const LOSES_MIN: Self = $ty::$loses_min;
            const LOSES_MAX: Self = $ty::$loses_max;

            fn plus(self, $a: Self) -> Self {
                let $x = self;
                $sum
            }

            fn plus_product(self, $a: Self, $b: Self) -> Self {
                let $x = self;
                $fused
            }

            fn lesser(self, other: Self) -> Self {
                self.min(other)
            }

            fn greater(self, other: Self) -> Self {
                self.max(other)
            }

            fn from_count(count: usize) -> Self {
                count as $ty
            }
        }
    )*};
}

accumulators!(u32, i32, u64, i64, usize, isize: MAX, MIN, |x, a, b| x.wrapping_add(a), x.wrapping_add(a.wrapping_mul(b)));
accumulators!(f32, f64: NAN, NAN, |x, a, b| x + a, a.mul_add(b, x));

macro_rules! integers {
    ($($ty:ident in $wide:ident as $bits:ident),*) => {$(
        #[portable]
        #[allow(clippy::unnecessary_cast)]
        impl Scalar for $ty {
            type Wide = $wide;
            const BYTE_COUNT: u32 = $ty::BITS / 8;

            fn sort_digit(self, byte: u32) -> u32 {
                ((self ^ $ty::MIN) as $bits >> (8 * byte)) as u32 & 255
            }

            fn from_random_words(low: u32, high: u32) -> Self {
                (((high as u64) << 32) | low as u64) as $ty
            }
        }
    )*};
}

integers!(u8 in u32 as u32, u16 in u32 as u32, u32 in u32 as u32, u64 in u64 as u64, usize in usize as usize);
integers!(i8 in i32 as u32, i16 in i32 as u32, i32 in i32 as u32, i64 in i64 as u64, isize in isize as usize);

macro_rules! floats {
    ($($ty:ident in $wide:ident as $signed:ident, |$low:ident, $high:ident| $fraction:expr;)*) => {$(
        #[portable]
        impl Scalar for $ty {
            type Wide = $wide;
            const BYTE_COUNT: u32 = $signed::BITS / 8;

            fn sort_digit(self, byte: u32) -> u32 {
                let bits = self.to_bits() as $signed;
                let ordered = if bits < 0 { bits ^ $signed::MAX } else { bits };
                ordered.sort_digit(byte)
            }

            fn from_random_words($low: u32, $high: u32) -> Self {
                $fraction
            }
        }
    )*};
}

// Each fraction has as many bits as its type holds, so that it is exact on every device.
floats! {
    f16 in f32 as i16, |low, _high| f16::from_f32((low >> 21) as f32 * (1.0 / 2048.0));
    f32 in f32 as i32, |low, _high| (low >> 8) as f32 * (1.0 / 16_777_216.0);
    f64 in f64 as i64, |low, high| (high as f64 + (low >> 11) as f64 * (1.0 / 2_097_152.0)) * (1.0 / 4_294_967_296.0);
}
