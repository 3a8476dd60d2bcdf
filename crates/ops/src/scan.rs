//! Running sums: one pass adds up each block, and a second scans each from the total of those
//! before it.

use super::fold::{
    CPU_CELLS, Commutative, LOADS_PER_CELL, Operation, Sum, fold_blocks, fold_range,
};
use super::numeric::{Numeric, Partial, PartialOf, convert};
use super::scalar::Scalar;
use super::{CELLS, expect_countable, expect_shape, invalid, is_cpu, with_views};
use ambidex::{
    Buffer, Device, Element, Grid, Input, Output, Result, Space, View, ViewMut, kernel, portable,
};
use std::ops::Range;

/// Sets `y[i]` to the sum of `x[..=i]`.
pub fn inclusive_sum<T: Numeric>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    y: &mut (impl Output<T> + ?Sized),
) -> Result<()> {
    expect_shape(
        "inclusive_sum",
        "y",
        y.element_count(),
        &[x.element_count()],
    )?;
    with_views(device, x, y, scan::<T, PartialOf<T>, true>)
}

/// Sets `y[i]` to the sum of `x[..i]`.
pub fn exclusive_sum<T: Numeric>(
    device: &Device,
    x: &(impl Input<T> + ?Sized),
    y: &mut (impl Output<T> + ?Sized),
) -> Result<()> {
    expect_shape(
        "exclusive_sum",
        "y",
        y.element_count(),
        &[x.element_count()],
    )?;
    with_views(device, x, y, scan::<T, PartialOf<T>, false>)
}

fn scan<T: Numeric, A: Partial, const INCLUSIVE: bool>(x: View<T>, y: ViewMut<T>) -> Result<()> {
    Scanner::<A>::new(x.device(), x.len())?.scan::<T, INCLUSIVE>(x, y)
}

/// Scans arrays of one length.
pub struct Scanner<A> {
    block_len: usize,
    block_sums: Buffer<A>,
}

impl<A: Partial> Scanner<A> {
    pub fn new(device: &Device, len: usize) -> Result<Self> {
        // Each block adds up the sums of all those before it, so there must not be too many.
        let (unit, most_blocks) = if is_cpu(device) {
            (32 << 10, 2048)
        } else {
            (CELLS * LOADS_PER_CELL, 4096)
        };
        let block_len = len.div_ceil(most_blocks).max(1).next_multiple_of(unit);
        // SAFETY: `scan` has written each block's sum before a later block reads it.
        let block_sums = unsafe { device.uninitialised(len.div_ceil(block_len))? };
        Ok(Self {
            block_len,
            block_sums,
        })
    }

    pub fn scan<T: Numeric, const INCLUSIVE: bool>(
        &mut self,
        x: View<T>,
        mut y: ViewMut<T>,
    ) -> Result<()> {
        let device = x.device();
        let block_len = self.block_len;
        let sums = &mut self.block_sums;
        let blocks = sums.len();
        let tiles = |cells: usize, range: Range<usize>| {
            Grid::new(blocks * cells)
                .tile(cells)
                .part(range.start * cells..range.end * cells)
        };
        if !is_cpu(device) {
            let grid = tiles(CELLS, 0..blocks);
            fold_blocks::run::<T, A, A, Sum>(device, &grid, &x, sums, x.len(), block_len)?;
            // A round of vectors would not fit the tile memory that every GPU has.
            let run = match A::COMPONENT_COUNT {
                1 => scan_tiles::run::<T, A, INCLUSIVE>,
                _ => scan_unstaged::run::<T, A, INCLUSIVE>,
            };
            return run(device, &grid, &x, sums, &mut y, block_len);
        }
        // A batch is still in cache for its second pass.
        let batch_len =
            ((4 << 20) / (block_len * size_of::<T>())).max(4 * rayon::current_num_threads());
        for first in (0..blocks).step_by(batch_len) {
            let batch = first..blocks.min(first + batch_len);
            fold_blocks::run::<T, A, A, Sum>(
                device,
                tiles(CPU_CELLS, batch.clone()),
                &x,
                sums,
                x.len(),
                block_len,
            )?;
            scan_serially::run::<T, A, INCLUSIVE>(
                device,
                tiles(1, batch),
                &x,
                sums,
                &mut y,
                block_len,
            )?;
        }
        Ok(())
    }
}

#[portable]
fn zero<A: Partial>() -> A {
    <Sum as Commutative<A>>::identity()
}

#[portable]
fn plus<A: Partial>(left: A, right: A) -> A {
    <Sum as Operation<A>>::combine(left, right)
}

/// A cooperative kernel with one cell to a tile runs as scalar code, which suits a serial loop.
#[kernel]
fn scan_serially<T: Numeric, A: Partial, const INCLUSIVE: bool>(
    space: &Space,
    x: &[T],
    block_sums: &[A],
    y: &mut [T],
    block_len: usize,
) {
    const UNROLLED: usize = 16;
    let start = fold_range::<A, A, Sum>(space, block_sums, 0, space.tile_x);
    let mut sum = zero::<A>();
    let mut step = |x: &T, y: &mut T| {
        let next = plus(sum, convert(*x));
        *y = convert(plus(start, if INCLUSIVE { next } else { sum }));
        sum = next;
    };
    let mut i = space.tile_x * block_len;
    let end = x.len().min(i + block_len);
    while i + UNROLLED <= end {
        for j in 0..UNROLLED {
            step(&x[i + j], &mut y[i + j]);
        }
        i += UNROLLED;
    }
    for i in i..end {
        step(&x[i], &mut y[i]);
    }
}

