//! One launch in progress.

use super::{
    program::{Bytecode, Step},
    races::Races,
};
use crate::{Domain, Error, Prints, Result, backend::*, error, ir::*};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

enum MemoryBytes<'a> {
    ReadOnly(&'a [u8]),
    Writable(&'a mut [u8]),
    Tile(Vec<u8>),
    Local { first: usize, len: u64 },
}

pub struct Machine<'a> {
    program: &'a Bytecode,
    domain: &'a Domain,
    /// The length of each buffer.
    lens: Vec<usize>,
    first_index: usize,
    memories: Vec<MemoryBytes<'a>>,
    races: Races<'a>,
    prints: Prints,
    /// The one that is running.
    point: [usize; 3],
}

/// Each point of a box, with the first axis running fastest.
fn points_of([xs, ys, zs]: [std::ops::Range<usize>; 3]) -> impl Iterator<Item = [usize; 3]> {
    zs.flat_map(move |z| ys.clone().map(move |y| (y, z)))
        .flat_map(move |(y, z)| xs.clone().map(move |x| [x, y, z]))
}

/// The index of a point in a grid of this size.
pub fn linear([x, y, z]: [usize; 3], size: [usize; 3]) -> usize {
    // Padding cells may lie past the last index that a `usize` holds.
    z.wrapping_mul(size[1])
        .wrapping_add(y)
        .wrapping_mul(size[0])
        .wrapping_add(x)
}

impl<'a> Machine<'a> {
    /// # Safety
    /// The launch meets the terms of [`Executable::launch`] for as long as the machine lives.
    pub unsafe fn new(program: &'a Bytecode, launch: Launch<'a>) -> Self {
        let function = &program.function;
        let memories = function
            .memories
            .iter()
            .map(|(memory, data)| match &data.kind {
                &MemoryKind::Buffer(n) => match launch.buffers[n as usize] {
                    Binding::Host { bytes: 0, .. } | Binding::Device(_) => {
                        MemoryBytes::ReadOnly(&[])
                    }
                    Binding::Host { start, bytes } if function.buffers[n as usize].writable => {
                        // SAFETY: it is valid, nothing else touches it, and it has no other memory.
                        MemoryBytes::Writable(unsafe {
                            std::slice::from_raw_parts_mut(start, bytes)
                        })
                    }
                    Binding::Host { start, bytes } => {
                        // SAFETY: it is valid, and nothing writes it.
                        MemoryBytes::ReadOnly(unsafe { std::slice::from_raw_parts(start, bytes) })
                    }
                },
                MemoryKind::Args => MemoryBytes::ReadOnly(launch.args),
                MemoryKind::Table(bytes) => MemoryBytes::ReadOnly(bytes),
                MemoryKind::Tile { .. } => {
                    MemoryBytes::Tile(vec![0; data.kind.tile_bytes() as usize])
                }
                &MemoryKind::Local { len, .. } => MemoryBytes::Local {
                    first: program.locals[memory],
                    len: len.into(),
                },
            });
        let lens = launch.buffers.iter().zip(&function.buffers);
        Self {
            program,
            domain: launch.domain,
            lens: lens
                .map(|(binding, buffer)| binding.bytes() / buffer.element_size as usize)
                .collect(),
            first_index: launch.domain.indices().start,
            memories: memories.collect(),
            races: Races::new(program, launch.domain),
            prints: Prints::default(),
            point: [0; 3],
        }
    }

    pub fn run(mut self) -> Result<()> {
        let result = self.run_tiles();
        self.prints.flush(&self.program.function.name);
        result
    }

