//! The functions that map invocations to points.
//!
//! The entry point calls `point`, which is the kernel, for each of an invocation's points. If the
//! kernel can fault, `run_point` (see `report.rs`) stands between them.

use super::{AXES, ENTRY_POINT, Writer};
use crate::{locals::Locals, params::Quantity, schedule::Mapping};

/// The most invocations that llvmpipe runs as one vector.
const LLVMPIPE_LANES: u32 = 16;

/// What `point` takes.
pub(super) struct PointSignature {
    pub parameters: &'static str,
    /// The arguments that pass those on.
    pub arguments: &'static str,
}

impl Writer<'_> {
    pub(super) fn point_signature(&self) -> PointSignature {
        match self.schedule.mapping {
            Mapping::Flat { .. } | Mapping::Boxes { .. } => PointSignature {
                parameters: "id: vec3<u32>",
                arguments: "id",
            },
            Mapping::Runs { .. } => PointSignature {
                parameters: "id: vec3<u32>, lane: u32",
                arguments: "id, lane",
            },
            Mapping::Tiles => PointSignature {
                parameters: "id: vec3<u32>, tile: vec3<u32>, cell: u32",
                arguments: "id, tile, cell",
            },
        }
    }

    pub(super) fn point_function(&mut self) {
        emit!(self, "fn point({}) {{", self.point_signature().parameters);
        self.zero_tile_memory();
        if self.tile_may_return_often() {
            // Mesa nests what follows a `return` only outside a loop. It must not see that this one
            // has one turn.
            self.line("loop {");
            self.kernel_body();
            let zero = self.param(Quantity::Zero);
            emit!(self, "continuing {{ break if {zero} == 0u; }}");
            self.line("}");
        } else {
            self.kernel_body();
        }
        self.forget_return();
        self.line("}");
        self.line("");
    }

    pub(super) fn entry_point(&mut self) {
        let invocations = self.schedule.invocations;
        let has_tallies = self.keeps_tallies();
        // An invocation with no points returns from `work`, and still reaches the barrier after it.
        if has_tallies {
            self.line("fn work(group: vec3<u32>, cell: u32) {");
            self.run_points();
            self.line("}\n");
        }
        emit!(self, "@compute @workgroup_size({invocations})");
        emit!(self, "fn {ENTRY_POINT}(");
        self.line("    @builtin(workgroup_id) group: vec3<u32>,");
        self.line("    @builtin(local_invocation_index) cell: u32,");
        if self.tile.uses_subgroups {
            self.line("    @builtin(subgroup_id) own_subgroup: u32,");
            self.line("    @builtin(num_subgroups) subgroups: u32,");
            self.line("    @builtin(subgroup_invocation_id) lane: u32,");
            self.line("    @builtin(subgroup_size) lanes: u32,");
        }
        self.line(") {");
        // llvmpipe runs the spare lanes of its last vector too, and their loops would use up its
        // turns.
        if self.profile.llvmpipe && !invocations.is_multiple_of(LLVMPIPE_LANES) {
            emit!(
                self,
                "if cell >= {invocations}u + {} {{ return; }}",
                self.param(Quantity::Zero)
            );
        }
        // The helpers of collectives read these from private variables.
        if self.tile.uses_subgroups {
            self.line("subgroup = own_subgroup;");
            self.line("subgroup_count = subgroups;");
            self.line("subgroup_lane = lane;");
            self.line("subgroup_ends = lane + 1u == lanes;");
        }
        self.find_locals();
        if has_tallies {
            self.run_with_tallies()
        } else {
            self.run_points()
        }
        self.line("}");
    }

    /// Tells the kernel which part of the local arrays is this invocation's.
    fn find_locals(&mut self) {
        match self.schedule.locals {
            Locals::Private => {}
            Locals::Workgroup => {
                self.helper("invocation", || "var<private> invocation: u32;".into());
                self.line("invocation = cell;");
            }
            Locals::Buffer { group_bytes, .. } => {
                self.helper("first_local", || "var<private> first_local: u32;".into());
                let row = self.param(Quantity::GroupsPerRow);
                let column = self.param(Quantity::GroupsPerColumn);
                let number = format!("(group.z * {column} + group.y) * {row} + group.x");
                let group_words = group_bytes / 4;
                emit!(self, "first_local = ({number}) * {group_words}u + cell;");
            }
        }
    }

    /// Runs an invocation's share of the points of `group`.
    fn run_points(&mut self) {
        let invocations = self.schedule.invocations;
        // One axis of a dispatch may be too short for a line of workgroups, so that is folded.
        if self.schedule.is_linear() {
            let row = self.param(Quantity::GroupsPerRow);
            emit!(self, "let number = group.y * {row} + group.x;");
        }
        let point = if self.can_fault() {
            "run_point"
        } else {
            "point"
        };
        match self.schedule.mapping {
            Mapping::Flat { repeats } => {
                let points = invocations * repeats;
                emit!(self, "let id = vec3(number * {points}u + cell, 0u, 0u);");
                self.repeat_point(point, repeats, 0, invocations);
            }
            Mapping::Boxes { repeats, .. } => self.enter_box(point, repeats),
            Mapping::Runs { run } => self.enter_run(point, run),
            Mapping::Tiles => self.enter_tile(point),
        }
    }

    fn enter_tile(&mut self, point: &str) {
        if self.schedule.is_linear() {
            // The fold may leave spare workgroups at the end of its last row.
            let tiles = self.param(Quantity::Extent(0));
            emit!(self, "if number >= {tiles} {{ return; }}");
            self.line("let tile = vec3(number, 0u, 0u);");
        } else {
            self.line("let tile = group;");
        }
        let [x, y, z] = self.schedule.tile;
        let cell = [0, 1, 2].map(|axis| self.cell_coordinate(axis)).join(", ");
        emit!(
            self,
            "{point}(tile * vec3({x}u, {y}u, {z}u) + vec3({cell}), tile, cell);"
        );
    }

    /// A box's sides are powers of two, so the bits of `cell` are its x, then y, then z.
    fn enter_box(&mut self, point: &str, repeats: u32) {
        let x_bits = self.param(Quantity::Shape(0));
        let y_bits = self.param(Quantity::Shape(1));
        let width = self.param(Quantity::Extent(0));
        emit!(
            self,
            "let x = (group.x << {x_bits}) + (cell & ((1u << {x_bits}) - 1u));"
        );
        emit!(self, "if x >= {width} {{ return; }}");
        let first_y = format!("(group.y << {y_bits})");
        let row = format!("(cell >> {x_bits})");
        if self.schedule.rank == 2 {
            emit!(
                self,
                "let id = vec3(x, ({first_y} + {row}) * {repeats}u, 0u);"
            );
        } else {
            let z_bits = self.param(Quantity::Shape(2));
            let depth = self.param(Quantity::Extent(2));
            emit!(
                self,
                "let y = {first_y} + ({row} & ((1u << {y_bits}) - 1u));"
            );
            emit!(
                self,
                "let z = (group.z << {z_bits}) + (cell >> ({x_bits} + {y_bits}));"
            );
            emit!(self, "if z >= {depth} {{ return; }}");
            emit!(self, "let id = vec3(x, y * {repeats}u, z);");
        }
        self.repeat_point(point, repeats, 1, 1);
    }

    /// Runs `repeats` points from `id` on, `step` apart on one axis.
    fn repeat_point(&mut self, point: &str, repeats: u32, axis: usize, step: u32) {
        let name = AXES[axis];
        let extent = self.param(Quantity::Extent(axis as u8));
        let to_last = (repeats - 1) * step;
        emit!(self, "if id.{name} + {to_last}u < {extent} {{");
        emit!(self, "{point}(id);");
        if repeats > 1 {
            // With no test between them, the driver starts the loads of all the points at once.
            for repeat in 1..repeats {
                let mut offset = [0; 3];
                offset[axis] = repeat * step;
                let [x, y, z] = offset;
                emit!(self, "{point}(id + vec3({x}u, {y}u, {z}u));");
            }
            // At the edge of the piece, a loop keeps the shader short.
            self.line("} else {");
            let header = format!("var next = id; next.{name} < {extent}; next.{name} += {step}u");
            emit!(self, "for ({header}) {{ {point}(next); }}");
        }
        self.line("}");
    }
}