/// The elements pass through tile memory, so that neighbouring cells load and store neighbouring
/// elements, and yet each cell adds a run of consecutive ones.
#[kernel]
fn scan_tiles<T: Numeric, A: Partial, const INCLUSIVE: bool>(
    space: &Space,
    x: &[T],
    block_sums: &[A],
    y: &mut [T],
    block_len: usize,
    #[tile] staged: &mut [A; CELLS * LOADS_PER_CELL],
    #[tile] total: &mut [A; 1],
) {
    let cell = space.cell_x;
    let start = space.tile_x * block_len;
    let end = x.len().min(start + block_len);
    let load = |round: usize| -> [A; LOADS_PER_CELL] {
        std::array::from_fn(|turn| {
            let i = round + turn * CELLS + cell;
            if i < end { convert(x[i]) } else { zero::<A>() }
        })
    };
    let mut round = start;
    let mut loaded = load(start);
    let mut carried = fold_range::<A, A, Sum>(space, block_sums, 0, space.tile_x);
    while round < end {
        for (turn, element) in loaded.into_iter().enumerate() {
            staged[turn * CELLS + cell] = element;
        }
        // The next round's elements arrive while this round's are added.
        loaded = load(round + CELLS * LOADS_PER_CELL);
        space.sync();
        let mut sum = zero::<A>();
        let run: [A; LOADS_PER_CELL] = std::array::from_fn(|turn| {
            let before = sum;
            sum = plus(sum, staged[cell * LOADS_PER_CELL + turn]);
            if INCLUSIVE { sum } else { before }
        });
        let before = plus(carried, space.tile_exclusive_sum(sum));
        for (turn, element) in run.into_iter().enumerate() {
            staged[cell * LOADS_PER_CELL + turn] = plus(before, element);
        }
        if cell == CELLS - 1 {
            total[0] = plus(before, sum);
        }
        space.sync();
        carried = total[0];
        for turn in 0..LOADS_PER_CELL {
            let i = turn * CELLS + cell;
            if round + i < y.len() {
                y[round + i] = convert(staged[i]);
            }
        }
        round += CELLS * LOADS_PER_CELL;
    }
}

/// Like `scan_tiles`, but each cell loads and stores its own run of consecutive elements.
#[kernel]
fn scan_unstaged<T: Numeric, A: Partial, const INCLUSIVE: bool>(
    space: &Space,
    x: &[T],
    block_sums: &[A],
    y: &mut [T],
    block_len: usize,
) {
    let mut round = space.tile_x * block_len;
    let end = (round + block_len).min(x.len()).min(y.len());
    let mut carried = fold_range::<A, A, Sum>(space, block_sums, 0, space.tile_x);
    while round < end {
        let first = round + space.cell_x * LOADS_PER_CELL;
        let run = first..end.min(first + LOADS_PER_CELL);
        let mut run_sum = zero::<A>();
        for i in run.clone() {
            run_sum = plus(run_sum, convert(x[i]));
        }
        // The run is still in cache, so loading it again is cheaper than holding it.
        let mut sum = plus(carried, space.tile_exclusive_sum(run_sum));
        for i in run {
            let next = plus(sum, convert(x[i]));
            y[i] = convert(if INCLUSIVE { next } else { sum });
            sum = next;
        }
        carried = plus(carried, space.tile_sum(run_sum));
        round += CELLS * LOADS_PER_CELL;
    }
}

/// Copies each element of `x` whose flag in `keep` is not zero to the front of `y`, in order, and
/// gives their number. The rest of `y` is unchanged. It waits for the count.
///
/// ```
/// # use ambidex::{ops, prelude::*};
/// let mut kept = [0.0; 4];
/// let x = [1.5f32, 2.5, 3.5, 4.5];
/// let count = ops::compact(&Device::auto()?, &x, &[0u8, 1, 0, 1], &mut kept)?;
/// assert_eq!(kept[..count], [2.5, 4.5]);
/// # Ok::<(), ambidex::Error>(())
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
        // SAFETY: `mark` writes each element.
        let mut marks = unsafe { device.uninitialised::<u32>(len)? };
        mark::run::<F>(device, len, keep, &mut marks)?;
        // SAFETY: the scan writes each element.
        let mut counts = unsafe { device.uninitialised::<u32>(len)? };
        scan::<u32, u32, true>(marks.slice(..), counts.slice_mut(..))?;
        let last = counts.slice(len.saturating_sub(1)..).to_vec()?.pop();
        let count = last.unwrap_or(0) as usize;
        if count > y.len() {
            let problem = format!("`y` has {} elements, but {count} are kept", y.len());
            return Err(invalid("compact", problem));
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
