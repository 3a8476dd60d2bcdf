//! Fits a function to the shape of a launch, which leaves back ends few builtins to provide.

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
            let (size, side) = (domain.size[axis], tile[axis]);
            !self.cooperative
                || if side.is_power_of_two() {
                    size & (side - 1) == 0
                } else {
                    size % side == 0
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
    let place = Place {
        shape,
        rank,
        cooperative: function.cooperative,
    };
    replace(function, |b, old, _| {
        let axis = |value| match b.function.op(value) {
            Op::Builtin(Builtin::Point(axis)) => Some((axis, true)),
            Op::Builtin(Builtin::Size(axis)) => Some((axis, false)),
            _ => None,
        };
        match b.function.op(old) {
            Op::Builtin(builtin) => Some(place.builtin(b, builtin)),
            Op::Compare(Cmp::ULt | Cmp::ULe, left, right) => {
                let ((first, is_point), (second, other_is_point)) = (axis(left)?, axis(right)?);
                let is_settled = first == second
                    && is_point != other_is_point
                    && shape.whole[usize::from(first)];
                is_settled.then(|| b.constant(Type::Bool, is_point.into()))
            }
            _ => None,
        }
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
    let beside = |op, value, builtin| {
        let (a, b) = f.as_binary(op, value)?;
        [(a, b), (b, a)]
            .into_iter()
            .find(|&(x, _)| f.op(x) == Op::Builtin(builtin))
            .map(|(_, other)| other)
    };
    if axis + 1 == rank {
        return f.op(value) == Op::Builtin(Builtin::Point(axis));
    }
    beside(BinOp::Add, value, Builtin::Point(axis))
        .and_then(|product| beside(BinOp::Mul, product, Builtin::Size(axis)))
        .is_some_and(|rows| is_linear(f, rows, axis + 1, rank))
}

struct Place {
    shape: Shape,
    rank: usize,
    cooperative: bool,
}

impl Place {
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
            (Tile(axis) | Cell(axis), false) => {
                let point = self.builtin(b, Point(axis));
                b.binary_const(
                    if builtin == Tile(axis) {
                        BinOp::UDiv
                    } else {
                        BinOp::URem
                    },
                    point,
                    side(axis),
                )
            }
            (Point(axis), true) => {
                let (tile, cell) = (self.builtin(b, Tile(axis)), self.builtin(b, Cell(axis)));
                let corner = b.binary_const(BinOp::Mul, tile, side(axis));
                b.binary(BinOp::Add, corner, cell)
            }
            // As a sum, it shares in what guards say of the coordinates.
            (Index, _) => self.linear(b, Point, |b, axis| self.builtin(b, Size(axis))),
            (CellIndex, false) => self.linear(b, Cell, |b, axis| b.constant(Type::I64, side(axis))),
            (TileIndex, _) => self.linear(b, Tile, |b, axis| {
                let size = self.builtin(b, Size(axis));
                let last = b.binary_const(BinOp::Sub, size, 1);
                let last = b.binary_const(BinOp::UDiv, last, side(axis));
                b.binary_const(BinOp::Add, last, 1)
            }),
            (Slot, true) => {
                let (index, first) = (self.builtin(b, Index), b.builtin(First));
                b.binary(BinOp::Sub, index, first)
            }
            _ => b.builtin(builtin),
        }
    }

    fn linear(
        &self,
        b: &mut Builder,
        place: fn(u8) -> Builtin,
        extent: impl Fn(&mut Builder, u8) -> Value,
    ) -> Value {
        [1, 0]
            .into_iter()
            .fold(self.builtin(b, place(2)), |rows, axis| {
                let (width, column) = (extent(b, axis), self.builtin(b, place(axis)));
                let before = b.binary(BinOp::Mul, rows, width);
                b.binary(BinOp::Add, before, column)
            })
    }
}
