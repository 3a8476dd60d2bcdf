//! Where a gang is, and the builtins that follow from that.

use super::Gang;
use crate::{
    frame::param,
    vectorise::emit::counting,
    vir::{MAX_LANES, Ty, Value},
};
use ambidex_core::ir::{BinOp, Builtin, Conversion, Type};

/// That of the first lane, in scalar `I64`s.
#[derive(Clone, Copy)]
pub struct Position {
    /// Its `Index`, or its `CellIndex` in a cooperative kernel.
    pub index: Value,
    /// How far along its row it is. A flat plan has only one row.
    pub x: Value,
    /// Its y and z, in the grid or in the tile, unless the plan is flat.
    pub row: Option<[Value; 2]>,
    pub tile: Option<TilePosition>,
}

#[derive(Clone, Copy)]
pub struct TilePosition {
    pub number: Value,
    pub place: [Value; 3],
}

impl Gang<'_> {
    /// A builtin in the first lane. A flat plan has no coordinates at hand.
    pub fn first_builtin(&mut self, builtin: Builtin, ty: Type) -> Option<Value> {
        let position = self.position;
        let whole = match builtin {
            Builtin::Index | Builtin::CellIndex => position.index,
            Builtin::Slot => {
                let first = self.param(param::FIRST);
                self.b.sub(position.index, first)
            }
            Builtin::Point(axis) | Builtin::Cell(axis) => {
                let [y, z] = position.row?;
                [position.x, y, z][usize::from(axis)]
            }
            Builtin::Tile(axis) => {
                position.tile.expect("the kernel is cooperative").place[usize::from(axis)]
            }
            Builtin::Size(axis) => self.param(param::SIZE + usize::from(axis)),
            Builtin::First => self.param(param::FIRST),
            Builtin::Len(buffer) => self.param(param::buffer(buffer) + 1),
            Builtin::TileSize(_) | Builtin::TileIndex => {
                unreachable!("specialisation removes {builtin:?}")
            }
        };
        Some(self.b.convert(Conversion::Truncate, whole, ty))
    }

    /// A coordinate of each lane, in a gang that spans rows.
    ///
    /// Along each axis, a lane is some way `ahead` of the first. Dividing by the size tells how
    /// often it has wrapped round, and so how far ahead it is along the next axis.
    pub fn wrapped_coordinate(&mut self, axis: usize, ty: Type) -> Value {
        let variant = self.kernel.variant;
        let (sizes, rank) = if variant.function.cooperative {
            let rank = if variant.tile[2] > 1 { 3 } else { 2 };
            (
                [0, 1].map(|axis| self.b.int(variant.tile[axis] as u64)),
                rank,
            )
        } else {
            (
                [0, 1].map(|axis| self.param(param::SIZE + axis)),
                variant.rank,
            )
        };
        let index = self.position.index;
        let first = counting::coordinates(self.b, index, sizes, rank);
        let small = Ty::new(Type::I32, self.lanes);
        let mut ahead = self.b.steps(small, 1);
        let mut wraps = ahead;
        for lower in 0..=axis {
            ahead = wraps;
            wraps = if lower + 1 < rank {
                self.count_wraps(first[lower], ahead, sizes[lower])
            } else {
                self.b.constant(small, 0)
            };
        }
        let [ahead, wraps] =
            [ahead, wraps].map(|small| self.b.convert(Conversion::ZeroExtend, small, ty));
        let [first, size] =
            [first[axis], sizes[axis.min(1)]].map(|scalar| self.splat_as(scalar, ty));
        let unwrapped = self.b.add(ahead, first);
        let taken = self.b.binary(BinOp::Mul, wraps, size);
        self.b.sub(unwrapped, taken)
    }

    /// `(first + ahead) / size`, with no division of vectors.
    fn count_wraps(&mut self, first: Value, ahead: Value, size: Value) -> Value {
        // Only the end of a long row matters, since no lane wraps round it twice. Cut to this, it
        // is so short that a 16-bit reciprocal divides exactly.
        const MAX_SIZE: u64 = 2 * MAX_LANES as u64;
        let cut_size = self.b.binary_const(BinOp::UMin, size, MAX_SIZE);
        let skipped = self.b.sub(size, cut_size);
        let within = self.b.sub(first, skipped);
        let within = self.b.binary_const(BinOp::SMax, within, 0);
        let rounded_up = self.b.binary_const(BinOp::Add, cut_size, 0xffff);
        let reciprocal = self.b.binary(BinOp::UDiv, rounded_up, cut_size);
        let [within, reciprocal] =
            [within, reciprocal].map(|scalar| self.splat_as(scalar, Type::I32));
        let unwrapped = self.b.add(ahead, within);
        let scaled = self.b.binary(BinOp::Mul, unwrapped, reciprocal);
        self.b.binary_const(BinOp::UShr, scaled, 16)
    }

    fn splat_as(&mut self, scalar: Value, ty: Type) -> Value {
        let scalar = self.b.convert(Conversion::Truncate, scalar, ty);
        self.splat(scalar)
    }
}
