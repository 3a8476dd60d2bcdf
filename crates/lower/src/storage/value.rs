//! The values of the partial evaluator: Rust's structure, with IR values at the leaves.

use crate::{
    Callee, Lowered, Lowering, Scalar, Style, TypeInfo, evaluate::closure::ClosureCode,
    storage::place::Place, unreachable,
};
use ambidex_core::ir::{self, Type};
use ambidex_syntax::Number;
use std::rc::Rc;

#[derive(Clone)]
pub(crate) enum Value {
    /// Read from a local that nothing has written yet.
    Unset,
    Scalar(Scalar, ir::Value),
    /// A number that takes its type from what it meets next.
    Literal(Rc<Number>),
    Record(RecordKind, Rc<[Value]>),
    Enum(Enum),
    Array(Rc<[Value]>),
    Repeat(Rc<Value>, u64),
    /// An array in a place that no longer changes.
    Frozen(Rc<Place>, u64),
    Ref(Rc<Place>),
}

#[derive(Clone)]
pub(crate) struct Enum {
    pub info: TypeInfo,
    /// The variant's index.
    pub tag: ir::Value,
    /// `None` for a variant that this value cannot be.
    pub payloads: Rc<[Option<Rc<[Value]>>]>,
}

/// What the fields of a record mean.
#[derive(Clone)]
pub(crate) enum RecordKind {
    Tuple,
    Struct(TypeInfo),
    /// `start`, `end` and, if inclusive, whether it is exhausted. An absent bound is `()`.
    Range {
        inclusive: bool,
    },
    /// Its captures.
    Closure(ClosureCode),
    Function(Callee),
    Constructor(TypeInfo, usize),
    Text(Rc<str>),
    /// An iterator: a range of indices, and a function from an index to its item.
    Indexed {
        /// Whether std's `zip` reads it by index, and so never takes an item that has no partner.
        random_access: bool,
    },
    /// An iterator: its state, and functions of that state that step, step back, count and perhaps
    /// leap.
    Stream {
        random_access: bool,
    },
    /// A function from an index to that element of the slice that it refers to.
    Elements {
        by_value: bool,
    },
}

impl RecordKind {
    /// That of a record in a layout.
    pub fn of(info: Option<TypeInfo>) -> Self {
        match info {
            None => RecordKind::Tuple,
            Some(TypeInfo {
                style: Style::Range { inclusive },
                ..
            }) => RecordKind::Range { inclusive },
            Some(info) => RecordKind::Struct(info),
        }
    }

    /// Whether one local can hold both.
    pub fn same(&self, other: &Self) -> bool {
        match (self, other) {
            (RecordKind::Struct(a), RecordKind::Struct(b)) => a.definition == b.definition,
            (RecordKind::Closure(a), RecordKind::Closure(b)) => a.same(b),
            (
                RecordKind::Function(Callee::Function(a)),
                RecordKind::Function(Callee::Function(b)),
            ) => a.id == b.id,
            (
                RecordKind::Function(Callee::Operator(a)),
                RecordKind::Function(Callee::Operator(b)),
            ) => a.key() == b.key(),
            (RecordKind::Function(_), _) => false,
            (RecordKind::Constructor(a, i), RecordKind::Constructor(b, j)) => {
                (a.ty.id, i) == (b.ty.id, j)
            }
            (RecordKind::Text(a), RecordKind::Text(b)) => a == b,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl Value {
    pub fn unit() -> Self {
        Self::tuple([])
    }

    pub fn tuple(fields: impl Into<Rc<[Value]>>) -> Self {
        Self::Record(RecordKind::Tuple, fields.into())
    }

    pub fn bool(value: ir::Value) -> Self {
        Self::Scalar(Scalar::Bool, value)
    }

    pub fn usize(value: ir::Value) -> Self {
        Self::Scalar(Scalar::USIZE, value)
    }

    pub fn text(text: &str) -> Self {
        Self::reference(Place::Value(Self::Record(
            RecordKind::Text(text.into()),
            [].into(),
        )))
    }

    pub fn reference(place: Place) -> Self {
        Self::Ref(Rc::new(place))
    }

    pub fn array_len(&self) -> Option<u64> {
        match self {
            Self::Array(elements) => Some(elements.len() as u64),
            Self::Repeat(_, len) | Self::Frozen(_, len) => Some(*len),
            _ => None,
        }
    }

    /// Whether it holds an array that needs memory before a run-time index can be used on it.
    pub fn has_loose_array(&self) -> bool {
        match self {
            Self::Array(_) => true,
            Self::Repeat(element, _) => element.has_loose_array(),
            Self::Record(_, fields) => fields.iter().any(Self::has_loose_array),
            Self::Enum(value) => value
                .payloads
                .iter()
                .flatten()
                .any(|fields| fields.iter().any(Self::has_loose_array)),
            _ => false,
        }
    }
}

pub(crate) fn ir_type(scalar: Scalar) -> Type {
    match scalar {
        Scalar::Bool => Type::Bool,
        Scalar::F32 => Type::F32,
        Scalar::F64 => Type::F64,
        Scalar::U64 | Scalar::I64 => Type::I64,
        _ => Type::I32,
    }
}

impl Lowering {
    /// The number or `bool` that a value is, or refers to.
    pub(crate) fn scalar(&mut self, value: Value) -> Lowered<(Scalar, ir::Value)> {
        match self.peeled(value)? {
            Value::Scalar(scalar, value) => Ok((scalar, value)),
            Value::Unset => unreachable(),
            _ => self.fail("this operation works only on numbers and `bool`s in a kernel"),
        }
    }

    pub(crate) fn raw(&mut self, value: Value) -> Lowered<ir::Value> {
        Ok(self.scalar(value)?.1)
    }

    pub(crate) fn all_raw(&mut self, values: &[Value]) -> Lowered<Vec<ir::Value>> {
        values.iter().map(|value| self.raw(value.clone())).collect()
    }

    /// A struct, or one variant of an enum.
    pub(crate) fn construct(
        &mut self,
        info: TypeInfo,
        variant: usize,
        fields: impl Into<Rc<[Value]>>,
    ) -> Lowered<Value> {
        self.admit(&info)?;
        if !info.is_enum {
            return Ok(Value::Record(RecordKind::Struct(info), fields.into()));
        }
        let mut payloads = vec![None; info.variants.len()];
        payloads[variant] = Some(fields.into());
        Ok(Value::Enum(Enum {
            info,
            tag: self.ir.tag(variant),
            payloads: payloads.into(),
        }))
    }

    pub(crate) fn admit(&self, info: &TypeInfo) -> Lowered<()> {
        let Some(name) = info.forbidden else {
            return Ok(());
        };
        let ty = info.ty.name;
        self.fail(format!(
            "`{ty}` relies on `{name}`, which kernels do not run; use a type without it, and \
             plain methods"
        ))
    }

    /// The second variant if `second`, else the first.
    pub(crate) fn either(
        &mut self,
        info: TypeInfo,
        second: ir::Value,
        payloads: [Vec<Value>; 2],
    ) -> Value {
        let zero = self.ir.tag(0);
        let one = self.ir.tag(1);
        let tag = self.ir.select(second, one, zero);
        Value::Enum(Enum {
            info,
            tag,
            payloads: payloads.map(|fields| Some(fields.into())).into(),
        })
    }
}
