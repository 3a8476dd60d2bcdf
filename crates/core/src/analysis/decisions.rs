//! The integers and conditions that a launch's numbers decide.

use super::Facts;
use crate::ir::{BinOp::*, *};
use rustc_hash::FxHashMap;

/// What a value always is.
#[derive(Clone, Copy)]
pub(crate) enum Decision {
    Constant(u64),
    Operand(Value),
}

/// `input` is as for [`Facts::new`].
pub(crate) fn decisions(
    function: &Function,
    input: &dyn Fn(Op) -> (u64, u64),
) -> FxHashMap<Value, Decision> {
    let mut decisions = FxHashMap::default();
    Facts::watching(function, input, &mut |stmt, ranges| {
        let &Stmt::Let(value) = stmt else { return };
        let ValueData { ty, op } = function.values[value];
        if ty.is_float() || op.has_effect() {
            return;
        }
        // A loop is walked several times, and the last is the one that holds.
        decisions.remove(&value);
        let interval = ranges.get(value);
        if interval.is_single() {
            decisions.insert(value, Decision::Constant(interval.lo as u64));
        } else if let Op::Binary(op @ (UMin | UMax | SMin | SMax), a, b) = op {
            let [x, y] = [a, b].map(|it| ranges.get(it).bounds(ty, matches!(op, SMin | SMax)));
            let [lesser, greater] = match (x.most <= y.least, y.most <= x.least) {
                (true, _) => [a, b],
                (_, true) => [b, a],
                _ => return,
            };
            let wants_lesser = matches!(op, UMin | SMin);
            let chosen = if wants_lesser { lesser } else { greater };
            decisions.insert(value, Decision::Operand(chosen));
        }
    });
    decisions
}
