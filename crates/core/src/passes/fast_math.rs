//! The liberties that `#[kernel(fast_math)]` allows: reciprocals in place of division, and
//! contraction to fused multiply-adds.
//!
//! ```text
//! a / 3.0            =>    a * 0.33333334
//! a / sqrt(b)        =>    a * approx_rsqrt(b)
//! a + 0.0            =>    a
//! a * b - c          =>    fma(a, b, -c)
//! ```

use super::rewrite::replace;
use crate::{
    Target,
    ir::{BinOp::*, *},
};
use cranelift_entity::SecondaryMap;

pub fn relax(function: Function, target: &Target) -> Function {
    if !function.fast_math {
        return function;
    }
    let function = replace(function, |b, _, op| match op {
        Op::Binary(FDiv, dividend, divisor) => avoid_division(b, dividend, divisor),
        // This is exact, except that it keeps the sign of `-0.0`.
        Op::Binary(FAdd, zero, other) if b.function.constant(zero) == Some(0) => Some(other),
        Op::Binary(FAdd, other, zero) if b.function.constant(zero) == Some(0) => Some(other),
        _ => None,
    });
    if target.fma {
        // Contraction counts each product's uses, so the dead ones go first.
        contract(super::prune::prune(function))
    } else {
        function
    }
}

fn avoid_division(b: &mut Builder, dividend: Value, divisor: Value) -> Option<Value> {
    let ty = b.function.ty(dividend);
    let reciprocal = match b.function.op(divisor) {
        Op::Const(bits) => {
            let reciprocal = 1.0 / eval::float(ty, bits);
            (reciprocal as f32)
                .is_normal()
                .then(|| b.float(ty, reciprocal))?
        }
        // Hardware approximates only `f32`.
        _ if ty != Type::F32 => return None,
        Op::Unary(UnOp::Sqrt, square) => b.unary(UnOp::ApproxRsqrt, square),
        _ => b.unary(UnOp::ApproxRecip, divisor),
    };
    Some(b.binary(FMul, dividend, reciprocal))
}

/// A product with another use stays rounded, so that code which corrects for that rounding holds.
fn contract(function: Function) -> Function {
    let mut uses = SecondaryMap::<Value, u32>::new();
    function.body.walk(&mut |stmt| {
        stmt.operands(&function)
            .for_each(|operand| uses[operand] += 1)
    });
    function
        .body
        .walk_jumps(&mut |jump| jump.args().iter().for_each(|&arg| uses[arg] += 1));
    replace(function, |b, old, op| {
        let (Op::Binary(op @ (FAdd | FSub), left, right), Op::Binary(_, old_left, old_right)) =
            (op, b.function.op(old))
        else {
            return None;
        };
        let product = |new, old| b.function.as_binary(FMul, new).filter(|_| uses[old] == 1);
        let first = product(left, old_left);
        let second = product(right, old_right);
        let mut signed = |value| {
            if op == FSub {
                b.unary(UnOp::FNeg, value)
            } else {
                value
            }
        };
        let fused = match (first, second) {
            (_, Some((x, y))) => Op::Fma(x, signed(y), left),
            (Some((x, y)), _) => Op::Fma(x, y, signed(right)),
            _ => return None,
        };
        Some(b.emit(b.function.ty(old), fused))
    })
}
