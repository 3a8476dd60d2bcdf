//! Which values differ between points that run side by side, and where those points part ways.

use crate::ir::*;
use cranelift_entity::SecondaryMap;

/// How the points of a group run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// As the lanes of a vector: all make a load at one time, so one address gives one value.
    Lockstep,
    /// Only read-only memory is sure to look the same to all.
    Independent,
    /// As runs of one point on different data: every buffer may differ.
    Unrelated,
}

pub struct Uniformity {
    varies: SecondaryMap<Value, bool>,
    masked: SecondaryMap<Label, bool>,
    loses_lanes: SecondaryMap<Label, bool>,
    divergent_barrier: Option<Site>,
    has_divergent_loop: bool,
}

impl Uniformity {
    /// `varying` says which builtins differ within a group.
    pub fn new(function: &Function, sharing: Sharing, varying: impl Fn(Builtin) -> bool) -> Self {
        let mut walk = Propagation {
            f: function,
            sharing,
            varying: &varying,
            found: Self {
                varies: SecondaryMap::with_capacity(function.values.len()),
                masked: SecondaryMap::new(),
                loses_lanes: SecondaryMap::new(),
                divergent_barrier: None,
                has_divergent_loop: false,
            },
            open: Vec::new(),
            depths: SecondaryMap::new(),
            waiting: SecondaryMap::new(),
            again: true,
        };
        while std::mem::take(&mut walk.again) {
            walk.open = vec![EnclosingLabel {
                label: function.exit,
                lanes_wait: false,
            }];
            walk.body(&function.body, None);
        }
        walk.found
    }

    /// Whether it may differ among the lanes that are on where it is defined.
    pub fn varies(&self, value: Value) -> bool {
        self.varies[value]
    }

    /// Whether lanes may arrive at the label apart. A jump to any other label is made by all the
    /// lanes that are still inside its construct. A loop's head is never masked.
    pub fn is_masked(&self, label: Label) -> bool {
        self.masked[label]
    }

    /// Whether some lanes may leave the label's construct for one further out, while others stay.
    pub fn loses_lanes(&self, label: Label) -> bool {
        self.loses_lanes[label]
    }

    /// A barrier or a collective that only some lanes may reach.
    pub fn divergent_barrier(&self) -> Option<Site> {
        self.divergent_barrier
    }

    /// Whether some lanes may take a turn of a loop that others do not.
    pub fn has_divergent_loop(&self) -> bool {
        self.has_divergent_loop
    }
}

struct EnclosingLabel {
    label: Label,
    /// Some lanes are at its label already, or in its other arm.
    lanes_wait: bool,
}

struct Propagation<'a> {
    f: &'a Function,
    sharing: Sharing,
    varying: &'a dyn Fn(Builtin) -> bool,
    found: Uniformity,
    /// The enclosing constructs, outermost first.
    open: Vec<EnclosingLabel>,
    depths: SecondaryMap<Label, usize>,
    /// For each loop, the depths of the constructs where lanes that left it in earlier turns wait.
    waiting: SecondaryMap<Label, Vec<usize>>,
    /// Something was found that bears on an earlier part of a loop.
    again: bool,
}

impl Propagation<'_> {
    fn body(&mut self, body: &Body, head: Option<Label>) {
        body.stmts.iter().for_each(|stmt| self.stmt(stmt));
        match &body.end {
            Jump::To(label, args) if Some(*label) == head => self.again |= self.pass(*label, args),
            Jump::To(label, args) => {
                self.pass(*label, args);
                self.jump(*label);
            }
            Jump::Unreachable => {}
        }
    }

    /// Says whether a parameter is newly found to vary.
    fn pass(&mut self, label: Label, args: &[Value]) -> bool {
        let mut news = false;
        for (&param, &arg) in self.f.params(label).iter().zip(args) {
            if self.found.varies[arg] {
                news |= !std::mem::replace(&mut self.found.varies[param], true);
            }
        }
        news
    }

    fn jump(&mut self, label: Label) {
        let depth = self.depths[label];
        let Some(innermost) = self.open[depth..]
            .iter()
            .rposition(|construct| construct.lanes_wait)
        else {
            return;
        };
        self.open[depth].lanes_wait = true;
        self.found.masked[label] = true;
        for construct in &self.open[depth + 1..=depth + innermost] {
            self.found.loses_lanes[construct.label] = true;
        }
    }

    fn barrier(&mut self, site: Site) {
        if self.open.iter().any(|construct| construct.lanes_wait) {
            self.found.divergent_barrier.get_or_insert(site);
        }
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let label = match *stmt {
            Stmt::Let(value) => return self.found.varies[value] = self.op_varies(self.f.op(value)),
            Stmt::Barrier(site) => return self.barrier(site),
            Stmt::Block { label, .. } | Stmt::If { label, .. } | Stmt::Loop { exit: label, .. } => {
                label
            }
            _ => return,
        };
        let splits = matches!(*stmt, Stmt::If { condition, .. } if self.found.varies[condition]);
        self.found.masked[label] |= splits;
        self.depths[label] = self.open.len();
        self.open.push(EnclosingLabel {
            label,
            lanes_wait: splits,
        });
        match stmt {
            Stmt::Loop {
                head, init, body, ..
            } => self.repeat(*head, init, body),
            _ => stmt.bodies().for_each(|body| self.body(body, None)),
        }
        self.open.pop();
        if self.found.masked[label] {
            self.f
                .params(label)
                .iter()
                .for_each(|&param| self.found.varies[param] = true);
        }
    }

    fn repeat(&mut self, head: Label, init: &[Value], body: &Body) {
        self.pass(head, init);
        for &depth in &self.waiting[head] {
            self.open[depth].lanes_wait = true;
        }
        let before: Vec<bool> = self
            .open
            .iter()
            .map(|construct| construct.lanes_wait)
            .collect();
        self.found.has_divergent_loop |= before.contains(&true);
        self.body(body, Some(head));
        for depth in
            (0..before.len()).filter(|&depth| self.open[depth].lanes_wait && !before[depth])
        {
            self.waiting[head].push(depth);
            self.again = true;
        }
    }

    fn op_varies(&mut self, op: Op) -> bool {
        match op {
            Op::Builtin(builtin) => (self.varying)(builtin),
            Op::Atomic(..) | Op::StoreTexel(_) => true,
            Op::Texel(_) if self.sharing == Sharing::Unrelated => true,
            Op::Collective(collective, _, site) => {
                self.barrier(site);
                collective == Collective::ExclusiveSum
            }
            Op::Load(access)
                if self.sharing == Sharing::Unrelated && self.f.buffer(access.memory).is_some() =>
            {
                true
            }
            Op::Load(access) => {
                let shared = self.f.is_read_only(access.memory)
                    || self.sharing == Sharing::Lockstep
                        && !matches!(
                            self.f.memories[access.memory].kind,
                            MemoryKind::Local { .. }
                        );
                !shared || self.found.varies[access.index]
            }
            _ => op.operands().any(|operand| self.found.varies[operand]),
        }
    }
}
