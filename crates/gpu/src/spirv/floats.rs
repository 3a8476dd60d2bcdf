//! Operations on floats.

use super::{Expr, builder::FunctionBuilder, source::Operation};
use ambidex_core::Result;
use naga::{
    BinaryOperator::{self, *},
    MathFunction, Scalar, ScalarKind, TypeInner, UnaryOperator, VectorSize,
};
use spirv::{Decoration, Op};

/// The operator for a comparison, and whether the result is true when an operand is NaN.
fn comparison(op: Op) -> Option<(BinaryOperator, bool)> {
    Some(match op {
        Op::FOrdEqual => (Equal, false),
        Op::FOrdNotEqual => (NotEqual, false),
        Op::FOrdLessThan => (Less, false),
        Op::FOrdLessThanEqual => (LessEqual, false),
        Op::FOrdGreaterThan => (Greater, false),
        Op::FOrdGreaterThanEqual => (GreaterEqual, false),
        Op::FUnordEqual => (Equal, true),
        Op::FUnordNotEqual => (NotEqual, true),
        Op::FUnordLessThan => (Less, true),
        Op::FUnordLessThanEqual => (LessEqual, true),
        Op::FUnordGreaterThan => (Greater, true),
        Op::FUnordGreaterThanEqual => (GreaterEqual, true),
        _ => return None,
    })
}

impl FunctionBuilder<'_, '_> {
    pub(super) fn float_operation(&mut self, operation: Operation<'_>) -> Result<Option<Expr>> {
        let op = operation.op;
        let first = |this: &mut Self| this.operand(operation, 0);
        let value = match op {
            _ if let Some((operator, unordered)) = comparison(op) => {
                self.compare(operation, operator, unordered)?
            }
            Op::FAdd
            | Op::FSub
            | Op::FMul
            | Op::FDiv
            | Op::FRem
            | Op::FMod
            | Op::Dot
            | Op::OuterProduct
            | Op::VectorTimesScalar
            | Op::MatrixTimesScalar
            | Op::VectorTimesMatrix
            | Op::MatrixTimesVector
            | Op::MatrixTimesMatrix => self.float_binary(operation)?,
            Op::FNegate => {
                let value = first(self)?;
                self.unary(UnaryOperator::Negate, value)?
            }
            Op::Transpose | Op::QuantizeToF16 => {
                let fun = if op == Op::Transpose {
                    MathFunction::Transpose
                } else {
                    MathFunction::QuantizeToF16
                };
                let value = first(self)?;
                self.math(fun, &[value])?
            }
            Op::IsNan | Op::IsInf => {
                let value = first(self)?;
                self.compare_with_infinity(if op == Op::IsNan { Greater } else { Equal }, value)?
            }
            Op::ConvertFToU | Op::ConvertFToS | Op::FConvert => {
                let kind = match op {
                    Op::ConvertFToU => ScalarKind::Uint,
                    Op::ConvertFToS => ScalarKind::Sint,
                    _ => ScalarKind::Float,
                };
                let value = first(self)?;
                self.resize(value, operation, kind)?
            }
            Op::ConvertUToF | Op::ConvertSToF => {
                let kind = if op == Op::ConvertSToF {
                    ScalarKind::Sint
                } else {
                    ScalarKind::Uint
                };
                let value = self.integer(operation.operand(0)?, kind)?;
                self.resize(value, operation, ScalarKind::Float)?
            }
            _ => return Ok(None),
        };
        Ok(Some(value))
    }

    fn compare(
        &mut self,
        operation: Operation<'_>,
        operator: BinaryOperator,
        unordered: bool,
    ) -> Result<Expr> {
        let left = self.operand(operation, 0)?;
        let right = self.operand(operation, 1)?;
        let compared = self.binary(operator, left, right)?;
        // naga's `!=` is ordered on some back ends, and unordered on others.
        if !unordered && operator != NotEqual {
            return Ok(compared);
        }
        let left_is_nan = self.is_nan(left)?;
        let right_is_nan = self.is_nan(right)?;
        let either_is_nan = self.binary(InclusiveOr, left_is_nan, right_is_nan)?;
        let if_nan = self.like(compared, unordered.into())?;
        self.select(either_is_nan, if_nan, compared)
    }

    pub(super) fn is_nan(&mut self, value: Expr) -> Result<Expr> {
        self.compare_with_infinity(Greater, value)
    }

    /// Compares the bits of a magnitude, since a driver may assume that no float is NaN or
    /// infinite.
    fn compare_with_infinity(&mut self, operator: BinaryOperator, value: Expr) -> Result<Expr> {
        let (lanes, scalar) = self.numeric(value)?;
        let (bits, infinity) = if scalar == Scalar::F64 {
            let high_words = self.each_lane(value, |this, lane| {
                let words = this.bitcast(lane, Some(VectorSize::Bi), Scalar::U32)?;
                let low = this.part(words, 0)?;
                let high = this.part(words, 1)?;
                let one = this.word(1)?;
                let any_low_bit = this.math(MathFunction::Min, &[low, one])?;
                this.binary(InclusiveOr, high, any_low_bit)
            })?;
            (high_words, f64::INFINITY.to_bits() >> 32)
        } else {
            let single = self.convert(value, Scalar::F32)?;
            (
                self.bitcast(single, lanes, Scalar::U32)?,
                f32::INFINITY.to_bits().into(),
            )
        };
        // A compiler would know the idiom, and make it a test of floats again.
        let bits = self.hide(bits)?;
        let magnitude = self.with_constant(And, bits, 0x7fff_ffff)?;
        self.with_constant(operator, magnitude, infinity)
    }

