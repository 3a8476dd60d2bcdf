//! Each thread's memory for local arrays, tile memory and spills. It is on the heap, so that no kernel
//! can overrun a stack.

use crate::frame::scratch::ALIGN;
use std::cell::Cell;

/// More than this is given back after each use.
const MAX_KEPT_BYTES: usize = 32 << 20;

thread_local! {
    static SCRATCH: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Lends aligned memory that holds anything. `None` if there is not enough.
pub fn with_scratch<T>(bytes: usize, work: impl FnOnce(&mut [u8]) -> T) -> Option<T> {
    // A launch may come from another thread-local's destructor, after this one's has run.
    let mut memory = SCRATCH.try_with(Cell::take).unwrap_or_default();
    if memory.len() < bytes + ALIGN {
        memory = bytemuck::try_zeroed_vec(bytes + ALIGN).ok()?;
    }
    let skipped = memory.as_ptr().align_offset(ALIGN);
    let result = work(&mut memory[skipped..][..bytes]);
    if memory.len() <= MAX_KEPT_BYTES {
        let _ = SCRATCH.try_with(|kept| kept.set(memory));
    }
    Some(result)
}
