//! What a code generator lacks, in terms of what it has. An expansion may use operations that are
//! missing too, but never the one that it replaces.

use super::*;
use BinOp::*;
use Conversion::*;
use ambidex_core::passes::recipes::{self, with_float};

/// Added to a whole `f64` that is less than 2⁵¹ in size, it leaves that number in the low bits.
const INTEGER_MAGIC: f64 = (3u64 << 51) as f64;
const TWO_TO_32: f64 = (1u64 << 32) as f64;

fn sign_bit(ty: Ty) -> u64 {
    1 << (ty.element.bits() - 1)
}

impl recipes::Arithmetic for Builder {
    type Value = Value;

    fn element(&self, value: Value) -> Type {
        self.ty(value).element
    }

    fn constant_like(&mut self, model: Value, bits: u64) -> Value {
        self.constant(self.ty(model), bits)
    }

    fn unary(&mut self, op: UnOp, a: Value) -> Value {
        self.unary(op, a)
    }

    fn binary(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        self.binary(op, a, b)
    }

    fn compare(&mut self, cmp: Cmp, a: Value, b: Value) -> Value {
        self.compare(cmp, a, b)
    }

    fn convert(&mut self, conversion: Conversion, a: Value, to: Type) -> Value {
        self.convert(conversion, a, to)
    }

    fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.select(condition, a, b)
    }
}

impl Builder {
    /// The operation itself if it is native, and else its expansion.
    pub(super) fn legal(&mut self, ty: Ty, op: Op) -> Value {
        if self.program.is_native(&self.caps, ty, &op) {
            return self.pure(ty, op);
        }
        match op {
            Op::Unary(op, a) => self.expand_unary(op, a),
            Op::Binary(op, a, b) => self.expand_binary(op, a, b),
            Op::Compare(cmp, a, b) => self.expand_compare(cmp, a, b),
            Op::Convert(conversion, a) if ty.is_vector() => self.expand_convert(conversion, a, ty),
            Op::Convert(conversion, a) => self.expand_scalar_convert(conversion, a, ty),
            _ => unreachable!("{op:?} has no expansion"),
        }
    }

    /// Applies a scalar operation to each lane.
    fn lane_by_lane(&mut self, ty: Ty, mut scalar: impl FnMut(&mut Self, u32) -> Value) -> Value {
        let mut vector = self.undef(ty);
        for lane in 0..ty.lanes {
            let scalar = scalar(self, lane);
            vector = self.insert(vector, scalar, lane);
        }
        vector
    }

    fn expand_unary(&mut self, op: UnOp, a: Value) -> Value {
        match op {
            // Nothing here merges the arithmetic of floats.
            UnOp::Pin => a,
            UnOp::CountOnes => recipes::count_ones(self, a),
            UnOp::LeadingZeros => recipes::leading_zeros(self, a),
            UnOp::TrailingZeros if self.caps.leading_zeros => {
                recipes::trailing_zeros(self, a, UnOp::LeadingZeros)
            }
            UnOp::TrailingZeros => recipes::trailing_zeros(self, a, UnOp::CountOnes),
            _ => unreachable!("the CPU's dialect has no {op:?}"),
        }
    }

    /// The hardware's estimate and one Newton step, or a division where there is no estimate.
    pub(super) fn reciprocal(&mut self, op: UnOp, a: Value) -> Value {
        let ty = self.ty(a);
        let is_root = op == UnOp::ApproxRsqrt;
        if !self.program.is_native(&self.caps, ty, &Op::Unary(op, a)) {
            let one = self.float(ty, 1.0);
            let divisor = if is_root {
                self.unary(UnOp::Sqrt, a)
            } else {
                a
            };
            return self.binary(FDiv, one, divisor);
        }
        let estimate = self.pure(ty, Op::Unary(op, a));
        let mut near_one = self.binary(FMul, a, estimate);
        if is_root {
            near_one = self.binary(FMul, near_one, estimate);
        }
        // Zero times infinity must leave the estimate standing.
        let ceiling = self.float(ty, 1.5);
        let is_below = self.compare(Cmp::FLt, near_one, ceiling);
        let near_one = self.select(is_below, near_one, ceiling);
        let line = if is_root { [-0.5, 1.5] } else { [-1.0, 2.0] };
        let [slope, base] = line.map(|constant| self.float(ty, constant));
        let correction = self.fma(near_one, slope, base);
        self.binary(FMul, estimate, correction)
    }

