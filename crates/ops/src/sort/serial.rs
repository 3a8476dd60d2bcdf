//! The CPU's kernels for the radix sort. They have one cell to a tile, and so run as scalar code.

use super::radix::{DIGITS, destination_range, slot};
use crate::Scalar;
use ambidex::{Element, Space, kernel, portable};

/// It is short enough for llvmpipe, which cuts loops off after 65,535 turns.
pub const BLOCK: usize = 32 << 10;

#[kernel]
pub fn count_digits<K: Scalar>(
    space: &Space,
    keys: &[K],
    counts: &mut [u32],
    byte: u32,
    #[tile] seen: &mut [u32; DIGITS],
) {
    count_block(space, keys, byte, seen, |_, _| {});
    for (digit, count) in seen.iter().enumerate() {
        counts[slot(space, digit)] = *count;
    }
}

/// Calls `put` with the old and the new position of each key of this block.
#[portable]
fn place_block<K: Scalar>(
    space: &Space,
    keys: &[K],
    starts: &[u32],
    byte: u32,
    next: &mut [u32; DIGITS],
    mut put: impl FnMut(usize, usize),
) {
    let first = space.tile_x * BLOCK;
    for (digit, position) in next.iter_mut().enumerate() {
        let (start, end) = destination_range(space, keys, starts, digit);
        *position = start;
        // Fetching a digit's cache lines together, by writing to each, is faster than missing them
        // one by one.
        for to in (start..end).step_by(16) {
            put(first, to as usize);
        }
    }
    count_block(space, keys, byte, next, |from, to| put(from, to as usize));
}

/// Adds one to the counter of each key's digit, and calls `counted` with the key's position and the
/// old count.
#[portable]
fn count_block<K: Scalar>(
    space: &Space,
    keys: &[K],
    byte: u32,
    counters: &mut [u32; DIGITS],
    mut counted: impl FnMut(usize, u32),
) {
    // Working on a group at a time keeps loads from waiting for the addresses of earlier stores.
    const GROUP: usize = 4;
    let digit = |i: usize| keys[i].sort_digit(byte) as usize;
    let mut count = |digit: usize| {
        let old = counters[digit];
        counters[digit] = old + 1;
        old
    };
    let mut first = space.tile_x * BLOCK;
    let end = keys.len().min(first + BLOCK);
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
pub fn move_keys<K: Scalar>(
    space: &Space,
    keys: &[K],
    starts: &[u32],
    sorted: &mut [K],
    byte: u32,
    #[tile] next: &mut [u32; DIGITS],
) {
    place_block(space, keys, starts, byte, next, |from, to| {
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
    #[tile] next: &mut [u32; DIGITS],
) {
    place_block(space, keys, starts, byte, next, |from, to| {
        sorted_keys[to] = keys[from];
        sorted_values[to] = values[from];
    });
}
