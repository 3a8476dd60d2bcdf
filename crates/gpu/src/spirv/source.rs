//! The words of a module, cut into instructions and indexed.

use ambidex_core::Result;
use rustc_hash::FxHashMap;
use spirv::{AddressingModel, Decoration, ExecutionModel, Op};

pub(super) type Id = u32;

const HEADER_WORDS: usize = 5;

#[derive(Clone, Copy)]
pub(super) struct Instruction<'a> {
    pub op: Op,
    /// Those after the opcode.
    pub words: &'a [u32],
}

/// An instruction that gives a value.
#[derive(Clone, Copy)]
pub(super) struct Operation<'a> {
    pub op: Op,
    pub ty: Id,
    pub id: Id,
    pub operands: &'a [u32],
}

pub(crate) struct EntryPoint {
    pub name: String,
    pub(super) function: Id,
}

#[derive(Default)]
pub(crate) struct ParsedSpirv<'a> {
    /// Only those of the compute stage.
    pub entry_points: Vec<EntryPoint>,
    pub(super) modes: Vec<Instruction<'a>>,
    pub(super) instruction_sets: FxHashMap<Id, String>,
    /// Types, constants and global variables.
    pub(super) definitions: FxHashMap<Id, Instruction<'a>>,
    pub(super) variables: Vec<Id>,
    pub(super) specialisation_constants: Vec<Id>,
    /// Each starts with its `OpFunction`.
    pub(super) functions: FxHashMap<Id, Vec<Instruction<'a>>>,
    /// The constant that is decorated as the built-in `WorkgroupSize`.
    pub(super) workgroup_size: Option<Id>,
    names: FxHashMap<(Id, Option<u32>), String>,
    /// The first operand of each, if it has one.
    decorations: FxHashMap<(Id, Option<u32>, Decoration), u32>,
    unsupported_decorations: FxHashMap<Id, u32>,
    /// Whether anything is marked `NoContraction`.
    pub has_precise: bool,
}

/// The words of a module in either byte order.
pub(crate) fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    if !bytes.len().is_multiple_of(4) || bytes.len() < 4 * HEADER_WORDS {
        return Err(invalid!(
            "{} bytes are not a header and whole words",
            bytes.len()
        ));
    }
    let mut words: Vec<u32> = bytemuck::pod_collect_to_vec(bytes);
    if words[0] == spirv::MAGIC_NUMBER.swap_bytes() {
        words.iter_mut().for_each(|word| *word = word.swap_bytes());
    }
    if words[0] != spirv::MAGIC_NUMBER {
        return Err(invalid!("it does not start with SPIR-V's magic number"));
    }
    Ok(words)
}

/// The specification's name for an enumerant, or else its number.
pub(super) fn spelled<T: std::fmt::Debug>(number: u32, decode: fn(u32) -> Option<T>) -> String {
    decode(number).map_or_else(|| number.to_string(), |known| format!("{known:?}"))
}

impl<'a> Instruction<'a> {
    pub fn word(&self, index: usize) -> Result<u32> {
        self.words
            .get(index)
            .copied()
            .ok_or_else(|| invalid!("an Op{:?} has too few operands", self.op))
    }

    pub fn words_from(&self, index: usize) -> &'a [u32] {
        self.words.get(index..).unwrap_or_default()
    }

    fn text(&self, index: usize) -> String {
        let bytes = self
            .words_from(index)
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .take_while(|&byte| byte != 0);
        String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
    }

    /// For `OpSpecConstantOp`, the operation that it holds.
    pub fn operation(&self) -> Result<Operation<'a>> {
        let (op, operands) = match self.op {
            Op::SpecConstantOp => (opcode(self.word(2)?)?, self.words_from(3)),
            op => (op, self.words_from(2)),
        };
        Ok(Operation {
            op,
            ty: self.word(0)?,
            id: self.word(1)?,
            operands,
        })
    }
}

