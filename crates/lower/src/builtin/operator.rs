//! The traits of std's that kernels use: a portable impl if there is one, or else the built-in
//! meaning.

use crate::{
    Algebra, Callee, Derive, Fact, FunctionRef, Lowered, Lowering, Operator, OperatorKey,
    OperatorUse, Scalar, Style,
    description::{spelling::References, types::scalar_id},
    storage::{
        place::{Outline, Place},
        value::{RecordKind, Value, ir_type},
    },
    unreachable,
};
use ambidex_syntax::FactId;
use std::any::TypeId;

/// The references of the `self` of the trait's method.
pub(crate) fn receiver(operator: &OperatorUse) -> References {
    use Operator::*;
    let borrowed = |is_mutable| References {
        depth: operator.left.references().depth + 1,
        is_mutable,
    };
    match operator.op {
        From | TryFrom => operator.right.references(),
        PartialEq | PartialOrd | Ord | Index | Clone => borrowed(false),
        IndexMut | Iterator | DoubleEndedIterator => borrowed(true),
        op if op.unassigning().is_some() => borrowed(true),
        _ => operator.left.references(),
    }
}

impl Lowering {
    pub(crate) fn operator_fact(&mut self, fact: Option<FactId>) -> Option<OperatorUse> {
        match self.fact(fact?) {
            Fact::Callee(Callee::Operator(operator), _) => Some(operator),
            _ => unreachable!("the fact is an operator"),
        }
    }

    pub(crate) fn type_id(&mut self, place: &Place) -> Option<TypeId> {
        match self.outline(place) {
            Outline::Scalar(scalar) => Some(scalar_id(scalar)),
            form => form.info().map(|info| info.ty.id),
        }
    }

    /// The portable impl for the types that these places hold.
    pub(crate) fn impl_for(
        &mut self,
        op: Operator,
        left: &Place,
        right: &Place,
    ) -> Option<FunctionRef> {
        let key = OperatorKey {
            op,
            left: self.type_id(left)?,
            right: self.type_id(right)?,
        };
        self.functions.lookup(key)
    }

    pub(crate) fn not_portable<T>(&self, op: Operator, ty: &str) -> Lowered<T> {
        let name = op.trait_name();
        let advice = match op {
            Operator::PartialEq
            | Operator::PartialOrd
            | Operator::Ord
            | Operator::Clone
            | Operator::Default => {
                "mark the impl `#[portable]`, or use a plain `#[derive]` below the type's \
                 `#[portable]`"
            }
            _ if ty.contains('<') => {
                "mark the impl `#[portable]`; if it is, use the operator once where the type is \
                 not a parameter"
            }
            _ => "mark the impl `#[portable]`",
        };
        self.fail(format!("`impl {name} for {ty}` is not portable; {advice}"))
    }

    pub(crate) fn no_impl<T>(
        &mut self,
        op: Operator,
        resolved: Option<OperatorUse>,
        operand: &Place,
    ) -> Lowered<T> {
        match (self.outline(operand), resolved) {
            (Outline::Unset, _) => unreachable(),
            (_, Some(operator)) if operator.right.id != operator.left.id => self.not_portable(
                op,
                &format!("{}` with `{}", operator.left.name, operator.right.name),
            ),
            (_, Some(operator)) => self.not_portable(op, operator.left.name),
            (form, None) => {
                self.not_portable(op, form.info().map_or("this type", |info| info.ty.name))
            }
        }
    }

    /// `args` are those of the trait's method. `resolved` is absent where the types are plainly
    /// built in.
    pub(crate) fn operator(
        &mut self,
        op: Operator,
        resolved: Option<OperatorUse>,
        mut args: Vec<Value>,
    ) -> Lowered<Value> {
        if let Some(function) = self.functions.portable_impl(resolved) {
            return self.call_function(function, args);
        }
        self.type_literals(op, resolved, &mut args)?;
        let mut args = args.into_iter();
        let first = args.next().unwrap_or(Value::Unset);
        let second = args.next();
        match (op, resolved, second) {
            (Operator::Default, Some(operator), _) => self.default_of(operator.left),
            (Operator::From | Operator::TryFrom, Some(operator), _) => {
                self.conversion(operator, first)
            }
            (Operator::Sum | Operator::Product, Some(operator), _) => {
                self.accumulate(operator, first)
            }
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
            (Operator::PartialEq, _, Some(second)) => self
                .equal(Place::Value(first), Place::Value(second))
                .map(Value::bool),
            (Operator::PartialOrd | Operator::Ord, _, Some(second)) => {
                let order = self.order(op, Place::Value(first), Place::Value(second))?;
                Ok(self.ordering_value(op, order))
            }
            (Operator::Index | Operator::IndexMut, _, Some(index)) => {
                let base = self.pointee(first)?;
                self.index_place(base, index, op == Operator::IndexMut, resolved)
                    .map(Value::reference)
            }
            (_, _, second) => {
                let place = self.pointee(first)?;
                let assigned = op.unassigning();
                self.require_built_in(op, resolved, &place, second.as_ref())?;
                let value = self
                    .read(&place)
                    .and_then(|left| self.built_in(assigned.unwrap_or(op), left, second))?;
                if assigned.is_some() {
                    self.write(&place, value).map(|()| Value::unit())
                } else {
                    Ok(value)
                }
            }
        }
    }

