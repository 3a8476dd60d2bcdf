//! Textures that are a GPU's own, and sharing them with an application.

use super::{Texture, Transfer};
use crate::{Array, Buffer, Device, Format, Result, memory::Memory};
use ambidex_core::backend::Binding;
use wgpu::TextureUsages as Usage;

impl Device {
    /// Takes one of the application's textures as a `Texture<F, N>`, with no copy.
    ///
    /// It belongs to this device's wgpu device, has that format and rank, and is neither an array
    /// nor multisampled. Kernels see its first level. Work on it is submitted as on a buffer from
    /// [`wrap`](Self::wrap). Each use needs a usage, and is an `Err` without it:
    ///
    /// | To | It needs |
    /// | --- | --- |
    /// | load or sample | `TEXTURE_BINDING` |
    /// | store | `COPY_SRC` and `COPY_DST`; or `STORAGE_BINDING`, where every GPU has that |
    /// | read back | `COPY_SRC` |
    /// | write from the host or an array | `COPY_DST` |
    pub fn wrap_texture<F: Format, const N: usize>(
        &self,
        texture: &wgpu::Texture,
    ) -> Result<Texture<F, N>> {
        let gpu = self.gpu_for("wrap a wgpu texture")?;
        Texture::on_gpu(self, gpu.import_texture(texture, F::__DESCRIPTION, N)?)
    }
}

impl<F: Format, const N: usize> Texture<F, N> {
    /// `texture` has `N` axes.
    pub(super) fn on_gpu(device: &Device, texture: ambidex_gpu::Texture) -> Result<Self> {
        let shape: [usize; N] = texture.shape().try_into().expect("it has this rank");
        let mut padded = shape;
        padded[N - 1] = shape[N - 1].next_multiple_of(ambidex_gpu::row_alignment(F::__DESCRIPTION));
        let memory = Memory::Device(Box::new(texture));
        let buffer = Buffer::new(device, padded.iter().product(), Some(memory))?;
        let rows = Array::new(buffer, padded)?;
        Ok(Self { rows, shape })
    }

    pub(super) fn hardware(&self) -> Option<&ambidex_gpu::Texture> {
        // Elsewhere, asking for the memory might allocate it.
        self.device().as_gpu()?;
        match self.rows.buffer().view().range().binding() {
            Ok(Binding::Device(region)) => region.allocation.downcast_ref(),
            _ => None,
        }
    }

    /// Whether texels go through a buffer. It is an `Err` if they cannot go at all.
    pub(super) fn needs_buffer_for(&self, transfer: Transfer) -> Result<bool> {
        let Some(texture) = self.hardware() else {
            return Ok(false);
        };
        let (usage, verb) = match transfer {
            Transfer::Read => (Usage::COPY_SRC, "read"),
            Transfer::Write => (Usage::COPY_DST, "write"),
        };
        texture.check_usage(usage, format_args!("{verb} the texels"))?;
        Ok(true)
    }

    /// The wgpu texture that holds the texels, for the application's own passes, with no copy.
    ///
    /// One that Ambidex made can be sampled and copied, and where WebGPU allows it for the format,
    /// stored to and drawn to. Work is submitted, and errors come, as for [`Buffer::lend`].
    pub fn lend(&self) -> Result<wgpu::Texture> {
        self.device().gpu_for("lend a texture")?;
        let texture = self.hardware().expect("a GPU's textures are its own");
        let rows = self.rows.buffer().view().range();
        rows.acquire(true)?;
        let lent = texture.lend()?;
        rows.acquire(true).map(|_| lent)
    }
}
