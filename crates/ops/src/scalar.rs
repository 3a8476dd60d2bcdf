//! What the operations need of each number type.

use ambidex::{Number, portable};
use half::{bf16, f16};

/// A number type that [`ops`](super) works on: every integer, `f16`, `bf16`, `f32` and `f64`. This
/// trait is sealed.
#[portable]
pub trait Scalar: Number {
    /// The type, of at least 32 bits, in which these numbers are added and compared.
    #[doc(hidden)]
    type Wide: Accumulator;

    #[doc(hidden)]
    const BYTE_COUNT: u32;

    /// The bits from `byte` up of a key whose order as an unsigned integer is this type's total
    /// order.
    #[doc(hidden)]
    fn sort_word(self, byte: u32) -> u32;

    #[doc(hidden)]
    fn sort_digit(self, byte: u32) -> u32 {
        self.sort_word(byte) & 255
    }

    /// Any integer, or a float in `0..1`. Only 64-bit types use `high`.
    #[doc(hidden)]
    fn from_random_words(low: u32, high: u32) -> Self;

    /// `value as Self`, for any two of these types. It goes through one of the next four.
    #[doc(hidden)]
    fn cast<S: Scalar>(value: S) -> Self;

    #[doc(hidden)]
    fn cast_to_u32(value: Self) -> u32;
    #[doc(hidden)]
    fn cast_to_u64(value: Self) -> u64;
    #[doc(hidden)]
    fn cast_to_f32(value: Self) -> f32;
    #[doc(hidden)]
    fn cast_to_f64(value: Self) -> f64;
}

/// Arithmetic that cannot fault.
#[portable]
pub trait Accumulator: Scalar {
    /// What `lesser` passes over.
    const LOSES_MIN: Self;
    /// What `greater` passes over.
    const LOSES_MAX: Self;

    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn plus_product(self, a: Self, b: Self) -> Self;
    fn lesser(self, other: Self) -> Self;
    fn greater(self, other: Self) -> Self;
}

macro_rules! accumulators {
    ($($ty:ident)*: $loses_min:ident, $loses_max:ident, $arithmetic:tt) => {
        $(accumulators!(@one $ty, $loses_min, $loses_max, $arithmetic);)*
    };
    (@one $ty:ident, $loses_min:ident, $loses_max:ident, { $($arithmetic:tt)* }) => {
        #[portable]
        impl Accumulator for $ty {
            const LOSES_MIN: Self = $ty::$loses_min;
            const LOSES_MAX: Self = $ty::$loses_max;

            $($arithmetic)*

            fn lesser(self, other: Self) -> Self {
                self.min(other)
            }

            fn greater(self, other: Self) -> Self {
                self.max(other)
            }
        }
    };
}

accumulators!(u32 i32 u64 i64 usize isize: MAX, MIN, {
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }
    fn times(self, other: Self) -> Self {
        self.wrapping_mul(other)
    }
    fn plus_product(self, a: Self, b: Self) -> Self {
        self.wrapping_add(a.wrapping_mul(b))
    }
});

accumulators!(f32 f64: NAN, NAN, {
    fn plus(self, other: Self) -> Self {
        self + other
    }
    fn times(self, other: Self) -> Self {
        self * other
    }
    fn plus_product(self, a: Self, b: Self) -> Self {
        a.mul_add(b, self)
    }
});

/// `$primitive` is `$value` as a type that `as` takes.
macro_rules! scalar {
    ($ty:ident in $wide:ident, |$value:ident| $primitive:expr, { $($particular:tt)* }) => {
        #[portable]
        #[allow(clippy::unnecessary_cast)]
        impl Scalar for $ty {
            type Wide = $wide;
            const BYTE_COUNT: u32 = size_of::<$ty>() as u32;

            $($particular)*

            fn cast_to_u32($value: Self) -> u32 {
                $primitive as u32
            }
            fn cast_to_u64($value: Self) -> u64 {
                $primitive as u64
            }
            fn cast_to_f32($value: Self) -> f32 {
                $primitive as f32
            }
            fn cast_to_f64($value: Self) -> f64 {
                $primitive as f64
            }
        }
    };
}

/// `$word` is the unsigned type of their accumulator's width, and `$cast` gives one.
macro_rules! integers {
    ($word:ident by $cast:ident: $($ty:ident in $wide:ident),*) => {$(
        scalar!($ty in $wide, |value| value, {
            fn sort_word(self, byte: u32) -> u32 {
                ((self ^ $ty::MIN) as $word >> (8 * byte)) as u32
            }

            fn from_random_words(low: u32, high: u32) -> Self {
                (((high as u64) << 32) | low as u64) as $ty
            }

            fn cast<S: Scalar>(value: S) -> Self {
                S::$cast(value) as $ty
            }
        });
    )*};
}

integers!(u32 by cast_to_u32: u8 in u32, u16 in u32, u32 in u32, i8 in i32, i16 in i32, i32 in i32);
integers!(u64 by cast_to_u64: u64 in u64, i64 in i64, usize in usize, isize in isize);

macro_rules! float {
    (
        $ty:ident in $wide:ident, bits as $signed:ident,
        widened: |$value:ident| $widened:expr,
        cast: |$other:ident: $source:ident| $cast:expr,
        random: |$low:ident, $high:ident| $fraction:expr,
    ) => {
        scalar!($ty in $wide, |$value| $widened, {
            fn sort_word(self, byte: u32) -> u32 {
                let bits = self.to_bits() as $signed;
                let ordered = if bits < 0 { bits ^ $signed::MAX } else { bits };
                ordered.sort_word(byte)
            }

            fn from_random_words($low: u32, $high: u32) -> Self {
                $fraction
            }

            fn cast<$source: Scalar>($other: $source) -> Self {
                $cast
            }
        });
    };
}

// Each random fraction has as many bits as its type holds, so that it is exact on every device.
float! {
    f16 in f32, bits as i16,
    widened: |value| value.to_f32(),
    cast: |value: S| f16::from_f32(S::cast_to_f32(value)),
    random: |low, _high| f16::from_f32((low >> 21) as f32 * (1.0 / 2048.0)),
}
float! {
    bf16 in f32, bits as i16,
    widened: |value| value.to_f32(),
    cast: |value: S| bf16::from_f32(S::cast_to_f32(value)),
    random: |low, _high| bf16::from_f32((low >> 24) as f32 * (1.0 / 256.0)),
}
float! {
    f32 in f32, bits as i32,
    widened: |value| value,
    cast: |value: S| S::cast_to_f32(value),
    random: |low, _high| (low >> 8) as f32 * (1.0 / 16_777_216.0),
}
float! {
    f64 in f64, bits as i64,
    widened: |value| value,
    cast: |value: S| S::cast_to_f64(value),
    random: |low, high| {
        (high as f64 + (low >> 11) as f64 * (1.0 / 2_097_152.0)) * (1.0 / 4_294_967_296.0)
    },
}
