//! Which lanes are on, and where the others wait.

use super::{
    Vectoriser,
    presets::{Preset, Presets},
};
use crate::vir::{Join, Program, Value};
use ambidex_core::ir::{BinOp, Jump, Label, Type};

pub struct Flow {
    pub state: State,
    /// The constructs that are open, outermost first.
    pub scopes: Vec<Scope>,
    /// Where a turn goes when it reaches a barrier.
    pub parked: Join,
}

#[derive(Clone)]
pub struct State {
    pub mask: Value,
    /// Whether it is possible that no lane is on.
    pub may_be_idle: bool,
    /// For each masked scope, the lanes that have reached its label, and then their arguments.
    pub arrivals: Vec<Value>,
}

pub struct Scope {
    label: Label,
    masked: bool,
    /// After the construct if it is not masked. Otherwise where its waiting lanes are taken up.
    pub join: Join,
    entry_mask: Value,
    /// Of a masked scope, at its entry. Of another, at any jump to it.
    may_be_idle: bool,
    /// Its part of `State::arrivals`.
    pub arrivals: std::ops::Range<usize>,
    presets: Presets,
    /// Whether some lanes have left for a label further out.
    lost_lanes: bool,
    /// Whether some lanes wait for its other arm.
    pub has_other_arm: bool,
}

impl Flow {
    pub fn new(mask: Value) -> Self {
        Self {
            state: State {
                mask,
                may_be_idle: false,
                arrivals: Vec::new(),
            },
            scopes: Vec::new(),
            parked: Join::default(),
        }
    }

    pub fn mask(&self) -> Value {
        self.state.mask
    }

    /// Where the lanes that have waited least are taken up, and the arguments of a jump there.
    fn waiting_lanes(&mut self, program: &Program) -> (&mut Join, &[Value]) {
        let arrivals = &self.state.arrivals;
        let has_lanes = |scope: &&mut Scope| {
            scope.masked
                && (scope.has_other_arm
                    || program.constant(arrivals[scope.arrivals.start]) != Some(0))
        };
        match self.scopes.iter_mut().rfind(has_lanes) {
            Some(scope) => (&mut scope.join, &arrivals[..scope.arrivals.end]),
            None => (&mut self.parked, &[]),
        }
    }
}

