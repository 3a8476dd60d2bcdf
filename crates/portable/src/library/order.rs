//! `Ordering`, and the provided methods of the traits that compare.

use super::intrinsics::{int_max, int_min, is_number};
use ambidex_macros::library;
use std::cmp::Ordering;

#[library(Ord)]
impl<T: Ord> T {
    fn min(self, other: T) -> T {
        if is_number(self) {
            int_min(self, other)
        } else if other < self {
            other
        } else {
            self
        }
    }
    fn max(self, other: T) -> T {
        if is_number(self) {
            int_max(self, other)
        } else if other < self {
            self
        } else {
            other
        }
    }
    fn clamp(self, min: T, max: T) -> T {
        assert!(min <= max, "min > max. min = {min:?}, max = {max:?}");
        if is_number(self) {
            self.max(min).min(max)
        } else if self < min {
            min
        } else if self > max {
            max
        } else {
            self
        }
    }
}

#[library(Ordering)]
impl Ordering {
    fn is_eq(self) -> bool {
        self == Ordering::Equal
    }
    fn is_ne(self) -> bool {
        self != Ordering::Equal
    }
    fn is_lt(self) -> bool {
        self == Ordering::Less
    }
    fn is_gt(self) -> bool {
        self == Ordering::Greater
    }
    fn is_le(self) -> bool {
        self != Ordering::Greater
    }
    fn is_ge(self) -> bool {
        self != Ordering::Less
    }
    fn reverse(self) -> Ordering {
        Ordering::Equal.cmp(&self)
    }
    fn then(self, other: Ordering) -> Ordering {
        if self.is_eq() { other } else { self }
    }
    fn then_with<F: FnOnce() -> Ordering>(self, other: F) -> Ordering {
        if self.is_eq() { other() } else { self }
    }
}

#[library(PartialEq)]
impl<T: PartialEq + ?Sized> T {
    fn ne(&self, other: &T) -> bool {
        *self != *other
    }
}

#[library(PartialOrd)]
impl<T: PartialOrd + ?Sized> T {
    fn lt(&self, other: &T) -> bool {
        *self < *other
    }
    fn le(&self, other: &T) -> bool {
        *self <= *other
    }
    fn gt(&self, other: &T) -> bool {
        *self > *other
    }
    fn ge(&self, other: &T) -> bool {
        *self >= *other
    }
}
