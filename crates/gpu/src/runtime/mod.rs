//! One wgpu device. `DESIGN.md` explains the protocols.
//!
//! | Job | Files |
//! | --- | --- |
//! | calls into wgpu | `context`, `exit`, `self_test` |
//! | memory | `memory`, `segments`, `sharing` |
//! | moving bytes | `transfer`, `staging`, `reading`, `blit` |
//! | pipelines | `program`, `bind_groups` |
//! | the order of work | `launch`, `batch`, `queue`, `worker` |
//! | what became of it | `faults`, `receipt`, `pace`, `timing` |

mod batch;
mod bind_groups;
mod blit;
mod context;
mod exit;
mod faults;
mod launch;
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
mod texture;
mod timing;
mod transfer;
mod worker;

pub(crate) use batch::{Command, Groups};
pub(crate) use bind_groups::{Bindable, BindingWindow, Bound};
pub(crate) use exit::in_driver;
pub(crate) use launch::{Dispatch, Exposure, Seams};
pub(crate) use memory::{BlockRange, BufferBlock, Contents, OwnedBlock};
pub(crate) use pace::{Cost, Paces};
pub(crate) use program::{BindingPoint, ComputeProgram, ProgramSource};
pub(crate) use segments::{Segments, Stretch};
pub use texture::Texture;
pub(crate) use texture::{Direction, TextureView, check_aliasing};

use crate::{Profile, adapter, forms::Form, kernel::GpuKernel};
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
    queue: Mutex<queue::WorkQueue>,
    /// Small writes, and parameters that do not fit in immediates. Each batch refills it.
    data: BufferBlock,
    /// A slot for each launch that may fail.
    pub(crate) status: BufferBlock,
    /// The size of a dispatch that depends on launches that may fail.
    gated_groups: BufferBlock,
    stamp: receipt::Stamp,
    pub(crate) clock: pace::Clock,
    pool: Mutex<memory::Pool>,
    bind_groups: Mutex<bind_groups::BindGroups>,
    uploads: staging::Staging,
    downloads: staging::Staging,
    gate: OnceLock<Result<Arc<ComputeProgram>>>,
    blit: OnceLock<Result<Arc<ComputeProgram>>>,
    fill: OnceLock<Result<Arc<ComputeProgram>>>,
    pub(crate) settle: OnceLock<Result<Arc<ComputeProgram>>>,
    reader: reading::ReadThread,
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
            let limit = profile.binding_bytes();
            let needed = faults::STATUS_BYTES;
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
            fill: OnceLock::new(),
            settle: OnceLock::new(),
            reader: reading::ReadThread::default(),
            worker: OnceLock::new(),
        });
        exit::add_device(&gpu);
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
        // A fault that nobody has heard of is still to be printed when the process ends.
        self.learn_faults();
        exit::remove_device(&self.this);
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

    fn staging_room(&self) -> Option<usize> {
        let room = self.profile.limits.max_compute_workgroup_storage_size;
        (!self.profile.software).then_some(room as usize)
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
        Ok(Arc::new(GpuKernel::new(self.share(), kernel)?))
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

    fn can_reuse(&self, bytes: usize) -> bool {
        self.is_pooled(bytes)
    }

    fn write(&self, to: Region<'_>, bytes: &[u8]) -> Result<()> {
        self.stretch(to)?
            .ranges()
            .try_for_each(|(done, range)| self.upload(range, &bytes[done..][..range.bytes]))
    }

    fn read(&self, from: Region<'_>, into: &mut [u8], after: &[Outcome]) -> Result<()> {
        self.read_stretch(self.stretch(from)?, into, after)
    }

    fn fill(&self, to: Region<'_>, element: &[u8]) -> Result<()> {
        self.stretch(to)?.ranges().try_for_each(|(done, range)| {
            // A segment may begin within an element.
            let (before, after) = element.split_at(done % element.len());
            self.repeat(range, &[after, before].concat())
        })
    }

    fn copy(&self, from: Region<'_>, to: Region<'_>) -> Result<()> {
        match (self.texture_of(from), self.texture_of(to)) {
            (Some(texture), _) => texture.copy(Direction::ToBuffer, self.stretch(to)?),
            (_, Some(texture)) => texture.copy(Direction::ToTexture, self.stretch(from)?),
            _ => self.copy_stretch(self.stretch(from)?, self.stretch(to)?),
        }
    }

    fn largest_slice(&self) -> usize {
        let profile = &self.profile;
        (profile.binding_bytes()).saturating_sub(profile.binding_alignment())
    }
}
