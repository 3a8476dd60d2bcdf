//! The methods of slices and arrays.

use super::intrinsics::*;
use ambidex_macros::library;
use std::{
    array::{self, TryFromSliceError},
    cmp::Ordering,
    mem,
    ops::RangeBounds,
    slice::{self, SliceIndex},
};

/// `get` and `get_mut`, for an index or any range.
#[library]
fn within<T, I, R>(slice: &[T], index: I) -> Option<R> {
    if is_number(index) {
        let index: usize = transmute(index);
        return if index < slice.len() {
            Some(transmute(element(slice, index)))
        } else {
            None
        };
    }
    let (start, end) = slice_bounds(slice, index);
    if start <= end && end <= slice.len() {
        Some(subslice(slice, start, end - start))
    } else {
        None
    }
}

/// The index under which chunks give their remainder.
const REMAINDER: usize = usize::MAX;

#[library(ChunksExact)]
impl<'a, T> slice::ChunksExact<'a, T> {
    fn remainder(&self) -> &'a [T] {
        let chunk_at = field_at::<_, fn(usize) -> &'a [T]>(self, 1);
        chunk_at(REMAINDER)
    }
}

#[library]
fn chunks<T, Out>(slice: &[T], size: usize, exact: bool) -> Out {
    assert!(size != 0, "chunk size must be non-zero");
    let len = slice.len();
    let whole = slice.len() / size;
    let count = if exact || len % size == 0 {
        whole
    } else {
        whole + 1
    };
    let chunk_at = move |index: usize| -> &[T] {
        if is_constant(index) && index == REMAINDER {
            return subslice(slice, whole * size, len % size);
        }
        subslice(
            slice,
            index * size,
            if exact {
                size
            } else {
                size.min(len - index * size)
            },
        )
    };
    with_random_access(indexed(0..count, chunk_at), true)
}

/// A stable insertion sort, as kernels sort only a few elements each.
#[library]
fn sort_with<T>(slice: &mut [T], mut is_less: impl FnMut(&T, &T) -> bool) {
    for next in 1..slice.len() {
        let value = *element(slice, next);
        let mut hole = next;
        while hole > 0 && is_less(&value, element(slice, hole - 1)) {
            *element_mut(slice, hole) = *element(slice, hole - 1);
            hole -= 1;
        }
        *element_mut(slice, hole) = value;
    }
}

