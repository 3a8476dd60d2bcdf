//! The order of work: commands gather in a batch, are submitted, and are retired when they are done.

use super::{
    Gpu, Window,
    batch::{Batch, Command, Groups, MAX_COMMANDS},
    context::Mapping,
    faults::{self, Faults, SLOT_BYTES, SLOTS},
    program::Bound,
};
use crate::{params::Words, records::Records, wgsl::SLOT_WORDS};
use ambidex_core::{Result, backend::Outcome};
use smallvec::SmallVec;
use std::{
    collections::VecDeque,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};
use wgpu::BufferUsages as Usage;

/// A producer that is this many submissions ahead of the GPU waits.
const MAX_RUNNING: usize = 14;
const _: () = assert!((MAX_RUNNING + 2) * MAX_COMMANDS <= SLOTS);

/// After a wait the GPU is idle, so the first batch is this short. Each one after it is twice as long.
const FIRST_COMMANDS: usize = 16;

/// How long a thread that waits keeps asking before it sleeps. From sleep, it may wake 0.4 ms after the work ends.
const SPIN: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Queue {
    pub batch: Batch,
    pub running: VecDeque<Submission>,
    pub faults: Faults,
    /// Whether the worker has to be woken for new work.
    pub asleep: bool,
    submissions: u64,
    /// The last submission that `submit` gave, usually to somebody who then waited for it.
    awaited: u64,
    /// The first ticket whose slot no submission reads back.
    unread: u64,
    spare_readbacks: Vec<wgpu::Buffer>,
}

pub(super) struct Submission {
    pub mark: Mark,
    /// Where the slots of its launches go, and their size.
    status: Option<(wgpu::Buffer, Mapping, usize)>,
}

/// A point in the queue.
#[derive(Clone)]
pub(super) struct Mark {
    number: u64,
    index: wgpu::SubmissionIndex,
}

/// What would show if a launch ran on the results of one that failed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exposure {
    /// Nothing: its outputs are poisoned, and it takes its usual time. So it needs no gate.
    Hidden,
    /// It might print, or never end.
    Noticeable,
    /// The application holds one of its buffers, so it is also submitted at once.
    Shared,
}

/// One dispatch of a launch.
pub(crate) struct Dispatch {
    pub bound: Arc<Bound>,
    pub params: Words,
    /// The word of `params` that takes the launch's status slot in its low half.
    pub status_word: Option<usize>,
    pub groups: [u32; 3],
    /// Copies that go right before and right after it.
    pub copies: [Vec<Command>; 2],
}

impl Gpu {
    /// Lets `add` put commands in the batch, and submits it if it is full or `urgent`.
    pub(super) fn enqueue<T>(&self, urgent: bool, add: impl FnOnce(&mut Queue) -> Result<T>) -> Result<T> {
        self.alive()?;
        let mut queue = self.queue.lock();
        let value = add(&mut queue)?;
        let doublings = (queue.submissions - queue.awaited).min((MAX_COMMANDS / FIRST_COMMANDS).ilog2().into());
        if urgent || queue.batch.commands.len() >= FIRST_COMMANDS << doublings {
            self.flush(&mut queue)?;
        }
        if std::mem::take(&mut queue.asleep) {
            self.wake_worker();
        }
        Ok(value)
    }

    pub(super) fn record(&self, command: Command, urgent: bool) -> Result<()> {
        self.enqueue(urgent, |queue| {
            queue.batch.commands.push(command);
            Ok(())
        })
    }

    pub(super) fn make_room(&self, queue: &mut Queue, data_bytes: usize) -> Result<()> {
        if queue.batch.has_room(data_bytes) { Ok(()) } else { self.flush(queue) }
    }

    pub(super) fn dispatch(&self, queue: &mut Queue, bound: Arc<Bound>, params: &[u32], groups: Groups) -> Result<()> {
        self.make_room(queue, size_of_val(params))?;
        queue.batch.add_dispatch(bound, bytemuck::cast_slice(params), groups);
        Ok(())
    }

