//! Combining elements along the middle axis of an `[outer, len, inner]` array. Each pass shortens
//! that axis.

use super::scalar::{Accumulator, Carries};
use super::{CELLS, is_cpu};
use ambidex::{Element, Grid, Result, Space, View, ViewMut, kernel, portable};

/// An associative way to combine two values, for [`reduce`](super::reduce). It need not be
/// commutative.
#[portable]
pub trait Operation<T>: 'static {
    /// Combines two neighbouring values, of which `left` comes first.
    fn combine(left: T, right: T) -> T;
}

/// A commutative operation, which a whole tile can do at once.
#[portable]
pub trait Collective<A>: Operation<A> {
    fn identity() -> A;
    fn across_tile(space: &Space, value: A) -> A;
}

macro_rules! collectives {
    ($($name:ident: $combine:ident, $identity:ident, $across_tile:ident;)*) => {$(
        #[portable]
        pub struct $name;

        #[portable]
        impl<A: Accumulator> Operation<A> for $name {
            fn combine(left: A, right: A) -> A {
                left.$combine(right)
            }
        }

        #[portable]
        impl<A: Accumulator> Collective<A> for $name {
            fn identity() -> A {
                A::$identity
            }

            fn across_tile(space: &Space, value: A) -> A {
                space.$across_tile(value)
            }
        }
    )*};
}

collectives! {
    Sum: plus, ZERO, tile_sum;
    Min: lesser, LOSES_MIN, tile_min;
    Max: greater, LOSES_MAX, tile_max;
}

/// How many elements one point combines in order.
const RUN: usize = 32;

/// The grid is `[inner, runs, outer]`.
#[kernel]
fn fold_runs<I: Element, A: Carries<I> + Carries<O>, O: Element, Op: Operation<A>>(
    space: &Space,
    x: &[I],
    result: &mut O,
    len: usize,
) {
    let at =
        |row: usize| <A as Carries<I>>::lift(x[(space.z * len + row) * space.size_x + space.x]);
    let first = space.y * RUN;
    let mut value = at(first);
    for row in first + 1..len.min(first + RUN) {
        value = Op::combine(value, at(row));
    }
    *result = <A as Carries<O>>::lower(value);
}

/// How many loads a cell has in flight. An odd number also spreads a scan's cells over the banks of
/// tile memory.
pub const LOADS_PER_CELL: usize = 7;

/// Combines the elements of `x` in `start..end`. Neighbouring cells read neighbouring elements.
#[portable]
pub fn fold_range<I: Element, A: Carries<I>, Op: Collective<A>>(
    space: &Space,
    x: &[I],
    start: usize,
    end: usize,
) -> A {
    let cells = space.tile_size_x;
    let end = end.min(x.len());
    let mut value = Op::identity();
    let mut round = start;
    while round < end {
        let loaded: [A; LOADS_PER_CELL] = std::array::from_fn(|turn| {
            let i = round + turn * cells + space.cell_x;
            if i < end {
                <A as Carries<I>>::lift(x[i])
            } else {
                Op::identity()
            }
        });
        for element in loaded {
            value = Op::combine(value, element);
        }
        round += cells * LOADS_PER_CELL;
    }
    Op::across_tile(space, value)
}

/// Each tile combines one block of row `tile_y`.
#[kernel]
pub fn fold_blocks<I: Element, A: Carries<I> + Carries<O>, O: Element, Op: Collective<A>>(
    space: &Space,
    x: &[I],
    results: &mut [O],
    len: usize,
    block_len: usize,
) {
    let row = space.tile_y * len;
    let start = space.tile_x * block_len;
    let value = fold_range::<I, A, Op>(space, x, row + start, row + len.min(start + block_len));
    if space.is_tile_leader() {
        results[space.tile_index()] = <A as Carries<O>>::lower(value);
    }
}

/// A tile that is one step of the CPU's vector loop reads its block from start to end.
pub const CPU_CELLS: usize = 32;

/// Keeps the elements in order. `len` is not zero.
pub fn fold_in_order<I: Element, A: Carries<I> + Carries<O>, O: Element, Op: Operation<A>>(
    x: View<I>,
    mut y: ViewMut<O>,
    [outer, len, inner]: [usize; 3],
) -> Result<()> {
    let device = x.device();
    let runs = len.div_ceil(RUN);
    let grid = [inner, runs, outer];
    if runs == 1 {
        return fold_runs::run::<I, A, O, Op>(device, grid, &x, &mut y, len);
    }
    // SAFETY: each point of the next launch writes its element.
    let mut partial = unsafe { device.uninitialised::<A>(outer * runs * inner)? };
    fold_runs::run::<I, A, A, Op>(device, grid, &x, &mut partial, len)?;
    fold_in_order::<A, A, O, Op>(partial.slice(..), y, [outer, runs, inner])
}

/// Takes the elements in whichever order is fastest. `len` is not zero.
pub fn fold<I: Element, A: Carries<I> + Carries<O>, O: Element, Op: Collective<A>>(
    x: View<I>,
    mut y: ViewMut<O>,
    [outer, len, inner]: [usize; 3],
) -> Result<()> {
    if inner > 1 || len <= RUN {
        return fold_in_order::<I, A, O, Op>(x, y, [outer, len, inner]);
    }
    let device = x.device();
    let (cells, rounds) = if is_cpu(device) || len <= 1024 {
        (CPU_CELLS, 64)
    } else {
        (CELLS, 12)
    };
    let block_len = cells * LOADS_PER_CELL * rounds;
    let blocks = len.div_ceil(block_len);
    let grid = Grid::new([blocks * cells, outer]).tile([cells, 1]);
    if blocks == 1 {
        return fold_blocks::run::<I, A, O, Op>(device, grid, &x, &mut y, len, block_len);
    }
    // SAFETY: each tile of the next launch writes its element.
    let mut partial = unsafe { device.uninitialised::<A>(outer * blocks)? };
    fold_blocks::run::<I, A, A, Op>(device, grid, &x, &mut partial, len, block_len)?;
    fold::<A, A, O, Op>(partial.slice(..), y, [outer, blocks, 1])
}