    pub(super) fn is_precise(&self, operation: Operation<'_>) -> bool {
        let source = &self.translator.source;
        // glslang leaves the mark off a `precise` dot product, and any may be computed as if it had
        // one.
        source.has(operation.id, None, Decoration::NoContraction)
            || (operation.op == Op::Dot && source.has_precise)
    }

    /// The same value, but a driver cannot tell, so it neither fuses nor rearranges the operations
    /// on either side. That stands in for `NoContraction`, which naga cannot pass on.
    pub(super) fn hide(&mut self, value: Expr) -> Result<Expr> {
        self.hide_by(InclusiveOr, value)
    }

    fn hide_by(&mut self, operator: BinaryOperator, value: Expr) -> Result<Expr> {
        let (lanes, scalar) = self.numeric(value)?;
        let word_lanes = match (scalar, lanes) {
            (Scalar::F16, _) => {
                let single = self.convert(value, Scalar::F32)?;
                let hidden = self.hide_by(operator, single)?;
                return self.convert(hidden, scalar);
            }
            (Scalar::F64, Some(_)) => {
                return self.each_lane(value, |this, lane| this.hide_by(operator, lane));
            }
            (Scalar::F64, None) => Some(VectorSize::Bi),
            _ => lanes,
        };
        let words = self.bitcast(value, word_lanes, Scalar::U32)?;
        let zero = self.hidden_zero()?;
        let zeros = self.splat(zero, word_lanes)?;
        let same = self.binary(operator, words, zeros)?;
        self.bitcast(same, lanes, scalar)
    }

    fn arithmetic(
        &mut self,
        operator: BinaryOperator,
        left: Expr,
        right: Expr,
        precise: bool,
    ) -> Result<Expr> {
        if !precise {
            return self.binary(operator, left, right);
        }
        let left = self.hide(left)?;
        // In another way, so that `x - x` is not seen to be zero.
        let right = self.hide_by(Add, right)?;
        let result = self.binary(operator, left, right)?;
        self.hide(result)
    }

    fn float_binary(&mut self, operation: Operation<'_>) -> Result<Expr> {
        let precise = self.is_precise(operation);
        let left = self.operand(operation, 0)?;
        let right = self.operand(operation, 1)?;
        match operation.op {
            Op::FAdd => self.arithmetic(Add, left, right, precise),
            Op::FSub => self.arithmetic(Subtract, left, right, precise),
            Op::FMul | Op::VectorTimesScalar => self.arithmetic(Multiply, left, right, precise),
            Op::FDiv => self.arithmetic(Divide, left, right, precise),
            Op::FRem => self.arithmetic(Modulo, left, right, precise),
            // Vulkan defines its precision by this formula.
            Op::FMod => {
                let quotient = self.arithmetic(Divide, left, right, precise)?;
                let whole = self.math(MathFunction::Floor, &[quotient])?;
                let multiple = self.arithmetic(Multiply, right, whole, precise)?;
                self.arithmetic(Subtract, left, multiple, precise)
            }
            Op::OuterProduct => self.each_part(operation, right, |this, lane| {
                this.arithmetic(Multiply, left, lane, precise)
            }),
            Op::Dot if !precise => self.math(MathFunction::Dot, &[left, right]),
            _ if !precise => self.binary(Multiply, left, right),
            Op::MatrixTimesScalar => self.each_part(operation, left, |this, column| {
                this.arithmetic(Multiply, column, right, true)
            }),
            _ if matches!(self.inner(right), TypeInner::Matrix { .. }) => {
                self.each_part(operation, right, |this, column| {
                    this.precise_sum_of_products(left, column)
                })
            }
            _ => self.precise_sum_of_products(left, right),
        }
    }

    /// The operation's result, with one part for each of `composite`.
    fn each_part(
        &mut self,
        operation: Operation<'_>,
        composite: Expr,
        map: impl Fn(&mut Self, Expr) -> Result<Expr>,
    ) -> Result<Expr> {
        let parts = self
            .parts(composite)?
            .into_iter()
            .map(|part| map(self, part))
            .collect::<Result<_>>()?;
        let ty = self.translator.ty(operation.ty)?;
        self.compose(ty, parts)
    }

    /// The lanes of a vector, or the columns of a matrix, weighted and added up.
    fn precise_sum_of_products(&mut self, terms: Expr, weights: Expr) -> Result<Expr> {
        let mut sum = None;
        for (term, weight) in self.parts(terms)?.into_iter().zip(self.parts(weights)?) {
            let product = self.arithmetic(Multiply, term, weight, true)?;
            sum = Some(sum.map_or(Ok(product), |sum| self.arithmetic(Add, sum, product, true))?);
        }
        Ok(sum.expect("a composite has parts"))
    }
}
