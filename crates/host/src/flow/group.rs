//! Running queued launches that can be joined, and that fail together, as one.

use super::{
    ahead::Ahead,
    failure,
    fused::Recipe,
    joining::{self, Members},
    queue::{Operand, Step},
    report::Obstacle,
};
use crate::{
    Device, Result,
    dispatch::{Argument, Loaded, is_refusal},
    memory::Storage,
};
use ambidex_core::{Domain, backend::Outcome, fusion::GroupBuffer, ledger::Author};
use std::{borrow::Cow, ops::Deref, sync::Arc};

/// A smaller buffer is cleared in less time than it takes to look for other code.
const MIN_BYTES_TO_SAVE_CLEARING: usize = 1 << 20;

/// Consecutive launches of one thread that run as one kernel.
pub(super) struct Group<'a> {
    members: Members<'a>,
    /// For each of the members' buffers.
    facts: Vec<GroupBuffer>,
}

/// A group whose fused kernel passes a limit that its parts may not. Nothing has run.
pub(super) struct TooLarge;

impl<'a> Deref for Group<'a> {
    type Target = Members<'a>;

    fn deref(&self) -> &Members<'a> {
        &self.members
    }
}

impl<'a> Group<'a> {
    /// The longest group of up to `most` steps.
    pub fn leading(device: &Device, ahead: Ahead<'a>, most: usize) -> Self {
        let with_tiles = joining::fuses_tiles(device);
        let mut members = Members::leading(ahead.steps, most, with_tiles);
        if members.steps.len() > 1 {
            let is_dead = |storage: &Arc<_>, len| ahead.after(len).has_dropped(storage);
            let len = failure::fail_together(members.steps, Step::may_fault, is_dead);
            if len < members.steps.len() {
                members = Members::leading(ahead.steps, len, with_tiles);
                members.end = Obstacle::Fault;
            }
        }
        Self::new(members, ahead, |storage| !storage.is_allocated())
    }

    /// Like `leading`, for a link of a chain: the steps meet point by point, and need not fail
    /// together. `is_zeroed` says that a buffer is all zeros when they begin.
    pub fn for_link(
        ahead: Ahead<'a>,
        most: usize,
        is_zeroed: impl Fn(&Arc<Storage>) -> bool,
    ) -> Self {
        Self::new(Members::leading(ahead.steps, most, false), ahead, is_zeroed)
    }

    fn new(
        members: Members<'a>,
        ahead: Ahead<'_>,
        is_zeroed: impl Fn(&Arc<Storage>) -> bool,
    ) -> Self {
        let after = ahead.after(members.steps.len());
        let facts = members.buffers.iter().map(|shared| GroupBuffer {
            zeroed: shared.per_point && is_zeroed(&shared.operand.storage),
            dead: shared.per_point && after.has_dropped(&shared.operand.storage),
        });
        Self {
            facts: facts.collect(),
            members,
        }
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// Runs the steps. Any failure is owed to `author`.
    pub fn run(&self, device: &Device, author: &Author) -> Result<(), TooLarge> {
        if let [step] = self.steps
            && let Some(transfer) = step.transfer
        {
            // SAFETY: the step was checked, and whatever would conflict waits for the flush to end.
            let result = unsafe { transfer(step) };
            conclude(self.steps, device, author, result.map(|()| None));
            return Ok(());
        }
        // SAFETY: each step was checked, `Members` keeps written buffers apart, and whatever would
        // conflict with the steps waits for the flush to end.
        let dispatch = |call: Call<'_>| unsafe {
            device.dispatch(&call.kernel, call.domain, &call.args, &call.buffers)
        };
        let mut launched = self.call(device).and_then(dispatch);
        if is_refusal(&launched) && self.is_fused() {
            let [step] = self.steps else {
                return Err(TooLarge);
            };
            launched = dispatch(Call::of(step));
        }
        conclude(self.steps, device, author, launched);
        Ok(())
    }

    fn is_fused(&self) -> bool {
        let [step] = self.steps else { return true };
        // Alone, a launch gains if a temporary then needs no memory. It gains too if it then writes the
        // zeros that it would have left, which saves clearing a large buffer first.
        let gains = |(number, operand): (usize, &Operand)| {
            let facts = self.facts[self.numbers[number] as usize];
            let is_worth_it = operand.writable && operand.bytes >= MIN_BYTES_TO_SAVE_CLEARING;
            facts.zeroed && (facts.dead || is_worth_it && !step.kernel.overwrites[number])
        };
        let is_fusible = step.kernel.fusible.is_some() && !step.kernel.cooperative;
        is_fusible && step.operands.iter().enumerate().any(gains)
    }

    /// The one launch that does the work of the steps.
    pub fn call(&self, device: &Device) -> Result<Call<'a>> {
        if !self.is_fused() {
            return Ok(Call::of(&self.steps[0]));
        }
        let recipe = Recipe {
            kernels: self.steps.iter().map(|step| &step.kernel).collect(),
            numbers: &self.numbers,
            facts: &self.facts,
            joining: self.joining,
        };
        let fused = device.shared.flows.fused.get(device, &recipe)?;
        let mut args = vec![0; fused.kernel.args_size];
        for (step, &offset) in self.steps.iter().zip(&fused.arg_offsets) {
            args[offset as usize..][..step.args.len()].copy_from_slice(&step.args);
        }
        let argument = |&at: &u32| {
            let shared = &self.buffers[at as usize];
            Argument {
                writable: shared.written,
                ..shared.operand.argument()
            }
        };
        Ok(Call {
            kernel: Cow::Owned(fused.kernel.clone()),
            domain: self.domain,
            args: args.into(),
            buffers: fused.order.iter().map(argument).collect(),
        })
    }
}

/// A launch that is ready for the back end.
pub(super) struct Call<'a> {
    pub kernel: Cow<'a, Arc<Loaded>>,
    pub domain: &'a Domain,
    pub args: Cow<'a, [u8]>,
    /// The kernel's own, and then any that only carry poison.
    pub buffers: Vec<Argument<'a>>,
}

// SAFETY: only an argument in host memory holds a pointer, and no queued launch has one.
unsafe impl Sync for Call<'_> {}

impl<'a> Call<'a> {
    fn of(step: &'a Step) -> Self {
        Self {
            kernel: Cow::Borrowed(&step.kernel),
            domain: &step.domain,
            args: Cow::Borrowed(&step.args),
            buffers: step.operands.iter().map(Operand::argument).collect(),
        }
    }
}

/// Owes `author` any failure of steps that have run as one.
pub(super) fn conclude(
    steps: &[Step],
    device: &Device,
    author: &Author,
    launched: Result<Option<Outcome>>,
) {
    match launched {
        Ok(None) => {}
        Ok(Some(outcome)) => device.shared.ledger.follow(outcome, author.clone()),
        Err(error) => {
            // Their `run` has said `Ok`, so even a refusal poisons their outputs.
            let operands = steps.iter().flat_map(|step| &step.operands);
            for output in operands.filter(|operand| operand.writable) {
                output.storage.poison(&error);
            }
            device.shared.ledger.owe(error, author.clone());
        }
    }
}
