//! The loops that take a range of points a gang at a time.
//!
//! ```text
//! for each row {
//!     loop {
//!         while aligned, and a whole gang fits { unmasked gang, which may retreat to below }
//!         if nothing is left { break }
//!         masked gang, up to the next aligned point or the end
//!     }
//! }
//! ```
//!
//! So one masked copy of the kernel serves the head of a row, its tail, and every edge between.

use super::{
    KernelEmitter, Start, counting,
    gang::{Position, TilePosition},
    walk::Resumption,
};
use crate::{
    frame::{param, scratch},
    vir::{Builder, Join, Stability, Value},
};
use ambidex_core::ir::{BinOp, Cmp, Stored, Type};

/// A stretch of points that are consecutive in memory.
#[derive(Clone, Copy)]
pub struct PointRun {
    /// The index of its first point.
    pub origin: Value,
    /// Its y and z, unless the plan is flat.
    pub place: Option<[Value; 2]>,
    pub tile: Option<TilePosition>,
}

impl PointRun {
    fn of_grid(origin: Value, place: Option<[Value; 2]>) -> Self {
        Self {
            origin,
            place,
            tile: None,
        }
    }

    /// Where a gang is that starts `x` points along.
    pub fn at(self, b: &mut Builder, x: Value) -> Position {
        Position {
            index: b.add(x, self.origin),
            x,
            row: self.place,
            tile: self.tile,
        }
    }
}

/// The whole of a kernel that is not cooperative.
pub fn run_points(e: &mut KernelEmitter<'_>, start: Value) {
    if e.plan.flat {
        let row = PointRun::of_grid(e.b.int(0), None);
        return sweep(e, row, [start, e.end], &Resumption::START);
    }
    // The only divisions are these, once for each call.
    let rank = e.kernel.variant.rank;
    let [width, height] = [0, 1].map(|axis| e.param(param::SIZE + axis));
    let [x, y, z] = counting::coordinates(&mut e.b, start, [width, height], rank);
    let height = (rank == 3).then_some(height);
    if e.plan.whole_rows {
        return run_whole_rows(e, [start, y, z], width, height);
    }

    // The first row may start late, and the last may end early.
    let origin = e.b.sub(start, x);
    let [origin, x, y, z] = e.b.begin_loop_of([origin, x, y, z]);
    let left = e.b.sub(e.end, origin);
    let row = PointRun::of_grid(origin, Some([y, z]));
    let mut stretch = [x, e.b.binary(BinOp::UMin, left, width)];
    if e.plan.strips.is_some() {
        stretch = within_strip(e, row, stretch);
    }
    sweep(e, row, stretch, &Resumption::START);

    let mut done = Join::default();
    let is_last = e.b.compare(Cmp::ULe, left, width);
    e.b.jump_when(is_last, true, &mut done, &[]);
    let origin = e.b.add(origin, width);
    let zero = e.b.int(0);
    let [y, z] = counting::step(&mut e.b, [y, z], height);
    e.b.repeat(&[origin, zero, y, z]);
    e.b.end_loop();
    e.b.enter(done);
}

/// The part of a stretch of a row that is in the call's strip.
fn within_strip(e: &mut KernelEmitter<'_>, row: PointRun, [from, to]: [Value; 2]) -> [Value; 2] {
    let [left, right] = [0, 8].map(|offset| {
        let address = e.storage.at(scratch::STRIP + offset);
        let edge =
            e.b.load(address, Stored::Whole(Type::I64), 1, None, Stability::FIXED);
        // Both strips that meet here move it alike, and so neither needs a masked gang.
        let misalignment = misalignment(e, row, edge);
        e.b.sub(edge, misalignment)
    });
    [
        e.b.binary(BinOp::SMax, from, left),
        e.b.binary(BinOp::SMin, to, right),
    ]
}

