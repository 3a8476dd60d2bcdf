//! Rust's operators on numbers and `bool`s.

use crate::{Lowered, Lowering, Operator, Scalar, Shown, storage::value::ir_type};
use ambidex_core::ir::{self, BinOp, Cmp, MathFn, UnOp};
use ambidex_syntax::Comparison;

pub(crate) type Typed = (Scalar, ir::Value);

impl Lowering {
    pub(crate) fn arithmetic(
        &mut self,
        op: Operator,
        (scalar, a): Typed,
        right: Typed,
    ) -> Lowered<ir::Value> {
        let b = right.1;
        let (integer, float) = match op {
            Operator::Shl | Operator::Shr => return self.shift(op, (scalar, a), right),
            _ if scalar != right.0 => {
                return self.fail("the operands of this operator have different types");
            }
            Operator::Div | Operator::Rem if !scalar.is_float() => {
                return self.divide(op, scalar, a, b);
            }
            Operator::BitAnd => return Ok(self.ir.binary(BinOp::And, a, b)),
            Operator::BitOr => return Ok(self.ir.binary(BinOp::Or, a, b)),
            Operator::BitXor => return Ok(self.ir.binary(BinOp::Xor, a, b)),
            Operator::Div => return Ok(self.ir.binary(BinOp::FDiv, a, b)),
            Operator::Rem => return Ok(self.ir.math(MathFn::Rem, a, Some(b))),
            Operator::Add => (BinOp::Add, BinOp::FAdd),
            Operator::Sub => (BinOp::Sub, BinOp::FSub),
            Operator::Mul => (BinOp::Mul, BinOp::FMul),
            _ => return self.fail(format!("numbers have no `{}` in a kernel", op.method())),
        };
        if scalar.is_float() {
            return Ok(self.ir.binary(float, a, b));
        }
        if self.is_debug() {
            let fits = self.fits(integer, scalar, a, b);
            let (verb, sign) = match integer {
                BinOp::Add => ("add", '+'),
                BinOp::Sub => ("subtract", '-'),
                _ => ("multiply", '*'),
            };
            self.check_operands(fits, [(scalar, a), right], move |a, b| {
                format!("attempt to {verb} with overflow: {a} {sign} {b}")
            })?;
        }
        Ok(self.wrapping(integer, scalar, a, b))
    }

    fn check_operands(
        &mut self,
        ok: ir::Value,
        [a, b]: [Typed; 2],
        message: impl Fn(Shown, Shown) -> String + Send + Sync + 'static,
    ) -> Lowered<()> {
        self.check(ok, &[a.1, b.1], move |bits| {
            message(Shown::scalar(a.0, bits[0]), Shown::scalar(b.0, bits[1]))
        })
    }

    pub(crate) fn wrapping(
        &mut self,
        op: BinOp,
        scalar: Scalar,
        a: ir::Value,
        b: ir::Value,
    ) -> ir::Value {
        let result = self.ir.binary(op, a, b);
        self.wrap(scalar, result)
    }

    /// Whether `Add`, `Sub` or `Mul` gives the true result.
    pub(crate) fn fits(
        &mut self,
        op: BinOp,
        scalar: Scalar,
        a: ir::Value,
        b: ir::Value,
    ) -> ir::Value {
        let result = self.ir.binary(op, a, b);
        if scalar.bits() < 32 {
            let wrapped = self.wrap(scalar, result);
            return self.ir.compare(Cmp::Eq, result, wrapped);
        }
        match (op, scalar.is_signed()) {
            (BinOp::Add, false) => self.ir.compare(Cmp::ULe, a, result),
            (BinOp::Sub, false) => self.ir.compare(Cmp::ULe, b, a),
            (BinOp::Add | BinOp::Sub, true) => {
                let negative = self.ir.compare_const(Cmp::SLt, b, 0);
                let (low, high) = if op == BinOp::Add {
                    (a, result)
                } else {
                    (result, a)
                };
                let as_if_positive = self.ir.compare(Cmp::SLe, low, high);
                self.ir.binary(BinOp::Xor, negative, as_if_positive)
            }
            (_, signed) => {
                let high = self.multiply_high(scalar, a, b);
                let sign = if signed {
                    self.ir
                        .binary_const(BinOp::SShr, result, (scalar.bits() - 1).into())
                } else {
                    self.integer(scalar, 0)
                };
                self.ir.compare(Cmp::Eq, high, sign)
            }
        }
    }

    pub(crate) fn multiply_high(
        &mut self,
        scalar: Scalar,
        a: ir::Value,
        b: ir::Value,
    ) -> ir::Value {
        let signed = scalar.is_signed();
        if scalar.bits() >= 32 {
            return self.ir.binary(
                if signed {
                    BinOp::SMulHigh
                } else {
                    BinOp::UMulHigh
                },
                a,
                b,
            );
        }
        let product = self.ir.binary(BinOp::Mul, a, b);
        self.ir.binary_const(
            if signed { BinOp::SShr } else { BinOp::UShr },
            product,
            scalar.bits().into(),
        )
    }

