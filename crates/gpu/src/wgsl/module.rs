//! Declarations at module scope. They are written last, when it is known what the functions use.

use super::{Resource, StorageBinding, Wgsl, Writer, comment, declare_params, layout::Home};
use crate::{locals::Locals, params::Quantity};
use ambidex_core::Result;
use std::fmt::Write;

/// The storage bindings, and their declarations.
struct Bindings {
    list: Vec<StorageBinding>,
    text: String,
    /// The next number that is no buffer parameter's.
    next_spare: u32,
}

impl Bindings {
    fn add(&mut self, resource: Resource, writable: bool, name: &str, element: &str) {
        let is_free = |number| self.list.iter().all(|bound| bound.number != number);
        let number = match resource {
            Resource::Buffer(buffer) if is_free(buffer) => buffer,
            _ => {
                self.next_spare += 1;
                self.next_spare - 1
            }
        };
        let access = if writable { "read_write" } else { "read" };
        _ = writeln!(
            self.text,
            "@group(0) @binding({number}) var<storage, {access}> {name}: array<{element}>;"
        );
        self.list.push(StorageBinding {
            number,
            resource,
            writable,
        });
    }
}

impl Writer<'_> {
    /// Puts the declarations before the functions that were written.
    pub(super) fn finish(mut self) -> Result<Wgsl> {
        // WGSL has no empty struct.
        if self.params.bytes() == 0 {
            self.param(Quantity::Zero);
        }
        let mut bindings = self.bindings();
        self.check_limits(bindings.list.len())?;
        let textures = self.declare_textures(&mut bindings.text, &mut bindings.next_spare)?;
        // Immediates need no buffer, but they are few, and hold no array.
        let fits_immediates =
            self.params.array_bytes == 0 && self.params.bytes() <= self.profile.immediate_bytes();
        let uniform = (!fits_immediates).then_some(bindings.next_spare);

        let mut text = self.heading();
        text.push_str(&bindings.text);
        self.write_params(&mut text, uniform);
        self.write_variables(&mut text);
        for helper in self.helpers.values() {
            _ = writeln!(text, "{helper}\n");
        }
        text.push_str(&self.text);

        let may_linger = self.lingering.before_barriers || self.lingering.everywhere;
        Ok(Wgsl {
            text,
            name: self.function.name.clone(),
            schedule: self.schedule,
            bindings: bindings.list,
            textures,
            uniform,
            // A loop that is cut short undoes what the passes proved, as does a point that lingers.
            needs_clamping: self.profile.robust || self.profile.llvmpipe || may_linger,
            params: self.params,
            tables: self.tables,
            accumulators: self.accumulators,
            print_words: self.reports.print_words,
            reports: self.reports.list,
        })
    }

    fn heading(&self) -> String {
        let name = comment(&self.function.name);
        let forms = self.profile.forms;
        let mut text = format!("// The kernel `{name}`, written by Ambidex.\n");
        _ = writeln!(
            text,
            "// Faster forms that the driver has earned: {forms:?}"
        );
        if self.profile.robust {
            text.push_str("// The driver tests each access too.\n");
        }
        text.push('\n');
        if self.uses_f64() {
            text.push_str("enable wgpu_f64;\n\n");
        }
        text
    }

    fn bindings(&self) -> Bindings {
        let mut bindings = Bindings {
            list: Vec::new(),
            text: String::new(),
            next_spare: self.function.buffers.len() as u32,
        };
        for layout in self.layouts.values() {
            let Home::Buffer(buffer) = layout.home else {
                continue;
            };
            // wgpu refuses one buffer that is bound both as read-only and as writable.
            let writable = layout.written || layout.atomic || self.flavour.aliased;
            for (name, element) in layout.views() {
                bindings.add(Resource::Buffer(buffer), writable, &name, &element);
            }
        }
        if !self.tables.is_empty() {
            bindings.add(Resource::Tables, false, "tables", "u32");
        }
        if let Locals::Buffer { .. } = self.schedule.locals {
            bindings.add(Resource::Locals, true, "locals", "u32");
        }
        if self.accumulators.words() > 0 {
            bindings.add(Resource::Accumulators, true, "exact", "atomic<u32>");
        }
        if self.can_fault() {
            bindings.add(Resource::Status, true, "status", "atomic<u32>");
        }
        if self.reports.print_words > 0 {
            bindings.add(Resource::Log, true, "print_log", "atomic<u32>");
        }
        bindings
    }

    fn write_params(&self, text: &mut String, uniform: Option<u32>) {
        text.push_str("\nstruct Params {\n");
        if self.params.array_bytes > 0 {
            let vectors = self.params.array_bytes / 16;
            _ = writeln!(text, "    args: array<vec4<u32>, {vectors}>,");
        }
        for field in &self.params.fields {
            _ = writeln!(text, "    {}: u32,", field.name(self.function));
        }
        _ = writeln!(text, "}}\n{}\n", declare_params(uniform));
    }

    /// The memories that are neither bound nor declared in `point`.
    fn write_variables(&self, text: &mut String) {
        for layout in self.layouts.values() {
            let name = &layout.name;
            match layout.home {
                Home::Tile { len } => {
                    let element = layout.element();
                    _ = writeln!(text, "var<workgroup> {name}: array<{element}, {len}>;");
                }
                Home::Local { len } if self.schedule.locals == Locals::Workgroup => {
                    let row = format!("array<{}, {}>", layout.scalar, self.schedule.invocations);
                    _ = writeln!(text, "var<workgroup> {name}: array<{row}, {len}>;");
                }
                _ => {}
            }
            if let Some(run) = &layout.run {
                _ = writeln!(text, "var<private> {name}_run: array<u32, {}>;", run.words);
            }
        }
    }
}
