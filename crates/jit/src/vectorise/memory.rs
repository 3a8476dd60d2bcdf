//! Loads and stores: scalar, consecutive or gathered, in buffers, tiles and local arrays.

use super::{Array, Vectoriser, affine::Affine};
use crate::{
    Target,
    frame::param,
    vir::{Address, Op, Stability, Value},
};
use ambidex_core::ir::{
    self, Access, BinOp, Cmp, Conversion, MemoryKind, Stmt, Stored, Type, eval::signed,
};

/// Constants below this go into an address's offset.
const MAX_FOLDED: i64 = 1 << 24;

/// Where an access's field is in element 0.
#[derive(Clone, Copy)]
pub struct Place {
    pub start: Address,
    pub stride: u32,
    pub stored: Stored,
    pub stability: Stability,
}

impl Place {
    /// The most of the stride that an address can multiply by.
    pub fn scale(self) -> u32 {
        1 << self.stride.trailing_zeros().min(3)
    }
}

impl Vectoriser<'_> {
    pub(super) fn place(&mut self, access: &Access) -> Place {
        let is_constant_index = self.f.constant(access.index).is_some();
        let (start, stability) = match &self.f.memories[access.memory].kind {
            &MemoryKind::Buffer(buffer) => {
                let is_constant = self.f.is_read_only(access.memory);
                let base = self.param(param::buffer(buffer));
                (
                    Address::new(base, 0),
                    if is_constant {
                        Stability::Constant
                    } else {
                        Stability::Mutable
                    },
                )
            }
            MemoryKind::Args => {
                let within = |index: u64| {
                    let end =
                        u128::from(index) * u128::from(access.stride) + u128::from(access.offset);
                    end + u128::from(access.ty.bytes()) <= self.f.args_size.into()
                };
                let is_valid =
                    is_constant_index && self.f.constant(access.index).is_some_and(within);
                (
                    Address::new(self.param(param::ARGS), 0),
                    if is_valid {
                        Stability::FIXED
                    } else {
                        Stability::Constant
                    },
                )
            }
            MemoryKind::Table(bytes) => (
                Address::new(self.b.int(bytes.as_ptr() as u64), 0),
                Stability::Constant,
            ),
            &MemoryKind::Tile { element_size, len } => (
                self.array(
                    Array::Memory(access.memory),
                    element_size as usize * len as usize,
                ),
                Stability::Mutable,
            ),
            MemoryKind::Local { .. } => unreachable!("local arrays have a layout of their own"),
        };
        let start = self.displace(start, access.offset.into());
        Place {
            start,
            stride: access.stride,
            stored: access.ty,
            stability,
        }
    }

    fn displace(&mut self, address: Address, bytes: i64) -> Address {
        if bytes.unsigned_abs() < MAX_FOLDED as u64 {
            address.plus(bytes as i32)
        } else {
            Address {
                base: self.b.binary_const(BinOp::Add, address.base, bytes as u64),
                ..address
            }
        }
    }

    /// The address of one element, or of one for each lane if the index is a vector.
    pub(super) fn element(&mut self, place: Place, index: Value) -> Address {
        let ty = self.b.ty(index);
        let stride = i64::from(place.stride);
        let (mut index, mut start) = (index, place.start);
        if !ty.is_vector() {
            if let Some(bits) = self.b.program.constant_lane(index, 0) {
                return self.displace(start, signed(ty.element, bits).wrapping_mul(stride));
            }
            // An `I32` index of bytes may come so near 2³¹ that what is left of it overflows.
            let (rest, constant) = self.b.split_constant(index);
            if constant.unsigned_abs() < MAX_FOLDED as u64
                && (ty.wide || stride > 1 || constant > 0)
            {
                (index, start) = (rest, self.displace(start, constant * stride));
            }
            // The sum cannot wrap round to an index that is in bounds, because positions are small.
            if self.plan.has_small_positions
                && let Some(steady) = self.b.difference(index, self.turn.position)
            {
                let steady = self.b.convert(Conversion::SignExtend, steady, Type::I64);
                let bytes = self.b.binary_const(BinOp::Mul, steady, place.stride.into());
                (index, start.base) = (self.turn.position, self.b.add(start.base, bytes));
            }
            index = self.b.convert(Conversion::SignExtend, index, Type::I64);
        }
        let scale = place.scale();
        Address {
            index: Some(
                self.b
                    .binary_const(BinOp::Mul, index, (place.stride / scale).into()),
            ),
            scale,
            ..start
        }
    }

    /// How many bytes of a buffer or a table the access's type of index reaches.
    pub(super) fn reach(&mut self, access: &Access) -> Option<Value> {
        let bytes = match &self.f.memories[access.memory].kind {
            &MemoryKind::Buffer(buffer) => {
                let len = self.param(param::buffer(buffer) + 1);
                self.b.binary_const(
                    BinOp::Mul,
                    len,
                    self.f.buffers[buffer as usize].element_size.into(),
                )
            }
            MemoryKind::Table(bytes) => self.b.int(bytes.len() as u64),
            _ => return None,
        };
        Some(
            self.b
                .binary_const(BinOp::UMin, bytes, self.f.ty(access.index).mask() >> 1),
        )
    }

    /// How many indices, from 0, leave room in it for `bytes` at the access's offset.
    pub(super) fn indices_with_room(&mut self, access: &Access, bytes: u32) -> Option<Value> {
        let (stride, end) = (
            u64::from(access.stride),
            u64::from(access.offset) + u64::from(bytes),
        );
        let reach = self.reach(access)?;
        let padded = self.b.binary_const(BinOp::Add, reach, stride);
        let padded = self.b.binary_const(BinOp::UMax, padded, end);
        let spare = self.b.binary_const(BinOp::Sub, padded, end);
        let count = self.b.binary_const(BinOp::UDiv, spare, stride);
        Some(
            self.b
                .convert(Conversion::Truncate, count, self.f.ty(access.index)),
        )
    }

    pub(super) fn load(&mut self, access: &Access) -> Value {
        if let MemoryKind::Local { ty, len } = self.f.memories[access.memory].kind {
            return self.load_local(access, ty, len);
        }
        self.flush_stores_to(access.memory);
        let place = self.place(access);
        if !self.uniformity.varies(access.index) {
            let index = self.value(access.index);
            return self.load_scalar(place, index);
        }
        let gather = |this: &mut Self| {
            let index = this.vector(access.index);
            Some(this.gather(place, index))
        };
        let Some(index) = self.affine(access.index) else {
            let loaded = match self.repeated_index(access, place) {
                Some((index, holds)) => {
                    self.either(holds, |this| Some(this.load_repeated(place, index)), gather)
                }
                None => gather(self),
            };
            return loaded.expect("it gives a value");
        };
        let regular = |this: &mut Self| Some(this.load_affine(access, place, index));
        let loaded = if self.assume(index.valid) {
            regular(self)
        } else {
            self.either(index.valid, regular, gather)
        };
        loaded.expect("it gives a value")
    }

    fn load_scalar(&mut self, place: Place, index: Value) -> Value {
        if !matches!(place.stability, Stability::Invariant { .. }) {
            self.require_lanes();
        }
        let address = self.element(place, index);
        self.b.load(address, place.stored, 1, None, place.stability)
    }

    /// How many scalars apart the lanes of an affine access are.
    pub(super) fn spacing(place: Place, index: Affine) -> i64 {
        index.step * i64::from(place.stride / place.stored.bytes())
    }

    fn load_affine(&mut self, access: &Access, place: Place, index: Affine) -> Value {
        self.prefetch(access, place, index);
        let Some(has_room) = self.room_for_packed(access, place, index) else {
            return self.load_fields(access, place, index);
        };
        let packed = |this: &mut Self| Some(this.load_packed(access, place, index));
        let apart = |this: &mut Self| Some(this.load_fields(access, place, index));
        if self.assume(has_room) {
            packed(self)
        } else {
            self.either(has_room, packed, apart)
        }
        .expect("it gives a value")
    }

    fn load_fields(&mut self, access: &Access, place: Place, index: Affine) -> Value {
        let (lanes, spacing) = (self.turn.lanes, Self::spacing(place, index));
        let gather = |this: &mut Self| {
            let index = this.spread(index);
            Some(this.gather(place, index))
        };
        let loaded = match spacing {
            0 => {
                let scalar = self.load_scalar(place, index.base);
                Some(self.b.splat(scalar, lanes))
            }
            1 if self.mask().is_none() || self.has_masked_access(place.stored) => {
                let address = self.element(place, index.base);
                Some(
                    self.b
                        .load(address, place.stored, lanes, self.mask(), place.stability),
                )
            }
            _ if spacing.unsigned_abs() <= self.max_spacing() => {
                // Lanes that are off may load too, if they stay within the buffer.
                let may_all_load = match self
                    .mask()
                    .and_then(|_| self.indices_with_room(access, place.stored.bytes()))
                {
                    Some(count) => self.all_below(index, count),
                    None => self.b.all(self.turn.flow.mask()),
                };
                self.either(
                    may_all_load,
                    |this| Some(this.load_spaced(access, place, index)),
                    gather,
                )
            }
            // Loads at constant distances beat a gather that has to be given its addresses.
            _ if self.mask().is_none() && self.b.target != Target::Avx512 => {
                let index = self.spread(index);
                Some(self.load_lanes(place, index))
            }
            _ => gather(self),
        };
        loaded.expect("it gives a value")
    }

    pub(super) fn has_masked_access(&self, stored: Stored) -> bool {
        match self.b.target {
            Target::Cranelift => false,
            Target::Avx2 => stored.bytes() >= 4,
            Target::Avx512 => true,
        }
    }

    pub(super) fn gather(&mut self, place: Place, mut index: Value) -> Value {
        let (lanes, stored) = (self.turn.lanes, place.stored);
        if self.b.target != Target::Cranelift && stored.bytes() < 4 {
            return self.gather_from_words(place, index);
        }
        if self.b.target != Target::Cranelift {
            let address = self.element(place, index);
            return self
                .b
                .load(address, stored, lanes, self.mask(), place.stability);
        }
        if let Some(mask) = self.mask() {
            // If one lane may load, there is an element 0 for the others.
            self.require_lanes();
            let zero = self.b.constant(self.b.ty(index), 0);
            index = self.b.select(mask, index, zero);
        }
        self.load_lanes(place, index)
    }

    fn load_lanes(&mut self, place: Place, index: Value) -> Value {
        let stored = place.stored;
        let loaded =
            self.all_lanes_in_turn(&[index], Some(stored.value_type()), |this, scalars| {
                let address = this.element(place, scalars[0]);
                Some(this.b.load(address, stored, 1, None, place.stability))
            });
        loaded.expect("it gives a value")
    }

    /// Gathers the aligned word around each byte or half word. Such a word never reaches another
    /// page.
    fn gather_from_words(&mut self, place: Place, index: Value) -> Value {
        let start = self
            .b
            .binary_const(BinOp::Add, place.start.base, place.start.offset as u64);
        let [base, lead] = [!3, 3].map(|bits| self.b.binary_const(BinOp::And, start, bits));
        let lead = self
            .b
            .convert(Conversion::Truncate, lead, self.b.ty(index).element);
        let (lead, bytes) = (
            self.b.splat(lead, self.turn.lanes),
            self.b.binary_const(BinOp::Mul, index, place.stride.into()),
        );
        let bytes = self.b.add(bytes, lead);
        let words = Place {
            start: Address::new(base, 0),
            stride: 4,
            stored: Stored::Whole(Type::I32),
            ..place
        };
        let word = self.b.binary_const(BinOp::UShr, bytes, 2);
        let word = self.gather(words, word);
        let bytes = self.b.convert(Conversion::Truncate, bytes, Type::I32);
        let within = self.b.binary_const(BinOp::And, bytes, 3);
        let shift = self.b.binary_const(BinOp::Shl, within, 3);
        let shifted = self.b.binary(BinOp::UShr, word, shift);
        self.b
            .binary_const(BinOp::And, shifted, (1 << (8 * place.stored.bytes())) - 1)
    }

    pub(super) fn store(&mut self, access: &Access, value: ir::Value) {
        if let MemoryKind::Local { ty, len } = self.f.memories[access.memory].kind {
            return self.store_local(access, ty, len, value);
        }
        let place = self.place(access);
        let index = self.affine(access.index);
        if let Some(index) = index {
            self.assume(index.valid);
        }
        self.turn.had_effect = true;
        let value = self.value(value);
        match index {
            Some(index) if self.may_defer(place, index) => {
                return self.defer_store(access, place, index, value);
            }
            _ => self.flush_stores_to(access.memory),
        }
        let scatter = |this: &mut Self| this.scatter_at(place, access.index, value);
        match index {
            Some(index) if Self::spacing(place, index).abs() == 1 => self.either(
                index.valid,
                |this| this.store_consecutive(access, place, index, value),
                scatter,
            ),
            _ => scatter(self),
        };
    }

    fn store_consecutive(
        &mut self,
        access: &Access,
        place: Place,
        index: Affine,
        value: Value,
    ) -> Option<Value> {
        let lanes = self.turn.lanes;
        let (lowest, _) = self.lowest_lane(index);
        let (address, value) = (self.element(place, lowest), self.b.splat(value, lanes));
        // A masked store is slow on some processors that have one, so whole vectors are worth a
        // test.
        let is_native = self.has_masked_access(place.stored) && index.step > 0;
        if is_native
            && self.b.target == Target::Avx512
            && self.mask().is_some()
            && !self.bypasses_caches(access)
        {
            self.b.store(address, place.stored, value, self.mask());
            return None;
        }
        let all = self.b.all(self.turn.flow.mask());
        let whole = |this: &mut Self| {
            let value = if index.step < 0 {
                this.b.shuffle(&[value], (0..lanes).rev())
            } else {
                value
            };
            this.store_whole(access, address, place.stored, &[value]);
            None
        };
        let part = |this: &mut Self| {
            if is_native {
                this.b.store(address, place.stored, value, this.mask());
            } else {
                let index = this.spread(index);
                this.scatter(place, index, value);
            }
            None
        };
        if self.mask().is_none() || !self.is_overwritten(access) {
            return self.either(all, whole, part);
        }
        // The lanes past the end of a row may store anything, if this call is still to run their
        // points.
        let past = self
            .b
            .binary_const(BinOp::Add, self.turn.index, lanes.into());
        let is_followed = self.b.compare(Cmp::ULe, past, self.end);
        let overrun = |this: &mut Self| {
            this.b.store(address, place.stored, value, None);
            None
        };
        if self.bypasses_caches(access) && !self.plan.whole_rows {
            return self.either(all, whole, |this| this.either(is_followed, overrun, part));
        }
        self.either(is_followed, overrun, part)
    }

    /// Whether points run in order, and each is sure to set its whole element with this store, and
    /// none reads it.
    fn is_overwritten(&self, access: &Access) -> bool {
        let f = self.f;
        let is_element = f
            .buffer(access.memory)
            .is_some_and(|buffer| buffer.per_point && buffer.element_size == access.ty.bytes());
        if !is_element || self.liveness.is_read(access.memory) || f.cooperative || self.plan.strips
        {
            return false;
        }
        let mut stores = 0;
        f.walk_accesses(|other, _| stores += usize::from(other.memory == access.memory));
        let is_own = |stmt: &Stmt| matches!(stmt, Stmt::Store(own, _) if own == access);
        let may_leave = |stmt: &Stmt| stmt.bodies().any(|body| body.jumps_to(f.exit));
        let is_reached = f
            .body
            .stmts
            .iter()
            .take_while(|stmt| !may_leave(stmt))
            .any(is_own);
        stores == 1 && is_reached && !f.can_fault()
    }

    /// Stores vectors end to end. An output that is never read may bypass the caches.
    pub(super) fn store_whole(
        &mut self,
        access: &Access,
        address: Address,
        stored: Stored,
        values: &[Value],
    ) {
        let bytes = (stored.bytes() * self.turn.lanes) as i32;
        let addresses = (0..).map(|vector| address.plus(vector * bytes)).zip(values);
        let cached = |this: &mut Self| {
            addresses
                .clone()
                .for_each(|(address, &value)| this.b.store(address, stored, value, None));
            None
        };
        let packed = match (stored, values) {
            (Stored::U8, &[bytes])
                if self.plan.streams_bytes && self.is_streamed_output(access) =>
            {
                self.b.packed_bytes(bytes)
            }
            _ => None,
        };
        if packed.is_none() && !self.bypasses_caches(access) {
            cached(self);
            return;
        }
        let mut start = self
            .b
            .binary_const(BinOp::Add, address.base, address.offset as u64);
        if let Some(index) = address.index {
            let scaled = self.b.binary_const(BinOp::Mul, index, address.scale.into());
            start = self.b.add(start, scaled);
        }
        let misalignment =
            self.b
                .binary_const(BinOp::And, start, (4 * self.b.target.lanes() - 1).into());
        let is_aligned = self.b.compare_const(Cmp::Eq, misalignment, 0);
        let streamed = |this: &mut Self| {
            for (address, &value) in addresses.clone() {
                let value = packed.unwrap_or(value);
                this.b.effect(this.b.ty(value), Op::Stream(address, value));
            }
            None
        };
        self.either(is_aligned, streamed, cached);
    }

    /// Masked turns do so too, since a line that gets both kinds of store is written twice over.
    pub(super) fn bypasses_caches(&self, access: &Access) -> bool {
        self.is_streamed_output(access) && access.ty.bytes() >= 4
    }

    fn is_streamed_output(&self, access: &Access) -> bool {
        self.plan.streams
            && self.f.buffer(access.memory).is_some()
            && !self.liveness.is_read(access.memory)
    }

    pub(super) fn scatter_at(
        &mut self,
        place: Place,
        index: ir::Value,
        value: Value,
    ) -> Option<Value> {
        let index = self.value(index);
        self.scatter(place, index, value);
        None
    }

    /// The index and the value may each be a scalar.
    pub(super) fn scatter(&mut self, place: Place, index: Value, value: Value) {
        let one = |this: &mut Self, scalars: &[Value]| {
            let address = this.element(place, scalars[0]);
            this.b.store(address, place.stored, scalars[1], None);
            None
        };
        if !self.b.ty(index).is_vector() && !self.b.ty(value).is_vector() {
            self.require_lanes();
            one(self, &[index, value]);
        } else if self.b.target == Target::Avx512 && place.stored.bytes() >= 4 && self.b.ty(index).is_vector()
            // Scalar stores that miss the cache overlap better than the lanes of one instruction
            // do.
            && (self.mask().is_some() || place.start.base == self.scratch)
        {
            let (address, value) = (
                self.element(place, index),
                self.b.splat(value, self.turn.lanes),
            );
            self.b.store(address, place.stored, value, self.mask());
        } else {
            self.lanes_in_turn(&[index, value], None, one);
        }
    }
}
