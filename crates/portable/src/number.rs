//! The bounds that give a generic kernel arithmetic: [`Number`] and [`Float`].

use crate::{
    Element,
    library::{any_float::__AnyFloat, half::format},
};
use half::{bf16, f16};
use std::{
    fmt::{Debug, Display},
    iter::{Product, Sum},
    ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign},
};

mod sealed {
    pub trait Sealed {
        /// Tells the library which of the two halves it has.
        const __IS_BF16: bool = false;

        /// The sum, which wraps for integers.
        fn __wrapping_sum(a: Self, b: Self) -> Self;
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
    ($sum:ident: $($ty:ident)*) => {$(
        impl sealed::Sealed for $ty {
            fn __wrapping_sum(a: Self, b: Self) -> Self {
                a.$sum(b)
            }
        }

        impl Number for $ty {
            const ZERO: Self = 0 as $ty;
            const ONE: Self = 1 as $ty;
        }
    )*};
}
numbers!(wrapping_add: u8 u16 u32 u64 usize i8 i16 i32 i64 isize);
numbers!(add: f32 f64);

impl sealed::Sealed for f16 {
    fn __wrapping_sum(a: Self, b: Self) -> Self {
        a + b
    }
}

impl Number for f16 {
    const ZERO: Self = f16::ZERO;
    const ONE: Self = f16::ONE;
}

impl sealed::Sealed for bf16 {
    const __IS_BF16: bool = true;

    fn __wrapping_sum(a: Self, b: Self) -> Self {
        a + b
    }
}

impl Number for bf16 {
    const ZERO: Self = bf16::ZERO;
    const ONE: Self = bf16::ONE;
}

/// Gives a macro the methods of `Float` that a half can leave to an `f32`. Each list of names is
/// followed by their other parameters, all of the type `Self`.
///
/// Those in `own` and in `rounded` give a number, and those in `tests` a `bool`. The halves have
/// methods of their own for all but `rounded`.
macro_rules! float_methods {
    ($taker:ident) => {
        $taker! {
            own:
                [signum] ()
                [min max copysign] (other)
                [clamp] (min, max);
            rounded:
                [abs floor ceil round round_ties_even trunc fract recip sqrt cbrt] ()
                [to_degrees to_radians exp exp2 exp_m1 ln log2 log10 ln_1p] ()
                [sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh] ()
                [midpoint div_euclid rem_euclid powf log atan2 hypot] (other)
                [mul_add] (factor, addend);
            tests: [is_nan is_infinite is_finite is_sign_positive is_sign_negative];
        }
    };
}
pub(crate) use float_methods;

macro_rules! float {
    (
        own: $([$($own:ident)*] $own_parameters:tt)*;
        rounded: $([$($rounded:ident)*] $parameters:tt)*;
        tests: $tests:tt;
    ) => {
        float! {
            @all [INFINITY NEG_INFINITY NAN EPSILON MIN_POSITIVE]
            [$($($own $own_parameters)*)* $($($rounded $parameters)*)*] $tests
        }
    };
    (@all $constants:tt $methods:tt $tests:tt) => {
        float!(@declare $constants $methods $tests);
        float!(@primitive f32 $constants $methods $tests);
        float!(@primitive f64 $constants $methods $tests);
        float!(@half f16 $constants $methods $tests);
        float!(@half bf16 $constants $methods $tests);
    };
    (@declare [$($constant:ident)*] [$($method:ident ($($name:ident),*))*] [$($test:ident)*]) => {
        /// `f32`, `f64`, `half::f16` or `half::bf16`: the bound that gives a generic kernel std's
        /// float methods.
        ///
        /// A half computes each in `f32`, and rounds the result once. Importing this trait gives
        /// the halves these methods outside generic code too.
        pub trait Float: Number + Neg<Output = Self> + __AnyFloat<Self> {
            $(
                #[doc = concat!("As [`f32::", stringify!($constant), "`].")]
                const $constant: Self;
            )*

            /// The nearest number of this type.
            fn from_f32(value: f32) -> Self;
            /// The nearest number of this type. A half rounds the nearest `f32`.
            fn from_f64(value: f64) -> Self;
            /// The nearest `f32`.
            fn to_f32(self) -> f32;

            /// Lets a probe ask whether this trait is in scope.
            #[doc(hidden)]
            fn __in_scope(self) {}

            $(
                #[doc = concat!("As [`f32::", stringify!($method), "`].")]
                fn $method(self, $($name: Self),*) -> Self;
            )*
            $(
                #[doc = concat!("As [`f32::", stringify!($test), "`].")]
                fn $test(self) -> bool;
            )*
            /// As [`f32::powi`].
            fn powi(self, exponent: i32) -> Self;
            /// As [`f32::sin_cos`].
            fn sin_cos(self) -> (Self, Self);
            /// As [`f32::next_up`].
            fn next_up(self) -> Self;
            /// As [`f32::next_down`].
            fn next_down(self) -> Self;
            /// As [`f32::is_subnormal`].
            fn is_subnormal(self) -> bool;
            /// As [`f32::is_normal`].
            fn is_normal(self) -> bool;
        }
    };
    (
        @primitive $float:ident
        [$($constant:ident)*] [$($method:ident ($($name:ident),*))*] [$($test:ident)*]
    ) => {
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
            float! {
                @forward $float
                $($method($($name: Self),*) -> Self;)*
                $($test() -> bool;)*
                powi(exponent: i32) -> Self;
                sin_cos() -> (Self, Self);
                next_up() -> Self;
                next_down() -> Self;
                is_subnormal() -> bool;
                is_normal() -> bool;
            }
        }
    };
    (@forward $float:ident $($method:ident($($name:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        #[inline]
        fn $method(self, $($name: $ty),*) -> $result {
            $float::$method(self, $($name),*)
        }
    )*};
    (
        @half $half:ident
        [$($constant:ident)*] [$($method:ident ($($name:ident),*))*] [$($test:ident)*]
    ) => {
        impl Float for $half {
            $(const $constant: Self = $half::$constant;)*

            #[inline]
            fn from_f32(value: f32) -> Self {
                $half::from_f32(value)
            }
            #[inline]
            fn from_f64(value: f64) -> Self {
                $half::from_f32(value as f32)
            }
            $(
                #[inline]
                fn $method(self, $($name: Self),*) -> Self {
                    $half::from_f32(self.to_f32().$method($($name.to_f32()),*))
                }
            )*
            #[inline]
            fn powi(self, exponent: i32) -> Self {
                $half::from_f32(self.to_f32().powi(exponent))
            }
            #[inline]
            fn sin_cos(self) -> (Self, Self) {
                (self.sin(), self.cos())
            }
            #[inline]
            fn next_up(self) -> Self {
                $half::from_bits(format::next_up::<Self>(self.to_bits()))
            }
            #[inline]
            fn next_down(self) -> Self {
                $half::from_bits(format::next_down::<Self>(self.to_bits()))
            }
            #[inline]
            fn is_subnormal(self) -> bool {
                format::is_subnormal::<Self>(self.to_bits())
            }
            float! {
                @forward $half
                $($test() -> bool;)*
                is_normal() -> bool;
                to_f32() -> f32;
            }
        }
    };
}

float_methods!(float);
