//! Gives each memory a WGSL type. Bytes stay where Rust puts them, whatever the type.

use super::{Writer, type_name};
use crate::{
    locals::{Locals, local_words},
    params::identifier,
    schedule::{Mapping, is_element},
};
use ambidex_core::analysis::Tally;
use ambidex_core::ir::{
    Access, AtomicOp, BinOp, Conversion, Jump, Memory, MemoryKind, Op, Stmt, Stored, Type, Value,
};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use wgpu::Features;

#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub name: String,
    pub home: Home,
    /// The WGSL type of the array's scalars.
    pub scalar: &'static str,
    /// The size of a scalar. Narrower values are parts of one, and wider ones take two.
    pub unit: u32,
    pub atomic: bool,
    pub written: bool,
    /// Whether it is a per-point buffer, whose elements no other point touches.
    pub owned: bool,
    /// If over 1, accesses whose lane is known go through an array of vectors.
    pub lanes: u32,
    /// Whether some access goes through an array of scalars.
    pub scalars: bool,
    pub run: Option<Run>,
    /// Given if the workgroup updates a copy instead.
    pub tally: Option<Tally>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Home {
    Buffer(u32),
    Args,
    /// At this byte of the binding that all tables share.
    Table(u32),
    Tile {
        len: u32,
    },
    Local {
        len: u32,
    },
    /// A local array, from this word of the invocation's part of `Resource::Locals`.
    Spilled {
        start: u32,
        words_each: u32,
    },
}

/// The elements of an invocation's run of points, held in private memory while the points run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    pub words: u32,
    /// Every point sets all of its element, and reads none of it.
    pub overwritten: bool,
}

/// Names the vector that an access falls in: `root * stride + start` is its first byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Vector {
    pub memory: Memory,
    root: Option<Value>,
    stride: u32,
    start: i64,
}

impl Vector {
    /// Whether the two are known to be the same vector or apart.
    pub fn is_comparable(&self, other: &Vector) -> bool {
        self.memory != other.memory || (self.root, self.stride) == (other.root, other.stride)
    }
}

impl Layout {
    pub fn element(&self) -> String {
        if self.atomic {
            format!("atomic<{}>", self.scalar)
        } else {
            self.scalar.into()
        }
    }

    pub fn vector_type(&self) -> String {
        if self.lanes == 1 {
            self.scalar.into()
        } else {
            format!("vec{}<{}>", self.lanes, self.scalar)
        }
    }

    pub fn vector_name(&self) -> String {
        if self.scalars {
            format!("{}_vectors", self.name)
        } else {
            self.name.clone()
        }
    }

    /// The name and element type of each of a buffer's bindings.
    pub fn views(&self) -> impl Iterator<Item = (String, String)> {
        let scalars = self.scalars.then(|| (self.name.clone(), self.element()));
        let vectors = (self.lanes > 1 || self.run.is_some())
            .then(|| (self.vector_name(), self.vector_type()));
        scalars.into_iter().chain(vectors)
    }

    pub fn tile_bytes(&self) -> u64 {
        match self.home {
            Home::Tile { len } => u64::from(len) * u64::from(self.unit),
            _ => 0,
        }
    }
}

/// All that a function does with one memory.
#[derive(Default)]
struct Uses {
    accesses: Vec<(Access, bool)>,
    atomics: Vec<AtomicOp>,
}

