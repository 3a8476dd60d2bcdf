//! The one kernel that does the work of a group, and the cache of those.

use super::joining::Joining;
use crate::{Device, Result, device::is_lasting, dispatch::Loaded};
use ambidex_core::fusion::{self, GroupBuffer, Stage};
use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use std::{num::NonZeroUsize, sync::Arc};

/// How many fused kernels a device keeps. The one that was used least recently makes room.
const CAPACITY: NonZeroUsize = NonZeroUsize::new(256).unwrap();

/// What decides the code of a group: its kernels, and how their buffers meet.
pub(super) struct Recipe<'a> {
    pub kernels: Vec<&'a Arc<Loaded>>,
    /// For each buffer parameter of each kernel, its place in `facts`.
    pub numbers: &'a [u32],
    pub facts: &'a [GroupBuffer],
    pub joining: Joining,
}

pub(super) struct Fused {
    pub kernel: Arc<Loaded>,
    /// The group's buffers: those that the kernel binds, in its order, and then the rest.
    pub order: Vec<u32>,
    pub arg_offsets: Vec<u32>,
}

pub(super) struct FusedCache(Mutex<LruCache<Key, Entry, FxBuildHasher>>);

impl Default for FusedCache {
    fn default() -> Self {
        Self(Mutex::new(LruCache::with_hasher(CAPACITY, FxBuildHasher)))
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    /// Those of the kernels.
    addresses: Vec<usize>,
    numbers: Vec<u32>,
    facts: Vec<GroupBuffer>,
    joining: Joining,
}

struct Entry {
    fused: Result<Arc<Fused>>,
    /// Keeps the addresses in the key from being reused.
    _kernels: Vec<Arc<Loaded>>,
}

impl FusedCache {
    pub fn get(&self, device: &Device, recipe: &Recipe<'_>) -> Result<Arc<Fused>> {
        let addresses = recipe
            .kernels
            .iter()
            .map(|kernel| Arc::as_ptr(kernel).addr())
            .collect();
        let key = Key {
            addresses,
            numbers: recipe.numbers.to_vec(),
            facts: recipe.facts.to_vec(),
            joining: recipe.joining,
        };
        let mut entries = self.0.lock();
        if let Some(known) = entries.get(&key) {
            return known.fused.clone();
        }
        let fused = recipe.fuse(device);
        if is_lasting(&fused) {
            let entry = Entry {
                fused: fused.clone(),
                _kernels: recipe.kernels.iter().copied().cloned().collect(),
            };
            entries.put(key, entry);
        }
        fused
    }
}

impl Recipe<'_> {
    fn fuse(&self, device: &Device) -> Result<Arc<Fused>> {
        let _span =
            tracing::info_span!("fuse", device = device.name(), kernels = self.kernels.len())
                .entered();
        let mut numbers = self.numbers;
        let stages = self.kernels.iter().map(|kernel| Stage {
            kernel: kernel
                .fusible
                .as_ref()
                .expect("a group's kernels can be fused"),
            buffers: numbers
                .split_off(..kernel.buffers.len())
                .expect("each buffer has a number"),
        });
        let stages: Vec<_> = stages.collect();
        let fused = match self.joining {
            Joining::ByPoint => fusion::fuse(&stages, self.facts)?,
            Joining::InTurn => fusion::fuse_in_turn(&stages)?,
        };
        let mut kernel = Loaded::alone(device, fused.kernel)?;
        for (overwrites, &number) in kernel.overwrites.iter_mut().zip(&fused.buffers) {
            *overwrites |= self.is_first_overwritten(number);
        }
        let unbound = (0..self.facts.len() as u32).filter(|number| !fused.buffers.contains(number));
        Ok(Arc::new(Fused {
            order: fused.buffers.iter().copied().chain(unbound).collect(),
            kernel: Arc::new(kernel),
            arg_offsets: fused.arg_offsets,
        }))
    }

    /// Whether the first kernel that takes a buffer overwrites it. In a cooperative kernel's code
    /// that no longer shows.
    fn is_first_overwritten(&self, number: u32) -> bool {
        let overwrites = self.kernels.iter().flat_map(|kernel| &kernel.overwrites);
        let mut uses = self.numbers.iter().zip(overwrites);
        uses.find(|(it, _)| **it == number)
            .is_some_and(|(_, &overwrites)| overwrites)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ambidex_core::ir::Function;

    #[test]
    fn the_cache_is_bounded_and_keeps_what_is_in_use() -> Result<()> {
        let (device, cache) = (Device::check(), FusedCache::default());
        let get = |kernel: &Arc<Loaded>| {
            cache.get(
                &device,
                &Recipe {
                    kernels: vec![kernel; 2],
                    numbers: &[],
                    facts: &[],
                    joining: Joining::ByPoint,
                },
            )
        };
        let new_kernel = || -> Result<_> {
            let mut kernel = Loaded::alone(&device, Function::new("empty"))?;
            kernel.fusible = Some(Function::new("empty"));
            Ok(Arc::new(kernel))
        };
        let (busy, idle) = (new_kernel()?, new_kernel()?);
        let (busy_code, idle_code) = (get(&busy)?, Arc::downgrade(&get(&idle)?));
        for _ in 0..2 * CAPACITY.get() {
            get(&new_kernel()?)?;
            assert!(Arc::ptr_eq(&get(&busy)?, &busy_code));
        }
        assert_eq!(
            (cache.0.lock().len(), idle_code.strong_count()),
            (CAPACITY.get(), 0)
        );
        Ok(())
    }
}
