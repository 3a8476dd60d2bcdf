//! Functions, their basic blocks, and the values that pass between those.

use super::{
    Expr, ModuleTranslator,
    builder::FunctionBuilder,
    flow::{BasicBlock, Merge, Terminator},
    source::{Id, Instruction, Operation, spelled},
    survey::is_atomic,
};
use ambidex_core::Result;
use naga::{
    AddressSpace, BinaryOperator, Expression, FunctionArgument, FunctionResult, Scalar, ScalarKind,
    Span, Statement, TypeInner,
};
use rustc_hash::FxHashMap;
use spirv::{Op, StorageClass};
use std::mem;

#[derive(Clone, Copy)]
pub(super) struct Value {
    expr: Expr,
    /// The basic block outside of which `expr` is not in scope.
    home: Option<Id>,
    /// The variable that carries it to other blocks.
    carrier: Option<Expr>,
}

/// The variable that each block before a phi stores to, and the phi's pairs of a value and a block.
type Phi<'a> = (Expr, &'a [u32]);

impl ModuleTranslator<'_> {
    pub(super) fn function(&mut self, id: Id) -> Result<()> {
        let source = self.source;
        source.check_decorations(id)?;
        let mut pieces = source.functions[&id].chunk_by(|_, next| next.op != Op::Label);
        let header = pieces.next().expect("it starts with its OpFunction");
        let blocks: Vec<_> = pieces
            .map(|block| Ok((block[0].word(0)?, &block[1..])))
            .collect::<Result<_>>()?;
        let first = blocks
            .first()
            .ok_or_else(|| unsupported!("an OpFunction without a body"))?
            .0;

        let mut builder = FunctionBuilder::new(self);
        builder.function.name = source.name(id, None);
        let result = header[0].word(0)?;
        if source.definition(result)?.op != Op::TypeVoid {
            builder.function.result = Some(FunctionResult {
                ty: builder.translator.ty(result)?,
                binding: None,
            });
        }
        header[1..]
            .iter()
            .try_for_each(|&parameter| builder.parameter(parameter))?;
        builder.basic_blocks(first, &blocks.into_iter().collect())?;
        builder.structure(first)?;
        let function = builder.finish();
        self.functions
            .insert(id, self.module.functions.append(function, Span::UNDEFINED));
        Ok(())
    }
}

