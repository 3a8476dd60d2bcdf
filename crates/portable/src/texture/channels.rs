//! Texels and their values, as rows of one, two or four numbers.

use crate::{Element, portable};
use glam::{IVec2, IVec4, UVec2, UVec4, Vec2, Vec4};
use half::f16;

/// Implementations pass `make` constants, as the hardware's operations need.
#[portable]
pub trait Channels: Element {
    type Channel: Copy;

    fn one_channel(self, channel: usize) -> Self::Channel;
    fn from_channels(make: impl FnMut(usize) -> Self::Channel) -> Self;
}

/// A value that a sampler can blend: `f32`, `Vec2` or `Vec4`.
#[diagnostic::on_unimplemented(
    message = "a texture of `{Self}` cannot be sampled",
    note = "read a texture of integers with `load` or `at`"
)]
pub trait Filterable: Channels<Channel = f32> {}

impl Filterable for f32 {}
impl Filterable for Vec2 {}
impl Filterable for Vec4 {}

macro_rules! numbers {
    ($($number:ident)*) => {$(
        #[portable]
        impl Channels for $number {
            type Channel = $number;

            #[inline]
            fn one_channel(self, _: usize) -> $number {
                self
            }
            fn from_channels(mut make: impl FnMut(usize) -> $number) -> $number {
                make(0)
            }
        }
    )*};
}
numbers!(u8 i8 f16 f32 u32 i32);

macro_rules! vectors {
    ($($vector:ident of $number:ident: $($channel:literal)*;)*) => {$(
        #[portable]
        impl Channels for $vector {
            type Channel = $number;

            #[inline]
            fn one_channel(self, channel: usize) -> $number {
                self[channel]
            }
            fn from_channels(mut make: impl FnMut(usize) -> $number) -> $vector {
                $vector::new($(make($channel)),*)
            }
        }
    )*};
}

vectors! {
    Vec2 of f32: 0 1;
    Vec4 of f32: 0 1 2 3;
    UVec2 of u32: 0 1;
    UVec4 of u32: 0 1 2 3;
    IVec2 of i32: 0 1;
    IVec4 of i32: 0 1 2 3;
}

macro_rules! arrays {
    ($($len:literal: $($channel:literal)*;)*) => {$(
        #[portable]
        impl<T: Element> Channels for [T; $len] {
            type Channel = T;

            fn one_channel(self, channel: usize) -> T {
                self[channel]
            }
            fn from_channels(mut make: impl FnMut(usize) -> T) -> [T; $len] {
                [$(make($channel)),*]
            }
        }
    )*};
}

arrays! {
    2: 0 1;
    4: 0 1 2 3;
}
