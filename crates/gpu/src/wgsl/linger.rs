//! Points that stop, but cannot return at once.
//!
//! Such a point *lingers*: it runs on with its effects off and its indices clamped, and leaves each
//! loop that has no barrier. `fault_report` is not zero while it does. There are two causes:
//!
//! - A barrier lies ahead, at which the other cells would wait for ever. There the tile *agrees* on
//!   whether a cell has faulted, and if so returns as one.
//! - The kernel has many ways to end a point. A driver may nest all that follows a `return`, and
//!   unless it has earned `DeepBranches`, that may be more levels than it can take.
//!
//! ```text
//! if !ok { fault_report = 1u; return; }        if !ok { fault_report = 1u; }
//! out[i] = x;                                  if fault_report == 0u { out[i] = x; }
//! ```

use super::{Writer, holds};
use crate::Profile;
use ambidex_core::ir::{Body, Function, Label, Stmt};
use rustc_hash::FxHashSet;

/// Any driver takes this many levels of returns and of the kernel's own branches. FXC's time grows
/// steeply with their number.
const MAX_NESTED_RETURNS: usize = 32;
/// In `fault_report`, for a point that lingers because it has returned.
const RETURNED: u32 = u32::MAX - 1;

/// What is known of lingering points, at the place that is being written.
#[derive(Default)]
pub(super) struct Lingering {
    /// Whether a check comes before a barrier.
    pub before_barriers: bool,
    /// Whether points linger even where no barrier lies ahead.
    pub everywhere: bool,
    /// Whether a barrier may follow.
    pub barrier_ahead: bool,
    /// Whether a point that gets here may have stopped.
    pub possible: bool,
    /// Whether all cells get here if one does. It is only tracked if `before_barriers`.
    pub converged: bool,
    /// How many statements of the function's body come before its last barrier, or hold it.
    statements_with_barriers: usize,
    /// The labels that a lingering point may arrive at.
    reaches: FxHashSet<Label>,
}

/// How one loop treats lingering points.
pub(super) struct LoopPolicy {
    entered_converged: bool,
    /// They stay in it until the tile agrees, since cells have to take its turns together.
    keeps: bool,
    /// They leave it at the start of a turn, since its condition means nothing for them.
    sheds: bool,
}

fn is_check(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Check { .. })
}

pub(super) fn count_returns(function: &Function, body: &Body) -> usize {
    let mut returns = 0;
    body.walk_jumps(&mut |jump| returns += usize::from(jump.target() == Some(function.exit)));
    returns
}

/// Whether the kernel could nest too deep, if each return, and each statement that `may_return`,
/// added a level.
fn may_return_often(function: &Function, may_return: impl Fn(&Stmt) -> bool) -> bool {
    let body = &function.body;
    let mut levels = body.height() + count_returns(function, body);
    body.walk(&mut |stmt| levels += usize::from(may_return(stmt)));
    levels > MAX_NESTED_RETURNS
}

impl Lingering {
    pub fn new(function: &Function, profile: &Profile) -> Self {
        let is_barrier = |stmt: &Stmt| stmt.waits(function);
        let stmts = &function.body.stmts;
        let last_barrier = stmts.iter().rposition(|stmt| holds(stmt, &is_barrier));
        let statements_with_barriers = last_barrier.map_or(0, |last| last + 1);
        let before_barriers = stmts[..statements_with_barriers]
            .iter()
            .any(|stmt| holds(stmt, &is_check));
        // The profile is asked last, as that may test the driver.
        let everywhere = may_return_often(function, |stmt| is_check(stmt) || is_barrier(stmt))
            && !profile.deep_branches.is_earned();
        Self {
            before_barriers,
            everywhere,
            converged: before_barriers,
            statements_with_barriers,
            ..Self::default()
        }
    }

    /// Notes that points go from here to `label`.
    pub fn depart(&mut self, label: Label) {
        if self.possible {
            self.reaches.insert(label);
        }
    }

    /// Whether a point that returns here lingers. Ahead of a barrier, only whole tiles return.
    pub fn on_return(&self) -> bool {
        self.everywhere && !self.barrier_ahead
    }
}