impl<'a> FunctionBuilder<'_, 'a> {
    fn parameter(&mut self, instruction: Instruction<'_>) -> Result<()> {
        let Operation {
            op: Op::FunctionParameter,
            ty,
            id,
            ..
        } = instruction.operation()?
        else {
            return Err(invalid!("an Op{:?} is outside any block", instruction.op));
        };
        if self.translator.is_opaque(ty) {
            return self.opaque_parameter(ty, id);
        }
        let pointee = self.translator.source.pointee(ty).ok();
        let ty = match pointee {
            None => self.translator.ty(ty)?,
            Some((class, pointee)) => {
                let base = self.translator.ty(pointee)?;
                let space = match StorageClass::from_u32(class) {
                    Some(StorageClass::Function) => AddressSpace::Function,
                    Some(StorageClass::Private) => AddressSpace::Private,
                    _ => {
                        let class = spelled(class, StorageClass::from_u32);
                        return Err(unsupported!(
                            "an OpFunctionParameter that points to the storage class {class}"
                        ));
                    }
                };
                self.translator.unnamed(TypeInner::Pointer { base, space })
            }
        };
        self.function.arguments.push(FunctionArgument {
            name: None,
            ty,
            binding: None,
        });
        let argument = self.add(Expression::FunctionArgument(
            self.function.arguments.len() as u32 - 1,
        ))?;
        if pointee.is_some() {
            self.define_pointer(id, argument)
        } else {
            self.define(id, argument)
        }
    }

    /// Translates each block after one that jumps to it, and so after all those whose values it may
    /// use.
    fn basic_blocks(&mut self, first: Id, all: &FxHashMap<Id, &[Instruction<'a>]>) -> Result<()> {
        let mut phis = Vec::new();
        let mut waiting = vec![first];
        while let Some(label) = waiting.pop() {
            if self.blocks.contains_key(&label) {
                continue;
            }
            let instructions = all
                .get(&label)
                .ok_or_else(|| invalid!("a function lacks the block %{label}"))?;
            self.label = (label != first).then_some(label);
            let block = self.basic_block(instructions, &mut phis)?;
            waiting.extend(block.end.targets());
            self.blocks.insert(label, Some(block));
        }
        for (variable, sources) in phis {
            for &[value, label] in sources.as_chunks().0 {
                let Some(mut block) = self.blocks.get_mut(&label).and_then(Option::take) else {
                    continue;
                };
                self.label = Some(label);
                mem::swap(&mut self.block, &mut block.statements);
                let value = self.value(value)?;
                self.store(variable, value);
                mem::swap(&mut self.block, &mut block.statements);
                self.blocks.insert(label, Some(block));
            }
        }
        Ok(())
    }

    fn basic_block(
        &mut self,
        instructions: &[Instruction<'a>],
        phis: &mut Vec<Phi<'a>>,
    ) -> Result<BasicBlock> {
        let (last, body) = instructions
            .split_last()
            .ok_or_else(|| invalid!("a block is empty"))?;
        let mut merge = Merge::None;
        for &instruction in body {
            match instruction.op {
                Op::SelectionMerge => merge = Merge::Selection(instruction.word(0)?),
                Op::LoopMerge => {
                    merge = Merge::Loop {
                        exit: instruction.word(0)?,
                        next: instruction.word(1)?,
                    }
                }
                Op::Phi => {
                    let phi = instruction.operation()?;
                    let ty = self.translator.ty(phi.ty)?;
                    let variable = self.local(ty)?;
                    let value = self.load(variable)?;
                    self.define(phi.id, value)?;
                    phis.push((variable, phi.operands));
                }
                _ => self.instruction(instruction)?,
            }
        }
        let end = self.end(*last)?;
        Ok(BasicBlock {
            statements: mem::take(&mut self.block),
            merge,
            end,
        })
    }

    fn end(&mut self, instruction: Instruction<'_>) -> Result<Terminator> {
        let word = |index| instruction.word(index);
        Ok(match instruction.op {
            Op::Branch => Terminator::Jump(word(0)?),
            Op::BranchConditional if word(1)? == word(2)? => Terminator::Jump(word(1)?),
            Op::BranchConditional => Terminator::Choose {
                condition: self.value(word(0)?)?,
                targets: [word(1)?, word(2)?],
            },
            Op::Switch => self.switch_end(instruction)?,
            Op::Return => Terminator::Return(None),
            Op::ReturnValue => Terminator::Return(Some(self.value(word(0)?)?)),
            Op::Unreachable => Terminator::Unreachable,
            op => return Err(unsupported!("Op{op:?} at the end of a block")),
        })
    }

    fn switch_end(&mut self, instruction: Instruction<'_>) -> Result<Terminator> {
        let value = self.integer(instruction.word(0)?, ScalarKind::Uint)?;
        let default = instruction.word(1)?;
        let scalar = self.numeric(value)?.1;
        let listed = instruction
            .words_from(2)
            .chunks_exact(if scalar.width == 8 { 3 } else { 2 });
        if scalar == Scalar::U32 {
            return Ok(Terminator::Switch {
                selector: value,
                default,
                cases: listed.map(|case| (case[0], case[1])).collect(),
            });
        }
        // naga switches only on 32 bits, so the cases are numbered.
        let mut selector = self.word(0)?;
        let mut cases = Vec::new();
        for (number, case) in (1..).zip(listed) {
            let high = if scalar.width == 8 {
                u64::from(case[1]) << 32
            } else {
                0
            };
            let matches =
                self.with_constant(BinaryOperator::Equal, value, high | u64::from(case[0]))?;
            let numbered = self.word(number)?;
            selector = self.select(matches, numbered, selector)?;
            cases.push((number, case[case.len() - 1]));
        }
        Ok(Terminator::Switch {
            selector,
            default,
            cases,
        })
    }

    fn instruction(&mut self, instruction: Instruction<'_>) -> Result<()> {
        if self.image_statement(instruction)?
            || self.memory_statement(instruction)?
            || self.ordering_statement(instruction)?
        {
            return Ok(());
        }
        let operation = instruction
            .operation()
            .map_err(|_| unsupported!("Op{:?}", instruction.op))?;
        let value = match operation.op {
            Op::FunctionCall => self.call(operation)?,
            _ => Some(self.compute(operation)?),
        };
        value.map_or(Ok(()), |value| self.define(operation.id, value))
    }

    fn compute(&mut self, operation: Operation<'_>) -> Result<Expr> {
        let op = operation.op;
        let value = match op {
            Op::ExtInst => self.extended(operation)?,
            Op::Load | Op::ArrayLength => self.memory_operation(operation)?,
            _ if is_atomic(op) => self.atomic(operation)?,
            _ => {
                let families = [
                    Self::composite_operation,
                    Self::integer_operation,
                    Self::float_operation,
                    Self::subgroup_operation,
                    Self::image_operation,
                ];
                let known = families
                    .iter()
                    .find_map(|family| family(self, operation).transpose());
                known.ok_or_else(|| unsupported!("Op{op:?}"))??
            }
        };
        let ty = self.translator.ty(operation.ty)?;
        self.fit(value, ty).map_err(|_| {
            invalid!(
                "the operands of the Op{op:?} %{} do not suit its type",
                operation.id
            )
        })
    }

    fn call(&mut self, operation: Operation<'_>) -> Result<Option<Expr>> {
        let function = self.translator.functions[&operation.operand(0)?];
        let mut arguments = Vec::new();
        for &id in operation.operands_from(1) {
            if self.is_opaque(id) {
                arguments.extend(self.opaque_parts(id)?);
            } else if self.is_pointer(id) {
                arguments.push(self.place(id)?.pointer);
            } else {
                arguments.push(self.value(id)?);
            }
        }
        let has_result = self.translator.module.functions[function].result.is_some();
        let result = has_result
            .then(|| self.result(Expression::CallResult(function)))
            .transpose()?;
        self.push(Statement::Call {
            function,
            arguments,
            result,
        });
        Ok(result)
    }

    fn define(&mut self, id: Id, expr: Expr) -> Result<()> {
        self.translator.source.check_decorations(id)?;
        let known = self.values.insert(
            id,
            Value {
                expr,
                home: self.label,
                carrier: None,
            },
        );
        known.map_or(Ok(()), |_| Err(invalid!("%{id} is defined twice")))
    }

    /// The value of `id` in the current block.
    pub(super) fn value(&mut self, id: Id) -> Result<Expr> {
        let Some(&value) = self.values.get(&id) else {
            return self.constant(id);
        };
        let Some(home) = value.home.filter(|_| value.home != self.label) else {
            return Ok(value.expr);
        };
        if let Some(carrier) = value.carrier {
            return self.load(carrier);
        }
        let ty = self.type_of(value.expr);
        let carrier = self.local(ty)?;
        let home = self
            .blocks
            .get_mut(&home)
            .and_then(Option::as_mut)
            .expect("only the current block is open");
        home.statements.push(
            Statement::Store {
                pointer: carrier,
                value: value.expr,
            },
            Span::UNDEFINED,
        );
        self.values.insert(
            id,
            Value {
                carrier: Some(carrier),
                ..value
            },
        );
        self.load(carrier)
    }

    pub(super) fn operand(&mut self, operation: Operation<'_>, index: usize) -> Result<Expr> {
        self.value(operation.operand(index)?)
    }

    pub(super) fn operands(&mut self, ids: &[Id]) -> Result<Vec<Expr>> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    pub(super) fn integer(&mut self, id: Id, kind: ScalarKind) -> Result<Expr> {
        let value = self.value(id)?;
        self.with_sign(value, kind)
    }

    /// A constant is computed like any other value, but in the prologue.
    fn constant(&mut self, id: Id) -> Result<Expr> {
        if self.is_pointer(id) {
            return Err(unsupported!(
                "a pointer as a value, as the capability VariablePointers allows"
            ));
        }
        let definition = self.translator.source.definition(id)?;
        if !definition.op.is_constant() && definition.op != Op::Undef {
            return Err(invalid!("%{id} is not a value"));
        }
        let outer = self
            .prologue
            .take()
            .map(|prologue| mem::replace(&mut self.block, prologue));
        self.translator.descend()?;
        let expr = self.compute(definition.operation()?)?;
        self.translator.depth -= 1;
        if let Some(outer) = outer {
            self.prologue = Some(mem::replace(&mut self.block, outer));
        }
        self.values.insert(
            id,
            Value {
                expr,
                home: None,
                carrier: None,
            },
        );
        Ok(expr)
    }
}
