//! Instruction selection: the walk over the program, and the ways to name a value as an operand.

use super::Extension;
use super::{
    codes::{self, CodePair},
    inst::*,
    order,
};
use crate::vir::{Block, End, Op, Program, Ty, Value};
use cranelift_entity::{EntityRef, SecondaryMap};
use iced_x86::Code;
use regalloc2::{Operand, RegClass, VReg};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub type Registers = SmallVec<[Reg; 4]>;

pub struct Selector<'a> {
    pub program: &'a Program,
    pub extension: Extension,
    pub machine: MachineFunction,
    /// Those of the current block.
    pub insts: Vec<Inst>,
    block: Block,
    parts: SecondaryMap<Value, Registers>,
    uses: SecondaryMap<Value, u32>,
    pool: FxHashMap<Vec<u8>, i32>,
    /// Constants that the current operation has put in registers.
    loaded: Vec<(i32, Reg)>,
    /// Loads since the last store in this block, which their one user may make itself.
    pub foldable: FxHashMap<Value, Mem>,
    /// The registers that this block has put in [`Base::Lanes`].
    pub laid_out: Vec<VReg>,
}

pub fn select(program: &Program, extension: Extension) -> MachineFunction {
    let mut selector = Selector {
        program,
        extension,
        machine: MachineFunction {
            extension,
            blocks: Vec::new(),
            vregs: 0,
            pool: Vec::new(),
            lane_bytes: 0,
        },
        insts: Vec::new(),
        block: Block::new(0),
        parts: SecondaryMap::new(),
        uses: SecondaryMap::new(),
        pool: FxHashMap::default(),
        loaded: Vec::new(),
        foldable: FxHashMap::default(),
        laid_out: Vec::new(),
    };
    for data in program.blocks.values() {
        let operands = data
            .insts
            .iter()
            .flat_map(|&inst| program.op(inst).operands());
        let args = match &data.end {
            End::Jump(_, args) => &args[..],
            End::Branch(condition, ..) => std::slice::from_ref(condition),
            End::Return(_) => &[],
        };
        operands
            .chain(args.iter().copied())
            .for_each(|value| selector.uses[value] += 1);
    }
    program
        .blocks
        .keys()
        .for_each(|block| selector.select_block(block));

    selector.machine
}

