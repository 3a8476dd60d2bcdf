//! A rough model of a GPU's time, to choose among layouts and lengths of chain. A flow times the
//! choice against the plain launches, so the model need only rank them.
//!
//! The unit is one simple instruction for one point. The figures are an H100's.

use super::{CELLS, layout::Layout, stencil::Stencil, wiring::Wiring};
use crate::{
    analysis::{Linear, Neighbour},
    ir::*,
};
use rustc_hash::FxHashSet;

/// A byte to or from the device's memory.
const BYTE: f64 = 9.0;
/// A load or a store that tile memory or a cache serves.
const ACCESS: f64 = 4.0;
/// Finding which points a cell takes next.
const ITEM: f64 = 14.0;
/// The gap between two launches.
const LAUNCH: f64 = 7e7;
/// The share of the lesser of memory's time and arithmetic's that is not hidden behind the greater.
const UNHIDDEN: f64 = 0.3;

const MAX_ROWS: usize = 8;
/// More code than this for one cell's points would take long to compile, and share little more.
const MAX_UNROLLED: f64 = 900.0;

/// What `rows` points of one column cost together, at `rows - 1`.
pub(super) type Columns = [f64; MAX_ROWS];

pub(super) fn columns(function: &Function, neighbours: &[Neighbour], stores: usize) -> Columns {
    let is_coordinate = |&value: &Value| matches!(function.op(value), Op::Builtin(_));
    let mut each = ACCESS * stores as f64;
    function.body.walk(&mut |stmt| {
        let &Stmt::Let(value) = stmt else { return };
        let ValueData { ty, op } = function.values[value];
        each += match op {
            _ if function.is_input(op) => 0.0,
            Op::Load(access) if function.buffer(access.memory).is_some() => 0.0,
            // A sum of coordinates becomes an access's offset.
            _ if ty.is_integer()
                && Linear::of(function, value)
                    .factors
                    .keys()
                    .all(is_coordinate) =>
            {
                0.0
            }
            Op::Load(_) | Op::Binary(BinOp::FDiv | BinOp::UDiv | BinOp::SDiv, ..) => ACCESS,
            _ => 1.0,
        };
    });
    let mut loads = FxHashSet::default();
    std::array::from_fn(|row| {
        for it in neighbours {
            let terms: Vec<_> = it
                .terms
                .iter()
                .map(|term| (term.value, term.factor))
                .collect();
            let down = it.terms.iter().find(|term| term.axis == Some(1));
            let shift = down.map_or(0, |term| term.factor.wrapping_mul(row as i32));
            // Any other term may differ from row to row.
            let own_row = it
                .terms
                .iter()
                .any(|term| term.axis.is_none())
                .then_some(row);
            let place = (it.constant.wrapping_add(shift), it.access.offset, own_row);
            loads.insert((it.buffer, terms, place));
        }
        each * (row + 1) as f64 + ACCESS * loads.len() as f64
    })
}

/// What one tile pays for a region.
fn sweep(columns: &Columns, [width, height, depth]: [usize; 3], rows: usize) -> f64 {
    let items = width * height.div_ceil(rows) * depth;
    // Idle cells cost less than busy ones, as other tiles use the time.
    let cells = (items + items.next_multiple_of(CELLS)) as f64 / 2.0;
    cells * (ITEM + columns[rows - 1])
}

/// The last columns of a region overlap the ones before, which must not happen to a result that is
/// updated in place.
pub(super) fn best_rows(stencil: &Stencil, extent: [usize; 3], has_result: bool) -> usize {
    let columns = &stencil.inner.columns;
    let is_allowed = |&rows: &usize| {
        columns[rows - 1] <= MAX_UNROLLED && (!has_result || extent[1].is_multiple_of(rows))
    };
    let time = |&rows: &usize| sweep(columns, extent, rows);
    let choices = (2..=MAX_ROWS.min(extent[1])).filter(is_allowed).chain([1]);
    choices
        .min_by(|a, b| time(a).total_cmp(&time(b)))
        .unwrap_or(1)
}

fn launch(arithmetic: f64, bytes: usize) -> f64 {
    let memory = BYTE * bytes as f64;
    LAUNCH + arithmetic.max(memory) + UNHIDDEN * arithmetic.min(memory)
}

/// What one point costs near a border, where each index is worked out in full.
fn general_point(stencil: &Stencil) -> f64 {
    stencil.general.columns[0] + 2.0 * stencil.general.neighbours.len() as f64
}

pub(super) fn alone(stencil: &Stencil) -> f64 {
    let points = stencil.size.iter().product::<usize>() as f64;
    launch(points * general_point(stencil), stencil.bytes.iter().sum())
}

pub(super) fn staged(wiring: &Wiring<'_>, layout: &Layout) -> f64 {
    let tiles = layout.tiles.iter().product::<usize>() as f64;
    let inner_tiles = layout.tiles.map(|n| if n == 1 { 1 } else { n - 2 });
    let inner_tiles = inner_tiles.iter().product::<usize>() as f64;
    let mut arithmetic = 0.0;
    for (stage, node) in wiring.needed() {
        let region = &layout.regions[stage];
        let points = region.extent().iter().product::<usize>() as f64;
        arithmetic +=
            inner_tiles * sweep(&node.stencil.inner.columns, region.extent(), region.rows);
        arithmetic += (tiles - inner_tiles) * points * (ITEM + general_point(node.stencil));
    }
    let results = wiring.products.iter().filter(|product| product.is_result);
    let touched = results.map(|it| (it.stage, it.param, true));
    let touched = touched.chain(
        wiring
            .direct_reads()
            .map(|(stage, param)| (stage, param, false)),
    );
    let moves: FxHashSet<_> = touched
        .map(|(stage, param, writes)| {
            let node = &wiring.nodes[stage];
            (node.buffers[param], writes, node.stencil.bytes[param])
        })
        .collect();
    launch(arithmetic, moves.iter().map(|(.., bytes)| bytes).sum())
}
