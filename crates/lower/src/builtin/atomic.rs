//! Operations on atomics.

use super::intrinsic::{maximum, minimum};
use crate::{
    Lowered, Lowering,
    storage::{
        place::{Outline, Place},
        value::{Value, ir_type},
    },
    unreachable,
};
use ambidex_core::ir::{self, Access, AtomicOp, BinOp, Conversion, Op, Stored};
use ambidex_syntax::AtomicIntrinsic::{self, *};

impl Lowering {
    /// Gives the old value. `args` are those after the atomic itself.
    pub(super) fn atomic(
        &mut self,
        op: AtomicIntrinsic,
        place: &Place,
        args: &[Value],
    ) -> Lowered<Value> {
        let (place, scalar) = match (place, self.outline(place)) {
            (Place::Either(tag, options), _) => {
                return self.switch(*tag, options.len(), |this, option| {
                    this.atomic(op, &options[option], args)
                });
            }
            (Place::Memory(place), Outline::Scalar(scalar)) => (place, scalar),
            _ => return unreachable(),
        };
        let args = self.all_raw(args)?;
        let access = self.ir.access_to_write(place, scalar)?;
        let op = match op {
            AtomicLoad => AtomicOp::Load,
            AtomicStore => AtomicOp::Store(args[0]),
            AtomicSwap => AtomicOp::Swap(args[0]),
            AtomicAdd if scalar.is_float() => AtomicOp::Update(BinOp::FAdd, args[0]),
            AtomicAdd => AtomicOp::Update(BinOp::Add, args[0]),
            AtomicSub => AtomicOp::Update(BinOp::Sub, args[0]),
            AtomicAnd => AtomicOp::Update(BinOp::And, args[0]),
            AtomicOr => AtomicOp::Update(BinOp::Or, args[0]),
            AtomicXor => AtomicOp::Update(BinOp::Xor, args[0]),
            AtomicMin => AtomicOp::Update(minimum(scalar), args[0]),
            AtomicMax => AtomicOp::Update(maximum(scalar), args[0]),
            AtomicCompareExchange if scalar.is_float() => {
                let old = self.exchange_bits(access, ir_type(scalar.word()), args[0], args[1]);
                return Ok(Value::Scalar(scalar, old));
            }
            AtomicCompareExchange => AtomicOp::CompareExchange {
                expected: args[0],
                new: args[1],
            },
        };
        let old = self.ir.emit(ir_type(scalar), Op::Atomic(op, access));
        Ok(Value::Scalar(scalar, old))
    }

    /// The IR exchanges only integers, so floats go as the bits of a `word`.
    fn exchange_bits(
        &mut self,
        access: Access,
        word: ir::Type,
        expected: ir::Value,
        new: ir::Value,
    ) -> ir::Value {
        let exchange = AtomicOp::CompareExchange {
            expected: self.ir.convert(Conversion::Bitcast, expected, word),
            new: self.ir.convert(Conversion::Bitcast, new, word),
        };
        let bits = Access {
            ty: Stored::Whole(word),
            ..access
        };
        let old = self.ir.emit(word, Op::Atomic(exchange, bits));
        self.ir
            .convert(Conversion::Bitcast, old, access.ty.value_type())
    }
}
