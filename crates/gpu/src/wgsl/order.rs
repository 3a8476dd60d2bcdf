//! What to hide from a driver that has earned `Form::Arithmetic`, so that it keeps the order of
//! float operations.
//!
//! Such a driver leaves alone a product of different factors, and a chain of multiply-adds. It
//! still regroups other sums, gathers constants, takes out a common factor, and forgets the sign of
//! a zero.

use super::floats::is_constant;
use ambidex_core::ir::{BinOp::*, *};
use smallvec::{SmallVec, smallvec};

/// How far back terms and factors are followed.
const DEPTH: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hiding {
    None,
    /// Times a one that the driver cannot see. That costs nothing where it fuses with a sum.
    Scale,
    Pin,
    /// A pin that differs from any that the other operand has.
    Repin,
}

impl Hiding {
    fn only_if(self, is_needed: bool) -> Self {
        if is_needed { self } else { Self::None }
    }
}

/// The terms of a sum, or the factors of a product.
type Parts = SmallVec<[Value; 8]>;

/// The values that these two operations, and negation, make `value` of.
fn parts(function: &Function, value: Value, ops: [BinOp; 2], depth: u32) -> Parts {
    let of = |operand| parts(function, operand, ops, depth - 1);
    match function.op(value) {
        Op::Unary(UnOp::FNeg, inner) if depth > 0 => of(inner),
        Op::Binary(op, a, b) if depth > 0 && ops.contains(&op) => {
            of(a).into_iter().chain(of(b)).collect()
        }
        _ => smallvec![value],
    }
}

fn terms(function: &Function, value: Value) -> Parts {
    parts(function, value, [FAdd, FSub], DEPTH)
}

fn factors(function: &Function, value: Value) -> Parts {
    parts(function, value, [FMul, FDiv], DEPTH)
}

pub(super) fn is_product(function: &Function, value: Value) -> bool {
    function.as_binary(FMul, value).is_some()
}

fn is_sum(function: &Function, value: Value) -> bool {
    matches!(
        function.op(value),
        Op::Binary(FAdd | FSub, ..) | Op::Fma(..)
    )
}

pub(super) fn for_sum(function: &Function, op: BinOp, a: Value, b: Value) -> [Hiding; 2] {
    if (op, a) == (FAdd, b) {
        return [Hiding::None; 2];
    }
    // A sum with a product as one term is a multiply-add, which the driver leaves alone.
    let ends_chain = |value| match function.op(value) {
        Op::Binary(_, x, y) => is_product(function, x) || is_product(function, y),
        _ => true,
    };
    let is_lone = |value| {
        !is_sum(function, value) && !is_product(function, value) && function.op(value) != Op::Param
    };
    let mut hiding = [(a, b), (b, a)].map(|(term, other)| match function.op(term) {
        Op::Unary(UnOp::FNeg, _) => Hiding::Pin,
        // A loop's variable may be a sum once the driver has unrolled the loop. It is hidden where
        // that is free.
        Op::Param if function.ty(term) == Type::F32 && is_lone(other) => Hiding::Scale,
        _ if !is_sum(function, term) => Hiding::None,
        _ if !is_product(function, other) => Hiding::Scale,
        _ if ends_chain(term) => Hiding::None,
        _ => Hiding::Pin,
    });
    // What the driver can still see of each side, in which it might find a common factor.
    let [left, right] = [(a, hiding[0]), (b, hiding[1])].map(|(side, hiding)| -> Parts {
        match hiding {
            Hiding::None => terms(function, side)
                .into_iter()
                .flat_map(|term| factors(function, term))
                .collect(),
            Hiding::Scale => smallvec![side],
            Hiding::Pin | Hiding::Repin => Parts::new(),
        }
    });
    if hiding == [Hiding::Scale; 2] {
        // The hidden one would be a common factor. The older term is the likelier to be made before
        // a loop.
        let older = if b < a { 1 } else { 0 };
        hiding[older] = Hiding::Repin;
    } else if left.iter().any(|factor| right.contains(factor)) {
        // A product stays free to fuse.
        let only_b_fuses = is_product(function, b) && !is_product(function, a);
        let pinned = if only_b_fuses { 0 } else { 1 };
        hiding[pinned] = Hiding::Repin;
    }
    hiding
}

/// For a product or a quotient.
pub(super) fn for_product(function: &Function, op: BinOp, a: Value, b: Value) -> [Hiding; 2] {
    let has_constant = |parts: &[Value]| parts.iter().any(|&part| is_constant(function, part));
    let [left, right] = [a, b].map(|side| factors(function, side));
    // A cube has only one grouping.
    let is_cube =
        left.len() + right.len() == 3 && left.iter().chain(&right).all(|&factor| factor == left[0]);
    let is_power = op == FMul && (a == b || is_cube);
    let regroups = (has_constant(&left) && has_constant(&right))
        || left.iter().any(|factor| right.contains(factor));
    let pins_left = is_product(function, a) || (left.len() > 1 && !is_product(function, b));
    let pinned_side = (regroups && !is_power).then_some(if pins_left { a } else { b });
    // A driver would multiply `k * (x + c)` out, to fold the constants.
    let is_scaled_sum = |factor, sum| {
        let addend = if let Op::Fma(_, _, addend) = function.op(sum) {
            addend
        } else {
            sum
        };
        is_constant(function, factor) && has_constant(&terms(function, addend))
    };
    let hides = |side, other| {
        let is_quotient = function.as_binary(FDiv, side).is_some();
        pinned_side == Some(side) || (op == FDiv && is_quotient) || is_scaled_sum(side, other)
    };
    [
        Hiding::Pin.only_if(hides(a, b)),
        Hiding::Repin.only_if(hides(b, a)),
    ]
}

/// For `a * b + c`.
pub(super) fn for_fma(function: &Function, a: Value, b: Value, c: Value) -> [Hiding; 3] {
    let [first, second] = for_product(function, FMul, a, b);
    let is_shared = |factor| {
        [a, b]
            .into_iter()
            .any(|side| factors(function, side).contains(&factor))
    };
    let has_common_factor =
        is_product(function, c) && factors(function, c).into_iter().any(is_shared);
    [first, second, Hiding::Pin.only_if(has_common_factor)]
}

/// A driver makes `-(a - b)` into `b - a`, and moves a negation into a choice or a copy of a sign.
pub(super) fn for_negation(function: &Function, a: Value) -> Hiding {
    let is_choice = matches!(
        function.op(a),
        Op::Select(..) | Op::Param | Op::Convert(Conversion::Bitcast, _)
    );
    Hiding::Pin.only_if(is_sum(function, a) || is_choice)
}
