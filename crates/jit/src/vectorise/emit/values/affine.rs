//! For an integer that steps evenly: its first lane, and the test that its rule holds in this gang.
//!
//! Core's `Strides` has found the step and the rule. This only writes them out as scalar code.

use super::Values;
use crate::{
    vectorise::emit::gang::{
        Gang,
        affine::{Affine, Sign},
    },
    vir::Value,
};
use ambidex_core::{
    analysis::{RepeatRule, StrideRule},
    ir::{self, BinOp, Builtin, Cmp, Conversion},
};

impl Values {
    /// `None` if the value has no stride, or if it needs one that only a vector was kept of at a
    /// barrier. A uniform integer has a step of 0.
    pub fn affine(&mut self, gang: &mut Gang<'_>, value: ir::Value) -> Option<Affine> {
        let stride = gang.accesses.strides.stride(value)?;
        if stride.rule == StrideRule::Uniform {
            let base = self.get(gang, value);
            return Some(Affine::always(gang.b, base, 0));
        }
        if let Some(affine) = self.made[value].affine
            && affine.is_visible(gang.b)
        {
            return Some(affine);
        }
        if self.is_kept(gang, value) {
            return None;
        }
        let affine = Affine {
            step: stride.step,
            ..self.follow(gang, value, stride.rule)?
        };
        self.made[value].affine = Some(affine);
        Some(affine)
    }

    pub(super) fn affine_builtin(
        &self,
        gang: &mut Gang<'_>,
        value: ir::Value,
        builtin: Builtin,
    ) -> Option<Affine> {
        let step = gang.accesses.strides.stride(value)?.step;
        let base = gang.first_builtin(builtin, gang.kernel.f.ty(value))?;
        Some(Affine::always(gang.b, base, step))
    }

    /// Gives the base and the test. The step that comes with them means nothing.
    fn follow(
        &mut self,
        gang: &mut Gang<'_>,
        value: ir::Value,
        rule: StrideRule,
    ) -> Option<Affine> {
        let ty = gang.kernel.f.ty(value);
        Some(match rule {
            StrideRule::Uniform => unreachable!("a uniform value is its own first lane"),
            StrideRule::Builtin(builtin) => self.affine_builtin(gang, value, builtin)?,
            StrideRule::Not(a) => {
                let a = self.affine(gang, a)?;
                Affine {
                    base: gang.b.not(a.base),
                    ..a
                }
            }
            StrideRule::Truncate(a) => {
                let a = self.affine(gang, a)?;
                Affine {
                    base: gang.b.convert(Conversion::Truncate, a.base, ty),
                    ..a
                }
            }
            StrideRule::Binary(op, a, b) => {
                let a = self.affine(gang, a)?;
                let b = self.affine(gang, b)?;
                on_bases(gang, op, a, b)
            }
            // Lanes that wrap round in 32 bits would be far apart in 64.
            StrideRule::Extend(conversion, a) => {
                let a = self.affine(gang, a)?;
                let sign = if conversion == Conversion::SignExtend {
                    Sign::Signed
                } else {
                    Sign::Unsigned
                };
                let fits = a.never_wraps(gang, sign);
                let base = gang.b.convert(conversion, a.base, ty);
                Affine { base, ..a }.provided(gang.b, fits)
            }
            // A clamp does nothing while every lane is inside its limit.
            StrideRule::Unclamped { op, moving, limit } => {
                let moving = self.affine(gang, moving)?;
                let limit = self.affine(gang, limit)?;
                let cmp = Sign::of(op).less_or_equal();
                let is_inside = match op {
                    BinOp::UMin | BinOp::SMin => moving.all_below(gang, cmp, limit.base),
                    _ => moving.all_above(gang, cmp, limit.base),
                };
                moving
                    .provided(gang.b, limit.valid)
                    .provided(gang.b, is_inside)
            }
            // And it gives the limit in each lane, once all are past that.
            StrideRule::Clamped { op, moving, limit } => {
                let moving = self.affine(gang, moving)?;
                let limit = self.affine(gang, limit)?;
                let is_past = moving.all_above(gang, Sign::of(op).less_or_equal(), limit.base);
                limit
                    .provided(gang.b, moving.valid)
                    .provided(gang.b, is_past)
            }
            // A remainder steps on, and a quotient stands still, until a period ends.
            StrideRule::Periodic {
                op,
                moving,
                divisor,
            } => {
                let moving = self.affine(gang, moving)?;
                let divisor = self.affine(gang, divisor)?;
                let period = period(gang, op, divisor.base);
                let is_within = moving.within_period(gang, Sign::of(op), period);
                on_bases(gang, op, moving, divisor).provided(gang.b, is_within)
            }
            // A select has the step of its sides, if all lanes choose the same one.
            StrideRule::EitherSide {
                condition,
                then,
                otherwise,
            } => {
                let then = self.affine(gang, then)?;
                let otherwise = self.affine(gang, otherwise)?;
                let all = self.surely(gang, condition, true)?;
                let none = self.surely(gang, condition, false)?;
                let is_then = gang.b.and(all, then.valid);
                let is_otherwise = gang.b.and(none, otherwise.valid);
                let valid = gang.b.or(is_then, is_otherwise);
                Affine {
                    base: gang.b.select(all, then.base, otherwise.base),
                    valid,
                    ..then
                }
            }
            StrideRule::OneSide {
                condition,
                truth,
                side,
            } => {
                let side = self.affine(gang, side)?;
                let is_chosen = self.surely(gang, condition, truth)?;
                side.provided(gang.b, is_chosen)
            }
        })
    }

