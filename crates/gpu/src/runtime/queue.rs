//! The order of work: commands gather in a batch, are submitted, and are retired when they are
//! done.

use super::{
    Gpu, Window,
    batch::{Batch, Command, Groups, MAX_COMMANDS},
    context::Mapping,
    faults::{self, Faults, SLOT_BYTES, SLOTS},
    pace::{BUDGET, Cost, NEGLIGIBLE},
    program::Bound,
    receipt::{Receipt, Receipts},
};
use crate::{params::Words, records::Records, wgsl::SLOT_WORDS};
use ambidex_core::{Result, backend::Outcome};
use smallvec::SmallVec;
use std::{
    collections::VecDeque,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

/// A producer that is this many submissions ahead of the GPU waits.
const MAX_RUNNING: usize = 14;
const _: () = assert!((MAX_RUNNING + 2) * MAX_COMMANDS <= SLOTS);

/// After a wait the GPU is idle, so the first batch is this short. Each one after it is twice as
/// long.
const FIRST_COMMANDS: usize = 16;

/// How long a thread that waits keeps asking before it sleeps. From sleep, it may wake 0.4 ms after
/// the work ends.
const SPIN: Duration = Duration::from_millis(20);

/// How often a producer that has to wait looks at the oldest submission, which is how that is
/// timed.
const GLANCE: Duration = Duration::from_millis(2);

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
    receipts: Receipts,
}

pub(super) struct Submission {
    pub mark: Mark,
    receipt: Receipt,
    mapping: Mapping,
    cost: Cost,
    /// It did not start before this.
    waiting_at: Instant,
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
    pub(super) fn enqueue<T>(
        &self,
        urgent: bool,
        add: impl FnOnce(&mut Queue) -> Result<T>,
    ) -> Result<T> {
        self.alive()?;
        let mut queue = self.queue.lock();
        let value = add(&mut queue)?;
        let doublings =
            (queue.submissions - queue.awaited).min((MAX_COMMANDS / FIRST_COMMANDS).ilog2().into());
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
        if queue.batch.has_room(data_bytes) {
            Ok(())
        } else {
            self.flush(queue)
        }
    }

    /// Submits the batch if a launch of this cost would take it past the budget, or has to be timed
    /// alone.
    fn make_time(&self, queue: &mut Queue, cost: &Cost) -> Result<()> {
        let fits = match (&queue.batch.cost, cost) {
            (Cost::About(earlier), Cost::About(own)) => *earlier + *own <= BUDGET,
            (Cost::About(earlier), Cost::Unknown { .. }) => *earlier <= NEGLIGIBLE,
            (Cost::Unknown { .. }, _) => false,
        };
        if fits { Ok(()) } else { self.flush(queue) }
    }

    pub(super) fn dispatch(
        &self,
        queue: &mut Queue,
        bound: Arc<Bound>,
        params: &[u32],
        groups: Groups,
    ) -> Result<()> {
        self.make_room(queue, size_of_val(params))?;
        queue
            .batch
            .add_dispatch(bound, bytemuck::cast_slice(params), groups);
        Ok(())
    }

    /// Queues the dispatches of a launch, which fails if one of `after` does. `records` is given if
    /// it may fault.
    pub(crate) fn launch(
        &self,
        dispatches: impl IntoIterator<Item = Dispatch>,
        after: &[Outcome],
        records: Option<Records>,
        exposure: Exposure,
        cost: Cost,
    ) -> Result<Option<Outcome>> {
        let gated = exposure != Exposure::Hidden && !after.is_empty();
        let gate = gated.then(|| self.bind_gate()).transpose()?;
        self.enqueue(
            exposure == Exposure::Shared || matches!(cost, Cost::Unknown { .. }),
            |queue| {
                self.make_time(queue, &cost)?;
                let witnesses = || {
                    if gated {
                        queue.faults.witnesses(after)
                    } else {
                        Ok(Vec::new())
                    }
                };
                let witnesses = match faults::first_failure(after).map_or_else(witnesses, Err) {
                    Ok(witnesses) => witnesses,
                    Err(error) => {
                        return Ok(Some(Outcome {
                            ticket: u64::MAX,
                            result: Arc::new(OnceLock::from(Err(error))),
                        }));
                    }
                };
                let unsettled: SmallVec<[Outcome; 2]> = after
                    .iter()
                    .filter(|before| before.result.get().is_none())
                    .cloned()
                    .collect();
                let has_ticket = records.is_some() || !after.is_empty();
                let slot = faults::slot(queue.faults.next_ticket());
                if has_ticket && queue.faults.take_dirty() {
                    let buffer = self.status.buffer.clone();
                    queue.batch.commands.push(Command::Clear {
                        buffer,
                        offset: slot * SLOT_BYTES,
                        bytes: 4,
                    });
                }
                for Dispatch {
                    bound,
                    mut params,
                    status_word,
                    groups,
                    copies: [copies_in, copies_out],
                } in dispatches
                {
                    queue.batch.commands.extend(copies_in);
                    if let Some(at) = status_word {
                        params[at] |= slot as u32;
                    }
                    for before in witnesses.chunks(4) {
                        let word = |slot: usize| (slot * SLOT_WORDS) as u32;
                        let [a, b, c, d] =
                            [0, 1, 2, 3].map(|at| word(*before.get(at).unwrap_or(&slot)));
                        let params = [a, b, c, d, groups[0], groups[1], groups[2], word(slot)];
                        self.dispatch(
                            queue,
                            gate.clone().expect("it is gated"),
                            &params,
                            Groups::Count([1; 3]),
                        )?;
                    }
                    self.dispatch(
                        queue,
                        bound,
                        &params,
                        if witnesses.is_empty() {
                            Groups::Count(groups)
                        } else {
                            Groups::Gated
                        },
                    )?;
                    queue.batch.commands.extend(copies_out);
                }
                queue.batch.cost = match (cost, &queue.batch.cost) {
                    (Cost::About(own), Cost::About(earlier)) => Cost::About(own + *earlier),
                    (cost, _) => cost,
                };
                Ok(has_ticket.then(|| queue.faults.issue(unsettled, records, gated)))
            },
        )
    }

