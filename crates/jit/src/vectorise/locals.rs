//! Arrays that are private to a point.

use super::{Array, Vectoriser, memory::Place};
use crate::vir::{Address, Stability, Ty, Value};
use ambidex_core::ir::{self, Access, BinOp, Cmp, Conversion, Stored, Type};

/// The longest array in which comparing a varying index with each element's number beats a gather
/// or a scatter.
const MAX_SEARCHED: u32 = 8;

impl Vectoriser<'_> {
    /// A local array holds a row of lanes for each element, so that a uniform index is one vector.
    /// One that outlives a turn has a row of cells instead.
    fn local(&mut self, access: &Access, ty: Type, len: u32) -> Place {
        let stored = Stored::Whole(if ty == Type::Bool { Type::I32 } else { ty });
        let lasts = self.liveness.crosses_barrier(access.memory);
        let row = if lasts {
            self.cells()
        } else {
            self.plan.lanes as usize
        };
        let stride = row.saturating_mul(stored.bytes() as usize);
        let mut start = self.array(
            Array::Memory(access.memory),
            stride.saturating_mul(len as usize),
        );
        if lasts {
            let cell = self
                .b
                .binary_const(BinOp::Mul, self.turn.index, stored.bytes().into());
            start.base = self.b.add(start.base, cell);
        }
        Place {
            start,
            stride: stride as u32,
            stored,
            stability: Stability::Mutable,
        }
    }

    /// The same array, indexed by scalars, and the index of each lane's own scalar in it.
    fn local_scalars(&mut self, place: Place, index: Value) -> (Place, Value) {
        let bytes = place.stored.bytes();
        let index = self.b.convert(Conversion::Truncate, index, Type::I32);
        let row = self
            .b
            .binary_const(BinOp::Mul, index, (place.stride / bytes).into());
        let lane = self.b.steps(Ty::new(Type::I32, self.turn.lanes), 1);
        (
            Place {
                stride: bytes,
                ..place
            },
            self.b.add(row, lane),
        )
    }

    fn local_row(&mut self, place: Place, element: u32, index: Value) -> (Address, Value) {
        let number = self.b.int(element.into());
        let index = self.b.convert(Conversion::Truncate, index, Type::I32);
        (
            self.element(place, number),
            self.b.compare_const(Cmp::Eq, index, element.into()),
        )
    }

    pub(super) fn load_local(&mut self, access: &Access, ty: Type, len: u32) -> Value {
        if let Some((_, value)) = self
            .turn
            .last_local_store
            .filter(|(stored, _)| (stored.memory, stored.index) == (access.memory, access.index))
        {
            return self.b.splat(value, self.turn.lanes);
        }
        let (place, index) = (self.local(access, ty, len), self.value(access.index));
        let row = |this: &mut Self, address| {
            this.b.load(
                address,
                place.stored,
                this.turn.lanes,
                None,
                place.stability,
            )
        };
        let loaded = if !self.b.ty(index).is_vector() {
            let address = self.local_element(place, index, len);
            row(self, address)
        } else if len <= MAX_SEARCHED {
            // Each bit of the index halves the candidates.
            let index = self.b.convert(Conversion::Truncate, index, Type::I32);
            let mut candidates: Vec<Value> = (0..len)
                .map(|element| {
                    let (address, _) = self.local_row(place, element, index);
                    row(self, address)
                })
                .collect();
            for bit in 0..len.next_power_of_two().ilog2() {
                let own = self.b.binary_const(BinOp::And, index, 1 << bit);
                let is_clear = self.b.compare_const(Cmp::Eq, own, 0);
                candidates = candidates
                    .chunks(2)
                    .map(|pair| self.b.select(is_clear, pair[0], pair[pair.len() - 1]))
                    .collect();
            }
            candidates.pop().unwrap_or_else(|| {
                self.b
                    .undef(Ty::new(place.stored.value_type(), self.turn.lanes))
            })
        } else {
            let (place, index) = self.local_scalars(place, index);
            self.gather(place, index)
        };
        if ty == Type::Bool {
            self.b.compare_const(Cmp::Ne, loaded, 0)
        } else {
            loaded
        }
    }

    /// With no lane on, a scalar index need not be in bounds.
    fn local_element(&mut self, place: Place, index: Value, len: u32) -> Address {
        if self
            .b
            .program
            .constant(index)
            .is_none_or(|index| index >= len.into())
        {
            self.require_lanes();
        }
        self.element(place, index)
    }

    pub(super) fn store_local(&mut self, access: &Access, ty: Type, len: u32, value: ir::Value) {
        let (place, index) = (self.local(access, ty, len), self.value(access.index));
        let value = self.vector(value);
        self.turn.last_local_store = Some((*access, value));
        let value = self.b.storable(value);
        self.turn.had_effect |= self.liveness.crosses_barrier(access.memory);
        if !self.b.ty(index).is_vector() {
            let address = self.local_element(place, index, len);
            self.blend_into(address, value, self.turn.flow.mask());
        } else if len <= MAX_SEARCHED {
            for element in 0..len {
                let (address, is_it) = self.local_row(place, element, index);
                let mask = self.b.and(self.turn.flow.mask(), is_it);
                self.blend_into(address, value, mask);
            }
        } else {
            let (place, index) = self.local_scalars(place, index);
            self.scatter(place, index, value);
        }
    }

    /// A masked store to scratch memory, which no other thread sees.
    pub(super) fn blend_into(&mut self, address: Address, value: Value, mask: Value) {
        let ty = self.b.ty(value);
        let stored = Stored::Whole(ty.element);
        let old = self
            .b
            .load(address, stored, ty.lanes, None, Stability::Mutable);
        let blended = self.b.select(mask, value, old);
        self.b.store(address, stored, blended, None);
    }
}
