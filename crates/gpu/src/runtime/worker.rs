//! A thread that submits half-full batches, retires finished work, and frees what an idle device
//! holds.
//!
//! While there is work it ticks, so that a launch need not pay for waking it.

use super::Gpu;
use ambidex_core::{Result, error};
use std::{
    sync::{Arc, Weak},
    thread,
    time::{Duration, Instant},
};

const TICK: Duration = Duration::from_micros(500);
const TICKS_BEFORE_SLEEP: u32 = 100;
const SLEEP_BEFORE_FREEING: Duration = Duration::from_secs(3);

impl Gpu {
    pub(super) fn start_worker(self: &Arc<Self>) -> Result<()> {
        let gpu = Arc::downgrade(self);
        let thread = thread::Builder::new()
            .name("ambidex-gpu".into())
            .spawn(move || work(&gpu));
        let thread =
            thread.map_err(|cause| error!(Device, "cannot start the GPU's thread: {cause}"))?;
        self.worker.get_or_init(|| thread.thread().clone());
        Ok(())
    }

    pub(super) fn wake_worker(&self) {
        self.worker.get().inspect(|worker| worker.unpark());
    }

    /// Moves work along, and says whether there was any. Errors stay with the device. If this is
    /// the `last` tick and there was none, the next producer has to wake the worker.
    fn tick(&self, last: bool) -> bool {
        // Whoever holds the lock is making work, and should not be kept waiting.
        let Some(mut queue) = self.queue.try_lock() else {
            return true;
        };
        let busy = !queue.batch.commands.is_empty() || !queue.running.is_empty();
        // With two submissions running, the GPU is in no danger of idling while the batch fills.
        if queue.running.len() < 2 {
            _ = self.flush(&mut queue);
        }
        while self.retire_oldest(&mut queue, Duration::ZERO) == Ok(true) {}
        queue.asleep = last && !busy;
        busy
    }

    fn is_asleep(&self) -> bool {
        self.queue.lock().asleep
    }

    fn free_if_asleep(&self) -> bool {
        let asleep = self.is_asleep();
        if asleep {
            self.empty_pool();
            self.uploads.free();
            self.downloads.free();
            _ = self.free_dropped();
        }
        asleep
    }
}

/// The worker holds the device only for a step, so that it does not keep it alive.
fn step<T>(gpu: &Weak<Gpu>, step: impl FnOnce(&Gpu) -> T) -> Option<T> {
    Some(step(&*gpu.upgrade()?))
}

/// Ends when the device is dropped.
fn work(gpu: &Weak<Gpu>) -> Option<()> {
    // The first launch needs it, and has its own kernel to compile meanwhile.
    step(gpu, |gpu| gpu.stamp().is_ok())?;
    loop {
        let mut idle_ticks = 0;
        while idle_ticks <= TICKS_BEFORE_SLEEP {
            thread::sleep(TICK);
            let is_last = idle_ticks == TICKS_BEFORE_SLEEP;
            let was_busy = step(gpu, |gpu| gpu.tick(is_last))?;
            idle_ticks = if was_busy { 0 } else { idle_ticks + 1 };
        }
        // Dropped memory wakes it too, and must not bring the freeing forward.
        let asleep_since = Instant::now();
        while step(gpu, Gpu::is_asleep)?
            && let Some(rest) = SLEEP_BEFORE_FREEING.checked_sub(asleep_since.elapsed())
        {
            thread::park_timeout(rest);
        }
        if step(gpu, Gpu::free_if_asleep)? {
            thread::park();
        }
    }
}
