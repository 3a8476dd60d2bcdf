//! Rust's operators on numbers and `bool`s.

use crate::{Emitter, Lowered, Operator, Scalar, Shown, storage::value::ir_type};
use ambidex_core::ir::{self, BinOp, Cmp, MathFn, UnOp};
use ambidex_syntax::Comparison;

/// A value, with the Rust type that the IR does not keep.
pub(crate) type Typed = (Scalar, ir::Value);

impl Emitter {
    pub(crate) fn arithmetic(
        &mut self,
        op: Operator,
        (scalar, a): Typed,
        right: Typed,
    ) -> Lowered<ir::Value> {
        let (right_type, b) = right;
        let (integer, float) = match op {
            Operator::Shl | Operator::Shr => return self.shift(op, (scalar, a), right),
            _ if scalar != right_type => {
                return self.fail("the operands of this operator have different types");
            }
            Operator::Div | Operator::Rem if !scalar.is_float() => {
                return self.divide(op, scalar, a, b);
            }
            Operator::BitAnd => return Ok(self.binary(BinOp::And, a, b)),
            Operator::BitOr => return Ok(self.binary(BinOp::Or, a, b)),
            Operator::BitXor => return Ok(self.binary(BinOp::Xor, a, b)),
            Operator::Div => return Ok(self.binary(BinOp::FDiv, a, b)),
            Operator::Rem => return Ok(self.math(MathFn::Rem, a, Some(b))),
            Operator::Add => (BinOp::Add, BinOp::FAdd),
            Operator::Sub => (BinOp::Sub, BinOp::FSub),
            Operator::Mul => (BinOp::Mul, BinOp::FMul),
            _ => return self.fail(format!("numbers have no `{}` in a kernel", op.method())),
        };
        if scalar.is_float() {
            return Ok(self.binary(float, a, b));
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
        [(a_type, a), (b_type, b)]: [Typed; 2],
        message: impl Fn(Shown, Shown) -> String + Send + Sync + 'static,
    ) -> Lowered<()> {
        self.check(ok, &[a, b], move |bits| {
            message(
                Shown::scalar(a_type, bits[0]),
                Shown::scalar(b_type, bits[1]),
            )
        })
    }

    pub(crate) fn wrapping(
        &mut self,
        op: BinOp,
        scalar: Scalar,
        a: ir::Value,
        b: ir::Value,
    ) -> ir::Value {
        let result = self.binary(op, a, b);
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
        let result = self.binary(op, a, b);
        // A narrow integer's true result is still there, in the 32 bits that hold it.
        if scalar.bits() < 32 {
            let wrapped = self.wrap(scalar, result);
            return self.compare(Cmp::Eq, result, wrapped);
        }
        match (op, scalar.is_signed()) {
            (BinOp::Add, false) => self.compare(Cmp::ULe, a, result),
            (BinOp::Sub, false) => self.compare(Cmp::ULe, b, a),
            // The result lies on the side of `a` that the sign of `b` says, unless it has wrapped.
            (BinOp::Add | BinOp::Sub, true) => {
                let negative = self.compare_const(Cmp::SLt, b, 0);
                let (low, high) = if op == BinOp::Add {
                    (a, result)
                } else {
                    (result, a)
                };
                let as_if_positive = self.compare(Cmp::SLe, low, high);
                self.binary(BinOp::Xor, negative, as_if_positive)
            }
            // A product's high half must only extend its low half.
            (_, signed) => {
                let high = self.multiply_high(scalar, a, b);
                let sign = if signed {
                    self.binary_const(BinOp::SShr, result, (scalar.bits() - 1).into())
                } else {
                    self.integer(scalar, 0)
                };
                self.compare(Cmp::Eq, high, sign)
            }
        }
    }

    pub(crate) fn multiply_high(
        &mut self,
        scalar: Scalar,
        a: ir::Value,
        b: ir::Value,
    ) -> ir::Value {
        let is_signed = scalar.is_signed();
        if scalar.bits() >= 32 {
            let op = if is_signed {
                BinOp::SMulHigh
            } else {
                BinOp::UMulHigh
            };
            return self.binary(op, a, b);
        }
        // The whole product of two narrow integers fits in the 32 bits that hold them.
        let product = self.binary(BinOp::Mul, a, b);
        self.binary_const(shift_right(scalar), product, scalar.bits().into())
    }

    /// `/` or `%` of integers, which fault in every build.
    fn divide(
        &mut self,
        op: Operator,
        scalar: Scalar,
        a: ir::Value,
        b: ir::Value,
    ) -> Lowered<ir::Value> {
        let is_quotient = op == Operator::Div;
        let sign = if is_quotient { '/' } else { '%' };
        let operands = [(scalar, a), (scalar, b)];
        let is_nonzero = self.compare_const(Cmp::Ne, b, 0);
        self.check_operands(is_nonzero, operands, move |a, b| {
            let what = if is_quotient {
                "divide by zero"
            } else {
                "calculate the remainder with a divisor of zero"
            };
            format!("attempt to {what}: {a} {sign} {b}")
        })?;
        if !scalar.is_signed() {
            return Ok(self.binary(
                if is_quotient {
                    BinOp::UDiv
                } else {
                    BinOp::URem
                },
                a,
                b,
            ));
        }
        // Only `MIN / -1` is out of range.
        let is_not_min = self.compare_const(Cmp::Ne, a, scalar.min() as u64);
        let is_not_minus_one = self.compare_const(Cmp::Ne, b, u64::MAX);
        let fits = self.binary(BinOp::Or, is_not_min, is_not_minus_one);
        self.check_operands(fits, operands, move |a, b| {
            let what = if is_quotient {
                "divide"
            } else {
                "calculate the remainder"
            };
            format!("attempt to {what} with overflow: {a} {sign} {b}")
        })?;
        Ok(self.binary(
            if is_quotient {
                BinOp::SDiv
            } else {
                BinOp::SRem
            },
            a,
            b,
        ))
    }

    /// The count may be of any integer type.
    fn shift(
        &mut self,
        op: Operator,
        (scalar, a): Typed,
        (count_type, count): Typed,
    ) -> Lowered<ir::Value> {
        if self.is_debug() {
            let fits = self.compare_const(Cmp::ULt, count, scalar.bits().into());
            self.check_operands(
                fits,
                [(scalar, a), (count_type, count)],
                move |a, b| match op {
                    Operator::Shl => format!("attempt to shift left with overflow: {a} << {b}"),
                    _ => format!("attempt to shift right with overflow: {a} >> {b}"),
                },
            )?;
        }
        // Rust wraps the count, where the IR leaves the result open.
        let count = self.binary_const(BinOp::And, count, (scalar.bits() - 1).into());
        let count = self.cast(count_type.word(), count, scalar.word());
        Ok(match op {
            Operator::Shl => self.wrapping(BinOp::Shl, scalar, a, count),
            _ => self.binary(shift_right(scalar), a, count),
        })
    }

    pub(crate) fn unary_arithmetic(
        &mut self,
        op: Operator,
        (scalar, a): Typed,
    ) -> Lowered<ir::Value> {
        if op == Operator::Not {
            return Ok(match scalar {
                // The spare bits have to stay zero.
                Scalar::U8 | Scalar::U16 => self.binary_const(BinOp::Xor, a, scalar.max() as u64),
                _ => self.unary(UnOp::Not, a),
            });
        }
        if scalar.is_float() {
            return Ok(self.unary(UnOp::FNeg, a));
        }
        if self.is_debug() {
            let fits = self.compare_const(Cmp::Ne, a, scalar.min() as u64);
            self.check(fits, &[a], move |bits| {
                format!(
                    "attempt to negate with overflow: -({})",
                    Shown::scalar(scalar, bits[0])
                )
            })?;
        }
        let zero = self.constant(ir_type(scalar), 0);
        Ok(self.wrapping(BinOp::Sub, scalar, zero, a))
    }

    pub(crate) fn compare_scalars(
        &mut self,
        op: Comparison,
        scalar: Scalar,
        a: ir::Value,
        b: ir::Value,
    ) -> ir::Value {
        // The IR compares no `Bool`s.
        if scalar == Scalar::Bool {
            if let Comparison::Eq | Comparison::Ne = op {
                let differ = self.binary(BinOp::Xor, a, b);
                return if op == Comparison::Ne {
                    differ
                } else {
                    self.unary(UnOp::Not, differ)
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
            Comparison::Eq => self.compare(equal, a, b),
            Comparison::Ne if scalar.is_float() => {
                let equal = self.compare(equal, a, b);
                self.unary(UnOp::Not, equal)
            }
            Comparison::Ne => self.compare(Cmp::Ne, a, b),
            Comparison::Lt => self.compare(less, a, b),
            Comparison::Le => self.compare(at_most, a, b),
            Comparison::Gt => self.compare(less, b, a),
            Comparison::Ge => self.compare(at_most, b, a),
        }
    }
}

fn shift_right(scalar: Scalar) -> BinOp {
    if scalar.is_signed() {
        BinOp::SShr
    } else {
        BinOp::UShr
    }
}