    /// For an integer with a `Repeat` or a stride: its first lane, and the test that the others are
    /// at their offsets from it. The step that comes with them means nothing.
    pub fn first_lane(&mut self, gang: &mut Gang<'_>, value: ir::Value) -> Option<Affine> {
        let Some(repeat) = gang.accesses.strides.repeat(value) else {
            return self.affine(gang, value);
        };
        if let Some(first) = self.made[value].first_lane
            && first.is_visible(gang.b)
        {
            return Some(first);
        }
        if self.is_kept(gang, value) {
            return None;
        }
        let a = self.first_lane(gang, repeat.operands[0])?;
        let b = self.first_lane(gang, repeat.operands[1])?;
        let first = match repeat.rule {
            RepeatRule::Linear => on_bases(gang, repeat.op, a, b),
            RepeatRule::Periodic(period) => {
                let within = gang.b.binary_const(BinOp::And, a.base, (period - 1).into());
                let starts_period = gang.b.compare_const(Cmp::Eq, within, 0);
                // With no lane negative, it makes no difference whether a shift is signed.
                let ty = gang.b.ty(a.base);
                let limit = gang.b.constant(ty, ty.element.mask() >> 1);
                let is_small = a.all_below(gang, Cmp::ULt, limit);
                on_bases(gang, repeat.op, a, b)
                    .provided(gang.b, is_small)
                    .provided(gang.b, starts_period)
            }
            RepeatRule::Unclamped => {
                let offsets = repeat.extremes();
                let [lowest, highest] =
                    offsets.map(|offset| gang.b.binary_const(BinOp::Add, a.base, offset as u64));
                let cmp = Sign::of(repeat.op).less_or_equal();
                let never_wraps = gang.b.compare(cmp, lowest, highest);
                let is_inside = match repeat.op {
                    BinOp::UMin | BinOp::SMin => gang.b.compare(cmp, highest, b.base),
                    _ => gang.b.compare(cmp, b.base, lowest),
                };
                a.provided(gang.b, b.valid)
                    .provided(gang.b, never_wraps)
                    .provided(gang.b, is_inside)
            }
        };
        self.made[value].first_lane = Some(first);
        Some(first)
    }
}

/// `op` of the first lanes, where both operands are valid.
fn on_bases(gang: &mut Gang<'_>, op: BinOp, a: Affine, b: Affine) -> Affine {
    let base = gang.b.binary(op, a.base, b.base);
    Affine { base, ..a }.provided(gang.b, b.valid)
}

/// The number that a mask, a shift or a division by `operand` divides by.
fn period(gang: &mut Gang<'_>, op: BinOp, operand: Value) -> Value {
    match op {
        BinOp::And => gang.b.binary_const(BinOp::Add, operand, 1),
        BinOp::UShr | BinOp::SShr => {
            let one = gang.b.constant(gang.b.ty(operand), 1);
            gang.b.binary(BinOp::Shl, one, operand)
        }
        _ => operand,
    }
}
