//! Integers and conditions in general registers.

use super::{
    codes::{self, by_width},
    inst::*,
    select::Selector,
};
use crate::vir::{Op, Ty, Value};
use ambidex_core::ir::{BinOp, Cmp, Conversion, Type, UnOp, eval::signed};
use iced_x86::Code::*;
use regalloc2::Operand;

impl Selector<'_> {
    fn immediate(&self, value: Value) -> Option<i32> {
        let element = self.program.ty(value).element;
        let bits = self.program.constant_lane(value, 0)?;
        i32::try_from(if element == Type::Bool {
            bits as i64
        } else {
            signed(element, bits)
        })
        .ok()
    }

    pub fn scalar(&mut self, value: Value) -> Reg {
        let ty = self.program.ty(value);
        let result = self.fresh(ty);
        match *self.program.op(value) {
            Op::Unary(UnOp::Not, a) => {
                let a = self.reg(a, 0);
                match ty.element {
                    Type::Bool => self.modify(a, Xor_rm32_imm32, [Arg::Imm(1)]),
                    _ => self.modify(a, by_width(ty, Not_rm32, Not_rm64), []),
                }
            }
            Op::Unary(op, a) => {
                let code = match op {
                    UnOp::LeadingZeros => by_width(ty, Lzcnt_r32_rm32, Lzcnt_r64_rm64),
                    UnOp::TrailingZeros => by_width(ty, Tzcnt_r32_rm32, Tzcnt_r64_rm64),
                    _ => by_width(ty, Popcnt_r32_rm32, Popcnt_r64_rm64),
                };
                let a = self.any(a, 0);
                self.define(result, code, [a])
            }
            Op::Binary(op, a, b) => self.scalar_binary(op, a, b, result),
            Op::Convert(conversion, a) => self.convert_to_scalar(conversion, a, ty, result),
            Op::Select(condition, a, b) => {
                let a = self.reg(a, 0);
                let b = self.reg(b, 0);
                let condition = self.flags(condition);
                self.choose(condition, a, b)
            }
            Op::Bits(mask) => self.mask_bits(mask),
            _ => {
                let condition = self
                    .test(value)
                    .expect("all else that gives a scalar is a condition");
                self.define(
                    result.at(Width::Byte),
                    codes::conditional(condition).sets,
                    [],
                );
                self.last().role = Role::ReadsFlags;
                result
            }
        }
    }

    fn choose(&mut self, condition: Condition, a: Reg, b: Reg) -> Reg {
        let result = self.modify(
            b.at(Width::Qword),
            codes::conditional(condition).moves,
            [Arg::Any(a.at(Width::Qword))],
        );
        self.last().role = Role::ReadsFlags;
        result.at(a.width)
    }

    fn scalar_binary(&mut self, op: BinOp, a: Value, b: Value, result: Reg) -> Reg {
        use BinOp::*;
        let ty = self.program.ty(a);
        let pick = |narrow, wide| by_width(ty, narrow, wide);
        let left = self.reg(a, 0);
        let immediate = self.immediate(b);
        if let Some(immediate) = immediate {
            let count = Arg::Imm(i64::from(immediate) & i64::from(ty.element.bits() - 1));
            let operand = Arg::Imm(immediate.into());
            let sum = Mem::new(Base::Reg(left.vreg), immediate);
            match op {
                Add => return self.define(result, pick(Lea_r32_m, Lea_r64_m), [Arg::Mem(sum)]),
                Mul => {
                    return self.define(
                        result,
                        pick(Imul_r32_rm32_imm32, Imul_r64_rm64_imm32),
                        [Arg::Any(left), operand],
                    );
                }
                And => return self.modify(left, pick(And_rm32_imm32, And_rm64_imm32), [operand]),
                Or => return self.modify(left, pick(Or_rm32_imm32, Or_rm64_imm32), [operand]),
                Xor => return self.modify(left, pick(Xor_rm32_imm32, Xor_rm64_imm32), [operand]),
                Shl => return self.modify(left, pick(Shl_rm32_imm8, Shl_rm64_imm8), [count]),
                UShr => return self.modify(left, pick(Shr_rm32_imm8, Shr_rm64_imm8), [count]),
                SShr => return self.modify(left, pick(Sar_rm32_imm8, Sar_rm64_imm8), [count]),
                _ => {}
            }
        }
        let right = self.reg(b, 0);
        let operand = [Arg::Any(right)];
        let shift = [Arg::Any(left), Arg::Use(right)];
        match op {
            Add if self.is_near(b) => {
                let sum = Mem {
                    index: Some(right.at(Width::Qword)),
                    ..Mem::new(Base::Reg(left.vreg), 0)
                };
                self.define(result, pick(Lea_r32_m, Lea_r64_m), [Arg::Mem(sum)])
            }
            Add => self.modify(left, pick(Add_r32_rm32, Add_r64_rm64), operand),
            Sub => self.modify(left, pick(Sub_r32_rm32, Sub_r64_rm64), operand),
            Mul => self.modify(left, pick(Imul_r32_rm32, Imul_r64_rm64), operand),
            And => self.modify(left, pick(And_r32_rm32, And_r64_rm64), operand),
            Or => self.modify(left, pick(Or_r32_rm32, Or_r64_rm64), operand),
            Xor => self.modify(left, pick(Xor_r32_rm32, Xor_r64_rm64), operand),
            Shl => self.define(
                result,
                pick(VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64),
                shift,
            ),
            UShr => self.define(
                result,
                pick(VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64),
                shift,
            ),
            SShr => self.define(
                result,
                pick(VEX_Sarx_r32_rm32_r32, VEX_Sarx_r64_rm64_r64),
                shift,
            ),
            UMin | UMax | SMin | SMax => {
                self.emit(
                    pick(Cmp_r32_rm32, Cmp_r64_rm64),
                    [Arg::Use(left), Arg::Any(right)],
                )
                .role = Role::SetsFlags;
                let less = if matches!(op, UMin | UMax) {
                    Condition::BELOW
                } else {
                    Condition::LESS
                };
                self.choose(
                    if matches!(op, UMax | SMax) {
                        less
                    } else {
                        less.opposite()
                    },
                    right,
                    left,
                )
            }
            UMulHigh => self.double_width(pick(Mul_rm32, Mul_rm64), left, None, right)[1],
            SMulHigh => self.double_width(pick(Imul_rm32, Imul_rm64), left, None, right)[1],
            UDiv | URem => {
                let high = self.integer(ty, 0);
                self.double_width(pick(Div_rm32, Div_rm64), left, Some(high), right)
                    [usize::from(op == URem)]
            }
            SDiv | SRem => {
                let high = self.modify(
                    left,
                    pick(Sar_rm32_imm8, Sar_rm64_imm8),
                    [Arg::Imm((ty.element.bits() - 1).into())],
                );
                self.double_width(pick(Idiv_rm32, Idiv_rm64), left, Some(high), right)
                    [usize::from(op == SRem)]
            }
            FAdd | FSub | FMul | FDiv | FMin | FMax => {
                unreachable!("floats are in vector registers")
            }
        }
    }

    /// A multiplication or a division, which works on `rax` and `rdx` and gives them.
    fn double_width(
        &mut self,
        code: iced_x86::Code,
        low: Reg,
        high: Option<Reg>,
        operand: Reg,
    ) -> [Reg; 2] {
        let results = [(); 2].map(|()| self.new_reg(GENERAL, low.width));
        let uses = [
            Some(Operand::reg_fixed_use(low.vreg, RAX)),
            high.map(|high| Operand::reg_fixed_use(high.vreg, RDX)),
        ];
        let defs = [
            Operand::reg_fixed_def(results[0].vreg, RAX),
            Operand::reg_fixed_def(results[1].vreg, RDX),
        ];
        self.emit(code, [Arg::Any(operand)]).fixed =
            uses.into_iter().flatten().chain(defs).collect();
        results
    }

    fn convert_to_scalar(&mut self, conversion: Conversion, a: Value, to: Ty, result: Reg) -> Reg {
        let from = self.program.ty(a);
        let source = match self.absorbed(a).filter(|_| !from.element.is_float()) {
            Some(memory) if conversion != Conversion::Truncate => Arg::Mem(memory),
            _ => Arg::Any(self.reg(a, 0)),
        };
        match (conversion, source) {
            (Conversion::Truncate, Arg::Any(reg)) => return reg.at(Width::Dword),
            // A load of a byte or a half word has cleared the rest of its register already.
            (Conversion::ZeroExtend, Arg::Any(reg))
                if matches!(self.program.op(a), Op::Load { .. }) =>
            {
                return reg.at(Width::Qword);
            }
            (Conversion::ZeroExtend, _) => {
                self.define(result.at(Width::Dword), Mov_r32_rm32, [source])
            }
            (Conversion::SignExtend, _) => self.define(result, Movsxd_r64_rm32, [source]),
            (Conversion::Bitcast, Arg::Any(reg)) => self.define(
                result,
                codes::TO_GENERAL[usize::from(to.wide)],
                [Arg::Use(reg.at(Width::Xmm))],
            ),
            (Conversion::FloatToSigned, Arg::Any(reg)) => self.define(
                result,
                codes::convert_scalar(from.element, to.element),
                [Arg::Any(reg.at(Width::Xmm))],
            ),
            _ => unreachable!("the builder expands {conversion:?}"),
        };
        result
    }

    /// Sets the flags, and gives the condition on them that stands for this `Bool`.
    pub fn flags(&mut self, value: Value) -> Condition {
        self.is_near(value)
            .then(|| self.test(value))
            .flatten()
            .unwrap_or_else(|| {
                let byte = self.reg(value, 0).at(Width::Byte);
                self.emit(Test_rm8_imm8, [Arg::Any(byte), Arg::Imm(1)]).role = Role::SetsFlags;
                Condition::NOT_EQUAL
            })
    }

    /// The same, if the value comes straight from a comparison.
    fn test(&mut self, value: Value) -> Option<Condition> {
        match *self.program.op(value) {
            Op::Unary(UnOp::Not, inner) => Some(self.flags(inner).opposite()),
            Op::Any(mask) => Some(self.test_mask(mask, false)),
            Op::All(mask) => Some(self.test_mask(mask, true)),
            Op::Compare(_, a, _) if self.program.ty(a).element.is_float() => {
                let ty = self.program.ty(a);
                let mask = self.broadcast_condition(value, self.program.ty(a));
                Some(self.test_part(mask, ty, false))
            }
            Op::Compare(cmp, a, b) => {
                let condition = match cmp {
                    Cmp::Eq => Condition::EQUAL,
                    Cmp::Ne => Condition::NOT_EQUAL,
                    Cmp::ULt => Condition::BELOW,
                    Cmp::ULe => Condition::BELOW_OR_EQUAL,
                    Cmp::SLt => Condition::LESS,
                    _ => Condition::LESS_OR_EQUAL,
                };
                let is_swapped = self.immediate(a).is_some()
                    || (!self.is_near(a) && self.immediate(b).is_none());
                let (a, b) = if is_swapped { (b, a) } else { (a, b) };
                let ty = self.program.ty(a);
                let left = self.reg(a, 0);
                let (code, args) = match self.immediate(b) {
                    Some(immediate) => (
                        by_width(ty, Cmp_rm32_imm32, Cmp_rm64_imm32),
                        [Arg::Any(left), Arg::Imm(immediate.into())],
                    ),
                    None => (
                        by_width(ty, Cmp_r32_rm32, Cmp_r64_rm64),
                        [Arg::Use(left), Arg::Any(self.reg(b, 0))],
                    ),
                };
                self.emit(code, args).role = Role::SetsFlags;
                Some(if is_swapped {
                    condition.swapped()
                } else {
                    condition
                })
            }
            _ => None,
        }
    }
}
