//! Addresses, and the accesses that work at any index: scalars, gathers and scatters.

use super::{
    gang::{Gang, affine::Affine, lanes},
    storage::Tenant,
};
use crate::{
    frame::param,
    vir::{Address, Builder, Stability, Ty, Value},
};
use ambidex_core::ir::{Access, BinOp, Conversion, MemoryKind, Op, Stored, Type, eval::signed};

/// Constants below this go into an address's offset.
const MAX_FOLDED: u64 = 1 << 24;

/// The scalars that an access chooses among: one field of each element.
#[derive(Clone, Copy)]
pub struct Elements {
    /// That of element 0.
    pub start: Address,
    /// In bytes.
    pub stride: u32,
    pub stored: Stored,
    pub stability: Stability,
}

impl Elements {
    pub fn of(gang: &mut Gang<'_>, access: &Access) -> Self {
        let f = gang.kernel.f;
        let kind = &f.memories[access.memory].kind;
        let start = match kind {
            &MemoryKind::Buffer(buffer) => Address::new(gang.param(param::buffer(buffer)), 0),
            MemoryKind::Args => Address::new(gang.param(param::ARGS), 0),
            MemoryKind::Table(bytes) => Address::new(gang.b.int(bytes.as_ptr() as u64), 0),
            MemoryKind::Tile { .. } => gang
                .storage
                .room(Tenant::Memory(access.memory), kind.tile_bytes() as usize),
            MemoryKind::Local { .. } => unreachable!("local arrays have a layout of their own"),
        };
        // Only an argument is sure to exist whatever the checks say, and so may leave every loop.
        let stability = if f.is_input(Op::Load(*access)) {
            Stability::FIXED
        } else if f.is_read_only(access.memory) {
            Stability::Constant
        } else {
            Stability::Mutable
        };
        Self {
            start: displace(gang.b, start, access.offset.into()),
            stride: access.stride,
            stored: access.ty,
            stability,
        }
    }

    /// The most of the stride that an address can multiply by.
    pub fn scale(self) -> u32 {
        1 << self.stride.trailing_zeros().min(3)
    }

    /// How many scalars apart the lanes of an affine index are.
    pub fn spacing(self, index: Affine) -> i64 {
        index.step * i64::from(self.scalars_per_element())
    }

    pub fn scalars_per_element(self) -> u32 {
        self.stride / self.stored.bytes()
    }

    /// The address of one element, or of one for each lane if the index is a vector.
    pub fn at(self, gang: &mut Gang<'_>, mut index: Value) -> Address {
        let ty = gang.b.ty(index);
        let mut start = self.start;
        if !ty.is_vector() {
            let stride = i64::from(self.stride);
            if let Some(bits) = gang.b.program.constant_lane(index, 0) {
                return displace(gang.b, start, signed(ty.element, bits).wrapping_mul(stride));
            }
            // A constant term goes into the offset, so that neighbours share the rest. But an `I32`
            // index of bytes may come so near 2³¹ that, less a negative term, it overflows.
            let (rest, constant) = gang.b.split_constant(index);
            if constant.unsigned_abs() < MAX_FOLDED && (ty.wide || stride > 1 || constant > 0) {
                index = rest;
                start = displace(gang.b, start, constant * stride);
            }
            // What does not change along a row goes into the base, so that a stencil's loads take
            // no scalar work. The sum cannot wrap round into bounds, because positions are small.
            let x = gang.position.x;
            if gang.plan.has_small_positions
                && let Some(steady) = gang.b.difference(index, x)
            {
                let steady = gang.b.convert(Conversion::SignExtend, steady, Type::I64);
                let bytes = gang.b.binary_const(BinOp::Mul, steady, self.stride.into());
                index = x;
                start.base = gang.b.add(start.base, bytes);
            }
            index = gang.b.convert(Conversion::SignExtend, index, Type::I64);
        }
        let scale = self.scale();
        let index = gang
            .b
            .binary_const(BinOp::Mul, index, (self.stride / scale).into());
        Address {
            index: Some(index),
            scale,
            ..start
        }
    }

    /// A whole vector of consecutive scalars, whatever the mask.
    pub fn load_vector(self, gang: &mut Gang<'_>, address: Address) -> Value {
        gang.b
            .load(address, self.stored, gang.lanes, None, self.stability)
    }

    /// The lanes that are on, with a load or a gather that the processor has.
    pub fn load_masked(self, gang: &mut Gang<'_>, index: Value) -> Value {
        let address = self.at(gang, index);
        let mask = gang.partial_mask();
        gang.b
            .load(address, self.stored, gang.lanes, mask, self.stability)
    }

    pub fn load_scalar(self, gang: &mut Gang<'_>, index: Value) -> Value {
        // With no lane on, no check has vouched for the index.
        if self.stability != Stability::FIXED {
            gang.require_lanes();
        }
        let address = self.at(gang, index);
        gang.b.load(address, self.stored, 1, None, self.stability)
    }

    /// The index may be a scalar.
    pub fn gather(self, gang: &mut Gang<'_>, index: Value) -> Value {
        let mut index = gang.splat(index);
        if gang.b.caps.gathers {
            return match self.stored.bytes() {
                4.. => self.load_masked(gang, index),
                _ => self.gather_from_words(gang, index),
            };
        }
        if let Some(mask) = gang.partial_mask() {
            // If one lane may load, there is an element 0 for the others.
            gang.require_lanes();
            let zero = gang.b.constant(gang.b.ty(index), 0);
            index = gang.b.select(mask, index, zero);
        }
        self.load_each_lane(gang, index)
    }

