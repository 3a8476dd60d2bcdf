//! Flows: launches that wait in a queue, so that neighbours can be fused.
//!
//! A queued launch outlives the borrows of its arguments. So each buffer knows the queues that hold
//! it, and any other use that conflicts flushes them first.
//!
//! | Part | Its job |
//! | --- | --- |
//! | `queue`, `ahead` | the steps that wait, and what they will do with each buffer |
//! | `progress` | how the next few will run |
//! | `joining`, `group`, `fused` | which steps can be one kernel, running them so, and that kernel |
//! | `transfers` | fills and copies, as steps |
//! | `links` | steps that read each other's neighbours, and so form a chain |
//! | `bands`, `tiles` | running a chain on the CPU, and on a GPU |
//! | `trials` | whether a chain pays |
//! | `failure` | which steps can fail as one |
//! | `report` | telling the user |

mod ahead;
mod bands;
mod failure;
mod fused;
mod group;
mod joining;
mod links;
mod progress;
mod queue;
mod report;
mod tiles;
mod transfers;
mod trials;

pub use progress::{FORCED_CHAINS, ForcedChains};
pub(crate) use queue::Queue;
pub use report::{FlowPass, FlowReport, Fusion};
pub(crate) use report::{Obstacle, Pass, Stopwatch};
pub(crate) use transfers::{queue_copy, queue_fill};

use crate::{Device, Result, memory::Backlog};
use ambidex_core::ledger::Thread;
use parking_lot::Mutex;
use std::{
    ops::Deref,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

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
    /// Runs the launches that `body` makes on its [`Flow`], and fuses neighbours, stencils included.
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
        self.run_flow(&Arc::default(), body)
    }

    /// Like [`flow`](Self::flow), and tells which launches were fused, why others were not, and how
    /// long each pass took.
    ///
    /// It waits for the device around each pass, so it is slower than a flow, and on a GPU each time
    /// includes one wait. Inside another flow, it first runs what that one has queued.
    ///
    /// # Errors
    /// As for `flow`.
    pub fn explain<R>(&self, body: impl FnOnce(&Flow) -> Result<R>) -> Result<(R, FlowReport)> {
        self.queue.iter().for_each(|outer| outer.flush(self));
        let queue = Arc::new(Queue::with_report());
        let value = self.run_flow(&queue, body)?;
        Ok((value, queue.report()))
    }

    fn run_flow<R>(&self, queue: &Arc<Queue>, body: impl FnOnce(&Flow) -> Result<R>) -> Result<R> {
        self.shared.flows.edit_open(|open| open.push(queue.clone()));
        let flow = Flow {
            device: Device {
                shared: self.shared.clone(),
                queue: Some(queue.clone()),
            },
        };
        let end = End {
            device: self,
            queue,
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
        let flows = &self.device.shared.flows;
        flows.edit_open(|open| open.retain(|it| !Arc::ptr_eq(it, self.queue)));
        queue::pass_on(ran);
    }
}

/// What a device keeps for its flows.
#[derive(Default)]
pub(crate) struct Flows {
    open: Mutex<Vec<Arc<Queue>>>,
    /// Whether one of those makes a report.
    is_explaining: AtomicBool,
    fused: fused::FusedCache,
    trials: trials::Trials,
    staged: tiles::StagedCache,
}

impl Flows {
    fn edit_open(&self, edit: impl FnOnce(&mut Vec<Arc<Queue>>)) {
        let mut open = self.open.lock();
        edit(&mut open);
        let is_explaining = open.iter().any(|queue| queue.explainer().is_some());
        self.is_explaining.store(is_explaining, Relaxed);
    }

    /// The flow that this thread has asked to have explained. Its report also has the launches that
    /// are made on the device itself meanwhile, as those of a sort are.
    #[inline]
    pub fn explained(&self) -> Option<Arc<Queue>> {
        if !self.is_explaining.load(Relaxed) {
            return None;
        }
        let is_own = |queue: &&Arc<Queue>| queue.explainer() == Some(Thread::current());
        self.open.lock().iter().rfind(is_own).cloned()
    }

    pub fn flush_all(&self, device: &Device) {
        let open = self.open.lock().clone();
        open.iter().for_each(|queue| queue.flush(device));
    }
}
