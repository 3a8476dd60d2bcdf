//! Rough costs of statements, for choices between ways to emit them.

use ambidex_core::ir::{BinOp, Body, Function, Op, Stmt, UnOp};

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
        let Some(left) = budget.checked_sub(cost(f, stmt)) else {
            return true;
        };
        *budget = left;
        stmt.bodies()
            .into_iter()
            .any(|body: &Body| exceeds(f, &body.stmts, budget))
    })
}

pub fn is_innermost(stmt: &Stmt) -> bool {
    let mut nests = false;
    stmt.bodies()
        .for_each(|body| body.walk(&mut |inner| nests |= matches!(inner, Stmt::Loop { .. })));
    !nests
}
