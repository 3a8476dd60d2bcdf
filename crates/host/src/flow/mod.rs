//! Flows: launches that wait in a queue, so that neighbours can be fused.
//!
//! A queued launch outlives the borrows of its arguments. So each buffer knows the queues that hold
//! it, and any other use that conflicts flushes them first.

mod failure;
mod fused;
mod group;
mod queue;

pub(crate) use queue::Queue;

use crate::{Device, Result, memory::Backlog};
use parking_lot::Mutex;
use std::{ops::Deref, sync::Arc};

/// A [`Device`] whose launches may be fused. See [`Device::flow`].
#[derive(Debug)]
pub struct Flow {
    device: Device,
}

impl Deref for Flow {
    type Target = Device;

    fn deref(&self) -> &Device {
        &self.device
    }
}

impl Device {
    /// Runs the launches that `body` makes on its [`Flow`], fusing neighbours that meet only point
    /// by point.
    ///
    /// The results are those of running the launches one by one. A buffer that is made from the
    /// flow and dropped inside `body` need never reach memory. A read, or a launch on host memory,
    /// first runs what is queued, and so does the end of `body`, even with an `Err`.
    ///
    /// A queued launch that fails poisons just what it would poison outside a flow.
    ///
    /// # Errors
    /// The error of `body`, if it has one. Else a failure of the flow's launches that is known by
    /// its end, as on the CPU all are. Any other comes from the next [`sync`](Self::sync) of the
    /// thread that made the launch. A flow inside a flow is part of the outer one, and ends with
    /// it.
    pub fn flow<R>(&self, body: impl FnOnce(&Flow) -> Result<R>) -> Result<R> {
        if self.queue.as_ref().is_some_and(|queue| queue.is_open()) {
            return body(&Flow {
                device: self.clone(),
            });
        }
        let queue = Arc::new(Queue::default());
        self.shared.flows.open.lock().push(queue.clone());
        let flow = Flow {
            device: Device {
                shared: self.shared.clone(),
                queue: Some(queue.clone()),
            },
        };
        let end = End {
            device: self,
            queue: &queue,
        };
        let value = body(&flow)?;
        drop(end);
        self.shared.ledger.pay_flow(&queue.mark).map(|()| value)
    }
}

/// Ends a flow, however its body is left.
struct End<'a> {
    device: &'a Device,
    queue: &'a Arc<Queue>,
}

impl Drop for End<'_> {
    fn drop(&mut self) {
        let ran = self.queue.close(self.device);
        self.device
            .shared
            .flows
            .open
            .lock()
            .retain(|open| !Arc::ptr_eq(open, self.queue));
        queue::pass_on(ran);
    }
}

/// What a device keeps for its flows.
#[derive(Default)]
pub(crate) struct Flows {
    open: Mutex<Vec<Arc<Queue>>>,
    fused: fused::FusedCache,
}

impl Flows {
    pub fn flush_all(&self, device: &Device) {
        let open = self.open.lock().clone();
        open.iter().for_each(|queue| queue.flush(device));
    }
}
