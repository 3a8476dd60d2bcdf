//! Expands the operations that a target lacks into ones that it has.

mod carries;
mod collectives;
mod conversions;
mod division;
mod integers;
mod math;
mod pairs;
pub mod recipes;

pub use division::expand_division;
pub use math::{Expansion, expand_math};

use super::rewrite::replace;
use crate::{
    Result, Target,
    analysis::{Sharing, Uniformity},
    ir::{BinOp::*, *},
};

/// Also gives the tile memories that it added, which need no zeroing.
pub fn legalise(
    function: Function,
    target: &Target,
    tile: [usize; 3],
) -> Result<(Function, Vec<Memory>)> {
    let function = if target.atomic64 {
        function
    } else {
        carries::split_additions(function)
    };
    let mut scratch = collectives::Exchange::new(tile);
    let mut function = expand(function, target, &mut scratch);
    if !target.int64 {
        function = expand(pairs::split(function)?, target, &mut scratch);
    }
    Ok((function, scratch.memories()))
}

/// An expansion may use operations that are missing too, but never the one that it replaces.
fn expand(
    mut function: Function,
    target: &Target,
    scratch: &mut collectives::Exchange,
) -> Function {
    let needs_expansion = |f: &Function| {
        f.any(|stmt| matches!(*stmt, Stmt::Let(value) if lacks(target, f, f.values[value])))
    };
    while needs_expansion(&function) {
        let varies =
            |builtin| !matches!(builtin, Builtin::Size(_) | Builtin::Len(_) | Builtin::First);
        let uniformity = Uniformity::new(&function, Sharing::Independent, varies);
        function = replace(function, |b, old, op| {
            let ty = b.function.ty(old);
            if !lacks(target, &b.function, ValueData { ty, op }) {
                return None;
            }
            Some(match (op, b.function.op(old)) {
                (Op::Binary(op @ (UDiv | SDiv | URem | SRem), a, d), Op::Binary(.., divisor)) => {
                    let expanded = expand_division(b, op, a, d, !uniformity.varies(divisor));
                    expanded.unwrap_or_else(|| division::wide(b, target, op, a, d))
                }
                (Op::Binary(Mul, x, y), _) => integers::shift_for_product(b, x, y)?,
                (Op::Binary(op @ (FMin | FMax), x, y), _) => choose_float(b, op, x, y),
                (Op::Binary(op, x, y), _) => integers::mul_high(b, target, op, x, y),
                (Op::Unary(op, a), _) => integers::count_bits(b, target, op, a),
                (Op::Convert(conversion, a), _) => conversions::expand(b, conversion, a, ty),
                (Op::Collective(collective, a, site), _) => scratch.expand(b, collective, a, site),
                (Op::Load(access), _) => {
                    let word = b.load(Access {
                        offset: access.offset & !3,
                        ty: Stored::Whole(Type::I32),
                        ..access
                    });
                    b.narrow_field(word, access.offset, access.ty)
                }
                _ => return None,
            })
        });
    }
    function
}

/// A constant that is a number saves the test for NaN.
fn choose_float(b: &mut Builder, op: BinOp, first: Value, second: Value) -> Value {
    let number = |value| {
        b.function
            .constant(value)
            .map(|bits| eval::float(b.function.ty(value), bits))
    };
    let is_number = |value| number(value).is_some_and(|number| !number.is_nan());
    let (first, second) = if is_number(second) && number(second) != Some(0.0) {
        (second, first)
    } else {
        (first, second)
    };
    let (low, high) = if op == FMin {
        (second, first)
    } else {
        (first, second)
    };
    let second_wins = b.compare(Cmp::FLt, low, high);
    let first_is_number = b.compare(Cmp::FEq, first, first);
    let winner = b.select(second_wins, second, first);
    b.select(first_is_number, winner, second)
}

fn lacks(target: &Target, f: &Function, ValueData { ty, op }: ValueData) -> bool {
    use Conversion::*;
    let is_wide = ty == Type::I64;
    let missing = |has: [bool; 2]| !has[usize::from(is_wide)] || is_wide && !target.int64;
    let lacks_floats = |integer| integer == Type::I64 && !(target.int64_floats && target.int64);
    match op {
        Op::Unary(UnOp::LeadingZeros, _) => missing(target.leading_zeros),
        Op::Unary(UnOp::TrailingZeros, _) => missing(target.trailing_zeros),
        Op::Unary(UnOp::CountOnes, _) => missing(target.count_ones),
        Op::Binary(UMulHigh | SMulHigh, ..) => missing(target.mul_high),
        Op::Binary(FMin | FMax, ..) => !target.float_min_max || ty == Type::F64,
        Op::Binary(Mul, _, factor) => f.constant(factor).is_some_and(u64::is_power_of_two),
        Op::Binary(UDiv | SDiv | URem | SRem, ..) => missing(target.division),
        Op::Convert(UnsignedToFloat, a) if f.ty(a) == Type::I32 => !target.unsigned_floats,
        Op::Convert(FloatToUnsigned, _) if !is_wide => !target.unsigned_floats,
        Op::Convert(SignedToFloat | UnsignedToFloat, a) => lacks_floats(f.ty(a)),
        Op::Convert(FloatToSigned | FloatToUnsigned, _) => lacks_floats(ty),
        Op::Collective(..) => missing([target.collectives; 2]),
        // Neighbouring fields share the load of their word. Others may be writing a writable one.
        Op::Load(access) if access.ty.bytes() < 4 && f.is_read_only(access.memory) => {
            let whole_words = |buffer: &BufferParam| buffer.element_size.is_multiple_of(4);
            access.stride.is_multiple_of(4) && f.buffer(access.memory).is_some_and(whole_words)
        }
        _ => false,
    }
}
