//! One wgpu device: its memory, its queue and its pipelines. See `DESIGN.md`.

mod batch;
mod blit;
mod context;
mod exit;
mod faults;
mod memory;
mod pace;
mod program;
mod queue;
mod reading;
mod receipt;
mod segments;
mod self_test;
mod sharing;
mod staging;
mod timing;
mod transfer;
mod worker;

pub(crate) use batch::{Command, Groups};
pub(crate) use exit::in_driver;
pub(crate) use memory::{Block, Contents, Memory, Span};
pub(crate) use pace::{Cost, Paces};
pub(crate) use program::{Bound, Program, ProgramSource, Slot, Window};
pub(crate) use queue::{Dispatch, Exposure};
pub use reading::Reading;
pub(crate) use segments::{Segments, Stretch};

use crate::{Profile, adapter, forms::Form, kernel::Kernel};
use ambidex_core::{
    Result,
    backend::{
        Allocation, Backend, DeviceKind, DeviceMemory, Dialect, Executable, Feature, Outcome,
        Region,
    },
    error,
    ir::Function,
};
use context::Context;
use parking_lot::Mutex;
use std::sync::{Arc, OnceLock, Weak};

/// A device that is open.
pub struct Gpu {
    this: Weak<Gpu>,
    context: Context,
    pub(crate) profile: Profile,
    queue: Mutex<queue::Queue>,
    /// Small writes, and parameters that do not fit in immediates. Each batch refills it.
    data: Block,
    /// A slot for each launch that may fail.
    pub(crate) status: Block,
    /// The size of a dispatch that depends on launches that may fail.
    gated_groups: Block,
    stamp: receipt::Stamp,
    pub(crate) clock: pace::Clock,
    pool: Mutex<memory::Pool>,
    bind_groups: Mutex<program::BindGroups>,
    uploads: staging::Staging,
    downloads: staging::Staging,
    gate: OnceLock<Result<Arc<Program>>>,
    blit: OnceLock<Result<Arc<Program>>>,
    reader: reading::Reader,
    worker: OnceLock<std::thread::Thread>,
}

impl Gpu {
    /// Runs on an application's device, with the features and limits that it has. Its error
    /// handlers stay as they are.
    pub fn from_wgpu(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Arc<Gpu>> {
        Self::new(Context::new(device, queue), Profile::of(device))
    }

    /// Runs on a device that was opened for this purpose.
    pub(crate) fn own(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        profile: Profile,
    ) -> Result<Arc<Gpu>> {
        let context = Context::new(device, queue);
        context.watch_for_loss();
        Self::new(context, profile)
    }

    fn new(context: Context, mut profile: Profile) -> Result<Arc<Gpu>> {
        use wgpu::BufferUsages as Usage;
        let limits = &profile.limits;
        if limits.max_compute_workgroups_per_dimension == 0
            || limits.max_storage_buffers_per_shader_stage < 2
        {
            return Err(error!(
                Unsupported,
                "the limits of this wgpu device allow no compute shader with two buffers"
            ));
        }
        if profile.binding_bytes() < faults::STATUS_BYTES {
            let (limit, needed) = (profile.binding_bytes(), faults::STATUS_BYTES);
            return Err(error!(
                Unsupported,
                "this wgpu device limits a binding to {limit} bytes, and {needed} are needed"
            ));
        }
        let data = context.block(
            batch::DATA_BYTES,
            Usage::UNIFORM | Usage::COPY_SRC | Usage::COPY_DST,
        )?;
        let status = context.block(
            faults::STATUS_BYTES,
            Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST,
        )?;
        let gated_groups = context.block(12, Usage::STORAGE | Usage::INDIRECT)?;
        let stamp = receipt::Stamp::new(&context)?;
        let clock = pace::Clock::new(context.device.adapter_info().device_type);
        self_test::self_test(&context, &mut profile)?;
        let gpu = Arc::new_cyclic(|this| Self {
            this: this.clone(),
            context,
            profile,
            queue: Mutex::default(),
            data,
            status,
            gated_groups,
            stamp,
            clock,
            pool: Mutex::default(),
            bind_groups: Mutex::default(),
            uploads: staging::Staging::new(wgpu::MapMode::Write),
            downloads: staging::Staging::new(wgpu::MapMode::Read),
            gate: OnceLock::new(),
            blit: OnceLock::new(),
            reader: reading::Reader::default(),
            worker: OnceLock::new(),
        });
        exit::watch(&gpu);
        gpu.start_worker()?;
        Ok(gpu)
    }

    pub fn wgpu(&self) -> (&wgpu::Device, &wgpu::Queue) {
        (&self.context.device, &self.context.queue)
    }

    /// An `Err` if the device is lost.
    pub fn alive(&self) -> Result<()> {
        self.context.alive()
    }

    pub(crate) fn share(&self) -> Arc<Gpu> {
        self.this.upgrade().expect("a `Gpu` lives in an `Arc`")
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.learn_faults();
        exit::unwatch(&self.this);
        self.wake_worker();
    }
}

impl Backend for Gpu {
    fn kind(&self) -> DeviceKind {
        adapter::kind(self.profile.software)
    }

    fn description(&self) -> String {
        adapter::description(&self.context.device.adapter_info())
    }

    fn supports(&self, feature: Feature) -> bool {
        match feature {
            Feature::F64 => self.profile.has_f64(),
            Feature::Atomic64 => self.profile.has_atomic64(),
            _ => false,
        }
    }

    fn dialect(&self) -> Dialect {
        Dialect {
            approximations: true,
            precise: self.profile.earned(Form::Precise),
            halves: false,
        }
    }

    fn memory(&self) -> Option<&dyn DeviceMemory> {
        Some(self)
    }

    fn load(&self, kernel: Function) -> Result<Arc<dyn Executable>> {
        Ok(Arc::new(Kernel::new(self.share(), kernel)?))
    }

    fn sync(&self) -> Result<()> {
        self.finish()
    }
}

impl DeviceMemory for Gpu {
    fn allocate(&self, bytes: usize) -> Result<Box<Allocation>> {
        Ok(Box::new(self.segments(bytes, Contents::Zeros)?))
    }

    fn allocate_stale(&self, bytes: usize) -> Result<Box<Allocation>> {
        Ok(Box::new(self.segments(bytes, Contents::Any)?))
    }

    fn write(&self, to: Region<'_>, bytes: &[u8]) -> Result<()> {
        self.stretch(to)?
            .spans()
            .try_for_each(|(done, span)| self.upload(span, &bytes[done..][..span.bytes]))
    }

    fn read(&self, from: Region<'_>, into: &mut [u8], after: &[Outcome]) -> Result<()> {
        self.read_stretch(self.stretch(from)?, into, after)
    }

    fn fill(&self, to: Region<'_>, element: &[u8]) -> Result<()> {
        self.stretch(to)?.spans().try_for_each(|(done, span)| {
            let (before, after) = element.split_at(done % element.len());
            self.repeat(span, &[after, before].concat())
        })
    }

    fn copy(&self, from: Region<'_>, to: Region<'_>) -> Result<()> {
        self.copy_stretch(self.stretch(from)?, self.stretch(to)?)
    }
}
