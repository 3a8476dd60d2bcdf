//! Constant folding, value numbering, store-to-load forwarding and the simplification of control
//! flow, in one walk. It rebuilds a function through the builder, which folds each operation and
//! shares equal ones.
//!
//! ```text
//! block {
//!     y[i] = a * 1                     y[i] = a
//!     if 2 < 1 { break }         =>    z[i] = a
//! }
//! z[i] = y[i]
//! ```
//!
//! The statements of a block go straight into the enclosing body. Only if a jump leaves early does
//! the part from that jump on become a construct again. This file has the walk, and each of its
//! modules has one family of rules.

mod batches;
mod branches;
mod duplicates;
mod loops;

use crate::{
    analysis::{Sharing, Uniformity},
    ir::*,
};
use cranelift_entity::{PrimaryMap, SecondaryMap, packed_option::ReservedValue};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Also says whether it has made a change that another round can build on.
pub fn simplify(function: Function) -> (Function, bool) {
    rebuild(function, loops::MAX_GROWTH, None)
}

/// Simplifies without making anything longer.
pub fn tidy(function: Function) -> Function {
    let (function, _) = rebuild(function, 0, None);
    function
}

/// Tidies, and lets small counted loops run their turns in batches.
pub fn batch_turns(function: Function) -> Function {
    let uniformity = Uniformity::new(&function, Sharing::Lockstep, Builtin::varies_in_tile);
    let (mut function, _) = rebuild(function, 0, Some(uniformity));
    if function.any(|stmt| matches!(stmt, Stmt::Loop { .. })) {
        function = batches::share_terms(function);
    }
    function
}

fn rebuild(mut old: Function, room: usize, batches: Option<Uniformity>) -> (Function, bool) {
    // Values and labels are made afresh, which also drops the dead ones. The rest carries over.
    let mut new = Function::new(old.name.clone());
    new.cooperative = old.cooperative;
    new.fast_math = old.fast_math;
    new.zeroes_tiles = old.zeroes_tiles;
    new.args_size = old.args_size;
    new.buffers = old.buffers.clone();
    new.args = std::mem::take(&mut old.args);
    new.memories = old.memories.clone();
    new.sites = std::mem::take(&mut old.sites);
    new.values = PrimaryMap::with_capacity(old.values.len());
    let mut simplifier = Simplifier {
        old: &old,
        b: Builder::new(new),
        values: SecondaryMap::with_default(Value::reserved_value()),
        targets: Vec::new(),
        positions: SecondaryMap::new(),
        starts: Vec::new(),
        versions: Versions::default(),
        branches: FxHashMap::default(),
        room,
        batches,
        progressed: false,
    };
    let end = simplifier.inline(&old.body);
    (simplifier.b.finish(end), simplifier.progressed)
}

struct Simplifier<'a> {
    old: &'a Function,
    b: Builder,
    /// What stands for each old value. Unrolling and threading visit statements again, and
    /// overwrite it.
    values: SecondaryMap<Value, Value>,
    /// The enclosing constructs of the old function, outermost first.
    targets: Vec<Construct<'a>>,
    /// Where each old label is in `targets`. The function's exit and loops' heads are not there.
    positions: SecondaryMap<Label, Option<usize>>,
    /// For each open body but the innermost, where the construct that is being built starts.
    starts: Vec<Mark>,
    versions: Versions,
    /// The label of the latest pure branch of each form.
    branches: FxHashMap<duplicates::PureBranch, Label>,
    /// How many more statements unrolling may add.
    room: usize,
    /// What varies in the old function, if its loops are to run in batches.
    batches: Option<Uniformity>,
    /// Whether it has made a change that another round can build on.
    progressed: bool,
}

/// Tells apart the states of each writable memory. A version is never used again once it has
/// passed.
#[derive(Default)]
struct Versions {
    latest: u32,
    of_all: u32,
    of_memory: SecondaryMap<Memory, u32>,
}

impl Versions {
    fn get(&self, memory: Memory) -> u32 {
        self.of_all.max(self.of_memory[memory])
    }

