//! Integer division by multiplication, after Granlund and Montgomery, and by slower means.

use super::{integers::apply_sign, recipes::sign_mask};
use crate::{
    Target,
    ir::{BinOp::*, *},
};

/// A quotient or a remainder from pure operations, or `None` for an `I64` divisor that is not a
/// constant. A uniform divisor costs one uniform `I64` division.
pub fn expand_division(
    b: &mut Builder,
    op: BinOp,
    a: Value,
    d: Value,
    d_is_uniform: bool,
) -> Option<Value> {
    let ty = b.function.ty(a);
    let is_signed = matches!(op, SDiv | SRem);
    let quotient = match b.function.constant(d) {
        Some(0) => a,
        Some(bits) if is_signed => signed_by_constant(b, a, eval::signed(ty, bits)),
        Some(bits) => unsigned_by_constant(b, a, bits),
        None if ty == Type::I64 => return None,
        None if d_is_uniform => on_magnitudes(b, is_signed, a, d, by_uniform),
        None => through_floats(b, is_signed, a, d),
    };
    Some(answer(b, op, a, d, quotient))
}

/// A quotient or a remainder of any two `I64`s.
pub fn wide(b: &mut Builder, target: &Target, op: BinOp, a: Value, d: Value) -> Value {
    // In pairs of `I32`s, the products of a reciprocal would be hundreds of operations.
    let divide = if target.int64 && target.division[0] {
        by_reciprocal
    } else {
        by_subtraction
    };
    let quotient = on_magnitudes(b, matches!(op, SDiv | SRem), a, d, divide);
    answer(b, op, a, d, quotient)
}

/// Multiplies by 2⁶⁴ / `d`, which Newton's method approaches from below, after Rodeheffer.
fn by_reciprocal(b: &mut Builder, a: Value, d: Value) -> Value {
    // The divisor's leading 16 bits, rounded up, give a guess with 14 good bits.
    let odd = b.binary_const(Or, d, 1);
    let zeros = b.unary(UnOp::LeadingZeros, odd);
    let normal = b.binary(Shl, d, zeros);
    let leading = b.binary_const(UShr, normal, 48);
    let leading = b.convert(Conversion::Truncate, leading, Type::I32);
    let leading = b.binary_const(Add, leading, 1);
    let most = b.constant(Type::I32, u32::MAX.into());
    let guess = b.binary(UDiv, most, leading);
    let guess = b.convert(Conversion::ZeroExtend, guess, Type::I64);
    let guess = b.binary_const(Shl, guess, 47);
    let log = b.binary_const(Xor, zeros, 63);
    let mut reciprocal = b.binary(UShr, guess, log);

    // Each step doubles the good bits. After three, the reciprocal is short by less than 2.
    for _ in 0..3 {
        let product = b.binary(Mul, reciprocal, d);
        let zero = b.constant(Type::I64, 0);
        let shortfall = b.binary(Sub, zero, product);
        let gain = b.binary(UMulHigh, reciprocal, shortfall);
        reciprocal = b.binary(Add, reciprocal, gain);
    }

    // So the quotient is short by at most 2.
    let mut quotient = b.binary(UMulHigh, a, reciprocal);
    let mut rest = answer(b, URem, a, d, quotient);
    for _ in 0..2 {
        let is_short = b.compare(Cmp::ULe, d, rest);
        let more = b.binary_const(Add, quotient, 1);
        let less = b.binary(Sub, rest, d);
        quotient = b.select(is_short, more, quotient);
        rest = b.select(is_short, less, rest);
    }
    quotient
}

/// A loop that finds one bit of the quotient a turn.
fn by_subtraction(b: &mut Builder, a: Value, d: Value) -> Value {
    let ty = b.function.ty(a);
    let zero = b.constant(ty, 0);
    let top = b.constant(Type::I32, ty.bits().into());
    let head = b.label(&[Type::I32, ty, ty]);
    let exit = b.label(&[ty]);
    // The dividend leaves `bits` at the top, as the quotient comes in at the bottom.
    let &[left, rest, bits] = b.function.params(head) else {
        unreachable!()
    };
    b.open();
    let done = b.compare_const(Cmp::Eq, left, 0);
    b.jump_if(done, Jump::To(exit, Values::from_slice(&[bits])));
    let overflows = b.compare(Cmp::SLt, rest, zero);
    let next = b.binary_const(UShr, bits, (ty.bits() - 1).into());
    let [rest, bits] = [rest, bits].map(|value| b.binary_const(Shl, value, 1));
    let rest = b.binary(Or, rest, next);
    let fits = b.compare(Cmp::ULe, d, rest);
    let fits = b.binary(Or, fits, overflows);
    let less = b.binary(Sub, rest, d);
    let with_one = b.binary_const(Or, bits, 1);
    let next = [
        b.binary_const(Sub, left, 1),
        b.select(fits, less, rest),
        b.select(fits, with_one, bits),
    ];
    let body = b.close(Jump::To(head, Values::from_slice(&next)));
    b.push(Stmt::Loop {
        head,
        init: Values::from_slice(&[top, zero, a]),
        exit,
        body,
    });
    b.function.params(exit)[0]
}