    /// Gives a type to each operand that is still a bare literal.
    fn type_literals(
        &mut self,
        op: Operator,
        resolved: Option<OperatorUse>,
        args: &mut [Value],
    ) -> Lowered<()> {
        for index in 0..args.len() {
            let Value::Literal(number) = &args[index] else {
                continue;
            };
            // A conversion's one argument is of the trait's parameter.
            let is_right = index == 1 || matches!(op, Operator::From | Operator::TryFrom);
            args[index] = match resolved {
                Some(operator) if is_right => self.number_of(number, operator.right)?,
                Some(operator) => self.number_of(number, operator.left)?,
                // A shift's count need not have the type of what it shifts.
                None if op.unassigning().unwrap_or(op).is_shift() => {
                    self.number(number, Scalar::I32)?
                }
                None => {
                    let other = Place::Value(args[args.len() - 1 - index].clone());
                    self.typed_like(args[index].clone(), &other)?
                }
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
    ) -> Lowered<()> {
        let right = right.map(|right| self.pointee(right.clone())).transpose()?;
        for place in [Some(left), right.as_ref()].into_iter().flatten() {
            if self
                .outline(place)
                .info()
                .is_some_and(|info| info.style == Style::User)
            {
                return self.no_impl(op, resolved, place);
            }
        }
        Ok(())
    }

    /// An arithmetic operator on numbers, or on the library's types.
    fn built_in(&mut self, op: Operator, left: Value, right: Option<Value>) -> Lowered<Value> {
        let right = right.map(|right| self.peeled(right)).transpose()?;
        match (&left, &right) {
            (Value::Scalar(scalar, a), None) => {
                return Ok(Value::Scalar(
                    *scalar,
                    self.ir.unary_arithmetic(op, (*scalar, *a))?,
                ));
            }
            (Value::Scalar(scalar, a), Some(Value::Scalar(other, b))) => {
                return Ok(Value::Scalar(
                    *scalar,
                    self.ir.arithmetic(op, (*scalar, *a), (*other, *b))?,
                ));
            }
            (Value::Unset, _) | (_, Some(Value::Unset)) => return unreachable(),
            _ => {}
        }
        let left_place = Place::Value(left.clone());
        let right_place = Place::Value(right.as_ref().unwrap_or(&left).clone());
        match self.impl_for(op, &left_place, &right_place) {
            Some(function) => {
                self.call_function(function, [left].into_iter().chain(right).collect())
            }
            None => self.componentwise(op, left, right),
        }
    }

    /// An operator on each field of glam's types. An operand that is a number meets every field.
    fn componentwise(&mut self, op: Operator, left: Value, right: Option<Value>) -> Lowered<Value> {
        let info_of = |value: &Value| match value {
            Value::Record(RecordKind::Struct(info), _) if info.algebra().is_some() => Some(*info),
            _ => None,
        };
        let info = match (info_of(&left), right.as_ref().and_then(info_of)) {
            (Some(a), Some(b)) => {
                // A product of matrices or quaternions is never taken field by field.
                let is_by_field = op != Operator::Mul || a.algebra() == Some(Algebra::Vector);
                (is_by_field && a.variants[0].fields == b.variants[0].fields).then_some(a)
            }
            (a, b) => a.or(b),
        };
        let Some(info) = info else {
            return self.no_impl(op, None, &Place::Value(left));
        };
        let component = |operand: &Value, index: usize| match operand {
            Value::Record(_, fields) if info_of(operand).is_some() => fields[index].clone(),
            number => number.clone(),
        };
        let fields = (0..info.variants[0].fields.len()).map(|index| {
            let right = right.as_ref().map(|right| component(right, index));
            self.built_in(op, component(&left, index), right)
        });
        Ok(Value::Record(
            RecordKind::Struct(info),
            fields.collect::<Lowered<_>>()?,
        ))
    }

    /// `Sum` or `Product` of numbers, and `Sum` of the library's types.
    fn accumulate(&mut self, operator: OperatorUse, iterator: Value) -> Lowered<Value> {
        let total = operator.left;
        let (op, neutral) = match operator.op {
            Operator::Sum => (Operator::Add, -0.0),
            _ => (Operator::Mul, 1.0),
        };
        let Some(scalar) = operator.right.scalar_or_referent().and(total.scalar()) else {
            // The library's impls are for items by value, and serve references too.
            return match self.functions.lookup(OperatorKey {
                right: total.id,
                ..operator.key()
            }) {
                Some(function) if self.instance(function)?.is_library() => {
                    self.call_function(function, vec![iterator])
                }
                _ => self.not_portable(operator.op, total.name),
            };
        };
        let start = if scalar.is_float() {
            self.ir.float(ir_type(scalar), neutral)
        } else {
            self.ir.integer(scalar, neutral as i128)
        };
        let start = Value::Scalar(scalar, start);
        let total = self.local_with("total", start)?;
        let iterator = self.local_with("iterator", iterator)?;
        self.turns(|this, exit, next| {
            let item = this.next_item(&iterator, exit, next)?;
            let sum = this
                .read(&total)
                .and_then(|total| this.built_in(op, total, Some(item)))?;
            this.write(&total, sum).map(|()| Value::unit())
        })?;
        self.read(&total)
    }

    /// Refuses a clone that is more than a copy.
    fn require_plain_clone(&mut self, place: &Place) -> Lowered<()> {
        let form = self.outline(place);
        if let Some(info) = form
            .info()
            .filter(|info| !info.derives.contains(Derive::Clone))
        {
            return self.not_portable(Operator::Clone, info.ty.name);
        }
        let counts = match form {
            Outline::Record(_, fields) => vec![fields],
            Outline::Enum(info) => info
                .variants
                .iter()
                .map(|variant| variant.fields.len())
                .collect(),
            Outline::Array(1..) => {
                let first = self.ir.index(0);
                return self
                    .element(place, first)
                    .and_then(|element| self.require_plain_clone(&element));
            }
            _ => Vec::new(),
        };
        for (variant, count) in counts.into_iter().enumerate() {
            for index in 0..count {
                let field = self.field(place, variant, index)?;
                self.require_plain_clone(&field)?;
            }
        }
        Ok(())
    }
}
