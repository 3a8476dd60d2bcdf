//! `ops::sort_pairs` of keys that are nearly in order, as those of cell lists are, against rayon.

use crate::contest::{Contest, Program, Runner, Variant, bytes_of};
use crate::harness::array::Array;
use crate::harness::check::Tolerance;
use crate::harness::{self, Bench, Kind};
use ambidex::{Buffer, Device, Result, ops};
use rayon::prelude::*;
use std::cell::LazyCell;

type Pair = [u32; 2];

/// Each cell has 14 atoms, and `percent` of them have gone to a cell next to theirs.
fn cell_keys(len: usize, percent: u32) -> Array<Pair> {
    let cells = len as u32 / 14 + 1;
    let side = (cells as f32).cbrt() as u32;
    let moves = Array::random(len, 1, |random| {
        let stride = side.pow(random.u32(..3));
        let step = [stride, cells - stride][random.usize(..2)];
        if random.u32(..100) < percent { step } else { 0 }
    });
    let moves = &moves[..];
    Array::from_fn(len, |i| [(i as u32 / 14 + moves[i]) % cells, i as u32])
}

pub fn run(bench: &Bench) {
    let mut contest = Contest::new(bench, Kind::Cpu, &bench.cpu, "sorts", "rayon");
    for len in [4_000, 30_000, 256_000, 4_000_000] {
        for percent in [0, 1, 10] {
            let pairs = LazyCell::new(|| cell_keys(len, percent));
            let name = format!("{len}_keys_{percent}%_moved");
            let program = |device: &Device| Sort::new(device, &pairs);
            contest.row(&name, Tolerance::EXACT, program, || by_rayon(&pairs));
        }
    }
    contest.summarise();
}

/// Each holds the keys and then the values. Every run starts with a copy, as rayon's does.
struct Sort {
    start: Buffer<u32>,
    sorted: Buffer<u32>,
}

fn keys_then_values(pairs: &[Pair]) -> Vec<u32> {
    let column = |at: usize| pairs.iter().map(move |pair| pair[at]);
    column(0).chain(column(1)).collect()
}

impl Sort {
    fn new(device: &Device, pairs: &[Pair]) -> Result<Self> {
        let start = device.upload(&keys_then_values(pairs))?;
        let sorted = device.zeros(start.len())?;
        Ok(Self { start, sorted })
    }
}

impl Program for Sort {
    fn launch(&mut self, flow: &Device) -> Result<()> {
        self.sorted.copy_from(&self.start)?;
        let (mut keys, mut values) = self.sorted.split_at_mut(self.start.len() / 2);
        ops::sort_pairs(flow, &mut keys, &mut values)
    }

    fn result(&self) -> Result<Vec<u8>> {
        Ok(bytes_of(&self.sorted.to_vec()?))
    }
}

struct OnRayon<'a> {
    start: &'a [Pair],
    sorted: Vec<Pair>,
    sort: fn(&mut [Pair]),
}

fn by_rayon(start: &[Pair]) -> Vec<Variant<'_>> {
    let variant = |name, sort| {
        Variant::new(name, move || {
            let sorted = start.to_vec();
            Ok(OnRayon {
                start,
                sorted,
                sort,
            })
        })
    };
    // The values rise, so sorting by both numbers keeps equal keys in order.
    let stable: fn(&mut [Pair]) = |pairs| pairs.par_sort_by_key(|pair| pair[0]);
    let unstable: fn(&mut [Pair]) = |pairs| {
        pairs.par_sort_unstable_by_key(|&[key, value]| (u64::from(key) << 32) | u64::from(value));
    };
    vec![variant("stable", stable), variant("unstable", unstable)]
}

impl Runner for OnRayon<'_> {
    fn run(&mut self) -> harness::Result<()> {
        const CHUNK: usize = 1 << 17;
        let chunks = self.sorted.par_chunks_mut(CHUNK);
        let chunks = chunks.zip(self.start.par_chunks(CHUNK));
        chunks.for_each(|(to, from)| to.copy_from_slice(from));
        (self.sort)(&mut self.sorted);
        Ok(())
    }

    fn result(&self) -> harness::Result<Vec<u8>> {
        Ok(bytes_of(&keys_then_values(&self.sorted)))
    }
}
