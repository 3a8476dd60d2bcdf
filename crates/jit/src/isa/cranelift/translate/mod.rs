//! The vector IR as CLIF, with each vector split into 128-bit parts.

mod arithmetic;

use crate::{
    isa::code::signature,
    vir::{Address, Block, End, Op, Program, Ty, Value},
};
use ambidex_core::ir::{Stored, Type};
use cranelift_codegen::{
    ir::{self as clif, AtomicRmwOp, BlockArg, Endianness, InstBuilder, MemFlagsData, types},
    isa::TargetIsa,
};
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

type ClifParts = SmallVec<[clif::Value; 4]>;

const PART_BYTES: u32 = 16;
const MEMORY: MemFlagsData = MemFlagsData::new().with_notrap();
const LANE_ORDER: MemFlagsData = MemFlagsData::new().with_endianness(Endianness::Little);

pub fn translate(program: &Program, isa: &dyn TargetIsa) -> clif::Function {
    let mut function = clif::Function::with_name_signature(Default::default(), signature(isa));
    let mut context = FunctionBuilderContext::new();
    let mut b = FunctionBuilder::new(&mut function, &mut context);
    let blocks = program.blocks.keys().map(|_| b.create_block()).collect();
    let mut translator = ClifTranslator {
        program,
        isa,
        b,
        blocks,
        parts: SecondaryMap::new(),
        constants: FxHashMap::default(),
    };
    for (block, data) in program.blocks.iter() {
        for &param in &data.params {
            let ty = program.ty(param);
            let block = translator.blocks[block];
            translator.parts[param] = (0..count(ty))
                .map(|_| translator.b.append_block_param(block, part_type(ty)))
                .collect();
        }
    }
    program
        .blocks
        .keys()
        .for_each(|block| translator.block(block));
    translator.b.seal_all_blocks();
    translator.b.finalize(isa.frontend_config());
    function
}

fn lane_type(ty: Ty) -> clif::Type {
    match ty.element {
        Type::Bool if !ty.is_vector() => types::I8,
        Type::F32 => types::F32,
        Type::F64 => types::F64,
        _ if ty.wide => types::I64,
        _ => types::I32,
    }
}

fn lanes_per_part(ty: Ty) -> u32 {
    if ty.is_vector() {
        PART_BYTES / ty.lane_bytes()
    } else {
        1
    }
}

fn part_type(ty: Ty) -> clif::Type {
    lane_type(ty)
        .by(lanes_per_part(ty))
        .expect("it has 128 bits at most")
}

fn count(ty: Ty) -> usize {
    (ty.lanes / lanes_per_part(ty)) as usize
}

struct ClifTranslator<'a> {
    program: &'a Program,
    isa: &'a dyn TargetIsa,
    b: FunctionBuilder<'a>,
    blocks: PrimaryMap<Block, clif::Block>,
    parts: SecondaryMap<Value, ClifParts>,
    /// Those that the current instruction has made. A constant is cheaper to make again than to
    /// keep.
    constants: FxHashMap<(clif::Type, u128), clif::Value>,
}