    /// Of vectors.
    fn expand_binary(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        match op {
            UMulHigh | SMulHigh if !ty.wide => recipes::mul_high_by_widening(self, op, a, b),
            UMulHigh | SMulHigh if self.caps.half_products => {
                recipes::mul_high_by_halves(self, op, a, b)
            }
            Mul if self.caps.half_products => self.product_of_halves(a, b),
            UMin | UMax | SMin | SMax => {
                let cmp = if matches!(op, UMin | UMax) {
                    Cmp::ULt
                } else {
                    Cmp::SLt
                };
                let is_less = self.compare(cmp, a, b);
                if matches!(op, UMin | SMin) {
                    self.select(is_less, a, b)
                } else {
                    self.select(is_less, b, a)
                }
            }
            // With the sign flipped, the number is unsigned and too large by the sign bit.
            SShr if self
                .program
                .is_native(&self.caps, ty, &Op::Binary(UShr, a, b)) =>
            {
                let sign = self.constant(ty, sign_bit(ty));
                let biased = self.binary(Xor, a, sign);
                let [shifted, bias] = [biased, sign].map(|value| self.binary(UShr, value, b));
                self.sub(shifted, bias)
            }
            FMin | FMax => unreachable!("the passes expand {op:?}"),
            _ => self.lane_by_lane(ty, |builder, lane| {
                let [a, b] = [a, b].map(|operand| builder.extract(operand, lane));
                builder.binary(op, a, b)
            }),
        }
    }

    /// A scalar division that cannot trap.
    pub(super) fn divide(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        let mut traps = self.compare_const(Cmp::Eq, b, 0);
        if matches!(op, SDiv | SRem) {
            let is_lowest = self.compare_const(Cmp::Eq, a, sign_bit(ty));
            let is_minus_one = self.compare_const(Cmp::Eq, b, !0);
            let overflows = self.and(is_lowest, is_minus_one);
            traps = self.or(traps, overflows);
        }
        let one = self.constant(ty, 1);
        let divisor = self.select(traps, one, b);
        self.pure(ty, Op::Binary(op, a, divisor))
    }

    /// The low half of a product of wide lanes. The high halves' own product lies above it.
    fn product_of_halves(&mut self, a: Value, b: Value) -> Value {
        let mut cross = self.constant(self.ty(a), 0);
        if !self.fits_half(a) {
            let high = self.binary_const(UShr, a, 32);
            cross = self.mul_halves(high, b);
        }
        if !self.fits_half(b) {
            let high = self.binary_const(UShr, b, 32);
            let term = if a == b {
                cross
            } else {
                self.mul_halves(a, high)
            };
            cross = self.add(cross, term);
        }
        let low = self.mul_halves(a, b);
        let cross = self.binary_const(Shl, cross, 32);
        self.add(low, cross)
    }

    /// Comparisons of integers, from equality and signed order.
    fn expand_compare(&mut self, cmp: Cmp, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        // Flipping the sign bits costs nothing if both sides end in a constant.
        let flips_freely = |sum, constant| {
            self.split_constant(sum).1 != 0 && self.program.constant(constant).is_some()
        };
        let opposite = match cmp {
            Cmp::ULt if self.are_positive(a, b) => return self.compare(Cmp::SLt, a, b),
            Cmp::ULe if !ty.wide && !flips_freely(a, b) && !flips_freely(b, a) => {
                let lesser = self.binary(UMin, a, b);
                return self.compare(Cmp::Eq, lesser, a);
            }
            Cmp::ULt => {
                let [a, b] = [a, b].map(|operand| {
                    let (rest, constant) = self.split_constant(operand);
                    self.binary_const(Add, rest, constant as u64 ^ sign_bit(ty))
                });
                return self.compare(Cmp::SLt, a, b);
            }
            Cmp::Ne => self.compare(Cmp::Eq, a, b),
            Cmp::SLe => self.compare(Cmp::SLt, b, a),
            Cmp::ULe => self.compare(Cmp::ULt, b, a),
            _ => unreachable!("every code generator has {cmp:?}"),
        };
        self.not(opposite)
    }

