//! Times whole programs beside Halide, ISPC, rayon and CUDA. `benches/README.md` gives the method.

mod contest;
mod cuda;
#[path = "../suite/harness/mod.rs"]
#[allow(dead_code, unused_imports, unused_macros)]
mod harness;
mod pipelines;
mod simulations;
mod small_steps;
mod sorts;
mod stencils;

use harness::{Bench, Result};

fn main() -> std::process::ExitCode {
    harness::main(run)
}

fn run(bench: &Bench) -> Result<()> {
    for (kind, device) in bench.devices() {
        rayon::scope(|_| {
            pipelines::run(bench, kind, device);
            stencils::run(bench, kind, device);
            simulations::run(bench, kind, device);
        });
        // From outside the pool, as a program's own loop is.
        small_steps::run(bench, kind, device);
    }
    rayon::scope(|_| sorts::run(bench));
    Ok(())
}
