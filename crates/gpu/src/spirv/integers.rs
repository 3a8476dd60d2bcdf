//! Operations on integers and booleans.

use super::{Expr, builder::FunctionBuilder, source::Operation};
use ambidex_core::Result;
use naga::{
    BinaryOperator::{self, *},
    Expression, MathFunction, RelationalFunction, Scalar,
    ScalarKind::{self, Sint, Uint},
    UnaryOperator,
};
use spirv::Op;

/// The operator for an opcode with two integer operands, and how it reads them.
fn operator(op: Op) -> Option<(BinaryOperator, ScalarKind)> {
    Some(match op {
        Op::IAdd => (Add, Uint),
        Op::ISub => (Subtract, Uint),
        Op::IMul => (Multiply, Uint),
        Op::UDiv => (Divide, Uint),
        Op::SDiv => (Divide, Sint),
        Op::UMod => (Modulo, Uint),
        Op::SRem | Op::SMod => (Modulo, Sint),
        Op::BitwiseAnd => (And, Uint),
        Op::BitwiseOr => (InclusiveOr, Uint),
        Op::BitwiseXor => (ExclusiveOr, Uint),
        Op::ShiftLeftLogical => (ShiftLeft, Uint),
        Op::ShiftRightLogical => (ShiftRight, Uint),
        Op::ShiftRightArithmetic => (ShiftRight, Sint),
        Op::IEqual => (Equal, Uint),
        Op::INotEqual => (NotEqual, Uint),
        Op::ULessThan => (Less, Uint),
        Op::SLessThan => (Less, Sint),
        Op::ULessThanEqual => (LessEqual, Uint),
        Op::SLessThanEqual => (LessEqual, Sint),
        Op::UGreaterThan => (Greater, Uint),
        Op::SGreaterThan => (Greater, Sint),
        Op::UGreaterThanEqual => (GreaterEqual, Uint),
        Op::SGreaterThanEqual => (GreaterEqual, Sint),
        _ => return None,
    })
}

