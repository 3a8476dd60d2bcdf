//! The formats of textures, under wgpu's names.
//!
//! | Name ends in | A channel is stored as | A kernel sees |
//! | --- | --- | --- |
//! | `8Unorm` | `u8` | an `f32` from 0 to 1 |
//! | `8Snorm` | `i8` | an `f32` from -1 to 1 |
//! | `8UnormSrgb` | `u8`, on the sRGB curve but for alpha | a linear `f32` from 0 to 1 |
//! | `16Float`, `32Float` | `f16`, `f32` | `f32` |
//! | `8Uint`, `32Uint` | `u8`, `u32` | `u32` |
//! | `8Sint`, `32Sint` | `i8`, `i32` | `i32` |

use super::{
    channels::Channels,
    codec::{self, Codec},
};
use crate::portable;
use ambidex_core::ir::{Encoding, TexelFormat};
use glam::{IVec2, IVec4, UVec2, UVec4, Vec2, Vec4};
use half::f16;

mod sealed {
    pub trait Sealed {}
}

/// How a texture holds its texels. This trait is sealed.
pub trait Format: sealed::Sealed + Copy + Send + Sync + 'static {
    /// A texel as it is stored, and as the host uploads it: a number, or an array of two or four.
    type Texel: Channels;
    /// A texel as a kernel sees it: a number, or a glam vector with red in `x`.
    type Value: Channels;

    #[doc(hidden)]
    type __Codec: Codec<
            Stored = <Self::Texel as Channels>::Channel,
            Number = <Self::Value as Channels>::Channel,
        >;
    #[doc(hidden)]
    const __DESCRIPTION: TexelFormat;
}

macro_rules! formats {
    ($($name:ident: $texel:ty, $value:ty, $encoding:ident, $order:ident;)*) => {$(
        #[doc = concat!(
            "Stored as `", stringify!($texel), "`, and seen as `", stringify!($value), "`."
        )]
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl sealed::Sealed for $name {}

        impl Format for $name {
            type Texel = $texel;
            type Value = $value;
            type __Codec = codec::$encoding;

            const __DESCRIPTION: TexelFormat = TexelFormat {
                encoding: Encoding::$encoding,
                channels: size_of::<$texel>() / Encoding::$encoding.bytes(),
                is_bgra: formats!(@is_bgra $order),
            };
        }
    )*};
    (@is_bgra bgra) => { true };
    (@is_bgra rgba) => { false };
}

formats! {
    R8Unorm: u8, f32, Unorm8, rgba;
    Rg8Unorm: [u8; 2], Vec2, Unorm8, rgba;
    Rgba8Unorm: [u8; 4], Vec4, Unorm8, rgba;
    Bgra8Unorm: [u8; 4], Vec4, Unorm8, bgra;
    Rgba8UnormSrgb: [u8; 4], Vec4, Srgb8, rgba;
    Bgra8UnormSrgb: [u8; 4], Vec4, Srgb8, bgra;
    R8Snorm: i8, f32, Snorm8, rgba;
    Rg8Snorm: [i8; 2], Vec2, Snorm8, rgba;
    Rgba8Snorm: [i8; 4], Vec4, Snorm8, rgba;
    R8Uint: u8, u32, Uint8, rgba;
    Rg8Uint: [u8; 2], UVec2, Uint8, rgba;
    Rgba8Uint: [u8; 4], UVec4, Uint8, rgba;
    R8Sint: i8, i32, Sint8, rgba;
    Rg8Sint: [i8; 2], IVec2, Sint8, rgba;
    Rgba8Sint: [i8; 4], IVec4, Sint8, rgba;
    R16Float: f16, f32, Float16, rgba;
    Rg16Float: [f16; 2], Vec2, Float16, rgba;
    Rgba16Float: [f16; 4], Vec4, Float16, rgba;
    R32Float: f32, f32, Float32, rgba;
    Rg32Float: [f32; 2], Vec2, Float32, rgba;
    Rgba32Float: [f32; 4], Vec4, Float32, rgba;
    R32Uint: u32, u32, Uint32, rgba;
    Rg32Uint: [u32; 2], UVec2, Uint32, rgba;
    Rgba32Uint: [u32; 4], UVec4, Uint32, rgba;
    R32Sint: i32, i32, Sint32, rgba;
    Rg32Sint: [i32; 2], IVec2, Sint32, rgba;
    Rgba32Sint: [i32; 4], IVec4, Sint32, rgba;
}

/// The constants of a format that kernels read, which have to be numbers.
pub(super) trait Facts: Format {
    const CHANNELS: usize = Self::__DESCRIPTION.channels;
    const IS_BGRA: bool = Self::__DESCRIPTION.is_bgra;
    const IS_PACKED: bool = Self::__DESCRIPTION.is_packed();
}

impl<F: Format> Facts for F {}

/// A channel's place in a texel from its place in a value, or the other way round.
#[portable]
fn swapped<F: Format>(channel: usize) -> usize {
    if F::IS_BGRA && channel < 3 {
        2 - channel
    } else {
        channel
    }
}

#[portable]
pub(super) fn decode<F: Format>(texel: F::Texel) -> F::Value {
    <F::Value as Channels>::from_channels(|channel| {
        let stored = Channels::one_channel(texel, swapped::<F>(channel));
        <F::__Codec as Codec>::decode_channel(stored, channel)
    })
}

#[portable]
pub(super) fn encode<F: Format>(value: F::Value) -> F::Texel {
    <F::Texel as Channels>::from_channels(|place| {
        let channel = swapped::<F>(place);
        <F::__Codec as Codec>::encode_channel(Channels::one_channel(value, channel), channel)
    })
}
