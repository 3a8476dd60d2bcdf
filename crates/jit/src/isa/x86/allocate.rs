//! Register allocation, by regalloc2.

use super::Extension;
use super::inst::*;
use crate::isa::code::failure;
use ambidex_core::Result;
use regalloc2::{
    self as ra, Block, InstRange, MachineEnv, Operand, OperandKind, PReg, PRegSet, RegClass, VReg,
};
use std::ops::Range;

/// Spill slots are counted in these.
pub const SLOT_BYTES: usize = 8;

/// The machine code as the allocator sees it, where the last instruction of a block is its exit.
pub struct AllocatorView<'a> {
    machine: &'a MachineFunction,
    operands: Vec<Operand>,
    pub groups: Vec<InstGroup>,
    exits: Vec<Option<&'a BlockEnd>>,
    ranges: Vec<InstRange>,
    successors: Vec<Vec<Block>>,
    predecessors: Vec<Vec<Block>>,
}

/// What the allocator takes for one instruction.
pub struct InstGroup {
    /// Its part of the view's operands.
    operands: Range<usize>,
    /// Its part of its block's instructions.
    pub insts: Range<usize>,
}

pub struct Allocated<'a> {
    pub view: AllocatorView<'a>,
    pub output: ra::Output,
}

pub fn allocate(machine: &MachineFunction) -> Result<Allocated<'_>> {
    let set = |class, numbers: &mut dyn Iterator<Item = usize>| {
        numbers.map(|number| PReg::new(number, class)).collect()
    };
    let environment = MachineEnv {
        preferred_regs_by_class: [
            // 4 is the stack pointer, and 5 points to scratch memory. Mask register 0 cannot mask.
            set(GENERAL, &mut (0..4).chain(6..16)),
            set(VECTOR, &mut (0..machine.extension.registers() as usize)),
            set(MASK, &mut (1..8)),
        ],
        non_preferred_regs_by_class: [PRegSet::empty(); 3],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let view = AllocatorView::new(machine);
    let options = ra::RegallocOptions {
        validate_ssa: cfg!(test),
        ..Default::default()
    };
    let output = ra::run(&view, &environment, &options).map_err(failure)?;
    Ok(Allocated { view, output })
}

impl<'a> AllocatorView<'a> {
    fn new(machine: &'a MachineFunction) -> Self {
        let mut view = Self {
            machine,
            operands: Vec::new(),
            groups: Vec::new(),
            exits: Vec::new(),
            ranges: Vec::new(),
            successors: Vec::new(),
            predecessors: vec![Vec::new(); machine.blocks.len()],
        };
        for (number, block) in machine.blocks.iter().enumerate() {
            let first = ra::Inst::new(view.groups.len());
            let mut start = 0;
            for group in block
                .insts
                .split_inclusive(|inst| inst.role != Role::Prepares)
            {
                view.group(group, start, None);
                start += group.len();
            }
            view.group(&[], start, Some(&block.exit));
            view.ranges
                .push(InstRange::new(first, ra::Inst::new(view.groups.len())));
            let successors = match block.exit {
                BlockEnd::Jump(to, _) => vec![Block::new(to)],
                BlockEnd::Branch(_, then, otherwise) => {
                    vec![
                        Block::new(then.min(otherwise)),
                        Block::new(then.max(otherwise)),
                    ]
                }
                BlockEnd::Return(_) => Vec::new(),
            };
            successors
                .iter()
                .for_each(|to| view.predecessors[to.index()].push(Block::new(number)));
            view.successors.push(successors);
        }
        view
    }

    /// Lists each virtual register once, so that emission can look it up.
    fn group(&mut self, insts: &[Inst], start: usize, exit: Option<&'a BlockEnd>) {
        let first = self.operands.len();
        for inst in insts {
            for (reg, needs_register) in inst.uses() {
                match self.operands[first..]
                    .iter_mut()
                    .find(|operand| operand.vreg() == reg)
                {
                    Some(seen) if needs_register && seen.kind() == OperandKind::Use => {
                        *seen = Operand::reg_use(reg)
                    }
                    Some(_) => {}
                    None => self.operands.push(if needs_register {
                        Operand::reg_use(reg)
                    } else {
                        Operand::any_use(reg)
                    }),
                }
            }
            for &arg in &inst.args {
                let def = match arg {
                    Arg::Def(reg) if inst.role == Role::Prepares => {
                        Operand::reg_def_at_start(reg.vreg)
                    }
                    Arg::Def(reg) => Operand::reg_def(reg.vreg),
                    Arg::Modify(reg, old) => {
                        let position = self.operands[first..]
                            .iter()
                            .position(|operand| operand.vreg() == old);
                        Operand::reg_reuse_def(reg.vreg, position.expect("the old value is a use"))
                    }
                    _ => continue,
                };
                self.operands.push(def);
            }
            self.operands.extend(&inst.fixed);
        }
        self.groups.push(InstGroup {
            operands: first..self.operands.len(),
            insts: start..start + insts.len(),
        });
        self.exits.push(exit);
    }
}

impl ra::Function for AllocatorView<'_> {
    fn num_insts(&self) -> usize {
        self.groups.len()
    }

    fn num_blocks(&self) -> usize {
        self.ranges.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        self.ranges[block.index()]
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.successors[block.index()]
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.machine.blocks[block.index()].params
    }

    fn is_ret(&self, inst: ra::Inst) -> bool {
        matches!(self.exits[inst.index()], Some(BlockEnd::Return(_)))
    }

    fn is_branch(&self, inst: ra::Inst) -> bool {
        matches!(
            self.exits[inst.index()],
            Some(BlockEnd::Jump(..) | BlockEnd::Branch(..))
        )
    }

    fn branch_blockparams(&self, _: Block, inst: ra::Inst, _: usize) -> &[VReg] {
        if let Some(BlockEnd::Jump(_, args)) = self.exits[inst.index()] {
            args
        } else {
            &[]
        }
    }

    fn inst_operands(&self, inst: ra::Inst) -> &[Operand] {
        &self.operands[self.groups[inst.index()].operands.clone()]
    }

    fn inst_clobbers(&self, _: ra::Inst) -> PRegSet {
        PRegSet::empty()
    }

    fn num_vregs(&self) -> usize {
        self.machine.vregs
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        match (class, self.machine.extension) {
            (VECTOR, Extension::Avx512) => 64 / SLOT_BYTES,
            (VECTOR, _) => 32 / SLOT_BYTES,
            _ => 1,
        }
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.machine.blocks[block.index()].cold
    }
}
