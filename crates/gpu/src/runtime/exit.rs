//! Ending the process while GPUs are in use.
//!
//! Drivers tear themselves down in exit handlers, and crash a thread that is inside them, or that
//! enters later. So each call into wgpu passes through [`in_driver`], and before those handlers
//! run, [`wind_up`] shuts that door for good.

use super::Gpu;
use parking_lot::{Condvar, Mutex, RwLock};
use std::{
    cell::Cell,
    mem::{self, ManuallyDrop},
    ops::Deref,
    sync::{Arc, Once, Weak, mpsc},
    thread,
    time::Duration,
};

/// How long the end of the process waits to learn whether queued launches fault. They may never
/// end.
const PATIENCE_WITH_LAUNCHES: Duration = Duration::from_secs(5);
/// How long it waits for what must not be cut short: a driver's compiler, or a software adapter's
/// threads.
const PATIENCE_WITH_DRIVERS: Duration = Duration::from_secs(60);
/// How long it waits for work that has no more to tell, in case the driver runs some of it on the
/// host.
const PATIENCE_WITH_HARDWARE: Duration = Duration::from_secs(1);

/// Each device stays here until its drop has waited for its launches.
static DEVICES: Mutex<Vec<Weak<Gpu>>> = Mutex::new(Vec::new());
static DEVICE_GONE: Condvar = Condvar::new();
/// Threads in a driver share it. `wind_up` takes it for ever.
static DOOR: RwLock<()> = RwLock::new(());

thread_local! {
    /// Whether this thread needs no pass: it holds one already, or it has shut the door.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Runs calls into wgpu. Once the process is ending, this never returns.
///
/// The calls must not wait for another thread that comes through here.
pub(crate) fn in_driver<T>(calls: impl FnOnce() -> T) -> T {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            IS_INSIDE.set(false);
        }
    }
    if IS_INSIDE.get() {
        return calls();
    }
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        ambidex_core::exit::wind_up_with(wind_up);
        ambidex_core::exit::register();
    });
    let _pass = DOOR.read();
    IS_INSIDE.set(true);
    let _leave = Leave;
    calls()
}

/// An object of wgpu's, which calls the driver when it is dropped.
pub(crate) struct DriverObject<T>(ManuallyDrop<T>);

impl<T> From<T> for DriverObject<T> {
    fn from(object: T) -> Self {
        Self(ManuallyDrop::new(object))
    }
}

impl<T> Deref for DriverObject<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: PartialEq> PartialEq for DriverObject<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Drop for DriverObject<T> {
    fn drop(&mut self) {
        // SAFETY: nothing uses the object after this.
        in_driver(|| unsafe { ManuallyDrop::drop(&mut self.0) });
    }
}

/// Includes a new device in the winding up.
pub(super) fn add_device(gpu: &Arc<Gpu>) {
    DEVICES.lock().push(Arc::downgrade(gpu));
    // Opening the device has made its driver register handlers, which ours has to precede.
    ambidex_core::exit::register();
}

/// Says that a device that is being dropped has no more to tell.
pub(super) fn remove_device(gpu: &Weak<Gpu>) {
    DEVICES.lock().retain(|other| !other.ptr_eq(gpu));
    DEVICE_GONE.notify_all();
}

fn wind_up() {
    let devices: Arc<[Arc<Gpu>]> = DEVICES.lock().iter().filter_map(Weak::upgrade).collect();
    // This needs the driver, so it comes before the door is shut.
    let all = devices.clone();
    give_up_after(PATIENCE_WITH_LAUNCHES, move || {
        all.iter().for_each(|gpu| gpu.learn_faults());
        // A device's own thread may have been its last user, and be waiting for its launches now.
        DEVICE_GONE.wait_while(&mut DEVICES.lock(), |devices| {
            devices.iter().any(|gpu| gpu.strong_count() == 0)
        });
    });

    // A callback of the application's may have called `exit` from inside wgpu.
    if !IS_INSIDE.replace(true) {
        mem::forget(DOOR.try_write_for(PATIENCE_WITH_DRIVERS));
    }

    // An adapter on the CPU runs submitted work on threads of this process.
    let all = devices.clone();
    give_up_after(PATIENCE_WITH_DRIVERS, move || {
        IS_INSIDE.set(true);
        for gpu in all.iter() {
            let timeout = (!gpu.profile.software).then_some(PATIENCE_WITH_HARDWARE);
            _ = gpu.context.poll(wgpu::PollType::Wait {
                submission_index: None,
                timeout,
            });
        }
    });
    // Threads that have stopped at the door may hold the locks that dropping a device takes.
    mem::forget(devices);
}

/// Runs `work` on a thread of its own, which also spares it this thread's half-destroyed
/// thread-locals.
fn give_up_after(patience: Duration, work: impl FnOnce() + Send + 'static) {
    let (done, waiting) = mpsc::channel::<()>();
    _ = thread::Builder::new()
        .name("ambidex-exit".into())
        .spawn(move || {
            work();
            drop(done);
        });
    _ = waiting.recv_timeout(patience);
}

/// A driver that is loading or compiling registers handlers at any moment, and so ahead of ours.
/// But glibc ends the main thread's thread-locals before it runs any handler, so one of those
/// begins the winding up.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod main_thread {
    struct Ending;

    impl Drop for Ending {
        fn drop(&mut self) {
            ambidex_core::exit::run();
        }
    }

    thread_local! {
        static ENDING: Ending = const { Ending };
    }

    /// Made first, it is destroyed last, so the program's own thread-locals may still use a GPU.
    extern "C" fn make_ending() {
        // SAFETY: the call takes no argument, and changes nothing.
        let thread = unsafe { libc::syscall(libc::SYS_gettid) };
        // A library may be loaded by another thread, whose end is not that of the process.
        if u32::try_from(thread) == Ok(std::process::id()) {
            ENDING.with(|_| ());
        }
    }

    #[used]
    // SAFETY: the section lists the functions that run before `main`, and this one needs nothing
    // that `main` sets up.
    #[unsafe(link_section = ".init_array")]
    static AT_START: extern "C" fn() = make_ending;
}
