//! The protocol behind `for` and the library's iterators.
//!
//! A step gives an item, or jumps to its consumer's `stop` or `skip`. No `Option` is made, and
//! `filter` adds no inner loop, so a chain of adaptors lowers to the loop that one would write.

use crate::{
    Flow, Lowering, Operator, OperatorUse, Scalar, Style,
    control::Exit,
    place::{Form, Place},
    types, unreachable,
    value::{Kind, Value},
};
use ambidex_core::ir::{self, BinOp, UnOp};
use ambidex_syntax::Comparison;

#[derive(Clone, Copy)]
pub(crate) struct Consumer {
    pub stop: Exit,
    pub skip: Exit,
}

/// A range of integers, or the indices of an `Indexed` iterator, read from its fields.
#[derive(Clone, Copy)]
struct Span {
    scalar: Scalar,
    start: ir::Value,
    /// Absent in `start..`.
    end: Option<ir::Value>,
    /// Present in `start..=end`.
    exhausted: Option<ir::Value>,
}

impl Lowering {
    fn consume(&mut self, consumer: Consumer, step: impl FnOnce(&mut Self) -> Flow<Value>) -> Flow<Value> {
        self.consumers.push(consumer);
        let item = step(self);
        self.consumers.pop();
        item
    }

    pub(crate) fn consumer(&self) -> Consumer {
        *self.consumers.last().expect("the library steps iterators only for a consumer")
    }

    pub(crate) fn next_item(&mut self, iterator: &Place, stop: Exit, skip: Exit) -> Flow<Value> {
        self.consume(Consumer { stop, skip }, |this| this.step(iterator, false))
    }

    /// Repeats `step` until it gives an item, or jumps to `stop`.
    pub(crate) fn until_item(&mut self, stop: Exit, mut step: impl FnMut(&mut Self) -> Flow<Value>) -> Flow<Value> {
        self.turns(|this, found, skip| {
            this.consume(Consumer { stop, skip }, &mut step).and_then(|item| this.jump(found, item))
        })
    }

    /// The next item of `step`, as an `Option`.
    pub(crate) fn pull(&mut self, step: impl FnMut(&mut Self) -> Flow<Value>) -> Flow<Value> {
        self.block(|this, done| {
            this.block(|this, stop| {
                let item = this.until_item(stop, step)?;
                this.construct(types::option(), 1, [item]).and_then(|some| this.jump(done, some))
            })?;
            this.construct(types::option(), 0, [])
        })
    }

    pub(crate) fn iterator_of(&mut self, value: Value, resolved: Option<OperatorUse>) -> Flow<Value> {
        let (place, depth) = self.peel_counting(Place::Value(value.clone()))?;
        let is_shared =
            resolved.is_some_and(|operator| operator.left.peel().0 > 0 && !operator.left.is_mutable_reference());
        let (elements, len) = match self.form(&place) {
            Form::Array(_) | Form::Slice => (self.addressable(place.clone(), false)?, self.len(&place)?),
            Form::Enum(info) if info.style == Style::Std => {
                let success = usize::from(info.variants[0].name != "Ok");
                let (present, item) = (self.is_variant(&place, &info, success)?, self.field(&place, success, 0)?);
                let item = if depth == 0 { self.read(&item)? } else { Value::reference(item) };
                let len = self.cast(Scalar::Bool, present, Scalar::USIZE);
                return Ok(self.over_elements(Place::Value(Value::Repeat(item.into(), 1)), len, true));
            }
            // A shared reference to an iterator is not one, so it has an impl of its own.
            form if form.info().is_some()
                && (is_shared || self.impl_for(Operator::Iterator, &place, &place).is_none()) =>
            {
                let name = resolved.map_or("this type", |operator| operator.left.name);
                return self.fail(format!("`{name}` is not portable as an iterator; mark its `impl Iterator` or `impl IntoIterator` `#[portable]`"));
            }
            _ => return Ok(value),
        };
        Ok(self.over_elements(elements, len, depth == 0))
    }

    fn over_elements(&mut self, elements: Place, len: ir::Value, by_value: bool) -> Value {
        self.indexed(len, Value::Record(Kind::Elements { by_value }, [Value::reference(elements)].into()))
    }

    pub(crate) fn indexed(&mut self, len: ir::Value, item_at: Value) -> Value {
        Value::Record(Kind::Indexed, [Value::usize(self.index(0)), Value::usize(len), item_at].into())
    }

    fn span(&mut self, iterator: &Place, kind: &Kind) -> Flow<Span> {
        let (scalar, start) = self.read_field(iterator, 0).and_then(|start| self.scalar(start))?;
        let end = if let Value::Scalar(_, end) = self.read_field(iterator, 1)? { Some(end) } else { None };
        let exhausted = matches!(kind, Kind::Range { inclusive: true })
            .then(|| self.read_field(iterator, 2).and_then(|done| self.raw(done)));
        Ok(Span { scalar, start, end, exhausted: exhausted.transpose()? })
    }

    fn has_items(&mut self, span: &Span) -> ir::Value {
        match (span.end, span.exhausted) {
            (None, _) => self.truth(true),
            (Some(end), None) => self.compare_scalars(Comparison::Lt, span.scalar, span.start, end),
            (Some(end), Some(exhausted)) => {
                let (fresh, ordered) = (
                    self.ir.unary(UnOp::Not, exhausted),
                    self.compare_scalars(Comparison::Le, span.scalar, span.start, end),
                );
                self.ir.binary(BinOp::And, fresh, ordered)
            }
        }
    }

