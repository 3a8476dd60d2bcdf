//! Operations on registers alone.

use super::*;
use crate::vir::Fused;
use ambidex_core::ir::{BinOp, Cmp, Conversion, UnOp};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};

impl ClifTranslator<'_> {
    /// Applies `op` part by part, and only once where the parts repeat, as those of a splat do.
    fn zip<const N: usize>(
        &mut self,
        operands: [Value; N],
        op: impl Fn(&mut Self, [clif::Value; N]) -> clif::Value,
    ) -> ClifParts {
        let operands = operands.map(|operand| self.get(operand));
        let at = |part: usize| operands.each_ref().map(|parts| parts[part]);
        let mut results = ClifParts::new();
        for part in 0..operands[0].len() {
            results.push(if part > 0 && at(part) == at(part - 1) {
                results[part - 1]
            } else {
                op(self, at(part))
            });
        }
        results
    }

    pub(super) fn arithmetic(&mut self, ty: Ty, op: &Op) -> ClifParts {
        match *op {
            Op::Unary(op, a) => self.zip([a], |this, [a]| this.unary(op, ty, a)),
            Op::Binary(op @ (BinOp::Shl | BinOp::UShr | BinOp::SShr), a, count)
                if ty.is_vector() =>
            {
                let count = match *self.program.op(count) {
                    Op::Splat(scalar) => self.get(scalar)[0],
                    _ => self.constant(
                        lane_type(ty),
                        self.program
                            .constant(count)
                            .expect("the count is uniform")
                            .into(),
                    ),
                };
                self.zip([a], |this, [a]| this.binary(op, a, count))
            }
            Op::Binary(op, a, b) => self.zip([a, b], |this, [a, b]| this.binary(op, a, b)),
            Op::Fused(Fused::AndNot, a, b) => {
                self.zip([a, b], |this, [a, b]| this.b.ins().band_not(a, b))
            }
            Op::Compare(cmp, a, b) => self.zip([a, b], |this, [a, b]| this.compare(cmp, a, b)),
            Op::Convert(conversion, a) if ty.is_vector() => self.convert_vector(conversion, a, ty),
            Op::Convert(conversion, a) => {
                self.zip([a], |this, [a]| this.convert(conversion, a, part_type(ty)))
            }
            Op::Select(mask, a, b) if ty.is_vector() => {
                self.zip([mask, a, b], |this, [mask, a, b]| {
                    let mask = this.cast(part_type(ty), mask);
                    this.b.ins().bitselect(mask, a, b)
                })
            }
            Op::Select(condition, a, b) => self.zip([condition, a, b], |this, [c, a, b]| {
                this.b.ins().select(c, a, b)
            }),
            Op::Fma(a, b, c) => self.zip([a, b, c], |this, [a, b, c]| this.b.ins().fma(a, b, c)),
            Op::Splat(scalar) => {
                let mut scalar = self.get(scalar)[0];
                if ty.is_mask() {
                    scalar = self.b.ins().bmask(lane_type(ty), scalar);
                }
                smallvec![self.b.ins().splat(part_type(ty), scalar); count(ty)]
            }
            Op::Reshape(mask) => self.convert_vector(
                if ty.wide {
                    Conversion::SignExtend
                } else {
                    Conversion::Truncate
                },
                mask,
                ty,
            ),
            Op::Bits(mask) => {
                let lanes = lanes_per_part(self.program.ty(mask));
                let mut bits = self.constant(types::I64, 0);
                for (number, part) in (0..).zip(self.get(mask)) {
                    let own = self.b.ins().vhigh_bits(types::I32, part);
                    let own = self.b.ins().uextend(types::I64, own);
                    let own = self.b.ins().ishl_imm_u(own, i64::from(number * lanes));
                    bits = self.b.ins().bor(bits, own);
                }
                smallvec![bits]
            }
            Op::Any(mask) | Op::All(mask) => {
                let join = if matches!(op, Op::Any(_)) {
                    BinOp::Or
                } else {
                    BinOp::And
                };
                let joined = self
                    .get(mask)
                    .into_iter()
                    .reduce(|a, b| self.binary(join, a, b))
                    .expect("it has a part");
                smallvec![if join == BinOp::Or {
                    self.b.ins().vany_true(joined)
                } else {
                    self.b.ins().vall_true(joined)
                }]
            }
            _ => unreachable!("the builder does not give Cranelift {op:?}"),
        }
    }

    fn unary(&mut self, op: UnOp, ty: Ty, a: clif::Value) -> clif::Value {
        let ins = self.b.ins();
        match op {
            UnOp::Not if ty == Ty::scalar(Type::Bool) => ins.bxor_imm_u(a, 1),
            UnOp::Not => ins.bnot(a),
            UnOp::LeadingZeros => ins.clz(a),
            UnOp::TrailingZeros => ins.ctz(a),
            UnOp::CountOnes => ins.popcnt(a),
            UnOp::FNeg => ins.fneg(a),
            UnOp::FAbs => ins.fabs(a),
            UnOp::Sqrt => ins.sqrt(a),
            UnOp::Floor => ins.floor(a),
            UnOp::Ceil => ins.ceil(a),
            UnOp::Trunc => ins.trunc(a),
            UnOp::RoundEven => ins.nearest(a),
            _ => unreachable!("the builder expands {op:?}"),
        }
    }

    fn binary(&mut self, op: BinOp, a: clif::Value, b: clif::Value) -> clif::Value {
        let ins = self.b.ins();
        match op {
            BinOp::Add => ins.iadd(a, b),
            BinOp::Sub => ins.isub(a, b),
            BinOp::Mul => ins.imul(a, b),
            BinOp::UMulHigh => ins.umulhi(a, b),
            BinOp::SMulHigh => ins.smulhi(a, b),
            BinOp::UDiv => ins.udiv(a, b),
            BinOp::SDiv => ins.sdiv(a, b),
            BinOp::URem => ins.urem(a, b),
            BinOp::SRem => ins.srem(a, b),
            BinOp::UMin => ins.umin(a, b),
            BinOp::UMax => ins.umax(a, b),
            BinOp::SMin => ins.smin(a, b),
            BinOp::SMax => ins.smax(a, b),
            BinOp::And => ins.band(a, b),
            BinOp::Or => ins.bor(a, b),
            BinOp::Xor => ins.bxor(a, b),
            BinOp::Shl => ins.ishl(a, b),
            BinOp::UShr => ins.ushr(a, b),
            BinOp::SShr => ins.sshr(a, b),
            BinOp::FAdd => ins.fadd(a, b),
            BinOp::FSub => ins.fsub(a, b),
            BinOp::FMul => ins.fmul(a, b),
            BinOp::FDiv => ins.fdiv(a, b),
            BinOp::FMin | BinOp::FMax => unreachable!("the passes expand these"),
        }
    }

    fn compare(&mut self, cmp: Cmp, a: clif::Value, b: clif::Value) -> clif::Value {
        let ins = self.b.ins();
        match cmp {
            Cmp::Eq => ins.icmp(IntCC::Equal, a, b),
            Cmp::Ne => ins.icmp(IntCC::NotEqual, a, b),
            Cmp::ULt => ins.icmp(IntCC::UnsignedLessThan, a, b),
            Cmp::ULe => ins.icmp(IntCC::UnsignedLessThanOrEqual, a, b),
            Cmp::SLt => ins.icmp(IntCC::SignedLessThan, a, b),
            Cmp::SLe => ins.icmp(IntCC::SignedLessThanOrEqual, a, b),
            Cmp::FEq => ins.fcmp(FloatCC::Equal, a, b),
            Cmp::FLt => ins.fcmp(FloatCC::LessThan, a, b),
            Cmp::FLe => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
        }
    }

    fn convert(&mut self, conversion: Conversion, a: clif::Value, to: clif::Type) -> clif::Value {
        let ins = self.b.ins();
        match conversion {
            Conversion::HalfToFloat | Conversion::FloatToHalf => {
                unreachable!("this target's dialect has no halves")
            }
            Conversion::ZeroExtend => ins.uextend(to, a),
            Conversion::SignExtend => ins.sextend(to, a),
            Conversion::Truncate => ins.ireduce(to, a),
            Conversion::Bitcast => ins.bitcast(to, LANE_ORDER, a),
            Conversion::SignedToFloat => ins.fcvt_from_sint(to, a),
            Conversion::UnsignedToFloat => ins.fcvt_from_uint(to, a),
            // It skips the saturation, which the kernel has spelt out where it needs it.
            Conversion::FloatToSigned if to == types::I32X4 && self.isa.name() == "x64" => {
                ins.x86_cvtt2dq(to, a)
            }
            Conversion::FloatToSigned => ins.fcvt_to_sint_sat(to, a),
            Conversion::FloatToUnsigned => ins.fcvt_to_uint_sat(to, a),
            Conversion::FloatResize if to == types::F64 => ins.fpromote(to, a),
            Conversion::FloatResize => ins.fdemote(to, a),
        }
    }

    fn convert_vector(&mut self, conversion: Conversion, a: Value, to: Ty) -> ClifParts {
        let from = self.program.ty(a);
        let part = part_type(to);
        if from.wide == to.wide {
            return self.zip([a], |this, [a]| this.convert(conversion, a, part));
        }
        let parts = self.get(a);
        if from.wide {
            let narrow = |pair: &[clif::Value]| match conversion {
                Conversion::Truncate => {
                    self.shuffle_bytes(part, [pair[0], pair[1]], |byte| byte / 4 * 8 + byte % 4)
                }
                _ => {
                    let halves = [pair[0], pair[1]].map(|half| self.b.ins().fvdemote(half));
                    self.shuffle_bytes(part, halves, |byte| byte / 8 * PART_BYTES + byte % 8)
                }
            };
            return parts.chunks(2).map(narrow).collect();
        }
        let widen = |a: clif::Value| {
            if conversion == Conversion::FloatResize {
                let high = self.shuffle_bytes(types::F32X4, [a; 2], |byte| 8 + byte % 8);
                return [a, high].map(|half| self.b.ins().fvpromote_low(half));
            }
            let halves = match conversion {
                Conversion::ZeroExtend => [self.b.ins().uwiden_low(a), self.b.ins().uwiden_high(a)],
                _ => [self.b.ins().swiden_low(a), self.b.ins().swiden_high(a)],
            };
            if to.element.is_float() {
                halves.map(|half| self.b.ins().fcvt_from_sint(part, half))
            } else {
                halves
            }
        };
        parts.into_iter().flat_map(widen).collect()
    }
}
