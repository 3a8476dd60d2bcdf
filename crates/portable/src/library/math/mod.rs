//! std's transcendental functions, for `f32` and `f64`, within 4 ULP.
//!
//! Each function reduces its argument to a short interval and evaluates a polynomial there. The
//! common path has no branch, loop or table, so it vectorises; rare arguments share one branch.
//!
//! A GPU's driver may fuse what was written apart, split a `mul_add`, reassociate sums and divide
//! loosely. The steps that depend on exact rounding go through `exact`, which guards against all
//! four.

mod constants;
mod exact;
mod exponential;
pub mod fast;
mod inverse_trigonometric;
mod logarithm;
mod power;
mod real;
mod remainder;
mod trigonometric;

pub use exact::rounded_quotient;
pub use exponential::{cosh, exp, exp_m1, exp2, sinh, tanh};
pub use inverse_trigonometric::{acos, asin, atan, atan2};
pub use logarithm::{acosh, asinh, atanh, ln, ln_1p, log2, log10};
pub use power::{cbrt, hypot, powf, powi};
pub use real::Real;
pub use remainder::rem;
pub use trigonometric::{cos, sin, sin_cos, tan};
