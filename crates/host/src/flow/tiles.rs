//! On a GPU, a chain of large stencils runs as one kernel, in which what passes from one to the next
//! stays in tile memory. [`staging`] makes the kernel; this file chooses the chain, and launches it.

use super::{
    ahead::Ahead,
    failure,
    links::{self, Link},
    progress::{ForcedChains, Verdict},
    queue::Step,
    report::Obstacle,
};
use crate::{
    Device, Result,
    device::is_lasting,
    dispatch::{Argument, Loaded, Location, is_refusal},
    memory::ByteRange,
};
use ambidex_core::{
    Domain, contain,
    staging::{Plan, Stage, Stencil},
};
use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use std::{num::NonZeroUsize, sync::Arc};

/// The most launches in a chain. Halos grow with each, and so does the time to compile.
pub(super) const MAX_STEPS: usize = 16;
/// A smaller launch has too few tiles to fill a GPU, and never earns back a compile.
const MIN_POINTS: usize = 1 << 19;
/// What the model has to promise, for a chain to be worth its compile.
const MIN_GAIN: f64 = 1.25;
/// A longer chain is preferred while it gains this share of what the best does.
const NEARLY: f64 = 0.93;
/// The tile memory that every adapter has.
const LEAST_ROOM: usize = 16 << 10;
/// How many staged kernels a device keeps. The one that was used least recently makes room.
const CAPACITY: NonZeroUsize = NonZeroUsize::new(64).unwrap();

pub(super) struct StagedCache(Mutex<LruCache<Key, Entry, FxBuildHasher>>);

impl Default for StagedCache {
    fn default() -> Self {
        Self(Mutex::new(LruCache::with_hasher(CAPACITY, FxBuildHasher)))
    }
}

/// All that decides a chain's kernel.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    /// Those of the stencils.
    addresses: Vec<usize>,
    numbers: Vec<u32>,
    is_kept: Vec<bool>,
    tile: Option<[usize; 3]>,
}

struct Entry {
    kernel: Result<Arc<StagedKernel>>,
    /// Keeps the addresses in the key from being reused.
    _stencils: Vec<Arc<Stencil>>,
}

struct StagedKernel {
    loaded: Loaded,
    domain: Domain,
    /// For each of its buffers, the number in the chain.
    buffers: Vec<u32>,
    arg_offsets: Vec<u32>,
}

/// The links that a chain may take, from the first on.
struct Candidates<'a> {
    ahead: Ahead<'a>,
    links: Vec<Link<'a>>,
    stencils: Vec<Arc<Stencil>>,
    buffers: Buffers<'a>,
    room: usize,
    tile: Option<[usize; 3]>,
}

/// The buffers that the links' kernels take, numbered in the order in which they first do.
#[derive(Default)]
struct Buffers<'a> {
    ranges: Vec<ByteRange<'a>>,
    is_written: Vec<bool>,
    /// For each link, the number of each of its kernel's buffers.
    numbers: Vec<SmallVec<[u32; 8]>>,
}

pub(super) fn is_large(step: &Step) -> bool {
    step.domain.points() >= MIN_POINTS
}

/// Runs a chain of up to `most` steps from the start of `ahead`, if one pays.
///
/// # Safety
/// Each step was checked, and whatever would conflict with one waits until this returns.
pub(super) unsafe fn run_leading(
    device: &Device,
    ahead: Ahead<'_>,
    most: usize,
    forced: Option<ForcedChains>,
) -> Verdict {
    let (room, tile) = match (forced, device.shared.backend.staging_room()) {
        (Some(ForcedChains::Tiles(tile)), _) => (LEAST_ROOM, Some(tile)),
        (_, Some(room)) => (room, None),
        (_, None) => return Verdict::None(Obstacle::Device),
    };
    let mut buffers = Buffers::default();
    let (links, stencils, mut end) = links::leading(device, ahead, most, |link| {
        if link.writes_parts() {
            return Err(Obstacle::Scatters);
        }
        let stencil = stencil(link, ahead.steps).ok_or(Obstacle::Irregular)?;
        buffers.add(link).ok_or(Obstacle::Scatters)?;
        Ok(stencil)
    });
    let candidates = Candidates {
        ahead,
        links,
        stencils,
        buffers,
        room,
        tile,
    };
    let (count, kernel) = match candidates.choose(device) {
        Ok(chosen) => chosen,
        Err(_) if candidates.links.is_empty() => return Verdict::None(end),
        Err(obstacle) => return Verdict::None(obstacle),
    };
    if count < candidates.links.len() {
        end = Obstacle::Reach;
    }
    let links = &candidates.links[..count];

    let mut args = vec![0; kernel.loaded.args_size];
    for (link, &offset) in links.iter().zip(&kernel.arg_offsets) {
        args[offset as usize..][..link.call.args.len()].copy_from_slice(&link.call.args);
    }
    let own = kernel.buffers.iter().zip(&kernel.loaded.buffers);
    let own = own.map(|(&number, param)| Argument {
        location: Location::Buffer(candidates.buffers.ranges[number as usize]),
        writable: param.writable,
    });
    // Those that stay in tile memory still carry poison.
    let tracked = links.iter().flat_map(|link| &link.call.buffers).copied();
    let arguments: Vec<_> = own.chain(tracked).collect();
    // SAFETY: the kernel touches only elements that the steps would, of the same buffers, and no
    // buffer that it writes overlaps another. The rest is the caller's promise.
    let result = unsafe { device.dispatch(&kernel.loaded, &kernel.domain, &args, &arguments) };
    if is_refusal(&result) {
        return Verdict::None(Obstacle::Length);
    }
    let len = links[count - 1].steps;
    Verdict::Ran { len, end, result }
}

