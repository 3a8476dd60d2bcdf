//! Which invocation runs which points, and how a launch is cut into dispatches.

use crate::Profile;
use ambidex_core::{
    Domain, Result, Variant, error,
    ir::{Builtin, Function, Memory, MemoryKind, Op, Stmt},
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// The size of a workgroup, where the kernel does not fix it.
const INVOCATIONS: u32 = 256;
/// Loop-free kernels up to this many statements wait for memory, so an invocation takes several points.
const LIGHT_STATEMENTS: usize = 400;
/// The most bytes that one invocation's run of points takes from a buffer.
pub(crate) const MAX_RUN_BYTES: usize = 64;
/// With more than this for each invocation, workgroup memory would limit how many run at once.
const MAX_SHARED_LOCAL_BYTES: u64 = 96;
/// Shaders count the points of one dispatch in 32 bits.
const MAX_PIECE_POINTS: usize = 1 << 31;
pub(crate) const MAX_PIECES: usize = 1 << 16;

/// What is unusual about a launch. Each flavour has its own code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flavour {
    /// Some buffer does not start where its binding does.
    pub offsets: bool,
    /// One allocation is both read and written, through different views.
    pub aliased: bool,
    /// Per-point buffers cannot be moved in whole, aligned runs of points.
    pub ragged: bool,
    /// The grid has many rows, so short that boxes would leave invocations idle.
    pub short_rows: bool,
    /// A run of points that share words may go on in the next row.
    pub odd_rows: bool,
}

impl Flavour {
    pub(crate) fn key(self) -> u64 {
        let Self { offsets, aliased, ragged, short_rows, odd_rows } = self;
        [offsets, aliased, ragged, short_rows, odd_rows].into_iter().fold(0, |key, flag| key << 1 | u64::from(flag))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mapping {
    /// Points in index order. An invocation takes `repeats` of them, a workgroup apart.
    Flat { repeats: u32 },
    /// Points in index order. An invocation takes `run` neighbours, and moves their elements as vectors.
    Runs { run: u32 },
    /// A workgroup is a box of points, at most `1 << width` wide. An invocation takes `repeats` rows.
    Boxes { width: u32, repeats: u32 },
    /// A workgroup is a tile.
    Tiles,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Schedule {
    pub mapping: Mapping,
    /// Invocations in a workgroup, which is always one-dimensional.
    pub invocations: u32,
    /// Whether local arrays live in workgroup memory, interleaved by invocation.
    pub shared_locals: bool,
    pub rank: usize,
    pub tile: [usize; 3],
}

/// The part of a launch that one dispatch runs.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    /// The first point; where points are in index order, `[index, 0, 0]`.
    pub origin: [usize; 3],
    pub extent: [usize; 3],
    /// For `Mapping::Boxes`, the base-2 logarithms of a workgroup's sides.
    pub shape: [u32; 3],
    /// The elements that it touches in per-point buffers.
    pub slots: Range<usize>,
    pub groups: [u32; 3],
}

/// How the elements of a piece fit in bindings.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    Not,
    /// At a cost that a smaller piece would avoid.
    Badly,
    Well,
}

pub(crate) type Pieces = SmallVec<[Piece; 1]>;

/// Whether `memory` is a per-point buffer whose accesses all stay at fixed places in the point's element.
pub(crate) fn is_element(function: &Function, memory: Memory) -> bool {
    let MemoryKind::Buffer(buffer) = function.memories[memory].kind else { return false };
    let buffer = &function.buffers[buffer as usize];
    let mut fixed = buffer.per_point;
    function.walk_accesses(|access, _| {
        let own = function.op(access.index) == Op::Builtin(Builtin::Slot) && access.stride == buffer.element_size;
        fixed &= access.memory != memory || own;
    });
    fixed
}

/// How a kernel uses its buffers.
#[derive(Default)]
struct Traffic {
    largest_element: u32,
    smallest_element: u32,
    /// Neighbouring points write parts of one word.
    shares_words: bool,
    /// It reads a buffer other than at its own element.
    gathers: bool,
    scatters: bool,
}

impl Traffic {
    fn of(function: &Function) -> Self {
        let mut traffic = Self { smallest_element: u32::MAX, ..Self::default() };
        let elements: Vec<Memory> = function.memories.keys().filter(|&memory| is_element(function, memory)).collect();
        function.walk_accesses(|access, writes| {
            let MemoryKind::Buffer(buffer) = function.memories[access.memory].kind else { return };
            let size = function.buffers[buffer as usize].element_size;
            if elements.contains(&access.memory) {
                traffic.largest_element = traffic.largest_element.max(size);
                traffic.smallest_element = traffic.smallest_element.min(size);
                traffic.shares_words |= writes && !size.is_multiple_of(4);
            } else {
                traffic.scatters |= writes;
                traffic.gathers |= !writes && function.constant(access.index).is_none();
            }
        });
        traffic
    }