impl Writer<'_> {
    /// Writes a statement that a lingering point must skip.
    pub(super) fn effect(&mut self, statement: &str) {
        if self.lingering.possible {
            emit!(self, "if fault_report == 0u {{ {statement} }}");
        } else {
            self.line(statement);
        }
    }

    /// Ends the branch of a failed check, once its fault is noted.
    pub(super) fn stop_after_fault(&mut self) {
        if self.lingering.barrier_ahead {
            self.line("tile_failed = 1u;");
            self.lingering.possible = true;
        } else if self.lingering.everywhere {
            self.lingering.possible = true;
        } else {
            self.line("return;");
        }
    }

    pub(super) fn linger_on_return(&mut self) {
        self.effect(&format!("fault_report = {RETURNED}u;"));
        self.lingering.possible = true;
    }

    /// Ends a point. To have returned is no fault.
    pub(super) fn forget_return(&mut self) {
        if self.lingering.everywhere {
            emit!(
                self,
                "if fault_report == {RETURNED}u {{ fault_report = 0u; }}"
            );
        }
    }

    /// Whether too many returns are left even so: a tile may return at each barrier.
    pub(super) fn tile_may_return_often(&self) -> bool {
        let function = self.function;
        self.lingering.everywhere
            && function.cooperative
            && may_return_often(function, |stmt| stmt.waits(function))
    }

    pub(super) fn reach_outermost_statement(&mut self, at: usize) {
        let lingering = &mut self.lingering;
        lingering.barrier_ahead = at < lingering.statements_with_barriers;
        // Past the last barrier, nobody waits for a cell.
        if lingering.possible && !lingering.barrier_ahead && !lingering.everywhere {
            lingering.possible = false;
            self.line("if fault_report != 0u { return; }");
        }
    }

    /// Goes on after a block, branch or loop.
    pub(super) fn arrive(&mut self, label: Label, entered_converged: bool) {
        self.lingering.possible = self.lingering.reaches.contains(&label);
        self.lingering.converged = entered_converged && !self.uniformity().loses_lanes(label);
    }

    /// A barrier, at which the tile returns if a cell has faulted.
    pub(super) fn agree(&mut self) {
        self.line("if workgroupUniformLoad(&tile_failed) != 0u { return; }");
        self.lingering.possible = false;
    }

    /// Begins a turn of the loop `stmt`.
    pub(super) fn enter_loop(&mut self, stmt: &Stmt, exit: Label, body: &Body) -> LoopPolicy {
        let function = self.function;
        let lingering = &self.lingering;
        let tile_waits = lingering.before_barriers && lingering.barrier_ahead;
        let keeps = tile_waits
            && (holds(stmt, &|stmt| stmt.waits(function)) || self.must_stay_uniform(exit, body));
        let may_have_faulted = lingering.possible || holds(stmt, &is_check);
        let sheds = if lingering.on_return() {
            may_have_faulted || count_returns(function, body) > 0
        } else {
            tile_waits && !keeps && may_have_faulted
        };
        let policy = LoopPolicy {
            entered_converged: lingering.converged,
            keeps,
            sheds,
        };
        self.lingering.converged &= keeps;
        if sheds {
            self.line("if fault_report != 0u { break; }");
            self.lingering.reaches.insert(exit);
            self.lingering.possible = false;
        }
        policy
    }

    /// A compiler that proves uniformity takes all that comes out of a loop to vary, if one cell
    /// can leave it alone. Only SPIR-V needs no proof.
    fn must_stay_uniform(&self, exit: Label, body: &Body) -> bool {
        !self.profile.spirv
            && self.lingering.converged
            && !self.uniformity().is_masked(exit)
            && !self.uniformity().loses_lanes(exit)
            && self.steers(exit, body)
    }

    pub(super) fn end_turn(&mut self, policy: &LoopPolicy, head: Label) {
        // The next turn may skip its barrier, and what was written for it counts on no new fault.
        if policy.keeps && self.lingering.reaches.contains(&head) {
            self.agree();
        }
    }

    pub(super) fn leave_loop(&mut self, policy: LoopPolicy, exit: Label, body: &Body) {
        self.arrive(exit, policy.entered_converged);
        // A cell that was shed could take another way than the rest, and so miss their barrier.
        let may_part = self.lingering.barrier_ahead && self.lingering.converged;
        if policy.sheds && may_part && self.steers(exit, body) {
            self.agree();
        }
    }

    /// Whether a cell that left a loop early may disagree with the rest on a uniform result, or on
    /// where to go.
    fn steers(&self, exit: Label, body: &Body) -> bool {
        let mut own_labels = FxHashSet::from_iter([exit]);
        own_labels.extend(body.end.target());
        body.walk(&mut |stmt| {
            own_labels.extend(stmt.label());
            if let Stmt::Loop { head, .. } = *stmt {
                own_labels.insert(head);
            }
        });
        let mut jumps_out = false;
        body.walk_jumps(&mut |jump| {
            jumps_out |= jump.target().is_some_and(|to| !own_labels.contains(&to));
        });
        let results = self.function.params(exit);
        jumps_out || results.iter().any(|&it| !self.uniformity().varies(it))
    }
}
