//! Pure operations, with Rust's meaning despite what WGSL and its drivers allow themselves.

use super::{Writer, floats, join, reinterpret, type_name};
use crate::{forms::Form, params::Quantity};
use ambidex_core::ir::{BinOp, Cmp, Conversion, Op, Type, UnOp, Value, eval};

impl Writer<'_> {
    pub(super) fn is_constant(&self, value: Value) -> bool {
        floats::is_constant(self.function, value)
    }

    pub(super) fn bits(&self, value: Value) -> Option<u64> {
        self.is_constant(value)
            .then(|| self.function.constant(value).unwrap_or(0))
    }

    /// A name or a literal.
    pub(super) fn value(&mut self, value: Value) -> String {
        let Some(bits) = self.bits(value) else {
            return value.to_string();
        };
        let single = f32::from_bits(bits as u32);
        let double = f64::from_bits(bits);
        let literal = match self.function.ty(value) {
            Type::Bool => (bits != 0).to_string(),
            Type::I32 => format!("{bits}u"),
            Type::I64 => format!("{bits}lu"),
            Type::F32 if bits == 0 || single.is_normal() => format!("{single:?}f"),
            Type::F64 if bits == 0 || double.is_normal() => format!("{double:?}lf"),
            // WGSL has no literal for infinity or NaN, and drivers lose the sign of a constant
            // zero.
            _ => return self.opaque(value),
        };
        if literal.starts_with('-') {
            format!("({literal})")
        } else {
            literal
        }
    }

    /// The same value, in a form that neither naga nor the driver can see through.
    pub(super) fn opaque(&mut self, value: Value) -> String {
        let ty = self.function.ty(value);
        match self.bits(value) {
            Some(bits) => self.opaque_bits(ty, bits),
            // This costs nothing where it fuses with a sum, and otherwise uses a unit that
            // comparisons leave idle.
            None if ty == Type::F32 && self.profile.earned(Form::Arithmetic) => {
                format!(
                    "({value} * {})",
                    self.opaque_bits(ty, 1f32.to_bits().into())
                )
            }
            None => self.pin(&value.to_string(), ty),
        }
    }

    fn opaque_bits(&mut self, ty: Type, bits: u64) -> String {
        let zero = self.param(Quantity::Zero);
        // With `|`, a compiler would still know the bits that are set, and so an infinity or a NaN.
        match ty {
            Type::Bool => format!("({zero} != {bits}u)"),
            Type::I32 | Type::F32 => {
                reinterpret(&format!("({bits:#x}u ^ {zero})"), "u32", type_name(ty))
            }
            Type::I64 => format!("({bits:#x}lu ^ u64({zero}))"),
            Type::F64 => reinterpret(
                &format!("({bits:#x}lu ^ {})", join(&zero, &zero)),
                "u64",
                type_name(ty),
            ),
        }
    }

    /// The first operand of an operation. WGSL rejects many operations on constants alone, even in
    /// dead code.
    pub(super) fn first(&mut self, value: Value, others: &[Value]) -> String {
        let all_constant =
            self.is_constant(value) && others.iter().all(|&other| self.is_constant(other));
        if all_constant {
            self.opaque(value)
        } else {
            self.value(value)
        }
    }

    pub(super) fn expression(&mut self, value: Value) -> String {
        let operation = self.operation(value);
        self.outside_patterns(value, operation)
    }

    fn operation(&mut self, value: Value) -> String {
        let ty = self.function.ty(value);
        match self.function.op(value) {
            Op::Builtin(builtin) => self.builtin(builtin, ty),
            Op::Load(access) if self.must_load_once(value, access.memory) => {
                let loaded = format!("({})", self.load(&access));
                self.pin(&loaded, ty)
            }
            Op::Load(access) => self.load(&access),
            Op::Unary(op, a) => self.unary(op, ty, a),
            Op::Binary(op, a, b) if ty == Type::I32 => {
                let result = self.binary(op, ty, a, b);
                self.integer_result(result)
            }
            Op::Binary(op, a, b) => self.binary(op, ty, a, b),
            Op::Compare(cmp, a, b) => self.compare(cmp, a, b),
            Op::Convert(conversion, a) => self.convert(conversion, a, ty),
            Op::Select(condition, a, b)
                if self.profile.earned(Form::MinMax)
                    && let Some(op) = floats::as_limit(self.function, condition, a, b) =>
            {
                self.binary(op, ty, a, b)
            }
            Op::Select(condition, a, b) => {
                format!(
                    "select({}, {}, {})",
                    self.choice(b),
                    self.choice(a),
                    self.value(condition)
                )
            }
            Op::Fma(a, b, c) => {
                let [a, b, c] = self.fma_operands([a, b, c]);
                format!("fma({a}, {b}, {c})")
            }
            Op::Texel(read) => self.texel(read),
            Op::Math(..) => unreachable!("maths is expanded before a kernel is loaded"),
            Op::Const(_)
            | Op::Undef
            | Op::Param
            | Op::Atomic(..)
            | Op::Collective(..)
            | Op::StoreTexel(_) => {
                unreachable!("{value} is not an expression")
            }
        }
    }

    fn unary(&mut self, op: UnOp, ty: Type, a: Value) -> String {
        let a = match op {
            UnOp::Pin => self.first(a, &[]),
            UnOp::FNeg => self.negated_operand(a),
            _ => self.operand(a),
        };
        let name = match op {
            UnOp::Pin => return self.pin(&a, ty),
            UnOp::Not => return format!("{}{a}", if ty == Type::Bool { "!" } else { "~" }),
            UnOp::FNeg => return format!("-{a}"),
            UnOp::ApproxRecip => return format!("1f / {a}"),
            UnOp::LeadingZeros => "countLeadingZeros",
            UnOp::TrailingZeros => "countTrailingZeros",
            UnOp::CountOnes => "countOneBits",
            UnOp::FAbs => "abs",
            UnOp::Sqrt => "sqrt",
            UnOp::Floor => "floor",
            UnOp::Ceil => "ceil",
            UnOp::Trunc => "trunc",
            UnOp::RoundEven => "round",
            UnOp::ApproxRsqrt => "inverseSqrt",
            UnOp::ApproxSin => "sin",
            UnOp::ApproxCos => "cos",
            UnOp::ApproxExp2 => "exp2",
            UnOp::ApproxLog2 => "log2",
        };
        let rounds = matches!(op, UnOp::Floor | UnOp::Ceil | UnOp::Trunc | UnOp::RoundEven);
        if rounds && ty == Type::F64 && !self.profile.earned(Form::RoundingF64) {
            self.helper("round_f64", || floats::ROUND_F64.into());
            return format!("{name}_f64({a})");
        }
        format!("{name}({a})")
    }

    fn binary(&mut self, op: BinOp, ty: Type, a: Value, b: Value) -> String {
        if ty.is_float() {
            return self.float_binary(op, ty, a, b);
        }
        // NVIDIA's driver makes `max(a, max(b, -b))` one instruction, and loses the negation.
        let negates = op == BinOp::Sub && self.bits(a) == Some(0);
        let is_limit = |op| matches!(op, BinOp::SMin | BinOp::SMax | BinOp::UMin | BinOp::UMax);
        let function = self.function;
        let may_negate = |value| match function.op(value) {
            Op::Binary(BinOp::Sub, minuend, _) => function.constant(minuend) != Some(0),
            Op::Binary(BinOp::Mul, _, factor) => function.constant(factor) == Some(ty.mask()),
            Op::Binary(BinOp::Add, inverse, _) => {
                matches!(function.op(inverse), Op::Unary(UnOp::Not, _))
            }
            _ => false,
        };
        let may_merge = |value| match function.op(value) {
            Op::Binary(inner, x, y) if is_limit(op) && inner == op => {
                may_negate(x) || may_negate(y)
            }
            Op::Select(_, x, y) if is_limit(op) => may_negate(x) || may_negate(y),
            _ => false,
        };
        let left = if negates || may_merge(a) {
            self.opaque(a)
        } else {
            self.first(a, &[b])
        };
        let right = match (op, self.bits(b)) {
            (BinOp::Shl | BinOp::UShr | BinOp::SShr, Some(count)) => {
                format!("{}u", count % u64::from(ty.bits()))
            }
            (BinOp::Shl | BinOp::UShr | BinOp::SShr, None) if ty == Type::I64 => {
                format!("u32({b})")
            }
            (BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem, Some(0)) => self.opaque(b),
            _ if may_merge(b) => self.opaque(b),
            _ => self.value(b),
        };
        self.arithmetic(op, ty, &left, &right)
    }

    fn float_binary(&mut self, op: BinOp, ty: Type, a: Value, b: Value) -> String {
        let exact = !self.function.fast_math;
        let [left, right] = self.float_operands(op, a, b);
        if (op, ty) == (BinOp::FDiv, Type::F32)
            && exact
            && !floats::divides_safely(self.function, a, b)
        {
            let pin = if self.pins_arithmetic() {
                self.pin_function("pin", ty)
            } else {
                String::new()
            };
            self.helper("divide", || floats::divide_function(&pin));
            return format!("divide({left}, {right})");
        }
        self.arithmetic(op, ty, &left, &right)
    }

    pub(super) fn arithmetic(&mut self, op: BinOp, ty: Type, a: &str, b: &str) -> String {
        let unsigned = type_name(ty);
        let signed = signed_name(ty);
        let signed_a = reinterpret(a, unsigned, signed);
        let signed_b = reinterpret(b, unsigned, signed);
        let back = |result: String| reinterpret(&result, signed, unsigned);
        let operator = match op {
            BinOp::UMulHigh => return format!("u32((u64({a}) * u64({b})) >> 32u)"),
            BinOp::SMulHigh => {
                return format!("u32(bitcast<u64>(i64({signed_a}) * i64({signed_b})) >> 32u)");
            }
            BinOp::SDiv => return back(format!("{signed_a} / {signed_b}")),
            BinOp::SRem => return back(format!("{signed_a} % {signed_b}")),
            BinOp::SShr => return back(format!("{signed_a} >> {b}")),
            BinOp::SMin => return back(format!("min({signed_a}, {signed_b})")),
            BinOp::SMax => return back(format!("max({signed_a}, {signed_b})")),
            BinOp::UMin | BinOp::FMin => return format!("min({a}, {b})"),
            BinOp::UMax | BinOp::FMax => return format!("max({a}, {b})"),
            BinOp::Add | BinOp::FAdd => "+",
            BinOp::Sub | BinOp::FSub => "-",
            BinOp::Mul | BinOp::FMul => "*",
            BinOp::UDiv | BinOp::FDiv => "/",
            BinOp::URem => "%",
            BinOp::And => "&",
            BinOp::Or => "|",
            BinOp::Xor if ty == Type::Bool => "!=",
            BinOp::Xor => "^",
            BinOp::Shl => "<<",
            BinOp::UShr => ">>",
        };
        format!("{a} {operator} {b}")
    }

    fn compare(&mut self, cmp: Cmp, a: Value, b: Value) -> String {
        let ty = self.function.ty(a);
        if ty.is_float() && !self.profile.earned(Form::Comparisons) {
            return self.compare_safely(cmp, a, b);
        }
        let mut left = self.first(a, &[b]);
        let mut right = self.value(b);
        if ty.is_float() && a == b && cmp != Cmp::FLt {
            // This is the test for NaN, which a driver may take to be true.
            let infinity = if ty == Type::F32 {
                f32::INFINITY.to_bits().into()
            } else {
                f64::INFINITY.to_bits()
            };
            return format!("abs({left}) <= {}", self.opaque_bits(ty, infinity));
        }
        let exact = ty.is_float() && !self.function.fast_math;
        let chosen = self.choices.contains(&a) && self.choices.contains(&b) && !self.is_constant(a);
        // NVIDIA's driver takes a signed comparison to settle the unsigned one of the same
        // operands.
        let signed = ty == Type::I32
            && matches!(cmp, Cmp::SLt | Cmp::SLe)
            && !self.is_constant(a)
            && !self.is_constant(b);
        // It also fails to compile two comparisons of one 64-bit pair that make a three-way result.
        let again = ty == Type::I64
            && *self
                .compared
                .entry([a.min(b), a.max(b)])
                .or_insert((cmp, a))
                != (cmp, a);
        let hide_a = exact && self.is_constant(a);
        let hide_b = signed || again || (exact && (chosen || self.is_constant(b)));
        // It takes `min(x, y) == x` to be false for zeros of unlike sign.
        let is_limit = |value| {
            matches!(
                self.function.op(value),
                Op::Binary(BinOp::FMin | BinOp::FMax, ..) | Op::Select(..)
            )
        };
        if cmp == Cmp::FEq && (is_limit(a) || is_limit(b)) {
            return self.compare_safely(cmp, a, b);
        }
        left = if hide_a { self.opaque(a) } else { left };
        right = if hide_b { self.opaque(b) } else { right };
        if matches!(cmp, Cmp::SLt | Cmp::SLe) {
            [left, right] =
                [left, right].map(|operand| reinterpret(&operand, type_name(ty), signed_name(ty)));
        }
        format!("{left} {} {right}", comparison_operator(cmp))
    }

    /// Compares floats for a compiler that believes that there is no NaN.
    fn compare_safely(&mut self, cmp: Cmp, a: Value, b: Value) -> String {
        let ty = self.function.ty(a);
        let is_number = self.pin_function("is_number", ty);
        let [left, right] = [a, b].map(|operand| self.value(operand));
        if a == b && cmp != Cmp::FLt {
            return format!("{is_number}({left})");
        }
        let mut test = format!(
            "({} {} {})",
            self.pin(&left, ty),
            comparison_operator(cmp),
            self.pin(&right, ty)
        );
        for (operand, text) in [(a, left), (b, right)] {
            if self
                .bits(operand)
                .is_none_or(|bits| eval::float(ty, bits).is_nan())
            {
                test += &format!(" & {is_number}({text})");
            }
        }
        test
    }

    fn convert(&mut self, conversion: Conversion, a: Value, to: Type) -> String {
        let from = self.function.ty(a);
        let a = if conversion == Conversion::Bitcast {
            self.first(a, &[])
        } else {
            self.operand(a)
        };
        let name = type_name(to);
        let signed = reinterpret(&a, type_name(from), signed_name(from));
        match conversion {
            Conversion::HalfToFloat | Conversion::FloatToHalf => {
                unreachable!("a GPU's dialect has no halves")
            }
            Conversion::Bitcast => self.bitcast(&a, from, to),
            Conversion::SignExtend => format!("bitcast<u64>(i64({signed}))"),
            Conversion::SignedToFloat => format!("{name}({signed})"),
            Conversion::FloatToSigned | Conversion::FloatToUnsigned
                if (from, to) == (Type::F32, Type::I64) =>
            {
                self.truncate_f32(&a)
            }
            Conversion::FloatResize if to == Type::F64 => self.widen_f32(&a),
            // NVIDIA's driver makes `x as u64 as u32` into `x as u32`, which saturates. A shift
            // comes between them.
            Conversion::FloatToSigned | Conversion::FloatToUnsigned if to == Type::I64 => {
                let integer = if conversion == Conversion::FloatToSigned {
                    "i64"
                } else {
                    name
                };
                format!(
                    "{} >> {}",
                    reinterpret(&format!("{integer}({a})"), integer, name),
                    self.param(Quantity::Zero)
                )
            }
            Conversion::FloatToSigned => format!("bitcast<{name}>({}({a}))", signed_name(to)),
            Conversion::ZeroExtend
            | Conversion::Truncate
            | Conversion::UnsignedToFloat
            | Conversion::FloatToUnsigned
            | Conversion::FloatResize => format!("{name}({a})"),
        }
    }
}

fn comparison_operator(cmp: Cmp) -> &'static str {
    match cmp {
        Cmp::Eq | Cmp::FEq => "==",
        Cmp::Ne => "!=",
        Cmp::ULt | Cmp::SLt | Cmp::FLt => "<",
        Cmp::ULe | Cmp::SLe | Cmp::FLe => "<=",
    }
}

fn signed_name(ty: Type) -> &'static str {
    if ty.bits() == 64 { "i64" } else { "i32" }
}
