//! Sharing a device, buffers and kernels with an application that uses wgpu itself.

use crate::{
    Buffer, Device, Element, Export, Grid, Kernel, Result, memory::Memory, parameter::Form,
    texture::TextureUnits,
};
use ambidex_core::{backend::Binding, error};
use ambidex_gpu::Gpu;
use ambidex_lower::Build;
use ambidex_portable::__private::expand_math;

impl Device {
    /// Runs on an application's own wgpu device, with whatever features and limits it has. It is an
    /// `Err` if the driver fails a short self-test.
    ///
    /// Its error and device-lost handlers stay as they are, and Ambidex's errors do not reach them.
    /// Each call makes a device of its own, so keep this one and clone it.
    pub fn from_wgpu(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        Ok(Self::from_backend("wgpu", Gpu::from_wgpu(device, queue)?))
    }

    /// The wgpu device and queue behind a GPU device.
    pub fn wgpu(&self) -> Option<(&wgpu::Device, &wgpu::Queue)> {
        self.as_gpu().map(Gpu::wgpu)
    }

    /// Takes one of the application's buffers as a `Buffer<T>`, with no copy.
    ///
    /// It belongs to this device's wgpu device, has the usages `STORAGE`, `COPY_SRC` and
    /// `COPY_DST`, and holds whole elements in a multiple of 4 bytes. Work on it is submitted
    /// before the call that queues it returns, so it runs in order with the application's own
    /// submissions; in a flow, that is when the flow ends.
    pub fn wrap<T: Element>(&self, buffer: &wgpu::Buffer) -> Result<Buffer<T>> {
        let bytes = buffer.size() as usize;
        let size = size_of::<T>();
        if size == 0 || !bytes.is_multiple_of(size) {
            return Err(error!(
                InvalidArgument,
                "a wgpu buffer of {bytes} bytes does not hold whole elements of {size} bytes"
            ));
        }
        Buffer::new(
            self,
            bytes / size,
            Some(Memory::Device(
                self.gpu_for("wrap a wgpu buffer")?.import(buffer)?,
            )),
        )
    }

    pub(crate) fn gpu_for(&self, purpose: &str) -> Result<&Gpu> {
        self.as_gpu().ok_or_else(|| {
            error!(
                InvalidArgument,
                "cannot {purpose} on {self}, which is not a GPU"
            )
        })
    }
}

impl<T: Element> Buffer<T> {
    /// The wgpu buffer that holds the elements, for the application's own passes, with no copy.
    ///
    /// The elements are its first [`byte_size`](Self::byte_size) bytes; padding follows. It can be
    /// used as a storage, uniform, vertex, index or indirect buffer, and in copies. All work on it
    /// so far is submitted, and later work is submitted as on a buffer from [`Device::wrap`].
    ///
    /// # Errors
    /// If the device is not a GPU, or the buffer is known to be poisoned. Only the first call for a
    /// buffer waits for queued work. After that, a fault of a launch that is still running comes
    /// from its thread's next `sync`.
    pub fn lend(&self) -> Result<wgpu::Buffer> {
        let gpu = self.device().gpu_for("lend a buffer")?;
        let view = self.view();
        let Binding::Device(region) = view.range().acquire(true)? else {
            unreachable!("a GPU's buffers are in its own memory")
        };
        let lent = gpu.lend(region)?;
        view.range().acquire(true).map(|_| lent)
    }
}

impl Kernel {
    /// The kernel as WGSL for plain wgpu, for grids with the rank and tile of `grid`. It needs no
    /// GPU.
    ///
    /// The shader is within WebGPU's default limits, and uses no optional feature that is not in
    /// `features`.
    pub fn export(&self, grid: impl Into<Grid>, features: wgpu::Features) -> Result<Export> {
        let function = self.lower(Build::Release, Form::USUAL, TextureUnits::Exported)?;
        let function = expand_math(function, Export::DIALECT)?;
        if let Some(&(buffer, _)) = ambidex_core::passes::narrow_totals(&function).first() {
            let name = &function.name;
            let total = &function.buffers[buffer].name;
            return Err(ambidex_core::error!(
                Unsupported,
                "cannot export kernel `{name}`: `{total}` is a total of 8- or 16-bit numbers, which \
                 needs Ambidex's runtime; make them 32-bit"
            ));
        }
        Export::new(function, &grid.into(), features)
    }
}
