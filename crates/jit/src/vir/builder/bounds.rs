//! Cheaper forms of integer operations whose operands are plainly small, as pixels are.

use super::*;

/// Below this, a quotient in `f32` is exact enough to truncate.
const MAX_FLOAT_DIVIDEND: u64 = 1 << 21;

impl Builder {
    /// The most that an integer can be, read as unsigned.
    pub(super) fn bound(&self, value: Value) -> u64 {
        self.interval(value).most(self.ty(value).element)
    }

    /// What every lane of an integer can be, those that are off too.
    pub(super) fn interval(&self, value: Value) -> Interval {
        let ty = self.ty(value).element;
        match self.program.constant(value) {
            Some(bits) => Interval::exactly(ty, bits),
            None => self.intervals[value].unwrap_or(Interval::full(ty)),
        }
    }

    /// That of an operation's result, if anything is known of it.
    pub(super) fn find_interval(&self, ty: Type, op: &Op) -> Option<Interval> {
        let of = |operand| self.interval(operand);
        Some(match *op {
            _ if !ty.is_integer() => return None,
            Op::Load {
                stored, mask: None, ..
            } => Interval::of_stored(stored),
            Op::Splat(a) => of(a),
            Op::Binary(op, a, b) => Interval::binary(op, ty, of(a), of(b)),
            Op::Fused(Fused::MulShorts, a, b) => Interval::binary(BinOp::Mul, ty, of(a), of(b)),
            Op::Convert(conversion, a) => Interval::convert(conversion, ty, || of(a)),
            Op::Select(_, a, b) => of(a).join(ty, of(b)),
            _ => return None,
        })
    }

    /// Whether it can be multiplied as a 16-bit number.
    pub(super) fn is_short(&self, value: Value) -> bool {
        !self.ty(value).wide && self.caps.short_products && self.bound(value) < 1 << 15
    }

    /// Whether a wide lane has nothing in its high half.
    pub(super) fn fits_half(&self, a: Value) -> bool {
        self.bound(a) >> 32 == 0
    }

    /// The whole product of the low halves of wide lanes.
    pub(super) fn mul_halves(&mut self, a: Value, b: Value) -> Value {
        // The instruction ignores the high halves, so they need not be cleared.
        let [a, b] = [a, b].map(|factor| match *self.program.op(factor) {
            Op::Binary(BinOp::And, whole, mask)
                if self.program.constant(mask) == Some(u32::MAX.into()) =>
            {
                whole
            }
            _ => factor,
        });
        self.pure(self.ty(a), Op::Fused(Fused::MulHalves, a, b))
    }

    /// For vectors.
    pub(super) fn on_small_operands(&mut self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        match op {
            BinOp::And if !ty.is_mask() => {
                let kept = self
                    .program
                    .constant(b)
                    .filter(|bits| bits.wrapping_add(1).is_power_of_two())?;
                if self.bound(a) <= kept {
                    return Some(a);
                }
                // A chain of sums of bytes need wrap only once.
                let &Op::Binary(inner @ (BinOp::Add | BinOp::Sub), x, y) = self.program.op(a)
                else {
                    return None;
                };
                let unwrapped = [x, y].map(|term| match *self.program.op(term) {
                    Op::Binary(BinOp::And, whole, mask)
                        if mask == b
                            && matches!(
                                self.program.op(whole),
                                Op::Binary(BinOp::Add | BinOp::Sub, ..)
                            ) =>
                    {
                        whole
                    }
                    _ => term,
                });
                (unwrapped != [x, y]).then(|| {
                    let sum = self.binary(inner, unwrapped[0], unwrapped[1]);
                    self.and(sum, b)
                })
            }
            BinOp::Mul if self.is_short(a) && self.is_short(b) => {
                Some(self.pure(ty, Op::Fused(Fused::MulShorts, a, b)))
            }
            BinOp::Mul
                if ty.wide && self.caps.half_products && self.fits_half(a) && self.fits_half(b) =>
            {
                Some(self.mul_halves(a, b))
            }
            _ => None,
        }
    }

    /// Whether a signed comparison gives what an unsigned one would.
    pub(super) fn are_positive(&self, a: Value, b: Value) -> bool {
        self.bound(a).max(self.bound(b)) >> (self.ty(a).element.bits() - 1) == 0
    }

    /// An unsigned quotient or remainder, if the vector is small and the divisor is a scalar.
    pub fn divide_small(&mut self, op: BinOp, a: Value, divisor: Value) -> Option<Value> {
        let ty = self.ty(a);
        let is_unsigned = matches!(op, BinOp::UDiv | BinOp::URem) || self.are_positive(a, divisor);
        let is_shift = self
            .program
            .constant(divisor)
            .is_some_and(u64::is_power_of_two);
        if ty.wide
            || !ty.is_vector()
            || self.ty(divisor).is_vector()
            || is_shift
            || !is_unsigned
            || self.bound(a) >= MAX_FLOAT_DIVIDEND
        {
            return None;
        }
        // Half is added, which keeps the true quotient further from a whole number than rounding
        // reaches.
        let float = Ty::scalar(Type::F32);
        let one = self.float(float, 1.0);
        let half = self.float(Ty::new(Type::F32, ty.lanes), 0.5);
        let scale = self.convert(Conversion::UnsignedToFloat, divisor, Type::F32);
        let scale = self.binary(BinOp::FDiv, one, scale);
        let scale = self.splat(scale, ty.lanes);
        let dividend = self.convert(Conversion::SignedToFloat, a, Type::F32);
        let scaled = if self.caps.fma {
            let lift = self.binary(BinOp::FMul, scale, half);
            self.fma(dividend, scale, lift)
        } else {
            let lifted = self.binary(BinOp::FAdd, dividend, half);
            self.binary(BinOp::FMul, lifted, scale)
        };
        let quotient = self.convert(Conversion::FloatToSigned, scaled, Type::I32);
        if matches!(op, BinOp::UDiv | BinOp::SDiv) {
            return Some(quotient);
        }
        let divisor = self.splat(divisor, ty.lanes);
        let taken = self.binary(BinOp::Mul, quotient, divisor);
        Some(self.sub(a, taken))
    }
}
