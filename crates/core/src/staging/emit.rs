//! Writes the kernel of a chain: a sweep over each stage's region, with a barrier after each.

use super::{
    CELLS, Staged,
    layout::Layout,
    stencil::Version,
    sweep::{Triple, branch, flat, is_within, offset, origin, sweep, widen},
    wiring::{Product, Wiring},
};
use crate::{
    Domain,
    analysis::Neighbour,
    ir::{BinOp::*, *},
    passes::rewrite::{RewriteRules, Rewriter},
};
use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;
use std::{array, collections::BTreeMap};

struct Emitter<'a> {
    wiring: &'a Wiring<'a>,
    layout: &'a Layout,
    site: Site,
    args: Memory,
    arg_offsets: Vec<u32>,
    /// For each of the layout's arrays.
    arrays: Vec<Memory>,
    /// By their numbers in the chain, the buffers that the kernel touches.
    buffers: BTreeMap<u32, Memory>,
}

/// One point of a stage: the one `row` below the first that a cell has taken.
#[derive(Clone, Copy)]
struct Place {
    stage: usize,
    /// Of that first point, in the region and in the grid.
    local: Triple,
    point: Triple,
    row: usize,
}

pub(super) fn emit(wiring: &Wiring<'_>, layout: &Layout) -> Staged {
    let kernels = || wiring.nodes.iter().map(|it| &it.stencil.general.function);
    let names: Vec<_> = kernels().map(|kernel| &*kernel.name).collect();
    let mut function = Function::new(names.join("+"));
    function.cooperative = true;
    function.zeroes_tiles = false;
    function.fast_math = kernels().all(|kernel| kernel.fast_math);
    let arg_offsets = kernels().map(|it| function.append_args(it)).collect();
    let mut memory = |name: &str, kind| {
        let name = name.into();
        function.memories.push(MemoryData { name, kind })
    };
    let args = memory("args", MemoryKind::Args);
    let arrays = layout.arrays.iter().map(|&(ty, len)| {
        let element_size = ty.bits() / 8;
        let len = len as u32;
        memory("staged", MemoryKind::Tile { element_size, len })
    });
    let arrays = arrays.collect();
    let site = function.sites.push(SiteData {
        kernel: function.name.clone(),
        file: "a chain of launches".into(),
        line: 0,
        message: None,
    });
    let mut emitter = Emitter {
        wiring,
        layout,
        site,
        args,
        arg_offsets,
        arrays,
        buffers: BTreeMap::new(),
    };
    let (buffers, overwrites) = emitter.declare_buffers(&mut function);

    let mut r = Rewriter::new(function);
    for (stage, _) in wiring.needed() {
        emitter.stage(&mut r, stage);
    }
    let end = Jump::To(r.b.function.exit, Values::new());
    let [across, down, deep] = layout.tiles;
    Staged {
        kernel: r.b.finish(end),
        domain: Domain {
            size: [across * CELLS, down, deep],
            rank: 3,
            tile: Some([CELLS, 1, 1]),
            part: 0..deep,
        },
        buffers,
        overwrites,
        arg_offsets: emitter.arg_offsets,
    }
}

