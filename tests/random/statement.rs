//! Random control flow, stores, atomics, prints and barriers.

use crate::program::{COUNTERS, DATA, Generator, OWN, SCATTER, SHARED_COUNTERS, SLOTS};
use ambidex_core::ir::{BinOp::*, *};

impl Generator {
    pub fn statement(&mut self, depth: u32) {
        self.fuel -= 1;
        match self
            .random
            .u8(..if depth == 0 || self.fuel < 0 { 12 } else { 22 })
        {
            0..=3 => {
                let local = self.pick(&self.locals.clone());
                let access = self.element_of(local);
                let value = self.value(access.ty.value_type(), 3);
                self.update(access, value);
            }
            4 => self.declare(),
            5 | 7 | 9 if let Some(op) = self.style.tally.filter(|_| self.style.scatters) => {
                self.in_bounds(|this| this.update_tally(op))
            }
            5 => {
                let ty = self.any_type();
                let value = self.value(ty, 3);
                self.values.push(value);
            }
            6 | 7 => self.in_bounds(Self::own_element),
            8 => self.in_bounds(Self::scatter),
            9 if self.style.scatters && self.one_in(8) => self.print(),
            9 if self.style.scatters
                && self.style.any_floats
                && !self.style.wide_atomics
                && self.one_in(4) =>
            {
                self.in_bounds(Self::float_atomics)
            }
            9 if self.style.scatters => self.in_bounds(Self::atomic),
            9 => self.in_bounds(Self::own_element),
            10 if self.one_in(3) => self.neighbours(),
            10 if self.one_in(2) && self.loops < 3 => self.row(),
            10 => self.guarded_load(),
            11 if self.style.reckless && self.one_in(3) => self.assertion(),
            11 | 12 if !self.labels.is_empty() => {
                let condition = self.value(Type::Bool, 2);
                let jump = self.early_jump();
                self.b.jump_if(condition, jump);
            }
            11 => {}
            12..=16 => self.branch(depth - 1),
            17 => {
                let label = self.label();
                let body = self.arm(label, depth - 1);
                self.finish(Stmt::Block { label, body });
            }
            18 if self.loops < 3 => self.inclusive_range(depth - 1),
            _ if self.loops < 3 => self.repeat(depth - 1),
            _ => {}
        }
    }

    /// Mixes a value into what is there, so that it shows in the result whatever comes later.
    fn update(&mut self, access: Access, mut value: Value) {
        let ty = self.ty(value);
        if !self.one_in(4) {
            let old = self.emit(ty, Op::Load(access));
            let op = if ty.is_float() {
                FAdd
            } else if ty == Type::Bool {
                Xor
            } else {
                Add
            };
            value = self.binary(op, old, value);
        }
        self.b.push(Stmt::Store(access, value));
    }

    /// Makes an integer show in the result.
    fn keep(&mut self, value: Value) {
        let index = self.constant(Type::I64, 0);
        let bits = self.observe(value);
        self.update(Access::local(self.locals[0], index, Type::I64), bits);
        self.values.push(value);
    }

    /// The first local is an `I64`.
    pub fn declare(&mut self) {
        let ty = if self.locals.is_empty() {
            Type::I64
        } else {
            self.any_type()
        };
        let len = self.pick(&[1, 1, 1, 1, 1, 2, 4, 5, 9, 70]);
        let local = self.b.function.memories.push(MemoryData {
            name: "local".into(),
            kind: MemoryKind::Local { ty, len },
        });
        let first = self.value(ty, 1);
        let start = self.constant(Type::I64, 0);
        let end = self.constant(Type::I64, len.into());
        self.b.push(Stmt::Declare(local));
        if len == 1 {
            self.b
                .push(Stmt::Store(Access::local(local, start, ty), first));
        } else {
            self.count(start, end, |this, index| {
                let offset = (ty != Type::Bool).then(|| this.resize(index, ty));
                let value = offset.map_or(first, |offset| {
                    this.binary(if ty.is_float() { FAdd } else { Add }, first, offset)
                });
                this.b
                    .push(Stmt::Store(Access::local(local, index, ty), value));
            });
        }
        self.locals.push(local);
    }

