//! Heat spreads from the top edge of a plate whose rows are shared among ranks.
//!
//! `mpirun -n 4 target/release/examples/heat [WIDTH HEIGHT STEPS]`

use ambidex::prelude::*;
use ambidex_mpi::{Edges, all_reduce, exchange_halos, mpi::traits::Communicator};

/// `heat` holds this rank's rows, which start at `first_row`, between two halo rows.
#[kernel]
fn diffuse(space: &Space, heat: &[f32], next: &mut f32, first_row: usize) {
    let x = space.x;
    let width = space.size_x;
    let row = (space.y - first_row + 1) * width;
    let sideways = heat[row + x.saturating_sub(1)] + heat[row + (x + 1).min(width - 1)];
    let around = sideways + heat[row - width + x] + heat[row + width + x];
    *next = heat[row + x] + 0.2 * (around - 4.0 * heat[row + x]);
}

fn main() {
    let numbers: Result<Vec<usize>, _> = std::env::args()
        .skip(1)
        .map(|argument| argument.parse())
        .collect();
    let [width, height, steps] = match numbers.as_deref() {
        Ok([]) => [1000, 1001, 2000],
        Ok(&[width, height, steps]) => [width, height, steps],
        _ => {
            eprintln!("usage: heat [WIDTH HEIGHT STEPS]");
            std::process::exit(2)
        }
    };
    ambidex_mpi::run(|world| {
        let device = ambidex_mpi::device(world)?;
        let rows = ambidex_mpi::part(world, height);
        let own = width..width * (rows.len() + 1);
        let mut heat = device.zeros::<f32>(own.end + width)?;
        let mut next = device.zeros(own.end + width)?;
        if world.rank() == 0 {
            // The halo above the first row is the heater, under the middle half of the edge.
            for buffer in [&mut heat, &mut next] {
                buffer.slice_mut(width / 4..width * 3 / 4).fill(100.0)?;
            }
        }

        let grid = Grid::new([width, height]).part(rows.clone());
        for _ in 0..steps {
            exchange_halos(world, &mut heat, width, Edges::Fixed)?;
            diffuse::run(
                &device,
                &grid,
                &heat,
                &mut next.slice_mut(own.clone()),
                rows.start,
            )?;
            std::mem::swap(&mut heat, &mut next);
        }

        let heat = heat.slice(own).to_vec()?;
        let hottest = all_reduce(world, heat.iter().copied().fold(0.0, f32::max), f32::max);
        // It weighs each point's bits by its place, and is the same however the rows are shared.
        let weighed = (width * rows.start..)
            .zip(&heat)
            .map(|(at, heat)| (2 * at as u64 + 1) * heat.to_bits() as u64);
        let checksum = all_reduce(world, weighed.fold(0, u64::wrapping_add), u64::wrapping_add);
        if world.rank() == 0 {
            println!("{} ranks, the first on {device}", world.size());
            println!("after {steps} steps: hottest {hottest}, checksum {checksum:016x}");
        }
        Ok(())
    });
}
