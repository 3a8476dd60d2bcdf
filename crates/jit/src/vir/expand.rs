//! What each target lacks, in terms of what it has. Each function gives `None` for a native
//! operation.

use super::*;
use crate::Target::{Avx2, Avx512, Cranelift};
use BinOp::*;
use Conversion::*;

/// Added to a small whole number, it leaves that number in the low bits of an `f64`.
const INTEGER_MAGIC: f64 = (3u64 << 51) as f64;
const TWO_TO_32: f64 = (1u64 << 32) as f64;

fn sign_bit(ty: Ty) -> u64 {
    1 << (ty.element.bits() - 1)
}

impl Builder {
    fn float_op(&mut self, op: BinOp, a: Value, constant: f64) -> Value {
        let b = self.float(self.ty(a), constant);
        self.binary(op, a, b)
    }

    /// Applies a scalar operation to each lane.
    fn lane_by_lane(&mut self, ty: Ty, mut scalar: impl FnMut(&mut Self, u32) -> Value) -> Value {
        (0..ty.lanes).fold(self.undef(ty), |vector, lane| {
            let scalar = scalar(self, lane);
            self.insert(vector, scalar, lane)
        })
    }

    pub(super) fn expand_unary(&mut self, op: UnOp, a: Value) -> Option<Value> {
        let ty = self.ty(a);
        let bits = u64::from(ty.element.bits());
        Some(match op {
            UnOp::Pin => a,
            UnOp::ApproxRecip | UnOp::ApproxRsqrt => self.reciprocal(op, a),
            UnOp::ApproxSin | UnOp::ApproxCos | UnOp::ApproxExp2 | UnOp::ApproxLog2 => {
                unreachable!("the CPU's dialect has no approximations")
            }
            _ if !ty.is_vector() => return None,
            UnOp::CountOnes => self.count_ones(a),
            UnOp::LeadingZeros if self.target != Avx512 => {
                let smeared = (0..bits.ilog2()).fold(a, |x, step| {
                    let shifted = self.binary_const(UShr, x, 1 << step);
                    self.binary(Or, x, shifted)
                });
                let leading = self.not(smeared);
                self.count_ones(leading)
            }
            UnOp::TrailingZeros => {
                let (below, inverse) = (self.binary_const(Sub, a, 1), self.not(a));
                let trailing = self.and(below, inverse);
                if self.target != Avx512 {
                    return Some(self.count_ones(trailing));
                }
                let (width, others) = (
                    self.constant(ty, bits),
                    self.unary(UnOp::LeadingZeros, trailing),
                );
                self.sub(width, others)
            }
            _ => return None,
        })
    }

    /// The hardware's estimate and one Newton step, or a division where there is no estimate.
    fn reciprocal(&mut self, op: UnOp, a: Value) -> Value {
        let ty = self.ty(a);
        let is_root = op == UnOp::ApproxRsqrt;
        if self.target == Cranelift || !ty.is_vector() {
            let (one, divisor) = (
                self.float(ty, 1.0),
                if is_root {
                    self.unary(UnOp::Sqrt, a)
                } else {
                    a
                },
            );
            return self.binary(FDiv, one, divisor);
        }
        let estimate = self.pure(ty, Op::Unary(op, a));
        let mut near_one = self.binary(FMul, a, estimate);
        if is_root {
            near_one = self.binary(FMul, near_one, estimate);
        }
        // Zero times infinity must leave the estimate standing.
        let ceiling = self.float(ty, 1.5);
        let near_one = self.pure(ty, Op::Fused(Fused::Lesser, near_one, ceiling));
        let [slope, base] = if is_root { [-0.5, 1.5] } else { [-1.0, 2.0] }
            .map(|constant| self.float(ty, constant));
        let correction = self.fma(near_one, slope, base);
        self.binary(FMul, estimate, correction)
    }

