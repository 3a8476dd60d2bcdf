//! What the generated programs import.

pub use ambidex::prelude::*;
use std::cmp::Ordering;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Index, IndexMut};

pub const PRIMES: [u32; 6] = [2, 3, 5, 7, 11, 13];

#[portable]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair<A, B> {
    pub first: A,
    pub second: B,
}

#[portable]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Choice<A, B> {
    Empty,
    One(A),
    Both { a: A, b: B },
}

#[portable]
pub fn mix(hash: u64, value: u64) -> u64 {
    (hash ^ hash >> 29)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        .wrapping_add(value)
}

/// A word that depends on all of a value.
#[portable]
pub fn digest<T: Digest + ?Sized>(value: &T) -> u64 {
    T::word(value)
}

/// Some value, which the word chooses.
#[portable]
pub fn make<T: Make>(word: u64) -> T {
    T::from_word(word)
}

#[portable]
pub trait Digest {
    fn word(value: &Self) -> u64;
}

#[portable]
pub trait Make {
    fn from_word(word: u64) -> Self;
}

macro_rules! plain {
    ($($ty:ty: |$value:ident| $digest:expr, |$word:ident| $make:expr;)*) => {$(
        #[portable]
        impl Digest for $ty {
            fn word($value: &Self) -> u64 {
                $digest
            }
        }

        #[portable]
        impl Make for $ty {
            fn from_word($word: u64) -> Self {
                $make
            }
        }
    )*};
}

macro_rules! integers {
    ($($ty:ty)*) => { plain! { $($ty: |value| *value as u64, |word| word as $ty;)* } };
}

integers!(u8 i8 u16 i16 u32 i32 i64 usize isize);

plain! {
    u64: |value| *value, |word| word;
    (): |_value| 3, |_word| {};
    bool: |value| *value as u64, |word| word & 4 != 0;
    f32: |value| (*value * 16.0) as i64 as u64, |word| word as i8 as f32 * 0.25;
    f64: |value| (*value * 16.0) as i64 as u64, |word| word as i8 as f64 * 0.25;
    Ordering: |value| *value as u64, |word| (word % 3).cmp(&1);
}

#[portable]
impl<T: Digest + ?Sized> Digest for &T {
    fn word(value: &Self) -> u64 {
        T::word(*value)
    }
}

#[portable]
impl<T: Digest + ?Sized> Digest for &mut T {
    fn word(value: &Self) -> u64 {
        T::word(*value)
    }
}

#[portable]
impl<T: Digest> Digest for [T] {
    fn word(value: &Self) -> u64 {
        value
            .iter()
            .fold(1, |hash, element| mix(hash, digest(element)))
    }
}

#[portable]
impl<T: Digest, const N: usize> Digest for [T; N] {
    fn word(value: &Self) -> u64 {
        digest(value.as_slice())
    }
}

#[portable]
impl<T: Make, const N: usize> Make for [T; N] {
    fn from_word(word: u64) -> Self {
        std::array::from_fn(|index| make(word.rotate_right(5 * index as u32) ^ index as u64))
    }
}

#[portable]
impl<A: Digest, B: Digest> Digest for (A, B) {
    fn word((a, b): &Self) -> u64 {
        mix(digest(a), digest(b))
    }
}

#[portable]
impl<A: Make, B: Make> Make for (A, B) {
    fn from_word(word: u64) -> Self {
        (make(word), make(word >> 3))
    }
}

#[portable]
impl<A: Digest, B: Digest> Digest for Pair<A, B> {
    fn word(value: &Self) -> u64 {
        mix(digest(&value.first), digest(&value.second))
    }
}

#[portable]
impl<A: Make, B: Make> Make for Pair<A, B> {
    fn from_word(word: u64) -> Self {
        Pair {
            first: make(word),
            second: make(word >> 3),
        }
    }
}

#[portable]
impl<T: Digest> Digest for Option<T> {
    fn word(value: &Self) -> u64 {
        value.as_ref().map_or(77, |item| digest(item))
    }
}

#[portable]
impl<T: Make> Make for Option<T> {
    fn from_word(word: u64) -> Self {
        (word & 3 != 0).then(|| make(word >> 2))
    }
}

#[portable]
impl<T: Digest, E: Digest> Digest for Result<T, E> {
    fn word(value: &Self) -> u64 {
        match value {
            Ok(item) => digest(item),
            Err(error) => !digest(error),
        }
    }
}

#[portable]
impl<T: Make, E: Make> Make for Result<T, E> {
    fn from_word(word: u64) -> Self {
        if word & 3 != 0 {
            Ok(make(word >> 2))
        } else {
            Err(make(word >> 2))
        }
    }
}

#[portable]
impl<A: Digest, B: Digest> Digest for Choice<A, B> {
    fn word(value: &Self) -> u64 {
        match value {
            Choice::Empty => 5,
            Choice::One(a) => digest(a),
            Choice::Both { a, b } => mix(digest(a), digest(b)),
        }
    }
}

#[portable]
impl<A: Make, B: Make> Make for Choice<A, B> {
    fn from_word(word: u64) -> Self {
        match word & 3 {
            0 => Choice::Empty,
            1 => Choice::One(make(word >> 2)),
            _ => Choice::Both {
                a: make(word >> 2),
                b: make(word >> 5),
            },
        }
    }
}

/// A number with operators of its own.
#[portable]
#[derive(Clone, Copy, Default)]
pub struct Checksum(pub u64);

#[portable]
impl From<u64> for Checksum {
    fn from(word: u64) -> Self {
        Self(!word)
    }
}

#[portable]
impl Add for Checksum {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(mix(self.0, other.0))
    }
}

#[portable]
impl AddAssign for Checksum {
    fn add_assign(&mut self, other: Self) {
        *self = other + *self;
    }
}

#[portable]
impl Sum<u64> for Checksum {
    fn sum<I: Iterator<Item = u64>>(words: I) -> Self {
        words.fold(Self(1), |total, word| total + Self(word))
    }
}

/// An iterator that owns an array, and is not `Copy`.
#[portable]
#[derive(Clone)]
pub struct Shelf<T, const N: usize> {
    items: [T; N],
    left: std::ops::Range<usize>,
}

#[portable]
impl<T, const N: usize> Shelf<T, N> {
    pub fn new(items: [T; N]) -> Self {
        Self { items, left: 0..N }
    }

    pub fn into_items(self) -> [T; N] {
        self.items
    }
}

#[portable]
impl<T, const N: usize> Index<usize> for Shelf<T, N> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        &self.items[index]
    }
}

#[portable]
impl<T, const N: usize> IndexMut<usize> for Shelf<T, N> {
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.items[index]
    }
}

#[portable]
impl<T: Copy, const N: usize> Iterator for Shelf<T, N> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.left.next().map(|index| self.items[index])
    }
}

#[portable]
impl<T: Copy, const N: usize> DoubleEndedIterator for Shelf<T, N> {
    fn next_back(&mut self) -> Option<T> {
        self.left.next_back().map(|index| self.items[index])
    }
}

/// `start..` as a release build runs it.
pub fn wrapping_from<T: Digest + Make>(start: T) -> impl Iterator<Item = T> {
    struct Counter<T>(u64, fn(u64) -> T);

    impl<T> Iterator for Counter<T> {
        type Item = T;

        fn next(&mut self) -> Option<T> {
            self.nth(0)
        }

        fn nth(&mut self, skipped: usize) -> Option<T> {
            let word = self.0.wrapping_add(skipped as u64);
            self.0 = word.wrapping_add(1);
            Some(self.1(word))
        }
    }

    Counter(digest(&start), make)
}
