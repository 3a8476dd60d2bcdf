//! Ways for a test to make things go wrong: an allocator that refuses, and a subscriber that
//! panics.

use crate::spans::on_each_span;
use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

/// Only a kernel's local arrays are this large, among the zeroed allocations that a starved test
/// makes.
const LARGE_BYTES: usize = 4 << 20;

/// How many more large allocations the whole process gets. Only a test with a process of its own
/// lowers it.
pub static LARGE_ALLOCATIONS_LEFT: AtomicUsize = AtomicUsize::new(usize::MAX);

thread_local! {
    static IS_STARVED: Cell<bool> = const { Cell::new(false) };
}

struct Rationed;

// SAFETY: it is the system's allocator, but for giving null at times.
unsafe impl GlobalAlloc for Rationed {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(start, layout) }
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller's promise.
        unsafe { System.realloc(start, layout, bytes) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let take_one =
            || LARGE_ALLOCATIONS_LEFT.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
        if layout.size() >= LARGE_BYTES && (IS_STARVED.get() || take_one().is_err()) {
            return std::ptr::null_mut();
        }
        // SAFETY: the caller's promise.
        unsafe { System.alloc_zeroed(layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Rationed = Rationed;

/// Runs `work` while this thread gets no large allocation.
pub fn starved<T>(work: impl FnOnce() -> T) -> T {
    IS_STARVED.set(true);
    let result = work();
    IS_STARVED.set(false);
    result
}

/// Runs `work` while opening a span of this name panics with `message`. `None` if the panic came
/// out.
pub fn panicking_at<T>(span: &'static str, message: &str, work: impl FnOnce() -> T) -> Option<T> {
    let payload = message.to_string();
    let panic_at_span = move |name| {
        if name == span {
            // This skips the hook, and so prints nothing.
            panic::resume_unwind(Box::new(payload.clone()));
        }
    };
    let caught = panic::catch_unwind(AssertUnwindSafe(|| on_each_span(panic_at_span, work)));
    // Any other panic is a failed assertion of the test's.
    caught
        .map_err(|payload| assert_eq!(payload.downcast_ref(), Some(&message.to_string())))
        .ok()
}
