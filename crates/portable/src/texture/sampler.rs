//! Which texels a position stands for, and how they are blended.

use super::{
    access::unfused,
    channels::{Channels, Filterable},
};
use crate::{Border, array::repeated, portable};

/// How a texture is sampled between its texels, and with what [`Border`] beyond its edges.
///
/// `T` is the texture's value, such as `Vec4`. A sampler is a plain value, so it can be a kernel's
/// parameter, a const, or made on the spot.
#[portable]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sampler<T> {
    /// The texel that holds the position.
    Nearest(Border<T>),
    /// A blend of the four texels whose centres are nearest, or in a volume the eight.
    Linear(Border<T>),
}

/// A position that is more texels away than this counts as this far. So indices fit 32 bits.
const FARTHEST: i32 = 1 << 29;

/// An index on one axis, after the border has had its say.
#[portable]
#[derive(Clone, Copy)]
pub(super) struct Tap {
    place: usize,
    is_inside: bool,
}

#[portable]
impl Tap {
    pub(super) fn new<T>(index: isize, len: usize, border: &Border<T>) -> Tap {
        let len = len as isize;
        let place = match border {
            Border::Clamp | Border::Constant(_) => index.max(0).min(len - 1),
            _ => repeated(index, len, border),
        };
        Tap {
            place: place as usize,
            is_inside: place == index,
        }
    }
}

/// The z of a texture that has two axes.
pub(super) const ONLY_LAYER: Tap = Tap {
    place: 0,
    is_inside: true,
};

#[portable]
pub(super) fn tapped<T: Copy>(
    taps: [Tap; 3],
    border: Border<T>,
    fetch: &impl Fn([usize; 3]) -> T,
) -> T {
    let [z, y, x] = taps;
    let value = fetch([z.place, y.place, x.place]);
    match border {
        Border::Constant(outside) if !(z.is_inside & y.is_inside & x.is_inside) => outside,
        _ => value,
    }
}

/// A position in texels, from one for which the axis spans 0 to 1.
#[portable]
#[inline]
#[allow(clippy::manual_clamp, reason = "NaN is to become a number")]
fn in_texels(position: f32, len: usize) -> f32 {
    let farthest = FARTHEST as f32;
    unfused(position * len as f32).max(-farthest).min(farthest)
}

/// The clamp changes nothing, but shows the compiler the range.
#[portable]
#[inline]
fn as_index(whole: f32) -> isize {
    (whole as i32).clamp(-FARTHEST, FARTHEST) as isize
}

/// The two texels on one axis between whose centres a position lies.
#[portable]
#[derive(Clone, Copy)]
struct Between {
    low: Tap,
    high: Tap,
    /// The share of `high`.
    weight: f32,
}

#[portable]
impl Between {
    fn new<T>(position: f32, len: usize, border: &Border<T>) -> Between {
        let from_first_centre = in_texels(position, len) - 0.5;
        let whole = from_first_centre.floor();
        let index = as_index(whole);
        Between {
            low: Tap::new(index, len, border),
            high: Tap::new(index + 1, len, border),
            weight: from_first_centre - whole,
        }
    }

    fn blend<V: Filterable>(self, mut value_at: impl FnMut(Tap) -> V) -> V {
        let low = value_at(self.low);
        let high = value_at(self.high);
        V::from_channels(|channel| {
            let low = Channels::one_channel(low, channel);
            low + unfused((Channels::one_channel(high, channel) - low) * self.weight)
        })
    }
}

/// `shape` and `position` have z first, which counts only if `N` is 3.
#[portable]
pub(super) fn sample<V: Filterable, const N: usize>(
    shape: [usize; 3],
    position: [f32; 3],
    sampler: Sampler<V>,
    fetch: impl Fn([usize; 3]) -> V,
) -> V {
    match sampler {
        Sampler::Nearest(border) => {
            let tap = |axis: usize| {
                let index = as_index(in_texels(position[axis], shape[axis]).floor());
                Tap::new(index, shape[axis], &border)
            };
            let z = if N == 3 { tap(0) } else { ONLY_LAYER };
            tapped([z, tap(1), tap(2)], border, &fetch)
        }
        Sampler::Linear(border) => {
            let between = |axis: usize| Between::new(position[axis], shape[axis], &border);
            let rows = between(1);
            let columns = between(2);
            let layer =
                |z: Tap| rows.blend(|y| columns.blend(|x| tapped([z, y, x], border, &fetch)));
            if N == 3 {
                between(0).blend(layer)
            } else {
                layer(ONLY_LAYER)
            }
        }
    }
}
