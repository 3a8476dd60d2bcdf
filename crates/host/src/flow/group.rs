//! Finding the queued launches that can be fused, and running them.

use super::{
    failure,
    fused::Recipe,
    queue::{Operand, Step},
};
use crate::{
    Device, Error, Result,
    dispatch::{Argument, is_refusal, poison_outputs},
    memory::Storage,
};
use ambidex_core::{backend::Outcome, fusion::GroupBuffer, ir::BufferParam, ledger::Author};
use smallvec::SmallVec;
use std::sync::Arc;

/// Consecutive launches of one thread, on one grid, that meet only point by point and fail
/// together.
pub(super) struct Group<'a> {
    steps: &'a [Step],
    buffers: Vec<Shared<'a>>,
    /// For each operand of each step, its place in `buffers`.
    numbers: Vec<u32>,
    /// For each of `buffers`.
    facts: Vec<GroupBuffer>,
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
    /// The longest group at the start of `steps`. `is_used_after(storage, n)` says that a step
    /// after the first `n` takes a buffer.
    pub fn leading(
        steps: &'a [Step],
        is_used_after: impl Fn(&Arc<Storage>, usize) -> bool,
    ) -> Self {
        let is_dead = |storage: &Arc<Storage>, len: usize| {
            !is_used_after(storage, len) && storage.is_abandoned()
        };
        let mut group = Self::meeting_by_point(steps);
        let len = if group.len() == 1 {
            1
        } else {
            failure::fail_together(group.steps, is_dead)
        };
        if len < group.len() {
            group = Self::meeting_by_point(&steps[..len]);
        }
        let facts = group.buffers.iter().map(
            |Shared {
                 operand, per_point, ..
             }| GroupBuffer {
                zeroed: *per_point && !operand.storage.is_allocated(),
                dead: *per_point && is_dead(&operand.storage, len),
            },
        );
        group.facts = facts.collect();
        group
    }

    fn meeting_by_point(steps: &'a [Step]) -> Self {
        let mut group = Self {
            steps: &[],
            buffers: Vec::new(),
            numbers: Vec::new(),
            facts: Vec::new(),
        };
        for (index, step) in steps.iter().enumerate() {
            if index > 0 && !group.accepts(step) {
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

    fn accepts(&self, step: &Step) -> bool {
        let first = &self.steps[0];
        let alike = matches!(
            (&first.kernel.fusible, &step.kernel.fusible),
            (Some(first), Some(next)) if first.fast_math == next.fast_math
        );
        let independent = |(operand, param): (&Operand, &BufferParam)| {
            let mut hazards = self
                .buffers
                .iter()
                .filter(|shared| shared.written || operand.writable);
            hazards.all(|shared| {
                !shared.operand.overlaps(operand) || (param.per_point && shared.is(operand, param))
            })
        };
        alike
            && first.thread == step.thread
            && first.domain == step.domain
            && step
                .operands
                .iter()
                .zip(&step.kernel.buffers)
                .all(independent)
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
        let launched = match self.steps {
            [step] => {
                // Alone, a launch gains only if a temporary then needs no memory.
                let saves_memory = step.kernel.fusible.is_some()
                    && self.facts.iter().any(|it| it.zeroed && it.dead);
                match saves_memory.then(|| self.run_fused(device)) {
                    Some(fused) if !is_refusal(&fused) => fused,
                    _ => step.run(device),
                }
            }
            _ => match self.run_fused(device) {
                fused if is_refusal(&fused) => return Err(TooLarge),
                fused => fused,
            },
        };
        match launched {
            Ok(None) => {}
            Ok(Some(outcome)) => device.shared.ledger.follow(outcome, author.clone()),
            Err(error) => self.fail(device, author, error),
        }
        Ok(())
    }

    fn run_fused(&self, device: &Device) -> Result<Option<Outcome>> {
        let kernels = self.steps.iter().map(|step| &step.kernel).collect();
        let recipe = Recipe {
            kernels,
            numbers: &self.numbers,
            facts: &self.facts,
        };
        let fused = device.shared.flows.fused.get(device, &recipe)?;
        let mut args = vec![0; fused.kernel.args_size];
        for (step, &offset) in self.steps.iter().zip(&fused.arg_offsets) {
            args[offset as usize..][..step.args.len()].copy_from_slice(&step.args);
        }
        let buffers: SmallVec<[_; 8]> = fused
            .order
            .iter()
            .map(|&at| self.buffers[at as usize].argument())
            .collect();
        // SAFETY: each step was checked, `accepts` keeps written buffers apart, and whatever would
        // conflict with the steps waits for the flush to end.
        unsafe { device.dispatch(&fused.kernel, &self.steps[0].domain, &args, &buffers) }
    }

    /// Their `run` has said `Ok`, so even a refusal poisons the steps' outputs.
    pub fn fail(&self, device: &Device, author: &Author, error: Error) {
        poison_outputs(
            &self
                .buffers
                .iter()
                .map(Shared::argument)
                .collect::<Vec<_>>(),
            &error,
        );
        device.shared.ledger.owe(error, author.clone());
    }
}

impl Shared<'_> {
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

    fn argument(&self) -> Argument<'_> {
        Argument {
            writable: self.written,
            ..self.operand.argument()
        }
    }
}
