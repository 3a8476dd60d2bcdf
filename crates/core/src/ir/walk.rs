//! Ways to look through the IR without naming each kind of operation.

use super::*;

impl Op {
    /// The same operation on other operands.
    #[must_use]
    pub fn map_operands(self, mut f: impl FnMut(Value) -> Value) -> Op {
        match self {
            Op::Const(_) | Op::Undef | Op::Param | Op::Builtin(_) => self,
            Op::Unary(op, a) => Op::Unary(op, f(a)),
            Op::Binary(op, a, b) => Op::Binary(op, f(a), f(b)),
            Op::Compare(cmp, a, b) => Op::Compare(cmp, f(a), f(b)),
            Op::Convert(conversion, a) => Op::Convert(conversion, f(a)),
            Op::Select(c, a, b) => Op::Select(f(c), f(a), f(b)),
            Op::Fma(a, b, c) => Op::Fma(f(a), f(b), f(c)),
            Op::Math(function, x, y) => Op::Math(function, f(x), y.map(f)),
            Op::Load(access) => Op::Load(Access {
                index: f(access.index),
                ..access
            }),
            Op::Atomic(op, access) => {
                let access = Access {
                    index: f(access.index),
                    ..access
                };
                let op = match op {
                    AtomicOp::Load => op,
                    AtomicOp::Store(a) => AtomicOp::Store(f(a)),
                    AtomicOp::Swap(a) => AtomicOp::Swap(f(a)),
                    AtomicOp::Update(op, a) => AtomicOp::Update(op, f(a)),
                    AtomicOp::AddNarrow(narrow, a) => AtomicOp::AddNarrow(narrow, f(a)),
                    AtomicOp::CompareExchange { expected, new } => AtomicOp::CompareExchange {
                        expected: f(expected),
                        new: f(new),
                    },
                };
                Op::Atomic(op, access)
            }
            Op::Collective(collective, a, site) => Op::Collective(collective, f(a), site),
            Op::Texel(read) => Op::Texel(TexelRead {
                at: read.at.map(f),
                ..read
            }),
            Op::StoreTexel(write) => Op::StoreTexel(TexelWrite {
                at: write.at.map(&mut f),
                channels: write.channels.map(f),
                ..write
            }),
        }
    }

    pub fn operands(self) -> impl Iterator<Item = Value> {
        let mut found = [Value(0); 7];
        let mut count = 0;
        let _ = self.map_operands(|operand| {
            found[count] = operand;
            count += 1;
            operand
        });
        found.into_iter().take(count)
    }

    pub fn access(self) -> Option<Access> {
        match self {
            Op::Load(access) | Op::Atomic(_, access) => Some(access),
            _ => None,
        }
    }

    /// Whether the result depends only on the operands, so that it may be computed anywhere.
    pub fn is_pure(self) -> bool {
        !matches!(self, Op::Load(_)) && !self.has_effect()
    }

    /// Whether it has to run even if nothing uses the result.
    pub fn has_effect(self) -> bool {
        matches!(
            self,
            Op::Atomic(..) | Op::Collective(..) | Op::StoreTexel(_)
        )
    }
}

impl Jump {
    pub fn target(&self) -> Option<Label> {
        match *self {
            Jump::To(label, _) => Some(label),
            Jump::Unreachable => None,
        }
    }

    pub fn args(&self) -> &[Value] {
        match self {
            Jump::To(_, args) => args,
            Jump::Unreachable => &[],
        }
    }
}

/// An `If` that either leaves through one arm or does nothing.
pub struct Guard<'a> {
    pub condition: Value,
    /// The value of `condition` that takes the arm.
    pub leaves_if: bool,
    pub arm: &'a Body,
}

