//! Makes IR, with constant folding and scoped value numbering: an operation that is already
//! visible is not made again, and a condition that an enclosing branch has settled is a constant.
//!
//! ```text
//! a = add x, 0                 b = mul x, y
//! b = mul a, y           =>    d = add b, b
//! c = mul y, x
//! d = add b, c
//! ```

use super::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::hash_map::Entry;

/// Appends statements to a function, in program order, and simplifies each operation as it comes.
pub struct Builder {
    pub function: Function,
    /// Each body that is still open, outermost first.
    open: Vec<OpenBody>,
    /// The `Let`s of inputs, which go ahead of everything else.
    prologue: Vec<Stmt>,
    /// The values that are visible here and may stand for an equal operation.
    available: FxHashMap<ValueData, Value>,
    known: FxHashMap<Claim, bool>,
    /// What writable memory holds, for as long as it stays at the version beside the access.
    contents: FxHashMap<Snapshot, Value>,
    /// Some of the labels whose parameters are visible here.
    in_view: FxHashSet<Label>,
    /// What to forget of all those when bodies close.
    learnt: Vec<Learnt>,
}

#[derive(Default)]
struct OpenBody {
    stmts: Vec<Stmt>,
    learnt_before: usize,
}

enum Learnt {
    Value(ValueData),
    Claim(Claim),
    Contents(Snapshot),
    Label(Label),
}

/// A scalar of writable memory, at one version of that memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Snapshot {
    access: Access,
    version: u32,
}

impl Snapshot {
    fn new(access: Access, version: u32) -> Self {
        Self {
            access: access.without_site(),
            version,
        }
    }
}

/// A condition, in a form that it shares with its negation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Claim {
    Compare(Cmp, Value, Value),
    Value(Value),
}

/// A place in the innermost open body.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mark {
    pub stmts: usize,
    learnt: usize,
    values: usize,
}

impl Builder {
    /// Starts a new body for `function`.
    pub fn new(function: Function) -> Self {
        let constants = function
            .values
            .iter()
            .filter(|(_, data)| matches!(data.op, Op::Const(_) | Op::Undef));
        let mut available = FxHashMap::with_capacity_and_hasher(256, Default::default());
        available.extend(constants.map(|(value, &data)| (data, value)));
        Self {
            available,
            function,
            open: vec![OpenBody::default()],
            prologue: Vec::new(),
            known: FxHashMap::default(),
            contents: FxHashMap::default(),
            in_view: FxHashSet::default(),
            learnt: Vec::new(),
        }
    }

    pub fn finish(mut self, end: Jump) -> Function {
        self.function.body = self.close(end);
        self.function
    }

    /// Starts a nested body.
    pub fn open(&mut self) {
        self.open.push(OpenBody {
            stmts: Vec::new(),
            learnt_before: self.learnt.len(),
        });
    }

    /// Ends the innermost body. The caller pushes it as part of a construct, or drops it.
    pub fn close(&mut self, end: Jump) -> Body {
        let OpenBody {
            mut stmts,
            learnt_before,
        } = self.open.pop().expect("a body is open");
        self.forget(learnt_before);
        if self.open.is_empty() {
            stmts.splice(..0, self.prologue.drain(..));
        }
        Body { stmts, end }
    }

    pub fn push(&mut self, stmt: Stmt) {
        self.stmts().push(stmt);
    }

    fn stmts(&mut self) -> &mut Vec<Stmt> {
        &mut self.open.last_mut().expect("a body is open").stmts
    }

    /// A label with parameters of these types.
    pub fn label(&mut self, types: &[Type]) -> Label {
        let params = types
            .iter()
            .map(|&ty| self.emit_verbatim(ty, Op::Param))
            .collect();
        self.function.labels.push(LabelData { params })
    }

    /// A label that takes these arguments.
    pub fn label_like(&mut self, args: &[Value]) -> Label {
        let params = args
            .iter()
            .map(|&arg| self.emit_verbatim(self.function.ty(arg), Op::Param))
            .collect();
        self.function.labels.push(LabelData { params })
    }

    /// A value equal to `op` here. It may be a constant, or a value that exists already.
    pub fn emit(&mut self, ty: Type, op: Op) -> Value {
        match op {
            Op::Const(_) | Op::Undef => self.intern(ValueData { ty, op }, true),
            _ if matches!(op, Op::Param) || op.has_effect() => self.emit_verbatim(ty, op),
            Op::Load(access) if !self.function.is_read_only(access.memory) => {
                self.emit_verbatim(ty, op)
            }
            _ => {
                let op = self.canonical(op);
                self.fold(ty, op).unwrap_or_else(|| {
                    self.intern(ValueData { ty, op }, self.function.is_input(op))
                })
            }
        }
    }

    /// A new value that is made by exactly this operation.
    pub fn emit_verbatim(&mut self, ty: Type, op: Op) -> Value {
        let value = self.function.values.push(ValueData { ty, op });
        if !matches!(op, Op::Const(_) | Op::Undef | Op::Param) {
            self.push(Stmt::Let(value));
        }
        value
    }

