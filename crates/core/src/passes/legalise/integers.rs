//! Integer operations that a target lacks: which recipe each takes, and 64 bits from two halves.

use super::recipes;
use crate::{
    Target,
    ir::{BinOp::*, *},
};

/// The low and the high half of an `I64`.
pub fn halves(b: &mut Builder, whole: Value) -> [Value; 2] {
    let high = b.binary_const(UShr, whole, 32);
    [whole, high].map(|half| b.convert(Conversion::Truncate, half, Type::I32))
}

pub fn join(b: &mut Builder, halves: [Value; 2]) -> Value {
    let [low, high] = halves.map(|half| b.convert(Conversion::ZeroExtend, half, Type::I64));
    let high = b.binary_const(Shl, high, 32);
    b.binary(Or, high, low)
}

/// Negates `a` where `mask` is all ones.
pub fn apply_sign(b: &mut Builder, a: Value, mask: Value) -> Value {
    let flipped = b.binary(Xor, a, mask);
    b.binary(Sub, flipped, mask)
}

pub fn shift_for_product(b: &mut Builder, a: Value, power_of_two: Value) -> Option<Value> {
    Some(b.binary_const(Shl, a, b.function.constant(power_of_two)?.ilog2().into()))
}

pub fn count_bits(b: &mut Builder, target: &Target, op: UnOp, a: Value) -> Value {
    if b.function.ty(a) == Type::I64 {
        return count_bits_of_halves(b, op, a);
    }
    match op {
        UnOp::LeadingZeros => recipes::leading_zeros(b, a),
        UnOp::TrailingZeros if target.leading_zeros[0] && !target.count_ones[0] => {
            recipes::trailing_zeros(b, a, UnOp::LeadingZeros)
        }
        UnOp::TrailingZeros => recipes::trailing_zeros(b, a, UnOp::CountOnes),
        _ => recipes::count_ones(b, a),
    }
}

fn count_bits_of_halves(b: &mut Builder, op: UnOp, a: Value) -> Value {
    let [low, high] = halves(b, a).map(|half| b.unary(op, half));
    let mut count = b.binary(Add, low, high);
    if op != UnOp::CountOnes {
        // A run of zeros reaches the second half only if it fills the first.
        let first = if op == UnOp::LeadingZeros { high } else { low };
        let is_empty = b.compare_const(Cmp::Eq, first, 32);
        count = b.select(is_empty, count, first);
    }
    b.convert(Conversion::ZeroExtend, count, Type::I64)
}

pub fn mul_high(b: &mut Builder, target: &Target, op: BinOp, x: Value, y: Value) -> Value {
    if b.function.ty(x) == Type::I32 && target.int64 {
        recipes::mul_high_by_widening(b, op, x, y)
    } else {
        recipes::mul_high_by_halves(b, op, x, y)
    }
}
