//! The choices that are made before any code: how many lanes, and whether vectors span rows.

use super::liveness::Liveness;
use crate::{Target, vir::MAX_LANES};
use ambidex_core::{
    Variant,
    analysis::Uniformity,
    ir::{BinOp, Body, Builtin, Function, MemoryKind, Op, Stmt, Type, UnOp, Value},
};
use cranelift_entity::SecondaryMap;

/// Past this many operations on registers, pumping costs more compile time than it saves.
const MAX_PUMPED_SIZE: u32 = 3000;
/// Past this size, a kernel gains too little from a second, unmasked copy.
const MAX_COPIED_SIZE: u32 = 600;
/// The most bytes of local arrays that a turn should keep in the first-level cache.
const MAX_LOCAL_BYTES: u64 = 24 << 10;

/// How well the rows of a launch fill vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowWidth {
    Long,
    /// Much of each row would run in masked turns.
    Short,
    /// A row fills at most half a register.
    Tiny,
}

impl RowWidth {
    pub fn new(width: usize, target: Target) -> Self {
        let (register, widest) = (target.lanes() as usize, 4 * target.lanes() as usize);
        match width {
            _ if 2 * width <= register => RowWidth::Tiny,
            _ if width < 4 * widest && !width.is_multiple_of(widest) => RowWidth::Short,
            _ => RowWidth::Long,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// The lanes of an unmasked turn. A masked turn has those of one register.
    pub lanes: u32,
    /// Whether there are unmasked turns at all.
    pub unmasked: bool,
    /// Whether a vector runs on from one row into the next.
    pub flat: bool,
    pub wide_masks: bool,
    /// About how many instructions a register of points takes, if no loop makes that unknown.
    pub cost: Option<u32>,
}

pub fn is_flat(variant: &Variant, target: Target, rows: RowWidth) -> bool {
    let f = &variant.function;
    if !f.reads(|builtin| matches!(builtin, Builtin::Point(_) | Builtin::Cell(_))) {
        return true;
    }
    match if f.cooperative { RowWidth::new(variant.tile[0], target) } else { rows } {
        RowWidth::Long => false,
        RowWidth::Short => !indexes_by_column(f),
        RowWidth::Tiny => true,
    }
}

/// Whether an index follows from x alone, so that it is consecutive only within a row.
fn indexes_by_column(f: &Function) -> bool {
    let mut follows_x = SecondaryMap::<Value, bool>::new();
    f.body.walk(&mut |stmt| {
        if let &Stmt::Let(value) = stmt {
            follows_x[value] = match f.op(value) {
                Op::Builtin(builtin) => matches!(builtin, Builtin::Point(0) | Builtin::Cell(0)),
                Op::Load(_) => false,
                op => !f.ty(value).is_float() && op.operands().into_iter().any(|operand| follows_x[operand]),
            };
        }
    });
    let mut found = false;
    f.walk_accesses(|access, _| found |= follows_x[access.index]);
    found
}

/// About how many instructions a statement takes for each register, apart from its bodies.
pub fn cost(f: &Function, stmt: &Stmt) -> u32 {
    match *stmt {
        Stmt::Let(value) => match f.op(value) {
            Op::Atomic(..) => 200,
            Op::Binary(BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem, ..) => 20,
            Op::Binary(BinOp::FDiv, ..) | Op::Unary(UnOp::Sqrt, _) => 10,
            Op::Load(access) if !matches!(f.op(access.index), Op::Builtin(_) | Op::Const(_)) => 8,
            _ => 1,
        },
        Stmt::Store(access, _) if !matches!(f.op(access.index), Op::Builtin(_)) => 8,
        Stmt::Print { .. } | Stmt::Loop { .. } | Stmt::Barrier(_) => 200,
        Stmt::Declare(_) => 0,
        _ => 2,
    }
}

/// Whether these statements cost more than `budget`. It looks at no more of them than it must.
pub fn exceeds(f: &Function, stmts: &[Stmt], budget: &mut u32) -> bool {
    stmts.iter().any(|stmt| {
        let Some(left) = budget.checked_sub(cost(f, stmt)) else { return true };
        *budget = left;
        stmt.bodies().into_iter().any(|body: &Body| exceeds(f, &body.stmts, budget))
    })
}

impl Plan {
    pub fn new(variant: &Variant, uniformity: &Uniformity, liveness: &Liveness, target: Target, flat: bool) -> Self {
        let f = &variant.function;
        let (mut size, mut total, mut comparisons) = (0, 0u32, [0; 2]);
        let mut local_bytes = 0;
        f.body.walk(&mut |stmt| {
            total = total.saturating_add(cost(f, stmt));
            match *stmt {
                Stmt::Let(value) if !uniformity.varies(value) => {}
                Stmt::Let(value) => {
                    size += registers(f.ty(value));
                    if let Op::Compare(_, operand, _) = f.op(value) {
                        comparisons[usize::from(f.ty(operand).bits() == 64)] += 1;
                    }
                }
                Stmt::Declare(memory) => {
                    if let MemoryKind::Local { ty, len } = f.memories[memory].kind {
                        local_bytes += u64::from(len) * u64::from(4 * registers(ty));
                    }
                }
                _ => size += 2,
            }
        });
        let pressure = pressure(f, uniformity, liveness, target);
        let fits = |&pump: &u32| {
            pump * pressure <= target.registers() * if pump == 2 { 8 } else { 7 } / 4
                && pump * size <= MAX_PUMPED_SIZE
                && local_bytes * u64::from(pump * target.lanes()) <= MAX_LOCAL_BYTES
        };
        let mut pump = [4, 2].into_iter().find(fits).unwrap_or(1);
        if let Ok(p) = std::env::var("AMBIDEX_PUMP") {
            pump = p.parse().unwrap();
        } // TUNING
        if std::env::var("AMBIDEX_PLAN").is_ok() {
            eprintln!("plan {}: size {size} pressure {pressure} pump {pump} flat {flat}", f.name);
        } // TUNING
        Self {
            lanes: (pump * target.lanes()).min(MAX_LANES),
            unmasked: pump > 1 || size <= MAX_COPIED_SIZE,
            flat,
            wide_masks: comparisons[1] > comparisons[0],
            cost: liveness.loops.is_empty().then_some(total),
        }
    }
}

fn registers(ty: Type) -> u32 {
    ty.bits().div_ceil(32)
}

/// The most vector registers that the innermost loops, or else the whole kernel, fill at once.
/// What a loop only reads does not count, since memory serves as well.
fn pressure(f: &Function, uniformity: &Uniformity, liveness: &Liveness, target: Target) -> u32 {
    let deepest = liveness.loops.iter().map(|(_, depth)| *depth).max();
    let mut hot: Vec<_> =
        liveness.loops.iter().filter(|(_, depth)| Some(*depth) == deepest).map(|(range, _)| range.clone()).collect();
    if hot.is_empty() {
        hot.push(0..liveness.len + 1);
    }
    let mut changes = vec![0i32; liveness.len as usize + 1];
    for (value, span) in liveness.spans.iter().filter(|(_, span)| span.start < span.end) {
        let is_hot =
            hot.get(hot.partition_point(|range| range.end <= span.start)).is_some_and(|r| r.contains(&span.start));
        let has_own_registers = f.ty(value) == Type::Bool && target == Target::Avx512;
        if is_hot && uniformity.varies(value) && !liveness.is_repeatable(value) && !has_own_registers {
            changes[span.start as usize] += registers(f.ty(value)) as i32;
            changes[span.end as usize] -= registers(f.ty(value)) as i32;
        }
    }
    let alive = changes.into_iter().scan(0, |alive, change| {
        *alive += change;
        Some(*alive)
    });
    alive.max().unwrap_or(0) as u32
}
