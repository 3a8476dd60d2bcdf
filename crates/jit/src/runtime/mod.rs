//! Running compiled code: a launch's calls, their threads, and each thread's memory.

pub mod bands;
pub mod run;
pub mod schedule;
pub mod scratch;
pub mod sums;
pub mod tally;
pub mod tasks;
