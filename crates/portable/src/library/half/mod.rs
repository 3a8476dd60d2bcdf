//! `half::f16` and `half::bf16`. As in that crate, arithmetic is done in `f32` and rounded back.

pub(crate) mod format;

use super::{intrinsics::with_fields, math::half::SIGN};
use crate::Number;
use ambidex_macros::library;
use format::{bits, double_to_bf16, from_single, to_single};
use half::{bf16, f16};
use std::cmp::Ordering;

/// The bits of `|x|`.
#[library]
fn size<T: Number>(x: T) -> u16 {
    bits(x) & !SIGN
}

/// A number whose order is that of `total_cmp`.
#[library]
fn rank<T: Number>(x: T) -> u16 {
    if bits(x) >= SIGN {
        !bits(x)
    } else {
        bits(x) | SIGN
    }
}

macro_rules! half {
    ($half:ident, $twins:ident, |$double:ident| $from_double:expr) => {
        #[library($twins)]
        impl $half {
            fn to_bits(self) -> u16 {
                bits(self)
            }
            fn from_bits(bits: u16) -> $half {
                with_fields(&$half::ZERO, |_| bits)
            }

            fn to_f32(self) -> f32 {
                to_single(self)
            }
            fn from_f32(value: f32) -> $half {
                from_single(value)
            }
            fn to_f64(self) -> f64 {
                to_single(self) as f64
            }
            fn from_f64($double: f64) -> $half {
                $from_double
            }
            fn to_f32_const(self) -> f32 {
                to_single(self)
            }
            fn from_f32_const(value: f32) -> $half {
                from_single(value)
            }
            fn to_le_bytes(self) -> [u8; 2] {
                bits(self).to_le_bytes()
            }
            fn from_le_bytes(bytes: [u8; 2]) -> $half {
                $half::from_bits(u16::from_le_bytes(bytes))
            }

            fn is_nan(self) -> bool {
                size(self) > size($half::INFINITY)
            }
            fn is_infinite(self) -> bool {
                size(self) == size($half::INFINITY)
            }
            fn is_finite(self) -> bool {
                size(self) < size($half::INFINITY)
            }
            fn is_normal(self) -> bool {
                self.is_finite() & (size(self) >= size($half::MIN_POSITIVE))
            }
            fn is_sign_negative(self) -> bool {
                bits(self) >= SIGN
            }
            fn is_sign_positive(self) -> bool {
                bits(self) < SIGN
            }
            fn copysign(self, sign: $half) -> $half {
                $half::from_bits(size(self) | bits(sign) & SIGN)
            }
            fn signum(self) -> $half {
                if self.is_nan() { self } else { $half::ONE.copysign(self) }
            }

            fn min(self, other: $half) -> $half {
                if self.is_nan() || other < self { other } else { self }
            }
            fn max(self, other: $half) -> $half {
                if self.is_nan() || other > self { other } else { self }
            }
            fn clamp(self, min: $half, max: $half) -> $half {
                from_single(to_single(self).clamp(to_single(min), to_single(max)))
            }
            fn total_cmp(&self, other: &$half) -> Ordering {
                rank(*self).cmp(&rank(*other))
            }
        }

        operators!($half: Add add +, Sub sub -, Mul mul *, Div div /, Rem rem %);
        totals!($half: Sum sum, Product product);
        conversions!($half: u8 i8);

        #[library]
        impl Neg for $half {
            fn neg(self) -> $half {
                $half::from_bits(bits(self) ^ SIGN)
            }
        }

        #[library]
        impl PartialEq for $half {
            fn eq(&self, other: &$half) -> bool {
                to_single(*self) == to_single(*other)
            }
        }

        #[library]
        impl PartialOrd for $half {
            fn partial_cmp(&self, other: &$half) -> Option<Ordering> {
                to_single(*self).partial_cmp(&to_single(*other))
            }
        }

        #[library]
        impl Default for $half {
            fn default() -> $half {
                $half::ZERO
            }
        }

        #[library]
        impl From<$half> for f32 {
            fn from(value: $half) -> f32 {
                to_single(value)
            }
        }

        #[library]
        impl From<$half> for f64 {
            fn from(value: $half) -> f64 {
                value.to_f64()
            }
        }
    };
}

macro_rules! operators {
    ($half:ident: $($operator:ident $method:ident $sign:tt),*) => {$(
        #[library]
        impl $operator for $half {
            fn $method(self, other: $half) -> $half {
                from_single(to_single(self) $sign to_single(other))
            }
        }
    )*};
}

macro_rules! totals {
    ($half:ident: $($fold:ident $total:ident),*) => {$(
        #[library]
        impl $fold for $half {
            fn $total(items: _) -> $half {
                from_single(items.map(|item| item.to_f32()).$total())
            }
        }
    )*};
}

macro_rules! conversions {
    ($half:ident: $($narrow:ident)*) => {$(
        #[library]
        impl From<$narrow> for $half {
            fn from(value: $narrow) -> $half {
                from_single(value as f32)
            }
        }
    )*};
}

half!(f16, Half, |value| from_single(value as f32));
half!(bf16, BrainHalf, |value| bf16::from_bits(double_to_bf16(
    value
)));
