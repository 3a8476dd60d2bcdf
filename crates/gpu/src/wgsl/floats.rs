//! Where drivers depart from IEEE 754, and what keeps them from it.

use ambidex_core::ir::{BinOp, Cmp, Conversion, Function, Op, Stmt, Type, UnOp, Value};
use rustc_hash::FxHashSet;

/// A GPU multiplies by the reciprocal, which it flushes to zero for the largest divisors. `pin` may
/// be empty.
pub(super) fn divide_function(pin: &str) -> String {
    format!(
        "fn divide(a: f32, b: f32) -> f32 {{
    let scale = select(1f, 0.25f, abs(b) > 8e37f);
    return {pin}(a * scale) / {pin}(b * scale);
}}"
    )
}

/// llvmpipe's own take every `f64` above 2²⁴ to be whole.
pub(super) const ROUND_F64: &str = "\
fn trunc_f64(x: f64) -> f64 {
    let bits = bitcast<u64>(x);
    let exponent = u32(bits >> 52u) & 0x7ffu;
    let fraction = select(0xffffffffffffflu >> min(exponent - 1023u, 63u), 0x7ffffffffffffffflu, \
                                    exponent < 1023u);
    return bitcast<f64>(bits & ~fraction);
}

fn floor_f64(x: f64) -> f64 {
    let whole = trunc_f64(x);
    return select(whole, whole - 1lf, x < whole);
}

fn ceil_f64(x: f64) -> f64 {
    let whole = trunc_f64(x);
    return select(whole, whole + 1lf, x > whole);
}

fn round_f64(x: f64) -> f64 {
    let whole = trunc_f64(x);
    let rest = abs(x - whole);
    let is_odd = trunc_f64(whole * 0.5lf) != whole * 0.5lf;
    return select(whole, whole + select(1lf, -1lf, x < 0lf), (rest > 0.5lf) | ((rest == 0.5lf) & \
                                    is_odd));
}";

pub(super) fn is_constant(function: &Function, value: Value) -> bool {
    matches!(function.op(value), Op::Const(_) | Op::Undef)
}

/// Whether an `f32` quotient can do without `divide`.
pub(super) fn divides_safely(function: &Function, a: Value, b: Value) -> bool {
    let within = |value, limit| {
        function
            .constant(value)
            .is_some_and(|bits| f32::from_bits(bits as u32).abs() <= limit)
    };
    let moderate = matches!(
        function.op(b),
        Op::Unary(UnOp::Sqrt, _)
            | Op::Convert(Conversion::SignedToFloat | Conversion::UnsignedToFloat, _)
    );
    moderate || within(b, 8e37) || within(a, 1.0)
}

/// The minimum or maximum that equals a choice of `x` over a constant, on hardware for which -0 is
/// less than 0.
pub(super) fn as_limit(
    function: &Function,
    condition: Value,
    x: Value,
    limit: Value,
) -> Option<BinOp> {
    let number = f32::from_bits(
        function
            .constant(limit)
            .filter(|_| function.ty(x) == Type::F32)? as u32,
    );
    let op = match function.op(condition) {
        Op::Compare(Cmp::FLt, low, high) if (low, high) == (x, limit) => BinOp::FMin,
        Op::Compare(Cmp::FLt, low, high) if (low, high) == (limit, x) => BinOp::FMax,
        _ => return None,
    };
    (number.is_normal() || (op, number.to_bits()) == (BinOp::FMax, 0)).then_some(op)
}

/// The floats that a select or a branch may choose. A driver makes a choice between the operands of
/// its comparison into a minimum or maximum, which treats NaN and zeros differently.
pub(super) fn choices(function: &Function) -> FxHashSet<Value> {
    let mut choices = FxHashSet::default();
    function.body.walk(&mut |stmt| {
        if let Stmt::Let(value) = *stmt
            && let Op::Select(_, a, b) = function.op(value)
        {
            choices.extend([a, b]);
        }
    });
    function
        .body
        .walk_jumps(&mut |jump| choices.extend(jump.args()));
    choices
}