impl FunctionBuilder<'_, '_> {
    pub(super) fn integer_operation(&mut self, operation: Operation<'_>) -> Result<Option<Expr>> {
        let op = operation.op;
        let first = |this: &mut Self, kind| this.integer(operation.operand(0)?, kind);
        let value = match op {
            _ if let Some((operator, kind)) = operator(op) => {
                self.integer_binary(operation, operator, kind)?
            }
            Op::SNegate => {
                let value = first(self, Uint)?;
                let zero = self.like(value, 0)?;
                self.binary(Subtract, zero, value)?
            }
            Op::Not => {
                let value = first(self, Uint)?;
                self.unary(UnaryOperator::BitwiseNot, value)?
            }
            Op::UConvert | Op::SConvert => {
                let kind = if op == Op::SConvert { Sint } else { Uint };
                let value = first(self, kind)?;
                self.resize(value, operation, kind)?
            }
            Op::BitCount | Op::BitReverse => {
                let fun = if op == Op::BitCount {
                    MathFunction::CountOneBits
                } else {
                    MathFunction::ReverseBits
                };
                let value = first(self, Uint)?;
                let result = self.on_words(operation, fun, &[value])?;
                self.resize(result, operation, Uint)?
            }
            Op::BitFieldInsert | Op::BitFieldUExtract | Op::BitFieldSExtract => {
                self.bit_field(operation)?
            }
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                self.extended_pair(operation)?
            }
            Op::LogicalAnd => self.logical(operation, And)?,
            Op::LogicalOr => self.logical(operation, InclusiveOr)?,
            Op::LogicalEqual => self.logical(operation, Equal)?,
            Op::LogicalNotEqual => self.logical(operation, NotEqual)?,
            Op::LogicalNot => {
                let value = self.operand(operation, 0)?;
                self.unary(UnaryOperator::LogicalNot, value)?
            }
            Op::All | Op::Any => {
                let fun = if op == Op::All {
                    RelationalFunction::All
                } else {
                    RelationalFunction::Any
                };
                let argument = self.operand(operation, 0)?;
                self.add(Expression::Relational { fun, argument })?
            }
            _ => return Ok(None),
        };
        Ok(Some(value))
    }

    /// Converts to the width of the operation's result.
    pub(super) fn resize(
        &mut self,
        value: Expr,
        operation: Operation<'_>,
        kind: ScalarKind,
    ) -> Result<Expr> {
        let ty = self.translator.ty(operation.ty)?;
        self.convert(
            value,
            Scalar {
                kind,
                width: self.scalar_in(ty)?.width,
            },
        )
    }

    /// A function of bits, which drivers have only for 32 of them.
    pub(super) fn on_words(
        &mut self,
        operation: Operation<'_>,
        fun: MathFunction,
        operands: &[Expr],
    ) -> Result<Expr> {
        match self.numeric(operands[0])?.1.width {
            4 => self.math(fun, operands),
            width => Err(unsupported!(
                "Op{:?} ({fun:?}) on {} bits",
                operation.op,
                8 * width
            )),
        }
    }

    fn logical(&mut self, operation: Operation<'_>, operator: BinaryOperator) -> Result<Expr> {
        let left = self.operand(operation, 0)?;
        let right = self.operand(operation, 1)?;
        self.binary(operator, left, right)
    }

    fn integer_binary(
        &mut self,
        operation: Operation<'_>,
        operator: BinaryOperator,
        kind: ScalarKind,
    ) -> Result<Expr> {
        let left = self.integer(operation.operand(0)?, kind)?;
        let right = self.integer(operation.operand(1)?, kind)?;
        let right = match operator {
            ShiftLeft | ShiftRight => self.count(right)?,
            Divide | Modulo => self.convert(right, self.numeric(right)?.1)?,
            _ => right,
        };
        let result = self.binary(operator, left, right)?;
        if operation.op != Op::SMod {
            return Ok(result);
        }
        // The remainder has the sign of the dividend, and the modulus that of the divisor.
        let signs = self.binary(ExclusiveOr, result, right)?;
        let signs_differ = self.with_constant(Less, signs, 0)?;
        let is_not_zero = self.with_constant(NotEqual, result, 0)?;
        let wraps = self.binary(And, signs_differ, is_not_zero)?;
        let wrapped = self.binary(Add, result, right)?;
        self.select(wraps, wrapped, result)
    }

    fn bit_field(&mut self, operation: Operation<'_>) -> Result<Expr> {
        let kind = if operation.op == Op::BitFieldSExtract {
            Sint
        } else {
            Uint
        };
        let mut operands = vec![self.integer(operation.operand(0)?, kind)?];
        let mut fun = MathFunction::ExtractBits;
        if operation.op == Op::BitFieldInsert {
            operands.push(self.integer(operation.operand(1)?, kind)?);
            fun = MathFunction::InsertBits;
        }
        for _offset_then_count in 0..2 {
            let amount = self.operand(operation, operands.len())?;
            operands.push(self.count(amount)?);
        }
        self.on_words(operation, fun, &operands)
    }

    /// The operations that give a low half and a high half.
    fn extended_pair(&mut self, operation: Operation<'_>) -> Result<Expr> {
        let a = self.integer(operation.operand(0)?, Uint)?;
        let b = self.integer(operation.operand(1)?, Uint)?;
        let scalar = self.numeric(a)?.1;
        let halves = match operation.op {
            Op::IAddCarry => {
                let sum = self.binary(Add, a, b)?;
                let carry = self.binary(Less, sum, a)?;
                [sum, self.convert(carry, scalar)?]
            }
            Op::ISubBorrow => {
                let borrow = self.binary(Less, a, b)?;
                [self.binary(Subtract, a, b)?, self.convert(borrow, scalar)?]
            }
            op => [
                self.binary(Multiply, a, b)?,
                self.high_product(a, b, op == Op::SMulExtended)?,
            ],
        };
        self.pair(operation, halves)
    }

    /// The struct of two members that the operation gives.
    pub(super) fn pair(&mut self, operation: Operation<'_>, members: [Expr; 2]) -> Result<Expr> {
        let ty = self.translator.ty(operation.ty)?;
        let typed = members.into_iter().zip(self.translator.parts(ty)?);
        let members = typed
            .map(|(member, ty)| self.fit(member, ty))
            .collect::<Result<_>>()?;
        self.compose(ty, members)
    }

    /// Long multiplication, with digits of half the width.
    fn high_product(&mut self, a: Expr, b: Expr, is_signed: bool) -> Result<Expr> {
        let half = 4 * u64::from(self.numeric(a)?.1.width);
        let digits = |this: &mut Self, value| -> Result<_> {
            Ok((
                this.with_constant(ShiftRight, value, half)?,
                this.with_constant(And, value, (1 << half) - 1)?,
            ))
        };
        let multiply_add = |this: &mut Self, x, y, addend| {
            let product = this.binary(Multiply, x, y)?;
            this.binary(Add, product, addend)
        };
        let (a_high, a_low) = digits(self, a)?;
        let (b_high, b_low) = digits(self, b)?;
        let lowest = self.binary(Multiply, a_low, b_low)?;
        let (lowest_carry, _) = digits(self, lowest)?;
        let first = multiply_add(self, a_high, b_low, lowest_carry)?;
        let (first_carry, first_digit) = digits(self, first)?;
        let second = multiply_add(self, a_low, b_high, first_digit)?;
        let (second_carry, _) = digits(self, second)?;
        let carries = self.binary(Add, first_carry, second_carry)?;
        let mut high = multiply_add(self, a_high, b_high, carries)?;
        if is_signed {
            // A negative factor was read as too large by 2 to the width.
            for (factor, other) in [(a, b), (b, a)] {
                let sign = self.with_constant(ShiftRight, factor, 2 * half - 1)?;
                let excess = self.binary(Multiply, sign, other)?;
                high = self.binary(Subtract, high, excess)?;
            }
        }
        Ok(high)
    }
}
