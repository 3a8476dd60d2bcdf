//! The steps of a queue that have yet to run, and what they will do with each buffer.

use super::queue::{Operand, Step};
use crate::memory::Storage;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// How many steps are searched for a buffer's next use.
const HORIZON: usize = 16;

/// For each buffer, the place in a queue of the last step that takes it.
pub(super) struct LastUses(FxHashMap<*const Storage, usize>);

impl LastUses {
    pub fn of<'a>(steps: impl Iterator<Item = &'a Step>) -> Self {
        let mut places = FxHashMap::default();
        for (at, step) in steps.enumerate() {
            places.extend(
                step.operands
                    .iter()
                    .map(|it| (Arc::as_ptr(&it.storage), at)),
            );
        }
        Self(places)
    }

    /// Whether a step from this place on takes the buffer.
    pub fn reaches(&self, storage: &Arc<Storage>, place: usize) -> bool {
        self.0[&Arc::as_ptr(storage)] >= place
    }
}

#[derive(Clone, Copy)]
pub(super) struct Ahead<'a> {
    pub steps: &'a [Step],
    pub last_uses: &'a LastUses,
    /// Of the first of `steps`, in the queue.
    pub place: usize,
}

impl Ahead<'_> {
    /// What is left after `count` steps.
    pub fn after(self, count: usize) -> Self {
        Self {
            steps: &self.steps[count..],
            place: self.place + count,
            ..self
        }
    }

    /// Whether nothing can see the buffer any more, not even its poison.
    pub fn has_dropped(self, storage: &Arc<Storage>) -> bool {
        !self.last_uses.reaches(storage, self.place) && storage.is_abandoned()
    }

    /// Whether anything may read what the buffer holds before these steps.
    pub fn may_read(self, storage: &Arc<Storage>) -> bool {
        let is_it = |operand: &Operand| Arc::ptr_eq(&operand.storage, storage);
        let mut near = self.steps.iter().take(HORIZON);
        let Some(next) = near.find(|step| step.operands.iter().any(is_it)) else {
            return !self.has_dropped(storage);
        };
        // A launch that does not set all that it overwrites has failed, and poisons it.
        let overwrites = |(number, operand): (usize, &Operand)| {
            is_it(operand) && operand.range().is_whole() && next.kernel.overwrites[number]
        };
        !next.operands.iter().enumerate().any(overwrites)
    }
}
