//! Which invocation runs which points.

use crate::{Flavour, Profile, locals::Locals};
use ambidex_core::{
    Result, Variant,
    analysis::{Tallies, Tally},
    error,
    ir::{Builtin, Function, Memory, MemoryKind, Op, Stmt},
};

/// The size of a workgroup, where the kernel does not fix it.
const INVOCATIONS: u32 = 256;
const LIGHT_STATEMENTS: usize = 400;
/// The most bytes that one invocation's run of points takes from a buffer.
pub(crate) const MAX_RUN_BYTES: usize = 64;

/// Rounds leave at least this many workgroups, which is enough to fill a GPU twice.
const MIN_GROUPS: usize = 2048;
const MAX_ROUNDS: u32 = 64;

/// The size of the largest tally that a workgroup keeps a copy of.
pub(crate) const MAX_COPIED_BYTES: usize = 4096;
/// With more copies, workgroup memory would limit how many run at once.
const MAX_TALLIES: usize = 4;

/// What code is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Launch,
    /// Each invocation takes one point. That is the shortest shader, which the driver compiles
    /// soonest.
    SmallLaunch,
    /// The value parameters are at the start of `Params`, at their own offsets, and a buffer has
    /// one binding.
    Export,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mapping {
    /// Points in index order. An invocation takes `repeats` of them, a workgroup apart.
    Flat { repeats: u32 },
    /// Points in index order. An invocation takes `run` neighbours, and moves their elements as
    /// vectors.
    Runs { run: u32 },
    /// A workgroup is a box of points, at most `1 << width` wide. An invocation takes `repeats`
    /// rows.
    Boxes { width: u32, repeats: u32 },
    /// A workgroup is a tile.
    Tiles,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Schedule {
    pub mapping: Mapping,
    /// Invocations in a workgroup, which is always one-dimensional.
    pub invocations: u32,
    pub locals: Locals,
    /// The most workgroups whose points one takes in turn, so that it adds in its tallies less
    /// often.
    pub rounds: u32,
    /// How many workgroups the rounds have to leave.
    pub least_groups: usize,
    pub rank: usize,
    pub tile: [usize; 3],
}

/// Whether `memory` is a per-point buffer whose accesses all stay at fixed places in the point's
/// element.
pub(crate) fn is_element(function: &Function, memory: Memory) -> bool {
    let MemoryKind::Buffer(buffer) = function.memories[memory].kind else {
        return false;
    };
    let buffer = &function.buffers[buffer as usize];
    let mut fixed = buffer.per_point;
    function.walk_accesses(|access, _| {
        let own = function.op(access.index) == Op::Builtin(Builtin::Slot)
            && access.stride == buffer.element_size;
        fixed &= access.memory != memory || own;
    });
    fixed
}

/// Whether the kernel does so little that it waits for memory, so that an invocation should take
/// several points.
pub(crate) fn is_light(function: &Function) -> bool {
    !function.cooperative && !has_loops(function) && function.body.size() <= LIGHT_STATEMENTS
}

pub(crate) fn has_loops(function: &Function) -> bool {
    function.any(|stmt| matches!(stmt, Stmt::Loop { .. }))
}

pub(crate) fn has_locals(kernel: &Function) -> bool {
    let mut has_locals = false;
    kernel.walk_accesses(|access, _| {
        has_locals |= matches!(
            kernel.memories[access.memory].kind,
            MemoryKind::Local { .. }
        )
    });
    has_locals
}

/// The tallies that a workgroup may keep copies of.
pub(crate) fn tallies(kernel: &Function, profile: &Profile) -> Vec<Tally> {
    let room = profile.limits.max_compute_workgroup_storage_size as usize / MAX_COPIED_BYTES;
    // The others may need the workgroup's memory, and llvmpipe could cut short the loop that adds
    // the copies in.
    if kernel.cooperative || has_locals(kernel) || (profile.llvmpipe && has_loops(kernel)) {
        return Vec::new();
    }
    // Only SPIR-V is sure to have 64-bit atomics in workgroup memory too.
    let copies_wide = profile.spirv && profile.has_atomic64();
    Tallies::of(kernel)
        .scattered()
        .into_iter()
        .filter(|tally| tally.ty.bits() == 32 || copies_wide)
        .take(MAX_TALLIES.min(room))
        .collect()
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
        let mut traffic = Self {
            smallest_element: u32::MAX,
            ..Self::default()
        };
        let elements: Vec<Memory> = function
            .memories
            .keys()
            .filter(|&memory| is_element(function, memory))
            .collect();
        function.walk_accesses(|access, writes| {
            let MemoryKind::Buffer(buffer) = function.memories[access.memory].kind else {
                return;
            };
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
        traffic.gathers |= function.any(|stmt| matches!(stmt.op(function), Some(Op::Texel(_))));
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

/// The number of cells in a tile, if a workgroup can hold them.
pub(crate) fn cells(kernel: &Function, tile: [usize; 3], profile: &Profile) -> Result<u32> {
    let name = &kernel.name;
    let cells = tile.iter().product::<usize>();
    let limit = profile.invocations();
    u32::try_from(cells)
        .ok()
        .filter(|&cells| cells <= limit)
        .ok_or_else(|| {
            error!(
                Unsupported,
                "kernel `{name}`: the tile {tile:?} has {cells} cells, and this GPU's limit is \
                 {limit}"
            )
        })
}

impl Schedule {
    pub fn choose(
        variant: &Variant,
        flavour: Flavour,
        purpose: Purpose,
        profile: &Profile,
    ) -> Result<Self> {
        let function = &variant.function;
        let rank = variant.rank;
        let tile = variant.tile;
        if function.cooperative {
            let invocations = cells(function, tile, profile)?;
            let (locals, _) = Locals::place(function, invocations, purpose, profile);
            return Ok(Self {
                mapping: Mapping::Tiles,
                invocations,
                locals,
                rounds: 1,
                least_groups: 1,
                rank,
                tile,
            });
        }

        // How a sum rounds must depend neither on where the buffers lie, nor on what else the kernel
        // does, since a flow may have fused it.
        let tallies = Tallies::of(function);
        let order_shows = tallies.has_float_sums() && purpose != Purpose::Export;
        let light = (is_light(function) || order_shows) && purpose != Purpose::SmallLaunch;
        let traffic = Traffic::of(function);
        let has_small_elements = traffic.largest_element <= 8 || order_shows;
        let repeats = if light && !profile.software && has_small_elements {
            4
        } else {
            1
        };
        let may_run = !flavour.ragged && !flavour.aliased && !order_shows;
        let mapping = match traffic.run().filter(|_| light && may_run) {
            Some(run) if rank == 1 || traffic.shares_words => Mapping::Runs { run },
            _ if rank == 1 || flavour.in_index_order => Mapping::Flat { repeats },
            // Points that are near on both axes leave a loop at nearly the same turn.
            _ if has_loops(function) && !traffic.gathers => Mapping::Boxes { width: 4, repeats },
            _ => Mapping::Boxes { width: 5, repeats },
        };
        let invocations = INVOCATIONS.min(1 << profile.invocations().max(1).ilog2());
        let (locals, invocations) = Locals::place(function, invocations, purpose, profile);
        let is_copied = |tally: &Tally| flavour.copied.contains(tally.buffer);
        let keeps_tallies = !tallies.sums.is_empty() || tallies.scattered().iter().any(is_copied);
        let rounds = if light && keeps_tallies {
            MAX_ROUNDS
        } else {
            1
        };
        Ok(Self {
            mapping,
            invocations,
            locals,
            rounds,
            least_groups: if profile.software { 2 } else { MIN_GROUPS },
            rank,
            tile,
        })
    }

    /// Whether workgroups form one line, which is folded into two axes of the dispatch.
    pub fn is_linear(&self) -> bool {
        self.in_index_order() || self.rank == 1
    }

    pub fn in_index_order(&self) -> bool {
        matches!(self.mapping, Mapping::Flat { .. } | Mapping::Runs { .. })
    }
}
