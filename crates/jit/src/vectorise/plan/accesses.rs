//! How each access reaches memory, in gangs of one width.
//!
//! Core's [`Strides`] says where the lanes are. This adds what depends on the processor: which
//! loads take windows, which are prefetched, and which stores bypass the caches.

use super::SweepPlan;
use crate::{
    Tuning,
    profile::GatheredWindows,
    vectorise::analyse::{Analysis, indices},
};
use ambidex_core::{
    analysis::{AccessPattern, LaneGroup, Strides},
    ir::{Access, MemoryKind, Op, Stmt, Value},
};
use cranelift_entity::SecondaryMap;
use std::fmt::{self, Display, Formatter};

/// The code that an access gets on its usual path. At an edge, it may still take a gather.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    /// It is in a point's own array, which has a row of lanes for each element.
    Local,
    /// It goes by its pattern.
    Plain(AccessPattern),
    /// It loads a window for each lane, and leaves words for the later loads of its group.
    Window,
    /// It is one of those later loads.
    InWindow,
    /// Each lane walks along a row, and a window serves several turns of the loop.
    Walk,
}

pub struct Accesses<'a> {
    pub lanes: u32,
    pub strides: Strides<'a>,
    kernel: &'a Analysis<'a>,
    plan: &'a SweepPlan,
    /// The loads that take windows.
    windowed: SecondaryMap<Value, Option<AccessKind>>,
    /// Indices that cross a buffer's rows at a slant, if those are prefetched.
    slanted: indices::Marks,
}

impl<'a> Accesses<'a> {
    pub fn new(kernel: &'a Analysis<'a>, plan: &'a SweepPlan, lanes: u32, tuning: &Tuning) -> Self {
        let group = LaneGroup {
            lanes,
            spans_rows: plan.flat,
            neighbourhood: plan.register_lanes,
        };
        let strides = Strides::new(kernel.f, kernel.uniformity, group);
        let takes_windows = |load| {
            let access = kernel.f.op(load).access().expect("it is a load");
            match strides.pattern(&access) {
                // Lanes that are close together are quicker read as whole vectors.
                AccessPattern::Scalar | AccessPattern::Consecutive => false,
                AccessPattern::Strided(apart) => {
                    apart.unsigned_abs() >= tuning.min_window_stride.into()
                }
                // A gather of bytes is slow everywhere.
                AccessPattern::Repeated | AccessPattern::Gather => {
                    tuning.gathered_windows != GatheredWindows::Never || access.ty.bytes() < 4
                }
            }
        };
        let mut windowed = SecondaryMap::new();
        for (&first, group) in &kernel.windows.groups {
            if takes_windows(first) {
                for member in &group.members {
                    windowed[member.load] = Some(AccessKind::InWindow);
                }
                windowed[first] = Some(AccessKind::Window);
            }
        }
        for &load in kernel.windows.walks.keys() {
            windowed[load] = takes_windows(load).then_some(AccessKind::Walk);
        }
        let slanted = match plan.prefetched_rows {
            Some(_) => indices::slanted(kernel.f),
            None => indices::Marks::new(),
        };
        Self {
            lanes,
            strides,
            kernel,
            plan,
            windowed,
            slanted,
        }
    }

    /// The kind of a store, or of a load apart from any window.
    pub fn kind(&self, access: &Access) -> AccessKind {
        match self.kernel.f.memories[access.memory].kind {
            MemoryKind::Local { .. } => AccessKind::Local,
            _ => AccessKind::Plain(self.strides.pattern(access)),
        }
    }

    pub fn kind_of_load(&self, load: Value, access: &Access) -> AccessKind {
        self.windowed[load].unwrap_or_else(|| self.kind(access))
    }

    pub fn walks(&self, load: Value) -> bool {
        self.windowed[load] == Some(AccessKind::Walk)
    }

    /// Whether a load is prefetched for a later row.
    pub fn is_slanted(&self, access: &Access) -> bool {
        self.slanted[access.index]
    }

    /// Whether a store is to an output that would only flush the caches.
    pub fn is_streamed_output(&self, access: &Access) -> bool {
        self.plan.streams
            && self.kernel.f.buffer(access.memory).is_some()
            && !self.kernel.liveness.is_read(access.memory)
    }

    /// Whether it stores words to such an output. Masked gangs stream those too, since a cache line
    /// that gets both kinds of store is written twice over.
    pub fn bypasses_caches(&self, access: &Access) -> bool {
        self.is_streamed_output(access) && access.ty.bytes() >= 4
    }

    /// Whether points run in order, and each is sure to set its whole element with this store, and
    /// none reads it. What a gang leaves in later points' elements then does not matter.
    pub fn is_overwritten(&self, access: &Access) -> bool {
        let Analysis { f, liveness, .. } = self.kernel;
        let is_element = f
            .buffer(access.memory)
            .is_some_and(|buffer| buffer.per_point && buffer.element_size == access.ty.bytes());
        let is_in_order = !f.cooperative && self.plan.strips.is_none();
        if !is_element || !is_in_order || liveness.is_read(access.memory) {
            return false;
        }
        let mut stores = 0;
        f.walk_accesses(|other, _| stores += usize::from(other.memory == access.memory));
        // It must stand in the outermost body, ahead of any `return`.
        let is_own = |stmt: &Stmt| matches!(stmt, Stmt::Store(own, _) if own == access);
        let may_leave = |stmt: &Stmt| stmt.bodies().any(|body| body.jumps_to(f.exit));
        let is_reached = f
            .body
            .stmts
            .iter()
            .take_while(|stmt| !may_leave(stmt))
            .any(is_own);
        stores == 1 && is_reached && !f.can_fault()
    }
}

/// A line of comment for each access, in the order of the IR. Arguments are left out.
impl Display for Accesses<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let f = self.kernel.f;
        let mut lines = Vec::new();
        f.body.walk(&mut |stmt| match *stmt {
            Stmt::Let(value) => match f.op(value) {
                Op::Load(_) if f.is_input(f.op(value)) => {}
                Op::Load(access) => lines.push(("load", access, self.kind_of_load(value, &access))),
                Op::Atomic(_, access) => lines.push(("atomic", access, self.kind(&access))),
                _ => {}
            },
            Stmt::Store(access, _) => lines.push(("store", access, self.kind(&access))),
            _ => {}
        });
        for (verb, access, kind) in lines {
            let name = &f.memories[access.memory].name;
            match kind {
                AccessKind::Plain(pattern) => writeln!(out, "// {verb} {name}: {pattern:?}")?,
                _ => writeln!(out, "// {verb} {name}: {kind:?}")?,
            }
        }
        Ok(())
    }
}
