//! Sets of integers that are consecutive modulo 2^bits, so that one set serves both signs.
//!
//! All that is known of how operations bound their results is here. The facts of a launch, the
//! builder's folding and the CPU's vector IR each follow their own operands, and ask these rules.

use crate::ir::{BinOp, Conversion, Function, Op, Stored, Type, Value};

/// The values that are congruent to one of `lo..=hi`. `lo` is in the signed range of the type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub lo: i128,
    pub hi: i128,
}

/// The ends of an interval, as signed or as unsigned numbers.
#[derive(Clone, Copy)]
pub struct Extremes {
    pub least: i128,
    pub most: i128,
}

fn modulus(ty: Type) -> i128 {
    1 << ty.bits()
}

/// The greatest number with no more bits than `n` has.
fn fill_bits(n: i128) -> i128 {
    u128::MAX.unbounded_shr(n.leading_zeros()) as i128
}

impl Interval {
    pub fn new(ty: Type, lo: i128, hi: i128) -> Self {
        let modulus = modulus(ty);
        match hi.checked_sub(lo) {
            Some(width) if width < modulus - 1 => {
                let lo = (lo.wrapping_add(modulus / 2) & (modulus - 1)) - modulus / 2;
                Self { lo, hi: lo + width }
            }
            _ => Self::full(ty),
        }
    }

    pub fn full(ty: Type) -> Self {
        Self {
            lo: -modulus(ty) / 2,
            hi: modulus(ty) / 2 - 1,
        }
    }

    pub fn exactly(ty: Type, bits: u64) -> Self {
        Self::new(ty, bits.into(), bits.into())
    }

    /// What a load gives.
    pub fn of_stored(stored: Stored) -> Self {
        Self::new(stored.value_type(), 0, stored.mask().into())
    }

    pub fn of_truth(truth: Option<bool>) -> Self {
        truth.map_or(Self::full(Type::Bool), |holds| {
            Self::exactly(Type::Bool, holds.into())
        })
    }

    pub fn truth(self) -> Option<bool> {
        self.is_single().then_some(self.lo != 0)
    }

    pub fn is_single(self) -> bool {
        self.lo == self.hi
    }

    fn width(self) -> i128 {
        self.hi - self.lo
    }

    /// The least and the greatest value, read as signed or as unsigned.
    pub fn bounds(self, ty: Type, signed: bool) -> Extremes {
        let modulus = modulus(ty);
        // One that wraps round in this reading may hold anything.
        let (least, most) = match signed {
            true if self.hi < modulus / 2 => (self.lo, self.hi),
            true => (-modulus / 2, modulus / 2 - 1),
            false if self.lo >= 0 && self.hi < modulus => (self.lo, self.hi),
            false if self.hi < 0 => (self.lo + modulus, self.hi + modulus),
            false => (0, modulus - 1),
        };
        Extremes { least, most }
    }

    /// Its own ends, which serve an operation that wraps as it does.
    fn ends(self) -> Extremes {
        Extremes {
            least: self.lo,
            most: self.hi,
        }
    }

    /// The greatest value, read as unsigned.
    pub fn most(self, ty: Type) -> u64 {
        self.bounds(ty, false).most as u64
    }

    /// The ways to lay it beside another interval.
    fn shifts(self, ty: Type) -> [Self; 3] {
        [0, -modulus(ty), modulus(ty)].map(|shift| Self {
            lo: self.lo + shift,
            hi: self.hi + shift,
        })
    }

    pub fn contains(self, ty: Type, other: Self) -> bool {
        self == Self::full(ty)
            || other
                .shifts(ty)
                .iter()
                .any(|other| self.lo <= other.lo && other.hi <= self.hi)
    }

    pub fn join(self, ty: Type, other: Self) -> Self {
        let hulls = other.shifts(ty).map(|other| Self {
            lo: self.lo.min(other.lo),
            hi: self.hi.max(other.hi),
        });
        let best = hulls
            .into_iter()
            .reduce(|a, b| if b.width() < a.width() { b } else { a })
            .unwrap_or(self);
        Self::new(ty, best.lo, best.hi)
    }

