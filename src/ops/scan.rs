//! Running sums: the sum of each block, a scan of those sums, and then a scan within each block.

use super::fold::{Blocks, Sum};
use super::scalar::{Accumulator, Carries, Scalar};
use super::{CELLS, expect_countable, expect_shape, is_cpu, with_views};
use crate::{Device, Element, Grid, Input, Output, Result, Space, View, ViewMut, kernel};
use ambidex_core::error;

/// Sets `y[i]` to the sum of `x[..=i]`.
pub fn inclusive_sum<T: Scalar>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    y: &mut (impl Output<T> + ?Sized),
) -> Result<()> {
    expect_shape("inclusive_sum", "y", y.element_count(), &[x.element_count()])?;
    with_views(device, x, y, scan::<T, T::Wide, true>)
}

/// Sets `y[i]` to the sum of `x[..i]`.
pub fn exclusive_sum<T: Scalar>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    y: &mut (impl Output<T> + ?Sized),
) -> Result<()> {
    expect_shape("exclusive_sum", "y", y.element_count(), &[x.element_count()])?;
    with_views(device, x, y, scan::<T, T::Wide, false>)
}

/// Elements for each cell of a GPU's tile. An odd number spreads the cells over the banks of tile memory.
const TURNS: usize = 7;

pub fn scan<T: Element, A: Accumulator + Carries<T>, const INCLUSIVE: bool>(
    x: View<T>,
    mut y: ViewMut<T>,
) -> Result<()> {
    let device = x.device();
    let blocks = if is_cpu(device) { Blocks::CPU } else { Blocks { cells: CELLS, turns: TURNS } };
    let count = x.len().div_ceil(blocks.len());
    let mut starts = device.zeros::<A>(count)?;
    if count > 1 {
        let mut sums = device.zeros::<A>(count)?;
        blocks.fold::<T, A, A, Sum>(x, sums.slice_mut(..), 1)?;
        scan::<A, A, false>(sums.slice(..), starts.slice_mut(..))?;
    }
    if is_cpu(device) {
        scan_serially::run::<T, A, INCLUSIVE>(device, Grid::new(count).tile(1), &x, &starts, &mut y, blocks.len())
    } else {
        scan_tiles::run::<T, A, INCLUSIVE>(device, Grid::new(count * CELLS).tile(CELLS), &x, &starts, &mut y)
    }
}

/// A cooperative kernel with one cell to a tile runs as scalar code, which suits a serial loop.
#[kernel]
fn scan_serially<T: Element, A: Accumulator + Carries<T>, const INCLUSIVE: bool>(
    space: &Space,
    x: &[T],
    starts: &[A],
    y: &mut [T],
    block_len: usize,
) {
    space.sync();
    let first = space.tile_x * block_len;
    let (start, mut sum) = (starts[space.tile_x], A::ZERO);
    for i in first..x.len().min(first + block_len) {
        let next = sum.plus(<A as Carries<T>>::lift(x[i]));
        y[i] = <A as Carries<T>>::lower(start.plus(if INCLUSIVE { next } else { sum }));
        sum = next;
    }
}

/// The block passes through tile memory, so that cells share out its loads and stores evenly, and yet
/// each adds a run of consecutive elements.
#[kernel]
fn scan_tiles<T: Element, A: Accumulator + Carries<T>, const INCLUSIVE: bool>(
    space: &Space,
    x: &[T],
    starts: &[A],
    y: &mut [T],
    #[tile] block: &mut [A; CELLS * TURNS],
) {
    let (cell, first) = (space.cell_x, space.tile_x * CELLS * TURNS);
    for turn in 0..TURNS {
        let i = turn * CELLS + cell;
        block[i] = if first + i < x.len() { <A as Carries<T>>::lift(x[first + i]) } else { A::ZERO };
    }
    space.sync();
    let (mut run, mut sum) = ([A::ZERO; TURNS], A::ZERO);
    for turn in 0..TURNS {
        let next = sum.plus(block[cell * TURNS + turn]);
        run[turn] = if INCLUSIVE { next } else { sum };
        sum = next;
    }
    let start = starts[space.tile_x].plus(space.tile_exclusive_sum(sum));
    for turn in 0..TURNS {
        block[cell * TURNS + turn] = start.plus(run[turn]);
    }
    space.sync();
    for turn in 0..TURNS {
        let i = turn * CELLS + cell;
        if first + i < x.len() {
            y[first + i] = <A as Carries<T>>::lower(block[i]);
        }
    }
}

/// Copies each element of `x` whose flag in `keep` is not zero to the front of `y`, in order, and gives
/// their number. The rest of `y` is unchanged. It waits for the count.
///
/// ```
/// # use ambidex::{ops, prelude::*};
/// let mut kept = [0.0; 4];
/// let count = ops::compact(&Device::auto()?, &[1.5f32, 2.5, 3.5, 4.5], &[0u8, 1, 0, 1], &mut kept)?;
/// assert_eq!(kept[..count], [2.5, 4.5]);
/// # ambidex::Result::Ok(())
/// ```
pub fn compact<T: Element, F: Scalar>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    keep: &(impl Input<F> + ?Sized),
    y: &mut (impl Output<T> + ?Sized),
) -> Result<usize> {
    let len = x.element_count();
    expect_shape("compact", "keep", keep.element_count(), &[len])?;
    expect_countable("compact", len)?;
    with_views(device, x, y, |x, mut y| {
        let (mut marks, mut counts) = (device.zeros::<u32>(len)?, device.zeros::<u32>(len)?);
        mark::run::<F>(device, len, keep, &mut marks)?;
        scan::<u32, u32, true>(marks.slice(..), counts.slice_mut(..))?;
        let count = counts.slice(len.saturating_sub(1)..).to_vec()?.pop().unwrap_or(0) as usize;
        if count > y.len() {
            return Err(error!(InvalidArgument, "`compact`: `y` has {} elements, but {count} are kept", y.len()));
        }
        move_marked::run::<T>(device, len, &x, &marks, &counts, &mut y)?;
        Ok(count)
    })
}

#[kernel]
fn mark<F: Scalar>(_: &Space, flag: &F, mark: &mut u32) {
    *mark = (*flag != F::ZERO) as u32;
}

#[kernel]
fn move_marked<T: Element>(_: &Space, element: &T, mark: &u32, count: &u32, y: &mut [T]) {
    if *mark != 0 {
        y[*count as usize - 1] = *element;
    }
}
