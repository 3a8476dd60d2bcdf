//! Where a kernel's values are: in the evaluator itself, in a local, or in memory that has a
//! layout.

pub(crate) mod constant;
pub(crate) mod local;
pub(crate) mod locals;
pub(crate) mod memory;
pub(crate) mod place;
pub(crate) mod value;
