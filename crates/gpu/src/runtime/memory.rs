//! Allocations, and a pool that saves asking the driver again for a size that was just freed.

use super::{Gpu, exit::DriverObject};
use crate::schedule::MAX_RUN_BYTES;
use ambidex_core::{ErrorKind, Result};
use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};
use wgpu::BufferUsages as Usage;

pub(super) const NEEDED_USAGE: Usage = Usage::STORAGE.union(Usage::COPY_SRC).union(Usage::COPY_DST);
/// The rest lets shaders and render passes take a buffer as it is.
const USAGE: Usage = NEEDED_USAGE
    .union(Usage::UNIFORM)
    .union(Usage::VERTEX)
    .union(Usage::INDEX)
    .union(Usage::INDIRECT);
const RELEASE_DELAY: Duration = Duration::from_secs(2);
const MAX_POOLED_BLOCKS: usize = 128;

/// What new memory has to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contents {
    Zeros,
    Any,
}

/// What the cache of bind groups knows a buffer or a texture's view by.
pub(super) fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

/// A wgpu buffer, with a number that no other has.
pub(crate) struct BufferBlock {
    pub buffer: DriverObject<wgpu::Buffer>,
    pub id: u64,
    /// A multiple of 4.
    pub capacity: usize,
}

impl BufferBlock {
    pub fn new(buffer: wgpu::Buffer) -> Self {
        Self {
            id: new_id(),
            capacity: buffer.size() as usize & !3,
            buffer: buffer.into(),
        }
    }
}

impl Clone for BufferBlock {
    fn clone(&self) -> Self {
        Self {
            buffer: self.buffer.clone().into(),
            ..*self
        }
    }
}

/// A block of a device, which returns to its pool.
pub(crate) struct OwnedBlock {
    pub block: BufferBlock,
    gpu: Arc<Gpu>,
    /// The application holds the buffer too, so work on it is submitted at once, and it is never
    /// pooled.
    shared: AtomicBool,
}

/// Bytes of a `OwnedBlock`.
#[derive(Clone, Copy)]
pub(crate) struct BlockRange<'a> {
    pub memory: &'a OwnedBlock,
    pub offset: usize,
    pub bytes: usize,
}

impl OwnedBlock {
    pub(super) fn new(gpu: &Gpu, block: BufferBlock) -> Self {
        Self {
            block,
            gpu: gpu.share(),
            shared: AtomicBool::new(false),
        }
    }

    pub(super) fn mark_shared(&self) {
        self.shared.store(true, Relaxed);
    }

    pub fn belongs_to(&self, gpu: &Gpu) -> bool {
        std::ptr::eq(&*self.gpu, gpu)
    }

    pub fn range(&self, bytes: usize) -> BlockRange<'_> {
        BlockRange {
            memory: self,
            offset: 0,
            bytes,
        }
    }
}

impl BlockRange<'_> {
    pub fn end(&self) -> usize {
        self.offset + self.bytes
    }

    pub fn part(&self, start: usize, bytes: usize) -> Self {
        Self {
            offset: self.offset + start,
            bytes,
            ..*self
        }
    }

    pub fn is_shared(&self) -> bool {
        self.memory.shared.load(Relaxed)
    }

    pub fn buffer(&self) -> wgpu::Buffer {
        self.memory.block.buffer.clone()
    }

    pub fn is_whole_words(&self) -> bool {
        (self.offset | self.bytes).is_multiple_of(4)
    }

    /// What comes before its first whole word, its whole words, and the rest.
    pub fn split_at_words(&self) -> [Self; 3] {
        let head = (self.offset.wrapping_neg() % 4).min(self.bytes);
        let middle = (self.bytes - head) & !3;
        [
            self.part(0, head),
            self.part(head, middle),
            self.part(head + middle, self.bytes - head - middle),
        ]
    }
}

impl Drop for OwnedBlock {
    fn drop(&mut self) {
        if *self.shared.get_mut() {
            self.gpu.bind_groups.lock().forget(self.block.id);
        } else {
            self.gpu.recycle(self.block.clone());
        }
        // If no work follows, only the worker will free it.
        self.gpu.wake_worker();
    }
}

#[derive(Default)]
pub(super) struct Pool {
    /// Oldest first.
    blocks: VecDeque<BufferBlock>,
    bytes: usize,
    /// Bytes that left the pool since the queue was last drained for them. Queued work may still
    /// hold them.
    released: usize,
    released_at: Option<Instant>,
}