    /// A scalar load for every lane, on or off.
    pub fn load_each_lane(self, gang: &mut Gang<'_>, index: Value) -> Value {
        let load = |gang: &mut Gang<'_>, scalars: &[Value]| {
            let address = self.at(gang, scalars[0]);
            Some(gang.b.load(address, self.stored, 1, None, self.stability))
        };
        lanes::each(gang, &[index], Some(self.stored.value_type()), load).expect("it has a result")
    }

    /// Gathers the aligned word around each byte or half word. Such a word may reach outside the
    /// buffer, but never into another page.
    fn gather_from_words(self, gang: &mut Gang<'_>, index: Value) -> Value {
        // Bytes are counted from the aligned word that element 0 is in.
        let start = gang
            .b
            .binary_const(BinOp::Add, self.start.base, self.start.offset as u64);
        let [base, lead] = [!3, 3].map(|bits| gang.b.binary_const(BinOp::And, start, bits));
        let lead = gang
            .b
            .convert(Conversion::Truncate, lead, gang.b.ty(index).element);
        let lead = gang.splat(lead);
        let bytes = gang.b.binary_const(BinOp::Mul, index, self.stride.into());
        let bytes = gang.b.add(bytes, lead);

        let words = Elements {
            start: Address::new(base, 0),
            stride: 4,
            stored: Stored::Whole(Type::I32),
            ..self
        };
        let word = gang.b.binary_const(BinOp::UShr, bytes, 2);
        let word = words.load_masked(gang, word);

        let bytes = gang.b.convert(Conversion::Truncate, bytes, Type::I32);
        let within = gang.b.binary_const(BinOp::And, bytes, 3);
        let shift = gang.b.binary_const(BinOp::Shl, within, 3);
        let shifted = gang.b.binary(BinOp::UShr, word, shift);
        gang.b.binary_const(BinOp::And, shifted, self.stored.mask())
    }

    /// The four words that start at each lane's element, for every lane.
    pub fn load_quads(self, gang: &mut Gang<'_>, index: Value) -> [Value; 4] {
        // Four neighbouring lanes fill the same quad of four vectors, which makes a 4×4 block.
        let mut rows = [gang.b.undef(Ty::new(Type::I32, gang.lanes)); 4];
        for lane in 0..gang.lanes {
            let scalar = gang.b.extract(index, lane);
            let address = self.at(gang, scalar);
            let row = &mut rows[lane as usize % 4];
            *row = gang.b.load_quad(*row, lane / 4, address, self.stability);
        }
        gang.b.transpose_quads(rows)
    }

    /// The index and the value may each be a scalar.
    pub fn scatter(self, gang: &mut Gang<'_>, index: Value, value: Value) {
        let store = |gang: &mut Gang<'_>, scalars: &[Value]| {
            let address = self.at(gang, scalars[0]);
            gang.b.store(address, self.stored, scalars[1], None);
            None
        };
        let has_indices = gang.b.ty(index).is_vector();
        let mask = gang.partial_mask();
        // Scalar stores that miss the cache overlap better than the lanes of one instruction do.
        let is_quicker = mask.is_some() || gang.storage.is_scratch(self.start);
        if !has_indices && !gang.b.ty(value).is_vector() {
            gang.require_lanes();
            store(gang, &[index, value]);
        } else if gang.b.caps.scatters && self.stored.bytes() >= 4 && has_indices && is_quicker {
            let address = self.at(gang, index);
            let value = gang.splat(value);
            gang.b.store(address, self.stored, value, mask);
        } else {
            lanes::each_that_is_on(gang, &[index, value], None, store);
        }
    }
}

fn displace(b: &mut Builder, address: Address, bytes: i64) -> Address {
    if bytes.unsigned_abs() < MAX_FOLDED {
        return address.plus(bytes as i32);
    }
    Address {
        base: b.binary_const(BinOp::Add, address.base, bytes as u64),
        ..address
    }
}

/// How many bytes of its memory the access's type of index reaches, if that is a buffer or a table.
pub fn reach(gang: &mut Gang<'_>, access: &Access) -> Option<Value> {
    let f = gang.kernel.f;
    let bytes = match &f.memories[access.memory].kind {
        &MemoryKind::Buffer(buffer) => {
            let len = gang.param(param::buffer(buffer) + 1);
            let element_size = f.buffers[buffer as usize].element_size;
            gang.b.binary_const(BinOp::Mul, len, element_size.into())
        }
        MemoryKind::Table(bytes) => gang.b.int(bytes.len() as u64),
        _ => return None,
    };
    Some(
        gang.b
            .binary_const(BinOp::UMin, bytes, f.ty(access.index).mask() >> 1),
    )
}

/// How many indices, from 0, leave room within that reach for `bytes` at the access's offset. The
/// code tests against this wherever it reads more than the kernel asks for.
pub fn indices_with_room(gang: &mut Gang<'_>, access: &Access, bytes: u32) -> Option<Value> {
    let stride = u64::from(access.stride);
    let end = u64::from(access.offset) + u64::from(bytes);
    // `(reach - end) / stride + 1`, or 0 if even the first has no room.
    let reach = reach(gang, access)?;
    let padded = gang.b.binary_const(BinOp::Add, reach, stride);
    let padded = gang.b.binary_const(BinOp::UMax, padded, end);
    let spare = gang.b.binary_const(BinOp::Sub, padded, end);
    let count = gang.b.binary_const(BinOp::UDiv, spare, stride);
    let ty = gang.kernel.f.ty(access.index);
    Some(gang.b.convert(Conversion::Truncate, count, ty))
}