    fn change(&mut self, memory: Memory) -> u32 {
        self.latest += 1;
        self.of_memory[memory] = self.latest;
        self.latest
    }

    fn change_all(&mut self) {
        self.latest += 1;
        self.of_all = self.latest;
    }
}

/// What follows a construct in its old body.
#[derive(Clone, Copy)]
struct Rest<'a> {
    stmts: &'a [Stmt],
    end: &'a Jump,
}

/// An enclosing construct of the old function, and what the jumps to its label have come to so far.
struct Construct<'a> {
    /// The builder's depth at the construct.
    depth: usize,
    rest: Rest<'a>,
    /// Whether cells wait for each other inside the construct.
    waits: bool,
    /// Made by the first jump.
    label: Option<Label>,
    /// The statement at `depth` that holds the first jump.
    start: Option<Mark>,
    jumps: usize,
    /// For each parameter, the argument of all the jumps, if they agree.
    agreed: SmallVec<[Option<Value>; 4]>,
}

/// What happens after a construct.
enum Sequel {
    /// The body goes on, with these results.
    Continues(Values),
    /// The body ends.
    Ends(Jump),
}

impl<'a> Simplifier<'a> {
    /// What stands for an old value here. A constant has no `Let`, so it is made at its first use.
    fn value(&mut self, old: Value) -> Value {
        match self.old.values[old] {
            ValueData {
                ty,
                op: op @ (Op::Const(_) | Op::Undef),
            } if self.values[old].is_reserved_value() => {
                self.values[old] = self.b.emit(ty, op);
                self.values[old]
            }
            _ => self.b.resolve(self.values[old]),
        }
    }

    fn all(&mut self, old: &[Value]) -> Values {
        old.iter().map(|&value| self.value(value)).collect()
    }

    /// Lets these values stand for the parameters of an old label.
    fn bind(&mut self, label: Label, values: &[Value]) {
        for (&param, &value) in self.old.params(label).iter().zip(values) {
            self.values[param] = value;
        }
    }

    /// Builds an old `Let`.
    fn define(&mut self, old: Value) {
        let ValueData { ty, op } = self.old.values[old];
        let op = op.map_operands(|operand| self.value(operand));
        self.values[old] = match op {
            // Until the memory changes, a load gives what was last stored or loaded there.
            Op::Load(access) if !self.old.is_read_only(access.memory) => {
                let version = self.versions.get(access.memory);
                self.b.recall(access, version).unwrap_or_else(|| {
                    let loaded = self.b.load(access);
                    self.b.remember(access, version, loaded);
                    loaded
                })
            }
            _ => self.b.emit(ty, op),
        };
        if op.has_effect() {
            self.versions.change_all();
        }
    }

    /// Adds a body's statements to the open one, and gives the jump that ends them.
    fn inline(&mut self, body: &'a Body) -> Jump {
        self.statements(body)
            .unwrap_or_else(|| self.jump(&body.end))
    }

    /// Builds a body of the construct that begins at `start`.
    fn nested(&mut self, start: Mark, build: impl FnOnce(&mut Self) -> Jump) -> Body {
        self.starts.push(start);
        self.b.open();
        let end = build(self);
        self.starts.pop();
        self.b.close(end)
    }

    /// Gives a jump if control does not get to the body's own.
    fn statements(&mut self, body: &'a Body) -> Option<Jump> {
        for (at, stmt) in body.stmts.iter().enumerate() {
            if let Stmt::Let(value) = *stmt {
                self.define(value);
            } else if let Some(label) = stmt.label() {
                self.positions[label] = Some(self.targets.len());
                let depth = self.b.depth();
                let rest = Rest {
                    stmts: &body.stmts[at + 1..],
                    end: &body.end,
                };
                let waits = self.old.cooperative
                    && stmt
                        .bodies()
                        .any(|body| body.any(&mut |it| it.waits(self.old)));
                self.targets.push(Construct {
                    depth,
                    rest,
                    waits,
                    label: None,
                    start: None,
                    jumps: 0,
                    agreed: SmallVec::new(),
                });
                match self.construct(stmt) {
                    Sequel::Continues(results) => self.bind(label, &results),
                    Sequel::Ends(jump) => return Some(jump),
                }
            } else {
                let mut stmt = stmt.clone();
                stmt.map_operands(|operand| self.value(operand));
                if !self.effect(stmt) {
                    return Some(Jump::Unreachable);
                }
            }
        }
        None
    }

