//! The frame of a random kernel: its parameters, its variables, and a hash of them at the end.
//!
//! A program has no race, and never depends on a result that the IR leaves open.

use ambidex_core::{
    backend::Feature,
    ir::{BinOp::*, *},
};
use fastrand::Rng;

pub const DATA: usize = 0;
pub const SMALL: usize = 1;
pub const OWN: usize = 2;
pub const HASH: usize = 3;
pub const SCATTER: usize = 4;
pub const COUNTERS: usize = 5;
/// How many elements of `SCATTER` belong to each point.
pub const SLOTS: u64 = 3;
/// How many of `COUNTERS` all points update. One for each point follows them.
pub const SHARED_COUNTERS: u64 = 16;

pub struct Program {
    pub function: Function,
    pub style: Style,
}

#[derive(Clone, Copy)]
pub struct Style {
    pub rank: usize,
    pub cooperative: bool,
    pub tile: Option<[usize; 3]>,
    /// The size of an element of `OWN`.
    pub own_size: u32,
    /// Whether it may write `SCATTER` and `COUNTERS`, and print. A split device shares out only
    /// kernels that may not.
    pub scatters: bool,
    /// Without it, floats are small whole numbers, on which a GPU is exact too.
    pub any_floats: bool,
    pub doubles: bool,
    /// Whether it converts to and from `f16`.
    pub halves: bool,
    pub wide_atomics: bool,
    /// Whether it has checks that are likely to fail.
    pub reckless: bool,
    /// The one update that `COUNTERS` takes, if it is a tally.
    pub tally: Option<BinOp>,
}

pub struct Generator {
    pub b: Builder,
    pub random: Rng,
    pub style: Style,
    pub buffers: Vec<Memory>,
    pub args: Memory,
    pub table: Memory,
    /// The values, initialised locals and labels that are in view.
    pub values: Vec<Value>,
    pub locals: Vec<Memory>,
    pub labels: Vec<Label>,
    /// Those of the values that look like indices.
    pub indices: Vec<Value>,
    /// How many more statements to make, roughly.
    pub fuel: i32,
    pub loops: u32,
}

/// Bits that are often small, or at an edge of some type.
pub fn edge_bits(random: &mut Rng, ty: Type) -> u64 {
    let integer = match random.u8(..8) {
        0..=2 => random.i64(-3..12),
        3 => random.i64(..),
        4 => random.i64(-300..300),
        _ => (1i64
            << [7, 8, 15, 16, 24, 31, 31, 32, 32, 53, 63, random.u32(..64)][random.usize(..12)])
        .wrapping_mul(if random.u8(..3) == 0 { -1 } else { 1 })
        .wrapping_add(random.i64(-2..=1)),
    };
    let special = [
        0.0,
        -0.0,
        0.5,
        -2.5,
        1e-40,
        1e-310,
        3e38,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
    ];
    let float = [
        integer as f64,
        special[random.usize(..special.len())],
        random.f64() * 20.0 - 10.0,
    ][random.usize(..3)];
    match ty {
        Type::F32 => (float as f32).to_bits().into(),
        Type::F64 => float.to_bits(),
        _ => integer as u64 & ty.mask(),
    }
}

impl Style {
    pub fn random(random: &mut Rng) -> Self {
        let rank = [1, 1, 2, 2, 3][random.usize(..5)];
        let cooperative = random.u8(..4) == 0;
        let tiles = [
            [1, 1, 1],
            [5, 1, 1],
            [16, 1, 1],
            [37, 1, 1],
            [64, 1, 1],
            [8, 4, 1],
            [16, 2, 1],
            [3, 5, 1],
            [4, 2, 2],
        ];
        let tile = tiles[random.usize(..[5, 8, 9][rank - 1])];
        let any_floats = random.u8(..3) == 0;
        let mut style = Self {
            rank,
            cooperative,
            tile: (cooperative || random.u8(..6) == 0).then_some(tile),
            own_size: [1, 2, 3, 4, 4, 8, 12, 24][random.usize(..8)],
            scatters: random.u8(..6) != 0,
            any_floats,
            halves: any_floats && random.u8(..3) == 0,
            doubles: random.u8(..3) == 0,
            wide_atomics: random.u8(..8) == 0,
            reckless: random.u8(..4) == 0,
            tally: None,
        };
        if style.scatters && random.u8(..3) == 0 {
            let ops = [
                FAdd, FAdd, FAdd, FAdd, Add, Add, And, Or, Xor, UMin, UMax, SMin, SMax,
            ];
            style.tally = Some(ops[random.usize(..ops.len())]);
            style.wide_atomics = random.u8(..3) == 0;
            style.doubles |= style.counter_type() == Type::F64;
        }
        style
    }

