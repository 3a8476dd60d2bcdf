//! Loops. One that lanes may leave apart first runs without masks, for as long as they all stay,
//! and then with them, until none is left.
//!
//! A loop's variables are never blended. A lane that has left goes on computing rubbish, and only
//! what it took out of the loop is kept.

use super::GangWalker;
use crate::{
    vectorise::{
        analyse::{cost, presets},
        emit::memory,
    },
    vir::{Join, Value},
};
use ambidex_core::ir::{self, Body, Jump, Label, Stmt};

impl GangWalker<'_, '_> {
    /// The label `exit` is open already.
    pub(super) fn repeat(&mut self, head: Label, init: &[ir::Value], exit: Label, body: &Body) {
        // With no lane on, nothing says that the loop would end.
        self.gang.require_lanes();
        if !self.gang.b.is_reachable() {
            return;
        }
        let kernel = self.gang.kernel;
        let is_masked = kernel.uniformity.is_masked(exit);
        let diverges = is_masked || kernel.uniformity.loses_lanes(exit);
        let mut init = self.arguments(head, init);
        memory::start_walks(&mut self.gang, head, &init);
        // Lanes often stay together for most turns, and those need no masks.
        if diverges && let Some(guarded) = self.guarded_start(head, body) {
            let Some(reached) = self.repeat_together(head, &init, body, guarded) else {
                return;
            };
            init = reached;
        }
        if is_masked {
            // A preset is a counter's first value.
            self.bind(head, &init);
            self.preset(presets::of_loop(
                kernel.f,
                kernel.uniformity,
                [head, exit],
                body,
            ));
        }

        // Which lanes are on, and what the others took with them, changes from turn to turn too.
        let own = init.len();
        if diverges {
            init.extend(self.gang.masks.carried());
        }
        let variables = self.gang.b.begin_loop(&init);
        if diverges {
            self.gang.masks.resume_carried(&variables[own..]);
        }
        self.bind(head, &variables);
        self.stmts(&body.stmts, &[]);
        match &body.end {
            Jump::To(to, next) if *to == head => self.next_turn(head, next, diverges),
            end => self.leave(end, None),
        }
        self.gang.b.end_loop();
    }

    fn next_turn(&mut self, head: Label, next: &[ir::Value], diverges: bool) {
        // This is the way out, once every lane has left.
        self.gang.require_lanes();
        if !self.gang.b.is_reachable() {
            return;
        }
        self.gang.masks.step_presets(self.gang.b);
        let mut next = self.arguments(head, next);
        if diverges {
            next.extend(self.gang.masks.carried());
        }
        self.gang.b.repeat(&next);
    }

    /// How many statements hold all the ways out of the loop, if a copy without masks pays. When
    /// lanes part, the masked copy starts that turn again, so those statements must have no
    /// effects.
    fn guarded_start(&self, head: Label, body: &Body) -> Option<usize> {
        let f = self.gang.kernel.f;
        let is_dear = || cost::exceeds(f, &body.stmts, self.gang.tuning.max_copied_loop_cost);
        if !self.gang.is_hot() || body.end.target() != Some(head) || is_dear() {
            return None;
        }
        let len = body.stmts.iter().rposition(is_left)? + 1;
        let may_run_twice = |stmt: &Stmt| match *stmt {
            Stmt::Let(value) => !f.op(value).has_effect(),
            Stmt::Check { .. } => true,
            _ => stmt.guard().is_some() && is_left(stmt),
        };
        body.stmts[..len].iter().all(may_run_twice).then_some(len)
    }

    /// The copy without masks. Gives the loop's variables at the start of the first turn that lanes
    /// may part in, if there can be one.
    fn repeat_together(
        &mut self,
        head: Label,
        init: &[Value],
        body: &Body,
        guarded: usize,
    ) -> Option<Vec<Value>> {
        let variables = self.gang.b.begin_loop(init);
        self.bind(head, &variables);
        let mut parted = Join::default();
        let mut scalar_exits = Vec::new();
        for stmt in &body.stmts[..guarded] {
            let Some(guard) = stmt.guard().filter(|_| self.gang.b.is_reachable()) else {
                self.stmts(std::slice::from_ref(stmt), &[]);
                continue;
            };
            let Self { gang, values, .. } = self;
            // Each way out becomes a test that no lane takes it: a scalar one, if there is one.
            if let Some(all_stay) = values.surely(gang, guard.condition, !guard.leaves_if) {
                let mut failed = Join::default();
                gang.b.jump_unless_all(all_stay, &mut failed, &[]);
                scalar_exits.push((guard, failed));
            } else {
                let condition = values.vector(gang, guard.condition);
                let staying = if guard.leaves_if {
                    gang.b.not(condition)
                } else {
                    condition
                };
                let all_stay = gang.b.all(staying);
                gang.b.jump_unless_all(all_stay, &mut parted, &variables);
            }
        }
        self.stmts(&body.stmts[guarded..], &[]);
        if self.gang.b.is_reachable() {
            let next = self.arguments(head, body.end.args());
            self.gang.b.repeat(&next);
        }
        self.gang.b.end_loop();

        // Where a scalar tells, the lanes most often leave together too, and need no masked turn.
        for (guard, failed) in scalar_exits {
            if self.gang.b.enter(failed).is_some() {
                let all_leave =
                    self.values
                        .surely(&mut self.gang, guard.condition, guard.leaves_if);
                let all_leave = all_leave.unwrap_or_else(|| self.gang.b.bool(false));
                self.gang
                    .b
                    .jump_unless_all(all_leave, &mut parted, &variables);
                self.side_path(guard.arm);
            }
        }
        self.gang.b.enter(parted)
    }
}

/// Whether a jump inside the statement goes to a label outside it.
fn is_left(stmt: &Stmt) -> bool {
    let mut inside: Vec<Label> = stmt.label().into_iter().collect();
    for body in stmt.bodies() {
        body.walk(&mut |inner| inside.extend(inner.label()));
    }
    let mut is_left = false;
    for body in stmt.bodies() {
        body.walk_jumps(&mut |jump| {
            is_left |= jump.target().is_some_and(|label| !inside.contains(&label))
        });
    }
    is_left
}