    fn write_field(&mut self, place: &Place, field: usize, value: Value) -> Flow<()> {
        self.field(place, 0, field).and_then(|field| self.write(&field, value))
    }

    /// Takes the first or the last number of a span.
    fn step_span(&mut self, iterator: &Place, kind: &Kind, back: bool) -> Flow<Value> {
        let span = self.span(iterator, kind)?;
        let (more, Span { scalar, start, end, .. }) = (self.has_items(&span), span);
        self.jump_unless(more, self.consumer().stop)?;
        let (one, moving) = (self.integer(scalar, 1), end.filter(|_| back).unwrap_or(start));
        let moved = match end {
            None => self.arithmetic(Operator::Add, (scalar, start), (scalar, one))?,
            Some(_) => self.ir.binary(if back { BinOp::Sub } else { BinOp::Add }, moving, one),
        };
        if let (Some(end), Some(_)) = (end, span.exhausted) {
            let last = self.compare_scalars(Comparison::Eq, scalar, start, end);
            self.write_field(iterator, 2, Value::bool(last))?;
        }
        self.write_field(iterator, back.into(), Value::Scalar(scalar, moved))?;
        Ok(Value::Scalar(scalar, if back && span.exhausted.is_none() { moved } else { moving }))
    }

    fn call_field(&mut self, iterator: &Place, field: usize, arg: Value) -> Flow<Value> {
        self.field(iterator, 0, field).and_then(|function| self.call(function, vec![arg]))
    }

    fn call_with_state(&mut self, stream: &Place, field: usize) -> Flow<Value> {
        let state = Value::reference(self.field(stream, 0, 0)?);
        self.call_field(stream, field, state)
    }

    pub(crate) fn step(&mut self, iterator: &Place, back: bool) -> Flow<Value> {
        let iterator = &self.peel(iterator.clone())?;
        match self.form(iterator) {
            Form::Record(kind @ Kind::Range { .. }, _) => self.step_span(iterator, &kind, back),
            Form::Record(kind @ Kind::Indexed, _) => {
                self.step_span(iterator, &kind, back).and_then(|index| self.call_field(iterator, 2, index))
            }
            Form::Record(Kind::Stream, _) => self.call_with_state(iterator, if back { 2 } else { 1 }),
            _ => {
                let op = if back { Operator::DoubleEndedIterator } else { Operator::Iterator };
                let Some(next) = self.impl_for(op, iterator, iterator) else { return self.no_impl(op, None, iterator) };
                let item = Place::Value(self.call_function(next, vec![Value::reference(iterator.clone())])?);
                let is_some = self.is_variant(&item, &types::option(), 1)?;
                self.jump_unless(is_some, self.consumer().stop)?;
                self.field(&item, 1, 0).and_then(|item| self.read(&item))
            }
        }
    }

    /// How many items are left. An endless range has `usize::MAX`.
    pub(crate) fn remaining(&mut self, iterator: &Place) -> Flow<Value> {
        let kind = match self.form(iterator) {
            Form::Record(kind @ (Kind::Range { .. } | Kind::Indexed), _) => kind,
            Form::Record(Kind::Stream, _) => return self.call_with_state(iterator, 3),
            Form::Unset => return unreachable(),
            _ => return self.fail("the length of this iterator is not known in a kernel; count its items instead"),
        };
        let span = self.span(iterator, &kind)?;
        let Some(end) = span.end else { return Ok(Value::usize(self.index(u64::MAX))) };
        let [start, end] = [span.start, end].map(|bound| self.cast(span.scalar, bound, Scalar::USIZE));
        if span.exhausted.is_none() {
            let end = self.ir.binary(if span.scalar.is_signed() { BinOp::SMax } else { BinOp::UMax }, end, start);
            return Ok(Value::usize(self.ir.binary(BinOp::Sub, end, start)));
        }
        let distance = self.ir.binary(BinOp::Sub, end, start);
        let distance = self.ir.binary_const(BinOp::UMin, distance, u64::MAX - 1);
        let (more, count, none) = (self.has_items(&span), self.ir.binary_const(BinOp::Add, distance, 1), self.index(0));
        Ok(Value::usize(self.ir.select(more, count, none)))
    }

    /// Whether `item_at` works on it. That has no effects, so adaptors need only one counter.
    pub(crate) fn is_indexed(&mut self, iterator: &Place) -> bool {
        matches!(self.form(iterator), Form::Record(Kind::Range { .. } | Kind::Indexed, _))
    }

    /// The item that `offset` more steps would lead to.
    pub(crate) fn item_at(&mut self, iterator: &Place, offset: ir::Value) -> Flow<Value> {
        let (scalar, start) = self.read_field(iterator, 0).and_then(|start| self.scalar(start))?;
        let offset = self.cast(Scalar::USIZE, offset, scalar);
        let position = Value::Scalar(scalar, self.wrapping(BinOp::Add, scalar, start, offset));
        match self.form(iterator) {
            Form::Record(Kind::Indexed, _) => self.call_field(iterator, 2, position),
            _ => Ok(position),
        }
    }
}
