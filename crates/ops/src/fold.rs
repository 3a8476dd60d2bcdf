//! Combining elements along the middle axis of an `[outer, len, inner]` array. Each pass shortens
//! that axis.
//!
//! Throughout, `I` is the input's type, `A` that of a partial result, and `O` the output's.

use super::numeric::{Numeric, Partial, convert};
use super::scalar::Accumulator;
use super::{CELLS, is_cpu};
use ambidex::{
    Buffer, Device, Element, Grid, Number, Result, Space, Total, View, ViewMut, kernel, portable,
};

/// An associative way to combine two values, for [`reduce`](super::reduce). It need not be
/// commutative.
#[portable]
pub trait Operation<T>: 'static {
    /// Combines two neighbouring values, of which `left` comes first.
    fn combine(left: T, right: T) -> T;
}

/// A commutative operation, which a whole tile can do at once.
#[portable]
pub trait Commutative<A>: Operation<A> {
    fn identity() -> A;
    fn across_tile(space: &Space, value: A) -> A;
}

macro_rules! collectives {
    ($($name:ident: $combine:ident, $bound:ident::$identity:ident, $across_tile:ident;)*) => {$(
        #[portable]
        pub struct $name;

        #[portable]
        impl<A: Partial> Operation<A> for $name {
            fn combine(left: A, right: A) -> A {
                A::from_components(|i| A::component(left, i).$combine(A::component(right, i)))
            }
        }

        #[portable]
        impl<A: Partial> Commutative<A> for $name {
            fn identity() -> A {
                A::from_components(|_| <A::Component as $bound>::$identity)
            }

            fn across_tile(space: &Space, value: A) -> A {
                space.$across_tile(value)
            }
        }
    )*};
}

collectives! {
    Sum: plus, Number::ZERO, tile_sum;
    Min: lesser, Accumulator::LOSES_MIN, tile_min;
    Max: greater, Accumulator::LOSES_MAX, tile_max;
}

/// How elements become partial results, and those the output.
#[portable]
pub trait FoldConversion<Source, Target>: 'static {
    fn apply(value: Source) -> Target;
}

/// For a user's operation, whose elements may be of any type.
#[portable]
pub struct Unchanged;

#[portable]
impl<T> FoldConversion<T, T> for Unchanged {
    fn apply(value: T) -> T {
        value
    }
}

#[portable]
pub struct Cast;

#[portable]
impl<Source: Numeric, Target: Numeric> FoldConversion<Source, Target> for Cast {
    fn apply(value: Source) -> Target {
        convert(value)
    }
}

/// How many elements one point combines in order.
const RUN: usize = 32;

/// The grid is `[inner, runs, outer]`.
#[kernel]
fn fold_runs<
    I: Element,
    A: Element,
    O: Element,
    Op: Operation<A>,
    C: FoldConversion<I, A> + FoldConversion<A, O>,
>(
    space: &Space,
    x: &[I],
    result: &mut O,
    len: usize,
) {
    let at = |row: usize| {
        let element = x[(space.z * len + row) * space.size_x + space.x];
        <C as FoldConversion<I, A>>::apply(element)
    };
    let first = space.y * RUN;
    let mut value = at(first);
    for row in first + 1..len.min(first + RUN) {
        value = Op::combine(value, at(row));
    }
    *result = <C as FoldConversion<A, O>>::apply(value);
}

/// How many loads a cell has in flight. An odd number also spreads a scan's cells over the banks of
/// tile memory.
pub const LOADS_PER_CELL: usize = 7;

/// Combines what `load` gives for each index in `start..end`, with the whole tile. Neighbouring
/// cells take neighbouring indices.
#[portable]
pub fn fold_indices<A: Element, Op: Commutative<A>>(
    space: &Space,
    start: usize,
    end: usize,
    load: impl Fn(usize) -> A,
) -> A {
    let cells = space.tile_size_x;
    let mut value = Op::identity();
    let mut round = start;
    while round < end {
        let loaded: [A; LOADS_PER_CELL] = std::array::from_fn(|turn| {
            let i = round + turn * cells + space.cell_x;
            if i < end { load(i) } else { Op::identity() }
        });
        for element in loaded {
            value = Op::combine(value, element);
        }
        round += cells * LOADS_PER_CELL;
    }
    Op::across_tile(space, value)
}

