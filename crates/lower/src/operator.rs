//! The traits of std's that kernels use: a portable impl if there is one, or else the built-in meaning.

use crate::{
    Callee, Fact, Flow, FunctionRef, Lowering, Operator, OperatorUse, Scalar, Style, VariantInfo,
    facts::registered,
    place::{Form, Place},
    types, unreachable,
    value::{Kind, Value, ir_type},
};
use ambidex_core::ir::{self, BinOp, Cmp};
use ambidex_syntax::{Comparison, FactId};
use std::any::TypeId;

/// How many references the method's `self` has, and whether the first is mutable.
pub(crate) fn receiver(operator: &OperatorUse) -> (usize, bool) {
    use Operator::*;
    match operator.op {
        From | TryFrom => (operator.right.peel().0, operator.right.is_mutable_reference()),
        PartialEq | PartialOrd | Ord | Index | Clone => (operator.left.peel().0 + 1, false),
        IndexMut | Iterator | DoubleEndedIterator => (operator.left.peel().0 + 1, true),
        op if op.unassigning().is_some() => (operator.left.peel().0 + 1, true),
        _ => (operator.left.peel().0, operator.left.is_mutable_reference()),
    }
}

fn scalar_id(scalar: Scalar) -> TypeId {
    macro_rules! ids {
        ($($name:ident $ty:ty),*) => { match scalar { $(Scalar::$name => TypeId::of::<$ty>()),* } };
    }
    ids!(Bool bool, U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64, F32 f32, F64 f64)
}

impl Lowering {
    pub(crate) fn operator_fact(&mut self, fact: Option<FactId>) -> Option<OperatorUse> {
        match self.fact(fact?) {
            Fact::Callee(Callee::Operator(operator), _) => Some(operator),
            _ => unreachable!("the fact is an operator"),
        }
    }

    fn lookup(&self, key: crate::OperatorKey) -> Option<FunctionRef> {
        self.operators.get(&key).copied().or_else(|| registered(&key))
    }

    pub(crate) fn portable_impl(&self, resolved: Option<OperatorUse>) -> Option<FunctionRef> {
        resolved.and_then(|operator| operator.function.or_else(|| self.lookup(operator.key())))
    }

    fn type_id(&mut self, place: &Place) -> Option<TypeId> {
        match self.form(place) {
            Form::Scalar(scalar) => Some(scalar_id(scalar)),
            form => form.info().map(|info| info.ty.id),
        }
    }

    /// The portable impl for the types that these places hold.
    pub(crate) fn impl_for(&mut self, op: Operator, left: &Place, right: &Place) -> Option<FunctionRef> {
        let key = (op, self.type_id(left)?, self.type_id(right)?);
        self.lookup(key)
    }

    pub(crate) fn not_portable<T>(&self, op: Operator, ty: &str) -> Flow<T> {
        let name = op.trait_name();
        let advice = match op {
            Operator::PartialEq | Operator::PartialOrd | Operator::Ord | Operator::Clone | Operator::Default => {
                "mark the impl `#[portable]`, or use a plain `#[derive]` below the type's `#[portable]`"
            }
            _ if ty.contains('<') => {
                "mark the impl `#[portable]`; if it is, use the operator once where the type is not a parameter"
            }
            _ => "mark the impl `#[portable]`",
        };
        self.fail(format!("`impl {name} for {ty}` is not portable; {advice}"))
    }

    pub(crate) fn no_impl<T>(&mut self, op: Operator, resolved: Option<OperatorUse>, operand: &Place) -> Flow<T> {
        match (self.form(operand), resolved) {
            (Form::Unset, _) => unreachable(),
            (_, Some(operator)) if operator.right.id != operator.left.id => {
                self.not_portable(op, &format!("{}` with `{}", operator.left.name, operator.right.name))
            }
            (_, Some(operator)) => self.not_portable(op, operator.left.name),
            (form, None) => self.not_portable(op, form.info().map_or("this type", |info| info.ty.name)),
        }
    }

