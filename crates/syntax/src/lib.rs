//! A function's syntax, as the macros write it and lowering reads it.
//!
//! It is embedded in the user's crate as one byte string, which costs rustc nothing to check.
//! Whatever only rustc knows (types, callees, consts, hygiene) is a [`FactId`].
//!
//! This crate is an implementation detail of `ambidex`, and has no stable API.

#![allow(missing_docs)]

mod derive;
mod intrinsic;
mod operator;
mod scalar;

pub use derive::{Derive, Derives};
pub use intrinsic::*;
pub use operator::Operator;
pub use scalar::Scalar;

use borsh::{BorshDeserialize, BorshSerialize};
use std::rc::Rc;

/// An index into the facts that the function's probe gives.
pub type FactId = u32;
/// Each binding of a function has its own number, as has each loop or labelled block.
pub type VarId = u32;
pub type LabelId = u32;

macro_rules! nodes {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
        $item
    )*};
}

nodes! {
    pub struct Function {
        pub name: String,
        pub files: Vec<String>,
        /// `None` in Ambidex's own library, whose faults belong to the line that calls it.
        pub at: Option<Location>,
        /// Whether it is a method of a trait.
        pub in_trait: bool,
        pub body: Routine,
    }

    /// What functions and closures have in common.
    pub struct Routine {
        pub params: Vec<Param>,
        pub result: Option<FactId>,
        pub returns_early: bool,
        pub expr: Expr,
    }

    pub struct Param {
        pub pat: Pat,
        pub ty: Option<FactId>,
    }

    #[derive(Copy, PartialEq, Eq)]
    pub struct Location {
        pub file: u32,
        pub line: u32,
    }

    /// A variable or a label. Where several have the name, rustc picks, as only it knows hygiene.
    #[derive(Copy)]
    pub enum Name {
        Only(u32),
        Picked(FactId),
    }

    pub struct Number {
        pub negative: bool,
        /// Base 10, without a suffix.
        pub digits: String,
        pub is_float: bool,
    }

    #[derive(Copy)]
    pub enum NumberType {
        Suffix(Scalar),
        Fact(FactId),
        /// The operand of a cast to this type.
        Cast(FactId),
        /// That of the other operand, the parameter or the place that it meets.
        Neighbour,
    }

    pub enum Variant {
        /// Written after its type, so it cannot have been renamed. A struct has any name.
        Named(String),
        /// Imported, so that rustc has to say which it is. Where rustc cannot, the name tells,
        /// unless it is an alias.
        Imported { name: String, is_alias: bool, fact: FactId },
    }

    /// What shows that a method's twin belongs to the method that rustc calls.
    pub struct Lookup {
        /// How rustc gets from the receiver to the twin's `self`. Without it, the two have to be of
        /// one type.
        pub route: Option<FactId>,
        /// Whether the probe has searched only as far as a receiver that is no reference needs.
        pub is_of_value: bool,
        /// 1 if the trait that the library takes a method of this name from is imported.
        pub in_scope: Option<FactId>,
        /// The bounds of each type parameter that may have a method of this name without a twin.
        pub doubtful_bounds: Vec<Vec<String>>,
    }

    pub enum Expr {
        At(Location, Box<Expr>),
        Number(Number, NumberType),
        Bool(bool),
        Text(String),
        Var(Name),
        Const(FactId),
        Function(FactId),
        /// A unit struct or variant, whose fact is a const; or a tuple one, used as a function.
        Bare(FactId),
        /// Tuple fields are named `0`, `1` and so on.
        Construct {
            ty: FactId,
            variant: Variant,
            fields: Vec<(String, Expr)>,
            base: Option<Box<Expr>>,
        },
        /// A place where rustc may have inserted a coercion to this type.
        Coerce(Box<Expr>, FactId),
        Tuple(Vec<Expr>),
        Array(Vec<Expr>),
        Repeat(Box<Expr>, FactId),
        Range { start: Option<Box<Expr>>, end: Option<Box<Expr>>, inclusive: bool },
        /// Operators have no callee where their operands are plainly built in.
        Unary { op: Operator, operand: Box<Expr>, callee: Option<FactId> },
        Binary { op: Operator, left: Box<Expr>, right: Box<Expr>, callee: Option<FactId> },
        Compare { op: Comparison, left: Box<Expr>, right: Box<Expr>, callee: Option<FactId> },
        /// `op` is `Add` for `+=`.
        Compound { op: Operator, place: Box<Expr>, value: Box<Expr>, callee: Option<FactId> },
        And(Box<Expr>, Box<Expr>),
        Or(Box<Expr>, Box<Expr>),
        Assign(Assignee, Box<Expr>),
        Cast(Box<Expr>, FactId),
        Borrow { mutable: bool, place: Box<Expr> },
        Deref(Box<Expr>),
        Field(Box<Expr>, String),
        /// The callees are `Index` and `IndexMut`.
        Index { base: Box<Expr>, index: Box<Expr>, callees: Option<[FactId; 2]> },
        Call(Box<Expr>, Vec<Expr>),
        /// The library's calls have no lookup.
        MethodCall {
            callee: FactId,
            lookup: Option<Box<Lookup>>,
            receiver: Box<Expr>,
            args: Vec<Expr>,
        },
        Closure(Rc<Closure>),
        Block(Vec<Stmt>, Option<Box<Expr>>),
        Labelled(LabelId, Box<Expr>),
        If { condition: Box<Expr>, then: Box<Expr>, otherwise: Option<Box<Expr>> },
        /// Only in a condition, or in its chain of `And`s.
        Let(Pat, Box<Expr>),
        Match(Box<Expr>, Vec<Arm>),
        Loop { label: LabelId, condition: Option<Box<Expr>>, body: Box<Expr> },
        For {
            label: LabelId,
            pat: Pat,
            iterable: Box<Expr>,
            callee: Option<FactId>,
            body: Box<Expr>,
        },
        Break(Name, Option<Box<Expr>>),
        Continue(Name),
        Return(Option<Box<Expr>>),
        /// The callee converts the error.
        Try(Box<Expr>, FactId),
        /// Without a condition it always fails.
        Assert { condition: Option<Box<Expr>>, message: Format },
        AssertCompare {
            op: Comparison,
            operands: Box<[Expr; 2]>,
            callee: Option<FactId>,
            message: Format,
        },
        DebugOnly(Box<Expr>),
        Print(Format),
        /// A whole body that lowering provides. It takes the function's parameters.
        Intrinsic(Intrinsic),
    }

    #[derive(Copy, PartialEq, Eq)]
    pub enum Comparison { Eq, Ne, Lt, Le, Gt, Ge }

    pub enum Assignee {
        Ignore,
        Place(Box<Expr>),
        /// Of a tuple or an array.
        Parts(Vec<Assignee>),
    }

    pub struct Closure {
        pub captures: Vec<Capture>,
        pub moves: bool,
        pub body: Routine,
    }

    pub struct Capture {
        pub var: VarId,
        pub mutable: bool,
    }

    pub enum Stmt {
        Let { pat: Pat, value: Option<Box<Expr>>, otherwise: Option<Box<Expr>> },
        Expr(Expr),
    }

    pub struct Arm {
        pub pat: Pat,
        pub guard: Option<Expr>,
        pub body: Expr,
    }

    pub enum Format {
        Fixed(String),
        /// An index into the function's formatters, and its arguments.
        Formatter(u32, Vec<FormatArg>),
    }

    pub struct FormatArg {
        pub expr: Expr,
        /// Whether only `Debug` is asked of it.
        pub debug: bool,
    }

    pub enum Pat {
        Wild,
        Bind { var: VarId, name: String, mode: BindMode, sub: Option<Box<Pat>> },
        /// A literal, a const, or a unit variant that is not written after its type.
        Equal(Box<Expr>),
        Range { start: Option<Box<Expr>>, end: Option<Box<Expr>>, inclusive: bool },
        Deref(Box<Pat>),
        Or(Vec<Pat>),
        /// A tuple, or a tuple struct or variant.
        Positional(Option<Variant>, Sequence),
        Fields(Variant, Vec<(String, Pat)>),
        Slice(Sequence),
    }

    /// `before, rest @ .., after`.
    pub struct Sequence {
        pub before: Vec<Pat>,
        pub rest: Option<Box<Pat>>,
        pub after: Vec<Pat>,
    }

    #[derive(Copy, PartialEq, Eq)]
    pub enum BindMode { Value, Mutable, Ref, RefMut }
}

