//! `base[index]`, for an index or a range.

use crate::{
    Lowered, Lowering, Operator, OperatorKey, OperatorUse, Scalar,
    storage::{
        place::{Outline, Place},
        value::{RecordKind, Value},
    },
    unreachable,
};
use ambidex_core::ir::{self, BinOp, Cmp};

impl Lowering {
    /// `base[index]`, where `base` is not a reference.
    pub(crate) fn index_place(
        &mut self,
        base: Place,
        index: Value,
        mutable: bool,
        resolved: Option<OperatorUse>,
    ) -> Lowered<Place> {
        let op = if mutable {
            Operator::IndexMut
        } else {
            Operator::Index
        };
        // rustc's fact may be for a reference to the base, so the base's own type is tried too.
        let of_base = self
            .type_id(&base)
            .zip(resolved)
            .and_then(|(left, operator)| {
                self.functions.lookup(OperatorKey {
                    op,
                    left,
                    ..operator.key()
                })
            });
        if let Some(function) = self.functions.portable_impl(resolved).or(of_base) {
            let base = self.borrow(base, mutable)?;
            return self
                .call_function(function, vec![base, index])
                .and_then(|element| self.deref(&Place::Value(element)));
        }
        let index = if let Value::Literal(number) = &index {
            self.number(number, Scalar::USIZE)?
        } else {
            index
        };
        match (self.outline(&base), &index) {
            (Outline::Array(_) | Outline::Slice, Value::Scalar(Scalar::U64, index)) => {
                self.len(&base)
                    .and_then(|len| self.check_index(*index, len))?;
                self.element(&base, *index)
            }
            (Outline::Array(_) | Outline::Slice, Value::Record(RecordKind::Range { .. }, _)) => {
                self.checked_slice(&base, index)
            }
            (
                Outline::Record(RecordKind::Struct(info), count),
                Value::Scalar(Scalar::U64, index),
            ) if info.algebra().is_some() => {
                let len = self.ir.index(count as u64);
                self.check_index(*index, len)?;
                self.field_at(&base, count, *index)
            }
            (_, Value::Unset) => unreachable(),
            _ => self.no_impl(op, resolved, &base),
        }
    }

    fn check_index(&mut self, index: ir::Value, len: ir::Value) -> Lowered<()> {
        let inside = self.ir.compare(Cmp::ULt, index, len);
        self.ir.check(inside, &[index, len], |v| {
            format!(
                "index out of bounds: the len is {} but the index is {}",
                v[1],
                shown_index(v[0])
            )
        })
    }

    /// A field chosen at run time, of a record whose fields have one type.
    pub(crate) fn field_at(
        &mut self,
        record: &Place,
        count: usize,
        index: ir::Value,
    ) -> Lowered<Place> {
        if let Some(index) = self.ir.known(index) {
            return self.field(record, 0, (index as usize).min(count - 1));
        }
        let fields = (0..count)
            .map(|field| self.field(record, 0, field))
            .collect::<Lowered<_>>()?;
        Ok(Place::Either(
            self.ir.cast(Scalar::USIZE, index, Scalar::U32),
            fields,
        ))
    }

    /// The half-open bounds that a range gives in a slice of this length.
    pub(crate) fn slice_bounds(
        &mut self,
        range: Value,
        len: ir::Value,
    ) -> Lowered<(ir::Value, ir::Value)> {
        let (inclusive, fields) = match range {
            Value::Record(RecordKind::Range { inclusive }, fields) => (inclusive, fields),
            Value::Unset => return unreachable(),
            _ => {
                return self
                    .fail("only a range such as `a..b` can choose part of a slice in a kernel");
            }
        };
        let start = if let Value::Scalar(_, start) = fields[0] {
            start
        } else {
            self.ir.index(0)
        };
        let Value::Scalar(_, end) = fields[1] else {
            return Ok((start, len));
        };
        if !inclusive {
            return Ok((start, end));
        }
        // No slice is this long, so saturating keeps the end out of range.
        let last = self.ir.binary_const(BinOp::UMin, end, u64::MAX - 1);
        let end = self.ir.binary_const(BinOp::Add, last, 1);
        let exhausted = self.raw(fields[2].clone())?;
        Ok((self.ir.select(exhausted, end, start), end))
    }

    fn checked_slice(&mut self, base: &Place, range: Value) -> Lowered<Place> {
        let len = self.len(base)?;
        let (start, end) = self.slice_bounds(range.clone(), len)?;
        // Rust shows the end of `..=last` as it was written, if that is out of range.
        let written_end = match range {
            Value::Record(_, fields) if let Value::Scalar(_, end) = fields[1] => end,
            _ => end,
        };
        let ordered = self.ir.compare(Cmp::ULe, start, end);
        let inside = self.ir.compare(Cmp::ULe, end, len);
        for ok in [ordered, inside] {
            self.ir.check(ok, &[start, end, written_end, len], |v| {
                range_fault(v[0], v[1], v[2], v[3])
            })?;
        }
        let count = self.ir.binary(BinOp::Sub, end, start);
        self.subslice(base, start, count)
    }
}

fn range_fault(start: u64, end: u64, written_end: u64, len: u64) -> String {
    if start > len {
        format!(
            "range start index {} out of range for slice of length {len}",
            shown_index(start)
        )
    } else if end > len {
        format!(
            "range end index {} out of range for slice of length {len}",
            shown_index(written_end)
        )
    } else {
        format!("slice index starts at {start} but ends at {end}")
    }
}

/// No slice is long enough for an index from 2⁶³ on, which comes from a negative number.
fn shown_index(index: u64) -> String {
    match index.cast_signed() {
        negative @ ..0 => format!("{negative} ({index} as a usize)"),
        _ => index.to_string(),
    }
}
