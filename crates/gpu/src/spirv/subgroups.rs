//! Operations across a subgroup. The first operand of each is its scope, which in Vulkan is always
//! the subgroup.

use super::{
    Expr,
    builder::FunctionBuilder,
    source::{Operation, spelled},
};
use ambidex_core::Result;
use naga::{
    BallotFindBitOrder, BinaryOperator, CollectiveOperation, Direction, Expression, GatherMode,
    MathFunction, RelationalFunction, Scalar,
    ScalarKind::{self, Bool, Float, Sint, Uint},
    Statement, SubgroupOperation,
};
use spirv::{GroupOperation, Op};

/// What an arithmetic opcode does, and how it reads its operand.
fn arithmetic(op: Op) -> Option<(SubgroupOperation, ScalarKind)> {
    use SubgroupOperation::*;
    Some(match op {
        Op::GroupNonUniformIAdd => (Add, Uint),
        Op::GroupNonUniformFAdd => (Add, Float),
        Op::GroupNonUniformIMul => (Mul, Uint),
        Op::GroupNonUniformFMul => (Mul, Float),
        Op::GroupNonUniformSMin => (Min, Sint),
        Op::GroupNonUniformUMin => (Min, Uint),
        Op::GroupNonUniformFMin => (Min, Float),
        Op::GroupNonUniformSMax => (Max, Sint),
        Op::GroupNonUniformUMax => (Max, Uint),
        Op::GroupNonUniformFMax => (Max, Float),
        Op::GroupNonUniformBitwiseAnd => (And, Uint),
        Op::GroupNonUniformBitwiseOr => (Or, Uint),
        Op::GroupNonUniformBitwiseXor => (Xor, Uint),
        Op::GroupNonUniformLogicalAnd => (And, Bool),
        Op::GroupNonUniformLogicalOr => (Or, Bool),
        Op::GroupNonUniformLogicalXor => (Xor, Bool),
        _ => return None,
    })
}

impl FunctionBuilder<'_, '_> {
    pub(super) fn subgroup_operation(&mut self, operation: Operation<'_>) -> Result<Option<Expr>> {
        let op = operation.op;
        let first = |this: &mut Self| this.operand(operation, 1);
        let value = match op {
            _ if let Some((combine, kind)) = arithmetic(op) => {
                self.subgroup_arithmetic(operation, combine, kind)?
            }
            _ if let Some(mode) = self.gather_mode(operation)? => {
                let value = first(self)?;
                self.gather(mode, value)?
            }
            Op::GroupNonUniformElect => {
                let lane = self.subgroup_lane()?;
                self.equals_first(lane)?
            }
            Op::GroupNonUniformAll | Op::GroupNonUniformAny => {
                let combine = if op == Op::GroupNonUniformAll {
                    SubgroupOperation::All
                } else {
                    SubgroupOperation::Any
                };
                let vote = first(self)?;
                self.collective(combine, CollectiveOperation::Reduce, vote)?
            }
            Op::GroupNonUniformAllEqual => {
                let value = first(self)?;
                let vote = self.equals_first(value)?;
                self.collective(SubgroupOperation::All, CollectiveOperation::Reduce, vote)?
            }
            Op::GroupNonUniformBallot => {
                let predicate = Some(first(self)?);
                let result = self.result(Expression::SubgroupBallotResult)?;
                self.push(Statement::SubgroupBallot { result, predicate });
                result
            }
            Op::GroupNonUniformBallotFindLSB | Op::GroupNonUniformBallotFindMSB => {
                let lowest = op == Op::GroupNonUniformBallotFindLSB;
                let order = if lowest {
                    BallotFindBitOrder::Lsb
                } else {
                    BallotFindBitOrder::Msb
                };
                let argument = first(self)?;
                let ty = self.translator.numeric(None, Scalar::U32);
                let result = self.result(Expression::SubgroupOperationResult { ty })?;
                self.push(Statement::SubgroupBallotFindBit {
                    order,
                    argument,
                    result,
                });
                result
            }
            Op::GroupNonUniformBallotBitCount => self.ballot_bit_count(operation)?,
            _ => return Ok(None),
        };
        Ok(Some(value))
    }