impl Selector<'_> {
    fn select_block(&mut self, block: Block) {
        let data = &self.program.blocks[block];
        self.block = block;
        self.foldable.clear();
        self.laid_out.clear();
        for &param in &data.params {
            let ty = self.program.ty(param);
            self.parts[param] = (0..self.count(ty)).map(|_| self.fresh(ty)).collect();
        }
        let mut params: Vec<VReg> = data
            .params
            .iter()
            .flat_map(|&param| self.parts[param].iter().map(|reg| reg.vreg))
            .collect();
        if block.index() == 0 {
            let fixed = params
                .drain(1..)
                .zip([RSI, RDX, RCX])
                .map(|(reg, place)| Operand::reg_fixed_def(reg, place));
            self.insts.push(Inst {
                fixed: fixed.collect(),
                role: Role::Effect,
                ..Inst::default()
            });
            let scratch = Reg {
                vreg: params.remove(0),
                width: Width::Qword,
            };
            self.emit(
                Code::Lea_r64_m,
                [Arg::Def(scratch), Arg::Mem(Mem::new(Base::Scratch, 0))],
            );
        }
        let vectors = data
            .insts
            .iter()
            .filter(|&&inst| self.program.ty(inst).is_vector())
            .count() as u32;
        let runs = order::runs(self.program, &data.insts, vectors);
        let mut done = 0;
        for &inst in &data.insts {
            let first = self.insts.len();
            self.loaded.clear();
            self.parts[inst] = self.operation(inst);
            self.rank(
                inst,
                first,
                (u64::from(done) * u64::from(runs) / u64::from(vectors.max(1))) as u32,
            );
            done += u32::from(self.program.ty(inst).is_vector());
            if self.program.op(inst).writes() {
                self.foldable.clear();
            }
        }
        let first = self.insts.len();
        self.loaded.clear();
        let exit = match &data.end {
            End::Jump(to, args) => {
                let args = args.iter().flat_map(|&arg| {
                    (0..self.count(self.program.ty(arg)))
                        .map(|part| self.argument(arg, part).vreg)
                        .collect::<Vec<_>>()
                });
                BlockEnd::Jump(to.index(), args.collect())
            }
            End::Branch(condition, then, otherwise) => {
                BlockEnd::Branch(self.flags(*condition), then.index(), otherwise.index())
            }
            End::Return(status) => BlockEnd::Return(*status),
        };
        self.insts[first..].iter_mut().for_each(|inst| {
            inst.rank = Rank {
                run: u32::MAX,
                lane: 0,
            }
        });
        self.machine.blocks.push(MachineBlock {
            params,
            insts: std::mem::take(&mut self.insts),
            exit,
            cold: data.cold,
        });
    }

    /// Says which part each of an operation's instructions serves. One that makes no part serves
    /// the next that does.
    fn rank(&mut self, value: Value, first: usize, run: u32) {
        let ty = self.program.ty(value);
        let lanes = self.lanes_per_part(ty);
        let mut stores = self.count(ty);
        if let Op::StoreQuad { quad, .. } = self.program.op(value) {
            stores = (4 * quad / lanes) as usize + 1;
        }
        let mut part = 0;
        for inst in self.insts[first..].iter_mut().rev() {
            if let Some(own) = self.parts[value]
                .iter()
                .position(|reg| inst.defs().any(|def| def == reg.vreg))
            {
                part = own;
            } else if inst.role == Role::Effect {
                stores = stores.saturating_sub(1);
                part = stores;
            }
            inst.rank = Rank {
                run,
                lane: part as u32 * lanes,
            };
        }
    }

    /// Each part of a constant gets its own register, since they are about to go their own ways.
    fn argument(&mut self, value: Value, part: usize) -> Reg {
        self.loaded.clear();
        self.reg(value, part)
    }

    fn operation(&mut self, value: Value) -> Registers {
        let ty = self.program.ty(value);
        let op = self.program.op(value);
        match op {
            Op::Load { .. } | Op::Extract(..) => self.load(value),
            Op::LoadQuad {
                vector,
                quad,
                address,
                ..
            } => self.load_quad(*vector, address, *quad),
            _ if op.writes() || matches!(op, Op::Prefetch(..)) => self.write(ty, op),
            Op::Shuffle { sources, picks } => self.shuffle(ty, sources, picks),
            &Op::Insert(vector, scalar, lane) => self.insert(vector, scalar, lane),
            _ if ty.is_mask() => self.mask(ty, op),
            _ if self.class(ty) == GENERAL => Registers::from_slice(&[self.scalar(value)]),
            _ => self.vector(ty, op),
        }
    }

    pub fn has_mask_registers(&self) -> bool {
        self.extension == Extension::Avx512
    }

    pub fn vector_bytes(&self) -> u32 {
        4 * self.extension.lanes()
    }

    pub fn lanes_per_part(&self, ty: Ty) -> u32 {
        self.vector_bytes() / ty.lane_bytes()
    }

    pub fn count(&self, ty: Ty) -> usize {
        ty.lanes.div_ceil(self.lanes_per_part(ty)) as usize
    }

    pub fn class(&self, ty: Ty) -> RegClass {
        match () {
            _ if ty.is_mask() && self.has_mask_registers() => MASK,
            _ if ty.is_vector() || ty.element.is_float() => VECTOR,
            _ => GENERAL,
        }
    }

    pub fn new_reg(&mut self, class: RegClass, width: Width) -> Reg {
        self.machine.vregs += 1;
        Reg {
            vreg: VReg::new(self.machine.vregs - 1, class),
            width,
        }
    }

    pub fn fresh(&mut self, ty: Ty) -> Reg {
        match self.class(ty) {
            GENERAL => self.new_reg(GENERAL, if ty.wide { Width::Qword } else { Width::Dword }),
            class => self.new_reg(class, Width::Full),
        }
    }

    pub fn emit(
        &mut self,
        code: impl Into<CodePair>,
        args: impl IntoIterator<Item = Arg>,
    ) -> &mut Inst {
        self.insts.push_mut(Inst {
            code: code.into().on(self.extension),
            args: args.into_iter().collect(),
            ..Inst::default()
        })
    }

    /// Emits an instruction whose first operand is `result`.
    pub fn define(
        &mut self,
        result: Reg,
        code: impl Into<CodePair>,
        args: impl IntoIterator<Item = Arg>,
    ) -> Reg {
        self.emit(code, std::iter::once(Arg::Def(result)).chain(args));
        result
    }

    /// Emits an instruction that makes a vector.
    pub fn make(&mut self, code: impl Into<CodePair>, args: impl IntoIterator<Item = Arg>) -> Reg {
        let result = self.new_reg(VECTOR, Width::Full);
        self.define(result, code, args)
    }

    /// Emits an instruction that overwrites its first operand.
    pub fn modify(
        &mut self,
        old: Reg,
        code: impl Into<CodePair>,
        args: impl IntoIterator<Item = Arg>,
    ) -> Reg {
        let result = self.new_reg(old.vreg.class(), old.width);
        self.emit(
            code,
            std::iter::once(Arg::Modify(result, old.vreg)).chain(args),
        );
        result
    }

    pub fn last(&mut self) -> &mut Inst {
        self.insts
            .last_mut()
            .expect("an instruction was just emitted")
    }

    /// Makes each part of a result, but only once where the operands repeat, as those of a splat
    /// do.
    pub fn each_part(
        &mut self,
        ty: Ty,
        operands: &[Value],
        mut make: impl FnMut(&mut Self, usize) -> Reg,
    ) -> Registers {
        let mut parts = Registers::new();
        for part in 0..self.count(ty) {
            self.loaded.clear();
            let repeats = |&value: &Value| match self.program.op(value) {
                Op::Const(_) | Op::Undef => true,
                _ => self.parts[value]
                    .get(part)
                    .is_some_and(|&reg| reg == self.parts[value][part - 1]),
            };
            parts.push(if part > 0 && operands.iter().all(repeats) {
                parts[part - 1]
            } else {
                make(self, part)
            });
        }
        parts
    }

    /// Whether the instruction being selected is the value's only user, and may do its work too.
    pub fn may_absorb(&self, value: Value) -> bool {
        self.uses[value] == 1 && self.program.values[value].block == self.block
    }

    /// Whether making the value again here costs about as little as keeping it would.
    pub fn is_near(&self, value: Value) -> bool {
        self.program.blocks[self.program.values[value].block].depth
            >= self.program.blocks[self.block].depth
    }

    pub fn pooled(&mut self, bytes: Vec<u8>) -> Mem {
        let pool = &mut self.machine.pool;
        let offset = *self.pool.entry(bytes).or_insert_with_key(|bytes| {
            let offset = pool.len().next_multiple_of(bytes.len());
            pool.resize(offset, 0);
            pool.extend(bytes);
            offset as i32
        });
        Mem::new(Base::Pool, offset)
    }

    /// A vector in the pool, from the bits of each lane.
    pub fn pooled_lanes(&mut self, ty: Ty, lane: impl Fn(u32) -> u64) -> Mem {
        let bytes = (0..self.lanes_per_part(ty)).flat_map(|at| {
            lane(at)
                .to_le_bytes()
                .into_iter()
                .take(ty.lane_bytes() as usize)
        });
        self.pooled(bytes.collect())
    }

    /// Where a part of a vector constant is.
    fn constant(&mut self, value: Value, part: usize) -> Option<Mem> {
        let program = self.program;
        let ty = self.program.ty(value);
        program.constant_lane(value, 0)?;
        let first = part as u32 * self.lanes_per_part(ty);
        let scale = if ty.is_mask() { u64::MAX } else { 1 };
        Some(self.pooled_lanes(ty, |lane| {
            program
                .constant_lane(value, (first + lane) % ty.lanes)
                .unwrap_or(0)
                * scale
        }))
    }

    pub fn load_pooled(&mut self, memory: Mem) -> Reg {
        if let Some(&(_, reg)) = self
            .loaded
            .iter()
            .find(|(offset, _)| *offset == memory.offset)
        {
            return reg;
        }
        let is_zero = self.machine.pool[memory.offset as usize..][..self.vector_bytes() as usize]
            .iter()
            .all(|&byte| byte == 0);
        let reg = if is_zero {
            self.zero()
        } else {
            self.make(codes::LOAD, [Arg::Mem(memory)])
        };
        self.loaded.push((memory.offset, reg));
        reg
    }

    /// An instruction that names its result three times, and so depends on nothing.
    pub fn idiom(&mut self, result: Reg, code: impl Into<CodePair>) -> Reg {
        self.define(result, code, [Arg::Own(result); 2])
    }

    pub fn zero(&mut self) -> Reg {
        let result = self.new_reg(VECTOR, Width::Xmm);
        self.idiom(result, codes::ZERO).at(Width::Full)
    }

    /// A part of a value, in a register.
    pub fn reg(&mut self, value: Value, part: usize) -> Reg {
        let ty = self.program.ty(value);
        let Some(bits) = self.program.constant_lane(value, 0) else {
            return self.parts[value][part];
        };
        match self.class(ty) {
            GENERAL => self.integer(ty, bits),
            MASK => {
                let result = self.fresh(ty);
                self.idiom(
                    result,
                    if bits == 0 {
                        Code::VEX_Kxorw_kr_kr_kr
                    } else {
                        Code::VEX_Kxnorw_kr_kr_kr
                    },
                )
            }
            VECTOR => {
                let memory = self.constant(value, part).expect("it is constant");
                self.load_pooled(memory)
            }
        }
    }

    /// It leaves the flags alone.
    pub fn integer(&mut self, ty: Ty, bits: u64) -> Reg {
        let result = self.fresh(ty);
        match u32::try_from(bits) {
            Ok(_) => self.define(
                result.at(Width::Dword),
                Code::Mov_r32_imm32,
                [Arg::Imm(bits as i64)],
            ),
            Err(_) => self.define(result, Code::Mov_r64_imm64, [Arg::Imm(bits as i64)]),
        };
        result
    }

    /// Whether [`Self::any`] would name memory.
    pub fn is_in_memory(&self, value: Value) -> bool {
        self.program.op(value).is_constant()
            || (self.may_absorb(value) && self.foldable.contains_key(&value))
    }

    /// Where a load that may be absorbed reads.
    pub fn absorbed(&self, value: Value) -> Option<Mem> {
        self.foldable
            .get(&value)
            .copied()
            .filter(|_| self.may_absorb(value))
    }

    /// A part of a value, in a register or in memory. An instruction may take it only once.
    pub fn any(&mut self, value: Value, part: usize) -> Arg {
        let ty = self.program.ty(value);
        if self.class(ty) == VECTOR
            && let Some(memory) = self.constant(value, part)
        {
            return Arg::Mem(memory);
        }
        match self.absorbed(value).filter(|_| ty.is_vector()) {
            Some(memory) => Arg::Mem(memory.plus(part as u32 * self.vector_bytes())),
            None => Arg::Any(self.reg(value, part)),
        }
    }
}
