//! Host arrays that start on a cache line, so that alignment favours no contender.

use bytemuck::Pod;
use rayon::prelude::*;
use std::{marker::PhantomData, ops::Deref, sync::Arc};

const CACHE_LINE: usize = 64;

/// Zeroed bytes.
pub struct Memory {
    bytes: Vec<u8>,
    start: usize,
}

impl Memory {
    pub fn new(size: usize) -> Self {
        let mut bytes = vec![0; size + CACHE_LINE];
        prefer_huge_pages(&mut bytes);
        Self {
            start: bytes.as_ptr().align_offset(CACHE_LINE),
            bytes,
        }
    }

    pub fn get<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&self.bytes[self.start..][..self.bytes.len() - CACHE_LINE])
    }

    pub fn get_mut<T: Pod>(&mut self) -> &mut [T] {
        let size = self.bytes.len() - CACHE_LINE;
        bytemuck::cast_slice_mut(&mut self.bytes[self.start..][..size])
    }

    pub fn copy_from(&mut self, source: &[u8]) {
        let chunks = self
            .get_mut()
            .par_chunks_mut(1 << 20)
            .zip(source.par_chunks(1 << 20));
        chunks.for_each(|(to, from)| to.copy_from_slice(from));
    }
}

/// Ambidex's buffers ask for huge pages, so the peers' memory does too.
fn prefer_huge_pages(bytes: &mut [u8]) {
    let skipped = bytes.as_ptr().align_offset(2 << 20);
    #[cfg(target_os = "linux")]
    if let Some(pages) = bytes.get_mut(skipped..) {
        // SAFETY: the advice changes no contents, and the range starts on a page of this
        // allocation.
        unsafe { libc::madvise(pages.as_mut_ptr().cast(), pages.len(), libc::MADV_HUGEPAGE) };
    }
}

/// An immutable array that is cheap to clone.
#[derive(Clone)]
pub struct Array<T>(Arc<Memory>, PhantomData<T>);

impl<T: Pod + Send> Array<T> {
    pub fn zeros(len: usize) -> Self {
        Memory::new(len * size_of::<T>()).into()
    }

    pub fn from_fn(len: usize, element: impl Fn(usize) -> T + Sync) -> Self {
        let mut memory = Memory::new(len * size_of::<T>());
        memory
            .get_mut()
            .par_iter_mut()
            .enumerate()
            .for_each(|(i, slot)| *slot = element(i));
        memory.into()
    }

    /// Each element is drawn from a generator of its own, so that the array is made in parallel.
    pub fn random(len: usize, seed: u64, element: impl Fn(&mut fastrand::Rng) -> T + Sync) -> Self {
        let start = fastrand::Rng::with_seed(seed).u64(..);
        Self::from_fn(len, |i| {
            let seed = (i as u64)
                .wrapping_mul(0x9e37_79b9_7f4a_7c15)
                .wrapping_add(start);
            element(&mut fastrand::Rng::with_seed(seed))
        })
    }

    /// Views other memory as elements of this array's type.
    pub fn typed<'a>(&self, memory: &'a mut Memory) -> &'a mut [T] {
        memory.get_mut()
    }

    pub fn bytes(&self) -> Array<u8> {
        Array(self.0.clone(), PhantomData)
    }
}

impl Array<f32> {
    pub fn uniform(len: usize, seed: u64, low: f32, high: f32) -> Self {
        Self::random(len, seed, |rng| low + (high - low) * rng.f32())
    }
}

impl<T> From<Memory> for Array<T> {
    fn from(memory: Memory) -> Self {
        Self(Arc::new(memory), PhantomData)
    }
}

impl<T: Pod> Deref for Array<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.0.get()
    }
}
