//! A shader's textures and samplers, and the textures that suit them.

use crate::texture::{channel_kind, wgpu_format};
use ambidex_core::ir::TexelFormat;
use naga::{ImageClass, ImageDimension, ScalarKind, StorageAccess, StorageFormat, TypeInner};
use wgpu::{StorageTextureAccess, TextureFormat};

/// The name of the type of a sampler that SPIR-V declares as one with a texture. Its global comes
/// straight after the texture's, and so does its argument.
pub(crate) const COMBINED_SAMPLER: &str = "combined sampler";

/// A variable that is not a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opaque {
    /// `channel` is the type of the numbers that the shader gets.
    SampledTexture {
        rank: usize,
        channel: ScalarKind,
    },
    StorageTexture {
        rank: usize,
        format: TextureFormat,
        access: StorageTextureAccess,
    },
    Sampler,
}

/// Those that a `Texture` can have.
fn texture_format(format: StorageFormat) -> Option<TextureFormat> {
    macro_rules! same_names {
        ($($name:ident)*) => {
            match format {
                $(StorageFormat::$name => Some(TextureFormat::$name),)*
                _ => None,
            }
        };
    }
    same_names! {
        R8Unorm Rg8Unorm Rgba8Unorm Bgra8Unorm R8Snorm Rg8Snorm Rgba8Snorm
        R8Uint Rg8Uint Rgba8Uint R8Sint Rg8Sint Rgba8Sint R16Float Rg16Float Rgba16Float
        R32Float Rg32Float Rgba32Float R32Uint Rg32Uint Rgba32Uint R32Sint Rg32Sint Rgba32Sint
    }
}

impl Opaque {
    /// `None` for a type that no `Texture` or `Sampler` suits.
    pub(super) fn of(ty: &TypeInner) -> Option<Self> {
        let (dim, class) = match *ty {
            TypeInner::Sampler { comparison: false } => return Some(Self::Sampler),
            TypeInner::Image {
                dim,
                arrayed: false,
                class,
            } => (dim, class),
            _ => return None,
        };
        let rank = match dim {
            ImageDimension::D2 => 2,
            ImageDimension::D3 => 3,
            ImageDimension::D1 | ImageDimension::Cube => return None,
        };
        match class {
            ImageClass::Sampled {
                kind: channel,
                multi: false,
            } => Some(Self::SampledTexture { rank, channel }),
            ImageClass::Storage { format, access } if !access.contains(StorageAccess::ATOMIC) => {
                let access = match access {
                    StorageAccess::LOAD => StorageTextureAccess::ReadOnly,
                    StorageAccess::STORE => StorageTextureAccess::WriteOnly,
                    _ => StorageTextureAccess::ReadWrite,
                };
                let format = texture_format(format)?;
                Some(Self::StorageTexture {
                    rank,
                    format,
                    access,
                })
            }
            _ => None,
        }
    }

    pub(super) fn is_written(self) -> bool {
        match self {
            Self::StorageTexture { access, .. } => access != StorageTextureAccess::ReadOnly,
            _ => false,
        }
    }

    /// Whether a texture of this format and rank suits it.
    pub fn takes(self, given: TexelFormat, given_rank: usize) -> bool {
        match self {
            Self::SampledTexture { rank, channel } => {
                rank == given_rank && channel == channel_kind(given)
            }
            Self::StorageTexture { rank, format, .. } => {
                rank == given_rank && format == wgpu_format(given)
            }
            Self::Sampler => false,
        }
    }
}
