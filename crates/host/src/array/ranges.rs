//! The ways to write the part of an array that `slice` takes.

use std::ops::{Bound, Range, RangeBounds, RangeFull};

/// A range for each of an array's `N` axes, as `slice` takes them.
///
/// That is `[1..h - 1, 1..w - 1]`, a tuple such as `(.., 2..)` if the ranges are of different
/// kinds, or `..` for all of the array.
pub trait Ranges<const N: usize> {
    /// Each range with both of its ends. They need not be within the shape.
    fn within(self, shape: [usize; N]) -> [Range<usize>; N];
}

fn within(range: &impl RangeBounds<usize>, len: usize) -> Range<usize> {
    // No axis is as long as `usize::MAX`, so saturating keeps an end out of range.
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    start..end
}

impl<const N: usize> Ranges<N> for RangeFull {
    fn within(self, shape: [usize; N]) -> [Range<usize>; N] {
        shape.map(|len| 0..len)
    }
}

impl<R: RangeBounds<usize>, const N: usize> Ranges<N> for [R; N] {
    fn within(self, shape: [usize; N]) -> [Range<usize>; N] {
        std::array::from_fn(|axis| within(&self[axis], shape[axis]))
    }
}

macro_rules! tuples {
    ($($rank:literal: $($range:ident $axis:tt)*;)*) => {$(
        impl<$($range: RangeBounds<usize>),*> Ranges<$rank> for ($($range,)*) {
            fn within(self, shape: [usize; $rank]) -> [Range<usize>; $rank] {
                [$(within(&self.$axis, shape[$axis])),*]
            }
        }
    )*};
}

tuples! {
    2: A 0 B 1;
    3: A 0 B 1 C 2;
    4: A 0 B 1 C 2 D 3;
}