/// Combines the elements of `x` in `start..end`.
#[portable]
pub fn fold_range<I: Numeric, A: Partial, Op: Commutative<A>>(
    space: &Space,
    x: &[I],
    start: usize,
    end: usize,
) -> A {
    fold_indices::<A, Op>(space, start, end.min(x.len()), |i| convert(x[i]))
}

/// Each tile combines one block of row `tile_y`.
#[kernel]
pub fn fold_blocks<I: Numeric, A: Partial, O: Numeric, Op: Commutative<A>>(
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
        results[space.tile_index()] = convert(value);
    }
}

/// A tile that is one step of the CPU's vector loop reads its block from start to end.
pub const CPU_CELLS: usize = 32;

/// How a row is cut into blocks, one for each tile.
pub struct Blocks {
    /// The elements in each, but for the last.
    pub len: usize,
    pub count: usize,
    cells: usize,
}

impl Blocks {
    pub fn new(device: &Device, row_len: usize) -> Self {
        let (cells, rounds) = if is_cpu(device) || row_len <= 1024 {
            (CPU_CELLS, 64)
        } else {
            (CELLS, 12)
        };
        let len = cells * LOADS_PER_CELL * rounds;
        Self {
            len,
            count: row_len.div_ceil(len),
            cells,
        }
    }

    pub fn grid(&self, rows: usize) -> Grid {
        Grid::new([self.count * self.cells, rows]).tile([self.cells, 1])
    }
}

/// How the first pass over one row takes its elements. A flow can fuse a pass that takes them point
/// by point with the launch that writes them.
pub enum FirstPass {
    /// Each point adds to a total. Only the CPU does that with no further launch.
    Total,
    /// Each cell gives one element to its tile.
    Tiles,
    /// Each tile loops over a block.
    Blocks,
}

impl FirstPass {
    /// With more elements, a GPU spends longer on its many tiles than on memory.
    const MAX_IN_TILES: usize = 1 << 21;
    /// With more, the sums of a total outgrow the first cache.
    const MAX_COMPONENTS: usize = 16;

    pub fn choose<A: Partial>(device: &Device, len: usize) -> Self {
        if is_cpu(device) {
            let is_long = Blocks::new(device, len).count > 1;
            if is_long && A::COMPONENT_COUNT <= Self::MAX_COMPONENTS {
                return Self::Total;
            }
        } else if (CELLS * LOADS_PER_CELL..=Self::MAX_IN_TILES).contains(&len) {
            return Self::Tiles;
        }
        Self::Blocks
    }
}

/// Has `first_pass` write a partial result for each tile of `len` points, and combines those.
pub fn fold_by_tiles<A: Partial, O: Numeric, Op: Commutative<A>>(
    device: &Device,
    len: usize,
    mut y: ViewMut<O>,
    first_pass: impl FnOnce(Grid, &mut Buffer<A>) -> Result<()>,
) -> Result<()> {
    let count = len.div_ceil(CELLS);
    // SAFETY: each tile of the first pass writes its element.
    let mut partial = unsafe { device.uninitialised::<A>(count)? };
    first_pass(Grid::new(len).tile(CELLS), &mut partial)?;
    let one_tile = Grid::new(CELLS).tile(CELLS);
    fold_blocks::run::<A, A, O, Op>(device, one_tile, &partial, &mut y, count, count)
}

