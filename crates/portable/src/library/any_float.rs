//! The methods of the trait `Float`.
//!
//! rustc finds each twin just where it finds the original. `__AnyFloat` is a supertrait of `Float`,
//! so it serves a type parameter. `__HalfFloats` serves `f16` and `bf16` by name, and a probe tests
//! that `Float` is in scope. `f32` and `f64` have methods of their own, in `float.rs`.

#![allow(missing_docs)]

use super::{
    half::format::{bits, from_single, is_subnormal, next_down, next_up, to_single},
    intrinsics::{cast, is_number, transmute, with_fields},
    kinds::Half,
};
use crate::{Number, number::float_methods};
use ambidex_macros::library;

#[library]
fn is_double<T: Number>() -> bool {
    constant!(size_of::<T>() == 8)
}

/// For a type that `is_double`.
#[library]
fn double<T: Number>(x: T) -> f64 {
    transmute(x)
}

macro_rules! twins {
    (
        own: $([$($own:ident)*] $own_parameters:tt)*;
        rounded: $([$($rounded:ident)*] $parameters:tt)*;
        tests: [$($test:ident)*];
    ) => {
        twins! {
            @flat [$($($own $own_parameters)*)*] [$($($rounded $parameters)*)*] [$($test)*]
        }
    };
    (@flat [$($own:tt)*] [$($method:ident ($($name:ident),*))*] $tests:tt) => {
        twins!(@any [$($own)* $($method ($($name),*))*] $tests);

        // The bound makes each of these calls one of `__AnyFloat`.
        #[library(HalfFloats)]
        impl<T: Half> T {
            $(fn $method(self, $($name: T),*) -> T {
                self.$method($($name),*)
            })*
            fn powi(self, exponent: i32) -> T {
                self.powi(exponent)
            }
            fn sin_cos(self) -> (T, T) {
                self.sin_cos()
            }
            fn next_up(self) -> T {
                self.next_up()
            }
            fn next_down(self) -> T {
                self.next_down()
            }
            fn is_subnormal(self) -> bool {
                self.is_subnormal()
            }
        }
    };
    (@any [$($method:ident ($($name:ident),*))*] [$($test:ident)*]) => {
        // The bound cannot be `Float`, which needs this impl.
        #[library(AnyFloat)]
        impl<T: Number> T {
            fn from_f32(value: f32) -> Self {
                if is_double::<T>() { transmute(value as f64) } else { from_single(value) }
            }
            fn from_f64(value: f64) -> Self {
                if is_double::<T>() { transmute(value) } else { from_single(value as f32) }
            }
            fn to_f32(self) -> f32 {
                if is_double::<T>() { cast(self) } else { to_single(self) }
            }
            $(fn $method(self, $($name: T),*) -> T {
                if is_double::<T>() {
                    transmute(double(self).$method($(double($name)),*))
                } else {
                    from_single(to_single(self).$method($(to_single($name)),*))
                }
            })*
            $(fn $test(self) -> bool {
                if is_double::<T>() { double(self).$test() } else { to_single(self).$test() }
            })*
            fn powi(self, exponent: i32) -> T {
                if is_double::<T>() {
                    transmute(double(self).powi(exponent))
                } else {
                    from_single(to_single(self).powi(exponent))
                }
            }
            fn sin_cos(self) -> (T, T) {
                (self.sin(), self.cos())
            }

            // These depend on the type's own precision, so a half cannot ask an `f32`.
            fn next_up(self) -> T {
                if is_double::<T>() {
                    transmute(double(self).next_up())
                } else if is_number(self) {
                    transmute(to_single(self).next_up())
                } else {
                    with_fields(&self, |_| next_up::<T>(bits(self)))
                }
            }
            fn next_down(self) -> T {
                if is_double::<T>() {
                    transmute(double(self).next_down())
                } else if is_number(self) {
                    transmute(to_single(self).next_down())
                } else {
                    with_fields(&self, |_| next_down::<T>(bits(self)))
                }
            }
            fn is_subnormal(self) -> bool {
                if is_double::<T>() {
                    double(self).is_subnormal()
                } else if is_number(self) {
                    to_single(self).is_subnormal()
                } else {
                    is_subnormal::<T>(bits(self))
                }
            }
            fn is_normal(self) -> bool {
                if is_double::<T>() {
                    double(self).is_normal()
                } else {
                    to_single(self).is_normal() & !self.is_subnormal()
                }
            }
        }
    };
}

float_methods!(twins);
