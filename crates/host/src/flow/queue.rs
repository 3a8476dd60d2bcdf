use super::{
    failure::MAX_STAGES,
    group::{Group, TooLarge},
};
use crate::{
    Device, Result,
    dispatch::{Argument, Loaded, Location},
    memory::{Backlog, ByteRange, Storage},
};
use ambidex_core::{
    Domain,
    backend::Outcome,
    ledger::{self, Author, FlowMark, Thread},
    panic_error,
};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::{
    collections::VecDeque,
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

/// A queue is flushed when it is this long, so that a long flow neither grows nor keeps its device
/// idle.
const MAX_STEPS: usize = 1024;
/// It is flushed too when it alone keeps this much memory from being freed.
const MAX_HELD_BYTES: usize = 64 << 20;

/// The launches of one flow that have yet to run.
#[derive(Default)]
pub(crate) struct Queue {
    /// Locked while they run, so a flush returns only when earlier launches have reached the back
    /// end.
    steps: Mutex<VecDeque<Step>>,
    closed: AtomicBool,
    held_bytes: AtomicUsize,
    pub mark: FlowMark,
}

pub(super) struct Step {
    pub kernel: Arc<Loaded>,
    pub domain: Domain,
    pub args: SmallVec<[u8; 32]>,
    pub operands: SmallVec<[Operand; 4]>,
    /// The one that made the launch. Any may run it.
    pub thread: Thread,
}

impl Step {
    pub fn run(&self, device: &Device) -> Result<Option<Outcome>> {
        let buffers: SmallVec<[_; 8]> = self.operands.iter().map(Operand::argument).collect();
        // SAFETY: the launch was checked, and whatever would conflict with it waits for the flush
        // to end.
        unsafe { device.dispatch(&self.kernel, &self.domain, &self.args, &buffers) }
    }
}

/// An argument that outlives its borrow.
pub(super) struct Operand {
    pub storage: Arc<Storage>,
    pub offset: usize,
    pub bytes: usize,
    pub writable: bool,
}

impl Operand {
    pub fn overlaps(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
            && self.offset < other.offset + other.bytes
            && other.offset < self.offset + self.bytes
    }

    pub fn argument(&self) -> Argument<'_> {
        let range = ByteRange {
            storage: &self.storage,
            offset: self.offset,
            bytes: self.bytes,
        };
        Argument {
            location: Location::Buffer(range),
            writable: self.writable,
        }
    }
}

impl Queue {
    pub fn is_open(&self) -> bool {
        !self.closed.load(Relaxed)
    }

    /// Queues a checked launch. Refuses one that takes host memory or poison, that has only its
    /// verdict to give, or that comes after the flow's end.
    pub fn push(
        self: &Arc<Self>,
        device: &Device,
        kernel: &Arc<Loaded>,
        domain: &Domain,
        args: &[u8],
        buffers: &[Argument<'_>],
    ) -> bool {
        if !buffers.iter().any(|argument| argument.writable) {
            return false;
        }
        let operands = buffers
            .iter()
            .map(|&Argument { location, writable }| match location {
                Location::Buffer(ByteRange {
                    storage,
                    offset,
                    bytes,
                }) if storage.check().is_ok() => Some(Operand {
                    storage: storage.clone(),
                    offset,
                    bytes,
                    writable,
                }),
                _ => None,
            });
        let Some(operands) = operands.collect::<Option<SmallVec<_>>>() else {
            return false;
        };
        let mut steps = self.steps.lock();
        if !self.is_open() {
            return false;
        }
        if steps.len() >= MAX_STEPS || self.held_bytes.load(Relaxed) > MAX_HELD_BYTES {
            pass_on(self.run(device, &mut steps));
        }
        operands
            .iter()
            .for_each(|operand: &Operand| operand.storage.join(self, operand.writable));
        let thread = Thread::current();
        steps.push_back(Step {
            kernel: kernel.clone(),
            domain: domain.clone(),
            args: args.into(),
            operands,
            thread,
        });
        true
    }

    /// Runs what is left, and takes no more. The caller [passes on](pass_on) the result.
    pub fn close(&self, device: &Device) -> thread::Result<()> {
        let mut steps = self.steps.lock();
        self.closed.store(true, Relaxed);
        self.run(device, &mut steps)
    }

    /// Empties the queue, whatever happens: a step that stayed could outlive the host memory that
    /// it was lent. So a panic, such as a `tracing` subscriber's, fails just its group, and the
    /// first is given back at the end.
    fn run(&self, device: &Device, steps: &mut VecDeque<Step>) -> thread::Result<()> {
        self.held_bytes.store(0, Relaxed);
        let operands = steps
            .iter()
            .enumerate()
            .flat_map(|(at, step)| step.operands.iter().map(move |it| (at, it)));
        let last_uses: FxHashMap<_, _> = operands
            .map(|(at, operand)| (Arc::as_ptr(&operand.storage), at))
            .collect();
        let mut first_panic = Ok(());
        let mut done = 0;
        // After a group that was too large, groups stay short up to its end.
        let mut short_len = MAX_STAGES;
        let mut short_until = 0;
        while let Some(next) = steps.front() {
            let author = Author::new(next.thread, Some(&self.mark));
            let most = steps.len().min(if done < short_until {
                short_len
            } else {
                MAX_STAGES
            });
            let is_used_after =
                |storage: &Arc<Storage>, len: usize| last_uses[&Arc::as_ptr(storage)] >= done + len;
            let group = Group::leading(&steps.make_contiguous()[..most], is_used_after);
            let len = group.len();
            match panic::catch_unwind(AssertUnwindSafe(|| group.run(device, &author))) {
                Ok(Ok(())) => {}
                Ok(Err(TooLarge)) => {
                    short_len = len / 2;
                    short_until = short_until.max(done + len);
                    continue;
                }
                Err(payload) => {
                    let error = panic_error(&*payload);
                    if first_panic.is_ok() && !thread::panicking() {
                        // The panic itself will tell this thread.
                        ledger::tell_caller(&error);
                        first_panic = Err(payload);
                    }
                    group.fail(device, &author, error);
                }
            }
            // Group by group, so that temporaries are freed as soon as they are done with.
            let finished = steps.drain(..len).flat_map(|step| step.operands);
            finished
                .filter(|it| !is_used_after(&it.storage, len))
                .for_each(|it| it.storage.leave(self));
            done += len;
        }
        first_panic
    }
}

impl Backlog for Queue {
    fn flush(&self, device: &Device) {
        pass_on(self.run(device, &mut self.steps.lock()));
    }

    fn hold(&self, bytes: usize) {
        self.held_bytes.fetch_add(bytes, Relaxed);
    }
}

/// Goes on with a panic that running a queue met.
pub(super) fn pass_on(ran: thread::Result<()>) {
    ran.unwrap_or_else(|payload| panic::resume_unwind(payload));
}