    /// The value that `data` has already, or a new one. One that is valid `everywhere` goes in the
    /// prologue, and is never forgotten.
    fn intern(&mut self, data: ValueData, everywhere: bool) -> Value {
        let value = match self.available.entry(data) {
            Entry::Occupied(entry) => return *entry.get(),
            Entry::Vacant(entry) => *entry.insert(self.function.values.push(data)),
        };
        if !everywhere {
            self.learnt.push(Learnt::Value(data));
            self.push(Stmt::Let(value));
        } else if !matches!(data.op, Op::Const(_) | Op::Undef) {
            self.prologue.push(Stmt::Let(value));
        }
        value
    }

    fn forget(&mut self, keep: usize) {
        for learnt in self.learnt.drain(keep..) {
            match learnt {
                Learnt::Value(data) => drop(self.available.remove(&data)),
                Learnt::Claim(claim) => drop(self.known.remove(&claim)),
                Learnt::Label(label) => drop(self.in_view.remove(&label)),
                Learnt::Contents(snapshot) => drop(self.contents.remove(&snapshot)),
            }
        }
    }

    /// How many bodies are open.
    pub(crate) fn depth(&self) -> usize {
        self.open.len()
    }

    pub(crate) fn mark(&mut self) -> Mark {
        Mark {
            stmts: self.stmts().len(),
            learnt: self.learnt.len(),
            values: self.function.values.len(),
        }
    }

    /// Takes back the statements since a mark.
    pub(crate) fn split_off(&mut self, mark: Mark) -> Vec<Stmt> {
        self.forget(mark.learnt);
        self.stmts().split_off(mark.stmts)
    }

    /// Adds statements from a body that was closed.
    pub(crate) fn extend(&mut self, stmts: impl IntoIterator<Item = Stmt>) {
        for stmt in stmts {
            if let Stmt::Let(value) = stmt
                && let data = self.function.values[value]
                && self.function.is_repeatable(data.op)
                && let Entry::Vacant(entry) = self.available.entry(data)
            {
                entry.insert(value);
                self.learnt.push(Learnt::Value(data));
            }
            self.push(stmt);
        }
    }

    /// Whether a value that is visible somewhere after a mark was visible there already.
    pub(crate) fn precedes(&self, value: Value, mark: Mark) -> bool {
        let op = self.function.op(value);
        (value.0 as usize) < mark.values
            || matches!(op, Op::Const(_) | Op::Undef)
            || self.function.is_input(op)
    }

    /// Notes what an access holds, for the rest of the innermost body.
    pub(crate) fn remember(&mut self, access: Access, version: u32, value: Value) {
        let snapshot = Snapshot::new(access, version);
        self.contents.insert(snapshot, value);
        self.learnt.push(Learnt::Contents(snapshot));
    }

    pub(crate) fn recall(&self, access: Access, version: u32) -> Option<Value> {
        self.contents.get(&Snapshot::new(access, version)).copied()
    }

    /// Notes that a construct with this label is in the innermost body.
    pub(crate) fn bring_into_view(&mut self, label: Label) {
        self.in_view.insert(label);
        self.learnt.push(Learnt::Label(label));
    }

    pub(crate) fn is_in_view(&self, label: Label) -> bool {
        self.in_view.contains(&label)
    }

    /// Takes a condition as settled, for the rest of the innermost body.
    pub(crate) fn assume(&mut self, condition: Value, holds: bool) {
        let op = self.function.op(condition);
        if let Op::Unary(UnOp::Not, a) = op {
            return self.assume(a, !holds);
        }
        let (claim, sense) = Self::claim(op).unwrap_or((Claim::Value(condition), true));
        if !self.learn(claim, sense == holds) {
            return;
        }
        match (op, claim) {
            // A true `a & b` and a false `a | b` each settle both operands.
            (Op::Binary(op @ (BinOp::And | BinOp::Or), a, b), _) if (op == BinOp::And) == holds => {
                self.assume(a, holds);
                self.assume(b, holds);
            }
            // `a < b` rules out both `b < a` and `a == b`.
            (_, Claim::Compare(less @ (Cmp::ULt | Cmp::SLt), a, b)) if sense == holds => {
                self.learn(Claim::Compare(less, b, a), false);
                self.learn(Claim::Compare(Cmp::Eq, a.min(b), a.max(b)), false);
            }
            _ => {}
        }
    }

    /// Says whether the claim was not yet settled.
    fn learn(&mut self, claim: Claim, holds: bool) -> bool {
        let Entry::Vacant(entry) = self.known.entry(claim) else {
            return false;
        };
        entry.insert(holds);
        self.learnt.push(Learnt::Claim(claim));
        true
    }

