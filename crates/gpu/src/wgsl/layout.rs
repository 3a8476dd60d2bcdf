//! Gives each memory a WGSL type. Bytes stay where Rust puts them, whatever the type.

use super::{
    Writer,
    linger::count_returns,
    type_name,
    vectors::{VectorAddress, VectorByte},
};
use crate::{
    locals::{Locals, local_words},
    params::identifier,
    schedule::{Mapping, is_element},
};
use ambidex_core::analysis::Tally;
use ambidex_core::ir::{Access, AtomicOp, BinOp, Jump, Memory, MemoryKind, Op, Stmt, Stored, Type};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use wgpu::Features;

/// How one memory is declared.
#[derive(Clone, Debug)]
pub(super) struct MemoryLayout {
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
    pub run: Option<StagedRun>,
    /// If it is a tally, an address counts from the start of its view, not of its binding.
    pub tally: Option<Tally>,
    /// Whether its batches go to the workgroup's copy.
    pub is_copied: bool,
    /// Whether it has only float sums, which go to accumulators. It is then not bound.
    pub is_exact: bool,
}

/// Where a memory lives. A `len` counts scalars.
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
pub(super) struct StagedRun {
    pub words: u32,
    /// Every point sets all of its element, and reads none of it.
    pub overwritten: bool,
}

impl MemoryLayout {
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
    accesses: Vec<Access>,
    atomics: Vec<AtomicOp>,
    /// It has a load.
    reads: bool,
    /// It has a store or an atomic.
    writes: bool,
    writes_part_of_word: bool,
}

