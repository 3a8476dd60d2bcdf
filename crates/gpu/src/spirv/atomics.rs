//! Atomic operations and barriers.

use super::{
    Expr,
    builder::FunctionBuilder,
    source::{Id, Instruction, Operation, spelled},
};
use ambidex_core::Result;
use naga::{
    AddressSpace, AtomicFunction, Barrier, BinaryOperator, Block, Expression, PredeclaredType,
    Scalar, ScalarKind, Statement, TypeInner,
};
use spirv::{MemorySemantics, Op, Scope};

impl FunctionBuilder<'_, '_> {
    /// Translates a barrier or an atomic store, if this is one.
    pub(super) fn ordering_statement(&mut self, instruction: Instruction<'_>) -> Result<bool> {
        let word = |index| instruction.word(index);
        match instruction.op {
            Op::ControlBarrier => {
                let memory = self.ordered_memory(word(2)?)?;
                let scope = self.translator.bits(word(0)?)? as u32;
                let waiting = match Scope::from_u32(scope) {
                    Some(Scope::Workgroup) => Barrier::WORK_GROUP,
                    Some(Scope::Subgroup) => Barrier::SUB_GROUP,
                    _ => {
                        return Err(unsupported!(
                            "an OpControlBarrier of scope {}",
                            spelled(scope, Scope::from_u32)
                        ));
                    }
                };
                self.push(Statement::ControlBarrier(waiting | memory));
            }
            Op::MemoryBarrier => {
                let memory = self.ordered_memory(word(1)?)?;
                self.fence(memory);
            }
            Op::AtomicStore => {
                let place = self.place(word(0)?)?;
                let value = self.value(word(3)?)?;
                let memory = self.memory_around_atomic(word(2)?)?;
                self.fence(memory);
                self.write(&place, value)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn semantics(&mut self, id: Id) -> Result<MemorySemantics> {
        Ok(MemorySemantics::from_bits_truncate(
            self.translator.bits(id)? as u32,
        ))
    }

    fn ordered_memory(&mut self, semantics: Id) -> Result<Barrier> {
        let semantics = self.semantics(semantics)?;
        let mut memory = Barrier::empty();
        memory.set(
            Barrier::STORAGE,
            semantics.contains(MemorySemantics::UNIFORM_MEMORY),
        );
        memory.set(
            Barrier::WORK_GROUP,
            semantics.contains(MemorySemantics::WORKGROUP_MEMORY),
        );
        memory.set(
            Barrier::TEXTURE,
            semantics.contains(MemorySemantics::IMAGE_MEMORY),
        );
        Ok(memory)
    }

    /// naga's atomics are relaxed, so one that is not gets fences.
    fn memory_around_atomic(&mut self, semantics: Id) -> Result<Barrier> {
        let orders = MemorySemantics::ACQUIRE
            | MemorySemantics::RELEASE
            | MemorySemantics::ACQUIRE_RELEASE
            | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        let is_relaxed = !self.semantics(semantics)?.intersects(orders);
        Ok(if is_relaxed {
            Barrier::empty()
        } else {
            Barrier::STORAGE | Barrier::WORK_GROUP
        })
    }

    fn fence(&mut self, memory: Barrier) {
        if !memory.is_empty() {
            self.push(Statement::MemoryBarrier(memory));
        }
    }

    pub(super) fn atomic(&mut self, operation: Operation<'_>) -> Result<Expr> {
        let pointer = self.place(operation.operand(0)?)?.pointer;
        let memory = self.memory_around_atomic(operation.operand(2)?)?;
        self.fence(memory);
        let old = if operation.op == Op::AtomicLoad {
            self.load(pointer)?
        } else {
            self.update(operation, pointer)?
        };
        self.fence(memory);
        Ok(old)
    }

    fn update(&mut self, operation: Operation<'_>, pointer: Expr) -> Result<Expr> {
        let op = operation.op;
        let ty = self.translator.ty(operation.ty)?;
        let scalar = self.scalar_in(ty)?;
        let in_workgroup = matches!(
            self.inner(pointer),
            TypeInner::Pointer {
                space: AddressSpace::WorkGroup,
                ..
            }
        );
        if scalar.width == 2
            || (scalar.kind == ScalarKind::Float && (scalar != Scalar::F32 || in_workgroup))
        {
            return Err(unsupported!(
                "Op{op:?} on 16 bits, on 64-bit floats or on floats in workgroup memory"
            ));
        }
        let fun = match (op, scalar.kind) {
            (Op::AtomicIAdd | Op::AtomicIIncrement | Op::AtomicFAddEXT, _) => AtomicFunction::Add,
            (Op::AtomicISub | Op::AtomicIDecrement, _) => AtomicFunction::Subtract,
            (Op::AtomicAnd, _) => AtomicFunction::And,
            (Op::AtomicOr, _) => AtomicFunction::InclusiveOr,
            (Op::AtomicXor, _) => AtomicFunction::ExclusiveOr,
            (Op::AtomicExchange, _) => AtomicFunction::Exchange { compare: None },
            (Op::AtomicSMin, ScalarKind::Sint) | (Op::AtomicUMin, ScalarKind::Uint) => {
                AtomicFunction::Min
            }
            (Op::AtomicSMax, ScalarKind::Sint) | (Op::AtomicUMax, ScalarKind::Uint) => {
                AtomicFunction::Max
            }
            (Op::AtomicCompareExchange, _) => {
                return self.compare_exchange(operation, pointer, scalar);
            }
            _ => {
                return Err(unsupported!(
                    "Op{op:?} on a number of the kind {:?}",
                    scalar.kind
                ));
            }
        };
        let value = match op {
            Op::AtomicIIncrement | Op::AtomicIDecrement => self.literal(scalar, 1)?,
            _ => self.operand(operation, 3)?,
        };
        let old = self.result(Expression::AtomicResult {
            ty,
            comparison: false,
        })?;
        self.push(Statement::Atomic {
            pointer,
            fun,
            value,
            result: Some(old),
        });
        Ok(old)
    }

    /// naga's may fail for no reason, and SPIR-V's may not, so such a failure is tried again.
    fn compare_exchange(
        &mut self,
        operation: Operation<'_>,
        pointer: Expr,
        scalar: Scalar,
    ) -> Result<Expr> {
        let value = self.operand(operation, 4)?;
        let expected = self.operand(operation, 5)?;
        let ty = self.translator.numeric(None, scalar);
        let found = self.local(ty)?;
        let pair = PredeclaredType::AtomicCompareExchangeWeakResult(scalar);
        let pair = self.translator.module.generate_predeclared_type(pair);
        let body = self.nested(|this| {
            let result = this.result(Expression::AtomicResult {
                ty: pair,
                comparison: true,
            })?;
            let fun = AtomicFunction::Exchange {
                compare: Some(expected),
            };
            this.push(Statement::Atomic {
                pointer,
                fun,
                value,
                result: Some(result),
            });
            let old = this.part(result, 0)?;
            let exchanged = this.part(result, 1)?;
            this.store(found, old);
            let differs = this.binary(BinaryOperator::NotEqual, old, expected)?;
            let condition = this.binary(BinaryOperator::InclusiveOr, exchanged, differs)?;
            this.push(Statement::If {
                condition,
                accept: Block::from_vec(vec![Statement::Break]),
                reject: Block::new(),
            });
            Ok(())
        })?;
        self.push(Statement::Loop {
            body,
            continuing: Block::new(),
            break_if: None,
        });
        self.load(found)
    }
}
