//! Gathers of neighbouring scalars. Each lane loads a *window* of 16 bytes instead, and the windows
//! are transposed. One window serves the fields of a struct, a pixel and the next, or several turns
//! of a loop in which each lane walks along a row of its own.

use super::{Array, Vectoriser, affine::Affine, liveness::Liveness, memory::Place};
use crate::{
    Target,
    frame::scratch,
    vir::{Address, Join, QUAD_BYTES, Stability, Ty, Value},
};
use ambidex_core::{
    analysis::Uniformity,
    ir::{
        self, Access, BinOp, Body, Cmp, Conversion, Function, Label, MemoryKind, Stmt, Stored,
        Type, eval,
    },
};
use rustc_hash::FxHashMap;

const HAS_WINDOWS: &str = "only buffers and tables have windows";
const WORD: Stored = Stored::Whole(Type::I32);
/// Indices that are further apart than this are not looked at together.
const MAX_DISTANCE: i64 = 1 << 16;
/// How many operations back an index is searched for a loop's counter.
const MAX_INDEX_DEPTH: u32 = 4;

/// The loads that may use windows.
#[derive(Default)]
pub struct Windows {
    /// By the first load of each.
    groups: FxHashMap<ir::Value, Group>,
    /// Loads whose index is a loop's counter plus something fixed, with that counter.
    walks: FxHashMap<ir::Value, ir::Value>,
    /// The same for each loop, with the counter's place among its variables.
    loops: FxHashMap<Label, Vec<(ir::Value, usize)>>,
}

/// Loads in one body that lie within one window.
struct Group {
    /// The window's index, less that of the first load, and its offset.
    shift: i64,
    offset: u32,
    /// Each load in order, and its word.
    members: Vec<(ir::Value, usize)>,
}

/// The statement as a load with a varying index, if its memory is a buffer or a table.
fn gather(f: &Function, uniformity: &Uniformity, stmt: &Stmt) -> Option<(ir::Value, Access)> {
    let &Stmt::Let(value) = stmt else { return None };
    let ir::Op::Load(access) = f.op(value) else {
        return None;
    };
    let has_size = matches!(
        f.memories[access.memory].kind,
        MemoryKind::Buffer(_) | MemoryKind::Table(_)
    );
    (has_size && uniformity.varies(access.index) && access.ty.bytes() <= 4)
        .then_some((value, access))
}

impl Windows {
    pub fn new(f: &Function, uniformity: &Uniformity, liveness: &Liveness) -> Self {
        let mut windows = Self::default();
        windows.find_groups(f, uniformity, liveness, &f.body);
        f.body.walk(&mut |stmt| {
            if let Stmt::Loop { head, body, .. } = stmt {
                windows.find_walks(f, uniformity, liveness, *head, body);
            }
            stmt.bodies()
                .for_each(|body| windows.find_groups(f, uniformity, liveness, body));
        });
        windows
    }

    /// The loads of whole words that may use windows, each with whether it walks along a row.
    pub fn word_loads(&self, f: &Function) -> impl Iterator<Item = (Access, bool)> {
        let loads = self
            .groups
            .keys()
            .map(|load| (load, false))
            .chain(self.walks.keys().map(|load| (load, true)));
        loads.filter_map(|(&load, walks)| {
            Some((
                f.op(load)
                    .access()
                    .filter(|access| access.ty.bytes() == 4)?,
                walks,
            ))
        })
    }

    fn find_groups(
        &mut self,
        f: &Function,
        uniformity: &Uniformity,
        liveness: &Liveness,
        body: &Body,
    ) {
        let (mut loads, mut effects) = (Vec::new(), 0);
        for stmt in &body.stmts {
            let is_harmless = match *stmt {
                Stmt::Let(value) => !f.op(value).has_effect(),
                _ => matches!(stmt, Stmt::Check { .. }),
            };
            effects += usize::from(!is_harmless);
            let Some((value, access)) = gather(f, uniformity, stmt) else {
                continue;
            };
            // A window of memory that may change serves only until something may have changed it.
            let version = if f.is_read_only(access.memory) {
                0
            } else {
                effects
            };
            let (base, distance) = f.as_offset(access.index);
            let distance = eval::signed(f.ty(base), distance);
            if access.ty.bytes() == 4
                && distance.unsigned_abs() < MAX_DISTANCE as u64
                && !self.walks.contains_key(&value)
            {
                let position = distance * i64::from(access.stride) + i64::from(access.offset);
                loads.push((
                    (access.memory, version, base, access.stride),
                    position,
                    distance,
                    access.offset,
                    value,
                ));
            }
        }
        loads.sort();
        let mut rest = &mut loads[..];
        while let Some(&mut (row, start, distance, offset, _)) = rest.first_mut() {
            let len = rest
                .partition_point(|load| load.0 == row && load.1 < start + i64::from(QUAD_BYTES));
            let group = rest.split_off_mut(..len).expect("that many are left");
            group.sort_by_key(|load| liveness.spans[load.4].start);
            if let [(_, _, own, _, first), _, ..] = *group {
                let members = group
                    .iter()
                    .map(|load| (load.4, (load.1 - start) as usize / 4))
                    .collect();
                self.groups.insert(
                    first,
                    Group {
                        shift: distance - own,
                        offset,
                        members,
                    },
                );
            }
        }
    }