impl Stmt {
    /// The values that it uses itself, leaving out nested bodies.
    pub fn operands(&self, function: &Function) -> impl Iterator<Item = Value> + use<> {
        let operands: SmallVec<[Value; 4]> = match self {
            Stmt::Let(value) => function.op(*value).operands().collect(),
            Stmt::Store(access, value) => [access.index, *value].into_iter().collect(),
            Stmt::Check { ok, values, .. } => {
                [*ok].into_iter().chain(values.iter().copied()).collect()
            }
            Stmt::Print { values, .. } | Stmt::Loop { init: values, .. } => {
                SmallVec::from_slice(values)
            }
            Stmt::If { condition, .. } => SmallVec::from_slice(&[*condition]),
            Stmt::Declare(_) | Stmt::Barrier(_) | Stmt::Block { .. } => SmallVec::new(),
        };
        operands.into_iter()
    }

    /// Replaces the values that it uses itself. Those of a `Let` are in its operation, and stay.
    pub fn map_operands(&mut self, mut f: impl FnMut(Value) -> Value) {
        let (single, list): (_, &mut [Value]) = match self {
            Stmt::Store(access, value) => (Some(&mut access.index), std::slice::from_mut(value)),
            Stmt::Check { ok, values, .. } => (Some(ok), values),
            Stmt::Print { values, .. } | Stmt::Loop { init: values, .. } => (None, values),
            Stmt::If { condition, .. } => (Some(condition), &mut []),
            Stmt::Let(_) | Stmt::Declare(_) | Stmt::Barrier(_) | Stmt::Block { .. } => {
                (None, &mut [])
            }
        };
        single
            .into_iter()
            .chain(list)
            .for_each(|operand| *operand = f(*operand));
    }

    pub fn bodies(&self) -> impl DoubleEndedIterator<Item = &Body> {
        let (first, second) = match self {
            Stmt::Block { body, .. } | Stmt::Loop { body, .. } => (Some(body), None),
            Stmt::If {
                then, otherwise, ..
            } => (Some(then), Some(otherwise)),
            _ => (None, None),
        };
        first.into_iter().chain(second)
    }

    pub fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Body> {
        let (first, second) = match self {
            Stmt::Block { body, .. } | Stmt::Loop { body, .. } => (Some(body), None),
            Stmt::If {
                then, otherwise, ..
            } => (Some(then), Some(otherwise)),
            _ => (None, None),
        };
        first.into_iter().chain(second)
    }

    /// The label that continues after this construct.
    pub fn label(&self) -> Option<Label> {
        match *self {
            Stmt::Block { label, .. } | Stmt::If { label, .. } | Stmt::Loop { exit: label, .. } => {
                Some(label)
            }
            _ => None,
        }
    }

    /// The operation of a `Let`.
    pub fn op(&self, function: &Function) -> Option<Op> {
        match *self {
            Stmt::Let(value) => Some(function.op(value)),
            _ => None,
        }
    }

    /// What it loads, stores or updates.
    pub fn access(&self, function: &Function) -> Option<Access> {
        match *self {
            Stmt::Store(access, _) => Some(access),
            _ => self.op(function)?.access(),
        }
    }
    /// Whether it is a barrier or a collective.
    pub fn waits(&self, function: &Function) -> bool {
        matches!(self, Stmt::Barrier(_)) || matches!(self.op(function), Some(Op::Collective(..)))
    }

    pub fn guard(&self) -> Option<Guard<'_>> {
        let &Stmt::If {
            condition,
            label,
            ref then,
            ref otherwise,
        } = self
        else {
            return None;
        };
        let idle = |arm: &Body| {
            arm.stmts.is_empty() && arm.end.target() == Some(label) && arm.end.args().is_empty()
        };
        let (leaves_if, arm) = match (idle(then), idle(otherwise)) {
            (false, true) => (true, then),
            (true, false) => (false, otherwise),
            _ => return None,
        };
        (!arm.jumps_to(label)).then_some(Guard {
            condition,
            leaves_if,
            arm,
        })
    }
}

impl Body {
    /// A body that only jumps.
    pub fn jump(label: Label, args: &[Value]) -> Self {
        Self {
            stmts: Vec::new(),
            end: Jump::To(label, Values::from_slice(args)),
        }
    }