    fn run_tiles(&mut self) -> Result<()> {
        let program = self.program;
        let domain = self.domain;
        // A kernel that is not cooperative runs as tiles of one cell.
        let shape = if program.function.cooperative {
            domain.tile_size()
        } else {
            [1; 3]
        };
        let cells: Vec<_> = points_of(shape.map(|side| 0..side)).collect();
        // Each cell has its own registers, since it stops halfway at a barrier.
        let each = program.registers.max(1);
        let mut registers: Vec<u64> = bytemuck::allocation::try_zeroed_vec(
            cells.len().saturating_mul(each),
        )
        .map_err(|()| {
            error!(
                OutOfMemory,
                "the state of a tile of `{}` does not fit", program.function.name
            )
        })?;
        registers
            .chunks_mut(each)
            .for_each(|registers| program.initialise(registers));
        let tiles = std::array::from_fn(|axis| {
            let span = if axis == domain.rank - 1 {
                domain.part.clone()
            } else {
                0..domain.size[axis]
            };
            span.start / shape[axis]..span.end.div_ceil(shape[axis])
        });
        for tile in points_of(tiles) {
            self.start_tile();
            // Run every cell up to the next barrier, and then every cell beyond it.
            let mut from = 0;
            loop {
                let mut stop = None;
                for (cell, registers) in cells.iter().zip(registers.chunks_mut(each)) {
                    self.point = [0, 1, 2].map(|axis| tile[axis] * shape[axis] + cell[axis]);
                    let stopped = self.run_cell(registers, from)?;
                    if *stop.get_or_insert(stopped) != stopped {
                        return Err(self.defect("its cells do not reach the same barrier"));
                    }
                }
                let stop = stop.expect("a tile has a cell");
                let Step::Wait(collective) = program.steps[stop] else {
                    break;
                };
                if let Some(value) = collective {
                    collect(&program.function, value, &mut registers, each);
                }
                self.races.pass_barrier();
                from = stop + 1;
            }
        }
        Ok(())
    }

    fn start_tile(&mut self) {
        self.races.start_tile();
        if self.program.function.cooperative {
            for memory in &mut self.memories {
                if let MemoryBytes::Tile(bytes) = memory {
                    bytes.fill(0);
                }
            }
        }
    }

    /// Runs until a barrier or the end, and gives that step.
    fn run_cell(&mut self, r: &mut [u64], mut next: usize) -> Result<usize> {
        let program = self.program;
        let function = &self.program.function;
        let steps = &program.steps[..];
        let gather = |r: &[u64], values: &[Value]| -> SmallVec<[u64; 8]> {
            values.iter().map(|v| r[v.index()]).collect()
        };
        loop {
            next += 1;
            match steps[next - 1] {
                Step::Copy(to, from) => r[to] = r[from],
                Step::Builtin(to, ty, builtin) => r[to] = self.builtin(builtin) as u64 & ty.mask(),
                Step::Unary(to, op, ty, a) => r[to] = eval::unary(op, ty, r[a]),
                Step::Binary(to, op, ty, a, b) => r[to] = eval::binary(op, ty, r[a], r[b]),
                Step::Compare(to, cmp, ty, a, b) => {
                    r[to] = eval::compare(cmp, ty, r[a], r[b]) as u64
                }
                Step::Convert(to, conversion, from, ty, a) => {
                    r[to] = eval::convert(conversion, from, ty, r[a])
                }
                Step::Select(to, condition, a, b) => {
                    r[to] = if r[condition] != 0 { r[a] } else { r[b] }
                }
                Step::Fma(to, ty, a, b, c) => r[to] = eval::fma(ty, r[a], r[b], r[c]),
                Step::Load(to, ref access) => {
                    r[to] = self.load(r, access)?;
                    self.races
                        .touch(access, r[access.index.index()], self.point, false)?;
                }
                Step::Store(ref access, from) => {
                    self.store(r, access, r[from])?;
                    self.races
                        .touch(access, r[access.index.index()], self.point, true)?;
                }
                Step::Atomic(to, op, ref access) => {
                    let old = self.load(r, access)?;
                    let new = match op {
                        AtomicOp::Store(a) | AtomicOp::Swap(a) => r[a.index()],
                        AtomicOp::Update(op, a) => {
                            eval::binary(op, access.ty.value_type(), old, r[a.index()])
                        }
                        AtomicOp::CompareExchange { expected, new }
                            if r[expected.index()] == old =>
                        {
                            r[new.index()]
                        }
                        AtomicOp::CompareExchange { .. } | AtomicOp::Load => old,
                        AtomicOp::AddNarrow(..) => unreachable!("narrow totals are widened"),
                    };
                    self.store(r, access, new)?;
                    r[to] = old;
                }
                Step::Check(ok, site, ref values) if r[ok] == 0 => {
                    return Err(function.sites[site].fault(
                        self.domain,
                        self.point,
                        &gather(r, values),
                    ));
                }
                Step::Check(..) => {}
                Step::Print(site, ref values) => {
                    self.prints.push(
                        linear(self.point, self.domain.size),
                        &function.sites[site],
                        &gather(r, values),
                    );
                }
                Step::Unless { condition, go_to } if r[condition] == 0 => next = go_to,
                Step::Unless { .. } => {}
                Step::Jump(label, ref args) => {
                    if !args.is_empty() {
                        let passed = function.params(label).iter().zip(gather(r, args));
                        passed.for_each(|(param, bits)| r[param.index()] = bits);
                    }
                    next = program.label_steps[label];
                }
                Step::Wait(..) | Step::End => return Ok(next - 1),
                Step::Unreachable => {
                    return Err(self.defect("it reaches code that is marked unreachable"));
                }
            }
        }
    }