    fn count_ones(&mut self, a: Value) -> Value {
        let shifted = self.binary_const(UShr, a, 1);
        let odd = self.binary_const(And, shifted, u64::MAX / 3);
        let pairs = self.sub(a, odd);
        let shifted = self.binary_const(UShr, pairs, 2);
        let [low, high] = [pairs, shifted].map(|half| self.binary_const(And, half, u64::MAX / 5));
        let mut sums = self.add(low, high);
        for step in 2..self.ty(a).element.bits().ilog2() {
            let shifted = self.binary_const(UShr, sums, 1 << step);
            sums = self.add(sums, shifted);
            if step == 2 {
                sums = self.binary_const(And, sums, u64::MAX / 17);
            }
        }
        self.binary_const(And, sums, 0x7f)
    }

    pub(super) fn expand_binary(&mut self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        let is_uniform = |value| matches!(self.program.op(value), Op::Const(_) | Op::Splat(_));
        let by_lane = |builder: &mut Self| {
            builder.lane_by_lane(ty, |builder, lane| {
                let (a, b) = (builder.extract(a, lane), builder.extract(b, lane));
                builder.binary(op, a, b)
            })
        };
        Some(match (op, self.target) {
            (UDiv | SDiv | URem | SRem, _) if !ty.is_vector() => self.divide(op, a, b),
            _ if !ty.is_vector() => return None,
            (UDiv | SDiv | URem | SRem, _) => by_lane(self),
            (Shl | UShr | SShr, Cranelift) if !is_uniform(b) => by_lane(self),
            (UMulHigh | SMulHigh, Cranelift) if ty.wide => by_lane(self),
            (UMulHigh | SMulHigh, Cranelift) => {
                let extend = if op == UMulHigh {
                    ZeroExtend
                } else {
                    SignExtend
                };
                let [a, b] = [a, b].map(|factor| self.convert(extend, factor, Type::I64));
                let product = self.binary(Mul, a, b);
                let high = self.binary_const(UShr, product, 32);
                self.convert(Truncate, high, Type::I32)
            }
            _ if !ty.wide || ty.is_mask() => return None,
            (UMulHigh, _) => self.high_product(a, b),
            (SMulHigh, _) => [(a, b), (b, a)].into_iter().fold(
                self.high_product(a, b),
                |high, (signed, other)| {
                    let sign = self.binary_const(SShr, signed, 63);
                    let excess = self.and(sign, other);
                    self.sub(high, excess)
                },
            ),
            (Mul, Avx2) => self.low_product(a, b),
            (Mul, Avx512) if self.fits_half(a) && self.fits_half(b) => self.mul_halves(a, b),
            (UMin | UMax | SMin | SMax, Avx2 | Cranelift) => {
                let less = self.compare(
                    if matches!(op, UMin | UMax) {
                        Cmp::ULt
                    } else {
                        Cmp::SLt
                    },
                    a,
                    b,
                );
                if matches!(op, UMin | SMin) {
                    self.select(less, a, b)
                } else {
                    self.select(less, b, a)
                }
            }
            (SShr, Avx2) => {
                let sign = self.constant(ty, sign_bit(ty));
                let biased = self.binary(Xor, a, sign);
                let [shifted, bias] = [biased, sign].map(|value| self.binary(UShr, value, b));
                self.sub(shifted, bias)
            }
            _ => return None,
        })
    }

    /// A scalar division that cannot trap.
    fn divide(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        let mut traps = self.compare_const(Cmp::Eq, b, 0);
        if matches!(op, SDiv | SRem) {
            let (lowest, minus_one) = (
                self.compare_const(Cmp::Eq, a, sign_bit(ty)),
                self.compare_const(Cmp::Eq, b, !0),
            );
            let overflows = self.and(lowest, minus_one);
            traps = self.binary(Or, traps, overflows);
        }
        let one = self.constant(ty, 1);
        let divisor = self.select(traps, one, b);
        self.pure(ty, Op::Binary(op, a, divisor))
    }

    fn fits_half(&self, a: Value) -> bool {
        self.bound(a) >> 32 == 0
    }

    fn mul_halves(&mut self, a: Value, b: Value) -> Value {
        self.pure(self.ty(a), Op::Fused(Fused::MulHalves, a, b))
    }

