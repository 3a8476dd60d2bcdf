//! Rust's `as`, and the 8- and 16-bit integers that live in 32 bits.

use crate::{
    Lowered, Lowering, Scalar,
    storage::value::{Value, ir_type},
};
use ambidex_core::ir::{self, BinOp, Cmp, Conversion, Op, Type, UnOp};

impl Lowering {
    /// Restores the extension of a narrow integer after an operation that may overflow it.
    pub(crate) fn wrap(&mut self, scalar: Scalar, value: ir::Value) -> ir::Value {
        match scalar {
            Scalar::U8 | Scalar::U16 => {
                self.ir.binary_const(BinOp::And, value, scalar.max() as u64)
            }
            Scalar::I8 | Scalar::I16 => {
                let spare = (32 - scalar.bits()).into();
                let high = self.ir.binary_const(BinOp::Shl, value, spare);
                self.ir.binary_const(BinOp::SShr, high, spare)
            }
            _ => value,
        }
    }

    pub(crate) fn cast_value(&mut self, value: Value, to: Scalar) -> Lowered<Value> {
        let (from, value) = match value {
            Value::Enum(value) => (Scalar::I64, self.discriminant(&value.info, value.tag)),
            Value::Ref(_) => return self.fail("a reference cannot be cast in a kernel"),
            value => self.scalar(value)?,
        };
        Ok(Value::Scalar(to, self.cast(from, value, to)))
    }

    pub(crate) fn discriminant(&mut self, info: &crate::TypeInfo, tag: ir::Value) -> ir::Value {
        let index = self.ir.convert(Conversion::ZeroExtend, tag, Type::I64);
        let first = info
            .variants
            .first()
            .map_or(0, |variant| variant.discriminant);
        let mut result = self.ir.binary_const(BinOp::Add, index, first as u64);
        for (index, variant) in info.variants.iter().enumerate() {
            if variant.discriminant != first.wrapping_add(index as i64) {
                let (is, discriminant) = (
                    self.tag_is(tag, index),
                    self.index(variant.discriminant as u64),
                );
                result = self.ir.select(is, discriminant, result);
            }
        }
        result
    }

    pub(crate) fn cast(&mut self, from: Scalar, value: ir::Value, to: Scalar) -> ir::Value {
        let ty = ir_type(to);
        match (from.is_float(), to.is_float()) {
            _ if from == to => value,
            _ if from == Scalar::Bool => {
                let [one, zero] = [1, 0].map(|n| {
                    if to.is_float() {
                        self.ir.float(ty, n.into())
                    } else {
                        self.integer(to, n.into())
                    }
                });
                self.ir.select(value, one, zero)
            }
            (true, true) => self.ir.convert(Conversion::FloatResize, value, ty),
            (true, false) => self.saturate(value, to),
            (false, true) => {
                let signed = from.is_signed() || from.bits() < 32;
                self.ir.convert(
                    if signed {
                        Conversion::SignedToFloat
                    } else {
                        Conversion::UnsignedToFloat
                    },
                    value,
                    ty,
                )
            }
            (false, false) => {
                let resized = match (ir_type(from), ty) {
                    (Type::I32, Type::I64) if from.is_signed() => {
                        self.ir.convert(Conversion::SignExtend, value, ty)
                    }
                    (Type::I32, Type::I64) => self.ir.convert(Conversion::ZeroExtend, value, ty),
                    (Type::I64, Type::I32) => self.ir.convert(Conversion::Truncate, value, ty),
                    _ => value,
                };
                if to.min() <= from.min() && from.max() <= to.max() {
                    resized
                } else {
                    self.wrap(to, resized)
                }
            }
        }
    }

    /// A float as an integer: NaN gives 0, and the rest stops at the ends of the range.
    fn saturate(&mut self, x: ir::Value, to: Scalar) -> ir::Value {
        // The cast truncates anyway, and `round` ends by doing so.
        let x = if let Op::Unary(UnOp::Trunc, untruncated) = self.ir.function.op(x) {
            untruncated
        } else {
            x
        };
        let (float, ty) = (self.ir.function.ty(x), ir_type(to));
        let low = self.ir.float(float, to.min() as f64);
        let result = if to.bits() < 32 {
            // Both ends are exact floats, so clamping first is cheapest.
            let (is_number, zero) = (self.ir.compare(Cmp::FEq, x, x), self.ir.float(float, 0.0));
            let x = if to.is_signed() {
                self.ir.select(is_number, x, zero)
            } else {
                x
            };
            let (raised, high) = (
                self.ir.binary(BinOp::FMax, low, x),
                self.ir.float(float, to.max() as f64),
            );
            let clamped = self.ir.binary(BinOp::FMin, high, raised);
            let converted = self.ir.convert(Conversion::FloatToSigned, clamped, ty);
            self.wrap(to, converted)
        } else {
            let above_low = self.ir.compare(Cmp::FLt, low, x);
            let conversion = if to.is_signed() {
                Conversion::FloatToSigned
            } else {
                Conversion::FloatToUnsigned
            };
            let converted = self.ir.convert(conversion, x, ty);
            let (min, max) = (self.integer(to, to.min()), self.integer(to, to.max()));
            let past = self.ir.float(float, (to.max() + 1) as f64);
            let (too_high, raised) = (
                self.ir.compare(Cmp::FLe, past, x),
                self.ir.select(above_low, converted, min),
            );
            self.ir.select(too_high, max, raised)
        };
        if !to.is_signed() || to.bits() < 32 {
            return result;
        }
        let (is_number, zero) = (self.ir.compare(Cmp::FEq, x, x), self.integer(to, 0));
        self.ir.select(is_number, result, zero)
    }
}
