//! The vector IR: a control-flow graph over scalars, vectors and masks, in SSA form. The vectoriser
//! makes it, and each code generator takes it.
//!
//! - A vector has a whole number of registers' worth of 32-bit lanes. Code generators split it.
//! - Blocks are in an order where definitions precede uses, and a loop's blocks are consecutive.
//! - Only a jump passes arguments, and each side of a branch has no other predecessor.
//! - Constants belong to no block. Code generators make them where they are used.
//! - Every operation [is native](Program::is_native). The [`Builder`] expands the rest.

mod builder;
mod native;
mod print;
mod tidy;
mod verify;

pub use builder::{Builder, Join, Stability};
pub use verify::verify;

use ambidex_core::ir::{BinOp, Cmp, Conversion, Stored, Type, UnOp};
use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

/// Masks become the bits of an `I64`.
pub const MAX_LANES: u32 = 64;
/// A quad is four 32-bit lanes, which every instruction set loads and shuffles as one.
pub const QUAD_BYTES: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty {
    pub element: Type,
    /// One for a scalar.
    pub lanes: u32,
    /// Whether the lanes are 64 bits apart. A mask has the shape of the vectors that it serves.
    pub wide: bool,
}

impl Ty {
    pub fn new(element: Type, lanes: u32) -> Self {
        Self {
            element,
            lanes,
            wide: element.bits() == 64,
        }
    }

    pub fn scalar(element: Type) -> Self {
        Self::new(element, 1)
    }

    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    pub fn is_mask(self) -> bool {
        self.is_vector() && self.element == Type::Bool
    }

    pub fn lane_bytes(self) -> u32 {
        if self.wide { 8 } else { 4 }
    }

    /// What comparing two values of this type gives.
    pub fn condition(self) -> Ty {
        Ty {
            element: Type::Bool,
            lanes: self.lanes,
            wide: self.wide && self.is_vector(),
        }
    }

    /// The integers of the same shape.
    pub fn integer(self) -> Ty {
        Ty::new(if self.wide { Type::I64 } else { Type::I32 }, self.lanes)
    }
}

/// Operations that the scalar IR has no need of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fused {
    /// `a & !b`.
    AndNot,
    /// `if a < b { a } else { b }`, of floats.
    Lesser,
    /// `if a > b { a } else { b }`, of floats.
    Greater,
    /// By a constant.
    RotateLeft,
    /// The product of the unsigned low halves of two `I64`s.
    MulHalves,
    /// The product of two `I32`s below 2¹⁵.
    MulShorts,
    /// A sum, a difference, a minimum or a maximum of each byte.
    OnBytes(BinOp),
    /// The same, or a product, of each 16 bits.
    OnShorts(BinOp),
}

/// `base + index * scale + offset`. A vector index, of signed lanes, gives each lane its own
/// address. Otherwise the lanes are consecutive in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Value,
    pub index: Option<Value>,
    /// 1, 2, 4 or 8.
    pub scale: u32,
    /// Far enough from overflow to step over a vector.
    pub offset: i32,
}

impl Address {
    pub fn new(base: Value, offset: i32) -> Self {
        Self {
            base,
            index: None,
            scale: 1,
            offset,
        }
    }

