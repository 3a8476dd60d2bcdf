//! Finding the queued launches that can be fused, and running them.

use super::{
    fused::Plan,
    queue::{Operand, Step},
};
use crate::{
    Device, ErrorKind, Result,
    buffer::Storage,
    launch::{Argument, poison_outputs},
};
use ambidex_core::{fusion::GroupBuffer, ir::BufferParam};
use smallvec::SmallVec;
use std::sync::Arc;

/// Longer groups save little more, and take longer to compile.
const MAX_STAGES: usize = 32;

/// Consecutive launches on one grid that meet only point by point.
pub(super) struct Group<'a> {
    steps: &'a [Step],
    buffers: Vec<Shared<'a>>,
    /// For each operand of each step, its place in `buffers`.
    numbers: Vec<u32>,
}

/// One range of memory, as the steps of a group use it.
struct Shared<'a> {
    operand: &'a Operand,
    per_point: bool,
    written: bool,
}

impl<'a> Group<'a> {
    /// The longest group at the start of `steps`.
    pub fn leading(steps: &'a [Step]) -> Self {
        let mut group = Self { steps: &[], buffers: Vec::new(), numbers: Vec::new() };
        for (index, step) in steps.iter().enumerate().take(MAX_STAGES) {
            if index > 0 && !group.accepts(step) {
                break;
            }
            group.steps = &steps[..=index];
            step.operands.iter().zip(&step.kernel.buffers).for_each(|(operand, param)| group.add(operand, param));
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
            let mut hazards = self.buffers.iter().filter(|shared| shared.written || operand.writable);
            hazards.all(|shared| !shared.operand.overlaps(operand) || (param.per_point && shared.is(operand, param)))
        };
        alike && first.domain == step.domain && step.operands.iter().zip(&step.kernel.buffers).all(independent)
    }

    fn add(&mut self, operand: &'a Operand, param: &BufferParam) {
        let number = self.buffers.iter().position(|shared| shared.is(operand, param)).unwrap_or_else(|| {
            self.buffers.push(Shared { operand, per_point: param.per_point, written: false });
            self.buffers.len() - 1
        });
        self.buffers[number].written |= operand.writable;
        self.numbers.push(number as u32);
    }

    /// Runs the steps, and leaves any failure for `sync`. `used_later` tells what later steps of the queue take.
    pub fn run(&self, device: &Device, used_later: &dyn Fn(&Arc<Storage>) -> bool) {
        let facts: Vec<_> = self.buffers.iter().map(|shared| shared.facts(used_later)).collect();
        let alone = self.len() == 1;
        let saves_memory = || self.steps[0].kernel.fusible.is_some() && facts.iter().any(|it| it.zeroed && it.dead);
        // Poison must reach just the launches that take it.
        let healthy = || self.buffers.iter().all(|shared| shared.operand.storage.check().is_ok());
        if (!alone || saves_memory()) && healthy() {
            match self.run_fused(device, &facts) {
                // The fused kernel passes a limit that its parts may not.
                Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Compile) => {}
                result => return self.finish(device, result),
            }
        }
        if alone {
            let step = &self.steps[0];
            let buffers: SmallVec<[_; 8]> = step.operands.iter().map(Operand::argument).collect();
            // SAFETY: the launch was checked, and whatever would conflict with it waits for the flush to end.
            return self.finish(device, unsafe { device.dispatch(&step.kernel, &step.domain, &step.args, &buffers) });
        }
        let (first, second) = self.steps.split_at(self.len() / 2);
        let in_second = |storage: &Arc<Storage>| {
            second.iter().flat_map(|step| &step.operands).any(|operand| Arc::ptr_eq(&operand.storage, storage))
        };
        Group::leading(first).run(device, &|storage| used_later(storage) || in_second(storage));
        Group::leading(second).run(device, used_later);
    }

    fn run_fused(&self, device: &Device, facts: &[GroupBuffer]) -> Result<()> {
        let plan =
            Plan { kernels: self.steps.iter().map(|step| &step.kernel).collect(), numbers: &self.numbers, facts };
        let fused = device.shared.flows.fused.get(device, &plan)?;
        let mut args = vec![0; fused.kernel.args_size];
        for (step, &offset) in self.steps.iter().zip(&fused.arg_offsets) {
            args[offset as usize..][..step.args.len()].copy_from_slice(&step.args);
        }
        let buffers: SmallVec<[_; 8]> = fused.order.iter().map(|&at| self.buffers[at as usize].argument()).collect();
        // SAFETY: each step was checked, `accepts` keeps written buffers apart, and whatever would conflict with the
        // steps waits for the flush to end.
        unsafe { device.dispatch(&fused.kernel, &self.steps[0].domain, &args, &buffers) }
    }

    fn finish(&self, device: &Device, result: Result<()>) {
        if let Err(error) = result {
            poison_outputs(&self.buffers.iter().map(Shared::argument).collect::<Vec<_>>(), &error);
            device.defer(error);
        }
    }
}

impl Shared<'_> {
    fn is(&self, operand: &Operand, param: &BufferParam) -> bool {
        let known = self.operand;
        Arc::ptr_eq(&known.storage, &operand.storage)
            && (known.offset, known.bytes, self.per_point) == (operand.offset, operand.bytes, param.per_point)
            // A whole buffer that is written belongs to one parameter.
            && (self.per_point || !(self.written || operand.writable))
    }

    fn facts(&self, used_later: &dyn Fn(&Arc<Storage>) -> bool) -> GroupBuffer {
        let storage = &self.operand.storage;
        GroupBuffer {
            zeroed: self.per_point && !storage.is_allocated(),
            dead: self.per_point && !used_later(storage) && storage.is_abandoned(),
        }
    }

    fn argument(&self) -> Argument<'_> {
        Argument { writable: self.written, ..self.operand.argument() }
    }
}
