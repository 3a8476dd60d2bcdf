//! Launches that may fail. Each has a ticket, and with it a slot in the status buffer, which is
//! read back at the end of its batch.
//!
//! Tickets count up, and the slots are a ring. A launch is *settled* when its outcome has a result,
//! and launches are settled in the order of their tickets.

use crate::{records::Records, wgsl::SLOT_WORDS};
use ambidex_core::{Error, Result, backend::Outcome, contain};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::{
    collections::VecDeque,
    sync::{Arc, OnceLock},
};

/// More than the launches that can be unsettled at once.
pub(super) const SLOTS: usize = 2048;
pub(super) const SLOT_BYTES: usize = 4 * SLOT_WORDS;
pub(super) const STATUS_BYTES: usize = SLOTS * SLOT_BYTES;

struct Unsettled {
    result: Arc<OnceLock<Result<()>>>,
    after: SmallVec<[Outcome; 2]>,
    records: Option<Records>,
    /// Whether its slot will show the failure of an earlier launch too.
    gated: bool,
}

#[derive(Default)]
pub(super) struct Faults {
    /// The ticket of the first in `unsettled`.
    first: u64,
    unsettled: VecDeque<Unsettled>,
    /// Slots that still say that a launch failed. They are cleared when they are next used.
    dirty: FxHashSet<usize>,
}

pub(super) fn slot(ticket: u64) -> usize {
    (ticket % SLOTS as u64) as usize
}

/// The error of the first of `outcomes` that is known to have failed.
pub(super) fn first_failure(outcomes: &[Outcome]) -> Option<Error> {
    outcomes
        .iter()
        .find_map(|outcome| outcome.result.get()?.clone().err())
}

impl Faults {
    pub fn next_ticket(&self) -> u64 {
        self.first + self.unsettled.len() as u64
    }

    /// Whether the next ticket's slot has to be cleared.
    pub fn take_dirty(&mut self) -> bool {
        self.dirty.remove(&slot(self.next_ticket()))
    }

    /// The slots that will show whether any of `after` failed, or an error that one is already sure
    /// to end with.
    pub fn witnesses(&self, after: &[Outcome]) -> Result<Vec<usize>> {
        let mut slots = Vec::new();
        let mut seen = FxHashSet::default();
        let mut unseen = Vec::from_iter(after);
        while let Some(outcome) = unseen.pop() {
            if let Some(result) = outcome.result.get() {
                result.clone()?;
            } else if seen.insert(outcome.ticket) {
                let launch = &self.unsettled[(outcome.ticket - self.first) as usize];
                if launch.gated || launch.records.is_some() {
                    slots.push(slot(outcome.ticket));
                }
                // Without a gate, its slot says nothing of the launches before it.
                if !launch.gated {
                    unseen.extend(&launch.after);
                }
            }
        }
        Ok(slots)
    }

    /// Gives the next ticket to a launch that takes the results of `after`.
    pub fn issue(
        &mut self,
        after: SmallVec<[Outcome; 2]>,
        records: Option<Records>,
        gated: bool,
    ) -> Outcome {
        let outcome = Outcome {
            ticket: self.next_ticket(),
            result: Arc::default(),
        };
        self.unsettled.push_back(Unsettled {
            result: outcome.result.clone(),
            after,
            records,
            gated,
        });
        outcome
    }

    /// Settles the oldest launches, one for each slot in `slots`.
    pub fn settle(&mut self, slots: &[u32]) {
        for words in slots.chunks_exact(SLOT_WORDS) {
            let Some(launch) = self.unsettled.pop_front() else {
                return;
            };
            let failed = words[0] != 0;
            if failed {
                self.dirty.insert(slot(self.first));
            }
            self.first += 1;
            // An earlier failure is the cause, even if this launch then faulted on the bad data.
            let result = match (first_failure(&launch.after), launch.records) {
                (Some(earlier), _) => Err(earlier),
                (None, Some(records)) if failed => contain(|| Err(records.fault(&words[1..]))),
                _ => Ok(()),
            };
            _ = launch.result.set(result);
        }
    }

    pub fn fail_all(&mut self, error: &Error) {
        self.first = self.next_ticket();
        for launch in self.unsettled.drain(..) {
            _ = launch.result.set(Err(error.clone()));
        }
    }

    pub fn are_all_known(&self) -> bool {
        self.unsettled.is_empty()
    }
}