    pub fn plus(self, bytes: i32) -> Self {
        Self {
            offset: self.offset + bytes,
            ..self
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Param,
    Undef,
    /// The same bits in every lane.
    Const(u64),
    /// Other bits in each lane.
    Lanes(Box<[u64]>),
    Unary(UnOp, Value),
    /// Unlike the scalar IR's, an integer division may trap.
    Binary(BinOp, Value, Value),
    Fused(Fused, Value, Value),
    Compare(Cmp, Value, Value),
    Convert(Conversion, Value),
    Select(Value, Value, Value),
    Fma(Value, Value, Value),
    Splat(Value),
    /// The same mask in the other shape.
    Reshape(Value),
    /// A mask as an `I64`, with lane 0 in bit 0.
    Bits(Value),
    Any(Value),
    All(Value),
    Extract(Value, u32),
    /// The vector with this scalar in one lane. The lanes above it hold any value.
    Insert(Value, Value, u32),
    /// The vector with this quad of it loaded from memory. The lanes above that hold any value.
    LoadQuad {
        vector: Value,
        quad: u32,
        address: Address,
        version: u32,
    },
    StoreQuad {
        vector: Value,
        quad: u32,
        address: Address,
    },
    /// Lane `i` is lane `picks[i]` of the sources laid end to end.
    Shuffle {
        sources: Box<[Value]>,
        picks: Box<[u32]>,
    },
    /// Lanes that are off touch no memory, and hold any value. Equal loads of one version are
    /// equal.
    Load {
        address: Address,
        stored: Stored,
        mask: Option<Value>,
        version: u32,
    },
    Store {
        address: Address,
        stored: Stored,
        value: Value,
        mask: Option<Value>,
    },
    /// Stores a vector at an address aligned to a register, past the caches.
    Stream(Address, Value),
    /// A hint for the second-level cache, at any address.
    Prefetch(Address),
    /// Atomic, as are the next two. They take scalar integers and give the old value.
    FetchAdd(Address, Value),
    Swap(Address, Value),
    CompareExchange {
        address: Address,
        expected: Value,
        new: Value,
    },
}

impl Op {
    pub fn is_constant(&self) -> bool {
        matches!(self, Op::Undef | Op::Const(_) | Op::Lanes(_))
    }

    pub fn writes(&self) -> bool {
        matches!(
            self,
            Op::Store { .. }
                | Op::StoreQuad { .. }
                | Op::Stream(..)
                | Op::FetchAdd(..)
                | Op::Swap(..)
                | Op::CompareExchange { .. }
        )
    }

    /// Whether its instruction has a result.
    pub fn gives_value(&self) -> bool {
        !matches!(
            self,
            Op::Store { .. } | Op::StoreQuad { .. } | Op::Stream(..) | Op::Prefetch(_)
        )
    }

    pub fn address(&self) -> Option<Address> {
        match *self {
            Op::Load { address, .. }
            | Op::Store { address, .. }
            | Op::LoadQuad { address, .. }
            | Op::StoreQuad { address, .. }
            | Op::CompareExchange { address, .. }
            | Op::Stream(address, _)
            | Op::Prefetch(address)
            | Op::FetchAdd(address, _)
            | Op::Swap(address, _) => Some(address),
            _ => None,
        }
    }

    /// The lanes that a load or a store is for, unless it is for all.
    pub fn mask(&self) -> Option<Value> {
        match *self {
            Op::Load { mask, .. } | Op::Store { mask, .. } => mask,
            _ => None,
        }
    }

    pub fn operands_mut(&mut self) -> SmallVec<[&mut Value; 4]> {
        fn with<'a, const N: usize>(
            address: &'a mut Address,
            others: [Option<&'a mut Value>; N],
        ) -> SmallVec<[&'a mut Value; 4]> {
            [Some(&mut address.base), address.index.as_mut()]
                .into_iter()
                .chain(others)
                .flatten()
                .collect()
        }
        match self {
            Op::Param | Op::Undef | Op::Const(_) | Op::Lanes(_) => SmallVec::new(),
            Op::Unary(_, a) | Op::Convert(_, a) | Op::Splat(a) | Op::Reshape(a) => {
                smallvec::smallvec![a]
            }
            Op::Bits(a) | Op::Any(a) | Op::All(a) | Op::Extract(a, _) => smallvec::smallvec![a],
            Op::Binary(_, a, b)
            | Op::Fused(_, a, b)
            | Op::Compare(_, a, b)
            | Op::Insert(a, b, _) => {
                smallvec::smallvec![a, b]
            }
            Op::Select(a, b, c) | Op::Fma(a, b, c) => smallvec::smallvec![a, b, c],
            Op::Shuffle { sources, .. } => sources.iter_mut().collect(),
            Op::Prefetch(address) => with(address, []),
            Op::Load { address, mask, .. } => with(address, [mask.as_mut()]),
            Op::Store {
                address,
                value,
                mask,
                ..
            } => with(address, [Some(value), mask.as_mut()]),
            Op::LoadQuad {
                vector, address, ..
            }
            | Op::StoreQuad {
                vector, address, ..
            } => with(address, [Some(vector)]),
            Op::Stream(address, a) | Op::FetchAdd(address, a) | Op::Swap(address, a) => {
                with(address, [Some(a)])
            }
            Op::CompareExchange {
                address,
                expected,
                new,
            } => with(address, [Some(expected), Some(new)]),
        }
    }

    pub fn operands(&self) -> SmallVec<[Value; 4]> {
        self.clone()
            .operands_mut()
            .into_iter()
            .map(|operand| *operand)
            .collect()
    }
}

#[derive(Clone, Debug)]
pub struct ValueData {
    pub ty: Ty,
    pub op: Op,
    pub block: Block,
}

#[derive(Clone, Debug)]
pub enum End {
    Jump(Block, Vec<Value>),
    /// To the first block if the scalar is true.
    Branch(Value, Block, Block),
    Return(u32),
}

impl End {
    pub fn targets(&self) -> impl Iterator<Item = Block> {
        let targets = match *self {
            End::Jump(to, _) => [Some(to), None],
            End::Branch(_, then, otherwise) => [Some(then), Some(otherwise)],
            End::Return(_) => [None, None],
        };
        targets.into_iter().flatten()
    }
}

#[derive(Clone, Debug)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub end: End,
    pub cold: bool,
    /// How many loops enclose it.
    pub depth: usize,
}

/// The parameters of the first block are those of [`crate::frame::Entry`].
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub values: PrimaryMap<Value, ValueData>,
    pub blocks: PrimaryMap<Block, BlockData>,
}

impl Program {
    pub fn ty(&self, value: Value) -> Ty {
        self.values[value].ty
    }

    pub fn op(&self, value: Value) -> &Op {
        &self.values[value].op
    }

    /// The bits of a constant that is the same in every lane.
    pub fn constant(&self, value: Value) -> Option<u64> {
        match *self.op(value) {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// One lane of a constant of any kind.
    pub fn constant_lane(&self, value: Value, lane: u32) -> Option<u64> {
        match self.op(value) {
            Op::Undef => Some(0),
            Op::Const(bits) => Some(*bits),
            Op::Lanes(lanes) => Some(lanes[lane as usize]),
            _ => None,
        }
    }
}
