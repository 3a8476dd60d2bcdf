//! Conversions between integers and floats, from those of signed 32-bit integers. Each rounds once.

use super::{
    integers::{apply_sign, halves, join},
    recipes::{self, sign_mask},
};
use crate::ir::{BinOp::*, Conversion::*, *};

const TWO_31: f64 = (1u64 << 31) as f64;
const TWO_32: f64 = (1u64 << 32) as f64;

/// Most 64-bit integers are indices, so those that fit in 31 bits take a short way.
pub fn expand(b: &mut Builder, conversion: Conversion, a: Value, to: Type) -> Value {
    let (is_small, short) = match (b.function.ty(a), to) {
        (Type::I64, Type::F32) => {
            let low = b.convert(Truncate, a, Type::I32);
            (
                b.compare_const(Cmp::ULt, a, 1 << 31),
                b.convert(SignedToFloat, low, to),
            )
        }
        (from, Type::I64) => {
            let magnitude = b.unary(UnOp::FAbs, a);
            let limit = b.float(from, TWO_31);
            let low = b.convert(FloatToSigned, a, Type::I32);
            (
                b.compare(Cmp::FLt, magnitude, limit),
                b.convert(SignExtend, low, to),
            )
        }
        _ => return in_full(b, conversion, a, to),
    };
    let label = b.label(&[to]);
    b.open();
    let long = in_full(b, conversion, a, to);
    let otherwise = b.close(Jump::To(label, Values::from_slice(&[long])));
    b.push(Stmt::If {
        condition: is_small,
        label,
        then: Body::jump(label, &[short]),
        otherwise,
    });
    b.function.params(label)[0]
}

fn in_full(b: &mut Builder, conversion: Conversion, a: Value, to: Type) -> Value {
    let from = b.function.ty(a);
    match (conversion, from, to) {
        (UnsignedToFloat, Type::I32, _) => recipes::u32_to_float(b, a, to),
        (FloatToUnsigned, _, Type::I32) => recipes::float_to_unsigned(b, a, to),
        (_, Type::I64, Type::F64) => {
            let [low, high] = halves(b, a);
            let high = b.convert(conversion, high, to);
            let low = b.convert(UnsignedToFloat, low, to);
            scale_and_add(b, high, TWO_32, low)
        }
        (UnsignedToFloat, ..) => wide_to_single(b, a),
        (SignedToFloat, ..) => {
            let sign = sign_mask(b, a);
            let zero = b.constant(from, 0);
            let magnitude = apply_sign(b, a, sign);
            let magnitude = wide_to_single(b, magnitude);
            let is_negative = b.compare(Cmp::SLt, a, zero);
            let negated = b.unary(UnOp::FNeg, magnitude);
            b.select(is_negative, negated, magnitude)
        }
        (FloatToUnsigned, ..) => float_to_wide(b, a),
        _ => {
            let magnitude = b.unary(UnOp::FAbs, a);
            let zero = b.float(from, 0.0);
            let integer_zero = b.constant(to, 0);
            let magnitude = float_to_wide(b, magnitude);
            let is_negative = b.compare(Cmp::FLt, a, zero);
            let negated = b.binary(Sub, integer_zero, magnitude);
            b.select(is_negative, negated, magnitude)
        }
    }
}

/// `a * scale + c`, where the product is exact.
fn scale_and_add(b: &mut Builder, a: Value, scale: f64, c: Value) -> Value {
    let scaled = recipes::with_float(b, FMul, a, scale);
    b.binary(FAdd, scaled, c)
}

/// Converts the top 32 bits, with any below them folded into the lowest so that ties round rightly.
fn wide_to_single(b: &mut Builder, a: Value) -> Value {
    let high = halves(b, a)[1];
    let width = b.constant(Type::I32, 32);
    let zeros = b.unary(UnOp::LeadingZeros, high);
    let shift = b.binary(Sub, width, zeros);
    let wide_shift = b.convert(ZeroExtend, shift, Type::I64);
    let top = b.binary(UShr, a, wide_shift);
    let restored = b.binary(Shl, top, wide_shift);
    let is_exact = b.compare(Cmp::Eq, restored, a);
    let top = b.convert(Truncate, top, Type::I32);
    let sticky = b.binary_const(Or, top, 1);
    let top = b.select(is_exact, top, sticky);
    let top = b.convert(UnsignedToFloat, top, Type::F32);
    let exponent = b.binary_const(Add, shift, 127);
    let scale = b.binary_const(Shl, exponent, 23);
    let scale = b.convert(Bitcast, scale, Type::F32);
    b.binary(FMul, top, scale)
}

fn float_to_wide(b: &mut Builder, a: Value) -> Value {
    let scale = b.float(b.function.ty(a), 1.0 / TWO_32);
    let high = b.binary(FMul, a, scale);
    let high = b.unary(UnOp::Trunc, high);
    let low = scale_and_add(b, high, -TWO_32, a);
    let halves = [low, high].map(|half| b.convert(FloatToUnsigned, half, Type::I32));
    join(b, halves)
}
