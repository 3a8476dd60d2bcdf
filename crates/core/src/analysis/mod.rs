//! What can be known of a function without changing it.

mod uniformity;

pub use uniformity::{Sharing, Uniformity};