    /// Says whether control goes on.
    fn effect(&mut self, stmt: Stmt) -> bool {
        match stmt {
            Stmt::Check { ok, .. } => {
                let passes = self.b.truth(ok);
                if passes != Some(true) {
                    self.b.push(stmt);
                    self.b.assume(ok, true);
                }
                return passes != Some(false);
            }
            // What the memory holds already is as good as any undefined value.
            Stmt::Store(_, value) if self.b.function.op(value) == Op::Undef => {}
            Stmt::Store(access, mut value) => {
                // A narrow store drops the high bits itself, but a later load must not see them.
                let unmasked = self.b.function.unmasked(value, access.ty.mask());
                self.b.push(Stmt::Store(access, unmasked));
                if access.ty.bytes() < 4 {
                    value = self.b.binary_const(BinOp::And, value, access.ty.mask());
                }
                self.b
                    .remember(access, self.versions.change(access.memory), value);
            }
            Stmt::Declare(memory) => {
                self.versions.change(memory);
                self.b.push(stmt);
            }
            _ => {
                self.versions.change_all();
                self.b.push(stmt);
            }
        }
        true
    }

    /// Builds the construct of the innermost target, and pops that.
    fn construct(&mut self, stmt: &'a Stmt) -> Sequel {
        match stmt {
            Stmt::Block { body, .. } => self.block(body),
            Stmt::If {
                condition,
                label,
                then,
                otherwise,
            } => self.branch(*condition, *label, [then, otherwise]),
            Stmt::Loop {
                head, init, body, ..
            } => self.repeat(*head, init, body),
            _ => unreachable!("only constructs have labels"),
        }
    }

    fn block(&mut self, body: &'a Body) -> Sequel {
        let end = self.inline(body);
        self.finish_block(end)
    }

    /// Builds an old jump, and counts it at its target.
    fn jump(&mut self, old: &Jump) -> Jump {
        let Jump::To(old_label, args) = old else {
            return Jump::Unreachable;
        };
        let args = self.all(args);
        let Some(position) = self.positions[*old_label] else {
            return Jump::To(self.b.function.exit, args);
        };
        if let Some(jump) = self.thread(*old_label, &args) {
            return jump;
        }
        let target = &mut self.targets[position];
        if target.jumps == 0 {
            // The label's parameters come after the start, as the construct is what defines them.
            target.start = match self.starts.get(target.depth - 1) {
                Some(&enclosing) => Some(enclosing),
                None => Some(self.b.mark()),
            };
            target.label = Some(self.b.label_like(&args));
            target.agreed = args.iter().copied().map(Some).collect();
        }
        target.jumps += 1;
        let is_undef = |value| self.b.function.op(value) == Op::Undef;
        for (agreed, &arg) in target.agreed.iter_mut().zip(&args) {
            // An undefined value agrees with any.
            *agreed = match *agreed {
                Some(old) if is_undef(old) => Some(arg),
                Some(old) if old == arg || is_undef(arg) => Some(old),
                _ => None,
            };
        }
        Jump::To(target.label.expect("the first jump made it"), args)
    }

    fn pop_target(&mut self) -> Construct<'a> {
        self.targets.pop().expect("a construct is open")
    }

    /// The results of a construct, where those that all jumps agree on need no parameter.
    fn results(&self, target: &Construct<'_>, params: &[Value]) -> Sequel {
        let is_visible = |&value: &Value| {
            target
                .start
                .is_some_and(|start| self.b.precedes(value, start))
        };
        let results = target.agreed.iter().zip(params);
        Sequel::Continues(
            results
                .map(|(agreed, &param)| agreed.filter(is_visible).unwrap_or(param))
                .collect(),
        )
    }
}
