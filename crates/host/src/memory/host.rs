//! The memory of buffers on devices that run on the host.

use super::pool::{self, Block};
use crate::Result;
use ambidex_core::error;
use bytemuck::Pod;
use rayon::prelude::*;
use std::{
    alloc::{self, Layout},
    ptr::NonNull,
};

/// A cache line, and the widest vector.
const ALIGNMENT: usize = 64;
/// Copies and fills of more than this many bytes are shared among threads, in pieces of this size.
const PIECE: usize = 2 << 20;

pub(crate) struct HostMemory {
    pub start: *mut u8,
    /// `None` if the memory is borrowed.
    owned: Option<Block>,
}

// SAFETY: it is plain bytes. The borrows of `Buffer`, `View` and `ViewMut` govern who touches them.
unsafe impl Send for HostMemory {}
// SAFETY: as above.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    pub fn zeroed(bytes: usize, alignment: usize) -> Result<Self> {
        let Some(block) = pool::take(padded(bytes, alignment)) else {
            return Self::fresh(bytes, alignment);
        };
        let memory = Self::within(block, alignment);
        // SAFETY: the block has room for these bytes, all of which have been written before.
        fill(
            unsafe { std::slice::from_raw_parts_mut(memory.start, bytes) },
            0,
        );
        Ok(memory)
    }

    /// Zeros from the allocator.
    fn fresh(bytes: usize, alignment: usize) -> Result<Self> {
        let layout = Layout::array::<u8>(padded(bytes, alignment)).map_err(|_| too_large(bytes))?;
        // SAFETY: the size is not zero.
        let attempt = || NonNull::new(unsafe { alloc::alloc_zeroed(layout) });
        let start = attempt().or_else(|| {
            pool::empty();
            attempt()
        });
        let start = start.ok_or_else(|| too_large(bytes))?;
        let memory = Self::within(Block { start, layout }, alignment);
        prefer_huge_pages(memory.start, bytes);
        Ok(memory)
    }

    /// Memory that holds what an earlier buffer left there, or else zeros.
    pub fn stale(bytes: usize, alignment: usize) -> Result<Self> {
        match pool::take(padded(bytes, alignment)) {
            Some(block) => Ok(Self::within(block, alignment)),
            None => Self::fresh(bytes, alignment),
        }
    }

    /// Whether `stale` would reuse memory just now.
    pub fn can_reuse(bytes: usize, alignment: usize) -> bool {
        pool::has(padded(bytes, alignment))
    }

    fn within(block: Block, alignment: usize) -> Self {
        let aligned = |address: usize| address.next_multiple_of(alignment.max(ALIGNMENT));
        Self {
            start: block.start.as_ptr().map_addr(aligned),
            owned: Some(block),
        }
    }

    pub fn borrowed(start: *mut u8) -> Self {
        Self { start, owned: None }
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        if let Some(block) = self.owned.take() {
            pool::give(block);
        }
    }
}

/// Aligning by hand lets the allocator use `calloc`, whose fresh pages need no clearing.
fn padded(bytes: usize, alignment: usize) -> usize {
    bytes.saturating_add(alignment.max(ALIGNMENT))
}

fn too_large(bytes: usize) -> crate::Error {
    error!(
        OutOfMemory,
        "out of memory: an allocation of {bytes} bytes is too large for the host"
    )
}

/// Huge pages make the first touch of a large allocation several times cheaper, and spare the TLB
/// after it.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(start: *mut u8, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    if bytes >= 2 * HUGE_PAGE {
        let skipped = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
        let whole_pages = (bytes - skipped) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range is within the allocation, and this advice never changes its contents.
        unsafe { libc::madvise(start.add(skipped).cast(), whole_pages, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages(_: *mut u8, _: usize) {}

pub(crate) fn zeroed_vec<T: Pod + Send + Sync>(len: usize) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    let mut elements =
        bytemuck::allocation::try_zeroed_vec::<T>(len).map_err(|()| too_large(bytes))?;
    prefer_huge_pages(elements.as_mut_ptr().cast(), bytes);
    Ok(elements)
}

pub(crate) fn copy(from: &[u8], to: &mut [u8]) {
    if shares_work(to.len()) {
        to.par_chunks_mut(PIECE)
            .zip(from.par_chunks(PIECE))
            .for_each(|(to, from)| to.copy_from_slice(from));
    } else {
        to.copy_from_slice(from);
    }
}

pub(crate) fn fill<T: Pod + Send + Sync>(to: &mut [T], value: T) {
    if shares_work(size_of_val(to)) {
        to.par_chunks_mut(PIECE.div_ceil(size_of::<T>()))
            .for_each(|to| to.fill(value));
    } else {
        to.fill(value);
    }
}

/// A rayon worker that waits runs other jobs, which may want a lock that the caller holds. So
/// workers copy alone.
fn shares_work(bytes: usize) -> bool {
    bytes > PIECE && rayon::current_thread_index().is_none()
}
