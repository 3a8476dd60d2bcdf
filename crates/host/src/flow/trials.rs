//! What a device remembers of each run of launches: how much of it makes a chain, and whether that
//! pays.
//!
//! A chain does some work twice, so it loses where memory is not the limit. It is therefore timed
//! against the plain launches, and then runs the faster way.

use super::{queue::Step, report::Obstacle};
use crate::Device;
use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHasher};
use smallvec::SmallVec;
use std::{
    hash::{Hash, Hasher},
    num::NonZeroUsize,
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

const CAPACITY: NonZeroUsize = NonZeroUsize::new(1024).unwrap();
/// The runs of a round that time each way. The first few are left alone, as they compile and touch
/// fresh memory. The plain launches come late, so that a short program does not compile both ways.
const CHAINED_TRIALS: Range<u64> = 2..5;
const APART_TRIALS: Range<u64> = 5..8;
/// The trials start again after this many runs, as the machine may have been busy during the last.
/// Each round is eight times as long as the one before.
const FIRST_ROUND: u64 = 256;

/// Its keys are hashes. Launches that share one may get a poor choice, but not a wrong one.
pub(super) struct Trials(Mutex<LruCache<u64, Record, FxBuildHasher>>);

#[derive(Default)]
struct Record {
    /// How many steps the chain has, or why there is none.
    len: Option<Result<usize, Obstacle>>,
    round: u32,
    runs: u64,
    best_chained: Option<Duration>,
    best_apart: Option<Duration>,
}

/// How some steps should run this time.
pub(super) enum Advice {
    /// They make no chain.
    Nothing(Obstacle),
    /// As a chain of up to `most`.
    Chained { most: usize, is_trial: bool },
    /// This many as groups.
    Apart { len: usize, is_trial: bool },
}

pub(super) struct Timer {
    key: u64,
    is_chained: bool,
    start: Instant,
}

impl Default for Trials {
    fn default() -> Self {
        Self(Mutex::new(LruCache::with_hasher(CAPACITY, FxBuildHasher)))
    }
}

/// A number that is the same for the same launches on other buffers.
pub(super) fn key(steps: &[Step]) -> u64 {
    let mut hasher = FxHasher::with_seed(rayon::current_num_threads());
    // Temporaries are new at each run, so a buffer is known by when it is first taken.
    let mut storages = SmallVec::<[_; 32]>::new();
    for step in steps {
        (Arc::as_ptr(&step.kernel), step.domain.size).hash(&mut hasher);
        for operand in &step.operands {
            let storage = Arc::as_ptr(&operand.storage);
            let known = storages.iter().position(|&it| it == storage);
            storages.extend(known.is_none().then_some(storage));
            (known, operand.bytes).hash(&mut hasher);
        }
    }
    hasher.finish()
}

impl Trials {
    /// `most` is the length of the longest chain that the device runs.
    pub fn advise(&self, key: u64, most: usize) -> Advice {
        let mut records = self.0.lock();
        let record = records.get_or_insert_mut(key, Record::default);
        if record.runs == FIRST_ROUND << (3 * record.round) {
            *record = Record {
                round: record.round + 1,
                ..Record::default()
            };
        }
        let run = record.runs;
        record.runs += 1;
        let len = match record.len {
            None => {
                let is_trial = false;
                return Advice::Chained { most, is_trial };
            }
            Some(Err(obstacle)) => return Advice::Nothing(obstacle),
            Some(Ok(len)) => len,
        };
        let times = record.best_apart.zip(record.best_chained);
        let has_lost = times.is_some_and(|(apart, chained)| apart < chained);
        if APART_TRIALS.contains(&run) || has_lost {
            let is_trial = APART_TRIALS.contains(&run);
            Advice::Apart { len, is_trial }
        } else {
            let is_trial = CHAINED_TRIALS.contains(&run);
            Advice::Chained {
                most: len,
                is_trial,
            }
        }
    }

    pub fn learn(&self, key: u64, len: Result<usize, Obstacle>) {
        if let Some(record) = self.0.lock().peek_mut(&key) {
            record.len = Some(len);
        }
    }
}

impl Timer {
    pub fn start(device: &Device, key: u64, is_chained: bool) -> Self {
        // A lost device is an error every time, so the flow's own user will hear of it.
        _ = device.wait();
        Self {
            key,
            is_chained,
            start: Instant::now(),
        }
    }

    pub fn stop(self, device: &Device) {
        _ = device.wait();
        let time = self.start.elapsed();
        if let Some(record) = device.shared.flows.trials.0.lock().peek_mut(&self.key) {
            let best = if self.is_chained {
                &mut record.best_chained
            } else {
                &mut record.best_apart
            };
            *best = Some(best.map_or(time, |best| best.min(time)));
        }
    }
}