    /// Queues the dispatches of a launch, which fails if one of `after` does. `records` is given if it may fault.
    pub(crate) fn launch(
        &self,
        dispatches: impl IntoIterator<Item = Dispatch>,
        after: &[Outcome],
        records: Option<Records>,
        exposure: Exposure,
    ) -> Result<Option<Outcome>> {
        let gated = exposure != Exposure::Hidden && !after.is_empty();
        let gate = gated.then(|| self.bind_gate()).transpose()?;
        self.enqueue(exposure == Exposure::Shared, |queue| {
            let witnesses = || if gated { queue.faults.witnesses(after) } else { Ok(Vec::new()) };
            let witnesses = match faults::first_failure(after).map_or_else(witnesses, Err) {
                Ok(witnesses) => witnesses,
                Err(error) => {
                    return Ok(Some(Outcome { ticket: u64::MAX, result: Arc::new(OnceLock::from(Err(error))) }));
                }
            };
            let unsettled: SmallVec<[Outcome; 2]> =
                after.iter().filter(|before| before.result.get().is_none()).cloned().collect();
            let has_ticket = records.is_some() || !after.is_empty();
            let slot = faults::slot(queue.faults.next_ticket());
            if has_ticket && queue.faults.take_dirty() {
                let buffer = self.status.buffer.clone();
                queue.batch.commands.push(Command::Clear { buffer, offset: slot * SLOT_BYTES, bytes: 4 });
            }
            for Dispatch { bound, mut params, status_word, groups, copies: [copies_in, copies_out] } in dispatches {
                queue.batch.commands.extend(copies_in);
                if let Some(at) = status_word {
                    params[at] |= slot as u32;
                }
                for before in witnesses.chunks(4) {
                    let word = |slot: usize| (slot * SLOT_WORDS) as u32;
                    let [a, b, c, d] = [0, 1, 2, 3].map(|at| word(*before.get(at).unwrap_or(&slot)));
                    let params = [a, b, c, d, groups[0], groups[1], groups[2], word(slot)];
                    self.dispatch(queue, gate.clone().expect("it is gated"), &params, Groups::Count([1; 3]))?;
                }
                self.dispatch(
                    queue,
                    bound,
                    &params,
                    if witnesses.is_empty() { Groups::Count(groups) } else { Groups::Gated },
                )?;
                queue.batch.commands.extend(copies_out);
            }
            Ok(has_ticket.then(|| queue.faults.issue(unsettled, records, gated)))
        })
    }

    fn bind_gate(&self) -> Result<Arc<Bound>> {
        let gate =
            self.gate.get_or_init(|| self.utility("gate", include_str!("gate.wgsl"))).as_ref().map_err(Clone::clone)?;
        self.bind(gate, &[Window::whole(&self.status), Window::whole(&self.gated_groups)])
    }

    /// Submits the batch, and waits if too much is running.
    pub(super) fn flush(&self, queue: &mut Queue) -> Result<()> {
        if queue.batch.commands.is_empty() {
            return Ok(());
        }
        self.or_abandon(queue, |queue| {
            let readback = self.read_back_status(queue)?;
            let submitted =
                self.context.catching(|| queue.batch.submit(self)).map_err(|cause| self.context.lose(cause))?;
            let index = submitted.ok_or_else(|| self.context.lose("it takes no more work"))?;
            let status = readback.map(|(buffer, bytes)| {
                let mapping = self.context.map(&buffer, wgpu::MapMode::Read, bytes);
                (buffer, mapping, bytes)
            });
            queue.submissions += 1;
            queue.running.push_back(Submission { mark: Mark { number: queue.submissions, index }, status });
            if queue.running.len() > MAX_RUNNING {
                self.retire_oldest(queue, None)?;
            }
            Ok(())
        })
    }

