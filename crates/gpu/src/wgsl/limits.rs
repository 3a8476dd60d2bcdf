//! Refuses a kernel that is past the adapter's features or limits, with an error that names which.

use super::{MAX_PARAMS_BYTES, Writer, layout::MemoryLayout};
use crate::{
    locals::{self, Locals},
    profile::SAFE_DEPTH,
};
use ambidex_core::{
    Error, Result, error,
    ir::{Op, Stmt, Type},
};
use std::fmt::Display;

/// WGSL's limit on nested braces.
const MAX_DEPTH: usize = 127;
/// The entry point calls the kernel from within at most this many branches.
const ENTRY_DEPTH: usize = 4;

impl Writer<'_> {
    fn unsupported(&self, what: impl Display) -> Error {
        error!(Unsupported, "kernel `{}` {what}", self.function.name)
    }

    pub(super) fn within(&self, amount: u64, limit: u64, what: &str) -> Result<()> {
        if amount > limit {
            return Err(self.unsupported(format_args!(
                "needs {amount} {what}, and this GPU's limit is {limit}"
            )));
        }
        Ok(())
    }

    pub(super) fn check_features(&self) -> Result<()> {
        let function = self.function;
        let atomic64 = function.any(|stmt| match *stmt {
            Stmt::Let(value) if let Op::Atomic(_, access) = function.op(value) => {
                function.ty(value).bits() == 64 && !self.layouts[&access.memory].is_exact
            }
            _ => false,
        });
        if atomic64 && !self.profile.has_atomic64() {
            return Err(
                self.unsupported("uses 64-bit atomics, and this GPU lacks the feature `Atomic64`")
            );
        }
        if self.uses_f64() && !self.profile.has_f64() {
            return Err(self.unsupported("uses `f64`, and this GPU lacks the feature `F64`"));
        }
        Ok(())
    }

    pub(super) fn uses_f64(&self) -> bool {
        let is_f64 = |value| self.function.ty(value) == Type::F64;
        let mut found = self.function.any(|stmt| {
            matches!(*stmt, Stmt::Let(value) if is_f64(value))
                || stmt.operands(self.function).into_iter().any(is_f64)
        });
        self.function
            .body
            .walk_jumps(&mut |jump| found |= jump.args().iter().copied().any(is_f64));
        found
    }

    /// The workgroup memory of the kernel's tiles, and that which the writer has added so far.
    pub(super) fn tile_bytes(&self) -> u64 {
        let tiles = self.layouts.values().map(MemoryLayout::tile_bytes);
        tiles.sum::<u64>() + self.tile.scratch_bytes
    }

    pub(super) fn check_limits(&self, bindings: usize) -> Result<()> {
        let limits = &self.profile.limits;
        self.within(
            self.tile_bytes(),
            limits.max_compute_workgroup_storage_size.into(),
            "bytes of tile memory",
        )?;
        self.within(
            locals::bytes(self.function),
            self.schedule.locals.limit(),
            "bytes of local arrays",
        )?;
        if let Locals::Buffer { group_bytes, .. } = self.schedule.locals {
            self.within(
                group_bytes,
                self.profile.binding_bytes() as u64,
                "bytes of local arrays in one workgroup",
            )?;
        }
        self.within(
            bindings as u64,
            limits.max_storage_buffers_per_shader_stage.into(),
            "storage buffers",
        )?;
        self.within(
            self.tables.len() as u64,
            self.profile.binding_bytes() as u64,
            "bytes of constant tables",
        )?;
        let params_limit = limits
            .max_uniform_buffer_binding_size
            .min(MAX_PARAMS_BYTES.into());
        self.within(
            self.params.bytes().into(),
            params_limit,
            "bytes of value parameters",
        )?;
        let safe_depth = SAFE_DEPTH - ENTRY_DEPTH;
        // The profile is asked last, as that may test the driver.
        let max_depth = if self.deepest > safe_depth && self.profile.deep_branches.is_earned() {
            MAX_DEPTH
        } else {
            safe_depth
        };
        self.within(
            self.deepest as u64,
            max_depth as u64,
            "levels of nested control flow",
        )
    }
}
