//! `half::f16`. As in that crate, arithmetic is done in `f32` and rounded back.

use super::intrinsics::{field_at, float_to_half, half_to_float, with_fields};
use super::math::half::{INFINITY, LEAST_NORMAL, SIGN};
use ambidex_macros::library;
use half::f16;
use std::cmp::Ordering;

#[library(Half)]
impl f16 {
    fn to_bits(self) -> u16 {
        *field_at(&self, 0)
    }
    fn from_bits(bits: u16) -> f16 {
        with_fields(&f16::ZERO, |_| bits)
    }

    fn to_f32(self) -> f32 {
        half_to_float(self.to_bits())
    }
    fn from_f32(value: f32) -> f16 {
        f16::from_bits(float_to_half(value))
    }
    fn to_f64(self) -> f64 {
        self.to_f32() as f64
    }
    fn from_f64(value: f64) -> f16 {
        f16::from_f32(value as f32)
    }
    fn to_f32_const(self) -> f32 {
        self.to_f32()
    }
    fn from_f32_const(value: f32) -> f16 {
        f16::from_f32(value)
    }
    fn to_le_bytes(self) -> [u8; 2] {
        self.to_bits().to_le_bytes()
    }
    fn from_le_bytes(bytes: [u8; 2]) -> f16 {
        f16::from_bits(u16::from_le_bytes(bytes))
    }

    fn is_nan(self) -> bool {
        self.to_bits() & !SIGN > INFINITY
    }
    fn is_infinite(self) -> bool {
        self.to_bits() & !SIGN == INFINITY
    }
    fn is_finite(self) -> bool {
        self.to_bits() & !SIGN < INFINITY
    }
    fn is_normal(self) -> bool {
        self.is_finite() & (self.to_bits() & !SIGN >= LEAST_NORMAL)
    }
    fn is_sign_negative(self) -> bool {
        self.to_bits() >= SIGN
    }
    fn is_sign_positive(self) -> bool {
        self.to_bits() < SIGN
    }
    fn copysign(self, sign: f16) -> f16 {
        f16::from_bits(self.to_bits() & !SIGN | sign.to_bits() & SIGN)
    }
    fn signum(self) -> f16 {
        if self.is_nan() {
            self
        } else {
            f16::ONE.copysign(self)
        }
    }

    fn min(self, other: f16) -> f16 {
        if self.is_nan() || other < self {
            other
        } else {
            self
        }
    }
    fn max(self, other: f16) -> f16 {
        if self.is_nan() || other > self {
            other
        } else {
            self
        }
    }
    fn clamp(self, min: f16, max: f16) -> f16 {
        f16::from_f32(self.to_f32().clamp(min.to_f32(), max.to_f32()))
    }
    fn total_cmp(&self, other: &f16) -> Ordering {
        self.to_f32().total_cmp(&other.to_f32())
    }
}

macro_rules! through_f32 {
    ($($operator:ident $method:ident $sign:tt),*; $($fold:ident $total:ident),*; $($narrow:ident)*) => {
        $(
            #[library]
            impl $operator for f16 {
                fn $method(self, other: f16) -> f16 { f16::from_f32(self.to_f32() $sign other.to_f32()) }
            }
        )*
        $(
            #[library]
            impl $fold for f16 {
                fn $total(items: _) -> f16 { f16::from_f32(items.map(|item| item.to_f32()).$total()) }
            }
        )*
        $(
            #[library]
            impl From<$narrow> for f16 {
                fn from(value: $narrow) -> f16 { f16::from_f32(value as f32) }
            }
        )*
    };
}

through_f32!(Add add +, Sub sub -, Mul mul *, Div div /, Rem rem %; Sum sum, Product product; u8 i8);

#[library]
impl Neg for f16 {
    fn neg(self) -> f16 {
        f16::from_bits(self.to_bits() ^ SIGN)
    }
}

#[library]
impl PartialEq for f16 {
    fn eq(&self, other: &f16) -> bool {
        self.to_f32() == other.to_f32()
    }
}

#[library]
impl PartialOrd for f16 {
    fn partial_cmp(&self, other: &f16) -> Option<Ordering> {
        self.to_f32().partial_cmp(&other.to_f32())
    }
}

#[library]
impl Default for f16 {
    fn default() -> f16 {
        f16::ZERO
    }
}

#[library]
impl From<f16> for f32 {
    fn from(value: f16) -> f32 {
        value.to_f32()
    }
}

#[library]
impl From<f16> for f64 {
    fn from(value: f16) -> f64 {
        value.to_f64()
    }
}
