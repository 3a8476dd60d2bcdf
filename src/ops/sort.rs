//! A radix sort, from the lowest byte up. Each pass counts the digits of each block of keys, scans the
//! counts to find where each block's keys go, and moves them there.

use super::scalar::Scalar;
use super::scan::Scanner;
use super::{CELLS, expect_countable, expect_shape, runs_on_cpu};
use crate::{Buffer, Device, Element, Grid, Output, Result, Space, View, ViewMut, kernel, portable};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Sorts the keys. Floats are in the order of `total_cmp`.
pub fn sort<K: Scalar>(device: &Device, keys: &mut (impl Output<K> + ?Sized)) -> Result<()> {
    expect_countable("sort", keys.element_count())?;
    device.with_view_mut(keys, |keys| {
        let (mut plan, mut keys) = (Plan::new(device, keys.len())?, Alternating::new(keys)?);
        for place in 0..K::BYTE_COUNT {
            let (from, mut to) = keys.turn();
            plan.count(from, place)?;
            let run = if runs_on_cpu(device) { move_keys_serially::run::<K> } else { move_keys::run::<K> };
            run(device, &plan.grid, &from, &plan.starts, &mut to, place)?;
        }
        keys.finish()
    })
}

/// Sorts the keys, and moves each value with its key. Equal keys keep their order.
pub fn sort_pairs<K: Scalar, V: Element>(
    device: &Device,
    keys: &mut (impl Output<K> + ?Sized),
    values: &mut (impl Output<V> + ?Sized),
) -> Result<()> {
    expect_shape("sort_pairs", "values", values.element_count(), &[keys.element_count()])?;
    expect_countable("sort_pairs", keys.element_count())?;
    device.with_view_mut(keys, |keys| {
        device.with_view_mut(values, |values| {
            let mut plan = Plan::new(device, keys.len())?;
            let (mut keys, mut values) = (Alternating::new(keys)?, Alternating::new(values)?);
            for place in 0..K::BYTE_COUNT {
                let ((from, mut to), (values_from, mut values_to)) = (keys.turn(), values.turn());
                plan.count(from, place)?;
                let run = if runs_on_cpu(device) { move_pairs_serially::run::<K, V> } else { move_pairs::run::<K, V> };
                run(device, &plan.grid, &from, &values_from, &plan.starts, &mut to, &mut values_to, place)?;
            }
            keys.finish().and(values.finish())
        })
    })
}

/// The caller's elements and a spare buffer, which take turns as the source of a pass.
struct Alternating<'a, T> {
    own: ViewMut<'a, T>,
    spare: Buffer<T>,
    in_spare: bool,
}

impl<'a, T: Element> Alternating<'a, T> {
    fn new(own: ViewMut<'a, T>) -> Result<Self> {
        Ok(Self { spare: own.device().scratch(own.len())?, own, in_spare: false })
    }

    /// Where the next pass reads, and where it writes.
    fn turn(&mut self) -> (View<'_, T>, ViewMut<'_, T>) {
        self.in_spare = !self.in_spare;
        match self.in_spare {
            true => (self.own.slice(..), self.spare.slice_mut(..)),
            false => (self.spare.slice(..), self.own.slice_mut(..)),
        }
    }

    fn finish(mut self) -> Result<()> {
        if self.in_spare { self.own.copy_from(&self.spare) } else { Ok(()) }
    }
}

const DIGITS: usize = 256;
/// Keys for each cell of a GPU's tile. An odd number spreads the cells over the banks of tile memory.
const TURNS: usize = 13;
const GPU_BLOCK: usize = CELLS * TURNS;
/// It is short enough for llvmpipe, which cuts loops off after 65,535 turns.
const SERIAL_BLOCK: usize = 32 << 10;

/// Both buffers have an element for each block of digit 0, then for each block of digit 1, and so on.
struct Plan {
    grid: Grid,
    counts: Buffer<u32>,
    starts: Buffer<u32>,
    scanner: Scanner<u32>,
}

impl Plan {
    fn new(device: &Device, len: usize) -> Result<Self> {
        let (block_len, cells) = if runs_on_cpu(device) { (SERIAL_BLOCK, 1) } else { (GPU_BLOCK, CELLS) };
        let blocks = len.div_ceil(block_len);
        let (counts, starts) = (device.scratch(DIGITS * blocks)?, device.scratch(DIGITS * blocks)?);
        let scanner = Scanner::new(device, DIGITS * blocks)?;
        Ok(Self { grid: Grid::new(blocks * cells).tile(cells), counts, starts, scanner })
    }

