//! Turns a kernel's syntax, and the facts that rustc inferred for it, into IR.
//!
//! Lowering is a partial evaluator that inlines every call. A value carries its own structure, so
//! structs, enums, closures, iterators and references need no type descriptions, and only their
//! scalars reach the IR. Whatever is mutable, or merges from several paths, lives in a local, which
//! the IR's passes turn back into SSA values.
//!
//! | Part | Its job |
//! | --- | --- |
//! | `description` | what the probes tell of types and functions |
//! | `kernel`, `parameter` | the way in, and what a kernel's body is called on |
//! | `math` | the other way in, for the body of a maths function |
//! | `lowering` | the state of one run, and its limits |
//! | `evaluate` | the walk over syntax: expressions, patterns, control flow and calls |
//! | `storage` | values, and the places that hold them |
//! | `builtin` | the parts of Rust and std that the portable library cannot spell out |
//! | `emit` | IR for Rust's primitives: constants, arithmetic, casts and checks |
//! | `message` | the text of faults and prints |
//!
//! This crate is an implementation detail of `ambidex`, and has no stable API.

#![allow(missing_docs)]

mod builtin;
mod description;
mod emit;
mod evaluate;
mod kernel;
mod lowering;
mod math;
mod message;
mod parameter;
mod storage;

pub use ambidex_syntax::{Derive, Derives, Operator, Scalar};
pub use description::{facts::*, layout::Layout, spelling::Anything, types::*};
pub use emit::Build;
pub use kernel::{KernelDescription, lower};
pub use math::math_body;
pub use message::shown::Shown;
pub use parameter::{Data, KernelParam, Reach, Use};

use emit::{Emitter, Line};
use lowering::{Lowered, Lowering, Stop, unreachable};