impl Vectoriser<'_> {
    /// The lanes that are on, unless all are.
    pub(super) fn mask(&self) -> Option<Value> {
        Some(self.turn.flow.mask()).filter(|&mask| self.b.program.constant(mask) != Some(1))
    }

    /// Gives the lanes that are on their arguments for the innermost scope, ahead of any jump.
    pub(super) fn preset(&mut self, presets: Presets) {
        self.turn
            .flow
            .scopes
            .last_mut()
            .expect("a scope is open")
            .presets = presets;
        self.update_presets(|this, preset, _| this.vector(preset.value));
    }

    pub(super) fn update_presets(&mut self, update: impl Fn(&mut Self, Preset, Value) -> Value) {
        let scope = self.turn.flow.scopes.last().expect("a scope is open");
        for (slot, preset) in (scope.arrivals.start + 1..).zip(scope.presets.clone()) {
            let Some(preset) = preset else { continue };
            let old = self.turn.flow.state.arrivals[slot];
            let new = update(self, preset, old);
            self.turn.flow.state.arrivals[slot] =
                self.b.select(self.turn.flow.state.mask, new, old);
        }
    }

    pub(super) fn scope_of(&self, label: Label) -> usize {
        self.turn
            .flow
            .scopes
            .iter()
            .rposition(|scope| scope.label == label)
            .expect("a jump's construct is open")
    }

    pub(super) fn open(&mut self, label: Label) {
        let masked = self.uniformity.is_masked(label);
        let Flow { state, scopes, .. } = &mut self.turn.flow;
        let start = state.arrivals.len();
        if masked {
            state.arrivals.push(
                self.b
                    .constant(self.b.vector_ty(Type::Bool, self.turn.lanes), 0),
            );
            let types = self.f.params(label).iter().map(|&param| self.f.ty(param));
            state
                .arrivals
                .extend(types.map(|ty| self.b.undef(self.b.vector_ty(ty, self.turn.lanes))));
        }
        scopes.push(Scope {
            label,
            masked,
            join: Join::default(),
            entry_mask: state.mask,
            may_be_idle: masked && state.may_be_idle,
            arrivals: start..state.arrivals.len(),
            presets: Vec::new(),
            lost_lanes: false,
            has_other_arm: false,
        });
    }

    pub(super) fn leave(&mut self, jump: &Jump, blend: Option<Value>) {
        if !self.b.is_reachable() {
            return;
        }
        let Jump::To(label, args) = jump else {
            return self.finish_lanes();
        };
        let target = self.scope_of(*label);
        let scopes = &self.turn.flow.scopes[target..];
        if !scopes[0].masked && scopes.iter().any(|crossed| crossed.masked) {
            // If no lane is on, then some wait on the way, and must not be passed by.
            self.require_lanes();
        }
        let values = self.arguments(*label, args);
        let Flow { state, scopes, .. } = &mut self.turn.flow;
        let scope = &mut scopes[target];
        if !scope.masked {
            scope.may_be_idle |= state.may_be_idle;
            let values = [
                &values[..],
                &[state.mask],
                &state.arrivals[..scope.arrivals.end],
            ]
            .concat();
            return self.b.jump(&mut scope.join, &values);
        }
        let [arrived, params @ ..] = &mut state.arrivals[scope.arrivals.clone()] else {
            unreachable!()
        };
        *arrived = self.b.binary(BinOp::Or, *arrived, state.mask);
        for (slot, (param, value)) in params.iter_mut().zip(values).enumerate() {
            let mask = match scope.presets.get(slot).copied().flatten() {
                Some(preset) if preset.value == args[slot] => continue,
                Some(_) => state.mask,
                None => blend.unwrap_or(state.mask),
            };
            let value = self.b.splat(value, self.turn.lanes);
            *param = self.b.select(mask, value, *param);
        }
        scopes[target + 1..]
            .iter_mut()
            .for_each(|crossed| crossed.lost_lanes = true);
        self.finish_lanes();
    }

    /// The lanes that are on have no more to do here, so it is the turn of those that wait.
    fn finish_lanes(&mut self) {
        let (join, args) = self.turn.flow.waiting_lanes(&self.b.program);
        self.b.jump(join, args);
    }

    /// Goes on only if a lane is on, as a scalar operation with an effect or a precondition must.
    pub(super) fn require_lanes(&mut self) {
        if self.b.is_reachable() && std::mem::take(&mut self.turn.flow.state.may_be_idle) {
            let any = self.b.any(self.turn.flow.state.mask);
            if self.b.truth(any) != Some(true) {
                let (join, args) = self.turn.flow.waiting_lanes(&self.b.program);
                self.b.branch(any, false, join, args);
            }
        }
    }

    pub(super) fn set_mask(&mut self, mask: Value, may_be_idle: bool) {
        self.turn.flow.state.mask = mask;
        self.turn.flow.state.may_be_idle = may_be_idle;
        if self.b.is_reachable() {
            let any = self.b.any(mask);
            if self.b.truth(any) == Some(false) {
                self.finish_lanes();
            }
        }
    }

    /// Enters the join of the innermost scope, which is masked, if anything leads there.
    pub(super) fn take_up_waiting_lanes(&mut self, next: Join) -> bool {
        let flow = &mut self.turn.flow;
        let join = std::mem::replace(
            &mut flow.scopes.last_mut().expect("a scope is open").join,
            next,
        );
        self.b
            .enter(join)
            .map(|arrivals| flow.state.arrivals = arrivals)
            .is_some()
    }

    pub(super) fn close(&mut self) {
        let scope = self.turn.flow.scopes.pop().expect("a scope is open");
        let Some(mut values) = self.b.enter(scope.join) else {
            return;
        };
        if scope.masked {
            let own = values.split_off(scope.arrivals.start);
            self.turn.flow.state.arrivals = values;
            self.bind(scope.label, &own[1..]);
            let mask = if scope.lost_lanes {
                own[0]
            } else {
                scope.entry_mask
            };
            self.set_mask(mask, scope.lost_lanes || scope.may_be_idle);
        } else {
            let state = values.split_off(self.f.params(scope.label).len());
            self.turn.flow.state.arrivals = state[1..].to_vec();
            self.bind(scope.label, &values);
            self.set_mask(state[0], scope.may_be_idle);
        }
    }
}
