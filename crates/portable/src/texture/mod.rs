//! Textures, as a kernel sees them.
//!
//! Decoding, borders and filtering are ordinary portable code, so a sample is the plain function's
//! on every device. Only `access` knows that a GPU has texture units.

mod access;
mod channels;
mod codec;
pub mod format;
mod sampler;
mod srgb;

pub use channels::Filterable;
pub use format::Format;
pub use sampler::Sampler;

use crate::{Border, array::check_index, portable};
use glam::{Vec2, Vec3};
use sampler::{ONLY_LAYER, Tap};

/// A kernel's parameter that loads from and samples a texture of format `F`, with 2 or 3 axes.
///
/// The caller passes `&` a `Texture`.
///
/// ```
/// use ambidex::{Border, Sampler, TextureRef, format::R8Unorm, glam::vec2};
///
/// let ramp = TextureRef::<R8Unorm, 2>::new(&[0, 255], [1, 2]);
/// assert_eq!(ramp.load([0, 1]), 1.0);
/// assert_eq!(ramp.sample(vec2(0.5, 0.5), Sampler::Linear(Border::Clamp)), 0.5);
/// ```
#[portable]
pub struct TextureRef<'a, F: Format, const N: usize> {
    texels: &'a [F::Texel],
    shape: [usize; N],
}

/// A kernel's parameter that stores to a texture of format `F`, with 2 or 3 axes.
///
/// The caller passes `&mut` a `Texture`. Texels that no point stores keep their values, and no two
/// points may store the same one.
#[portable]
pub struct TextureMut<'a, F: Format, const N: usize> {
    texels: &'a mut [F::Texel],
    shape: [usize; N],
    /// A row takes a multiple of one more than this many texels, which is a power of two.
    most_padding: usize,
}

/// Puts `z` first, if there are only two axes.
#[portable]
fn three_axes<T: Copy, const N: usize>(axes: [T; N], z: T) -> [T; 3] {
    [if N == 3 { axes[0] } else { z }, axes[N - 2], axes[N - 1]]
}

/// Why no texture has this shape, if none has.
#[doc(hidden)]
pub fn __misshapen(shape: &[usize]) -> Option<String> {
    let is_fine = matches!(shape.len(), 2 | 3) && !shape.contains(&0);
    (!is_fine)
        .then(|| format!("a texture has 2 or 3 axes, none empty, and not the shape {shape:?}"))
}

#[track_caller]
fn check_shape(len: usize, shape: &[usize]) {
    if let Some(reason) = __misshapen(shape) {
        panic!("{reason}");
    }
    let needed = shape.iter().copied().try_fold(1, usize::checked_mul);
    assert!(
        needed == Some(len),
        "{len} texels do not have the shape {shape:?}"
    );
}

impl<'a, F: Format, const N: usize> TextureRef<'a, F, N> {
    /// Row-major texels as a texture, for calling a kernel as a plain function.
    ///
    /// # Panics
    /// If the shape has another number of texels, or is not a texture's.
    #[track_caller]
    pub fn new(texels: &'a [F::Texel], shape: [usize; N]) -> Self {
        check_shape(texels.len(), &shape);
        Self { texels, shape }
    }
}

#[portable]
impl<F: Format, const N: usize> TextureRef<'_, F, N> {
    /// `[height, width]`, or `[depth, height, width]`.
    pub fn shape(&self) -> [usize; N] {
        self.shape
    }

    /// The texel at `[y, x]` or `[z, y, x]`.
    ///
    /// # Panics
    /// If the index is outside the texture.
    pub fn load(&self, index: [usize; N]) -> F::Value {
        check_index(index, self.shape);
        self.fetch(three_axes(index, 0))
    }

    /// The texel at any index, with `border` for those outside.
    pub fn at(&self, index: [isize; N], border: Border<F::Value>) -> F::Value {
        let tap = |axis: usize| Tap::new(index[axis], self.shape[axis], &border);
        let z = if N == 3 { tap(0) } else { ONLY_LAYER };
        sampler::tapped([z, tap(N - 2), tap(N - 1)], border, &|index| {
            self.fetch(index)
        })
    }

    fn fetch(&self, index: [usize; 3]) -> F::Value {
        access::fetch::<F>(self.texels, three_axes(self.shape, 1), index)
    }

    /// `position` has z first.
    fn sample_axes(&self, position: [f32; 3], sampler: Sampler<F::Value>) -> F::Value
    where
        F::Value: Filterable,
    {
        let shape = three_axes(self.shape, 1);
        let exactly = || sampler::sample::<_, N>(shape, position, sampler, |at| self.fetch(at));
        access::coarsely_or::<_, _, N, _>(self.texels, shape, position, sampler, exactly)
    }
}

#[portable]
impl<F: Format> TextureRef<'_, F, 2> {
    /// The value at a position, where `x` and `y` run from 0 to 1 across the texture.
    ///
    /// So the centre of column `i` is at `(i + 0.5) / width`. Under `fast_math`, a GPU may blend
    /// with its own filter, whose weights are coarser.
    pub fn sample(&self, position: Vec2, sampler: Sampler<F::Value>) -> F::Value
    where
        F::Value: Filterable,
    {
        self.sample_axes([0.0, position.y, position.x], sampler)
    }
}

#[portable]
impl<F: Format> TextureRef<'_, F, 3> {
    /// As for two axes, with `z` running through the layers.
    pub fn sample(&self, position: Vec3, sampler: Sampler<F::Value>) -> F::Value
    where
        F::Value: Filterable,
    {
        self.sample_axes([position.z, position.y, position.x], sampler)
    }
}

#[portable]
impl<F: Format, const N: usize> Clone for TextureRef<'_, F, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<F: Format, const N: usize> Copy for TextureRef<'_, F, N> {}

impl<'a, F: Format, const N: usize> TextureMut<'a, F, N> {
    /// As [`TextureRef::new`].
    #[track_caller]
    pub fn new(texels: &'a mut [F::Texel], shape: [usize; N]) -> Self {
        check_shape(texels.len(), &shape);
        Self {
            texels,
            shape,
            most_padding: 0,
        }
    }
}

#[portable]
impl<F: Format, const N: usize> TextureMut<'_, F, N> {
    /// `[height, width]`, or `[depth, height, width]`.
    pub fn shape(&self) -> [usize; N] {
        self.shape
    }

    /// Sets the texel at `[y, x]` or `[z, y, x]` to the nearest value that the format holds.
    ///
    /// # Panics
    /// If the index is outside the texture.
    pub fn store(&mut self, index: [usize; N], value: F::Value) {
        check_index(index, self.shape);
        let [depth, height, width] = three_axes(self.shape, 1);
        let row = width + (width.wrapping_neg() & self.most_padding);
        access::put::<F>(
            self.texels,
            [depth, height, row],
            three_axes(index, 0),
            value,
        );
    }
}
