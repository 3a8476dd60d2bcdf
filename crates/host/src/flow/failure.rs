//! Which launches can be fused without a fault doing more harm than it would one by one.
//!
//! A fused kernel stops as a whole, and poisons all that it writes. So whatever could stop it has
//! to reach each of those buffers anyway. Here `divide` could fault, which one by one would leave
//! `state` alone:
//!
//! ```text
//! step(&mut state); divide(&x, &mut out)      two groups
//! divide(&x, &mut t); step(&t, &mut state)    one group, as a fault would poison `t`, and through it `state`
//! ```

use super::queue::Step;
use crate::memory::{Outcomes, Storage};
use smallvec::SmallVec;
use std::sync::Arc;

/// The most launches in a group. Longer ones save little more, and take longer to compile.
pub(super) const MAX_STAGES: usize = 32;

/// A set of things that may fail: a bit for each stage, and above those, one for each launch that
/// is still running.
type Causes = u64;
const STAGE_CAUSES: Causes = (1 << MAX_STAGES) - 1;

/// A buffer that the stages take.
struct Taken<'a> {
    storage: &'a Arc<Storage>,
    /// What would have poisoned it by now.
    causes: Causes,
    is_written: bool,
}

#[derive(Default)]
struct Spread<'a> {
    buffers: SmallVec<[Taken<'a>; 8]>,
    /// The tickets of the running launches, in the order of their bits.
    running: SmallVec<[u64; 4]>,
    all: Causes,
    /// What would stop the first stage that can fault.
    stops_first_fault: Option<Causes>,
}

/// How many of `steps` can run as one, which is at least the first. `is_dead(storage, n)` says that
/// nothing sees a buffer after the first `n`.
pub(super) fn fail_together(
    steps: &[Step],
    can_fault: impl Fn(&Step) -> bool,
    is_dead: impl Fn(&Arc<Storage>, usize) -> bool,
) -> usize {
    let mut spread = Spread::default();
    let mut longest = 1;
    for (stage, step) in steps.iter().enumerate() {
        if spread.add(stage, step, can_fault(step)).is_none() {
            break;
        }
        let mut spared = spread
            .buffers
            .iter()
            .filter(|buffer| buffer.is_written && buffer.causes != spread.all);
        if spared.all(|buffer| is_dead(buffer.storage, stage + 1)) {
            longest = stage + 1;
        }
    }
    longest
}

impl<'a> Spread<'a> {
    /// Follows the poison through one more stage. `None` if no group can hold it along with the
    /// earlier ones.
    fn add(&mut self, stage: usize, step: &'a Step, can_fault: bool) -> Option<()> {
        let mut causes = 0;
        for operand in &step.operands {
            let earlier = self.take(&operand.storage)?.causes;
            if step.heals(operand) {
                // They would stop the fused kernel, though not this stage.
                self.all |= earlier;
            } else {
                causes |= earlier;
            }
        }
        if can_fault {
            // A kernel has one error to give, so no two failures may be able to happen side by
            // side.
            if self.all & STAGE_CAUSES & !causes != 0 {
                return None;
            }
            causes |= 1 << stage;
            self.stops_first_fault.get_or_insert(causes);
        }
        self.all |= causes;
        if self
            .stops_first_fault
            .is_some_and(|stops| self.all & !STAGE_CAUSES & !stops != 0)
        {
            return None;
        }
        for operand in step.operands.iter().filter(|operand| operand.writable) {
            let buffer = self.take(&operand.storage)?;
            buffer.causes = causes;
            buffer.is_written = true;
        }
        Some(())
    }

    /// `None` if the buffer is poisoned already, or waits for more launches than there are bits.
    fn take(&mut self, storage: &'a Arc<Storage>) -> Option<&mut Taken<'a>> {
        if let Some(at) = self
            .buffers
            .iter()
            .position(|buffer| Arc::ptr_eq(buffer.storage, storage))
        {
            return Some(&mut self.buffers[at]);
        }
        let mut unsettled = Outcomes::new();
        storage.health(&mut unsettled).ok()?;
        let mut causes = 0;
        for outcome in unsettled {
            let known = self
                .running
                .iter()
                .position(|&ticket| ticket == outcome.ticket);
            let at = known.unwrap_or(self.running.len());
            self.running
                .extend(known.is_none().then_some(outcome.ticket));
            causes |= Causes::checked_shl(1, (MAX_STAGES + at) as u32)?;
        }
        self.buffers.push(Taken {
            storage,
            causes,
            is_written: false,
        });
        self.buffers.last_mut()
    }
}
