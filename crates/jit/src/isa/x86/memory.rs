//! Loads, stores and atomics.

use super::{
    codes,
    inst::*,
    select::{Registers, Selector},
};
use crate::vir::{Address, Block, Op, Ty, Value};
use ambidex_core::ir::{BinOp, Conversion, Stored};
use cranelift_entity::EntityRef;
use iced_x86::Code::*;
use regalloc2::Operand;

impl Selector<'_> {
    /// A vector index is left out.
    fn address(&mut self, address: &Address) -> Mem {
        let is_scratch = address.base == self.program.blocks[Block::new(0)].params[0];
        let base = if is_scratch {
            Base::Scratch
        } else {
            Base::Reg(self.reg(address.base, 0).vreg)
        };
        let index = address
            .index
            .filter(|&index| !self.program.ty(index).is_vector())
            .map(|index| self.reg(index, 0));
        Mem {
            base,
            index,
            scale: address.scale,
            offset: address.offset,
            is_constant: false,
        }
    }

    fn vector_index(&self, address: &Address) -> Option<Value> {
        address
            .index
            .filter(|&index| self.program.ty(index).is_vector())
    }

    /// Where one lane of a vector is, once its part is laid out in memory.
    fn lane(&mut self, vector: Value, lane: u32) -> Mem {
        let ty = self.program.ty(vector);
        let part = self.reg(vector, (lane / self.lanes_per_part(ty)) as usize);
        let slot = self.laid_out.iter().position(|&reg| reg == part.vreg);
        let start = Mem::new(Base::Lanes, 0)
            .plus(slot.unwrap_or(self.laid_out.len()) as u32 * self.vector_bytes());
        if slot.is_none() {
            self.laid_out.push(part.vreg);
            self.machine.lane_bytes = self
                .machine
                .lane_bytes
                .max(start.offset as u32 + self.vector_bytes());
            if self.has_mask_registers() {
                // Intel's processors are slow to forward a store of 64 bytes to the loads of its
                // lanes.
                let low = [Arg::Mem(start), Arg::Use(part.at(Width::Half))];
                let high = Arg::Mem(start.plus(32));
                self.emit(EVEX_Vmovups_ymmm256_k1z_ymm, low).role = Role::Effect;
                self.emit(codes::HIGH_HALF, [high, Arg::Use(part), Arg::Imm(1)])
                    .role = Role::Effect;
            } else {
                self.emit(codes::STORE, [Arg::Mem(start), Arg::Use(part)])
                    .role = Role::Effect;
            }
        }
        start.plus(lane % self.lanes_per_part(ty) * ty.lane_bytes())
    }

    pub fn load(&mut self, value: Value) -> Registers {
        let ty = self.program.ty(value);
        let wide = usize::from(ty.wide);
        let (memory, stored, mask) = match *self.program.op(value) {
            Op::Extract(vector, 0) => {
                let first = self.reg(vector, 0);
                let result = self.fresh(ty);
                let code = if ty.element.is_float() {
                    codes::BROADCAST
                } else {
                    codes::TO_GENERAL
                };
                return Registers::from_slice(&[self.define(
                    result,
                    code[wide],
                    [Arg::Use(first.at(Width::Xmm))],
                )]);
            }
            Op::Extract(vector, lane) => (self.lane(vector, lane), Stored::Whole(ty.element), None),
            Op::Load {
                ref address, mask, ..
            } if let Some(index) = self.vector_index(address) => {
                return self.gather(ty, address, index, mask);
            }
            Op::Load {
                ref address,
                stored,
                mask,
                version,
            } => (
                Mem {
                    is_constant: version == 0,
                    ..self.address(address)
                },
                stored,
                mask,
            ),
            _ => unreachable!("it is a load"),
        };
        if mask.is_none() && stored.bytes() >= 4 {
            self.foldable.insert(value, memory);
        }
        let code = match (stored, ty.is_vector()) {
            (Stored::U8, false) => Movzx_r32_rm8.into(),
            (Stored::U16, false) => Movzx_r32_rm16.into(),
            (_, false) if ty.element.is_float() => codes::BROADCAST_MEMORY[wide],
            (_, false) => [Mov_r32_rm32, Mov_r64_rm64][wide].into(),
            (Stored::U8, true) => codes::LOAD_BYTES,
            (Stored::U16, true) => codes::LOAD_WORDS,
            (_, true) if mask.is_some() => codes::MASKED_LOAD[wide],
            (_, true) => codes::LOAD,
        };
        let count = self.count(ty);
        let part = |part: usize| {
            let memory =
                Arg::Mem(memory.plus(part as u32 * self.lanes_per_part(ty) * stored.bytes()));
            let result = self.fresh(ty);
            let mask = mask.map(|mask| self.reg(mask, part));
            match mask {
                Some(mask) if !self.has_mask_registers() => {
                    self.emit(code, [Arg::Def(result), Arg::Use(mask), memory])
                }
                _ => self.emit(code, [Arg::Def(result), memory]),
            }
            .mask = mask
                .filter(|mask| mask.vreg.class() == MASK)
                .map(|mask| WriteMask {
                    vreg: mask.vreg,
                    zeroes: true,
                });
            result
        };
        (0..count).map(part).collect()
    }

    pub fn load_quad(&mut self, vector: Value, address: &Address, quad: u32) -> Registers {
        let memory = Arg::Mem(self.address(address));
        let quads = self.extension.lanes() / 4;
        let mut parts: Registers = (0..self.count(self.program.ty(vector)))
            .map(|part| self.reg(vector, part))
            .collect();
        let part = &mut parts[(quad / quads) as usize];
        *part = match quad % quads {
            0 => {
                let first = self.new_reg(VECTOR, Width::Xmm);
                self.define(first, codes::LOAD_QUAD, [memory])
                    .at(Width::Full)
            }
            within => self.make(
                codes::INSERT_QUAD,
                [Arg::Use(*part), memory, Arg::Imm(within.into())],
            ),
        };
        parts
    }

    /// The address for one instruction of a gather or a scatter, and a copy of its mask to use up.
    /// An instruction takes as many lanes as fit a register, of the index and of the data.
    fn prepare_indexed(
        &mut self,
        ty: Ty,
        address: &Address,
        index: Value,
        mask: Option<Value>,
        piece: usize,
    ) -> (Mem, Reg) {
        let is_half_index = ty.wide && !self.program.ty(index).wide;
        let is_half_data = !ty.wide && self.program.ty(index).wide;
        let index = if is_half_index {
            self.half(index, piece)
        } else {
            self.reg(index, piece)
        };
        let memory = Mem {
            index: Some(index),
            ..self.address(address)
        };
        let mask = mask.map(|mask| {
            if is_half_data {
                self.mask_half(mask, piece)
            } else {
                self.reg(mask, piece)
            }
        });
        let copy = self.new_reg(
            if self.has_mask_registers() {
                MASK
            } else {
                VECTOR
            },
            Width::Full,
        );
        match (mask, self.has_mask_registers()) {
            (Some(mask), true) => self.define(copy, VEX_Kmovw_kr_km16, [Arg::Any(mask)]),
            (Some(mask), false) => self.define(copy, codes::LOAD, [Arg::Any(mask.at(Width::Full))]),
            (None, true) => self.idiom(copy, VEX_Kxnorw_kr_kr_kr),
            (None, false) => self.idiom(copy, VEX_Vpcmpeqd_ymm_ymm_ymmm256),
        };
        self.last().role = Role::Prepares;
        (
            memory,
            copy.at(if is_half_data {
                Width::Half
            } else {
                Width::Full
            }),
        )
    }

    fn gather(
        &mut self,
        ty: Ty,
        address: &Address,
        index: Value,
        mask: Option<Value>,
    ) -> Registers {
        let index_ty = self.program.ty(index);
        let code = codes::GATHER[usize::from(index_ty.wide)][usize::from(ty.wide)];
        let count = self.count(ty);
        let piece = |this: &mut Self, piece: usize| {
            let (memory, mask) = this.prepare_indexed(ty, address, index, mask, piece);
            let result = this.zero().at(mask.width);
            this.last().role = Role::Prepares;
            if this.has_mask_registers() {
                this.emit(code, [Arg::Own(result), Arg::Mem(memory)]).mask =
                    Some(WriteMask::keeping(mask));
            } else {
                this.emit(code, [Arg::Own(result), Arg::Mem(memory), Arg::Own(mask)]);
            }
            result
        };
        let part = |part: usize| {
            if ty.wide || !index_ty.wide {
                return piece(self, part);
            }
            let halves = [0, 1].map(|half| piece(self, 2 * part + half));
            self.join_halves(halves)
        };
        (0..count).map(part).collect()
    }

    /// Lanes that share an address are stored lowest first.
    fn scatter(
        &mut self,
        ty: Ty,
        address: &Address,
        index: Value,
        value: Value,
        mask: Option<Value>,
    ) {
        let index_ty = self.program.ty(index);
        for piece in 0..self.count(ty).max(self.count(index_ty)) {
            let data = if !ty.wide && index_ty.wide {
                self.half(value, piece)
            } else {
                self.reg(value, piece)
            };
            let (memory, mask) = self.prepare_indexed(ty, address, index, mask, piece);
            let code = codes::SCATTER[usize::from(index_ty.wide)][usize::from(ty.wide)];
            let inst = self.emit(code, [Arg::Mem(memory), Arg::Use(data)]);
            inst.mask = Some(WriteMask::keeping(mask));
            inst.role = Role::Effect;
        }
    }

    fn store(
        &mut self,
        ty: Ty,
        address: &Address,
        stored: Stored,
        value: Value,
        mask: Option<Value>,
    ) {
        let start = self.address(address);
        let wide = usize::from(ty.wide);
        // A load, a sum and a store at one address, as a tally makes, are one instruction.
        if let Op::Binary(BinOp::Add, old, amount) = *self.program.op(value)
            && !ty.is_vector()
            && stored.bytes() >= 4
            && self.may_absorb(value)
            && self.absorbed(old) == Some(start)
        {
            let (code, amount) = match self.program.constant(amount) {
                Some(1) => ([Inc_rm32, Inc_rm64][wide], None),
                _ => (
                    [Add_rm32_r32, Add_rm64_r64][wide],
                    Some(Arg::Use(self.reg(amount, 0))),
                ),
            };
            self.emit(code, [Arg::Mem(start)].into_iter().chain(amount))
                .role = Role::Effect;
            return;
        }
        let is_narrow = ty.is_vector() && stored.bytes() < 4 && mask.is_none();
        let done = if is_narrow {
            self.store_narrow(ty, start, stored, value)
        } else {
            0
        };
        for part in done..self.count(ty) {
            let memory =
                Arg::Mem(start.plus(part as u32 * self.lanes_per_part(ty) * stored.bytes()));
            let mut data = self.reg(value, part);
            let mask = mask.map(|mask| self.reg(mask, part));
            if ty.is_vector() && stored.bytes() < 4 && !self.has_mask_registers() {
                data = self.pack_low_bytes(data, stored.bytes());
            }
            let (code, width) = match (stored, ty.is_vector()) {
                (Stored::U8, false) => (Mov_rm8_r8.into(), Width::Byte),
                (Stored::U16, false) => (Mov_rm16_r16.into(), Width::Word),
                (_, false) if ty.element.is_float() => (codes::STORE_FLOAT[wide], Width::Xmm),
                (_, false) => ([Mov_rm32_r32, Mov_rm64_r64][wide].into(), data.width),
                (Stored::U8, true) => (codes::STORE_BYTES, data.width),
                (Stored::U16, true) => (codes::STORE_WORDS, data.width),
                (_, true) if mask.is_some() => (codes::MASKED_STORE[wide], data.width),
                (_, true) => (codes::STORE, data.width),
            };
            // AVX2 takes its mask as an operand.
            let operand = mask
                .filter(|mask| mask.vreg.class() == VECTOR)
                .map(Arg::Use);
            let inst = self.emit(
                code,
                [Some(memory), operand, Some(Arg::Use(data.at(width)))]
                    .into_iter()
                    .flatten(),
            );
            inst.mask = mask.filter(|_| operand.is_none()).map(WriteMask::keeping);
            inst.role = Role::Effect;
        }
    }

    /// Stores the first parts of a vector of bytes or half words, if there is a quicker way than
    /// one by one. Gives their number.
    fn store_narrow(&mut self, ty: Ty, start: Mem, stored: Stored, value: Value) -> usize {
        let part_bytes = self.lanes_per_part(ty) * stored.bytes();
        let at = |part: usize| Arg::Mem(start.plus(part as u32 * part_bytes));
        let count = self.count(ty);
        if let (Stored::U16, &Op::Convert(Conversion::FloatToHalf, floats)) =
            (stored, self.program.op(value))
        {
            for part in 0..count {
                let args = [at(part), Arg::Use(self.reg(floats, part)), Arg::Imm(0)];
                self.emit(codes::TO_HALVES, args).role = Role::Effect;
            }
            return count;
        }
        let mut done = 0;
        while count - done >= 2 && !self.has_mask_registers() {
            let taken = if stored == Stored::U8 && count - done >= 4 {
                4
            } else {
                2
            };
            let parts: Registers = (done..done + taken)
                .map(|part| self.reg(value, part))
                .collect();
            let packed = self.pack_parts(&parts, stored.bytes());
            match taken as u32 * part_bytes {
                16 => self.emit(
                    codes::STORE_QUAD,
                    [at(done), Arg::Use(packed.at(Width::Xmm))],
                ),
                _ => self.emit(codes::STORE, [at(done), Arg::Use(packed)]),
            }
            .role = Role::Effect;
            done += taken;
        }
        done
    }

    /// Where a vector of half words comes from, if it is a plain load that may be made again.
    pub fn source_of_words(&mut self, value: Value) -> Option<Mem> {
        match *self.program.op(value) {
            Op::Load {
                ref address,
                stored: Stored::U16,
                mask: None,
                version: 0,
            } if self.may_absorb(value) => Some(Mem {
                is_constant: true,
                ..self.address(address)
            }),
            _ => None,
        }
    }

    pub fn write(&mut self, ty: Ty, op: &Op) -> Registers {
        let wide = usize::from(ty.wide);
        match *op {
            Op::Store {
                ref address,
                stored,
                value,
                mask,
            } => match self.vector_index(address) {
                Some(index) => self.scatter(ty, address, index, value, mask),
                None => self.store(ty, address, stored, value, mask),
            },
            Op::StoreQuad {
                vector,
                quad,
                ref address,
            } => {
                let memory = Arg::Mem(self.address(address));
                let quads = self.extension.lanes() / 4;
                let part = self.reg(vector, (quad / quads) as usize);
                match quad % quads {
                    0 => self.emit(codes::STORE_QUAD, [memory, Arg::Use(part.at(Width::Xmm))]),
                    within => self.emit(
                        codes::EXTRACT_QUAD,
                        [memory, Arg::Use(part), Arg::Imm(within.into())],
                    ),
                }
                .role = Role::Effect;
            }
            Op::Prefetch(ref address) => {
                let memory = self.address(address);
                self.emit(Prefetcht1_m8, [Arg::Mem(memory)]).role = Role::Hint;
            }
            Op::Stream(ref address, value) => {
                let start = self.address(address);
                for part in 0..self.count(ty) {
                    let args = [
                        Arg::Mem(start.plus(part as u32 * self.vector_bytes())),
                        Arg::Use(self.reg(value, part)),
                    ];
                    self.emit(codes::STREAM, args).role = Role::Effect;
                }
            }
            Op::FetchAdd(ref address, operand) | Op::Swap(ref address, operand) => {
                let codes = if matches!(op, Op::Swap(..)) {
                    [Xchg_rm32_r32, Xchg_rm64_r64]
                } else {
                    [Xadd_rm32_r32, Xadd_rm64_r64]
                };
                let memory = self.address(address);
                let operand = self.reg(operand, 0);
                let old = self.fresh(ty);
                self.emit(
                    codes[wide],
                    [Arg::Mem(memory), Arg::Modify(old, operand.vreg)],
                )
                .role = Role::Locked;
                return Registers::from_slice(&[old]);
            }
            Op::CompareExchange {
                ref address,
                expected,
                new,
            } => {
                let memory = self.address(address);
                let old = self.fresh(ty);
                let [expected, new] = [expected, new].map(|operand| self.reg(operand, 0));
                let inst = self.emit(
                    [Cmpxchg_rm32_r32, Cmpxchg_rm64_r64][wide],
                    [Arg::Mem(memory), Arg::Use(new)],
                );
                inst.fixed = vec![
                    Operand::reg_fixed_use(expected.vreg, RAX),
                    Operand::reg_fixed_def(old.vreg, RAX),
                ];
                inst.role = Role::Locked;
                return Registers::from_slice(&[old]);
            }
            _ => unreachable!("{op:?} writes nothing"),
        }
        Registers::new()
    }
}
