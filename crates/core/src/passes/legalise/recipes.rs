//! Bit counts, high products and unsigned conversions, from plainer operations.
//!
//! These work lane by lane, so they serve both this IR and the CPU's vector IR.

use crate::ir::{self, BinOp, BinOp::*, Cmp, Conversion, Conversion::*, Type, UnOp};

/// A builder that recipes can be made with. It may expand what it is given again.
pub trait Arithmetic {
    type Value: Copy;

    /// The type of a scalar, or of each lane of a vector.
    fn element(&self, value: Self::Value) -> Type;
    /// A constant of the same type as `model`.
    fn constant_like(&mut self, model: Self::Value, bits: u64) -> Self::Value;
    fn unary(&mut self, op: UnOp, a: Self::Value) -> Self::Value;
    fn binary(&mut self, op: BinOp, a: Self::Value, b: Self::Value) -> Self::Value;
    fn compare(&mut self, cmp: Cmp, a: Self::Value, b: Self::Value) -> Self::Value;
    fn convert(&mut self, conversion: Conversion, a: Self::Value, to: Type) -> Self::Value;
    fn select(&mut self, condition: Self::Value, a: Self::Value, b: Self::Value) -> Self::Value;
}

impl Arithmetic for ir::Builder {
    type Value = ir::Value;

    fn element(&self, value: ir::Value) -> Type {
        self.function.ty(value)
    }

    fn constant_like(&mut self, model: ir::Value, bits: u64) -> ir::Value {
        self.constant(self.function.ty(model), bits)
    }

    fn unary(&mut self, op: UnOp, a: ir::Value) -> ir::Value {
        self.unary(op, a)
    }

    fn binary(&mut self, op: BinOp, a: ir::Value, b: ir::Value) -> ir::Value {
        self.binary(op, a, b)
    }

    fn compare(&mut self, cmp: Cmp, a: ir::Value, b: ir::Value) -> ir::Value {
        self.compare(cmp, a, b)
    }

    fn convert(&mut self, conversion: Conversion, a: ir::Value, to: Type) -> ir::Value {
        self.convert(conversion, a, to)
    }

    fn select(&mut self, condition: ir::Value, a: ir::Value, b: ir::Value) -> ir::Value {
        self.select(condition, a, b)
    }
}

fn with_bits<B: Arithmetic>(b: &mut B, op: BinOp, a: B::Value, bits: u64) -> B::Value {
    let constant = b.constant_like(a, bits);
    b.binary(op, a, constant)
}

fn float_like<B: Arithmetic>(b: &mut B, model: B::Value, number: f64) -> B::Value {
    let bits = match b.element(model) {
        Type::F32 => (number as f32).to_bits().into(),
        _ => number.to_bits(),
    };
    b.constant_like(model, bits)
}

/// `op` of a float and a constant.
pub fn with_float<B: Arithmetic>(b: &mut B, op: BinOp, a: B::Value, number: f64) -> B::Value {
    let constant = float_like(b, a, number);
    b.binary(op, a, constant)
}

/// All ones if the integer is negative, and else zero.
pub fn sign_mask<B: Arithmetic>(b: &mut B, a: B::Value) -> B::Value {
    let top = b.element(a).bits() - 1;
    with_bits(b, SShr, a, top.into())
}

/// Adds neighbouring fields, which double in width at each step. It takes no product, since those
/// are slow in vectors.
pub fn count_ones<B: Arithmetic>(b: &mut B, a: B::Value) -> B::Value {
    let shifted = with_bits(b, UShr, a, 1);
    let odd = with_bits(b, And, shifted, 0x5555_5555_5555_5555);
    let pairs = b.binary(Sub, a, odd);
    let shifted = with_bits(b, UShr, pairs, 2);
    let [low, high] = [pairs, shifted].map(|half| with_bits(b, And, half, 0x3333_3333_3333_3333));
    let mut sums = b.binary(Add, low, high);
    for step in 2..b.element(a).bits().ilog2() {
        let shifted = with_bits(b, UShr, sums, 1 << step);
        sums = b.binary(Add, sums, shifted);
        // From bytes on, no sum can overflow its field, so the last mask clears all the rest.
        if step == 2 {
            sums = with_bits(b, And, sums, 0x0f0f_0f0f_0f0f_0f0f);
        }
    }
    with_bits(b, And, sums, 0x7f)
}

