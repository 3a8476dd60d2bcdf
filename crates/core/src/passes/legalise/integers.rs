//! Bit counts and the high half of a product, from plainer integer operations.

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

/// All ones if the integer is negative, and else zero.
pub fn sign_mask(b: &mut Builder, a: Value) -> Value {
    b.binary_const(SShr, a, (b.function.ty(a).bits() - 1).into())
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
        let [low, high] = halves(b, a).map(|half| b.unary(op, half));
        let (first, sum) = (
            if op == UnOp::LeadingZeros { high } else { low },
            b.binary(Add, low, high),
        );
        let count = if op == UnOp::CountOnes {
            sum
        } else {
            let is_empty = b.compare_const(Cmp::Eq, first, 32);
            b.select(is_empty, sum, first)
        };
        return b.convert(Conversion::ZeroExtend, count, Type::I64);
    }
    match op {
        UnOp::LeadingZeros => {
            let smeared = [1, 2, 4, 8, 16].into_iter().fold(a, |bits, count| {
                let shifted = b.binary_const(UShr, bits, count);
                b.binary(Or, bits, shifted)
            });
            let zeros = b.not(smeared);
            b.unary(UnOp::CountOnes, zeros)
        }
        UnOp::TrailingZeros => {
            let (inverse, less_one) = (b.not(a), b.binary_const(Sub, a, 1));
            let zeros = b.binary(And, inverse, less_one);
            if target.count_ones[0] || !target.leading_zeros[0] {
                return b.unary(UnOp::CountOnes, zeros);
            }
            let (width, others) = (
                b.constant(Type::I32, 32),
                b.unary(UnOp::LeadingZeros, zeros),
            );
            b.binary(Sub, width, others)
        }
        _ => {
            let bytes = [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f)]
                .into_iter()
                .fold(a, |sums, (width, mask)| {
                    let shifted = b.binary_const(UShr, sums, width);
                    let [even, odd] = [sums, shifted].map(|part| b.binary_const(And, part, mask));
                    b.binary(Add, even, odd)
                });
            let sums = b.binary_const(Mul, bytes, 0x0101_0101);
            b.binary_const(UShr, sums, 24)
        }
    }
}

pub fn mul_high(b: &mut Builder, target: &Target, op: BinOp, x: Value, y: Value) -> Value {
    let ty = b.function.ty(x);
    if ty == Type::I32 && target.int64 {
        let extend = if op == SMulHigh {
            Conversion::SignExtend
        } else {
            Conversion::ZeroExtend
        };
        let [x, y] = [x, y].map(|factor| b.convert(extend, factor, Type::I64));
        let product = b.binary(Mul, x, y);
        return halves(b, product)[1];
    }
    if op == SMulHigh {
        return [(x, y), (y, x)].into_iter().fold(
            b.binary(UMulHigh, x, y),
            |high, (signed, other)| {
                let mask = sign_mask(b, signed);
                let excess = b.binary(And, mask, other);
                b.binary(Sub, high, excess)
            },
        );
    }
    let half = u64::from(ty.bits() / 2);
    let split = |b: &mut Builder, whole| {
        (
            b.binary_const(And, whole, (1 << half) - 1),
            b.binary_const(UShr, whole, half),
        )
    };
    let multiply_add = |b: &mut Builder, x, y, carry| {
        let product = b.binary(Mul, x, y);
        b.binary(Add, product, carry)
    };
    let ((x0, x1), (y0, y1)) = (split(b, x), split(b, y));
    let lowest = b.binary(Mul, x0, y0);
    let carry = split(b, lowest).1;
    let middle = multiply_add(b, x1, y0, carry);
    let (middle, carry) = split(b, middle);
    let middle = multiply_add(b, x0, y1, middle);
    let (high, carry) = (multiply_add(b, x1, y1, carry), split(b, middle).1);
    b.binary(Add, high, carry)
}