    /// Holds all that both hold, or is `None` if that is nothing.
    pub fn meet(self, ty: Type, other: Self) -> Option<Self> {
        if self == other {
            return Some(self);
        }
        let overlaps = other.shifts(ty).map(|other| Self {
            lo: self.lo.max(other.lo),
            hi: self.hi.min(other.hi),
        });
        let mut overlaps = overlaps
            .into_iter()
            .filter(|overlap| overlap.lo <= overlap.hi);
        let first = overlaps.next()?;
        // Two that wrap round may overlap at both ends, and then the narrower has to do.
        Some(match overlaps.next() {
            None => Self::new(ty, first.lo, first.hi),
            Some(_) if other.width() < self.width() => other,
            Some(_) => self,
        })
    }

    /// Without a value, if that is at one end.
    pub fn without(self, ty: Type, value: Self) -> Option<Self> {
        let is = |end| value == Self::new(ty, end, end);
        if !value.is_single() {
            Some(self)
        } else if self == value {
            None
        } else if self == Self::full(ty) {
            Some(Self::new(ty, value.lo + 1, value.lo + modulus(ty) - 1))
        } else if is(self.lo) {
            Some(Self::new(ty, self.lo + 1, self.hi))
        } else if is(self.hi) {
            Some(Self::new(ty, self.lo, self.hi - 1))
        } else {
            Some(self)
        }
    }

    /// Moves each end that `next` passes to the next of a few stops, so that a loop settles soon.
    pub fn widen(self, ty: Type, next: Self) -> Self {
        let both = self.join(ty, next);
        let full = Self::full(ty);
        let lo = if both.lo == self.lo {
            both.lo
        } else {
            [0, -1]
                .into_iter()
                .find(|&stop| stop <= both.lo)
                .unwrap_or(full.lo)
        };
        let stops = [i128::from(u32::MAX).min(full.hi), full.hi, modulus(ty) - 1];
        let hi = if both.hi == self.hi {
            both.hi
        } else {
            stops
                .into_iter()
                .find(|&stop| both.hi <= stop)
                .unwrap_or(both.hi)
        };
        Self::new(ty, lo, hi)
    }

    /// From the values of `op` at the four corners, for an operation that is monotonic in each
    /// operand.
    fn of_corners(
        ty: Type,
        a: Extremes,
        b: Extremes,
        op: impl Fn(i128, i128) -> Option<i128>,
    ) -> Option<Self> {
        let corners = [
            op(a.least, b.least)?,
            op(a.least, b.most)?,
            op(a.most, b.least)?,
            op(a.most, b.most)?,
        ];
        Some(Self::new(
            ty,
            corners.into_iter().min()?,
            corners.into_iter().max()?,
        ))
    }

    /// Of a conversion to the integer `ty`. `operand` is asked only if that is an integer too.
    pub fn convert(conversion: Conversion, ty: Type, operand: impl FnOnce() -> Self) -> Self {
        let ends = match conversion {
            Conversion::ZeroExtend => operand().bounds(Type::I32, false),
            Conversion::SignExtend => operand().bounds(Type::I32, true),
            Conversion::Truncate => operand().ends(),
            Conversion::FloatToHalf => return Self::of_stored(Stored::U16),
            _ => return Self::full(ty),
        };
        Self::new(ty, ends.least, ends.most)
    }

    pub fn binary(op: BinOp, ty: Type, a: Self, b: Self) -> Self {
        Self::try_binary(op, ty, a, b).unwrap_or(Self::full(ty))
    }