    pub fn counter_type(self) -> Type {
        match (self.tally == Some(FAdd), self.wide_atomics) {
            (false, false) => Type::I32,
            (false, true) => Type::I64,
            (true, false) => Type::F32,
            (true, true) => Type::F64,
        }
    }

    /// Whether a device has the features that such a program needs, and must give its exact result.
    pub fn suits(self, uses_gpu: bool, supports: impl Fn(Feature) -> bool) -> bool {
        !(uses_gpu && self.any_floats)
            && (!self.doubles || supports(Feature::F64))
            && (!self.wide_atomics || supports(Feature::Atomic64))
    }
}

impl Program {
    pub fn style(seed: u64) -> Style {
        Style::random(&mut Rng::with_seed(seed).fork())
    }

    pub fn generate(seed: u64) -> Self {
        Self::in_style(
            format!("random_{seed}"),
            Self::style(seed),
            Rng::with_seed(seed),
        )
    }

    pub fn in_style(name: String, style: Style, mut random: Rng) -> Self {
        let mut function = Function::new(name);
        function.cooperative = style.cooperative;
        function.args_size = 48;
        let mut size = |sizes: &[u32]| sizes[random.usize(..sizes.len())];
        let params = [
            ("data", size(&[4, 8, 8, 12, 16]), false, false),
            ("small", size(&[1, 2, 3, 4, 6]), false, false),
            ("own", style.own_size, true, size(&[0, 1, 1]) == 1),
            ("hash", 8, true, true),
            ("scatter", size(&[1, 2, 4, 4, 8]), false, style.scatters),
            (
                "counters",
                if style.wide_atomics { 8 } else { 4 },
                false,
                style.scatters,
            ),
        ];
        let mut buffers = Vec::new();
        for ((name, element_size, per_point, writable), position) in params.into_iter().zip(0..) {
            let element = format!("[u8; {element_size}]").into();
            function.buffers.push(BufferParam {
                name: name.into(),
                position,
                element,
                element_size,
                per_point,
                writable,
                atomic: false,
                texture: None,
            });
            buffers.push(function.memories.push(MemoryData {
                name: name.into(),
                kind: MemoryKind::Buffer(position),
            }));
        }
        let args = function.memories.push(MemoryData {
            name: "args".into(),
            kind: MemoryKind::Args,
        });
        // Its entries are 16 bytes apart, and it ends with the last, in the middle of a stride.
        let entries = [(); 8]
            .map(|()| edge_bits(&mut random, Type::I64).to_le_bytes().to_vec())
            .join(&[0; 8][..])
            .into();
        let table = function.memories.push(MemoryData {
            name: "table".into(),
            kind: MemoryKind::Table(entries),
        });
        let fuel = [3, 6, 12, 25][random.usize(..4)];
        let (values, locals, labels, indices) = Default::default();
        let b = Builder::new(function);
        let generator = Generator {
            b,
            random,
            style,
            buffers,
            args,
            table,
            values,
            locals,
            labels,
            indices,
            fuel,
            loops: 0,
        };
        Self {
            function: generator.kernel(),
            style,
        }
    }
}

impl Generator {
    fn kernel(mut self) -> Function {
        for _ in 0..self.random.u8(1..5) {
            self.declare();
        }
        let cooperative = self.b.function.cooperative;
        if !cooperative {
            self.labels.push(self.b.function.exit);
        }
        while self.fuel > 0 {
            if cooperative {
                self.tile_statement(2)
            } else {
                self.statement(4)
            }
        }
        let hash = self.hash();
        self.in_bounds(|this| {
            let index = this.builtin(Builtin::Slot);
            let access = this.access(this.buffers[HASH], index, 8, 0, Stored::Whole(Type::I64));
            this.b.push(Stmt::Store(access, hash));
        });
        let end = Jump::To(self.b.function.exit, Values::new());
        self.b.finish(end)
    }

