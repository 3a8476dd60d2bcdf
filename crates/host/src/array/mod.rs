//! Buffers with a shape, and views of them.

mod methods;
mod ranges;
mod strided;

pub use ranges::Ranges;
pub(crate) use strided::{Axis, Strided, StridedMut};

use crate::{
    Buffer, Device, Input, Result, Storable,
    argument::{InputSource, Readable, Shape, Sink, Writable},
};
use ambidex_core::error;

/// A [`Buffer`] with a row-major shape of `N` axes. An image is `[height, width]`.
///
/// It goes wherever a buffer does. For a per-point parameter, its shape must be the grid's. A
/// kernel that takes it as an [`ArrayRef`](crate::ArrayRef) or an [`ArrayMut`](crate::ArrayMut)
/// indexes it by axis.
///
/// ```
/// use ambidex::{Array, Device};
///
/// let device = Device::auto()?;
/// let mut a = Array::new(device.upload(&[1, 2, 3, 4, 5, 6])?, [2, 3])?;
/// a.slice_mut([0..2, 1..2]).fill(0)?;
/// assert_eq!(a.permute([1, 0]).to_vec()?, [1, 4, 0, 0, 3, 6]);
/// # Ok::<(), ambidex::Error>(())
/// ```
pub struct Array<T, const N: usize> {
    buffer: Buffer<T>,
    shape: [usize; N],
}

/// A shared borrow of an [`Array`], or of part of one, with its axes in any order.
///
/// Making a view never fails or copies. One that does not exist, such as a slice past the end, is
/// an `Err` from the launch or the read that uses it.
#[derive(Clone)]
pub struct ArrayView<'a, T, const N: usize>(Strided<'a, T>);

/// An exclusive borrow of an [`Array`], or of part of one. See [`ArrayView`].
pub struct ArrayViewMut<'a, T, const N: usize>(StridedMut<'a, T>);

impl<T: Storable, const N: usize> Array<T, N> {
    /// Gives a buffer a shape, which must have as many elements.
    pub fn new(buffer: Buffer<T>, shape: [usize; N]) -> Result<Self> {
        let len = buffer.len();
        let needed = element_count(&shape)?;
        if len != needed {
            return Err(error!(
                InvalidArgument,
                "a buffer of {len} elements cannot have the shape {shape:?}, which needs {needed}"
            ));
        }
        Ok(Self { buffer, shape })
    }

    /// An array whose bytes are all zero.
    pub fn zeros(device: &Device, shape: [usize; N]) -> Result<Self> {
        Self::new(device.zeros(element_count(&shape)?)?, shape)
    }

    /// A copy of something with `N` axes: an `ndarray` array, an `image`, or a view on `device`.
    pub fn upload(device: &Device, elements: &(impl Input<T> + ?Sized)) -> Result<Self> {
        let shape = Shape::lens_of(elements)
            .map_err(|misfit| error!(InvalidArgument, "cannot make an array of what {misfit}"))?;
        Self::new(device.upload_from(elements)?, shape)
    }

    /// The elements in row-major order.
    pub fn buffer(&self) -> &Buffer<T> {
        &self.buffer
    }

    /// Gives up the shape. [`Array::new`] can then give the elements another.
    pub fn into_buffer(self) -> Buffer<T> {
        self.buffer
    }

    /// The whole array as a view.
    pub fn view(&self) -> ArrayView<'_, T, N> {
        ArrayView(Strided::row_major(self.buffer.view(), &self.shape))
    }

    /// The whole array as a view through which it can be written.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T, N> {
        ArrayViewMut(StridedMut(self.view().0))
    }

    /// As [`ArrayView::permute`].
    pub fn permute(&self, order: [usize; N]) -> ArrayView<'_, T, N> {
        self.view().permute(order)
    }
}

fn element_count(shape: &[usize]) -> Result<usize> {
    strided::volume(shape).ok_or_else(|| {
        error!(
            InvalidArgument,
            "the number of elements in the shape {shape:?} overflows"
        )
    })
}

impl<'a, T: Storable, const N: usize> ArrayView<'a, T, N> {
    fn view(&self) -> Self {
        self.clone()
    }

    /// The same elements with their axes in another order: axis `i` is what was axis `order[i]`. So
    /// `permute([1, 0])` transposes.
    pub fn permute(&self, order: [usize; N]) -> Self {
        Self(self.0.permute(&order))
    }
}

impl<T: Storable, const N: usize> ArrayViewMut<'_, T, N> {
    /// The same elements, to read.
    pub fn view(&self) -> ArrayView<'_, T, N> {
        ArrayView(self.0.0.clone())
    }

    fn view_mut(&mut self) -> ArrayViewMut<'_, T, N> {
        ArrayViewMut(StridedMut(self.view().0))
    }

    /// As [`ArrayView::permute`]. The result can still be written.
    pub fn permute(self, order: [usize; N]) -> Self {
        Self(StridedMut(self.0.0.permute(&order)))
    }
}

/// Each kind of array is an argument through the field that holds its elements.
macro_rules! arguments {
    (read $($ty:ty => $field:tt),*) => {$(
        impl<T: Storable, const N: usize> Readable<T> for $ty {
            fn count(&self) -> usize {
                self.$field.count()
            }

            fn dimensions(&self) -> Option<Shape> {
                Some(Shape::of_array(&self.shape()))
            }

            #[inline]
            fn source(&self) -> InputSource<'_, T> {
                self.$field.source()
            }
        }
    )*};
    (write $($ty:ty => $field:tt),*) => {$(
        impl<T: Storable, const N: usize> Writable<T> for $ty {
            #[inline]
            fn sink(&mut self) -> Sink<'_, T> {
                self.$field.sink()
            }
        }
    )*};
}
arguments!(read Array<T, N> => buffer, ArrayView<'_, T, N> => 0, ArrayViewMut<'_, T, N> => 0);
arguments!(write Array<T, N> => buffer, ArrayViewMut<'_, T, N> => 0);
