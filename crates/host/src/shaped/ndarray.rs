//! A kernel sees an array's elements in row-major order, whatever its strides.

use super::Shaped;
use crate::{
    ArrayView, ArrayViewMut, Buffer, Grid, Result, Storable, View, ViewMut,
    argument::{Gathered, InputSource, Readable, Shape, Sink, Writable},
};
use ambidex_core::error;
use ndarray::{Array, ArrayBase, ArrayRef, Data, DataMut, Dimension, IntoDimension};
use std::borrow::Cow;

/// The last axis is x and the one before it y. All earlier axes together are z.
impl<T, D: Dimension> Shaped for ArrayRef<T, D> {
    fn grid(&self) -> Grid {
        Shape::grid_of(self.shape())
    }
}

impl<S: Data, D: Dimension> Shaped for ArrayBase<S, D> {
    fn grid(&self) -> Grid {
        ArrayRef::grid(self)
    }
}

impl<T: Storable, D: Dimension> Readable<T> for ArrayRef<T, D> {
    fn count(&self) -> usize {
        self.len()
    }

    fn dimensions(&self) -> Option<Shape> {
        Some(Shape::of_foreign(self.shape()))
    }

    fn source(&self) -> InputSource<'_, T> {
        InputSource::Host(
            self.as_slice()
                .map_or_else(|| self.iter().copied().collect(), Cow::Borrowed),
        )
    }
}

impl<T: Storable, D: Dimension> Writable<T> for ArrayRef<T, D> {
    fn sink(&mut self) -> Sink<'_, T> {
        if self.is_standard_layout() {
            return Sink::Host(self.as_slice_mut().expect("the standard layout is a slice"));
        }
        let elements = self.iter().copied().collect();
        let scatter = Box::new(|elements: &[T]| {
            self.iter_mut()
                .zip(elements)
                .for_each(|(to, from)| *to = *from)
        });
        Sink::Scattered(Gathered { elements, scatter })
    }
}

impl<T: Storable, S: Data<Elem = T>, D: Dimension> Readable<T> for ArrayBase<S, D> {
    fn count(&self) -> usize {
        self.len()
    }

    fn dimensions(&self) -> Option<Shape> {
        Some(Shape::of_foreign(self.shape()))
    }

    fn source(&self) -> InputSource<'_, T> {
        ArrayRef::source(self)
    }
}

impl<T: Storable, S: DataMut<Elem = T>, D: Dimension> Writable<T> for ArrayBase<S, D> {
    fn sink(&mut self) -> Sink<'_, T> {
        ArrayRef::sink(self)
    }
}

macro_rules! to_array {
    ($($ty:ty),*) => {$(
        impl<T: Storable> $ty {
            /// Like `to_vec`, as a row-major array. Needs the `ndarray` feature.
            pub fn to_array<S: IntoDimension>(&self, shape: S) -> Result<Array<T, S::Dim>> {
                let shape = shape.into_dimension();
                let len = self.len();
                Array::from_shape_vec(shape.clone(), self.to_vec()?).map_err(|_| {
                    let shape = shape.slice();
                    error!(InvalidArgument, "{len} elements do not have the shape {shape:?}")
                })
            }
        }
    )*};
}
to_array!(Buffer<T>, View<'_, T>, ViewMut<'_, T>);

macro_rules! to_ndarray {
    ($($ty:ty),*) => {$(
        impl<T: Storable, const N: usize> $ty {
            /// Like `to_vec`, as an array of the same shape. Needs the `ndarray` feature.
            pub fn to_ndarray(&self) -> Result<Array<T, <[usize; N] as IntoDimension>::Dim>>
            where
                [usize; N]: IntoDimension,
            {
                let array = Array::from_shape_vec(self.shape(), self.to_vec()?);
                Ok(array.expect("the elements have that shape"))
            }
        }
    )*};
}
to_ndarray!(crate::Array<T, N>, ArrayView<'_, T, N>, ArrayViewMut<'_, T, N>);
