//! Machine instructions over virtual registers.

use super::Extension;
use iced_x86::Code;
use regalloc2::{PReg, RegClass, VReg};
use smallvec::SmallVec;

pub const GENERAL: RegClass = RegClass::Int;
pub const VECTOR: RegClass = RegClass::Float;
pub const MASK: RegClass = RegClass::Vector;

pub const RAX: PReg = PReg::new(0, GENERAL);
pub const RCX: PReg = PReg::new(1, GENERAL);
pub const RDX: PReg = PReg::new(2, GENERAL);
pub const RSI: PReg = PReg::new(6, GENERAL);

/// How much of a register an instruction names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Byte,
    Word,
    Dword,
    Qword,
    Xmm,
    /// Half a vector register.
    Half,
    /// A whole vector or mask register.
    Full,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg {
    pub vreg: VReg,
    pub width: Width,
}

impl Reg {
    pub fn at(self, width: Width) -> Self {
        Self { width, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Reg(VReg),
    /// The constants after the code.
    Pool,
    /// The program's scratch memory.
    Scratch,
    /// Where vectors are put to take their lanes out.
    Lanes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mem {
    pub base: Base,
    pub index: Option<Reg>,
    pub scale: u32,
    pub offset: i32,
    /// Whether a read may move past stores. Gathers never say so, since they gain from staying
    /// together.
    pub is_constant: bool,
}

impl Mem {
    pub fn new(base: Base, offset: i32) -> Self {
        Self {
            base,
            index: None,
            scale: 1,
            offset,
            is_constant: base == Base::Pool,
        }
    }

    pub fn plus(self, bytes: u32) -> Self {
        Self {
            offset: self.offset + bytes as i32,
            ..self
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    Def(Reg),
    Use(Reg),
    /// A register, or its spill slot if it has none.
    Any(Reg),
    /// The new value and the old one, which share a register.
    Modify(Reg, VReg),
    /// What this instruction defines, or one that prepares for it.
    Own(Reg),
    Mem(Mem),
    Imm(i64),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// It is dropped if what it defines is unused.
    #[default]
    Pure,
    Effect,
    /// It is kept, in any order.
    Hint,
    /// An effect with the `lock` prefix.
    Locked,
    /// It is dropped with the next instruction that reads the flags.
    SetsFlags,
    ReadsFlags,
    /// It is one with the next instruction to the allocator, and what it defines has a register to
    /// itself.
    Prepares,
}

#[derive(Clone, Debug, Default)]
pub struct Inst {
    /// `INVALID` encodes nothing.
    pub code: Code,
    pub args: SmallVec<[Arg; 4]>,
    pub mask: Option<WriteMask>,
    /// Operands that the encoding implies.
    pub fixed: Vec<regalloc2::Operand>,
    pub role: Role,
    pub rank: Rank,
}

/// AVX-512's mask on the lanes that an instruction sets.
#[derive(Clone, Copy, Debug)]
pub struct WriteMask {
    pub vreg: VReg,
    /// Whether the other lanes become zero. If not, they stay as they are.
    pub zeroes: bool,
}

impl WriteMask {
    pub fn keeping(mask: Reg) -> Self {
        Self {
            vreg: mask.vreg,
            zeroes: false,
        }
    }
}

/// Where an instruction would like to be, if its block is reordered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// The run of operations that it belongs to.
    pub run: u32,
    /// The first lane of its part.
    pub lane: u32,
}

impl Inst {
    pub fn defs(&self) -> impl Iterator<Item = VReg> {
        let named = self.args.iter().filter_map(|arg| match *arg {
            Arg::Def(reg) | Arg::Own(reg) | Arg::Modify(reg, _) => Some(reg.vreg),
            _ => None,
        });
        named.chain(
            self.fixed
                .iter()
                .filter(|fixed| fixed.kind() == regalloc2::OperandKind::Def)
                .map(|fixed| fixed.vreg()),
        )
    }

    /// Each with whether it must be in a register. Implied operands are left out.
    pub fn uses(&self) -> impl Iterator<Item = (VReg, bool)> {
        let named = self.args.iter().flat_map(|arg| match *arg {
            Arg::Use(Reg { vreg: reg, .. }) | Arg::Modify(_, reg) => [Some((reg, true)), None],
            Arg::Any(reg) => [Some((reg.vreg, false)), None],
            Arg::Mem(Mem { base, index, .. }) => [
                if let Base::Reg(reg) = base {
                    Some((reg, true))
                } else {
                    None
                },
                index.map(|index| (index.vreg, true)),
            ],
            Arg::Def(_) | Arg::Own(_) | Arg::Imm(_) => [None; 2],
        });
        named
            .flatten()
            .chain(self.mask.map(|mask| (mask.vreg, true)))
    }
}

/// A condition on the flags. Each is next to its opposite, as x86 numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition(pub u8);

impl Condition {
    pub const BELOW: Self = Self(2);
    pub const EQUAL: Self = Self(4);
    pub const NOT_EQUAL: Self = Self(5);
    pub const BELOW_OR_EQUAL: Self = Self(6);
    pub const LESS: Self = Self(12);
    pub const LESS_OR_EQUAL: Self = Self(14);

    pub fn opposite(self) -> Self {
        Self(self.0 ^ 1)
    }

    /// The condition that holds when the compared operands change places.
    pub fn swapped(self) -> Self {
        match self {
            Self::BELOW => Self::BELOW_OR_EQUAL.opposite(),
            Self::BELOW_OR_EQUAL => Self::BELOW.opposite(),
            Self::LESS => Self::LESS_OR_EQUAL.opposite(),
            Self::LESS_OR_EQUAL => Self::LESS.opposite(),
            _ => self,
        }
    }
}

#[derive(Clone, Debug)]
pub enum BlockEnd {
    Jump(usize, Vec<VReg>),
    Branch(Condition, usize, usize),
    Return(u32),
}

#[derive(Clone, Debug)]
pub struct MachineBlock {
    pub params: Vec<VReg>,
    pub insts: Vec<Inst>,
    pub exit: BlockEnd,
    pub cold: bool,
}

/// A function in x86 instructions, before its registers are allocated.
pub struct MachineFunction {
    pub extension: Extension,
    pub blocks: Vec<MachineBlock>,
    pub vregs: usize,
    pub pool: Vec<u8>,
    /// The size of [`Base::Lanes`].
    pub lane_bytes: u32,
}

impl MachineFunction {
    /// Selection emits every operation, even one that a later instruction absorbs. This drops
    /// those.
    pub fn remove_unused(&mut self) {
        let mut used = vec![false; self.vregs];
        // Backwards, so that each use is seen before its definition.
        for block in self.blocks.iter_mut().rev() {
            if let BlockEnd::Jump(_, args) = &block.exit {
                args.iter().for_each(|arg| used[arg.vreg()] = true);
            }
            let mut needs_flags = matches!(block.exit, BlockEnd::Branch(..));
            let mut kept_next = false;
            block.insts.reverse();
            block.insts.retain(|inst| {
                let is_kept = match inst.role {
                    Role::Effect | Role::Locked | Role::Hint => true,
                    Role::SetsFlags => std::mem::take(&mut needs_flags),
                    Role::Prepares => kept_next,
                    Role::Pure | Role::ReadsFlags => inst.defs().any(|def| used[def.vreg()]),
                };
                if is_kept {
                    needs_flags |= inst.role == Role::ReadsFlags;
                    let uses = inst
                        .uses()
                        .map(|(reg, _)| reg)
                        .chain(inst.fixed.iter().map(|fixed| fixed.vreg()));
                    uses.for_each(|reg| used[reg.vreg()] = true);
                }
                kept_next = is_kept;
                is_kept
            });
            block.insts.reverse();
        }
    }
}
