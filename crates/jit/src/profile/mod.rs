//! All that the vectoriser knows of a processor, as plain data.
//!
//! [`Caps`] says what code may contain, and a wrong entry there makes wrong code. [`Tuning`] says
//! what is quickest, and no entry there can change a result.

mod caps;
mod draw;
mod tuning;

pub use caps::{Caps, OutOfRange};
pub use tuning::{GatheredWindows, Tuning};