fn answer(b: &mut Builder, op: BinOp, a: Value, d: Value, quotient: Value) -> Value {
    if matches!(op, UDiv | SDiv) {
        return quotient;
    }
    let whole = b.binary(Mul, quotient, d);
    b.binary(Sub, a, whole)
}

fn on_magnitudes(
    b: &mut Builder,
    is_signed: bool,
    a: Value,
    d: Value,
    divide: fn(&mut Builder, Value, Value) -> Value,
) -> Value {
    if !is_signed {
        return divide(b, a, d);
    }
    let sign_a = sign_mask(b, a);
    let sign_d = sign_mask(b, d);
    let a = apply_sign(b, a, sign_a);
    let d = apply_sign(b, d, sign_d);
    let quotient = divide(b, a, d);
    let sign = b.binary(Xor, sign_a, sign_d);
    apply_sign(b, quotient, sign)
}

fn ceil_log2(d: u64) -> u32 {
    64 - (d - 1).leading_zeros()
}

fn unsigned_by_constant(b: &mut Builder, a: Value, d: u64) -> Value {
    if d.is_power_of_two() {
        return b.binary_const(UShr, a, d.ilog2().into());
    }
    let ty = b.function.ty(a);
    let log = ceil_log2(d);
    let wide = u128::from(d);
    let scale = 1u128 << (ty.bits() + log - 1);
    if wide - scale % wide <= 1 << (log - 1) {
        let high = b.binary_const(UMulHigh, a, scale.div_ceil(wide) as u64);
        return b.binary_const(UShr, high, (log - 1).into());
    }
    let magic = (((1 << log) - wide) << ty.bits()) / wide + 1;
    let [magic, first, second] =
        [magic as u64, 1, (log - 1).into()].map(|bits| b.constant(ty, bits));
    with_long_magic(b, a, magic, [first, second])
}

/// Divides by a multiplier that has a hidden bit above `magic`.
fn with_long_magic(b: &mut Builder, a: Value, magic: Value, [first, second]: [Value; 2]) -> Value {
    let high = b.binary(UMulHigh, a, magic);
    let rest = b.binary(Sub, a, high);
    let half = b.binary(UShr, rest, first);
    let sum = b.binary(Add, half, high);
    b.binary(UShr, sum, second)
}

fn signed_by_constant(b: &mut Builder, a: Value, d: i64) -> Value {
    let ty = b.function.ty(a);
    let magnitude = d.unsigned_abs();
    let log = ceil_log2(magnitude);
    let sign = sign_mask(b, a);
    let quotient = if magnitude.is_power_of_two() {
        let bias = b.binary_const(And, sign, magnitude - 1);
        let biased = b.binary(Add, a, bias);
        b.binary_const(SShr, biased, log.into())
    } else {
        let magic = (1u128 << (ty.bits() + log - 1)) / u128::from(magnitude) + 1;
        let high = b.binary_const(SMulHigh, a, magic as u64);
        let high = b.binary(Add, high, a);
        let floor = b.binary_const(SShr, high, (log - 1).into());
        b.binary(Sub, floor, sign)
    };
    let zero = b.constant(ty, 0);
    if d < 0 {
        b.binary(Sub, zero, quotient)
    } else {
        quotient
    }
}

fn by_uniform(b: &mut Builder, a: Value, d: Value) -> Value {
    let width = b.constant(Type::I32, 32);
    let less_one = b.binary_const(Sub, d, 1);
    let zeros = b.unary(UnOp::LeadingZeros, less_one);
    let log = b.binary(Sub, width, zeros);
    let [wide_log, wide] =
        [log, d].map(|value| b.convert(Conversion::ZeroExtend, value, Type::I64));
    let one = b.constant(Type::I64, 1);
    let power = b.binary(Shl, one, wide_log);
    let excess = b.binary(Sub, power, wide);
    let scaled = b.binary_const(Shl, excess, 32);
    let magic = b.binary(UDiv, scaled, wide);
    let magic = b.convert(Conversion::Truncate, magic, Type::I32);
    let magic = b.binary_const(Add, magic, 1);
    let first = b.binary_const(UMin, log, 1);
    let second = b.binary(Sub, log, first);
    with_long_magic(b, a, magic, [first, second])
}

/// An `F64` quotient of 32-bit integers never rounds up to the next whole number.
fn through_floats(b: &mut Builder, is_signed: bool, a: Value, d: Value) -> Value {
    use Conversion::*;
    let (there, back) = if is_signed {
        (SignedToFloat, FloatToSigned)
    } else {
        (UnsignedToFloat, FloatToUnsigned)
    };
    let [a, d] = [a, d].map(|value| b.convert(there, value, Type::F64));
    let quotient = b.binary(FDiv, a, d);
    b.convert(back, quotient, Type::I32)
}
