//! Constants, and the values of those that decide a size, a member or a scope.

use super::{
    ModuleTranslator, ParsedSpirv,
    source::{Id, Operation},
};
use crate::reflect::Override;
use ambidex_core::Result;
use naga::{Scalar, ScalarKind};
use spirv::{Decoration, Op};

fn truncated(bits: u64, scalar: Scalar) -> u64 {
    bits & (u64::MAX >> (64 - 8 * scalar.width))
}

fn sign_extended(bits: u64, scalar: Scalar) -> i64 {
    let spare = 64 - 8 * scalar.width;
    (bits << spare) as i64 >> spare
}

/// The bits of an override's value, which is known to suit its type.
fn encoded(value: f64, scalar: Scalar) -> u64 {
    match (scalar.kind, scalar.width) {
        (ScalarKind::Float, 2) => half::f16::from_f64(value).to_bits().into(),
        (ScalarKind::Float, 4) => (value as f32).to_bits().into(),
        (ScalarKind::Float, _) => value.to_bits(),
        _ => value as i128 as u64,
    }
}

impl ParsedSpirv<'_> {
    pub fn overrides(&self) -> Vec<Override> {
        let describe = |&constant: &Id| {
            let id = self.decoration(constant, None, Decoration::SpecId)?;
            let scalar = self.scalar(self.definitions[&constant].words[0]).ok()?;
            Some(Override {
                name: self.name(constant, None),
                id: Some(id),
                scalar,
            })
        };
        self.specialisation_constants
            .iter()
            .filter_map(describe)
            .collect()
    }
}

impl ModuleTranslator<'_> {
    /// The bits of a scalar constant.
    pub(super) fn bits(&mut self, id: Id) -> Result<u64> {
        if let Some(&bits) = self.scalars.get(&id) {
            return Ok(bits);
        }
        let operation = self.source.definition(id)?.operation()?;
        let scalar = self.source.scalar(operation.ty)?;
        let given = self
            .source
            .decoration(id, None, Decoration::SpecId)
            .and_then(|id| self.overrides.get(&id));
        let bits = match given {
            Some(&value) => encoded(value, scalar),
            None => self.deeper(|this| this.evaluate(operation))?,
        };
        self.scalars.insert(id, truncated(bits, scalar));
        Ok(truncated(bits, scalar))
    }

    /// The value of an integer constant, as its own type reads it.
    pub(super) fn number(&mut self, id: Id) -> Result<i128> {
        match self.scalar_of(id)?.kind {
            ScalarKind::Sint => self.signed(id).map(i128::from),
            ScalarKind::Uint => self.bits(id).map(i128::from),
            _ => Err(invalid!("%{id} is not an integer")),
        }
    }

    fn scalar_of(&self, constant: Id) -> Result<Scalar> {
        self.source
            .scalar(self.source.definition(constant)?.word(0)?)
    }

    fn signed(&mut self, id: Id) -> Result<i64> {
        Ok(sign_extended(self.bits(id)?, self.scalar_of(id)?))
    }

    fn evaluate(&mut self, operation: Operation<'_>) -> Result<u64> {
        let operand = |index| operation.operand(index);
        Ok(match operation.op {
            Op::Constant | Op::SpecConstant => {
                u64::from(operand(0)?) | u64::from(operand(1).unwrap_or(0)) << 32
            }
            Op::ConstantTrue | Op::SpecConstantTrue => 1,
            Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull | Op::Undef => 0,
            Op::UConvert => self.bits(operand(0)?)?,
            Op::SConvert => self.signed(operand(0)?)? as u64,
            Op::SNegate => self.bits(operand(0)?)?.wrapping_neg(),
            Op::Not => !self.bits(operand(0)?)?,
            Op::LogicalNot => self.bits(operand(0)?)? ^ 1,
            Op::Select => {
                let chosen = if self.bits(operand(0)?)? != 0 { 1 } else { 2 };
                self.bits(operand(chosen)?)?
            }
            Op::CompositeExtract => {
                let mut part = operand(0)?;
                for &index in operation.operands_from(1) {
                    part = self.constituent(part, index as usize)?;
                }
                self.bits(part)?
            }
            op => {
                let &[left, right] = operation.operands else {
                    return Err(unevaluated(op));
                };
                self.evaluate_binary(op, left, right)?
            }
        })
    }

    pub(super) fn constituent(&self, composite: Id, index: usize) -> Result<Id> {
        let operation = self.source.definition(composite)?.operation()?;
        match operation.op {
            Op::ConstantComposite | Op::SpecConstantComposite => operation.operand(index),
            op => Err(unevaluated(op)),
        }
    }

    /// Where SPIR-V leaves the result undefined, it is zero.
    fn evaluate_binary(&mut self, op: Op, left: Id, right: Id) -> Result<u64> {
        let a = self.bits(left)?;
        let b = self.bits(right)?;
        let signed_a = self.signed(left)?;
        let signed_b = self.signed(right)?;
        let remainder = signed_a.checked_rem(signed_b).unwrap_or(0);
        Ok(match op {
            Op::IAdd => a.wrapping_add(b),
            Op::ISub => a.wrapping_sub(b),
            Op::IMul => a.wrapping_mul(b),
            Op::UDiv => a.checked_div(b).unwrap_or(0),
            Op::UMod => a.checked_rem(b).unwrap_or(0),
            Op::SDiv => signed_a.checked_div(signed_b).unwrap_or(0) as u64,
            Op::SMod if remainder != 0 && (remainder < 0) != (signed_b < 0) => {
                (remainder + signed_b) as u64
            }
            Op::SRem | Op::SMod => remainder as u64,
            Op::ShiftLeftLogical => a.unbounded_shl(b as u32),
            Op::ShiftRightLogical => a.unbounded_shr(b as u32),
            Op::ShiftRightArithmetic => signed_a.unbounded_shr(b as u32) as u64,
            Op::BitwiseAnd | Op::LogicalAnd => a & b,
            Op::BitwiseOr | Op::LogicalOr => a | b,
            Op::BitwiseXor => a ^ b,
            Op::IEqual | Op::LogicalEqual => (a == b).into(),
            Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
            Op::ULessThan => (a < b).into(),
            Op::ULessThanEqual => (a <= b).into(),
            Op::UGreaterThan => (a > b).into(),
            Op::UGreaterThanEqual => (a >= b).into(),
            Op::SLessThan => (signed_a < signed_b).into(),
            Op::SLessThanEqual => (signed_a <= signed_b).into(),
            Op::SGreaterThan => (signed_a > signed_b).into(),
            Op::SGreaterThanEqual => (signed_a >= signed_b).into(),
            _ => return Err(unevaluated(op)),
        })
    }
}

fn unevaluated(op: Op) -> ambidex_core::Error {
    unsupported!("Op{op:?} in a constant that decides a size")
}