fn stencil(link: &Link<'_>, steps: &[Step]) -> Option<Arc<Stencil>> {
    let domain = link.call.domain;
    if domain.part != (0..domain.size[domain.rank - 1]) {
        return None;
    }
    // A launch over all the pixels of an image, in one line, is given the shape of its neighbours.
    let near = steps.iter().take(MAX_STEPS).map(|step| &step.domain);
    let mut shaped = near.filter(|other| other.rank > 1 && domain.rank == 1);
    let like = shaped.find(|other| other.size.iter().product::<usize>() == domain.points());
    let size = like.unwrap_or(domain).size;
    link.with_sizes(|launch| link.call.kernel.executable.stencil(launch, size))
}

impl<'a> Buffers<'a> {
    /// `None` if memory that is written would be taken in two ways.
    fn add(&mut self, link: &Link<'a>) -> Option<()> {
        let mut numbers = SmallVec::new();
        for (param, range) in link.call.kernel.buffers.iter().zip(link.ranges()) {
            let mut number = self.ranges.len();
            for (at, known) in self.ranges.iter().enumerate() {
                if !Arc::ptr_eq(known.storage, range.storage) {
                    continue;
                }
                if (known.offset, known.bytes) == (range.offset, range.bytes)
                    && !range.storage.is_cast()
                {
                    number = at;
                } else if param.writable || self.is_written[at] {
                    return None;
                }
            }
            if number == self.ranges.len() {
                self.ranges.push(range);
                self.is_written.push(false);
            }
            self.is_written[number] |= param.writable;
            numbers.push(number as u32);
        }
        self.numbers.push(numbers);
        Some(())
    }
}

impl Candidates<'_> {
    /// How many links to take, and their kernel.
    fn choose(&self, device: &Device) -> Result<(usize, Arc<StagedKernel>), Obstacle> {
        let mut cache = device.shared.flows.staged.0.lock();
        let all = self.links.len();
        // Launches that have run before come with just the links that suited them.
        let is_known = all > 0 && cache.contains(&self.key(all));
        let count = if is_known { all } else { self.best_count()? };
        if !self.fail_together(count) {
            return Err(Obstacle::Poison);
        }
        let key = self.key(count);
        let kernel = match cache.get(&key) {
            Some(known) => known.kernel.clone(),
            None => {
                let kernel = self.load(device, count);
                if is_lasting(&kernel) {
                    let entry = Entry {
                        kernel: kernel.clone(),
                        _stencils: self.stencils[..count].to_vec(),
                    };
                    cache.put(key, entry);
                }
                kernel
            }
        };
        Ok((count, kernel.map_err(|_| Obstacle::Length)?))
    }

    fn best_count(&self) -> Result<usize, Obstacle> {
        let gain = |count| {
            let gain = self.plan(count)?.gain();
            Some((count, self.tile.map_or(gain, |_| MIN_GAIN)))
        };
        let gains: Vec<_> = (1..=self.links.len()).filter_map(gain).collect();
        let best = gains.iter().fold(0.0, |best, &(_, gain)| gain.max(best));
        let enough = MIN_GAIN.max(NEARLY * best);
        let longest = gains.iter().rfind(|&&(_, gain)| gain >= enough);
        longest.map(|&(count, _)| count).ok_or(Obstacle::Reach)
    }

    /// No point of a chain can fault, but poison may be on its way to only some of its inputs.
    fn fail_together(&self, count: usize) -> bool {
        let steps = &self.ahead.steps[..self.links[count - 1].steps];
        let is_dead = |storage: &Arc<_>, len| self.ahead.after(len).has_dropped(storage);
        failure::fail_together(steps, |_| false, is_dead) == steps.len()
    }

    fn key(&self, count: usize) -> Key {
        let stencils = self.stencils[..count].iter();
        let numbers = self.buffers.numbers[..count].concat();
        Key {
            addresses: stencils.map(|it| Arc::as_ptr(it).addr()).collect(),
            is_kept: self.is_kept(count),
            numbers,
            tile: self.tile,
        }
    }

    /// For each buffer of the first `count` links, whether they write what is read after them.
    fn is_kept(&self, count: usize) -> Vec<bool> {
        let after = self.ahead.after(self.links[count - 1].steps);
        let mut is_kept = Vec::new();
        for (link, numbers) in self.links[..count].iter().zip(&self.buffers.numbers) {
            for (param, &number) in link.call.kernel.buffers.iter().zip(numbers) {
                let number = number as usize;
                is_kept.resize(is_kept.len().max(number + 1), false);
                is_kept[number] |=
                    param.writable && after.may_read(self.buffers.ranges[number].storage);
            }
        }
        is_kept
    }

    fn plan(&self, count: usize) -> Option<Plan<'_>> {
        let stages = self.stencils[..count].iter().zip(&self.buffers.numbers);
        let stages = stages.map(|(stencil, buffers)| Stage { stencil, buffers });
        Plan::new(
            &stages.collect::<Vec<_>>(),
            &self.is_kept(count),
            self.room,
            self.tile,
        )
    }

    fn load(&self, device: &Device, count: usize) -> Result<Arc<StagedKernel>> {
        let _span = tracing::info_span!("fuse", device = device.name(), kernels = count).entered();
        let plan = self.plan(count).ok_or_else(|| {
            ambidex_core::error!(
                Unsupported,
                "another thread has changed what the chain keeps"
            )
        })?;
        let staged = contain(|| plan.stage())?;
        let mut loaded = Loaded::alone(device, staged.kernel)?;
        loaded.overwrites = staged.overwrites;
        Ok(Arc::new(StagedKernel {
            loaded,
            domain: staged.domain,
            buffers: staged.buffers,
            arg_offsets: staged.arg_offsets,
        }))
    }
}
