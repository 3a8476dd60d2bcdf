//! What a point knows of its place. Its `id` counts from the origin of the piece.

use super::{AXES, Writer, type_name};
use crate::{params::Quantity, schedule::Mapping};
use ambidex_core::ir::{Builtin, Type};

/// A `u32` as an integer of this type.
fn widen(value: &str, ty: Type) -> String {
    if ty == Type::I32 {
        value.into()
    } else {
        format!("u64({value})")
    }
}

impl Writer<'_> {
    pub(super) fn builtin(&mut self, builtin: Builtin, ty: Type) -> String {
        match builtin {
            Builtin::Size(axis) => self.typed_param(Quantity::Size(axis), ty),
            Builtin::Len(buffer) => self.typed_param(Quantity::Len(buffer), ty),
            Builtin::First => self.typed_param(Quantity::First, ty),
            Builtin::TileSize(axis) => {
                format!("{}({})", type_name(ty), self.schedule.tile[axis as usize])
            }
            Builtin::CellIndex => widen("cell", ty),
            Builtin::Cell(axis) => widen(&self.cell_coordinate(axis as usize), ty),
            Builtin::Tile(axis) => self.offset_by_origin("tile", axis, ty),
            Builtin::Point(axis) if self.schedule.in_index_order() => {
                widen(&self.coordinate_from_index(axis), ty)
            }
            Builtin::Point(axis) => self.offset_by_origin("id", axis, ty),
            Builtin::Index => self.linear_position(Quantity::OriginIndex, ty),
            Builtin::Slot => self.linear_position(Quantity::OriginSlot, ty),
            Builtin::TileIndex => unreachable!("the passes spell out the tile's index"),
        }
    }

    /// A coordinate in the grid, from the vector that holds it for the piece.
    fn offset_by_origin(&mut self, vector: &str, axis: u8, ty: Type) -> String {
        let origin = self.typed_param(Quantity::Origin(axis), ty);
        let within = format!("{vector}.{}", AXES[axis as usize]);
        format!("{origin} + {}", widen(&within, ty))
    }

    /// Only grids of under 2³² points run in index order and ask for coordinates.
    fn coordinate_from_index(&mut self, axis: u8) -> String {
        // The points of a run within one row divide the index of the first, so that the driver
        // divides once for them all.
        let in_row =
            matches!(self.schedule.mapping, Mapping::Runs { .. }) && !self.flavour.odd_rows;
        let origin = self.param(Quantity::OriginIndex);
        let back_to_first = if in_row { " - lane" } else { "" };
        let index = format!("({origin} + id.x{back_to_first})");
        let width = self.param(Quantity::Size(0));
        let height = self.param(Quantity::Size(1));
        match axis {
            0 if in_row => format!("(({index} % {width}) & ~3u) + lane"),
            0 => format!("{index} % {width}"),
            1 if self.schedule.rank == 2 => format!("{index} / {width}"),
            1 => format!("{index} / {width} % {height}"),
            _ => format!("{index} / {width} / {height}"),
        }
    }

    /// `origin + (id.z * height + id.y) * width + id.x`, for the axes that `id` has.
    fn linear_position(&mut self, origin: Quantity, ty: Type) -> String {
        let axes = if self.schedule.in_index_order() {
            1
        } else {
            self.schedule.rank
        };
        let id = |axis: usize| widen(&format!("id.{}", AXES[axis]), ty);
        let mut offset = id(axes - 1);
        for axis in (0..axes - 1).rev() {
            let size = self.typed_param(Quantity::Size(axis as u8), ty);
            offset = format!("({offset} * {size} + {})", id(axis));
        }
        format!("{} + {offset}", self.typed_param(origin, ty))
    }

    /// A workgroup has one axis, so a cell's coordinates come from its number.
    pub(super) fn cell_coordinate(&self, axis: usize) -> String {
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
}
