//! What holds of a kernel whatever the processor. Nothing here reads `Caps` or `Tuning`.

pub mod cost;
pub mod indices;
pub mod liveness;
pub mod presets;
pub mod windows;

use super::rewrite::Divisions;
use ambidex_core::{
    Variant,
    analysis::{Tallies, Uniformity},
    ir::Function,
};
use liveness::Liveness;
use windows::Windows;

/// A kernel, with the analyses that every later step reads.
pub struct Analysis<'a> {
    pub variant: &'a Variant,
    pub f: &'a Function,
    /// Among the lanes of a gang.
    pub uniformity: &'a Uniformity,
    /// Among all the cells of a tile.
    pub across_tile: &'a Uniformity,
    pub divisions: &'a Divisions,
    pub liveness: Liveness,
    pub windows: Windows,
    pub tallies: Tallies,
}

impl<'a> Analysis<'a> {
    /// `across_tile` is needed only if it differs from `uniformity`.
    pub fn new(
        variant: &'a Variant,
        uniformity: &'a Uniformity,
        across_tile: Option<&'a Uniformity>,
        divisions: &'a Divisions,
    ) -> Self {
        let f = &variant.function;
        let liveness = Liveness::new(f, uniformity, divisions);
        Self {
            variant,
            f,
            uniformity,
            across_tile: across_tile.unwrap_or(uniformity),
            divisions,
            windows: Windows::new(f, uniformity, &liveness),
            liveness,
            tallies: Tallies::of(f),
        }
    }

    /// How many cells a tile has.
    pub fn cells(&self) -> usize {
        self.variant.tile.iter().product()
    }
}
