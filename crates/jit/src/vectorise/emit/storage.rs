//! Where the code finds its parameters, and how it lays out its scratch memory.

use crate::{
    frame::scratch,
    vir::{Address, Builder, Stability, Value},
};
use ambidex_core::ir::{self, Stored, Type};
use rustc_hash::FxHashMap;

/// Something that has room in scratch memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tenant {
    /// A local array, or tile memory.
    Memory(ir::Memory),
    /// A value that is kept across a barrier.
    Kept(ir::Value),
    /// The windows of a load that walks along rows.
    Walk(ir::Value),
    /// What the cells give to a reduction.
    Exchange,
    /// The sum of this number, of a tally.
    Sum(usize),
    /// The terms of a batch, while its lanes take turns.
    Batch,
}

pub struct Storage {
    scratch: Value,
    params: Value,
    /// How many slots come before the tenants.
    slots: usize,
    offsets: FxHashMap<Tenant, i32>,
    bytes: usize,
}

impl Storage {
    pub fn new(scratch: Value, params: Value, slots: usize) -> Self {
        Self {
            scratch,
            params,
            slots,
            offsets: FxHashMap::default(),
            bytes: scratch::SLOTS + slots * scratch::SLOT_BYTES,
        }
    }

    /// How much scratch memory has been given out.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// One of the words that [`crate::frame::param`] lists.
    pub fn param(&self, b: &mut Builder, word: usize) -> Value {
        let address = Address::new(self.params, 8 * word as i32);
        b.load(address, Stored::Whole(Type::I64), 1, None, Stability::FIXED)
    }

    /// One of the offsets that [`scratch`] lists.
    pub fn at(&self, offset: usize) -> Address {
        Address::new(self.scratch, offset as i32)
    }

    pub fn is_scratch(&self, address: Address) -> bool {
        address.base == self.scratch
    }

    /// Room for one vector, until the next statement.
    pub fn slot(&self, number: usize) -> Address {
        assert!(
            number < self.slots,
            "slot {number} has no room in scratch memory"
        );
        self.at(scratch::SLOTS + number * scratch::SLOT_BYTES)
    }

    /// Finds room on first use.
    pub fn room(&mut self, tenant: Tenant, bytes: usize) -> Address {
        let offset = *self.offsets.entry(tenant).or_insert_with(|| {
            // Past the limit the kernel is refused, so the offset has only to fit its type.
            let offset = self.bytes.min(scratch::MAX_BYTES);
            // It gets a vector to spare, so that whole vectors may be touched at its end.
            let padded = bytes.min(usize::MAX / 2) + scratch::SLOT_BYTES;
            self.bytes = self
                .bytes
                .saturating_add(padded.next_multiple_of(scratch::ALIGN));
            offset as i32
        });
        Address::new(self.scratch, offset)
    }
}
