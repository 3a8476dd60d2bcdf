//! How many registers of points an unmasked gang has.
//!
//! *Pumping* is what compilers call interleaving, or unroll and jam. Each operation is made once
//! for each register, and the copies do not wait for one another, which hides their latency. The
//! price is registers, compile time, and more lanes to wait for in a loop.

use crate::{
    Caps, Tuning,
    vectorise::analyse::{Analysis, cost, indices},
    vir::{MAX_LANES, QUAD_BYTES},
};
use ambidex_core::ir::{
    AtomicOp, BinOp, Body, Conversion, Function, Label, MemoryKind, Op, Stmt, Type, Value,
};
use rustc_hash::FxHashMap;

/// Registers that a loop needs besides its variables.
const TEMPORARIES: u32 = 3;
/// Spills are cheap until the values alive would fill the registers this many times over.
const MAX_OVERFILL: u32 = 3;
/// The most numbers that a pumped kernel scatters into tallies.
const MAX_PUMPED_TERMS: usize = 4;

/// What one walk through the kernel counts, for one register of points.
#[derive(Default)]
pub struct Census {
    /// Operations on vector registers.
    pub size: u32,
    pub cost: u32,
    /// Varying comparisons of 32-bit lanes, and of 64-bit ones.
    pub narrow_comparisons: u32,
    pub wide_comparisons: u32,
    /// The local arrays of one point.
    local_bytes: u64,
    /// The most vector registers that an innermost loop carries from one turn to the next.
    carried: u32,
    /// Whether lanes may leave some loop apart.
    diverges: bool,
}

impl Census {
    pub fn of(kernel: &Analysis<'_>) -> Self {
        let mut census = Self::default();
        kernel.f.body.walk(&mut |stmt| census.count(kernel, stmt));
        census
    }

    fn count(&mut self, kernel: &Analysis<'_>, stmt: &Stmt) {
        let Analysis { f, uniformity, .. } = *kernel;
        self.cost = self.cost.saturating_add(cost::of(f, stmt));
        match *stmt {
            Stmt::Let(value) if !uniformity.varies(value) => {}
            Stmt::Let(value) => {
                self.size += registers(f.ty(value));
                match f.op(value) {
                    Op::Compare(_, a, _) if is_compared_wide(f, a) => self.wide_comparisons += 1,
                    Op::Compare(..) => self.narrow_comparisons += 1,
                    _ => {}
                }
            }
            Stmt::Declare(memory) => {
                if let MemoryKind::Local { ty, len } = f.memories[memory].kind {
                    self.local_bytes += u64::from(len) * u64::from(4 * registers(ty));
                }
            }
            Stmt::Loop { head, exit, .. } => {
                self.diverges |= uniformity.is_masked(exit);
                if cost::is_innermost(stmt) {
                    self.carried = self.carried.max(carried_by(kernel, head, exit));
                }
            }
            _ => self.size += 2,
        }
    }
}

/// How many registers a value of this type takes, for one register of points.
fn registers(ty: Type) -> u32 {
    ty.bits().div_ceil(32)
}

/// A test of the low bits of an `I64` counts too, since the builder makes it on the whole.
fn is_compared_wide(f: &Function, operand: Value) -> bool {
    let is_truncated = |value| matches!(f.op(value), Op::Convert(Conversion::Truncate, _));
    let masked = f.as_binary_const(BinOp::And, operand);
    f.ty(operand).bits() == 64 || masked.is_some_and(|(bits, _)| is_truncated(bits))
}

fn carried_by(kernel: &Analysis<'_>, head: Label, exit: Label) -> u32 {
    let registers_of = |label| -> u32 {
        let params = kernel.f.params(label).iter();
        let varying = params.filter(|&&param| kernel.uniformity.varies(param));
        varying.map(|&param| registers(kernel.f.ty(param))).sum()
    };
    if kernel.uniformity.is_masked(exit) {
        // Lanes that have left keep their results, and a mask tells them from the others.
        registers_of(head) + registers_of(exit) + 1
    } else {
        registers_of(head)
    }
}

/// Whether more lanes would only make for more code, or more collisions. The turns of a
/// compare-exchange loop grow with the lanes that collide in it.
fn goes_lane_by_lane(kernel: &Analysis<'_>) -> bool {
    let f = kernel.f;
    let terms: usize = kernel
        .tallies
        .batches()
        .map(|batch| batch.terms.len())
        .sum();
    terms > MAX_PUMPED_TERMS
        || f.any(|stmt| {
            matches!(
                stmt.op(f),
                Some(Op::Atomic(AtomicOp::CompareExchange { .. }, _))
            )
        })
}

