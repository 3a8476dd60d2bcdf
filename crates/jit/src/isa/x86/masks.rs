//! Comparisons of vectors, and operations on the masks that they give.

use super::{
    codes::{self, by_width},
    inst::*,
    select::{Registers, Selector},
};
use crate::vir::{Fused, Op, Ty, Value};
use ambidex_core::ir::{BinOp, Cmp, Conversion, Type, UnOp};
use iced_x86::Code::{self, *};

impl Selector<'_> {
    fn new_mask(&mut self) -> Reg {
        self.new_reg(
            if self.has_mask_registers() {
                MASK
            } else {
                VECTOR
            },
            Width::Full,
        )
    }

    /// A mask register with these bits.
    pub fn mask_of_bits(&mut self, bits: u16) -> Reg {
        let result = self.new_mask();
        let memory = self.pooled(bits.to_le_bytes().to_vec());
        self.define(result, VEX_Kmovw_kr_km16, [Arg::Mem(memory)])
    }

    /// The comparison that gives a mask, if this instruction may make it itself, and the other way
    /// round.
    fn own_comparison(&self, mask: Value) -> Option<(Cmp, Value, Value)> {
        match *self.program.op(mask) {
            Op::Compare(cmp, a, b) if self.may_absorb(mask) => (self.has_mask_registers()
                || self.program.ty(a).element.is_float())
            .then_some((cmp, a, b)),
            _ => None,
        }
    }

    pub fn mask(&mut self, ty: Ty, op: &Op) -> Registers {
        let has_registers = self.has_mask_registers();
        match *op {
            Op::Compare(cmp, a, b) => self.each_part(ty, &[a, b], |this, part| {
                this.compare((cmp, a, b), part, true)
            }),
            Op::Unary(UnOp::Not, a) if let Some(comparison) = self.own_comparison(a) => {
                self.each_part(ty, &[a], |this, part| this.compare(comparison, part, false))
            }
            Op::Binary(BinOp::And, a, b) | Op::Fused(Fused::AndNot, a, b)
                if has_registers && let Some(comparison) = self.own_comparison(b) =>
            {
                self.compare_under(ty, a, comparison, matches!(op, Op::Binary(..)))
            }
            Op::Binary(BinOp::And, a, b)
                if has_registers && let Some(comparison) = self.own_comparison(a) =>
            {
                self.compare_under(ty, b, comparison, true)
            }
            Op::Splat(condition) => {
                let mask = self.broadcast_condition(condition, ty);
                Registers::from_elem(mask, self.count(ty))
            }
            Op::Reshape(mask) if !has_registers => self.convert(
                if ty.wide {
                    Conversion::SignExtend
                } else {
                    Conversion::Truncate
                },
                mask,
                ty,
            ),
            _ if !has_registers => self.vector(ty, op),
            Op::Reshape(mask) if ty.wide => (0..self.count(ty))
                .map(|half| self.mask_half(mask, half))
                .collect(),
            Op::Reshape(mask) => (0..self.count(ty))
                .map(|part| {
                    let result = self.new_mask();
                    let halves = [1, 0].map(|half| Arg::Use(self.reg(mask, 2 * part + half)));
                    self.define(result, VEX_Kunpckbw_kr_kr_kr, halves)
                })
                .collect(),
            Op::Unary(UnOp::Not, a) => self.on_masks(ty, VEX_Knotw_kr_kr, &[a]),
            Op::Binary(BinOp::And, a, b) => self.on_masks(ty, VEX_Kandw_kr_kr_kr, &[a, b]),
            Op::Binary(BinOp::Or, a, b) => self.on_masks(ty, VEX_Korw_kr_kr_kr, &[a, b]),
            Op::Binary(BinOp::Xor, a, b) => self.on_masks(ty, VEX_Kxorw_kr_kr_kr, &[a, b]),
            Op::Fused(Fused::AndNot, a, b) => self.on_masks(ty, VEX_Kandnw_kr_kr_kr, &[b, a]),
            _ => unreachable!("{op:?} gives no mask"),
        }
    }

    /// In a mask register for 64-bit lanes, only the low eight bits mean anything.
    fn on_masks(&mut self, ty: Ty, code: Code, operands: &[Value]) -> Registers {
        self.each_part(ty, operands, |this, part| {
            let result = this.new_mask();
            let args = operands
                .iter()
                .map(|&mask| Arg::Use(this.reg(mask, part)))
                .collect::<Vec<_>>();
            this.define(result, code, args)
        })
    }

    /// One half of a part of a mask for 32-bit lanes. Halves are counted through all the parts.
    pub fn mask_half(&mut self, mask: Value, half: usize) -> Reg {
        if !self.has_mask_registers() {
            return self.half(mask, half);
        }
        let whole = self.reg(mask, half / 2);
        let result = self.new_mask();
        if half.is_multiple_of(2) {
            whole
        } else {
            self.define(
                result,
                VEX_Kshiftrw_kr_kr_imm8,
                [Arg::Use(whole), Arg::Imm(8)],
            )
        }
    }

    fn compare_under(
        &mut self,
        ty: Ty,
        mask: Value,
        comparison: (Cmp, Value, Value),
        truth: bool,
    ) -> Registers {
        (0..self.count(ty))
            .map(|part| {
                let mask = self.reg(mask, part);
                let result = self.compare(comparison, part, truth);
                self.last().mask = Some(WriteMask::keeping(mask));
                result
            })
            .collect()
    }

    /// The lanes where the comparison gives `truth`. It is the last instruction emitted.
    fn compare(
        &mut self,
        (cmp, mut a, mut b): (Cmp, Value, Value),
        part: usize,
        truth: bool,
    ) -> Reg {
        let ty = self.program.ty(a);
        let result = self.new_mask();
        if !self.has_mask_registers() && !ty.element.is_float() {
            let (code, [first, second]) = match cmp {
                Cmp::Eq => (
                    by_width(
                        ty,
                        VEX_Vpcmpeqd_ymm_ymm_ymmm256,
                        VEX_Vpcmpeqq_ymm_ymm_ymmm256,
                    ),
                    [a, b],
                ),
                _ => (
                    by_width(
                        ty,
                        VEX_Vpcmpgtd_ymm_ymm_ymmm256,
                        VEX_Vpcmpgtq_ymm_ymm_ymmm256,
                    ),
                    [b, a],
                ),
            };
            let args = [Arg::Use(self.reg(first, part)), self.any(second, part)];
            return self.define(result, code, args);
        }
        if let (Cmp::Eq | Cmp::Ne, &Op::Binary(BinOp::And, x, y), Some(0)) =
            (cmp, self.program.op(a), self.program.constant(b))
            && self.may_absorb(a)
        {
            let code = match (cmp == Cmp::Ne) == truth {
                true => by_width(
                    ty,
                    EVEX_Vptestmd_kr_k1_zmm_zmmm512b32,
                    EVEX_Vptestmq_kr_k1_zmm_zmmm512b64,
                ),
                false => by_width(
                    ty,
                    EVEX_Vptestnmd_kr_k1_zmm_zmmm512b32,
                    EVEX_Vptestnmq_kr_k1_zmm_zmmm512b64,
                ),
            };
            let args = [Arg::Use(self.reg(x, part)), self.any(y, part)];
            return self.define(result, code, args);
        }
        // Each predicate's opposite differs from it in bit 2. The second number is for swapped
        // operands.
        let predicates = match cmp {
            Cmp::Eq | Cmp::FEq => [0, 0],
            Cmp::Ne => [4, 4],
            Cmp::ULt | Cmp::SLt => [1, 6],
            Cmp::ULe | Cmp::SLe => [2, 5],
            Cmp::FLt => [1, 14],
            Cmp::FLe => [2, 13],
        };
        let is_swapped = self.is_in_memory(a) || (!self.is_near(a) && !self.is_in_memory(b));
        if is_swapped {
            std::mem::swap(&mut a, &mut b);
        }
        let predicate = predicates[usize::from(is_swapped)] ^ if truth { 0 } else { 4 };
        let code = match cmp {
            _ if ty.element.is_float() => codes::COMPARE_FLOATS[usize::from(ty.wide)],
            Cmp::ULt | Cmp::ULe => by_width(
                ty,
                EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8,
                EVEX_Vpcmpuq_kr_k1_zmm_zmmm512b64_imm8,
            )
            .into(),
            _ => by_width(
                ty,
                EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8,
                EVEX_Vpcmpq_kr_k1_zmm_zmmm512b64_imm8,
            )
            .into(),
        };
        let args = [
            Arg::Use(self.reg(a, part)),
            self.any(b, part),
            Arg::Imm(predicate),
        ];
        self.define(result, code, args)
    }

    /// A scalar `Bool` as a mask for lanes like those of `ty`.
    pub fn broadcast_condition(&mut self, condition: Value, ty: Ty) -> Reg {
        if let Op::Compare(cmp, a, b) = *self.program.op(condition)
            && self.program.ty(a).element.is_float()
            && self.program.ty(a).wide == ty.wide
        {
            return self.compare((cmp, a, b), 0, true);
        }
        let byte = self.reg(condition, 0).at(Width::Byte);
        let word = self.new_reg(GENERAL, Width::Dword);
        self.define(word, Movzx_r32_rm8, [Arg::Any(byte)]);
        let ones = self.modify(word, Neg_rm32, []);
        if self.has_mask_registers() {
            let result = self.new_mask();
            self.define(result, VEX_Kmovw_kr_r32, [Arg::Use(ones)])
        } else {
            self.broadcast_general(ones, Ty::scalar(Type::I32))
        }
    }

    /// Sets the flags to say whether any lane is on, or whether `all` are.
    pub fn test_mask(&mut self, mask: Value, all: bool) -> Condition {
        let ty = self.program.ty(mask);
        let mut parts: Registers = (0..self.count(ty))
            .map(|part| self.reg(mask, part))
            .collect();
        parts.dedup();
        let join = match (self.has_mask_registers(), all) {
            (true, true) => VEX_Kandw_kr_kr_kr,
            (true, false) => VEX_Korw_kr_kr_kr,
            (false, true) => VEX_Vpand_ymm_ymm_ymmm256,
            (false, false) => VEX_Vpor_ymm_ymm_ymmm256,
        };
        // `kortest` does the last `or` itself.
        let tested = if self.has_mask_registers() && !all {
            2
        } else {
            1
        };
        while parts.len() > tested {
            let result = self.new_mask();
            let pair = [(); 2].map(|()| Arg::Use(parts.remove(0)));
            parts.push(self.define(result, join, pair));
        }
        let condition = self.test_part(parts[0], ty, all);
        if let [_, second] = parts[..] {
            self.last().args[1] = Arg::Use(second);
        }
        condition
    }

    pub fn test_part(&mut self, mask: Reg, ty: Ty, all: bool) -> Condition {
        let (code, other) = match self.has_mask_registers() {
            true => (
                by_width(ty, VEX_Kortestw_kr_kr, VEX_Kortestb_kr_kr),
                Arg::Use(mask),
            ),
            false if all => (
                VEX_Vtestps_ymm_ymmm256,
                Arg::Mem(self.pooled_lanes(ty, |_| u64::MAX)),
            ),
            false => (VEX_Vtestps_ymm_ymmm256, Arg::Use(mask)),
        };
        self.emit(code, [Arg::Use(mask), other]).role = Role::SetsFlags;
        if all {
            Condition::BELOW
        } else {
            Condition::NOT_EQUAL
        }
    }

    pub fn mask_bits(&mut self, mask: Value) -> Reg {
        let ty = self.program.ty(mask);
        let code = match self.has_mask_registers() {
            true => by_width(ty, VEX_Kmovw_r32_kr, VEX_Kmovb_r32_kr),
            false => by_width(ty, VEX_Vmovmskps_r32_ymm, VEX_Vmovmskpd_r32_ymm),
        };
        let mut bits: Option<Reg> = None;
        for part in (0..self.count(ty)).rev() {
            let source = self.reg(mask, part);
            let own = self.new_reg(GENERAL, Width::Dword);
            let own = self.define(own, code, [Arg::Use(source)]).at(Width::Qword);
            bits = Some(bits.map_or(own, |higher| {
                let higher = self.modify(
                    higher,
                    Shl_rm64_imm8,
                    [Arg::Imm(self.lanes_per_part(ty).into())],
                );
                self.modify(higher, Or_r64_rm64, [Arg::Any(own)])
            }));
        }
        bits.expect("a mask has a part")
    }
}
