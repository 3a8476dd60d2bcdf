//! Rough costs of statements, for choices between ways to emit them.

use ambidex_core::ir::{BinOp, Function, Op, Stmt, UnOp, Value};

/// About how many instructions a statement takes for each register, apart from its bodies.
pub fn of(f: &Function, stmt: &Stmt) -> u32 {
    match *stmt {
        Stmt::Let(value) => match f.op(value) {
            Op::Atomic(..) => 200,
            Op::Binary(BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem, ..) => 20,
            Op::Binary(BinOp::FDiv, ..) | Op::Unary(UnOp::Sqrt, _) => 10,
            // Any index but the plainest is taken for a gather.
            Op::Load(access) if !matches!(f.op(access.index), Op::Builtin(_) | Op::Const(_)) => 8,
            _ => 1,
        },
        Stmt::Store(access, _) if !matches!(f.op(access.index), Op::Builtin(_)) => 8,
        Stmt::Print { .. } | Stmt::Loop { .. } | Stmt::Barrier(_) => 200,
        Stmt::Declare(_) => 0,
        _ => 2,
    }
}

/// About how many cycles pass before a vector operation's result is ready.
pub fn latency(f: &Function, value: Value) -> u32 {
    match f.op(value) {
        Op::Binary(BinOp::Mul, ..) => 10,
        Op::Binary(..) | Op::Fma(..) if f.ty(value).is_float() => 4,
        _ => 1,
    }
}

/// Whether these statements cost more than `budget`. It looks at no more of them than it must.
pub fn exceeds(f: &Function, stmts: &[Stmt], budget: u32) -> bool {
    spend(f, stmts, budget).is_none()
}

/// What is left of the budget.
fn spend(f: &Function, stmts: &[Stmt], mut budget: u32) -> Option<u32> {
    for stmt in stmts {
        budget = budget.checked_sub(of(f, stmt))?;
        for body in stmt.bodies() {
            budget = spend(f, &body.stmts, budget)?;
        }
    }
    Some(budget)
}

/// Whether a loop has no other inside it.
pub fn is_innermost(stmt: &Stmt) -> bool {
    let mut is_loop = |inner: &Stmt| matches!(inner, Stmt::Loop { .. });
    !stmt.bodies().any(|body| body.any(&mut is_loop))
}
