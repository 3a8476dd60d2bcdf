//! What stands behind a buffer: its memory, and what launches have done or will do to it.

use super::host::HostMemory;
use crate::{Device, Error, Result};
use ambidex_core::backend::{Allocation, Outcome};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::{
    alloc::Layout,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

pub(crate) type Outcomes = SmallVec<[Outcome; 2]>;

/// Shared by a buffer and the queued launches that take it.
pub(crate) struct Storage {
    pub device: Device,
    pub layout: Layout,
    /// Unset while the buffer is all zeros that nothing has needed.
    memory: OnceLock<Memory>,
    /// Whether `state` has nothing to say, so that most launches need not lock it.
    quiet: AtomicBool,
    state: Mutex<State>,
    /// It changes with each launch that may write here.
    launches: AtomicUsize,
    is_cast: AtomicBool,
}

pub(crate) enum Memory {
    Host(HostMemory),
    Device(Box<Allocation>),
}

enum Contents {
    Zeros,
    Any,
}

/// Launches that have been accepted and have yet to run, as those in a flow's queue.
pub(crate) trait Backlog: Send + Sync {
    /// Hands them all to the back end.
    fn flush(&self, device: &Device);

    /// Notes that a buffer was dropped, whose memory the launches now keep.
    fn hold(&self, bytes: usize);
}

/// A backlog with a launch that takes a buffer.
struct Waiting {
    backlog: Arc<dyn Backlog>,
    /// Whether any such launch writes it.
    writes: bool,
}

impl Waiting {
    fn is(&self, backlog: &dyn Backlog) -> bool {
        std::ptr::addr_eq(Arc::as_ptr(&self.backlog), backlog)
    }
}

#[derive(Default)]
struct State {
    poison: Option<Error>,
    /// Launches that write here, and may yet fail.
    unsettled: Outcomes,
    /// Launches whose failure stops the one that was to fill its new memory.
    uncleared_unless: Vec<Outcome>,
    waiting: SmallVec<[Waiting; 1]>,
    /// The buffer is gone, and only queued launches keep its storage.
    abandoned: bool,
}

// A panic never leaves the state half changed.
impl std::panic::RefUnwindSafe for Storage {}

impl Storage {
    /// Without `memory`, it reads as zeros and is allocated on first use.
    pub fn new(device: &Device, layout: Layout, memory: Option<Memory>) -> Arc<Self> {
        let memory = memory.map_or_else(OnceLock::new, OnceLock::from);
        Arc::new(Self {
            device: device.immediate(),
            layout,
            memory,
            quiet: true.into(),
            state: Mutex::default(),
            launches: 0.into(),
            is_cast: false.into(),
        })
    }

    #[inline]
    pub fn memory(&self) -> Result<&Memory> {
        self.memory
            .get()
            .map_or_else(|| self.allocate(Contents::Zeros), Ok)
    }

    /// Gives it memory if it has none, which need not hold zeros.
    ///
    /// The caller has exclusive use of all of it. It then sets every byte, or poisons it. It sets
    /// none if one of `unless` fails.
    pub fn allocate_to_overwrite(&self, unless: &[Outcome]) -> Result<()> {
        if !self.is_allocated() {
            self.allocate(Contents::Any)?;
            if !unless.is_empty() {
                self.with_state(|state| state.uncleared_unless = unless.into());
            }
        }
        Ok(())
    }

    /// Whether it should hold zeros, and instead has what its memory held before.
    pub fn is_uncleared(&self) -> bool {
        let has_failed = |outcome: &Outcome| matches!(outcome.result.get(), Some(Err(_)));
        self.with_state(|state| state.uncleared_unless.iter().any(has_failed))
    }

    #[inline]
    pub fn is_allocated(&self) -> bool {
        self.memory.get().is_some()
    }

    #[cold]
    fn allocate(&self, contents: Contents) -> Result<&Memory> {
        let bytes = self.layout.size();
        let alignment = self.layout.align();
        let _span = tracing::debug_span!("allocate", device = self.device.name(), bytes).entered();
        // A launch may bind an empty buffer, and a binding is at least a word.
        let bound = bytes.max(4);
        let memory = match (self.device.memory(), contents) {
            (Some(memory), Contents::Zeros) => Memory::Device(memory.allocate(bound)?),
            (Some(memory), Contents::Any) => Memory::Device(memory.allocate_stale(bound)?),
            (None, Contents::Zeros) => Memory::Host(HostMemory::zeroed(bytes, alignment)?),
            (None, Contents::Any) => Memory::Host(HostMemory::stale(bytes, alignment)?),
        };
        Ok(self.memory.get_or_init(|| memory))
    }

    #[inline]
    pub fn is_quiet(&self) -> bool {
        self.quiet.load(Ordering::Acquire)
    }

    /// Only a change of the count has a meaning, so it need not cost an atomic addition.
    #[inline]
    pub fn count_launch(&self) {
        self.launches
            .store(self.launches().wrapping_add(1), Ordering::Relaxed);
    }

    #[inline]
    pub fn launches(&self) -> usize {
        self.launches.load(Ordering::Relaxed)
    }

    fn with_state<R>(&self, f: impl FnOnce(&mut State) -> R) -> R {
        let state = &mut *self.state.lock();
        state
            .unsettled
            .retain(|outcome| match outcome.result.get() {
                Some(Err(error)) => {
                    state.poison.get_or_insert_with(|| error.clone());
                    false
                }
                result => result.is_none(),
            });
        let result = f(state);
        let quiet =
            state.poison.is_none() && state.unsettled.is_empty() && state.waiting.is_empty();
        self.quiet.store(quiet, Ordering::Release);
        result
    }

    /// Gives the poison, if any. Otherwise adds to `unsettled` the launches that may yet bring
    /// some.
    pub fn health(&self, unsettled: &mut Outcomes) -> Result<()> {
        if self.is_quiet() {
            return Ok(());
        }
        self.with_state(|state| {
            merge(unsettled, &state.unsettled);
            state.poison.clone().map_or(Ok(()), Err)
        })
    }

    /// Gives the poison, as far as it is known yet.
    pub fn check(&self) -> Result<()> {
        self.health(&mut Outcomes::new())
    }

    pub fn poison(&self, error: &Error) {
        self.with_state(|state| _ = state.poison.get_or_insert_with(|| error.clone()));
    }

    /// Forgets past failures, once every byte has been overwritten.
    pub fn heal(&self) {
        if !self.is_quiet() {
            self.with_state(|state| {
                state.poison = None;
                state.unsettled.clear();
                state.uncleared_unless.clear();
            });
        }
    }

    /// Makes the contents depend on `outcomes`, which fail whenever one of `implied` does.
    pub fn depend_on(&self, outcomes: &[Outcome], implied: &[Outcome]) {
        self.with_state(|state| {
            state
                .unsettled
                .retain(|old| implied.iter().all(|outcome| outcome.ticket != old.ticket));
            merge(&mut state.unsettled, outcomes);
        });
    }

    /// Runs the queued launches that a read, or a write, has to follow. Those of `except` stay
    /// queued.
    pub fn flush_backlogs(&self, writing: bool, except: Option<&dyn Backlog>) {
        if self.is_quiet() {
            return;
        }
        let is_due = |waiting: &&Waiting| {
            (writing || waiting.writes) && except.is_none_or(|own| !waiting.is(own))
        };
        // They run after the lock is let go, as their launches take it too.
        let due: SmallVec<[_; 1]> = self.with_state(|state| {
            let due = state.waiting.iter().filter(is_due);
            due.map(|waiting| waiting.backlog.clone()).collect()
        });
        due.iter().for_each(|backlog| backlog.flush(&self.device));
    }

    pub fn join(&self, backlog: &Arc<impl Backlog + 'static>, writes: bool) {
        self.with_state(
            |state| match state.waiting.iter_mut().find(|it| it.is(&**backlog)) {
                Some(known) => known.writes |= writes,
                None => state.waiting.push(Waiting {
                    backlog: backlog.clone(),
                    writes,
                }),
            },
        );
    }

    /// Whether a launch of this backlog takes it.
    pub fn waits_for(&self, backlog: &dyn Backlog) -> bool {
        self.with_state(|state| state.waiting.iter().any(|waiting| waiting.is(backlog)))
    }

    pub fn leave(&self, backlog: &dyn Backlog) {
        self.with_state(|state| state.waiting.retain(|waiting| !waiting.is(backlog)));
    }

    /// Notes that some launches may take the bytes as another type than others do.
    pub fn note_cast(&self) {
        self.is_cast.store(true, Ordering::Relaxed);
    }

    pub fn is_cast(&self) -> bool {
        self.is_cast.load(Ordering::Relaxed)
    }

    /// Notes that the buffer has been dropped.
    pub fn abandon(&self) {
        if !self.is_quiet() {
            let held = if self.is_allocated() {
                self.layout.size()
            } else {
                0
            };
            self.with_state(|state| {
                state.abandoned = true;
                state.waiting.iter().for_each(|it| it.backlog.hold(held));
            });
        }
    }

    /// Whether only the launches of one flow can still see the contents.
    pub fn is_abandoned(&self) -> bool {
        self.with_state(|state| state.abandoned && state.waiting.len() == 1)
    }
}

fn merge(into: &mut Outcomes, outcomes: &[Outcome]) {
    for outcome in outcomes {
        if into.iter().all(|known| known.ticket != outcome.ticket) {
            into.push(outcome.clone());
        }
    }
}