    fn builtin(&self, builtin: Builtin) -> usize {
        let point = self.point;
        let domain = self.domain;
        let tile = |axis: usize| point[axis] / domain.tile_size()[axis];
        let cell = |axis: usize| point[axis] % domain.tile_size()[axis];
        match builtin {
            Builtin::Point(axis) => point[axis as usize],
            Builtin::Size(axis) => domain.size[axis as usize],
            Builtin::Tile(axis) => tile(axis.into()),
            Builtin::Cell(axis) => cell(axis.into()),
            Builtin::TileSize(axis) => domain.tile_size()[axis as usize],
            Builtin::Index => linear(point, domain.size),
            Builtin::Slot => linear(point, domain.size).wrapping_sub(self.first_index),
            Builtin::First => self.first_index,
            Builtin::CellIndex => linear([0, 1, 2].map(cell), domain.tile_size()),
            Builtin::TileIndex => linear([0, 1, 2].map(tile), domain.tile_counts()),
            Builtin::Len(buffer) => self.lens[buffer as usize],
        }
    }

    fn load(&self, r: &[u64], access: &Access) -> Result<u64> {
        let index = r[access.index.index()];
        let bits = match &self.memories[access.memory.index()] {
            MemoryBytes::ReadOnly(bytes) => eval::load(bytes, access, index),
            MemoryBytes::Writable(bytes) => eval::load(bytes, access, index),
            MemoryBytes::Tile(bytes) => eval::load(bytes, access, index),
            &MemoryBytes::Local { first, len } => (index < len).then(|| r[first + index as usize]),
        };
        bits.ok_or_else(|| self.defect("a load is out of bounds, with no check before it"))
    }

    fn store(&mut self, r: &mut [u64], access: &Access, bits: u64) -> Result<()> {
        let index = r[access.index.index()];
        let stored = match &mut self.memories[access.memory.index()] {
            MemoryBytes::ReadOnly(_) => None,
            MemoryBytes::Writable(bytes) => eval::store(bytes, access, index, bits),
            MemoryBytes::Tile(bytes) => eval::store(bytes, access, index, bits),
            &mut MemoryBytes::Local { first, len } => {
                (index < len).then(|| r[first + index as usize] = bits)
            }
        };
        stored.ok_or_else(|| self.defect("a store is out of bounds, with no check before it"))
    }

    /// The IR breaks a promise, which is never the user's doing.
    fn defect(&self, what: &str) -> Error {
        let name = &self.program.function.name;
        let point = self.domain.show_point(self.point);
        error!(
            Compile,
            "Ambidex compiled kernel `{name}` wrongly: at point {point}, {what}"
        )
    }
}

/// Gives each cell its result of a collective.
fn collect(function: &Function, value: Value, registers: &mut [u64], each: usize) {
    let ValueData {
        ty,
        op: Op::Collective(collective, operand, _),
    } = function.values[value]
    else {
        return;
    };
    let inputs: Vec<u64> = registers
        .chunks(each)
        .map(|cell| cell[operand.index()])
        .collect();
    let results = registers
        .chunks_mut(each)
        .map(|cell| &mut cell[value.index()]);
    match collective {
        Collective::Reduce(reduction) => {
            let total = eval::reduce(reduction, ty, &inputs);
            results.for_each(|result| *result = total);
        }
        Collective::ExclusiveSum => {
            let mut sum = 0;
            for (result, input) in results.zip(inputs) {
                *result = sum;
                sum = eval::combine(Reduction::Sum, ty, sum, input);
            }
        }
    }
}
