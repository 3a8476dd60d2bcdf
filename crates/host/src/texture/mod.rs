//! Textures: a GPU's own, and elsewhere arrays of texels.

#[cfg(feature = "gpu")]
mod gpu;
mod parameter;

pub(crate) use parameter::TextureUnits;

use crate::{Array, ArrayView, Device, Format, Grid, Input, Result, argument::Shape};
use ambidex_core::error;
use ambidex_portable::__private::__misshapen;
use std::{fmt, ops::Range};

/// An image or a volume of format `F`, which kernels load from, sample and store to.
///
/// `N` is 2 for the shape `[height, width]`, or 3 for `[depth, height, width]`. A kernel takes it
/// as a [`TextureRef`](crate::TextureRef) or a [`TextureMut`](crate::TextureMut). On a GPU it is a
/// `wgpu::Texture`. It is poisoned and healed as a [`Buffer`](crate::Buffer) is.
///
/// ```
/// use ambidex::{Device, Texture, format::Rg8Unorm};
///
/// let mut texture = Texture::<Rg8Unorm, 2>::zeros(&Device::auto()?, [2, 1])?;
/// texture.write(&[[1, 2], [3, 4]])?;
/// assert_eq!(texture.to_vec()?, [[1, 2], [3, 4]]);
/// # Ok::<(), ambidex::Error>(())
/// ```
pub struct Texture<F: Format, const N: usize> {
    /// On a GPU the rows are padded, and all that can be done with them is to copy the whole.
    pub(crate) rows: Array<F::Texel, N>,
    shape: [usize; N],
}

/// Which way texels are copied.
#[derive(Clone, Copy)]
enum Transfer {
    Read,
    Write,
}

impl<F: Format, const N: usize> Texture<F, N> {
    /// A texture whose bytes are all zero.
    pub fn zeros(device: &Device, shape: [usize; N]) -> Result<Self> {
        if let Some(reason) = __misshapen(&shape) {
            return Err(error!(InvalidArgument, "{reason}"));
        }
        #[cfg(feature = "gpu")]
        if let Some(gpu) = device.as_gpu() {
            return Self::on_gpu(device, gpu.texture(F::__DESCRIPTION, &shape)?);
        }
        let rows = Array::zeros(device, shape)?;
        Ok(Self { rows, shape })
    }

    /// A copy of something with `N` axes: an `image`, an `ndarray` array, or an [`Array`] or a view
    /// on `device`. Its elements are taken as texels, with no conversion.
    pub fn upload(device: &Device, texels: &(impl Input<F::Texel> + ?Sized)) -> Result<Self> {
        let shape = Shape::lens_of(texels)
            .map_err(|misfit| error!(InvalidArgument, "cannot make a texture of what {misfit}"))?;
        let mut texture = Self::zeros(device, shape)?;
        texture.copy_from(texels)?;
        Ok(texture)
    }

    /// The length of each axis, the slowest first.
    pub fn shape(&self) -> [usize; N] {
        self.shape
    }

    /// A grid with a point for each texel: `[w, h]` for the shape `[h, w]`.
    pub fn grid(&self) -> Grid {
        Shape::grid_of(&self.shape)
    }

    /// The device that holds the texels.
    pub fn device(&self) -> &Device {
        self.rows.device()
    }

    /// Replaces the texels with as many from the host, in row-major order.
    pub fn write(&mut self, texels: &[F::Texel]) -> Result<()> {
        self.copy_from(texels)
    }

    /// Sets every texel.
    pub fn fill(&mut self, texel: F::Texel) -> Result<()> {
        self.overwrite(|rows, _| rows.fill(texel))
    }

    /// Replaces the texels with those of an image, an array or a view of the same shape, or with as
    /// many from a buffer or from the host.
    pub fn copy_from(&mut self, texels: &(impl Input<F::Texel> + ?Sized)) -> Result<()> {
        self.overwrite(|rows, unpadded| rows.slice_mut(unpadded).copy_from(texels))
    }

    /// Waits for earlier launches, and copies the texels to the host, in row-major order.
    pub fn to_vec(&self) -> Result<Vec<F::Texel>> {
        self.read(|texels| texels.to_vec())
    }

    /// A copy of the texels in a new array on the same device.
    pub fn to_array(&self) -> Result<Array<F::Texel, N>> {
        self.read(|texels| texels.try_clone())
    }

    /// A copy in a new texture on `device`, which may be its own.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        self.read(|texels| match device == self.device() {
            true => Self::upload(device, &texels),
            false => Self::upload(device, &texels.to_device(device)?),
        })
    }

    fn unpadded(&self) -> [Range<usize>; N] {
        self.shape.map(|len| 0..len)
    }

    fn read<R>(&self, read: impl FnOnce(ArrayView<'_, F::Texel, N>) -> Result<R>) -> Result<R> {
        if self.needs_buffer_for(Transfer::Read)? {
            read(self.rows.try_clone()?.slice(self.unpadded()))
        } else {
            read(self.rows.view())
        }
    }

    /// `write` sets all that is in the given ranges of the rows.
    fn overwrite(
        &mut self,
        write: impl FnOnce(&mut Array<F::Texel, N>, [Range<usize>; N]) -> Result<()>,
    ) -> Result<()> {
        let unpadded = self.unpadded();
        if !self.needs_buffer_for(Transfer::Write)? {
            return write(&mut self.rows, unpadded);
        }
        let mut rows = Array::zeros(self.device(), self.rows.shape())?;
        let written = write(&mut rows, unpadded);
        // If the source has poisoned the rows, the copy passes that on.
        if written.is_ok() || rows.buffer().view().range().storage.check().is_err() {
            self.rows.copy_from(&rows)?;
        }
        written
    }

    #[cfg(not(feature = "gpu"))]
    fn needs_buffer_for(&self, _: Transfer) -> Result<bool> {
        Ok(false)
    }
}

#[cfg(feature = "image")]
impl<F: Format> Texture<F, 2> {
    /// Like `to_vec`, as an image with one pixel for each texel. Needs the `image` feature.
    pub fn to_image<P: image::Pixel>(&self) -> Result<image::ImageBuffer<P, Vec<P::Subpixel>>>
    where
        image::ImageBuffer<P, Vec<P::Subpixel>>: crate::Output<F::Texel>,
    {
        self.read(|texels| texels.to_image())
    }
}

impl<F: Format, const N: usize> fmt::Debug for Texture<F, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(&format!("Texture<{}>", F::__DESCRIPTION))
            .field("shape", &self.shape)
            .field("device", self.device())
            .finish()
    }
}
