//! Times Ambidex beside rayon, ISPC, CUDA and CubeCL. `benches/README.md` gives the method.

mod cases;
mod harness;
mod kernels;
#[path = "../../examples/path_tracer/scene.rs"]
#[allow(dead_code)]
mod scene;
mod sections;

use harness::{Bench, Options, Result, native};
use std::process::ExitCode;

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode> {
    let Some(options) = Options::parse(std::env::args().skip(1))? else {
        return Ok(ExitCode::SUCCESS);
    };
    if let Some(cargo) = std::env::var_os("CARGO").filter(|_| options.rebuild) {
        return native::rebuild_and_run(&cargo, options.only_avx2());
    }
    let bench = Bench::new(options)?;
    sections::run(&bench)?;
    bench.finish()
}
