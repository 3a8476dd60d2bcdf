//! `Mapping::Runs`: an invocation takes neighbouring points, whose elements it *stages* in private
//! memory, so that they move as whole vectors.

use super::{
    Writer,
    layout::{Home, MemoryLayout, StagedRun},
};
use crate::params::Quantity;

impl Writer<'_> {
    /// Loads the elements of a run of `len` points, calls `point` for each, and stores them back.
    pub(super) fn enter_run(&mut self, point: &str, len: u32) {
        let extent = self.param(Quantity::Extent(0));
        let origin = self.param(Quantity::OriginRun(len));
        let invocations = self.schedule.invocations;
        emit!(
            self,
            "let first = (number * {invocations}u + cell) * {len}u;"
        );
        emit!(self, "if first >= {extent} {{ return; }}");
        emit!(self, "let run = {origin} + first / {len}u;");
        emit!(self, "let count = {extent} - first;");

        let layouts = self.layouts.clone();
        for layout in layouts.values() {
            if let Some(staged) = layout.run {
                self.load_run(layout, staged, len);
            }
        }
        // The last run of a piece may have fewer points.
        emit!(self, "{point}(vec3(first, 0u, 0u), 0u);");
        for lane in 1..len {
            emit!(self, "if count > {lane}u {{");
            emit!(self, "{point}(vec3(first + {lane}u, 0u, 0u), {lane}u);");
        }
        (1..len).for_each(|_| self.line("}"));
        for layout in layouts.values().filter(|layout| layout.written) {
            if let Some(staged) = layout.run {
                self.store_run(layout, staged);
            }
        }
    }

    fn load_run(&mut self, layout: &MemoryLayout, staged: StagedRun, len: u32) {
        // The last run may reach past the view, and has to store back what it found there.
        if staged.overwritten {
            emit!(self, "if count < {len}u {{");
        } else {
            self.line("{");
        }
        for vector in 0..staged.words / layout.lanes {
            let place = self.run_vector(layout, staged, vector);
            emit!(self, "let vector{vector} = {place};");
        }
        let word = |at: u32| match layout.lanes {
            1 => format!("vector{at}"),
            lanes => format!("vector{}[{}]", at / lanes, at % lanes),
        };
        let words: Vec<_> = (0..staged.words).map(word).collect();
        emit!(self, "{}_run = array({});", layout.name, words.join(", "));
        self.line("}");
    }

    fn store_run(&mut self, layout: &MemoryLayout, staged: StagedRun) {
        for vector in 0..staged.words / layout.lanes {
            let word = |lane| format!("{}_run[{}]", layout.name, vector * layout.lanes + lane);
            let words: Vec<_> = (0..layout.lanes).map(word).collect();
            let place = self.run_vector(layout, staged, vector);
            emit!(
                self,
                "{place} = {}({});",
                layout.vector_type(),
                words.join(", ")
            );
        }
    }

    /// Where one vector of the run is in its buffer.
    fn run_vector(&mut self, layout: &MemoryLayout, staged: StagedRun, vector: u32) -> String {
        let mut index = match staged.words / layout.lanes {
            1 => "run".into(),
            vectors => format!("run * {vectors}u + {vector}u"),
        };
        if let Home::Buffer(buffer) = layout.home
            && self.flavour.offsets
        {
            let unit = 4 * layout.lanes;
            index = format!("{index} + {}", self.param(Quantity::Base { buffer, unit }));
        }
        format!("{}[{index}]", layout.name)
    }
}
