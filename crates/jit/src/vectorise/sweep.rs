//! The loops that take a range of points a vector at a time, and what a turn knows of its place.

use super::{Vectoriser, affine::Affine, flow::Flow, liveness::Step, strided::PendingStores};
use crate::{
    frame::{param, scratch},
    vir::{Address, Builder, Join, Stability, Ty, Value},
};
use ambidex_core::ir::{self, Access, BinOp, Builtin, Cmp, Conversion, Op, Stmt, Stored, Type};
use rustc_hash::FxHashMap;

/// One pass of the kernel over a vector of points.
pub struct Turn {
    pub lanes: u32,
    /// The first lane's `Index`, or its `CellIndex` in a cooperative kernel.
    pub index: Value,
    /// Its place in the [`Row`].
    pub position: Value,
    /// Its coordinates, in the grid or in the tile, unless the plan is flat.
    pub place: Option<[Value; 3]>,
    pub flow: Flow,
    pub pending: PendingStores,
    /// Until the end of the statements that have no construct between them.
    pub last_local_store: Option<(Access, Value)>,
    /// Where the turn may hand its points to a masked turn, until it has had an effect.
    pub retreat: Option<Retreat>,
    pub had_effect: bool,
    /// How many loops enclose the turn.
    pub depth: usize,
    pub prefetched: Vec<Address>,
    pub prefetched_images: Vec<ir::Memory>,
    /// Loads that are still to come, whose words an earlier one's windows gave.
    pub windowed: FxHashMap<ir::Value, Value>,
}

pub struct Retreat {
    join: Join,
    position: Value,
}

/// A stretch of points that are consecutive in memory. Position `p` of it has the index
/// `origin + p`.
#[derive(Clone, Copy)]
pub struct Row {
    pub origin: Value,
    /// Its y and z, unless the plan is flat.
    pub place: Option<[Value; 2]>,
}

impl Turn {
    /// The state of code that runs outside any turn.
    pub fn scalar(b: &mut Builder, index: Value) -> Self {
        let flow = Flow::new(b.bool(true));
        Self {
            lanes: 1,
            index,
            position: b.int(0),
            place: None,
            flow,
            pending: PendingStores::default(),
            last_local_store: None,
            retreat: None,
            had_effect: false,
            depth: b.depth(),
            prefetched: Vec::new(),
            prefetched_images: Vec::new(),
            windowed: FxHashMap::default(),
        }
    }
}

