//! Which lanes are on, and where the others wait.
//!
//! A label that all lanes reach together is an ordinary join. A *masked* label is one that they may
//! reach apart. A jump there does not move: it adds its lanes to the label's *arrivals*, and blends
//! their arguments into those. The code then goes on with the lanes that have waited least, and the
//! arrivals are switched on again when the construct closes.

use crate::{
    vectorise::analyse::presets::Preset,
    vir::{Builder, Join, Value},
};
use ambidex_core::ir::{self, BinOp, Label, Type};
use std::ops::Range;

pub struct Masks {
    state: LaneState,
    /// Outermost first.
    open: Vec<OpenConstruct>,
    /// Where the gang goes once no lane is on and none waits.
    end: Join,
}

/// What differs from one path through the code to another.
#[derive(Clone)]
pub struct LaneState {
    mask: Value,
    /// Whether it is possible that no lane is on.
    may_be_idle: bool,
    /// For each masked construct, the lanes that have reached its label, and then their arguments.
    arrivals: Vec<Value>,
}

impl LaneState {
    pub fn mask(&self) -> Value {
        self.mask
    }
}

struct OpenConstruct {
    label: Label,
    is_masked: bool,
    /// After the construct if it is not masked. Otherwise where its waiting lanes are taken up.
    join: Join,
    entry_mask: Value,
    /// If it is masked, at its entry. Otherwise at any jump to it.
    may_be_idle: bool,
    /// Its part of [`LaneState::arrivals`].
    arrivals: Range<usize>,
    /// With the number of the parameter that each is for.
    presets: Vec<(usize, Preset)>,
    /// Whether some lanes have left for a label further out.
    lost_lanes: bool,
    /// Whether some lanes wait for its other arm.
    has_other_arm: bool,
}

impl Masks {
    pub fn new(mask: Value) -> Self {
        Self {
            state: LaneState {
                mask,
                may_be_idle: false,
                arrivals: Vec::new(),
            },
            open: Vec::new(),
            end: Join::default(),
        }
    }

    pub fn current(&self) -> Value {
        self.state.mask
    }

    pub fn may_be_idle(&self) -> bool {
        self.state.may_be_idle
    }

    pub fn save(&self) -> LaneState {
        self.state.clone()
    }

    /// Goes back to an earlier state, for another path from there.
    pub fn restore(&mut self, state: &LaneState) {
        self.state.clone_from(state);
    }

    fn innermost(&mut self) -> &mut OpenConstruct {
        self.open.last_mut().expect("a construct is open")
    }

    fn depth_of(&self, label: Label) -> usize {
        let depth = self.open.iter().rposition(|open| open.label == label);
        depth.expect("a jump's construct is open")
    }

    /// Starts a construct. Its label is masked if `masked_params` gives the types that it takes.
    pub fn open(&mut self, b: &mut Builder, label: Label, masked_params: Option<&[Type]>) {
        let lanes = b.ty(self.state.mask).lanes;
        let start = self.state.arrivals.len();
        if let Some(types) = masked_params {
            self.state.arrivals.push(b.uniform_mask(false, lanes));
            for &ty in types {
                self.state.arrivals.push(b.undef(b.vector_ty(ty, lanes)));
            }
        }
        let is_masked = masked_params.is_some();
        self.open.push(OpenConstruct {
            label,
            is_masked,
            join: Join::default(),
            entry_mask: self.state.mask,
            may_be_idle: is_masked && self.state.may_be_idle,
            arrivals: start..self.state.arrivals.len(),
            presets: Vec::new(),
            lost_lanes: false,
            has_other_arm: false,
        });
    }

    /// Goes on after the innermost construct, and gives its results, if anything leads there.
    pub fn close(&mut self, b: &mut Builder) -> Option<Vec<Value>> {
        let closed = self.open.pop().expect("a construct is open");
        let mut values = b.enter(closed.join)?;
        if !closed.is_masked {
            // Each jump brought its results, its mask, and the arrivals of the outer constructs.
            self.state.arrivals = values.split_off(values.len() - closed.arrivals.end);
            let mask = values.pop().expect("a jump passes its mask");
            self.set_mask(b, mask, closed.may_be_idle);
            return Some(values);
        }
        let mut results = values.split_off(closed.arrivals.start);
        let arrived = results.remove(0);
        self.state.arrivals = values;
        // If no lane went elsewhere, the old mask serves, and often is known to be full.
        let mask = if closed.lost_lanes {
            arrived
        } else {
            closed.entry_mask
        };
        self.set_mask(b, mask, closed.lost_lanes || closed.may_be_idle);
        Some(results)
    }

    fn set_mask(&mut self, b: &mut Builder, mask: Value, may_be_idle: bool) {
        self.state.mask = mask;
        self.state.may_be_idle = may_be_idle;
        if b.is_reachable() {
            let any = b.any(mask);
            if b.truth(any) == Some(false) {
                self.finish_lanes(b);
            }
        }
    }

    /// Must come before the arguments of a jump are made.
    pub fn prepare_jump(&mut self, b: &mut Builder, label: Label) {
        let crossed = &self.open[self.depth_of(label)..];
        if !crossed[0].is_masked && crossed.iter().any(|open| open.is_masked) {
            // If no lane is on, then some wait on the way, and must not be passed by.
            self.require_lanes(b);
        }
    }