impl Pat {
    pub fn children(&self) -> Vec<&Pat> {
        match self {
            Pat::Wild | Pat::Equal(_) | Pat::Range { .. } => Vec::new(),
            Pat::Bind { sub, .. } => sub.as_deref().into_iter().collect(),
            Pat::Deref(pat) => vec![pat],
            Pat::Or(pats) => pats.iter().collect(),
            Pat::Fields(_, fields) => fields.iter().map(|field| &field.1).collect(),
            Pat::Positional(_, parts) | Pat::Slice(parts) => parts
                .before
                .iter()
                .chain(parts.rest.as_deref())
                .chain(&parts.after)
                .collect(),
        }
    }

    /// Whether this pattern, or one inside it, passes the test.
    pub fn any(&self, test: &impl Fn(&Pat) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|pat| pat.any(test))
    }

    pub fn binds(&self) -> bool {
        self.any(&|pat| matches!(pat, Pat::Bind { .. }))
    }

    pub fn borrows_mutably(&self) -> bool {
        self.any(&|pat| {
            matches!(
                pat,
                Pat::Bind {
                    mode: BindMode::RefMut,
                    ..
                }
            )
        })
    }
}

impl Function {
    pub fn to_bytes(&self) -> Vec<u8> {
        borsh::to_vec(self).expect("writing to memory succeeds")
    }

    pub fn from_bytes(bytes: &[u8]) -> std::io::Result<Self> {
        borsh::from_slice(bytes)
    }
}
