//! Staging: joins a chain of stencils into one cooperative kernel, in which what passes from one to
//! the next stays in tile memory.
//!
//! ```text
//! blur_x(image, &mut t); blur_y(t, &mut out)      with a radius of 1, and tiles of 64 × 32 points
//!
//! each tile:  blur_x for 64 × 34 points, into tile memory
//!             barrier
//!             blur_y for 64 × 32 points, into `out`
//! ```
//!
//! | Part | Its job |
//! | --- | --- |
//! | `stencil` | one launch, with its numbers put in |
//! | `wiring` | which stage reads what of which other |
//! | `layout` | which points of each stage a tile works out, and where it keeps them |
//! | `cost` | how long that takes, and how long the launches would |
//! | `emit`, `sweep` | the kernel |
//!
//! The kernel serves only these sizes. That is what lets a flat index be taken apart into coordinates,
//! and each check be proved, so that no point of it can fault.

mod cost;
mod emit;
mod layout;
mod stencil;
mod sweep;
mod wiring;

pub use stencil::Stencil;

use crate::{Domain, Result, ir::Function, with_large_stack};
use layout::Layout;
use wiring::Wiring;

/// The cells of a tile. Every adapter allows this many.
const CELLS: usize = 256;
/// An axis that is no longer than this, such as that of three colours, is not cut into tiles.
const SHORT_AXIS: usize = 8;

/// One launch of a chain.
#[derive(Clone, Copy)]
pub struct Stage<'a> {
    pub stencil: &'a Stencil,
    /// For each of the kernel's buffers, its number in the chain. A buffer that any stage writes
    /// overlaps no other.
    pub buffers: &'a [u32],
}

/// A way to run a chain in tiles.
pub struct Plan<'a> {
    wiring: Wiring<'a>,
    layout: Layout,
}

/// The one launch that does the work of a chain.
pub struct Staged {
    pub kernel: Function,
    pub domain: Domain,
    /// For each of the kernel's buffers, its number in the chain. The others need no memory.
    pub buffers: Vec<u32>,
    /// For each of the kernel's buffers, whether it sets all of it and reads none.
    pub overwrites: Vec<bool>,
    /// Where each stage's arguments go among the kernel's.
    pub arg_offsets: Vec<u32>,
}

impl<'a> Plan<'a> {
    /// The plan that looks fastest, with up to `room` bytes of tile memory. `is_kept` says of each of
    /// the chain's buffers whether it is read afterwards. A `tile` leaves no choice of size.
    pub fn new(
        stages: &[Stage<'a>],
        is_kept: &[bool],
        room: usize,
        tile: Option<[usize; 3]>,
    ) -> Option<Self> {
        let wiring = Wiring::new(stages, is_kept)?;
        let tiles = match &tile {
            Some(tile) => std::slice::from_ref(tile),
            None => layout::tile_sizes(stages.last()?.stencil.size),
        };
        let layouts = tiles.iter().filter_map(|&tile| Layout::new(&wiring, tile));
        let time = |layout: &Layout| cost::staged(&wiring, layout);
        let layout = layouts
            .filter(|layout| layout.bytes() <= room)
            .min_by(|a, b| time(a).total_cmp(&time(b)))?;
        Some(Self { wiring, layout })
    }

    /// How many times as fast as the launches one by one it is likely to be.
    pub fn gain(&self) -> f64 {
        let apart = self.wiring.nodes.iter().map(|it| cost::alone(it.stencil));
        apart.sum::<f64>() / cost::staged(&self.wiring, &self.layout)
    }

    pub fn stage(&self) -> Result<Staged> {
        with_large_stack(|| emit::emit(&self.wiring, &self.layout))
    }
}