    /// Ends the batch with a copy of the slots of its launches.
    fn read_back_status(&self, queue: &mut Queue) -> Result<Option<(wgpu::Buffer, usize)>> {
        let (first, count) = (faults::slot(queue.unread), (queue.faults.next_ticket() - queue.unread) as usize);
        if count == 0 {
            return Ok(None);
        }
        let new = || self.context.buffer(MAX_COMMANDS * SLOT_BYTES, Usage::MAP_READ | Usage::COPY_DST);
        let buffer = queue.spare_readbacks.pop().map_or_else(new, Ok).map_err(|cause| self.context.lose(cause))?;
        let before_the_end = count.min(SLOTS - first);
        for (from, to, slots) in [(first, 0, before_the_end), (0, before_the_end, count - before_the_end)] {
            let [from_offset, to_offset, bytes] = [from, to, slots].map(|slots| slots * SLOT_BYTES);
            let (from, to) = (self.status.buffer.clone(), buffer.clone());
            queue.batch.commands.extend((bytes > 0).then_some(Command::Copy {
                from,
                from_offset,
                to,
                to_offset,
                bytes,
            }));
        }
        queue.unread = queue.faults.next_ticket();
        Ok(Some((buffer, count * SLOT_BYTES)))
    }

    /// If `step` finds the device lost, fails all that is queued.
    fn or_abandon<T>(&self, queue: &mut Queue, step: impl FnOnce(&mut Queue) -> Result<T>) -> Result<T> {
        self.alive().and_then(|()| step(queue)).inspect_err(|error| {
            queue.batch.clear();
            queue.running.clear();
            queue.faults.fail_all(error);
        })
    }

    /// Settles the launches of the oldest submission, if it is done within `timeout`.
    pub(super) fn retire_oldest(&self, queue: &mut Queue, timeout: Option<Duration>) -> Result<bool> {
        self.or_abandon(queue, |queue| match queue.running.front() {
            Some(oldest) if self.context.wait(&oldest.mark.index, timeout)? => {
                self.retire(queue, oldest.mark.number).map(|()| true)
            }
            _ => Ok(false),
        })
    }

    fn retire(&self, queue: &mut Queue, done: u64) -> Result<()> {
        while let Some(submission) = queue.running.pop_front_if(|oldest| oldest.mark.number <= done) {
            if let Some((buffer, mapping, bytes)) = submission.status {
                self.context
                    .read(&buffer, &mapping, bytes, |slots| queue.faults.settle(bytemuck::cast_slice(slots)))?;
                queue.spare_readbacks.push(buffer);
            }
        }
        Ok(())
    }

    /// Submits all that is queued, and gives its end, unless it is all done.
    pub(super) fn submit(&self) -> Result<Option<Mark>> {
        let mut queue = self.queue.lock();
        self.flush(&mut queue)?;
        queue.awaited = queue.submissions;
        Ok(queue.running.back().map(|last| last.mark.clone()))
    }

    /// Waits for the work up to `mark`, and settles its launches. Other threads go on queueing meanwhile.
    pub(super) fn wait(&self, mark: Option<&Mark>) -> Result<()> {
        let done = match mark {
            Some(mark) => self.spin_then_wait(mark).map(|()| mark.number),
            None => self.context.poll(wgpu::PollType::Poll).map(|_| 0),
        };
        self.or_abandon(&mut self.queue.lock(), |queue| self.retire(queue, done?))
    }

    fn spin_then_wait(&self, mark: &Mark) -> Result<()> {
        let start = Instant::now();
        while !self.profile.software && start.elapsed() < SPIN {
            if self.context.wait(&mark.index, Some(Duration::ZERO))? {
                return Ok(());
            }
            std::thread::yield_now();
        }
        self.context.wait(&mark.index, None).map(drop)
    }

    /// Waits for the launches that may yet fail, so that their faults do not end with the device.
    pub(super) fn learn_faults(&self) {
        if !self.queue.lock().faults.are_all_known() {
            // A lost device settles each launch with its error.
            _ = self.finish();
        }
    }

    /// Waits for all that is queued.
    pub(crate) fn finish(&self) -> Result<()> {
        self.wait(self.submit()?.as_ref())
    }
}
