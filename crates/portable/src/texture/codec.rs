//! Between a channel's bits and the number that they stand for.
//!
//! Each conversion gives the same bits on every device, so none relies on a division, on `powf`, or
//! on whether a product is fused with a sum.

use super::srgb;
use crate::portable;
use half::f16;

/// `channel` is 0 for red.
#[portable]
pub trait Codec {
    type Stored: Copy;
    type Number: Copy;

    fn decode_channel(stored: Self::Stored, channel: usize) -> Self::Number;
    /// Gives the nearest that the format holds.
    fn encode_channel(number: Self::Number, channel: usize) -> Self::Stored;

    /// The exact number, from what a GPU has made of the bits.
    fn after_hardware(number: Self::Number, channel: usize) -> Self::Number {
        Self::decode_channel(Self::encode_channel(number, channel), channel)
    }

    /// A number of which a GPU makes the bits that `encode_channel` would, however it rounds.
    fn before_hardware(number: Self::Number, channel: usize) -> Self::Number {
        Self::decode_channel(Self::encode_channel(number, channel), channel)
    }
}

/// The rounded quotient of a byte and `2^n - 1`, where `unit` is `2^n`.
///
/// The first product is exact, and the second is too small for its own rounding to matter.
#[portable]
fn fraction(byte: f32, unit: f32, rest: f32) -> f32 {
    byte * ((unit + 1.0) * (1.0 / (unit * unit))) + byte * rest
}

const REST_OF_255TH: f32 = (1.0 / (255.0 * 65536.0_f64)) as f32;
const REST_OF_127TH: f32 = (1.0 / (127.0 * 16384.0_f64)) as f32;

/// Vulkan lets a store round either way, so the number lies this far beyond its byte, from zero.
const MARGIN: f32 = 0.25;

pub struct Unorm8;

#[portable]
impl Codec for Unorm8 {
    type Stored = u8;
    type Number = f32;

    #[inline]
    fn decode_channel(stored: u8, _: usize) -> f32 {
        fraction(stored as f32, 256.0, REST_OF_255TH)
    }
    #[inline]
    fn encode_channel(number: f32, _: usize) -> u8 {
        (number * 255.0).round_ties_even() as u8
    }
    fn before_hardware(number: f32, channel: usize) -> f32 {
        (Self::encode_channel(number, channel) as f32 + MARGIN) * (1.0 / 255.0)
    }
}

pub struct Snorm8;

#[portable]
impl Codec for Snorm8 {
    type Stored = i8;
    type Number = f32;

    #[inline]
    fn decode_channel(stored: i8, _: usize) -> f32 {
        fraction(stored.max(-127) as f32, 128.0, REST_OF_127TH)
    }
    #[inline]
    fn encode_channel(number: f32, _: usize) -> i8 {
        ((number * 127.0).round_ties_even() as i8).max(-127)
    }
    fn before_hardware(number: f32, channel: usize) -> f32 {
        let byte = Self::encode_channel(number, channel) as f32;
        (byte + MARGIN.copysign(byte)) * (1.0 / 127.0)
    }
}

const ALPHA: usize = 3;

pub struct Srgb8;

#[portable]
impl Codec for Srgb8 {
    type Stored = u8;
    type Number = f32;

    #[inline]
    fn decode_channel(stored: u8, channel: usize) -> f32 {
        if channel == ALPHA {
            <Unorm8 as Codec>::decode_channel(stored, channel)
        } else {
            srgb::to_linear(stored)
        }
    }
    #[inline]
    fn encode_channel(number: f32, channel: usize) -> u8 {
        if channel == ALPHA {
            <Unorm8 as Codec>::encode_channel(number, channel)
        } else {
            srgb::from_linear(number)
        }
    }
}

/// Formats whose every value a GPU loads exactly.
macro_rules! exact {
    ($($name:ident: $stored:ident, $number:ident, |$x:ident| $decode:expr, $encode:expr;)*) => {$(
        pub struct $name;

        #[portable]
        impl Codec for $name {
            type Stored = $stored;
            type Number = $number;

            #[inline]
            fn decode_channel($x: $stored, _: usize) -> $number {
                $decode
            }
            #[inline]
            fn encode_channel($x: $number, _: usize) -> $stored {
                $encode
            }
            fn after_hardware(number: $number, _: usize) -> $number {
                number
            }
        }
    )*};
}

exact! {
    Uint8: u8, u32, |x| x as u32, x.min(255) as u8;
    Sint8: i8, i32, |x| x as i32, x.clamp(-128, 127) as i8;
    Float16: f16, f32, |x| x.to_f32(), f16::from_f32(x);
    Float32: f32, f32, |x| x, x;
    Uint32: u32, u32, |x| x, x;
    Sint32: i32, i32, |x| x, x;
}