    fn low_product(&mut self, a: Value, b: Value) -> Value {
        let mut cross = self.constant(self.ty(a), 0);
        for (long, other) in [(a, b), (b, a)] {
            if !self.fits_half(long) {
                let high = self.binary_const(UShr, long, 32);
                let term = if long == a {
                    self.mul_halves(high, other)
                } else {
                    self.mul_halves(other, high)
                };
                cross = self.add(cross, term);
            }
        }
        let (low, cross) = (self.mul_halves(a, b), self.binary_const(Shl, cross, 32));
        self.add(low, cross)
    }

    fn high_product(&mut self, a: Value, b: Value) -> Value {
        let [a_high, b_high] = [a, b].map(|factor| self.binary_const(UShr, factor, 32));
        let [low, left, right, high] = [(a, b), (a_high, b), (a, b_high), (a_high, b_high)]
            .map(|(x, y)| self.mul_halves(x, y));
        let carry = self.binary_const(UShr, low, 32);
        let left = self.add(left, carry);
        let middle = self.binary_const(And, left, u32::MAX.into());
        let right = self.add(right, middle);
        [left, right].into_iter().fold(high, |sum, partial| {
            let carry = self.binary_const(UShr, partial, 32);
            self.add(sum, carry)
        })
    }

    /// Whether flipping the sign bits of both costs nothing.
    fn absorbs_sign(&self, sum: Value, constant: Value) -> bool {
        self.split_constant(sum).1 != 0 && self.program.constant(constant).is_some()
    }

    /// AVX2 compares integers only for equality and signed order.
    pub(super) fn expand_compare(&mut self, cmp: Cmp, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        if self.target != Avx2 || !ty.is_vector() {
            return None;
        }
        let opposite = match cmp {
            Cmp::Eq | Cmp::SLt | Cmp::FEq | Cmp::FLt | Cmp::FLe => return None,
            Cmp::ULt if self.are_positive(a, b) => return Some(self.compare(Cmp::SLt, a, b)),
            Cmp::ULe if !ty.wide && !self.absorbs_sign(a, b) && !self.absorbs_sign(b, a) => {
                let lesser = self.binary(UMin, a, b);
                return Some(self.compare(Cmp::Eq, lesser, a));
            }
            Cmp::ULt => {
                let [a, b] = [a, b].map(|operand| {
                    let (rest, constant) = self.split_constant(operand);
                    self.binary_const(Add, rest, constant as u64 ^ sign_bit(ty))
                });
                return Some(self.compare(Cmp::SLt, a, b));
            }
            Cmp::Ne => self.compare(Cmp::Eq, a, b),
            Cmp::SLe => self.compare(Cmp::SLt, b, a),
            Cmp::ULe => self.compare(Cmp::ULt, b, a),
        };
        Some(self.not(opposite))
    }

