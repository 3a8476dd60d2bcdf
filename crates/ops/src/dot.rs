//! Dot products: one pass adds the products of each block, and a sum adds the blocks.

use super::fold::{Blocks, Sum, fold, fold_indices};
use super::numeric::Numeric;
use super::scalar::{Accumulator, Scalar};
use super::{expect_shape, wait_for, with_views};
use ambidex::{Device, Input, Output, Result, Space, View, ViewMut, kernel};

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
            launch::<T, O::Wide, O>(x, y, total)
        })
    })
}

fn launch<T: Numeric, A: Accumulator, O: Scalar>(
    x: View<T>,
    y: View<T>,
    mut total: ViewMut<O>,
) -> Result<()> {
    let device = x.device();
    let blocks = Blocks::new(device, x.len());
    match blocks.count {
        0 => total.fill(O::ZERO),
        1 => dot_blocks::run::<T, A, O>(device, blocks.grid(1), &x, &y, &mut total, blocks.len),
        count => {
            // SAFETY: each tile of the next launch writes its element.
            let mut partial = unsafe { device.uninitialised::<A>(count)? };
            dot_blocks::run::<T, A, A>(device, blocks.grid(1), &x, &y, &mut partial, blocks.len)?;
            fold::<A, A, O, Sum>(partial.slice(..), total, [1, count, 1])
        }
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
    let sum = fold_indices::<A, Sum>(space, start, end, |i| {
        let mut sum = A::ZERO;
        for component in 0..T::COMPONENT_COUNT {
            let left = A::cast(T::component(x[i], component));
            let right = A::cast(T::component(y[i], component));
            sum = sum.plus(left.times(right));
        }
        sum
    });
    if space.is_tile_leader() {
        results[space.tile_x] = O::cast(sum);
    }
}