    /// `args` are those of the trait's method. `resolved` is absent where the types are plainly built in.
    pub(crate) fn operator(
        &mut self,
        op: Operator,
        resolved: Option<OperatorUse>,
        mut args: Vec<Value>,
    ) -> Flow<Value> {
        if let Some(function) = self.portable_impl(resolved) {
            return self.call_function(function, args);
        }
        self.type_literals(op, resolved, &mut args)?;
        let mut args = args.into_iter();
        let (first, second) = (args.next().unwrap_or(Value::Unset), args.next());
        match (op, resolved, second) {
            (Operator::Default, Some(operator), _) => self.default_of(operator.left.name),
            (Operator::From | Operator::TryFrom, Some(operator), _) => self.conversion(operator, first),
            (Operator::Sum | Operator::Product, Some(operator), _) => self.accumulate(operator, first),
            (Operator::IntoIterator, ..) => self.iterator_of(first, resolved),
            (Operator::Iterator | Operator::DoubleEndedIterator, ..) => {
                let iterator = self.pointee(first)?;
                self.pull(|this| this.step(&iterator, op == Operator::DoubleEndedIterator))
            }
            (Operator::Clone, ..) => {
                let place = self.deref(&Place::Value(first))?;
                self.require_plain_clone(&place)?;
                self.read(&place)
            }
            (Operator::PartialEq, _, Some(second)) => {
                self.equal(Place::Value(first), Place::Value(second)).map(Value::bool)
            }
            (Operator::PartialOrd | Operator::Ord, _, Some(second)) => {
                let order = self.order(op, Place::Value(first), Place::Value(second))?;
                Ok(self.ordering_value(op, order))
            }
            (Operator::Index | Operator::IndexMut, _, Some(index)) => {
                let base = self.pointee(first)?;
                self.index_place(base, index, op == Operator::IndexMut, resolved).map(Value::reference)
            }
            (_, _, second) => match op.unassigning() {
                Some(plain) => {
                    let place = self.pointee(first)?;
                    self.require_built_in(op, resolved, &place, second.as_ref())?;
                    let value = self.read(&place).and_then(|left| self.built_in(plain, left, second))?;
                    self.write(&place, value).map(|()| Value::unit())
                }
                None => {
                    let place = self.pointee(first)?;
                    self.require_built_in(op, resolved, &place, second.as_ref())?;
                    self.read(&place).and_then(|left| self.built_in(op, left, second))
                }
            },
        }
    }

    fn type_literals(&mut self, op: Operator, resolved: Option<OperatorUse>, args: &mut [Value]) -> Flow<()> {
        let last = args.len().saturating_sub(1);
        for index in 0..args.len() {
            let Value::Literal(number) = &args[index] else { continue };
            let is_right = index == 1 || matches!(op, Operator::From | Operator::TryFrom);
            args[index] = match resolved {
                Some(operator) => self.number_of(number, if is_right { operator.right } else { operator.left })?,
                None if op.unassigning().unwrap_or(op).is_shift() => self.number(number, Scalar::I32)?,
                None => self.typed_like(args[index].clone(), &Place::Value(args[last - index].clone()))?,
            };
        }
        Ok(())
    }

    /// An operator on a user's type has no meaning but its own impl.
    fn require_built_in(
        &mut self,
        op: Operator,
        resolved: Option<OperatorUse>,
        left: &Place,
        right: Option<&Value>,
    ) -> Flow<()> {
        let right = right.map(|right| self.pointee(right.clone())).transpose()?;
        for place in [Some(left), right.as_ref()].into_iter().flatten() {
            if self.form(place).info().is_some_and(|info| info.style == Style::User) {
                return self.no_impl(op, resolved, place);
            }
        }
        Ok(())
    }

    /// An arithmetic operator on numbers, or on the library's types.
    fn built_in(&mut self, op: Operator, left: Value, right: Option<Value>) -> Flow<Value> {
        let right = right.map(|right| self.peeled(right)).transpose()?;
        match (&left, &right) {
            (Value::Scalar(scalar, a), None) => {
                return Ok(Value::Scalar(*scalar, self.unary_arithmetic(op, (*scalar, *a))?));
            }
            (Value::Scalar(scalar, a), Some(Value::Scalar(other, b))) => {
                return Ok(Value::Scalar(*scalar, self.arithmetic(op, (*scalar, *a), (*other, *b))?));
            }
            (Value::Unset, _) | (_, Some(Value::Unset)) => return unreachable(),
            _ => {}
        }
        let (a, b) = (Place::Value(left.clone()), Place::Value(right.clone().unwrap_or_else(|| left.clone())));
        if let Some(function) = self.impl_for(op, &a, &b) {
            return self.call_function(function, [left].into_iter().chain(right).collect());
        }
        let components = |value: &Value| match value {
            Value::Record(Kind::Struct(info), fields) if info.style == Style::Componentwise => {
                Some((*info, fields.clone()))
            }
            _ => None,
        };
        let (of_left, of_right) = (components(&left), right.as_ref().and_then(components));
        // A product of matrices or quaternions is never taken field by field.
        let (info, count) = match (&of_left, &of_right) {
            (Some((a, _)), Some((b, _))) if a.variants[0].fields != b.variants[0].fields => {
                return self.no_impl(op, None, &Place::Value(left));
            }
            (Some((info, _)), Some(_)) if op == Operator::Mul && !info.variants[0].name.contains("Vec") => {
                return self.no_impl(op, None, &a);
            }
            (Some((info, fields)), _) | (_, Some((info, fields))) => (*info, fields.len()),
            _ => return self.no_impl(op, None, &a),
        };
        let fields = (0..count).map(|index| {
            let left = of_left.as_ref().map_or(&left, |parts| &parts.1[index]).clone();
            self.built_in(op, left, of_right.as_ref().map(|parts| parts.1[index].clone()).or_else(|| right.clone()))
        });
        Ok(Value::Record(Kind::Struct(info), fields.collect::<Flow<_>>()?))
    }

