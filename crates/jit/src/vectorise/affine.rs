//! Integers that step evenly from lane to lane. They make accesses consecutive and checks scalar.
//!
//! Clamping, wrapping and widening keep a value affine in most turns but not all, so each carries a
//! scalar condition under which it is.

use super::Vectoriser;
use crate::vir::{Ty, Value};
use ambidex_core::ir::{self, BinOp, Cmp, Conversion, Op, Type, UnOp, eval::signed};

/// A vector with a larger step spans so much that nothing is gained.
const MAX_STEP: u64 = 1 << 20;
/// How deep [`Vectoriser::surely`] looks into a condition.
const MAX_CONDITION_DEPTH: u32 = 5;

/// Lane `i` is `base + i * step`, wrapping, if the scalar `valid` is true.
#[derive(Clone, Copy)]
pub struct Affine {
    pub base: Value,
    pub step: i64,
    pub valid: Value,
}

/// How integers are ordered.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Signed,
    Unsigned,
}

impl Order {
    fn limits(self, ty: Type) -> (u64, u64) {
        if self == Order::Signed {
            (1 << (ty.bits() - 1), ty.mask() >> 1)
        } else {
            (0, ty.mask())
        }
    }

    fn pick<T>(self, signed: T, unsigned: T) -> T {
        if self == Order::Signed {
            signed
        } else {
            unsigned
        }
    }
}

