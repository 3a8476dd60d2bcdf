//! A thread that submits half-full batches, retires finished work, and frees what an idle device holds.
//!
//! While there is work it ticks, so that a launch need not pay for waking it.

use super::Gpu;
use ambidex_core::{Result, error};
use parking_lot::RwLock;
use std::{
    sync::{Arc, Weak},
    thread,
    time::{Duration, Instant},
};

const PATIENCE_AT_EXIT: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_micros(500);
const TICKS_BEFORE_SLEEP: u32 = 100;
const SLEEP_BEFORE_FREEING: Duration = Duration::from_secs(3);

impl Gpu {
    pub(super) fn start_worker(self: &Arc<Self>) -> Result<()> {
        let gpu = Arc::downgrade(self);
        stop_at_exit(gpu.clone());
        let thread = thread::Builder::new().name("ambidex-gpu".into()).spawn(move || work(&gpu));
        let thread = thread.map_err(|cause| error!(Device, "cannot start the GPU's thread: {cause}"))?;
        self.worker.get_or_init(|| thread.thread().clone());
        Ok(())
    }

    pub(super) fn wake_worker(&self) {
        self.worker.get().inspect(|worker| worker.unpark());
    }

    /// Moves work along, and says whether there was any. Errors stay with the device.
    fn tick(&self, sleepy: bool) -> bool {
        let Some(mut queue) = self.queue.try_lock() else { return true };
        let busy = !queue.batch.commands.is_empty() || !queue.running.is_empty();
        // With two submissions running, the GPU is in no danger of idling while the batch fills.
        if queue.running.len() < 2 {
            _ = self.flush(&mut queue);
        }
        while self.retire_oldest(&mut queue, Some(Duration::ZERO)) == Ok(true) {}
        queue.asleep = sleepy && !busy;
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

/// The devices that have a worker, until the process begins to exit. A worker holds this while it calls the driver.
static DEVICES: RwLock<Option<Vec<Weak<Gpu>>>> = RwLock::new(Some(Vec::new()));

/// Drivers tear themselves down at exit, and crash if they are in use. Handlers run last first, so this one runs before theirs.
fn stop_at_exit(gpu: Weak<Gpu>) {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    extern "C" fn stop() {
        let devices = DEVICES.try_write_for(PATIENCE_AT_EXIT).and_then(|mut devices| devices.take());
        // A software adapter runs queued work on threads of this process.
        for gpu in devices.iter().flatten().filter_map(Weak::upgrade).filter(|gpu| gpu.profile.software) {
            _ = gpu.context.poll(wgpu::PollType::Wait { submission_index: None, timeout: Some(PATIENCE_AT_EXIT) });
        }
    }
    if let Some(devices) = &mut *DEVICES.write() {
        devices.retain(|device| device.strong_count() > 0);
        if devices.is_empty() {
            atexit(stop);
        }
        devices.push(gpu);
    }
}

fn step<T>(gpu: &Weak<Gpu>, step: impl FnOnce(&Gpu) -> T) -> Option<T> {
    let devices = DEVICES.read();
    devices.as_ref().and_then(|_| Some(step(&*gpu.upgrade()?)))
}

/// Ends when the device is dropped, or the process exits.
fn work(gpu: &Weak<Gpu>) -> Option<()> {
    loop {
        let mut idle_ticks = 0;
        while idle_ticks <= TICKS_BEFORE_SLEEP {
            thread::sleep(TICK);
            idle_ticks = if step(gpu, |gpu| gpu.tick(idle_ticks == TICKS_BEFORE_SLEEP))? { 0 } else { idle_ticks + 1 };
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
