//! Declarations at module scope, and the adapter's limits on them.

use super::{
    Resource, StorageBinding, Wgsl, Writer, comment, declare_params,
    layout::{Home, Layout},
};
use crate::{
    locals::{self, Locals},
    params::Quantity,
    profile::SAFE_DEPTH,
    schedule::Schedule,
};
use ambidex_core::{
    Error, Result, error,
    ir::{Op, Stmt, Type},
};
use std::fmt::{Display, Write};

/// WGSL's limit on nested braces.
const MAX_DEPTH: usize = 127;
/// The entry point calls the kernel from within at most this many branches.
const ENTRY_DEPTH: usize = 4;
/// The largest `Params`, where the adapter allows it.
pub(crate) const MAX_PARAMS_BYTES: u32 = 64 << 10;

impl Writer<'_> {
    fn unsupported(&self, what: impl Display) -> Error {
        error!(Unsupported, "kernel `{}` {what}", self.function.name)
    }

    fn within(&self, amount: u64, limit: u64, what: &str) -> Result<()> {
        if amount > limit {
            return Err(self.unsupported(format_args!(
                "needs {amount} {what}, and this GPU's limit is {limit}"
            )));
        }
        Ok(())
    }

    pub(super) fn check_features(&self) -> Result<()> {
        let function = self.function;
        let atomic64 = function.any(|stmt| {
            matches!(*stmt, Stmt::Let(value) if matches!(function.op(value), Op::Atomic(..)) && function.ty(value).bits() == 64)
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

    fn uses_f64(&self) -> bool {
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

    fn check_limits(&self, bindings: usize) -> Result<()> {
        let limits = &self.profile.limits;
        let tile_bytes =
            self.layouts.values().map(Layout::tile_bytes).sum::<u64>() + self.tile.scratch_bytes;
        self.within(
            tile_bytes,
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

    /// Puts the declarations before the functions that were written.
    pub(super) fn finish(mut self) -> Result<Wgsl> {
        // WGSL has no empty struct.
        if self.params.bytes() == 0 {
            self.param(Quantity::Zero);
        }
        let mut text = format!(
            "// The kernel `{}`, written by Ambidex.\n",
            comment(&self.function.name)
        );
        _ = writeln!(
            text,
            "// Faster forms that the driver has earned: {:?}",
            self.profile.forms
        );
        text.push_str(if self.profile.robust {
            "// The driver tests each access too.\n\n"
        } else {
            "\n"
        });
        if self.uses_f64() {
            text.push_str("enable wgpu_f64;\n\n");
        }
        let mut bindings: Vec<StorageBinding> = Vec::new();
        let mut spare_numbers = self.function.buffers.len() as u32..;
        let mut bind = |text: &mut String, resource, writable, name: &str, element: &str| {
            let access = if writable { "read_write" } else { "read" };
            let number = match resource {
                Resource::Buffer(buffer) if bindings.iter().all(|bound| bound.number != buffer) => {
                    buffer
                }
                _ => spare_numbers.next().expect("the range is endless"),
            };
            _ = writeln!(
                text,
                "@group(0) @binding({number}) var<storage, {access}> {name}: array<{element}>;"
            );
            bindings.push(StorageBinding {
                number,
                resource,
                writable,
            });
        };
        for layout in self.layouts.values() {
            let Home::Buffer(buffer) = layout.home else {
                continue;
            };
            let writable = layout.written || layout.atomic || self.flavour.aliased;
            for (name, element) in layout.views() {
                bind(
                    &mut text,
                    Resource::Buffer(buffer),
                    writable,
                    &name,
                    &element,
                );
            }
        }
        if !self.tables.is_empty() {
            bind(&mut text, Resource::Tables, false, "tables", "u32");
        }
        if let Locals::Buffer { .. } = self.schedule.locals {
            bind(&mut text, Resource::Locals, true, "locals", "u32");
        }
        if self.can_fault() {
            bind(&mut text, Resource::Status, true, "status", "atomic<u32>");
        }
        if self.reports.print_words > 0 {
            bind(&mut text, Resource::Log, true, "print_log", "atomic<u32>");
        }
        self.check_limits(bindings.len())?;

        let immediates =
            self.params.array_bytes == 0 && self.params.bytes() <= self.profile.immediate_bytes();
        let uniform = spare_numbers.next().filter(|_| !immediates);
        text.push_str("\nstruct Params {\n");
        if self.params.array_bytes > 0 {
            _ = writeln!(
                text,
                "    args: array<vec4<u32>, {}>,",
                self.params.array_bytes / 16
            );
        }
        for field in &self.params.fields {
            _ = writeln!(text, "    {}: u32,", field.name(self.function));
        }
        _ = writeln!(text, "}}\n{}\n", declare_params(uniform));

        for layout in self.layouts.values() {
            if let Home::Tile { len } = layout.home {
                _ = writeln!(
                    text,
                    "var<workgroup> {}: array<{}, {len}>;",
                    layout.name,
                    layout.element()
                );
            }
            if let (Home::Local { len }, Locals::Shared) = (layout.home, self.schedule.locals) {
                let (name, scalar, invocations) =
                    (&layout.name, layout.scalar, self.schedule.invocations);
                _ = writeln!(
                    text,
                    "var<workgroup> {name}: array<array<{scalar}, {invocations}>, {len}>;"
                );
            }
            if let Some(run) = &layout.run {
                _ = writeln!(
                    text,
                    "var<private> {}_run: array<u32, {}>;",
                    layout.name, run.words
                );
            }
        }
        for helper in self.helpers.values() {
            _ = writeln!(text, "{helper}\n");
        }
        text.push_str(&self.text);
        // The passes may have removed every update.
        let has_tallies = self.layouts.values().any(|layout| layout.tally.is_some());
        Ok(Wgsl {
            text,
            name: self.function.name.clone(),
            schedule: Schedule {
                rounds: if has_tallies { self.schedule.rounds } else { 1 },
                ..self.schedule
            },
            bindings,
            uniform,
            // A loop that is cut short undoes what the passes proved, as does a cell that goes on
            // after its fault.
            needs_clamping: self.profile.robust
                || self.profile.llvmpipe
                || self.tile.lingers
                || self.tile.flat,
            params: self.params,
            tables: self.tables,
            print_words: self.reports.print_words,
            reports: self.reports.list,
        })
    }
}