impl Writer<'_> {
    pub(super) fn lay_out(&mut self, export: bool) {
        let function = self.function;
        let mut uses: BTreeMap<Memory, Uses> = BTreeMap::new();
        function.walk_accesses(|access, writes| {
            let uses = uses.entry(access.memory).or_default();
            uses.accesses.push(access);
            uses.reads |= !writes;
            uses.writes |= writes;
            uses.writes_part_of_word |= writes && access.ty.bytes() < 4;
        });
        function.body.walk(&mut |stmt| {
            if let Stmt::Let(value) = *stmt
                && let Op::Atomic(op, access) = function.op(value)
            {
                uses.entry(access.memory).or_default().atomics.push(op);
            }
        });
        // A buffer that is bound as scalars and as vectors takes a spare binding. Tables, the
        // status and the log come first, and an export binds each buffer once.
        let needed_bindings = function.buffers.len() + 3 + usize::from(self.spills());
        let most_bindings = self.profile.limits.max_storage_buffers_per_shader_stage as usize;
        let mut spare_bindings = if export {
            0
        } else {
            most_bindings.saturating_sub(needed_bindings)
        };
        let is_indexed = |access: &Access| function.constant(access.index).is_none();
        let mut spilled_words = 0u32;
        for (memory, uses) in uses {
            let mut layout = self.scalar_layout(memory, &uses);
            match layout.home {
                Home::Local { .. } if self.spills() => {
                    let home = Home::Spilled {
                        start: spilled_words,
                        words_each: layout.unit / 4,
                    };
                    layout = MemoryLayout {
                        home,
                        scalar: "u32",
                        unit: 4,
                        ..layout
                    };
                    spilled_words =
                        spilled_words.saturating_add(local_words(&function.memories[memory].kind));
                }
                // The fields of a struct cannot be indexed.
                Home::Args if uses.accesses.iter().any(is_indexed) => {
                    self.params.array_bytes = function.args_size.next_multiple_of(16);
                }
                Home::Buffer(buffer)
                    if let Some(tally) = self.tallies.of_memory(function, memory) =>
                {
                    let is_scattered = self.tallies.scattered().contains(&tally);
                    layout.tally = Some(tally);
                    layout.is_copied = is_scattered && self.flavour.copied.contains(buffer);
                    layout.is_exact = !is_scattered && tally.ty.is_float() && !export;
                    layout.scalars = !layout.is_exact;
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

    fn scalar_layout(&mut self, memory: Memory, uses: &Uses) -> MemoryLayout {
        let data = &self.function.memories[memory];
        let first = uses.accesses[0].ty;
        let is_alike = uses.accesses.iter().all(|access| access.ty == first);
        let in_buffer = matches!(data.kind, MemoryKind::Buffer(_));
        // The one type that it holds, or else words.
        let ty = match (&data.kind, first) {
            // Drivers mishandle arrays of `bool` in workgroup memory.
            (MemoryKind::Local { ty: Type::Bool, .. }, _) => Type::I32,
            (MemoryKind::Local { ty, .. }, _) => *ty,
            (MemoryKind::Args | MemoryKind::Table(_), _) => Type::I32,
            (_, Stored::Whole(ty)) if is_alike => ty,
            // An atomic `f64` is compared as an integer, and cannot be split into words.
            (_, Stored::Whole(ty)) if ty.bits() == 64 && !uses.atomics.is_empty() => Type::I64,
            _ => Type::I32,
        };
        let is_local = matches!(data.kind, MemoryKind::Local { .. });
        let scalar = if is_alike && !is_local && !uses.atomics.is_empty() {
            self.atomic_scalar(ty, &uses.atomics, in_buffer)
        } else {
            type_name(ty)
        };
        let unit = ty.bits() / 8;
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
        MemoryLayout {
            name: format!("{prefix}{}_{}", memory.as_u32(), identifier(&data.name)),
            home,
            scalar,
            unit,
            // Points that write parts of one word must not undo each other's.
            atomic: !is_local && (uses.writes_part_of_word || !uses.atomics.is_empty()),
            written: uses.writes,
            owned: self
                .function
                .buffer(memory)
                .is_some_and(|param| param.per_point),
            lanes: 1,
            scalars: true,
            run: None,
            tally: None,
            is_copied: false,
            is_exact: false,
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
        layout: &mut MemoryLayout,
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
            let run = Some(StagedRun {
                words,
                overwritten: self.overwrites(memory, param.element_size, uses),
            });
            // The widest vector that divides the run.
            let lanes = 1 << words.trailing_zeros().min(2);
            *layout = MemoryLayout {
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
        // Only SPIR-V stores one lane without touching the rest, which another point may write.
        if layout.atomic || (layout.written && !param.per_point && !self.profile.spirv) {
            return;
        }
        for bytes in [16, 8].into_iter().filter(|&bytes| bytes > layout.unit) {
            // A view may start at any element, and so within a vector.
            if self.flavour.offsets && !param.element_size.is_multiple_of(bytes) {
                continue;
            }
            let mut lanes_used: FxHashMap<VectorAddress, u32> = FxHashMap::default();
            let mut scalars = false;
            for access in &uses.accesses {
                match self.vector_of(access, bytes) {
                    Some(VectorByte { vector, byte }) => {
                        *lanes_used.entry(vector).or_default() |= 1 << (byte / layout.unit)
                    }
                    None => scalars = true,
                }
            }
            // Two views of memory that is written would hide their overlap from the driver.
            let allowed = !scalars || (!layout.written && *spare_bindings > 0);
            if allowed && lanes_used.values().any(|lanes| lanes.count_ones() > 1) {
                *spare_bindings -= usize::from(scalars);
                layout.lanes = bytes / layout.unit;
                layout.scalars = scalars;
                return;
            }
        }
    }

    /// Whether every point sets each byte of its element, and reads none.
    fn overwrites(&self, memory: Memory, element_size: u32, uses: &Uses) -> bool {
        let body = &self.function.body;
        // Only a store outside all branches is sure to happen, and only if no point returns early.
        let runs_to_the_end =
            count_returns(self.function, body) == 1 && matches!(body.end, Jump::To(..));
        let mut bytes_set = 0u64;
        for stmt in &body.stmts {
            if let Stmt::Store(access, _) = stmt
                && access.memory == memory
            {
                bytes_set |= ((1 << access.ty.bytes()) - 1) << access.offset;
            }
        }
        runs_to_the_end && bytes_set.count_ones() == element_size && !uses.reads
    }
}
