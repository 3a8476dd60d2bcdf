//! A loop that lanes may leave apart first runs without masks, for as long as they all stay.

use super::{Vectoriser, cost};
use crate::vir::{Join, Value};
use ambidex_core::ir::{Body, Guard, Jump, Label, Op, Stmt};

/// A costlier loop gains too little from a second copy.
const MAX_COST: u32 = 150;

/// Whether a jump inside the statement goes to a label outside it.
fn is_left(stmt: &Stmt) -> bool {
    let mut inside: Vec<Label> = stmt.label().into_iter().collect();
    stmt.bodies()
        .for_each(|body| body.walk(&mut |inner| inside.extend(inner.label())));
    let mut is_left = false;
    for body in stmt.bodies() {
        body.walk_jumps(&mut |jump| {
            is_left |= jump.target().is_some_and(|label| !inside.contains(&label))
        });
    }
    is_left
}

impl Vectoriser<'_> {
    /// How many statements hold all the ways out of the loop, if those are guards and the rest may
    /// run twice.
    pub(super) fn guarded_start(&self, head: Label, body: &Body) -> Option<usize> {
        let is_hot = self.mask().is_none() && !self.b.is_cold();
        if !is_hot
            || body.end.target() != Some(head)
            || cost::exceeds(self.f, &body.stmts, &mut { MAX_COST })
        {
            return None;
        }
        let len = body.stmts.iter().rposition(is_left)? + 1;
        let is_repeatable = |stmt: &Stmt| match *stmt {
            Stmt::Let(value) => !matches!(self.f.op(value), Op::Atomic(..) | Op::Collective(..)),
            Stmt::Check { .. } => true,
            _ => stmt.guard().is_some() && is_left(stmt),
        };
        body.stmts[..len].iter().all(is_repeatable).then_some(len)
    }

    /// Gives the loop's variables at the start of the first turn that lanes may part in.
    pub(super) fn repeat_together(
        &mut self,
        head: Label,
        init: &[Value],
        body: &Body,
        guarded: usize,
    ) -> Option<Vec<Value>> {
        let (variables, mut parted, mut exits) =
            (self.b.begin_loop(init), Join::default(), Vec::new());
        self.bind(head, &variables);
        for stmt in &body.stmts[..guarded] {
            let Some(guard) = stmt.guard().filter(|_| self.b.is_reachable()) else {
                self.stmts(std::slice::from_ref(stmt), &[]);
                continue;
            };
            if let Some(all_stay) = self.surely(guard.condition, !guard.leaves_if) {
                let mut failed = Join::default();
                self.b.jump_unless_all(all_stay, &mut failed, &[]);
                exits.push((guard, failed));
            } else {
                let condition = self.vector(guard.condition);
                let staying = if guard.leaves_if {
                    self.b.not(condition)
                } else {
                    condition
                };
                let all_stay = self.b.all(staying);
                self.b.jump_unless_all(all_stay, &mut parted, &variables);
            }
        }
        self.stmts(&body.stmts[guarded..], &[]);
        if let (Jump::To(_, next), true) = (&body.end, self.b.is_reachable()) {
            let next = self.arguments(head, next);
            self.b.repeat(&next);
        }
        self.b.end_loop();
        // Where a scalar tells, the lanes most often leave together too, and need no masked turn of
        // the loop.
        for (
            Guard {
                condition,
                leaves_if,
                arm,
            },
            failed,
        ) in exits
        {
            if self.b.enter(failed).is_some() {
                let all_leave = self
                    .surely(condition, leaves_if)
                    .unwrap_or_else(|| self.b.bool(false));
                self.b.jump_unless_all(all_leave, &mut parted, &variables);
                self.side_exit(arm);
            }
        }
        self.b.enter(parted)
    }
}
