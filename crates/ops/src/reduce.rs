//! Reductions of a whole array, and along one axis.

use super::fold::{Collective, Max, Min, Operation, Sum, fold, fold_in_order};
use super::scalar::{Accumulator, Carries, Scalar};
use super::{expect_shape, invalid, with_views};
use ambidex::{Device, Element, Float, Input, Output, Result, Space, View, ViewMut, kernel};

/// The sum of the elements, which is zero if there are none. It waits for the result.
pub fn sum<T: Scalar>(device: &Device, x: &(impl Input<T> + ?Sized)) -> Result<T> {
    Ok(whole::<T, Sum>(device, x)?.unwrap_or(T::ZERO))
}

/// Writes the sum of the elements to the one element of `total`, without waiting for it.
pub fn sum_into<T: Scalar>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    total: &mut (impl Output<T> + ?Sized),
) -> Result<()> {
    expect_shape("sum_into", "total", total.element_count(), &[1])?;
    sum_axis(device, x, total, &[x.element_count()], 0)
}

/// The least element, if there are any. It is NaN only if all of them are.
pub fn min<T: Scalar>(device: &Device, x: &(impl Input<T> + ?Sized)) -> Result<Option<T>> {
    whole::<T, Min>(device, x)
}

/// The greatest element, if there are any. It is NaN only if all of them are.
pub fn max<T: Scalar>(device: &Device, x: &(impl Input<T> + ?Sized)) -> Result<Option<T>> {
    whole::<T, Max>(device, x)
}

/// Combines the elements, if there are any, with an operation of your own. They keep their order.
///
/// ```
/// use ambidex::{ops, prelude::*};
///
/// #[portable]
/// struct Bounds;
///
/// #[portable]
/// impl ops::Operation<[f32; 2]> for Bounds {
///     fn combine(left: [f32; 2], right: [f32; 2]) -> [f32; 2] {
///         [left[0].min(right[0]), left[1].max(right[1])]
///     }
/// }
///
/// let spans = [[2.0, 3.0], [-1.0, 0.5], [4.0, 9.0]];
/// assert_eq!(ops::reduce(&Device::auto()?, &spans, Bounds)?, Some([-1.0, 9.0]));
/// # Ok::<(), ambidex::Error>(())
/// ```
pub fn reduce<T: Element, Op: Operation<T>>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    _operation: Op,
) -> Result<Option<T>> {
    to_one(device, x, fold_in_order::<T, T, T, Op>)
}

fn whole<T: Scalar, Op: Collective<T::Wide>>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
) -> Result<Option<T>> {
    to_one(device, x, fold::<T, T::Wide, T, Op>)
}

fn to_one<T: Element>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    fold: fn(View<T>, ViewMut<T>, [usize; 3]) -> Result<()>,
) -> Result<Option<T>> {
    device.with_view(x, |x| {
        if x.is_empty() {
            return Ok(None);
        }
        // SAFETY: the fold writes it, or else poisons it.
        let mut result = unsafe { device.uninitialised(1)? };
        fold(x, result.slice_mut(..), [1, x.len(), 1])?;
        Ok(result.to_vec()?.pop())
    })
}

/// Sums along one axis of the row-major `shape` of `x`. The shape of `y` is `shape` without that
/// axis.
///
/// ```
/// # use ambidex::{ops, prelude::*};
/// let mut columns = [0; 3];
/// ops::sum_axis(&Device::auto()?, &[1, 2, 3, 10, 20, 30], &mut columns, &[2, 3], 0)?;
/// assert_eq!(columns, [11, 22, 33]);
/// # Ok::<(), ambidex::Error>(())
/// ```
pub fn sum_axis<T: Scalar>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    y: &mut (impl Output<T> + ?Sized),
    shape: &[usize],
    axis: usize,
) -> Result<()> {
    Axis {
        operation: "sum_axis",
        shape,
        axis,
    }
    .run(device, x, y, Some(T::ZERO), fold::<T, T::Wide, T, Sum>)
}

/// Like [`sum_axis`], for the least element. An axis of length zero is an `Err`.
pub fn min_axis<T: Scalar>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    y: &mut (impl Output<T> + ?Sized),
    shape: &[usize],
    axis: usize,
) -> Result<()> {
    Axis {
        operation: "min_axis",
        shape,
        axis,
    }
    .run(device, x, y, None, fold::<T, T::Wide, T, Min>)
}

/// Like [`sum_axis`], for the greatest element. An axis of length zero is an `Err`.
pub fn max_axis<T: Scalar>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    y: &mut (impl Output<T> + ?Sized),
    shape: &[usize],
    axis: usize,
) -> Result<()> {
    Axis {
        operation: "max_axis",
        shape,
        axis,
    }
    .run(device, x, y, None, fold::<T, T::Wide, T, Max>)
}

/// Like [`sum_axis`], for the mean of floats. An axis of length zero is an `Err`.
pub fn mean_axis<T: Scalar<Wide: Float>>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    y: &mut (impl Output<T> + ?Sized),
    shape: &[usize],
    axis: usize,
) -> Result<()> {
    Axis {
        operation: "mean_axis",
        shape,
        axis,
    }
    .run(device, x, y, None, |x, mut y, sizes @ [_, len, _]| {
        // SAFETY: the fold writes each element.
        let mut sums = unsafe { x.device().uninitialised::<T::Wide>(y.len())? };
        fold::<T, T::Wide, T::Wide, Sum>(x, sums.slice_mut(..), sizes)?;
        divide::run::<T, T::Wide>(x.device(), sums.len(), &sums, &mut y, len)
    })
}

#[kernel]
fn divide<T: Element, A: Accumulator + Carries<T>>(_: &Space, sum: &A, mean: &mut T, count: usize) {
    *mean = <A as Carries<T>>::lower(*sum / A::from_count(count));
}

struct Axis<'a> {
    operation: &'static str,
    shape: &'a [usize],
    axis: usize,
}

impl Axis<'_> {
    /// Checks the shapes, and folds. `of_nothing` is the result for an empty axis, if it has one.
    fn run<T: Element>(
        self,
        device: &Device,
        x: &(impl Input<T> + ?Sized),
        y: &mut (impl Output<T> + ?Sized),
        of_nothing: Option<T>,
        fold: fn(View<T>, ViewMut<T>, [usize; 3]) -> Result<()>,
    ) -> Result<()> {
        let Self {
            operation,
            shape,
            axis,
        } = self;
        let Some((outer, [len, inner @ ..])) = shape.split_at_checked(axis) else {
            return Err(invalid(
                operation,
                format!("the shape {shape:?} has no axis {axis}"),
            ));
        };
        expect_shape(operation, "x", x.element_count(), shape)?;
        expect_shape(operation, "y", y.element_count(), &[outer, inner].concat())?;
        with_views(device, x, y, |x, mut y| match (len, of_nothing) {
            _ if y.is_empty() => Ok(()),
            (0, Some(value)) => y.fill(value),
            (0, None) => Err(invalid(
                operation,
                format!("axis {axis} of the shape {shape:?} is empty"),
            )),
            _ => fold(x, y, [outer.iter().product(), *len, inner.iter().product()]),
        })
    }
}
