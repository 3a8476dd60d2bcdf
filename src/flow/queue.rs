use crate::{
    Device,
    buffer::{Span, Storage},
    launch::{Argument, Loaded, Place, poison_outputs},
};
use ambidex_core::Domain;
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

/// A queue is flushed when it is this long, so that a long flow neither grows nor keeps its device idle.
const MAX_STEPS: usize = 1024;
/// It is flushed too when it alone keeps this much memory from being freed.
const MAX_HELD_BYTES: usize = 64 << 20;

/// The launches of one flow that have yet to run.
#[derive(Default)]
pub(crate) struct Queue {
    /// Locked while they run, so a flush returns only when earlier launches have reached the back end.
    steps: Mutex<Vec<Step>>,
    closed: AtomicBool,
    held_bytes: AtomicUsize,
}

pub(super) struct Step {
    pub kernel: Arc<Loaded>,
    pub domain: Domain,
    pub args: SmallVec<[u8; 32]>,
    pub operands: SmallVec<[Operand; 4]>,
}

/// An argument that outlives its borrow.
pub(super) struct Operand {
    pub storage: Arc<Storage>,
    pub offset: usize,
    pub bytes: usize,
    pub writable: bool,
}

impl Operand {
    pub fn argument(&self) -> Argument<'_> {
        let span = Span { storage: &self.storage, offset: self.offset, bytes: self.bytes };
        Argument { place: Place::Buffer(span), writable: self.writable }
    }
}

impl Queue {
    pub fn is_open(&self) -> bool {
        !self.closed.load(Relaxed)
    }

    /// Notes that a buffer was dropped, whose memory this queue now keeps.
    pub fn hold(&self, bytes: usize) {
        self.held_bytes.fetch_add(bytes, Relaxed);
    }

    /// Queues a checked launch. Refuses one that takes host memory or poison, or that comes after the flow's end.
    pub fn push(
        self: &Arc<Self>,
        device: &Device,
        kernel: &Arc<Loaded>,
        domain: &Domain,
        args: &[u8],
        buffers: &[Argument<'_>],
    ) -> bool {
        let operands = buffers.iter().map(|&Argument { place, writable }| match place {
            Place::Buffer(Span { storage, offset, bytes }) if storage.check().is_ok() => {
                Some(Operand { storage: storage.clone(), offset, bytes, writable })
            }
            _ => None,
        });
        let Some(operands) = operands.collect::<Option<SmallVec<_>>>() else { return false };
        let mut steps = self.steps.lock();
        if !self.is_open() {
            return false;
        }
        if steps.len() >= MAX_STEPS || self.held_bytes.load(Relaxed) > MAX_HELD_BYTES {
            self.run(device, &mut steps);
        }
        operands.iter().for_each(|operand: &Operand| operand.storage.join_flow(self, operand.writable));
        steps.push(Step { kernel: kernel.clone(), domain: domain.clone(), args: args.into(), operands });
        true
    }

    pub fn flush(&self, device: &Device) {
        self.run(device, &mut self.steps.lock());
    }

    pub fn close(&self, device: &Device) {
        let mut steps = self.steps.lock();
        self.closed.store(true, Relaxed);
        self.run(device, &mut steps);
    }

    fn run(&self, device: &Device, steps: &mut Vec<Step>) {
        self.held_bytes.store(0, Relaxed);
        for step in steps.iter() {
            let buffers: SmallVec<[_; 8]> = step.operands.iter().map(Operand::argument).collect();
            // SAFETY: the launch was checked, and whatever would conflict with it waits for this flush.
            if let Err(error) = unsafe { device.dispatch(&step.kernel, &step.domain, &step.args, &buffers) } {
                poison_outputs(&buffers, &error);
                device.defer(error);
            }
        }
        steps.drain(..).flat_map(|step| step.operands).for_each(|operand| operand.storage.leave_flow(self));
    }
}
