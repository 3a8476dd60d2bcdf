//! Goes through the kernel's statements for one gang. Where lanes agree it branches, and where they
//! may not it masks.
//!
//! A body may be walked more than once, for a path with masks and one without. Each walk defines
//! its values afresh.

mod barriers;
mod branches;
mod loops;
mod report;

pub use barriers::NO_BARRIER;

use super::{
    gang::Gang,
    memory::{Traffic, atomics, tallies},
    values::Values,
};
use crate::{
    frame::{FaultExit, PRINT_HEADER},
    vectorise::analyse::{
        cost,
        liveness::PathStep,
        presets::{self, Presets},
    },
    vir::Value,
};
use ambidex_core::ir::{self, AtomicOp, Body, Function, Jump, Label, Op, Stmt, Type};
use smallvec::SmallVec;

/// Where a gang starts.
pub struct Resumption<'a> {
    /// The way to the barrier that it has just passed. It is empty at the start of the kernel.
    pub path: &'a [PathStep],
    /// What was kept at that barrier, and is the same for the whole tile.
    pub restored: Vec<(ir::Value, Value)>,
    /// The result, if that barrier is a reduction.
    pub reduced: Option<(ir::Value, Value)>,
}

impl Resumption<'_> {
    pub const START: Self = Self {
        path: &[],
        restored: Vec::new(),
        reduced: None,
    };
}

/// What gangs leave for the code around them, and for its caller.
pub struct Exits {
    pub faults: Vec<FaultExit>,
    /// The most values that a print carries, if there is one.
    pub print_values: Option<usize>,
    /// Whether a gang has ended at a barrier, since this was cleared.
    pub reaches_barrier: bool,
    /// The most values that a check carries.
    check_values: usize,
}

impl Exits {
    pub fn new(f: &Function) -> Self {
        let mut exits = Self {
            faults: Vec::new(),
            print_values: None,
            reaches_barrier: false,
            check_values: 0,
        };
        f.body.walk(&mut |stmt| match stmt {
            Stmt::Check { values, .. } => exits.check_values = exits.check_values.max(values.len()),
            Stmt::Print { values, .. } => {
                exits.print_values = exits.print_values.max(Some(values.len()))
            }
            _ => {}
        });
        exits
    }

    /// How many slots of scratch memory checks and prints need.
    pub fn slots(&self) -> usize {
        let for_prints = self.print_values.map_or(0, |values| PRINT_HEADER + values);
        self.check_values.max(for_prints)
    }
}

/// Emits the kernel for one gang, up to its end or to the next barrier.
pub fn run(gang: Gang<'_>, exits: &mut Exits, from: &Resumption<'_>) {
    let f = gang.kernel.f;
    let mut values = Values::default();
    for &(value, plain) in &from.restored {
        values.set_restored(value, plain);
    }
    if let Some((value, plain)) = from.reduced {
        values.set(value, plain);
    }
    let mut walk = GangWalker {
        gang,
        values,
        traffic: Traffic::default(),
        exits,
    };
    walk.open(f.exit);
    walk.assume_early(&f.body.stmts);
    walk.body(&f.body, from.path, None);
    walk.close(f.exit);
    walk.gang.masks.finish(walk.gang.b);
}

struct GangWalker<'a, 'g> {
    gang: Gang<'g>,
    values: Values,
    traffic: Traffic,
    exits: &'a mut Exits,
}

impl GangWalker<'_, '_> {
    /// Makes the assumptions of the kernel's first loads before any of them, so that no branch
    /// parts the loads from their users.
    fn assume_early(&mut self, stmts: &[Stmt]) {
        let Self { gang, values, .. } = self;
        let kernel = gang.kernel;
        for stmt in stmts {
            let &Stmt::Let(value) = stmt else { break };
            let op = kernel.f.op(value);
            let is_ready = |operand| values.is_new(operand) || kernel.f.constant(operand).is_some();
            if !gang.can_retreat() || !op.operands().all(is_ready) {
                continue;
            }
            if kernel.liveness.is_repeatable(value) {
                values.define(gang, value);
            } else if let Op::Load(access) = op
                && let Some(index) = values.affine(gang, access.index)
            {
                gang.assume(index.valid);
            }
        }
    }

    /// With a path, it starts after the barrier there. `blend` is for [`Masks::jump`].
    ///
    /// [`Masks::jump`]: super::gang::Masks::jump
    fn body(&mut self, body: &Body, path: &[PathStep], blend: Option<Value>) {
        self.stmts(&body.stmts, path);
        self.leave(&body.end, blend);
    }

