//! The launches that may form a chain, in which one reads the neighbours of what another wrote.
//!
//! The CPU runs a chain in [`bands`](super::bands), and a GPU in [`tiles`](super::tiles). Both work
//! out some elements twice, in memory of their own, and some never. So a link has no atomics.

use super::{
    ahead::Ahead,
    failure::MAX_STAGES,
    group::{Call, Group},
    report::Obstacle,
};
use crate::{
    Device,
    dispatch::Location,
    memory::{ByteRange, Storage},
};
use ambidex_core::backend::Launch;
use std::sync::Arc;

/// One launch, or a fused group.
pub(super) struct Link<'a> {
    pub call: Call<'a>,
    /// How many steps there are up to its end.
    pub steps: usize,
}

/// The links among the first `most` steps, as far as `survey` takes them, and why there are no more.
pub(super) fn leading<'a, S>(
    device: &Device,
    ahead: Ahead<'a>,
    most: usize,
    mut survey: impl FnMut(&Link<'a>) -> Result<S, Obstacle>,
) -> (Vec<Link<'a>>, Vec<S>, Obstacle) {
    let mut links = Vec::new();
    let mut surveys = Vec::new();
    loop {
        match next(device, ahead, most, &links).and_then(|link| Ok((survey(&link)?, link))) {
            Ok((survey, link)) => {
                links.push(link);
                surveys.push(survey);
            }
            Err(obstacle) => return (links, surveys, obstacle),
        }
    }
}

fn next<'a>(
    device: &Device,
    ahead: Ahead<'a>,
    most: usize,
    links: &[Link<'a>],
) -> Result<Link<'a>, Obstacle> {
    let done = links.last().map_or(0, |link| link.steps);
    let step = ahead.steps.get(done).ok_or(Obstacle::End)?;
    if done >= most {
        return Err(Obstacle::Length);
    }
    if step.thread != ahead.steps[0].thread {
        return Err(Obstacle::Thread);
    }
    if step.kernel.fusible.is_none() {
        return Err(Obstacle::Unfusible);
    }
    if step.kernel.cooperative {
        return Err(Obstacle::Cooperative);
    }
    let is_zeroed = |storage: &Arc<Storage>| {
        let mut earlier = links.iter().flat_map(Link::ranges);
        !storage.is_allocated() && !earlier.any(|range| Arc::ptr_eq(range.storage, storage))
    };
    // A chain sees to faults as a whole.
    let group = Group::for_link(ahead.after(done), MAX_STAGES.min(most - done), is_zeroed);
    let link = Link {
        call: group.call(device).map_err(|_| Obstacle::Length)?,
        steps: done + group.len(),
    };
    if link.call.kernel.buffers.iter().any(|param| param.atomic) {
        return Err(Obstacle::Atomics);
    }
    // Poison is passed on launch by launch.
    if link.ranges().any(|range| range.storage.check().is_err()) {
        return Err(Obstacle::Poison);
    }
    Ok(link)
}

impl<'a> Link<'a> {
    /// Gives `ask` its launch, with bindings that have a size and no memory.
    pub fn with_sizes<R>(&self, ask: impl FnOnce(Launch<'_>) -> R) -> R {
        let call = &self.call;
        call.kernel
            .with_sizes(call.domain, &call.args, &call.buffers, ask)
    }

    /// Whether it writes a slice or a view, and so may leave some of a buffer as it was.
    pub fn writes_parts(&self) -> bool {
        let mut params = self.call.kernel.buffers.iter().zip(self.ranges());
        params.any(|(param, range)| param.writable && !(param.per_point && range.is_whole()))
    }

    /// The kernel's own buffers come first.
    pub fn ranges(&self) -> impl Iterator<Item = ByteRange<'a>> {
        self.call
            .buffers
            .iter()
            .map(|argument| match argument.location {
                Location::Buffer(range) => range,
                Location::Host { .. } => unreachable!("a launch on host memory is never queued"),
            })
    }
}
