//! What the code that `#[kernel]` and `#[portable]` generate relies on.
//!
//! Each probe imports all of this, so every name starts with `__` or is imported as `_`. Most of
//! these functions are never called: they only give rustc types to infer.
//!
//! Several traits here have a method `__resolve`. rustc tries them by value, then by `&`, then by
//! `&mut`, and takes the first whose bounds it can prove. That is how a probe asks whether an impl
//! exists.
//!
//! # An example
//! For `a.dot(b) * 2.0`, a probe does about this:
//!
//! ```text
//! let (dot, two);                           // witnesses, whose types are still open
//! __call(dot, a.__portable_dot(b)).0        // the twin's return type names the callee
//!     * __literal(two, 2.0).0;              // the literal has the type that the original's has
//! (dot, two)                                // lowering reads these types as its facts
//! ```
//!
//! | Module | What it finds out |
//! | --- | --- |
//! | `witness` | the type of a literal or a coercion, an array's length, the meaning of a name |
//! | `callee`, `operator` | the function that a call or an operator means |
//! | `rival`, `own`, `scope`, `traits`, `__std` | that Rust calls that function too |
//! | `nominal` | which struct or variant an expression makes, or a pattern matches |
//! | `constant`, `data` | a const's value, and a type's layout |
//! | `slices` | whether a kernel's slice holds elements or atomics |
//!
//! # Safety
//! Lowering trusts a definition's syntax and a type's layout, and what it makes of them runs
//! unchecked. Safe code can name all of this, so each way in is an `unsafe` function or trait, asks
//! for a [`__Generated`] type, or cannot be named outside this crate. rustc's `unsafe_code` lint
//! passes over what a macro of another crate writes.

#![allow(missing_docs)]

#[path = "std_names.rs"]
pub mod __std;
mod callee;
mod constant;
mod data;
mod nominal;
mod operator;
mod own;
mod rival;
mod scope;
mod slices;
mod traits;
mod witness;

pub use crate::{
    element::{__Patterns, __Plain, Storable as __Storable},
    library::*,
};
pub use ambidex_lower::{
    Definition as __Definition, Hides as __Hides, Layout as __Layout, OperatorUse as __OperatorUse,
    TypeInfo as __TypeInfo, VariantInfo as __VariantInfo,
};
pub use {
    callee::*, constant::*, data::*, nominal::*, operator::*, own::*, rival::*, scope::*,
    slices::*, traits::*, witness::*,
};

use ambidex_lower::RustType;
use sealed::{Facts, NamesCallee, Reflects};

mod sealed {
    use ambidex_lower::{Callee, Constant, Fact};

    /// A type that holds facts.
    pub trait Facts {
        fn collect(facts: &mut Vec<Fact>);
    }

    pub trait NamesCallee {
        fn callee() -> Callee;
    }

    pub trait Reflects<T> {
        fn reflect(value: &T) -> Option<Constant>;
    }
}

/// A type that shows that our macros wrote the code that names it.
///
/// # Safety
/// Only they implement this, for a type that nothing else can name.
pub unsafe trait __Generated {}

/// That of the library's code.
pub(crate) enum __Library {}

// SAFETY: no other crate can name it.
unsafe impl __Generated for __Library {}

pub(crate) fn rust_type<T: ?Sized>() -> RustType {
    RustType {
        id: typeid::of::<T>(),
        name: std::any::type_name::<T>(),
    }
}

/// The closure of this type, unless it captures something.
fn conjure<F: Copy>() -> Option<F> {
    // SAFETY: the macros wrote the closure. Without size it holds nothing or only witnesses, which
    // have no invariant, and being `Copy` it owns nothing. Its one value has no bytes to get wrong.
    (size_of::<F>() == 0).then(|| unsafe { std::mem::zeroed() })
}
