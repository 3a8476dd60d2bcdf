//! Elements of a buffer that lie along axes, whatever their number.

use crate::{
    Buffer, Device, Error, Result, Space, Storable, View, ViewMut,
    argument::{InputSource, Readable, Shape, Sink, Writable},
    kernel,
};
use ambidex_core::error;
use smallvec::SmallVec;
use std::{iter::zip, ops::Range};

#[derive(Clone, Copy)]
pub(crate) struct Axis {
    pub len: usize,
    /// In elements.
    pub stride: usize,
}

pub(crate) type StridedAxes = SmallVec<[Axis; 4]>;

/// Every index within `axes` leads to one of `elements`. Launches rely on that, and do not check.
#[derive(Clone)]
pub struct Strided<'a, T> {
    pub(crate) elements: View<'a, T>,
    pub(crate) axes: StridedAxes,
    /// Why the view that was asked for does not exist. Any use of it gives this.
    pub(crate) misuse: Option<Error>,
}

/// Elements that nothing else may touch meanwhile. No two indices lead to the same one.
pub struct StridedMut<'a, T>(pub(crate) Strided<'a, T>);

/// How many elements a shape has, unless no grid could have as many.
pub(super) fn volume(shape: &[usize]) -> Option<usize> {
    // Even where one axis is empty, the others are multiplied for strides and grids.
    let mut sides = shape.iter().map(|&len| len.max(1));
    let most = sides.try_fold(1, usize::checked_mul)?;
    isize::try_from(most).ok()?;
    Some(shape.iter().product())
}

impl<'a, T: Storable> Strided<'a, T> {
    /// `shape` has as many elements as there are.
    pub(super) fn row_major(elements: View<'a, T>, shape: &[usize]) -> Self {
        let axis = |(axis, &len)| Axis {
            len,
            stride: shape[axis + 1..].iter().product(),
        };
        Self {
            elements,
            axes: shape.iter().enumerate().map(axis).collect(),
            misuse: None,
        }
    }

    pub(crate) fn lens(&self) -> SmallVec<[usize; 4]> {
        self.axes.iter().map(|axis| axis.len).collect()
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.misuse.clone().map_or(Ok(()), Err)
    }

    /// Whether a kernel can take the elements as a plain buffer.
    fn is_flat(&self) -> bool {
        let mut stride = 1;
        let mut axes = self.axes.iter().rev().filter(|axis| axis.len != 1);
        let is_row_major = axes.all(|axis| {
            let is_next = axis.stride == stride;
            stride *= axis.len;
            is_next
        });
        self.misuse.is_none() && (is_row_major || self.count() == 0)
    }

    /// The view with these axes from element `start` on, or else this one with the reason why not.
    fn remade(&self, new: Result<(usize, StridedAxes), String>) -> Self {
        if self.misuse.is_some() {
            return self.clone();
        }
        let (start, axes) = match new {
            Ok(new) => new,
            Err(request) => {
                let shape = self.lens();
                let misuse = error!(InvalidArgument, "an array of shape {shape:?} {request}");
                return Self {
                    misuse: Some(misuse),
                    ..self.clone()
                };
            }
        };
        // A view keeps just the elements from its first to its last, as flows tell by those whether
        // two launches meet.
        let range = if axes.iter().any(|axis| axis.len == 0) {
            0..0
        } else {
            let last: usize = axes.iter().map(|axis| (axis.len - 1) * axis.stride).sum();
            start..start + last + 1
        };
        Self {
            elements: self.elements.slice(range),
            axes,
            misuse: None,
        }
    }

    /// There is a range for each axis.
    pub(super) fn slice(&self, ranges: &[Range<usize>]) -> Self {
        let pairs = || self.axes.iter().zip(ranges);
        let fits = pairs().all(|(axis, range)| range.start <= range.end && range.end <= axis.len);
        if !fits {
            return self.remade(Err(format!("has no slice {ranges:?}")));
        }
        let start = pairs().map(|(axis, range)| range.start * axis.stride).sum();
        let axes = pairs().map(|(&axis, range)| Axis {
            len: range.len(),
            ..axis
        });
        self.remade(Ok((start, axes.collect())))
    }

    /// `order` is as long as the shape.
    pub(super) fn permute(&self, order: &[usize]) -> Self {
        if !(0..self.axes.len()).all(|axis| order.contains(&axis)) {
            return self.remade(Err(format!(
                "cannot be permuted by {order:?}, which must name each axis once"
            )));
        }
        let axes = order.iter().map(|&axis| self.axes[axis]);
        self.remade(Ok((0, axes.collect())))
    }