    /// Only the loop's own statements count, since the lanes that are on at one of those only ever
    /// get fewer.
    fn find_walks(
        &mut self,
        f: &Function,
        uniformity: &Uniformity,
        liveness: &Liveness,
        head: Label,
        body: &Body,
    ) {
        if body.end.target() != Some(head) || body.any(&mut |stmt| stmt.waits(f)) {
            return;
        }
        let counters = f.params(head).iter().zip(body.end.args()).enumerate();
        for (slot, (&counter, &next)) in counters {
            if uniformity.varies(counter) || f.as_offset(next) != (counter, 1) {
                continue;
            }
            let is_fixed = |value| liveness.spans[value].start < liveness.spans[counter].start;
            for (value, access) in body
                .stmts
                .iter()
                .filter_map(|stmt| gather(f, uniformity, stmt))
            {
                if f.is_read_only(access.memory)
                    && access.stride == access.ty.bytes()
                    && follows(f, access.index, counter, &is_fixed, MAX_INDEX_DEPTH)
                {
                    self.walks.insert(value, counter);
                    self.loops.entry(head).or_default().push((value, slot));
                }
            }
        }
    }
}

/// Whether `index` is `counter` plus something fixed.
fn follows(
    f: &Function,
    index: ir::Value,
    counter: ir::Value,
    is_fixed: &dyn Fn(ir::Value) -> bool,
    depth: u32,
) -> bool {
    let inner = |operand| depth > 0 && follows(f, operand, counter, is_fixed, depth - 1);
    match f.op(index) {
        ir::Op::Binary(BinOp::Add, a, b) if is_fixed(a) => inner(b),
        ir::Op::Binary(BinOp::Add | BinOp::Sub, a, b) => is_fixed(b) && inner(a),
        ir::Op::Convert(Conversion::Truncate, a) => inner(a),
        _ => index == counter,
    }
}

/// Where the lanes' windows are.
#[derive(Clone, Copy)]
struct Starts {
    place: Place,
    index: Value,
    is_affine: bool,
    /// A scalar: whether all lie within the memory, those of the lanes that are off too.
    fit: Value,
}

