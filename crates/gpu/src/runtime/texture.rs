//! Textures as allocations.
//!
//! To the host, a texture's bytes are its rows, each padded as a copy to a buffer needs. They can
//! only be copied, whole, to or from a buffer.

use super::{Command, Contents, Gpu, Segments, Stretch, exit::DriverObject, memory::new_id};
use crate::texture::{row_alignment, wgpu_format};
use ambidex_core::{Result, backend::Region, error, ir::TexelFormat};
use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};
use wgpu::{Extent3d, TextureDimension, TextureUsages as Usage, TextureUses as Uses};

/// The other kind of `Allocation` of this back end.
pub struct Texture {
    gpu: Arc<Gpu>,
    raw: DriverObject<wgpu::Texture>,
    pub(crate) format: TexelFormat,
    /// Of every level. Each is there if the texture has its usage.
    sampled: Option<TextureView>,
    /// Of the first level.
    storage: Option<TextureView>,
    /// The application holds it too, so work on it is submitted at once.
    shared: AtomicBool,
    /// An empty buffer, which takes the texture's place among a launch's buffers.
    pub(crate) stand_in: Segments,
}

/// A wgpu view, with a number that no other view or buffer has.
pub(crate) struct TextureView {
    pub raw: DriverObject<wgpu::TextureView>,
    pub id: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    ToTexture,
    ToBuffer,
}

/// A copy between a box of texels and a buffer.
pub(crate) struct TexelCopy {
    direction: Direction,
    texture: wgpu::Texture,
    origin: wgpu::Origin3d,
    size: Extent3d,
    buffer: wgpu::Buffer,
    layout: wgpu::TexelCopyBufferLayout,
}

impl TexelCopy {
    pub(super) fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        let texture = wgpu::TexelCopyTextureInfo {
            origin: self.origin,
            ..self.texture.as_image_copy()
        };
        let buffer = wgpu::TexelCopyBufferInfo {
            buffer: &self.buffer,
            layout: self.layout,
        };
        match self.direction {
            Direction::ToTexture => encoder.copy_buffer_to_texture(buffer, texture, self.size),
            Direction::ToBuffer => encoder.copy_texture_to_buffer(texture, buffer, self.size),
        }
    }
}

impl Texture {
    /// Its slowest axis is first.
    pub fn shape(&self) -> Vec<usize> {
        let size = self.raw.size();
        let axes = [size.depth_or_array_layers, size.height, size.width].map(|len| len as usize);
        axes[3 - self.rank()..].to_vec()
    }

    pub(crate) fn rank(&self) -> usize {
        match self.raw.dimension() {
            TextureDimension::D3 => 3,
            _ => 2,
        }
    }

    pub fn has_usage(&self, usage: Usage) -> bool {
        self.raw.usage().contains(usage)
    }

    /// `purpose` completes "cannot".
    pub fn check_usage(&self, usage: Usage, purpose: std::fmt::Arguments<'_>) -> Result<()> {
        let own = self.raw.usage();
        if own.contains(usage) {
            return Ok(());
        }
        Err(error!(
            InvalidArgument,
            "cannot {purpose}: that needs a texture with {usage:?}, and this has {own:?}"
        ))
    }

    /// For a texture that has the usage.
    pub(crate) fn view(&self, is_storage: bool) -> &TextureView {
        let view = if is_storage {
            &self.storage
        } else {
            &self.sampled
        };
        view.as_ref().expect("its usage has been checked")
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.shared.load(Relaxed)
    }

