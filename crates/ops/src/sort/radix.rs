//! A radix sort, from the lowest byte up. Each pass counts the digits of each block of keys, scans
//! the counts to find where each block's keys go, and moves them there.

use super::{serial, tiles};
use crate::scan::Scanner;
use crate::{CELLS, Scalar, runs_on_cpu};
use ambidex::{Buffer, Device, Element, Grid, Result, Space, View, ViewMut, portable};

/// Sorts stably by the lowest `bytes` of each key.
pub fn sort<K: Scalar, V: Element>(
    keys: ViewMut<K>,
    values: Option<ViewMut<V>>,
    bytes: u32,
) -> Result<()> {
    let device = &keys.device().clone();
    let mut destinations = Destinations::new(device, keys.len())?;
    let mut keys = Alternating::new(keys)?;
    let mut values = values.map(Alternating::new).transpose()?;
    for byte in 0..bytes {
        let (from, mut to) = keys.next_pass();
        destinations.count(from, byte)?;
        let Destinations { grid, starts, .. } = &destinations;
        if let Some((values, mut moved)) = values.as_mut().map(Alternating::next_pass) {
            let run = if runs_on_cpu(device) {
                serial::move_pairs::run::<K, V>
            } else {
                tiles::move_pairs::run::<K, V>
            };
            run(
                device, grid, &from, &values, starts, &mut to, &mut moved, byte,
            )?;
        } else {
            let run = if runs_on_cpu(device) {
                serial::move_keys::run::<K>
            } else {
                tiles::move_keys::run::<K>
            };
            run(device, grid, &from, starts, &mut to, byte)?;
        }
    }
    keys.finish()
        .and(values.map_or(Ok(()), Alternating::finish))
}

/// The caller's elements and a spare buffer, which alternate as the source of a pass.
struct Alternating<'a, T> {
    own: ViewMut<'a, T>,
    spare: Buffer<T>,
    in_spare: bool,
}

impl<'a, T: Element> Alternating<'a, T> {
    fn new(own: ViewMut<'a, T>) -> Result<Self> {
        // SAFETY: the first pass moves an element to each position of it.
        let spare = unsafe { own.device().uninitialised(own.len())? };
        Ok(Self {
            spare,
            own,
            in_spare: false,
        })
    }

    /// Where the next pass reads, and where it writes.
    fn next_pass(&mut self) -> (View<'_, T>, ViewMut<'_, T>) {
        self.in_spare = !self.in_spare;
        match self.in_spare {
            true => (self.own.slice(..), self.spare.slice_mut(..)),
            false => (self.spare.slice(..), self.own.slice_mut(..)),
        }
    }

    fn finish(mut self) -> Result<()> {
        if self.in_spare {
            self.own.copy_from(&self.spare)
        } else {
            Ok(())
        }
    }
}

pub const DIGITS: usize = 256;

/// Where a pass moves the keys. Both buffers have an element for each block of digit 0, then for
/// each block of digit 1, and so on.
struct Destinations {
    grid: Grid,
    counts: Buffer<u32>,
    starts: Buffer<u32>,
    scanner: Scanner<u32>,
}

impl Destinations {
    fn new(device: &Device, len: usize) -> Result<Self> {
        let (block_len, cells) = if runs_on_cpu(device) {
            (serial::BLOCK, 1)
        } else {
            (tiles::BLOCK, CELLS)
        };
        let blocks = len.div_ceil(block_len);
        // SAFETY: each tile of `count_digits` writes its count of every digit.
        let counts = unsafe { device.uninitialised(DIGITS * blocks)? };
        // SAFETY: the scan of the counts writes each element.
        let starts = unsafe { device.uninitialised(DIGITS * blocks)? };
        let scanner = Scanner::new(device, DIGITS * blocks)?;
        Ok(Self {
            grid: Grid::new(blocks * cells).tile(cells),
            counts,
            starts,
            scanner,
        })
    }

    fn count<K: Scalar>(&mut self, keys: View<K>, byte: u32) -> Result<()> {
        let run = if runs_on_cpu(keys.device()) {
            serial::count_digits::run::<K>
        } else {
            tiles::count_digits::run::<K>
        };
        run(keys.device(), &self.grid, &keys, &mut self.counts, byte)?;
        self.scanner
            .scan::<u32, false>(self.counts.slice(..), self.starts.slice_mut(..))
    }
}

/// Where this block's count or start of a digit is, in the buffers of [`Destinations`].
#[portable]
pub fn slot(space: &Space, digit: usize) -> usize {
    digit * (space.size_x / space.tile_size_x) + space.tile_x
}

/// Where this block's keys with one digit start and end, once they have moved.
#[portable]
pub fn destination_range<K: Scalar>(
    space: &Space,
    keys: &[K],
    starts: &[u32],
    digit: usize,
) -> (u32, u32) {
    let slot = slot(space, digit);
    let end = if slot + 1 < starts.len() {
        starts[slot + 1]
    } else {
        keys.len() as u32
    };
    (starts[slot], end)
}
