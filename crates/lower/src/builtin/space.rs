//! The methods of `Space` that need the IR: a point's indices, barriers and collectives.

use crate::{
    Lowered, Lowering, Scalar,
    storage::value::{Value, ir_type},
};
use ambidex_core::ir::{self, Builtin, Collective, Op, Reduction, Stmt};
use ambidex_syntax::SpaceIntrinsic::{self, *};

impl Lowering {
    /// `args` are those after `&Space`.
    pub(super) fn space_intrinsic(&mut self, op: SpaceIntrinsic, args: &[Value]) -> Lowered<Value> {
        match op {
            Index => Ok(Value::usize(self.ir.builtin(Builtin::Index))),
            CellIndex => Ok(Value::usize(self.ir.builtin(Builtin::CellIndex))),
            TileIndex => Ok(Value::usize(self.ir.builtin(Builtin::TileIndex))),
            // Only a cooperative kernel runs padding cells.
            InBounds if self.ir.function.cooperative => Ok(Value::bool(self.ir.in_bounds())),
            InBounds => Ok(Value::bool(self.ir.truth(true))),
            Sync => {
                let site = self.cooperative_site();
                self.ir.push(Stmt::Barrier(site));
                Ok(Value::unit())
            }
            TileSum | TileMin | TileMax | TileExclusiveSum => {
                let (scalar, value) = self.scalar(args[0].clone())?;
                let site = self.cooperative_site();
                let combined = Op::Collective(collective(op, scalar), value, site);
                let result = self.ir.emit(ir_type(scalar), combined);
                Ok(Value::Scalar(scalar, self.ir.wrap(scalar, result)))
            }
        }
    }

    /// The site of a barrier or a collective, either of which makes the kernel cooperative.
    fn cooperative_site(&mut self) -> ir::Site {
        self.ir.function.cooperative = true;
        self.ir.access_site()
    }
}

fn collective(op: SpaceIntrinsic, scalar: Scalar) -> Collective {
    Collective::Reduce(match op {
        TileExclusiveSum => return Collective::ExclusiveSum,
        TileMin if scalar.is_float() => Reduction::FMin,
        TileMin if scalar.is_signed() => Reduction::SMin,
        TileMin => Reduction::UMin,
        TileMax if scalar.is_float() => Reduction::FMax,
        TileMax if scalar.is_signed() => Reduction::SMax,
        TileMax => Reduction::UMax,
        _ => Reduction::Sum,
    })
}
