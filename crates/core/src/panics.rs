//! Panics inside Ambidex, which reach the caller as errors.

use crate::{Error, Result, error};
use std::{
    any::Any,
    panic::{self, AssertUnwindSafe},
};

/// Runs `work`, and gives its panic as an error of the kind `Internal`.
///
/// Whatever `work` was writing is left half done, so the caller poisons it. Caches only take
/// finished entries.
#[inline]
pub fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|payload| Err(panic_error(&*payload)))
}

/// The error that stands for a panic with this payload.
#[cold]
pub fn panic_error(payload: &(dyn Any + Send)) -> Error {
    let text = payload
        .downcast_ref::<String>()
        .map(String::as_str)
        .or_else(|| payload.downcast_ref().copied());
    error!(
        Internal,
        "a panic inside Ambidex stopped the work: {}",
        text.unwrap_or("it has no message")
    )
}
