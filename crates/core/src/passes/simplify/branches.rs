//! If-conversion and jump threading. Branches become selects or checks where they can, and else
//! guards or plain two-way `If`s. A *guard* is an `If` that either leaves or does nothing.
//!
//! ```text
//! x = if c { a + 1 } else { b }            =>    x = select(c, a + 1, b)
//! if c { check false }                     =>    check !c
//! if c { return } else { rest }            =>    if c { return }; rest
//!
//! tag = if c { 0 } else { work; 1 }        =>    if c { break }
//! if tag == 0 { break }                          work
//! ```

use super::{Sequel, Simplifier};
use crate::ir::*;

/// The most work that an arm may do and still run for points that do not take it.
const MAX_SPECULATED_COST: u32 = 8;
/// How many statements a jump may copy in order to skip a branch whose outcome it knows.
const MAX_THREADED: usize = 16;
/// How deep guards may be nested to become two-way `If`s. WGSL allows 127 levels.
const MAX_NESTING: usize = 40;

/// An `If` whose arms are built.
struct Branch {
    condition: Value,
    label: Label,
    then: Body,
    otherwise: Body,
}

impl Branch {
    fn into_stmt(self) -> Stmt {
        Stmt::If {
            condition: self.condition,
            label: self.label,
            then: self.then,
            otherwise: self.otherwise,
        }
    }
}

