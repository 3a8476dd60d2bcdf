//! What a kernel can use: Ambidex's own types, and std and glam as portable Rust. Nothing here
//! knows of devices.
//!
//! The `ambidex` crate gives the public names, so programs depend on that.

// Generated code starts its paths with `::ambidex`.
extern crate self as ambidex;

mod array;
mod atomic;
mod components;
mod element;
mod library;
mod number;
#[doc(hidden)]
pub mod probe;
mod space;
mod texture;
mod total;

pub use array::{ArrayMut, ArrayRef, Border};
pub use atomic::{AtomicF32, AtomicF64};
pub use components::Components;
pub use element::{Element, Storable};
pub use number::{Float, Number};
pub use space::Space;
pub use texture::{Filterable, Format, Sampler, TextureMut, TextureRef, format};
pub use total::Total;

use ambidex_core::Grid;
// What this crate marks is the library's: it has no lines, and may call intrinsics.
use ambidex_macros::library_portable as portable;

#[doc(hidden)]
pub mod __private {
    pub use crate::{array::__axes_info, library::math::expand_math, probe, texture::__misshapen};
}