    /// How many neighbouring points make the best run, if more than one.
    fn run(&self) -> Option<u32> {
        match self.largest_element {
            0 => None,
            size if self.shares_words => (4 * size as usize <= MAX_RUN_BYTES).then_some(4),
            _ if self.gathers || self.scatters => None,
            1..=4 => Some(4),
            8 => Some(if self.smallest_element >= 4 { 2 } else { 4 }),
            _ => None,
        }
    }
}

/// The size of a workgroup whose memory holds the kernel's local arrays, if that is better than private memory.
/// It is for small arrays on hardware, and for any on llvmpipe, which takes seconds to compile private ones.
fn sharing_invocations(function: &Function, invocations: u32, profile: &Profile) -> Option<u32> {
    let mut sizes = FxHashMap::default();
    function.walk_accesses(|access, _| {
        if let MemoryKind::Local { ty, len } = function.memories[access.memory].kind {
            sizes.insert(access.memory, (u64::from(len) * u64::from(ty.bits().div_ceil(32)) * 4).max(4));
        }
    });
    let bytes: u64 = sizes.values().sum();
    let fitting = u64::from(profile.limits.max_compute_workgroup_storage_size).checked_div(bytes)?;
    let worthwhile = if profile.software { fitting >= 4 } else { bytes <= MAX_SHARED_LOCAL_BYTES && fitting >= 64 };
    worthwhile.then(|| invocations.min(1 << fitting.ilog2()))
}

/// The number of cells in a tile, if a workgroup can hold them.
pub(crate) fn cells(kernel: &Function, tile: [usize; 3], profile: &Profile) -> Result<u32> {
    let (name, cells, limit) = (&kernel.name, tile.iter().product::<usize>(), profile.invocations());
    u32::try_from(cells).ok().filter(|&cells| cells <= limit).ok_or_else(|| {
        error!(Unsupported, "kernel `{name}`: the tile {tile:?} has {cells} cells, and this GPU's limit is {limit}")
    })
}

impl Schedule {
    pub fn choose(variant: &Variant, flavour: Flavour, profile: &Profile) -> Result<Self> {
        let (function, rank, tile) = (&variant.function, variant.rank, variant.tile);
        if function.cooperative {
            let invocations = cells(function, tile, profile)?;
            return Ok(Self { mapping: Mapping::Tiles, invocations, shared_locals: false, rank, tile });
        }

        let loops = function.any(|stmt| matches!(stmt, Stmt::Loop { .. }));
        let light = !loops && function.body.size() <= LIGHT_STATEMENTS;
        let traffic = Traffic::of(function);
        let repeats = if light && !profile.software && traffic.largest_element <= 8 { 4 } else { 1 };
        let mapping = match traffic.run().filter(|_| light && !flavour.ragged && !flavour.aliased) {
            Some(run) if rank == 1 || traffic.shares_words => Mapping::Runs { run },
            _ if rank == 1 || flavour.short_rows => Mapping::Flat { repeats },
            // Points that are near on both axes leave a loop at nearly the same turn.
            _ if loops && !traffic.gathers => Mapping::Boxes { width: 4, repeats },
            _ => Mapping::Boxes { width: 5, repeats },
        };
        let invocations = INVOCATIONS.min(1 << profile.invocations().max(1).ilog2());
        let sharing = sharing_invocations(function, invocations, profile);
        Ok(Self { mapping, invocations: sharing.unwrap_or(invocations), shared_locals: sharing.is_some(), rank, tile })
    }

    /// Whether workgroups form one line, which is folded into two axes of the dispatch.
    pub fn is_linear(&self) -> bool {
        self.in_index_order() || self.rank == 1
    }

    pub fn in_index_order(&self) -> bool {
        matches!(self.mapping, Mapping::Flat { .. } | Mapping::Runs { .. })
    }

