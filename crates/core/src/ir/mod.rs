//! The IR: structured control flow over scalar SSA values, describing what one point does.
//!
//! - A value is visible from its definition to the end of the [`Body`] that defines it. Values
//!   leave a construct only as arguments of a jump. Constants and `Undef` have no `Let`, and are
//!   visible everywhere.
//! - Every body ends in a [`Jump`]. A jump to the label of an enclosing `Block` or `If`, or to the
//!   `exit` of a `Loop`, continues after that construct. A jump to a loop's `head` starts its next
//!   turn, and only the end of the loop's own body makes one.
//! - Integers have no sign; operations do. Rust's 8- and 16-bit integers are `I32` values that
//!   lowering keeps zero- or sign-extended.
//! - Every [`Op`] but those that touch memory is pure and total, so it may run speculatively.
//! - Every access is in bounds, given the checks before it. Back ends add no checks of their own.

mod builder;
pub mod eval;
mod fold;
mod graft;
mod memory;
mod op;
mod site;
mod text;
mod texture;
mod tree;
mod verify;
mod walk;

pub use builder::Builder;
pub(crate) use builder::Mark;
pub(crate) use graft::Graft;
pub use memory::*;
pub use op::*;
pub use site::*;
pub use texture::*;
pub use verify::verify;
pub use walk::Guard;

use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;
use std::sync::Arc;

macro_rules! handles {
    ($($name:ident $prefix:literal,)*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}
handles! { Value "v", Label "l", Memory "m", Site "s", }

pub type Values = SmallVec<[Value; 2]>;

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Arc<str>,
    /// The buffer parameters, in order.
    pub buffers: Vec<BufferParam>,
    /// The value parameters, in order.
    pub args: Vec<ValueParam>,
    /// The size of all value parameters together, in bytes.
    pub args_size: u32,
    /// Whether the source has tile memory, a barrier or a collective, even one that passes remove.
    pub cooperative: bool,
    pub fast_math: bool,
    /// Whether tile memory starts as zeros. Staging, which writes before it reads, turns this off.
    pub zeroes_tiles: bool,
    pub values: PrimaryMap<Value, ValueData>,
    pub labels: PrimaryMap<Label, LabelData>,
    pub memories: PrimaryMap<Memory, MemoryData>,
    pub sites: PrimaryMap<Site, SiteData>,
    /// A jump here ends the point.
    pub exit: Label,
    pub body: Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ValueData {
    pub ty: Type,
    pub op: Op,
}

#[derive(Clone, Debug, Default)]
pub struct LabelData {
    /// `Op::Param` values: a loop's variables, or the results of a construct.
    pub params: Values,
}

#[derive(Debug)]
pub struct Body {
    pub stmts: Vec<Stmt>,
    pub end: Jump,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Jump {
    To(Label, Values),
    /// Never reached: it follows a check that always fails, or a construct that nothing leaves.
    Unreachable,
}

#[derive(Clone, Debug)]
pub enum Stmt {
    /// Evaluates the value's operation here.
    Let(Value),
    /// Starts the life of a `Local` memory, whose contents become undefined. It precedes, and its
    /// body encloses, the accesses that belong to that life. A memory may be declared many times.
    Declare(Memory),
    Store(Access, Value),
    /// Unless `ok`, the point faults, and `values` fill the site's message.
    Check {
        ok: Value,
        site: Site,
        values: Values,
    },
    /// Prints the site's message.
    Print {
        site: Site,
        values: Values,
    },
    /// Waits for the tile's other cells, and orders their accesses to tile memory and buffers.
    Barrier(Site),
    Block {
        label: Label,
        body: Body,
    },
    If {
        condition: Value,
        label: Label,
        then: Body,
        otherwise: Body,
    },
    Loop {
        head: Label,
        init: Values,
        exit: Label,
        body: Body,
    },
}

impl Function {
    /// A kernel without parameters that does nothing.
    pub fn new(name: impl Into<Arc<str>>) -> Self {
        let mut labels = PrimaryMap::new();
        let exit = labels.push(LabelData::default());
        Self {
            name: name.into(),
            buffers: Vec::new(),
            args: Vec::new(),
            args_size: 0,
            cooperative: false,
            fast_math: false,
            zeroes_tiles: true,
            values: PrimaryMap::new(),
            labels,
            memories: PrimaryMap::new(),
            sites: PrimaryMap::new(),
            exit,
            body: Body {
                stmts: Vec::new(),
                end: Jump::To(exit, Values::new()),
            },
        }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    pub fn op(&self, value: Value) -> Op {
        self.values[value].op
    }

    /// The bits of a constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self.op(value) {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }
}