    /// The last axes are matched with those of `shape`, as in NumPy.
    pub(super) fn broadcast(&self, shape: &[usize]) -> Self {
        let mut axes: StridedAxes = shape.iter().map(|&len| Axis { len, stride: 0 }).collect();
        let mut fits = shape.len() >= self.axes.len() && volume(shape).is_some();
        for (new, old) in axes.iter_mut().rev().zip(self.axes.iter().rev()) {
            if old.len != 1 {
                new.stride = old.stride;
                fits &= old.len == new.len;
            }
        }
        let mut view = self.remade(if fits {
            Ok((0, axes))
        } else {
            Err(format!("cannot be broadcast to {shape:?}"))
        });
        if view.misuse.is_some() {
            // It still has the rank that its type says.
            view.axes = shape.iter().map(|_| Axis { len: 0, stride: 0 }).collect();
        }
        view
    }

    /// The elements with one index along an axis, which goes away.
    fn layer(&self, axis: usize, index: usize) -> Self {
        let mut axes = self.axes.clone();
        let start = index * axes.remove(axis).stride;
        self.remade(Ok((start, axes)))
    }

    /// The two halves along an axis.
    fn halves(&self, axis: usize) -> [Self; 2] {
        let len = self.axes[axis].len;
        [0..len / 2, len / 2..len].map(|half| {
            let mut ranges: Vec<_> = self.axes.iter().map(|axis| 0..axis.len).collect();
            ranges[axis] = half;
            self.slice(&ranges)
        })
    }

    /// The axis that spreads it most, if it is spread too far for a kernel on `device` to take it.
    fn overlong_axis(&self, device: &Device) -> Option<usize> {
        if self.is_flat() || self.elements.byte_size() <= device.memory()?.largest_slice() {
            return None;
        }
        let spread = |&axis: &usize| (self.axes[axis].len - 1) * self.axes[axis].stride;
        let axes = (0..self.axes.len()).filter(|axis| spread(axis) > 0);
        axes.max_by_key(spread)
    }

    /// The elements in row-major order, in a new buffer on `device`.
    pub(crate) fn gather(&self, device: &Device) -> Result<Buffer<T>> {
        let mut buffer = device.to_overwrite(self.count())?;
        self.gather_into(device, buffer.slice_mut(..))?;
        Ok(buffer)
    }

    /// Like `gather`, but poison gives a poisoned buffer, which a launch can pass on.
    pub(crate) fn gather_with_poison(&self, device: &Device) -> Result<Buffer<T>> {
        let mut buffer = device.to_overwrite(self.count())?;
        match self.gather_into(device, buffer.slice_mut(..)) {
            Err(error) if error.is_refusal() => Err(error),
            _ => Ok(buffer),
        }
    }

    /// `to` has as many elements.
    pub(crate) fn gather_into(&self, device: &Device, to: ViewMut<'_, T>) -> Result<()> {
        StridedMut(Strided::row_major(to.into_view(), &self.lens())).assign(device, self)
    }
}

#[kernel]
fn copy_view<T: Storable>(_: &Space, from: &T, to: &mut T) {
    *to = *from;
}

impl<T: Storable> StridedMut<'_, T> {
    /// Copies from a view of the same shape.
    pub(super) fn assign(&mut self, device: &Device, from: &Strided<'_, T>) -> Result<()> {
        from.check()?;
        self.0.check()?;
        if let Some(axis) = from.overlong_axis(device).or(self.0.overlong_axis(device)) {
            return zip(self.0.halves(axis), from.halves(axis))
                .try_for_each(|(to, from)| StridedMut(to).assign(device, &from));
        }
        let shape = from.lens();
        if shape.len() <= 3 {
            return copy_view::run(device, Shape::grid_of(&shape), from, self);
        }
        // A grid has three axes. Going along the shortest takes the fewest launches.
        let shortest = (0..shape.len()).min_by_key(|&axis| shape[axis]);
        let axis = shortest.expect("there are axes");
        (0..shape[axis]).try_for_each(|index| {
            StridedMut(self.0.layer(axis, index)).assign(device, &from.layer(axis, index))
        })
    }

    /// Copies from as many elements in row-major order.
    pub(crate) fn scatter(&mut self, device: &Device, from: View<'_, T>) -> Result<()> {
        self.assign(device, &Strided::row_major(from, &self.0.lens()))
    }
}

impl<T: Storable> Readable<T> for Strided<'_, T> {
    fn count(&self) -> usize {
        self.axes.iter().map(|axis| axis.len).product()
    }

    fn dimensions(&self) -> Option<Shape> {
        Some(Shape::of_array(&self.lens()))
    }

    fn source(&self) -> InputSource<'_, T> {
        if self.is_flat() {
            InputSource::Device(self.elements)
        } else {
            InputSource::Strided(self.clone())
        }
    }
}

impl<T: Storable> Readable<T> for StridedMut<'_, T> {
    fn count(&self) -> usize {
        self.0.count()
    }

    fn dimensions(&self) -> Option<Shape> {
        self.0.dimensions()
    }

    fn source(&self) -> InputSource<'_, T> {
        self.0.source()
    }
}

impl<T: Storable> Writable<T> for StridedMut<'_, T> {
    fn sink(&mut self) -> Sink<'_, T> {
        if self.0.is_flat() {
            Sink::Device(self.0.elements.exclusive())
        } else {
            Sink::Strided(StridedMut(self.0.clone()))
        }
    }
}
