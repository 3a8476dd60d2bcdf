//! What a kernel's indices are made from, which tells how its points will move through memory.

use ambidex_core::{
    analysis::Uniformity,
    ir::{Access, BinOp, Builtin, Function, Op, Stmt, Value},
};
use cranelift_entity::SecondaryMap;

/// A smaller constant factor in an index is not taken for the width of a row.
const MIN_ROW_ELEMENTS: u64 = 64;

pub type Marks = SecondaryMap<Value, bool>;

/// Marks each value that has a marked operand, unless `settle` decides for it.
pub fn spread(f: &Function, settle: impl Fn(Value) -> Option<bool>) -> Marks {
    let mut marks = Marks::new();
    f.body.walk(&mut |stmt| match stmt {
        &Stmt::Let(value) => {
            marks[value] = settle(value)
                .unwrap_or_else(|| f.op(value).operands().any(|operand| marks[operand]));
        }
        Stmt::Loop { head, init, .. } => {
            f.params(*head)
                .iter()
                .zip(init)
                .for_each(|(&param, &first)| marks[param] = marks[first]);
        }
        _ => {}
    });
    marks
}

pub fn from_memory(f: &Function, uniformity: &Uniformity) -> Marks {
    spread(f, |value| {
        f.op(value).access().map(|_| uniformity.varies(value))
    })
}

/// What is worked out from x, by way of floats too or by integers alone.
fn from_x(f: &Function, by_floats: bool) -> Marks {
    spread(f, |value| match f.op(value) {
        Op::Builtin(builtin) => Some(matches!(builtin, Builtin::Point(0) | Builtin::Cell(0))),
        op => (op.access().is_some() || f.ty(value).is_float() && !by_floats).then_some(false),
    })
}

/// What holds such a value times a width, so that as an index it crosses rows with each step of x.
pub fn across_rows(f: &Function, by_floats: bool) -> Marks {
    let from_x = from_x(f, by_floats);
    spread(f, |value| match f.op(value) {
        Op::Binary(BinOp::Mul, a, b) if from_x[a] != from_x[b] => f
            .constant(b)
            .is_none_or(|width| width >= MIN_ROW_ELEMENTS)
            .then_some(true),
        op => op.access().map(|_| false),
    })
}

/// Whether the index of an access to a buffer is marked, among all of them or among those that
/// write.
fn marks_buffer(f: &Function, marks: &Marks, only_writes: bool) -> bool {
    let mut found = false;
    f.walk_accesses(|access, writes| {
        found |=
            marks[access.index] && f.buffer(access.memory).is_some() && (writes || !only_writes);
    });
    found
}

/// Whether points write where their data says.
pub fn scatter(f: &Function) -> bool {
    let is_data =
        |access: Access| f.buffer(access.memory).is_some() && f.constant(access.index).is_none();
    marks_buffer(
        f,
        &spread(f, |value| f.op(value).access().map(is_data)),
        true,
    )
}

/// Whether a row of points goes down a column of a buffer.
pub fn transpose(f: &Function) -> bool {
    marks_buffer(f, &across_rows(f, false), false)
}

/// Whether a row of points cuts across the rows of a buffer along a path that floats describe, as
/// in a rotation.
pub fn warp(f: &Function) -> bool {
    marks_buffer(f, &across_rows(f, true), false) && !transpose(f)
}

/// Whether an index follows from x, so that it is consecutive only within a row.
pub fn by_column(f: &Function) -> bool {
    let (from_x, mut found) = (from_x(f, false), false);
    f.walk_accesses(|access, _| found |= from_x[access.index]);
    found
}
