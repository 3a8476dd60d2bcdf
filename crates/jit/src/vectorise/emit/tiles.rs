//! Cooperative kernels. One thread runs a whole tile, so a barrier is only the end of one loop over
//! its cells and the start of another (loop fission).
//!
//! A *region* is all that can run from one barrier until the next. Each says which region follows
//! it. What crosses a barrier is made again, or kept in scratch memory.
//!
//! ```text
//!                                 for each cell { a; next = 1 }
//! a; barrier; b; barrier; c  =>   if next == 1 { for each cell { b; next = 2 } }
//!                                 if next == 2 { for each cell { c } }
//! ```

use super::{
    KernelEmitter, Start, collectives,
    counting::{self, count_to},
    gang::TilePosition,
    storage::Tenant,
    sweep::{PointRun, sweep},
    values::kept,
    walk::{NO_BARRIER, Resumption},
};
use crate::{
    frame::{param, scratch},
    vectorise::analyse::liveness::Barrier,
    vir::{Address, Join, Ty, Value},
};
use ambidex_core::ir::{BinOp, Cmp, MemoryKind, Type};

/// How many registers each turn of the loop that zeroes tile memory stores.
const ZEROED_REGISTERS: u32 = 4;

/// The whole of a cooperative kernel.
pub fn run_tiles(e: &mut KernelEmitter<'_>, start: Value) {
    let counts = [0, 1].map(|axis| e.param(param::TILES + axis));
    let rank = e.kernel.variant.rank;
    let [x, y, z] = counting::coordinates(&mut e.b, start, counts, rank);
    let [number, x, y, z] = e.b.begin_loop_of([start, x, y, z]);
    let mut done = Join::default();
    let has_more = e.b.compare(Cmp::ULt, number, e.end);
    e.b.jump_when(has_more, false, &mut done, &[]);
    zero_tile_memory(e);
    run_regions(
        e,
        TilePosition {
            number,
            place: [x, y, z],
        },
    );
    if e.b.is_reachable() {
        let number = e.b.binary_const(BinOp::Add, number, 1);
        let [x, y] = counting::step(&mut e.b, [x, y], (rank > 1).then_some(counts[0]));
        let [y, z] = counting::carry(&mut e.b, [y, z], (rank > 2).then_some(counts[1]));
        e.b.repeat(&[number, x, y, z]);
    }
    e.b.end_loop();
    e.b.enter(done);
}

fn zero_tile_memory(e: &mut KernelEmitter<'_>) {
    let mut used = Vec::new();
    e.kernel
        .f
        .walk_accesses(|access, _| used.push(access.memory));
    used.sort();
    used.dedup();
    used.retain(|memory| !e.kernel.variant.unzeroed.contains(memory));
    let ty = Ty::new(Type::I32, ZEROED_REGISTERS * e.plan.register_lanes);
    for memory in used {
        if let kind @ MemoryKind::Tile { .. } = &e.kernel.f.memories[memory].kind {
            let bytes = kind.tile_bytes() as usize;
            let start = e.storage.room(Tenant::Memory(memory), bytes);
            // The last store may run over, into the room that each tenant has to spare.
            count_to(
                &mut e.b,
                bytes,
                4 * ty.lanes as usize,
                &[],
                |b, offset, _| {
                    let zeros = b.constant(ty, 0);
                    b.write(
                        Address {
                            index: Some(offset),
                            ..start
                        },
                        zeros,
                    );
                    Vec::new()
                },
            );
        }
    }
}

/// Runs the regions in the order of their barriers, passing over those that are not next.
fn run_regions(e: &mut KernelEmitter<'_>, tile: TilePosition) {
    let liveness = &e.kernel.liveness;
    let Some(first) = run_region(e, tile, &Resumption::START) else {
        return;
    };
    // Only a barrier in a loop can lead to an earlier one, for which the chain is run again.
    if liveness.loops.is_empty() || liveness.barriers.is_empty() {
        run_chain(e, tile, first);
        return;
    }
    let [next] = e.b.begin_loop_of([first]);
    let mut done = Join::default();
    if let Some(next) = run_chain(e, tile, next) {
        let is_done = e.b.compare_const(Cmp::Eq, next, NO_BARRIER);
        e.b.jump_when(is_done, true, &mut done, &[]);
        e.b.repeat(&[next]);
    }
    e.b.end_loop();
    e.b.enter(done);
}

