//! What can be known of a function without changing it.

mod facts;
mod interval;
mod ranges;
mod strides;
mod tallies;
#[cfg(test)]
mod tests;
mod uniformity;

pub(crate) use facts::{Facts, Fit};
pub use interval::Interval;
pub use strides::{AccessPattern, LaneGroup, Repeat, Stride, StrideRule, Strides};
pub use tallies::{Batch, BufferSet, MAX_BATCH_BYTES, Sum, Tallies, Tally, Term, Update};
pub use uniformity::{Sharing, Uniformity};
