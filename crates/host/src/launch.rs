//! The path of every launch: checks, and then a flow's queue or the back end.

use crate::{
    Device, Grid, Result,
    dispatch::{Argument, Loaded, outputs},
    flow::{Obstacle, Pass, Stopwatch},
    memory::Backlog,
};
use ambidex_core::{
    Domain,
    ledger::{self, Author, Thread},
};
use std::sync::Arc;

impl Device {
    /// Checks a launch, and runs or queues it.
    ///
    /// # Safety
    /// Until this returns, host memory is valid and aligned, nothing else touches a writable
    /// argument, and nothing writes the others.
    pub(crate) unsafe fn launch(
        &self,
        kernel: &Arc<Loaded>,
        grid: &Grid,
        args: &[u8],
        buffers: &[Argument<'_>],
    ) -> Result<()> {
        let domain = grid
            .domain()
            .map_err(|error| kernel.refusal(format_args!("{error}")))?;
        let points = domain.points();
        self.check_arguments(kernel, points, args, buffers)?;
        if kernel.cooperative {
            kernel.check_tiles(&domain)?;
        }
        if points == 0 {
            return Ok(());
        }
        // This flow's own launches stay queued, as this one goes behind them.
        let own_queue = self.queue.as_deref().map(|queue| queue as &dyn Backlog);
        for argument in buffers {
            if let Some(storage) = argument.storage().filter(|storage| !storage.is_quiet()) {
                storage.flush_backlogs(argument.writable, own_queue);
            }
        }
        let is_queued = self
            .queue
            .as_ref()
            .is_some_and(|queue| queue.push(self, kernel, &domain, args, buffers));
        if !is_queued {
            self.queue.iter().for_each(|queue| queue.flush(self));
            let explained = self.shared.flows.explained();
            let timed = explained.map(|queue| (queue, Stopwatch::start(self)));
            // SAFETY: the caller's promise, and no queued launch conflicts with this one any more.
            let launched = unsafe { self.dispatch(kernel, &domain, args, buffers) };
            if let Some((queue, stopwatch)) = timed {
                let pass = Pass::alone(Some(Obstacle::Unqueued));
                queue.record(stopwatch.stop(self, vec![kernel.name.to_string()], pass));
            }
            if let Some(outcome) = launched.inspect_err(ledger::tell_caller)? {
                let flow = self.queue.as_ref().map(|queue| &queue.mark);
                self.shared
                    .ledger
                    .follow(outcome, Author::new(Thread::current(), flow));
            }
        }
        outputs(buffers).for_each(|storage| storage.count_launch());
        Ok(())
    }

    fn check_arguments(
        &self,
        kernel: &Loaded,
        points: usize,
        args: &[u8],
        buffers: &[Argument<'_>],
    ) -> Result<()> {
        if (buffers.len(), args.len()) != (kernel.buffers.len(), kernel.args_size) {
            return Err(kernel.refusal(format_args!(
                "it takes {} buffers and {} bytes of values, but got {} and {}",
                kernel.buffers.len(),
                kernel.args_size,
                buffers.len(),
                args.len()
            )));
        }
        for (param, argument) in kernel.buffers.iter().zip(buffers) {
            let name = &param.name;
            let size = param.element_size as usize;
            if let Some(storage) = argument.storage().filter(|storage| storage.device != *self) {
                let owner = &storage.device;
                return Err(kernel.refusal(format_args!(
                    "`{name}` is a buffer on {owner}, but the launch is on {self}: move it with \
                     `to_device`"
                )));
            }
            if param.per_point && Some(argument.bytes()) != points.checked_mul(size) {
                let len = argument.bytes() / size;
                return Err(kernel.refusal(format_args!(
                    "`{name}` has a length of {len}, but needs one element for each of the \
                     {points} points"
                )));
            }
            if param.writable && !argument.writable {
                return Err(kernel.refusal(format_args!(
                    "`{name}` is written, so it must be passed as `&mut`"
                )));
            }
        }
        Ok(())
    }
}

impl Loaded {
    fn check_tiles(&self, domain: &Domain) -> Result<()> {
        let Some(tile) = domain.tile else {
            return Err(self.refusal(format_args!(
                "it is cooperative, so its grid needs a tile, as in `Grid::new(n).tile(256)`"
            )));
        };
        let part = &domain.part;
        let axis = domain.rank - 1;
        let cuts = |edge: usize| !edge.is_multiple_of(tile[axis]) && edge != domain.size[axis];
        if !part.is_empty() && (cuts(part.start) || cuts(part.end)) {
            let step = tile[axis];
            return Err(self.refusal(format_args!(
                "the part {part:?} cuts a tile: each end must be a multiple of {step}, or the end \
                 of the grid"
            )));
        }
        Ok(())
    }
}