    fn hash(&mut self) -> Value {
        let mut observed = self.values.clone();
        for local in self.locals.clone() {
            let (ty, len) = self.local_shape(local);
            for at in 0..len.min(9) {
                let index = self.constant(Type::I64, at);
                observed.push(self.emit(ty, Op::Load(Access::local(local, index, ty))));
            }
        }
        observed
            .into_iter()
            .fold(self.constant(Type::I64, 1), |hash, value| {
                let scaled = self.binary_const(Mul, hash, 0x0001_0000_0001_01b3);
                let bits = self.observe(value);
                self.binary(Add, scaled, bits)
            })
    }

    pub fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        from[self.random.usize(..from.len())]
    }

    pub fn one_in(&mut self, n: u8) -> bool {
        self.random.u8(..n) == 0
    }

    pub fn ty(&self, value: Value) -> Type {
        self.b.function.ty(value)
    }

    pub fn local_shape(&self, local: Memory) -> (Type, u64) {
        let MemoryKind::Local { ty, len } = self.b.function.memories[local].kind else {
            unreachable!()
        };
        (ty, len.into())
    }

    /// Nothing is folded, so that the reference owes nothing to the optimiser.
    pub fn emit(&mut self, ty: Type, op: Op) -> Value {
        self.b.emit_verbatim(ty, op)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.b.constant(ty, bits)
    }

    pub fn builtin(&mut self, builtin: Builtin) -> Value {
        self.emit(Type::I64, Op::Builtin(builtin))
    }

    pub fn unary(&mut self, op: UnOp, a: Value) -> Value {
        self.emit(self.ty(a), Op::Unary(op, a))
    }

    pub fn binary(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        self.emit(self.ty(a), Op::Binary(op, a, b))
    }

    pub fn binary_const(&mut self, op: BinOp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.binary(op, a, b)
    }

    pub fn compare(&mut self, cmp: Cmp, a: Value, b: Value) -> Value {
        self.emit(Type::Bool, Op::Compare(cmp, a, b))
    }

    pub fn convert(&mut self, conversion: Conversion, a: Value, to: Type) -> Value {
        self.emit(to, Op::Convert(conversion, a))
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.emit(self.ty(a), Op::Select(condition, a, b))
    }

    pub fn site(&mut self) -> Site {
        let function = &mut self.b.function;
        let message = Some(Message::new(|values| format!("{values:x?}.")));
        let line = function.sites.len() as u32;
        function.sites.push(SiteData {
            kernel: function.name.clone(),
            file: "random.rs".into(),
            line,
            message,
        })
    }

    pub fn access(
        &mut self,
        memory: Memory,
        index: Value,
        stride: u32,
        offset: u32,
        ty: Stored,
    ) -> Access {
        Access {
            memory,
            index,
            stride,
            offset,
            ty,
            site: Some(self.site()),
        }
    }

    pub fn check(&mut self, ok: Value, values: &[Value]) {
        let site = self.site();
        self.b.push(Stmt::Check {
            ok,
            site,
            values: Values::from_slice(values),
        });
    }

    /// A nested body, after which what it defined is out of view.
    pub fn body(&mut self, build: impl FnOnce(&mut Self) -> Jump) -> Body {
        let in_view = (
            self.values.len(),
            self.locals.len(),
            self.labels.len(),
            self.indices.len(),
        );
        self.b.open();
        let end = build(self);
        self.values.truncate(in_view.0);
        self.locals.truncate(in_view.1);
        self.labels.truncate(in_view.2);
        self.indices.truncate(in_view.3);
        self.b.close(end)
    }

    pub fn when(&mut self, condition: Value, build: impl FnOnce(&mut Self)) {
        let label = self.b.label(&[]);
        let then = self.body(|this| {
            build(this);
            Jump::To(label, Values::new())
        });
        self.b.push(Stmt::If {
            condition,
            label,
            then,
            otherwise: Body::jump(label, &[]),
        });
    }

    /// Keeps padding cells out.
    pub fn in_bounds(&mut self, build: impl FnOnce(&mut Self)) {
        if !self.b.function.cooperative {
            return build(self);
        }
        let [x, y, z] = [0, 1, 2].map(|axis| {
            let point = self.builtin(Builtin::Point(axis));
            let size = self.builtin(Builtin::Size(axis));
            self.compare(Cmp::ULt, point, size)
        });
        let inside = self.binary(And, x, y);
        let inside = self.binary(And, inside, z);
        self.when(inside, build);
    }
}
