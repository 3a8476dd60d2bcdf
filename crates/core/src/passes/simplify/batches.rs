//! While enough turns of a small counted loop are left, several run with no test between them.
//! A GPU can then start all their loads at once, and merge neighbouring ones.

use super::Simplifier;
use crate::{
    ir::{BinOp::*, *},
    passes::rewrite::replace,
};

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

    fn turn(&mut self, head: Label, variables: &[Value], body: &'a Body) -> Next {
        self.bind(head, variables);
        self.statements(body)
            .map_or_else(|| Ok(self.all(body.end.args())), Err)
    }

    /// The sizes of a loop's batches, largest first.
    fn batching(
        &mut self,
        head: Label,
        init: &[Value],
        body: &'a Body,
    ) -> Option<(Counted<'a>, &'static [u64])> {
        let (old, uniformity) = (self.old, self.batches.as_ref()?);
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
        let (size, mut exits, mut loads) = (body.size(), 0, false);
        body.walk(&mut |stmt| {
            exits += usize::from(stmt.guard().is_some());
            loads |= matches!(*stmt, Stmt::Let(value) if matches!(old.op(value), Op::Load(_)));
        });
        // Drivers unroll plain arithmetic themselves. Points with different counts wait for each
        // other's single turns.
        let sizes: &[u64] = match (size, uniformity.varies(condition)) {
            _ if size > MAX_STATEMENTS || !(loads || exits > 1) => return None,
            (..=SHORT_STATEMENTS, false) => &[16, 4],
            (_, false) => &[8],
            (_, true) => &[4],
        };
        let (end, start) = (self.value(end), self.b.function.constant(init[at]));
        Some((
            Counted {
                head,
                body,
                at,
                less,
                end,
                start,
            },
            sizes,
        ))
    }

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
        let (goes_on, left) = (
            self.b.compare(less, variables[at], end),
            self.b.binary(Sub, end, variables[at]),
        );
        let too_few = self.b.compare_const(Cmp::ULt, left, size);
        let enough = self.b.not(too_few);
        let condition = self.b.binary(And, goes_on, enough);

        let (mark, label) = (self.b.mark(), self.b.label_like(variables));
        let join = |next: Next| next.map_or_else(|jump| jump, |next| Jump::To(label, next));
        let then = self.nested(mark, |this| {
            let mut first = Values::from_slice(variables);
            // Larger batches come first, so this changes nothing. It shows which loads are aligned.
            if start.is_some_and(|start| start.is_multiple_of(size)) {
                first[at] = this.b.binary_const(And, first[at], !(size - 1));
            }
            join((0..size).try_fold(first, |variables, _| {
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
        let ((x, i), (rest, j)) = (b.function.as_offset(x), b.function.as_offset(y));
        let (y, term) = match (op, b.function.constant(y)) {
            (Add, None) => (rest, i.wrapping_add(j)),
            (Mul | Shl, Some(factor)) => (y, eval::binary(op, b.function.ty(x), i, factor)),
            _ => return None,
        };
        let shared = b.binary(op, x, y);
        Some(b.binary_const(Add, shared, term))
    })
}
