//! Textures. A GPU reaches their texels by the two operations here. On any other device a texture
//! is a buffer like the rest, and its back end meets neither.

use super::{BufferParam, Function, Type, Value};
use std::fmt;

/// What a channel's bits stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    Unorm8,
    Snorm8,
    /// Alpha is a `Unorm8`.
    Srgb8,
    Uint8,
    Sint8,
    Float16,
    Float32,
    Uint32,
    Sint32,
}

impl Encoding {
    /// The type of a channel once it is loaded.
    pub fn value_type(self) -> Type {
        match self {
            Self::Uint8 | Self::Sint8 | Self::Uint32 | Self::Sint32 => Type::I32,
            _ => Type::F32,
        }
    }

    pub fn is_signed_integer(self) -> bool {
        matches!(self, Self::Sint8 | Self::Sint32)
    }

    pub const fn bytes(self) -> usize {
        match self {
            Self::Unorm8 | Self::Snorm8 | Self::Srgb8 | Self::Uint8 | Self::Sint8 => 1,
            Self::Float16 => 2,
            Self::Float32 | Self::Uint32 | Self::Sint32 => 4,
        }
    }
}

/// Its `Display` is wgpu's name for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TexelFormat {
    pub encoding: Encoding,
    /// 1, 2 or 4.
    pub channels: usize,
    /// Blue is stored first, and red third.
    pub is_bgra: bool,
}

impl TexelFormat {
    pub const fn bytes(self) -> usize {
        self.channels * self.encoding.bytes()
    }

    /// Whether a kernel sees a texel in a buffer as one `u32`. That is a single access, and on a
    /// GPU a store needs no atomics.
    pub const fn is_packed(self) -> bool {
        self.channels == 4 && self.encoding.bytes() == 1
    }
}

impl fmt::Display for TexelFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let channels = if self.is_bgra {
            "Bgra"
        } else {
            &"Rgba"[..self.channels]
        };
        let encoding = match self.encoding {
            Encoding::Unorm8 => "8Unorm",
            Encoding::Snorm8 => "8Snorm",
            Encoding::Srgb8 => "8UnormSrgb",
            Encoding::Uint8 => "8Uint",
            Encoding::Sint8 => "8Sint",
            Encoding::Float16 => "16Float",
            Encoding::Float32 => "32Float",
            Encoding::Uint32 => "32Uint",
            Encoding::Sint32 => "32Sint",
        };
        write!(f, "{channels}{encoding}")
    }
}

/// What is known of a buffer parameter that is a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureParam {
    pub format: TexelFormat,
    /// 2 or 3.
    pub rank: usize,
    pub home: TexelHome,
}

/// How a kernel reaches a texture's texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TexelHome {
    /// By loads and stores, as in any buffer.
    Buffer,
    /// By `Op::Texel` if it only reads them, and by `Op::StoreTexel` otherwise.
    Hardware,
    /// As for `Hardware`, and a read may have a `filter`.
    FilteringHardware,
}

/// What the hardware's filter finds beyond a texture's edge. `Border` has the same names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Edge {
    Clamp,
    Wrap,
    Reflect,
}

/// One channel of a texture that the kernel only reads, as the hardware decodes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TexelRead {
    pub buffer: u32,
    /// x, y and z. Without a filter they are `I32` indices, and those outside give any value. With
    /// one they are `F32`s, for which the texture spans 0 to 1.
    pub at: [Value; 3],
    /// Red is 0, however it is stored.
    pub channel: u8,
    /// Given for a linear blend of the nearest texels.
    pub filter: Option<Edge>,
}

/// Sets one texel, as the hardware encodes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TexelWrite {
    pub buffer: u32,
    /// x, y and z, as `I32` indices within the texture.
    pub at: [Value; 3],
    /// Those that the format lacks are ignored.
    pub channels: [Value; 4],
}

impl BufferParam {
    /// The texture, if the kernel reaches it through a GPU's texture units.
    pub fn hardware_texture(&self) -> Option<TextureParam> {
        self.texture
            .filter(|texture| texture.home != TexelHome::Buffer)
    }
}

impl TexelRead {
    pub(super) fn is_well_typed(&self, function: &Function, ty: Type) -> bool {
        let Some(texture) = function.hardware_texture(self.buffer, false) else {
            return false;
        };
        let coordinate = match self.filter {
            None => Type::I32,
            Some(_) if texture.home == TexelHome::FilteringHardware => Type::F32,
            Some(_) => return false,
        };
        self.at.iter().all(|&at| function.ty(at) == coordinate)
            && usize::from(self.channel) < texture.format.channels
            && ty == texture.format.encoding.value_type()
    }
}

impl TexelWrite {
    pub(super) fn is_well_typed(&self, function: &Function) -> bool {
        let all_are = |values: &[Value], ty| values.iter().all(|&value| function.ty(value) == ty);
        let texture = function.hardware_texture(self.buffer, true);
        texture.is_some_and(|texture| {
            all_are(&self.at, Type::I32)
                && all_are(&self.channels, texture.format.encoding.value_type())
        })
    }
}

impl Function {
    fn hardware_texture(&self, buffer: u32, writable: bool) -> Option<TextureParam> {
        let param = self.buffers.get(buffer as usize)?;
        param
            .hardware_texture()
            .filter(|_| param.writable == writable)
    }
}