/// Offers each barrier's region in turn. Gives the barrier that the tile has then reached.
fn run_chain(e: &mut KernelEmitter<'_>, tile: TilePosition, mut next: Value) -> Option<Value> {
    for (number, barrier) in (NO_BARRIER + 1..).zip(&e.kernel.liveness.barriers) {
        let mut after = Join::default();
        let is_next = e.b.compare_const(Cmp::Eq, next, number);
        e.b.jump_when(is_next, false, &mut after, &[next]);
        if e.b.is_reachable() {
            let from = pass_barrier(e, barrier);
            if let Some(following) = run_region(e, tile, &from) {
                e.b.jump(&mut after, &[following]);
            }
        }
        next = e.b.enter(after)?[0];
    }
    Some(next)
}

/// Makes what is the same for the whole tile, once all its cells have reached a barrier.
fn pass_barrier<'a>(e: &mut KernelEmitter<'_>, barrier: &'a Barrier) -> Resumption<'a> {
    let mut from = Resumption {
        path: &barrier.path,
        ..Resumption::START
    };
    // These are read first, since the first cells to reach the next barrier overwrite them.
    for &value in &barrier.kept {
        if !e.kernel.across_tile.varies(value) {
            let address = kept::room(&mut e.storage, e.kernel, value);
            let restored = e.b.read_storable(address, e.kernel.f.ty(value), 1);
            from.restored.push((value, restored));
        }
    }
    if let Some(value) = barrier.collective {
        from.reduced = collectives::finish(e, value).map(|result| (value, result));
    }
    from
}

/// Gives the number of the barrier that the cells reach, unless they never get to the end.
fn run_region(
    e: &mut KernelEmitter<'_>,
    tile: TilePosition,
    from: &Resumption<'_>,
) -> Option<Value> {
    // A gang that reaches a barrier leaves its number here.
    let reached = e.storage.at(scratch::BARRIER);
    let none = e.b.int(NO_BARRIER);
    e.b.write(reached, none);
    e.exits.reaches_barrier = false;

    let cells = e.kernel.cells();
    let [width, height, depth] = e.kernel.variant.tile;
    let zero = e.b.int(0);
    let row = |origin, place| PointRun {
        origin,
        place,
        tile: Some(tile),
    };
    if e.plan.flat {
        sweep_cells(e, row(zero, None), cells, from);
    } else {
        count_to(e, cells, width, &[zero, zero], |e, origin, place| {
            let place = [place[0], place[1]];
            sweep_cells(e, row(origin, Some(place)), width, from);
            if !e.b.is_reachable() {
                return Vec::new();
            }
            let height = e.b.int(height as u64);
            counting::step(&mut e.b, place, (depth > 1).then_some(height)).to_vec()
        });
    }

    if !e.b.is_reachable() {
        None
    } else if e.exits.reaches_barrier {
        Some(e.b.read(reached, Ty::scalar(Type::I64)))
    } else {
        Some(none)
    }
}

/// The length of a tile's row is known, so one kind of gang is often enough for it.
fn sweep_cells(e: &mut KernelEmitter<'_>, row: PointRun, len: usize, from: &Resumption<'_>) {
    let register = e.plan.register_lanes;
    let [first, end] = [0, len as u64].map(|x| e.b.int(x));
    if let Some(lanes) = e.plan.tile_lanes {
        count_to(e, len, lanes as usize, &[], |e, x, _| {
            let position = row.at(&mut e.b, x);
            e.run_gang(position, Start::Full(lanes), from);
            Vec::new()
        });
    } else if len < register as usize {
        let mask = e.b.first_lanes(end, register);
        let position = row.at(&mut e.b, first);
        e.run_gang(position, Start::Masked(mask), from);
    } else {
        sweep(e, row, [first, end], from);
    }
}