    fn stmts(&mut self, mut stmts: &[Stmt], path: &[PathStep]) {
        if let [step, deeper @ ..] = path {
            // The last step is the barrier itself. Each before it is a construct to finish.
            if !deeper.is_empty() {
                self.resume(&stmts[step.stmt], step.arm, deeper);
            }
            stmts = &stmts[step.stmt + 1..];
        }
        let f = self.gang.kernel.f;
        let mut is_new_mask = true;
        for (index, stmt) in stmts.iter().enumerate() {
            // Cheap code runs even if no lane is on, since a branch would be mispredicted.
            if is_new_mask
                && self.gang.masks.may_be_idle()
                && cost::exceeds(f, &stmts[index..], self.gang.tuning.max_unskipped_cost)
            {
                self.gang.require_lanes();
            }
            if !self.gang.b.is_reachable() {
                break;
            }
            is_new_mask = stmt.label().is_some();
            self.stmt(stmt);
        }
        self.traffic.flush(&mut self.gang, &mut self.values);
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let Self {
            gang,
            values,
            traffic,
            exits,
        } = self;
        let kernel = gang.kernel;
        match stmt {
            _ if stmt.waits(kernel.f) => {
                traffic.flush(gang, values);
                barriers::arrive(gang, values, stmt);
                exits.reaches_barrier = true;
            }
            &Stmt::Let(value) => match kernel.f.op(value) {
                Op::Load(access) if !kernel.liveness.is_repeatable(value) => {
                    let loaded = traffic.load(gang, values, value, &access);
                    values.set(value, loaded);
                }
                Op::Atomic(AtomicOp::Update(_, operand), access)
                    if let Some(update) = kernel.tallies.update(value) =>
                {
                    traffic.flush(gang, values);
                    tallies::update(gang, values, update, operand, &access);
                }
                Op::Atomic(op, access) => {
                    let is_used = kernel.liveness.is_used(value);
                    let old = atomics::atomic(gang, values, traffic, op, &access, is_used);
                    values.set(value, old);
                }
                _ => values.define(gang, value),
            },
            Stmt::Store(access, value) => traffic.store(gang, values, access, *value),
            Stmt::Check {
                ok,
                site,
                values: shown,
            } => report::check(gang, values, exits, *ok, *site, shown),
            Stmt::Print {
                site,
                values: shown,
            } => report::print(gang, values, exits, *site, shown),
            Stmt::Declare(_) | Stmt::Barrier(_) => {}
            Stmt::Block { .. } | Stmt::If { .. } | Stmt::Loop { .. } => self.construct(stmt),
        }
    }

    fn construct(&mut self, stmt: &Stmt) {
        let kernel = self.gang.kernel;
        let label = stmt.label().expect("a construct has a label");
        // Stores that wait belong to the present mask, which the construct may change.
        self.traffic.flush(&mut self.gang, &mut self.values);
        self.open(label);
        match stmt {
            Stmt::Block { body, .. } => {
                if kernel.uniformity.is_masked(label) {
                    self.preset(presets::of_block(&kernel.liveness, label, body));
                }
                self.body(body, &[], None);
            }
            Stmt::If {
                condition,
                then,
                otherwise,
                ..
            } => self.branch(*condition, [then, otherwise]),
            Stmt::Loop {
                head, init, body, ..
            } => self.repeat(*head, init, label, body),
            _ => unreachable!("only constructs have labels"),
        }
        self.close(label);
    }

    /// Finishes a construct from a barrier in its `arm`th body. All cells reach a barrier together,
    /// so no lane is waiting there.
    fn resume(&mut self, stmt: &Stmt, arm: usize, path: &[PathStep]) {
        let label = stmt.label().expect("a construct has a label");
        let body = stmt.bodies().nth(arm).expect("the path is of this kernel");
        self.open(label);
        self.stmts(&body.stmts, path);
        match (stmt, &body.end) {
            // The turn that was cut short is done, and the loop goes on as if it started now.
            (Stmt::Loop { head, .. }, Jump::To(to, next)) if to == head => {
                self.repeat(*head, next, label, body)
            }
            (_, end) => self.leave(end, None),
        }
        self.close(label);
    }

    fn open(&mut self, label: Label) {
        let kernel = self.gang.kernel;
        let params = kernel.f.params(label).iter();
        let types: SmallVec<[Type; 4]> = params.map(|&param| kernel.f.ty(param)).collect();
        let masked_params = kernel.uniformity.is_masked(label).then_some(&types[..]);
        self.gang.masks.open(self.gang.b, label, masked_params);
    }

    fn close(&mut self, label: Label) {
        if let Some(results) = self.gang.masks.close(self.gang.b) {
            self.bind(label, &results);
        }
    }

    fn preset(&mut self, presets: Presets) {
        for (slot, preset) in presets {
            let value = self.values.vector(&mut self.gang, preset.value);
            self.gang.masks.preset(self.gang.b, slot, preset, value);
        }
    }

    /// Makes the jump that ends a body.
    fn leave(&mut self, jump: &Jump, blend: Option<Value>) {
        if !self.gang.b.is_reachable() {
            return;
        }
        let Jump::To(label, args) = jump else {
            // No lane gets here, but some may be waiting elsewhere.
            return self.gang.masks.finish_lanes(self.gang.b);
        };
        self.gang.masks.prepare_jump(self.gang.b, *label);
        let values = self.arguments(*label, args);
        self.gang
            .masks
            .jump(self.gang.b, *label, args, &values, blend);
    }

    /// A parameter that varies takes a vector on every path.
    fn arguments(&mut self, label: Label, args: &[ir::Value]) -> Vec<Value> {
        let Self { gang, values, .. } = self;
        let kernel = gang.kernel;
        let make = |(&param, &arg)| {
            if kernel.uniformity.varies(param) {
                values.vector(gang, arg)
            } else {
                values.get(gang, arg)
            }
        };
        kernel.f.params(label).iter().zip(args).map(make).collect()
    }

    fn bind(&mut self, label: Label, values: &[Value]) {
        for (&param, &value) in self.gang.kernel.f.params(label).iter().zip(values) {
            self.values.set(param, value);
        }
    }
}
