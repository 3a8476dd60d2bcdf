//! Free functions. A probe finds these by name, if `crates/macros/src/names.rs` lists it, and
//! lowering checks that the user's path means the function in the attribute.

pub use super::glam::constructors::*;
use super::intrinsics::*;
use ambidex_macros::library;
use std::{cmp, convert, iter, mem};

#[library(mem::swap::<T>)]
pub fn swap<T>(a: &mut T, b: &mut T) {
    (*a, *b) = (*b, *a);
}

#[library(mem::replace::<T>)]
pub fn replace<T>(place: &mut T, new: T) -> T {
    let old = *place;
    *place = new;
    old
}

#[library(mem::take::<T>)]
pub fn take<T: Default>(place: &mut T) -> T {
    mem::replace(place, T::default())
}

#[library(mem::drop::<T>)]
pub fn drop<T>(_: T) {}

#[library(mem::size_of::<T>)]
pub fn size_of<T>() -> usize {
    constant!(mem::size_of::<T>())
}

#[library(std::array::from_fn::<T, N, F>)]
pub fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(mut element: F) -> [T; N] {
    let mut array: [T; N] = unset_array(N);
    for index in 0..N {
        *element_mut(&array, index) = element(index);
    }
    array
}

#[library(cmp::min::<T>)]
pub fn min<T: Ord>(a: T, b: T) -> T {
    a.min(b)
}

#[library(cmp::max::<T>)]
pub fn max<T: Ord>(a: T, b: T) -> T {
    a.max(b)
}

#[library(convert::identity::<T>)]
pub fn identity<T>(value: T) -> T {
    value
}

#[library(iter::zip::<A, B>)]
pub fn zip<A: IntoIterator, B: IntoIterator>(a: A, b: B) -> iter::Zip<A::IntoIter, B::IntoIter> {
    a.into_iter().zip(b)
}

#[library(iter::repeat::<T>)]
pub fn repeat<T: Clone>(item: T) -> iter::Repeat<T> {
    indexed(0usize.., move |_| item.clone())
}

#[library(iter::repeat_n::<T>)]
pub fn repeat_n<T: Clone>(item: T, count: usize) -> iter::RepeatN<T> {
    // The last item is the original, not a clone.
    indexed(0..count, move |index| {
        if index + 1 == count {
            *&item
        } else {
            item.clone()
        }
    })
}

#[library(iter::repeat_with::<T, F>)]
pub fn repeat_with<T, F: FnMut() -> T>(next: F) -> iter::RepeatWith<F> {
    super::stepping::forward(next, |next| next())
}

#[library(iter::successors::<T, F>)]
pub fn successors<T, F: FnMut(&T) -> Option<T>>(
    first: Option<T>,
    next: F,
) -> iter::Successors<T, F> {
    super::stepping::forward((first, next), |(coming, next)| {
        let Some(item) = coming.take() else { stop() };
        *coming = next(&item);
        item
    })
}

#[library(iter::from_fn::<T, F>)]
pub fn iter_from_fn<T, F: FnMut() -> Option<T>>(next: F) -> iter::FromFn<F> {
    super::stepping::forward(next, |next| next().unwrap_or_else(|| stop()))
}

#[library(iter::once::<T>)]
pub fn once<T>(item: T) -> iter::Once<T> {
    indexed(0..1usize, move |_| *&item)
}
