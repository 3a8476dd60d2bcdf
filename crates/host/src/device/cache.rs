//! The kernels that a device has loaded.

use crate::{ErrorKind, Result, dispatch::Loaded, parameter::Form};
use parking_lot::Mutex;
use std::{
    any::TypeId,
    hash::BuildHasher,
    sync::{Arc, OnceLock},
};

const BUCKETS: usize = 256;

/// The kernels that a device has loaded.
///
/// A program has a fixed number of kernels and forms, so entries are only added. That lets a warm
/// launch find its kernel without a lock or a write to shared memory.
pub(crate) struct KernelCache {
    buckets: [Link; BUCKETS],
}

type Link = OnceLock<Box<CachedKernel>>;

struct CachedKernel {
    id: TypeId,
    form: Form,
    loaded: OnceLock<Result<Arc<Loaded>>>,
    loading: Mutex<()>,
    next: Link,
}

/// Whether compiling again would give the same result, so that it can be kept.
pub(crate) fn is_lasting<T>(result: &Result<T>) -> bool {
    result
        .as_ref()
        .err()
        .is_none_or(|error| matches!(error.kind(), ErrorKind::Compile | ErrorKind::Unsupported))
}

impl CachedKernel {
    #[cold]
    fn load(&self, load: impl FnOnce() -> Result<Arc<Loaded>>) -> Result<&Result<Arc<Loaded>>> {
        let _loading = self.loading.lock();
        if let Some(loaded) = self.loaded.get() {
            return Ok(loaded);
        }
        let loaded = load();
        let kept = if is_lasting(&loaded) {
            loaded
        } else {
            Ok(loaded?)
        };
        Ok(self.loaded.get_or_init(|| kept))
    }
}

impl KernelCache {
    /// Calls `load` once for each `id` and `form`, however many threads ask, and again only after
    /// an error that may pass.
    #[inline]
    pub fn get(
        &self,
        id: TypeId,
        form: &Form,
        load: impl FnOnce() -> Result<Arc<Loaded>>,
    ) -> Result<&Arc<Loaded>> {
        let mut link =
            &self.buckets[rustc_hash::FxBuildHasher.hash_one((id, form)) as usize % BUCKETS];
        loop {
            let entry = link.get_or_init(|| {
                Box::new(CachedKernel {
                    id,
                    form: form.clone(),
                    loaded: OnceLock::new(),
                    loading: Mutex::new(()),
                    next: Link::new(),
                })
            });
            if entry.id == id && entry.form == *form {
                let loaded = entry.loaded.get().map_or_else(|| entry.load(load), Ok)?;
                return loaded.as_ref().map_err(Clone::clone);
            }
            link = &entry.next;
        }
    }
}

impl Default for KernelCache {
    fn default() -> Self {
        Self {
            buckets: [const { Link::new() }; BUCKETS],
        }
    }
}
