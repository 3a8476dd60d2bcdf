//! The safe forms of float operations. A *pin* passes a value's bits through `params.zero`, so a
//! compiler knows nothing of where it came from. It can then neither reassociate across it, nor
//! believe that it is no NaN.

use super::{
    Writer,
    order::{self, Hiding},
    reinterpret, type_name,
};
use crate::{forms::Form, params::Quantity};
use ambidex_core::ir::{BinOp, Conversion, Op, Type, UnOp, Value};

/// The functions for one float type. `repin` differs from `pin`, so that `pin(x) - repin(x)` is not
/// seen to be zero.
pub(crate) fn pin_functions(ty: Type) -> String {
    let (float, bits, zero, infinity) = match ty {
        Type::F32 => ("f32", "u32", "params.zero", "0x7f800000u"),
        _ => (
            "f64",
            "u64",
            "(u64(params.zero) | (u64(params.zero) << 32u))",
            "0x7ff0000000000000lu",
        ),
    };
    format!(
        "fn pin_{float}(x: {float}) -> {float} {{ return bitcast<{float}>(bitcast<{bits}>(x) | \
         {bits}(params.zero)); }}
fn repin_{float}(x: {float}) -> {float} {{ return bitcast<{float}>(bitcast<{bits}>(x) + \
         {bits}(params.zero)); }}
fn is_number_{float}(x: {float}) -> bool {{ return ((bitcast<{bits}>(x) | {zero}) << 1u) <= \
         ({infinity} << 1u); }}"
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
            format!(
                "({text} | {}({}))",
                type_name(ty),
                self.param(Quantity::Zero)
            )
        }
    }

    /// The result of arithmetic on `u32`s. In the safe form, a compiler knows none of its bits, and
    /// so folds nothing into the next operation. A pin's `|` would leave it those that are set.
    pub(super) fn integer_result(&mut self, text: String) -> String {
        if self.profile.earned(Form::Integers) {
            text
        } else {
            format!("({text}) ^ {}", self.param(Quantity::Zero))
        }
    }

    /// Whether each operation is kept apart from the next.
    pub(super) fn pins_arithmetic(&self) -> bool {
        !self.profile.earned(Form::Arithmetic) && !self.function.fast_math
    }

    pub(super) fn trusts_floats(&self) -> bool {
        self.profile.earned(Form::Arithmetic) && self.profile.earned(Form::Comparisons)
    }

    /// How to hide a float that arithmetic takes, whatever else that takes.
    fn hiding(&self, value: Value) -> Hiding {
        let is_plain = match self.function.op(value) {
            Op::Const(_)
            | Op::Undef
            | Op::Unary(UnOp::Pin, _)
            | Op::Convert(Conversion::Bitcast, _) => true,
            Op::Load(access) => self.function.is_read_only(access.memory),
            _ => false,
        };
        if self.pins_arithmetic() && self.function.ty(value).is_float() && !is_plain {
            Hiding::Pin
        } else {
            Hiding::None
        }
    }

    fn hidden(&mut self, value: Value, hiding: Hiding) -> String {
        let name = match hiding {
            Hiding::None => return self.value(value),
            _ if self.is_constant(value) => return self.opaque(value),
            Hiding::Scale => return self.opaque(value),
            Hiding::Pin => "pin",
            Hiding::Repin => "repin",
        };
        format!(
            "{}({value})",
            self.pin_function(name, self.function.ty(value))
        )
    }

    /// An operand of any type that is alone, or whose fellows are unknown.
    pub(super) fn operand(&mut self, value: Value) -> String {
        // WGSL rejects many operations on constants alone, even in dead code.
        self.hidden(
            value,
            if self.is_constant(value) {
                Hiding::Pin
            } else {
                self.hiding(value)
            },
        )
    }

    pub(super) fn negated_operand(&mut self, value: Value) -> String {
        match order::for_negation(self.function, value) {
            Hiding::Pin if !self.function.fast_math => self.hidden(value, Hiding::Pin),
            _ => self.operand(value),
        }
    }

    /// The operands of one operation. A driver would fold a zero away, and NaN, infinity or its
    /// sign with it.
    fn operands<const N: usize>(
        &mut self,
        values: [Value; N],
        mut hiding: [Hiding; N],
    ) -> [String; N] {
        if values.iter().all(|&value| self.is_constant(value)) {
            hiding[0] = Hiding::Pin;
        }
        std::array::from_fn(|at| {
            let is_zero = self.bits(values[at]) == Some(0) && !self.function.fast_math;
            self.hidden(values[at], if is_zero { Hiding::Pin } else { hiding[at] })
        })
    }

    pub(super) fn float_operands(&mut self, op: BinOp, a: Value, b: Value) -> [String; 2] {
        let function = self.function;
        let is_sum = matches!(op, BinOp::FAdd | BinOp::FSub);
        let mut hiding = match op {
            // These round nothing, and a constant zero lets the hardware clamp for free.
            BinOp::FMin | BinOp::FMax => {
                let left = if self.is_constant(a) {
                    self.first(a, &[b])
                } else {
                    self.operand(a)
                };
                return [left, self.hidden(b, self.hiding(b))];
            }
            _ if function.fast_math => [Hiding::None; 2],
            _ if self.pins_arithmetic() => self.safe_hiding(op, a, b),
            _ if is_sum => order::for_sum(function, op, a, b),
            _ => order::for_product(function, op, a, b),
        };
        // A software adapter divides exactly, unless it can multiply by a constant instead.
        if op == BinOp::FDiv && self.profile.software && self.is_constant(b) && !function.fast_math
        {
            hiding[1] = Hiding::Pin;
        }
        self.operands([a, b], hiding)
    }

    fn safe_hiding(&self, op: BinOp, a: Value, b: Value) -> [Hiding; 2] {
        let mut hiding = [a, b].map(|value| self.hiding(value));
        if matches!(op, BinOp::FSub | BinOp::FDiv) && !self.is_constant(b) {
            hiding[1] = Hiding::Repin;
        }
        // One product may fuse with a sum. The other term is then no factor that the compiler
        // knows.
        let product = [a, b]
            .iter()
            .position(|&term| order::is_product(self.function, term));
        if let (BinOp::FAdd | BinOp::FSub, Some(at)) = (op, product) {
            hiding[at] = Hiding::None;
            hiding[1 - at] = if self.is_constant([a, b][1 - at]) {
                Hiding::None
            } else {
                Hiding::Repin
            };
        }
        hiding
    }

    pub(super) fn fma_operands(&mut self, [a, b, c]: [Value; 3]) -> [String; 3] {
        let is_earned = !self.function.fast_math && !self.pins_arithmetic();
        let hiding = if is_earned {
            order::for_fma(self.function, a, b, c)
        } else {
            [a, b, c].map(|it| self.hiding(it))
        };
        self.operands([a, b, c], hiding)
    }

    /// A value that a select or a jump chooses. A driver makes `x * select(1, 0)` into
    /// `select(x, 0)`.
    pub(super) fn choice(&mut self, value: Value) -> String {
        let ty = self.function.ty(value);
        if !ty.is_float() || self.function.constant(value) != Some(0) || self.function.fast_math {
            return self.value(value);
        }
        // It is not the hidden zero that a comparison takes, or the two would make a maximum.
        format!("{}({})", type_name(ty), self.param(Quantity::Zero))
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
