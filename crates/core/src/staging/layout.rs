//! Which points of each stage a tile works out, and where in its memory it keeps them.

use super::{SHORT_AXIS, cost, wiring::Wiring};
use crate::ir::Type;
use std::{array, ops::Range};

/// No tile's memory holds a region that is longer than this along an axis.
const MAX_SIDE: i64 = 1 << 16;

pub(super) struct Layout {
    /// How many there are along each axis.
    pub tiles: [usize; 3],
    /// For each stage.
    pub regions: Vec<Region>,
    /// The type and the length of each array in tile memory.
    pub arrays: Vec<(Type, usize)>,
    /// For each product, the array that holds each field.
    pub homes: Vec<Vec<usize>>,
}

/// The points of one stage that a tile works out. Some may lie outside the grid.
#[derive(Clone, Default)]
pub(super) struct Region {
    /// How far the points move from one tile to the next. Each tile stores the results in `0..step`.
    pub step: [i64; 3],
    /// Those of the first tile.
    pub points: [Range<i64>; 3],
    /// How many points of a column a cell takes at once in the interior, so that they share loads.
    pub rows: usize,
}

impl Region {
    pub fn extent(&self) -> [usize; 3] {
        array::from_fn(|axis| (self.points[axis].end - self.points[axis].start) as usize)
    }

    pub fn has_halo(&self, axis: usize) -> bool {
        self.points[axis] != (0..self.step[axis])
    }
}

/// The sizes of tile that are worth a look, for a last stage of this size.
pub(super) fn tile_sizes(size: [usize; 3]) -> &'static [[usize; 3]] {
    match size.map(|side| side > SHORT_AXIS) {
        [_, _, true] => &[[32, 8, 8], [32, 16, 4], [32, 16, 8], [64, 8, 4], [32, 8, 4]],
        [_, true, _] => &[
            [64, 64, 1],
            [64, 32, 1],
            [64, 16, 1],
            [32, 32, 1],
            [32, 16, 1],
        ],
        _ => &[[4096, 1, 1], [2048, 1, 1], [1024, 1, 1]],
    }
}

impl Layout {
    /// `tile` is in points of the last stage.
    pub fn new(wiring: &Wiring<'_>, tile: [usize; 3]) -> Option<Self> {
        let mut layout = Self {
            tiles: [1; 3],
            regions: vec![Region::default(); wiring.nodes.len()],
            arrays: Vec::new(),
            homes: vec![Vec::new(); wiring.products.len()],
        };
        for (stage, node) in wiring.needed().rev() {
            for (axis, side) in tile.into_iter().enumerate() {
                layout.place(wiring, stage, axis, side)?;
            }
            let has_result = wiring.products_of(stage).any(|(_, it)| it.is_result);
            let region = &mut layout.regions[stage];
            region.rows = cost::best_rows(node.stencil, region.extent(), has_result);
        }
        layout.allocate(wiring);
        layout.can_store(wiring).then_some(layout)
    }

    pub fn bytes(&self) -> usize {
        let bytes = |&(ty, len): &(Type, usize)| len * ty.bits() as usize / 8;
        self.arrays.iter().map(bytes).sum()
    }

    /// Finds a stage's region along one axis, from those of its readers.
    fn place(&mut self, wiring: &Wiring<'_>, stage: usize, axis: usize, side: usize) -> Option<()> {
        let size = wiring.nodes[stage].stencil.size[axis];
        let last_size = wiring.nodes.last()?.stencil.size[axis];
        let products = || wiring.products_of(stage).map(|(_, product)| product);
        let readers = || products().flat_map(|product| &product.readers);
        let mut wanted = Vec::new();
        let step = if last_size <= SHORT_AXIS {
            wanted.push(0..size as i64);
            size as f64
        } else {
            let mut steps = Vec::new();
            for reader in readers() {
                let (lines, region) = (reader.lines[axis], &self.regions[reader.stage]);
                steps.push(lines.slope * region.step[axis] as f64);
                wanted.push(lines.across(region.points[axis].clone()));
            }
            // A stage that nothing reads is taken to be a level of the last one's pyramid.
            let level = (size as f64 / last_size as f64).log2().round();
            let step = steps.first().copied().unwrap_or(side as f64 * level.exp2());
            steps.iter().all(|&other| other == step).then_some(step)?
        };
        if step.fract() != 0.0 || !(1.0..=MAX_SIDE as f64).contains(&step) {
            return None;
        }
        if products().any(|product| product.is_result) {
            wanted.push(0..step as i64);
            self.tiles[axis] = self.tiles[axis].max(size.div_ceil(step as usize));
        }
        let start = wanted.iter().map(|range| range.start).min()?;
        let end = wanted.iter().map(|range| range.end).max()?;
        let region = &mut self.regions[stage];
        region.step[axis] = step as i64;
        region.points[axis] = start..end;
        (-MAX_SIDE <= start && start < end && end <= MAX_SIDE).then_some(())
    }

    /// Gives each field an array. One is free again after the barrier that follows its last reader.
    fn allocate(&mut self, wiring: &Wiring<'_>) {
        // For each array, the last stage during which it is read.
        let mut busy_until = Vec::new();
        for (number, product) in wiring.products.iter().enumerate() {
            if !product.is_in_tile() {
                continue;
            }
            let mut later = wiring.needed().map(|(stage, _)| stage);
            // Packing goes on beside the next stage.
            let next = later.find(|&stage| stage > product.stage);
            let packed = product.packing.and(next).unwrap_or(product.stage);
            let readers = product.readers.iter().map(|reader| reader.stage);
            let last_use = readers.fold(packed, usize::max);
            let len = self.regions[product.stage].extent().iter().product();
            for field in wiring.nodes[product.stage].stencil.fields(product.param) {
                let ty = field.ty.value_type();
                let is_free =
                    |&at: &usize| busy_until[at] < product.stage && self.arrays[at].0 == ty;
                let home = (0..self.arrays.len()).find(is_free).unwrap_or_else(|| {
                    self.arrays.push((ty, 0));
                    busy_until.push(0);
                    self.arrays.len() - 1
                });
                self.arrays[home].1 = self.arrays[home].1.max(len);
                busy_until[home] = last_use;
                self.homes[number].push(home);
            }
        }
    }

    /// Whether results can be stored with no tile getting in another's way.
    fn can_store(&self, wiring: &Wiring<'_>) -> bool {
        let mut results = wiring.products.iter().filter(|product| product.is_result);
        results.all(|result| {
            let region = &self.regions[result.stage];
            let is_plain = result.packing.is_none() && !(0..3).any(|axis| region.has_halo(axis));
            // What the buffer held may be read only by the point that then overwrites it.
            let is_harmless = |(stage, param): (usize, usize)| {
                wiring.nodes[stage].buffers[param] != wiring.buffer_of(result)
                    || (is_plain && (stage, param) == (result.stage, result.param))
            };
            let fills_words = region.step[0] % result.packing.unwrap_or(1) as i64 == 0;
            fills_words && wiring.direct_reads().all(is_harmless)
        })
    }
}
