//! Ranges of integers as iterators.

use super::intrinsic::maximum;
use crate::{
    Lowered, Lowering, Scalar, Shown,
    storage::{
        place::{Outline, Place},
        value::{RecordKind, Value},
    },
    unreachable,
};
use ambidex_core::ir::{self, BinOp, Cmp, UnOp};
use ambidex_syntax::Comparison;

const START: usize = 0;
const END: usize = 1;
const EXHAUSTED: usize = 2;

/// A range, and the numbers that its fields hold now.
pub(crate) struct Counter {
    place: Place,
    scalar: Scalar,
    start: ir::Value,
    /// Absent in `start..`.
    end: Option<ir::Value>,
    /// Present in `start..=end`.
    exhausted: Option<ir::Value>,
}

impl Counter {
    pub fn is_endless(&self) -> bool {
        self.end.is_none()
    }

    pub fn is_half_open(&self) -> bool {
        self.end.is_some() && self.exhausted.is_none()
    }

    /// Whether a `usize` can count the items of any range of its type. `0..=u64::MAX` has one too
    /// many.
    pub fn is_countable(&self) -> bool {
        self.is_half_open() || !self.is_endless() && self.scalar.bits() < 64
    }
}

impl Lowering {
    pub(crate) fn counter_of(&mut self, range: &Place) -> Lowered<Counter> {
        let Outline::Record(RecordKind::Range { inclusive }, _) = self.outline(range) else {
            return unreachable();
        };
        let (scalar, start) = self
            .read_field(range, START)
            .and_then(|start| self.scalar(start))?;
        let end = if let Value::Scalar(_, end) = self.read_field(range, END)? {
            Some(end)
        } else {
            None
        };
        let exhausted = inclusive.then(|| {
            self.read_field(range, EXHAUSTED)
                .and_then(|done| self.raw(done))
        });
        Ok(Counter {
            place: range.clone(),
            scalar,
            start,
            end,
            exhausted: exhausted.transpose()?,
        })
    }

    /// `0..len`.
    pub(crate) fn offsets_below(&mut self, len: ir::Value) -> Value {
        Value::Record(
            RecordKind::Range { inclusive: false },
            [Value::usize(self.ir.index(0)), Value::usize(len)].into(),
        )
    }

    /// `0..=last`, or no offsets at all.
    pub(crate) fn offsets_through(&mut self, last: ir::Value, is_empty: ir::Value) -> Value {
        let fields = [
            Value::usize(self.ir.index(0)),
            Value::usize(last),
            Value::bool(is_empty),
        ];
        Value::Record(RecordKind::Range { inclusive: true }, fields.into())
    }

    /// A range from zero that has as many items.
    pub(crate) fn offsets(&mut self, counter: &Counter) -> Value {
        if counter.is_endless() {
            return Value::Record(
                RecordKind::Range { inclusive: false },
                [Value::usize(self.ir.index(0)), Value::unit()].into(),
            );
        }
        if counter.is_countable() {
            let len = self.counter_len(counter);
            return self.offsets_below(len);
        }
        let last = self.last_offset(counter);
        let has_items = self.has_items(counter);
        let is_empty = self.ir.unary(UnOp::Not, has_items);
        self.offsets_through(last, is_empty)
    }

    fn has_items(&mut self, counter: &Counter) -> ir::Value {
        match (counter.end, counter.exhausted) {
            (None, _) => self.ir.truth(true),
            (Some(end), None) => {
                self.ir
                    .compare_scalars(Comparison::Lt, counter.scalar, counter.start, end)
            }
            (Some(end), Some(exhausted)) => {
                let fresh = self.ir.unary(UnOp::Not, exhausted);
                let ordered =
                    self.ir
                        .compare_scalars(Comparison::Le, counter.scalar, counter.start, end);
                self.ir.binary(BinOp::And, fresh, ordered)
            }
        }
    }

    /// `end - start` as a `usize`, or zero if that is negative.
    fn distance(&mut self, scalar: Scalar, start: ir::Value, end: ir::Value) -> ir::Value {
        let [start, end] = [start, end].map(|bound| self.ir.cast(scalar, bound, Scalar::USIZE));
        let end = self.ir.binary(maximum(scalar), end, start);
        self.ir.binary(BinOp::Sub, end, start)
    }

    /// How many items are left, or `usize::MAX` if there are more.
    pub(crate) fn counter_len(&mut self, counter: &Counter) -> ir::Value {
        let Some(end) = counter.end else {
            return self.ir.index(u64::MAX);
        };
        let distance = self.distance(counter.scalar, counter.start, end);
        if counter.is_half_open() {
            return distance;
        }
        let distance = self.ir.binary_const(BinOp::UMin, distance, u64::MAX - 1);
        let count = self.ir.binary_const(BinOp::Add, distance, 1);
        let has_items = self.has_items(counter);
        let none = self.ir.index(0);
        self.ir.select(has_items, count, none)
    }

