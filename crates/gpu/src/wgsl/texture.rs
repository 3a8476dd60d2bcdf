//! Textures and samplers: their operations and their declarations.

use super::Writer;
use crate::{
    params::identifier,
    runtime::BindingPoint,
    texture::{channel_kind, sampled_binding, view_dimension, wgpu_format},
};
use ambidex_core::{
    Result,
    ir::{Edge, TexelRead, TexelWrite, TextureParam, Value},
};
use std::{collections::BTreeSet, fmt::Write};

#[derive(Clone, Copy, Debug)]
pub(crate) struct TextureBinding {
    pub number: u32,
    pub ty: wgpu::BindingType,
    pub resource: TextureResource,
}

impl TextureBinding {
    pub fn point(&self) -> BindingPoint {
        BindingPoint {
            group: 0,
            binding: self.number,
            ty: self.ty,
        }
    }
}

/// A texture is named by its place among the buffer parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TextureResource {
    Sampled(u32),
    Storage(u32),
    Sampler(Edge),
}

#[derive(Default)]
pub(super) struct Textures {
    used: BTreeSet<TextureResource>,
    filtered: BTreeSet<u32>,
    /// The latest read, for its other channels.
    latest: Option<Fetched>,
}

struct Fetched {
    /// With a `channel` of 0.
    read: TexelRead,
    /// The length of the text before it, which also names it.
    start: usize,
}

/// WGSL's type for a channel.
fn scalar(texture: TextureParam) -> &'static str {
    match channel_kind(texture.format) {
        naga::ScalarKind::Float => "f32",
        naga::ScalarKind::Sint => "i32",
        _ => "u32",
    }
}

impl Writer<'_> {
    fn texture_param(&self, buffer: u32) -> TextureParam {
        let texture = self.function.buffers[buffer as usize].texture;
        texture.expect("the IR has been verified")
    }

    fn texture_name(&self, resource: TextureResource) -> String {
        match resource {
            TextureResource::Sampled(buffer) | TextureResource::Storage(buffer) => {
                let name = &self.function.buffers[buffer as usize].name;
                format!("texture{buffer}_{}", identifier(name))
            }
            TextureResource::Sampler(edge) => format!("linear_{edge:?}").to_lowercase(),
        }
    }

    fn use_texture(&mut self, resource: TextureResource) -> String {
        self.textures.used.insert(resource);
        self.texture_name(resource)
    }

    /// A vector of as many coordinates as the texture has axes.
    fn coordinates(&mut self, buffer: u32, at: [Value; 3]) -> String {
        let rank = self.texture_param(buffer).rank;
        let axes: Vec<_> = at[..rank].iter().map(|&axis| self.value(axis)).collect();
        format!("vec{rank}({})", axes.join(", "))
    }

    pub(super) fn texel(&mut self, read: TexelRead) -> String {
        let whole = TexelRead { channel: 0, ..read };
        // A name is still in scope if no brace has been closed since.
        let latest = self.textures.latest.as_ref().filter(|latest| {
            let since = self.text.get(latest.start..);
            latest.read == whole && since.is_some_and(|since| !since.contains('}'))
        });
        let start = match latest {
            Some(latest) => latest.start,
            None => self.fetch(whole),
        };
        let channel = format!(
            "texel{start}.{}",
            ["r", "g", "b", "a"][read.channel as usize]
        );
        match scalar(self.texture_param(read.buffer)) {
            "i32" => format!("bitcast<u32>({channel})"),
            _ => channel,
        }
    }

    /// Gives the number in the texel's name.
    fn fetch(&mut self, read: TexelRead) -> usize {
        let texture = self.use_texture(TextureResource::Sampled(read.buffer));
        let at = self.coordinates(read.buffer, read.at);
        let texel = match read.filter {
            // A pass may have moved the read ahead of its check.
            None => {
                format!("textureLoad({texture}, min({at}, textureDimensions({texture}) - 1u), 0)")
            }
            Some(edge) => {
                self.textures.filtered.insert(read.buffer);
                let sampler = self.use_texture(TextureResource::Sampler(edge));
                format!("textureSampleLevel({texture}, {sampler}, {at}, 0f)")
            }
        };
        let start = self.text.len();
        emit!(self, "let texel{start} = {texel};");
        self.textures.latest = Some(Fetched { read, start });
        start
    }

    pub(super) fn store_texel(&mut self, write: TexelWrite) {
        let texture = self.use_texture(TextureResource::Storage(write.buffer));
        let at = self.coordinates(write.buffer, write.at);
        let channels = write.channels.map(|channel| self.value(channel));
        // Integers are held unsigned, and converting them keeps their bits.
        let scalar = scalar(self.texture_param(write.buffer));
        let texel = format!("vec4<{scalar}>(vec4({}))", channels.join(", "));
        self.effect(&format!("textureStore({texture}, {at}, {texel});"));
    }

    /// Orders the stores of different cells to one texel, where a barrier stands between them.
    pub(super) fn texture_barrier(&mut self) {
        let mut buffers = self.function.buffers.iter();
        if buffers.any(|param| param.writable && param.hardware_texture().is_some()) {
            self.line("textureBarrier();");
        }
    }

    /// Texture parameter `n` has binding `n`, and samplers take numbers from `next_spare` on.
    pub(super) fn declare_textures(
        &self,
        text: &mut String,
        next_spare: &mut u32,
    ) -> Result<Vec<TextureBinding>> {
        let mut bindings = Vec::new();
        for &resource in &self.textures.used {
            let (number, ty, spelling) = match resource {
                TextureResource::Sampled(buffer) => {
                    let texture = self.texture_param(buffer);
                    let is_filtered = self.textures.filtered.contains(&buffer);
                    let ty =
                        sampled_binding(channel_kind(texture.format), texture.rank, is_filtered);
                    let spelling = format!("texture_{}d<{}>", texture.rank, scalar(texture));
                    (buffer, ty, spelling)
                }
                TextureResource::Storage(buffer) => {
                    let TextureParam { format, rank, .. } = self.texture_param(buffer);
                    let ty = wgpu::BindingType::StorageTexture {
                        access: wgpu::StorageTextureAccess::WriteOnly,
                        format: wgpu_format(format),
                        view_dimension: view_dimension(rank),
                    };
                    let spelling = format!("texture_storage_{rank}d<{format}, write>");
                    (buffer, ty, spelling.to_lowercase())
                }
                TextureResource::Sampler(_) => {
                    let number = *next_spare;
                    *next_spare += 1;
                    let ty = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
                    (number, ty, "sampler".into())
                }
            };
            let name = self.texture_name(resource);
            _ = writeln!(text, "@group(0) @binding({number}) var {name}: {spelling};");
            bindings.push(TextureBinding {
                number,
                ty,
                resource,
            });
        }
        self.check_texture_limits()?;
        Ok(bindings)
    }

    fn check_texture_limits(&self) -> Result<()> {
        let count = |is_kind: fn(&&TextureResource) -> bool| {
            self.textures.used.iter().filter(is_kind).count() as u64
        };
        let limits = &self.profile.limits;
        self.within(
            count(|it| matches!(it, TextureResource::Sampled(_))),
            limits.max_sampled_textures_per_shader_stage.into(),
            "textures to read",
        )?;
        self.within(
            count(|it| matches!(it, TextureResource::Storage(_))),
            limits.max_storage_textures_per_shader_stage.into(),
            "textures to store to",
        )
    }
}
