//! Arithmetic in vector registers, which scalar floats share.

use super::{
    codes::{self, CodePair},
    inst::*,
    select::{Registers, Selector},
    shuffle::Pick,
};
use crate::vir::{Fused, Op, Ty, Value};
use ambidex_core::ir::{BinOp, Cmp, Conversion, Type, UnOp};
use iced_x86::Code;

impl Selector<'_> {
    pub fn vector(&mut self, ty: Ty, op: &Op) -> Registers {
        let wide = usize::from(ty.wide);
        match *op {
            Op::Binary(op @ (BinOp::UMulHigh | BinOp::SMulHigh), a, b) => {
                self.each_part(ty, &[a, b], |this, part| this.high_product(op, a, b, part))
            }
            Op::Convert(conversion, a) => self.convert(conversion, a, ty),
            Op::Select(condition, a, b) => {
                if let Some(parts) = self.select_by_bit(ty, condition, [a, b]) {
                    return parts;
                }
                let scalar = (!ty.is_vector()).then(|| self.broadcast_condition(condition, ty));
                self.each_part(ty, &[condition, a, b], |this, part| {
                    let mask = scalar.unwrap_or_else(|| this.reg(condition, part));
                    this.blend(ty, mask, a, b, part)
                })
            }
            Op::Fma(a, b, c) => self.each_part(ty, &[a, b, c], |this, part| {
                let is_spent =
                    |this: &Self, value| this.may_absorb(value) && !this.is_in_memory(value);
                let (a, b) = if is_spent(this, b) || this.is_in_memory(a) {
                    (b, a)
                } else {
                    (a, b)
                };
                let is_sum = is_spent(this, c)
                    || matches!(this.program.op(c), Op::Param)
                    || !is_spent(this, a);
                let (code, [first, second, third]) = if is_sum {
                    (codes::FMA_231, [c, a, b])
                } else {
                    (codes::FMA_213, [a, b, c])
                };
                let first = this.reg(first, part);
                let args = [Arg::Use(this.reg(second, part)), this.any(third, part)];
                this.modify(first, code[wide], args)
            }),
            Op::Binary(..) | Op::Fused(..)
                if let Some((table, inputs)) = self.three_way_logic(op) =>
            {
                self.each_part(ty, &inputs, |this, part| {
                    let [first, second] = [0, 1].map(|input| this.reg(inputs[input], part));
                    let args = [
                        Arg::Use(second),
                        this.any(inputs[2], part),
                        Arg::Imm(table.into()),
                    ];
                    this.modify(
                        first,
                        Code::EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8,
                        args,
                    )
                })
            }
            Op::Splat(scalar) => {
                let part = self.broadcast(scalar);
                Registers::from_elem(part, self.count(ty))
            }
            _ => self.each_part(ty, &op.operands(), |this, part| {
                let (code, args) = this
                    .simple(ty, op, part)
                    .unwrap_or_else(|| unreachable!("the builder expands {op:?}"));
                // On recent Intel processors, a 64-bit product waits for what its register held
                // before.
                if ty.wide && matches!(op, Op::Binary(BinOp::Mul, ..)) {
                    let result = this.zero();
                    this.last().role = Role::Prepares;
                    this.emit(code, [Arg::Own(result)].into_iter().chain(args));
                    return result;
                }
                this.make(code, args)
            }),
        }
    }

    /// Two bitwise operations as one truth table, and its inputs, of which the first is
    /// overwritten.
    fn three_way_logic(&self, outer: &Op) -> Option<(u8, [Value; 3])> {
        type Gate = fn(u8, u8) -> u8;
        let logic = |op: &Op| -> Option<(Gate, [Value; 2])> {
            match *op {
                Op::Binary(BinOp::And, a, b) => Some((|a, b| a & b, [a, b])),
                Op::Binary(BinOp::Or, a, b) => Some((|a, b| a | b, [a, b])),
                Op::Binary(BinOp::Xor, a, b) => Some((|a, b| a ^ b, [a, b])),
                Op::Fused(Fused::AndNot, a, b) => Some((|a, b| a & !b, [a, b])),
                _ => None,
            }
        };
        let (join, sides) = logic(outer).filter(|_| self.has_mask_registers())?;
        (0..2)
            .filter(|&side| self.may_absorb(sides[side]))
            .find_map(|side| {
                let (inner, [a, b]) = logic(self.program.op(sides[side]))?;
                let mut inputs = [a, b, sides[1 - side]];
                inputs.sort_by_key(|&input| (self.is_in_memory(input), !self.may_absorb(input)));
                let column = |value| {
                    [0xf0, 0xcc, 0xaa][inputs.iter().position(|&input| input == value).unwrap_or(0)]
                };
                let nested = inner(column(a), column(b));
                let other = column(sides[1 - side]);
                Some((
                    if side == 0 {
                        join(nested, other)
                    } else {
                        join(other, nested)
                    },
                    inputs,
                ))
            })
    }

    fn negates(&self, a: Value, b: Value) -> bool {
        match *self.program.op(a) {
            Op::Binary(BinOp::Sub, zero, of) => of == b && self.program.constant(zero) == Some(0),
            _ => false,
        }
    }

    /// The mask, if it is in a vector register, of the lanes where a vector of zeros and ones has a
    /// one.
    fn mask_of_ones(&self, value: Value) -> Option<Value> {
        let &Op::Select(mask, on, off) = self.program.op(value) else {
            return None;
        };
        let is_flag = [on, off].map(|side| self.program.constant(side)) == [Some(1), Some(0)];
        (is_flag && self.program.ty(mask).is_vector() && !self.has_mask_registers()).then_some(mask)
    }

    /// The one instruction that does an operation, lane by lane, and its operands after the result.
    fn simple(&mut self, ty: Ty, op: &Op, part: usize) -> Option<(CodePair, Vec<Arg>)> {
        let sign = 1 << (8 * ty.lane_bytes() - 1);
        Some(match *op {
            Op::Unary(op @ (UnOp::Not | UnOp::FNeg | UnOp::FAbs), a) => {
                let (logic, bits) = match op {
                    UnOp::Not => (BinOp::Xor, u64::MAX),
                    UnOp::FNeg => (BinOp::Xor, sign),
                    _ => (BinOp::And, !sign),
                };
                (
                    codes::binary(logic, ty)?,
                    vec![
                        Arg::Use(self.reg(a, part)),
                        Arg::Mem(self.pooled_lanes(ty, |_| bits)),
                    ],
                )
            }
            Op::Unary(op @ (UnOp::RoundEven | UnOp::Floor | UnOp::Ceil | UnOp::Trunc), a) => {
                let mode = [UnOp::RoundEven, UnOp::Floor, UnOp::Ceil, UnOp::Trunc]
                    .iter()
                    .position(|&mode| mode == op)?;
                (
                    codes::ROUND[usize::from(ty.wide)],
                    vec![self.any(a, part), Arg::Imm(8 | mode as i64)],
                )
            }
            Op::Unary(op, a) => (codes::unary(op, ty)?, vec![self.any(a, part)]),
            Op::Binary(BinOp::And, a, kept)
                if let &Op::Binary(BinOp::UShr, whole, count) = self.program.op(a)
                    && let (Some(0xff), Some(count @ (8 | 16))) =
                        (self.program.constant(kept), self.program.constant(count))
                    && !ty.wide
                    && !self.has_mask_registers() =>
            {
                let bytes = self.pooled_lanes(ty, |lane| {
                    0x8080_8000 | (u64::from(lane % 4 * 4) + count / 8)
                });
                (
                    Code::VEX_Vpshufb_ymm_ymm_ymmm256.into(),
                    vec![Arg::Use(self.reg(whole, part)), Arg::Mem(bytes)],
                )
            }
            Op::Binary(BinOp::SMax, a, b)
                if let Some(whole) = [(a, b), (b, a)]
                    .into_iter()
                    .find_map(|(x, y)| self.negates(x, y).then_some(y))
                    && !ty.wide =>
            {
                (codes::ABS, vec![Arg::Any(self.reg(whole, part))])
            }
            // Without mask registers, a lane that is on holds -1.
            Op::Binary(op @ (BinOp::Add | BinOp::Sub), a, b)
                if let Some((count, mask)) =
                    [Some((a, b)), op.is_commutative().then_some((b, a))]
                        .into_iter()
                        .flatten()
                        .find_map(|(count, one)| Some((count, self.mask_of_ones(one)?))) =>
            {
                let opposite = if op == BinOp::Add {
                    BinOp::Sub
                } else {
                    BinOp::Add
                };
                (
                    codes::binary(opposite, ty)?,
                    vec![
                        Arg::Use(self.reg(count, part)),
                        Arg::Any(self.reg(mask, part)),
                    ],
                )
            }
            Op::Binary(op, a, count)
                if let (Some(code), Some(count)) = (
                    codes::shift_by_constant(op, ty),
                    self.program.constant(count),
                ) =>
            {
                (
                    code,
                    vec![Arg::Use(self.reg(a, part)), Arg::Imm(count.min(64) as i64)],
                )
            }
            Op::Binary(op, a, b) => {
                let is_swapped =
                    op.is_commutative() && self.is_in_memory(a) && !self.is_in_memory(b);
                let (a, b) = if is_swapped { (b, a) } else { (a, b) };
                (
                    codes::binary(op, ty)?,
                    vec![Arg::Use(self.reg(a, part)), self.any(b, part)],
                )
            }
            Op::Fused(op @ Fused::RotateLeft, a, count) => (
                codes::fused(op, ty),
                vec![
                    self.any(a, part),
                    Arg::Imm(self.program.constant(count)? as i64),
                ],
            ),
            Op::Fused(op, a, b) => {
                let (a, b) = if op == Fused::AndNot { (b, a) } else { (a, b) };
                (
                    codes::fused(op, ty),
                    vec![Arg::Use(self.reg(a, part)), self.any(b, part)],
                )
            }
            _ => return None,
        })
    }

    /// AVX2 blends by the top bit of each lane alone, so a shift does for a test of one bit.
    fn select_by_bit(
        &mut self,
        ty: Ty,
        condition: Value,
        [if_clear, if_set]: [Value; 2],
    ) -> Option<Registers> {
        let &Op::Compare(Cmp::Eq, masked, zero) = self.program.op(condition) else {
            return None;
        };
        let &Op::Binary(BinOp::And, whole, bit) = self.program.op(masked) else {
            return None;
        };
        let bit = self
            .program
            .constant(bit)
            .filter(|bit| bit.is_power_of_two())?;
        let is_zero = |value| self.program.constant(value) == Some(0);
        let pays = ty.is_vector() && !self.has_mask_registers() && self.may_absorb(condition);
        if !pays || !is_zero(zero) || is_zero(if_clear) || is_zero(if_set) {
            return None;
        }
        let shift = codes::shift_by_constant(BinOp::Shl, ty)?;
        Some(
            self.each_part(ty, &[whole, if_clear, if_set], |this, part| {
                let args = [
                    Arg::Use(this.reg(whole, part)),
                    Arg::Imm((8 * ty.lane_bytes() - 1 - bit.ilog2()).into()),
                ];
                let mask = this.make(shift, args);
                this.blend(ty, mask, if_set, if_clear, part)
            }),
        )
    }

    fn blend(&mut self, ty: Ty, mask: Reg, a: Value, b: Value, part: usize) -> Reg {
        let [a_is_zero, b_is_zero] = [a, b].map(|side| self.program.constant(side) == Some(0));
        let blend = codes::BLEND[usize::from(ty.wide)];
        if !self.has_mask_registers() {
            let (code, args) = match (a_is_zero, b_is_zero) {
                (_, true) => (
                    codes::binary(BinOp::And, ty).expect("there is one"),
                    vec![Arg::Use(mask), self.any(a, part)],
                ),
                (true, _) => (
                    codes::fused(Fused::AndNot, ty),
                    vec![Arg::Use(mask), self.any(b, part)],
                ),
                _ => (
                    blend,
                    vec![
                        Arg::Use(self.reg(b, part)),
                        self.any(a, part),
                        Arg::Use(mask),
                    ],
                ),
            };
            return self.make(code, args);
        }
        let op = self.program.op(a);
        let is_simple = matches!(op, Op::Unary(..) | Op::Binary(..)) && self.may_absorb(a);
        let result = match is_simple.then(|| self.simple(ty, op, part)).flatten() {
            Some((code, args)) if b_is_zero => self.make(code, args),
            Some((code, args)) => {
                let old = self.reg(b, part);
                self.modify(old, code, args)
            }
            None if b_is_zero => {
                let a = self.any(a, part);
                self.make(codes::MASKED_LOAD[usize::from(ty.wide)], [a])
            }
            None => {
                let args = [Arg::Use(self.reg(b, part)), self.any(a, part)];
                self.make(blend, args)
            }
        };
        self.last().mask = Some(WriteMask {
            vreg: mask.vreg,
            zeroes: b_is_zero,
        });
        result
    }

    /// The even lanes and the odd lanes are multiplied apart.
    fn high_product(&mut self, op: BinOp, a: Value, b: Value, part: usize) -> Reg {
        let long = Ty::new(Type::I64, self.extension.lanes() / 2);
        let code = if op == BinOp::UMulHigh {
            codes::fused(Fused::MulHalves, long)
        } else {
            codes::MUL_SIGNED_HALVES
        };
        let shift = codes::shift_by_constant(BinOp::UShr, long).expect("there is one");
        let even = [a, b].map(|factor| self.reg(factor, part));
        let odd = [(a, even[0]), (b, even[1])].map(|(factor, reg)| match self.program.op(factor) {
            Op::Const(_) | Op::Splat(_) => reg,
            _ => self.make(shift, [Arg::Use(reg), Arg::Imm(32)]),
        });
        let products = [even, odd].map(|[a, b]| self.make(code, [Arg::Use(a), Arg::Any(b)]));
        self.permute(
            (0..self.extension.lanes())
                .map(|lane| Pick {
                    source: products[lane as usize % 2],
                    lane: lane | 1,
                })
                .collect(),
        )
    }

    /// A scalar in every lane.
    pub fn broadcast(&mut self, scalar: Value) -> Reg {
        let ty = self.program.ty(scalar);
        match self.absorbed(scalar) {
            _ if ty.element.is_float() => self.reg(scalar, 0),
            Some(memory) => self.make(
                codes::BROADCAST_MEMORY[usize::from(ty.wide)],
                [Arg::Mem(memory)],
            ),
            None => {
                let general = self.reg(scalar, 0);
                self.broadcast_general(general, ty)
            }
        }
    }

    pub fn broadcast_general(&mut self, general: Reg, ty: Ty) -> Reg {
        let code = codes::FROM_GENERAL[usize::from(ty.wide)];
        if self.has_mask_registers() {
            return self.make(code, [Arg::Use(general)]);
        }
        let first = self.new_reg(VECTOR, Width::Xmm);
        self.define(first, code, [Arg::Any(general)]);
        self.broadcast_first(first, ty)
    }

    fn broadcast_first(&mut self, first: Reg, ty: Ty) -> Reg {
        self.make(
            codes::BROADCAST[usize::from(ty.wide)],
            [Arg::Use(first.at(Width::Xmm))],
        )
    }

    /// Half of a part. Halves are counted through all the parts.
    pub fn half(&mut self, value: Value, half: usize) -> Reg {
        let whole = self.reg(value, half / 2);
        let result = self.new_reg(VECTOR, Width::Half);
        if half.is_multiple_of(2) {
            whole.at(Width::Half)
        } else {
            self.define(result, codes::HIGH_HALF, [Arg::Use(whole), Arg::Imm(1)])
        }
    }

    pub fn join_halves(&mut self, [low, high]: [Reg; 2]) -> Reg {
        self.make(
            codes::JOIN_HALVES,
            [Arg::Use(low.at(Width::Full)), Arg::Use(high), Arg::Imm(1)],
        )
    }

    /// A part's worth of the low or the high halves of 64-bit lanes.
    fn halves(&mut self, wide: Value, part: usize, which: u32) -> Reg {
        let sources = [0, 1].map(|half| self.reg(wide, 2 * part + half));
        let lanes = self.extension.lanes();
        self.permute(
            (0..lanes)
                .map(|lane| Pick {
                    source: sources[(2 * lane / lanes) as usize],
                    lane: 2 * lane % lanes + which,
                })
                .collect(),
        )
    }

    pub fn convert(&mut self, conversion: Conversion, a: Value, to: Ty) -> Registers {
        let from = self.program.ty(a);
        if self.class(from) == GENERAL {
            return Registers::from_slice(&[self.convert_general(conversion, a, to)]);
        }
        let part = |this: &mut Self, part: usize| match (conversion, from.wide, to.wide) {
            (Conversion::Bitcast, ..) => this.reg(a, part),
            (Conversion::HalfToFloat, ..) if let Some(memory) = this.source_of_words(a) => this
                .make(
                    codes::FROM_HALVES,
                    [Arg::Mem(memory.plus(part as u32 * this.vector_bytes() / 2))],
                ),
            (Conversion::HalfToFloat, ..) => {
                let lanes = this.reg(a, part);
                let packed = this.new_reg(VECTOR, Width::Half);
                let packed = if this.has_mask_registers() {
                    this.define(packed, codes::STORE_WORDS, [Arg::Use(lanes)])
                } else {
                    this.pack_low_bytes(lanes, 2)
                };
                this.make(codes::FROM_HALVES, [Arg::Use(packed)])
            }
            (Conversion::FloatToHalf, ..) => {
                let floats = this.reg(a, part);
                let packed = this.new_reg(VECTOR, Width::Half);
                this.define(packed, codes::TO_HALVES, [Arg::Use(floats), Arg::Imm(0)]);
                this.make(codes::LOAD_WORDS, [Arg::Use(packed)])
            }
            // One shift of the high halves does for two of the whole.
            (Conversion::Truncate, ..)
                if let &Op::Binary(BinOp::UShr, whole, count) = this.program.op(a)
                    && let Some(count @ 32..64) = this.program.constant(count)
                    && this.may_absorb(a) =>
            {
                let high = this.halves(whole, part, 1);
                let shift = codes::shift_by_constant(BinOp::UShr, to);
                match shift.filter(|_| count > 32) {
                    Some(shift) => this.make(shift, [Arg::Use(high), Arg::Imm(count as i64 - 32)]),
                    None => high,
                }
            }
            (Conversion::Truncate, ..) => this.halves(a, part, 0),
            (_, false, true) => {
                let half = match this.absorbed(a).filter(|_| from.is_vector()) {
                    Some(memory) => Arg::Mem(memory.plus(part as u32 * this.vector_bytes() / 2)),
                    None => Arg::Use(this.half(a, part)),
                };
                this.make(codes::convert(conversion, from, to), [half])
            }
            (_, true, false) => {
                let narrow = |this: &mut Self, half| {
                    let result = this.new_reg(VECTOR, Width::Half);
                    let source = this.any(a, 2 * part + half);
                    this.define(result, codes::convert(conversion, from, to), [source])
                };
                let low = narrow(this, 0);
                let high = if from.is_vector() {
                    narrow(this, 1)
                } else {
                    low
                };
                this.join_halves([low, high])
            }
            _ => {
                let source = this.any(a, part);
                this.make(codes::convert(conversion, from, to), [source])
            }
        };
        if from.wide == to.wide {
            self.each_part(to, &[a], part)
        } else {
            (0..self.count(to)).map(|at| part(self, at)).collect()
        }
    }

    fn convert_general(&mut self, conversion: Conversion, a: Value, to: Ty) -> Reg {
        if conversion == Conversion::Bitcast {
            return self.broadcast(a);
        }
        let rest = self.zero();
        let general = self.reg(a, 0);
        let first = self.new_reg(VECTOR, Width::Xmm);
        let code = codes::convert_scalar(self.program.ty(a).element, to.element);
        self.define(
            first,
            code,
            [Arg::Use(rest.at(Width::Xmm)), Arg::Any(general)],
        );
        self.broadcast_first(first, to)
    }
}