    fn bind_gate(&self) -> Result<Arc<Bound>> {
        let gate = self
            .gate
            .get_or_init(|| self.utility("gate", include_str!("gate.wgsl")))
            .as_ref()
            .map_err(Clone::clone)?;
        self.bind(
            gate,
            &[
                Window::whole(&self.status),
                Window::whole(&self.gated_groups),
            ],
        )
    }

    /// Submits the batch, and waits if too much is running.
    pub(super) fn flush(&self, queue: &mut Queue) -> Result<()> {
        if queue.batch.commands.is_empty() {
            return Ok(());
        }
        self.or_abandon(queue, |queue| {
            let lose = |cause| self.context.lose(cause);
            let stamp = (queue.batch.passes() > 0)
                .then(|| self.stamp())
                .transpose()
                .map_err(lose)?;
            let first_slot = faults::slot(queue.unread);
            let slots = (queue.faults.next_ticket() - queue.unread) as usize;
            let receipt = self
                .add_receipt(&mut queue.receipts, &mut queue.batch, first_slot, slots)
                .map_err(lose)?;
            queue.unread = queue.faults.next_ticket();

            let cost = std::mem::take(&mut queue.batch.cost);
            let waiting_at = Instant::now();
            let submitted = self.context.catching(|| queue.batch.submit(self, stamp));
            let index = submitted.map_err(|cause| self.context.lose(cause))?;
            let index = index.ok_or_else(|| self.context.lose("it takes no more work"))?;
            queue.submissions += 1;
            let mark = Mark {
                number: queue.submissions,
                index,
            };
            let mapping = self.map_receipt(&receipt);
            queue.running.push_back(Submission {
                mark,
                receipt,
                mapping,
                cost,
                waiting_at,
            });
            while queue.running.len() > MAX_RUNNING {
                self.retire_oldest(queue, GLANCE)?;
            }
            Ok(())
        })
    }

    /// If `step` finds the device lost, fails all that is queued.
    fn or_abandon<T>(
        &self,
        queue: &mut Queue,
        step: impl FnOnce(&mut Queue) -> Result<T>,
    ) -> Result<T> {
        self.alive()
            .and_then(|()| step(queue))
            .inspect_err(|error| {
                queue.batch.clear();
                queue.running.clear();
                queue.faults.fail_all(error);
            })
    }

    /// Settles the launches of the oldest submission, if it is done within `timeout`.
    pub(super) fn retire_oldest(&self, queue: &mut Queue, timeout: Duration) -> Result<bool> {
        self.or_abandon(queue, |queue| {
            let Some(oldest) = queue.running.front() else {
                return Ok(false);
            };
            let now = Instant::now();
            if self.context.wait(&oldest.mark.index, Some(timeout))? {
                return self.retire(queue, oldest.mark.number).map(|()| true);
            }
            queue
                .running
                .iter_mut()
                .skip(1)
                .for_each(|later| later.waiting_at = now);
            Ok(false)
        })
    }

    fn retire(&self, queue: &mut Queue, done: u64) -> Result<()> {
        while let Some(submission) = queue
            .running
            .pop_front_if(|oldest| oldest.mark.number <= done)
        {
            let Submission {
                receipt,
                mapping,
                cost,
                waiting_at,
                ..
            } = submission;
            self.clock.observe(&cost, waiting_at.elapsed());
            self.redeem(&mut queue.receipts, receipt, &mapping, |slots| {
                queue.faults.settle(slots)
            })?;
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

    /// Waits for the work up to `mark`, and settles its launches. Other threads go on queueing
    /// meanwhile.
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
