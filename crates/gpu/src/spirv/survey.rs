//! What has to be known before anything is translated: the order of the functions, and how
//! variables are used.

use super::{
    ModuleTranslator,
    source::{Id, Instruction},
};
use crate::reflect::limits::MAX_NESTING;
use ambidex_core::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{MemoryAccess, Op};

#[derive(Default)]
pub(super) struct Survey {
    /// The variables that have atomic operations, each with the struct members that lead to those.
    pub atomics: FxHashMap<Id, FxHashSet<Vec<u32>>>,
    /// Vulkan's memory model marks the accesses, where the older one decorates the variable.
    pub accesses: FxHashMap<Id, MemoryAccess>,
    /// The pointers that the functions of other entry points use.
    pub used_elsewhere: FxHashSet<Id>,
}

#[derive(Clone)]
struct Pointee {
    variable: Id,
    ty: Id,
    members: Vec<u32>,
}

pub(super) fn is_atomic(op: Op) -> bool {
    (Op::AtomicLoad as u32..=Op::AtomicXor as u32).contains(&(op as u32)) || op == Op::AtomicFAddEXT
}

/// The operands that may be pointers.
fn pointer_operands(instruction: Instruction<'_>) -> &[u32] {
    let range = match instruction.op {
        Op::Store | Op::AtomicStore => 0..1,
        Op::CopyMemory => 0..2,
        Op::Load | Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject | Op::ArrayLength => {
            2..3
        }
        Op::FunctionCall => 3..instruction.words.len(),
        op if is_atomic(op) => 2..3,
        _ => 0..0,
    };
    instruction.words.get(range).unwrap_or_default()
}

impl ModuleTranslator<'_> {
    /// Gives `main` and all that it calls, with each function before its callers.
    pub(super) fn survey(&mut self, main: Id) -> Result<Vec<Id>> {
        let mut order = Vec::new();
        let mut finished = FxHashMap::default();
        self.visit(main, &mut finished, &mut order)?;
        for (_, body) in self
            .source
            .functions
            .iter()
            .filter(|(id, _)| !finished.contains_key(id))
        {
            self.survey.used_elsewhere.extend(
                body.iter()
                    .flat_map(|&instruction| pointer_operands(instruction)),
            );
        }
        Ok(order)
    }

    fn visit(
        &mut self,
        function: Id,
        finished: &mut FxHashMap<Id, bool>,
        order: &mut Vec<Id>,
    ) -> Result<()> {
        match finished.get(&function) {
            Some(true) => return Ok(()),
            Some(false) => return Err(invalid!("the function %{function} is recursive")),
            None => finished.insert(function, false),
        };
        let body = self
            .source
            .functions
            .get(&function)
            .ok_or_else(|| invalid!("it lacks the function %{function}"))?;
        let mut pointers = FxHashMap::default();
        for &instruction in body {
            match instruction.op {
                Op::FunctionCall => {
                    self.deeper(|this| this.visit(instruction.word(2)?, finished, order))?
                }
                _ => self.note_access(instruction, &mut pointers)?,
            }
        }
        finished.insert(function, true);
        order.push(function);
        Ok(())
    }

    fn note_access(
        &mut self,
        instruction: Instruction<'_>,
        pointers: &mut FxHashMap<Id, Pointee>,
    ) -> Result<()> {
        for &pointer in pointer_operands(instruction) {
            let mut target = match (
                pointers.get(&pointer),
                self.source.definitions.get(&pointer),
            ) {
                (Some(target), _) => target.clone(),
                (_, Some(variable)) if variable.op == Op::Variable => Pointee {
                    variable: pointer,
                    ty: self.source.pointee(variable.word(0)?)?.1,
                    members: Vec::new(),
                },
                _ => continue,
            };
            match instruction.op {
                Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => {
                    for &index in instruction.words_from(3) {
                        self.step(&mut target, index)?;
                    }
                    self.spend(target.members.len())?;
                    pointers.insert(instruction.word(1)?, target);
                }
                Op::Load | Op::Store | Op::CopyMemory => {
                    let mask = instruction
                        .word(if instruction.op == Op::Load { 3 } else { 2 })
                        .unwrap_or(0);
                    let known = self
                        .survey
                        .accesses
                        .entry(target.variable)
                        .or_insert(MemoryAccess::NONE);
                    known.insert(MemoryAccess::from_bits_truncate(mask));
                }
                op if is_atomic(op) => {
                    _ = self
                        .survey
                        .atomics
                        .entry(target.variable)
                        .or_default()
                        .insert(target.members)
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn step(&mut self, target: &mut Pointee, index: Id) -> Result<()> {
        let composite = self.source.definition(target.ty)?;
        let mut member = 0;
        if composite.op == Op::TypeStruct && target.members.len() < MAX_NESTING {
            member = self.bits(index)?.min(u16::MAX.into()) as u32;
            target.members.push(member);
        }
        target.ty = composite.word(1 + member as usize)?;
        Ok(())
    }
}
