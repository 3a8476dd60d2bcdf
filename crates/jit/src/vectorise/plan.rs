//! The choices that are made before any code: how many lanes a turn has, and how turns move through
//! memory.

use super::{
    cost::{cost, is_innermost},
    indices::{self, from_memory, spread},
    layout::{Layout, RowWidth},
    liveness::Liveness,
    windows::Windows,
};
use crate::{
    Target,
    vir::{MAX_LANES, QUAD_BYTES},
};
use ambidex_core::{
    Variant,
    analysis::BufferSet,
    analysis::Uniformity,
    ir::{Access, BinOp, Builtin, Conversion, Function, MemoryKind, Op, Stmt, Type, Value},
};
use rustc_hash::FxHashMap;

pub const MAX_PUMP: u32 = 4;
/// For a loop that is one long chain of operations, if it is no larger than this.
const CHAIN_PUMP: u32 = 8;
const MAX_CHAIN_SIZE: u32 = 40;
/// Vector operations that a core starts in each cycle, at the least.
const PORTS: u32 = 3;
/// The largest kernel, in operations on registers, that gains more than it costs to compile when it
/// is pumped two, three and four times.
const MAX_PUMPED_SIZES: [u32; 3] = [1500, 400, 120];
/// Past this size, a kernel gains too little from a second, unmasked copy.
const MAX_COPIED_SIZE: u32 = 300;
/// The most bytes of local arrays that a turn should keep in the first-level cache.
const MAX_LOCAL_BYTES: u64 = 24 << 10;

/// Past this size, lanes that wait for others in a loop cost more than pumping hides.
const MAX_DIVERGENT_SIZE: u32 = 100;
const MAX_DIVERGENT_LANES: u32 = 16;
/// Registers that a loop needs besides its variables.
const TEMPORARIES: u32 = 3;

/// An index that is such a position plus any `I32` is either exact or far below zero.
pub const MAX_SMALL_POSITIONS: usize = 1 << 30;

/// What the code is fitted to, beyond its variant.
#[derive(Clone, Copy, Debug)]
pub struct Fit {
    pub rows: RowWidth,
    /// Whether the buffers are too large for the caches, so that inputs are prefetched and outputs
    /// bypass them.
    pub streams: bool,
    /// Whether the grid has at most [`MAX_SMALL_POSITIONS`] points.
    pub has_small_positions: bool,
    /// The tallies that each thread has a copy of.
    pub copied: BufferSet,
}

