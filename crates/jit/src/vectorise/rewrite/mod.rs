//! Changes to the scalar IR that pay only when points run in lanes.

mod counters;
mod divisions;

pub use counters::share_counters;
pub use divisions::{Divisions, expand_divisions};
