//! A histogram that counts in tile memory first, so that few atomics reach the shared bins.

use ambidex::prelude::*;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const BINS: usize = 256;
/// Each cell counts this many samples, so that a tile has many to merge at once.
const PER_CELL: usize = 64;

#[kernel]
fn histogram(
    space: &Space,
    samples: &[u8],
    bins: &[AtomicU32],
    #[tile] counts: &[AtomicU32; BINS],
) {
    // Neighbouring cells read neighbouring samples.
    let first = space.tile_x * BINS * PER_CELL + space.cell_x;
    for turn in 0..PER_CELL {
        let at = first + turn * BINS;
        if at < samples.len() {
            counts[samples[at] as usize].fetch_add(1, Relaxed);
        }
    }
    space.sync();
    bins[space.cell_x].fetch_add(counts[space.cell_x].load(Relaxed), Relaxed);
}

fn main() -> ambidex::Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let samples: Vec<u8> = (0..1_000_003)
        .map(|_| (0..4).map(|_| rng.u8(..64)).sum())
        .collect();

    let device = Device::auto()?;
    let mut bins = [0u32; BINS];
    histogram::run(
        &device,
        Grid::new(samples.len().div_ceil(PER_CELL)).tile(BINS),
        &samples,
        &mut bins,
    )?;

    let mut expected = [0; BINS];
    samples
        .iter()
        .for_each(|&sample| expected[usize::from(sample)] += 1);
    assert_eq!(bins, expected);
    for (row, bins) in bins.chunks(16).enumerate() {
        let count: u32 = bins.iter().sum();
        println!(
            "{:>3}.. {count:>7} {}",
            row * 16,
            "#".repeat(count as usize / 3000)
        );
    }
    println!("Sums of four dice, counted on {device}");
    Ok(())
}
