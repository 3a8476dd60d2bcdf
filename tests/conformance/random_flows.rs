//! Random flows against the same launches one by one.

use crate::{common::*, random_words};
use ambidex::{Result, Total, View, ViewMut, prelude::*};
use fastrand::Rng;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const LEN: usize = 48;
const BUFFERS: usize = 5;

#[kernel]
fn mix(space: &Space, a: &u32, b: &u32, y: &mut u32, k: u32) {
    *y = a.wrapping_mul(k) ^ b.rotate_left(5) ^ space.y as u32;
}

#[kernel]
fn accumulate(_: &Space, a: &u32, y: &mut u32) {
    if *a % 3 != 1 {
        *y = y.wrapping_add(*a);
    }
}

#[kernel]
fn neighbours(space: &Space, a: &[u32], y: &mut u32) {
    *y = a[space.index()].wrapping_sub(a[(space.index() + 1) % a.len()]);
}

#[kernel]
fn reverse(space: &Space, a: &u32, y: &mut [u32]) {
    y[y.len() - 1 - space.index()] = *a;
}

#[kernel]
fn tally(_: &Space, a: &u32, bins: &[AtomicU32]) {
    bins[*a as usize % bins.len()].fetch_add(*a, Relaxed);
}

#[kernel]
fn add_up(_: &Space, a: &u32, total: &[Total<u32>]) {
    total[0].add(*a);
}

#[kernel]
fn spread(space: &Space, a: &u32, y: &mut u32) {
    let sum = space.tile_sum(if space.in_bounds() { *a } else { 0 });
    if space.in_bounds() {
        *y = sum;
    }
}

#[kernel]
fn fail(space: &Space, a: &u32, y: &mut u32, at: usize) {
    assert!(space.index() != at, "the planned fault");
    *y = *a;
}

/// The buffers of a program, and what it read on its way.
struct Machine<'a> {
    device: &'a Device,
    buffers: Vec<Buffer<u32>>,
    reads: Vec<Option<Vec<u32>>>,
    rng: Rng,
    /// Which grid the last launch had.
    grid: u32,
    may_fault: bool,
}

impl Machine<'_> {
    /// Every choice comes from `rng`, so two machines with one seed take the same steps.
    fn step(&mut self) -> Result<()> {
        let Self {
            device,
            buffers,
            rng,
            ..
        } = self;
        let target = rng.usize(..BUFFERS);
        match rng.u32(..20) {
            0 => self.reads.push(buffers[target].to_vec().ok()),
            1 => buffers[target].fill(rng.u32(..))?,
            2..5 => buffers[target] = device.zeros(LEN)?,
            5 => {
                let copy = buffers[rng.usize(..BUFFERS)].try_clone();
                buffers[target] = copy?;
            }
            6 => buffers[target].slice_mut(LEN / 2..).fill(rng.u32(..))?,
            _ => {
                // Launches mostly keep to a grid, so that they are fused.
                if rng.u32(..3) == 0 {
                    self.grid = rng.u32(..6);
                }
                let (grid, n) = match self.grid {
                    0 => (Grid::new([8, 6]), LEN),
                    1 | 2 => (Grid::new(LEN / 2), LEN / 2),
                    3 => (Grid::new(1), 1),
                    _ => (Grid::new(LEN), LEN),
                };
                let mut range = || {
                    let start = [0, 1, LEN / 2][rng.usize(..3)].min(LEN - n);
                    (rng.usize(..BUFFERS - 1), start..start + n)
                };
                let (a, a_range) = range();
                let (b, b_range) = range();
                let (_, y_range) = range();
                let mut y = buffers.remove(target);
                let a = buffers[a].slice(a_range);
                let b = buffers[b].slice(b_range);
                let launched = if n < LEN && rng.u32(..4) == 0 {
                    let (low, mut high) = y.split_at_mut(n);
                    let high = high.slice_mut(..n);
                    launch(device, rng, grid, low.slice(..), b, high, self.may_fault)
                } else {
                    launch(
                        device,
                        rng,
                        grid,
                        a,
                        b,
                        y.slice_mut(y_range),
                        self.may_fault,
                    )
                };
                buffers.insert(target, y);
                launched?;
            }
        }
        Ok(())
    }
}

fn launch(
    device: &Device,
    rng: &mut Rng,
    grid: Grid,
    a: View<'_, u32>,
    b: View<'_, u32>,
    mut y: ViewMut<'_, u32>,
    may_fault: bool,
) -> Result<()> {
    match rng.u32(..16) {
        0 | 1 => neighbours::run(device, grid, &a, &mut y),
        2 => reverse::run(device, grid, &a, &mut y),
        3 => tally::run(device, grid, &a, &mut y),
        4 => spread::run(device, grid.tile(32), &a, &mut y),
        5 | 6 => fail::run(
            device,
            grid,
            &a,
            &mut y,
            if may_fault { 7 % a.len() } else { LEN },
        ),
        7 => y.copy_from(&a),
        8 => add_up::run(device, grid, &a, &mut y),
        9..12 => accumulate::run(device, grid, &a, &mut y),
        _ => mix::run(device, grid, &a, &b, &mut y, rng.u32(..)),
    }
}

/// What a program reads, in its middle and at its end, with `None` for poison; and whether it
/// reported a fault.
fn run(device: &Device, seed: u64, in_flow: bool) -> Result<(Vec<Option<Vec<u32>>>, bool)> {
    let upload = |number| device.upload(&random_words(LEN, seed.wrapping_add(number)));
    let buffers = (0..BUFFERS as u64).map(upload).collect::<Result<_>>()?;
    let mut kept = Vec::new();
    let mut reads = Vec::new();
    let mut errors = Vec::new();
    let program = |device: &Device| {
        let rng = Rng::with_seed(seed);
        let may_fault = seed.is_multiple_of(2);
        let mut machine = Machine {
            device,
            buffers,
            reads: Vec::new(),
            rng,
            grid: (seed / 2 % 6) as u32,
            may_fault,
        };
        errors.extend((0..14).filter_map(|_| machine.step().err()));
        machine.buffers.truncate(3);
        (kept, reads) = (machine.buffers, machine.reads);
        Ok(())
    };
    let ended = if in_flow {
        device.flow(|flow| program(flow))
    } else {
        program(device)
    };
    errors.extend(ended.err());
    errors.extend(device.sync().err());
    errors
        .iter()
        .for_each(|error| assert_mentions(error, &["`fail`", "the planned fault"]));
    let faulted = !errors.is_empty() || reads.contains(&None);
    reads.extend(kept.iter().map(|buffer| buffer.to_vec().ok()));
    Ok((reads, faulted))
}

#[test]
fn flows_match_their_launches_one_by_one() {
    each(|device| {
        for seed in seeds(if is_gpu(device) { 12 } else { 40 }) {
            assert_eq!(
                run(device, seed, true)?,
                run(&Device::check(), seed, false)?,
                "seed {seed}"
            );
        }
        Ok(())
    });
}