impl Vectoriser<'_> {
    /// The whole of a kernel that is not cooperative.
    pub(super) fn points(&mut self, start: Value, end: Value) {
        if self.plan.flat {
            let origin = self.b.int(0);
            return self.sweep(
                Row {
                    origin,
                    place: None,
                },
                start,
                end,
                &[],
            );
        }
        let sizes = [0, 1].map(|axis| self.param(param::SIZE + axis));
        let [x, y, z] = self.coordinates(start, sizes, self.variant.rank);
        if self.plan.whole_rows {
            return self.single_turn_rows(start, end, [y, z], sizes);
        }
        let origin = self.b.sub(start, x);
        let mut done = Join::default();
        let [origin, x, y, z] = self.b.begin_loop(&[origin, x, y, z])[..] else {
            unreachable!()
        };
        let left = self.b.sub(end, origin);
        let row_end = self.b.binary(BinOp::UMin, left, sizes[0]);
        let row = Row {
            origin,
            place: Some([y, z]),
        };
        let [from, to] = if self.plan.strips {
            self.within_strip(row, [x, row_end])
        } else {
            [x, row_end]
        };
        self.sweep(row, from, to, &[]);
        let is_last = self.b.compare(Cmp::ULe, left, sizes[0]);
        self.b.jump_when(is_last, true, &mut done, &[]);
        let (origin, zero) = (self.b.add(origin, sizes[0]), self.b.int(0));
        let [y, z] = self.next_row([y, z], sizes[1], self.variant.rank == 3);
        self.b.repeat(&[origin, zero, y, z]);
        self.b.end_loop();
        self.b.enter(done);
    }

    /// The part of a stretch of a row that is in the call's strip.
    fn within_strip(&mut self, row: Row, [from, to]: [Value; 2]) -> [Value; 2] {
        let [left, right] = [0, 8].map(|offset| {
            let edge = self.b.load(
                self.scratch_at(scratch::STRIP + offset),
                Stored::Whole(Type::I64),
                1,
                None,
                Stability::FIXED,
            );
            let misalignment = self.misalignment(row, edge);
            self.b.sub(edge, misalignment)
        });
        [
            self.b.binary(BinOp::SMax, from, left),
            self.b.binary(BinOp::SMin, to, right),
        ]
    }

    /// Whole rows, each of which fits one register.
    fn single_turn_rows(
        &mut self,
        start: Value,
        end: Value,
        [y, z]: [Value; 2],
        sizes: [Value; 2],
    ) {
        let (register, zero, mut done) = (self.b.target.lanes(), self.b.int(0), Join::default());
        let mask = self.first_lanes(sizes[0], register);
        let [origin, y, z] = self.b.begin_loop(&[start, y, z])[..] else {
            unreachable!()
        };
        let has_more = self.b.compare(Cmp::ULt, origin, end);
        self.b.jump_when(has_more, false, &mut done, &[]);
        self.take_turn(
            Row {
                origin,
                place: Some([y, z]),
            },
            zero,
            register,
            Some(mask),
            None,
            &[],
        );
        if self.b.is_reachable() {
            let origin = self.b.add(origin, sizes[0]);
            let [y, z] = self.next_row([y, z], sizes[1], self.variant.rank == 3);
            self.b.repeat(&[origin, y, z]);
        }
        self.b.end_loop();
        self.b.enter(done);
    }

    /// The place of a number that counts along x fastest, given the sizes of x and y.
    pub(super) fn coordinates(
        &mut self,
        mut index: Value,
        sizes: [Value; 2],
        rank: usize,
    ) -> [Value; 3] {
        let mut place = [self.b.int(0); 3];
        for (axis, size) in sizes.into_iter().enumerate().take(rank - 1) {
            let above = self.b.binary(BinOp::UDiv, index, size);
            let taken = self.b.binary(BinOp::Mul, above, size);
            place[axis] = self.b.sub(index, taken);
            index = above;
        }
        place[rank - 1] = index;
        place
    }

    /// Steps the first of two coordinates, which carries into the second if it `wraps`.
    pub(super) fn next_row(
        &mut self,
        [y, z]: [Value; 2],
        height: Value,
        wraps: bool,
    ) -> [Value; 2] {
        let y = self.b.binary_const(BinOp::Add, y, 1);
        if !wraps {
            return [y, z];
        }
        let (is_past, zero, next_z) = (
            self.b.compare(Cmp::Eq, y, height),
            self.b.int(0),
            self.b.binary_const(BinOp::Add, z, 1),
        );
        [
            self.b.select(is_past, zero, y),
            self.b.select(is_past, next_z, z),
        ]
    }

    /// Runs the positions `from..to` of a row: in unmasked turns where it can, and else in masked
    /// ones.
    pub(super) fn sweep(&mut self, row: Row, from: Value, to: Value, resume: &[Step]) {
        let register = self.b.target.lanes();
        let mut done = Join::default();
        let mut position = self.b.begin_loop(&[from])[0];
        if self.plan.lanes == 1 {
            let has_more = self.b.compare(Cmp::SLt, position, to);
            self.b.jump_when(has_more, false, &mut done, &[]);
            self.take_turn(row, position, 1, None, None, resume);
            let one = self.b.int(1);
            return self.next_turn(position, one, done);
        }
        let mut room = self.b.int(register.into());
        if self.plan.unmasked {
            let mut join = Join::default();
            let misalignment = self.misalignment(row, position);
            let is_aligned = self.b.compare_const(Cmp::Eq, misalignment, 0);
            self.b.jump_when(is_aligned, false, &mut join, &[position]);

            let last = self.b.binary_const(BinOp::Sub, to, self.plan.lanes.into());
            position = self.b.begin_loop(&[position])[0];
            let fits = self.b.compare(Cmp::SLe, position, last);
            self.b.jump_when(fits, false, &mut join, &[position]);
            let retreat = Retreat {
                join: join.seldom_from_here(),
                position,
            };
            let retreat =
                self.take_turn(row, position, self.plan.lanes, None, Some(retreat), resume);
            if self.b.is_reachable() {
                let next = self
                    .b
                    .binary_const(BinOp::Add, position, self.plan.lanes.into());
                self.b.repeat(&[next]);
            }
            self.b.end_loop();

            position = self
                .b
                .enter(retreat.expect("it is handed back").join)
                .expect("the loop has an end")[0];
            let misalignment = self.misalignment(row, position);
            let within_register =
                self.b
                    .binary_const(BinOp::And, misalignment, (register - 1).into());
            room = self.b.sub(room, within_register);
        }
        let has_more = self.b.compare(Cmp::SLt, position, to);
        self.b.jump_when(has_more, false, &mut done, &[]);
        let left = self.b.sub(to, position);
        let count = self.b.binary(BinOp::UMin, left, room);
        let mask = self.first_lanes(count, register);
        self.take_turn(row, position, register, Some(mask), None, resume);
        self.next_turn(position, count, done);
    }

    /// Closes a loop over positions.
    fn next_turn(&mut self, position: Value, count: Value, done: Join) {
        if self.b.is_reachable() {
            let next = self.b.add(position, count);
            self.b.repeat(&[next]);
        }
        self.b.end_loop();
        self.b.enter(done);
    }

    fn misalignment(&mut self, row: Row, position: Value) -> Value {
        if self.f.cooperative {
            return self.b.int(0);
        }
        let (phase, alignment) = (self.param(param::PHASE), self.param(param::ALIGNMENT));
        let origin = self.b.add(row.origin, phase);
        let index = self.b.add(position, origin);
        self.b.and(index, alignment)
    }

    /// The mask of the first `count` lanes.
    pub(super) fn first_lanes(&mut self, count: Value, lanes: u32) -> Value {
        let count = self.b.convert(Conversion::Truncate, count, Type::I32);
        let (numbers, count) = (
            self.b.steps(Ty::new(Type::I32, lanes), 1),
            self.b.splat(count, lanes),
        );
        self.b.compare(Cmp::SLt, numbers, count)
    }

    /// Emits the kernel once, from its start or from the barrier that `resume` leads to.
    pub(super) fn take_turn(
        &mut self,
        row: Row,
        position: Value,
        lanes: u32,
        mask: Option<Value>,
        retreat: Option<Retreat>,
        resume: &[Step],
    ) -> Option<Retreat> {
        let index = self.b.add(position, row.origin);
        let mask = mask.unwrap_or_else(|| self.b.constant(self.b.vector_ty(Type::Bool, lanes), 1));
        let place = row.place.map(|[y, z]| [position, y, z]);
        let turn = Turn {
            lanes,
            position,
            place,
            flow: Flow::new(mask),
            retreat,
            ..Turn::scalar(&mut self.b, index)
        };
        let outside = std::mem::replace(&mut self.turn, turn);
        self.known.clear();
        self.restore_uniforms();
        self.kernel(resume);
        std::mem::replace(&mut self.turn, outside).retreat
    }

    /// Whether the turn can still be given up, at little cost.
    pub(super) fn can_retreat(&self) -> bool {
        !self.turn.had_effect && self.turn.retreat.is_some() && self.turn.depth == self.b.depth()
    }

    /// Gives the turn up, if it can.
    pub(super) fn retreat(&mut self) -> bool {
        let can_retreat = self.can_retreat();
        if let Some(retreat) = self.turn.retreat.as_mut().filter(|_| can_retreat) {
            self.b.jump(&mut retreat.join, &[retreat.position]);
        }
        can_retreat
    }

    /// Gives the turn up unless the scalar `condition` holds, if it can.
    pub(super) fn assume(&mut self, condition: Value) -> bool {
        // A condition that cannot hold would leave the rest of the statement unreachable.
        let is_possible = self.can_retreat() && !self.b.refutes(condition);
        if let Some(retreat) = self.turn.retreat.as_mut().filter(|_| is_possible) {
            self.b
                .jump_unless_all(condition, &mut retreat.join, &[retreat.position]);
        }
        is_possible
    }

    /// Makes the assumptions of the kernel's first loads before any of them, so that no branch
    /// parts the loads from their users.
    pub(super) fn assume_early(&mut self, stmts: &[Stmt]) {
        for stmt in stmts {
            let &Stmt::Let(value) = stmt else { break };
            let op = self.f.op(value);
            let is_ready =
                |operand| self.known[operand].is_new || self.f.constant(operand).is_some();
            match op {
                _ if !self.can_retreat() || !op.operands().all(is_ready) => {}
                _ if self.liveness.is_repeatable(value) => self.define(value),
                Op::Load(access) => {
                    if let Some(index) = self.affine(access.index) {
                        self.assume(index.valid);
                    }
                }
                _ => {}
            }
        }
    }

    /// A builtin's first lane and its step, unless it wraps round within the vector.
    pub(super) fn affine_builtin(&mut self, builtin: Builtin, ty: Type) -> Option<Affine> {
        let (base, step) = match builtin {
            Builtin::Index | Builtin::CellIndex => (self.turn.index, 1),
            Builtin::Slot => {
                let first = self.param(param::FIRST);
                (self.b.sub(self.turn.index, first), 1)
            }
            Builtin::Point(axis) | Builtin::Cell(axis) => {
                (self.turn.place?[usize::from(axis)], (axis == 0).into())
            }
            Builtin::Tile(axis) => (
                self.region.tile.expect("the kernel is cooperative").place[usize::from(axis)],
                0,
            ),
            Builtin::Size(axis) => (self.param(param::SIZE + usize::from(axis)), 0),
            Builtin::First => (self.param(param::FIRST), 0),
            Builtin::Len(buffer) => (self.param(param::buffer(buffer) + 1), 0),
            Builtin::TileSize(_) | Builtin::TileIndex => {
                unreachable!("specialisation removes {builtin:?}")
            }
        };
        Some(Affine {
            base: self.b.convert(Conversion::Truncate, base, ty),
            step,
            valid: self.b.bool(true),
        })
    }

    /// A coordinate of each lane, in a turn that spans rows.
    pub(super) fn wrapped_coordinate(&mut self, axis: usize, ty: Type) -> Value {
        // Sizes are cut to this, so that a 16-bit reciprocal divides exactly. No lane wraps twice
        // round more.
        const WINDOW: u64 = 2 * crate::vir::MAX_LANES as u64;
        let (sizes, rank) = if self.f.cooperative {
            let tile = self.variant.tile;
            (
                [0, 1].map(|axis| self.b.int(tile[axis] as u64)),
                if tile[2] > 1 { 3 } else { 2 },
            )
        } else {
            (
                [0, 1].map(|axis| self.param(param::SIZE + axis)),
                self.variant.rank,
            )
        };
        let lanes = self.turn.lanes;
        let first = self.coordinates(self.turn.index, sizes, rank);
        let spread = |b: &mut Builder, scalar, ty| {
            let scalar = b.convert(Conversion::Truncate, scalar, ty);
            b.splat(scalar, lanes)
        };
        let mut carry = self.b.constant(Ty::new(Type::I32, lanes), 0);
        let mut ahead = self.b.steps(Ty::new(Type::I32, lanes), 1);
        for lower in 0..=axis {
            if lower > 0 {
                ahead = carry;
            }
            if lower + 1 >= rank {
                carry = self.b.constant(Ty::new(Type::I32, lanes), 0);
                continue;
            }
            let window = self.b.binary_const(BinOp::UMin, sizes[lower], WINDOW);
            let skipped = self.b.sub(sizes[lower], window);
            let within = self.b.sub(first[lower], skipped);
            let within = self.b.binary_const(BinOp::SMax, within, 0);
            let scale = self.b.binary_const(BinOp::Add, window, 0xffff);
            let reciprocal = self.b.binary(BinOp::UDiv, scale, window);
            let [within, reciprocal] =
                [within, reciprocal].map(|scalar| spread(&mut self.b, scalar, Type::I32));
            let unwrapped = self.b.add(ahead, within);
            let scaled = self.b.binary(BinOp::Mul, unwrapped, reciprocal);
            carry = self.b.binary_const(BinOp::UShr, scaled, 16);
        }
        let [ahead, carry] =
            [ahead, carry].map(|small| self.b.convert(Conversion::ZeroExtend, small, ty));
        let [first, size] =
            [first[axis], sizes[axis.min(1)]].map(|scalar| spread(&mut self.b, scalar, ty));
        let (unwrapped, wrapped) = (
            self.b.add(ahead, first),
            self.b.binary(BinOp::Mul, carry, size),
        );
        self.b.sub(unwrapped, wrapped)
    }
}
