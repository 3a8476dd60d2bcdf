//! The search for a real method that rustc finds before a twin's original, such as an unmarked
//! trait's.
//!
//! A method call has two *ends*: the type of its receiver, and the *goal*, which is that of the
//! twin's `self`. Its *route* is the types that rustc tries before the goal.
//! `crates/macros/src/body/search.rs` writes the search.

use super::{__Called, __Calling, __Nominal, __Pick, __Receiver, __Type, __any, markers};
use crate::{AtomicF32, AtomicF64, Space, Total};
use ambidex_lower::Route;
use std::{
    array, iter,
    ops::{self, Deref},
    slice,
    sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64},
};

markers! {
    __Ends<Start, Goal>;
}

/// Gives the ends the receiver's type.
pub fn __start<Start: ?Sized, Goal: ?Sized>(_: __Ends<Start, Goal>, receiver: &Start) -> &Start {
    receiver
}

/// The same, for a call that has to go through [`__Receiver`].
pub fn __wrapped_start<Start: ?Sized, Goal: ?Sized>(
    _: __Ends<Start, Goal>,
    _: &Start,
) -> __Receiver<Start> {
    __any()
}

/// Like `__call`, and gives the ends the type of the twin's `self`.
pub fn __method<R, C, const OPAQUE: bool, Start: ?Sized, Goal: ?Sized>(
    _: __Calling<C, ()>,
    _: __Ends<Start, Goal>,
    _: __Called<R, C, OPAQUE, Goal>,
) -> (R,) {
    __any()
}

/// What a decoy returns.
pub struct __Decoy;

#[allow(clippy::all)]
pub mod __decoys {
    use super::__Decoy;

    ambidex_macros::common_decoys!();
}

#[diagnostic::on_unimplemented(
    message = "Rust calls another method here than a kernel would",
    label = "not portable",
    note = "mark the trait and the `impl` that give this method `#[portable]`, or call the other \
            one by its path"
)]
pub trait __AreDecoys {}

#[diagnostic::do_not_recommend]
impl __AreDecoys for (__Decoy,) {}
#[diagnostic::do_not_recommend]
impl __AreDecoys for (__Decoy, __Decoy) {}
#[diagnostic::do_not_recommend]
impl __AreDecoys for (__Decoy, __Decoy, __Decoy) {}

/// Takes the results of the calls. If a real method won one, that is no decoy.
pub fn __no_rival(_: impl __AreDecoys) {}

/// The types that rustc tries on its way from `Self` to `Goal`. `Passed` fills the places that are
/// not needed.
pub trait __Route<Goal: ?Sized> {
    /// One of them, which is the goal's pointee if rustc tries that. It may be unsized, and is then
    /// passed over.
    type Pointee: ?Sized;
    /// A fact; three types that each stand for itself and, unless it is a `&mut` type, for `&` and
    /// `&mut` of itself; and three that each stand for itself alone, of which the first is the
    /// pointee.
    type Types<Fact, Pointee, Passed>;
}

macro_rules! routes {
    ($(
        [$($generics:tt)*] $start:ty => $goal:ty: ($($steps:ty),*), $pointee:ty, ($($exact:ty),*);
    )*) => {$(
        impl<$($generics)*> __Route<$goal> for $start {
            type Pointee = $pointee;
            type Types<Fact, Pointee, P> = (Fact, $($steps,)* Pointee, $($exact),*);
        }
    )*};
}

/// No pointee.
type No = [()];