impl<'a> Operation<'a> {
    pub fn operand(&self, index: usize) -> Result<u32> {
        Instruction {
            op: self.op,
            words: self.operands,
        }
        .word(index)
    }

    pub fn operands_from(&self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or_default()
    }
}

fn opcode(number: u32) -> Result<Op> {
    Op::from_u32(number).ok_or_else(|| unsupported!("the unknown opcode {number}"))
}

/// Whether the translation obeys a decoration, or keeps the module's meaning without it.
fn is_supported(decoration: Decoration) -> bool {
    use Decoration::*;
    let obeyed = [
        SpecId,
        BuiltIn,
        Binding,
        DescriptorSet,
        BufferBlock,
        NonWritable,
        Coherent,
        Volatile,
        NoContraction,
    ];
    let layout = [
        Offset,
        ArrayStride,
        MatrixStride,
        RowMajor,
        ColMajor,
        Block,
        GLSLShared,
        GLSLPacked,
    ];
    let permissions = [
        RelaxedPrecision,
        Restrict,
        NonReadable,
        Uniform,
        UniformId,
        NoSignedWrap,
        NoUnsignedWrap,
    ];
    // A buffer that a launch writes overlaps no other, and there are no arrays of buffers.
    let idle = [
        Aliased,
        NonUniform,
        Flat,
        Invariant,
        UserSemantic,
        UserTypeGOOGLE,
        CounterBuffer,
    ];
    [&obeyed[..], &layout, &permissions, &idle]
        .iter()
        .any(|list| list.contains(&decoration))
}

impl<'a> ParsedSpirv<'a> {
    pub fn new(words: &'a [u32]) -> Result<Self> {
        let mut source = Self::default();
        let mut function: Option<Vec<Instruction<'a>>> = None;
        let mut rest = &words[HEADER_WORDS..];
        while let Some(&first) = rest.first() {
            let length = (first >> 16) as usize;
            let Some(operands) = rest.get(1..length) else {
                return Err(invalid!(
                    "the instruction at word {} is not whole",
                    words.len() - rest.len()
                ));
            };
            rest = &rest[length..];
            let instruction = Instruction {
                op: opcode(first & 0xffff)?,
                words: operands,
            };
            match (instruction.op, &mut function) {
                (Op::Nop | Op::Line | Op::NoLine, _) => {}
                (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, _)
                    if source.is_remark(instruction)? => {}
                (Op::Function, None) => function = Some(vec![instruction]),
                (Op::FunctionEnd, Some(body)) => {
                    source
                        .functions
                        .insert(body[0].word(1)?, std::mem::take(body));
                    function = None;
                }
                (_, Some(body)) => body.push(instruction),
                (_, None) => source.declare(instruction)?,
            }
        }
        if function.is_some() {
            return Err(invalid!("its last function has no end"));
        }
        Ok(source)
    }

    fn is_remark(&self, extended: Instruction<'_>) -> Result<bool> {
        let is_remarks =
            |set: &String| set.starts_with("NonSemantic.") || set == "OpenCL.DebugInfo.100";
        Ok(self
            .instruction_sets
            .get(&extended.word(2)?)
            .is_some_and(is_remarks))
    }