impl Vectoriser<'_> {
    /// A uniform integer is affine with a step of 0.
    pub(super) fn affine(&mut self, value: ir::Value) -> Option<Affine> {
        if !matches!(self.f.ty(value), Type::I32 | Type::I64) {
            return None;
        }
        if !self.uniformity.varies(value) {
            return Some(Affine {
                base: self.value(value),
                step: 0,
                valid: self.b.bool(true),
            });
        }
        match self.known[value].affine {
            Some(None) => return None,
            Some(Some(affine)) if self.is_visible(affine.base) && self.is_visible(affine.valid) => {
                return Some(affine);
            }
            _ => {}
        }
        let affine = if self.is_kept(value) {
            None
        } else {
            self.derive(value)
        };
        let affine = affine.filter(|affine| affine.step.unsigned_abs() <= MAX_STEP);
        self.known[value].affine = Some(affine);
        affine
    }

    fn derive(&mut self, value: ir::Value) -> Option<Affine> {
        let ty = self.f.ty(value);
        match self.f.op(value) {
            Op::Builtin(builtin) => self.affine_builtin(builtin, ty),
            Op::Unary(UnOp::Not, a) => self.affine(a).map(|a| Affine {
                base: self.b.not(a.base),
                step: -a.step,
                ..a
            }),
            Op::Binary(op, a, b) => {
                let (a, b) = (self.affine(a)?, self.affine(b)?);
                self.derive_binary(op, a, b, ty)
            }
            Op::Convert(conversion, a) => {
                let mut a = self.affine(a)?;
                let fits = match conversion {
                    Conversion::Truncate => a.valid,
                    Conversion::ZeroExtend => self.never_wraps(a, Order::Unsigned),
                    Conversion::SignExtend => self.never_wraps(a, Order::Signed),
                    _ => return None,
                };
                a.base = self.b.convert(conversion, a.base, ty);
                Some(self.provided(a, fits))
            }
            Op::Select(condition, a, b) => self.derive_select(condition, a, b),
            _ => None,
        }
    }

    fn provided(&mut self, affine: Affine, condition: Value) -> Affine {
        Affine {
            valid: self.b.and(affine.valid, condition),
            ..affine
        }
    }

    fn derive_binary(
        &mut self,
        op: BinOp,
        mut a: Affine,
        mut b: Affine,
        ty: Type,
    ) -> Option<Affine> {
        use BinOp::*;
        if a.step == 0 && matches!(op, Mul | And | Or | UMin | UMax | SMin | SMax) {
            (a, b) = (b, a);
        }
        let constant = self.b.program.constant(b.base).filter(|_| b.step == 0);
        let order = if matches!(op, SMin | SMax | SRem | SDiv | SShr) {
            Order::Signed
        } else {
            Order::Unsigned
        };
        // A limit or a period this small would be passed in most turns.
        let is_small = |bound: u64| bound < 4 * u64::from(self.turn.lanes) * a.step.unsigned_abs();
        let (step, condition) = match op {
            _ if a.step == 0 && b.step == 0 => (0, a.valid),
            Add => (a.step + b.step, a.valid),
            Sub => (a.step - b.step, a.valid),
            _ if b.step != 0 => return None,
            Mul => (a.step.checked_mul(signed(ty, constant?))?, a.valid),
            Shl => (a.step << constant.filter(|&count| count <= 20)?, a.valid),
            // What is left of a row, or a small limit, is clipped in most turns.
            UMin | SMin if a.step < 0 || constant.is_some_and(is_small) => {
                let holds = self.all_lanes(a, order, false, false, b.base);
                let b = self.provided(b, a.valid);
                return Some(self.provided(b, holds));
            }
            UMin | SMin | UMax | SMax => {
                let holds = self.all_lanes(a, order, matches!(op, UMin | SMin), false, b.base);
                let a = self.provided(a, b.valid);
                return Some(self.provided(a, holds));
            }
            URem | SRem | UDiv | SDiv | And | UShr | SShr if a.step > 0 => {
                let period = match op {
                    And => self.b.binary_const(Add, b.base, 1),
                    UShr | SShr => self
                        .b
                        .constant(Ty::scalar(ty), 1 << constant.filter(|&count| count < 31)?),
                    _ => b.base,
                };
                let is_mask = |bits: u64| bits.checked_add(1).is_some_and(u64::is_power_of_two);
                if self.b.program.constant(period).is_some_and(is_small)
                    || (op == And && !constant.is_some_and(is_mask))
                {
                    return None;
                }
                (
                    if matches!(op, URem | SRem | And) {
                        a.step
                    } else {
                        0
                    },
                    self.within_period(a, order, period),
                )
            }
            _ => return None,
        };
        let (base, valid) = (
            self.b.binary(op, a.base, b.base),
            self.b.and(a.valid, b.valid),
        );
        Some(self.provided(Affine { base, step, valid }, condition))
    }

    /// Whether no multiple of `period` falls between rising lanes, and none is negative.
    fn within_period(&mut self, a: Affine, order: Order, period: Value) -> Value {
        let zero = self.b.constant(self.b.ty(a.base), 0);
        let mut holds = self.all_lanes(a, order, false, false, zero);
        if order == Order::Signed {
            let is_positive = self.b.compare(Cmp::SLt, zero, period);
            holds = self.b.and(holds, is_positive);
        }
        let base = self.b.binary(BinOp::URem, a.base, period);
        let fits = self.all_lanes(Affine { base, ..a }, Order::Unsigned, true, true, period);
        self.b.and(holds, fits)
    }

    fn derive_select(
        &mut self,
        condition: ir::Value,
        a: ir::Value,
        b: ir::Value,
    ) -> Option<Affine> {
        let sides = [self.affine(a), self.affine(b)];
        if let [Some(a), Some(b)] = sides
            && a.step == b.step
            && self.is_beside_x(a) == self.is_beside_x(b)
        {
            let (all, none) = (
                self.surely(condition, true)?,
                self.surely(condition, false)?,
            );
            let (first, second) = (self.b.and(all, a.valid), self.b.and(none, b.valid));
            let valid = self.b.binary(BinOp::Or, first, second);
            return Some(Affine {
                base: self.b.select(all, a.base, b.base),
                step: a.step,
                valid,
            });
        }
        // The side that moves is the interior, and the side that stands still or wraps round is the
        // edge.
        let (side, truth) = match sides {
            [Some(a), Some(b)] if b.step == 0 => (a, true),
            [Some(a), Some(b)] if a.step == 0 => (b, false),
            [Some(a), Some(b)] if a.step == b.step => {
                if self.is_beside_x(a) {
                    (a, true)
                } else {
                    (b, false)
                }
            }
            _ => return None,
        };
        let chosen = self.surely(condition, truth)?;
        Some(self.provided(side, chosen))
    }

    /// Whether it is the lanes' own x, give or take a few places.
    fn is_beside_x(&mut self, a: Affine) -> bool {
        let x = self.turn.place.map_or(self.turn.index, |[x, ..]| x);
        let (x, (rest, distance)) = (
            self.b
                .convert(Conversion::Truncate, x, self.b.ty(a.base).element),
            self.b.split_constant(a.base),
        );
        a.step == 1 && rest == x && distance.unsigned_abs() <= self.b.target.lanes().into()
    }

    /// A scalar that is true only if `condition` equals `truth` in every lane, and usually is then.
    pub(super) fn surely(&mut self, condition: ir::Value, truth: bool) -> Option<Value> {
        self.surely_within(condition, truth, MAX_CONDITION_DEPTH)
    }

    fn surely_within(&mut self, condition: ir::Value, truth: bool, depth: u32) -> Option<Value> {
        if !self.uniformity.varies(condition) {
            let scalar = self.value(condition);
            return Some(if truth { scalar } else { self.b.not(scalar) });
        }
        let depth = depth.checked_sub(1).filter(|_| !self.is_kept(condition))?;
        match self.f.op(condition) {
            Op::Unary(UnOp::Not, inner) => self.surely_within(inner, !truth, depth),
            Op::Binary(op @ (BinOp::And | BinOp::Or), a, b) => {
                let (a, b) = (
                    self.surely_within(a, truth, depth)?,
                    self.surely_within(b, truth, depth)?,
                );
                Some(self.b.binary(
                    if (op == BinOp::And) == truth {
                        BinOp::And
                    } else {
                        BinOp::Or
                    },
                    a,
                    b,
                ))
            }
            Op::Compare(cmp, a, b) => {
                let (a, b) = (self.affine(a)?, self.affine(b)?);
                let holds = self.surely_compare(cmp, a, b, truth)?;
                let valid = self.b.and(a.valid, b.valid);
                Some(self.b.and(valid, holds))
            }
            _ => None,
        }
    }

    fn surely_compare(&mut self, cmp: Cmp, a: Affine, b: Affine, truth: bool) -> Option<Value> {
        if a.step == 0 && b.step == 0 {
            let scalar = self.b.compare(cmp, a.base, b.base);
            return Some(if truth { scalar } else { self.b.not(scalar) });
        }
        let order = if matches!(cmp, Cmp::SLt | Cmp::SLe) {
            Order::Signed
        } else {
            Order::Unsigned
        };
        let is_strict = matches!(cmp, Cmp::SLt | Cmp::ULt) == truth;
        match cmp {
            Cmp::Eq | Cmp::Ne if a.step == b.step => Some(self.b.compare(
                if (cmp == Cmp::Eq) == truth {
                    Cmp::Eq
                } else {
                    Cmp::Ne
                },
                a.base,
                b.base,
            )),
            Cmp::Eq | Cmp::Ne if (cmp == Cmp::Eq) == truth => Some(self.b.bool(false)),
            Cmp::Eq | Cmp::Ne => {
                let difference = Affine {
                    base: self.b.sub(b.base, a.base),
                    step: b.step - a.step,
                    ..a
                };
                let zero = self.b.constant(self.b.ty(a.base), 0);
                Some(self.all_lanes(difference, Order::Unsigned, false, true, zero))
            }
            _ if b.step == 0 => Some(self.all_lanes(a, order, truth, is_strict, b.base)),
            _ if a.step == 0 => Some(self.all_lanes(b, order, !truth, is_strict, a.base)),
            _ if a.step == b.step => {
                let first = self.b.compare(cmp, a.base, b.base);
                let first = if truth { first } else { self.b.not(first) };
                let [a, b] = [a, b].map(|side| self.never_wraps(side, order));
                let even = self.b.and(a, b);
                Some(self.b.and(first, even))
            }
            _ => None,
        }
    }

    /// The lane that is lowest if none wraps, and how far the highest is from it.
    pub(super) fn lowest_lane(&mut self, a: Affine) -> (Value, u64) {
        let reach = a.step * i64::from(self.turn.lanes - 1);
        (
            self.b.binary_const(BinOp::Add, a.base, reach.min(0) as u64),
            reach.unsigned_abs(),
        )
    }

    fn never_wraps(&mut self, a: Affine, order: Order) -> Value {
        let (lowest, span) = self.lowest_lane(a);
        let (_, max) = order.limits(self.b.ty(lowest).element);
        if span == 0 {
            self.b.bool(true)
        } else {
            self.b
                .compare_const(order.pick(Cmp::SLe, Cmp::ULe), lowest, max - span)
        }
    }

    /// A scalar: whether every lane is less than an unsigned scalar.
    pub(super) fn all_below(&mut self, a: Affine, bound: Value) -> Value {
        self.all_lanes(a, Order::Unsigned, true, true, bound)
    }

    /// Whether every lane is `below` the scalar `bound`, or else above it, and none wraps.
    fn all_lanes(
        &mut self,
        a: Affine,
        order: Order,
        below: bool,
        is_strict: bool,
        bound: Value,
    ) -> Value {
        let (lowest, span) = self.lowest_lane(a);
        let cmp = if is_strict {
            order.pick(Cmp::SLt, Cmp::ULt)
        } else {
            order.pick(Cmp::SLe, Cmp::ULe)
        };
        if !below {
            let (is_above, even) = (
                self.b.compare(cmp, bound, lowest),
                self.never_wraps(a, order),
            );
            return self.b.and(is_above, even);
        }
        // `lowest + span` is compared by taking the span from the bound, which loops seldom change.
        let (min, _) = order.limits(self.b.ty(lowest).element);
        let reach = span - u64::from(!is_strict && span > 0);
        let floor = self.b.binary_const(
            order.pick(BinOp::SMax, BinOp::UMax),
            bound,
            min.wrapping_add(reach),
        );
        let limit = self.b.binary_const(BinOp::Sub, floor, reach);
        self.b.compare(
            if span > 0 {
                order.pick(Cmp::SLt, Cmp::ULt)
            } else {
                cmp
            },
            lowest,
            limit,
        )
    }
}
