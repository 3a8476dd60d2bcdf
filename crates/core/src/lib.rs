//! What every part of Ambidex shares: the IR, its passes, its interpreter, and the back-end trait.
//!
//! | Module | Its job |
//! | --- | --- |
//! | [`ir`] | the IR, its builder, its text form, its verifier, and what each operation computes |
//! | [`analysis`] | what can be known of a function; it changes nothing |
//! | [`passes`] | one file for each transformation, and the order in which they run |
//! | [`Variants`] | runs the passes for a launch, and caches the code |
//! | [`fusion`] | joins several kernels into one |
//! | [`staging`] | joins stencils into one kernel, through tile memory |
//! | [`Interpreter`] | the `check` device |
//! | [`backend`] | what a device has to provide |
//! | [`ledger`], [`exit`] | who hears of a launch that fails late |
//!
//! This crate is an implementation detail of `ambidex`, and has no stable API.

#![allow(missing_docs)]

pub mod analysis;
pub mod backend;
mod error;
pub mod exit;
pub mod fusion;
mod grid;
mod interpreter;
pub mod ir;
pub mod ledger;
mod panics;
pub mod passes;
mod prints;
mod stack;
pub mod staging;
mod target;
mod variants;

pub use error::{Error, ErrorKind, Result};
pub use grid::{Domain, Grid};
pub use interpreter::Interpreter;
pub use panics::{contain, panic_error};
pub use prints::{MAX_PRINTS, Prints};
pub use stack::with_large_stack;
pub use target::Target;
pub use variants::{Variant, Variants, compile_time};
