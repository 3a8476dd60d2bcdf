//! Where values live: which of them cross each barrier, and how many are alive at once.
//!
//! Statements are numbered in the order of the text, from 1. Those numbers are *positions*.

use crate::vectorise::rewrite::Divisions;
use ambidex_core::{
    analysis::Uniformity,
    ir::{BinOp, Body, Conversion, Function, Label, Memory, MemoryKind, Op, Stmt, Value},
};
use cranelift_entity::SecondaryMap;
use std::ops::Range;

/// The longest chain of operations that is repeated rather than kept in memory.
const MAX_REPEATED: u8 = 12;

/// One step from a body to a statement in it, and into that statement's `arm`th body.
#[derive(Clone, Copy)]
pub struct PathStep {
    pub stmt: usize,
    pub arm: usize,
}

pub struct Barrier {
    /// The statement, to know it by.
    pub address: *const Stmt,
    pub path: Vec<PathStep>,
    /// The result, if it is a collective.
    pub collective: Option<Value>,
    /// What is needed afterwards and cannot be made again.
    pub kept: Vec<Value>,
    position: u32,
}

/// From a definition to the last use, in statements. A use in a loop lasts to the end of that loop.
#[derive(Clone, Copy, Default)]
pub struct LiveRange {
    pub start: u32,
    pub end: u32,
}

pub struct LoopExtent {
    pub positions: Range<u32>,
    /// How many loops enclose it.
    pub depth: usize,
}

#[derive(Default)]
pub struct Liveness {
    pub ranges: SecondaryMap<Value, LiveRange>,
    pub barriers: Vec<Barrier>,
    /// In the order of their ends.
    pub loops: Vec<LoopExtent>,
    /// The last position.
    pub len: u32,
    /// Where each construct begins.
    starts: SecondaryMap<Label, u32>,
    /// For a value that follows cheaply from the cell's place and uniform values, the length of
    /// that chain.
    chains: SecondaryMap<Value, u8>,
    /// Whether a local array holds something across a barrier.
    lasting: SecondaryMap<Memory, bool>,
    read: SecondaryMap<Memory, bool>,
    /// Whether a value matters even if no check fails.
    matters: SecondaryMap<Value, bool>,
}

impl Liveness {
    pub fn new(f: &Function, uniformity: &Uniformity, divisions: &Divisions) -> Self {
        let mut numbering = Numbering {
            f,
            uniformity,
            divisions,
            result: Liveness::default(),
            path: Vec::new(),
            open: Vec::new(),
            locals: SecondaryMap::new(),
        };
        numbering.body(&f.body);
        let mut result = numbering.result;
        result.find_what_matters(f, &f.body);
        result.find_what_is_kept();
        result
    }

    fn find_what_is_kept(&mut self) {
        for (value, range) in self.ranges.iter() {
            if self.is_repeatable(value) || !self.has_definition(value) {
                continue;
            }
            let first = self
                .barriers
                .partition_point(|it| it.position <= range.start);
            let later = self.barriers[first..].iter_mut();
            for barrier in later.take_while(|it| it.position < range.end) {
                barrier.kept.push(value);
            }
        }
    }

    /// Goes backwards, so that each value's users are seen before it.
    fn find_what_matters(&mut self, f: &Function, body: &Body) {
        body.end
            .args()
            .iter()
            .for_each(|&arg| self.matters[arg] = true);
        for stmt in body.stmts.iter().rev() {
            stmt.bodies()
                .for_each(|body| self.find_what_matters(f, body));
            match *stmt {
                Stmt::Check { ok, .. } => self.matters[ok] = true,
                Stmt::Let(value) if f.op(value).is_pure() && !self.matters[value] => {}
                _ => {
                    stmt.operands(f)
                        .for_each(|operand| self.matters[operand] = true);
                    if let Stmt::Let(value) = *stmt {
                        self.matters[value] = true;
                    }
                }
            }
        }
    }

    /// Whether the value is needed only for the message of a fault, and can be made then.
    pub fn is_only_reported(&self, value: Value) -> bool {
        !self.matters[value]
    }

    /// Whether the value is defined before the label's construct.
    pub fn precedes(&self, value: Value, label: Label) -> bool {
        self.ranges[value].start < self.starts[label]
    }

    /// Constants have none, and nor do the steps of a division.
    pub fn has_definition(&self, value: Value) -> bool {
        self.ranges[value].start > 0
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.ranges[value].end > 0
    }

    /// Whether the value is made again after a barrier (rematerialised), which keeps an index
    /// consecutive.
    pub fn is_repeatable(&self, value: Value) -> bool {
        self.chains[value] > 0
    }

    pub fn is_read(&self, memory: Memory) -> bool {
        self.read[memory]
    }

    pub fn crosses_barrier(&self, local: Memory) -> bool {
        self.lasting[local]
    }
}

struct EnclosingLoop {
    start: u32,
    /// What is defined just outside the loop and used inside it.
    values: Vec<Value>,
    locals: Vec<Memory>,
}

struct Numbering<'a> {
    f: &'a Function,
    uniformity: &'a Uniformity,
    divisions: &'a Divisions,
    result: Liveness,
    path: Vec<PathStep>,
    open: Vec<EnclosingLoop>,
    /// Where each local array was last declared.
    locals: SecondaryMap<Memory, u32>,
}

