//! The methods that arrays and their views have in common.

use super::{Array, ArrayView, ArrayViewMut, Ranges, Strided, StridedMut};
use crate::{
    Device, Grid, Input, Result, Storable, View,
    argument::{InputSource, Readable, Shape, Sink, Writable},
    buffer::same_length,
};
use ambidex_core::error;
use std::{any::type_name, fmt};

macro_rules! reading_methods {
    ($name:ident $(<$own:lifetime>)?, $borrow:lifetime) => {
        impl<$($own,)? T: Storable, const N: usize> $name<$($own,)? T, N> {
            /// The length of each axis, the slowest first.
            pub fn shape(&self) -> [usize; N] {
                let axes = self.view().0.axes;
                std::array::from_fn(|axis| axes[axis].len)
            }

            /// A grid with a point for each element: `[w, h]` for the shape `[h, w]`. With more
            /// than three axes, z runs over all but the last two.
            pub fn grid(&self) -> Grid {
                Shape::grid_of(&self.shape())
            }

            /// The number of elements.
            pub fn len(&self) -> usize {
                self.count()
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The device that holds the elements.
            pub fn device(&self) -> &$borrow Device {
                self.view().0.elements.device()
            }

            /// Waits for earlier launches, and copies the elements to the host, in row-major order.
            pub fn to_vec(&self) -> Result<Vec<T>> {
                self.view().0.with_flat(|flat| flat.to_vec())
            }

            /// Like [`to_vec`](Self::to_vec), into host memory of the same length.
            pub fn read_into(&self, into: &mut [T]) -> Result<()> {
                self.view().0.with_flat(|flat| flat.read_into(into))
            }

            /// A copy in a new array on `device`.
            pub fn to_device(&self, device: &Device) -> Result<Array<T, N>> {
                let buffer = self.view().0.with_flat(|flat| flat.to_device(device))?;
                Array::new(buffer, self.shape())
            }

            /// A copy in a new array on the same device.
            pub fn try_clone(&self) -> Result<Array<T, N>> {
                Array::upload(self.device(), self)
            }

            /// A view of a range of each axis.
            pub fn slice(&self, ranges: impl Ranges<N>) -> ArrayView<$borrow, T, N> {
                ArrayView(self.view().0.slice(&ranges.within(self.shape())))
            }

            /// A view of this shape that repeats the elements, by NumPy's rules: the last axes are
            /// matched, and each is as long as its match or has a length of 1.
            pub fn broadcast<const M: usize>(&self, shape: [usize; M]) -> ArrayView<$borrow, T, M> {
                ArrayView(self.view().0.broadcast(&shape))
            }
        }

        impl<$($own,)? T: Storable, const N: usize> fmt::Debug for $name<$($own,)? T, N> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(&format!("{}<{}>", stringify!($name), type_name::<T>()))
                    .field("shape", &self.shape())
                    .field("device", self.device())
                    .finish()
            }
        }
    };
}

macro_rules! writing_methods {
    ($name:ident $(<$own:lifetime>)?) => {
        impl<T: Storable, const N: usize> $name<$($own,)? T, N> {
            /// Replaces the elements with as many from the host, in row-major order.
            pub fn write(&mut self, elements: &[T]) -> Result<()> {
                self.copy_from(elements)
            }

            /// Sets every element to `value`.
            pub fn fill(&mut self, value: T) -> Result<()> {
                self.view_mut().0.fill(value)
            }

            /// Replaces the elements with those of an array or a view of the same shape, or with as
            /// many from a buffer or from the host.
            pub fn copy_from(&mut self, other: &(impl Input<T> + ?Sized)) -> Result<()> {
                self.view_mut().0.copy_from(other)
            }

            /// A view through which a range of each axis can be written.
            pub fn slice_mut(&mut self, ranges: impl Ranges<N>) -> ArrayViewMut<'_, T, N> {
                ArrayViewMut(StridedMut(self.slice(ranges).0))
            }

            /// As [`ArrayView::permute`], for a view that can be written.
            pub fn permute_mut(&mut self, order: [usize; N]) -> ArrayViewMut<'_, T, N> {
                self.view_mut().permute(order)
            }
        }
    };
}

reading_methods!(Array, '_);
reading_methods!(ArrayView<'a>, 'a);
reading_methods!(ArrayViewMut<'a>, '_);
writing_methods!(Array);
writing_methods!(ArrayViewMut<'_>);

impl<T: Storable> Strided<'_, T> {
    /// Calls `read` on the elements in row-major order, which are a copy if they do not lie so.
    fn with_flat<R>(&self, read: impl FnOnce(View<'_, T>) -> Result<R>) -> Result<R> {
        self.elements.device().with_view(self, read)
    }
}

impl<T: Storable> StridedMut<'_, T> {
    fn fill(&mut self, value: T) -> Result<()> {
        if let Sink::Device(mut flat) = self.sink() {
            return flat.fill(value);
        }
        let device = self.0.elements.device();
        let one = device.upload(&[value])?;
        let repeated = Strided::row_major(one.view(), &[]).broadcast(&self.0.lens());
        self.assign(device, &repeated)
    }

    fn copy_from(&mut self, other: &(impl Input<T> + ?Sized)) -> Result<()> {
        self.0.check()?;
        let source = other.source();
        if let InputSource::Strided(from) = &source {
            from.check()?;
        }
        let to = self.0.lens();
        if let Some(Shape { lens: from, .. }) = other.dimensions().filter(|from| from.lens != to) {
            return Err(error!(
                InvalidArgument,
                "cannot copy an array of shape {from:?} into one of shape {to:?}"
            ));
        }
        same_length("copy", other.element_count(), self.count())?;
        if let Sink::Device(mut flat) = self.sink() {
            return flat.copy_from(other);
        }
        let device = self.0.elements.device();
        match source {
            InputSource::Strided(from) => self.assign(device, &from),
            InputSource::Device(from) => self.scatter(device, from),
            InputSource::Host(from) => device.with_view(&*from, |from| self.scatter(device, from)),
        }
    }
}
