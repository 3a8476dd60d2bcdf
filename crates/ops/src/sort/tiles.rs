//! A GPU's kernels for the radix sort, whose tiles have one cell for each digit.

use super::radix::{DIGITS, destination_range, slot};
use crate::{CELLS, Scalar};
use ambidex::{Element, Space, kernel, portable};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Keys for each cell of a tile. An odd number spreads the cells over the banks of tile memory.
const KEYS_PER_CELL: usize = 13;
pub const BLOCK: usize = CELLS * KEYS_PER_CELL;

#[kernel]
pub fn count_digits<K: Scalar>(
    space: &Space,
    keys: &[K],
    counts: &mut [u32],
    byte: u32,
    #[tile] seen: &[AtomicU32; DIGITS],
) {
    for turn in 0..KEYS_PER_CELL {
        let i = space.tile_x * BLOCK + turn * CELLS + space.cell_x;
        if i < keys.len() {
            seen[keys[i].sort_digit(byte) as usize].fetch_add(1, Relaxed);
        }
    }
    space.sync();
    counts[slot(space, space.cell_x)] = seen[space.cell_x].load(Relaxed);
}

/// Calls `put` with the old and the new position of each key of this block. The tile first sorts
/// tags, each a digit above a position in the block, so that neighbouring cells write to
/// neighbouring places.
#[portable]
fn place_block<K: Scalar>(
    space: &Space,
    keys: &[K],
    starts: &[u32],
    byte: u32,
    (tags, shifts): (&mut [u32; BLOCK], &mut [u32; DIGITS]),
    mut put: impl FnMut(usize, usize),
) {
    let cell = space.cell_x;
    let first = space.tile_x * BLOCK;
    for turn in 0..KEYS_PER_CELL {
        let i = turn * CELLS + cell;
        // Tags beyond the last key stay at the end.
        let digit = if first + i < keys.len() {
            keys[first + i].sort_digit(byte)
        } else {
            255
        };
        tags[i] = (digit << 16) | i as u32;
    }
    let (start, end) = destination_range(space, keys, starts, cell);
    shifts[cell] = start - space.tile_exclusive_sum(end - start);
    sort_tags(space, tags, 16);
    sort_tags(space, tags, 20);
    space.sync();
    for turn in 0..KEYS_PER_CELL {
        let i = turn * CELLS + cell;
        if first + i < keys.len() {
            let tag = tags[i] as usize;
            let from = first + (tag & 0xffff);
            let to = (shifts[(tag >> 16) & 255] + i as u32) as usize;
            // Both are in range. Saying so leaves a launch that cannot fail, which the next need
            // not wait to hear.
            put(from.min(keys.len() - 1), to.min(keys.len() - 1));
        }
    }
}

/// Sorts the tags stably by four of their bits. While each cell holds its own run of tags, their
/// memory holds sixteen counters for each cell, two to a word.
#[portable]
fn sort_tags(space: &Space, tags: &mut [u32; BLOCK], shift: u32) {
    const WORDS: usize = 8;
    let cell = space.cell_x;
    // A gap after every eight words keeps the cells in different banks when each reads eight in a
    // row.
    let counter = |word: usize| word * (CELLS + CELLS / WORDS) + cell + cell / WORDS;
    let word_of = |tag: u32| (tag >> shift) as usize % WORDS;
    let half_of = |tag: u32| ((tag >> shift) & 8) * 2;

    space.sync();
    let own: [u32; KEYS_PER_CELL] = std::array::from_fn(|turn| tags[cell * KEYS_PER_CELL + turn]);
    space.sync();
    for word in 0..WORDS {
        tags[counter(word)] = 0;
    }
    let mut ranks = [0; KEYS_PER_CELL];
    for turn in 0..KEYS_PER_CELL {
        let counter = &mut tags[counter(word_of(own[turn]))];
        ranks[turn] = *counter;
        *counter = ranks[turn] + (1 << half_of(own[turn]));
    }

    space.sync();
    let counts: [u32; WORDS] = std::array::from_fn(|i| tags[cell * (WORDS + 1) + i]);
    let total: u32 = counts.iter().sum();
    // The counters in the high halves follow all of those in the low halves.
    let mut before = space.tile_exclusive_sum(total) + (space.tile_sum(total) << 16);
    for (i, count) in counts.iter().enumerate() {
        tags[cell * (WORDS + 1) + i] = before;
        before += *count;
    }

    space.sync();
    for turn in 0..KEYS_PER_CELL {
        ranks[turn] =
            ((ranks[turn] + tags[counter(word_of(own[turn]))]) >> half_of(own[turn])) & 0xffff;
    }
    space.sync();
    for turn in 0..KEYS_PER_CELL {
        tags[(ranks[turn] as usize).min(BLOCK - 1)] = own[turn];
    }
}

#[kernel]
pub fn move_keys<K: Scalar>(
    space: &Space,
    keys: &[K],
    starts: &[u32],
    sorted: &mut [K],
    byte: u32,
    #[tile] tags: &mut [u32; BLOCK],
    #[tile] shifts: &mut [u32; DIGITS],
) {
    place_block(space, keys, starts, byte, (tags, shifts), |from, to| {
        sorted[to] = keys[from]
    });
}

#[kernel]
#[allow(clippy::too_many_arguments)]
pub fn move_pairs<K: Scalar, V: Element>(
    space: &Space,
    keys: &[K],
    values: &[V],
    starts: &[u32],
    sorted_keys: &mut [K],
    sorted_values: &mut [V],
    byte: u32,
    #[tile] tags: &mut [u32; BLOCK],
    #[tile] shifts: &mut [u32; DIGITS],
) {
    place_block(space, keys, starts, byte, (tags, shifts), |from, to| {
        sorted_keys[to] = keys[from];
        sorted_values[to] = values[from];
    });
}
