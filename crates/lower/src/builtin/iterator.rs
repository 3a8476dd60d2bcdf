//! The protocol behind `for` and the library's iterators.
//!
//! A step gives an item, or jumps to its consumer's `stop` or `skip`. No `Option` is made, and
//! `filter` adds no inner loop, so a chain of adaptors lowers to the loop that one would write.

use crate::{
    Lowered, Lowering, Operator, OperatorUse, Scalar, Style,
    builtin::counter::Counter,
    description::types::{self, NONE, SOME},
    evaluate::control::Exit,
    storage::{
        place::{Outline, Place},
        value::{RecordKind, Value},
    },
    unreachable,
};
use ambidex_core::ir;
use ambidex_syntax::{IteratorIntrinsic, IteratorQuestion};

#[derive(Clone, Copy)]
pub(crate) struct Consumer {
    pub stop: Exit,
    pub skip: Exit,
}

/// The fields of a `Stream` after its state.
const STEP: usize = 1;
const STEP_BACK: usize = 2;
const REMAINING: usize = 3;
const LEAP: usize = 4;

impl Lowering {
    fn consume(
        &mut self,
        consumer: Consumer,
        step: impl FnOnce(&mut Self) -> Lowered<Value>,
    ) -> Lowered<Value> {
        self.consumers.push(consumer);
        let item = step(self);
        self.consumers.pop();
        item
    }

    pub(crate) fn consumer(&self) -> Consumer {
        *self
            .consumers
            .last()
            .expect("the library steps iterators only for a consumer")
    }

    pub(crate) fn next_item(&mut self, iterator: &Place, stop: Exit, skip: Exit) -> Lowered<Value> {
        self.consume(Consumer { stop, skip }, |this| this.step(iterator, false))
    }

    /// Repeats `step` until it gives an item, or jumps to `stop`.
    pub(crate) fn until_item(
        &mut self,
        stop: Exit,
        mut step: impl FnMut(&mut Self) -> Lowered<Value>,
    ) -> Lowered<Value> {
        self.turns(|this, found, skip| {
            this.consume(Consumer { stop, skip }, &mut step)
                .and_then(|item| this.jump(found, item))
        })
    }

    /// The next item of `step`, as an `Option`.
    pub(crate) fn pull(&mut self, step: impl FnMut(&mut Self) -> Lowered<Value>) -> Lowered<Value> {
        self.block(|this, done| {
            this.block(|this, stop| {
                let item = this.until_item(stop, step)?;
                this.construct(types::option(), SOME, [item])
                    .and_then(|some| this.jump(done, some))
            })?;
            this.construct(types::option(), NONE, [])
        })
    }

    pub(crate) fn iterator_of(
        &mut self,
        value: Value,
        resolved: Option<OperatorUse>,
    ) -> Lowered<Value> {
        let (place, depth) = self.peel_counting(Place::Value(value.clone()))?;
        let is_shared = resolved.is_some_and(|operator| {
            let references = operator.left.references();
            references.depth > 0 && !references.is_mutable
        });
        let (elements, len) = match self.outline(&place) {
            Outline::Array(_) | Outline::Slice => {
                (self.addressable(place.clone(), false)?, self.len(&place)?)
            }
            Outline::Enum(info) if let Style::Fallible { success } = info.style => {
                let present = self.is_variant(&place, &info, success)?;
                let item = self.field(&place, success, 0)?;
                let item = if depth == 0 {
                    self.read(&item)?
                } else {
                    Value::reference(item)
                };
                let len = self.ir.cast(Scalar::Bool, present, Scalar::USIZE);
                return Ok(self.over_elements(
                    Place::Value(Value::Repeat(item.into(), 1)),
                    len,
                    true,
                ));
            }
            // A shared reference to an iterator is not one, so it has an impl of its own.
            form if form.info().is_some()
                && (is_shared || self.impl_for(Operator::Iterator, &place, &place).is_none()) =>
            {
                let name = resolved.map_or("this type", |operator| operator.left.name);
                return self.fail(format!(
                    "`{name}` is not portable as an iterator; mark its `impl Iterator` or `impl \
                     IntoIterator` `#[portable]`"
                ));
            }
            _ => return Ok(value),
        };
        Ok(self.over_elements(elements, len, depth == 0))
    }

