//! Cooperative kernels. A region is all that can run from one barrier until the next. Each region
//! is a loop over the tile's cells, and says which region follows it. What crosses a barrier is
//! made again or kept in scratch memory.

use super::{Array, Vectoriser, liveness::Barrier, sweep::Row};
use crate::{
    frame::{param, scratch},
    vir::{Address, Join, Stability, Ty, Value},
};
use ambidex_core::ir::{self, BinOp, Cmp, MemoryKind, Op, Stmt, Stored, Type};

/// The number of the region that starts a tile. As the next region, it means that the tile is done.
const START: usize = 0;

#[derive(Default)]
pub struct Region {
    pub tile: Option<Tile>,
    /// The uniform values that the region starts with, and whether they still have to be kept.
    uniforms: Vec<(ir::Value, Value, bool)>,
    /// The regions that may follow this one.
    successors: Vec<usize>,
}

#[derive(Clone, Copy)]
pub struct Tile {
    pub number: Value,
    pub place: [Value; 3],
}

impl Vectoriser<'_> {
    pub(super) fn cells(&self) -> usize {
        self.variant.tile.iter().product()
    }

    /// The whole of a cooperative kernel.
    pub(super) fn tiles(&mut self, start: Value, end: Value) {
        let counts = [0, 1].map(|axis| self.param(param::TILES + axis));
        let rank = self.variant.rank;
        let [x, y, z] = self.coordinates(start, counts, rank);
        let mut done = Join::default();
        let [number, x, y, z] = self.b.begin_loop(&[start, x, y, z])[..] else {
            unreachable!()
        };
        let has_more = self.b.compare(Cmp::ULt, number, end);
        self.b.jump_when(has_more, false, &mut done, &[]);
        self.region.tile = Some(Tile {
            number,
            place: [x, y, z],
        });
        self.zero_tile_memory();
        self.regions();
        if self.b.is_reachable() {
            let number = self.b.binary_const(BinOp::Add, number, 1);
            let [x, next_y] = self.next_row([x, y], counts[0], rank > 1);
            let (is_past, zero) = (self.b.compare(Cmp::Eq, next_y, counts[1]), self.b.int(0));
            let next_z = self.b.binary_const(BinOp::Add, z, 1);
            let place = if rank < 3 {
                [next_y, z]
            } else {
                [
                    self.b.select(is_past, zero, next_y),
                    self.b.select(is_past, next_z, z),
                ]
            };
            self.b.repeat(&[number, x, place[0], place[1]]);
        }
        self.b.end_loop();
        self.b.enter(done);
    }

    fn zero_tile_memory(&mut self) {
        let mut used = Vec::new();
        self.f.walk_accesses(|access, _| used.push(access.memory));
        used.sort();
        used.dedup();
        let lanes = 4 * self.b.target.lanes();
        for memory in used
            .into_iter()
            .filter(|memory| !self.variant.unzeroed.contains(memory))
        {
            if let MemoryKind::Tile { element_size, len } = self.f.memories[memory].kind {
                let bytes = element_size as usize * len as usize;
                let start = self.array(Array::Memory(memory), bytes);
                self.count_to(bytes, 4 * lanes as usize, &[], |this, offset, _| {
                    let zeros = this.b.constant(Ty::new(Type::I32, lanes), 0);
                    this.b.store(
                        Address {
                            index: Some(offset),
                            ..start
                        },
                        Stored::Whole(Type::I32),
                        zeros,
                        None,
                    );
                    Vec::new()
                });
            }
        }
    }

    /// A loop over `(0..end).step_by(step)` with variables. It gives their last values, if it ends.
    pub(super) fn count_to(
        &mut self,
        end: usize,
        step: usize,
        init: &[Value],
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Vec<Value>,
    ) -> Option<Vec<Value>> {
        let zero = self.b.int(0);
        if end <= step {
            return Some(if end == 0 {
                init.to_vec()
            } else {
                body(self, zero, init)
            });
        }
        let mut done = Join::default();
        let variables = self.b.begin_loop(&[&[zero], init].concat());
        let next = body(self, variables[0], &variables[1..]);
        if self.b.is_reachable() {
            let counter = self.b.binary_const(BinOp::Add, variables[0], step as u64);
            let has_more = self.b.compare_const(Cmp::ULt, counter, end as u64);
            self.b.jump_when(has_more, false, &mut done, &next);
            self.b.repeat(&[&[counter], &next[..]].concat());
        }
        self.b.end_loop();
        self.b.enter(done)
    }

    /// Runs the regions in the order of their barriers, passing over those that are not next. Only
    /// a barrier in a loop can lead to an earlier one, for which the chain is run again.
    fn regions(&mut self) {
        let barriers = &self.liveness.barriers;
        let mut next = self.run_region(None);
        let repeats = !self.liveness.loops.is_empty() && !barriers.is_empty();
        if let Some(first) = next.filter(|_| repeats) {
            next = Some(self.b.begin_loop(&[first])[0]);
        }
        let is_open = repeats && next.is_some();
        for (number, barrier) in (START + 1..).zip(barriers) {
            let Some(wanted) = next else { break };
            let (is_next, mut after) = (
                self.b.compare_const(Cmp::Eq, wanted, number as u64),
                Join::default(),
            );
            self.b.jump_when(is_next, false, &mut after, &[wanted]);
            if self.b.is_reachable()
                && let Some(following) = self.run_region(Some(barrier))
            {
                self.b.jump(&mut after, &[following]);
            }
            next = self.b.enter(after).map(|args| args[0]);
        }
        if is_open {
            let mut done = Join::default();
            if let Some(next) = next {
                let is_done = self.b.compare_const(Cmp::Eq, next, START as u64);
                self.b.jump_when(is_done, true, &mut done, &[]);
                self.b.repeat(&[next]);
            }
            self.b.end_loop();
            self.b.enter(done);
        }
    }

    /// Gives the number of the next region, unless this one never ends.
    fn run_region(&mut self, after: Option<&Barrier>) -> Option<Value> {
        let (word, stored) = (self.scratch_at(scratch::BARRIER), Stored::Whole(Type::I64));
        let done = self.b.int(START as u64);
        self.b.store(word, stored, done, None);
        self.region.successors.clear();
        self.region.uniforms.clear();
        if let Some(barrier) = after {
            // These are read first, since the first cells to reach the next barrier overwrite them.
            for &value in barrier
                .kept
                .iter()
                .filter(|&&value| !self.across_tile.varies(value))
            {
                let restored = self.restore(value);
                self.region.uniforms.push((value, restored, false));
            }
            if let Some(value) = barrier.collective
                && let Some(reduced) = self.finish_collective(value)
            {
                self.region.uniforms.push((value, reduced, true));
            }
        }
        let resume = after.map_or(&[][..], |barrier| &barrier.path);
        let [width, height, _] = self.variant.tile;
        if self.plan.flat {
            self.sweep_cells(
                Row {
                    origin: done,
                    place: None,
                },
                self.cells(),
                resume,
            );
        } else {
            let zero = self.b.int(0);
            self.count_to(self.cells(), width, &[zero, zero], |this, origin, place| {
                let place = [place[0], place[1]];
                this.sweep_cells(
                    Row {
                        origin,
                        place: Some(place),
                    },
                    width,
                    resume,
                );
                if !this.b.is_reachable() {
                    return Vec::new();
                }
                let height = this.b.int(height as u64);
                this.next_row(place, height, this.variant.tile[2] > 1)
                    .to_vec()
            });
        }
        let is_last = self.region.successors.is_empty();
        self.b.is_reachable().then(|| {
            if is_last {
                done
            } else {
                self.b.load(word, stored, 1, None, Stability::Mutable)
            }
        })
    }

    fn sweep_cells(&mut self, row: Row, len: usize, resume: &[super::liveness::Step]) {
        let register = self.b.target.lanes();
        let [start, end] = [0, len as u64].map(|position| self.b.int(position));
        let even = (1..=self.plan.lanes / register)
            .map(|pump| pump * register)
            .rfind(|&lanes| len.is_multiple_of(lanes as usize));
        if let Some(lanes) = even {
            self.count_to(len, lanes as usize, &[], |this, position, _| {
                this.take_turn(row, position, lanes, None, None, resume);
                Vec::new()
            });
        } else if len < register as usize {
            let mask = self.first_lanes(end, register);
            self.take_turn(row, start, register, Some(mask), None, resume);
        } else {
            self.sweep(row, start, end, resume);
        }
    }

    /// Ends the turn, having kept what the next region needs.
    pub(super) fn barrier(&mut self, stmt: &Stmt) {
        self.flush_stores();
        self.require_lanes();
        let barriers = &self.liveness.barriers;
        let number = barriers
            .iter()
            .position(|barrier| std::ptr::eq(barrier.address, stmt))
            .expect("it was seen");
        let mut stores = Vec::new();
        for &value in &barriers[number].kept {
            if self.known[value].is_new {
                let plain = if self.across_tile.varies(value) {
                    self.vector(value)
                } else {
                    self.value(value)
                };
                stores.push((self.kept_at(value), plain));
            }
        }
        if let Some(value) = barriers[number].collective
            && let Op::Collective(_, operand, _) = self.f.op(value)
        {
            let start = self.collective_operands(value);
            stores.push((
                self.own_cells(start, self.f.ty(value)),
                self.vector(operand),
            ));
        }
        for (address, value) in stores {
            let value = self.b.storable(value);
            let ty = self.b.ty(value);
            if ty.is_vector() {
                self.blend_into(address, value, self.turn.flow.mask());
            } else {
                self.b
                    .store(address, Stored::Whole(ty.element), value, None);
            }
        }
        let next = self.b.int((START + 1 + number) as u64);
        self.b.store(
            self.scratch_at(scratch::BARRIER),
            Stored::Whole(Type::I64),
            next,
            None,
        );
        self.region.successors.push(START + 1 + number);
        self.b.jump(&mut self.turn.flow.parked, &[]);
    }

    pub(super) fn restore_uniforms(&mut self) {
        for &(value, plain, is_new) in &self.region.uniforms {
            self.known[value].plain = Some(plain);
            self.known[value].is_new = is_new;
        }
    }

    /// Whether the value comes from before the barrier that the turn started at, by way of memory.
    pub(super) fn is_kept(&self, value: ir::Value) -> bool {
        self.liveness.spans[value].start > 0
            && !self.known[value].is_new
            && !self.liveness.is_repeatable(value)
    }

    pub(super) fn kept_array(&mut self, value: ir::Value) -> Address {
        let cells = if self.across_tile.varies(value) {
            self.cells()
        } else {
            1
        };
        self.array(
            Array::Kept(value),
            cells.saturating_mul(Ty::scalar(self.f.ty(value)).lane_bytes() as usize),
        )
    }

    fn own_cells(&mut self, array: Address, ty: Type) -> Address {
        Address {
            index: Some(self.turn.index),
            scale: Ty::scalar(ty).lane_bytes(),
            ..array
        }
    }

    fn kept_at(&mut self, value: ir::Value) -> Address {
        let array = self.kept_array(value);
        if self.across_tile.varies(value) {
            self.own_cells(array, self.f.ty(value))
        } else {
            array
        }
    }

    pub(super) fn restore(&mut self, value: ir::Value) -> Value {
        let (address, ty) = (self.kept_at(value), self.f.ty(value));
        let lanes = if self.uniformity.varies(value) {
            self.turn.lanes
        } else {
            1
        };
        let stored = Stored::Whole(if ty == Type::Bool { Type::I32 } else { ty });
        let loaded = self
            .b
            .load(address, stored, lanes, None, Stability::Mutable);
        if ty == Type::Bool {
            self.b.compare_const(Cmp::Ne, loaded, 0)
        } else {
            loaded
        }
    }
}
