//! The safe forms of float operations. A *pin* passes a value's bits through `params.zero`, so a compiler knows nothing
//! of where it came from. It can then neither reassociate across it, nor believe that it is no NaN.

use super::{Writer, reinterpret, type_name};
use crate::{forms::Form, params::Quantity};
use ambidex_core::ir::{Conversion, Op, Type, UnOp, Value};

/// The functions for one float type. `repin` differs from `pin`, so that `pin(x) - repin(x)` is not seen to be zero.
pub(crate) fn pin_functions(ty: Type) -> String {
    let (float, bits, zero, infinity) = match ty {
        Type::F32 => ("f32", "u32", "params.zero", "0x7f800000u"),
        _ => ("f64", "u64", "(u64(params.zero) | (u64(params.zero) << 32u))", "0x7ff0000000000000lu"),
    };
    format!(
        "fn pin_{float}(x: {float}) -> {float} {{ return bitcast<{float}>(bitcast<{bits}>(x) | {bits}(params.zero)); }}
fn repin_{float}(x: {float}) -> {float} {{ return bitcast<{float}>(bitcast<{bits}>(x) + {bits}(params.zero)); }}
fn is_number_{float}(x: {float}) -> bool {{ return ((bitcast<{bits}>(x) | {zero}) << 1u) <= ({infinity} << 1u); }}"
    )
}

impl Writer<'_> {
    /// Declares `pin_functions`, and gives the name of one.
    pub(super) fn pin_function(&mut self, name: &str, ty: Type) -> String {
        self.param(Quantity::Zero);
        self.helper(&format!("pin_{}", type_name(ty)), || pin_functions(ty));
        format!("{name}_{}", type_name(ty))
    }

    /// Pins a number. `text` needs no brackets around it.
    pub(super) fn pin(&mut self, text: &str, ty: Type) -> String {
        if ty.is_float() {
            format!("{}({text})", self.pin_function("pin", ty))
        } else {
            format!("({text} | {}({}))", type_name(ty), self.param(Quantity::Zero))
        }
    }

    pub(super) fn repin(&mut self, value: Value) -> String {
        format!("{}({value})", self.pin_function("repin", self.function.ty(value)))
    }

    /// Whether each operation is kept apart from the next.
    pub(super) fn pins_arithmetic(&self) -> bool {
        !self.profile.earned(Form::Arithmetic) && !self.function.fast_math
    }

    pub(super) fn trusts_floats(&self) -> bool {
        self.profile.earned(Form::Arithmetic) && self.profile.earned(Form::Comparisons)
    }

    /// An operand of arithmetic, pinned if it is a float that the compiler could trace to other arithmetic.
    pub(super) fn operand(&mut self, value: Value) -> String {
        let ty = self.function.ty(value);
        let is_plain = match self.function.op(value) {
            Op::Const(_) | Op::Undef | Op::Unary(UnOp::Pin, _) | Op::Convert(Conversion::Bitcast, _) => true,
            Op::Load(access) => self.function.is_read_only(access.memory),
            _ => false,
        };
        let text = self.value(value);
        if ty.is_float() && !is_plain && self.pins_arithmetic() { self.pin(&text, ty) } else { text }
    }

    /// A compiler may turn work on a float's bits back into work on the float, so those are pinned.
    pub(super) fn bitcast(&mut self, operand: &str, from: Type, to: Type) -> String {
        let cast = |operand: &str| reinterpret(operand, type_name(from), type_name(to));
        if self.trusts_floats() {
            cast(operand)
        } else if from.is_float() {
            self.pin(&cast(operand), to)
        } else {
            cast(&self.pin(operand, from))
        }
    }
}