    pub(crate) fn float_remainder(&mut self, scalar: Scalar, a: ir::Value, b: ir::Value) -> Flow<ir::Value> {
        let id = scalar_id(scalar);
        let Some(function) = self.lookup((Operator::Rem, id, id)) else {
            return self.not_portable(Operator::Rem, "floats");
        };
        self.call_function(function, vec![Value::Scalar(scalar, a), Value::Scalar(scalar, b)])
            .and_then(|value| self.raw(value))
    }

    fn conversion(&mut self, operator: OperatorUse, value: Value) -> Flow<Value> {
        let OperatorUse { op, left, right, .. } = operator;
        match (op, left.scalar(), right.scalar()) {
            (Operator::From, ..) if left.id == right.id => Ok(value),
            (Operator::From, Some(to), Some(_)) => self.cast_value(value, to),
            (Operator::From, None, _) if left.name == format!("core::option::Option<{}>", right.name) => {
                self.construct(types::option(), 1, [value])
            }
            (Operator::From, None, None) if left.name.starts_with('(') && right.name.starts_with('[') => {
                self.elements_of(value).map(Value::tuple)
            }
            (Operator::From, None, None) if left.name.starts_with('[') && right.name.starts_with('(') => match value {
                Value::Record(_, fields) => Ok(Value::Array(fields)),
                _ => unreachable(),
            },
            (Operator::TryFrom, Some(to), Some(from)) if to.is_integer() && from.is_integer() => {
                let (value, mut outside) = (self.raw(value)?, self.truth(false));
                for (beyond, limit, needed) in [
                    (Comparison::Lt, to.min(), from.min() < to.min()),
                    (Comparison::Gt, to.max(), from.max() > to.max()),
                ] {
                    if needed {
                        let limit = self.integer(from, limit);
                        let beyond = self.compare_scalars(beyond, from, value, limit);
                        outside = self.ir.binary(BinOp::Or, outside, beyond);
                    }
                }
                const ERROR: &[VariantInfo] = &[VariantInfo::new("TryFromIntError", &["0"], 0)];
                let error = self.construct(types::anonymous("TryFromIntError", false, ERROR), 0, [Value::unit()])?;
                let converted = Value::Scalar(to, self.cast(from, value, to));
                Ok(self.either(
                    types::anonymous("Result", true, VariantInfo::RESULT),
                    outside,
                    [vec![converted], vec![error]],
                ))
            }
            _ => self.no_impl(op, Some(operator), &Place::Value(value)),
        }
    }

    fn elements_of(&mut self, array: Value) -> Flow<Vec<Value>> {
        let array = Place::Value(array);
        let Form::Array(len) = self.form(&array) else { return unreachable() };
        let element = |index| {
            let index = self.index(index);
            self.element(&array, index).and_then(|element| self.read(&element))
        };
        (0..len).map(element).collect()
    }

    /// `Sum` or `Product` of numbers, and `Sum` of the library's types.
    fn accumulate(&mut self, operator: OperatorUse, iterator: Value) -> Flow<Value> {
        let (op, total) = (if operator.op == Operator::Sum { Operator::Add } else { Operator::Mul }, operator.left);
        let start = match total.scalar() {
            Some(scalar) if scalar.is_float() => {
                Value::Scalar(scalar, self.ir.float(ir_type(scalar), if op == Operator::Add { -0.0 } else { 1.0 }))
            }
            Some(scalar) => Value::Scalar(scalar, self.integer(scalar, (op == Operator::Mul).into())),
            // The library's impls are for items by value, and serve references too.
            None => match self
                .lookup((operator.op, total.id, total.id))
                .filter(|_| total.name.starts_with("glam::") || total.name.starts_with("half::"))
            {
                Some(function) => return self.call_function(function, vec![iterator]),
                None => return self.not_portable(operator.op, total.name),
            },
        };
        let (total, iterator) = (self.cell_with("total", start)?, self.cell_with("iterator", iterator)?);
        self.repeat(|this, exit| {
            let turn = this.block(|this, next| {
                let item = this.next_item(&iterator, exit, next)?;
                let sum = this.read(&total).and_then(|total| this.built_in(op, total, Some(item)))?;
                this.write(&total, sum).map(|()| Value::unit())
            });
            turn.map(drop)
        })?;
        self.read(&total)
    }

