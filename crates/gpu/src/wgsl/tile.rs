//! Cooperative kernels: barriers, and faults that must not leave a barrier waiting.
//!
//! A cell that faults before a barrier *lingers*: it goes on with its effects off and its indices
//! clamped, and leaves every loop without a barrier. At the next barrier the tile *agrees* on
//! whether a cell has faulted, and if so returns as one.

use super::{Writer, layout::Home};
use crate::Profile;
use ambidex_core::ir::{
    Access, Body, Collective, Function, Label, Memory, MemoryKind, Op, Stmt, Value,
};
use rustc_hash::FxHashSet;
use std::slice;

/// A driver may nest all that follows a `return`. Any takes this many levels of that, with the
/// kernel's own, and FXC compiles them within a second or so.
const MAX_NESTED_RETURNS: usize = 32;
/// In `fault_report`, for a point of a flat kernel that has returned.
const RETURNED: u32 = u32::MAX - 1;

#[derive(Default)]
pub(super) struct Tile {
    /// Whether a point that faults or returns after the last barrier lingers too.
    pub flat: bool,
    /// Whether a check comes before a barrier.
    pub lingers: bool,
    /// Whether a barrier may follow what is being written.
    pub barrier_ahead: bool,
    /// Whether a cell that gets here may have faulted.
    pub may_be_dead: bool,
    /// Whether all cells get here if one does. It is only tracked where cells linger.
    pub converged: bool,
    pub scratch_bytes: u64,
    pub uses_subgroups: bool,
    /// How many statements of the function's body come before its last barrier, or hold it.
    statements_with_barriers: usize,
    /// The labels that a faulted cell may arrive at.
    dead_at: FxHashSet<Label>,
    /// Whether barriers have to order accesses to buffers, which costs far more than tile memory.
    orders_buffers: bool,
    loops_open: u32,
    collectives_left: usize,
}

/// How a loop treats faulted cells.
pub(super) struct Watch {
    converged: bool,
    has_barrier: bool,
    sheds_dead: bool,
}

fn is_collective(function: &Function, stmt: &Stmt) -> bool {
    matches!(*stmt, Stmt::Let(value) if matches!(function.op(value), Op::Collective(..)))
}

pub(super) fn is_barrier(function: &Function, stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Barrier(_)) || is_collective(function, stmt)
}

fn is_check(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Check { .. })
}

pub(super) fn holds(stmts: &[Stmt], test: &impl Fn(&Stmt) -> bool) -> bool {
    stmts
        .iter()
        .any(|stmt| test(stmt) || stmt.bodies().any(|body| holds(&body.stmts, test)))
}

fn returns(function: &Function, body: &Body) -> usize {
    let mut returns = 0;
    body.walk_jumps(&mut |jump| returns += usize::from(jump.target() == Some(function.exit)));
    returns
}

/// Whether the kernel could nest too deep, if each return, and each statement that `may_return`,
/// added a level.
fn may_return_often(function: &Function, may_return: impl Fn(&Stmt) -> bool) -> bool {
    let body = &function.body;
    let mut levels = body.height() + returns(function, body);
    body.walk(&mut |stmt| levels += usize::from(may_return(stmt)));
    levels > MAX_NESTED_RETURNS
}

/// Finds whether a buffer that one cell writes may be touched by another after a barrier.
#[derive(Default)]
struct Hazards {
    written: FxHashSet<Memory>,
    written_before_barrier: FxHashSet<Memory>,
    found: bool,
}

impl Hazards {
    fn visit(&mut self, function: &Function, body: &Body, turns: u32) {
        for stmt in &body.stmts {
            let (access, writes) = match *stmt {
                Stmt::Store(access, _) => (Some(access), true),
                Stmt::Let(value) => match function.op(value) {
                    Op::Load(access) => (Some(access), false),
                    Op::Atomic(_, access) => (Some(access), true),
                    _ => (None, false),
                },
                _ => (None, false),
            };
            if let Some(access) = access
                && let MemoryKind::Buffer(buffer) = function.memories[access.memory].kind
                && !function.buffers[buffer as usize].per_point
            {
                self.found |= self.written_before_barrier.contains(&access.memory);
                self.written.extend(writes.then_some(access.memory));
            }
            if is_barrier(function, stmt) {
                self.written_before_barrier.extend(self.written.drain());
            }
            // Three turns of an outermost loop show a write, a barrier and an access in any order.
            let (here, inside) = if matches!(stmt, Stmt::Loop { .. }) {
                (turns, 1)
            } else {
                (1, turns)
            };
            for _ in 0..here {
                stmt.bodies()
                    .for_each(|body| self.visit(function, body, inside));
            }
        }
    }
}

