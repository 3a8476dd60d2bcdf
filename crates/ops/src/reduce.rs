//! Reductions of a whole array, and along one axis.

use super::fold::{Max, Min, Operation, Unchanged, fold, fold_in_order, fold_sum};
use super::numeric::{Numeric, Partial, PartialOf, Widens, convert};
use super::scalar::Scalar;
use super::{expect_shape, invalid, wait_for, with_views};
use ambidex::{Device, Element, Float, Input, Output, Result, Space, View, ViewMut, kernel};

/// The sum of the elements, which is zero if there are none. It waits for the result.
pub fn sum<T: Numeric>(device: &Device, x: &(impl Input<T> + ?Sized)) -> Result<T> {
    wide_sum::<T, T>(device, x)
}

/// Writes the sum of the elements to the one element of `total`, without waiting for it.
pub fn sum_into<T: Numeric>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    total: &mut (impl Output<T> + ?Sized),
) -> Result<()> {
    expect_shape("sum_into", "total", total.element_count(), &[1])?;
    sum_axis(device, x, total, &[x.element_count()], 0)
}

/// Like [`sum`], but it adds in the wider type `W`, which has room for a larger or finer total.
///
/// ```
/// # use ambidex::{ops, prelude::*};
/// let total: u32 = ops::wide_sum(&Device::auto()?, &[200u8; 1000])?;
/// assert_eq!(total, 200_000);
/// # Ok::<(), ambidex::Error>(())
/// ```
pub fn wide_sum<W: Widens<T>, T: Numeric>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
) -> Result<W> {
    let total = to_one(device, x, fold_sum::<T, PartialOf<W>, W>)?;
    Ok(total.unwrap_or(W::zeroed()))
}

/// Like [`sum_into`], but it adds in the wider type of `total`.
pub fn wide_sum_into<W: Widens<T>, T: Numeric>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    total: &mut (impl Output<W> + ?Sized),
) -> Result<()> {
    expect_shape("wide_sum_into", "total", total.element_count(), &[1])?;
    wide_sum_axis(device, x, total, &[x.element_count()], 0)
}

/// The least element, if there are any. It is NaN only if all of them are.
///
/// For vectors and arrays it has the least of each component: one corner of their bounding box.
pub fn min<T: Numeric>(device: &Device, x: &(impl Input<T> + ?Sized)) -> Result<Option<T>> {
    to_one(device, x, fold::<T, PartialOf<T>, T, Min>)
}

/// Like [`min`], for the greatest.
pub fn max<T: Numeric>(device: &Device, x: &(impl Input<T> + ?Sized)) -> Result<Option<T>> {
    to_one(device, x, fold::<T, PartialOf<T>, T, Max>)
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
    to_one(device, x, fold_in_order::<T, T, T, Op, Unchanged>)
}

/// Folds the middle axis of an `[outer, len, inner]` array.
type Fold<I, O> = fn(&Device, View<I>, ViewMut<O>, [usize; 3]) -> Result<()>;

fn to_one<I: Element, O: Element>(
    device: &Device,
    x: &(impl Input<I> + ?Sized),
    fold: Fold<I, O>,
) -> Result<Option<O>> {
    device.with_view(x, |x| {
        if x.is_empty() {
            return Ok(None);
        }
        wait_for(device, |result| {
            fold(device, x, result.slice_mut(..), [1, x.len(), 1])
        })
        .map(Some)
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
pub fn sum_axis<T: Numeric>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    y: &mut (impl Output<T> + ?Sized),
    shape: &[usize],
    axis: usize,
) -> Result<()> {
    let axis = ReducedAxis::new("sum_axis", shape, axis);
    axis.run(
        device,
        x,
        y,
        Some(T::zeroed()),
        fold_sum::<T, PartialOf<T>, T>,
    )
}

/// Like [`sum_axis`], but it adds in the wider type of `y`.
pub fn wide_sum_axis<W: Widens<T>, T: Numeric>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    y: &mut (impl Output<W> + ?Sized),
    shape: &[usize],
    axis: usize,
) -> Result<()> {
    let axis = ReducedAxis::new("wide_sum_axis", shape, axis);
    axis.run(
        device,
        x,
        y,
        Some(W::zeroed()),
        fold_sum::<T, PartialOf<W>, W>,
    )
}

/// Like [`sum_axis`], for the least element. An axis of length zero is an `Err`.
pub fn min_axis<T: Numeric>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    y: &mut (impl Output<T> + ?Sized),
    shape: &[usize],
    axis: usize,
) -> Result<()> {
    let axis = ReducedAxis::new("min_axis", shape, axis);
    axis.run(device, x, y, None, fold::<T, PartialOf<T>, T, Min>)
}

/// Like [`sum_axis`], for the greatest element. An axis of length zero is an `Err`.
pub fn max_axis<T: Numeric>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    y: &mut (impl Output<T> + ?Sized),
    shape: &[usize],
    axis: usize,
) -> Result<()> {
    let axis = ReducedAxis::new("max_axis", shape, axis);
    axis.run(device, x, y, None, fold::<T, PartialOf<T>, T, Max>)
}

/// Like [`sum_axis`], for the mean of floats. An axis of length zero is an `Err`.
pub fn mean_axis<T: Numeric<Component: Scalar<Wide: Float>>>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    y: &mut (impl Output<T> + ?Sized),
    shape: &[usize],
    axis: usize,
) -> Result<()> {
    ReducedAxis::new("mean_axis", shape, axis).run(device, x, y, None, mean::<T, PartialOf<T>>)
}

fn mean<T: Numeric, A: Partial>(
    device: &Device,
    x: View<T>,
    mut y: ViewMut<T>,
    sizes: [usize; 3],
) -> Result<()> {
    let [_, len, _] = sizes;
    // SAFETY: the fold writes each element.
    let mut sums = unsafe { device.uninitialised::<A>(y.len())? };
    fold_sum::<T, A, A>(device, x, sums.slice_mut(..), sizes)?;
    divide::run::<T, A>(device, sums.len(), &sums, &mut y, len)
}

#[kernel]
fn divide<T: Numeric, A: Partial>(_: &Space, sum: &A, mean: &mut T, count: usize) {
    let count = <A::Component as Scalar>::cast(count);
    *mean = convert(A::from_components(|i| A::component(*sum, i) / count));
}

struct ReducedAxis<'a> {
    operation: &'static str,
    shape: &'a [usize],
    axis: usize,
}

impl<'a> ReducedAxis<'a> {
    fn new(operation: &'static str, shape: &'a [usize], axis: usize) -> Self {
        Self {
            operation,
            shape,
            axis,
        }
    }

    /// Checks the shapes, and folds. `of_nothing` is the result for an empty axis, if it has one.
    fn run<I: Element, O: Element>(
        self,
        device: &Device,
        x: &(impl Input<I> + ?Sized),
        y: &mut (impl Output<O> + ?Sized),
        of_nothing: Option<O>,
        fold: Fold<I, O>,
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
            _ => fold(
                device,
                x,
                y,
                [outer.iter().product(), *len, inner.iter().product()],
            ),
        })
    }
}
