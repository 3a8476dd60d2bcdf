//! Portable code that another crate uses. Marking it must add no warning.

#![forbid(unsafe_code)]
#![deny(
    warnings,
    missing_docs,
    missing_debug_implementations,
    rust_2018_idioms,
    unreachable_pub,
    unused_qualifications
)]
#![deny(unused_results, trivial_casts, clippy::pedantic)]

mod host;

use compute::prelude::*;
use std::ops::Sub;

/// Something with a size.
#[portable]
pub trait Measure {
    /// Its size.
    fn size(&self) -> u32;

    /// Twice its size.
    fn doubled(&self) -> u32 {
        2 * self.size()
    }

    /// The numbers below its size.
    fn steps(&self) -> impl Iterator<Item = u32>;
}

/// Part of a line.
#[portable]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Span {
    /// No part.
    #[default]
    Empty,
    /// From the first number to the second.
    Between(u32, u32),
}

#[portable]
impl Measure for Span {
    fn size(&self) -> u32 {
        match self {
            Span::Empty => 0,
            Span::Between(start, end) => end - start,
        }
    }

    fn steps(&self) -> impl Iterator<Item = u32> {
        0..self.size()
    }
}

#[portable]
impl Sub for Span {
    type Output = u32;

    fn sub(self, other: Self) -> u32 {
        self.size() - other.size()
    }
}

/// A view of some numbers.
#[portable]
#[derive(Debug)]
pub struct Row<'a> {
    cells: &'a [u32],
}

#[portable]
impl<'a> Row<'a> {
    /// All but the first of `cells`.
    #[must_use]
    pub fn tail(cells: &'a [u32]) -> Self {
        Self { cells: &cells[1..] }
    }

    /// The even cells.
    pub fn evens(&self) -> impl Iterator<Item = u32> + '_ {
        self.cells.iter().copied().filter(|cell| cell % 2 == 0)
    }
}

/// The longer of two slices.
#[portable]
#[must_use]
pub fn longer<'a>(a: &'a [u32], b: &'a [u32]) -> &'a [u32] {
    if a.len() > b.len() {
        a
    } else {
        b
    }
}

/// Adds `by` to each value.
///
/// # Panics
/// If `by` is zero.
#[kernel]
pub fn shift(_: &Space, value: &mut u32, by: u32) {
    assert!(by != 0, "{by} changes nothing");
    *value += by;
}

/// A portable trait of all types.
#[portable]
pub trait Wide {
    /// Zero.
    fn width(&self) -> usize {
        0
    }
}

#[portable]
impl<T> Wide for T {}

/// A trait that is not portable, with the name of a slice's method.
#[allow(clippy::len_without_is_empty)]
pub trait Total {
    /// The sum of the numbers.
    fn len(&self) -> usize;
}

impl Total for [u32; 2] {
    fn len(&self) -> usize {
        (self[0] + self[1]) as usize
    }
}
