//! Integers that step evenly from lane to lane, and scalar tests that speak for all their lanes.

use super::Gang;
use crate::vir::{Builder, Value};
use ambidex_core::ir::{BinOp, Cmp, Type};

/// Lane `i` is `base + i * step`, wrapping, if the scalar `valid` is true.
#[derive(Clone, Copy)]
pub struct Affine {
    pub base: Value,
    pub step: i64,
    pub valid: Value,
}

/// How integers are ordered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    pub fn of(op: BinOp) -> Self {
        use BinOp::*;
        match op {
            SMin | SMax | SRem | SDiv | SShr => Sign::Signed,
            _ => Sign::Unsigned,
        }
    }

    fn pick<T>(self, signed: T, unsigned: T) -> T {
        match self {
            Sign::Signed => signed,
            Sign::Unsigned => unsigned,
        }
    }

    pub fn less(self) -> Cmp {
        self.pick(Cmp::SLt, Cmp::ULt)
    }

    pub fn less_or_equal(self) -> Cmp {
        self.pick(Cmp::SLe, Cmp::ULe)
    }

    pub fn of_comparison(cmp: Cmp) -> Self {
        if cmp.is_signed() {
            Sign::Signed
        } else {
            Sign::Unsigned
        }
    }

    fn least(self, ty: Type) -> u64 {
        self.pick(1 << (ty.bits() - 1), 0)
    }

    fn greatest(self, ty: Type) -> u64 {
        self.pick(ty.mask() >> 1, ty.mask())
    }
}

impl Affine {
    /// One that holds in every gang.
    pub fn always(b: &mut Builder, base: Value, step: i64) -> Self {
        Self {
            base,
            step,
            valid: b.bool(true),
        }
    }

    /// One that was made on another path is of no use on this one.
    pub fn is_visible(self, b: &Builder) -> bool {
        b.is_visible(self.base) && b.is_visible(self.valid)
    }

    /// The same, where one more condition holds.
    pub fn provided(self, b: &mut Builder, condition: Value) -> Self {
        Self {
            valid: b.and(self.valid, condition),
            ..self
        }
    }

    /// All the lanes, given that it is valid. Without a step, that is a scalar.
    pub fn spread(self, gang: &mut Gang<'_>) -> Value {
        if self.step == 0 || gang.lanes == 1 {
            return self.base;
        }
        let base = gang.splat(self.base);
        let steps = gang.b.steps(gang.b.ty(base), self.step);
        gang.b.add(base, steps)
    }

    /// The lane that is lowest, if none wraps.
    pub fn lowest(self, gang: &mut Gang<'_>) -> Value {
        let last = self.step * i64::from(gang.lanes - 1);
        gang.b
            .binary_const(BinOp::Add, self.base, last.min(0) as u64)
    }

    /// How far the highest lane is from the lowest.
    fn span(self, gang: &Gang<'_>) -> u64 {
        self.step.unsigned_abs() * u64::from(gang.lanes - 1)
    }

    /// Whether the lanes keep clear of the end of the type's range.
    pub fn never_wraps(self, gang: &mut Gang<'_>, sign: Sign) -> Value {
        let span = self.span(gang);
        if span == 0 {
            return gang.b.bool(true);
        }
        let lowest = self.lowest(gang);
        let greatest = sign.greatest(gang.b.ty(lowest).element);
        gang.b
            .compare_const(sign.less_or_equal(), lowest, greatest - span)
    }

    /// Whether `cmp(bound, lane)` holds for every lane, and none wraps. `cmp` is an order.
    pub fn all_above(self, gang: &mut Gang<'_>, cmp: Cmp, bound: Value) -> Value {
        let lowest = self.lowest(gang);
        let is_above = gang.b.compare(cmp, bound, lowest);
        let is_even = self.never_wraps(gang, Sign::of_comparison(cmp));
        gang.b.and(is_above, is_even)
    }

    /// Whether `cmp(lane, bound)` holds for every lane, and none wraps. `cmp` is an order.
    pub fn all_below(self, gang: &mut Gang<'_>, cmp: Cmp, bound: Value) -> Value {
        let lowest = self.lowest(gang);
        let span = self.span(gang);
        if span == 0 {
            return gang.b.compare(cmp, lowest, bound);
        }
        // `lowest + span < bound` is tested as `lowest < bound - span`, whose right side loops
        // seldom change. For `<=`, the span is one less.
        let sign = Sign::of_comparison(cmp);
        let margin = if cmp == sign.less() { span } else { span - 1 };
        // The subtraction saturates, so that a bound with no room for the lanes fails the test.
        let floor = sign.least(gang.b.ty(lowest).element).wrapping_add(margin);
        let raised = gang
            .b
            .binary_const(sign.pick(BinOp::SMax, BinOp::UMax), bound, floor);
        let limit = gang.b.binary_const(BinOp::Sub, raised, margin);
        gang.b.compare(sign.less(), lowest, limit)
    }

    /// Whether no multiple of `period` falls between rising lanes, and none is negative.
    pub fn within_period(self, gang: &mut Gang<'_>, sign: Sign, period: Value) -> Value {
        let zero = gang.b.constant(gang.b.ty(self.base), 0);
        let mut holds = self.all_above(gang, sign.less_or_equal(), zero);
        if sign == Sign::Signed {
            let is_positive = gang.b.compare(Cmp::SLt, zero, period);
            holds = gang.b.and(holds, is_positive);
        }
        let base = gang.b.binary(BinOp::URem, self.base, period);
        let fits = Affine { base, ..self }.all_below(gang, Cmp::ULt, period);
        gang.b.and(holds, fits)
    }
}