/// Has `first_pass` add to a total, and gives that to `y`.
pub fn sum_by_total<A: Partial, O: Numeric>(
    device: &Device,
    mut y: ViewMut<O>,
    first_pass: impl FnOnce(&mut Buffer<A>) -> Result<()>,
) -> Result<()> {
    let mut total = device.zeros::<A>(1)?;
    first_pass(&mut total)?;
    convert_total::run::<A, O>(device, 1, &total, &mut y)
}

#[kernel]
fn fold_tiles<I: Numeric, A: Partial, Op: Commutative<A>>(space: &Space, x: &I, results: &mut [A]) {
    let own = if space.in_bounds() {
        convert(*x)
    } else {
        Op::identity()
    };
    let value = Op::across_tile(space, own);
    if space.is_tile_leader() {
        results[space.tile_x] = value;
    }
}

#[kernel]
fn sum_points<I: Numeric, A: Partial>(_: &Space, x: &I, total: &[Total<A>]) {
    total[0].add(convert(*x));
}

#[kernel]
fn convert_total<A: Partial, O: Numeric>(_: &Space, total: &A, result: &mut O) {
    *result = convert(*total);
}

/// Keeps the elements in order. `len` is not zero.
pub fn fold_in_order<I: Element, A: Element, O: Element, Op: Operation<A>, C>(
    device: &Device,
    x: View<I>,
    mut y: ViewMut<O>,
    [outer, len, inner]: [usize; 3],
) -> Result<()>
where
    C: FoldConversion<I, A> + FoldConversion<A, A> + FoldConversion<A, O>,
{
    let runs = len.div_ceil(RUN);
    let grid = [inner, runs, outer];
    if runs == 1 {
        return fold_runs::run::<I, A, O, Op, C>(device, grid, &x, &mut y, len);
    }
    // SAFETY: each point of the next launch writes its element.
    let mut partial = unsafe { device.uninitialised::<A>(outer * runs * inner)? };
    fold_runs::run::<I, A, A, Op, C>(device, grid, &x, &mut partial, len)?;
    fold_in_order::<A, A, O, Op, C>(device, partial.slice(..), y, [outer, runs, inner])
}

/// Takes the elements in whichever order is fastest. `len` is not zero.
pub fn fold<I: Numeric, A: Partial, O: Numeric, Op: Commutative<A>>(
    device: &Device,
    x: View<I>,
    mut y: ViewMut<O>,
    [outer, len, inner]: [usize; 3],
) -> Result<()> {
    if inner > 1 || len <= RUN {
        return fold_in_order::<I, A, O, Op, Cast>(device, x, y, [outer, len, inner]);
    }
    if outer == 1 && matches!(FirstPass::choose::<A>(device, len), FirstPass::Tiles) {
        return fold_by_tiles::<A, O, Op>(device, len, y, |grid, partial| {
            fold_tiles::run::<I, A, Op>(device, grid, &x, partial)
        });
    }
    let blocks = Blocks::new(device, len);
    let grid = blocks.grid(outer);
    if blocks.count == 1 {
        return fold_blocks::run::<I, A, O, Op>(device, grid, &x, &mut y, len, blocks.len);
    }
    // SAFETY: each tile of the next launch writes its element.
    let mut partial = unsafe { device.uninitialised::<A>(outer * blocks.count)? };
    fold_blocks::run::<I, A, A, Op>(device, grid, &x, &mut partial, len, blocks.len)?;
    fold::<A, A, O, Op>(device, partial.slice(..), y, [outer, blocks.count, 1])
}

/// [`fold`] with [`Sum`], which may take a total.
pub fn fold_sum<I: Numeric, A: Partial, O: Numeric>(
    device: &Device,
    x: View<I>,
    y: ViewMut<O>,
    sizes @ [outer, len, inner]: [usize; 3],
) -> Result<()> {
    match FirstPass::choose::<A>(device, len) {
        FirstPass::Total if outer == 1 && inner == 1 => sum_by_total::<A, O>(device, y, |total| {
            sum_points::run::<I, A>(device, len, &x, total)
        }),
        _ => fold::<I, A, O, Sum>(device, x, y, sizes),
    }
}