impl Numbering<'_> {
    fn advance(&mut self) -> u32 {
        self.result.len += 1;
        self.result.len
    }

    fn outermost_loop_after(&mut self, position: u32) -> Option<&mut EnclosingLoop> {
        self.open.iter_mut().find(|open| open.start > position)
    }

    fn define(&mut self, values: &[Value]) {
        let position = self.advance();
        for &value in values {
            self.result.ranges[value].start = position;
        }
    }

    fn use_value(&mut self, value: Value) {
        let range = &mut self.result.ranges[value];
        if std::mem::replace(&mut range.end, self.result.len) == self.result.len {
            return;
        }
        let start = range.start;
        // A later turn needs it too, so it is used once more at the end of the loop.
        if let Some(open) = self.outermost_loop_after(start) {
            open.values.push(value);
        }
        // If it is made again here, what it is made from must last until here.
        if self.f.cooperative && self.result.is_repeatable(value) {
            self.use_operands(value);
        }
    }

    fn use_operands(&mut self, value: Value) {
        let f = self.f;
        f.op(value).operands().for_each(|it| self.use_value(it));
        if let Some(division) = self.divisions.get(&value) {
            for &step in &division.steps {
                f.op(step).operands().for_each(|it| self.use_value(it));
            }
            self.use_value(division.result);
        }
    }

    fn use_memory(&mut self, memory: Memory) {
        if matches!(self.f.memories[memory].kind, MemoryKind::Local { .. }) {
            let declared = self.locals[memory];
            self.result.lasting[memory] |= self
                .result
                .barriers
                .last()
                .is_some_and(|last| last.position > declared);
            if let Some(open) = self.outermost_loop_after(declared) {
                open.locals.push(memory);
            }
        }
    }

    /// How many operations it takes to make the value again, if that is better than keeping it.
    fn chain(&self, value: Value) -> Option<u8> {
        let op = self.f.op(value);
        let is_cheap = match op {
            Op::Builtin(_) => return Some(1),
            Op::Load(access) if self.f.memories[access.memory].kind == MemoryKind::Args => {
                return self.f.constant(access.index).map(|_| 1);
            }
            Op::Convert(conversion, _) => {
                matches!(
                    conversion,
                    Conversion::ZeroExtend | Conversion::SignExtend | Conversion::Truncate
                )
            }
            Op::Binary(BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem, _, divisor) => {
                self.f.constant(divisor).is_some()
            }
            Op::Unary(..) | Op::Binary(..) | Op::Compare(..) | Op::Select(..) => {
                !self.f.ty(value).is_float()
            }
            _ => false,
        };
        // A varying value may lean on uniform ones that are kept. A uniform one is better kept
        // itself.
        let may_be_kept =
            |operand| self.uniformity.varies(value) && !self.uniformity.varies(operand);
        let mut longest = 0;
        for operand in op.operands() {
            let is_free =
                matches!(self.f.op(operand), Op::Const(_) | Op::Undef) || may_be_kept(operand);
            if is_free {
                continue;
            }
            if !self.result.is_repeatable(operand) {
                return None;
            }
            longest = longest.max(self.result.chains[operand]);
        }
        (is_cheap && longest < MAX_REPEATED).then_some(longest + 1)
    }

    fn barrier(&mut self, stmt: &Stmt, collective: Option<Value>) {
        let position = self.advance();
        self.result.barriers.push(Barrier {
            address: stmt,
            path: self.path.clone(),
            collective,
            kept: Vec::new(),
            position,
        });
    }

    fn body(&mut self, body: &Body) {
        for (index, stmt) in body.stmts.iter().enumerate() {
            self.path.push(PathStep {
                stmt: index,
                arm: 0,
            });
            self.stmt(stmt);
            self.path.pop();
        }
        self.advance();
        body.end.args().iter().for_each(|&arg| self.use_value(arg));
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let position = self.advance();
        stmt.operands(self.f)
            .for_each(|operand| self.use_value(operand));
        match stmt {
            &Stmt::Let(value) => {
                self.use_operands(value);
                match self.f.op(value) {
                    Op::Load(access) | Op::Atomic(_, access) => {
                        self.result.read[access.memory] = true;
                        self.use_memory(access.memory);
                    }
                    Op::Collective(..) => self.barrier(stmt, Some(value)),
                    _ => {}
                }
                self.define(&[value]);
                self.result.chains[value] = self.chain(value).unwrap_or(0);
            }
            &Stmt::Declare(memory) => self.locals[memory] = self.result.len,
            Stmt::Store(access, _) => self.use_memory(access.memory),
            Stmt::Check { .. } | Stmt::Print { .. } => {}
            Stmt::Barrier(_) => self.barrier(stmt, None),
            Stmt::Block { body, .. } => self.body(body),
            Stmt::If {
                then, otherwise, ..
            } => {
                self.body(then);
                self.path.last_mut().expect("the statement has a step").arm = 1;
                self.body(otherwise);
            }
            Stmt::Loop { head, body, .. } => {
                let start = self.advance();
                self.open.push(EnclosingLoop {
                    start,
                    values: Vec::new(),
                    locals: Vec::new(),
                });
                self.define(self.f.params(*head));
                self.body(body);
                let open = self.open.pop().expect("the loop is open");
                self.advance();
                open.values
                    .into_iter()
                    .for_each(|value| self.use_value(value));
                open.locals
                    .into_iter()
                    .for_each(|memory| self.use_memory(memory));
                self.result.loops.push(LoopExtent {
                    positions: start..self.result.len,
                    depth: self.open.len(),
                });
            }
        }
        if let Some(label) = stmt.label() {
            self.result.starts[label] = position;
            self.define(self.f.params(label));
        }
    }
}
