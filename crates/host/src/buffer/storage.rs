//! What stands behind a buffer: its memory, and what launches have done or will do to it.

use super::host::HostMemory;
use crate::{Device, Error, Result, flow::Queue};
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
    /// Unset while a flow's buffer is all zeros that nothing has needed.
    memory: OnceLock<Memory>,
    /// Whether `state` has nothing to say, so that most launches need not lock it.
    quiet: AtomicBool,
    state: Mutex<State>,
    /// It changes with each launch that may write here.
    launches: AtomicUsize,
}

pub(crate) enum Memory {
    Host(HostMemory),
    Device(Box<Allocation>),
}

#[derive(Default)]
struct State {
    poison: Option<Error>,
    /// Launches that write here, and may yet fail.
    unsettled: Outcomes,
    /// The flows that have queued a launch on this buffer, and whether any such launch writes it.
    flows: SmallVec<[(Arc<Queue>, bool); 1]>,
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
        })
    }

    #[inline]
    pub fn memory(&self) -> Result<&Memory> {
        self.memory.get().map_or_else(|| self.allocate(), Ok)
    }

    pub fn is_allocated(&self) -> bool {
        self.memory.get().is_some()
    }

    #[cold]
    fn allocate(&self) -> Result<&Memory> {
        let bytes = self.layout.size();
        let _span = tracing::debug_span!("allocate", device = self.device.name(), bytes).entered();
        let memory = match self.device.memory() {
            // A launch may bind an empty buffer, and a binding is at least a word.
            Some(memory) => Memory::Device(memory.allocate(bytes.max(4))?),
            None => Memory::Host(HostMemory::zeroed(bytes, self.layout.align())?),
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
        let quiet = state.poison.is_none() && state.unsettled.is_empty() && state.flows.is_empty();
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
            self.with_state(|state| (state.poison, state.unsettled) = (None, Outcomes::new()));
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
    pub fn flush_flows(&self, writing: bool, except: Option<&Arc<Queue>>) {
        if self.is_quiet() {
            return;
        }
        let due: SmallVec<[Arc<Queue>; 1]> = self.with_state(|state| {
            let others = state
                .flows
                .iter()
                .filter(|(queue, _)| except.is_none_or(|own| !Arc::ptr_eq(own, queue)));
            others
                .filter(|(_, writes)| writing || *writes)
                .map(|(queue, _)| queue.clone())
                .collect()
        });
        due.iter().for_each(|queue| queue.flush(&self.device));
    }

    pub fn join_flow(&self, queue: &Arc<Queue>, writes: bool) {
        self.with_state(|state| {
            match state
                .flows
                .iter_mut()
                .find(|(known, _)| Arc::ptr_eq(known, queue))
            {
                Some((_, known_writes)) => *known_writes |= writes,
                None => state.flows.push((queue.clone(), writes)),
            }
        });
    }

    pub fn leave_flow(&self, queue: &Queue) {
        self.with_state(|state| {
            state
                .flows
                .retain(|(known, _)| !std::ptr::eq(&**known, queue))
        });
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
                state.flows.iter().for_each(|(queue, _)| queue.hold(held));
            });
        }
    }

    /// Whether only the launches of one flow can still see the contents.
    pub fn is_abandoned(&self) -> bool {
        self.with_state(|state| state.abandoned && state.flows.len() == 1)
    }
}

fn merge(into: &mut Outcomes, outcomes: &[Outcome]) {
    for outcome in outcomes {
        if into.iter().all(|known| known.ticket != outcome.ticket) {
            into.push(outcome.clone());
        }
    }
}