    /// An application's texture may have been wrapped twice.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        *self.raw == *other.raw
    }

    fn padded_row_bytes(&self) -> usize {
        let width = self.raw.width() as usize;
        width.next_multiple_of(row_alignment(self.format)) * self.format.bytes()
    }

    /// All work on it, so far and from now on, is submitted before the caller goes on.
    pub fn lend(&self) -> Result<wgpu::Texture> {
        // Launches on a texture that only Ambidex holds may have no gate, so their failure has to
        // be known first.
        let was_private = !self.shared.swap(true, Relaxed);
        let end = self.gpu.submit()?;
        if was_private {
            self.gpu.wait(end.as_ref())?;
        }
        Ok(self.raw.clone())
    }

    /// `rows` has as many bytes as the texture.
    pub(crate) fn copy(&self, direction: Direction, rows: Stretch<'_>) -> Result<()> {
        for (before, range) in rows.ranges() {
            // A large buffer is several, each of which may start and end within a row.
            let mut done = 0;
            while done < range.bytes {
                let (origin, size, bytes) = self.largest_box(before + done, range.bytes - done);
                let copy = TexelCopy {
                    direction,
                    texture: self.raw.clone(),
                    origin,
                    size,
                    buffer: range.buffer(),
                    layout: wgpu::TexelCopyBufferLayout {
                        offset: (range.offset + done) as u64,
                        bytes_per_row: Some(self.padded_row_bytes() as u32),
                        rows_per_image: Some(self.raw.height()),
                    },
                };
                self.gpu
                    .record(Command::CopyTexels(copy.into()), self.is_shared())?;
                done += bytes;
            }
        }
        Ok(())
    }

    /// The most texels that one copy can take from byte `start` on, within `limit` bytes, and how
    /// many bytes they range. Both are multiples of a row's alignment.
    fn largest_box(&self, start: usize, limit: usize) -> (wgpu::Origin3d, Extent3d, usize) {
        let whole = self.raw.size();
        let row_bytes = self.padded_row_bytes();
        let layer_bytes = row_bytes * whole.height as usize;
        let origin = wgpu::Origin3d {
            x: (start % row_bytes / self.format.bytes()) as u32,
            y: (start % layer_bytes / row_bytes) as u32,
            z: (start / layer_bytes) as u32,
        };
        let mut size = Extent3d {
            depth_or_array_layers: 1,
            ..whole
        };
        let bytes = if origin.x > 0 || limit < row_bytes {
            let bytes = limit.min(row_bytes - start % row_bytes);
            size.width = (whole.width - origin.x).min((bytes / self.format.bytes()) as u32);
            size.height = 1;
            bytes
        } else if origin.y > 0 || limit < layer_bytes {
            size.height = (whole.height - origin.y).min((limit / row_bytes) as u32);
            size.height as usize * row_bytes
        } else {
            size.depth_or_array_layers = (limit / layer_bytes) as u32;
            size.depth_or_array_layers as usize * layer_bytes
        };
        (origin, size, bytes)
    }
}

/// Refuses one wgpu texture under two names, if either writes it. `name` is that of an argument.
pub(crate) fn check_aliasing(
    arguments: &[(&Texture, bool)],
    name: impl Fn(usize) -> String,
) -> Result<()> {
    for (later, &(texture, writes)) in arguments.iter().enumerate() {
        let clashes = |&(other, other_writes): &(&Texture, bool)| {
            (writes || other_writes) && texture.is_same(other)
        };
        if let Some(earlier) = arguments[..later].iter().position(clashes) {
            return Err(error!(
                InvalidArgument,
                "{} and {} are the same wgpu texture, which a launch cannot both write and use",
                name(earlier),
                name(later)
            ));
        }
    }
    Ok(())
}

impl Drop for Texture {
    fn drop(&mut self) {
        for view in self.sampled.iter().chain(&self.storage) {
            self.gpu.bind_groups.lock().forget(view.id);
        }
    }
}

impl Gpu {
    /// A texture of zeros, with every usage that WebGPU promises for its format. `shape` has two or
    /// three axes, the slowest first, and none is empty.
    pub fn texture(&self, format: TexelFormat, shape: &[usize]) -> Result<Texture> {
        self.alive()?;
        let limits = &self.profile.limits;
        let promised = wgpu_format(format).guaranteed_format_features(self.profile.features);
        let mut usage = Usage::TEXTURE_BINDING | Usage::COPY_SRC | Usage::COPY_DST;
        usage |= promised.allowed_usages & Usage::STORAGE_BINDING;
        let (dimension, limit) = if shape.len() == 3 {
            (TextureDimension::D3, limits.max_texture_dimension_3d)
        } else {
            usage |= promised.allowed_usages & Usage::RENDER_ATTACHMENT;
            (TextureDimension::D2, limits.max_texture_dimension_2d)
        };
        if shape.iter().any(|&len| len > limit as usize) {
            return Err(error!(
                Unsupported,
                "cannot make a texture of shape {shape:?}: this GPU's limit is {limit} an axis"
            ));
        }
        let out_of_memory = || {
            error!(
                OutOfMemory,
                "cannot make a texture of shape {shape:?}: the GPU is out of memory"
            )
        };
        let bytes = shape.iter().product::<usize>() * format.bytes();
        if self.profile.software && bytes > super::segments::MAX_SOFTWARE_BYTES {
            return Err(out_of_memory());
        }
        let mut axes = shape.iter().rev().map(|&len| len as u32);
        let mut next_axis = || axes.next().unwrap_or(1);
        let descriptor = wgpu::TextureDescriptor {
            label: Some("ambidex"),
            size: Extent3d {
                width: next_axis(),
                height: next_axis(),
                depth_or_array_layers: next_axis(),
            },
            mip_level_count: 1,
            sample_count: 1,
            dimension,
            format: wgpu_format(format),
            usage,
            view_formats: &[],
            texture_binding_view_dimension: None,
        };
        let raw = self.with_room(|| {
            let create = || self.context.device.create_texture(&descriptor);
            self.context.catching(create).map_err(|cause| match cause {
                wgpu::Error::OutOfMemory { .. } => out_of_memory(),
                _ => error!(Device, "cannot make a texture of shape {shape:?}: {cause}"),
            })
        })?;
        self.adopt(raw, format)
    }