    /// How many steps lead to the last item, if there is one.
    pub(crate) fn last_offset(&mut self, counter: &Counter) -> ir::Value {
        if let Some(end) = counter.end.filter(|_| !counter.is_countable()) {
            return self.distance(counter.scalar, counter.start, end);
        }
        let len = self.counter_len(counter);
        self.ir.binary_const(BinOp::Sub, len, 1)
    }

    /// The item that `offset` more steps would lead to.
    pub(crate) fn counter_item(&mut self, counter: &Counter, offset: ir::Value) -> Value {
        let offset = self.ir.cast(Scalar::USIZE, offset, counter.scalar);
        Value::Scalar(
            counter.scalar,
            self.ir
                .wrapping(BinOp::Add, counter.scalar, counter.start, offset),
        )
    }

    fn set(&mut self, counter: &Counter, field: usize, value: ir::Value) -> Lowered<()> {
        let scalar = if field == EXHAUSTED {
            Scalar::Bool
        } else {
            counter.scalar
        };
        self.field(&counter.place, 0, field)
            .and_then(|field| self.write(&field, Value::Scalar(scalar, value)))
    }

    /// A debug build does not let `start..` wrap around.
    pub(crate) fn check_endless(&mut self, counter: &Counter, steps: ir::Value) -> Lowered<()> {
        if !(self.ir.is_debug() && counter.is_endless()) {
            return Ok(());
        }
        let scalar = counter.scalar;
        let greatest = self.ir.integer(scalar, scalar.max());
        let room = self.distance(scalar, counter.start, greatest);
        let fits = self.ir.compare(Cmp::ULe, steps, room);
        self.ir.check(fits, &[counter.start, steps], move |bits| {
            format!(
                "attempt to add with overflow: {} + {}",
                Shown::scalar(scalar, bits[0]),
                bits[1]
            )
        })
    }

    /// Takes the first or the last number.
    pub(crate) fn step_counter(&mut self, counter: &Counter, back: bool) -> Lowered<Value> {
        let &Counter { scalar, start, .. } = counter;
        let has_items = self.has_items(counter);
        self.jump_unless(has_items, self.consumer().stop)?;
        let one = self.ir.integer(scalar, 1);
        let Some(end) = counter.end else {
            let next = self.ir.wrapping(BinOp::Add, scalar, start, one);
            self.set(counter, START, next)?;
            return Ok(Value::Scalar(scalar, start));
        };
        let mut moved = if back {
            self.ir.binary(BinOp::Sub, end, one)
        } else {
            self.ir.binary(BinOp::Add, start, one)
        };
        let item = match back {
            false => start,
            true if counter.is_half_open() => moved,
            true => end,
        };
        if !counter.is_half_open() {
            let is_last = self.ir.compare_scalars(Comparison::Eq, scalar, start, end);
            self.set(counter, EXHAUSTED, is_last)?;
            // std leaves both bounds at the last item. Here `start` goes on, so that a loop has a
            // plain counter, and the library's `start()` makes up for it.
            if back {
                moved = self.ir.select(is_last, end, moved);
            }
        }
        self.set(counter, if back { END } else { START }, moved)?;
        Ok(Value::Scalar(scalar, item))
    }

    /// Drops `count` items at once, and says how many of those it did not have.
    pub(crate) fn leap_counter(
        &mut self,
        counter: &Counter,
        count: ir::Value,
        back: bool,
    ) -> Lowered<ir::Value> {
        let &Counter { scalar, start, .. } = counter;
        let steps = self.ir.cast(Scalar::USIZE, count, scalar);
        let Some(end) = counter.end else {
            let next = self.ir.wrapping(BinOp::Add, scalar, start, steps);
            self.set(counter, START, next)?;
            return Ok(self.ir.index(0));
        };
        let (field, op, moving, fixed) = if back {
            (END, BinOp::Sub, end, start)
        } else {
            (START, BinOp::Add, start, end)
        };
        let moved = self.ir.wrapping(op, scalar, moving, steps);
        let distance = self.distance(scalar, start, end);
        let moved = match counter.exhausted {
            None => {
                let has_more = self.ir.compare(Cmp::ULt, count, distance);
                self.ir.select(has_more, moved, fixed)
            }
            Some(exhausted) => {
                let has_items = self.has_items(counter);
                let is_past = self.ir.compare(Cmp::ULt, distance, count);
                let runs_out = self.ir.binary(BinOp::And, has_items, is_past);
                let exhausted = self.ir.binary(BinOp::Or, exhausted, runs_out);
                self.set(counter, EXHAUSTED, exhausted)?;
                let moved = self.ir.select(is_past, fixed, moved);
                self.ir.select(has_items, moved, moving)
            }
        };
        self.set(counter, field, moved)?;
        let len = self.counter_len(counter);
        let dropped = self.ir.binary(BinOp::UMin, count, len);
        Ok(self.ir.binary(BinOp::Sub, count, dropped))
    }
}
