//! The methods of ranges. Lowering itself iterates over them.

use super::intrinsics::field_at;
use ambidex_macros::library;
use std::ops::{Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};

#[library(Range)]
impl<T: PartialOrd> Range<T> {
    fn contains(&self, value: &T) -> bool {
        self.start <= *value && *value < self.end
    }
    fn is_empty(&self) -> bool {
        !(self.start < self.end)
    }
}

#[library(RangeInclusive)]
impl<T: PartialOrd> RangeInclusive<T> {
    fn start(&self) -> &T {
        // Lowering lets the start go past the last item, where std leaves it.
        if *field_at::<_, bool>(self, 2) {
            field_at(self, 1)
        } else {
            field_at(self, 0)
        }
    }
    fn end(&self) -> &T {
        field_at(self, 1)
    }
    fn contains(&self, value: &T) -> bool {
        !*field_at::<_, bool>(self, 2)
            && *field_at::<_, T>(self, 0) <= *value
            && *value <= *self.end()
    }
    fn is_empty(&self) -> bool {
        *field_at::<_, bool>(self, 2) || !(*field_at::<_, T>(self, 0) <= *self.end())
    }
}

#[library(RangeFrom)]
impl<T: PartialOrd> RangeFrom<T> {
    fn contains(&self, value: &T) -> bool {
        self.start <= *value
    }
}

#[library(RangeTo)]
impl<T: PartialOrd> RangeTo<T> {
    fn contains(&self, value: &T) -> bool {
        *value < self.end
    }
}

#[library(RangeToInclusive)]
impl<T: PartialOrd> RangeToInclusive<T> {
    fn contains(&self, value: &T) -> bool {
        *value <= self.end
    }
}