    /// The claim that a comparison makes, or denies if the flag is false.
    fn claim(op: Op) -> Option<(Claim, bool)> {
        Some(match op {
            Op::Compare(cmp @ (Cmp::Eq | Cmp::Ne), a, b) => {
                (Claim::Compare(Cmp::Eq, a.min(b), a.max(b)), cmp == Cmp::Eq)
            }
            Op::Compare(Cmp::ULe, a, b) => (Claim::Compare(Cmp::ULt, b, a), false),
            Op::Compare(Cmp::SLe, a, b) => (Claim::Compare(Cmp::SLt, b, a), false),
            Op::Compare(cmp, a, b) => (Claim::Compare(cmp, a, b), true),
            _ => return None,
        })
    }

    /// The value of a condition, if it is settled here.
    pub(crate) fn truth(&self, condition: Value) -> Option<bool> {
        match self.function.op(condition) {
            Op::Const(bits) => Some(bits != 0),
            _ if self.known.is_empty() => None,
            Op::Unary(UnOp::Not, a) => self.truth(a).map(|holds| !holds),
            op @ Op::Compare(..) => self.truth_of_comparison(op),
            _ => self.known.get(&Claim::Value(condition)).copied(),
        }
    }

    pub(super) fn truth_of_comparison(&self, op: Op) -> Option<bool> {
        let (claim, sense) = Self::claim(op)?;
        self.known.get(&claim).map(|&holds| holds == sense)
    }

    /// The simplest value that equals `value`, given the conditions that are settled here.
    pub(crate) fn resolve(&mut self, mut value: Value) -> Value {
        while let Op::Select(condition, a, b) = self.function.op(value)
            && let Some(holds) = self.truth(condition)
        {
            value = if holds { a } else { b };
        }
        let settled = (self.function.ty(value) == Type::Bool)
            .then(|| self.truth(value))
            .flatten();
        settled.map_or(value, |holds| self.constant(Type::Bool, holds.into()))
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.emit(ty, Op::Undef)
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.unary(UnOp::Not, a)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.emit(ty, Op::Const(bits & ty.mask()))
    }

    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        let bits = match ty {
            Type::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        };
        self.constant(ty, bits)
    }

    pub fn builtin(&mut self, builtin: Builtin) -> Value {
        self.emit(Type::I64, Op::Builtin(builtin))
    }

    /// Whether a cell lies within the grid on one axis, and so is not padding.
    pub fn in_bounds_along(&mut self, axis: u8) -> Value {
        let point = self.builtin(Builtin::Point(axis));
        let size = self.builtin(Builtin::Size(axis));
        self.compare(Cmp::ULt, point, size)
    }

    pub fn unary(&mut self, op: UnOp, a: Value) -> Value {
        self.emit(self.function.ty(a), Op::Unary(op, a))
    }

    pub fn binary(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        self.emit(self.function.ty(a), Op::Binary(op, a, b))
    }

    /// `binary` with a constant on the right.
    pub fn binary_const(&mut self, op: BinOp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.function.ty(a), bits);
        self.binary(op, a, b)
    }

    pub fn math(&mut self, function: MathFn, x: Value, y: Option<Value>) -> Value {
        self.emit(self.function.ty(x), Op::Math(function, x, y))
    }

    pub fn compare(&mut self, cmp: Cmp, a: Value, b: Value) -> Value {
        self.emit(Type::Bool, Op::Compare(cmp, a, b))
    }

    /// `compare` with a constant on the right.
    pub fn compare_const(&mut self, cmp: Cmp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.function.ty(a), bits);
        self.compare(cmp, a, b)
    }

    pub fn convert(&mut self, conversion: Conversion, a: Value, to: Type) -> Value {
        self.emit(to, Op::Convert(conversion, a))
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.emit(self.function.ty(a), Op::Select(condition, a, b))
    }

    pub fn load(&mut self, access: Access) -> Value {
        self.emit(access.ty.value_type(), Op::Load(access))
    }

    /// The `U8` or `U16` at `offset`, from the aligned word that holds it.
    pub fn narrow_field(&mut self, word: Value, offset: u32, ty: Stored) -> Value {
        let shifted = self.binary_const(BinOp::UShr, word, (offset % 4 * 8).into());
        self.binary_const(BinOp::And, shifted, ty.mask())
    }

    /// `if condition { .. }`.
    pub fn when(&mut self, condition: Value, build: impl FnOnce(&mut Self)) {
        let label = self.label(&[]);
        self.open();
        build(self);
        let then = self.close(Jump::To(label, Values::new()));
        self.push(Stmt::If {
            condition,
            label,
            then,
            otherwise: Body::jump(label, &[]),
        });
    }

    /// `if condition { jump }`, after which the current body goes on.
    pub fn jump_if(&mut self, condition: Value, jump: Jump) {
        let label = self.label(&[]);
        let then = Body {
            stmts: Vec::new(),
            end: jump,
        };
        let otherwise = Body::jump(label, &[]);
        self.push(Stmt::If {
            condition,
            label,
            then,
            otherwise,
        });
    }
}
