//! Fills and copies of a buffer that a flow's queued launch takes. They join that queue as launches,
//! so that they neither flush it nor end a pass.

use super::queue::{Queue, Step};
use crate::{
    Kernel, Result, Space, Storable,
    buffer::raw::{self, Raw},
    dispatch::{Argument, Location},
    kernel,
    memory::{Backlog, ByteRange},
    parameter::Form,
};
use ambidex_core::Grid;
use smallvec::SmallVec;
use std::sync::Arc;

/// Does the work of a step that nothing is fused with, and so saves compiling its kernel.
///
/// # Safety
/// Nothing else touches the step's output, or writes its input.
pub(super) type Transfer = unsafe fn(&Step) -> Result<()>;

/// A larger element is moved in a loop, which would keep its neighbours from being chained.
const MAX_ELEMENT_BYTES: usize = 64;

#[kernel]
fn fill<T: Storable>(_: &Space, to: &mut T, value: T) {
    *to = value;
}

#[kernel]
fn copy_from<T: Storable>(_: &Space, to: &mut T, from: &T) {
    *to = *from;
}

/// Says whether it has queued the fill. The caller has exclusive use of `to`.
pub(crate) fn queue_fill<T: Storable>(to: ByteRange<'_>, value: T) -> bool {
    let Some(queue) = queue_for::<T>(&[to]) else {
        return false;
    };
    let mut args = SmallVec::new();
    T::__encode(Some(&value), &mut args);
    // The step's `Transfer` needs the value as a buffer holds it.
    let is_stored_alike = args[..] == *raw::bytes_of(&[value]);
    let transfer: Transfer = |step| {
        let value: Raw<T> = bytemuck::pod_read_unaligned(&step.args);
        // SAFETY: the caller's promise.
        unsafe { step.operands[0].range().fill_now(value) }
    };
    is_stored_alike && push::<T>(&queue, fill::kernel::<T>(), &args, &[to], transfer)
}

/// Says whether it has queued the copy. The caller has exclusive use of `to`.
pub(crate) fn queue_copy<T: Storable>(to: ByteRange<'_>, from: ByteRange<'_>) -> bool {
    let transfer: Transfer = |step| {
        let [to, from] = [0, 1].map(|at| step.operands[at].range());
        // SAFETY: the caller's promise.
        unsafe { to.copy_now(from) }
    };
    queue_for::<T>(&[to, from]).is_some_and(|queue| {
        push::<T>(&queue, copy_from::kernel::<T>(), &[], &[to, from], transfer)
    })
}

/// This thread's flow, if it has a launch waiting that takes one of the ranges.
fn queue_for<T>(ranges: &[ByteRange<'_>]) -> Option<Arc<Queue>> {
    let is_idle = ranges.iter().all(|range| range.storage.is_quiet());
    if is_idle || ranges[0].bytes == 0 || size_of::<T>() > MAX_ELEMENT_BYTES {
        return None;
    }
    let open = ranges[0].device().shared.flows.open.lock().clone();
    open.into_iter().find(|queue| {
        let waits = |range: &ByteRange<'_>| range.storage.waits_for(&**queue);
        ranges.iter().any(waits) && queue.is_this_threads()
    })
}

/// The first of `ranges` is written.
fn push<T>(
    queue: &Arc<Queue>,
    kernel: Kernel,
    args: &[u8],
    ranges: &[ByteRange<'_>],
    transfer: Transfer,
) -> bool {
    let device = ranges[0].device();
    let domain = Grid::new(ranges[0].bytes / size_of::<T>()).domain();
    // A device may hold a type that it has no kernels for, as a GPU without `f64` does.
    let (Ok(kernel), Ok(domain)) = (kernel.load(device, Form::USUAL), domain) else {
        return false;
    };
    let mut buffers = SmallVec::<[_; 2]>::new();
    for (at, &range) in ranges.iter().enumerate() {
        let writable = at == 0;
        let own: &dyn Backlog = &**queue;
        range.storage.flush_backlogs(writable, Some(own));
        let location = Location::Buffer(range);
        buffers.push(Argument { location, writable });
    }
    Step::new(kernel, &domain, args, &buffers).is_some_and(|mut step| {
        step.transfer = Some(transfer);
        queue.push_step(device, step)
    })
}
