//! The textures and samplers of one launch of a loaded shader.

use crate::{
    Access, EntryPoint, Gpu, Opaque, SamplerMode, Texture,
    runtime::{Bindable, check_aliasing},
    texture::{is_filterable, sampled_binding, view_dimension},
};
use ambidex_core::{Result, error};
use wgpu::{BindingType, Features, SamplerBindingType, TextureUsages as Usage};

/// What a texture or a sampler is given.
#[derive(Clone, Copy)]
pub(super) enum Given<'a> {
    Texture(&'a Texture),
    Sampler(SamplerMode),
}

impl<'a> Given<'a> {
    pub fn bindable(self, variable: Opaque) -> Bindable<'a> {
        let is_storage = matches!(variable, Opaque::StorageTexture { .. });
        match self {
            Self::Texture(texture) => Bindable::View(texture.view(is_storage)),
            Self::Sampler(mode) => Bindable::Sampler(mode),
        }
    }
}

/// `may_filter` says whether a texture can be filtered, or whether a sampler may do so.
pub(super) fn binding_type(variable: Opaque, may_filter: bool) -> BindingType {
    match variable {
        Opaque::SampledTexture { rank, channel } => sampled_binding(channel, rank, may_filter),
        Opaque::StorageTexture {
            rank,
            format,
            access,
        } => BindingType::StorageTexture {
            access,
            format,
            view_dimension: view_dimension(rank),
        },
        Opaque::Sampler if may_filter => BindingType::Sampler(SamplerBindingType::Filtering),
        Opaque::Sampler => BindingType::Sampler(SamplerBindingType::NonFiltering),
    }
}

/// The samplings that cannot be filtered, by their places among the entry point's. wgpu fixes
/// that in a pipeline's layout.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Unfiltered(Vec<usize>);

impl Unfiltered {
    /// Those of textures of integers.
    pub fn usual(entry: &EntryPoint) -> Self {
        Self::of(entry, |texture| match entry.variables[texture].opaque {
            Some(Opaque::SampledTexture { channel, .. }) => channel != naga::ScalarKind::Float,
            _ => false,
        })
    }

    fn of(entry: &EntryPoint, is_unfilterable: impl Fn(usize) -> bool) -> Self {
        let all = 0..entry.samplings.len();
        Self(
            all.filter(|&at| is_unfilterable(entry.samplings[at].texture))
                .collect(),
        )
    }

    /// A texture that is only loaded from need not be filterable.
    pub fn may_filter(&self, entry: &EntryPoint, variable: usize) -> bool {
        let all = entry.samplings.iter().enumerate();
        let mut own = all
            .filter(|(_, it)| [it.texture, it.sampler].contains(&variable))
            .peekable();
        match entry.variables[variable].opaque {
            Some(Opaque::SampledTexture { .. }) if own.peek().is_none() => false,
            _ => own.all(|(at, _)| !self.0.contains(&at)),
        }
    }
}

/// Refuses what this GPU cannot bind. `given` has an entry for each variable with a binding.
pub(super) fn check(
    gpu: &Gpu,
    entry: &EntryPoint,
    given: &[Option<Given<'_>>],
) -> Result<Unfiltered> {
    let name = &entry.name;
    let features = gpu.profile.features;
    let mut textures = Vec::new();
    let mut variables = Vec::new();
    for (variable, given) in entry.variables.iter().zip(given) {
        match *given {
            Some(Given::Texture(texture)) => {
                let usage = match variable.opaque {
                    Some(Opaque::StorageTexture { .. }) => Usage::STORAGE_BINDING,
                    _ => Usage::TEXTURE_BINDING,
                };
                texture.check_usage(usage, format_args!("launch shader `{name}` on {variable}"))?;
                textures.push((texture, variable.access == Access::Write));
                variables.push(variable);
            }
            Some(Given::Sampler(mode))
                if mode.border().is_some()
                    && !features.contains(Features::ADDRESS_MODE_CLAMP_TO_BORDER) =>
            {
                return Err(error!(
                    Unsupported,
                    "shader `{name}`: a constant border for {variable} needs the wgpu feature \
                     ADDRESS_MODE_CLAMP_TO_BORDER, which this device lacks"
                ));
            }
            _ => {}
        }
    }
    check_aliasing(&textures, |at| variables[at].to_string())?;

    let unfilterable_format = |variable: usize| match given[variable] {
        Some(Given::Texture(it)) if !is_filterable(it.format, features) => Some(it.format),
        _ => None,
    };
    for sampling in &entry.samplings {
        if let Some(format) = unfilterable_format(sampling.texture)
            && let Some(Given::Sampler(SamplerMode {
                is_linear: true, ..
            })) = given[sampling.sampler]
        {
            let texture = &entry.variables[sampling.texture];
            let sampler = &entry.variables[sampling.sampler];
            return Err(error!(
                Unsupported,
                "shader `{name}`: {sampler} is `Linear`, but this device cannot filter the \
                 {format} of {texture}; formats of `f32` need the wgpu feature FLOAT32_FILTERABLE"
            ));
        }
    }
    Ok(Unfiltered::of(entry, |texture| {
        unfilterable_format(texture).is_some()
    }))
}