    fn gather_mode(&mut self, operation: Operation<'_>) -> Result<Option<GatherMode>> {
        let mode = match operation.op {
            Op::GroupNonUniformBroadcastFirst => return Ok(Some(GatherMode::BroadcastFirst)),
            Op::GroupNonUniformQuadSwap => {
                let number = self.translator.bits(operation.operand(2)?)?;
                let direction = [Direction::X, Direction::Y, Direction::Diagonal]
                    .get(number as usize)
                    .copied();
                return Ok(Some(GatherMode::QuadSwap(
                    direction.ok_or_else(|| invalid!("a quad has no such swap"))?,
                )));
            }
            Op::GroupNonUniformQuadBroadcast => {
                let lane = self.translator.bits(operation.operand(2)?)?;
                return Ok(Some(GatherMode::QuadBroadcast(self.word(lane as u32)?)));
            }
            // naga broadcasts only from a constant lane.
            Op::GroupNonUniformBroadcast | Op::GroupNonUniformShuffle => GatherMode::Shuffle,
            Op::GroupNonUniformShuffleXor => GatherMode::ShuffleXor,
            Op::GroupNonUniformShuffleUp => GatherMode::ShuffleUp,
            Op::GroupNonUniformShuffleDown => GatherMode::ShuffleDown,
            _ => return Ok(None),
        };
        let lane = self.operand(operation, 2)?;
        Ok(Some(mode(self.count(lane)?)))
    }

    /// naga moves only numbers between lanes.
    fn as_numbers(
        &mut self,
        value: Expr,
        work: impl FnOnce(&mut Self, Expr) -> Result<Expr>,
    ) -> Result<Expr> {
        if self.numeric(value)?.1 != Scalar::BOOL {
            return work(self, value);
        }
        let numbers = self.convert(value, Scalar::U32)?;
        let result = work(self, numbers)?;
        self.convert(result, Scalar::BOOL)
    }

    fn gather(&mut self, mode: GatherMode, value: Expr) -> Result<Expr> {
        self.as_numbers(value, |this, argument| {
            let ty = this.type_of(argument);
            let result = this.result(Expression::SubgroupOperationResult { ty })?;
            this.push(Statement::SubgroupGather {
                mode,
                argument,
                result,
            });
            Ok(result)
        })
    }

    fn equals_first(&mut self, value: Expr) -> Result<Expr> {
        let first = self.gather(GatherMode::BroadcastFirst, value)?;
        let equal = self.binary(BinaryOperator::Equal, value, first)?;
        match self.numeric(equal)?.0 {
            Some(_) => self.add(Expression::Relational {
                fun: RelationalFunction::All,
                argument: equal,
            }),
            None => Ok(equal),
        }
    }

    fn collective(
        &mut self,
        op: SubgroupOperation,
        collective_op: CollectiveOperation,
        argument: Expr,
    ) -> Result<Expr> {
        let ty = self.type_of(argument);
        let result = self.result(Expression::SubgroupOperationResult { ty })?;
        self.push(Statement::SubgroupCollectiveOperation {
            op,
            collective_op,
            argument,
            result,
        });
        Ok(result)
    }

    fn subgroup_arithmetic(
        &mut self,
        operation: Operation<'_>,
        op: SubgroupOperation,
        kind: ScalarKind,
    ) -> Result<Expr> {
        let extent = extent(
            operation,
            matches!(op, SubgroupOperation::Add | SubgroupOperation::Mul),
        )?;
        let mut value = self.operand(operation, 2)?;
        if matches!(kind, Sint | Uint) {
            value = self.with_sign(value, kind)?;
        }
        self.as_numbers(value, |this, numbers| this.collective(op, extent, numbers))
    }

    /// Counts the bits of a ballot that belong to the subgroup, or to the lanes up to this one.
    fn ballot_bit_count(&mut self, operation: Operation<'_>) -> Result<Expr> {
        let ballot = self.operand(operation, 2)?;
        let bits = match extent(operation, true)? {
            CollectiveOperation::Reduce => self.subgroup_size()?,
            CollectiveOperation::ExclusiveScan => self.subgroup_lane()?,
            CollectiveOperation::InclusiveScan => {
                let lane = self.subgroup_lane()?;
                self.with_constant(BinaryOperator::Add, lane, 1)?
            }
        };
        let zero = self.word(0)?;
        let mut total = zero;
        for (start, word) in (0..).step_by(32).zip(self.lanes(ballot)?) {
            let start = self.word(start)?;
            let end = self.math(MathFunction::Max, &[bits, start])?;
            let length = self.binary(BinaryOperator::Subtract, end, start)?;
            // naga limits the length to the word.
            let kept = self.math(MathFunction::ExtractBits, &[word, zero, length])?;
            let count = self.math(MathFunction::CountOneBits, &[kept])?;
            total = self.binary(BinaryOperator::Add, total, count)?;
        }
        Ok(total)
    }
}

fn extent(operation: Operation<'_>, has_scans: bool) -> Result<CollectiveOperation> {
    let number = operation.operand(1)?;
    match GroupOperation::from_u32(number) {
        Some(GroupOperation::Reduce) => Ok(CollectiveOperation::Reduce),
        Some(GroupOperation::InclusiveScan) if has_scans => Ok(CollectiveOperation::InclusiveScan),
        Some(GroupOperation::ExclusiveScan) if has_scans => Ok(CollectiveOperation::ExclusiveScan),
        _ => Err(unsupported!(
            "Op{:?} with {}",
            operation.op,
            spelled(number, GroupOperation::from_u32)
        )),
    }
}