impl Pool {
    /// The newest block of exactly this size.
    fn take(&mut self, capacity: usize) -> Option<BufferBlock> {
        let at = self.blocks.iter().rposition(|it| it.capacity == capacity)?;
        self.bytes -= capacity;
        self.blocks.remove(at)
    }
}

impl Gpu {
    fn pool_bytes(&self) -> usize {
        if self.profile.software {
            64 << 20
        } else {
            1 << 30
        }
    }

    pub(crate) fn zeroed(&self, bytes: usize) -> Result<OwnedBlock> {
        self.obtain(bytes, Contents::Zeros)
    }

    /// The size of the block for so many bytes.
    fn capacity(&self, bytes: usize) -> usize {
        // The padding lets the last run of points move whole vectors.
        let padded = bytes.saturating_add(MAX_RUN_BYTES - 1) & !15;
        if padded as u64 <= self.profile.limits.max_buffer_size {
            padded
        } else {
            bytes.checked_next_multiple_of(4).unwrap_or(bytes)
        }
    }

    pub(super) fn is_pooled(&self, bytes: usize) -> bool {
        let capacity = self.capacity(bytes);
        let pool = self.pool.lock();
        pool.blocks.iter().any(|it| it.capacity == capacity)
    }

    pub(crate) fn obtain(&self, bytes: usize, contents: Contents) -> Result<OwnedBlock> {
        let capacity = self.capacity(bytes);
        let pooled = self.pool.lock().take(capacity);
        let Some(block) = pooled else {
            return Ok(OwnedBlock::new(self, self.new_block(capacity)?));
        };
        // Queued work may still use the block, but all that is queued from now on comes after it.
        let block = OwnedBlock::new(self, block);
        if contents == Contents::Zeros {
            self.repeat(block.range(capacity), &[0])?;
        }
        Ok(block)
    }

    /// wgpu has zeroed it.
    fn new_block(&self, capacity: usize) -> Result<BufferBlock> {
        // Released blocks are freed only when their work is done, so they could pile up without
        // end.
        let mut pool = self.pool.lock();
        if pool.released > self.pool_bytes() {
            pool.released = 0;
            drop(pool);
            self.finish()?;
        } else {
            drop(pool);
        }
        self.with_room(|| self.context.block(capacity, USAGE))
    }

    /// Allocates, and if memory is short, frees all that can be freed and tries again.
    pub(super) fn with_room<T>(&self, allocate: impl Fn() -> Result<T>) -> Result<T> {
        let is_short = |result: &Result<T>| {
            result
                .as_ref()
                .is_err_and(|cause| cause.kind() == ErrorKind::OutOfMemory)
        };
        let mut result = allocate();
        if is_short(&result) {
            self.empty_pool();
            self.finish()?;
            result = allocate();
        }
        // Memory that was just dropped may take a while to come back.
        let released_at = self.pool.lock().released_at;
        while is_short(&result) && released_at.is_some_and(|at| at.elapsed() < RELEASE_DELAY) {
            std::thread::sleep(RELEASE_DELAY / 100);
            self.free_dropped()?;
            result = allocate();
        }
        result
    }

    /// wgpu keeps a dropped buffer until its next submission, so this makes one.
    pub(super) fn free_dropped(&self) -> Result<()> {
        let (device, queue) = self.wgpu();
        let nothing = self.context.catching(|| {
            queue.submit([device.create_command_encoder(&Default::default()).finish()])
        });
        nothing.ok().flatten().map_or(Ok(()), |submission| {
            self.context
                .wait(&submission, Some(RELEASE_DELAY))
                .map(drop)
        })
    }

    fn recycle(&self, block: BufferBlock) {
        let mut pool = self.pool.lock();
        pool.bytes += block.capacity;
        // One that is too large to keep goes first, and so does not push out the rest.
        if block.capacity > self.pool_bytes() {
            pool.blocks.push_front(block)
        } else {
            pool.blocks.push_back(block)
        }
        while pool.bytes > self.pool_bytes() || pool.blocks.len() > MAX_POOLED_BLOCKS {
            self.release_oldest(&mut pool);
        }
    }

    fn release_oldest(&self, pool: &mut Pool) {
        let Some(block) = pool.blocks.pop_front() else {
            return;
        };
        pool.bytes -= block.capacity;
        pool.released += block.capacity;
        pool.released_at = Some(Instant::now());
        self.bind_groups.lock().forget(block.id);
    }

    pub(super) fn empty_pool(&self) {
        let mut pool = self.pool.lock();
        while !pool.blocks.is_empty() {
            self.release_oldest(&mut pool);
        }
    }
}
