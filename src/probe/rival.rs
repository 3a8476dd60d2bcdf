//! The search for a real method that rustc finds before a twin's original, such as an unmarked trait's.
//!
//! The *goal* is the type of the twin's `self`. `crates/macros/src/body/method.rs` writes the search.

use super::{__Called, __Type, __any, markers};

markers! {
    /// The goal of a twin whose original is a method of a trait that may not be in scope.
    __Imported<This>;
    __Scoped<Goal, Scope>;
    /// One type that rustc tries as `self`. `Passed` has only the decoy, and stands in from the goal on.
    __Stage<Tried, Goal, Passed>;
}

/// What a decoy returns.
pub struct __Decoy;

#[diagnostic::on_unimplemented(
    message = "Rust calls another method here than a kernel would",
    label = "not portable",
    note = "mark the trait and the `impl` that give this method `#[portable]`, or call the other one by its path"
)]
pub trait __IsDecoy {}

#[diagnostic::do_not_recommend]
impl __IsDecoy for __Decoy {}

pub fn __is_decoy(_: impl __IsDecoy) {}

pub fn __self_type<R, C, const OPAQUE: bool, This: ?Sized>(
    _: __Type<This>,
    called: __Called<R, C, OPAQUE, This>,
) -> __Called<R, C, OPAQUE, This> {
    called
}

pub fn __stage<Tried: ?Sized, Goal: ?Sized, Passed>(
    _: __Type<Tried>,
    _: __Type<Goal>,
    _: Passed,
) -> __Stage<Tried, Goal, Passed> {
    __any()
}

pub struct __OutOfScope;

pub fn __scoped<Goal: ?Sized, Scope>(_: __Type<Goal>, _: Scope) -> __Scoped<Goal, Scope> {
    __any()
}

impl<T: ?Sized> __Type<T> {
    pub fn __shared<'a>(self) -> __Type<&'a T> {
        __any()
    }

    pub fn __unique<'a>(self) -> __Type<&'a mut T> {
        __any()
    }
}

/// Functions from types to types. Each case is a trait, so that rustc takes the first that applies.
macro_rules! cases {
    ($($name:ident [$($generics:tt)*] $ty:ty { fn $method:ident($($receiver:tt)*) -> $result:ty })*) => {$(
        pub trait $name: Sized {
            type Result;

            fn $method($($receiver)*) -> Self::Result {
                __any()
            }
        }

        impl<$($generics)*> $name for $ty {
            type Result = $result;
        }
    )*};
}

cases! {
    __BehindShared [T: ?Sized] __Type<&T> { fn __inner(self) -> __Type<T> }
    __BehindUnique [T: ?Sized] __Type<&mut T> { fn __inner(self) -> __Type<T> }
    __BehindArray [T, const N: usize] __Type<[T; N]> { fn __inner(self) -> __Type<[T]> }
    __BehindNothing [T: ?Sized] __Type<T> { fn __inner(&self) -> __Type<T> }

    __AtGoal [Goal: ?Sized, P] __Stage<Goal, Goal, P> { fn __before_goal(self) -> (P, __Type<P>) }
    __PastGoal [Tried: ?Sized, P] __Stage<Tried, P, P> { fn __before_goal(self) -> (P, __Type<P>) }
    __BeforeGoal [Tried, Goal: ?Sized, P] __Stage<Tried, Goal, P> { fn __before_goal(&self) -> (Tried, __Type<Goal>) }
    __Unsized [Tried: ?Sized, Goal: ?Sized, P] __Stage<Tried, Goal, P> { fn __before_goal(&mut self) -> (P, __Type<Goal>) }

    __SampleOfImported [This] __Type<__Imported<This>> { fn __sample(self) -> This }
    __NoSample [Goal: ?Sized] __Type<Goal> { fn __sample(&self) -> () }

    // Without its trait, the original is never found: any real method is a rival.
    __Unreachable [This] __Scoped<__Imported<This>, __OutOfScope> { fn __goal(self) -> __Type<__OutOfScope> }
    __InScope [This, Scope] __Scoped<__Imported<This>, Scope> { fn __goal(&self) -> __Type<This> }
    __Unscoped [Goal: ?Sized, Scope] __Scoped<Goal, Scope> { fn __goal(&mut self) -> __Type<Goal> }
}
