//! What a function's probe learns from rustc.

use crate::{Layout, Operator, RustType, Shown, TypeInfo};
use rustc_hash::FxHashMap;
use std::{any::TypeId, sync::LazyLock};

/// Applies one of the user's format strings.
pub type Formatter = fn(&[Shown]) -> String;

/// One instance of a portable function.
pub struct Definition {
    pub syntax: &'static [u8],
    pub formatters: &'static [Formatter],
    pub facts: Vec<Fact>,
    /// The type of the plain function that this describes, where that can be named.
    pub original: Option<TypeId>,
    /// For a trait's method on one of the library's types: the `self` of that type's own method of the same name.
    pub inherent_self: Option<RustType>,
}

#[derive(Clone, Copy)]
pub struct FunctionRef {
    pub id: TypeId,
    /// An `Err` says why the function is not portable after all.
    pub define: fn() -> Result<Definition, String>,
}

#[derive(Clone, Copy)]
pub enum Callee {
    Function(FunctionRef),
    Operator(OperatorUse),
}

#[derive(Clone, Copy)]
pub struct OperatorUse {
    pub op: Operator,
    /// The type that implements the trait.
    pub left: RustType,
    /// The trait's argument, or `left` again.
    pub right: RustType,
    /// The portable impl, where rustc could prove that there is one.
    pub function: Option<FunctionRef>,
}

pub type OperatorKey = (Operator, TypeId, TypeId);

impl OperatorUse {
    pub fn key(&self) -> OperatorKey {
        (self.op, self.left.id, self.right.id)
    }
}

#[derive(Clone, Copy)]
pub enum Fact {
    Type(RustType),
    /// An array's length, or the variable or label that a name means.
    Number(usize),
    /// With the plain function that the source names, for a call by path.
    Callee(Callee, Option<RustType>),
    Nominal(fn() -> TypeInfo),
    /// Which variant an imported name means, if the enum can be sampled.
    Variant(fn() -> Option<usize>),
    /// The id tells one mention of a const from another.
    Const(TypeId, fn() -> Result<Constant, RustType>),
}

/// The value of a const or a static.
pub enum Constant {
    Data(Layout, Vec<u8>),
    Ref(Box<Constant>),
    /// Its elements hold references, so it has no layout.
    Array(Vec<Constant>),
    Text(String),
    /// All that is known is its variant.
    Variant(TypeInfo, usize),
}

/// Portable operator impls, for code that is too generic for rustc to name them.
pub struct Registered(pub fn() -> Vec<OperatorUse>);

inventory::collect!(Registered);

static REGISTERED: LazyLock<FxHashMap<OperatorKey, OperatorUse>> = LazyLock::new(|| {
    inventory::iter::<Registered>()
        .flat_map(|registered| registered.0())
        .map(|operator| (operator.key(), operator))
        .collect()
});

pub(crate) fn registered(key: &OperatorKey) -> Option<FunctionRef> {
    REGISTERED.get(key)?.function
}

/// Two types can share a name, and then neither is taken.
pub(crate) fn registered_by_name(op: Operator, name: &str) -> Option<FunctionRef> {
    let mut found = REGISTERED.values().filter(|operator| operator.op == op && operator.left.name == name);
    found.next().filter(|_| found.next().is_none())?.function
}
