use super::group::Group;
use crate::{
    Device,
    buffer::{Span, Storage},
    launch::{Argument, Loaded, Place},
};
use ambidex_core::Domain;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
};

/// A queue is flushed when it is this long, so that a long flow neither grows nor keeps its device idle.
const MAX_STEPS: usize = 1024;
/// It is flushed too when it alone keeps this much memory from being freed.
const MAX_HELD_BYTES: usize = 64 << 20;

/// The launches of one flow that have yet to run.
#[derive(Default)]
pub(crate) struct Queue {
    /// Locked while they run, so a flush returns only when earlier launches have reached the back end.
    steps: Mutex<VecDeque<Step>>,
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
    pub fn overlaps(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
            && self.offset < other.offset + other.bytes
            && other.offset < self.offset + self.bytes
    }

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
        steps.push_back(Step { kernel: kernel.clone(), domain: domain.clone(), args: args.into(), operands });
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

    fn run(&self, device: &Device, steps: &mut VecDeque<Step>) {
        self.held_bytes.store(0, Relaxed);
        let operands = steps.iter().enumerate().flat_map(|(at, step)| step.operands.iter().map(move |it| (at, it)));
        let last_uses: FxHashMap<_, _> = operands.map(|(at, operand)| (Arc::as_ptr(&operand.storage), at)).collect();
        let mut end = 0;
        while !steps.is_empty() {
            let group = Group::leading(steps.make_contiguous());
            let len = group.len();
            end += len;
            let used_later = |storage: &Arc<Storage>| last_uses[&Arc::as_ptr(storage)] >= end;
            group.run(device, &used_later);
            // Group by group, so that temporaries are freed as soon as they are done with.
            let done = steps.drain(..len).flat_map(|step| step.operands).filter(|it| !used_later(&it.storage));
            done.for_each(|operand| operand.storage.leave_flow(self));
        }
    }
}
