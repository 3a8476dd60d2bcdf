//! Which points share a gang: those of a row, those of several rows, or none.

use crate::{
    Caps, Tuning,
    vectorise::analyse::{cost, indices},
};
use ambidex_core::{
    Variant,
    analysis::{Sharing, Uniformity},
    ir::{Access, Body, Builtin, Function, Op, Stmt},
};

/// How well the rows of a launch fill gangs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowWidth {
    Long,
    /// Much of each row would run in masked gangs.
    Short,
    /// A row fits a register, half of one, or a quarter.
    Register,
    Half,
    Quarter,
}

impl RowWidth {
    pub fn new(width: usize, caps: &Caps, tuning: &Tuning) -> Self {
        let Some(short_gangs) = tuning.short_row_gangs else {
            return RowWidth::Long;
        };
        let register = caps.lanes as usize;
        let widest = register * tuning.max_pump as usize;
        if width <= register / 4 {
            RowWidth::Quarter
        } else if width <= register / 2 {
            RowWidth::Half
        } else if width <= register {
            RowWidth::Register
        } else if width < short_gangs as usize * widest && !width.is_multiple_of(widest) {
            RowWidth::Short
        } else {
            RowWidth::Long
        }
    }

    pub fn fits_register(self) -> bool {
        !matches!(self, RowWidth::Long | RowWidth::Short)
    }
}

/// The points of a gang.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LaneLayout {
    /// Those of one row.
    Rows,
    /// Those with consecutive indices.
    Flat,
    /// One point.
    Scalar,
}

impl LaneLayout {
    /// Also gives what varies in that layout, which it had to find.
    pub fn choose(
        variant: &Variant,
        rows: RowWidth,
        caps: &Caps,
        tuning: &Tuning,
    ) -> (Self, Uniformity) {
        let f = &variant.function;
        // A cooperative kernel's gangs stay within a tile.
        let rows = if f.cooperative {
            RowWidth::new(variant.tile[0], caps, tuning)
        } else {
            rows
        };
        let layout = if is_better_flat(f, rows, tuning) {
            LaneLayout::Flat
        } else {
            LaneLayout::Rows
        };
        let uniformity = layout.uniformity(f);
        match tuning.max_work_per_gather {
            Some(max_work) if mostly_gathers(f, &uniformity, caps, max_work) => {
                (LaneLayout::Scalar, LaneLayout::Scalar.uniformity(f))
            }
            _ => (layout, uniformity),
        }
    }

    /// What differs among the points of a gang.
    pub fn uniformity(self, f: &Function) -> Uniformity {
        let varies = |builtin| match builtin {
            _ if self == LaneLayout::Scalar => false,
            Builtin::Point(axis) | Builtin::Cell(axis) => axis == 0 || self == LaneLayout::Flat,
            _ => matches!(builtin, Builtin::Index | Builtin::Slot | Builtin::CellIndex),
        };
        Uniformity::new(f, Sharing::Lockstep, varies)
    }
}

/// Flat gangs are always full. But each lane works out its own coordinates, and an index that is
/// made from x becomes a gather.
fn is_better_flat(f: &Function, rows: RowWidth, tuning: &Tuning) -> bool {
    if !f.reads(|builtin| matches!(builtin, Builtin::Point(_) | Builtin::Cell(_))) {
        return true;
    }
    // The emptier a row would leave its gang, the more of that is worth bearing.
    let is_heavy = cost::exceeds(f, &f.body.stmts, tuning.min_flat_cost);
    match rows {
        RowWidth::Long => false,
        RowWidth::Short | RowWidth::Register => is_heavy && !indices::uses_x(f),
        RowWidth::Half => is_heavy && !(f.cooperative && indices::uses_x(f)),
        RowWidth::Quarter => true,
    }
}

/// Whether lanes would gain little but gathers, which are no quicker than their lanes' loads.
fn mostly_gathers(f: &Function, uniformity: &Uniformity, caps: &Caps, max_work: u32) -> bool {
    // The code for these is written only for vectors.
    let needs_lanes = |stmt: &Stmt| match *stmt {
        Stmt::Let(value) => matches!(f.op(value), Op::Atomic(..)),
        _ => matches!(stmt, Stmt::Declare(_) | Stmt::Print { .. }),
    };
    if f.cooperative || f.any(needs_lanes) {
        return false;
    }
    let is_data = indices::from_memory(f, uniformity);
    let does_little_but = |body: &Body, min_gathers: u32, counts: fn(Access) -> bool| {
        let is_gather = |access: Access| is_data[access.index] && counts(access);
        let mut gathers = 0;
        let mut work = 0;
        body.walk(&mut |stmt| match *stmt {
            Stmt::Let(value) if f.op(value).access().is_some_and(is_gather) => gathers += 1,
            Stmt::Store(access, _) if is_data[access.index] => gathers += 1,
            _ => work += cost::of(f, stmt),
        });
        gathers >= min_gathers && work <= max_work.saturating_mul(gathers)
    };

    // The time goes in the innermost loops. One that lanes leave apart wastes some of them too.
    let mut has_loop = false;
    let mut all_gather = true;
    f.body.walk(&mut |stmt| {
        if let Stmt::Loop { exit, body, .. } = stmt
            && cost::is_innermost(stmt)
        {
            has_loop = true;
            all_gather &= uniformity.is_masked(*exit) && does_little_but(body, 2, |_| true);
        }
    });
    if has_loop {
        return all_gather;
    }
    // Without a loop only scatters count, and narrow gathers, which load words and shift them.
    caps.gathers && does_little_but(&f.body, 1, |access| access.ty.bytes() < 4)
}
