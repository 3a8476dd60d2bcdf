//! Operations on atomics and totals.

use super::intrinsic::{maximum, minimum};
use crate::{
    Lowered, Lowering, Scalar,
    storage::{
        memory::MemoryPlace,
        place::{Outline, Place},
        value::{Value, ir_type},
    },
    unreachable,
};
use ambidex_core::ir::{self, Access, AtomicOp, BinOp, Conversion, Narrow, Op, Stored};
use ambidex_syntax::AtomicIntrinsic::{self, *};

/// An array of up to this many bytes is added without a loop, so each number has a fixed place.
const UNROLLED_TOTAL_BYTES: u64 = 1024;

impl Lowering {
    /// Adds each number of `value` to the one at its place in `total`. `half` is the type of any
    /// halves.
    pub(super) fn add_to_total(
        &mut self,
        total: &Place,
        value: &Place,
        half: Narrow,
    ) -> Lowered<()> {
        self.spend()?;
        let place = match total {
            Place::Memory(place) => place,
            Place::Either(tag, options) => {
                let add = |this: &mut Self, option: usize| {
                    this.add_to_total(&options[option], value, half)?;
                    Ok(Value::unit())
                };
                return self.switch(*tag, options.len(), add).map(drop);
            }
            _ => return unreachable(),
        };
        let mut add_element = |this: &mut Self, index| {
            let total = this.element(total, index)?;
            let value = this.element(value, index)?;
            this.add_to_total(&total, &value, half)
        };
        match place.outline() {
            Outline::Scalar(scalar) => {
                let number = self.read(value)?;
                match scalar.bytes() {
                    1 => self.add_narrow(place, Narrow::Byte, number),
                    2 => self.add_narrow(place, Narrow::Short, number),
                    _ => self.atomic(AtomicAdd, total, &[number]).map(drop),
                }
            }
            // A half is a struct around its bits, and no vector has only one field.
            Outline::Record(_, 1) => {
                let bits = self.read_field(value, 0)?;
                self.add_narrow(place, half, bits)
            }
            Outline::Record(_, fields) => (0..fields).try_for_each(|field| {
                let total = self.field(total, 0, field)?;
                let value = self.field(value, 0, field)?;
                self.add_to_total(&total, &value, half)
            }),
            Outline::Array(len) if place.layout.size <= UNROLLED_TOTAL_BYTES => (0..len)
                .try_for_each(|index| {
                    let index = self.ir.index(index);
                    add_element(self, index)
                }),
            Outline::Array(len) => {
                let len = self.ir.index(len);
                self.count_to(len, &mut add_element)
            }
            _ => unreachable(),
        }
    }

    fn add_narrow(&mut self, place: &MemoryPlace, narrow: Narrow, number: Value) -> Lowered<()> {
        if self.ir.function.buffer(place.memory).is_none() {
            return self.fail("tile memory cannot hold a total of 8- or 16-bit numbers");
        }
        let scalar = if narrow == Narrow::Byte {
            Scalar::U8
        } else {
            Scalar::U16
        };
        let access = self.ir.access_to_write(place, scalar)?;
        let add = AtomicOp::AddNarrow(narrow, self.raw(number)?);
        self.ir.emit(ir::Type::I32, Op::Atomic(add, access));
        Ok(())
    }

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