#[library(Slice)]
impl<T> [T] {
    fn len(&self) -> usize {
        intrinsic!(len)
    }
    fn is_empty(&self) -> bool {
        self.len() == 0
    }
    fn iter(&self) -> slice::Iter<'_, T> {
        self.into_iter()
    }
    fn iter_mut(&mut self) -> slice::IterMut<'_, T> {
        self.into_iter()
    }
    fn get<I: SliceIndex<[T]>>(&self, index: I) -> Option<&I::Output> {
        within(self, index)
    }
    fn get_mut<I: SliceIndex<[T]>>(&mut self, index: I) -> Option<&mut I::Output> {
        within(self, index)
    }
    fn first(&self) -> Option<&T> {
        self.get(0)
    }
    fn first_mut(&mut self) -> Option<&mut T> {
        self.get_mut(0)
    }
    fn last(&self) -> Option<&T> {
        match self {
            [.., last] => Some(last),
            [] => None,
        }
    }
    fn last_mut(&mut self) -> Option<&mut T> {
        transmute(self.last())
    }
    fn split_first(&self) -> Option<(&T, &[T])> {
        match self {
            [first, rest @ ..] => Some((first, rest)),
            [] => None,
        }
    }
    fn split_last(&self) -> Option<(&T, &[T])> {
        match self {
            [rest @ .., last] => Some((last, rest)),
            [] => None,
        }
    }
    fn split_first_mut(&mut self) -> Option<(&mut T, &mut [T])> {
        transmute(self.split_first())
    }
    fn split_last_mut(&mut self) -> Option<(&mut T, &mut [T])> {
        transmute(self.split_last())
    }
    fn is_sorted(&self) -> bool
    where
        T: PartialOrd,
    {
        self.windows(2).all(|pair| pair[0] <= pair[1])
    }
    fn split_at(&self, mid: usize) -> (&[T], &[T]) {
        let len = self.len();
        assert!(mid <= len, "mid > len: {} > {len}", mid as isize);
        (subslice(self, 0, mid), subslice(self, mid, len - mid))
    }
    fn split_at_mut(&mut self, mid: usize) -> (&mut [T], &mut [T]) {
        transmute(self.split_at(mid))
    }
    fn split_at_checked(&self, mid: usize) -> Option<(&[T], &[T])> {
        (mid <= self.len()).then(|| self.split_at(mid))
    }
    fn split_at_mut_checked(&mut self, mid: usize) -> Option<(&mut [T], &mut [T])> {
        transmute(self.split_at_checked(mid))
    }
    fn chunks(&self, size: usize) -> slice::Chunks<'_, T> {
        chunks(self, size, false)
    }
    fn chunks_mut(&mut self, size: usize) -> slice::ChunksMut<'_, T> {
        chunks(self, size, false)
    }
    fn chunks_exact(&self, size: usize) -> slice::ChunksExact<'_, T> {
        chunks(self, size, true)
    }
    fn chunks_exact_mut(&mut self, size: usize) -> slice::ChunksExactMut<'_, T> {
        chunks(self, size, true)
    }
    fn windows(&self, size: usize) -> slice::Windows<'_, T> {
        assert!(size != 0, "window size must be non-zero");
        let count = self.len().max(size - 1) - (size - 1);
        with_random_access(
            indexed(0..count, move |index| -> &[T] {
                subslice(self, index, size)
            }),
            true,
        )
    }
    fn swap(&mut self, a: usize, b: usize) {
        mem::swap(&mut self[a], &mut self[b])
    }
    fn reverse(&mut self) {
        for index in 0..self.len() / 2 {
            mem::swap(
                element_mut(self, index),
                element_mut(self, self.len() - 1 - index),
            );
        }
    }
    fn rotate_left(&mut self, mid: usize) {
        let (front, back) = self.split_at_mut(mid);
        front.reverse();
        back.reverse();
        self.reverse();
    }
    fn rotate_right(&mut self, count: usize) {
        assert!(count <= self.len());
        self.rotate_left(self.len() - count);
    }
    fn fill(&mut self, value: T)
    where
        T: Clone,
    {
        for element in self {
            *element = value.clone();
        }
    }
    fn fill_with<F: FnMut() -> T>(&mut self, mut make: F) {
        for element in self {
            *element = make();
        }
    }
    fn swap_with_slice(&mut self, other: &mut [T]) {
        assert!(
            self.len() == other.len(),
            "destination and source slices have different lengths"
        );
        self.iter_mut()
            .zip(other)
            .for_each(|(a, b)| mem::swap(a, b));
    }
    fn copy_from_slice(&mut self, source: &[T])
    where
        T: Copy,
    {
        let from = source.len();
        let to = self.len();
        assert!(
            from == to,
            "copy_from_slice: source slice length ({from}) does not match destination slice \
             length ({to})"
        );
        for index in 0..to {
            *element_mut(self, index) = *element(source, index);
        }
    }
    fn clone_from_slice(&mut self, source: &[T])
    where
        T: Clone,
    {
        assert!(
            self.len() == source.len(),
            "destination and source slices have different lengths"
        );
        self.iter_mut()
            .zip(source)
            .for_each(|(to, from)| *to = from.clone());
    }
    fn copy_within<R: RangeBounds<usize>>(&mut self, source: R, to: usize)
    where
        T: Copy,
    {
        let (from, end) = slice_bounds(self, source);
        let count = self[from..end].len();
        assert!(to <= self.len() - count, "dest is out of bounds");
        for turn in 0..count {
            let offset = if to <= from { turn } else { count - 1 - turn };
            *element_mut(self, to + offset) = *element(self, from + offset);
        }
    }
    fn contains(&self, value: &T) -> bool
    where
        T: PartialEq,
    {
        self.iter().any(|element| *element == *value)
    }
    fn starts_with(&self, prefix: &[T]) -> bool
    where
        T: PartialEq,
    {
        self.get(..prefix.len())
            .is_some_and(|start| *start == *prefix)
    }
    fn ends_with(&self, suffix: &[T]) -> bool
    where
        T: PartialEq,
    {
        suffix.len() <= self.len() && self[self.len() - suffix.len()..] == *suffix
    }
    fn partition_point<P: FnMut(&T) -> bool>(&self, mut is_before: P) -> usize {
        let (Ok(index) | Err(index)) = self.binary_search_by(|element| {
            if is_before(element) {
                Ordering::Less
            } else {
                Ordering::Greater
            }
        });
        index
    }
    fn binary_search(&self, value: &T) -> Result<usize, usize>
    where
        T: Ord,
    {
        self.binary_search_by(|element| element.cmp(value))
    }
    fn binary_search_by_key<'a, K: Ord, F: FnMut(&'a T) -> K>(
        &'a self,
        value: &K,
        mut key: F,
    ) -> Result<usize, usize>
    where
        T: 'a,
    {
        self.binary_search_by(|element| key(element).cmp(value))
    }
    // Every lane takes the same number of turns, and finds the last of equal elements, as std does.
    fn binary_search_by<'a, F: FnMut(&'a T) -> Ordering>(
        &'a self,
        mut order: F,
    ) -> Result<usize, usize>
    where
        T: 'a,
    {
        let mut first = 0;
        let mut count = self.len();
        if count == 0 {
            return Err(0);
        }
        while count > 1 {
            let half = count / 2;
            // The bound changes nothing, but shows that the index is as narrow as the length.
            let middle = (first + half).min(self.len() - 1);
            if order(element(self, middle)).is_le() {
                first = middle;
            }
            count -= half;
        }
        match order(element(self, first)) {
            Ordering::Equal => Ok(first),
            Ordering::Less => Err(first + 1),
            Ordering::Greater => Err(first),
        }
    }
    fn sort(&mut self)
    where
        T: Ord,
    {
        sort_with(self, |a, b| *a < *b)
    }
    fn sort_by<F: FnMut(&T, &T) -> Ordering>(&mut self, mut order: F) {
        sort_with(self, |a, b| order(a, b).is_lt())
    }
    fn sort_by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, mut key: F) {
        sort_with(self, |a, b| key(a) < key(b))
    }
    fn sort_unstable(&mut self)
    where
        T: Ord,
    {
        self.sort()
    }
    fn sort_unstable_by<F: FnMut(&T, &T) -> Ordering>(&mut self, order: F) {
        self.sort_by(order)
    }
    fn sort_unstable_by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, key: F) {
        self.sort_by_key(key)
    }
}

#[library(Array)]
impl<T, const N: usize> [T; N] {
    fn map<F: FnMut(T) -> U, U>(self, mut map: F) -> [U; N] {
        array::from_fn(|index| map(*element(&self, index)))
    }
    fn each_ref(&self) -> [&T; N] {
        array::from_fn(|index| element(self, index))
    }
    fn each_mut(&mut self) -> [&mut T; N] {
        transmute(self.each_ref())
    }
    fn as_slice(&self) -> &[T] {
        self
    }
    fn as_mut_slice(&mut self) -> &mut [T] {
        self
    }
}

#[library]
impl<'a, T: Copy, const N: usize> TryFrom<&'a [T]> for [T; N] {
    fn try_from(slice: &'a [T]) -> Result<[T; N], TryFromSliceError> {
        if slice.len() == N {
            Ok(array::from_fn(|index| *element(slice, index)))
        } else {
            Err(transmute("TryFromSliceError(())"))
        }
    }
}
