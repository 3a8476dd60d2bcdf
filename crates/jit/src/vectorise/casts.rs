//! Floats that are cast to `usize`, and the indices that are made of them. No fact bounds these,
//! but they are nearly always small, and then take 32-bit operations alone.

use super::Vectoriser;
use crate::vir::Value;
use ambidex_core::ir::{self, BinOp, Cmp, Conversion, Op, Type};

const SMALL: u64 = 1 << 31;
/// How many operations back a cast is looked for.
const MAX_DEPTH: u32 = 5;

impl Vectoriser<'_> {
    /// Whether the value should be made only when it is used, since its user may have a shorter
    /// way.
    pub(super) fn waits_for_cast(&self, value: ir::Value) -> bool {
        let is_conversion = |value| {
            matches!(
                self.f.op(value),
                Op::Convert(Conversion::FloatToUnsigned, _)
            )
        };
        let is_step = is_conversion(value)
            || matches!(self.f.op(value), Op::Select(_, whole, _) if is_conversion(whole));
        self.f.ty(value) == Type::I64 && (is_step || self.is_made_of_casts(value, MAX_DEPTH))
    }

    /// Whether it varies, and only through casts that are added, compared or scaled by something
    /// uniform.
    fn is_made_of_casts(&self, value: ir::Value, depth: u32) -> bool {
        let is_uniform = |operand| !self.uniformity.varies(operand);
        let fits = |operand| {
            is_uniform(operand) || (depth > 0 && self.is_made_of_casts(operand, depth - 1))
        };
        match self.f.op(value) {
            _ if is_uniform(value) || self.is_kept(value) => false,
            // A large constant is a negative number.
            Op::Binary(_, _, b)
                if self
                    .f
                    .constant(b)
                    .is_some_and(|bits| bits >= SMALL >> MAX_DEPTH) =>
            {
                false
            }
            Op::Binary(BinOp::Add | BinOp::UMin, a, b) => fits(a) && fits(b),
            Op::Binary(BinOp::Mul, a, b) => (is_uniform(a) || is_uniform(b)) && fits(a) && fits(b),
            _ => self
                .f
                .float_cast(value)
                .is_some_and(|float| !self.is_kept(float)),
        }
    }

    /// The value, if it is a cast. If the turn can be given up, also if it is made of casts.
    pub(super) fn small_cast(&mut self, value: ir::Value) -> Option<Value> {
        let depth = if self.can_retreat() && !self.b.is_cold() {
            MAX_DEPTH
        } else {
            0
        };
        if !self.is_made_of_casts(value, depth) {
            return None;
        }
        let (limit, mut is_small) = (self.b.int(SMALL), self.b.bool(true));
        let low = self.low_half(value, limit, self.known[value].mask, &mut is_small);
        let narrow = self.b.convert(Conversion::ZeroExtend, low, Type::I64);
        if self.assume(is_small) {
            Some(narrow)
        } else {
            self.either(
                is_small,
                |_| Some(narrow),
                |this| Some(this.operation(value)),
            )
        }
    }

    /// The value as an `I32`. Adds to `holds` what makes it less than the scalar `limit` in the
    /// lanes of `mask`.
    fn low_half(
        &mut self,
        value: ir::Value,
        limit: Value,
        mask: Option<Value>,
        holds: &mut Value,
    ) -> Value {
        let (low, is_below) = match self.f.op(value) {
            _ if !self.uniformity.varies(value) => {
                let whole = self.value(value);
                (
                    self.b.convert(Conversion::Truncate, whole, Type::I32),
                    self.b.compare(Cmp::ULt, whole, limit),
                )
            }
            Op::Binary(op, mut a, mut b) => {
                if !self.uniformity.varies(a) {
                    (a, b) = (b, a);
                }
                let limits = match op {
                    BinOp::Add => [self.b.binary_const(BinOp::UShr, limit, 1); 2],
                    BinOp::Mul => {
                        let factor = self.value(b);
                        let factor = self.b.binary_const(BinOp::UMax, factor, 1);
                        [self.b.binary(BinOp::UDiv, limit, factor), self.b.int(SMALL)]
                    }
                    _ => [limit; 2],
                };
                let [a, b] = [(a, limits[0]), (b, limits[1])].map(|(operand, limit)| {
                    let low = self.low_half(operand, limit, mask, holds);
                    self.b.splat(low, self.turn.lanes)
                });
                return self.b.binary(op, a, b);
            }
            _ => {
                let float = self.vector(self.f.float_cast(value).expect("it is made of casts"));
                let ty = self.b.ty(float);
                let zero = self.b.float(ty, 0.0);
                let is_positive = self.b.compare(Cmp::FLt, zero, float);
                let positive = self.b.select(is_positive, float, zero);
                // However the limit rounds, a float that is less than the rounded one is less than
                // the true one.
                let limit = self.b.convert(Conversion::SignedToFloat, limit, ty.element);
                let limit = self.b.splat(limit, ty.lanes);
                let is_large = self.b.compare(Cmp::FLe, limit, positive);
                let is_large = mask.map_or(is_large, |mask| self.b.and(mask, is_large));
                let any_large = self.b.any(is_large);
                (
                    self.b
                        .convert(Conversion::FloatToSigned, positive, Type::I32),
                    self.b.not(any_large),
                )
            }
        };
        *holds = self.b.and(*holds, is_below);
        low
    }
}
