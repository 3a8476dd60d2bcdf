//! What happens when the process ends: queued work is wound up, and faults that nobody heard of are
//! printed.

use crate::ledger;
use std::sync::{Once, OnceLock};

static WIND_UP: OnceLock<fn()> = OnceLock::new();

/// Names the function that ends work on GPUs.
pub fn wind_up_with(wind_up: fn()) {
    WIND_UP.get_or_init(|| wind_up);
}

/// Makes [`run`] the first of the process's exit handlers, until something else registers one. They
/// run last first.
pub fn register() {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    atexit(run);
}

/// Only the first call does anything.
pub extern "C" fn run() {
    static RAN: Once = Once::new();
    RAN.call_once(|| {
        if let Some(wind_up) = WIND_UP.get() {
            wind_up();
        }
        ledger::print_unheard();
    });
}