    fn count<K: Scalar>(&mut self, keys: View<K>, place: u32) -> Result<()> {
        let run = if runs_on_cpu(keys.device()) { count_serially::run::<K> } else { count_digits::run::<K> };
        run(keys.device(), &self.grid, &keys, &mut self.counts, place)?;
        self.scanner.scan::<u32, false>(self.counts.slice(..), self.starts.slice_mut(..))
    }
}

/// Where this block's count or start of a digit is, in the buffers of a [`Plan`].
#[portable]
fn slot(space: &Space, digit: usize) -> usize {
    digit * (space.size_x / space.tile_size_x) + space.tile_x
}

/// Where this block's keys with one digit start and end, once they have moved.
#[portable]
fn places<K: Scalar>(space: &Space, keys: &[K], starts: &[u32], digit: usize) -> (u32, u32) {
    let slot = slot(space, digit);
    (starts[slot], if slot + 1 < starts.len() { starts[slot + 1] } else { keys.len() as u32 })
}

// These kernels have one cell to a tile, and so run as scalar code.

#[kernel]
fn count_serially<K: Scalar>(
    space: &Space,
    keys: &[K],
    counts: &mut [u32],
    place: u32,
    #[tile] seen: &mut [u32; DIGITS],
) {
    count_block(space, keys, place, seen, |_, _| {});
    for (digit, count) in seen.iter().enumerate() {
        counts[slot(space, digit)] = *count;
    }
}

/// Calls `put` with the old and the new position of each key of this block.
#[portable]
fn place_serially<K: Scalar>(
    space: &Space,
    keys: &[K],
    starts: &[u32],
    place: u32,
    next: &mut [u32; DIGITS],
    mut put: impl FnMut(usize, usize),
) {
    let first = space.tile_x * SERIAL_BLOCK;
    for (digit, position) in next.iter_mut().enumerate() {
        let (start, end) = places(space, keys, starts, digit);
        *position = start;
        // Fetching a digit's cache lines together, by writing to each, is faster than missing them one by one.
        for to in (start..end).step_by(16) {
            put(first, to as usize);
        }
    }
    count_block(space, keys, place, next, |from, to| put(from, to as usize));
}

/// Adds one to the counter of each key's digit, and calls `counted` with the key's position and the old count.
#[portable]
fn count_block<K: Scalar>(
    space: &Space,
    keys: &[K],
    place: u32,
    counters: &mut [u32; DIGITS],
    mut counted: impl FnMut(usize, u32),
) {
    // Working on a group at a time keeps loads from waiting for the addresses of earlier stores.
    const GROUP: usize = 4;
    let digit = |i: usize| keys[i].sort_digit(place) as usize;
    let mut count = |digit: usize| {
        let old = counters[digit];
        counters[digit] = old + 1;
        old
    };
    let mut first = space.tile_x * SERIAL_BLOCK;
    let end = keys.len().min(first + SERIAL_BLOCK);
    while first + GROUP <= end {
        let digits: [usize; GROUP] = std::array::from_fn(|i| digit(first + i));
        let olds: [u32; GROUP] = std::array::from_fn(|i| count(digits[i]));
        for (i, old) in olds.into_iter().enumerate() {
            counted(first + i, old);
        }
        first += GROUP;
    }
    for i in first..end {
        counted(i, count(digit(i)));
    }
}

#[kernel]
fn move_keys_serially<K: Scalar>(
    space: &Space,
    keys: &[K],
    starts: &[u32],
    sorted: &mut [K],
    place: u32,
    #[tile] next: &mut [u32; DIGITS],
) {
    place_serially(space, keys, starts, place, next, |from, to| sorted[to] = keys[from]);
}

#[kernel]
#[allow(clippy::too_many_arguments)]
fn move_pairs_serially<K: Scalar, V: Element>(
    space: &Space,
    keys: &[K],
    values: &[V],
    starts: &[u32],
    sorted_keys: &mut [K],
    sorted_values: &mut [V],
    place: u32,
    #[tile] next: &mut [u32; DIGITS],
) {
    place_serially(space, keys, starts, place, next, |from, to| {
        sorted_keys[to] = keys[from];
        sorted_values[to] = values[from];
    });
}

// A GPU's tiles have one cell for each digit.