    fn try_binary(op: BinOp, ty: Type, a: Self, b: Self) -> Option<Self> {
        use BinOp::*;
        let signed = matches!(op, SMulHigh | SDiv | SRem | SMin | SMax | SShr);
        let x = a.bounds(ty, signed);
        let y = b.bounds(ty, signed);
        let new = |lo, hi| Some(Self::new(ty, lo, hi));
        let count = || Some(b.bounds(ty, false)).filter(|count| count.most < ty.bits().into());
        // A zero divisor, and `MIN / -1`, give any value.
        let divides =
            (y.least > 0 || y.most < 0) && !(x.least == Self::full(ty).lo && y.most == -1);
        match op {
            Add => new(a.lo + b.lo, a.hi + b.hi),
            Sub => new(a.lo - b.hi, a.hi - b.lo),
            Mul => Self::of_corners(ty, a.ends(), b.ends(), i128::checked_mul),
            UMulHigh | SMulHigh => {
                Self::of_corners(ty, x, y, |x, y| Some(x.checked_mul(y)? >> ty.bits()))
            }
            UDiv | SDiv if divides => Self::of_corners(ty, x, y, i128::checked_div),
            URem | SRem if divides => {
                let least = y.least.abs().min(y.most.abs());
                let most = y.least.abs().max(y.most.abs());
                // A dividend that is less than every divisor is its own remainder.
                if -least < x.least && x.most < least {
                    Some(a)
                } else {
                    new(x.least.clamp(1 - most, 0), x.most.clamp(0, most - 1))
                }
            }
            UMin | SMin => new(x.least.min(y.least), x.most.min(y.most)),
            UMax | SMax => new(x.least.max(y.least), x.most.max(y.most)),
            And => new(0, x.most.min(y.most)),
            Or => new(
                x.least.max(y.least),
                fill_bits(x.most | y.most).min(x.most + y.most),
            ),
            Xor => new(0, fill_bits(x.most | y.most).min(x.most + y.most)),
            Shl => Self::of_corners(ty, a.ends(), count()?, |x, count| x.checked_mul(1 << count)),
            UShr | SShr => Self::of_corners(ty, x, count()?, |x, count| Some(x >> count)),
            _ => None,
        }
    }
}

impl Function {
    /// What an integer can be anywhere, by a look `depth` operations back.
    pub fn interval(&self, value: Value, depth: u32) -> Interval {
        let ty = self.ty(value);
        let of = |operand| self.interval(operand, depth - 1);
        match self.op(value) {
            Op::Const(bits) => Interval::exactly(ty, bits),
            Op::Load(access) => Interval::of_stored(access.ty),
            _ if depth == 0 => Interval::full(ty),
            Op::Binary(op, a, b) => Interval::binary(op, ty, of(a), of(b)),
            Op::Convert(conversion, a) => Interval::convert(conversion, ty, || of(a)),
            Op::Select(_, a, b) => of(a).join(ty, of(b)),
            _ => Interval::full(ty),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::eval;

    /// An interval near an edge, and one of its values.
    fn sample(random: &mut fastrand::Rng, ty: Type) -> (Interval, u64) {
        let mut near_edge =
            || (1i128 << random.u32(..=ty.bits())) * random.i128(-1..=1) + random.i128(-3..=3);
        let lo = near_edge();
        let width = near_edge().abs();
        let value = lo + [0, width, random.i128(0..=width)][random.usize(..3)];
        (Interval::new(ty, lo, lo + width), value as u64 & ty.mask())
    }

    #[test]
    fn results_lie_within_their_intervals() {
        let mut random = fastrand::Rng::with_seed(1);
        for ty in [Type::I32, Type::I64].into_iter().cycle().take(20_000) {
            let (a, x) = sample(&mut random, ty);
            let (b, y) = sample(&mut random, ty);
            let holds =
                |interval: Interval, bits| interval.contains(ty, Interval::exactly(ty, bits));
            for &op in BinOp::ALL {
                let result = if format!("{op:?}").starts_with('F') {
                    continue;
                } else {
                    eval::binary(op, ty, x, y)
                };
                assert!(
                    holds(Interval::binary(op, ty, a, b), result),
                    "{op:?} of {x} in {a:?} and {y} in {b:?}"
                );
            }
            let (other, conversions) = match ty {
                Type::I32 => (
                    Type::I64,
                    &[Conversion::ZeroExtend, Conversion::SignExtend][..],
                ),
                _ => (Type::I32, &[Conversion::Truncate][..]),
            };
            for &conversion in conversions {
                let result = Interval::exactly(other, eval::convert(conversion, ty, other, x));
                assert!(
                    Interval::convert(conversion, other, || a).contains(other, result),
                    "{conversion:?} of {x} in {a:?}"
                );
            }
            assert!(x <= a.most(ty), "{x} in {a:?}");
            for both in [a.join(ty, b), a.widen(ty, b)] {
                assert!(
                    both.contains(ty, a) && both.contains(ty, b),
                    "{a:?} with {b:?}"
                );
            }
            assert!(
                !holds(b, x) || a.meet(ty, b).is_some_and(|meet| holds(meet, x)),
                "{x} in {a:?} and {b:?}"
            );
            assert!(
                x == y || a.without(ty, b).is_some_and(|rest| holds(rest, x)),
                "{x} in {a:?} without {b:?}"
            );
        }
    }
}