    /// A plain loop over a range, which nothing leaves early.
    fn count(&mut self, start: Value, end: Value, build: impl FnOnce(&mut Self, Value)) {
        let head = self.b.label(&[Type::I64]);
        let exit = self.b.label(&[]);
        let index = self.b.function.params(head)[0];
        let body = self.body(|this| {
            let done = this.compare(Cmp::ULe, end, index);
            this.b.jump_if(done, Jump::To(exit, Values::new()));
            build(this, index);
            Jump::To(
                head,
                Values::from_slice(&[this.binary_const(Add, index, 1)]),
            )
        });
        self.b.push(Stmt::Loop {
            head,
            init: Values::from_slice(&[start]),
            exit,
            body,
        });
    }

    fn read_or_write(&mut self, buffer: usize, index: Value) {
        let BufferParam {
            element_size,
            writable,
            ..
        } = self.b.function.buffers[buffer];
        let access = self.field(self.buffers[buffer], index, element_size);
        let ty = access.ty.value_type();
        if writable && !self.one_in(3) {
            let value = self.value(ty, 2);
            if self.random.bool() {
                self.update(access, value)
            } else {
                self.b.push(Stmt::Store(access, value))
            }
        } else {
            let value = self.emit(ty, Op::Load(access));
            self.keep(value);
        }
    }

    fn own_element(&mut self) {
        let slot = self.builtin(Builtin::Slot);
        (0..self.random.u8(1..4)).for_each(|_| self.read_or_write(OWN, slot));
    }

    /// Each point has slots of its own, side by side or a whole grid apart.
    fn scatter(&mut self) {
        let point = self.builtin(Builtin::Index);
        let slots = self.constant(Type::I64, SLOTS);
        let slot = self.index_below(slots);
        let len = self.builtin(Builtin::Len(SCATTER as u32));
        let (major, width, minor) = match self.style.rank {
            1 => (slot, self.binary_const(UDiv, len, SLOTS), point),
            _ => (point, slots, slot),
        };
        let start = self.binary(Mul, major, width);
        let index = self.binary(Add, start, minor);
        let ok = self.compare(Cmp::ULt, index, len);
        self.check(ok, &[index, len]);
        self.read_or_write(SCATTER, index);
    }

    fn atomic(&mut self) {
        const COMMUTATIVE: [BinOp; 8] = [Add, And, Or, Xor, UMin, UMax, SMin, SMax];
        let ty = self.style.counter_type();
        let value = self.value(ty, 2);
        let which = self.random.usize(..COMMUTATIVE.len());
        let at = |this: &mut Self, index| {
            this.access(
                this.buffers[COUNTERS],
                index,
                ty.bits() / 8,
                0,
                Stored::Whole(ty),
            )
        };
        if self.random.bool() {
            // A shared counter gets one kind of update, so that the order does not matter.
            let two = self.constant(Type::I64, 2);
            let index = self.index_below(two);
            let index = self.binary_const(Add, index, 2 * which as u64);
            let access = at(self, index);
            self.emit(
                ty,
                Op::Atomic(AtomicOp::Update(COMMUTATIVE[which], value), access),
            );
            return;
        }
        let point = self.builtin(Builtin::Index);
        let index = self.binary_const(Add, point, SHARED_COUNTERS);
        let access = at(self, index);
        let expected = if self.random.bool() {
            self.emit(ty, Op::Atomic(AtomicOp::Load, access))
        } else {
            value
        };
        let exchange = AtomicOp::CompareExchange {
            expected,
            new: value,
        };
        let updates = [
            AtomicOp::Update(COMMUTATIVE[which], value),
            AtomicOp::Update(Sub, value),
        ];
        let op = self.pick(&[
            AtomicOp::Store(value),
            AtomicOp::Swap(value),
            exchange,
            updates[0],
            updates[1],
        ]);
        let old = self.emit(ty, Op::Atomic(op, access));
        if op != AtomicOp::Store(value) {
            self.keep(old);
        }
    }

