//! Devices: what they are, how they are chosen, and the kernels that each has loaded.

mod cache;
mod select;

pub(crate) use cache::is_lasting;
pub use select::test_devices;

use crate::{DeviceKind, Feature, Result, flow};
use ambidex_core::{
    backend::{Backend, DeviceMemory},
    contain,
    ledger::{self, Ledger},
};
use cache::KernelCache;
use std::{
    fmt,
    hash::{Hash, Hasher},
    sync::Arc,
    time::Duration,
};

/// A place where kernels run and buffers live: the CPU, a GPU, or the checking interpreter.
///
/// Clones are cheap. Asking twice for the same hardware gives equal devices, which share buffers
/// and compiled code. Any number of threads may use one device at once.
///
/// A device can be chosen by name:
///
/// ```
/// let device: ambidex::Device = "check".parse()?;
/// assert_eq!(device, ambidex::Device::check());
/// # Ok::<(), ambidex::Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    pub(crate) shared: Arc<DeviceState>,
    /// Where launches wait to be fused, if this is the device of a [`Flow`](crate::Flow).
    pub(crate) queue: Option<Arc<flow::Queue>>,
}

/// What equal devices share.
pub(crate) struct DeviceState {
    name: String,
    pub backend: Arc<dyn Backend>,
    /// Whether kernels run on host memory.
    pub on_host: bool,
    pub kernels: KernelCache,
    pub flows: flow::Flows,
    pub ledger: Arc<Ledger>,
}

impl Device {
    pub(crate) fn from_backend(name: impl Into<String>, backend: Arc<dyn Backend>) -> Self {
        let shared = DeviceState {
            name: name.into(),
            on_host: backend.memory().is_none(),
            backend,
            kernels: KernelCache::default(),
            flows: flow::Flows::default(),
            ledger: Ledger::new(),
        };
        Self {
            shared: Arc::new(shared),
            queue: None,
        }
    }

    /// The short name, such as `cpu` or `gpu:1`. `Display` adds the hardware.
    pub fn name(&self) -> &str {
        &self.shared.name
    }

    /// The kind of hardware.
    pub fn kind(&self) -> DeviceKind {
        self.shared.backend.kind()
    }

    /// Whether the hardware has a feature. A kernel that needs one that it lacks is an `Err`.
    pub fn supports(&self, feature: Feature) -> bool {
        self.shared.backend.supports(feature)
    }

    /// Waits for all queued work.
    ///
    /// # Errors
    /// The first failure among the calling thread's launches that it has not heard of, with their
    /// number if there are several. Each is given once, and not at all if a `run`, a flow or a read
    /// has given it to this thread. A lost device is an error every time.
    pub fn sync(&self) -> Result<()> {
        self.shared.flows.flush_all(self);
        let waited = self.wait();
        self.shared
            .ledger
            .pay_caller()
            .and(waited.inspect_err(ledger::tell_caller))
    }

    /// Calls `work`, and gives how long the GPU takes over what it queues, by the GPU's own
    /// timestamps. Other threads' work on the device in that time counts too.
    ///
    /// It gives `None` if the device is no GPU, or has no timestamps. A launch's fault may still
    /// be owed afterwards, and comes from [`sync`](Self::sync) or a read.
    pub fn gpu_time(&self, work: impl FnOnce() -> Result<()>) -> Result<Option<Duration>> {
        #[cfg(feature = "gpu")]
        if let Some(gpu) = self.as_gpu() {
            // What a flow holds back has to fall on the right side of each timestamp.
            self.shared.flows.flush_all(self);
            return gpu.time(|| work().inspect(|()| self.shared.flows.flush_all(self)));
        }
        work().map(|()| None)
    }

    /// Waits for all that has reached the back end.
    pub(crate) fn wait(&self) -> Result<()> {
        contain(|| self.shared.backend.sync())
    }

    /// The same device, outside any flow.
    pub(crate) fn immediate(&self) -> Self {
        Self {
            shared: self.shared.clone(),
            queue: None,
        }
    }

    pub(crate) fn memory(&self) -> Option<&dyn DeviceMemory> {
        self.shared.backend.memory()
    }

    /// The back end, if this device is a wgpu one.
    #[cfg(feature = "gpu")]
    pub(crate) fn as_gpu(&self) -> Option<&ambidex_gpu::Gpu> {
        (&*self.shared.backend as &dyn std::any::Any).downcast_ref()
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.shared).hash(state);
    }
}

// A panic never leaves a device's own state half changed.
impl std::panic::UnwindSafe for Device {}
impl std::panic::RefUnwindSafe for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&label(
            self.name(),
            self.kind(),
            &self.shared.backend.description(),
        ))
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn label(name: &str, kind: DeviceKind, hardware: &str) -> String {
    let software = if kind == DeviceKind::SoftwareGpu {
        "software: "
    } else {
        ""
    };
    format!("{name} ({software}{hardware})")
}
