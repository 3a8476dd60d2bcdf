//! Ten steps of molecular dynamics: a Lennard-Jones crystal that melts, in a periodic cube.

mod dynamics;
mod on_rayon;

use super::task_counts;
use crate::contest::{Contest, Variant};
use crate::cuda::{self, OnCuda};
use crate::harness::check::{Lane, Tolerance};
use crate::harness::peers::Launch;
use crate::harness::{Bench, Kind};
use ambidex::Device;
use ambidex::glam::{UVec3, Vec3};
use dynamics::{CUTOFF, Cube, Dynamics};
use on_rayon::OnRayon;
use std::cell::LazyCell;

const STEPS: usize = 10;

/// The atoms at the start, in the order of their cells, as every step leaves them.
struct Crystal {
    cube: Cube,
    positions: Vec<Vec3>,
    velocities: Vec<Vec3>,
}

impl Crystal {
    /// Face-centred cubic, with `repeats` times four atoms along each side.
    fn new(repeats: u32) -> Self {
        const DENSITY: f32 = 0.8442;
        const SITES: [Vec3; 4] = [
            Vec3::new(0.25, 0.25, 0.25),
            Vec3::new(0.75, 0.75, 0.25),
            Vec3::new(0.75, 0.25, 0.75),
            Vec3::new(0.25, 0.75, 0.75),
        ];
        let spacing = (4.0 / DENSITY).cbrt();
        let length = spacing * repeats as f32;
        let cube = Cube {
            length,
            cells: (length / CUTOFF) as i32,
        };
        let mut random = fastrand::Rng::with_seed(1);
        let mut noise = || Vec3::new(random.f32(), random.f32(), random.f32()) - 0.5;
        let position = |i: u32| {
            let unit = UVec3::new(i / 4, i / 4 / repeats, i / 4 / repeats / repeats) % repeats;
            spacing * (unit.as_vec3() + SITES[i as usize % 4]) + 0.15 * noise()
        };
        let mut positions: Vec<_> = (0..4 * repeats.pow(3)).map(position).collect();
        positions.sort_by_key(|&position| cube.key(position));
        // A temperature of 1.44.
        let velocities = positions.iter().map(|_| 4.157 * noise()).collect();
        Self {
            cube,
            positions,
            velocities,
        }
    }
}

pub fn rows(contest: &mut Contest) {
    let Contest { bench, kind, .. } = *contest;
    // These have 4,000 and 256,000 atoms.
    for (name, repeats) in [("md_small", 10), ("md_large", 40)] {
        let start = LazyCell::new(|| Crystal::new(repeats));
        // Rounding may put a pair on the other side of the cutoff, where the force jumps.
        let tolerance = Tolerance::approximate(Lane::F32, 2e-3);
        let program = |device: &Device| Dynamics::new(device, &start);
        contest.row(name, tolerance, program, || match kind {
            Kind::Cpu => by_rayon(&start),
            Kind::Gpu => by_cuda(bench, &start),
        });
    }
}

/// A run's result: each atom's velocity, in the order of the start.
fn by_atom(atoms: impl ExactSizeIterator<Item = (u32, Vec3)>) -> Vec<u8> {
    let mut velocities = vec![Vec3::NAN; atoms.len()];
    atoms.for_each(|(id, velocity)| velocities[id as usize] = velocity);
    crate::contest::bytes_of(&velocities)
}

fn by_rayon(start: &Crystal) -> Vec<Variant<'_>> {
    let variant = |tasks| {
        let make = move || Ok(OnRayon::new(start, tasks));
        Variant::new(&format!("a stable sort: {tasks} tasks"), make)
    };
    task_counts().into_iter().map(variant).collect()
}

fn by_cuda<'a>(bench: &Bench, start: &'a Crystal) -> Vec<Variant<'a>> {
    let atoms = start.positions.len();
    let launch = Launch {
        size: [atoms as i32, start.cube.cells, 1],
        values: [STEPS as f32, start.cube.length, 0.0, 0.0],
        ..Launch::default()
    };
    cuda::variants(
        bench,
        "md",
        &[("a counting sort", "cells")],
        move |choice| {
            let positions = bytemuck::cast_slice(&start.positions);
            let velocities = bytemuck::cast_slice(&start.velocities);
            let work = vec![0; 72 * atoms + 8 * (start.cube.cell_count() + 1)];
            OnCuda::new(
                choice,
                launch,
                &[positions, velocities, velocities, &work],
                2,
            )
        },
    )
}