    /// Of a few numbers that lie near each other. Floats are so small and whole that no order of
    /// additions rounds.
    fn update_tally(&mut self, op: BinOp) {
        const REACH: u64 = 7;
        let ty = self.style.counter_type();
        let len = self.builtin(Builtin::Len(COUNTERS as u32));
        let room = self.binary_const(Sub, len, REACH);
        let first = match self.random.u8(..5) {
            0 => {
                let index = self.random.u64(..3);
                self.constant(Type::I64, index)
            }
            1 => self.binary_const(Sub, room, 1),
            2 => {
                // Neighbours come in runs.
                let point = self.builtin(Builtin::Index);
                let run = self.random.u64(2..40);
                self.binary_const(UDiv, point, run)
            }
            _ => self.index_below(room),
        };
        let is_dense = self.random.bool();
        for term in 0..self.random.u64(1..=REACH) {
            let step = if is_dense {
                term
            } else {
                self.random.u64(..=REACH)
            };
            let index = self.binary_const(Add, first, step);
            let amount = if ty.is_float() {
                let integer = self.value(Type::I32, 1);
                let small = self.binary_const(And, integer, 7);
                let centred = self.binary_const(Sub, small, 3);
                self.convert(Conversion::SignedToFloat, centred, ty)
            } else {
                self.value(ty, 1)
            };
            let access = self.access(
                self.buffers[COUNTERS],
                index,
                ty.bits() / 8,
                0,
                Stored::Whole(ty),
            );
            self.emit(ty, Op::Atomic(AtomicOp::Update(op, amount), access));
        }
    }

    /// On the point's own counter, which is given a number first.
    fn float_atomics(&mut self) {
        let ty = Type::F32;
        let point = self.builtin(Builtin::Index);
        let index = self.binary_const(Add, point, SHARED_COUNTERS);
        let access = self.access(
            self.buffers[COUNTERS],
            index,
            ty.bits() / 8,
            0,
            Stored::Whole(ty),
        );
        let [first, amount, last] = [(); 3].map(|()| self.small_float(ty, 1));
        self.emit(ty, Op::Atomic(AtomicOp::Store(first), access));
        for op in [AtomicOp::Update(FAdd, amount), AtomicOp::Swap(last)] {
            let old = self.emit(ty, Op::Atomic(op, access));
            self.keep(old);
        }
    }

    /// A load that a branch keeps in bounds, or in a reckless program nearly does.
    fn guarded_load(&mut self) {
        let index = self.index(2);
        let len = self.builtin(Builtin::Len(DATA as u32));
        let cmp = if self.style.reckless {
            self.pick(&[Cmp::ULt, Cmp::ULe, Cmp::SLt])
        } else {
            Cmp::ULt
        };
        let fits = self.compare(cmp, index, len);
        self.when(fits, |this| this.checked_read(index, len));
    }

    fn checked_read(&mut self, index: Value, len: Value) {
        let ok = self.compare(Cmp::ULt, index, len);
        self.check(ok, &[index, len]);
        self.read_or_write(DATA, index);
    }

    /// Fields of elements that lie side by side, each with its own check.
    fn neighbours(&mut self) {
        let len = self.builtin(Builtin::Len(DATA as u32));
        let reach = self.random.u64(..4);
        let first = self.index_below(len);
        let last = self.binary_const(
            Add,
            first,
            reach - u64::from(self.style.reckless && reach > 0),
        );
        let fits = self.compare(Cmp::ULt, last, len);
        self.when(fits, |this| {
            for _ in 0..this.random.u8(2..6) {
                let distance = this.random.u64(..=reach);
                let index = this.binary_const(Add, first, distance);
                this.checked_read(index, len);
            }
        });
    }

    /// A walk along a row that starts anywhere, and stops at the end of the buffer.
    fn row(&mut self) {
        let len = self.builtin(Builtin::Len(DATA as u32));
        let zero = self.constant(Type::I64, 0);
        let turns = self.index(1);
        let first = self.index_below(len);
        let turns = self.binary_const(URem, turns, 21);
        let left = self.binary(Sub, len, first);
        let skipped = self.small_argument();
        let start = self.pick(&[zero, skipped]);
        let end = self.binary(UMin, turns, left);
        self.count(start, end, |this, counter| {
            let index = this.binary(Add, first, counter);
            this.checked_read(index, len);
        });
    }

