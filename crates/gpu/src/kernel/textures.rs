//! The textures of one launch of a kernel.

use super::regions;
use crate::{
    Gpu, SamplerMode, Texture,
    runtime::{Bindable, Contents, Direction, Segments, Stretch, check_aliasing},
    wgsl::{TextureBinding, TextureResource},
};
use ambidex_core::{
    Result,
    backend::Launch,
    ir::{BufferParam, Function},
};
use wgpu::TextureUsages as Usage;

pub(super) struct LaunchTextures<'a>(Vec<Passed<'a>>);

struct Passed<'a> {
    /// Its place among the kernel's buffers.
    buffer: usize,
    texture: &'a Texture,
    /// Where the kernel stores its texels, if it cannot store to the texture.
    rows: Option<Segments>,
}

fn needed_usage(param: &BufferParam) -> Usage {
    match param.hardware_texture() {
        None => Usage::COPY_SRC | Usage::COPY_DST,
        Some(_) if param.writable => Usage::STORAGE_BINDING,
        Some(_) => Usage::TEXTURE_BINDING,
    }
}

impl<'a> LaunchTextures<'a> {
    /// Checks the textures, and fills the buffers that some are written in.
    pub fn begin(gpu: &Gpu, kernel: &Function, launch: &Launch<'a>) -> Result<Self> {
        let mut all = Vec::new();
        for (buffer, (param, region)) in kernel.buffers.iter().zip(regions(launch)).enumerate() {
            let region = region?;
            // A split device keeps its textures in buffers.
            let Some(texture) = param.texture.and_then(|_| gpu.texture_of(region)) else {
                continue;
            };
            let purpose = format_args!("launch kernel `{}` on `{}`", kernel.name, param.name);
            texture.check_usage(needed_usage(param), purpose)?;
            let mut rows = None;
            if param.hardware_texture().is_none() {
                // Texels that the kernel does not store have to keep their values.
                let copy = rows.insert(gpu.segments(region.bytes, Contents::Any)?);
                texture.copy(Direction::ToBuffer, copy.whole())?;
            }
            all.push(Passed {
                buffer,
                texture,
                rows,
            });
        }
        if all.len() > 1 {
            let param = |passed: &Passed<'_>| &kernel.buffers[passed.buffer];
            let uses = all.iter().map(|it| (it.texture, param(it).writable));
            check_aliasing(&Vec::from_iter(uses), |at| {
                format!("`{}`", param(&all[at]).name)
            })?;
        }
        Ok(Self(all))
    }

    fn find(&self, buffer: usize) -> Option<&Passed<'a>> {
        self.0.iter().find(|passed| passed.buffer == buffer)
    }

    /// What takes the place of a buffer parameter, if that is a texture.
    pub fn stretch(&self, buffer: usize) -> Option<Stretch<'_>> {
        let Passed { texture, rows, .. } = self.find(buffer)?;
        Some(rows.as_ref().unwrap_or(&texture.stand_in).whole())
    }

    pub fn any_is_shared(&self) -> bool {
        self.0.iter().any(|passed| passed.texture.is_shared())
    }

    pub fn bindable(&self, binding: &TextureBinding) -> Bindable<'a> {
        let texture = |buffer: u32| {
            let passed = self.find(buffer as usize);
            passed.expect("a GPU's textures are its own").texture
        };
        match binding.resource {
            TextureResource::Sampled(buffer) => Bindable::View(texture(buffer).view(false)),
            TextureResource::Storage(buffer) => Bindable::View(texture(buffer).view(true)),
            TextureResource::Sampler(edge) => Bindable::Sampler(SamplerMode::linear(edge)),
        }
    }

    /// Copies back what the kernel has stored in buffers.
    pub fn end(&self) -> Result<()> {
        for Passed { texture, rows, .. } in &self.0 {
            if let Some(rows) = rows {
                texture.copy(Direction::ToTexture, rows.whole())?;
            }
        }
        Ok(())
    }
}
