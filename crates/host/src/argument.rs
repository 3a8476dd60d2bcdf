//! What can be passed for a kernel's buffer parameters.

use crate::{
    Buffer, Grid, Storable, View, ViewMut,
    array::{Strided, StridedMut},
};
use smallvec::SmallVec;
use std::{borrow::Cow, rc::Rc, sync::Arc};

/// Elements that a kernel can read: a [`Buffer`], an [`Array`](crate::Array), a view of either, or
/// host memory.
///
/// Host memory is a slice, an array or a `Vec`, or with their features an `ndarray` array or an
/// `image`. The CPU uses it in place, and a GPU copies it in. This trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not hold elements of type `{T}` that a kernel can read",
    note = "pass a reference to a `Buffer<{T}>`, a view of one, a `Vec<{T}>`, an array or a slice",
    note = "`&{T}` is each point's own element; to give all points one value, \
            take `{T}` and pass it by value"
)]
pub trait Input<T: Storable>: Readable<T> {
    /// The number of elements.
    fn element_count(&self) -> usize {
        self.count()
    }
}

/// Elements that a kernel can write: a [`Buffer`], an [`Array`](crate::Array), an exclusive view of
/// either, or host memory.
///
/// A launch that writes host memory returns when the results are there. This trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not hold elements of type `{T}` that a kernel can write",
    note = "pass `&mut` a `Buffer<{T}>`, a `slice_mut` of one, a `Vec<{T}>`, an array or a slice"
)]
pub trait Output<T: Storable>: Input<T> + Writable<T> {}

impl<T: Storable, I: Readable<T> + ?Sized> Input<T> for I {}
impl<T: Storable, O: Writable<T> + ?Sized> Output<T> for O {}

pub trait Readable<T: Storable> {
    fn count(&self) -> usize;
    fn source(&self) -> InputSource<'_, T>;

    /// `None` for a plain row of elements, which suits any grid of as many points.
    #[inline]
    fn dimensions(&self) -> Option<Shape> {
        None
    }
}

pub trait Writable<T: Storable>: Readable<T> {
    fn sink(&mut self) -> Sink<'_, T>;
}

pub enum InputSource<'a, T: Storable> {
    /// A copy, if the elements are not consecutive.
    Host(Cow<'a, [T]>),
    Device(View<'a, T>),
    /// A view that is not in row-major order, or that does not exist.
    Strided(Strided<'a, T>),
}

pub enum Sink<'a, T> {
    Host(&'a mut [T]),
    Scattered(Gathered<'a, T>),
    Device(ViewMut<'a, T>),
    Strided(StridedMut<'a, T>),
}

/// The axes of an argument, the slowest first.
pub struct Shape {
    pub(crate) lens: SmallVec<[usize; 4]>,
    /// Whether it is another crate's array.
    pub(crate) is_foreign: bool,
}

impl Shape {
    pub(crate) fn of_array(lens: &[usize]) -> Self {
        Self {
            lens: lens.into(),
            is_foreign: false,
        }
    }

    #[cfg(any(feature = "image", feature = "ndarray"))]
    pub(crate) fn of_foreign(lens: &[usize]) -> Self {
        Self {
            lens: lens.into(),
            is_foreign: true,
        }
    }

    /// The shape of something that should have `N` axes. An error is the end of a sentence about
    /// it.
    pub(crate) fn lens_of<T: Storable, const N: usize>(
        elements: &(impl Readable<T> + ?Sized),
    ) -> Result<[usize; N], String> {
        let row = || Self::of_array(&[elements.count()]);
        let lens = elements.dimensions().unwrap_or_else(row).lens;
        let rank = lens.len();
        <[usize; N]>::try_from(&lens[..])
            .map_err(|_| format!("has the shape {lens:?}, of rank {rank}, but needs rank {N}"))
    }

    /// The last axis is x, and the one before it y. All earlier axes together are z.
    pub(crate) fn size_of(lens: &[usize]) -> [usize; 3] {
        let mut from_last = lens.iter().copied().rev();
        let width = from_last.next().unwrap_or(1);
        let height = from_last.next().unwrap_or(1);
        [width, height, from_last.product()]
    }

    /// A grid with a point for each element.
    pub(crate) fn grid_of(lens: &[usize]) -> Grid {
        let [width, height, depth] = Self::size_of(lens);
        match lens.len() {
            0 | 1 => Grid::new(width),
            2 => Grid::new([width, height]),
            _ => Grid::new([width, height, depth]),
        }
    }
}

/// A copy of host elements that are not consecutive. They are put back when it is dropped.
pub struct Gathered<'a, T> {
    pub elements: Vec<T>,
    pub scatter: Box<Scatter<'a, T>>,
}

type Scatter<'a, T> = dyn FnMut(&[T]) + 'a;

impl<T> Drop for Gathered<'_, T> {
    fn drop(&mut self) {
        (self.scatter)(&self.elements);
    }
}

macro_rules! host_memory {
    ($($ty:ty $(where $n:ident)?),*) => {$(
        impl<T: Storable $(, const $n: usize)?> Readable<T> for $ty {
            fn count(&self) -> usize {
                self.len()
            }

            #[inline]
            fn source(&self) -> InputSource<'_, T> {
                InputSource::Host(Cow::Borrowed(self))
            }
        }

        impl<T: Storable $(, const $n: usize)?> Writable<T> for $ty {
            #[inline]
            fn sink(&mut self) -> Sink<'_, T> {
                Sink::Host(self)
            }
        }
    )*};
}
host_memory!([T], [T; N] where N, Vec<T>);

macro_rules! forward {
    ($trait:ident { $($method:ident $signature:tt -> $result:ty = $body:expr;)* } for $ty:ty) => {
        impl<T: Storable, P: $trait<T> + ?Sized> $trait<T> for $ty {
            $(#[inline] fn $method $signature -> $result { $body })*
        }
    };
    ($trait:ident $methods:tt for $($ty:ty),*) => { $(forward!($trait $methods for $ty);)* };
}
forward!(Readable {
    count(&self) -> usize = P::count(self);
    source(&self) -> InputSource<'_, T> = P::source(self);
    dimensions(&self) -> Option<Shape> = P::dimensions(self);
} for &P, &mut P, Box<P>, Rc<P>, Arc<P>);
forward!(Writable { sink(&mut self) -> Sink<'_, T> = P::sink(self); } for &mut P, Box<P>);

macro_rules! device_memory {
    (read $($ty:ty),*) => {$(
        impl<T: Storable> Readable<T> for $ty {
            fn count(&self) -> usize {
                self.len()
            }

            #[inline]
            fn source(&self) -> InputSource<'_, T> {
                InputSource::Device(self.view())
            }
        }
    )*};
    (write $($ty:ty),*) => {$(
        impl<T: Storable> Writable<T> for $ty {
            #[inline]
            fn sink(&mut self) -> Sink<'_, T> {
                Sink::Device(self.slice_mut(..))
            }
        }
    )*};
}
device_memory!(read Buffer<T>, View<'_, T>, ViewMut<'_, T>);
device_memory!(write Buffer<T>, ViewMut<'_, T>);
