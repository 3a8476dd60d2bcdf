//! What WebGPU promises of each format of texture, and how a shader binds one.

use ambidex_core::ir::{Encoding, TexelFormat, TexelHome, Type};
use naga::ScalarKind;
use wgpu::{Features, TextureFormat, TextureFormatFeatureFlags};

pub(crate) fn wgpu_format(format: TexelFormat) -> TextureFormat {
    use TextureFormat::*;
    let [one, two, four] = match format.encoding {
        Encoding::Srgb8 if format.is_bgra => return Bgra8UnormSrgb,
        Encoding::Srgb8 => return Rgba8UnormSrgb,
        _ if format.is_bgra => return Bgra8Unorm,
        Encoding::Unorm8 => [R8Unorm, Rg8Unorm, Rgba8Unorm],
        Encoding::Snorm8 => [R8Snorm, Rg8Snorm, Rgba8Snorm],
        Encoding::Uint8 => [R8Uint, Rg8Uint, Rgba8Uint],
        Encoding::Sint8 => [R8Sint, Rg8Sint, Rgba8Sint],
        Encoding::Float16 => [R16Float, Rg16Float, Rgba16Float],
        Encoding::Float32 => [R32Float, Rg32Float, Rgba32Float],
        Encoding::Uint32 => [R32Uint, Rg32Uint, Rgba32Uint],
        Encoding::Sint32 => [R32Sint, Rg32Sint, Rgba32Sint],
    };
    match format.channels {
        1 => one,
        2 => two,
        _ => four,
    }
}

pub(crate) fn is_filterable(format: TexelFormat, features: Features) -> bool {
    let promised = wgpu_format(format).guaranteed_format_features(features);
    promised
        .flags
        .contains(TextureFormatFeatureFlags::FILTERABLE)
}

/// How a kernel reaches texels of this format on a device with these features. What cannot be a
/// storage texture everywhere is written in a buffer, which is then copied.
pub fn texel_home(format: TexelFormat, writable: bool, features: Features) -> TexelHome {
    let promised = wgpu_format(format).guaranteed_format_features(Features::empty());
    let is_storable = promised
        .flags
        .contains(TextureFormatFeatureFlags::STORAGE_WRITE_ONLY);
    match writable {
        true if !is_storable => TexelHome::Buffer,
        false if is_filterable(format, features) => TexelHome::FilteringHardware,
        _ => TexelHome::Hardware,
    }
}

/// In a buffer that is copied to or from a texture, a row takes a multiple of this many texels.
pub fn row_alignment(format: TexelFormat) -> usize {
    wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize / format.bytes()
}

pub(crate) fn view_dimension(rank: usize) -> wgpu::TextureViewDimension {
    if rank == 3 {
        wgpu::TextureViewDimension::D3
    } else {
        wgpu::TextureViewDimension::D2
    }
}

/// The type of the numbers that a shader gets from a texture.
pub(crate) fn channel_kind(format: TexelFormat) -> ScalarKind {
    match format.encoding.value_type() {
        Type::F32 => ScalarKind::Float,
        _ if format.encoding.is_signed_integer() => ScalarKind::Sint,
        _ => ScalarKind::Uint,
    }
}

/// The type of a binding that is loaded from. If `is_filtered`, a filtering sampler may take it.
pub(crate) fn sampled_binding(
    channel: ScalarKind,
    rank: usize,
    is_filtered: bool,
) -> wgpu::BindingType {
    let sample_type = match channel {
        ScalarKind::Sint => wgpu::TextureSampleType::Sint,
        ScalarKind::Uint => wgpu::TextureSampleType::Uint,
        _ => wgpu::TextureSampleType::Float {
            filterable: is_filtered,
        },
    };
    wgpu::BindingType::Texture {
        sample_type,
        view_dimension: view_dimension(rank),
        multisampled: false,
    }
}