impl Emitter<'_> {
    /// Gives each one's number in the chain, and whether it is only written.
    fn declare_buffers(&mut self, function: &mut Function) -> (Vec<u32>, Vec<bool>) {
        let wiring = self.wiring;
        let results = wiring.products.iter().filter(|product| product.is_result);
        let writes = results.map(|it| (it.stage, it.param, Some(it.packing.unwrap_or(1))));
        let reads = wiring
            .direct_reads()
            .map(|(stage, param)| (stage, param, None));
        let mut numbers = Vec::new();
        let mut overwrites = Vec::new();
        for (stage, param, run) in writes.chain(reads) {
            let node = &wiring.nodes[stage];
            let number = node.buffers[param];
            if let Some(known) = numbers.iter().position(|&it| it == number) {
                overwrites[known] = false;
                continue;
            }
            let position = numbers.len() as u32;
            let param = &node.stencil.params()[param];
            function.buffers.push(BufferParam {
                position,
                element_size: param.element_size * run.unwrap_or(1) as u32,
                per_point: false,
                writable: run.is_some(),
                ..param.clone()
            });
            let memory = function.memories.push(MemoryData {
                name: param.name.clone(),
                kind: MemoryKind::Buffer(position),
            });
            self.buffers.insert(number, memory);
            numbers.push(number);
            overwrites.push(run.is_some());
        }
        (numbers, overwrites)
    }

    fn stage(&self, r: &mut Rewriter, stage: usize) {
        let stencil = self.wiring.nodes[stage].stencil;
        let region = &self.layout.regions[stage];
        let extent = region.extent();
        let origin = origin(&mut r.b, region);
        let mut is_inner = r.b.constant(Type::Bool, 1);
        for axis in 0..3 {
            // How many origins keep the whole region in the interior.
            let interior = &stencil.interior[axis];
            let count = (interior.len() + 1).saturating_sub(extent[axis]);
            let into = offset(&mut r.b, origin[axis], -(interior.start as i64));
            let fits = r.b.compare_const(Cmp::ULt, into, count as u64);
            is_inner = r.b.binary(And, is_inner, fits);
        }
        let place = |b: &mut Builder, local: Triple| Place {
            stage,
            local,
            point: array::from_fn(|axis| b.binary(Add, origin[axis], local[axis])),
            row: 0,
        };
        let inner = |r: &mut Rewriter| {
            sweep(r, extent, region.rows, |r, local| {
                let first = place(&mut r.b, local);
                self.points(r, &stencil.inner, first, region.rows);
            });
        };
        let general = |r: &mut Rewriter| {
            sweep(r, extent, 1, |r, local| {
                let place = place(&mut r.b, local);
                let exists = is_within(&mut r.b, place.point, stencil.size);
                branch(
                    r,
                    exists,
                    |r| self.points(r, &stencil.general, place, 1),
                    |_| {},
                );
            });
        };
        branch(r, is_inner, inner, general);

        let products = || self.wiring.products_of(stage);
        if stage + 1 < self.wiring.nodes.len() || products().any(|(_, it)| it.is_in_tile()) {
            r.b.push(Stmt::Barrier(self.site));
        }
        for (number, product) in products() {
            if let Some(run) = product.packing {
                self.pack(r, number, run);
            }
        }
    }

    /// Works out a column of points, and stores them.
    fn points(&self, r: &mut Rewriter, version: &Version, first: Place, rows: usize) {
        let mut memories = PrimaryMap::new();
        for data in version.function.memories.values() {
            memories.push(match data.kind {
                // Each load of a buffer is replaced.
                MemoryKind::Args | MemoryKind::Buffer(_) => self.args,
                _ => r.b.function.memories.push(data.clone()),
            });
        }
        let buffers = vec![0; version.outputs.len()];
        for row in 0..rows {
            let graft = Graft {
                memories: memories.clone(),
                buffers: &buffers,
                arg_offset: self.arg_offsets[first.stage],
                operands: &[],
            };
            let base = r.b.function.values.len();
            let (body, _) = r.b.function.graft(&version.function, graft);
            let mut copy = PointCopy {
                emitter: self,
                version,
                neighbours: version.neighbours.iter().map(|it| (it.load, it)).collect(),
                base,
                place: Place { row, ..first },
            };
            r.statements(&mut copy, body);
            for (number, product) in self.wiring.products_of(first.stage) {
                copy.store(r, number, product);
            }
        }
    }

    /// Copies a result from tile memory to its buffer, `run` elements at a time, as whole words.
    fn pack(&self, r: &mut Rewriter, number: usize, run: usize) {
        let product = &self.wiring.products[number];
        let stencil = self.wiring.nodes[product.stage].stencil;
        let region = &self.layout.regions[product.stage];
        let size = stencil.params()[product.param].element_size;
        let origin = origin(&mut r.b, region);
        let [width, height, depth] = region.step.map(|side| side as usize);
        sweep(r, [width / run, height, depth], 1, |r, [runs, y, z]| {
            let b = &mut r.b;
            let own = [b.binary_const(Mul, runs, run as u64), y, z];
            let local = array::from_fn(|axis| offset(b, own[axis], -region.points[axis].start));
            let point = array::from_fn(|axis| b.binary(Add, origin[axis], local[axis]));
            let exists = is_within(b, point, stencil.size);
            b.when(exists, |b| {
                let first = flat(b, local, region.extent());
                let mut words = BTreeMap::<u32, Value>::new();
                for element in 0..run as u32 {
                    let fields = stencil.fields(product.param).iter();
                    for (at, field) in fields.enumerate() {
                        let index = offset(b, first, element.into());
                        let access = self.staged(b, number, at, index);
                        let mut value = b.load(access);
                        let byte = element * size + field.offset;
                        if field.ty.bytes() < 4 {
                            value = b.binary_const(Shl, value, (byte % 4 * 8).into());
                            if let Some(&lower) = words.get(&(byte & !3)) {
                                value = b.binary(Or, lower, value);
                            }
                        }
                        words.insert(byte & !3, value);
                    }
                }
                let index = flat(b, point, stencil.size);
                let index = b.binary_const(UDiv, index, run as u64);
                for (offset, value) in words {
                    let ty = Stored::Whole(b.function.ty(value));
                    let access = self.result(b, product, index, offset, ty);
                    b.push(Stmt::Store(access, value));
                }
            });
        });
    }

    /// A field of a product, in tile memory.
    fn staged(&self, b: &mut Builder, product: usize, field: usize, index: Value) -> Access {
        let home = self.layout.homes[product][field];
        let (ty, _) = self.layout.arrays[home];
        Access {
            memory: self.arrays[home],
            index: widen(b, index),
            stride: ty.bits() / 8,
            offset: 0,
            ty: Stored::Whole(ty),
            site: Some(self.site),
        }
    }

    fn result(
        &self,
        b: &mut Builder,
        it: &Product,
        index: Value,
        offset: u32,
        ty: Stored,
    ) -> Access {
        let memory = self.buffers[&self.wiring.buffer_of(it)];
        let param = b.function.buffer(memory).expect("it is a buffer");
        Access {
            memory,
            stride: param.element_size,
            index: widen(b, index),
            offset,
            ty,
            site: Some(self.site),
        }
    }
}

