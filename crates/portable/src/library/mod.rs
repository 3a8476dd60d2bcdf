//! std, glam and `Space`, written once as portable Rust. Kernels call these bodies in place of the
//! real ones.
//!
//! `#[library(Name)] impl Type { .. }` gives twins to a foreign type's methods, in a trait `__Name`
//! that every probe imports. A body is type-checked, but lowering follows its values, not its
//! types: it may move out of a reference, and `transmute` lets it return an iterator of its own as
//! one of std's. Its `self` has to be the real method's, as that decides which of two methods rustc
//! finds first.

#[path = "functions.rs"]
pub mod __functions;
pub(crate) mod any_float;
mod atomic;
mod bits;
mod float;
mod foreign_types;
mod glam;
pub(crate) mod half;
mod integer;
pub(crate) mod intrinsics;
mod iterator;
pub(crate) mod kinds;
pub(crate) mod math;
mod option;
mod order;
mod range;
mod slice;
mod space;
mod stepping;
mod wrapping;

pub use {
    any_float::__HalfFloats, atomic::*, bits::*, float::*, glam::*, half::*, integer::*,
    iterator::*, option::*, order::*, range::*, slice::*, space::*,
};

/// Twins that only a bound or a path reaches, so that no probe imports them.
pub mod __bounds {
    pub use super::any_float::__AnyFloat;
}