    /// It is compiled but all but never reached, which keeps a test quiet.
    fn print(&mut self) {
        let loaded = self.load(Type::I32);
        let unlikely = self.constant(Type::I32, 0x5eed_1e55);
        let is_reached = self.compare(Cmp::Eq, loaded, unlikely);
        self.when(is_reached, |this| {
            let types: Vec<_> = (0..this.random.u8(..6)).map(|_| this.any_type()).collect();
            let values = types.into_iter().map(|ty| this.value(ty, 1)).collect();
            let site = this.site();
            this.b.push(Stmt::Print { site, values });
        });
    }

    fn assertion(&mut self) {
        let a = self.value(Type::Bool, 1);
        let b = self.value(Type::Bool, 1);
        let fails = self.binary(And, a, b);
        let label = self.b.label(&[]);
        let then = self.body(|this| {
            let never = this.constant(Type::Bool, 0);
            let shown = [this.index(1), this.value(Type::I32, 1), a];
            this.check(never, &shown);
            Jump::Unreachable
        });
        self.b.push(Stmt::If {
            condition: fails,
            label,
            then,
            otherwise: Body::jump(label, &[]),
        });
    }

    fn label(&mut self) -> Label {
        let types: Vec<_> = (0..self.pick(&[0, 0, 1, 2]))
            .map(|_| self.any_type())
            .collect();
        self.b.label(&types)
    }

    /// Its arguments are often constants, as an enum's tag is.
    fn jump(&mut self, label: Label) -> Jump {
        let args = Values::from_slice(self.b.function.params(label))
            .into_iter()
            .map(|param| {
                let ty = self.ty(param);
                let tag = self.random.u64(..2);
                if !ty.is_float() && self.random.bool() {
                    self.constant(ty, tag)
                } else {
                    self.value(ty, 2)
                }
            });
        Jump::To(label, args.collect())
    }

    fn early_jump(&mut self) -> Jump {
        let from_last = self
            .random
            .usize(..self.labels.len())
            .min(self.random.usize(..self.labels.len()));
        self.jump(self.labels[self.labels.len() - 1 - from_last])
    }

    fn statements(&mut self, depth: u32) {
        (0..self.random.u8(..4)).for_each(|_| self.statement(depth));
    }

    fn arm(&mut self, label: Label, depth: u32) -> Body {
        self.body(|this| {
            this.labels.push(label);
            this.statements(depth);
            if this.one_in(6) {
                this.early_jump()
            } else {
                this.jump(label)
            }
        })
    }

    /// Adds a construct, and often a branch on its result.
    fn finish(&mut self, construct: Stmt) {
        let results = Values::from_slice(
            construct
                .label()
                .map_or(&[][..], |label| self.b.function.params(label)),
        );
        self.b.push(construct);
        self.values.extend(&results);
        if let Some(&tag) = results
            .first()
            .filter(|&&tag| !self.ty(tag).is_float() && !self.labels.is_empty())
            && self.random.bool()
        {
            let zero = self.constant(self.ty(tag), 0);
            let condition = if self.ty(tag) == Type::Bool {
                tag
            } else {
                self.compare(Cmp::Eq, tag, zero)
            };
            let label = self.b.label(&[]);
            let then = self.body(Self::early_jump);
            self.b.push(Stmt::If {
                condition,
                label,
                then,
                otherwise: Body::jump(label, &[]),
            });
        }
        results.into_iter().for_each(|result| self.keep(result));
    }

    fn branch(&mut self, depth: u32) {
        let condition = self.value(Type::Bool, 2);
        let label = self.label();
        let then = self.arm(label, depth);
        let otherwise = self.arm(label, depth);
        self.finish(Stmt::If {
            condition,
            label,
            then,
            otherwise,
        });
    }

