//! Solvers and simulations, each at a size where launches dominate and at one where work does.

mod gradients;
mod material;
mod molecules;

use crate::contest::Contest;
use crate::harness::{Bench, Kind};
use ambidex::Device;

pub fn run(bench: &Bench, kind: Kind, device: &Device) {
    let peer = kind.pick("rayon", "CUDA");
    let mut contest = Contest::new(bench, kind, device, "simulations", peer);
    if device.supports(ambidex::Feature::F64) {
        gradients::rows(&mut contest);
    }
    material::rows(&mut contest);
    molecules::rows(&mut contest);
    contest.summarise();

    if kind == Kind::Cpu {
        let mut contest = Contest::new(bench, kind, device, "python", "Taichi or Warp");
        material::rows_against_python(&mut contest);
        contest.summarise();
    }
}

/// The numbers of tasks that a rayon peer may cut each of its loops into.
fn task_counts() -> Vec<usize> {
    let threads = rayon::current_num_threads();
    let mut counts = vec![threads.div_ceil(4), threads, 4 * threads];
    counts.dedup();
    counts
}
