//! Scalar tests that stand for a condition in every lane. They make bounds checks and tests for an
//! edge cost one comparison for the whole gang.

use super::Values;
use crate::{
    vectorise::emit::gang::{
        Gang,
        affine::{Affine, Sign},
    },
    vir::Value,
};
use ambidex_core::ir::{self, BinOp, Cmp, Op, UnOp};

impl Values {
    /// A scalar that is true only if `condition` equals `truth` in every lane, and usually is then.
    pub fn surely(
        &mut self,
        gang: &mut Gang<'_>,
        condition: ir::Value,
        truth: bool,
    ) -> Option<Value> {
        if !gang.kernel.uniformity.varies(condition) {
            let scalar = self.get(gang, condition);
            return Some(equals(gang, scalar, truth));
        }
        if !gang.accesses.strides.is_decidable(condition) || self.is_kept(gang, condition) {
            return None;
        }
        Some(match gang.kernel.f.op(condition) {
            Op::Unary(UnOp::Not, inner) => self.surely(gang, inner, !truth)?,
            Op::Binary(op, a, b) => {
                let a = self.surely(gang, a, truth)?;
                let b = self.surely(gang, b, truth)?;
                // A true `And` or a false `Or` needs both sides. The other two need either.
                if (op == BinOp::And) == truth {
                    gang.b.and(a, b)
                } else {
                    gang.b.or(a, b)
                }
            }
            Op::Compare(cmp, a, b) => {
                let a = self.affine(gang, a)?;
                let b = self.affine(gang, b)?;
                let holds = surely_compare(gang, cmp, a, b, truth);
                let valid = gang.b.and(a.valid, b.valid);
                gang.b.and(valid, holds)
            }
            op => unreachable!("first lanes cannot decide {op:?}"),
        })
    }
}

fn equals(gang: &mut Gang<'_>, condition: Value, truth: bool) -> Value {
    if truth {
        condition
    } else {
        gang.b.not(condition)
    }
}

/// The same for a comparison, given that both sides are valid.
fn surely_compare(gang: &mut Gang<'_>, cmp: Cmp, a: Affine, b: Affine, truth: bool) -> Value {
    let of_first_lanes = |gang: &mut Gang<'_>| {
        let first = gang.b.compare(cmp, a.base, b.base);
        equals(gang, first, truth)
    };
    if a.step == 0 && b.step == 0 {
        return of_first_lanes(gang);
    }
    if matches!(cmp, Cmp::Eq | Cmp::Ne) {
        return surely_equal(gang, a, b, (cmp == Cmp::Eq) == truth);
    }
    if a.step == b.step {
        // The distance between the sides is the same in every lane, until one wraps.
        let first = of_first_lanes(gang);
        let [a, b] = [a, b].map(|side| side.never_wraps(gang, Sign::of_comparison(cmp)));
        let neither_wraps = gang.b.and(a, b);
        return gang.b.and(first, neither_wraps);
    }
    // One side stands still. That an order fails means that the opposite one holds.
    let (cmp, low, high) = if truth {
        (cmp, a, b)
    } else {
        (
            cmp.negated_and_swapped().expect("it compares integers"),
            b,
            a,
        )
    };
    if high.step == 0 {
        low.all_below(gang, cmp, high.base)
    } else {
        high.all_above(gang, cmp, low.base)
    }
}

/// Whether the sides are equal in every lane, or with `are_equal` false, in none.
fn surely_equal(gang: &mut Gang<'_>, a: Affine, b: Affine, are_equal: bool) -> Value {
    if a.step == b.step {
        let cmp = if are_equal { Cmp::Eq } else { Cmp::Ne };
        return gang.b.compare(cmp, a.base, b.base);
    }
    // With different steps, they meet in one lane at most.
    if are_equal {
        return gang.b.bool(false);
    }
    let difference = Affine {
        base: gang.b.sub(b.base, a.base),
        step: b.step - a.step,
        ..a
    };
    let zero = gang.b.constant(gang.b.ty(a.base), 0);
    difference.all_above(gang, Cmp::ULt, zero)
}
