//! Sums, whose index is the same at every point.
//!
//! A launch is cut into *blocks* by its size alone. Each leaves a *partial* of each sum, and those
//! are combined in order. So floats round alike whichever thread runs a block.

use super::{schedule::Grain, tally::addresses};
use crate::{frame::partial, kernel::Compiled};
use ambidex_core::{analysis::Sum, backend::Launch, ir::eval};
use std::{
    ops::Range,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

/// So many blocks let any number of threads end together.
const BLOCKS: usize = 512;
/// A block of this many instructions makes light of its call.
const MIN_BLOCK_COST: usize = 20_000;
/// Each lane adds a block's floats one by one, which loses accuracy if there are many.
const MAX_BLOCK_POINTS: usize = 1 << 16;

pub struct Partials<'a> {
    sums: &'a [Sum],
    /// The address of each sum's buffer.
    buffers: Vec<usize>,
    first_item: usize,
    block_len: usize,
    /// Compiled code writes a block's own, as [`partial`] lays them out.
    words: Vec<AtomicU64>,
}

impl<'a> Partials<'a> {
    /// A block is a multiple of `grain` items. On failure, gives the bytes that were needed.
    pub fn new(
        compiled: &'a Compiled,
        launch: &Launch<'_>,
        items: &Range<usize>,
        grain: usize,
    ) -> Result<Self, usize> {
        let plan = &compiled.plan;
        let cells: usize = compiled.variant.tile.iter().product();
        let least_points = plan.cost.map_or(1, |cost| {
            MIN_BLOCK_COST * plan.register_lanes as usize / (cost as usize).max(1)
        });
        let block_len = (items.len() / BLOCKS)
            .max(least_points / cells)
            .min(MAX_BLOCK_POINTS / cells)
            .max(1)
            .next_multiple_of(grain);

        let sums = &compiled.sums[..];
        let blocks = items.len().div_ceil(block_len);
        let len = blocks.saturating_mul(sums.len() * partial::WORDS);
        let mut words = Vec::new();
        words
            .try_reserve_exact(len)
            .map_err(|_| len.saturating_mul(8))?;
        for _ in 0..blocks {
            for Sum { tally, .. } in sums {
                let mut empty = [0; partial::WORDS];
                empty[partial::VALUE] = tally.op.identity(tally.ty);
                empty[partial::PLACE] = partial::NOWHERE;
                words.extend(empty.map(AtomicU64::new));
            }
        }
        Ok(Self {
            sums,
            buffers: sums
                .iter()
                .map(|sum| addresses(launch, sum.tally).start)
                .collect(),
            first_item: items.start,
            block_len,
            words,
        })
    }

    pub fn grain(&self) -> Grain {
        Grain {
            size: self.block_len,
            phase: self.block_len - self.first_item % self.block_len,
        }
    }

    /// The blocks of a chunk, each with the address of its partials.
    pub fn blocks(&self, chunk: Range<usize>) -> impl Iterator<Item = (Range<usize>, u64)> {
        let end = chunk.end;
        chunk.step_by(self.block_len).map(move |start| {
            let block = (start - self.first_item) / self.block_len;
            let own = &self.words[block * self.sums.len() * partial::WORDS..];
            (
                start..end.min(start.saturating_add(self.block_len)),
                own.as_ptr() as u64,
            )
        })
    }

    /// Ends the launch: each sum that some point has added to goes into its buffer.
    pub fn add_in(self) {
        for (number, (sum, buffer)) in self.sums.iter().zip(self.buffers).enumerate() {
            let combine = |a, b| eval::binary(sum.tally.op, sum.tally.ty, a, b);
            let mut total = sum.tally.op.identity(sum.tally.ty);
            let mut place = partial::NOWHERE;
            for block in self.words.chunks(self.sums.len() * partial::WORDS) {
                let own = &block[number * partial::WORDS..];
                total = combine(total, own[partial::VALUE].load(Relaxed));
                place = place.min(own[partial::PLACE].load(Relaxed));
            }
            if place == partial::NOWHERE {
                continue;
            }
            let len = sum.tally.number_bytes();
            let start = std::ptr::with_exposed_provenance_mut(buffer + place as usize);
            // SAFETY: a point has checked that this number is in the buffer. The launch has that to
            // itself, and its other threads are done.
            let bytes = unsafe { std::slice::from_raw_parts_mut::<u8>(start, len) };
            let mut old = [0; 8];
            old[..len].copy_from_slice(bytes);
            bytes.copy_from_slice(&combine(u64::from_le_bytes(old), total).to_le_bytes()[..len]);
        }
    }
}
