//! Lays the blocks out and encodes them.

use super::Extension;
use super::{
    ALIGN, Assembled,
    allocate::{Allocated, SLOT_BYTES},
    codes,
    inst::*,
};
use crate::isa::code::failure;
use ambidex_core::Result;
use iced_x86::{Code, Encoder, IcedError, Instruction, MemoryOperand, OpKind, Register};
use regalloc2::{Allocation, Block, Edit, Function, InstOrEdit, PReg, VReg};

const SAVED: [Register; 6] = [
    Register::RBX,
    Register::RBP,
    Register::R12,
    Register::R13,
    Register::R14,
    Register::R15,
];
const LOOP_ALIGN: usize = 32;
/// A loop's first block is repeated at its end if it is this short, which saves a jump in each
/// turn.
const MAX_REPEATED_INSTS: usize = 6;

type Encoded<T = ()> = std::result::Result<T, IcedError>;

/// The last four bytes before `end` (less an immediate), which are relative to `end`.
struct Patch {
    at: usize,
    end: usize,
    to: Destination,
}

enum Destination {
    /// One past the last block is the epilogue.
    Block(usize),
    Pool(i32),
}

struct Assembler<'a> {
    machine: &'a MachineFunction,
    allocated: &'a Allocated<'a>,
    encoder: Encoder,
    len: usize,
    patches: Vec<Patch>,
    /// Where [`Base::Lanes`] and [`Base::Scratch`] are, from `rbp`.
    lanes: usize,
    scratch: usize,
}

pub fn emit(machine: &MachineFunction, allocated: &Allocated<'_>) -> Result<Assembled> {
    let lanes = (allocated.output.num_spillslots * SLOT_BYTES).next_multiple_of(ALIGN);
    let scratch = (lanes + machine.lane_bytes as usize).next_multiple_of(ALIGN);
    let mut emitter = Assembler {
        machine,
        allocated,
        encoder: Encoder::new(64),
        len: 0,
        patches: Vec::new(),
        lanes,
        scratch,
    };
    let starts = emitter.function().map_err(failure)?;
    let mut bytes = emitter.encoder.take_buffer();
    let code_len = bytes.len();
    let pool = bytes.len().next_multiple_of(ALIGN);
    bytes.resize(pool, 0xcc);
    bytes.extend(&machine.pool);
    for Patch { at, end, to } in emitter.patches {
        let destination = match to {
            Destination::Block(block) => starts[block],
            Destination::Pool(offset) => pool + offset as usize,
        };
        let distance = i32::try_from(destination as i64 - end as i64).map_err(failure)?;
        bytes[at..at + 4].copy_from_slice(&distance.to_le_bytes());
    }
    Ok(Assembled {
        bytes,
        code_len,
        spill_bytes: scratch,
    })
}

