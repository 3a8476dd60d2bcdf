//! Sets of integers that are consecutive modulo 2^bits, so that one set serves both signs.

use crate::ir::{BinOp, Type};

/// The values that are congruent to one of `lo..=hi`. `lo` is in the signed range of the type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub lo: i128,
    pub hi: i128,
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
    pub fn bounds(self, ty: Type, signed: bool) -> (i128, i128) {
        let modulus = modulus(ty);
        match signed {
            true if self.hi < modulus / 2 => (self.lo, self.hi),
            true => (-modulus / 2, modulus / 2 - 1),
            false if self.lo >= 0 && self.hi < modulus => (self.lo, self.hi),
            false if self.hi < 0 => (self.lo + modulus, self.hi + modulus),
            false => (0, modulus - 1),
        }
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
        Some(match overlaps.next() {
            None => Self::new(ty, first.lo, first.hi),
            Some(_) if other.width() < self.width() => other,
            Some(_) => self,
        })
    }

    /// Without a value, if that is at one end.
    pub fn without(self, ty: Type, value: Self) -> Option<Self> {
        let is = |end| value == Self::new(ty, end, end);
        match () {
            () if !value.is_single() => Some(self),
            () if self == value => None,
            () if self == Self::full(ty) => {
                Some(Self::new(ty, value.lo + 1, value.lo + modulus(ty) - 1))
            }
            () if is(self.lo) => Some(Self::new(ty, self.lo + 1, self.hi)),
            () if is(self.hi) => Some(Self::new(ty, self.lo, self.hi - 1)),
            () => Some(self),
        }
    }

    /// Moves each end that `next` passes to the next of a few stops, so that a loop settles soon.
    pub fn widen(self, ty: Type, next: Self) -> Self {
        let (both, full) = (self.join(ty, next), Self::full(ty));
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
        a: (i128, i128),
        b: (i128, i128),
        op: impl Fn(i128, i128) -> Option<i128>,
    ) -> Option<Self> {
        let corners = [op(a.0, b.0)?, op(a.0, b.1)?, op(a.1, b.0)?, op(a.1, b.1)?];
        Some(Self::new(
            ty,
            corners.into_iter().min()?,
            corners.into_iter().max()?,
        ))
    }

    pub fn binary(op: BinOp, ty: Type, a: Self, b: Self) -> Self {
        Self::try_binary(op, ty, a, b).unwrap_or(Self::full(ty))
    }

    fn try_binary(op: BinOp, ty: Type, a: Self, b: Self) -> Option<Self> {
        use BinOp::*;
        let signed = matches!(op, SMulHigh | SDiv | SRem | SMin | SMax | SShr);
        let (x, y) = (a.bounds(ty, signed), b.bounds(ty, signed));
        let new = |lo, hi| Some(Self::new(ty, lo, hi));
        let count = || Some(b.bounds(ty, false)).filter(|&(_, most)| most < ty.bits().into());
        // A zero divisor, and `MIN / -1`, give any value.
        let divides = (y.0 > 0 || y.1 < 0) && !(x.0 == Self::full(ty).lo && y.1 == -1);
        match op {
            Add => new(a.lo + b.lo, a.hi + b.hi),
            Sub => new(a.lo - b.hi, a.hi - b.lo),
            Mul => Self::of_corners(ty, (a.lo, a.hi), (b.lo, b.hi), i128::checked_mul),
            UMulHigh | SMulHigh => {
                Self::of_corners(ty, x, y, |x, y| Some(x.checked_mul(y)? >> ty.bits()))
            }
            UDiv | SDiv if divides => Self::of_corners(ty, x, y, i128::checked_div),
            URem | SRem if divides => {
                let (least, most) = (y.0.abs().min(y.1.abs()), y.0.abs().max(y.1.abs()));
                if -least < x.0 && x.1 < least {
                    Some(a)
                } else {
                    new(x.0.clamp(1 - most, 0), x.1.clamp(0, most - 1))
                }
            }
            UMin | SMin => new(x.0.min(y.0), x.1.min(y.1)),
            UMax | SMax => new(x.0.max(y.0), x.1.max(y.1)),
            And => new(0, x.1.min(y.1)),
            Or => new(x.0.max(y.0), fill_bits(x.1 | y.1).min(x.1 + y.1)),
            Xor => new(0, fill_bits(x.1 | y.1).min(x.1 + y.1)),
            Shl => Self::of_corners(ty, (a.lo, a.hi), count()?, |x, count| {
                x.checked_mul(1 << count)
            }),
            UShr | SShr => Self::of_corners(ty, x, count()?, |x, count| Some(x >> count)),
            _ => None,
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
        let (lo, width) = (near_edge(), near_edge().abs());
        let value = lo + [0, width, random.i128(0..=width)][random.usize(..3)];
        (Interval::new(ty, lo, lo + width), value as u64 & ty.mask())
    }

    #[test]
    fn results_lie_within_their_intervals() {
        let mut random = fastrand::Rng::with_seed(1);
        for ty in [Type::I32, Type::I64].into_iter().cycle().take(20_000) {
            let ((a, x), (b, y)) = (sample(&mut random, ty), sample(&mut random, ty));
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
