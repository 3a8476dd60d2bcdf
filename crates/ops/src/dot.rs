//! Dot products: sums whose first pass takes products.

use super::fold::{Blocks, FirstPass, Sum, fold, fold_by_tiles, fold_indices, sum_by_total};
use super::numeric::Numeric;
use super::scalar::{Accumulator, Scalar};
use super::{expect_shape, wait_for, with_views};
use ambidex::{Device, Input, Output, Result, Space, Total, View, ViewMut, kernel, portable};

/// The sum of `x[i] * y[i]`, which is zero if there are no elements. It waits for the result.
///
/// For vectors and arrays it adds the products of all their components, and so gives a number.
///
/// ```
/// # use ambidex::{glam::Vec2, ops, prelude::*};
/// let device = Device::auto()?;
/// assert_eq!(ops::dot(&device, &[1, 2, 3], &[4, 5, 6])?, 32);
/// assert_eq!(ops::dot(&device, &[Vec2::X, Vec2::ONE], &[Vec2::ONE; 2])?, 3.0);
/// # Ok::<(), ambidex::Error>(())
/// ```
pub fn dot<T: Numeric>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    y: &(impl Input<T> + ?Sized),
) -> Result<T::Component> {
    wait_for(device, |total| products("dot", device, x, y, total))
}

/// Writes the [`dot`] product to the one element of `total`, without waiting for it.
pub fn dot_into<T: Numeric>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    y: &(impl Input<T> + ?Sized),
    total: &mut (impl Output<T::Component> + ?Sized),
) -> Result<()> {
    products("dot_into", device, x, y, total)
}

/// Like [`dot`], but it multiplies and adds in `W`, such as `i32` for `i8`.
pub fn wide_dot<W: Scalar + From<T::Component>, T: Numeric>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    y: &(impl Input<T> + ?Sized),
) -> Result<W> {
    wait_for(device, |total| products("wide_dot", device, x, y, total))
}

/// Like [`dot_into`], but it multiplies and adds in the type of `total`.
pub fn wide_dot_into<W: Scalar + From<T::Component>, T: Numeric>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    y: &(impl Input<T> + ?Sized),
    total: &mut (impl Output<W> + ?Sized),
) -> Result<()> {
    products("wide_dot_into", device, x, y, total)
}

fn products<T: Numeric, O: Scalar>(
    operation: &str,
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    y: &(impl Input<T> + ?Sized),
    total: &mut (impl Output<O> + ?Sized),
) -> Result<()> {
    expect_shape(operation, "y", y.element_count(), &[x.element_count()])?;
    expect_shape(operation, "total", total.element_count(), &[1])?;
    device.with_view(x, |x| {
        with_views(device, y, total, |y, total| {
            launch::<T, O::Wide, O>(device, x, y, total)
        })
    })
}

fn launch<T: Numeric, A: Accumulator, O: Scalar>(
    device: &Device,
    x: View<T>,
    y: View<T>,
    total: ViewMut<O>,
) -> Result<()> {
    let len = x.len();
    match FirstPass::choose::<A>(device, len) {
        FirstPass::Total => sum_by_total::<A, O>(device, total, |total| {
            dot_points::run::<T, A>(device, len, &x, &y, total)
        }),
        FirstPass::Tiles => fold_by_tiles::<A, O, Sum>(device, len, total, |grid, partial| {
            dot_tiles::run::<T, A>(device, grid, &x, &y, partial)
        }),
        FirstPass::Blocks => in_blocks::<T, A, O>(device, x, y, total),
    }
}

fn in_blocks<T: Numeric, A: Accumulator, O: Scalar>(
    device: &Device,
    x: View<T>,
    y: View<T>,
    mut total: ViewMut<O>,
) -> Result<()> {
    let blocks = Blocks::new(device, x.len());
    match blocks.count {
        0 => total.fill(O::ZERO),
        1 => dot_blocks::run::<T, A, O>(device, blocks.grid(1), &x, &y, &mut total, blocks.len),
        count => {
            // SAFETY: each tile of the next launch writes its element.
            let mut partial = unsafe { device.uninitialised::<A>(count)? };
            dot_blocks::run::<T, A, A>(device, blocks.grid(1), &x, &y, &mut partial, blocks.len)?;
            fold::<A, A, O, Sum>(device, partial.slice(..), total, [1, count, 1])
        }
    }
}

#[portable]
fn product<T: Numeric, A: Accumulator>(x: T, y: T) -> A {
    let mut sum = A::ZERO;
    for component in 0..T::COMPONENT_COUNT {
        let left = A::cast(T::component(x, component));
        let right = A::cast(T::component(y, component));
        sum = sum.plus(left.times(right));
    }
    sum
}

#[kernel]
fn dot_points<T: Numeric, A: Accumulator>(_: &Space, x: &T, y: &T, total: &[Total<A>]) {
    total[0].add(product::<T, A>(*x, *y));
}

#[kernel]
fn dot_tiles<T: Numeric, A: Accumulator>(space: &Space, x: &T, y: &T, results: &mut [A]) {
    let own = if space.in_bounds() {
        product::<T, A>(*x, *y)
    } else {
        A::ZERO
    };
    let sum = space.tile_sum(own);
    if space.is_tile_leader() {
        results[space.tile_x] = sum;
    }
}

#[kernel]
fn dot_blocks<T: Numeric, A: Accumulator, O: Scalar>(
    space: &Space,
    x: &[T],
    y: &[T],
    results: &mut [O],
    block_len: usize,
) {
    let start = space.tile_x * block_len;
    // The lengths are equal. Taking both leaves no bounds check.
    let end = (start + block_len).min(x.len()).min(y.len());
    let sum = fold_indices::<A, Sum>(space, start, end, |i| product::<T, A>(x[i], y[i]));
    if space.is_tile_leader() {
        results[space.tile_x] = O::cast(sum);
    }
}
