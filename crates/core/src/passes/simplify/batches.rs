//! Partial unrolling: while enough turns of a small counted loop are left, several run with no test
//! between them. A GPU can then start all their loads at once, and merge neighbouring ones.
//!
//! ```text
//! while k < n {                  loop {
//!     sum += x[k]                    if k < n && n - k >= 4 {
//!     k += 1               =>            sum += x[k]; .. sum += x[k + 3]; k += 4
//! }                                  } else if k < n { sum += x[k]; k += 1 } else { break }
//!                                }
//! ```

use super::Simplifier;
use crate::{
    ir::{BinOp::*, *},
    passes::rewrite::replace,
};

/// A longer loop is not batched.
const MAX_STATEMENTS: usize = 64;
/// A loop this short does little but wait for its loads.
const SHORT_STATEMENTS: usize = 32;

/// A loop that starts by comparing its counter with a bound.
#[derive(Clone, Copy)]
struct Counted<'a> {
    head: Label,
    body: &'a Body,
    /// Which variable is the counter.
    at: usize,
    less: Cmp,
    end: Value,
    /// The counter's first value, if that is a constant.
    start: Option<u64>,
}

impl<'a> Simplifier<'a> {
    /// Builds what a loop does with these variables before it starts again, and gives their next
    /// values.
    pub(super) fn turns(
        &mut self,
        head: Label,
        init: &[Value],
        variables: &[Value],
        body: &'a Body,
    ) -> Next {
        match self.batching(head, init, body) {
            Some((counted, sizes)) => self.batch(counted, sizes, variables),
            None => self.turn(head, variables, body),
        }
    }

    /// Builds one turn.
    fn turn(&mut self, head: Label, variables: &[Value], body: &'a Body) -> Next {
        self.bind(head, variables);
        match self.statements(body) {
            Some(leaves) => Err(leaves),
            None => Ok(self.all(body.end.args())),
        }
    }

    /// The sizes of a loop's batches, largest first.
    fn batching(
        &mut self,
        head: Label,
        init: &[Value],
        body: &'a Body,
    ) -> Option<(Counted<'a>, &'static [u64])> {
        let old = self.old;
        let uniformity = self.batches.as_ref()?;
        // The loop must begin with `counter < end` or its negation, and count up by one to a fixed
        // end.
        let &Stmt::Let(condition) = body.stmts.first()? else {
            return None;
        };
        let (less, counter, end) = match old.op(condition) {
            Op::Compare(less @ (Cmp::ULt | Cmp::SLt), counter, end) => (less, counter, end),
            Op::Compare(cmp @ (Cmp::ULe | Cmp::SLe), end, counter) => {
                (cmp.negated_and_swapped()?, counter, end)
            }
            _ => return None,
        };
        let at = old
            .params(head)
            .iter()
            .position(|&variable| variable == counter)?;
        let counts =
            old.as_offset(body.end.args()[at]) == (counter, 1) && !old.params(head).contains(&end);
        if !counts || body.any(&mut |stmt| matches!(stmt, Stmt::Loop { .. }) || stmt.waits(old)) {
            return None;
        }
        let size = body.size();
        let mut exits = 0;
        let mut loads = false;
        body.walk(&mut |stmt| {
            exits += usize::from(stmt.guard().is_some());
            loads |= matches!(stmt.op(old), Some(Op::Load(_)));
        });
        // Drivers unroll plain arithmetic themselves. Points with different counts wait for each
        // other's single turns.
        let sizes: &[u64] = match (size, uniformity.varies(condition)) {
            _ if size > MAX_STATEMENTS || !(loads || exits > 1) => return None,
            (..=SHORT_STATEMENTS, false) => &[16, 4],
            (_, false) => &[8],
            (_, true) => &[4],
        };
        let end = self.value(end);
        let start = self.b.function.constant(init[at]);
        let counted = Counted {
            head,
            body,
            at,
            less,
            end,
            start,
        };
        Some((counted, sizes))
    }

    /// Builds a batch of the first size that enough turns are left for, or else a single turn.
    fn batch(&mut self, counted: Counted<'a>, sizes: &[u64], variables: &[Value]) -> Next {
        let Counted {
            head,
            body,
            at,
            less,
            end,
            start,
        } = counted;
        let Some((&size, smaller)) = sizes.split_first() else {
            return self.turn(head, variables, body);
        };
        let goes_on = self.b.compare(less, variables[at], end);
        let left = self.b.binary(Sub, end, variables[at]);
        let too_few = self.b.compare_const(Cmp::ULt, left, size);
        let enough = self.b.not(too_few);
        let condition = self.b.binary(And, goes_on, enough);

        let mark = self.b.mark();
        let label = self.b.label_like(variables);
        let join = |next: Next| match next {
            Ok(variables) => Jump::To(label, variables),
            Err(leaves) => leaves,
        };
        let then = self.nested(mark, |this| {
            let mut first = Values::from_slice(variables);
            // Larger batches come first, so this changes nothing. It shows which loads are aligned.
            if start.is_some_and(|start| start.is_multiple_of(size)) {
                first[at] = this.b.binary_const(And, first[at], !(size - 1));
            }
            join((0..size).try_fold(first, |variables, _| {
                // Each turn's own test is known to pass, so it folds away.
                let goes_on = this.b.compare(less, variables[at], end);
                this.b.assume(goes_on, true);
                this.turn(head, &variables, body)
            }))
        });
        let otherwise = self.nested(mark, |this| join(this.batch(counted, smaller, variables)));
        self.b.push(Stmt::If {
            condition,
            label,
            then,
            otherwise,
        });
        Ok(Values::from_slice(self.b.function.params(label)))
    }
}

/// The next values of a loop's variables, or the jump that is sure to leave it first.
pub(super) type Next = Result<Values, Jump>;

/// Moves constant terms outward, so that the turns of a batch share the rest of each index.
pub(super) fn share_terms(function: Function) -> Function {
    replace(function, |b, _, op| {
        let Op::Binary(op @ (Add | Mul | Shl), x, y) = op else {
            return None;
        };
        // `(x + i) + (rest + j)` is `(x + rest) + (i + j)`, and `(x + i) * y` is `x * y + i * y`.
        let (x, i) = b.function.as_offset(x);
        let (rest, j) = b.function.as_offset(y);
        let (y, term) = match (op, b.function.constant(y)) {
            (Add, None) => (rest, i.wrapping_add(j)),
            (Mul | Shl, Some(factor)) => (y, eval::binary(op, b.function.ty(x), i, factor)),
            _ => return None,
        };
        let shared = b.binary(op, x, y);
        Some(b.binary_const(Add, shared, term))
    })
}