    /// A loop of a few turns, up or down, with a second variable that steps along or changes
    /// freely.
    fn repeat(&mut self, depth: u32) {
        let ty = self.pick(&[Type::I64, Type::I64, Type::I32]);
        let other = self.pick(&[Type::I64, Type::I64, Type::I32]);
        let fixed = self.random.u64(..6);
        let step = self.pick(&[1, 1, 1, 2, u64::MAX]);
        let mut small = || {
            if self.random.bool() {
                self.constant(Type::I64, fixed)
            } else {
                self.index(1)
            }
        };
        let [start, turns, stride] = [small(), small(), small()];
        let turns = self.binary_const(URem, turns, 6);
        let [start, turns] = [start, turns].map(|value| self.resize(value, ty));
        let end = self.binary(if step == u64::MAX { Sub } else { Add }, start, turns);
        let stride = self.resize(stride, other);
        let first = self.value(other, 0);
        let head = self.b.label(&[ty, other]);
        let exit = self.label();
        let turn = self.b.label(&[]);
        let &[counter, companion] = self.b.function.params(head) else {
            unreachable!()
        };
        self.loops += 1;
        let body = self.body(|this| {
            this.values.extend([counter, companion]);
            let indices = [counter, counter, companion].map(|value| this.resize(value, Type::I64));
            this.indices.extend(indices);
            // A step of 2 could wrap past the end, so that loop also counts its distance.
            let cmp = this.pick(&[Cmp::ULe, Cmp::SLe, Cmp::Eq]);
            let mut done = if step == u64::MAX {
                this.compare(cmp, counter, end)
            } else {
                this.compare(cmp, end, counter)
            };
            if step == 2 {
                let distance = this.binary(Sub, counter, start);
                let is_far = this.compare(Cmp::ULe, turns, distance);
                done = this.binary(Or, done, is_far);
            }
            let leave = this.jump(exit);
            this.b.jump_if(done, leave);
            this.labels.push(exit);
            let body = this.arm(turn, depth);
            this.b.push(Stmt::Block { label: turn, body });
            let next = if this.random.bool() {
                this.binary(Add, companion, stride)
            } else {
                this.value(other, 2)
            };
            Jump::To(head, [this.binary_const(Add, counter, step), next].into())
        });
        self.loops -= 1;
        self.finish(Stmt::Loop {
            head,
            init: [start, first].into(),
            exit,
            body,
        });
    }

    /// A loop over `start..=end` as lowering makes it, where the end is often the type's greatest
    /// value.
    fn inclusive_range(&mut self, depth: u32) {
        let ty = self.integer_type();
        let cmp = self.pick(&[Cmp::ULe, Cmp::SLe]);
        let greatest = self.constant(ty, ty.mask() >> u32::from(cmp == Cmp::SLe));
        let wide = self.index(1);
        let near = self.resize(wide, ty);
        let turns = self.value(ty, 0);
        let far = self.binary(Sub, greatest, near);
        let turns = self.binary_const(And, turns, 3);
        let end = self.pick(&[near, far]);
        let start = self.binary(Sub, end, turns);
        let no = self.constant(Type::Bool, 0);
        let head = self.b.label(&[Type::Bool, ty]);
        let exit = self.b.label(&[]);
        let &[is_done, counter] = self.b.function.params(head) else {
            unreachable!()
        };
        self.loops += 1;
        let body = self.body(|this| {
            let not_done = this.unary(UnOp::Not, is_done);
            let within = this.compare(cmp, counter, end);
            let goes_on = this.binary(And, not_done, within);
            let stops = this.unary(UnOp::Not, goes_on);
            this.b.jump_if(stops, Jump::To(exit, Values::new()));
            this.keep(counter);
            this.labels.push(exit);
            this.statements(depth);
            Jump::To(
                head,
                [
                    this.compare(Cmp::Eq, counter, end),
                    this.binary_const(Add, counter, 1),
                ]
                .into(),
            )
        });
        self.loops -= 1;
        self.b.push(Stmt::Loop {
            head,
            init: [no, start].into(),
            exit,
            body,
        });
    }

