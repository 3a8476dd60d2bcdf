//! Operations for which NVIDIA's driver links a routine of its own. In any shader that has one,
//! even in a branch that is not taken, it gets common patterns of integer operations wrong, such
//! as `swap_bytes`, `saturating_sub` and a product with one bit.
//!
//! | Operation | What is done |
//! | --- | --- |
//! | a quotient or remainder of 64-bit integers | the passes expand it |
//! | `f32` to a 64-bit integer, or to `f64` | it is done on the bits |
//! | a quotient or square root of `f64`s | each integer is pinned, which leaves no pattern |

use super::{Writer, reinterpret};
use ambidex_core::ir::{BinOp, Function, Op, Stmt, Type, UnOp, Value};

/// As for the IR's conversion, a value that is out of range gives any result.
const TRUNCATE_F32: &str = "\
fn truncate_f32(bits: u32) -> u64 {
    let exponent = (bits >> 23u) & 0xffu;
    let mantissa = u64((bits << 8u) | 0x80000000u) << 32u;
    let size = select(mantissa >> ((190u - exponent) & 63u), 0lu, exponent < 127u);
    return select(size, 0lu - size, bits >= 0x80000000u);
}";

/// The fields move to their places, and a product makes up the difference between the biases.
const WIDEN_F32: &str = "\
fn widen_f32(bits: u32) -> f64 {
    let is_finite = (bits << 1u) < 0xff000000u;
    let fields = bitcast<u32>(bitcast<i32>(bits) >> 3u) & 0x8fffffffu;
    let high = select(fields | 0x70000000u, fields, is_finite);
    return bitcast<f64>(u64(bits << 29u) | (u64(high) << 32u)) * 0x1p896lf;
}";

/// Whether the function has such an operation that cannot be written in another way.
pub(super) fn needs_routine(function: &Function) -> bool {
    function.any(|stmt| {
        matches!(*stmt, Stmt::Let(value) if function.ty(value) == Type::F64
            && matches!(function.op(value), Op::Binary(BinOp::FDiv, ..) | Op::Unary(UnOp::Sqrt, _)))
    })
}

impl Writer<'_> {
    /// The expression for a value, pinned if it could be part of a pattern.
    pub(super) fn outside_patterns(&mut self, value: Value, expression: String) -> String {
        let ty = self.function.ty(value);
        let is_arithmetic = matches!(
            self.function.op(value),
            Op::Unary(..) | Op::Binary(..) | Op::Select(..) | Op::Convert(..)
        );
        if self.needs_routine && ty.is_integer() && is_arithmetic {
            self.pin(&format!("({expression})"), ty)
        } else {
            expression
        }
    }

    /// An `f32` as a 64-bit integer, signed or not.
    pub(super) fn truncate_f32(&mut self, operand: &str) -> String {
        self.helper("truncate_f32", || TRUNCATE_F32.into());
        format!("truncate_f32({})", self.pinned_bits(operand))
    }

    pub(super) fn widen_f32(&mut self, operand: &str) -> String {
        self.helper("widen_f32", || WIDEN_F32.into());
        let widened = format!("widen_f32({})", self.pinned_bits(operand));
        // A driver could regroup its product with the next, which would then overflow.
        self.pin(&widened, Type::F64)
    }

    fn pinned_bits(&mut self, single: &str) -> String {
        self.pin(&reinterpret(single, "f32", "u32"), Type::I32)
    }
}
