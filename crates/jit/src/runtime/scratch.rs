//! Each thread's memory for local arrays, tile memory and spills. It is on the heap, so that no
//! kernel can overrun a stack.

use crate::frame::scratch::ALIGN;
use std::cell::Cell;

/// More than this is given back after each launch.
const MAX_KEPT_BYTES: usize = 32 << 20;

thread_local! {
    static KEPT: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Memory that holds anything. It returns to its thread when it is dropped.
pub struct Scratch {
    memory: Vec<u8>,
    bytes: usize,
}

impl Scratch {
    /// `None` if there is not enough memory.
    #[inline]
    pub fn new(bytes: usize) -> Option<Self> {
        // A launch may come from another thread-local's destructor, after this one's has run.
        let mut memory = KEPT.try_with(Cell::take).unwrap_or_default();
        if memory.len() < bytes + ALIGN {
            memory = bytemuck::try_zeroed_vec(bytes + ALIGN).ok()?;
        }
        Some(Self { memory, bytes })
    }

    /// For work that needs none, and leaves the thread's own to the launches inside it.
    pub fn none() -> Self {
        Self {
            memory: Vec::new(),
            bytes: 0,
        }
    }

    #[inline]
    pub fn aligned(&mut self) -> &mut [u8] {
        let skipped = self.memory.as_ptr().align_offset(ALIGN);
        &mut self.memory[skipped..][..self.bytes]
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if (1..=MAX_KEPT_BYTES).contains(&self.memory.len()) {
            let _ = KEPT.try_with(|kept| kept.set(std::mem::take(&mut self.memory)));
        }
    }
}