    fn divide(
        &mut self,
        op: Operator,
        scalar: Scalar,
        a: ir::Value,
        b: ir::Value,
    ) -> Lowered<ir::Value> {
        let (by_zero, overflow, sign, signed, unsigned) = match op {
            Operator::Div => ("divide by zero", "divide", '/', BinOp::SDiv, BinOp::UDiv),
            _ => (
                "calculate the remainder with a divisor of zero",
                "calculate the remainder",
                '%',
                BinOp::SRem,
                BinOp::URem,
            ),
        };
        let operands = [(scalar, a), (scalar, b)];
        let nonzero = self.ir.compare_const(Cmp::Ne, b, 0);
        self.check_operands(nonzero, operands, move |a, b| {
            format!("attempt to {by_zero}: {a} {sign} {b}")
        })?;
        if !scalar.is_signed() {
            return Ok(self.ir.binary(unsigned, a, b));
        }
        let (not_min, not_minus_one) = (
            self.ir.compare_const(Cmp::Ne, a, scalar.min() as u64),
            self.ir.compare_const(Cmp::Ne, b, u64::MAX),
        );
        let fits = self.ir.binary(BinOp::Or, not_min, not_minus_one);
        self.check_operands(fits, operands, move |a, b| {
            format!("attempt to {overflow} with overflow: {a} {sign} {b}")
        })?;
        Ok(self.ir.binary(signed, a, b))
    }

    fn shift(&mut self, op: Operator, (scalar, a): Typed, count: Typed) -> Lowered<ir::Value> {
        if self.is_debug() {
            let (side, sign) = if op == Operator::Shl {
                ("left", "<<")
            } else {
                ("right", ">>")
            };
            let fits = self
                .ir
                .compare_const(Cmp::ULt, count.1, scalar.bits().into());
            self.check_operands(fits, [(scalar, a), count], move |a, b| {
                format!("attempt to shift {side} with overflow: {a} {sign} {b}")
            })?;
        }
        let masked = self
            .ir
            .binary_const(BinOp::And, count.1, (scalar.bits() - 1).into());
        let [from, to] = [count.0, scalar].map(|scalar| {
            if scalar.bits() == 64 {
                Scalar::U64
            } else {
                Scalar::U32
            }
        });
        let count = self.cast(from, masked, to);
        Ok(match op {
            Operator::Shl => self.wrapping(BinOp::Shl, scalar, a, count),
            _ => self.ir.binary(
                if scalar.is_signed() {
                    BinOp::SShr
                } else {
                    BinOp::UShr
                },
                a,
                count,
            ),
        })
    }

    pub(crate) fn unary_arithmetic(
        &mut self,
        op: Operator,
        (scalar, a): Typed,
    ) -> Lowered<ir::Value> {
        if op == Operator::Not {
            return Ok(match scalar {
                Scalar::U8 | Scalar::U16 => {
                    self.ir.binary_const(BinOp::Xor, a, scalar.max() as u64)
                }
                _ => self.ir.unary(UnOp::Not, a),
            });
        }
        if scalar.is_float() {
            return Ok(self.ir.unary(UnOp::FNeg, a));
        }
        if self.is_debug() {
            let fits = self.ir.compare_const(Cmp::Ne, a, scalar.min() as u64);
            self.check(fits, &[a], move |bits| {
                format!(
                    "attempt to negate with overflow: -({})",
                    Shown::scalar(scalar, bits[0])
                )
            })?;
        }
        let zero = self.ir.constant(ir_type(scalar), 0);
        Ok(self.wrapping(BinOp::Sub, scalar, zero, a))
    }

    pub(crate) fn compare_scalars(
        &mut self,
        op: Comparison,
        scalar: Scalar,
        a: ir::Value,
        b: ir::Value,
    ) -> ir::Value {
        if scalar == Scalar::Bool {
            if let Comparison::Eq | Comparison::Ne = op {
                let differ = self.ir.binary(BinOp::Xor, a, b);
                return if op == Comparison::Ne {
                    differ
                } else {
                    self.ir.unary(UnOp::Not, differ)
                };
            }
            let [a, b] = [a, b].map(|value| self.cast(scalar, value, Scalar::U32));
            return self.compare_scalars(op, Scalar::U32, a, b);
        }
        let [equal, less, at_most] = match scalar {
            _ if scalar.is_float() => [Cmp::FEq, Cmp::FLt, Cmp::FLe],
            _ if scalar.is_signed() => [Cmp::Eq, Cmp::SLt, Cmp::SLe],
            _ => [Cmp::Eq, Cmp::ULt, Cmp::ULe],
        };
        match op {
            Comparison::Eq => self.ir.compare(equal, a, b),
            Comparison::Ne if scalar.is_float() => {
                let equal = self.ir.compare(equal, a, b);
                self.ir.unary(UnOp::Not, equal)
            }
            Comparison::Ne => self.ir.compare(Cmp::Ne, a, b),
            Comparison::Lt => self.ir.compare(less, a, b),
            Comparison::Le => self.ir.compare(at_most, a, b),
            Comparison::Gt => self.ir.compare(less, b, a),
            Comparison::Ge => self.ir.compare(at_most, b, a),
        }
    }
}
