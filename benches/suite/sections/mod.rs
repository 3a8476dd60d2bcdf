//! The tables, in the order in which they run.

mod abstraction;
mod arrays;
mod cpu;
mod flows;
mod gpu;
mod ops;
mod textures;
mod tiles;
mod totals;

use crate::harness::{Bench, Result};

pub fn run(bench: &Bench) -> Result<()> {
    // Compile times come first, while nothing is cached.
    cpu::compile_times(bench);
    cpu::small_launches(bench);
    cpu::kernels(bench)?;
    cpu::scaling(bench);
    if let Some(device) = &bench.gpu {
        gpu::run(bench, device)?;
    }
    for (kind, device) in bench.devices() {
        rayon::scope(|_| {
            abstraction::run(bench, kind, device);
            arrays::run(bench, kind, device);
            textures::run(bench, kind, device);
            tiles::run(bench, kind, device);
            totals::run(bench, kind, device);
            flows::run(bench, kind, device);
            ops::run(bench, kind, device);
        });
    }
    Ok(())
}
