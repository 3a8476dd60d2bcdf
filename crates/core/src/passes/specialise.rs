//! Specialisation to the shape of a launch: the rank and the tile's size become constants, and each
//! builtin is spelt in the few that back ends provide.
//!
//! ```text
//! point 2                      0                                   (with rank 2)
//! index                  =>    point 1 * size 0 + point 0
//! point 0 < size 0             true                                (with no padding along x)
//! ```

use super::rewrite::replace;
use crate::{Domain, ir::*};

/// What the code of a variant assumes of the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// `None` serves any.
    pub rank: Option<usize>,
    pub tile: [usize; 3],
    /// The axes that have no padding cells.
    pub whole: [bool; 3],
}

/// The parts of a shape that a function can tell.
#[derive(Clone, Copy)]
pub struct Sensitivity {
    cooperative: bool,
    rank: bool,
    tile: bool,
}

impl Sensitivity {
    pub fn of(function: &Function) -> Self {
        use Builtin::*;
        let cooperative = function.cooperative;
        let tile = cooperative
            || function
                .reads(|b| matches!(b, Tile(_) | Cell(_) | TileSize(_) | CellIndex | TileIndex));
        Self {
            cooperative,
            tile,
            rank: tile || function.reads(|builtin| matches!(builtin, Point(_))),
        }
    }

    #[inline]
    pub fn shape(self, domain: &Domain) -> Shape {
        let tile = if self.tile {
            domain.tile_size()
        } else {
            [1; 3]
        };
        let is_whole = |axis: usize| {
            let size = domain.size[axis];
            let side = tile[axis];
            if !self.cooperative {
                // Only a cooperative kernel runs its padding cells.
                true
            } else if side.is_power_of_two() {
                // This runs at every launch, so the usual case avoids a division.
                size & (side - 1) == 0
            } else {
                size.is_multiple_of(side)
            }
        };
        Shape {
            rank: self.rank.then_some(domain.rank),
            tile,
            whole: [is_whole(0), is_whole(1), is_whole(2)],
        }
    }
}

pub fn specialise(function: Function, shape: Shape) -> Function {
    let Some(rank) = shape.rank else {
        return function;
    };
    let specialiser = Specialiser {
        shape,
        rank,
        cooperative: function.cooperative,
    };
    replace(function, |b, old, _| match b.function.op(old) {
        Op::Builtin(builtin) => Some(specialiser.builtin(b, builtin)),
        // Along an axis without padding, every point is inside the grid.
        Op::Compare(Cmp::ULt | Cmp::ULe, left, right) => {
            use Builtin::{Point, Size};
            let (axis, holds) = match (b.function.op(left), b.function.op(right)) {
                (Op::Builtin(Point(axis)), Op::Builtin(Size(other))) if axis == other => {
                    (axis, true)
                }
                (Op::Builtin(Size(axis)), Op::Builtin(Point(other))) if axis == other => {
                    (axis, false)
                }
                _ => return None,
            };
            shape.whole[usize::from(axis)].then(|| b.constant(Type::Bool, holds.into()))
        }
        _ => None,
    })
}

/// Gives `Index` for the sum that makes it, so that code which needs nothing more runs flat.
pub fn restore_index(function: Function, shape: Shape) -> Function {
    let Some(rank @ 2..) = shape.rank.filter(|_| !function.cooperative) else {
        return function;
    };
    replace(function, |b, old, _| {
        let ty = b.function.ty(old);
        is_linear(&b.function, old, 0, rank as u8).then(|| b.emit(ty, Op::Builtin(Builtin::Index)))
    })
}

/// Whether a value counts the points of the axes from `axis` up.
fn is_linear(f: &Function, value: Value, axis: u8, rank: u8) -> bool {
    // The operand that `op` joins with a builtin.
    let beside = |op, value, builtin| {
        let (left, right) = f.as_binary(op, value)?;
        if f.op(left) == Op::Builtin(builtin) {
            Some(right)
        } else {
            (f.op(right) == Op::Builtin(builtin)).then_some(left)
        }
    };
    if axis + 1 == rank {
        return f.op(value) == Op::Builtin(Builtin::Point(axis));
    }
    beside(BinOp::Add, value, Builtin::Point(axis))
        .and_then(|product| beside(BinOp::Mul, product, Builtin::Size(axis)))
        .is_some_and(|rows| is_linear(f, rows, axis + 1, rank))
}

struct Specialiser {
    shape: Shape,
    rank: usize,
    cooperative: bool,
}

impl Specialiser {
    /// A builtin, in terms of those that a [`Variant`](crate::Variant) may read.
    fn builtin(&self, b: &mut Builder, builtin: Builtin) -> Value {
        use Builtin::*;
        let side = |axis: u8| self.shape.tile[usize::from(axis)] as u64;
        let beyond = |axis: u8| usize::from(axis) >= self.rank;
        match (builtin, self.cooperative) {
            (TileSize(axis), _) => b.constant(Type::I64, side(axis)),
            (Size(axis), _) if beyond(axis) => b.constant(Type::I64, 1),
            (Tile(axis), _) | (Point(axis), false) if beyond(axis) => b.constant(Type::I64, 0),
            (Cell(axis), _) if side(axis) == 1 => b.constant(Type::I64, 0),
            (CellIndex, _) if self.shape.tile == [1; 3] => b.constant(Type::I64, 0),
            (Cell(0), true) if self.shape.tile[1..] == [1, 1] => b.builtin(CellIndex),
            (Point(0) | Index, false) if self.rank == 1 => b.builtin(Index),
            // Code that is not cooperative is given its point, and works out its tile and cell.
            (Tile(axis), false) => {
                let point = self.builtin(b, Point(axis));
                b.binary_const(BinOp::UDiv, point, side(axis))
            }
            (Cell(axis), false) => {
                let point = self.builtin(b, Point(axis));
                b.binary_const(BinOp::URem, point, side(axis))
            }
            // For cooperative code it is the other way round.
            (Point(axis), true) => {
                let tile = self.builtin(b, Tile(axis));
                let cell = self.builtin(b, Cell(axis));
                let corner = b.binary_const(BinOp::Mul, tile, side(axis));
                b.binary(BinOp::Add, corner, cell)
            }
            // As a sum, it shares in what guards say of the coordinates.
            (Index, _) => self.linear(b, Point, |b, axis| self.builtin(b, Size(axis))),
            (CellIndex, false) => self.linear(b, Cell, |b, axis| b.constant(Type::I64, side(axis))),
            (TileIndex, _) => self.linear(b, Tile, |b, axis| {
                // `size.div_ceil(side)`, in a form that cannot overflow.
                let size = self.builtin(b, Size(axis));
                let last = b.binary_const(BinOp::Sub, size, 1);
                let last = b.binary_const(BinOp::UDiv, last, side(axis));
                b.binary_const(BinOp::Add, last, 1)
            }),
            (Slot, true) => {
                let index = self.builtin(b, Index);
                let first = b.builtin(First);
                b.binary(BinOp::Sub, index, first)
            }
            _ => b.builtin(builtin),
        }
    }

    /// `(z * height + y) * width + x`, for these coordinates and extents.
    fn linear(
        &self,
        b: &mut Builder,
        coordinate: fn(u8) -> Builtin,
        extent: impl Fn(&mut Builder, u8) -> Value,
    ) -> Value {
        let mut index = self.builtin(b, coordinate(2));
        for axis in [1, 0] {
            let width = extent(b, axis);
            let column = self.builtin(b, coordinate(axis));
            let row_start = b.binary(BinOp::Mul, index, width);
            index = b.binary(BinOp::Add, row_start, column);
        }
        index
    }
}
