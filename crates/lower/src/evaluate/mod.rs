//! The walk over a function's syntax, which inlines every call.

mod assign;
pub(crate) mod call;
mod capture;
pub(crate) mod closure;
pub(crate) mod control;
mod expr;
pub(crate) mod functions;
mod identity;
mod pattern;
mod statement;