pub fn choose(
    kernel: &Analysis<'_>,
    census: &Census,
    flat: bool,
    caps: &Caps,
    tuning: &Tuning,
) -> u32 {
    if goes_lane_by_lane(kernel) {
        return 1;
    }
    let pressure = pressure(kernel, caps);
    let pays = |&pump: &u32| {
        let lanes = pump * caps.lanes;
        let spills_little = pump * pressure <= MAX_OVERFILL * caps.registers;
        let keeps_variables = pump * census.carried + TEMPORARIES <= caps.registers;
        let waits_little = !census.diverges
            || lanes <= tuning.max_divergent_lanes
            || census.size <= tuning.max_divergent_size;
        let compiles_quickly = census.size <= tuning.max_pumped_sizes[pump as usize - 2];
        let stays_in_cache = census.local_bytes * u64::from(lanes) <= tuning.max_local_bytes;
        spills_little && keeps_variables && waits_little && compiles_quickly && stays_in_cache
    };
    let most = tuning.max_pump.min(limit_of_windows(kernel, census));
    let pump = (2..=most).rfind(pays).unwrap_or(1);

    // A loop of one variable has registers to spare. Rows and tiles would seldom fill such a gang.
    let has_room = pump == tuning.max_pump
        && flat
        && !kernel.f.cooperative
        && !census.diverges
        && census.carried == 1
        && census.size <= tuning.max_chain_size
        && census.local_bytes == 0;
    let is_chain = |stmt: &Stmt| match stmt {
        Stmt::Loop { head, body, .. } => waits_for_itself(kernel, *head, body, tuning),
        _ => false,
    };
    match tuning.chain_pump {
        Some(more) if has_room && more * caps.lanes <= MAX_LANES && kernel.f.any(is_chain) => more,
        _ => pump,
    }
}

/// Windows of scattered words keep the processor busy by themselves, and take many registers.
fn limit_of_windows(kernel: &Analysis<'_>, census: &Census) -> u32 {
    let Analysis {
        f,
        uniformity,
        windows,
        ..
    } = kernel;
    if windows.groups.is_empty() && windows.walks.is_empty() {
        return u32::MAX;
    }
    let is_data = indices::from_memory(f, uniformity);
    let is_scaled = indices::scaled(f, uniformity);
    let of_words = |&load| f.op(load).access().filter(|access| access.ty.bytes() == 4);
    let mut walks = windows.walks.keys().filter_map(of_words);
    let mut groups = windows.groups.keys().filter_map(of_words);
    let walks_apart = walks.any(|access| is_data[access.index] || is_scaled[access.index]);
    let groups_apart = groups.any(|access| is_data[access.index] || access.stride > QUAD_BYTES);
    if walks_apart && census.diverges {
        // The rows differ in length, and each lane waits for the longest.
        1
    } else if walks_apart || groups_apart {
        2
    } else {
        u32::MAX
    }
}

/// Whether the turns of a loop follow from one another so slowly that the usual pumping leaves the
/// core idle: its latency, and not its throughput, is what limits it.
fn waits_for_itself(kernel: &Analysis<'_>, head: Label, body: &Body, tuning: &Tuning) -> bool {
    let Analysis { f, uniformity, .. } = *kernel;
    // For each value that follows from the loop's variables, the cycle in which it is ready.
    let mut ready: FxHashMap<Value, u32> = FxHashMap::default();
    for &variable in f.params(head) {
        if uniformity.varies(variable) {
            ready.insert(variable, 0);
        }
    }
    let mut work = 0;
    for stmt in &body.stmts {
        let &Stmt::Let(value) = stmt else { continue };
        let operands = f.op(value).operands();
        if let Some(&start) = operands.filter_map(|operand| ready.get(&operand)).max() {
            ready.insert(value, start + cost::latency(f, value));
        }
        if uniformity.varies(value) {
            work += cost::of(f, stmt);
        }
    }
    // In the time of one turn, the core could start the work of more copies than it is given.
    let cycles = body
        .end
        .args()
        .iter()
        .filter_map(|next| ready.get(next))
        .max();
    cycles.is_some_and(|cycles| cycles * tuning.vector_ports > work * (tuning.max_pump + 1))
}

/// The most vector registers that the deepest loops, or else the whole kernel, fill at once. What a
/// loop only reads does not count, since memory serves as well.
fn pressure(kernel: &Analysis<'_>, caps: &Caps) -> u32 {
    let Analysis {
        f,
        uniformity,
        liveness,
        ..
    } = kernel;
    let deepest = liveness.loops.iter().map(|it| it.depth).max();
    let hot: Vec<_> = liveness
        .loops
        .iter()
        .filter(|it| Some(it.depth) == deepest)
        .collect();
    // Loops of one depth do not overlap, and come in order.
    let is_hot = |position: u32| {
        let next = hot.partition_point(|it| it.positions.end <= position);
        hot.is_empty()
            || hot
                .get(next)
                .is_some_and(|it| it.positions.contains(&position))
    };

    // At each position, how many registers are taken, less how many are given back.
    let mut changes = vec![0i32; liveness.len as usize + 1];
    for (value, range) in liveness.ranges.iter() {
        let takes_register = range.start < range.end
            && uniformity.varies(value)
            && !liveness.is_repeatable(value)
            && !(f.ty(value) == Type::Bool && caps.mask_registers);
        if takes_register && is_hot(range.start) {
            changes[range.start as usize] += registers(f.ty(value)) as i32;
            changes[range.end as usize] -= registers(f.ty(value)) as i32;
        }
    }
    let mut alive = 0;
    let mut most = 0;
    for change in changes {
        alive += change;
        most = most.max(alive);
    }
    most as u32
}