impl Assembler<'_> {
    /// Gives the start of each block.
    fn function(&mut self) -> Encoded<Vec<usize>> {
        let blocks = &self.machine.blocks;
        for register in SAVED {
            self.encode(&Instruction::with1(Code::Push_r64, register)?)?;
        }
        self.encode(&Instruction::with2(
            Code::Mov_r64_rm64,
            Register::RBP,
            Register::RDI,
        )?)?;

        let mut order: Vec<usize> = (0..blocks.len())
            .filter(|&block| self.destination(block) == block)
            .collect();
        order.sort_by_key(|&block| blocks[block].cold);
        let mut starts = vec![0; blocks.len() + 1];
        let mut loop_top = None;
        for (position, &block) in order.iter().enumerate() {
            let is_loop = self
                .allocated
                .view
                .block_preds(Block::new(block))
                .iter()
                .any(|from| from.index() >= block);
            if is_loop {
                loop_top = Some(match blocks[block].exit {
                    // The side that stays in the loop is the later one.
                    BlockEnd::Branch(_, then, otherwise) if self.is_repeated(block) => {
                        self.destination(then.max(otherwise))
                    }
                    _ => block,
                });
            }
            if loop_top == Some(block) && !blocks[block].cold {
                self.align(LOOP_ALIGN);
            }
            starts[block] = self.len;
            self.block(
                block,
                order.get(position + 1).copied().unwrap_or(blocks.len()),
            )?;
        }
        starts[blocks.len()] = self.len;
        self.encode(&Instruction::with(Code::VEX_Vzeroupper))?;
        for register in SAVED.into_iter().rev() {
            self.encode(&Instruction::with1(Code::Pop_r64, register)?)?;
        }
        self.encode(&Instruction::with(Code::Retnq))?;
        Ok(starts)
    }

    fn contents(&self, block: usize) -> regalloc2::OutputIter<'_> {
        self.allocated
            .output
            .block_insts_and_edits(&self.allocated.view, Block::new(block))
    }

    /// The first block from this one on that does more than jump forward, or back from a side
    /// branch.
    fn onward(&self, mut block: usize) -> usize {
        while let BlockEnd::Jump(to, _) = self.machine.blocks[block].exit
            && block != 0
            && to > block
            && self.contents(block).nth(1).is_none()
        {
            block = to;
        }
        block
    }

    fn is_repeated(&self, header: usize) -> bool {
        matches!(self.machine.blocks[header].exit, BlockEnd::Branch(..))
            && self.contents(header).nth(MAX_REPEATED_INSTS).is_none()
    }

    /// Where a branch to this block may go instead, backward included.
    fn destination(&self, block: usize) -> usize {
        let block = self.onward(block);
        match self.machine.blocks[block].exit {
            BlockEnd::Jump(to, _)
                if to < block
                    && self.contents(block).nth(1).is_none()
                    && !self.is_repeated(to)
                    && self.onward(to) == to =>
            {
                to
            }
            _ => block,
        }
    }

    fn block(&mut self, block: usize, next: usize) -> Encoded {
        let Allocated { view, output } = self.allocated;
        let data = &self.machine.blocks[block];
        for item in output.block_insts_and_edits(view, Block::new(block)) {
            match item {
                InstOrEdit::Edit(&Edit::Move { from, to }) => self.transfer(from, to)?,
                InstOrEdit::Inst(group) => {
                    let operands = view.inst_operands(group);
                    let places = output.inst_allocs(group);
                    let place = |reg| {
                        places[operands
                            .iter()
                            .position(|operand| operand.vreg() == reg)
                            .expect("it is listed")]
                    };
                    for inst in &data.insts[view.groups[group.index()].insts.clone()] {
                        self.inst(inst, &place)?;
                    }
                }
            }
        }
        match data.exit {
            BlockEnd::Jump(to, _) if to < block && self.is_repeated(to) => self.block(to, next)?,
            BlockEnd::Jump(to, _) => self.jump(None, self.destination(to), next),
            BlockEnd::Branch(mut condition, then, otherwise) => {
                let [mut first, mut second] =
                    [then, otherwise].map(|block| self.destination(block));
                // The conditional jump takes the rare way, or the one back, so that the usual way
                // needs no other.
                let rank = |to: usize| (to != next, self.machine.blocks[to].cold || to < next);
                if rank(first) < rank(second) {
                    (condition, first, second) = (condition.opposite(), second, first);
                }
                self.jump(Some(condition), first, usize::MAX);
                self.jump(None, second, next);
            }
            BlockEnd::Return(status) => {
                self.encode(&Instruction::with2(
                    Code::Mov_r32_imm32,
                    Register::EAX,
                    status,
                )?)?;
                self.jump(None, self.machine.blocks.len(), next);
            }
        }
        Ok(())
    }

    fn jump(&mut self, condition: Option<Condition>, to: usize, next: usize) {
        if to != next {
            match condition {
                Some(condition) => self.bytes(&[0x0f, 0x80 | condition.0, 0, 0, 0, 0]),
                None => self.bytes(&[0xe9, 0, 0, 0, 0]),
            }
            self.patches.push(Patch {
                at: self.len - 4,
                end: self.len,
                to: Destination::Block(to),
            });
        }
    }

    fn bytes(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.encoder.write_u8(byte));
        self.len += bytes.len();
    }

    fn align(&mut self, alignment: usize) {
        const NOPS: [&[u8]; 4] = [
            &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
            &[0x0f, 0x1f, 0x40, 0],
            &[0x66, 0x90],
            &[0x90],
        ];
        for nop in NOPS {
            while self.len.next_multiple_of(alignment) - self.len >= nop.len() {
                self.bytes(nop);
            }
        }
    }

    fn encode(&mut self, instruction: &Instruction) -> Encoded {
        self.len += self.encoder.encode(instruction, self.len as u64)?;
        Ok(())
    }

    fn register(&self, register: PReg, width: Width) -> Register {
        let number = register.hw_enc() as u32;
        let is_zmm = self.machine.extension == Extension::Avx512;
        let first = match width {
            _ if register.class() == MASK => Register::K0,
            // The high bytes of the first four come between.
            Width::Byte if number >= 4 => Register::AH,
            Width::Byte => Register::AL,
            Width::Word => Register::AX,
            Width::Dword => Register::EAX,
            Width::Qword => Register::RAX,
            Width::Xmm => Register::XMM0,
            Width::Half if is_zmm => Register::YMM0,
            Width::Half => Register::XMM0,
            Width::Full if is_zmm => Register::ZMM0,
            Width::Full => Register::YMM0,
        };
        first + number
    }

    fn frame(offset: usize) -> MemoryOperand {
        MemoryOperand::with_base_displ(Register::RBP, offset as i64)
    }

    fn transfer(&mut self, from: Allocation, to: Allocation) -> Encoded {
        let class = from
            .as_reg()
            .or(to.as_reg())
            .expect("moves between slots go through a register")
            .class();
        let (width, [load, store]) = match class {
            GENERAL => (Width::Qword, [Code::Mov_r64_rm64, Code::Mov_rm64_r64]),
            VECTOR => (
                Width::Full,
                [codes::LOAD, codes::STORE].map(|code| code.on(self.machine.extension)),
            ),
            MASK => (
                Width::Full,
                [Code::VEX_Kmovw_kr_km16, Code::VEX_Kmovw_m16_kr],
            ),
        };
        let slot = |place: Allocation| Self::frame(place.index() * SLOT_BYTES);
        let instruction = match [to, from].map(|place| {
            place
                .as_reg()
                .map(|register| self.register(register, width))
        }) {
            [Some(to), Some(from)] => Instruction::with2(load, to, from),
            [Some(to), None] => Instruction::with2(load, to, slot(from)),
            [_, from] => Instruction::with2(store, slot(to), from.unwrap_or_default()),
        };
        self.encode(&instruction?)
    }

    fn inst(&mut self, inst: &Inst, place: &dyn Fn(VReg) -> Allocation) -> Encoded {
        if inst.code == Code::INVALID {
            return Ok(());
        }
        let register = |Reg { vreg: reg, width }| {
            self.register(
                place(reg).as_reg().expect("it was asked for in a register"),
                width,
            )
        };
        let mut instruction = Instruction::new();
        instruction.set_code(inst.code);
        let mut constant = None;
        for (position, &arg) in (0..).zip(&inst.args) {
            let memory = match arg {
                Arg::Any(reg) if place(reg.vreg).is_stack() => {
                    Self::frame(place(reg.vreg).index() * SLOT_BYTES)
                }
                Arg::Def(reg)
                | Arg::Own(reg)
                | Arg::Use(reg)
                | Arg::Any(reg)
                | Arg::Modify(reg, _) => {
                    instruction.set_op_register(position, register(reg));
                    continue;
                }
                Arg::Imm(value) => {
                    instruction.set_op_kind(position, codes::immediate_kind(inst.code));
                    instruction.try_set_immediate_i64(position, value)?;
                    continue;
                }
                Arg::Mem(Mem {
                    base,
                    index,
                    scale,
                    offset,
                    ..
                }) => {
                    let (base, start) = match base {
                        Base::Reg(reg) => (
                            register(Reg {
                                vreg: reg,
                                width: Width::Qword,
                            }),
                            i64::from(offset),
                        ),
                        Base::Scratch => (Register::RBP, self.scratch as i64 + i64::from(offset)),
                        Base::Lanes => (Register::RBP, self.lanes as i64 + i64::from(offset)),
                        Base::Pool => {
                            constant = Some(offset);
                            (Register::RIP, 0)
                        }
                    };
                    let size = if base == Register::RIP {
                        8
                    } else {
                        u32::from(start != 0)
                    };
                    MemoryOperand::with_base_index_scale_displ_size(
                        base,
                        index.map(register).unwrap_or_default(),
                        scale,
                        start,
                        size,
                    )
                }
            };
            instruction.set_op_kind(position, OpKind::Memory);
            instruction.set_memory_base(memory.base);
            instruction.set_memory_index(memory.index);
            instruction.set_memory_index_scale(memory.scale);
            instruction.set_memory_displacement64(memory.displacement as u64);
            instruction.set_memory_displ_size(memory.displ_size);
        }
        if let Some(WriteMask { vreg, zeroes }) = inst.mask {
            instruction.set_op_mask(register(Reg {
                vreg,
                width: Width::Full,
            }));
            instruction.set_zeroing_masking(zeroes);
        }
        instruction.set_has_lock_prefix(inst.role == Role::Locked);
        let start = self.len;
        self.encode(&instruction)?;
        if let Some(offset) = constant {
            let at = start + self.encoder.get_constant_offsets().displacement_offset();
            self.patches.push(Patch {
                at,
                end: self.len,
                to: Destination::Pool(offset),
            });
        }
        Ok(())
    }
}
