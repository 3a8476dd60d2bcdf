//! Conjugate gradients in `f64`, for Poisson's equation in a cube whose walls are zero.

mod on_rayon;
mod solver;

use super::task_counts;
use crate::contest::{Contest, Variant};
use crate::cuda::{self, OnCuda};
use crate::harness::array::Array;
use crate::harness::check::{Lane, Tolerance};
use crate::harness::peers::Launch;
use crate::harness::{Bench, Kind};
use ambidex::Device;
use on_rayon::OnRayon;
use solver::Solver;
use std::cell::LazyCell;

/// Neither size converges sooner, so every contender takes this many.
const MOST_STEPS: usize = 100;
const STEPS_PER_TEST: usize = 10;
/// The squared length of a residual that is small enough.
const CONVERGED: f64 = 1e-20;

pub fn rows(contest: &mut Contest) {
    let Contest { bench, kind, .. } = *contest;
    for (name, side) in [("cg_small", 31usize), ("cg_large", 127)] {
        let b = LazyCell::new(|| Array::random(side.pow(3), 1, |random| random.f64()));
        let tolerance = Tolerance::approximate(Lane::F64, 1e-8);
        let program = |device: &Device| Solver::new(device, &b, side);
        contest.row(name, tolerance, program, || match kind {
            Kind::Cpu => by_rayon(&b, side),
            Kind::Gpu => by_cuda(bench, &b, side),
        });
    }
}

fn by_rayon(b: &[f64], side: usize) -> Vec<Variant<'_>> {
    let mut variants = Vec::new();
    for (form, fused) in [("fused", true), ("line by line", false)] {
        for tasks in task_counts() {
            let make = move || Ok(OnRayon::new(b, side, tasks, fused));
            variants.push(Variant::new(&format!("{form}: {tasks} tasks"), make));
        }
    }
    variants
}

fn by_cuda<'a>(bench: &Bench, b: &'a [f64], side: usize) -> Vec<Variant<'a>> {
    let launch = Launch {
        size: [side as i32; 3],
        values: [
            MOST_STEPS as f32,
            STEPS_PER_TEST as f32,
            CONVERGED as f32,
            0.0,
        ],
        ..Launch::default()
    };
    let forms = [("three kernels", "three"), ("two kernels", "two")];
    cuda::variants(bench, "cg", &forms, move |choice| {
        let b = bytemuck::cast_slice(b);
        let scalars = [0; 2 * (MOST_STEPS + 1) * size_of::<f64>()];
        OnCuda::new(choice, launch, &[b, b, b, b, b, b, &scalars], 1)
    })
}
