//! A kernel's parameters, the memories that it can touch, and one access to them.

use super::{Memory, Site, TextureParam, Type, Value};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BufferParam {
    pub name: Arc<str>,
    /// Its place among all that the caller passes.
    pub position: u32,
    /// The element's type, as Rust names it.
    pub element: Arc<str>,
    /// Never zero.
    pub element_size: u32,
    /// Each point touches only its own element, the one at `Builtin::Slot`.
    pub per_point: bool,
    pub writable: bool,
    /// The source takes it as a slice of atomics, even if it never touches one.
    pub atomic: bool,
    pub texture: Option<TextureParam>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueParam {
    pub name: Arc<str>,
    /// Its place among all that the caller passes.
    pub position: u32,
    /// Its type, as Rust names it.
    pub ty: Arc<str>,
    /// Its bytes in `MemoryKind::Args`.
    pub offset: u32,
    pub size: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemoryData {
    /// The name in the source, for messages.
    pub name: Arc<str>,
    pub kind: MemoryKind,
}

/// Two memories never overlap, unless both are read-only.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// `Function::buffers[n]`. Each buffer has one memory.
    Buffer(u32),
    /// The value parameters, read-only. A load with a constant index is a scalar argument.
    Args,
    /// A const or static, read-only.
    Table(Arc<[u8]>),
    /// Shared by a tile, and zeroed before the tile starts if `Function::zeroes_tiles`.
    Tile { element_size: u32, len: u32 },
    /// An array that is private to the point. Nothing sees its layout: an access has the same `ty`,
    /// a `stride` of 1 and an `offset` of 0, so its `index` counts elements.
    Local { ty: Type, len: u32 },
}

impl MemoryKind {
    /// How much of a tile's memory it takes.
    pub fn tile_bytes(&self) -> u64 {
        match *self {
            MemoryKind::Tile { element_size, len } => u64::from(element_size) * u64::from(len),
            _ => 0,
        }
    }
}

/// One scalar at byte `index * stride + offset`, which is a multiple of the scalar's size.
///
/// Host memory is only as aligned as its elements, which may be packed. So the address itself may
/// be any, except that it is even for a `U16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub memory: Memory,
    /// An `I64`, or an `I32` if the scalar lies within the first 2³¹ bytes.
    pub index: Value,
    pub stride: u32,
    pub offset: u32,
    pub ty: Stored,
    /// Where the source makes this access, for race reports. Only buffers and tiles need one.
    pub site: Option<Site>,
}

/// A scalar as memory holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stored {
    /// Loaded zero-extended to an `I32`, and stored from the low bits of one.
    U8,
    U16,
    /// `Bool` only in a `Local`.
    Whole(Type),
}

impl Stored {
    pub fn value_type(self) -> Type {
        match self {
            Stored::U8 | Stored::U16 => Type::I32,
            Stored::Whole(ty) => ty,
        }
    }

    /// The bits that a load may set.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.bytes()) & self.value_type().mask()
    }

    pub fn bytes(self) -> u32 {
        match self {
            Stored::U8 => 1,
            Stored::U16 => 2,
            Stored::Whole(ty) => ty.bits().div_ceil(8),
        }
    }
}
