//! Floats that are cast to `usize`, and the indices that are made of them. No fact bounds these,
//! but they are nearly always small. So they are made with 32-bit operations alone, behind a test.

use super::Values;
use crate::{vectorise::emit::gang::Gang, vir::Value};
use ambidex_core::ir::{self, BinOp, Cmp, Conversion, Op, Type};

const SMALL: u64 = 1 << 31;
/// How many operations back a cast is looked for.
const MAX_DEPTH: u32 = 5;

/// Whether the value should be made only when it is used, since its user may have a shorter way.
pub fn may_be_narrowed(gang: &Gang<'_>, values: &Values, value: ir::Value) -> bool {
    let f = gang.kernel.f;
    // Rust's cast saturates, so it is a conversion inside two choices.
    let is_conversion = |value| matches!(f.op(value), Op::Convert(Conversion::FloatToUnsigned, _));
    let is_part_of_cast = is_conversion(value)
        || matches!(f.op(value), Op::Select(_, whole, _) if is_conversion(whole));
    f.ty(value) == Type::I64
        && (is_part_of_cast || is_made_of_casts(gang, values, value, MAX_DEPTH))
}

/// Whether it varies, and only through casts that are added, capped or scaled by something uniform.
fn is_made_of_casts(gang: &Gang<'_>, values: &Values, value: ir::Value, depth: u32) -> bool {
    let f = gang.kernel.f;
    let is_uniform = |operand| !gang.kernel.uniformity.varies(operand);
    let fits = |operand| {
        is_uniform(operand) || (depth > 0 && is_made_of_casts(gang, values, operand, depth - 1))
    };
    // A large constant is a negative number, or would fail the test in every gang.
    let is_large = |operand| {
        f.constant(operand)
            .is_some_and(|bits| bits >= SMALL >> MAX_DEPTH)
    };
    match f.op(value) {
        _ if is_uniform(value) || values.is_kept(gang, value) => false,
        Op::Binary(_, _, b) if is_large(b) => false,
        Op::Binary(BinOp::Add | BinOp::UMin, a, b) => fits(a) && fits(b),
        Op::Binary(BinOp::Mul, a, b) => (is_uniform(a) || is_uniform(b)) && fits(a) && fits(b),
        _ => f
            .float_cast(value)
            .is_some_and(|float| !values.is_kept(gang, float)),
    }
}

/// The value, if it is a cast or is made of casts.
pub fn narrowed(gang: &mut Gang<'_>, values: &mut Values, value: ir::Value) -> Option<Value> {
    // Without a retreat, each sum and product would need a cold path that makes all before it.
    let depth = if gang.can_retreat() && !gang.b.is_cold() {
        MAX_DEPTH
    } else {
        0
    };
    if !is_made_of_casts(gang, values, value, depth) {
        return None;
    }
    let limit = gang.b.int(SMALL);
    let mut halves = LowHalves {
        mask: values.made[value].mask,
        are_exact: gang.b.bool(true),
    };
    let low = halves.of(gang, values, value, limit);
    let narrow = gang.b.convert(Conversion::ZeroExtend, low, Type::I64);
    Some(gang.hoping(
        halves.are_exact,
        |_| narrow,
        |gang| values.operate(gang, value),
    ))
}

struct LowHalves {
    /// The lanes that matter, unless all do.
    mask: Option<Value>,
    /// A scalar: whether each value so far is less than its limit in those lanes.
    are_exact: Value,
}

impl LowHalves {
    /// The value as an `I32`. Each operand gets a limit of its own, such that the value stays less
    /// than the scalar `limit`.
    fn of(
        &mut self,
        gang: &mut Gang<'_>,
        values: &mut Values,
        value: ir::Value,
        limit: Value,
    ) -> Value {
        let kernel = gang.kernel;
        if !kernel.uniformity.varies(value) {
            let whole = values.get(gang, value);
            let low = gang.b.convert(Conversion::Truncate, whole, Type::I32);
            let is_below = gang.b.compare(Cmp::ULt, whole, limit);
            self.are_exact = gang.b.and(self.are_exact, is_below);
            return low;
        }
        let Op::Binary(op, mut a, mut b) = kernel.f.op(value) else {
            let float = kernel.f.float_cast(value).expect("it is made of casts");
            let float = values.vector(gang, float);
            return self.of_float(gang, float, limit);
        };
        if !kernel.uniformity.varies(a) {
            std::mem::swap(&mut a, &mut b);
        }
        let limits = match op {
            BinOp::Add => [gang.b.binary_const(BinOp::UShr, limit, 1); 2],
            BinOp::Mul => {
                let factor = values.get(gang, b);
                let factor = gang.b.binary_const(BinOp::UMax, factor, 1);
                [gang.b.binary(BinOp::UDiv, limit, factor), gang.b.int(SMALL)]
            }
            _ => [limit; 2],
        };
        let [a, b] = [(a, limits[0]), (b, limits[1])].map(|(operand, limit)| {
            let low = self.of(gang, values, operand, limit);
            gang.splat(low)
        });
        gang.b.binary(op, a, b)
    }

    fn of_float(&mut self, gang: &mut Gang<'_>, float: Value, limit: Value) -> Value {
        let b = &mut *gang.b;
        let ty = b.ty(float);
        // NaN and negative numbers give zero.
        let zero = b.float(ty, 0.0);
        let is_positive = b.compare(Cmp::FLt, zero, float);
        let positive = b.select(is_positive, float, zero);
        // However the limit rounds, a float that is less than the rounded one is less than the true
        // one.
        let limit = b.convert(Conversion::SignedToFloat, limit, ty.element);
        let limit = b.splat(limit, ty.lanes);
        let is_large = b.compare(Cmp::FLe, limit, positive);
        let is_large = self.mask.map_or(is_large, |mask| b.and(mask, is_large));
        let any_large = b.any(is_large);
        let low = b.convert(Conversion::FloatToSigned, positive, Type::I32);
        let is_below = b.not(any_large);
        self.are_exact = b.and(self.are_exact, is_below);
        low
    }
}
