//! The choices that are made before any code: which points share a gang, how many, and how gangs
//! move through memory.

mod accesses;
mod layout;
mod pumping;

pub use accesses::{AccessKind, Accesses};
pub use layout::{LaneLayout, RowWidth};

use super::analyse::{Analysis, indices};
use crate::{Caps, Tuning};
use ambidex_core::{analysis::BufferSet, ir::Builtin};
use pumping::Census;
use std::fmt::{self, Display, Formatter};

/// An index that is such a position plus any `I32` is either exact or far below zero.
pub const MAX_SMALL_POSITIONS: usize = 1 << 30;

/// What the code depends on in a launch, beyond the facts that choose its variant.
#[derive(Clone, Copy, Debug)]
pub struct Flavour {
    pub rows: RowWidth,
    /// Whether the buffers are too large for the caches, so that inputs are prefetched and outputs
    /// bypass them.
    pub streams: bool,
    /// Whether the grid has at most [`MAX_SMALL_POSITIONS`] points.
    pub has_small_positions: bool,
    /// The tallies that each thread has a copy of.
    pub copied: BufferSet,
}

impl Flavour {
    /// A number that no other flavour has.
    pub fn key(self) -> u64 {
        u64::from(self.copied.0) << 32
            | (self.rows as u64) << 2
            | u64::from(self.has_small_positions) << 1
            | u64::from(self.streams)
    }
}

/// How the code sweeps a range of points. Its caller must keep to this too.
#[derive(Clone, Copy, Debug)]
pub struct SweepPlan {
    /// The lanes of an unmasked gang. With 1, points run one at a time.
    pub lanes: u32,
    /// The lanes of a masked gang: those of one register.
    pub register_lanes: u32,
    /// Whether there are unmasked gangs at all.
    pub unmasked: bool,
    /// In a cooperative kernel, the widest gang that divides a tile's rows, or the whole tile if
    /// the plan is flat. With one, no gang is masked.
    pub tile_lanes: Option<u32>,
    /// Whether a gang runs on from one row into the next.
    pub flat: bool,
    /// Whether each gang is one row, so that a call must cover whole rows.
    pub whole_rows: bool,
    /// Whether a call runs only a strip of columns, because a step along a row crosses rows of a
    /// buffer.
    pub strips: Option<Strips>,
    /// How many rows ahead gathers that cross a buffer at a slant are prefetched.
    pub prefetched_rows: Option<u64>,
    /// Whether points write where their data says, so that neighbours may share cache lines.
    pub scatters: bool,
    /// Whether inputs are prefetched, and outputs of words bypass the caches.
    pub streams: bool,
    /// Whether outputs of bytes do too.
    pub streams_bytes: bool,
    /// The shortest stretch of points in which gangs line up with cache lines.
    pub min_aligned_points: usize,
    /// Whether masks have the shape of 64-bit lanes, where nothing else decides it.
    pub wide_masks: bool,
    /// As in the [`Flavour`].
    pub has_small_positions: bool,
    pub copied: BufferSet,
    /// About how many instructions a register of points takes, if no loop makes that unknown.
    pub cost: Option<u32>,
}

/// The size of the blocks that points run in.
#[derive(Clone, Copy, Debug)]
pub struct Strips {
    pub columns: usize,
    pub rows: usize,
}

impl SweepPlan {
    pub fn new(
        kernel: &Analysis<'_>,
        layout: LaneLayout,
        flavour: Flavour,
        caps: &Caps,
        tuning: &Tuning,
    ) -> Self {
        let f = kernel.f;
        let one_at_a_time = Self {
            lanes: 1,
            register_lanes: caps.lanes,
            unmasked: true,
            tile_lanes: None,
            flat: !f.reads(|builtin| matches!(builtin, Builtin::Point(_))),
            whole_rows: false,
            strips: None,
            prefetched_rows: None,
            scatters: indices::scatters(f),
            streams: false,
            streams_bytes: false,
            min_aligned_points: tuning.min_aligned_points,
            wide_masks: false,
            has_small_positions: flavour.has_small_positions,
            copied: flavour.copied,
            cost: None,
        };
        if layout == LaneLayout::Scalar {
            return one_at_a_time;
        }

        let flat = layout == LaneLayout::Flat;
        let census = Census::of(kernel);
        let pump = pumping::choose(kernel, &census, flat, caps, tuning);
        let lanes = pump * caps.lanes;

        // Only a grid's own rows can be cut into strips, or run whole. Sums need the points in
        // order, in blocks that know nothing of rows.
        let has_sums = !kernel.tallies.sums.is_empty();
        let rows = (!flat && !f.cooperative && !has_sums).then_some(flavour.rows);
        let has_long_rows = rows == Some(RowWidth::Long);
        let transposes = has_long_rows && indices::transposes(f);
        let is_slanted = has_long_rows && !transposes && indices::is_slanted(f);
        let strip_gangs = if transposes {
            Some(tuning.strip_gangs)
        } else {
            tuning.slanted_strip_gangs.filter(|_| is_slanted)
        };

        Self {
            lanes,
            unmasked: pump > 1 || census.size <= tuning.max_unmasked_size,
            tile_lanes: tile_lanes(kernel, flat, pump, caps),
            flat,
            whole_rows: rows.is_some_and(RowWidth::fits_register),
            strips: strip_gangs.map(|gangs| Strips {
                columns: gangs * lanes as usize,
                rows: tuning.strip_rows,
            }),
            prefetched_rows: tuning
                .slanted_prefetch_rows
                .filter(|_| is_slanted && caps.cache_hints),
            streams: flavour.streams,
            streams_bytes: flavour.streams
                && tuning.streams_bytes
                && lanes == caps.register_bytes(),
            // A mask of the wrong shape costs a shuffle at each use.
            wide_masks: census.wide_comparisons > census.narrow_comparisons,
            cost: kernel.liveness.loops.is_empty().then_some(census.cost),
            ..one_at_a_time
        }
    }

    /// The lanes of each gang that the code may have, widest first.
    pub fn gang_widths(&self) -> impl Iterator<Item = u32> + use<> {
        let widest = match self.tile_lanes {
            Some(lanes) => lanes,
            None if self.whole_rows => self.register_lanes,
            None => self.lanes,
        };
        let has_masked = widest > self.register_lanes && self.tile_lanes.is_none();
        std::iter::once(widest).chain(has_masked.then_some(self.register_lanes))
    }
}

fn tile_lanes(kernel: &Analysis<'_>, flat: bool, pump: u32, caps: &Caps) -> Option<u32> {
    let len = if flat {
        kernel.cells()
    } else {
        kernel.variant.tile[0]
    };
    (1..=pump)
        .map(|registers| registers * caps.lanes)
        .rfind(|&lanes| kernel.f.cooperative && len.is_multiple_of(lanes as usize))
}

/// A line of comment for each choice.
impl Display for SweepPlan {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let widths: Vec<_> = self.gang_widths().map(|lanes| lanes.to_string()).collect();
        let span = match (self.flat, self.whole_rows) {
            (true, _) => "across rows",
            (_, true) => "one for each row",
            _ => "within a row",
        };
        writeln!(out, "// gangs of {}, {span}", widths.join(" and "))?;
        if let Some(Strips { columns, rows }) = self.strips {
            writeln!(out, "// strips of {columns} columns by {rows} rows")?;
        }
        if let Some(rows) = self.prefetched_rows {
            writeln!(out, "// slanted gathers are prefetched {rows} rows ahead")?;
        }
        if self.streams {
            writeln!(
                out,
                "// inputs are prefetched, and outputs bypass the caches"
            )?;
        }
        Ok(())
    }
}