    /// Lets `edit` change this body, and then each that it holds.
    pub fn edit(&mut self, edit: &mut impl FnMut(&mut Body)) {
        edit(self);
        self.stmts
            .iter_mut()
            .flat_map(Stmt::bodies_mut)
            .for_each(|body| body.edit(edit));
    }

    /// The number of statements, nested ones included.
    pub fn size(&self) -> usize {
        let mut size = 0;
        self.walk(&mut |_| size += 1);
        size
    }
}

impl Function {
    /// Takes the body out, so that a pass can edit it while it adds to the function's tables.
    pub fn take_body(&mut self) -> Body {
        std::mem::replace(&mut self.body, Body::jump(self.exit, &[]))
    }
    pub fn params(&self, label: Label) -> &[Value] {
        &self.labels[label].params
    }

    pub fn is_read_only(&self, memory: Memory) -> bool {
        match self.memories[memory].kind {
            MemoryKind::Buffer(buffer) => !self.buffers[buffer as usize].writable,
            MemoryKind::Args | MemoryKind::Table(_) => true,
            MemoryKind::Tile { .. } | MemoryKind::Local { .. } => false,
        }
    }

    /// The parameter behind a memory, if it is a buffer.
    pub fn buffer(&self, memory: Memory) -> Option<&BufferParam> {
        match self.memories[memory].kind {
            MemoryKind::Buffer(buffer) => Some(&self.buffers[buffer as usize]),
            _ => None,
        }
    }

    /// Whether the operation gives the same value each time that it gets the same operands.
    pub fn is_repeatable(&self, op: Op) -> bool {
        op.is_pure() || matches!(op, Op::Load(access) if self.is_read_only(access.memory))
    }

    /// Whether the operation has one value throughout a point, and so can be evaluated first of
    /// all.
    pub fn is_input(&self, op: Op) -> bool {
        match op {
            Op::Builtin(_) => true,
            Op::Load(access) if self.memories[access.memory].kind == MemoryKind::Args => {
                // Dead code may hold a load that is out of bounds.
                let end = |index: u64| {
                    index
                        .saturating_mul(access.stride.into())
                        .saturating_add(access.end().into())
                };
                self.constant(access.index)
                    .is_some_and(|index| end(index) <= self.args_size.into())
            }
            _ => false,
        }
    }

    pub fn any(&self, mut test: impl FnMut(&Stmt) -> bool) -> bool {
        self.body.any(&mut test)
    }

    pub fn can_fault(&self) -> bool {
        self.any(|stmt| matches!(stmt, Stmt::Check { .. }))
    }

    pub fn prints(&self) -> bool {
        self.any(|stmt| matches!(stmt, Stmt::Print { .. }))
    }

    /// Whether it evaluates a builtin that passes the test.
    pub fn reads(&self, mut test: impl FnMut(Builtin) -> bool) -> bool {
        self.any(|stmt| matches!(stmt.op(self), Some(Op::Builtin(builtin)) if test(builtin)))
    }

    /// Visits each access, and says whether it is a store or an atomic.
    pub fn walk_accesses(&self, mut visit: impl FnMut(Access, bool)) {
        self.body.walk(&mut |stmt| match *stmt {
            Stmt::Store(access, _) => visit(access, true),
            Stmt::Let(value) => match self.op(value) {
                Op::Load(access) => visit(access, false),
                Op::Atomic(_, access) => visit(access, true),
                _ => {}
            },
            _ => {}
        });
    }
}

impl Access {
    /// An element of a `Local`.
    pub fn local(memory: Memory, index: Value, ty: Type) -> Self {
        Self {
            memory,
            index,
            stride: 1,
            offset: 0,
            ty: Stored::Whole(ty),
            site: None,
        }
    }

    /// Accesses to one address are equal in this form, wherever the source makes them.
    #[must_use]
    pub fn without_site(self) -> Self {
        Self { site: None, ..self }
    }
    /// The offset just past the scalar.
    pub fn end(&self) -> u32 {
        self.offset + self.ty.bytes()
    }
}