// Each row is `start => goal: (steps), pointee, (exact types)`, and `P` is a place left empty. The
// lifetimes mean nothing, as a probe is not borrow-checked.
routes! {
    [T: ?Sized] T => T: (P, P, P), No, (P, P);
    ['a, T: ?Sized] T => &'a T: (P, P, P), T, (P, P);
    ['a, T: ?Sized] T => &'a mut T: (P, P, P), T, (&'a T, P);

    ['a, T] &'a T => T: (&'a T, P, P), No, (P, P);
    ['a, T] &'a mut T => T: (&'a mut T, &'a mut &'a mut T, P), No, (&'a &'a mut T, P);
    ['a, T: ?Sized] &'a mut T => &'a T: (&'a mut T, &'a mut &'a mut T, P), T, (&'a &'a mut T, P);

    ['a, T] &'a &'a T => T: (&'a &'a T, &'a T, P), No, (P, P);
    ['a, T] &'a &'a mut T => T: (&'a &'a mut T, &'a mut T, &'a mut &'a mut T), No, (P, P);
    ['a, T: ?Sized] &'a &'a mut T => &'a T:
        (&'a &'a mut T, &'a mut T, &'a mut &'a mut T), T, (P, P);
    ['a, T] &'a mut &'a T => T:
        (&'a mut &'a T, &'a mut &'a mut &'a T, &'a T), No, (&'a &'a mut &'a T, P);
    ['a, T] &'a mut &'a mut T => T:
        (&'a mut &'a mut T, &'a mut &'a mut &'a mut T, &'a mut T), No,
        (&'a &'a mut &'a mut T, &'a &'a mut T);
    ['a, T: ?Sized] &'a mut &'a mut T => &'a T:
        (&'a mut &'a mut T, &'a mut &'a mut &'a mut T, &'a mut T), T,
        (&'a &'a mut &'a mut T, &'a &'a mut T);
    ['a, T] &'a &'a &'a T => T: (&'a &'a &'a T, &'a &'a T, &'a T), No, (P, P);

    ['a, T, const N: usize] [T; N] => &'a [T]: ([T; N], P, P), No, (P, P);
    ['a, T, const N: usize] [T; N] => &'a mut [T]: ([T; N], P, P), No, (&'a [T], P);
    ['a, T, const N: usize] &'a [T; N] => &'a [T]: (&'a [T; N], [T; N], P), No, (P, P);
    ['a, T, const N: usize] &'a mut [T; N] => &'a [T]:
        (&'a mut [T; N], &'a mut &'a mut [T; N], [T; N]), No, (&'a &'a mut [T; N], P);
    ['a, T, const N: usize] &'a mut [T; N] => &'a mut [T]:
        (&'a mut [T; N], &'a mut &'a mut [T; N], [T; N]), No, (&'a &'a mut [T; N], &'a [T]);
    ['a, T, const N: usize] &'a &'a [T; N] => &'a [T]:
        (&'a &'a [T; N], &'a [T; N], [T; N]), No, (P, P);
    ['a, T, const N: usize] &'a &'a mut [T; N] => &'a [T]:
        (&'a &'a mut [T; N], [T; N], P), No, (&'a mut [T; N], &'a mut &'a mut [T; N]);
    ['a, T, const N: usize] &'a mut &'a [T; N] => &'a [T]:
        (&'a mut &'a [T; N], &'a [T; N], [T; N]), No,
        (&'a &'a mut &'a [T; N], &'a mut &'a mut &'a [T; N]);
    ['a, T, const N: usize] &'a mut &'a mut [T; N] => &'a [T]:
        (&'a mut &'a mut [T; N], &'a mut &'a mut &'a mut [T; N], [T; N]), No,
        (&'a &'a mut &'a mut [T; N], &'a &'a mut [T; N]);
    ['a, T, const N: usize] &'a mut &'a mut [T; N] => &'a mut [T]:
        (&'a mut &'a mut [T; N], &'a mut &'a mut &'a mut [T; N], [T; N]), &'a [T],
        (&'a &'a mut &'a mut [T; N], &'a &'a mut [T; N]);
}

/// The type itself, or `Passed` if no method can take it by value.
pub trait __ByValue {
    type Or<Passed>;
}

impl<T> __ByValue for T {
    type Or<Passed> = T;
}

impl<T> __ByValue for [T] {
    type Or<Passed> = Passed;
}

impl __ByValue for str {
    type Or<Passed> = Passed;
}

/// A type that is surely no parameter, and that may have methods of its own.
pub trait __Owner {}

macro_rules! owners {
    ($([$($generics:tt)*] $($ty:ty),*;)*) => { $(owners!(@each [$($generics)*] $($ty),*);)* };
    (@each $generics:tt $($ty:ty),*) => { $(owners!(@one $generics $ty);)* };
    (@one [$($generics:tt)*] $ty:ty) => { impl<$($generics)*> __Owner for $ty {} };
}

owners! {
    [T: __Nominal] T;
    [] bool, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64, str, Space;
    [] AtomicF32, AtomicF64, AtomicI32, AtomicI64, AtomicU32, AtomicU64;
    [T] Total<T>;
    [T] [T], ops::Range<T>, ops::RangeFrom<T>, ops::RangeInclusive<T>;
    [T] ops::RangeTo<T>, ops::RangeToInclusive<T>;
    [T] slice::Iter<'_, T>, slice::IterMut<'_, T>;
    [T] slice::ChunksExact<'_, T>, slice::ChunksExactMut<'_, T>;
    [T: Iterator] iter::Peekable<T>;
    [T, const N: usize] [T; N], array::IntoIter<T, N>;
}

/// The `self` of such a type's method. `Form` only keeps the impls apart.
pub trait __Concrete<Form> {}

impl<T: __Owner + ?Sized> __Concrete<[(); 0]> for T {}
impl<T: __Owner + ?Sized> __Concrete<[(); 1]> for &T {}
impl<T: __Owner + ?Sized> __Concrete<[(); 2]> for &mut T {}

/// A route's fact, and its types.
type FoundRoute<const ROUTE: usize, Start, Goal, Pointee, P> =
    <Start as __Route<Goal>>::Types<__Pick<ROUTE>, Pointee, P>;
type Pointee<Start, Goal, P> = <<Start as __Route<Goal>>::Pointee as __ByValue>::Or<P>;

const UNKNOWN: usize = Route::Unknown as usize;
const TO_PARAMETER: usize = Route::ToParameter as usize;
const TO_CONCRETE: usize = Route::ToConcrete as usize;

/// The first choice of `__route`. The next two traits and [`__Fallback`] follow, in this order.
/// Lowering is told which applied, as that says what else it has to rule out.
pub trait __RouteToConcrete<Start: __Route<Goal, Pointee: __ByValue> + ?Sized, Goal, Form>:
    Sized
{
    fn __route<P>(
        self,
        _: __Type<P>,
    ) -> FoundRoute<TO_CONCRETE, Start, Goal, Pointee<Start, Goal, P>, P> {
        __any()
    }
}

impl<Start, Goal: __Concrete<Form>, Form> __RouteToConcrete<Start, Goal, Form>
    for __Ends<Start, Goal>
where
    Start: __Route<Goal, Pointee: __ByValue> + ?Sized,
{
}

pub trait __RouteToParameter<Start: __Route<Goal, Pointee: __ByValue> + ?Sized, Goal> {
    fn __route<P>(
        &self,
        _: __Type<P>,
    ) -> FoundRoute<TO_PARAMETER, Start, Goal, Pointee<Start, Goal, P>, P> {
        __any()
    }
}

impl<Start: __Route<Goal, Pointee: __ByValue> + ?Sized, Goal> __RouteToParameter<Start, Goal>
    for __Ends<Start, Goal>
{
}

pub trait __RouteToUnsizedParameter<Start: __Route<Goal> + ?Sized, Goal> {
    fn __route<P>(&mut self, _: __Type<P>) -> FoundRoute<TO_PARAMETER, Start, Goal, P, P> {
        __any()
    }
}

impl<Start: __Route<Goal> + ?Sized, Goal> __RouteToUnsizedParameter<Start, Goal>
    for __Ends<Start, Goal>
{
}

/// Has the methods that rustc finds where no trait's apply.
pub struct __Fallback;

impl<Start: ?Sized, Goal: ?Sized> Deref for __Ends<Start, Goal> {
    type Target = __Fallback;

    fn deref(&self) -> &__Fallback {
        &__Fallback
    }
}

impl __Fallback {
    pub fn __route<P>(&self, _: __Type<P>) -> FoundRoute<UNKNOWN, (), (), P, P> {
        __any()
    }
}
