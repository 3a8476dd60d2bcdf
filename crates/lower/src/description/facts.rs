//! What a function's probe learns from rustc.

use super::spelling::Spelling;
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
    pub original: Option<Original>,
    /// For a portable trait's method.
    pub in_impl: Option<TraitImpl>,
}

/// The free function that a definition describes.
#[derive(Clone, Copy)]
pub enum Original {
    Type(TypeId),
    /// One that takes `impl Trait` cannot be named as a value. This is its namesake type,
    /// which has its path.
    Namesake(RustType),
}

/// What an impl of a portable trait knows of one of its methods.
pub struct TraitImpl {
    /// A hidden method of the impl, whose name holds the trait's.
    pub member: RustType,
    /// Whether the impl is for a type parameter, or a reference to one.
    pub is_blanket: bool,
    /// Whether rustc has looked for a method of this name that is the type's own.
    pub is_examined: bool,
    /// The `self` of each method of this name that the type has of its own, and that has no twin.
    pub hidden_by: Vec<RustType>,
    /// The types that a probe puts before a receiver, around `Anything`.
    pub wrappers: [RustType; 2],
}

/// How rustc gets from a method's receiver to its `self`.
pub enum Route {
    /// In a way that the probe has not searched for other methods.
    Unknown,
    /// `self` may be of a type parameter, which has no methods of its own but those of its bounds.
    ToParameter,
    ToConcrete,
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

/// What tells one impl of an operator trait from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct OperatorKey {
    pub op: Operator,
    pub left: TypeId,
    pub right: TypeId,
}

impl OperatorUse {
    pub(crate) fn key(&self) -> OperatorKey {
        OperatorKey {
            op: self.op,
            left: self.left.id,
            right: self.right.id,
        }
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
    /// What a tuple struct or variant makes, and its type as a function.
    Constructor(fn() -> TypeInfo, RustType),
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
pub struct Registered(fn() -> Vec<OperatorUse>);

impl Registered {
    /// # Safety
    /// Each definition is one that the macros wrote for the impl on those types.
    pub const unsafe fn new(entries: fn() -> Vec<OperatorUse>) -> Self {
        Self(entries)
    }
}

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
pub(crate) fn registered_by_name(op: Operator, name: Spelling) -> Option<FunctionRef> {
    let mut found = REGISTERED
        .values()
        .filter(|operator| operator.op == op && operator.left.spelling() == name);
    found.next().filter(|_| found.next().is_none())?.function
}
