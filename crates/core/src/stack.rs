//! A stack deep enough for any kernel. Lowering, the passes and naga recurse as deeply as a kernel
//! nests, and the caller's own stack may be small.
//!
//! Each caller lends its work to a thread with a large stack, and waits. The usual crates for
//! switching stacks do not fit: `stacker` needs a C compiler for the target, and `corosensei` does
//! not build for Windows on AArch64.

use crate::{Result, contain, error};
use std::{
    cell::Cell,
    sync::mpsc::{SendError, SyncSender, sync_channel},
    thread,
    time::Duration,
};

/// Only the pages that are touched cost memory.
const STACK_BYTES: usize = 256 << 20;
/// A first launch compiles in several steps, each of which would be slower on a new thread. So a
/// thread waits this long for more work.
const MAX_IDLE: Duration = Duration::from_millis(200);

type StackJob<'a> = Box<dyn FnOnce() + Send + 'a>;

thread_local! {
    static IS_LARGE: Cell<bool> = const { Cell::new(false) };
    /// The thread that last worked for this one.
    static WORKER: Cell<Option<SyncSender<StackJob<'static>>>> = const { Cell::new(None) };
}

/// Runs work that recurses as deeply as a kernel nests, however small the caller's stack is. Its
/// panic is an `Err`.
pub fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    let contained = || contain(|| Ok(work()));
    if IS_LARGE.get() {
        return contained();
    }
    let (done, waiting) = sync_channel(1);
    let job: StackJob<'_> = Box::new(move || drop(done.send(contained())));
    // SAFETY: only the lifetime changes. Either `hand_over` drops the job, or `recv` waits until
    // `work` is gone.
    hand_over(unsafe { std::mem::transmute::<StackJob<'_>, StackJob<'static>>(job) })?;
    waiting
        .recv()
        .expect("a worker runs each job that it takes")
}

/// Gives the job to this thread's last worker, or to a new one if that has left.
fn hand_over(mut job: StackJob<'static>) -> Result<()> {
    // This may run in another thread-local's destructor, after that of `WORKER`.
    let mut last = WORKER.try_with(Cell::take).ok().flatten();
    loop {
        let worker = match last.take() {
            Some(worker) => worker,
            None => start_worker()?,
        };
        match worker.send(job) {
            Ok(()) => {
                let _ = WORKER.try_with(|kept| kept.set(Some(worker)));
                return Ok(());
            }
            Err(SendError(refused)) => job = refused,
        }
    }
}

/// The channel holds nothing, so a job is either taken or handed back.
fn start_worker() -> Result<SyncSender<StackJob<'static>>> {
    let (sender, jobs) = sync_channel::<StackJob<'static>>(0);
    let started = thread::Builder::new()
        .name("ambidex-compile".into())
        .stack_size(STACK_BYTES)
        .spawn(move || {
            IS_LARGE.set(true);
            while let Ok(job) = jobs.recv_timeout(MAX_IDLE) {
                job();
            }
        });
    started
        .map(|_| sender)
        .map_err(|cause| error!(OutOfMemory, "cannot start a thread to compile on: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_outlives_a_panic_and_is_replaced_once_it_has_left() {
        let worker = || with_large_stack(|| thread::current().id()).unwrap();
        let first = worker();
        assert_ne!(first, thread::current().id());
        let error = with_large_stack(|| std::panic::resume_unwind(Box::new("a bug"))).unwrap_err();
        assert_eq!(error.kind(), crate::ErrorKind::Internal);
        assert!(error.to_string().ends_with("a bug"));
        let replaced = (0..100).any(|_| {
            thread::sleep(2 * MAX_IDLE);
            worker() != first
        });
        assert!(replaced);
    }
}