impl Writer<'_> {
    pub(super) fn lay_out(&mut self, export: bool) {
        let function = self.function;
        let mut uses: BTreeMap<Memory, Uses> = BTreeMap::new();
        function.walk_accesses(|access, writes| {
            uses.entry(access.memory)
                .or_default()
                .accesses
                .push((access, writes))
        });
        function.body.walk(&mut |stmt| {
            if let Stmt::Let(value) = *stmt
                && let Op::Atomic(op, access) = function.op(value)
            {
                uses.entry(access.memory).or_default().atomics.push(op);
            }
        });
        // Bindings are kept for tables, locals, the status and the log.
        let most_bindings = if export {
            0
        } else {
            self.profile.limits.max_storage_buffers_per_shader_stage as usize
        };
        let mut spare_bindings =
            most_bindings.saturating_sub(function.buffers.len() + 3 + usize::from(self.spills()));
        let mut spilled_words = 0u32;
        for (memory, uses) in uses {
            let mut layout = self.scalar_layout(memory, &uses);
            match layout.home {
                Home::Local { .. } if self.spills() => {
                    let home = Home::Spilled {
                        start: spilled_words,
                        words_each: layout.unit / 4,
                    };
                    layout = Layout {
                        home,
                        scalar: "u32",
                        unit: 4,
                        ..layout
                    };
                    spilled_words =
                        spilled_words.saturating_add(local_words(&function.memories[memory].kind));
                }
                Home::Args
                    if uses
                        .accesses
                        .iter()
                        .any(|(a, _)| function.constant(a.index).is_none()) =>
                {
                    self.params.array_bytes = function.args_size.next_multiple_of(16);
                }
                Home::Buffer(buffer) if self.flavour.copied.contains(buffer) => {
                    layout.tally = Tally::find(function)
                        .into_iter()
                        .find(|tally| tally.buffer == buffer);
                }
                Home::Buffer(buffer) => {
                    self.widen(&mut layout, memory, buffer, &uses, &mut spare_bindings)
                }
                _ => {}
            }
            self.layouts.insert(memory, layout);
        }
        if export {
            self.params.array_bytes = function.args_size.next_multiple_of(16);
        }
    }

    fn spills(&self) -> bool {
        matches!(self.schedule.locals, Locals::Buffer { .. })
    }

    fn scalar_layout(&mut self, memory: Memory, uses: &Uses) -> Layout {
        let data = &self.function.memories[memory];
        let first = uses.accesses[0].0.ty;
        let common = match first {
            Stored::Whole(ty) if uses.accesses.iter().all(|(access, _)| access.ty == first) => {
                Some(ty)
            }
            _ => None,
        };
        let in_buffer = matches!(data.kind, MemoryKind::Buffer(_));
        let (scalar, unit) = match (&data.kind, common) {
            // Drivers mishandle arrays of `bool` in workgroup memory.
            (MemoryKind::Local { ty: Type::Bool, .. }, _) => ("u32", 4),
            (MemoryKind::Local { ty, .. }, _) => (type_name(*ty), ty.bits() / 8),
            (MemoryKind::Args | MemoryKind::Table(_), _) | (_, None) => ("u32", 4),
            (_, Some(ty)) if uses.atomics.is_empty() => (type_name(ty), ty.bits() / 8),
            (_, Some(ty)) => (
                self.atomic_scalar(ty, &uses.atomics, in_buffer),
                ty.bits() / 8,
            ),
        };
        let (prefix, home) = match data.kind {
            MemoryKind::Buffer(buffer) => ("buffer", Home::Buffer(buffer)),
            MemoryKind::Args => ("args", Home::Args),
            MemoryKind::Table(ref bytes) => {
                let start = self.tables.len();
                self.tables.extend_from_slice(bytes);
                self.tables
                    .resize(self.tables.len().next_multiple_of(4).max(4), 0);
                ("table", Home::Table(start as u32))
            }
            MemoryKind::Tile { element_size, len } => {
                let len = (u64::from(element_size) * u64::from(len)).div_ceil(unit.into());
                (
                    "tile",
                    Home::Tile {
                        len: len.clamp(1, u32::MAX.into()) as u32,
                    },
                )
            }
            MemoryKind::Local { len, .. } => ("local", Home::Local { len: len.max(1) }),
        };
        let shares_words = uses
            .accesses
            .iter()
            .any(|(access, writes)| *writes && access.ty.bytes() < 4);
        Layout {
            name: format!("{prefix}{}_{}", memory.as_u32(), identifier(&data.name)),
            home,
            scalar,
            unit,
            atomic: !matches!(home, Home::Local { .. })
                && (shares_words || !uses.atomics.is_empty()),
            written: uses.accesses.iter().any(|(_, writes)| *writes),
            owned: self
                .function
                .buffer(memory)
                .is_some_and(|param| param.per_point),
            lanes: 1,
            scalars: true,
            run: None,
            tally: None,
        }
    }

    /// The type under which most of these operations are native.
    fn atomic_scalar(&self, ty: Type, atomics: &[AtomicOp], in_buffer: bool) -> &'static str {
        let signed = atomics
            .iter()
            .any(|op| matches!(op, AtomicOp::Update(BinOp::SMin | BinOp::SMax, _)));
        match ty {
            Type::F32 if in_buffer && self.profile.has(Features::SHADER_FLOAT32_ATOMIC) => "f32",
            Type::I32 if signed => "i32",
            Type::I64 if signed => "i64",
            _ if ty.bits() == 64 => "u64",
            _ => "u32",
        }
    }

    /// Lets a buffer move as vectors, where that saves accesses.
    fn widen(
        &mut self,
        layout: &mut Layout,
        memory: Memory,
        buffer: u32,
        uses: &Uses,
        spare_bindings: &mut usize,
    ) {
        let param = &self.function.buffers[buffer as usize];
        if let Mapping::Runs { run } = self.schedule.mapping
            && is_element(self.function, memory)
            && uses.atomics.is_empty()
        {
            let words = run * param.element_size / 4;
            let run = Some(Run {
                words,
                overwritten: self.overwrites(memory, param.element_size, uses),
            });
            let lanes = 1 << words.trailing_zeros().min(2);
            *layout = Layout {
                scalar: "u32",
                unit: 4,
                atomic: false,
                scalars: false,
                lanes,
                run,
                ..layout.clone()
            };
            return;
        }
        if layout.atomic || (layout.written && !param.per_point && !self.profile.spirv) {
            return;
        }
        for bytes in [16, 8].into_iter().filter(|&bytes| bytes > layout.unit) {
            if self.flavour.offsets && !param.element_size.is_multiple_of(bytes) {
                continue;
            }
            let mut lanes_used: FxHashMap<Vector, u32> = FxHashMap::default();
            let mut scalars = false;
            for (access, _) in &uses.accesses {
                match self.vector_of(access, bytes) {
                    Some((vector, byte)) => {
                        *lanes_used.entry(vector).or_default() |= 1 << (byte / layout.unit)
                    }
                    None => scalars = true,
                }
            }
            // Two views of memory that is written would hide their overlap from the driver.
            let allowed = !scalars || (!layout.written && *spare_bindings > 0);
            if allowed && lanes_used.values().any(|lanes| lanes.count_ones() > 1) {
                *spare_bindings -= usize::from(scalars);
                (layout.lanes, layout.scalars) = (bytes / layout.unit, scalars);
                return;
            }
        }
    }

    fn overwrites(&self, memory: Memory, element_size: u32, uses: &Uses) -> bool {
        let function = self.function;
        let mut exits = 0;
        function
            .body
            .walk_jumps(&mut |jump| exits += usize::from(jump.target() == Some(function.exit)));
        let mut set = 0u64;
        for stmt in &function.body.stmts {
            if let Stmt::Store(access, _) = stmt
                && access.memory == memory
            {
                set |= ((1 << access.ty.bytes()) - 1) << access.offset;
            }
        }
        let runs_to_the_end = exits == 1 && matches!(function.body.end, Jump::To(..));
        runs_to_the_end
            && set.count_ones() == element_size
            && uses.accesses.iter().all(|(_, writes)| *writes)
    }

    /// The vector of `bytes` that holds an access, and the access's byte in it, if that is a
    /// constant.
    pub(super) fn vector_of(&mut self, access: &Access, bytes: u32) -> Option<(Vector, u32)> {
        let function = self.function;
        let signed = |value: Value| {
            let bits = function.constant(value)?;
            Some(if function.ty(value) == Type::I32 {
                (bits as i32).into()
            } else {
                bits as i64
            })
        };
        let (mut root, mut steps) = (Some(access.index), 0i64);
        while let Some(value) = root {
            let (rest, step) = match function.op(value) {
                Op::Const(_) => (None, signed(value)?),
                Op::Binary(BinOp::Add, a, b) if let Some(step) = signed(b) => (Some(a), step),
                _ => break,
            };
            (root, steps) = (rest, steps.wrapping_add(step));
        }
        if root.is_some_and(|root| {
            self.alignment(root, 0) + access.stride.trailing_zeros() < bytes.ilog2()
        }) {
            return None;
        }
        let byte = steps
            .wrapping_mul(access.stride.into())
            .wrapping_add(access.offset.into());
        let within = byte.rem_euclid(bytes.into());
        Some((
            Vector {
                memory: access.memory,
                root,
                stride: access.stride,
                start: byte - within,
            },
            within as u32,
        ))
    }

    /// How many low bits of `value` are known to be zero, up to 4.
    fn alignment(&mut self, value: Value, depth: u32) -> u32 {
        if let Some(&known) = self.alignments.get(&value) {
            return known;
        }
        let function = self.function;
        let mut of = |operand| {
            if depth < 16 {
                self.alignment(operand, depth + 1)
            } else {
                0
            }
        };
        let zeros = match function.op(value) {
            Op::Const(bits) => bits.trailing_zeros(),
            Op::Binary(BinOp::Mul, a, b) => of(a) + of(b),
            Op::Binary(BinOp::Shl, a, b) => {
                of(a) + function.constant(b).map_or(0, |count| count as u32 % 32)
            }
            Op::Binary(BinOp::And, a, b) => of(a).max(of(b)),
            Op::Binary(BinOp::Add | BinOp::Sub | BinOp::Or | BinOp::UMin | BinOp::UMax, a, b)
            | Op::Select(_, a, b) => of(a).min(of(b)),
            Op::Convert(
                Conversion::ZeroExtend | Conversion::SignExtend | Conversion::Truncate,
                a,
            ) => of(a),
            _ => 0,
        }
        .min(4);
        self.alignments.insert(value, zeros);
        zeros
    }
}