    /// Refuses a clone that is more than a copy.
    fn require_plain_clone(&mut self, place: &Place) -> Flow<()> {
        let form = self.form(place);
        if let Some(info) = form.info().filter(|info| !info.derives("Clone")) {
            return self.not_portable(Operator::Clone, info.ty.name);
        }
        let counts = match form {
            Form::Record(_, fields) => vec![fields],
            Form::Enum(info) => info.variants.iter().map(|variant| variant.fields.len()).collect(),
            Form::Array(1..) => {
                let first = self.index(0);
                return self.element(place, first).and_then(|element| self.require_plain_clone(&element));
            }
            _ => Vec::new(),
        };
        counts.into_iter().enumerate().try_for_each(|(variant, fields)| {
            (0..fields).try_for_each(|field| {
                self.field(place, variant, field).and_then(|field| self.require_plain_clone(&field))
            })
        })
    }

    /// `base[index]`, where `base` is not a reference.
    pub(crate) fn index_place(
        &mut self,
        base: Place,
        index: Value,
        mutable: bool,
        resolved: Option<OperatorUse>,
    ) -> Flow<Place> {
        let op = if mutable { Operator::IndexMut } else { Operator::Index };
        let by_value =
            self.type_id(&base).zip(resolved).and_then(|(base, operator)| self.lookup((op, base, operator.right.id)));
        if let Some(function) = self.portable_impl(resolved).or(by_value) {
            let base = self.borrow(base, mutable)?;
            return self
                .call_function(function, vec![base, index])
                .and_then(|element| self.deref(&Place::Value(element)));
        }
        let index = if let Value::Literal(number) = &index { self.number(number, Scalar::USIZE)? } else { index };
        match (self.form(&base), &index) {
            (Form::Array(_) | Form::Slice, Value::Scalar(Scalar::U64, index)) => self.checked_element(&base, *index),
            (Form::Array(_) | Form::Slice, Value::Record(Kind::Range { .. }, _)) => self.checked_slice(&base, index),
            (Form::Record(Kind::Struct(info), count), Value::Scalar(Scalar::U64, index))
                if info.style == Style::Componentwise =>
            {
                let inside = self.ir.compare_const(Cmp::ULt, *index, count as u64);
                self.check(inside, &[*index], move |v| {
                    format!("index out of bounds: the len is {count} but the index is {}", v[0])
                })?;
                self.field_at(&base, count, *index)
            }
            (_, Value::Unset) => unreachable(),
            _ => self.no_impl(op, resolved, &base),
        }
    }

    /// A field chosen at run time, of a record whose fields have one type.
    pub(crate) fn field_at(&mut self, record: &Place, count: usize, index: ir::Value) -> Flow<Place> {
        if let Some(index) = self.known(index) {
            return self.field(record, 0, (index as usize).min(count - 1));
        }
        let fields = (0..count).map(|field| self.field(record, 0, field)).collect::<Flow<_>>()?;
        Ok(Place::Either(self.cast(Scalar::USIZE, index, Scalar::U32), fields))
    }

    /// The half-open bounds that a range gives in a slice of this length.
    pub(crate) fn slice_bounds(&mut self, range: Value, len: ir::Value) -> Flow<(ir::Value, ir::Value)> {
        let Value::Record(Kind::Range { inclusive }, fields) = range else { return unreachable() };
        let start = if let Value::Scalar(_, start) = fields[0] { start } else { self.index(0) };
        let Value::Scalar(_, end) = fields[1] else { return Ok((start, len)) };
        if !inclusive {
            return Ok((start, end));
        }
        // No slice is this long, so saturating keeps the end out of range.
        let last = self.ir.binary_const(BinOp::UMin, end, u64::MAX - 1);
        let (end, exhausted) = (self.ir.binary_const(BinOp::Add, last, 1), self.raw(fields[2].clone())?);
        Ok((self.ir.select(exhausted, end, start), end))
    }

    fn checked_slice(&mut self, base: &Place, range: Value) -> Flow<Place> {
        let len = self.len(base)?;
        let (start, end) = self.slice_bounds(range, len)?;
        let ordered = self.ir.compare(Cmp::ULe, start, end);
        self.check(ordered, &[start, end, len], |v| match v[0] > v[2] {
            true => format!("range start index {} out of range for slice of length {}", v[0], v[2]),
            false => format!("slice index starts at {} but ends at {}", v[0], v[1]),
        })?;
        let inside = self.ir.compare(Cmp::ULe, end, len);
        self.check(inside, &[end, len], |v| {
            format!("range end index {} out of range for slice of length {}", v[0], v[1])
        })?;
        let count = self.ir.binary(BinOp::Sub, end, start);
        self.subslice(base, start, count)
    }
}
