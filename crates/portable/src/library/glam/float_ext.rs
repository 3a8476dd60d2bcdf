//! glam's `FloatExt`. Users' traits often have its names, so its twins apply only where it is in
//! scope.

#![allow(missing_docs)]

use crate::{
    library::kinds::Primitive,
    probe::{__Called, __Callee, __OutOfScope, __Receiver, __any},
};
use ambidex_macros::library;
use std::{
    marker::PhantomData,
    ops::{Deref, DerefMut},
};

#[library]
fn blend<T: Primitive>(from: T, to: T, share: T) -> T {
    from * (T::ONE - share) + to * share
}

#[library]
fn share_of<T: Primitive>(low: T, high: T, value: T) -> T {
    (value - low) / (high - low)
}

#[library(FloatExt)]
impl<T: Primitive> T {
    fn lerp(self, other: T, share: T) -> T {
        blend(self, other, share)
    }
    fn lerp_monotonic(self, other: T, share: T) -> T {
        self + (other - self) * share
    }
    fn inverse_lerp(low: Self, high: Self, value: Self) -> Self {
        share_of(low, high, value)
    }
    fn remap(self, low: T, high: T, from: T, to: T) -> T {
        blend(from, to, share_of(low, high, self))
    }
    fn smoothstep(self, low: T, high: T) -> T {
        let share = share_of(low, high, self).clamp(T::ZERO, T::ONE);
        share * share * (T::from_f32(3.0) - T::from_f32(2.0) * share)
    }
    fn fract_gl(self) -> T {
        self - self.floor()
    }
    fn step(self, value: T) -> T {
        if value < self { T::ZERO } else { T::ONE }
    }
    fn saturate(self) -> T {
        self.clamp(T::ZERO, T::ONE)
    }
    fn move_towards(self, target: T, reach: T) -> T {
        let gap = target - self;
        if gap.abs() <= reach {
            target
        } else {
            self + gap.signum() * reach
        }
    }
}

/// A probe calls `lerp_monotonic` on an `f32`, and gets this one unless `FloatExt` is in scope.
pub trait __Absent {
    fn lerp_monotonic(&self, _: f32, _: f32) -> __OutOfScope {
        __OutOfScope
    }
}

impl __Absent for f32 {}

/// Stands before the receiver of a method with one of those names. `Scope` is what that call
/// returned.
pub struct __Extended<Scope, T: ?Sized>(PhantomData<Scope>, __Receiver<T>);

pub fn __extended<Scope, T: ?Sized>(_: Scope, receiver: __Receiver<T>) -> __Extended<Scope, T> {
    __Extended(PhantomData, receiver)
}

impl<Scope, T: ?Sized> Deref for __Extended<Scope, T> {
    type Target = __Receiver<T>;

    fn deref(&self) -> &__Receiver<T> {
        &self.1
    }
}

impl<Scope, T: ?Sized> DerefMut for __Extended<Scope, T> {
    fn deref_mut(&mut self) -> &mut __Receiver<T> {
        &mut self.1
    }
}

/// A float that has `FloatExt`, or a reference to one. A type parameter is neither.
pub trait Extensible {
    type Float: Primitive;
}

macro_rules! extensible {
    ($($float:ident: $($ty:ty),*;)*) => {
        $($(impl Extensible for $ty { type Float = $float; })*)*
    };
}

extensible! {
    f32: f32, &f32, &mut f32;
    f64: f64, &f64, &mut f64;
}

macro_rules! twins {
    ($($twin:ident($($param:ident),*))*) => {
        impl<T: Extensible> __Extended<f32, T> {
            $(pub fn $twin(
                self, $($param: T::Float),*
            ) -> __Called<T::Float, impl __Callee, false, T::Float> {
                __FloatExt::$twin(__any::<T::Float>(), $($param),*)
            })*
        }
    };
}

twins! {
    __portable_lerp(other, share) __portable_lerp_monotonic(other, share)
    __portable_remap(low, high, from, to) __portable_smoothstep(low, high) __portable_fract_gl()
    __portable_step(value) __portable_saturate() __portable_move_towards(target, reach)
}