impl Tile {
    pub fn new(function: &Function, profile: &Profile) -> Self {
        let flat = may_return_often(function, |stmt| {
            is_check(stmt) || is_barrier(function, stmt)
        }) && !profile.deep_branches.is_earned();
        if !function.cooperative {
            return Self {
                flat,
                ..Self::default()
            };
        }
        let stmts = &function.body.stmts;
        let last = stmts
            .iter()
            .rposition(|stmt| holds(slice::from_ref(stmt), &|stmt| is_barrier(function, stmt)));
        let statements_with_barriers = last.map_or(0, |last| last + 1);
        let lingers = holds(&stmts[..statements_with_barriers], &is_check);
        let mut hazards = Hazards::default();
        hazards.visit(function, &function.body, 3);
        let mut collectives_left = 0;
        function
            .body
            .walk(&mut |stmt| collectives_left += usize::from(is_collective(function, stmt)));
        Self {
            flat,
            lingers,
            converged: lingers,
            statements_with_barriers,
            orders_buffers: hazards.found,
            collectives_left,
            ..Self::default()
        }
    }

    pub fn depart(&mut self, label: Label) {
        self.dead_at.extend(self.may_be_dead.then_some(label));
    }
}

impl Writer<'_> {
    /// Goes on after a construct that was entered `converged` or not.
    pub(super) fn arrive(&mut self, label: Label, converged: bool) {
        self.tile.may_be_dead = self.tile.dead_at.contains(&label);
        self.tile.converged = converged && !self.uniformity().loses_lanes(label);
    }

    pub(super) fn tile_may_return_often(&self) -> bool {
        let function = self.function;
        function.cooperative && may_return_often(function, |stmt| is_barrier(function, stmt))
    }

    /// Whether a point that returns here lingers.
    pub(super) fn lingers_on_return(&self) -> bool {
        self.tile.flat && !self.tile.barrier_ahead
    }

    pub(super) fn linger_on_return(&mut self) {
        self.effect(&format!("fault_report = {RETURNED}u;"));
        self.tile.may_be_dead = true;
    }

    /// Ends a point of a flat kernel. To have returned is no fault.
    pub(super) fn forget_return(&mut self) {
        if self.tile.flat {
            emit!(
                self,
                "if fault_report == {RETURNED}u {{ fault_report = 0u; }}"
            );
        }
    }

    /// Writes a statement that a faulted cell must skip.
    pub(super) fn effect(&mut self, statement: &str) {
        if self.tile.may_be_dead {
            emit!(self, "if fault_report == 0u {{ {statement} }}");
        } else {
            self.line(statement);
        }
    }

    pub(super) fn reach_outermost_statement(&mut self, at: usize) {
        self.tile.barrier_ahead = at < self.tile.statements_with_barriers;
        if !self.tile.barrier_ahead && !self.tile.flat && std::mem::take(&mut self.tile.may_be_dead)
        {
            self.line("if fault_report != 0u { return; }");
        }
    }

    pub(super) fn zero_tile_memory(&mut self) {
        let cells = self.schedule.invocations;
        let start = self.text.len();
        for (memory, layout) in self.layouts.clone() {
            let Home::Tile { len } = layout.home else {
                continue;
            };
            if self.variant.unzeroed.contains(&memory) {
                continue;
            }
            let (name, zero) = (&layout.name, format!("{}()", layout.scalar));
            let store = if layout.atomic {
                format!("atomicStore(&{name}[i], {zero});")
            } else {
                format!("{name}[i] = {zero};")
            };
            emit!(
                self,
                "for (var turn = 0u; turn < {}u; turn++) {{",
                len.div_ceil(cells)
            );
            emit!(self, "let i = turn * {cells}u + cell;");
            self.line(&if len.is_multiple_of(cells) {
                store
            } else {
                format!("if i < {len}u {{ {store} }}")
            });
            self.line("}");
        }
        if self.tile.lingers {
            self.helper("tile_failed", || "var<workgroup> tile_failed: u32;".into());
            self.tile.scratch_bytes += 4;
            self.line("if cell == 0u { tile_failed = 0u; }");
        }
        if self.text.len() > start {
            self.line("workgroupBarrier();");
        }
    }

    /// A barrier, at which the tile returns if a cell has faulted.
    fn agree(&mut self) {
        self.line("if workgroupUniformLoad(&tile_failed) != 0u { return; }");
        self.tile.may_be_dead = false;
    }

    pub(super) fn barrier(&mut self) {
        if self.tile.orders_buffers {
            self.line("storageBarrier();");
        }
        if self.tile.may_be_dead {
            self.agree()
        } else {
            self.line("workgroupBarrier();")
        }
    }

    pub(super) fn enter_loop(&mut self, stmt: &Stmt, exit: Label, body: &Body) -> Watch {
        let (function, stmt) = (self.function, slice::from_ref(stmt));
        let watched = self.tile.lingers && self.tile.barrier_ahead;
        // A compiler that proves uniformity takes all that comes out of a loop to vary, if one cell
        // can leave it alone.
        let agrees_each_turn = || {
            let turns_as_one =
                !self.uniformity().is_masked(exit) && !self.uniformity().loses_lanes(exit);
            !self.profile.spirv && self.tile.converged && turns_as_one && self.steers(exit, body)
        };
        let has_barrier =
            watched && (holds(stmt, &|stmt| is_barrier(function, stmt)) || agrees_each_turn());
        let may_hold_dead = self.tile.may_be_dead || holds(stmt, &is_check);
        let sheds_dead = if self.lingers_on_return() {
            may_hold_dead || returns(function, body) > 0
        } else {
            watched && !has_barrier && may_hold_dead
        };
        let watch = Watch {
            converged: self.tile.converged,
            has_barrier,
            sheds_dead,
        };
        self.tile.loops_open += 1;
        self.tile.converged &= has_barrier;
        if sheds_dead {
            self.line("if fault_report != 0u { break; }");
            self.tile.dead_at.insert(exit);
            self.tile.may_be_dead = false;
        }
        watch
    }

    pub(super) fn end_turn(&mut self, watch: &Watch, head: Label) {
        // The next turn may skip its barrier, and what was written for it counts on no new fault.
        if watch.has_barrier && self.tile.dead_at.contains(&head) {
            self.agree();
        }
    }

    pub(super) fn leave_loop(&mut self, watch: Watch, exit: Label, body: &Body) {
        self.tile.loops_open -= 1;
        self.arrive(exit, watch.converged);
        if watch.sheds_dead
            && self.tile.barrier_ahead
            && self.tile.converged
            && self.steers(exit, body)
        {
            self.agree();
        }
    }

    /// Whether a cell that left a loop early may disagree with the rest on a uniform result, or on
    /// where to go.
    fn steers(&self, exit: Label, body: &Body) -> bool {
        let mut inner = FxHashSet::from_iter([exit]);
        inner.extend(body.end.target());
        body.walk(&mut |stmt| {
            inner.extend(stmt.label());
            inner.extend(if let Stmt::Loop { head, .. } = *stmt {
                Some(head)
            } else {
                None
            });
        });
        let mut steers = self.function.labels[exit]
            .params
            .iter()
            .any(|&result| !self.uniformity().varies(result));
        body.walk_jumps(&mut |jump| steers |= jump.target().is_some_and(|to| !inner.contains(&to)));
        steers
    }

    /// Whether a load must show the compiler that all cells get one value. It is the result of a
    /// reduction that the passes wrote out, which follows each cell's place, and a barrier may
    /// depend on it.
    pub(super) fn is_uniform_load(&self, access: &Access) -> bool {
        let is_result =
            self.function.constant(access.index) == Some(self.schedule.invocations.into());
        !self.profile.spirv && is_result && self.variant.unzeroed.contains(&access.memory)
    }

    pub(super) fn collective(&mut self, result: Value, collective: Collective, operand: Value) {
        if self.tile.orders_buffers {
            self.line("storageBarrier();");
        }
        if self.tile.may_be_dead {
            self.agree();
        }
        let ty = self.function.ty(result);
        let name = self.collective_helper(collective, ty);
        let mut operand = self.value(operand);
        if ty.is_float() && !self.trusts_floats() {
            operand = self.pin(&operand, ty);
        }
        emit!(self, "let {result} = {name}({operand});");
        self.tile.collectives_left -= 1;
        if self.tile.collectives_left > 0 || self.tile.loops_open > 0 {
            self.line("workgroupBarrier();");
        }
    }
}
