//! Combining elements along the middle axis of an `[outer, len, inner]` array. Each pass shortens that axis.

use super::scalar::{Accumulator, Carries};
use super::{CELLS, is_cpu};
use crate::{Device, Element, Grid, Result, Space, View, ViewMut, kernel, portable};

/// An associative way to combine two values, for [`reduce`](super::reduce). It need not be commutative.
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
    let at = |row: usize| <A as Carries<I>>::lift(x[(space.z * len + row) * space.size_x + space.x]);
    let first = space.y * RUN;
    let mut value = at(first);
    for row in first + 1..len.min(first + RUN) {
        value = Op::combine(value, at(row));
    }
    *result = <A as Carries<O>>::lower(value);
}

/// Each tile combines `turns` elements for each of its cells, from row `tile_y`. Neighbouring cells read
/// neighbouring elements.
#[kernel]
fn fold_tiles<I: Element, A: Carries<I> + Carries<O>, O: Element, Op: Collective<A>>(
    space: &Space,
    x: &[I],
    results: &mut [O],
    len: usize,
    turns: usize,
) {
    let cells = space.tile_size_x;
    let start = space.tile_x * cells * turns;
    let count = (cells * turns).min(len - start);
    let first = space.tile_y * len + start + space.cell_x;
    let mut value = Op::identity();
    for turn in 0..count / cells {
        value = Op::combine(value, <A as Carries<I>>::lift(x[first + turn * cells]));
    }
    if space.cell_x < count % cells {
        value = Op::combine(value, <A as Carries<I>>::lift(x[first + count / cells * cells]));
    }
    let value = Op::across_tile(space, value);
    if space.is_tile_leader() {
        results[space.tile_index()] = <A as Carries<O>>::lower(value);
    }
}

/// Keeps the elements in order. `len` is not zero.
pub fn fold_in_order<I: Element, A: Carries<I> + Carries<O>, O: Element, Op: Operation<A>>(
    x: View<I>,
    mut y: ViewMut<O>,
    [outer, len, inner]: [usize; 3],
) -> Result<()> {
    let (device, runs) = (x.device(), len.div_ceil(RUN));
    let grid = [inner, runs, outer];
    if runs == 1 {
        return fold_runs::run::<I, A, O, Op>(device, grid, &x, &mut y, len);
    }
    let mut partial = device.zeros::<A>(outer * runs * inner)?;
    fold_runs::run::<I, A, A, Op>(device, grid, &x, &mut partial, len)?;
    fold_in_order::<A, A, O, Op>(partial.slice(..), y, [outer, runs, inner])
}

/// Takes the elements in whichever order is fastest. `len` is not zero.
pub fn fold<I: Element, A: Carries<I> + Carries<O>, O: Element, Op: Collective<A>>(
    x: View<I>,
    y: ViewMut<O>,
    [outer, len, inner]: [usize; 3],
) -> Result<()> {
    if inner > 1 || len <= RUN {
        return fold_in_order::<I, A, O, Op>(x, y, [outer, len, inner]);
    }
    let blocks = Blocks::for_rows_of(x.device(), len);
    let count = len.div_ceil(blocks.len());
    if count == 1 {
        return blocks.fold::<I, A, O, Op>(x, y, outer);
    }
    let mut partial = x.device().zeros::<A>(outer * count)?;
    blocks.fold::<I, A, A, Op>(x, partial.slice_mut(..), outer)?;
    fold::<A, A, O, Op>(partial.slice(..), y, [outer, count, 1])
}

/// A division of rows into blocks, one for each tile.
#[derive(Clone, Copy)]
pub struct Blocks {
    pub cells: usize,
    pub turns: usize,
}

impl Blocks {
    /// A tile is one step of the CPU's vector loop, so that each block is read from start to end.
    pub const CPU: Self = Self { cells: 32, turns: 512 };

    fn for_rows_of(device: &Device, len: usize) -> Self {
        match len {
            _ if is_cpu(device) => Self::CPU,
            ..=1024 => Self { cells: 32, turns: 32 },
            _ => Self { cells: CELLS, turns: 64 },
        }
    }

    pub fn len(self) -> usize {
        self.cells * self.turns
    }

    /// Writes one result for each block of each of the rows of `x`.
    pub fn fold<I: Element, A: Carries<I> + Carries<O>, O: Element, Op: Collective<A>>(
        self,
        x: View<I>,
        mut results: ViewMut<O>,
        rows: usize,
    ) -> Result<()> {
        let len = x.len() / rows;
        let grid = Grid::new([len.div_ceil(self.len()) * self.cells, rows]).tile([self.cells, 1]);
        fold_tiles::run::<I, A, O, Op>(x.device(), grid, &x, &mut results, len, self.turns)
    }
}