    fn over_elements(&mut self, elements: Place, len: ir::Value, by_value: bool) -> Value {
        let item_at = Value::Record(
            RecordKind::Elements { by_value },
            [Value::reference(elements)].into(),
        );
        Value::Record(
            RecordKind::Indexed {
                random_access: !by_value,
            },
            [self.offsets_below(len), item_at].into(),
        )
    }

    /// The range that an iterator is, or takes its indices from.
    fn counter(&mut self, iterator: &Place) -> Lowered<Option<Counter>> {
        let range = match self.outline(iterator) {
            Outline::Record(RecordKind::Range { .. }, _) => iterator.clone(),
            Outline::Record(RecordKind::Indexed { .. }, _) => self.field(iterator, 0, 0)?,
            _ => return Ok(None),
        };
        self.counter_of(&range).map(Some)
    }

    fn is_range(&mut self, iterator: &Place) -> bool {
        matches!(
            self.outline(iterator),
            Outline::Record(RecordKind::Range { .. }, _)
        )
    }

    /// The item for a number of the iterator's counter.
    fn item_for(&mut self, iterator: &Place, number: Value) -> Lowered<Value> {
        if self.is_range(iterator) {
            return Ok(number);
        }
        self.field(iterator, 0, 1)
            .and_then(|item_at| self.call(item_at, vec![number]))
    }

    fn call_with_state(&mut self, stream: &Place, field: usize, args: &[Value]) -> Lowered<Value> {
        let state = Value::reference(self.field(stream, 0, 0)?);
        self.field(stream, 0, field)
            .and_then(|function| self.call(function, [&[state], args].concat()))
    }

    pub(crate) fn step(&mut self, iterator: &Place, back: bool) -> Lowered<Value> {
        let iterator = &self.peel(iterator.clone())?;
        if let Some(counter) = self.counter(iterator)? {
            if self.is_range(iterator) {
                let one = self.ir.index(1);
                self.check_endless(&counter, one)?;
            }
            return self
                .step_counter(&counter, back)
                .and_then(|number| self.item_for(iterator, number));
        }
        if let Outline::Record(RecordKind::Stream { .. }, _) = self.outline(iterator) {
            return self.call_with_state(iterator, if back { STEP_BACK } else { STEP }, &[]);
        }
        let op = if back {
            Operator::DoubleEndedIterator
        } else {
            Operator::Iterator
        };
        let Some(next) = self.impl_for(op, iterator, iterator) else {
            return self.no_impl(op, None, iterator);
        };
        let item =
            Place::Value(self.call_function(next, vec![Value::reference(iterator.clone())])?);
        let is_some = self.is_variant(&item, &types::option(), SOME)?;
        self.jump_unless(is_some, self.consumer().stop)?;
        self.field(&item, SOME, 0).and_then(|item| self.read(&item))
    }

    /// Gives the item of `step`, or that of `ended` where `step` would stop.
    fn step_or(&mut self, step: Value, ended: Value) -> Lowered<Value> {
        let skip = self.consumer().skip;
        self.block(|this, done| {
            this.block(|this, stop| {
                let item = this.consume(Consumer { stop, skip }, |this| {
                    this.call(Place::Value(step), Vec::new())
                })?;
                this.jump(done, item)
            })?;
            this.call(Place::Value(ended), Vec::new())
        })
    }

    /// Drops up to `count` items, if that takes no loop. Gives how many are still to be dropped.
    fn leap(&mut self, iterator: &Place, count: Value, back: Value) -> Lowered<Value> {
        let Some(counter) = self.counter(iterator)? else {
            return match self.outline(iterator) {
                Outline::Record(RecordKind::Stream { .. }, fields) if fields > LEAP => {
                    self.call_with_state(iterator, LEAP, &[count, back])
                }
                _ => Ok(count),
            };
        };
        let count = self.raw(count)?;
        let back = self.constant_argument(&back)?;
        if self.is_range(iterator) {
            self.check_endless(&counter, count)?;
        }
        self.leap_counter(&counter, count, back == 1)
            .map(Value::usize)
    }

