use crate::Element;
use half::f16;
use std::{
    fmt::{Debug, Display},
    iter::{Product, Sum},
    ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign},
};

mod sealed {
    use crate::library::kinds::Integer;

    pub trait Sealed {}

    /// The library reaches its own bound through this type, so that its name stays out of a
    /// user's code.
    pub trait SealedFloat {
        type __Bits: Integer;
    }
}

/// An integer or a float: the bound that gives a generic kernel arithmetic and comparison.
pub trait Number:
    sealed::Sealed
    + Element
    + Default
    + Debug
    + Display
    + PartialOrd
    + Sum
    + Product
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + RemAssign
{
    /// 0.
    const ZERO: Self;
    /// 1.
    const ONE: Self;
}

macro_rules! numbers {
    ($($ty:ident)*) => {$(
        impl sealed::Sealed for $ty {}

        impl Number for $ty {
            const ZERO: Self = 0 as $ty;
            const ONE: Self = 1 as $ty;
        }
    )*};
}
numbers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);

impl sealed::Sealed for f16 {}

impl Number for f16 {
    const ZERO: Self = f16::ZERO;
    const ONE: Self = f16::ONE;
}

macro_rules! float {
    ([$($constant:ident)*] $([$($method:ident)*] $parameters:tt -> $result:ty;)*) => {
        /// `f32` or `f64`: the bound that gives a generic kernel std's float methods.
        pub trait Float: Number + Neg<Output = Self> + sealed::SealedFloat {
            $(
                #[doc = concat!("As [`f32::", stringify!($constant), "`].")]
                const $constant: Self;
            )*

            /// The same number, in this type.
            fn from_f32(value: f32) -> Self;
            /// The nearest number of this type.
            fn from_f64(value: f64) -> Self;
            /// The nearest `f32`.
            fn to_f32(self) -> f32;

            /// Lets a probe ask whether this trait is in scope.
            #[doc(hidden)]
            fn __in_scope(self) {}

            $($(float!(@declare $method $parameters $result);)*)*
        }

        float!(@implement f32 u32 [$($constant)*] $($($method $parameters $result;)*)*);
        float!(@implement f64 u64 [$($constant)*] $($($method $parameters $result;)*)*);
    };
    (@declare $method:ident ($($name:ident: $ty:ty),*) $result:ty) => {
        #[doc = concat!("As [`f32::", stringify!($method), "`].")]
        fn $method(self, $($name: $ty),*) -> $result;
    };
    (@implement $float:ident $bits:ident [$($constant:ident)*] $($method:ident ($($name:ident: $ty:ty),*) $result:ty;)*) => {
        impl sealed::SealedFloat for $float {
            type __Bits = $bits;
        }

        impl Float for $float {
            $(const $constant: Self = $float::$constant;)*

            #[inline]
            fn from_f32(value: f32) -> Self {
                value as $float
            }
            #[inline]
            fn from_f64(value: f64) -> Self {
                value as $float
            }
            #[inline]
            fn to_f32(self) -> f32 {
                self as f32
            }
            $(
                #[inline]
                fn $method(self, $($name: $ty),*) -> $result {
                    $float::$method(self, $($name),*)
                }
            )*
        }
    };
}

float! {
    [INFINITY NEG_INFINITY NAN EPSILON MIN_POSITIVE]
    [abs signum floor ceil round round_ties_even trunc fract recip sqrt cbrt to_degrees to_radians] () -> Self;
    [next_up next_down exp exp2 exp_m1 ln log2 log10 ln_1p] () -> Self;
    [sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh] () -> Self;
    [min max midpoint copysign div_euclid rem_euclid powf log atan2 hypot] (other: Self) -> Self;
    [is_nan is_infinite is_finite is_normal is_subnormal is_sign_positive is_sign_negative] () -> bool;
    [clamp] (min: Self, max: Self) -> Self;
    [mul_add] (factor: Self, addend: Self) -> Self;
    [powi] (exponent: i32) -> Self;
    [sin_cos] () -> (Self, Self);
}