    /// The point at `id` in the piece that starts at `origin`.
    pub fn point(&self, domain: &Domain, origin: [usize; 3], id: [u32; 3]) -> [usize; 3] {
        let point: [usize; 3] = std::array::from_fn(|axis| origin[axis] + id[axis] as usize);
        if !self.in_index_order() {
            return point;
        }
        let [width, height, _] = domain.size;
        [point[0] % width, point[0] / width % height, point[0] / width / height]
    }

    /// Cuts a launch so that each piece is within the limits of a dispatch, and its slots `fit`.
    pub fn pieces(&self, domain: &Domain, fit: impl Fn(&Range<usize>) -> Fit, profile: &Profile) -> Result<Pieces> {
        let indices = domain.indices();
        let (mut origin, mut extent) = ([0; 3], domain.size);
        if self.in_index_order() {
            (origin[0], extent) = (indices.start, [indices.len(), 1, 1]);
        } else {
            (origin[domain.rank - 1], extent[domain.rank - 1]) = (domain.part.start, domain.part.len());
        }
        let (shape, group) = self.group(extent);
        let max_groups = profile.limits.max_compute_workgroups_per_dimension as usize;
        let slot = |point: [usize; 3]| index_of(domain, point) - indices.start;

        let mut pieces = Pieces::new();
        let mut uncut: SmallVec<[_; 2]> = smallvec::smallvec![(origin, extent)];
        while let Some((origin, extent)) = uncut.pop() {
            let counts: [usize; 3] = std::array::from_fn(|axis| extent[axis].div_ceil(group[axis]));
            let slots = slot(origin)..slot(std::array::from_fn(|axis| origin[axis] + extent[axis] - 1)) + 1;
            let axis_limit = if self.is_linear() { max_groups.saturating_mul(max_groups) } else { max_groups };
            let too_long = (0..3).find(|&axis| counts[axis] > axis_limit || extent[axis] > MAX_PIECE_POINTS);
            let needed = if counts == [1; 3] { Fit::Badly } else { Fit::Well };
            if too_long.is_none() && fit(&slots) >= needed {
                let rows = counts[0].div_ceil(max_groups);
                let groups = if self.is_linear() { [counts[0].div_ceil(rows), rows, 1] } else { counts };
                pieces.push(Piece { origin, extent, shape, slots, groups: groups.map(|count| count as u32) });
                if pieces.len() > MAX_PIECES {
                    return Err(error!(Unsupported, "the grid needs over {MAX_PIECES} dispatches, which is the limit"));
                }
                continue;
            }
            // The last resort for a box is to cut through a workgroup.
            let unit = if matches!(self.mapping, Mapping::Boxes { .. }) && too_long.is_none() { [1; 3] } else { group };
            let Some(axis) = too_long.or((0..3).rfind(|&axis| extent[axis] > unit[axis])) else {
                let limit = profile.binding_bytes();
                return Err(error!(
                    Unsupported,
                    "the elements of one workgroup span more than {limit} bytes, this GPU's limit for a binding"
                ));
            };
            let half = extent[axis].div_ceil(unit[axis]) / 2 * unit[axis];
            let (mut first, mut second) = ((origin, extent), (origin, extent));
            first.1[axis] = half;
            second.0[axis] += half;
            second.1[axis] -= half;
            uncut.extend([second, first]);
        }
        Ok(pieces)
    }

    /// A workgroup's shape, and how many points it covers on each axis.
    fn group(&self, extent: [usize; 3]) -> ([u32; 3], [usize; 3]) {
        match self.mapping {
            Mapping::Flat { repeats: points } | Mapping::Runs { run: points } => {
                ([0; 3], [(self.invocations * points) as usize, 1, 1])
            }
            Mapping::Tiles => ([0; 3], self.tile),
            Mapping::Boxes { width, repeats } => {
                let needed = [extent[0], extent[1].div_ceil(repeats as usize), extent[2]];
                let [x, y, z] = needed.map(|size| size.next_power_of_two().ilog2());
                let all = self.invocations.ilog2();
                let y = y.min(all - x.min(width).min(all));
                let z = z.min(all - y - x.min(all - y));
                let x = all - y - z;
                ([x, y, z], [1 << x, (repeats as usize) << y, 1 << z])
            }
        }
    }
}

/// `Space::index` of a point.
pub(crate) fn index_of(domain: &Domain, [x, y, z]: [usize; 3]) -> usize {
    (z * domain.size[1] + y) * domain.size[0] + x
}
