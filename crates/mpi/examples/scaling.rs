//! Times a compute-bound kernel on a grid of fixed size, with a halo exchange before each step.
//!
//! `RAYON_NUM_THREADS=1 mpirun -n 16 target/release/examples/scaling`

use ambidex::prelude::*;
use ambidex_mpi::{Edges, all_reduce, exchange_halos, mpi::traits::*};
use std::time::Instant;

const SIDE: usize = 1024;
const STEPS: u32 = 20;

/// Mixes each point with the rows above and below, and then iterates a chaotic map.
#[kernel]
fn react(space: &Space, state: &[f32], next: &mut f32, first_row: usize) {
    let at = (space.y - first_row + 1) * SIDE + space.x;
    let (u, v) = space.uv();
    let mut x = 0.2 * (state[at - SIDE] + state[at] + state[at + SIDE] + u + v);
    for _ in 0..500 {
        x = 3.9 * x * (1.0 - x);
    }
    *next = x;
}

fn main() {
    ambidex_mpi::run(|world| {
        let device = ambidex_mpi::device(world)?;
        let rows = ambidex_mpi::part(world, SIDE);
        let own = SIDE..SIDE * (rows.len() + 1);
        let mut state = device.zeros::<f32>(own.end + SIDE)?;
        let mut next = device.zeros(own.end + SIDE)?;
        let grid = Grid::new([SIDE, SIDE]).part(rows.clone());
        let mut rounds = Vec::new();
        for _ in 0..5 {
            world.barrier();
            let start = Instant::now();
            let mut in_kernel = 0.0;
            for _ in 0..STEPS {
                exchange_halos(world, &mut state, SIDE, Edges::Periodic)?;
                let launch = Instant::now();
                react::run(
                    &device,
                    &grid,
                    &state,
                    &mut next.slice_mut(own.clone()),
                    rows.start,
                )?;
                device.sync()?;
                in_kernel += launch.elapsed().as_secs_f64();
                std::mem::swap(&mut state, &mut next);
            }
            let whole = all_reduce(world, start.elapsed().as_secs_f64(), f64::max);
            rounds.push([
                whole,
                all_reduce(world, in_kernel, f64::min),
                all_reduce(world, in_kernel, f64::max),
            ]);
        }
        let bits = state
            .slice(own)
            .to_vec()?
            .iter()
            .map(|x| u64::from(x.to_bits()))
            .sum();
        let checksum = all_reduce(world, bits, u64::wrapping_add);
        if world.rank() == 0 {
            rounds.sort_by(|a, b| a[0].total_cmp(&b[0]));
            let [step, quickest, slowest] =
                rounds[2].map(|seconds| 1e3 * seconds / f64::from(STEPS));
            print!(
                "{:>2} ranks on {device}: {step:.3} ms a step, ",
                world.size()
            );
            println!("{quickest:.3} to {slowest:.3} of them in the kernel, checksum {checksum:x}");
        }
        Ok(())
    });
}
