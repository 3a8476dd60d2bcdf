//! The intervals of a loop's variables.

use super::{FactFinder, Interval, Intervals};
use crate::ir::*;

/// Beyond this depth of loops, variables are taken to hold anything, which keeps the time near
/// linear.
const MAX_LOOP_DEPTH: usize = 4;
/// The same holds for a loop that has not settled after this many walks.
const MAX_WALKS: usize = 8;

impl FactFinder<'_> {
    /// Widens a guess at the loop's variables until it holds, and then tries once to narrow it.
    pub(super) fn repeat(&mut self, head: Label, init: &[Value], body: &Body) {
        let first = self.intervals(init);
        let mut guess = match self.settled[head].take() {
            Some(last) => self.merge(head, &first, &last, Interval::join),
            None => first.clone(),
        };
        // A walk with a wrong guess must leave no trace on the labels that it jumps out to.
        let mut exits = Vec::new();
        body.walk_jumps(&mut |jump| {
            exits.extend(
                jump.target()
                    .map(|label| (label, self.arrivals[label].clone())),
            )
        });
        let mut narrowed = false;
        let mut has_grown = vec![false; init.len()];
        self.note_inclusive_range(head, init, body);
        self.loops += 1;
        for walk in 0.. {
            let gives_up = walk == MAX_WALKS || self.loops > MAX_LOOP_DEPTH;
            if gives_up {
                guess = self
                    .f
                    .params(head)
                    .iter()
                    .map(|&param| Some(Interval::full(self.f.ty(param))))
                    .collect();
            }
            self.set_params(head, &guess);
            self.body(body);
            let next = self.arrivals[head].take().map_or(first.clone(), |back| {
                self.merge(head, &first, &back, Interval::join)
            });
            let holds =
                self.f
                    .params(head)
                    .iter()
                    .zip(guess.iter().zip(&next))
                    .all(|(&param, pair)| match pair {
                        (Some(guess), &Some(next)) => guess.contains(self.f.ty(param), next),
                        (_, next) => next.is_none(),
                    });
            if gives_up || holds && (narrowed || next == guess) {
                break;
            }
            narrowed |= holds;
            guess = if holds {
                next
            } else {
                self.grow(head, body, &guess, &next, &mut has_grown)
            };
            exits
                .iter()
                .for_each(|(label, before)| self.arrivals[*label].clone_from(before));
        }
        self.loops -= 1;
        self.settled[head] = Some(guess);
    }

    /// A counter is widened at once. Any other variable first gets a turn to settle by itself, as
    /// one does that only remembers a counter.
    fn grow(
        &self,
        head: Label,
        body: &Body,
        guess: &Intervals,
        next: &Intervals,
        has_grown: &mut [bool],
    ) -> Intervals {
        let [mut grown, widened] =
            [Interval::join, Interval::widen].map(|how| self.merge(head, guess, next, how));
        for (at, (&param, &arg)) in self.f.params(head).iter().zip(body.end.args()).enumerate() {
            if grown[at] == guess[at] {
                continue;
            }
            // A counter is sure to grow again. Anything else may settle, so it gets one chance.
            let (base, _) = self.f.as_offset(arg);
            if has_grown[at] || base == param {
                grown[at] = widened[at];
            }
            has_grown[at] = true;
        }
        grown
    }

    /// Finds a flag that is set once a counter has been at a fixed end, as `a..=b` needs in case
    /// the counter wraps.
    fn note_inclusive_range(&mut self, head: Label, init: &[Value], body: &Body) {
        let f = self.f;
        let params = self.f.params(head);
        let variables = || params.iter().zip(init).zip(body.end.args());
        let counts = |value| {
            variables()
                .any(|((&param, _), &next)| param == value && f.as_offset(next) == (value, 1))
        };
        let is_result = |stmt: &Stmt, value| {
            stmt.label()
                .is_some_and(|label| f.params(label).contains(&value))
        };
        let changes = |value| {
            params.contains(&value)
                || body.stmts.iter().any(|stmt| {
                    matches!(*stmt, Stmt::Let(own) if own == value) || is_result(stmt, value)
                })
        };
        for ((&flag, &first), &next) in variables().filter(|_| body.end.target() == Some(head)) {
            if let (Some(0), Op::Compare(Cmp::Eq, a, b)) = (f.constant(first), f.op(next)) {
                let range = [(a, b), (b, a)]
                    .into_iter()
                    .find(|&(counter, end)| counts(counter) && !changes(end));
                self.inclusive_ranges
                    .extend(range.map(|range| (flag, range)));
            }
        }
    }

    /// Whether `test` is `counter <= end` and `other` is that its range's flag is not set, where
    /// the counter cannot wrap.
    pub(super) fn makes_flag_needless(&mut self, test: Value, other: Value) -> bool {
        let (Op::Compare(cmp @ (Cmp::ULe | Cmp::SLe), counter, end), Op::Unary(UnOp::Not, flag)) =
            (self.f.op(test), self.f.op(other))
        else {
            return false;
        };
        let most = |interval: Interval| interval.bounds(self.f.ty(end), cmp.is_signed()).most;
        self.inclusive_ranges.get(&flag) == Some(&(counter, end))
            && most(self.ranges.get(end)) < most(Interval::full(self.f.ty(end)))
    }
}
