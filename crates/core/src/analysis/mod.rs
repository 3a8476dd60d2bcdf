//! What can be known of a function without changing it.

mod decisions;
mod facts;
mod footprints;
mod interval;
pub(crate) mod lines;
mod neighbours;
mod ranges;
mod steering;
mod strides;
mod tallies;
#[cfg(test)]
mod tests;
mod uniformity;

pub(crate) use decisions::{Decision, decisions};
pub(crate) use facts::{Facts, Fit};
pub(crate) use footprints::footprints;
pub use footprints::{Footprint, Footprints};
pub use interval::Interval;
pub(crate) use neighbours::{Linear, Neighbour, neighbours};
pub(crate) use steering::steering;
pub use strides::{AccessPattern, LaneGroup, Repeat, RepeatRule, Stride, StrideRule, Strides};
pub use tallies::{Batch, BufferSet, MAX_BATCH_BYTES, Sum, Tallies, Tally, Term, Update};
pub use uniformity::{Sharing, Uniformity};