impl<'a> Simplifier<'a> {
    /// Builds an old `If`, whose `arms` are for a true condition and for a false one.
    pub(super) fn branch(
        &mut self,
        condition: Value,
        old_label: Label,
        mut arms: [&'a Body; 2],
    ) -> Sequel {
        let mut condition = self.value(condition);
        if let Op::Unary(UnOp::Not, negated) = self.b.function.op(condition) {
            condition = negated;
            arms.reverse();
        }
        if let Some(holds) = self.b.truth(condition) {
            return self.block(if holds { arms[0] } else { arms[1] });
        }
        // An arm that leaves goes first, so that the other can follow in the enclosing body.
        let joins = |arm: &Body| arm.end.target() == Some(old_label);
        let first_if = !joins(arms[0]) || joins(arms[1]);
        let [first, second] = if first_if { arms } else { [arms[1], arms[0]] };
        let start = self.b.mark();
        let first = self.arm(start, condition, first_if, first);
        // No jump to the label means that the first arm never comes back.
        if self.targets.last().is_some_and(|target| target.jumps == 0) {
            self.guard(condition, first_if, first);
            return self.block(second);
        }
        let second = self.arm(start, condition, !first_if, second);
        let (then, otherwise) = if first_if {
            (first, second)
        } else {
            (second, first)
        };
        let target = self.pop_target();
        let label = target.label.expect("the first arm jumps to it");
        let branch = Branch {
            condition,
            label,
            then,
            otherwise,
        };
        let results = self.finish_branch(branch, target.jumps, start);
        self.results(&target, &results)
    }

    fn arm(&mut self, start: Mark, condition: Value, holds: bool, old: &'a Body) -> Body {
        self.nested(start, |this| {
            this.b.assume(condition, holds);
            this.inline(old)
        })
    }

    /// Adds a branch to an arm that never comes back.
    fn guard(&mut self, condition: Value, leaves_if: bool, mut arm: Body) {
        let fails = |ok: &Value| self.b.function.constant(*ok) == Some(0);
        match arm.stmts.split_last_mut() {
            // No point takes it.
            None if arm.end == Jump::Unreachable => {}
            // An arm that only panics becomes a check, with the cheap work for its message in line.
            Some((Stmt::Check { ok, .. }, before)) if fails(ok) && self.is_cheap(before) => {
                *ok = if leaves_if {
                    self.b.not(condition)
                } else {
                    condition
                };
                self.b.extend(arm.stmts);
            }
            _ => {
                let label = self.b.label(&[]);
                let stay = Body::jump(label, &[]);
                let (then, otherwise) = if leaves_if { (arm, stay) } else { (stay, arm) };
                self.b.push(Stmt::If {
                    condition,
                    label,
                    then,
                    otherwise,
                });
            }
        }
        self.b.assume(condition, !leaves_if);
    }

    /// Whether the statements may run for points that would not have reached them.
    fn is_cheap(&self, stmts: &[Stmt]) -> bool {
        let cost = |stmt: &Stmt| match *stmt {
            Stmt::Let(value) => match self.b.function.op(value) {
                Op::Binary(BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem, _, divisor) => {
                    self.b.function.constant(divisor).map(|_| 4)
                }
                Op::Binary(BinOp::FDiv, ..) | Op::Unary(UnOp::Sqrt, _) | Op::Math(..) => None,
                Op::Texel(_) => None,
                Op::Binary(BinOp::FMin | BinOp::FMax, ..) => Some(2),
                op => op.is_pure().then_some(1),
            },
            _ => None,
        };
        let add = |sum, stmt| Some(sum + cost(stmt)?).filter(|&sum| sum <= MAX_SPECULATED_COST);
        stmts.iter().try_fold(0, add).is_some()
    }

    /// Adds a branch whose label has this many jumps, and gives its results.
    fn finish_branch(&mut self, branch: Branch, jumps: usize, start: Mark) -> Values {
        let then_joins = branch.then.end.target() == Some(branch.label);
        let otherwise_joins = branch.otherwise.end.target() == Some(branch.label);
        match (then_joins, otherwise_joins, jumps) {
            (true, true, 2) => self.finish_two_way(branch, start),
            (true, false, 1) => {
                self.finish_one_way(branch.condition, false, branch.otherwise, branch.then)
            }
            (false, true, 1) => {
                self.finish_one_way(branch.condition, true, branch.then, branch.otherwise)
            }
            // Some jump to the label is from deeper inside, so the construct has to stay.
            _ => {
                let params = Values::from_slice(self.b.function.params(branch.label));
                self.b.push(branch.into_stmt());
                params
            }
        }
    }

    /// The arm that leaves becomes a guard, and the one that stays follows it in line.
    fn finish_one_way(
        &mut self,
        condition: Value,
        leaves_if: bool,
        leaves: Body,
        stays: Body,
    ) -> Values {
        self.guard(condition, leaves_if, leaves);
        self.b.extend(stays.stmts);
        Values::from_slice(stays.end.args())
    }

    /// Adds a branch whose label is reached from the end of each arm, and from nowhere else.
    fn finish_two_way(&mut self, mut branch: Branch, start: Mark) -> Values {
        let condition = branch.condition;
        let if_true = Values::from_slice(branch.then.end.args());
        let if_false = Values::from_slice(branch.otherwise.end.args());
        let pairs = if_true.into_iter().zip(if_false);

        // Two cheap arms both run, and selects choose the results.
        if self.is_cheap(&branch.then.stmts) && self.is_cheap(&branch.otherwise.stmts) {
            self.progressed = true;
            self.b.extend(branch.then.stmts);
            self.b.extend(branch.otherwise.stmts);
            return pairs.map(|(a, b)| self.b.select(condition, a, b)).collect();
        }

        let arms = [&branch.then, &branch.otherwise];
        let earlier = self.earlier_duplicate(condition, branch.label, arms);
        let params = Values::from_slice(self.b.function.params(earlier.unwrap_or(branch.label)));
        if earlier.is_none() {
            self.lift_common_work(&mut branch.then, &branch.otherwise);
            self.b.push(branch.into_stmt());
        }
        pairs
            .zip(params)
            .map(|(pair, param)| self.merge(condition, pair, param, start))
            .collect()
    }

    /// One result of a two-way `If`, in terms of its condition where that tells later code more.
    fn merge(
        &mut self,
        condition: Value,
        (a, b): (Value, Value),
        param: Value,
        start: Mark,
    ) -> Value {
        let f = &self.b.function;
        match (self.b.precedes(a, start), self.b.precedes(b, start)) {
            (true, true) => self.b.select(condition, a, b),
            _ if f.ty(param) == Type::Bool && f.constant(a).is_some() => {
                self.b.select(condition, a, param)
            }
            _ if f.ty(param) == Type::Bool && f.constant(b).is_some() => {
                self.b.select(condition, param, b)
            }
            _ => param,
        }
    }

    /// Ends the innermost target, whose statements are in the open body.
    pub(super) fn finish_block(&mut self, end: Jump) -> Sequel {
        let target = self.pop_target();
        // Nothing jumps to the label, so nothing after the block runs.
        let Some((label, start)) = target.label.zip(target.start) else {
            return Sequel::Ends(end);
        };
        // Only its own end does, so the statements stay in line.
        if target.jumps == 1 && end.target() == Some(label) {
            return Sequel::Continues(Values::from_slice(end.args()));
        }
        // The statements from the first jump on become a construct. An outer target whose first
        // jump is among them now starts at that construct.
        for outer in self
            .targets
            .iter_mut()
            .rev()
            .take_while(|outer| outer.depth == target.depth)
        {
            if outer.start.is_some_and(|own| own.stmts >= start.stmts) {
                outer.start = Some(start);
            }
        }
        let mut body = Body {
            stmts: self.b.split_off(start),
            end,
        };
        let jumps = target.jumps - self.nest_guards(&mut body, label, start);
        let results = if self.may_nest(&body, 0) {
            let branch = Self::split_at_guard(&mut body, 0, label);
            self.finish_branch(branch, jumps, start)
        } else {
            self.b.push(Stmt::Block { label, body });
            Values::from_slice(self.b.function.params(label))
        };
        self.results(&target, &results)
    }

    /// Whether the statement at `at` is a guard, and what follows it can go one level deeper.
    fn may_nest(&self, body: &Body, at: usize) -> bool {
        let height = |stmt: &Stmt| {
            stmt.bodies()
                .map(|body| body.height() + 1)
                .max()
                .unwrap_or(0)
        };
        body.stmts
            .get(at)
            .is_some_and(|stmt| stmt.guard().is_some())
            && body.stmts[at..]
                .iter()
                .all(|stmt| self.b.depth() + height(stmt) + 1 < MAX_NESTING)
    }

    /// Moves what follows each guard that leaves for `label` into its other arm, so that
    /// `a || b` and `match` need no jumps. Gives how many jumps to `label` that saves.
    fn nest_guards(&mut self, body: &mut Body, label: Label, start: Mark) -> usize {
        let mut saved = 0;
        if body.end.target() != Some(label) {
            return saved;
        }
        for at in (1..body.stmts.len()).rev() {
            if body.stmts[at]
                .guard()
                .is_none_or(|guard| guard.arm.end.target() != Some(label))
            {
                continue;
            }
            if !self.may_nest(body, at) {
                break;
            }
            let inner = self.b.label_like(body.end.args());
            let mut branch = Self::split_at_guard(body, at, inner);
            for arm in [&mut branch.then, &mut branch.otherwise] {
                arm.end = Jump::To(inner, Values::from_slice(arm.end.args()));
            }
            let nested = self.nested(start, |this| {
                Jump::To(label, this.finish_branch(branch, 2, start))
            });
            body.stmts.extend(nested.stmts);
            body.end = nested.end;
            saved += 1;
        }
        saved
    }

    /// Takes the guard at `at` from the body, with all that follows as its other arm.
    fn split_at_guard(body: &mut Body, at: usize, label: Label) -> Branch {
        let leaves_if = body.stmts[at].guard().is_some_and(|guard| guard.leaves_if);
        let rest = Body {
            stmts: body.stmts.split_off(at + 1),
            end: body.end.clone(),
        };
        let Some(Stmt::If {
            condition,
            then,
            otherwise,
            ..
        }) = body.stmts.pop()
        else {
            unreachable!("it is a guard")
        };
        let (then, otherwise) = if leaves_if {
            (then, rest)
        } else {
            (rest, otherwise)
        };
        Branch {
            condition,
            label,
            then,
            otherwise,
        }
    }

    /// Where a jump would lead straight to a branch that is known to leave, leaves from here.
    /// This is what makes `while let Some(..)` and `?` free.
    pub(super) fn thread(&mut self, label: Label, args: &[Value]) -> Option<Jump> {
        let target = &self.targets[self.positions[label]?];
        // Without arguments, a jump knows no more than its label. And a block that is left only at
        // its end stays in line, where what follows sees the arguments anyway.
        if args.is_empty() || target.jumps == 0 && target.depth == self.b.depth() {
            return None;
        }
        // Follow what comes after the label with these arguments, and take it all back on failure.
        let mut rest = target.rest;
        let mark = self.b.mark();
        self.bind(label, args);
        for budget in (0..MAX_THREADED).rev() {
            match rest.stmts.first() {
                Some(&Stmt::Let(value)) if !self.old.op(value).has_effect() => {
                    self.define(value);
                    rest.stmts = &rest.stmts[1..];
                }
                None if let Jump::To(label, args) = rest.end
                    && let Some(position) = self.positions[*label] =>
                {
                    let args = self.all(args);
                    self.bind(*label, &args);
                    rest = self.targets[position].rest;
                }
                Some(Stmt::If {
                    condition,
                    label,
                    then,
                    otherwise,
                }) => {
                    let condition = self.value(*condition);
                    let Some(holds) = self.b.truth(condition) else {
                        break;
                    };
                    let arm = if holds { then } else { otherwise };
                    let leaves = arm.end.target() != Some(*label);
                    if !leaves || arm.stmts.len() > budget || !self.may_copy(arm) {
                        break;
                    }
                    self.progressed = true;
                    return Some(self.inline(arm));
                }
                _ => break,
            }
        }
        self.b.split_off(mark);
        None
    }

    /// A jump that all cells make together could land under a branch that only some take. So it
    /// must not skip a barrier.
    fn may_copy(&self, arm: &Body) -> bool {
        let waits =
            |label| self.positions[label].map_or(self.old.cooperative, |at| self.targets[at].waits);
        !arm.end.target().is_some_and(waits)
            && arm.stmts.iter().all(|stmt| match *stmt {
                Stmt::Let(value) => !self.old.op(value).has_effect(),
                _ => matches!(stmt, Stmt::Store(..) | Stmt::Check { .. }),
            })
    }
}