    pub(super) fn expand_convert(
        &mut self,
        conversion: Conversion,
        a: Value,
        to: Ty,
    ) -> Option<Value> {
        let from = self.ty(a);
        if matches!(conversion, HalfToFloat | FloatToHalf) && !to.is_vector() {
            let lanes = self.splat(a, self.target.lanes());
            let converted = self.convert(conversion, lanes, to.element);
            return Some(self.extract(converted, 0));
        }
        if !matches!(
            conversion,
            SignedToFloat | UnsignedToFloat | FloatToSigned | FloatToUnsigned
        ) {
            return None;
        }
        if !to.is_vector() {
            return self.expand_scalar_convert(conversion, a, to);
        }
        if conversion == UnsignedToFloat && self.are_positive(a, a) {
            return Some(self.convert(SignedToFloat, a, to.element));
        }
        Some(match (conversion, from.wide, to.wide) {
            _ if self.target == Avx512 => return None,
            (SignedToFloat, false, _) | (FloatToSigned, false, false) => return None,
            (FloatToSigned, true, false) if self.target == Avx2 => return None,
            (UnsignedToFloat, false, false) => {
                let halves = [
                    self.binary_const(UShr, a, 16),
                    self.binary_const(And, a, 0xffff),
                ];
                let [high, low] = halves.map(|half| self.convert(SignedToFloat, half, Type::F32));
                let high = self.float_op(FMul, high, 65536.0);
                self.binary(FAdd, high, low)
            }
            (UnsignedToFloat, false, true) => {
                let centred = self.binary_const(Xor, a, sign_bit(from));
                let centred = self.convert(SignedToFloat, centred, Type::F64);
                self.float_op(FAdd, centred, TWO_TO_32 / 2.0)
            }
            (SignedToFloat | UnsignedToFloat, true, true) => {
                let shift = if conversion == SignedToFloat {
                    SShr
                } else {
                    UShr
                };
                let halves = [
                    self.binary_const(shift, a, 32),
                    self.binary_const(And, a, u32::MAX.into()),
                ];
                let [high, low] = halves.map(|half| {
                    let bits = self.binary_const(Add, half, INTEGER_MAGIC.to_bits());
                    let biased = self.convert(Bitcast, bits, Type::F64);
                    self.float_op(FSub, biased, INTEGER_MAGIC)
                });
                let high = self.float_op(FMul, high, TWO_TO_32);
                self.binary(FAdd, high, low)
            }
            (SignedToFloat | UnsignedToFloat, ..) => self.lane_by_lane(to, |builder, lane| {
                let scalar = builder.extract(a, lane);
                builder.convert(conversion, scalar, to.element)
            }),
            (_, false, false) => self.unsigned_by_halves(a, to),
            (_, true, false) => {
                let whole = self.unary(UnOp::Trunc, a);
                let bits = self.low_bits(whole);
                self.convert(Truncate, bits, Type::I32)
            }
            (_, _, true) => {
                let double = self.convert(FloatResize, a, Type::F64);
                let whole = self.unary(UnOp::Trunc, double);
                let scaled = self.float_op(FMul, whole, TWO_TO_32.recip());
                let high = self.unary(UnOp::Floor, scaled);
                let taken = self.float_op(FMul, high, TWO_TO_32);
                let low = self.binary(FSub, whole, taken);
                let [high, low] = [high, low].map(|half| self.low_bits(half));
                let (high, low) = (
                    self.binary_const(Shl, high, 32),
                    self.binary_const(And, low, u32::MAX.into()),
                );
                self.binary(Or, high, low)
            }
        })
    }

    fn expand_scalar_convert(&mut self, conversion: Conversion, a: Value, to: Ty) -> Option<Value> {
        Some(match conversion {
            _ if self.target == Cranelift => return None,
            UnsignedToFloat if !self.ty(a).wide => {
                let long = self.convert(ZeroExtend, a, Type::I64);
                self.convert(SignedToFloat, long, to.element)
            }
            UnsignedToFloat => {
                // Halving with a sticky low bit rounds as the whole would.
                let (half, odd) = (self.binary_const(UShr, a, 1), self.binary_const(And, a, 1));
                let half = self.binary(Or, half, odd);
                let [small, half] =
                    [a, half].map(|value| self.convert(SignedToFloat, value, to.element));
                let (large, is_large) = (
                    self.binary(FAdd, half, half),
                    self.compare_const(Cmp::SLt, a, 0),
                );
                self.select(is_large, large, small)
            }
            FloatToUnsigned if to.wide => self.unsigned_by_halves(a, to),
            FloatToUnsigned => {
                let long = self.convert(FloatToSigned, a, Type::I64);
                self.convert(Truncate, long, Type::I32)
            }
            _ => return None,
        })
    }

    /// An `I64` whose low half is this whole `f64`, which is less than 2⁵¹ in size.
    fn low_bits(&mut self, whole: Value) -> Value {
        let biased = self.float_op(FAdd, whole, INTEGER_MAGIC);
        self.convert(Bitcast, biased, Type::I64)
    }

    /// Converts a float to an unsigned integer, moving the upper half of the range down first.
    fn unsigned_by_halves(&mut self, a: Value, to: Ty) -> Value {
        let middle = self.float(self.ty(a), sign_bit(to) as f64);
        let (is_small, lowered) = (
            self.compare(Cmp::FLt, a, middle),
            self.binary(FSub, a, middle),
        );
        let [small, lowered] =
            [a, lowered].map(|value| self.convert(FloatToSigned, value, to.element));
        let large = self.binary_const(Xor, lowered, sign_bit(to));
        self.select(is_small, small, large)
    }
}
