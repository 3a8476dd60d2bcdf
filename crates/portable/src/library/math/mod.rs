//! std's transcendental functions, for `f32` and `f64`, within 4 ULP.
//!
//! No kernel calls these. It has an `Op::Math` for each, and `bodies` puts them in its place once
//! the device is known.
//!
//! Each function reduces its argument to a short interval and evaluates a polynomial there. The
//! common path has no branch, loop or table, so it vectorises; rare arguments share one branch.
//!
//! A GPU's driver may fuse what was written apart, split a `mul_add`, reassociate sums and divide
//! loosely. The steps that depend on exact rounding go through `exact`, which guards against all
//! four.

mod bodies;
mod constants;
mod exact;
mod exponential;
mod fast;
pub mod half;
mod inverse_trigonometric;
mod logarithm;
mod power;
mod real;
mod remainder;
mod trigonometric;

pub use bodies::expand_math;
