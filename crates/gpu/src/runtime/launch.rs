//! Queues the dispatches of one launch, so that it fails if a launch whose output it takes does.
//!
//! The host may not know yet whether that one failed. Usually the launch runs anyway, and is marked
//! as failed when both are settled. Where running on bad data would show, each dispatch goes behind
//! a *gate*: a small shader (`gate.wgsl`) that reads the earlier launches' status slots, and gives
//! the dispatch no workgroups if one is set.

use super::{
    BindingWindow, Bound, Gpu,
    batch::{Command, Groups},
    faults::{self, SLOT_BYTES},
    pace::{BUDGET, Cost, NEGLIGIBLE},
    queue::WorkQueue,
};
use crate::{params::Words, records::Records, wgsl::SLOT_WORDS};
use ambidex_core::{Error, Result, backend::Outcome};
use std::sync::{Arc, OnceLock};

/// How many earlier launches one dispatch of the gate looks at.
const GATE_INPUTS: usize = 4;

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
    pub seams: Seams,
}

/// The copies around a dispatch whose bytes lie in several segments.
#[derive(Default)]
pub(crate) struct Seams {
    pub before: Vec<Command>,
    pub after: Vec<Command>,
}

struct Gate {
    bound: Arc<Bound>,
    /// The status slots that it looks at.
    witnesses: Vec<usize>,
}

/// The outcome of a launch that never reached the queue.
fn failed(error: Error) -> Outcome {
    Outcome {
        ticket: u64::MAX,
        result: Arc::new(OnceLock::from(Err(error))),
    }
}

impl Gpu {
    /// Queues the dispatches of a launch, which fails if one of `after` does. `records` is given if
    /// it may fault. A launch that cannot fail has no outcome.
    pub(crate) fn launch(
        &self,
        dispatches: impl IntoIterator<Item = Dispatch>,
        after: &[Outcome],
        records: Option<Records>,
        exposure: Exposure,
        cost: Cost,
    ) -> Result<Option<Outcome>> {
        let is_gated = exposure != Exposure::Hidden && !after.is_empty();
        // This may compile, so it comes before the lock.
        let bound_gate = is_gated.then(|| self.bind_gate()).transpose()?;
        let is_urgent = exposure == Exposure::Shared || matches!(cost, Cost::Unknown { .. });
        self.enqueue(is_urgent, |queue| {
            // This may settle launches, so it comes before `after` is looked at.
            self.make_time(queue, &cost)?;
            if let Some(error) = faults::first_failure(after) {
                return Ok(Some(failed(error)));
            }
            let mut gate = None;
            if let Some(bound) = bound_gate {
                match queue.faults.witnesses(after) {
                    Err(error) => return Ok(Some(failed(error))),
                    Ok(witnesses) if witnesses.is_empty() => {}
                    Ok(witnesses) => gate = Some(Gate { bound, witnesses }),
                }
            }
            let is_unsettled = |earlier: &&Outcome| earlier.result.get().is_none();
            let unsettled = after.iter().filter(is_unsettled).cloned().collect();

            // The ticket is issued last. If a full batch is submitted between two dispatches, its
            // receipt must not settle the launch.
            let may_fail = records.is_some() || !after.is_empty();
            let slot = faults::slot(queue.faults.next_ticket());
            if may_fail && queue.faults.take_dirty() {
                queue.batch.commands.push(Command::Clear {
                    buffer: self.status.buffer.clone(),
                    offset: slot * SLOT_BYTES,
                    bytes: 4,
                });
            }
            for dispatch in dispatches {
                self.add_dispatch(queue, dispatch, slot, gate.as_ref())?;
            }
            queue.batch.cost = match (cost, &queue.batch.cost) {
                (Cost::About(own), Cost::About(earlier)) => Cost::About(own + *earlier),
                (cost, _) => cost,
            };
            Ok(may_fail.then(|| queue.faults.issue(unsettled, records, is_gated)))
        })
    }

    /// Submits the batch if a launch of this cost would take it past the budget, or has to be timed
    /// alone.
    fn make_time(&self, queue: &mut WorkQueue, cost: &Cost) -> Result<()> {
        let fits = match (&queue.batch.cost, cost) {
            (Cost::About(earlier), Cost::About(own)) => *earlier + *own <= BUDGET,
            (Cost::About(earlier), Cost::Unknown { .. }) => *earlier <= NEGLIGIBLE,
            (Cost::Unknown { .. }, _) => false,
        };
        if fits { Ok(()) } else { self.flush(queue) }
    }

    /// `slot` is the launch's own in the status buffer.
    fn add_dispatch(
        &self,
        queue: &mut WorkQueue,
        mut dispatch: Dispatch,
        slot: usize,
        gate: Option<&Gate>,
    ) -> Result<()> {
        queue.batch.commands.extend(dispatch.seams.before);
        if let Some(at) = dispatch.status_word {
            dispatch.params[at] |= slot as u32;
        }
        let mut groups = Groups::Count(dispatch.groups);
        if let Some(gate) = gate {
            self.add_gate(queue, gate, slot, dispatch.groups)?;
            groups = Groups::Gated;
        }
        self.dispatch(queue, dispatch.bound, &dispatch.params, groups)?;
        queue.batch.commands.extend(dispatch.seams.after);
        Ok(())
    }

    /// Each dispatch of the gate passes what it has seen to the next, in the launch's own slot.
    fn add_gate(
        &self,
        queue: &mut WorkQueue,
        gate: &Gate,
        slot: usize,
        groups: [u32; 3],
    ) -> Result<()> {
        let first_word = |slot: usize| (slot * SLOT_WORDS) as u32;
        for witnesses in gate.witnesses.chunks(GATE_INPUTS) {
            // The inputs, the workgroups and the own slot, which also stands in for spare inputs.
            let mut params = [first_word(slot); 8];
            for (input, &witness) in params.iter_mut().zip(witnesses) {
                *input = first_word(witness);
            }
            params[GATE_INPUTS..][..3].copy_from_slice(&groups);
            self.dispatch(queue, gate.bound.clone(), &params, Groups::Count([1; 3]))?;
        }
        Ok(())
    }

    fn bind_gate(&self) -> Result<Arc<Bound>> {
        let gate = self
            .gate
            .get_or_init(|| self.utility("gate", 2, include_str!("gate.wgsl")))
            .as_ref()
            .map_err(Clone::clone)?;
        self.bind(
            gate,
            &[
                BindingWindow::whole(&self.status),
                BindingWindow::whole(&self.gated_groups),
            ],
        )
    }
}