    fn declare(&mut self, instruction: Instruction<'a>) -> Result<()> {
        let word = |index| instruction.word(index);
        match instruction.op {
            // These only permit instructions, types and decorations, each of which is judged where
            // it is used.
            Op::Capability | Op::Extension | Op::TypeForwardPointer => {}
            Op::Source
            | Op::SourceContinued
            | Op::SourceExtension
            | Op::String
            | Op::ModuleProcessed => {}
            Op::MemoryModel => match AddressingModel::from_u32(word(0)?) {
                Some(AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64) => {}
                _ => {
                    return Err(unsupported!(
                        "the addressing model {}",
                        spelled(word(0)?, AddressingModel::from_u32)
                    ));
                }
            },
            Op::ExtInstImport => _ = self.instruction_sets.insert(word(0)?, instruction.text(1)),
            Op::EntryPoint => {
                if word(0)? == ExecutionModel::GLCompute as u32 {
                    self.entry_points.push(EntryPoint {
                        name: instruction.text(2),
                        function: word(1)?,
                    });
                }
            }
            Op::ExecutionMode | Op::ExecutionModeId => self.modes.push(instruction),
            Op::Name => _ = self.names.insert((word(0)?, None), instruction.text(1)),
            Op::MemberName => {
                _ = self
                    .names
                    .insert((word(0)?, Some(word(1)?)), instruction.text(2))
            }
            Op::Decorate | Op::DecorateId | Op::DecorateString => {
                self.decorate(word(0)?, None, word(1)?, word(2).ok())
            }
            Op::MemberDecorate | Op::MemberDecorateString => {
                self.decorate(word(0)?, Some(word(1)?), word(2)?, word(3).ok());
            }
            op if op.is_type() => self.define(word(0)?, instruction)?,
            op if op.is_constant() || op == Op::Undef || op == Op::Variable => {
                self.define(word(1)?, instruction)?
            }
            op => return Err(unsupported!("Op{op:?} outside a function")),
        }
        Ok(())
    }

    fn define(&mut self, id: Id, instruction: Instruction<'a>) -> Result<()> {
        match instruction.op {
            Op::Variable => self.variables.push(id),
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                self.specialisation_constants.push(id)
            }
            _ => {}
        }
        self.definitions
            .insert(id, instruction)
            .map_or(Ok(()), |_| Err(invalid!("%{id} is defined twice")))
    }

    fn decorate(&mut self, id: Id, member: Option<u32>, number: u32, operand: Option<u32>) {
        let Some(decoration) =
            Decoration::from_u32(number).filter(|&decoration| is_supported(decoration))
        else {
            self.unsupported_decorations.insert(id, number);
            return;
        };
        if decoration == Decoration::BuiltIn
            && operand == Some(spirv::BuiltIn::WorkgroupSize as u32)
        {
            self.workgroup_size = Some(id);
        }
        self.has_precise |= decoration == Decoration::NoContraction;
        self.decorations
            .insert((id, member, decoration), operand.unwrap_or(0));
    }

    pub(super) fn definition(&self, id: Id) -> Result<Instruction<'a>> {
        self.check_decorations(id)?;
        self.definitions
            .get(&id)
            .copied()
            .ok_or_else(|| invalid!("%{id} is not defined where it is used"))
    }

    pub(super) fn check_decorations(&self, id: Id) -> Result<()> {
        match self.unsupported_decorations.get(&id) {
            Some(&number) => Err(unsupported!(
                "the decoration {}",
                spelled(number, Decoration::from_u32)
            )),
            None => Ok(()),
        }
    }

    pub(super) fn decoration(
        &self,
        id: Id,
        member: Option<u32>,
        decoration: Decoration,
    ) -> Option<u32> {
        self.decorations.get(&(id, member, decoration)).copied()
    }

    pub(super) fn has(&self, id: Id, member: Option<u32>, decoration: Decoration) -> bool {
        self.decoration(id, member, decoration).is_some()
    }

    pub(super) fn name(&self, id: Id, member: Option<u32>) -> Option<String> {
        self.names
            .get(&(id, member))
            .filter(|name| !name.is_empty())
            .cloned()
    }

    /// The storage class of a pointer type, and the type that it points to.
    pub(super) fn pointee(&self, pointer: Id) -> Result<(u32, Id)> {
        match self.definition(pointer)? {
            Instruction {
                op: Op::TypePointer,
                words: &[_, class, pointee],
            } => Ok((class, pointee)),
            _ => Err(invalid!("%{pointer} is not a pointer type")),
        }
    }
}