    /// Takes an application's texture, with no copy, if it has this format and rank.
    pub fn import_texture(
        &self,
        raw: &wgpu::Texture,
        format: TexelFormat,
        rank: usize,
    ) -> Result<Texture> {
        let refusal = |reason: String| error!(InvalidArgument, "cannot wrap a texture {reason}");
        if raw.format() != wgpu_format(format) {
            let own = raw.format();
            return Err(refusal(format!("of format {own:?} as one of {format}")));
        }
        let own_rank = match raw.dimension() {
            TextureDimension::D1 => 1,
            TextureDimension::D2 => 2,
            TextureDimension::D3 => 3,
        };
        if own_rank != rank || rank == 1 {
            return Err(refusal(format!("of rank {own_rank} as one of rank {rank}")));
        }
        let layers = raw.depth_or_array_layers();
        if rank == 2 && layers != 1 {
            return Err(refusal(format!("of {layers} layers: it must have 1")));
        }
        if raw.sample_count() != 1 {
            let samples = raw.sample_count();
            return Err(refusal(format!("of {samples} samples: it must have 1")));
        }
        let states = [
            (Usage::TEXTURE_BINDING, Uses::RESOURCE),
            (Usage::STORAGE_BINDING, Uses::STORAGE_WRITE_ONLY),
            (Usage::COPY_SRC, Uses::COPY_SRC),
            (Usage::COPY_DST, Uses::COPY_DST),
        ];
        let own = raw.usage();
        let Some((_, state)) = states.into_iter().find(|&(usage, _)| own.contains(usage)) else {
            return Err(refusal(format!(
                "with {own:?}: it can be neither bound nor copied"
            )));
        };
        // A transition finds a texture of another device, or one that is destroyed.
        let (device, queue) = self.wgpu();
        let probe = || {
            let mut encoder = device.create_command_encoder(&Default::default());
            let transition = wgpu::TextureTransition {
                texture: raw,
                selector: None,
                state,
            };
            encoder.transition_resources(std::iter::empty(), std::iter::once(transition));
            queue.submit([encoder.finish()])
        };
        self.context
            .catching(probe)
            .map_err(|cause| refusal(format!("that this device cannot use: {cause}")))?;
        let texture = self.adopt(raw.clone(), format)?;
        texture.shared.store(true, Relaxed);
        Ok(texture)
    }

    fn adopt(&self, raw: wgpu::Texture, format: TexelFormat) -> Result<Texture> {
        let view = |usage: Usage, mip_level_count| {
            let descriptor = wgpu::TextureViewDescriptor {
                usage: Some(usage),
                mip_level_count,
                ..Default::default()
            };
            raw.usage().contains(usage).then(|| TextureView {
                raw: raw.create_view(&descriptor).into(),
                id: new_id(),
            })
        };
        let views = || {
            let sampled = view(Usage::TEXTURE_BINDING, None);
            (sampled, view(Usage::STORAGE_BINDING, Some(1)))
        };
        let (sampled, storage) = self
            .context
            .catching(views)
            .map_err(|cause| error!(InvalidArgument, "cannot use the wgpu texture: {cause}"))?;
        Ok(Texture {
            gpu: self.share(),
            raw: raw.into(),
            format,
            sampled,
            storage,
            shared: AtomicBool::new(false),
            stand_in: self.segments(0, Contents::Any)?,
        })
    }

    /// The texture that a region is all of, if it is of one of this device's.
    pub(crate) fn texture_of<'a>(&self, region: Region<'a>) -> Option<&'a Texture> {
        let texture = region.allocation.downcast_ref::<Texture>();
        texture.filter(|texture| std::ptr::eq(&*texture.gpu, self))
    }
}
