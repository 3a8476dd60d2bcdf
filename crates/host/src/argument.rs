//! What can be passed for a kernel's buffer parameters.

use crate::{Buffer, Element, View, ViewMut};
use std::{borrow::Cow, rc::Rc, sync::Arc};

/// Elements that a kernel can read: a [`Buffer`], a [`View`], a [`ViewMut`], or host memory.
///
/// Host memory is a slice, an array or a `Vec`, or with their features an `ndarray` array or an
/// `image`. The CPU uses it in place, and a GPU copies it in. This trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not hold elements of type `{T}` that a kernel can read",
    note = "pass a reference to a `Buffer<{T}>`, a view of one, a `Vec<{T}>`, an array or a slice"
)]
pub trait Input<T: Element>: Readable<T> {
    /// The number of elements.
    fn element_count(&self) -> usize {
        self.count()
    }
}

/// Elements that a kernel can write: a [`Buffer`], a [`ViewMut`], or host memory.
///
/// A launch that writes host memory returns when the results are there. This trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not hold elements of type `{T}` that a kernel can write",
    note = "pass `&mut` a `Buffer<{T}>`, a `slice_mut` of one, a `Vec<{T}>`, an array or a slice"
)]
pub trait Output<T: Element>: Input<T> + Writable<T> {}

impl<T: Element, I: Readable<T> + ?Sized> Input<T> for I {}
impl<T: Element, O: Writable<T> + ?Sized> Output<T> for O {}

pub trait Readable<T: Element> {
    fn count(&self) -> usize;
    fn source(&self) -> Source<'_, T>;
}

pub trait Writable<T: Element>: Readable<T> {
    fn sink(&mut self) -> Sink<'_, T>;
}

pub enum Source<'a, T: Element> {
    /// A copy, if the elements are not consecutive.
    Host(Cow<'a, [T]>),
    Device(View<'a, T>),
}

pub enum Sink<'a, T> {
    Host(&'a mut [T]),
    Scattered(Gathered<'a, T>),
    Device(ViewMut<'a, T>),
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
        impl<T: Element $(, const $n: usize)?> Readable<T> for $ty {
            fn count(&self) -> usize {
                self.len()
            }

            #[inline]
            fn source(&self) -> Source<'_, T> {
                Source::Host(Cow::Borrowed(self))
            }
        }

        impl<T: Element $(, const $n: usize)?> Writable<T> for $ty {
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
        impl<T: Element, P: $trait<T> + ?Sized> $trait<T> for $ty {
            $(#[inline] fn $method $signature -> $result { $body })*
        }
    };
    ($trait:ident $methods:tt for $($ty:ty),*) => { $(forward!($trait $methods for $ty);)* };
}
forward!(Readable {
    count(&self) -> usize = P::count(self);
    source(&self) -> Source<'_, T> = P::source(self);
} for &P, &mut P, Box<P>, Rc<P>, Arc<P>);
forward!(Writable { sink(&mut self) -> Sink<'_, T> = P::sink(self); } for &mut P, Box<P>);

macro_rules! device_memory {
    (read $($ty:ty),*) => {$(
        impl<T: Element> Readable<T> for $ty {
            fn count(&self) -> usize {
                self.len()
            }

            #[inline]
            fn source(&self) -> Source<'_, T> {
                Source::Device(self.view())
            }
        }
    )*};
    (write $($ty:ty),*) => {$(
        impl<T: Element> Writable<T> for $ty {
            #[inline]
            fn sink(&mut self) -> Sink<'_, T> {
                Sink::Device(self.slice_mut(..))
            }
        }
    )*};
}
device_memory!(read Buffer<T>, View<'_, T>, ViewMut<'_, T>);
device_memory!(write Buffer<T>, ViewMut<'_, T>);
