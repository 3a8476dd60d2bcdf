//! Checks that have only arithmetic and loads between them share one branch, after the last.
//!
//! A driver starts no load before the branch ahead of it is settled, so each check would make a
//! point wait for memory. A load that now comes before its check is clamped to its binding.

use super::Writer;
use ambidex_core::ir::{Function, MemoryKind, Op, Site, Stmt, Value, Values};

/// What a check reports stays in registers until its branch.
const MAX_SHARING: usize = 16;

/// A check that waits for a later one.
pub(super) struct DeferredCheck {
    ok: Value,
    site: Site,
    values: Values,
}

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
    pub(super) fn check_or_defer(
        &mut self,
        ok: Value,
        site: Site,
        values: &[Value],
        rest: &[Stmt],
    ) {
        // The stores before a check happen even if it fails.
        self.finish_stores();
        let values = values.into();
        self.deferred_checks
            .push(DeferredCheck { ok, site, values });

        // A point that lingers takes no branch around the rest, so there is none to share.
        let would_linger = self.lingering.barrier_ahead || self.lingering.everywhere;
        let may_wait = self.deferred_checks.len() < MAX_SHARING && !would_linger;
        let next = rest.iter().find(|stmt| !is_harmless(self.function, stmt));
        if may_wait && matches!(next, Some(Stmt::Check { .. })) {
            return;
        }

        let checks = std::mem::take(&mut self.deferred_checks);
        let is_shared = checks.len() > 1;
        if is_shared {
            let conditions: Vec<_> = checks.iter().map(|check| self.value(check.ok)).collect();
            emit!(self, "if !({}) {{", conditions.join(" & "));
        }
        // In their order, so that the fault is the one that Rust would give.
        for check in checks {
            self.check(check.ok, check.site, &check.values);
        }
        if is_shared {
            self.line("return;");
            self.line("}");
        }
    }
}
