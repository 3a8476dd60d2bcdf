//! What stands behind every buffer: untyped bytes, with their poison and the work that waits on
//! them.
//!
//! Launches and flows are built on this, and it knows neither.

pub(crate) mod host;
mod pool;
mod range;
mod storage;

pub(crate) use range::ByteRange;
pub(crate) use storage::{Backlog, Memory, Outcomes, Storage};
