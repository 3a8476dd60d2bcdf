//! Operations that make, move and take apart values of any type.

use super::{Expr, Ty, builder::FunctionBuilder, source::Operation};
use ambidex_core::Result;
use naga::{BinaryOperator, Expression, TypeInner};
use spirv::Op;

impl FunctionBuilder<'_, '_> {
    pub(super) fn composite_operation(&mut self, operation: Operation<'_>) -> Result<Option<Expr>> {
        let ty = |this: &mut Self| this.translator.ty(operation.ty);
        let value = match operation.op {
            Op::Undef | Op::ConstantNull => {
                let ty = ty(self)?;
                self.add(Expression::ZeroValue(ty))?
            }
            Op::Constant
            | Op::ConstantTrue
            | Op::ConstantFalse
            | Op::SpecConstant
            | Op::SpecConstantTrue
            | Op::SpecConstantFalse => {
                let bits = self.translator.bits(operation.id)?;
                self.literal(self.translator.source.scalar(operation.ty)?, bits)?
            }
            Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite => {
                let ty = ty(self)?;
                let mut parts = self.operands(operation.operands)?;
                if matches!(
                    self.translator.module.types[ty].inner,
                    TypeInner::Vector { .. }
                ) {
                    parts = self.all_lanes(parts)?;
                }
                self.compose(ty, parts)?
            }
            Op::CompositeExtract => {
                let composite = self.operand(operation, 0)?;
                operation
                    .operands_from(1)
                    .iter()
                    .try_fold(composite, |base, &index| self.part(base, index))?
            }
            Op::CompositeInsert => {
                let object = self.operand(operation, 0)?;
                let composite = self.operand(operation, 1)?;
                self.insert(composite, operation.operands_from(2), object)?
            }
            Op::VectorExtractDynamic => {
                let vector = self.operand(operation, 0)?;
                let index = self.operand(operation, 1)?;
                self.element(vector, index)?
            }
            Op::VectorInsertDynamic => self.insert_lane(operation)?,
            Op::VectorShuffle => {
                let vectors = self.operands(&[operation.operand(0)?, operation.operand(1)?])?;
                let lanes = self.all_lanes(vectors)?;
                // The largest index asks for an undefined lane.
                let pick = |&index: &u32| {
                    lanes
                        .get(if index == u32::MAX { 0 } else { index as usize })
                        .copied()
                };
                let picked: Option<_> = operation.operands_from(2).iter().map(pick).collect();
                self.vector(picked.ok_or_else(|| {
                    invalid!("an OpVectorShuffle picks a lane that is not there")
                })?)?
            }
            Op::CopyObject => self.operand(operation, 0)?,
            Op::CopyLogical => {
                let ty = ty(self)?;
                let value = self.operand(operation, 0)?;
                self.copy_as(value, ty)?
            }
            Op::Select => {
                let condition = self.operand(operation, 0)?;
                let accept = self.operand(operation, 1)?;
                let reject = self.operand(operation, 2)?;
                self.select_whole(condition, accept, reject)?
            }
            Op::Bitcast => {
                let ty = ty(self)?;
                let expr = self.operand(operation, 0)?;
                if self.type_of(expr) == ty {
                    expr
                } else {
                    self.add(Expression::Bitcast { expr, ty })?
                }
            }
            _ => return Ok(None),
        };
        Ok(Some(value))
    }

    fn all_lanes(&mut self, values: Vec<Expr>) -> Result<Vec<Expr>> {
        Ok(values
            .into_iter()
            .map(|value| self.lanes(value))
            .collect::<Result<Vec<_>>>()?
            .concat())
    }

    fn insert(&mut self, composite: Expr, path: &[u32], object: Expr) -> Result<Expr> {
        let Some((&index, rest)) = path.split_first() else {
            return Ok(object);
        };
        let mut parts = self.parts(composite)?;
        let part = parts
            .get_mut(index as usize)
            .ok_or_else(|| invalid!("an OpCompositeInsert is out of range"))?;
        *part = self.insert(*part, rest, object)?;
        let ty = self.type_of(composite);
        self.compose(ty, parts)
    }

    fn insert_lane(&mut self, operation: Operation<'_>) -> Result<Expr> {
        let vector = self.operand(operation, 0)?;
        let new = self.operand(operation, 1)?;
        let index = self.operand(operation, 2)?;
        let mut lanes = Vec::new();
        for (position, old) in (0..).zip(self.lanes(vector)?) {
            let is_chosen = self.with_constant(BinaryOperator::Equal, index, position)?;
            lanes.push(self.select(is_chosen, new, old)?);
        }
        self.vector(lanes)
    }

    fn copy_as(&mut self, value: Expr, ty: Ty) -> Result<Expr> {
        if self.type_of(value) == ty {
            return Ok(value);
        }
        let pairs = self
            .parts(value)?
            .into_iter()
            .zip(self.translator.parts(ty)?);
        let parts = pairs
            .map(|(part, ty)| self.copy_as(part, ty))
            .collect::<Result<_>>()?;
        self.compose(ty, parts)
    }

    /// naga selects only scalars and vectors.
    fn select_whole(&mut self, condition: Expr, accept: Expr, reject: Expr) -> Result<Expr> {
        if self.inner(accept).vector_size_and_scalar().is_some() {
            return self.select(condition, accept, reject);
        }
        let pairs = self.parts(accept)?.into_iter().zip(self.parts(reject)?);
        let parts = pairs
            .map(|(accept, reject)| self.select_whole(condition, accept, reject))
            .collect::<Result<_>>()?;
        let ty = self.type_of(accept);
        self.compose(ty, parts)
    }
}
