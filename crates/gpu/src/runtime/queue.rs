//! The order of work, under one lock.
//!
//! ```text
//! enqueue → batch → flush → running → retire → its launches are settled
//! ```
//!
//! Any thread that holds the lock may take any of these steps. If one finds the device lost, all
//! that is queued fails with that error.

use super::{
    Bound, Gpu,
    batch::{Batch, Command, Groups, MAX_COMMANDS},
    context::MapRequest,
    faults::{self, Faults, SLOTS},
    pace::Cost,
    receipt::{Receipt, Receipts},
};
use ambidex_core::Result;
use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

/// A producer that is this many submissions ahead of the GPU waits.
const MAX_RUNNING: usize = 14;
// No status slot is used again before it is read. Two more batches may be on their way in.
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
pub(super) struct WorkQueue {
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
    pub mark: QueueMark,
    receipt: Receipt,
    mapping: MapRequest,
    cost: Cost,
    /// It did not start before this.
    waiting_at: Instant,
}

/// A point in the queue.
#[derive(Clone)]
pub(super) struct QueueMark {
    number: u64,
    index: wgpu::SubmissionIndex,
}

impl WorkQueue {
    /// How many commands make the batch full.
    fn batch_len(&self) -> usize {
        let most_doublings = (MAX_COMMANDS / FIRST_COMMANDS).ilog2();
        let since_wait = self.submissions - self.awaited;
        FIRST_COMMANDS << since_wait.min(most_doublings.into())
    }
}

impl Gpu {
    /// Lets `add` put commands in the batch, and submits it if it is full or `urgent`.
    pub(super) fn enqueue<T>(
        &self,
        urgent: bool,
        add: impl FnOnce(&mut WorkQueue) -> Result<T>,
    ) -> Result<T> {
        self.alive()?;
        let mut queue = self.queue.lock();
        let value = add(&mut queue)?;
        if urgent || queue.batch.commands.len() >= queue.batch_len() {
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

    /// Submits the batch if its data buffer cannot take so many more bytes.
    pub(super) fn make_room(&self, queue: &mut WorkQueue, data_bytes: usize) -> Result<()> {
        if queue.batch.has_room(data_bytes) {
            Ok(())
        } else {
            self.flush(queue)
        }
    }

    pub(super) fn dispatch(
        &self,
        queue: &mut WorkQueue,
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

    /// Submits the batch, and waits if too much is running.
    pub(super) fn flush(&self, queue: &mut WorkQueue) -> Result<()> {
        if queue.batch.commands.is_empty() {
            return Ok(());
        }
        self.or_abandon(queue, |queue| {
            self.submit_batch(queue)?;
            // Waiting with the lock held holds back every producer.
            while queue.running.len() > MAX_RUNNING {
                self.retire_oldest(queue, GLANCE)?;
            }
            Ok(())
        })
    }

    /// The batch holds work of launches that have already returned `Ok`, so any failure here loses
    /// the device.
    fn submit_batch(&self, queue: &mut WorkQueue) -> Result<()> {
        let lose = |cause| self.context.lose(cause);
        let has_passes = queue.batch.passes() > 0;
        let stamp = has_passes.then(|| self.stamp()).transpose().map_err(lose)?;

        // The receipt brings back the slot of each ticket since the last batch.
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
        let mark = QueueMark {
            number: queue.submissions,
            index,
        };
        // Asked for now, the receipt is mapped as soon as the batch is done.
        let mapping = self.map_receipt(&receipt);
        queue.running.push_back(Submission {
            mark,
            receipt,
            mapping,
            cost,
            waiting_at,
        });
        Ok(())
    }

    /// If `step` finds the device lost, fails all that is queued.
    fn or_abandon<T>(
        &self,
        queue: &mut WorkQueue,
        step: impl FnOnce(&mut WorkQueue) -> Result<T>,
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
    pub(super) fn retire_oldest(&self, queue: &mut WorkQueue, timeout: Duration) -> Result<bool> {
        self.or_abandon(queue, |queue| {
            let Some(oldest) = queue.running.front() else {
                return Ok(false);
            };
            let now = Instant::now();
            if self.context.wait(&oldest.mark.index, Some(timeout))? {
                return self.retire(queue, oldest.mark.number).map(|()| true);
            }
            // The oldest was still running, so the others had not begun.
            for later in queue.running.iter_mut().skip(1) {
                later.waiting_at = now;
            }
            Ok(false)
        })
    }

    /// Settles the launches of the submissions up to number `done`.
    fn retire(&self, queue: &mut WorkQueue, done: u64) -> Result<()> {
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
    pub(super) fn submit(&self) -> Result<Option<QueueMark>> {
        let mut queue = self.queue.lock();
        self.flush(&mut queue)?;
        queue.awaited = queue.submissions;
        Ok(queue.running.back().map(|last| last.mark.clone()))
    }

    /// Waits for the work up to `mark`, and settles its launches. Other threads go on queueing
    /// meanwhile.
    pub(super) fn wait(&self, mark: Option<&QueueMark>) -> Result<()> {
        let done = match mark {
            Some(mark) => self.spin_then_wait(mark).map(|()| mark.number),
            // There is nothing to retire, but a lost device still has to show.
            None => self.context.poll(wgpu::PollType::Poll).map(|_| 0),
        };
        self.or_abandon(&mut self.queue.lock(), |queue| self.retire(queue, done?))
    }

    fn spin_then_wait(&self, mark: &QueueMark) -> Result<()> {
        let start = Instant::now();
        // A software adapter needs the core for the work itself.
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
