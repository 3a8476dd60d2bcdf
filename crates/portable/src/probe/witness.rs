//! Witnesses of types, lengths and names, and the way that all facts leave a probe.

use super::{__Generated, Facts, rust_type};
use ambidex_lower::{Definition, Fact, Formatter, Original};
use std::{marker::PhantomData, ops};

/// A probe returns its witnesses in nested tuples, so any number of them fit.
macro_rules! tuples {
    ($($first:ident $($rest:ident)*)?) => {
        impl<$($first: Facts, $($rest: Facts),*)?> Facts for ($($first, $($rest,)*)?) {
            fn collect(_facts: &mut Vec<Fact>) {
                $($first::collect(_facts); $($rest::collect(_facts);)*)?
            }
        }
        $(tuples!($($rest)*);)?
    };
}
tuples!(A B C D E F G H I J K L);

/// The probe is never called. Its return type holds the facts.
pub fn __define<P: Facts>(
    _: __Type<impl __Generated>,
    syntax: &'static [u8],
    formatters: &'static [Formatter],
    original: Option<Original>,
    _probe: impl FnOnce() -> P,
) -> Result<Definition, String> {
    let mut facts = Vec::new();
    P::collect(&mut facts);
    Ok(Definition {
        syntax,
        formatters,
        facts,
        original,
        in_impl: None,
    })
}

/// Names the original by its own type, which a call by path has to match.
pub fn __identity<F>(_: F) -> Option<Original> {
    Some(Original::Type(typeid::of::<F>()))
}

pub fn __namesake<T>() -> Option<Original> {
    Some(Original::Namesake(rust_type::<T>()))
}

/// A value of whatever type rustc infers.
pub fn __any<T>() -> T {
    unreachable!("probes never run")
}

/// Declares zero-sized types that are `Copy` whatever their parameters.
macro_rules! markers {
    ($($(#[$doc:meta])* $name:ident<$($param:ident),*>;)*) => {$(
        $(#[$doc])*
        pub struct $name<$($param: ?Sized),*>(
            pub(super) std::marker::PhantomData<fn() -> ($(*const $param,)*)>,
        );

        impl<$($param: ?Sized),*> Clone for $name<$($param),*> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<$($param: ?Sized),*> Copy for $name<$($param),*> {}
    )*};
}
pub(super) use markers;

markers! {
    __Type<T>;
    __Length<Array>;
    /// Stands before a method's receiver, so that the library's twins of inherent methods come
    /// first.
    __Receiver<T>;
}

impl<T: ?Sized> Facts for __Type<T> {
    fn collect(facts: &mut Vec<Fact>) {
        facts.push(Fact::Type(rust_type::<T>()));
    }
}

pub fn __type<T: ?Sized>() -> __Type<T> {
    __Type(PhantomData)
}

pub fn __unknown<T>() -> __Type<T> {
    __type()
}

pub fn __type_of<T>(_: &T) -> __Type<T> {
    __type()
}

pub fn __param<T>(_: __Type<T>) -> T {
    __any()
}

/// Gives the witness the value's type, and passes the value on.
pub fn __tap<T>(_: __Type<T>, value: T) -> T {
    value
}

/// The same for a place, which may be unsized and must not be moved.
pub fn __peek<T: ?Sized>(_: __Type<T>, place: &T) -> &T {
    place
}

/// Read with `.0`, so that a mismatch is reported where the original's is.
pub fn __literal<T>(_: __Type<T>, value: T) -> (T,) {
    (value,)
}

pub fn __returns<T>(_: __Type<T>, _body: impl FnOnce() -> T) {}

impl<T, const N: usize> Facts for __Length<[T; N]> {
    fn collect(facts: &mut Vec<Fact>) {
        facts.push(Fact::Number(N));
    }
}

pub fn __repeat<Array>(_: __Length<Array>, array: Array) -> Array {
    array
}

/// The number of the variable or label that a name means.
pub struct __Pick<const ID: usize>;

impl<const ID: usize> Facts for __Pick<ID> {
    fn collect(facts: &mut Vec<Fact>) {
        facts.push(Fact::Number(ID));
    }
}

pub fn __receiver<T: ?Sized>(_: &T) -> __Receiver<T> {
    __any()
}

impl<T: ?Sized> ops::Deref for __Receiver<T> {
    type Target = T;

    fn deref(&self) -> &T {
        __any()
    }
}

impl<T: ?Sized> ops::DerefMut for __Receiver<T> {
    fn deref_mut(&mut self) -> &mut T {
        __any()
    }
}