    /// A statement that all cells of a tile reach together.
    pub fn tile_statement(&mut self, depth: u32) {
        self.fuel -= 1;
        match self.random.u8(..if depth == 0 { 7 } else { 9 }) {
            0..=2 => self.statement(3),
            3 => self.exchange(),
            4 => self.tile_atomics(),
            5 | 6 => self.collective(),
            7 => {
                let shared = self.shared_value();
                let limit = self.small_argument();
                let condition = self.compare(Cmp::ULt, shared, limit);
                self.when(condition, |this| this.tile_statement(depth - 1));
            }
            _ => {
                let start = self.constant(Type::I64, 0);
                let shared = self.shared_value();
                let end = self.binary_const(And, shared, 3);
                self.count(start, end, |this, index| {
                    this.indices.push(index);
                    (0..2).for_each(|_| this.tile_statement(depth - 1));
                });
            }
        }
    }

    /// One that is the same in all cells.
    fn shared_value(&mut self) -> Value {
        match self.random.u8(..4) {
            0 => self.small_argument(),
            1 => self.builtin(Builtin::TileIndex),
            2 => self.constant(Type::I64, 2),
            _ => {
                let value = self.index(1);
                let site = self.site();
                let total = self.emit(
                    Type::I64,
                    Op::Collective(Collective::Reduce(Reduction::Sum), value, site),
                );
                self.binary_const(And, total, 7)
            }
        }
    }

    fn barrier(&mut self) {
        let site = self.site();
        self.b.push(Stmt::Barrier(site));
    }

    fn tile_memory(&mut self, element_size: u32, len: u32) -> (Memory, Value) {
        let memory = self.b.function.memories.push(MemoryData {
            name: "tile".into(),
            kind: MemoryKind::Tile { element_size, len },
        });
        (memory, self.constant(Type::I64, len.into()))
    }

    /// Some cells write their own element, and then all read another's.
    fn exchange(&mut self) {
        let size = self.pick(&[1, 2, 4, 4, 8, 12]);
        let cells = self.style.tile.map_or(1, |tile| tile.iter().product());
        let (memory, len) = self.tile_memory(size, cells as u32);
        let cell = self.builtin(Builtin::CellIndex);
        let access = self.field(memory, cell, size);
        let writes = self.value(Type::Bool, 1);
        let ty = access.ty.value_type();
        let always = self.constant(Type::Bool, 1);
        let writes = self.pick(&[writes, always]);
        self.when(writes, |this| {
            let value = this.value(ty, 2);
            this.update(access, value);
        });
        self.barrier();
        let index = self.index_below(len);
        let value = self.emit(ty, Op::Load(Access { index, ..access }));
        self.keep(value);
        self.barrier();
    }

    fn tile_atomics(&mut self) {
        let (memory, len) = self.tile_memory(4, 5);
        let op = self.pick(&[Add, Or, UMax]);
        let value = self.value(Type::I32, 2);
        for op in [AtomicOp::Update(op, value), AtomicOp::Load] {
            let index = self.index_below(len);
            let access = self.access(memory, index, 4, 0, Stored::Whole(Type::I32));
            let old = self.emit(Type::I32, Op::Atomic(op, access));
            if op == AtomicOp::Load {
                self.keep(old);
            }
            self.barrier();
        }
    }

    fn collective(&mut self) {
        use Reduction::*;
        let (value, reduction) = if self.one_in(3) {
            let ty = self.float_type();
            let value = if self.style.any_floats {
                self.value(ty, 2)
            } else {
                self.small_float(ty, 2)
            };
            (value, self.pick(&[Sum, FMin, FMax]))
        } else {
            let ty = self.integer_type();
            (
                self.value(ty, 2),
                self.pick(&[Sum, Sum, UMin, UMax, SMin, SMax]),
            )
        };
        let ty = self.ty(value);
        let site = self.site();
        let collective = if self.one_in(4) {
            Collective::ExclusiveSum
        } else {
            Collective::Reduce(reduction)
        };
        let mut result = self.emit(ty, Op::Collective(collective, value, site));
        if ty.is_float() {
            // The sign of a zero may depend on the order.
            let half = self.b.float(ty, 0.5);
            result = self.binary(FAdd, result, half);
        }
        let bits = self.observe(result);
        self.keep(bits);
    }
}