#[kernel]
fn count_digits<K: Scalar>(
    space: &Space,
    keys: &[K],
    counts: &mut [u32],
    place: u32,
    #[tile] seen: &[AtomicU32; DIGITS],
) {
    for turn in 0..TURNS {
        let i = space.tile_x * GPU_BLOCK + turn * CELLS + space.cell_x;
        if i < keys.len() {
            seen[keys[i].sort_digit(place) as usize].fetch_add(1, Relaxed);
        }
    }
    space.sync();
    counts[slot(space, space.cell_x)] = seen[space.cell_x].load(Relaxed);
}

/// Calls `put` with the old and the new position of each key of this block. The tile first sorts tags,
/// each a digit above a position in the block, so that neighbouring cells write to neighbouring places.
#[portable]
fn place_in_tile<K: Scalar>(
    space: &Space,
    keys: &[K],
    starts: &[u32],
    place: u32,
    (tags, shifts): (&mut [u32; GPU_BLOCK], &mut [u32; DIGITS]),
    mut put: impl FnMut(usize, usize),
) {
    let (cell, first) = (space.cell_x, space.tile_x * GPU_BLOCK);
    for turn in 0..TURNS {
        let i = turn * CELLS + cell;
        // Tags beyond the last key stay at the end.
        let digit = if first + i < keys.len() { keys[first + i].sort_digit(place) } else { 255 };
        tags[i] = (digit << 16) | i as u32;
    }
    let (start, end) = places(space, keys, starts, cell);
    shifts[cell] = start - space.tile_exclusive_sum(end - start);
    sort_tags(space, tags, 16);
    sort_tags(space, tags, 20);
    space.sync();
    for turn in 0..TURNS {
        let i = turn * CELLS + cell;
        if first + i < keys.len() {
            let tag = tags[i] as usize;
            let (from, to) = (first + (tag & 0xffff), (shifts[(tag >> 16) & 255] + i as u32) as usize);
            // Both are in range. Saying so leaves a launch that cannot fail, which the next need not wait to hear.
            put(from.min(keys.len() - 1), to.min(keys.len() - 1));
        }
    }
}

/// Sorts the tags stably by four of their bits. While each cell holds its own run of tags, their memory
/// holds sixteen counters for each cell, two to a word.
#[portable]
fn sort_tags(space: &Space, tags: &mut [u32; GPU_BLOCK], shift: u32) {
    const WORDS: usize = 8;
    let cell = space.cell_x;
    // A gap after every eight words keeps the cells in different banks when each reads eight in a row.
    let counter = |word: usize| word * (CELLS + CELLS / WORDS) + cell + cell / WORDS;
    let word_of = |tag: u32| (tag >> shift) as usize % WORDS;
    let half_of = |tag: u32| ((tag >> shift) & 8) * 2;

    space.sync();
    let own: [u32; TURNS] = std::array::from_fn(|turn| tags[cell * TURNS + turn]);
    space.sync();
    for word in 0..WORDS {
        tags[counter(word)] = 0;
    }
    let mut ranks = [0; TURNS];
    for turn in 0..TURNS {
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
    for turn in 0..TURNS {
        ranks[turn] = ((ranks[turn] + tags[counter(word_of(own[turn]))]) >> half_of(own[turn])) & 0xffff;
    }
    space.sync();
    for turn in 0..TURNS {
        tags[(ranks[turn] as usize).min(GPU_BLOCK - 1)] = own[turn];
    }
}

#[kernel]
fn move_keys<K: Scalar>(
    space: &Space,
    keys: &[K],
    starts: &[u32],
    sorted: &mut [K],
    place: u32,
    #[tile] tags: &mut [u32; GPU_BLOCK],
    #[tile] shifts: &mut [u32; DIGITS],
) {
    place_in_tile(space, keys, starts, place, (tags, shifts), |from, to| sorted[to] = keys[from]);
}

#[kernel]
#[allow(clippy::too_many_arguments)]
fn move_pairs<K: Scalar, V: Element>(
    space: &Space,
    keys: &[K],
    values: &[V],
    starts: &[u32],
    sorted_keys: &mut [K],
    sorted_values: &mut [V],
    place: u32,
    #[tile] tags: &mut [u32; GPU_BLOCK],
    #[tile] shifts: &mut [u32; DIGITS],
) {
    place_in_tile(space, keys, starts, place, (tags, shifts), |from, to| {
        sorted_keys[to] = keys[from];
        sorted_values[to] = values[from];
    });
}
