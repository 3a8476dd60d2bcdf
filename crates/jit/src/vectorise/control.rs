//! Control flow. Where lanes agree it branches; where they may not, it masks.

use super::{
    Vectoriser, cost,
    flow::State,
    liveness::Step,
    presets::{self, Preset},
};
use crate::vir::{Join, Value};
use ambidex_core::ir::{self, BinOp, Body, Jump, Label, Op, Stmt};

/// Work that costs no more than this runs whether or not a lane is on.
const NOT_WORTH_SKIPPING: u32 = 10;

/// Arms that cost no more than this may be emitted twice, with and without masks.
const MAX_COPIED_COST: u32 = 400;
/// At an edge, arms that cost no more than this are quicker under a mask than in narrower turns.
const MAX_EDGE_COST: u32 = 150;

impl Vectoriser<'_> {
    pub(super) fn kernel(&mut self, resume: &[Step]) {
        self.open(self.f.exit);
        self.assume_early(&self.f.body.stmts);
        self.body(&self.f.body, resume, None);
        self.close();
        let mut parked = std::mem::take(&mut self.turn.flow.parked);
        self.b.jump(&mut parked, &[]);
        self.b.enter(parked);
    }

    fn body(&mut self, body: &Body, resume: &[Step], blend: Option<Value>) {
        self.stmts(&body.stmts, resume);
        self.leave(&body.end, blend);
    }

    pub(super) fn stmts(&mut self, mut stmts: &[Stmt], resume: &[Step]) {
        if let [step, deeper @ ..] = resume {
            if !deeper.is_empty() {
                self.construct(&stmts[step.stmt], step.arm, deeper);
            }
            stmts = &stmts[step.stmt + 1..];
        }
        let mut is_new_mask = true;
        for (index, stmt) in stmts.iter().enumerate() {
            if is_new_mask
                && self.turn.flow.state.may_be_idle
                && cost::exceeds(self.f, &stmts[index..], &mut { NOT_WORTH_SKIPPING })
            {
                self.require_lanes();
            }
            if !self.b.is_reachable() {
                break;
            }
            is_new_mask = stmt.label().is_some();
            match stmt {
                Stmt::Let(value) if matches!(self.f.op(*value), Op::Collective(..)) => {
                    self.barrier(stmt)
                }
                Stmt::Let(value) => self.define(*value),
                Stmt::Declare(_) => {}
                Stmt::Store(access, value) => self.store(access, *value),
                Stmt::Check { ok, site, values } => self.check(*ok, *site, values),
                Stmt::Print { site, values } => self.print(*site, values),
                Stmt::Barrier(_) => self.barrier(stmt),
                Stmt::Block { .. } | Stmt::If { .. } | Stmt::Loop { .. } => {
                    self.construct(stmt, 0, &[])
                }
            }
        }
        self.flush_stores();
    }

    fn construct(&mut self, stmt: &Stmt, arm: usize, resume: &[Step]) {
        self.flush_stores();
        self.open(stmt.label().expect("a construct has a label"));
        match stmt {
            Stmt::Block { label, body } => {
                if self.uniformity.is_masked(*label) && resume.is_empty() {
                    self.preset(presets::of_block(self.liveness, *label, body));
                }
                self.body(body, resume, None);
            }
            Stmt::If {
                then, otherwise, ..
            } if !resume.is_empty() => self.body([then, otherwise][arm], resume, None),
            Stmt::If {
                condition,
                then,
                otherwise,
                ..
            } if self.uniformity.varies(*condition) => {
                self.varying_if(*condition, [then, otherwise]);
            }
            Stmt::If {
                condition,
                then,
                otherwise,
                ..
            } => {
                let condition = self.value(*condition);
                self.uniform_if(condition, [then, otherwise]);
            }
            Stmt::Loop {
                head,
                init,
                exit,
                body,
            } if resume.is_empty() => self.repeat(*head, init, *exit, body),
            Stmt::Loop {
                head, exit, body, ..
            } => {
                self.stmts(&body.stmts, resume);
                match &body.end {
                    Jump::To(to, next) if to == head => self.repeat(*head, next, *exit, body),
                    end => self.leave(end, None),
                }
            }
            _ => unreachable!("only constructs have labels"),
        }
        self.close();
    }

    /// A test of the lanes' places, such as for an edge, gives one answer in most turns. Those take
    /// a branch.
    fn varying_if(&mut self, condition: ir::Value, arms: [&Body; 2]) {
        let is_hot = self.mask().is_none() && !self.b.is_cold();
        let proofs = is_hot
            .then(|| {
                Some([
                    self.surely(condition, true)?,
                    self.surely(condition, false)?,
                ])
            })
            .flatten();
        let Some([all, none]) = proofs else {
            return self.masked_if(condition, arms);
        };
        // Most often nothing is tested but the answer that skips an edge.
        let (first, second, arms_in_turn) = if self.b.refutes(all) {
            (none, all, [arms[1], arms[0]])
        } else {
            (all, none, arms)
        };
        let f = self.f;
        let exceeds = |mut budget| {
            arms.iter()
                .any(|arm| cost::exceeds(f, &arm.stmts, &mut budget))
        };
        if !self.can_retreat() && exceeds(MAX_COPIED_COST) {
            return self.masked_if(condition, arms);
        }
        let state = self.turn.flow.state.clone();
        let had_effect = self.turn.had_effect;
        let mut effects = had_effect;
        for (proof, arm, mut failed) in [
            (first, arms_in_turn[0], Join::default()),
            (second, arms_in_turn[1], Join::cold()),
        ] {
            self.b.jump_unless_all(proof, &mut failed, &[]);
            self.body(arm, &[], None);
            effects |= std::mem::replace(&mut self.turn.had_effect, had_effect);
            self.turn.flow.state = state.clone();
            self.b.enter(failed);
        }
        if self.b.is_reachable() && !(exceeds(MAX_EDGE_COST) && self.retreat()) {
            self.masked_if(condition, arms);
        }
        self.turn.had_effect |= effects;
    }

    /// Emits an arm that jumps away, and goes back to the state from before it.
    pub(super) fn side_exit(&mut self, arm: &Body) {
        let state = self.turn.flow.state.clone();
        self.body(arm, &[], None);
        self.turn.flow.state = state;
    }

    fn uniform_if(&mut self, condition: Value, [then, otherwise]: [&Body; 2]) {
        let mut skipped = Join::default();
        self.b.jump_when(condition, false, &mut skipped, &[]);
        self.side_exit(then);
        self.b.enter(skipped);
        self.body(otherwise, &[], None);
    }

    fn masked_if(&mut self, condition: ir::Value, arms: [&Body; 2]) {
        let condition = self.vector(condition);
        let entry = self.turn.flow.state.clone();
        let own = self.turn.flow.scopes.len() - 1;
        // Paths that are done with the whole construct must not meet those that have yet to take
        // the other arm.
        let mut finished = Some(std::mem::take(&mut self.turn.flow.scopes[own].join));
        // An empty arm goes first, so that the blends are in the other, and are skipped with it.
        let is_swapped = arms[1].stmts.is_empty() && !arms[0].stmts.is_empty();
        for is_second in [false, true] {
            let is_else = is_second != is_swapped;
            let arm = arms[usize::from(is_else)];
            if let Some(finished) = finished.take_if(|_| is_second)
                && !self.take_up_waiting_lanes(finished)
            {
                return;
            }
            self.turn.flow.scopes[own].has_other_arm = !is_second;
            let side = if is_else {
                self.b.not(condition)
            } else {
                condition
            };
            let mask = self.b.and(entry.mask, side);
            self.set_mask(mask, true);
            // Arguments may be blended under any mask that spares the lanes that have arrived
            // already.
            let is_straight = arm.stmts.iter().all(|stmt| stmt.label().is_none());
            let blend = arm.end.target().filter(|_| is_straight).and_then(|label| {
                let scope = self.scope_of(label);
                let arrived = self.turn.flow.scopes[scope].arrivals.start;
                let is_unchanged =
                    entry.arrivals.get(arrived) == self.turn.flow.state.arrivals.get(arrived);
                if scope == own {
                    Some(side)
                } else {
                    is_unchanged.then_some(entry.mask)
                }
            });
            self.body(arm, &[], blend);
        }
    }

    fn repeat(&mut self, head: Label, init: &[ir::Value], exit: Label, body: &Body) {
        self.require_lanes();
        if !self.b.is_reachable() {
            return;
        }
        let is_divergent = self.uniformity.is_masked(exit) || self.uniformity.loses_lanes(exit);
        let carried = |this: &Self, mut values: Vec<Value>| {
            if is_divergent {
                values.push(this.turn.flow.state.mask);
                values.extend(&this.turn.flow.state.arrivals);
            }
            values
        };
        let mut init = self.arguments(head, init);
        self.start_walks(head, &init);
        if is_divergent && let Some(guarded) = self.guarded_start(head, body) {
            let Some(reached) = self.repeat_together(head, &init, body, guarded) else {
                return;
            };
            init = reached;
        }
        if self.uniformity.is_masked(exit) {
            self.bind(head, &init);
            self.preset(presets::of_loop(
                self.f,
                self.uniformity,
                [head, exit],
                body,
            ));
        }
        let init = carried(self, init);
        let variables = self.b.begin_loop(&init);
        if let [mask, arrivals @ ..] = &variables[self.f.params(head).len()..] {
            self.turn.flow.state = State {
                mask: *mask,
                may_be_idle: false,
                arrivals: arrivals.to_vec(),
            };
        }
        self.bind(head, &variables);
        self.stmts(&body.stmts, &[]);
        match &body.end {
            Jump::To(to, next) if *to == head => {
                self.require_lanes();
                if self.b.is_reachable() {
                    self.update_presets(|this, Preset { step, .. }, count| match step {
                        0 => count,
                        _ => this.b.binary_const(BinOp::Add, count, step),
                    });
                    let next = self.arguments(head, next);
                    let next = carried(self, next);
                    self.b.repeat(&next);
                }
            }
            end => self.leave(end, None),
        }
        self.b.end_loop();
    }

    pub(super) fn arguments(&mut self, label: Label, args: &[ir::Value]) -> Vec<Value> {
        let pairs = self.f.params(label).iter().zip(args);
        pairs
            .map(|(&param, &arg)| {
                if self.uniformity.varies(param) {
                    self.vector(arg)
                } else {
                    self.value(arg)
                }
            })
            .collect()
    }

    pub(super) fn bind(&mut self, label: Label, values: &[Value]) {
        for (&param, &value) in self.f.params(label).iter().zip(values) {
            self.set(param, value);
        }
    }

    /// Runs `usual` if the scalar `condition` holds, and else `rare`. Both give a value, or neither
    /// does. Where `usual` gives a vector, `rare` may give a scalar.
    pub(super) fn either(
        &mut self,
        condition: Value,
        usual: impl FnOnce(&mut Self) -> Option<Value>,
        rare: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Option<Value> {
        self.either_of(
            condition,
            |this| Vec::from_iter(usual(this)),
            |this| Vec::from_iter(rare(this)),
        )
        .pop()
    }

    /// The same, for any number of values.
    pub(super) fn either_of(
        &mut self,
        condition: Value,
        usual: impl FnOnce(&mut Self) -> Vec<Value>,
        rare: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        match self.b.truth(condition) {
            Some(true) => return usual(self),
            Some(false) => return rare(self),
            None => {}
        }
        let (mut failed, mut done) = (Join::cold(), Join::default());
        let may_be_idle = self.turn.flow.state.may_be_idle;
        self.b.jump_unless_all(condition, &mut failed, &[]);
        if self.b.is_reachable() {
            let result = usual(self);
            self.b.jump(&mut done, &result);
        }
        if self.b.enter(failed).is_some() {
            self.turn.flow.state.may_be_idle = may_be_idle;
            let result = rare(self);
            self.b.jump(&mut done, &result);
        }
        self.turn.flow.state.may_be_idle = may_be_idle;
        self.b.enter(done).unwrap_or_default()
    }
}
