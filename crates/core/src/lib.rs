//! What every part of Ambidex shares: the IR, its passes, its interpreter, and the back-end trait.
//!
//! This crate is an implementation detail of `ambidex`, and has no stable API.

#![allow(missing_docs)]

pub mod backend;
mod error;
mod grid;
pub mod ir;

pub use error::{Error, ErrorKind, Result};
pub use grid::{Domain, Grid};
