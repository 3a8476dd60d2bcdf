//! The entry point, which maps invocations to points, and what a point knows of its place.
//!
//! `point` runs one point. Its `id` counts from the origin of the piece.

use super::{
    ENTRY_POINT, Writer,
    layout::{Home, Layout, Run},
    type_name,
};
use crate::{locals::Locals, params::Quantity, schedule::Mapping};
use ambidex_core::ir::{Builtin, Type};

const AXES: [&str; 3] = ["x", "y", "z"];

impl Writer<'_> {
    /// The parameters of `point`, and the arguments that pass them on.
    pub(super) fn point_signature(&self) -> (&'static str, &'static str) {
        match self.schedule.mapping {
            Mapping::Flat { .. } | Mapping::Boxes { .. } => ("id: vec3<u32>", "id"),
            Mapping::Runs { .. } => ("id: vec3<u32>, lane: u32", "id, lane"),
            Mapping::Tiles => (
                "id: vec3<u32>, tile: vec3<u32>, cell: u32",
                "id, tile, cell",
            ),
        }
    }

    pub(super) fn point_function(&mut self) {
        emit!(self, "fn point({}) {{", self.point_signature().0);
        self.zero_tile_memory();
        // A tile still returns as one. Outside a loop, llvmpipe would nest all that follows.
        if self.tile.flat && self.tile_may_return_often() {
            self.line("loop {");
            self.kernel_body();
            emit!(
                self,
                "continuing {{ break if {} == 0u; }}",
                self.param(Quantity::Zero)
            );
            self.line("}");
        } else {
            self.kernel_body();
        }
        self.forget_return();
        self.line("}");
        self.line("");
    }

    pub(super) fn builtin(&mut self, builtin: Builtin, ty: Type) -> String {
        let widen = |value: &str| {
            if ty == Type::I32 {
                value.into()
            } else {
                format!("u64({value})")
            }
        };
        let in_index_order = self.schedule.in_index_order();
        match builtin {
            Builtin::Size(axis) => self.typed_param(Quantity::Size(axis), ty),
            Builtin::Len(buffer) => self.typed_param(Quantity::Len(buffer), ty),
            Builtin::First => self.typed_param(Quantity::First, ty),
            Builtin::TileSize(axis) => {
                format!("{}({})", type_name(ty), self.schedule.tile[axis as usize])
            }
            Builtin::CellIndex => widen("cell"),
            Builtin::Cell(axis) => widen(&self.cell(axis as usize)),
            Builtin::Tile(axis) => {
                let origin = self.typed_param(Quantity::Origin(axis), ty);
                format!(
                    "{origin} + {}",
                    widen(&format!("tile.{}", AXES[axis as usize]))
                )
            }
            // Only grids of under 2³² points run in index order and ask for coordinates.
            Builtin::Point(axis) if in_index_order => {
                // The points of a run within one row share their divisions.
                let in_row =
                    matches!(self.schedule.mapping, Mapping::Runs { .. }) && !self.flavour.odd_rows;
                let index = format!(
                    "({} + id.x{})",
                    self.param(Quantity::OriginIndex),
                    if in_row { " - lane" } else { "" }
                );
                let [width, height] = [0, 1].map(|axis| self.param(Quantity::Size(axis)));
                widen(&match (axis, self.schedule.rank) {
                    (0, _) if in_row => format!("(({index} % {width}) & ~3u) + lane"),
                    (0, _) => format!("{index} % {width}"),
                    (1, 2) => format!("{index} / {width}"),
                    (1, _) => format!("{index} / {width} % {height}"),
                    _ => format!("{index} / {width} / {height}"),
                })
            }
            Builtin::Point(axis) => {
                let origin = self.typed_param(Quantity::Origin(axis), ty);
                format!(
                    "{origin} + {}",
                    widen(&format!("id.{}", AXES[axis as usize]))
                )
            }
            Builtin::Index | Builtin::Slot => {
                let origin = if builtin == Builtin::Slot {
                    Quantity::OriginSlot
                } else {
                    Quantity::OriginIndex
                };
                let rank = if in_index_order {
                    1
                } else {
                    self.schedule.rank
                };
                let mut offset = widen(&format!("id.{}", AXES[rank - 1]));
                for axis in (0..rank - 1).rev() {
                    let size = self.typed_param(Quantity::Size(axis as u8), ty);
                    offset = format!(
                        "({offset} * {size} + {})",
                        widen(&format!("id.{}", AXES[axis]))
                    );
                }
                format!("{} + {offset}", self.typed_param(origin, ty))
            }
            Builtin::TileIndex => unreachable!("the passes spell out the tile's index"),
        }
    }

    fn cell(&self, axis: usize) -> String {
        let tile = self.schedule.tile;
        let below: usize = tile[..axis].iter().product();
        let quotient = if below == 1 {
            "cell".into()
        } else {
            format!("cell / {below}u")
        };
        if tile[axis + 1..].iter().all(|&size| size == 1) {
            quotient
        } else {
            format!("{quotient} % {}u", tile[axis])
        }
    }

    pub(super) fn entry_point(&mut self) {
        let (invocations, has_tallies) = (
            self.schedule.invocations,
            self.layouts.values().any(|it| it.tally.is_some()),
        );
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
        if self.profile.llvmpipe && !invocations.is_multiple_of(16) {
            emit!(
                self,
                "if cell >= {invocations}u + {} {{ return; }}",
                self.param(Quantity::Zero)
            );
        }
        if self.tile.uses_subgroups {
            self.line("subgroup = own_subgroup;");
            self.line("subgroup_count = subgroups;");
            self.line("subgroup_lane = lane;");
            self.line("subgroup_ends = lane + 1u == lanes;");
        }
        match self.schedule.locals {
            Locals::Private => {}
            Locals::Shared => {
                self.helper("invocation", || "var<private> invocation: u32;".into());
                self.line("invocation = cell;");
            }
            Locals::Buffer { group_bytes, .. } => {
                self.helper("first_local", || "var<private> first_local: u32;".into());
                let [row, column] =
                    [Quantity::GroupsPerRow, Quantity::GroupsPerColumn].map(|it| self.param(it));
                let number = format!("(group.z * {column} + group.y) * {row} + group.x");
                emit!(
                    self,
                    "first_local = ({number}) * {}u + cell;",
                    group_bytes / 4
                );
            }
        }
        if has_tallies {
            self.run_with_tallies()
        } else {
            self.run_points()
        }
        self.line("}");
    }

    /// Runs an invocation's share of the points of `group`.
    fn run_points(&mut self) {
        let invocations = self.schedule.invocations;
        if self.schedule.is_linear() {
            emit!(
                self,
                "let number = group.y * {} + group.x;",
                self.param(Quantity::GroupsPerRow)
            );
        }
        let point = if self.can_fault() {
            "run_point"
        } else {
            "point"
        };
        match self.schedule.mapping {
            Mapping::Flat { repeats } => {
                emit!(
                    self,
                    "let id = vec3(number * {}u + cell, 0u, 0u);",
                    invocations * repeats
                );
                self.repeat_point(point, repeats, 0, invocations);
            }
            Mapping::Boxes { repeats, .. } => self.enter_box(point, repeats),
            Mapping::Runs { run } => self.enter_run(point, run),
            Mapping::Tiles => {
                if self.schedule.is_linear() {
                    emit!(
                        self,
                        "if number >= {} {{ return; }}",
                        self.param(Quantity::Extent(0))
                    );
                    self.line("let tile = vec3(number, 0u, 0u);");
                } else {
                    self.line("let tile = group;");
                }
                let [x, y, z] = self.schedule.tile;
                let cell = [0, 1, 2].map(|axis| self.cell(axis)).join(", ");
                emit!(
                    self,
                    "{point}(tile * vec3({x}u, {y}u, {z}u) + vec3({cell}), tile, cell);"
                );
            }
        }
    }

    fn enter_box(&mut self, point: &str, repeats: u32) {
        let [x, y] = [0, 1].map(|axis| self.param(Quantity::Shape(axis)));
        emit!(
            self,
            "let x = (group.x << {x}) + (cell & ((1u << {x}) - 1u));"
        );
        emit!(
            self,
            "if x >= {} {{ return; }}",
            self.param(Quantity::Extent(0))
        );
        if self.schedule.rank == 2 {
            emit!(
                self,
                "let id = vec3(x, ((group.y << {y}) + (cell >> {x})) * {repeats}u, 0u);"
            );
        } else {
            emit!(
                self,
                "let y = (group.y << {y}) + ((cell >> {x}) & ((1u << {y}) - 1u));"
            );
            emit!(
                self,
                "let z = (group.z << {}) + (cell >> ({x} + {y}));",
                self.param(Quantity::Shape(2))
            );
            emit!(
                self,
                "if z >= {} {{ return; }}",
                self.param(Quantity::Extent(2))
            );
            emit!(self, "let id = vec3(x, y * {repeats}u, z);");
        }
        self.repeat_point(point, repeats, 1, 1);
    }

    /// Runs `repeats` points from `id` on, `step` apart on one axis.
    fn repeat_point(&mut self, point: &str, repeats: u32, axis: usize, step: u32) {
        let (name, extent) = (AXES[axis], self.param(Quantity::Extent(axis as u8)));
        emit!(
            self,
            "if id.{name} + {}u < {extent} {{",
            (repeats - 1) * step
        );
        emit!(self, "{point}(id);");
        if repeats > 1 {
            // With no test between them, the driver starts the loads of all the points at once.
            for turn in 1..repeats {
                let offset = [0, 1, 2]
                    .map(|other| format!("{}u", if other == axis { turn * step } else { 0 }));
                emit!(self, "{point}(id + vec3({}));", offset.join(", "));
            }
            self.line("} else {");
            emit!(
                self,
                "for (var next = id; next.{name} < {extent}; next.{name} += {step}u) {{ \
                 {point}(next); }}"
            );
        }
        self.line("}");
    }

    /// Loads the elements of a run, runs its points, and stores the elements back. The last run may
    /// reach past the view, so it keeps what it found there.
    fn enter_run(&mut self, point: &str, run: u32) {
        let extent = self.param(Quantity::Extent(0));
        emit!(
            self,
            "let first = (number * {}u + cell) * {run}u;",
            self.schedule.invocations
        );
        emit!(self, "if first >= {extent} {{ return; }}");
        emit!(
            self,
            "let run = {} + first / {run}u;",
            self.param(Quantity::OriginRun(run))
        );
        emit!(self, "let count = {extent} - first;");
        let staged: Vec<(Layout, Run)> = self
            .layouts
            .values()
            .filter_map(|layout| Some((layout.clone(), layout.run?)))
            .collect();
        for (layout, Run { words, overwritten }) in &staged {
            self.line(&if *overwritten {
                format!("if count < {run}u {{")
            } else {
                "{".into()
            });
            for vector in 0..words / layout.lanes {
                emit!(
                    self,
                    "let vector{vector} = {};",
                    self.run_vector(layout, *words, vector)
                );
            }
            let lane = |word: u32| {
                if layout.lanes == 1 {
                    String::new()
                } else {
                    format!("[{}]", word % layout.lanes)
                }
            };
            let words: Vec<_> = (0..*words)
                .map(|word| format!("vector{}{}", word / layout.lanes, lane(word)))
                .collect();
            emit!(self, "{}_run = array({});", layout.name, words.join(", "));
            self.line("}");
        }
        emit!(self, "{point}(vec3(first, 0u, 0u), 0u);");
        for lane in 1..run {
            emit!(self, "if count > {lane}u {{");
            emit!(self, "{point}(vec3(first + {lane}u, 0u, 0u), {lane}u);");
        }
        (1..run).for_each(|_| self.line("}"));
        for (layout, Run { words, .. }) in staged.iter().filter(|(layout, _)| layout.written) {
            for vector in 0..words / layout.lanes {
                let lanes = (0..layout.lanes)
                    .map(|lane| format!("{}_run[{}]", layout.name, vector * layout.lanes + lane));
                let lanes = lanes.collect::<Vec<_>>().join(", ");
                emit!(
                    self,
                    "{} = {}({lanes});",
                    self.run_vector(layout, *words, vector),
                    layout.vector_type()
                );
            }
        }
    }

    fn run_vector(&mut self, layout: &Layout, words: u32, vector: u32) -> String {
        let mut index = if words == layout.lanes {
            "run".into()
        } else {
            format!("run * {}u + {vector}u", words / layout.lanes)
        };
        if let (Home::Buffer(buffer), true) = (layout.home, self.flavour.offsets) {
            index = format!(
                "{index} + {}",
                self.param(Quantity::Base {
                    buffer,
                    unit: 4 * layout.lanes
                })
            );
        }
        format!("{}[{index}]", layout.name)
    }
}
