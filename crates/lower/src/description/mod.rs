//! What lowering is told of Rust's types and functions. The probes fill these in.

pub(crate) mod facts;
pub(crate) mod layout;
pub(crate) mod spelling;
pub(crate) mod types;
