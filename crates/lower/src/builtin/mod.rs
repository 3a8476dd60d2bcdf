//! The parts of Rust and std that no portable function can spell out: operators on any type,
//! derived traits, indexing, iteration, and the intrinsics that the library is written on.

mod atomic;
pub(crate) mod compare;
pub(crate) mod conversion;
pub(crate) mod counter;
pub(crate) mod default;
pub(crate) mod index;
pub(crate) mod intrinsic;
pub(crate) mod iterator;
pub(crate) mod operator;
mod space;
mod texture;
