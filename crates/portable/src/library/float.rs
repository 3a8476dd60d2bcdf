//! The methods of `f32` and `f64`.

use super::{
    intrinsics::{
        binary_math, bitcast, cast, fast_math, float_max, float_min, is_constant, pin, unary_math,
    },
    kinds::{Integer, Primitive},
};
use crate::Number;
use ambidex_core::ir::MathFn;
use ambidex_macros::library;
use std::{cmp::Ordering, num::FpCategory};

#[library]
fn sign_bit<T: Primitive>() -> T::Bits {
    T::Bits::ONE << (T::Bits::BITS - 1)
}

/// The bits of `|x|`. Tests on them hold where a driver flushes subnormals or assumes that floats
/// are finite.
#[library]
fn size<T: Primitive>(x: T) -> T::Bits {
    x.to_bits() & !sign_bit::<T>()
}

#[library(Floats)]
impl<T: Primitive> T {
    fn from_f32(value: f32) -> Self {
        intrinsic!(cast)
    }
    fn from_f64(value: f64) -> Self {
        intrinsic!(cast)
    }
    fn to_f32(self) -> f32 {
        intrinsic!(cast)
    }
    fn to_bits(self) -> T::Bits {
        intrinsic!(bitcast)
    }
    fn from_bits(bits: T::Bits) -> T {
        intrinsic!(bitcast)
    }

    fn abs(self) -> T {
        intrinsic!(abs)
    }
    fn sqrt(self) -> T {
        intrinsic!(sqrt)
    }
    fn floor(self) -> T {
        intrinsic!(floor)
    }
    fn ceil(self) -> T {
        intrinsic!(ceil)
    }
    fn trunc(self) -> T {
        intrinsic!(trunc)
    }
    fn round_ties_even(self) -> T {
        intrinsic!(round_ties_even)
    }
    fn mul_add(self, factor: T, addend: T) -> T {
        intrinsic!(mul_add)
    }
    // A whole half would carry the float just below it up to one. Here and in `fract`, `pin` keeps
    // a GPU from fusing the sum with a product that made the number.
    fn round(self) -> T {
        (pin(self) + constant!(T::from_f32(0.5).next_down()).copysign(self)).trunc()
    }
    fn fract(self) -> T {
        pin(self) - self.trunc()
    }
    fn recip(self) -> T {
        T::ONE / self
    }
    fn to_degrees(self) -> T {
        self * constant!(T::ONE.to_degrees())
    }
    fn to_radians(self) -> T {
        self * constant!(T::ONE.to_radians())
    }
    fn copysign(self, sign: T) -> T {
        bitcast(size(self) | sign.to_bits() & sign_bit::<T>())
    }
    fn signum(self) -> T {
        if self.is_nan() {
            T::NAN
        } else {
            T::ONE.copysign(self)
        }
    }

    fn is_nan(self) -> bool {
        self != self
    }
    fn is_infinite(self) -> bool {
        size(self) == size(T::INFINITY)
    }
    fn is_finite(self) -> bool {
        size(self) < size(T::INFINITY)
    }
    fn is_normal(self) -> bool {
        self.is_finite() & (size(self) >= size(T::MIN_POSITIVE))
    }
    fn is_subnormal(self) -> bool {
        (size(self) != T::Bits::ZERO) & (size(self) < size(T::MIN_POSITIVE))
    }
    fn is_sign_negative(self) -> bool {
        cast::<_, <T::Bits as Integer>::Signed>(self.to_bits()).is_negative()
    }
    fn is_sign_positive(self) -> bool {
        !self.is_sign_negative()
    }
    fn classify(self) -> FpCategory {
        if self.is_normal() {
            FpCategory::Normal
        } else if self.is_subnormal() {
            FpCategory::Subnormal
        } else if self.is_finite() {
            FpCategory::Zero
        } else if self.is_infinite() {
            FpCategory::Infinite
        } else {
            FpCategory::Nan
        }
    }

