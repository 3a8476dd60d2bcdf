//! The launches of a flow that have yet to run.

use super::{
    ahead::{Ahead, LastUses},
    group,
    progress::Progress,
    report::{self, FlowPass, FlowReport, Pass, Stopwatch},
    transfers::Transfer,
};
use crate::{
    Device,
    dispatch::{Argument, Loaded, Location},
    memory::{Backlog, ByteRange, Storage},
};
use ambidex_core::{
    Domain,
    ledger::{self, Author, FlowMark, Thread},
    panic_error,
};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::{
    collections::VecDeque,
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc, OnceLock,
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
    /// The thread that wants the flow explained, if one does.
    explainer: Option<Thread>,
    report: Mutex<FlowReport>,
}

pub(super) struct Step {
    pub kernel: Arc<Loaded>,
    pub domain: Domain,
    pub args: SmallVec<[u8; 32]>,
    pub operands: SmallVec<[Operand; 4]>,
    /// The one that made the launch. Any may run it.
    pub thread: Thread,
    /// Given for a fill or a copy.
    pub transfer: Option<Transfer>,
    may_fault: OnceLock<bool>,
}

impl Step {
    /// Refuses a launch that takes host memory or poison, or that has only its verdict to give.
    pub fn new(
        kernel: &Arc<Loaded>,
        domain: &Domain,
        args: &[u8],
        buffers: &[Argument<'_>],
    ) -> Option<Self> {
        if !buffers.iter().any(|argument| argument.writable) {
            return None;
        }
        let operand = |&Argument { location, writable }| match location {
            Location::Buffer(range) if range.storage.check().is_ok() => Some(Operand {
                storage: range.storage.clone(),
                offset: range.offset,
                bytes: range.bytes,
                writable,
            }),
            _ => None,
        };
        Some(Self {
            operands: buffers.iter().map(operand).collect::<Option<_>>()?,
            kernel: kernel.clone(),
            domain: domain.clone(),
            args: args.into(),
            thread: Thread::current(),
            transfer: None,
            may_fault: OnceLock::new(),
        })
    }

    pub fn may_fault(&self) -> bool {
        *self.may_fault.get_or_init(|| {
            let buffers = self.operands.iter().map(Operand::argument);
            let buffers: SmallVec<[_; 8]> = buffers.collect();
            self.kernel.may_fault(&self.domain, &self.args, &buffers)
        })
    }

    /// Whether it rids one of its operands of poison, where a launch would fail.
    pub fn heals(&self, operand: &Operand) -> bool {
        self.transfer.is_some() && operand.writable && operand.range().is_whole()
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

    pub fn range(&self) -> ByteRange<'_> {
        ByteRange {
            storage: &self.storage,
            offset: self.offset,
            bytes: self.bytes,
        }
    }

    pub fn argument(&self) -> Argument<'_> {
        Argument {
            location: Location::Buffer(self.range()),
            writable: self.writable,
        }
    }
}

impl Queue {
    pub fn with_report() -> Self {
        Self {
            explainer: Some(Thread::current()),
            ..Self::default()
        }
    }

    pub fn explainer(&self) -> Option<Thread> {
        self.explainer
    }

    pub fn record(&self, pass: FlowPass) {
        self.report.lock().passes.push(pass);
    }

    pub fn report(&self) -> FlowReport {
        self.report.lock().clone()
    }

    pub fn is_open(&self) -> bool {
        !self.closed.load(Relaxed)
    }

    /// Queues a checked launch, unless it makes no [`Step`] or comes after the flow's end.
    pub fn push(
        self: &Arc<Self>,
        device: &Device,
        kernel: &Arc<Loaded>,
        domain: &Domain,
        args: &[u8],
        buffers: &[Argument<'_>],
    ) -> bool {
        Step::new(kernel, domain, args, buffers).is_some_and(|step| self.push_step(device, step))
    }

    /// Whether the last launch that waits here is this thread's.
    pub(super) fn is_this_threads(&self) -> bool {
        let steps = self.steps.lock();
        steps
            .back()
            .is_some_and(|it| it.thread == Thread::current())
    }

    pub(super) fn push_step(self: &Arc<Self>, device: &Device, step: Step) -> bool {
        let mut steps = self.steps.lock();
        if !self.is_open() {
            return false;
        }
        if steps.len() >= MAX_STEPS || self.held_bytes.load(Relaxed) > MAX_HELD_BYTES {
            pass_on(self.run(device, &mut steps));
        }
        for operand in &step.operands {
            operand.storage.join(self, operand.writable);
        }
        steps.push_back(step);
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
        let last_uses = LastUses::of(steps.iter());
        let mut first_panic = Ok(());
        let mut progress = Progress::default();
        while let Some(next) = steps.front() {
            let author = Author::new(next.thread, Some(&self.mark));
            let ahead = Ahead {
                steps: steps.make_contiguous(),
                last_uses: &last_uses,
                place: progress.place,
            };
            let mut pass = Pass::alone(None);
            let advance = || {
                let stopwatch = self.explainer.map(|_| Stopwatch::start(device));
                progress.advance(device, &author, ahead, &mut pass);
                if let Some(stopwatch) = stopwatch.filter(|_| pass.len > 0) {
                    let kernels = report::names(&ahead.steps[..pass.len]);
                    self.record(stopwatch.stop(device, kernels, pass));
                }
            };
            if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(advance)) {
                let error = panic_error(&*payload);
                if first_panic.is_ok() && !thread::panicking() {
                    // The panic itself will tell this thread.
                    ledger::tell_caller(&error);
                    first_panic = Err(payload);
                }
                group::conclude(&ahead.steps[..pass.len], device, &author, Err(error));
            }
            progress.finish(device, pass.len);
            // A few at a time, so that temporaries are freed as soon as they are done with.
            let finished = steps.drain(..pass.len).flat_map(|step| step.operands);
            finished
                .filter(|it| !last_uses.reaches(&it.storage, progress.place))
                .for_each(|it| it.storage.leave(self));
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