/// Sets every bit below the highest one, and counts those that are left.
pub fn leading_zeros<B: Arithmetic>(b: &mut B, a: B::Value) -> B::Value {
    let mut smeared = a;
    for step in 0..b.element(a).bits().ilog2() {
        let shifted = with_bits(b, UShr, smeared, 1 << step);
        smeared = b.binary(Or, smeared, shifted);
    }
    let zeros = b.unary(UnOp::Not, smeared);
    b.unary(UnOp::CountOnes, zeros)
}

/// Turns the trailing zeros into the only ones, and counts those with `count`, which is
/// `CountOnes` or `LeadingZeros`.
pub fn trailing_zeros<B: Arithmetic>(b: &mut B, a: B::Value, count: UnOp) -> B::Value {
    let less_one = with_bits(b, Sub, a, 1);
    let inverse = b.unary(UnOp::Not, a);
    let trailing = b.binary(And, less_one, inverse);
    let counted = b.unary(count, trailing);
    if count == UnOp::CountOnes {
        return counted;
    }
    let width = b.constant_like(a, b.element(a).bits().into());
    b.binary(Sub, width, counted)
}

/// `UMulHigh` or `SMulHigh` of `I32`s, from a product of `I64`s.
pub fn mul_high_by_widening<B: Arithmetic>(
    b: &mut B,
    op: BinOp,
    x: B::Value,
    y: B::Value,
) -> B::Value {
    let extend = if op == SMulHigh {
        SignExtend
    } else {
        ZeroExtend
    };
    let [x, y] = [x, y].map(|factor| b.convert(extend, factor, Type::I64));
    let product = b.binary(Mul, x, y);
    let high = with_bits(b, UShr, product, 32);
    b.convert(Truncate, high, Type::I32)
}

/// `UMulHigh` or `SMulHigh`, by long multiplication with two digits.
pub fn mul_high_by_halves<B: Arithmetic>(
    b: &mut B,
    op: BinOp,
    x: B::Value,
    y: B::Value,
) -> B::Value {
    if op == SMulHigh {
        // Read as unsigned, a negative factor is too large by one unit of the high half.
        let mut high = b.binary(UMulHigh, x, y);
        for [signed, other] in [[x, y], [y, x]] {
            let is_negative = sign_mask(b, signed);
            let excess = b.binary(And, is_negative, other);
            high = b.binary(Sub, high, excess);
        }
        return high;
    }
    let half = u64::from(b.element(x).bits() / 2);
    let digits = |b: &mut B, whole| {
        [
            with_bits(b, And, whole, (1 << half) - 1),
            with_bits(b, UShr, whole, half),
        ]
    };
    // A product of two digits plus one more digit cannot overflow.
    let multiply_add = |b: &mut B, x, y, carry| {
        let product = b.binary(Mul, x, y);
        b.binary(Add, product, carry)
    };
    let [x_low, x_high] = digits(b, x);
    let [y_low, y_high] = digits(b, y);
    let lowest = b.binary(Mul, x_low, y_low);
    let [_, carry] = digits(b, lowest);
    let middle = multiply_add(b, x_high, y_low, carry);
    let [middle, carry] = digits(b, middle);
    let middle = multiply_add(b, x_low, y_high, middle);
    let high = multiply_add(b, x_high, y_high, carry);
    let [_, carry] = digits(b, middle);
    b.binary(Add, high, carry)
}

/// `UnsignedToFloat` of an `I32`, from `SignedToFloat`. It rounds once.
pub fn u32_to_float<B: Arithmetic>(b: &mut B, a: B::Value, to: Type) -> B::Value {
    // Each half is exact, so only their sum rounds.
    let halves = [with_bits(b, UShr, a, 16), with_bits(b, And, a, 0xffff)];
    let [high, low] = halves.map(|half| b.convert(SignedToFloat, half, to));
    let high = with_float(b, FMul, high, 65536.0);
    b.binary(FAdd, high, low)
}

/// `FloatToUnsigned`, from `FloatToSigned`. The upper half of the range is moved down first.
pub fn float_to_unsigned<B: Arithmetic>(b: &mut B, a: B::Value, to: Type) -> B::Value {
    let sign_bit = 1u64 << (to.bits() - 1);
    let middle = float_like(b, a, sign_bit as f64);
    let is_high = b.compare(Cmp::FLe, middle, a);
    let lowered = b.binary(FSub, a, middle);
    let in_range = b.select(is_high, lowered, a);
    let signed = b.convert(FloatToSigned, in_range, to);
    let raised = with_bits(b, Xor, signed, sign_bit);
    b.select(is_high, raised, signed)
}
