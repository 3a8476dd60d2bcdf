//! Large blocks of host memory that were freed lately, for buffers that are about to be overwritten.
//!
//! The allocator gives such a block back to the system, which clears each page again at its next
//! touch. For a temporary between two kernels, that takes longer than the kernels do.

use parking_lot::Mutex;
use std::{
    alloc::{self, Layout},
    collections::VecDeque,
    ptr::NonNull,
    thread,
    time::{Duration, Instant},
};

/// The allocator reuses smaller blocks well enough.
const MIN_BYTES: usize = 256 << 10;
/// Past this much in all, the oldest blocks are freed.
const MAX_BYTES: usize = 1 << 30;
/// A block that nothing has wanted for this long is freed.
const PATIENCE: Duration = Duration::from_secs(3);

/// Memory from the global allocator, which is freed when this is dropped.
pub(super) struct Block {
    pub start: NonNull<u8>,
    pub layout: Layout,
}

// SAFETY: it owns plain bytes.
unsafe impl Send for Block {}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
    }
}

struct Pool {
    /// Each with the time when it was given, oldest first.
    blocks: VecDeque<(Block, Instant)>,
    /// Whether a thread is waiting to free them.
    is_watched: bool,
}

static POOL: Mutex<Pool> = Mutex::new(Pool {
    blocks: VecDeque::new(),
    is_watched: false,
});

impl Pool {
    /// The newest block that holds `bytes` and wastes little, since it is likeliest to be in a cache.
    fn find(&self, bytes: usize) -> Option<usize> {
        let sizes = bytes..=bytes.saturating_add(bytes / 4);
        let fits = |(block, _): &(Block, _)| sizes.contains(&block.layout.size());
        self.blocks.iter().rposition(fits)
    }
}

pub(super) fn has(bytes: usize) -> bool {
    bytes >= MIN_BYTES && POOL.lock().find(bytes).is_some()
}

pub(super) fn take(bytes: usize) -> Option<Block> {
    if bytes < MIN_BYTES {
        return None;
    }
    let mut pool = POOL.lock();
    let at = pool.find(bytes)?;
    pool.blocks.remove(at).map(|(block, _)| block)
}

pub(super) fn give(block: Block) {
    if !(MIN_BYTES..=MAX_BYTES).contains(&block.layout.size()) {
        return;
    }
    let mut pool = POOL.lock();
    if !pool.is_watched {
        let watcher = thread::Builder::new().name("ambidex-memory".into());
        // With no thread to free it later, the block is freed now.
        let Ok(_) = watcher.spawn(watch) else { return };
        pool.is_watched = true;
    }
    pool.blocks.push_back((block, Instant::now()));
    let mut bytes: usize = pool.blocks.iter().map(|it| it.0.layout.size()).sum();
    while bytes > MAX_BYTES {
        let (oldest, _) = pool.blocks.pop_front().expect("the bytes are in blocks");
        bytes -= oldest.layout.size();
    }
}

/// Frees every block, for when memory is short.
pub(super) fn empty() {
    POOL.lock().blocks.clear();
}

/// Frees blocks as they grow old, and ends with the last.
fn watch() {
    loop {
        thread::sleep(PATIENCE / 3);
        let mut pool = POOL.lock();
        pool.blocks.retain(|(_, given)| given.elapsed() < PATIENCE);
        if pool.blocks.is_empty() {
            pool.is_watched = false;
            return;
        }
    }
}