/// The rules that make a stage's code that of one point of the tile.
struct PointCopy<'a> {
    emitter: &'a Emitter<'a>,
    version: &'a Version,
    /// By their loads.
    neighbours: FxHashMap<Value, &'a Neighbour>,
    /// How far grafting has moved the version's values.
    base: usize,
    place: Place,
}

impl RewriteRules for PointCopy<'_> {
    fn value(&mut self, r: &mut Rewriter, old: Value) -> Value {
        let function = &self.version.function;
        let original = Value::new(old.index() - self.base);
        match function.op(original) {
            Op::Builtin(Builtin::Point(axis)) => {
                let point = self.lowered(&mut r.b, self.place.point);
                widen(&mut r.b, point[usize::from(axis)])
            }
            Op::Load(access) if function.buffer(access.memory).is_some() => {
                match self.neighbours.get(&original) {
                    Some(neighbour) => self.load(r, neighbour),
                    // No point gets here.
                    None => r.b.undef(access.ty.value_type()),
                }
            }
            _ => r.copy(old),
        }
    }
}

impl PointCopy<'_> {
    /// What one of the version's values has become.
    fn get(&self, r: &Rewriter, original: Value) -> Value {
        r.get(Value::new(original.index() + self.base))
    }

    /// From the first point of the column to this one.
    fn lowered(&self, b: &mut Builder, [x, y, z]: Triple) -> Triple {
        [x, offset(b, y, self.place.row as i64), z]
    }

    fn load(&self, r: &mut Rewriter, neighbour: &Neighbour) -> Value {
        let Emitter { wiring, layout, .. } = self.emitter;
        let node = &wiring.nodes[self.place.stage];
        let Some(product) = node.sources[neighbour.buffer] else {
            let factors = neighbour.terms.iter().map(|term| term.factor);
            let zero = r.b.constant(Type::I32, 0);
            let index = self.sum(r, zero, neighbour, factors, neighbour.constant);
            let access = Access {
                memory: self.emitter.buffers[&node.buffers[neighbour.buffer]],
                index: widen(&mut r.b, index),
                site: Some(self.emitter.site),
                ..neighbour.access
            };
            return r.b.load(access);
        };
        let split = wiring.split(neighbour, product).expect("it is wired");
        let region = &layout.regions[wiring.products[product].stage];
        let extent = region.extent();
        let distance = |[x, y, z]: [i32; 3]| {
            let rows = z.wrapping_mul(extent[1] as i32).wrapping_add(y);
            rows.wrapping_mul(extent[0] as i32).wrapping_add(x)
        };
        let origin = origin(&mut r.b, region);
        let origin = flat(&mut r.b, origin, extent);
        let zero = r.b.constant(Type::I32, 0);
        let start = r.b.binary(Sub, zero, origin);
        let factors = split.factors.iter().map(|&step| distance(step));
        let index = self.sum(r, start, neighbour, factors, distance(split.constant));
        let access = self.emitter.staged(&mut r.b, product, split.field, index);
        let value = r.b.load(access);
        match neighbour.access.ty {
            Stored::Whole(_) => value,
            narrow => r.b.narrow_field(value, split.offset, narrow),
        }
    }

    /// `start`, plus a neighbour's terms with these factors, plus a constant. All that is constant
    /// comes last, so that the loads of a column differ only in their offsets.
    fn sum(
        &self,
        r: &mut Rewriter,
        start: Value,
        neighbour: &Neighbour,
        factors: impl Iterator<Item = i32>,
        mut constant: i32,
    ) -> Value {
        let mut sum = start;
        for (term, factor) in neighbour.terms.iter().zip(factors) {
            let mut value = match term.axis {
                Some(axis) => self.place.point[axis],
                None => self.get(r, term.value),
            };
            if term.axis == Some(1) {
                constant = constant.wrapping_add(factor.wrapping_mul(self.place.row as i32));
            }
            if r.b.function.ty(value) == Type::I64 {
                value = r.b.convert(Conversion::Truncate, value, Type::I32);
            }
            let part = r.b.binary_const(Mul, value, factor as u64);
            sum = r.b.binary(Add, sum, part);
        }
        offset(&mut r.b, sum, constant.into())
    }

    fn store(&self, r: &mut Rewriter, number: usize, product: &Product) {
        let emitter = self.emitter;
        let region = &emitter.layout.regions[product.stage];
        let fields = &self.version.outputs[product.param];
        let values: Vec<_> = fields.iter().map(|it| self.get(r, it.value)).collect();
        let b = &mut r.b;
        let index_in = |b: &mut Builder, first: Triple, size: [usize; 3]| {
            let first = flat(b, first, size);
            offset(b, first, (self.place.row * size[0]) as i64)
        };
        if product.is_in_tile() {
            let index = index_in(b, self.place.local, region.extent());
            for (at, (field, &value)) in fields.iter().zip(&values).enumerate() {
                let value = match field.ty {
                    Stored::Whole(_) => value,
                    narrow => b.binary_const(And, value, narrow.mask()),
                };
                let access = emitter.staged(b, number, at, index);
                b.push(Stmt::Store(access, value));
            }
        }
        if product.is_result && product.packing.is_none() {
            // The halo is other tiles' to store.
            let local = self.lowered(b, self.place.local);
            let mut is_own = b.constant(Type::Bool, 1);
            for axis in (0..3).filter(|&axis| region.has_halo(axis)) {
                let own = offset(b, local[axis], region.points[axis].start);
                let fits = b.compare_const(Cmp::ULt, own, region.step[axis] as u64);
                is_own = b.binary(And, is_own, fits);
            }
            let size = emitter.wiring.nodes[product.stage].stencil.size;
            b.when(is_own, |b| {
                let index = index_in(b, self.place.point, size);
                for (field, &value) in fields.iter().zip(&values) {
                    let access = emitter.result(b, product, index, field.offset, field.ty);
                    b.push(Stmt::Store(access, value));
                }
            });
        }
    }
}
