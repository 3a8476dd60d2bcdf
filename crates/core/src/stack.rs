use crate::{Result, error};
use std::{cell::Cell, panic, thread};

/// Only the pages that are touched cost memory.
const STACK_BYTES: usize = 256 << 20;

thread_local! {
    static IS_LARGE: Cell<bool> = const { Cell::new(false) };
}

/// Runs work that recurses as deeply as a kernel nests, however small the caller's stack is.
pub fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    if IS_LARGE.get() {
        return Ok(work());
    }
    thread::scope(|scope| {
        let worker = thread::Builder::new().name("ambidex-compile".into()).stack_size(STACK_BYTES);
        let worker = worker.spawn_scoped(scope, || {
            IS_LARGE.set(true);
            work()
        });
        let worker = worker.map_err(|cause| error!(OutOfMemory, "cannot start a thread to compile on: {cause}"))?;
        Ok(worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
    })
}