    /// How many items are left, or `usize::MAX` if there are more.
    fn remaining(&mut self, iterator: &Place) -> Lowered<Value> {
        match (self.counter(iterator)?, self.outline(iterator)) {
            (Some(counter), _) => Ok(Value::usize(self.counter_len(&counter))),
            (_, Outline::Record(RecordKind::Stream { .. }, _)) => {
                self.call_with_state(iterator, REMAINING, &[])
            }
            (_, Outline::Unset) => unreachable(),
            _ => self.fail(
                "the length of this iterator is not known in a kernel; count its items instead",
            ),
        }
    }

    /// Answers a question about an iterator's type. A reference to an iterator is none of these
    /// things.
    pub(super) fn iterator_is(
        &mut self,
        question: IteratorQuestion,
        iterator: &Place,
    ) -> Lowered<bool> {
        use IteratorQuestion::*;
        let counter = self.counter(iterator)?;
        Ok(match question {
            // In a debug build each step of `start..` may fault, so none can be left out.
            IsIndexed => {
                counter.is_some_and(|counter| !(self.ir.is_debug() && counter.is_endless()))
            }
            IsCountable => counter.is_some_and(|counter| counter.is_countable()),
            IsEndless => counter.is_some_and(|counter| counter.is_endless()),
            IsRange => self.is_range(iterator),
            IsRandomAccess => match self.outline(iterator) {
                Outline::Record(RecordKind::Indexed { random_access }, _) => random_access,
                Outline::Record(RecordKind::Stream { random_access }, _) => random_access,
                _ => counter.is_some_and(|counter| counter.is_half_open()),
            },
        })
    }

    pub(super) fn iterator_intrinsic(
        &mut self,
        op: IteratorIntrinsic,
        args: &[Value],
    ) -> Lowered<Value> {
        use IteratorIntrinsic::*;
        let arg = |index: usize| args[index].clone();
        match op {
            Indexed | Stream => {
                let random_access = false;
                let kind = match op {
                    Indexed => RecordKind::Indexed { random_access },
                    _ => RecordKind::Stream { random_access },
                };
                Ok(Value::Record(kind, args.into()))
            }
            WithLeap => match arg(0) {
                Value::Record(kind, fields) => {
                    Ok(Value::Record(kind, [&fields, &args[1..]].concat().into()))
                }
                _ => unreachable(),
            },
            WithRandomAccess => {
                let Value::Record(mut kind, fields) = arg(0) else {
                    return unreachable();
                };
                let flag = self.raw(arg(1))?;
                if let RecordKind::Indexed { random_access }
                | RecordKind::Stream { random_access } = &mut kind
                {
                    *random_access = self.ir.known(flag) == Some(1);
                }
                Ok(Value::Record(kind, fields))
            }
            Stop => self.jump(self.consumer().stop, Value::unit()),
            Skip => self.jump(self.consumer().skip, Value::unit()),
            Step | StepBack => self.step(&Place::Value(arg(0)), op == StepBack),
            StepOr => self.step_or(arg(0), arg(1)),
            Unskipped => self.until_item(self.consumer().stop, |this| {
                this.call(Place::Value(arg(0)), Vec::new())
            }),
            Leap => {
                let iterator = self.pointee(arg(0))?;
                self.leap(&iterator, arg(1), arg(2))
            }
            Remaining => {
                let iterator = self.pointee(arg(0))?;
                self.remaining(&iterator)
            }
            OffsetsThrough => {
                let last = self.raw(arg(0))?;
                let is_empty = self.raw(arg(1))?;
                Ok(self.offsets_through(last, is_empty))
            }
            Offsets | LastOffset | ItemAt => {
                let iterator = self.pointee(arg(0))?;
                let Some(counter) = self.counter(&iterator)? else {
                    return unreachable();
                };
                match op {
                    Offsets => Ok(self.offsets(&counter)),
                    LastOffset => Ok(Value::usize(self.last_offset(&counter))),
                    _ => {
                        let offset = self.raw(arg(1))?;
                        let number = self.counter_item(&counter, offset);
                        self.item_for(&iterator, number)
                    }
                }
            }
        }
    }
}