impl Fit {
    pub fn key(self) -> u64 {
        u64::from(self.copied.0) << 32
            | (self.rows as u64) << 2
            | u64::from(self.has_small_positions) << 1
            | u64::from(self.streams)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub streams: bool,
    /// Whether a turn's bytes fill a cache line, and the target has the masked stores to line turns
    /// up with those.
    pub streams_bytes: bool,
    pub has_small_positions: bool,
    /// The lanes of an unmasked turn. A masked turn has those of one register.
    pub lanes: u32,
    /// Whether there are unmasked turns at all.
    pub unmasked: bool,
    /// Whether a vector runs on from one row into the next.
    pub flat: bool,
    /// Whether each turn is one row, so that a call must cover whole rows.
    pub whole_rows: bool,
    /// Whether a call runs only a strip of columns, because a step along a row crosses rows of a
    /// buffer.
    pub strips: bool,
    /// Whether it crosses them at a slant, so that strips are wider and gathers are prefetched.
    pub warps: bool,
    /// Whether points write where their data says, so that neighbours may share cache lines.
    pub scatters: bool,
    pub wide_masks: bool,
    /// About how many instructions a register of points takes, if no loop makes that unknown.
    pub cost: Option<u32>,
}

impl Plan {
    pub fn new(
        variant: &Variant,
        uniformity: &Uniformity,
        liveness: &Liveness,
        windows: &Windows,
        target: Target,
        fit: Fit,
        layout: Layout,
    ) -> Self {
        let (
            f,
            Fit {
                rows,
                streams,
                has_small_positions,
                ..
            },
            flat,
        ) = (&variant.function, fit, layout == Layout::Flat);
        if layout == Layout::Scalar {
            let flat = !f.reads(|builtin| matches!(builtin, Builtin::Point(_)));
            return Self {
                streams: false,
                streams_bytes: false,
                has_small_positions,
                lanes: 1,
                unmasked: true,
                flat,
                whole_rows: false,
                strips: false,
                warps: false,
                scatters: indices::scatter(f),
                wide_masks: false,
                cost: None,
            };
        }
        let (mut size, mut total, mut comparisons) = (0, 0u32, [0; 2]);
        let (mut local_bytes, mut carried, mut diverges) = (0, 0, false);
        f.body.walk(&mut |stmt| {
            total = total.saturating_add(cost(f, stmt));
            match *stmt {
                Stmt::Let(value) if !uniformity.varies(value) => {}
                Stmt::Let(value) => {
                    size += registers(f.ty(value));
                    if let Op::Compare(_, operand, _) = f.op(value) {
                        let tested = f
                            .as_binary_const(BinOp::And, operand)
                            .map(|(bits, _)| f.op(bits));
                        let is_wide = f.ty(operand).bits() == 64
                            || matches!(tested, Some(Op::Convert(Conversion::Truncate, _)));
                        comparisons[usize::from(is_wide)] += 1;
                    }
                }
                Stmt::Declare(memory) => {
                    if let MemoryKind::Local { ty, len } = f.memories[memory].kind {
                        local_bytes += u64::from(len) * u64::from(4 * registers(ty));
                    }
                }
                Stmt::Loop { head, exit, .. } => {
                    let is_masked = uniformity.is_masked(exit);
                    diverges |= is_masked;
                    if is_innermost(stmt) {
                        let variables = f.params(head).iter().chain(if is_masked {
                            f.params(exit)
                        } else {
                            &[]
                        });
                        let vectors = variables
                            .filter(|&&value| uniformity.varies(value))
                            .map(|&value| registers(f.ty(value)));
                        carried = carried.max(vectors.sum::<u32>() + u32::from(is_masked));
                    }
                }
                _ => size += 2,
            }
        });
        let pressure = pressure(f, uniformity, liveness, target);
        let fits = |&pump: &u32| {
            pump * pressure <= 3 * target.registers()
                && pump * carried + TEMPORARIES <= target.registers()
                && (pump * target.lanes() <= MAX_DIVERGENT_LANES
                    || !diverges
                    || size <= MAX_DIVERGENT_SIZE)
                && size <= MAX_PUMPED_SIZES[pump as usize - 2]
                && local_bytes * u64::from(pump * target.lanes()) <= MAX_LOCAL_BYTES
        };
        let has_long_rows = !flat && !f.cooperative && rows == RowWidth::Long;
        let warps = has_long_rows && target != Target::Cranelift && indices::warp(f);
        let mut pump = (2..=most_pumping(f, uniformity, windows, diverges))
            .rfind(fits)
            .unwrap_or(1);
        let is_chain = flat
            && !f.cooperative
            && !diverges
            && carried == 1
            && size <= MAX_CHAIN_SIZE
            && local_bytes == 0;
        if pump == MAX_PUMP
            && is_chain
            && CHAIN_PUMP * target.lanes() <= MAX_LANES
            && waits_for_itself(f, uniformity)
        {
            pump = CHAIN_PUMP;
        }
        Self {
            streams,
            streams_bytes: streams && target == Target::Avx512 && pump == 4,
            has_small_positions,
            lanes: (pump * target.lanes()).min(MAX_LANES),
            unmasked: pump > 1 || size <= MAX_COPIED_SIZE,
            flat,
            whole_rows: !flat
                && !f.cooperative
                && !matches!(rows, RowWidth::Long | RowWidth::Short),
            strips: warps || (has_long_rows && indices::transpose(f)),
            warps,
            scatters: indices::scatter(f),
            wide_masks: comparisons[1] > comparisons[0],
            cost: liveness.loops.is_empty().then_some(total),
        }
    }
}

/// Windows of scattered words keep the processor busy by themselves, and take many registers.
fn most_pumping(f: &Function, uniformity: &Uniformity, windows: &Windows, diverges: bool) -> u32 {
    let is_data = from_memory(f, uniformity);
    let is_scaled = spread(f, |value| {
        matches!(f.op(value), Op::Binary(BinOp::Mul | BinOp::Shl, ..))
            .then(|| uniformity.varies(value))
    });
    let limits = windows
        .word_loads(f)
        .map(|(Access { index, stride, .. }, walks)| match walks {
            true if is_data[index] || is_scaled[index] => 2 - u32::from(diverges),
            false if is_data[index] || stride > QUAD_BYTES => 2,
            _ => MAX_PUMP,
        });
    limits.min().unwrap_or(MAX_PUMP)
}

/// Whether the turns of a loop follow from one another so slowly that the usual pumping leaves the
/// core idle.
fn waits_for_itself(f: &Function, uniformity: &Uniformity) -> bool {
    f.any(|stmt| {
        let Stmt::Loop { head, body, .. } = stmt else {
            return false;
        };
        let mut ready: FxHashMap<Value, u32> = f
            .params(*head)
            .iter()
            .map(|&variable| (variable, 0))
            .collect();
        ready.retain(|&variable, _| uniformity.varies(variable));
        let mut work = 0;
        for stmt in &body.stmts {
            let &Stmt::Let(value) = stmt else { continue };
            let cycles = match f.op(value) {
                Op::Binary(BinOp::Mul, ..) => 10,
                Op::Binary(..) | Op::Fma(..) if f.ty(value).is_float() => 4,
                _ => 1,
            };
            let start = f
                .op(value)
                .operands()
                .filter_map(|operand| ready.get(&operand).copied())
                .max();
            ready.extend(start.map(|start| (value, start + cycles)));
            work += if uniformity.varies(value) {
                cost(f, stmt)
            } else {
                0
            };
        }
        body.end.args().iter().any(|next| {
            ready
                .get(next)
                .is_some_and(|cycles| cycles * PORTS > work * (MAX_PUMP + 1))
        })
    })
}

fn registers(ty: Type) -> u32 {
    ty.bits().div_ceil(32)
}

/// The most vector registers that the innermost loops, or else the whole kernel, fill at once.
/// What a loop only reads does not count, since memory serves as well.
fn pressure(f: &Function, uniformity: &Uniformity, liveness: &Liveness, target: Target) -> u32 {
    let deepest = liveness.loops.iter().map(|(_, depth)| *depth).max();
    let mut hot: Vec<_> = liveness
        .loops
        .iter()
        .filter(|(_, depth)| Some(*depth) == deepest)
        .map(|(range, _)| range.clone())
        .collect();
    if hot.is_empty() {
        hot.push(0..liveness.len + 1);
    }
    let mut changes = vec![0i32; liveness.len as usize + 1];
    for (value, span) in liveness
        .spans
        .iter()
        .filter(|(_, span)| span.start < span.end)
    {
        let is_hot = hot
            .get(hot.partition_point(|range| range.end <= span.start))
            .is_some_and(|r| r.contains(&span.start));
        let has_own_registers = f.ty(value) == Type::Bool && target == Target::Avx512;
        if is_hot
            && uniformity.varies(value)
            && !liveness.is_repeatable(value)
            && !has_own_registers
        {
            changes[span.start as usize] += registers(f.ty(value)) as i32;
            changes[span.end as usize] -= registers(f.ty(value)) as i32;
        }
    }
    let alive = changes.into_iter().scan(0, |alive, change| {
        *alive += change;
        Some(*alive)
    });
    alive.max().unwrap_or(0) as u32
}
