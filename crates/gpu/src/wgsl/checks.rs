//! Checks that have only arithmetic and loads between them share one branch, after the last.
//!
//! A driver starts no load before the branch ahead of it is settled, so each check would make a
//! point wait for memory. A load that now comes before its check is clamped to its binding.

use super::Writer;
use ambidex_core::ir::{Function, MemoryKind, Op, Site, Stmt, Value};

/// What a check reports stays in registers until its branch.
const MAX_SHARING: usize = 16;

/// Whether a statement is harmless to run for a point that has faulted.
fn is_harmless(function: &Function, stmt: &Stmt) -> bool {
    match *stmt {
        Stmt::Let(value) => match function.op(value) {
            Op::Load(access) => {
                matches!(
                    function.memories[access.memory].kind,
                    MemoryKind::Buffer(_) | MemoryKind::Table(_)
                )
            }
            op => op.is_pure(),
        },
        Stmt::If { label, .. } => stmt.bodies().all(|arm| {
            arm.end.target() == Some(label)
                && arm.stmts.iter().all(|stmt| is_harmless(function, stmt))
        }),
        _ => false,
    }
}

impl Writer<'_> {
    /// Writes a check and those that wait for it, or lets it wait for one in `rest`.
    pub(super) fn check_in_turn(&mut self, ok: Value, site: Site, values: &[Value], rest: &[Stmt]) {
        self.finish_stores();
        self.late_checks.push((ok, site, values.into()));
        let next = rest.iter().find(|stmt| !is_harmless(self.function, stmt));
        let may_wait =
            self.late_checks.len() < MAX_SHARING && !self.tile.barrier_ahead && !self.tile.flat;
        if may_wait && matches!(next, Some(Stmt::Check { .. })) {
            return;
        }
        let checks = std::mem::take(&mut self.late_checks);
        let conditions: Vec<_> = checks.iter().map(|&(ok, ..)| self.value(ok)).collect();
        if conditions.len() > 1 {
            emit!(self, "if !({}) {{", conditions.join(" & "));
        }
        checks
            .into_iter()
            .for_each(|(ok, site, values)| self.check(ok, site, &values));
        if conditions.len() > 1 {
            self.line("return;");
            self.line("}");
        }
    }
}
