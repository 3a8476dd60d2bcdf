//! What the code that `#[kernel]` and `#[portable]` generate relies on.
//!
//! Each probe imports all of this, so every name starts with `__` or is imported as `_`. Most of these
//! functions are never called: they only give rustc types to infer.
//!
//! Several traits here have a method `__resolve`. rustc tries them by value, then by `&`, then by
//! `&mut`, and takes the first whose bounds it can prove. That is how a probe asks whether an impl exists.

#![allow(missing_docs)]

mod callee;
mod constant;
mod data;
mod kernel;
mod nominal;
mod operator;
mod rival;
mod traits;
mod witness;

pub use crate::library::*;
pub use ambidex_lower::{
    Definition as __Definition, Layout as __Layout, OperatorUse as __OperatorUse, TypeInfo as __TypeInfo,
    VariantInfo as __VariantInfo,
};
pub use {callee::*, constant::*, data::*, kernel::*, nominal::*, operator::*, rival::*, traits::*, witness::*};

use ambidex_lower::RustType;

pub(crate) fn rust_type<T: ?Sized>() -> RustType {
    RustType { id: typeid::of::<T>(), name: std::any::type_name::<T>() }
}

/// The closure of this type, unless it captures something.
fn conjure<F: Copy>() -> Option<F> {
    // SAFETY: a closure without size holds nothing or only witnesses, which have no invariant, and being
    // `Copy` it owns nothing. Its one value has no bytes to get wrong.
    (size_of::<F>() == 0).then(|| unsafe { std::mem::zeroed() })
}
