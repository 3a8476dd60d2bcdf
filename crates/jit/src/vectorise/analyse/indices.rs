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
fn spread(f: &Function, settle: impl Fn(Value) -> Option<bool>) -> Marks {
    let mut marks = Marks::new();
    f.body.walk(&mut |stmt| match stmt {
        &Stmt::Let(value) => {
            marks[value] = settle(value)
                .unwrap_or_else(|| f.op(value).operands().any(|operand| marks[operand]));
        }
        // A loop's variable is judged by its first value.
        Stmt::Loop { head, init, .. } => {
            for (&param, &first) in f.params(*head).iter().zip(init) {
                marks[param] = marks[first];
            }
        }
        _ => {}
    });
    marks
}

/// What follows from a varying product, so that its lanes are far apart.
pub fn scaled(f: &Function, uniformity: &Uniformity) -> Marks {
    spread(f, |value| {
        matches!(f.op(value), Op::Binary(BinOp::Mul | BinOp::Shl, ..))
            .then(|| uniformity.varies(value))
    })
}

/// What follows from a load that varies.
pub fn from_memory(f: &Function, uniformity: &Uniformity) -> Marks {
    spread(f, |value| {
        f.op(value).access().map(|_| uniformity.varies(value))
    })
}

/// The values that x is followed through.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Through {
    Integers,
    FloatsToo,
}

/// What is worked out from x, with no load on the way.
fn from_x(f: &Function, through: Through) -> Marks {
    spread(f, |value| match f.op(value) {
        Op::Builtin(builtin) => Some(matches!(builtin, Builtin::Point(0) | Builtin::Cell(0))),
        op if op.access().is_some() => Some(false),
        _ if f.ty(value).is_float() && through == Through::Integers => Some(false),
        _ => None,
    })
}

/// What holds such a value times a width, so that as an index it crosses rows with each step of x.
fn across_rows(f: &Function, through: Through) -> Marks {
    let from_x = from_x(f, through);
    let is_width = |factor| {
        f.constant(factor)
            .is_none_or(|width| width >= MIN_ROW_ELEMENTS)
    };
    spread(f, |value| match f.op(value) {
        Op::Binary(BinOp::Mul, a, b) if from_x[a] != from_x[b] && is_width(b) => Some(true),
        op if op.access().is_some() => Some(false),
        _ => None,
    })
}

/// Whether some access passes the test, which is also told whether it writes.
fn any_access(f: &Function, test: impl Fn(Access, bool) -> bool) -> bool {
    let mut found = false;
    f.walk_accesses(|access, writes| found |= test(access, writes));
    found
}

fn indexes_buffer(f: &Function, marks: &Marks) -> bool {
    any_access(f, |access, _| {
        marks[access.index] && f.buffer(access.memory).is_some()
    })
}

/// Whether points write where their data says.
pub fn scatters(f: &Function) -> bool {
    let is_buffer = |access: Access| f.buffer(access.memory).is_some();
    let reads_data = |access: Access| is_buffer(access) && f.constant(access.index).is_none();
    let is_data = spread(f, |value| f.op(value).access().map(reads_data));
    any_access(f, |access, writes| {
        writes && is_buffer(access) && is_data[access.index]
    })
}

/// Whether a row of points goes down a column of a buffer.
pub fn transposes(f: &Function) -> bool {
    indexes_buffer(f, &across_rows(f, Through::Integers))
}

/// The indices with which a row of points cuts across the rows of a buffer, along a path that
/// floats may describe, as in a rotation.
pub fn slanted(f: &Function) -> Marks {
    across_rows(f, Through::FloatsToo)
}

pub fn is_slanted(f: &Function) -> bool {
    indexes_buffer(f, &slanted(f))
}

/// Whether an index follows from x, so that it is consecutive only within a row.
pub fn uses_x(f: &Function) -> bool {
    let from_x = from_x(f, Through::Integers);
    any_access(f, |access, _| from_x[access.index])
}