/// Rows that each fit one register, and so all take the same mask. `first` is an origin, y and z.
fn run_whole_rows(
    e: &mut KernelEmitter<'_>,
    first: [Value; 3],
    width: Value,
    height: Option<Value>,
) {
    let zero = e.b.int(0);
    let mask = e.b.first_lanes(width, e.plan.register_lanes);
    let [origin, y, z] = e.b.begin_loop_of(first);
    let mut done = Join::default();
    let has_more = e.b.compare(Cmp::ULt, origin, e.end);
    e.b.jump_when(has_more, false, &mut done, &[]);
    let position = PointRun::of_grid(origin, Some([y, z])).at(&mut e.b, zero);
    e.run_gang(position, Start::Masked(mask), &Resumption::START);
    if e.b.is_reachable() {
        let origin = e.b.add(origin, width);
        let [y, z] = counting::step(&mut e.b, [y, z], height);
        e.b.repeat(&[origin, y, z]);
    }
    e.b.end_loop();
    e.b.enter(done);
}

/// Runs the points `first..end` of a row: in unmasked gangs where it can, and else in masked ones.
pub fn sweep(
    e: &mut KernelEmitter<'_>,
    row: PointRun,
    [first, end]: [Value; 2],
    from: &Resumption<'_>,
) {
    let register = e.plan.register_lanes;
    let is_scalar = e.plan.lanes == 1;
    let [mut x] = e.b.begin_loop_of([first]);
    // How many points the masked gang may take.
    let mut room = e.b.int(register.into());
    if e.plan.unmasked && !is_scalar {
        x = run_unmasked_gangs(e, row, [x, end], from);
        // It stops where a register is aligned, so that unmasked gangs can take over again.
        let misalignment = misalignment(e, row, x);
        let excess =
            e.b.binary_const(BinOp::And, misalignment, (register - 1).into());
        room = e.b.sub(room, excess);
    }

    let mut done = Join::default();
    let has_more = e.b.compare(Cmp::SLt, x, end);
    e.b.jump_when(has_more, false, &mut done, &[]);
    let (count, start) = if is_scalar {
        (e.b.int(1), Start::Full(1))
    } else {
        let left = e.b.sub(end, x);
        let count = e.b.binary(BinOp::UMin, left, room);
        (count, Start::Masked(e.b.first_lanes(count, register)))
    };
    let position = row.at(&mut e.b, x);
    e.run_gang(position, start, from);
    if e.b.is_reachable() {
        let next = e.b.add(x, count);
        e.b.repeat(&[next]);
    }
    e.b.end_loop();
    e.b.enter(done);
}

/// Gives the first point that is left: one that is not aligned, or is too near the end, or whose
/// gang has retreated.
fn run_unmasked_gangs(
    e: &mut KernelEmitter<'_>,
    row: PointRun,
    [first, end]: [Value; 2],
    from: &Resumption<'_>,
) -> Value {
    let lanes = e.plan.lanes;
    let mut stopped = Join::default();
    let misalignment = misalignment(e, row, first);
    let is_aligned = e.b.compare_const(Cmp::Eq, misalignment, 0);
    e.b.jump_when(is_aligned, false, &mut stopped, &[first]);

    // It is negative in a short row, so the comparison is signed.
    let last = e.b.binary_const(BinOp::Sub, end, lanes.into());
    let [x] = e.b.begin_loop_of([first]);
    let fits = e.b.compare(Cmp::SLe, x, last);
    e.b.jump_when(fits, false, &mut stopped, &[x]);
    let mut stopped = stopped.seldom_from_here();
    let position = row.at(&mut e.b, x);
    e.run_gang(position, Start::Hopeful(lanes, &mut stopped), from);
    if e.b.is_reachable() {
        let next = e.b.binary_const(BinOp::Add, x, lanes.into());
        e.b.repeat(&[next]);
    }
    e.b.end_loop();
    e.b.enter(stopped).expect("the loop has an end")[0]
}

/// How many points `x` is past an aligned one. The caller of the code says which those are.
fn misalignment(e: &mut KernelEmitter<'_>, row: PointRun, x: Value) -> Value {
    if row.tile.is_some() {
        return e.b.int(0);
    }
    let phase = e.param(param::PHASE);
    let alignment = e.param(param::ALIGNMENT);
    let origin = e.b.add(row.origin, phase);
    let index = e.b.add(x, origin);
    e.b.and(index, alignment)
}