    /// Takes the lanes that are on to a label. `values` are what has been made of `args`. They are
    /// blended under `blend`, if there is such a mask, which saves waiting for the true one.
    pub fn jump(
        &mut self,
        b: &mut Builder,
        label: Label,
        args: &[ir::Value],
        values: &[Value],
        blend: Option<Value>,
    ) {
        let depth = self.depth_of(label);
        let state = &mut self.state;
        let target = &mut self.open[depth];
        if !target.is_masked {
            target.may_be_idle |= state.may_be_idle;
            let outer = &state.arrivals[..target.arrivals.end];
            return b.jump(&mut target.join, &[values, &[state.mask], outer].concat());
        }
        let (arrived, params) = state.arrivals[target.arrivals.clone()]
            .split_first_mut()
            .expect("a masked label has arrivals");
        *arrived = b.or(*arrived, state.mask);
        for (slot, (param, &value)) in params.iter_mut().zip(values).enumerate() {
            let mask = match target.presets.iter().find(|(own, _)| *own == slot) {
                Some((_, preset)) if preset.value == args[slot] => continue,
                // The lanes that are still on their way hold the preset, and must keep it.
                Some(_) => state.mask,
                None => blend.unwrap_or(state.mask),
            };
            let value = b.splat(value, b.ty(mask).lanes);
            *param = b.select(mask, value, *param);
        }
        for crossed in &mut self.open[depth + 1..] {
            crossed.lost_lanes = true;
        }
        self.finish_lanes(b);
    }

    /// The lanes that are on have no more to do here, so those that wait go next.
    pub fn finish_lanes(&mut self, b: &mut Builder) {
        let (join, args) = self.waiting_lanes(b);
        b.jump(join, args);
    }

    /// Goes on only if a lane is on, and else takes up those that wait.
    pub fn require_lanes(&mut self, b: &mut Builder) {
        if b.is_reachable() && std::mem::take(&mut self.state.may_be_idle) {
            let any = b.any(self.state.mask);
            if b.truth(any) != Some(true) {
                let (join, args) = self.waiting_lanes(b);
                b.branch(any, false, join, args);
            }
        }
    }

    /// Where the lanes that have waited least are taken up, and the arguments of a jump there.
    fn waiting_lanes(&mut self, b: &Builder) -> (&mut Join, &[Value]) {
        let arrivals = &self.state.arrivals;
        let has_lanes = |open: &&mut OpenConstruct| {
            open.is_masked
                && (open.has_other_arm
                    || b.program.constant(arrivals[open.arrivals.start]) != Some(0))
        };
        match self.open.iter_mut().rfind(has_lanes) {
            Some(open) => (&mut open.join, &arrivals[..open.arrivals.end]),
            None => (&mut self.end, &[]),
        }
    }

    /// Ends the gang's run here, as a barrier does. No lane may be waiting.
    pub fn stop(&mut self, b: &mut Builder) {
        b.jump(&mut self.end, &[]);
    }

    /// Goes on after the gang, where all its paths meet.
    pub fn finish(mut self, b: &mut Builder) {
        self.stop(b);
        b.enter(self.end);
    }

    /// Gives the lanes that are on an argument for the innermost label, ahead of any jump.
    pub fn preset(&mut self, b: &mut Builder, slot: usize, preset: Preset, value: Value) {
        let open = self.innermost();
        open.presets.push((slot, preset));
        let at = open.arrivals.start + 1 + slot;
        self.state.arrivals[at] = b.select(self.state.mask, value, self.state.arrivals[at]);
    }

    /// Counts a turn of the innermost loop, in the presets of the lanes that stay in it.
    pub fn step_presets(&mut self, b: &mut Builder) {
        let open = self.open.last().expect("a loop is open");
        for (slot, preset) in open.presets.iter().filter(|(_, preset)| preset.step != 0) {
            let count = &mut self.state.arrivals[open.arrivals.start + 1 + slot];
            let next = b.binary_const(BinOp::Add, *count, preset.step);
            *count = b.select(self.state.mask, next, *count);
        }
    }

    /// What a loop that lanes leave apart carries from turn to turn, besides its variables.
    pub fn carried(&self) -> impl Iterator<Item = Value> {
        std::iter::once(self.state.mask).chain(self.state.arrivals.iter().copied())
    }

    /// Takes those up at the head of the loop, which runs only while a lane is on.
    pub fn resume_carried(&mut self, carried: &[Value]) {
        self.state = LaneState {
            mask: carried[0],
            may_be_idle: false,
            arrivals: carried[1..].to_vec(),
        };
    }

    /// Starts the first arm of the innermost construct, with the lanes of `mask`. Gives the paths
    /// that are done with the whole construct, which must not meet those that have an arm to go.
    pub fn begin_first_arm(&mut self, b: &mut Builder, mask: Value) -> Join {
        let open = self.innermost();
        open.has_other_arm = true;
        let finished = std::mem::take(&mut open.join);
        self.set_mask(b, mask, true);
        finished
    }

    /// Goes on where the first arm has ended, and says whether it ever does.
    pub fn end_first_arm(&mut self, b: &mut Builder, finished: Join) -> bool {
        let open = self.innermost();
        open.has_other_arm = false;
        let waiting = std::mem::replace(&mut open.join, finished);
        b.enter(waiting)
            .map(|arrivals| self.state.arrivals = arrivals)
            .is_some()
    }

    pub fn begin_second_arm(&mut self, b: &mut Builder, mask: Value) {
        self.set_mask(b, mask, true);
    }

    /// A mask for the arguments that a straight arm passes to `label`. Any will do that spares the
    /// lanes which have arrived already. `side` is the arm's condition, and `entry` is the state at
    /// the start of its `If`.
    pub fn early_blend(&self, label: Label, side: Value, entry: &LaneState) -> Option<Value> {
        let depth = self.depth_of(label);
        if depth + 1 == self.open.len() {
            return Some(side);
        }
        // A label further out can take all the lanes of the `If`, unless some have gone there
        // since.
        let arrived = self.open[depth].arrivals.start;
        (entry.arrivals.get(arrived) == self.state.arrivals.get(arrived)).then_some(entry.mask)
    }
}
