use crate::{Result, launch::Loaded};
use std::{
    any::TypeId,
    hash::BuildHasher,
    sync::{Arc, OnceLock},
};

const BUCKETS: usize = 256;

/// The kernels that a device has loaded.
///
/// A program has a fixed number of kernels, so entries are only added. That lets a warm launch find its kernel
/// without a lock or a write to shared memory.
pub(crate) struct KernelCache {
    buckets: [Link; BUCKETS],
}

type Link = OnceLock<Box<Entry>>;

struct Entry {
    id: TypeId,
    loaded: OnceLock<Result<Arc<Loaded>>>,
    next: Link,
}

impl KernelCache {
    /// Calls `load` once for each `id`, however many threads ask.
    #[inline]
    pub fn get(&self, id: TypeId, load: impl FnOnce() -> Result<Arc<Loaded>>) -> Result<&Arc<Loaded>> {
        let mut link = &self.buckets[rustc_hash::FxBuildHasher.hash_one(id) as usize % BUCKETS];
        loop {
            let entry = link.get_or_init(|| Box::new(Entry { id, loaded: OnceLock::new(), next: Link::new() }));
            if entry.id == id {
                return entry.loaded.get_or_init(load).as_ref().map_err(Clone::clone);
            }
            link = &entry.next;
        }
    }
}

impl Default for KernelCache {
    fn default() -> Self {
        Self { buckets: [const { Link::new() }; BUCKETS] }
    }
}