    // Which of two zeros wins is unspecified. These choose as rustc does on x86.
    fn min(self, other: T) -> T {
        if is_constant(other) {
            float_min(other, self)
        } else {
            float_min(self, other)
        }
    }
    fn max(self, other: T) -> T {
        if is_constant(other) {
            float_max(other, self)
        } else {
            float_max(self, other)
        }
    }
    fn clamp(self, min: T, max: T) -> T {
        assert!(
            min <= max,
            "min > max, or either was NaN. min = {min:?}, max = {max:?}"
        );
        let raised = if self < min { min } else { self };
        if raised > max { max } else { raised }
    }
    fn total_cmp(&self, other: &T) -> Ordering {
        let rank = |x: T| {
            if x.is_sign_negative() {
                !x.to_bits()
            } else {
                x.to_bits() | sign_bit::<T>()
            }
        };
        rank(*self).cmp(&rank(*other))
    }
    fn midpoint(self, other: T) -> T {
        let half = T::from_f32(0.5);
        let sum = self + other;
        if sum.is_finite() {
            sum * half
        } else {
            self.mul_add(half, other * half)
        }
    }
    fn next_up(self) -> T {
        let bits = self.to_bits();
        let one = T::Bits::ONE;
        if size(self) > size(T::INFINITY) || bits == size(T::INFINITY) {
            self
        } else if size(self) == T::Bits::ZERO {
            bitcast(one)
        } else {
            bitcast(if self.is_sign_negative() {
                bits - one
            } else {
                bits + one
            })
        }
    }
    fn next_down(self) -> T {
        let negated = |x: T| -> T { bitcast(x.to_bits() ^ sign_bit::<T>()) };
        negated(negated(self).next_up())
    }

    fn rem_euclid(self, divisor: T) -> T {
        let rest = self % divisor;
        if rest < T::ZERO {
            rest + divisor.abs()
        } else {
            rest
        }
    }
    fn div_euclid(self, divisor: T) -> T {
        let quotient = divided(self, divisor).trunc();
        if self % divisor < T::ZERO {
            quotient - T::ONE.copysign(divisor)
        } else {
            quotient
        }
    }

    fn powi(self, exponent: i32) -> T {
        binary_math(constant!(MathFn::Powi as usize), self, exponent)
    }
    fn powf(self, exponent: T) -> T {
        if is_constant(exponent) && exponent == T::from_f32(0.5) {
            if self == T::NEG_INFINITY {
                T::INFINITY
            } else {
                self.sqrt().abs()
            }
        } else if is_constant(exponent)
            && exponent == exponent.trunc()
            && exponent >= T::ZERO
            && exponent <= T::from_f32(4.0)
        {
            self.powi(cast(exponent))
        } else {
            binary_math(constant!(MathFn::Powf as usize), self, exponent)
        }
    }
    fn log(self, base: T) -> T {
        divided(self.ln(), base.ln())
    }
    fn atan2(self, x: T) -> T {
        binary_math(constant!(MathFn::Atan2 as usize), self, x)
    }
    fn hypot(self, other: T) -> T {
        binary_math(constant!(MathFn::Hypot as usize), self, other)
    }
    fn sin_cos(self) -> (T, T) {
        (self.sin(), self.cos())
    }
}

/// A quotient without the error that a GPU's division adds.
#[library]
fn divided<T: Primitive>(a: T, b: T) -> T {
    if fast_math() {
        a / b
    } else {
        binary_math(constant!(MathFn::Quotient as usize), a, b)
    }
}

/// Each is one operation of the IR. `math` has the bodies that take their place.
macro_rules! transcendentals {
    ($($method:ident $function:ident,)*) => {
        #[library(Transcendentals)]
        impl<T: Primitive> T {
            $(fn $method(self) -> T {
                unary_math(constant!(MathFn::$function as usize), self)
            })*
        }
    };
}

transcendentals! {
    exp Exp, exp2 Exp2, exp_m1 ExpM1, ln Ln, log2 Log2, log10 Log10, ln_1p Ln1p, cbrt Cbrt,
    sin Sin, cos Cos, tan Tan, asin Asin, acos Acos, atan Atan,
    sinh Sinh, cosh Cosh, tanh Tanh, asinh Asinh, acosh Acosh, atanh Atanh,
}
