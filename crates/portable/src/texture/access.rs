//! All that a kernel does with texels in another way than the plain function.
//!
//! Each function here has two bodies: the plain one, and under `#[library]` the one that kernels
//! get. Indices, shapes and positions have three axes, z first.

use super::{
    channels::{Channels, Filterable},
    codec::Codec,
    format::{Facts, Format, decode, encode},
    sampler::Sampler,
};
use crate::{Border, library::intrinsics::*, portable};
use ambidex_macros::library;

#[portable]
#[inline]
fn offset(shape: [usize; 3], index: [usize; 3]) -> usize {
    (index[0] * shape[1] + index[1]) * shape[2] + index[2]
}

/// The index is within the shape.
pub(super) fn fetch<F: Format>(
    texels: &[F::Texel],
    shape: [usize; 3],
    index: [usize; 3],
) -> F::Value {
    decode::<F>(texels[offset(shape, index)])
}

#[library(fetch::<F>)]
pub(super) fn fetch<F: Format>(
    texels: &[F::Texel],
    shape: [usize; 3],
    index: [usize; 3],
) -> F::Value {
    with_one_texture(texels, |texels| {
        if is_in_hardware(texels) {
            let [z, y, x] = index;
            <F::Value as Channels>::from_channels(|channel| {
                let number = load_texel(texels, x as u32, y as u32, z as u32, channel);
                if fast_math() {
                    number
                } else {
                    <F::__Codec as Codec>::after_hardware(number, channel)
                }
            })
        } else if F::IS_PACKED {
            let words: &[u32] = transmute(texels);
            let word = words[offset(shape, index)];
            let byte = |place: usize| cast(word >> (8 * place));
            decode::<F>(<F::Texel as Channels>::from_channels(byte))
        } else {
            decode::<F>(texels[offset(shape, index)])
        }
    })
}

/// The index is within the shape, whose rows include any padding.
pub(super) fn put<F: Format>(
    texels: &mut [F::Texel],
    shape: [usize; 3],
    index: [usize; 3],
    value: F::Value,
) {
    texels[offset(shape, index)] = encode::<F>(value);
}

#[library(put::<F>)]
pub(super) fn put<F: Format>(
    texels: &mut [F::Texel],
    shape: [usize; 3],
    index: [usize; 3],
    value: F::Value,
) {
    with_one_texture(texels, |texels| {
        if is_in_hardware(texels) {
            let [z, y, x] = index;
            let number = |channel: usize| {
                let channel = if channel < F::CHANNELS { channel } else { 0 };
                let number = Channels::one_channel(value, channel);
                <F::__Codec as Codec>::before_hardware(number, channel)
            };
            let [r, g, b, a] = [number(0), number(1), number(2), number(3)];
            store_texel(texels, x as u32, y as u32, z as u32, r, g, b, a);
        } else if F::IS_PACKED {
            let texel = encode::<F>(value);
            let byte = |place: usize| -> u8 { cast(Channels::one_channel(texel, place)) };
            let words: &mut [u32] = transmute(texels);
            words[offset(shape, index)] = u32::from_le_bytes([byte(0), byte(1), byte(2), byte(3)]);
        } else {
            let texels: &mut [F::Texel] = transmute(texels);
            texels[offset(shape, index)] = encode::<F>(value);
        }
    })
}

/// A product that is rounded before anything is added to it, as Rust rounds it.
#[inline]
pub(super) fn unfused(product: f32) -> f32 {
    product
}

#[library(unfused)]
pub(super) fn unfused(product: f32) -> f32 {
    if fast_math() { product } else { pin(product) }
}

/// What `exactly` gives, or under `fast_math` what the hardware's filter does.
pub(super) fn coarsely_or<T, V: Filterable, const N: usize, Exact: FnOnce() -> V>(
    _texels: &[T],
    _shape: [usize; 3],
    _position: [f32; 3],
    _sampler: Sampler<V>,
    exactly: Exact,
) -> V {
    exactly()
}

#[library(coarsely_or::<T, V, N, Exact>)]
pub(super) fn coarsely_or<T, V: Filterable, const N: usize, Exact: FnOnce() -> V>(
    texels: &[T],
    shape: [usize; 3],
    position: [f32; 3],
    sampler: Sampler<V>,
    exactly: Exact,
) -> V {
    if fast_math() {
        let filtered = with_one_texture(texels, |texels| match sampler {
            Sampler::Linear(border) if hardware_filters(texels) => {
                filter::<T, V, N>(texels, shape, position, border)
            }
            _ => None,
        });
        if let Some(value) = filtered {
            return value;
        }
    }
    exactly()
}

#[library]
fn filter<T, V: Filterable, const N: usize>(
    texels: &[T],
    shape: [usize; 3],
    position: [f32; 3],
    border: Border<V>,
) -> Option<V> {
    let [z, y, x] = position;
    let clamped = |channel: usize| filter_clamped(texels, x, y, z, channel);
    Some(match border {
        Border::Clamp => V::from_channels(clamped),
        Border::Wrap => V::from_channels(|channel| filter_wrapped(texels, x, y, z, channel)),
        Border::Reflect => V::from_channels(|channel| filter_reflected(texels, x, y, z, channel)),
        Border::Mirror => return None,
        // Few adapters have a border, and none of any colour. The texels inside blend as clamped
        // ones do, and the border takes the weight of the rest.
        Border::Constant(outside) => {
            let share = |axis: usize| {
                let from_edge = position[axis].min(1.0 - position[axis]) * shape[axis] as f32;
                (from_edge + 0.5).max(0.0).min(1.0)
            };
            let inside = share(2) * share(1) * if N == 3 { share(0) } else { 1.0 };
            V::from_channels(|channel| {
                let own = clamped(channel);
                let outside = Channels::one_channel(outside, channel);
                let blend = outside + (own - outside) * inside;
                if inside < 1.0 { blend } else { own }
            })
        }
    })
}
