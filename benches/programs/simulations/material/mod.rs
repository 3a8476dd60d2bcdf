//! Ten steps of the material point method in 3D, with the kernels of the example `mpm`.

mod on_python;
mod on_rayon;
#[path = "../../../../examples/mpm/water.rs"]
mod water;

use super::task_counts;
use crate::contest::{Contest, Program, Variant, bytes_of};
use crate::cuda::{self, OnCuda};
use crate::harness::Bench;
use crate::harness::check::{Lane, Tolerance};
use crate::harness::peers::Launch;
use ambidex::glam::{Vec3, Vec4};
use ambidex::{Buffer, Device, Result};
use on_rayon::OnRayon;
use std::cell::LazyCell;
use water::{Particle, Tank};

const STEPS: usize = 10;

pub fn rows(contest: &mut Contest) {
    rows_against(contest, contest.kind.pick(by_rayon as Peer, by_cuda));
}

pub fn rows_against_python(contest: &mut Contest) {
    rows_against(contest, on_python::variants);
}

type Peer = for<'a> fn(&Bench, Tank, &'a [Particle]) -> Vec<Variant<'a>>;

fn rows_against(contest: &mut Contest, peer: Peer) {
    let bench = contest.bench;
    // These have 12,288 and 786,432 particles.
    for (name, side) in [("mpm_small", 32), ("mpm_large", 128)] {
        let tank = Tank { side };
        let start = LazyCell::new(|| stirred(tank.column()));
        let program = |device: &Device| {
            Ok(Water {
                tank,
                start: device.upload(&start[..])?,
                particles: device.zeros(start.len())?,
                grid: device.zeros(tank.nodes())?,
            })
        };
        let tolerance = Tolerance::approximate(Lane::F32, 2e-3);
        contest.row(name, tolerance, program, || peer(bench, tank, &start));
    }
}

/// So that ten steps give every term something to do.
fn stirred(mut particles: Vec<Particle>) -> Vec<Particle> {
    for particle in &mut particles {
        let Vec3 { x, y, z } = 12.0 * particle.position;
        particle.velocity = Vec3::new((x + y).sin(), (y + z).cos(), (z - x).sin());
    }
    particles
}

struct Water {
    tank: Tank,
    start: Buffer<Particle>,
    particles: Buffer<Particle>,
    grid: Buffer<Vec4>,
}

impl Program for Water {
    fn launch(&mut self, flow: &Device) -> Result<()> {
        self.particles.copy_from(&self.start)?;
        (0..STEPS).try_for_each(|_| self.tank.step(flow, &mut self.particles, &mut self.grid))
    }

    fn result(&self) -> Result<Vec<u8>> {
        Ok(bytes_of(&self.particles.to_vec()?))
    }
}

fn by_rayon<'a>(_: &Bench, tank: Tank, start: &'a [Particle]) -> Vec<Variant<'a>> {
    let variant = |tasks| {
        let make = move || Ok(OnRayon::new(tank, start, tasks));
        Variant::new(&format!("private boxes: {tasks} tasks"), make)
    };
    task_counts().into_iter().map(variant).collect()
}

fn by_cuda<'a>(bench: &Bench, tank: Tank, start: &'a [Particle]) -> Vec<Variant<'a>> {
    let launch = Launch {
        size: [start.len() as i32, tank.side as i32, 1],
        values: [STEPS as f32, 0.0, 0.0, 0.0],
        ..Launch::default()
    };
    let forms = [("float atomics", "floats"), ("vector atomics", "vectors")];
    cuda::variants(bench, "mpm", &forms, move |choice| {
        let start = bytemuck::cast_slice(start);
        let grid = vec![0; tank.nodes() * size_of::<Vec4>()];
        OnCuda::new(choice, launch, &[start, start, &grid, &grid], 1)
    })
}