impl ClifTranslator<'_> {
    fn block(&mut self, block: Block) {
        let data = &self.program.blocks[block];
        self.b.switch_to_block(self.blocks[block]);
        if data.cold && block.index() > 0 {
            self.b.set_cold_block(self.blocks[block]);
        }
        for &inst in &data.insts {
            self.constants.clear();
            self.parts[inst] = self.inst(inst);
        }
        self.constants.clear();
        match &data.end {
            End::Jump(to, args) => {
                let args: Vec<BlockArg> = args
                    .iter()
                    .flat_map(|&arg| self.get(arg))
                    .map(BlockArg::Value)
                    .collect();
                self.b.ins().jump(self.blocks[*to], &args);
            }
            &End::Branch(condition, then, otherwise) => {
                let condition = self.get(condition)[0];
                self.b.ins().brif(
                    condition,
                    self.blocks[then],
                    &[],
                    self.blocks[otherwise],
                    &[],
                );
            }
            &End::Return(status) => {
                let status = self.b.ins().iconst(types::I32, i64::from(status));
                self.b.ins().return_(&[status]);
            }
        }
    }

    fn get(&mut self, value: Value) -> ClifParts {
        if !self.program.op(value).is_constant() {
            return self.parts[value].clone();
        }
        let ty = self.program.ty(value);
        let lanes = lanes_per_part(ty);
        let width = 8 * ty.lane_bytes();
        let lane_bits = |lane| {
            let bits = self.program.constant_lane(value, lane).unwrap_or(0);
            u128::from(if ty.is_mask() {
                bits * (u64::MAX >> (64 - width))
            } else {
                bits
            })
        };
        let bits: SmallVec<[u128; 4]> = (0..count(ty) as u32)
            .map(|part| {
                (0..lanes)
                    .map(|lane| lane_bits(part * lanes + lane) << (lane * width))
                    .sum()
            })
            .collect();
        bits.into_iter()
            .map(|bits| self.constant(part_type(ty), bits))
            .collect()
    }

    fn constant(&mut self, ty: clif::Type, bits: u128) -> clif::Value {
        *self
            .constants
            .entry((ty, bits))
            .or_insert_with(|| match ty {
                types::F32 => self.b.ins().f32const(f32::from_bits(bits as u32)),
                types::F64 => self.b.ins().f64const(f64::from_bits(bits as u64)),
                _ if ty.is_int() => self.b.ins().iconst(ty, bits as i64),
                _ => {
                    let constant = self
                        .b
                        .func
                        .dfg
                        .constants
                        .insert(bits.to_le_bytes().as_slice().into());
                    self.b.ins().vconst(ty, constant)
                }
            })
    }

    fn cast(&mut self, ty: clif::Type, part: clif::Value) -> clif::Value {
        if self.b.func.dfg.value_type(part) == ty {
            part
        } else {
            self.b.ins().bitcast(ty, LANE_ORDER, part)
        }
    }

    /// Byte `i` of the result is byte `picks[i]` of the two parts laid end to end.
    fn shuffle_bytes(
        &mut self,
        ty: clif::Type,
        parts: [clif::Value; 2],
        picks: impl Fn(u32) -> u32,
    ) -> clif::Value {
        let picks: Vec<u8> = (0..PART_BYTES).map(|byte| picks(byte) as u8).collect();
        let picks = self.b.func.dfg.immediates.push(picks.into());
        let [a, b] = parts.map(|part| self.cast(types::I8X16, part));
        let shuffled = self.b.ins().shuffle(a, b, picks);
        self.cast(ty, shuffled)
    }

    fn shuffle(&mut self, ty: Ty, sources: &[Value], picks: &[u32]) -> ClifParts {
        let sources: Vec<clif::Value> = sources
            .iter()
            .flat_map(|&source| self.get(source))
            .collect();
        let lanes = lanes_per_part(ty);
        let bytes = ty.lane_bytes();
        let part = |picks: &[u32]| {
            let source = |lane: u32| sources[(picks[lane as usize] / lanes) as usize];
            let mut distinct: SmallVec<[clif::Value; 4]> = (0..lanes).map(source).collect();
            distinct.sort();
            distinct.dedup();
            if distinct.len() == 1 && (0..).zip(picks).all(|(lane, pick)| pick % lanes == lane) {
                return distinct[0];
            }
            // Each step brings the lanes of one more source to their places.
            let mut result = distinct[0];
            let mut is_placed = false;
            for &next in &distinct[usize::from(distinct.len() > 1)..] {
                result = self.shuffle_bytes(part_type(ty), [result, next], |byte| {
                    let lane = byte / bytes;
                    let within = byte % bytes;
                    let original = picks[lane as usize] % lanes * bytes + within;
                    match source(lane) == next {
                        true => PART_BYTES + original,
                        false if is_placed => byte,
                        false => original,
                    }
                });
                is_placed = true;
            }
            result
        };
        picks.chunks(lanes as usize).map(part).collect()
    }

    fn address(&mut self, address: &Address) -> clif::Value {
        let base = self.get(address.base)[0];
        let Some(mut index) = address.index.map(|index| self.get(index)[0]) else {
            return base;
        };
        if address.scale > 1 {
            index = self
                .b
                .ins()
                .ishl_imm_u(index, i64::from(address.scale.ilog2()));
        }
        self.b.ins().iadd(base, index)
    }

    fn exact_address(&mut self, address: &Address) -> clif::Value {
        let start = self.address(address);
        self.b.ins().iadd_imm_s(start, i64::from(address.offset))
    }

    fn load(&mut self, ty: Ty, address: &Address, stored: Stored) -> ClifParts {
        let start = self.address(address);
        let offsets = (0..count(ty) as u32)
            .map(|part| address.offset + (part * lanes_per_part(ty) * stored.bytes()) as i32);
        let part = |offset: i32| match (stored, ty.is_vector()) {
            (Stored::Whole(_), _) => self.b.ins().load(part_type(ty), MEMORY, start, offset),
            (Stored::U8, false) => self.b.ins().uload8(types::I32, MEMORY, start, offset),
            (Stored::U16, false) => self.b.ins().uload16(types::I32, MEMORY, start, offset),
            (Stored::U16, true) => self.b.ins().uload16x4(MEMORY, start, offset),
            (Stored::U8, true) => {
                let word = self.b.ins().load(types::I32, MEMORY, start, offset);
                let vector = self.b.ins().scalar_to_vector(types::I32X4, word);
                let bytes = self.cast(types::I8X16, vector);
                let halves = self.b.ins().uwiden_low(bytes);
                self.b.ins().uwiden_low(halves)
            }
        };
        offsets.map(part).collect()
    }

    fn store(&mut self, address: &Address, stored: Stored, value: Value) {
        let ty = self.program.ty(value);
        let start = self.address(address);
        let bytes = stored.bytes();
        for (number, part) in (0..).zip(self.get(value)) {
            let offset = address.offset + (number * lanes_per_part(ty) * bytes) as i32;
            match (stored, ty.is_vector()) {
                (Stored::Whole(_), _) => self.b.ins().store(MEMORY, part, start, offset),
                (Stored::U8, false) => self.b.ins().istore8(MEMORY, part, start, offset),
                (Stored::U16, false) => self.b.ins().istore16(MEMORY, part, start, offset),
                (_, true) => {
                    let packed_type = if bytes == 1 {
                        types::I32X4
                    } else {
                        types::I64X2
                    };
                    let packed = self.shuffle_bytes(packed_type, [part; 2], |byte| {
                        byte / bytes % 4 * 4 + byte % bytes
                    });
                    let low = self.b.ins().extractlane(packed, 0);
                    self.b.ins().store(MEMORY, low, start, offset)
                }
            };
        }
    }

    fn inst(&mut self, value: Value) -> ClifParts {
        let ty = self.program.ty(value);
        match self.program.op(value) {
            Op::Shuffle { sources, picks } => self.shuffle(ty, sources, picks),
            &Op::Extract(vector, lane) => {
                let lanes = lanes_per_part(self.program.ty(vector));
                let part = self.get(vector)[(lane / lanes) as usize];
                smallvec![self.b.ins().extractlane(part, (lane % lanes) as u8)]
            }
            &Op::Insert(vector, scalar, lane) => {
                let mut parts = self.get(vector);
                let scalar = self.get(scalar)[0];
                let part = &mut parts[(lane / lanes_per_part(ty)) as usize];
                *part = self
                    .b
                    .ins()
                    .insertlane(*part, scalar, (lane % lanes_per_part(ty)) as u8);
                parts
            }
            Op::StoreQuad {
                vector,
                quad,
                address,
            } => {
                let start = self.address(address);
                let part = self.get(*vector)[*quad as usize];
                self.b.ins().store(MEMORY, part, start, address.offset);
                ClifParts::new()
            }
            Op::LoadQuad {
                vector,
                quad,
                address,
                ..
            } => {
                let mut parts = self.get(*vector);
                parts[*quad as usize] =
                    self.load(Ty { lanes: 4, ..ty }, address, Stored::Whole(ty.element))[0];
                parts
            }
            Op::Load {
                address,
                stored,
                mask: None,
                ..
            } => self.load(ty, address, *stored),
            Op::Store {
                address,
                stored,
                value,
                mask: None,
            } => {
                self.store(address, *stored, *value);
                ClifParts::new()
            }
            op @ (Op::FetchAdd(address, operand) | Op::Swap(address, operand)) => {
                let update = if matches!(op, Op::Swap(..)) {
                    AtomicRmwOp::Xchg
                } else {
                    AtomicRmwOp::Add
                };
                let address = self.exact_address(address);
                let operand = self.get(*operand)[0];
                smallvec![
                    self.b
                        .ins()
                        .atomic_rmw(part_type(ty), MEMORY, update, address, operand)
                ]
            }
            Op::CompareExchange {
                address,
                expected,
                new,
            } => {
                let address = self.exact_address(address);
                let expected = self.get(*expected)[0];
                let new = self.get(*new)[0];
                smallvec![self.b.ins().atomic_cas(MEMORY, address, expected, new)]
            }
            op => self.arithmetic(ty, op),
        }
    }
}
