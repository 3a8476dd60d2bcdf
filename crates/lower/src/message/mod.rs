//! The text of faults and prints.

pub(crate) mod shown;
pub(crate) mod template;
