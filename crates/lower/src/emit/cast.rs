//! Rust's `as`, and the 8- and 16-bit integers that live in 32 bits.

use crate::{Emitter, Scalar, TypeInfo, storage::value::ir_type};
use ambidex_core::ir::{self, BinOp, Cmp, Conversion, Op, Type, UnOp};

impl Emitter {
    /// Restores the extension of a narrow integer after an operation that may overflow it.
    pub(crate) fn wrap(&mut self, scalar: Scalar, value: ir::Value) -> ir::Value {
        match scalar {
            Scalar::U8 | Scalar::U16 => self.binary_const(BinOp::And, value, scalar.max() as u64),
            Scalar::I8 | Scalar::I16 => {
                let spare = (32 - scalar.bits()).into();
                let high = self.binary_const(BinOp::Shl, value, spare);
                self.binary_const(BinOp::SShr, high, spare)
            }
            _ => value,
        }
    }

    /// An enum as an `i64`. Most discriminants count on from the first, and each other costs a
    /// select.
    pub(crate) fn discriminant(&mut self, info: &TypeInfo, tag: ir::Value) -> ir::Value {
        let index = self.convert(Conversion::ZeroExtend, tag, Type::I64);
        let first = info
            .variants
            .first()
            .map_or(0, |variant| variant.discriminant);
        let mut result = self.binary_const(BinOp::Add, index, first as u64);
        for (index, variant) in info.variants.iter().enumerate() {
            if variant.discriminant != first.wrapping_add(index as i64) {
                let is = self.tag_is(tag, index);
                let discriminant = self.index(variant.discriminant as u64);
                result = self.select(is, discriminant, result);
            }
        }
        result
    }

    pub(crate) fn cast(&mut self, from: Scalar, value: ir::Value, to: Scalar) -> ir::Value {
        let ty = ir_type(to);
        if from == to {
            return value;
        }
        if from == Scalar::Bool {
            let [one, zero] = [1, 0].map(|number| match to.is_float() {
                true => self.float(ty, number.into()),
                false => self.integer(to, number.into()),
            });
            return self.select(value, one, zero);
        }
        match (from.is_float(), to.is_float()) {
            (true, true) => self.convert(Conversion::FloatResize, value, ty),
            (true, false) => self.saturate(value, to),
            // A narrow unsigned integer is a positive `i32` too, which converts faster.
            (false, true) if from.is_signed() || from.bits() < 32 => {
                self.convert(Conversion::SignedToFloat, value, ty)
            }
            (false, true) => self.convert(Conversion::UnsignedToFloat, value, ty),
            (false, false) => self.resize(from, value, to),
        }
    }

    /// From one integer to another.
    fn resize(&mut self, from: Scalar, value: ir::Value, to: Scalar) -> ir::Value {
        let ty = ir_type(to);
        let resized = match (ir_type(from), ty) {
            (Type::I32, Type::I64) if from.is_signed() => {
                self.convert(Conversion::SignExtend, value, ty)
            }
            (Type::I32, Type::I64) => self.convert(Conversion::ZeroExtend, value, ty),
            (Type::I64, Type::I32) => self.convert(Conversion::Truncate, value, ty),
            _ => value,
        };
        let always_fits = to.min() <= from.min() && from.max() <= to.max();
        if always_fits {
            resized
        } else {
            self.wrap(to, resized)
        }
    }

    /// A float as an integer: NaN gives 0, and the rest stops at the ends of the range.
    fn saturate(&mut self, mut x: ir::Value, to: Scalar) -> ir::Value {
        // The cast truncates anyway, and `round` ends by doing so.
        if let Op::Unary(UnOp::Trunc, untruncated) = self.function.op(x) {
            x = untruncated;
        }
        if to.bits() < 32 {
            self.clamp_and_convert(x, to)
        } else {
            self.convert_and_select(x, to)
        }
    }

    /// Both ends of a narrow integer are exact floats, so clamping first is cheapest.
    fn clamp_and_convert(&mut self, mut x: ir::Value, to: Scalar) -> ir::Value {
        let float = self.function.ty(x);
        let low = self.float(float, to.min() as f64);
        // `FMax` turns a NaN into the lower end, which is right only if that is zero.
        if to.is_signed() {
            let is_number = self.compare(Cmp::FEq, x, x);
            let zero = self.float(float, 0.0);
            x = self.select(is_number, x, zero);
        }
        let raised = self.binary(BinOp::FMax, low, x);
        let high = self.float(float, to.max() as f64);
        let clamped = self.binary(BinOp::FMin, high, raised);
        let converted = self.convert(Conversion::FloatToSigned, clamped, ir_type(to));
        self.wrap(to, converted)
    }

    /// The upper end of a wide integer may be no float, so the ends are put in afterwards.
    /// `Function::float_cast` knows this very form.
    fn convert_and_select(&mut self, x: ir::Value, to: Scalar) -> ir::Value {
        let float = self.function.ty(x);
        let low = self.float(float, to.min() as f64);
        let is_above_low = self.compare(Cmp::FLt, low, x);
        let conversion = if to.is_signed() {
            Conversion::FloatToSigned
        } else {
            Conversion::FloatToUnsigned
        };
        let converted = self.convert(conversion, x, ir_type(to));
        let min = self.integer(to, to.min());
        let max = self.integer(to, to.max());
        let past_max = self.float(float, (to.max() + 1) as f64);
        let is_too_high = self.compare(Cmp::FLe, past_max, x);
        let raised = self.select(is_above_low, converted, min);
        let result = self.select(is_too_high, max, raised);
        // A NaN fails both tests and so gives the lower end, which is right only if that is zero.
        if !to.is_signed() {
            return result;
        }
        let is_number = self.compare(Cmp::FEq, x, x);
        let zero = self.integer(to, 0);
        self.select(is_number, result, zero)
    }
}