    /// Between vectors of integers and of floats. Wide lanes go by way of [`INTEGER_MAGIC`], which
    /// spares the shuffles that taking them apart into 32-bit lanes would need.
    fn expand_convert(&mut self, conversion: Conversion, a: Value, to: Ty) -> Value {
        match (conversion, self.ty(a).element, to.element) {
            (HalfToFloat | FloatToHalf, ..) => unreachable!("this dialect has no halves"),
            // Every step is exact, so the range can be moved down and up again.
            (UnsignedToFloat, Type::I32, Type::F64) => {
                let centred = self.binary_const(Xor, a, 1 << 31);
                let centred = self.convert(SignedToFloat, centred, Type::F64);
                with_float(self, FAdd, centred, TWO_TO_32 / 2.0)
            }
            (UnsignedToFloat, Type::I32, _) => recipes::u32_to_float(self, a, to.element),
            (FloatToUnsigned, Type::F32, Type::I32) => {
                recipes::float_to_unsigned(self, a, to.element)
            }
            (_, Type::I64, Type::F64) => self.wide_to_f64(conversion, a),
            // Going by way of `f64` would round twice.
            (_, Type::I64, _) => self.lane_by_lane(to, |builder, lane| {
                let scalar = builder.extract(a, lane);
                builder.convert(conversion, scalar, to.element)
            }),
            (_, _, Type::I32) => {
                let whole = self.unary(UnOp::Trunc, a);
                let bits = self.low_bits(whole);
                self.convert(Truncate, bits, Type::I32)
            }
            _ => self.float_to_wide(a),
        }
    }

    /// Each half is exact, so only their sum rounds.
    fn wide_to_f64(&mut self, conversion: Conversion, a: Value) -> Value {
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
            with_float(self, FSub, biased, INTEGER_MAGIC)
        });
        let high = with_float(self, FMul, high, TWO_TO_32);
        self.binary(FAdd, high, low)
    }

    /// It serves both signs, since the high half rounds down and so the low half is not negative.
    fn float_to_wide(&mut self, a: Value) -> Value {
        let double = self.convert(FloatResize, a, Type::F64);
        let whole = self.unary(UnOp::Trunc, double);
        let scaled = with_float(self, FMul, whole, TWO_TO_32.recip());
        let high = self.unary(UnOp::Floor, scaled);
        let taken = with_float(self, FMul, high, TWO_TO_32);
        let low = self.binary(FSub, whole, taken);
        let [high, low] = [high, low].map(|half| self.low_bits(half));
        let high = self.binary_const(Shl, high, 32);
        let low = self.binary_const(And, low, u32::MAX.into());
        self.or(high, low)
    }

    /// An `I64` whose low half is this whole `f64`, which is less than 2⁵¹ in size.
    fn low_bits(&mut self, whole: Value) -> Value {
        let biased = with_float(self, FAdd, whole, INTEGER_MAGIC);
        self.convert(Bitcast, biased, Type::I64)
    }

    fn expand_scalar_convert(&mut self, conversion: Conversion, a: Value, to: Ty) -> Value {
        match conversion {
            HalfToFloat | FloatToHalf => {
                let lanes = self.splat(a, self.caps.lanes);
                let converted = self.convert(conversion, lanes, to.element);
                self.extract(converted, 0)
            }
            UnsignedToFloat if !self.ty(a).wide => {
                let long = self.convert(ZeroExtend, a, Type::I64);
                self.convert(SignedToFloat, long, to.element)
            }
            UnsignedToFloat => {
                // Halving with a sticky low bit rounds as the whole would.
                let half = self.binary_const(UShr, a, 1);
                let odd = self.binary_const(And, a, 1);
                let half = self.or(half, odd);
                let [small, half] =
                    [a, half].map(|value| self.convert(SignedToFloat, value, to.element));
                let large = self.binary(FAdd, half, half);
                let is_large = self.compare_const(Cmp::SLt, a, 0);
                self.select(is_large, large, small)
            }
            FloatToUnsigned if to.wide => recipes::float_to_unsigned(self, a, to.element),
            FloatToUnsigned => {
                let long = self.convert(FloatToSigned, a, Type::I64);
                self.convert(Truncate, long, Type::I32)
            }
            _ => unreachable!("every code generator has {conversion:?} of scalars"),
        }
    }
}
