//! Arrays that are private to a point.
//!
//! Each element is a *row* in scratch memory, with a scalar for each lane. So an index that all
//! lanes share is one vector. An array that lasts across a barrier has a scalar for each cell.

use crate::{
    vectorise::emit::{elements::Elements, gang::Gang, storage::Tenant, values::Values},
    vir::{Address, Stability, Ty, Value},
};
use ambidex_core::ir::{self, Access, BinOp, Cmp, Conversion, MemoryKind, Stored, Type};

#[derive(Default)]
pub struct LocalArrays {
    /// The latest store, while the mask is the same. Loading it back would wait for a scatter.
    last_store: Option<(Access, Value)>,
}

impl LocalArrays {
    pub fn forget(&mut self) {
        self.last_store = None;
    }

    pub fn load(&self, gang: &mut Gang<'_>, values: &mut Values, access: &Access) -> Value {
        if let Some((stored, value)) = self.last_store
            && stored.memory == access.memory
            && stored.index == access.index
        {
            return value;
        }
        let array = LocalArray::of(gang, access);
        let index = values.get(gang, access.index);
        let loaded = if !gang.b.ty(index).is_vector() {
            let address = array.shared_row(gang, index);
            array.rows.load_vector(gang, address)
        } else if array.len <= gang.tuning.max_searched_len {
            array.search(gang, index)
        } else {
            let (scalars, index) = array.own_scalars(gang, index);
            scalars.gather(gang, index)
        };
        if access.ty.value_type() == Type::Bool {
            gang.b.compare_const(Cmp::Ne, loaded, 0)
        } else {
            loaded
        }
    }

    pub fn store(
        &mut self,
        gang: &mut Gang<'_>,
        values: &mut Values,
        access: &Access,
        value: ir::Value,
    ) {
        let array = LocalArray::of(gang, access);
        let index = values.get(gang, access.index);
        let value = values.vector(gang, value);
        self.last_store = Some((*access, value));
        let value = gang.b.storable(value);
        // After a retreat, any other array starts its life again.
        gang.had_effect |= gang.kernel.liveness.crosses_barrier(access.memory);
        if !gang.b.ty(index).is_vector() {
            let address = array.shared_row(gang, index);
            gang.b.blend_into(address, value, gang.mask());
        } else if array.len <= gang.tuning.max_searched_len {
            let index = gang.b.convert(Conversion::Truncate, index, Type::I32);
            for element in 0..array.len {
                let address = array.row(gang, element);
                let is_it = gang.b.compare_const(Cmp::Eq, index, element.into());
                let mask = gang.b.and(gang.mask(), is_it);
                gang.b.blend_into(address, value, mask);
            }
        } else {
            let (scalars, index) = array.own_scalars(gang, index);
            scalars.scatter(gang, index, value);
        }
    }
}

#[derive(Clone, Copy)]
struct LocalArray {
    /// The gang's part of each row.
    rows: Elements,
    len: u32,
}

impl LocalArray {
    fn of(gang: &mut Gang<'_>, access: &Access) -> Self {
        let kernel = gang.kernel;
        let MemoryKind::Local { ty, len } = kernel.f.memories[access.memory].kind else {
            unreachable!("the access is to a local array")
        };
        let stored = Stored::Whole(if ty == Type::Bool { Type::I32 } else { ty });
        let lasts = kernel.liveness.crosses_barrier(access.memory);
        let row_len = if lasts {
            kernel.cells()
        } else {
            gang.plan.lanes as usize
        };
        let stride = row_len.saturating_mul(stored.bytes() as usize);
        let mut start = gang.storage.room(
            Tenant::Memory(access.memory),
            stride.saturating_mul(len as usize),
        );
        if lasts {
            let cell = gang.position.index;
            let skipped = gang.b.binary_const(BinOp::Mul, cell, stored.bytes().into());
            start.base = gang.b.add(start.base, skipped);
        }
        Self {
            rows: Elements {
                start,
                stride: stride as u32,
                stored,
                stability: Stability::Mutable,
            },
            len,
        }
    }

    fn row(self, gang: &mut Gang<'_>, element: u32) -> Address {
        let index = gang.b.int(element.into());
        self.rows.at(gang, index)
    }

    /// The row of a scalar index.
    fn shared_row(self, gang: &mut Gang<'_>, index: Value) -> Address {
        // With no lane on, the index need not be in bounds.
        let constant = gang.b.program.constant(index);
        if constant.is_none_or(|index| index >= self.len.into()) {
            gang.require_lanes();
        }
        self.rows.at(gang, index)
    }

    /// Loads every row, and lets each bit of the index halve the candidates.
    fn search(self, gang: &mut Gang<'_>, index: Value) -> Value {
        let index = gang.b.convert(Conversion::Truncate, index, Type::I32);
        let mut candidates = Vec::new();
        for element in 0..self.len {
            let address = self.row(gang, element);
            candidates.push(self.rows.load_vector(gang, address));
        }
        for bit in 0..self.len.next_power_of_two().ilog2() {
            let own = gang.b.binary_const(BinOp::And, index, 1 << bit);
            let is_clear = gang.b.compare_const(Cmp::Eq, own, 0);
            let choose = |pair: &[Value]| gang.b.select(is_clear, pair[0], pair[pair.len() - 1]);
            candidates = candidates.chunks(2).map(choose).collect();
        }
        // No lane gets past the check of an index into an empty array.
        let ty = Ty::new(self.rows.stored.value_type(), gang.lanes);
        candidates.pop().unwrap_or_else(|| gang.b.undef(ty))
    }

    /// The same array as plain scalars, and the index of each lane's own among them.
    fn own_scalars(self, gang: &mut Gang<'_>, index: Value) -> (Elements, Value) {
        let bytes = self.rows.stored.bytes();
        let index = gang.b.convert(Conversion::Truncate, index, Type::I32);
        let row = gang
            .b
            .binary_const(BinOp::Mul, index, (self.rows.stride / bytes).into());
        let lane = gang.b.steps(Ty::new(Type::I32, gang.lanes), 1);
        (
            Elements {
                stride: bytes,
                ..self.rows
            },
            gang.b.add(row, lane),
        )
    }
}
