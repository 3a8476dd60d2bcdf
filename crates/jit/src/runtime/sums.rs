//! Sums, whose index is the same at every point.
//!
//! A launch is cut into *blocks* by its size alone. In a block, points whose indices are equal modulo
//! [`MAX_LANES`] are added in order, and those sums make the block's *partial*. The partials are then
//! combined in pairs. So floats round alike on any thread, on any instruction set, and whatever the
//! kernel is fused with.

use super::{schedule::Grain, tally::addresses};
use crate::{frame::partial, kernel::Compiled, vir::MAX_LANES};
use ambidex_core::{analysis::Sum, backend::Launch, ir::eval};
use std::{
    ops::Range,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

/// So many blocks let any number of threads end together.
const BLOCKS: usize = 512;
/// A block of this many points makes light of its call.
const GOOD_BLOCK_POINTS: usize = 4 << 10;
/// A smaller launch still has this many, as its points may be long.
const FEWEST_BLOCKS: usize = 32;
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
    /// On failure, gives the bytes that were needed.
    pub fn new(
        compiled: &'a Compiled,
        launch: &Launch<'_>,
        items: &Range<usize>,
    ) -> Result<Self, usize> {
        let cells: usize = compiled.variant.tile.iter().product();
        let points = items.len().saturating_mul(cells);
        let block_len = (points / FEWEST_BLOCKS)
            .min(GOOD_BLOCK_POINTS)
            .max(points / BLOCKS)
            .clamp(1, MAX_BLOCK_POINTS)
            .next_multiple_of(MAX_LANES as usize)
            .div_ceil(cells);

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
            let stride = self.sums.len() * partial::WORDS;
            let word = |block: usize, word: usize| {
                self.words[block * stride + number * partial::WORDS + word].load(Relaxed)
            };
            let blocks = 0..self.words.len() / stride;
            let places = blocks.clone().map(|block| word(block, partial::PLACE));
            let Some(place) = places.min().filter(|&place| place != partial::NOWHERE) else {
                continue;
            };
            let total = in_pairs(blocks, &|block| word(block, partial::VALUE), &combine);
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

/// Combines the values of some blocks as a tree, which rounds less than a line would.
fn in_pairs(
    blocks: Range<usize>,
    value: &impl Fn(usize) -> u64,
    combine: &impl Fn(u64, u64) -> u64,
) -> u64 {
    if blocks.len() == 1 {
        return value(blocks.start);
    }
    let middle = blocks.start.midpoint(blocks.end);
    combine(
        in_pairs(blocks.start..middle, value, combine),
        in_pairs(middle..blocks.end, value, combine),
    )
}