impl Vectoriser<'_> {
    /// The value of a load with a varying index, if a window gives it.
    pub(super) fn load_from_window(&mut self, value: ir::Value, access: &Access) -> Option<Value> {
        let (group, counter) = (
            self.windows.groups.get(&value),
            self.windows.walks.get(&value),
        );
        let word = if let Some(group) = group {
            // What an earlier copy of this body left is out of date.
            group
                .members
                .iter()
                .for_each(|(member, _)| _ = self.turn.windowed.remove(member));
            self.wants_windows(access)
                .then(|| self.load_group(access, group))
        } else if let Some(&counter) = counter {
            self.wants_windows(access)
                .then(|| self.load_along_row(value, access, counter))
        } else {
            self.turn
                .windowed
                .remove(&value)
                .filter(|&word| self.is_visible(word))
        };
        word.map(|word| {
            self.b
                .convert(Conversion::Bitcast, word, access.ty.value_type())
        })
    }

    fn wants_windows(&mut self, access: &Access) -> bool {
        let place = self.place(access);
        let pays = match self.affine(access.index) {
            Some(index) => Self::spacing(place, index).unsigned_abs() >= self.min_window_spacing(),
            // Where gathers are quick, taking the indices out of their vector costs as much as it
            // saves.
            None => self.b.target.gathers_slowly() || self.gathers_pairs() || access.ty.bytes() < 4,
        };
        pays && !self.b.is_cold()
    }

    /// Lanes that are closer together than this many scalars are quicker read and written as whole
    /// vectors.
    pub(super) fn min_window_spacing(&self) -> u64 {
        if self.b.target == Target::Avx512 {
            5
        } else {
            4
        }
    }

    /// Whether a window is best read with two gathers of 64 bits.
    fn gathers_pairs(&self) -> bool {
        self.b.target == Target::Avx512 && !self.b.target.gathers_slowly()
    }

    fn window_starts(&mut self, access: &Access, shift: i64) -> Starts {
        let count = self
            .indices_with_room(access, QUAD_BYTES)
            .expect(HAS_WINDOWS);
        let place = self.place(access);
        if let Some(index) = self.affine(access.index)
            && (self.b.truth(index.valid) == Some(true) || self.assume(index.valid))
        {
            let index = Affine {
                base: self.b.binary_const(BinOp::Add, index.base, shift as u64),
                ..index
            };
            self.prefetch(access, place, index);
            return Starts {
                place,
                index: self.spread(index),
                is_affine: true,
                fit: self.all_below(index, count),
            };
        }
        let index = self.vector(access.index);
        let (index, zero) = (
            self.b.binary_const(BinOp::Add, index, shift as u64),
            self.b.constant(self.b.ty(index), 0),
        );
        let (index, count) = (
            self.b.select(self.turn.flow.mask(), index, zero),
            self.b.splat(count, self.turn.lanes),
        );
        let fits = self.b.compare(Cmp::ULt, index, count);
        Starts {
            place,
            index,
            is_affine: false,
            fit: self.b.all(fits),
        }
    }

    /// The four words of the windows, which must fit.
    fn load_windows(
        &mut self,
        Starts {
            mut place,
            mut index,
            is_affine,
            ..
        }: Starts,
    ) -> [Value; 4] {
        let lanes = self.turn.lanes;
        if !is_affine && self.gathers_pairs() {
            let pairs = [0, 8].map(|offset| {
                let address = self.element(place, index).plus(offset);
                let pair = self.b.load(
                    address,
                    Stored::Whole(Type::I64),
                    lanes,
                    None,
                    place.stability,
                );
                let high = self.b.binary_const(BinOp::UShr, pair, 32);
                [pair, high].map(|half| self.b.convert(Conversion::Truncate, half, Type::I32))
            });
            return [0, 1, 2, 3].map(|word| pairs[word / 2][word % 2]);
        }
        if !is_affine {
            let scale = place.scale();
            index = self
                .b
                .binary_const(BinOp::Mul, index, (place.stride / scale).into());
            place.stride = scale;
        }
        self.load_quads(place, index)
    }

    /// The four words that start at each lane's element.
    pub(super) fn load_quads(&mut self, place: Place, index: Value) -> [Value; 4] {
        let mut rows = [self.b.undef(Ty::new(Type::I32, self.turn.lanes)); 4];
        for lane in 0..self.turn.lanes {
            let (scalar, row) = (self.b.extract(index, lane), lane as usize % 4);
            let address = self.element(place, scalar);
            rows[row] = self
                .b
                .load_quad(rows[row], lane / 4, address, place.stability);
        }
        self.b.transpose_quads(rows)
    }

    fn load_group(&mut self, access: &Access, group: &Group) -> Value {
        self.flush_stores_to(access.memory);
        self.require_lanes();
        let starts = self.window_starts(
            &Access {
                offset: group.offset,
                ..*access
            },
            group.shift,
        );
        let whole = |this: &mut Self| {
            let words = this.load_windows(starts);
            group.members.iter().map(|&(_, word)| words[word]).collect()
        };
        // The check of a later load is still to come, so each word is held within the memory.
        let one_by_one = |this: &mut Self| {
            let (ty, bytes) = (
                this.b.ty(starts.index),
                this.reach(access).expect(HAS_WINDOWS),
            );
            let words = this.b.binary_const(BinOp::UShr, bytes, 2);
            let last = this.b.binary_const(BinOp::Sub, words, 1);
            let last = this.b.convert(Conversion::Truncate, last, ty.element);
            let (first, last) = (
                this.b
                    .binary_const(BinOp::Mul, starts.index, (access.stride / 4).into()),
                this.b.splat(last, ty.lanes),
            );
            let place = this.place(&Access {
                stride: 4,
                offset: 0,
                ty: WORD,
                ..*access
            });
            let gather = |&(_, word): &(ir::Value, usize)| {
                let index = this.b.binary_const(
                    BinOp::Add,
                    first,
                    u64::from(group.offset / 4) + word as u64,
                );
                let index = this.b.binary(BinOp::UMin, index, last);
                this.gather(place, index)
            };
            group.members.iter().map(gather).collect()
        };
        let words = self.either_of(starts.fit, whole, one_by_one);
        self.turn.windowed.extend(
            group
                .members
                .iter()
                .map(|&(member, _)| member)
                .zip(words.iter().copied())
                .skip(1),
        );
        words[0]
    }

    /// Where a walk keeps the counter's value at the start of its windows, and the four words.
    fn walk_state(&mut self, load: ir::Value) -> (Address, Address) {
        let bytes =
            scratch::ALIGN + (QUAD_BYTES * self.plan.lanes.max(self.b.target.lanes())) as usize;
        let start = self.array(Array::Window(load), bytes);
        (start, start.plus(scratch::ALIGN as i32))
    }

    /// Empties the windows of a loop that is about to start with these variables.
    pub(super) fn start_walks(&mut self, head: Label, init: &[Value]) {
        for &(load, slot) in self.windows.loops.get(&head).into_iter().flatten() {
            let counter = self.b.convert(Conversion::Truncate, init[slot], Type::I32);
            let (start, (state, _)) = (
                self.b.binary_const(BinOp::Sub, counter, QUAD_BYTES.into()),
                self.walk_state(load),
            );
            self.b.store(state, WORD, start, None);
        }
    }

    fn load_along_row(&mut self, load: ir::Value, access: &Access, counter: ir::Value) -> Value {
        self.require_lanes();
        let ((state, words), lanes, bytes) =
            (self.walk_state(load), self.turn.lanes, access.ty.bytes());
        let (row_bytes, len) = (4 * lanes, u64::from(QUAD_BYTES / bytes));
        let counter = self.value(counter);
        let counter = self.b.convert(Conversion::Truncate, counter, Type::I32);
        let start = self.b.load(state, WORD, 1, None, Stability::Mutable);
        let (position, mut ready) = (self.b.sub(counter, start), Join::default());
        let is_ready = self.b.compare_const(Cmp::ULt, position, len);
        self.b.jump_when(is_ready, true, &mut ready, &[position]);

        let starts = self.window_starts(access, 0);
        let whole = |this: &mut Self| {
            for (row, word) in (0..).zip(this.load_windows(starts)) {
                this.b
                    .store(words.plus(row * row_bytes as i32), WORD, word, None);
            }
            Some(this.b.constant(Ty::scalar(Type::I32), 0))
        };
        // At the end of the memory, this turn's scalars stand last in the windows.
        let single = |this: &mut Self| {
            let scalars = this.gather(starts.place, starts.index);
            let bits = this.b.convert(Conversion::Bitcast, scalars, Type::I32);
            let word = this
                .b
                .binary_const(BinOp::Shl, bits, (32 - 8 * bytes).into());
            this.b
                .store(words.plus(3 * row_bytes as i32), WORD, word, None);
            Some(this.b.constant(Ty::scalar(Type::I32), len - 1))
        };
        let position = self
            .either(starts.fit, whole, single)
            .expect("it gives a value");
        let start = self.b.sub(counter, position);
        self.b.store(state, WORD, start, None);
        self.b.jump(&mut ready, &[position]);

        let position = self.b.enter(ready).expect("both ways lead here")[0];
        let row = self
            .b
            .binary_const(BinOp::UShr, position, (4 / bytes).ilog2().into());
        let row = self.element(
            Place {
                start: words,
                stride: row_bytes,
                ..starts.place
            },
            row,
        );
        let word = self.b.load(row, WORD, lanes, None, Stability::Mutable);
        if bytes == 4 {
            return word;
        }
        let bit = self
            .b
            .binary_const(BinOp::Mul, position, (8 * bytes).into());
        let bit = self.b.binary_const(BinOp::And, bit, 31);
        let bit = self.b.splat(bit, lanes);
        let shifted = self.b.binary(BinOp::UShr, word, bit);
        self.b.binary_const(BinOp::And, shifted, access.ty.mask())
    }
}
