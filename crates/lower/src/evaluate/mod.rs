//! The walk over a function's syntax, which inlines every call.

pub(crate) mod call;
pub(crate) mod capture;
pub(crate) mod control;
pub(crate) mod expr;
pub(crate) mod identity;
pub(crate) mod pattern;
