//! Finding the queued launches that can be fused, and running them.

use super::{
    ahead::Ahead,
    failure,
    fused::Recipe,
    queue::{Operand, Step},
    report::Obstacle,
};
use crate::{
    Device, Result,
    dispatch::{Argument, Loaded, is_refusal},
    memory::Storage,
};
use ambidex_core::{
    Domain, backend::Outcome, fusion::GroupBuffer, ir::BufferParam, ledger::Author,
};
use std::{borrow::Cow, sync::Arc};

/// A smaller buffer is cleared in less time than it takes to look for other code.
const MIN_BYTES_TO_SAVE_CLEARING: usize = 1 << 20;

/// Consecutive launches of one thread, on one grid, that meet only point by point and fail
/// together.
pub(super) struct Group<'a> {
    steps: &'a [Step],
    buffers: Vec<Shared<'a>>,
    /// For each operand of each step, its place in `buffers`.
    numbers: Vec<u32>,
    /// For each of `buffers`.
    facts: Vec<GroupBuffer>,
    /// Why the next step is not among them.
    pub end: Obstacle,
}

/// A group whose fused kernel passes a limit that its parts may not. Nothing has run.
pub(super) struct TooLarge;

/// One range of memory, as the steps of a group use it.
struct Shared<'a> {
    operand: &'a Operand,
    per_point: bool,
    written: bool,
}

impl<'a> Group<'a> {
    /// The longest group of up to `most` steps. `is_zeroed` says that a buffer is all zeros when
    /// they begin.
    pub fn leading(
        ahead: Ahead<'a>,
        most: usize,
        is_zeroed: impl Fn(&Arc<Storage>) -> bool,
    ) -> Self {
        let is_dead = |storage: &Arc<Storage>, len: usize| ahead.after(len).has_dropped(storage);
        let can_fault = |step: &Step| step.kernel.executable.can_fault();
        let mut group = Self::meeting_by_point(ahead.steps, most);
        let len = if group.len() == 1 {
            1
        } else {
            failure::fail_together(group.steps, can_fault, is_dead)
        };
        if len < group.len() {
            group = Self::meeting_by_point(ahead.steps, len);
            group.end = Obstacle::Fault;
        }
        group.with_facts(ahead, is_zeroed)
    }

    /// Like `leading`, but the steps need not fail together.
    pub fn ignoring_faults(
        ahead: Ahead<'a>,
        most: usize,
        is_zeroed: impl Fn(&Arc<Storage>) -> bool,
    ) -> Self {
        Self::meeting_by_point(ahead.steps, most).with_facts(ahead, is_zeroed)
    }

    fn with_facts(mut self, ahead: Ahead<'_>, is_zeroed: impl Fn(&Arc<Storage>) -> bool) -> Self {
        let after = ahead.after(self.len());
        let facts = self.buffers.iter().map(|shared| GroupBuffer {
            zeroed: shared.per_point && is_zeroed(&shared.operand.storage),
            dead: shared.per_point && after.has_dropped(&shared.operand.storage),
        });
        self.facts = facts.collect();
        self
    }

    fn meeting_by_point(steps: &'a [Step], most: usize) -> Self {
        let mut group = Self {
            steps: &[],
            buffers: Vec::new(),
            numbers: Vec::new(),
            facts: Vec::new(),
            end: Obstacle::End,
        };
        for (index, step) in steps.iter().enumerate() {
            let obstacle = match index {
                0 => None,
                _ if index == most => Some(Obstacle::Length),
                _ => group.obstacle_to(step),
            };
            if let Some(obstacle) = obstacle {
                group.end = obstacle;
                break;
            }
            group.steps = &steps[..=index];
            step.operands
                .iter()
                .zip(&step.kernel.buffers)
                .for_each(|(operand, param)| group.add(operand, param));
        }
        group
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    fn obstacle_to(&self, step: &Step) -> Option<Obstacle> {
        let first = &self.steps[0];
        let (Some(known), Some(next)) = (&first.kernel.fusible, &step.kernel.fusible) else {
            return Some(Obstacle::Unfusible);
        };
        let independent = |(operand, param): (&Operand, &BufferParam)| {
            let mut hazards = self
                .buffers
                .iter()
                .filter(|shared| shared.written || operand.writable);
            hazards.all(|shared| {
                !shared.operand.overlaps(operand) || (param.per_point && shared.is(operand, param))
            })
        };
        let mut operands = step.operands.iter().zip(&step.kernel.buffers);
        if known.fast_math != next.fast_math {
            Some(Obstacle::FastMath)
        } else if first.thread != step.thread {
            Some(Obstacle::Thread)
        } else if first.domain != step.domain {
            Some(Obstacle::Grid)
        } else {
            (!operands.all(independent)).then_some(Obstacle::Meets)
        }
    }

    fn add(&mut self, operand: &'a Operand, param: &BufferParam) {
        let number = self
            .buffers
            .iter()
            .position(|shared| shared.is(operand, param))
            .unwrap_or_else(|| {
                self.buffers.push(Shared {
                    operand,
                    per_point: param.per_point,
                    written: false,
                });
                self.buffers.len() - 1
            });
        self.buffers[number].written |= operand.writable;
        self.numbers.push(number as u32);
    }

    /// Runs the steps. Any failure is owed to `author`.
    pub fn run(&self, device: &Device, author: &Author) -> Result<(), TooLarge> {
        // SAFETY: each step was checked, `obstacle_to` keeps written buffers apart, and whatever would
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
        step.kernel.fusible.is_some() && step.operands.iter().enumerate().any(gains)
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
        };
        let fused = device.shared.flows.fused.get(device, &recipe)?;
        let mut args = vec![0; fused.kernel.args_size];
        for (step, &offset) in self.steps.iter().zip(&fused.arg_offsets) {
            args[offset as usize..][..step.args.len()].copy_from_slice(&step.args);
        }
        let buffers = fused.order.iter().map(|&at| &self.buffers[at as usize]);
        Ok(Call {
            kernel: Cow::Owned(fused.kernel.clone()),
            domain: &self.steps[0].domain,
            args: args.into(),
            buffers: buffers.map(Shared::argument).collect(),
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

impl<'a> Shared<'a> {
    fn is(&self, operand: &Operand, param: &BufferParam) -> bool {
        let known = self.operand;
        let is_same_range = Arc::ptr_eq(&known.storage, &operand.storage)
            && known.offset == operand.offset
            && known.bytes == operand.bytes;
        // A whole buffer that is written belongs to one parameter.
        let can_share = self.per_point || !(self.written || operand.writable);
        // The passes take all accesses to one parameter to be of one type of element.
        is_same_range && self.per_point == param.per_point && can_share && !known.storage.is_cast()
    }

    fn argument(&self) -> Argument<'a> {
        Argument {
            writable: self.written,
            ..self.operand.argument()
        }
    }
}
