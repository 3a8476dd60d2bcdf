//! Times Ambidex beside rayon, ISPC, CUDA and CubeCL. `benches/README.md` gives the method.

mod cases;
mod harness;
mod kernels;
#[path = "../../examples/path_tracer/scene.rs"]
#[allow(dead_code)]
mod scene;
mod sections;

fn main() -> std::process::ExitCode {
    harness::main(sections::run)
}
