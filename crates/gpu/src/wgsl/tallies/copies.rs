//! A workgroup updates its own copy of a small tally, and adds that to the buffer when it is done.

use super::{Destination, bits_name, identity};
use crate::{
    params::Quantity,
    schedule::MAX_COPIED_BYTES,
    wgsl::{Writer, layout::MemoryLayout, reinterpret, type_name},
};

fn copy_of(layout: &MemoryLayout) -> Destination {
    let tally = layout.tally.expect("only a tally is copied");
    Destination {
        array: format!("{}_copy", layout.name),
        // Workgroup memory has no atomic floats.
        scalar: if tally.ty.is_float() {
            bits_name(tally.ty)
        } else {
            layout.scalar
        },
        tally,
    }
}

fn capacity(layout: &MemoryLayout) -> usize {
    MAX_COPIED_BYTES / layout.unit as usize
}

impl Writer<'_> {
    /// The statement that updates a number in the copy.
    pub(super) fn update_copy(&mut self, layout: &MemoryLayout, at: &str, amount: &str) -> String {
        // WGSL rejects a constant index that is out of range, even in dead code.
        let at = format!("({at}) % {}u", capacity(layout));
        self.update(&copy_of(layout), &at, amount)
    }

    pub(super) fn clear_copies(&mut self) {
        let copied = self.copied_layouts();
        for layout in &copied {
            let Destination {
                array,
                scalar,
                tally,
            } = copy_of(layout);
            let len = capacity(layout);
            self.helper(&array, || {
                format!("var<workgroup> {array}: array<atomic<{scalar}>, {len}>;")
            });
            self.tile.scratch_bytes += MAX_COPIED_BYTES as u64;
            let nothing = reinterpret(&identity(tally), type_name(tally.ty), scalar);
            self.open_loop_over_numbers(layout);
            emit!(self, "atomicStore(&{array}[i], {nothing});");
            self.line("}");
        }
        if !copied.is_empty() {
            self.line("workgroupBarrier();");
        }
    }

    pub(super) fn add_copies_in(&mut self) {
        let copied = self.copied_layouts();
        if !copied.is_empty() {
            self.line("workgroupBarrier();");
        }
        for layout in &copied {
            let copy = copy_of(layout);
            let loaded = format!("atomicLoad(&{}[i])", copy.array);
            let part = reinterpret(&loaded, copy.scalar, type_name(copy.tally.ty));
            let is_something = self.is_something(copy.tally, "part");
            let update = self.update_buffer(layout, "i", "part");
            self.open_loop_over_numbers(layout);
            emit!(self, "let part = {part};");
            emit!(self, "if {is_something} {{ {update} }}");
            self.line("}");
        }
    }

    fn copied_layouts(&self) -> Vec<MemoryLayout> {
        let copied = self.layouts.values().filter(|layout| layout.is_copied);
        copied.cloned().collect()
    }

    /// The workgroup shares out the buffer's numbers, as `i`.
    fn open_loop_over_numbers(&mut self, layout: &MemoryLayout) {
        let buffer = copy_of(layout).tally.buffer;
        let element_size = self.function.buffers[buffer as usize].element_size;
        let elements = self.param(Quantity::Len(buffer));
        let len = format!("{elements} * {element_size}u / {}u", layout.unit);
        let step = self.schedule.invocations;
        emit!(self, "for (var i = cell; i < {len}; i += {step}u) {{");
    }
}
