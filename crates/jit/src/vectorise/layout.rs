//! Which points share a vector: those of a row, those of several rows, or none.

use super::{
    cost::{cost, exceeds, is_innermost},
    indices::{self, from_memory},
    plan::MAX_PUMP,
};
use crate::Target;
use ambidex_core::{
    Variant,
    analysis::Uniformity,
    ir::{Access, Body, Builtin, Function, Op, Stmt},
};

/// A cheaper kernel loses more by working out each lane's coordinates than it gains from full
/// vectors.
const MIN_FLAT_COST: u32 = 150;
/// With more to do than this for each gather, vectors pay even where gathers are slow.
const MAX_WORK_PER_GATHER: u32 = 8;

/// How well the rows of a launch fill vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowWidth {
    Long,
    /// Much of each row would run in masked turns.
    Short,
    /// A row fits a register, half of one, or a quarter.
    Register,
    Half,
    Quarter,
}

impl RowWidth {
    pub fn new(width: usize, target: Target) -> Self {
        let (register, widest) = (
            target.lanes() as usize,
            (MAX_PUMP * target.lanes()) as usize,
        );
        match width {
            _ if width <= register / 4 => RowWidth::Quarter,
            _ if width <= register / 2 => RowWidth::Half,
            _ if width <= register => RowWidth::Register,
            _ if width < 4 * widest && !width.is_multiple_of(widest) => RowWidth::Short,
            _ => RowWidth::Long,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Those of one row.
    Rows,
    /// Those with consecutive indices.
    Flat,
    /// None: points run one at a time.
    Scalar,
}

/// Whether each innermost loop, of which there is one at least, is left by lanes apart and does
/// little but gather; or else there is no loop, and little but scatters and gathers of less than a
/// word. Without fast gathers, such a kernel is quicker one point at a time.
pub fn mostly_gathers(f: &Function, uniformity: &Uniformity, target: Target) -> bool {
    let needs_lanes = |stmt: &Stmt| match *stmt {
        Stmt::Let(value) => matches!(f.op(value), Op::Atomic(..)),
        _ => matches!(stmt, Stmt::Declare(_) | Stmt::Print { .. }),
    };
    let (from_memory, mut verdicts) = (from_memory(f, uniformity), Vec::new());
    let does_little_but = |body: &Body, least: u32, most_bytes: u32| {
        let is_gather =
            |access: Access| from_memory[access.index] && access.ty.bytes() <= most_bytes;
        let (mut gathers, mut work) = (0, 0);
        body.walk(&mut |inner| match *inner {
            Stmt::Let(value) if f.op(value).access().is_some_and(is_gather) => gathers += 1,
            Stmt::Store(access, _) if from_memory[access.index] => gathers += 1,
            _ => work += cost(f, inner),
        });
        gathers >= least && work <= MAX_WORK_PER_GATHER * gathers
    };
    f.body.walk(&mut |stmt| match stmt {
        Stmt::Loop { exit, body, .. } if is_innermost(stmt) => {
            verdicts.push(uniformity.is_masked(*exit) && does_little_but(body, 2, 8));
        }
        _ => {}
    });
    if verdicts.is_empty() {
        verdicts.push(target != Target::Cranelift && does_little_but(&f.body, 1, 2));
    }
    !f.cooperative && !verdicts.contains(&false) && !f.any(needs_lanes)
}

pub fn is_flat(variant: &Variant, target: Target, rows: RowWidth) -> bool {
    let f = &variant.function;
    if !f.reads(|builtin| matches!(builtin, Builtin::Point(_) | Builtin::Cell(_))) {
        return true;
    }
    let is_heavy = exceeds(f, &f.body.stmts, &mut { MIN_FLAT_COST });
    match if f.cooperative {
        RowWidth::new(variant.tile[0], target)
    } else {
        rows
    } {
        RowWidth::Long => false,
        RowWidth::Short | RowWidth::Register => is_heavy && !indices::by_column(f),
        RowWidth::Half => is_heavy && !(f.cooperative && indices::by_column(f)),
        RowWidth::Quarter => true,
    }
}
