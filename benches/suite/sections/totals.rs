//! Totals and atomics, against `ops::sum`, rayon with private grids, and CUDA's `atomicAdd`.

use super::ops::sum_case;
use super::tiles::vectorised_sum;
use crate::cases::Scale;
use crate::harness::array::{Array, Memory};
use crate::harness::case::Case;
use crate::harness::check::{Lane, Tolerance};
use crate::harness::macros::{case, launcher};
use crate::harness::pipeline::Pipeline;
use crate::harness::report::{Table, speedup, time};
use crate::harness::shape::Shape;
use crate::harness::{Bench, Kind};
use ambidex::glam::{UVec3, Vec3, Vec4};
use ambidex::{AtomicF32, Total, prelude::*};
use bytemuck::Pod;
use parking_lot::Mutex;
use rayon::prelude::*;
use std::ops::AddAssign;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// So many neighbouring points update one counter, in a compare-exchange loop.
const COLLIDING: usize = 64;

#[kernel]
fn sum(_: &Space, x: &f32, total: &[Total<f32>]) {
    total[0].add(*x);
}

#[kernel]
fn atomic_sum(_: &Space, x: &f32, total: &[AtomicF32]) {
    total[0].fetch_add(*x, Relaxed);
}

#[portable]
fn node_at(cell: UVec3, [i, j, k]: [usize; 3], side: usize) -> usize {
    ((cell.z as usize + k) * side + cell.y as usize + j) * side + cell.x as usize + i
}

/// Shares a particle's momentum and mass among 27 nodes, as the material point method does.
#[portable]
fn spread(position: Vec3, velocity: Vec3, side: usize, mut add: impl FnMut(usize, Vec4)) {
    let cell = position.as_uvec3();
    let within = position - cell.as_vec3();
    let weights = [
        0.5 * (1.0 - within) * (1.0 - within),
        0.75 - (within - 0.5) * (within - 0.5),
        0.5 * within * within,
    ];
    for k in 0..3 {
        for j in 0..3 {
            for i in 0..3 {
                let weight = weights[k].z * weights[j].y * weights[i].x;
                let node = node_at(cell, [i, j, k], side);
                add(node, velocity.extend(1.0) * weight);
            }
        }
    }
}

#[kernel]
fn to_grid(_: &Space, position: &Vec3, velocity: &Vec3, grid: &[Total<Vec4>], side: usize) {
    spread(*position, *velocity, side, |node, share| {
        grid[node].add(share)
    });
}

#[kernel]
fn atomic_to_grid(_: &Space, position: &Vec3, velocity: &Vec3, grid: &[AtomicF32], side: usize) {
    spread(*position, *velocity, side, |node, share| {
        for axis in 0..4 {
            grid[4 * node + axis].fetch_add(share[axis], Relaxed);
        }
    });
}

/// Shares a charge among the eight corners of its cell.
#[portable]
fn share_charge(position: Vec3, charge: f64, side: usize, mut add: impl FnMut(usize, f64)) {
    let cell = position.as_uvec3();
    let within = position - cell.as_vec3();
    let weights = [1.0 - within, within];
    for k in 0..2 {
        for j in 0..2 {
            for i in 0..2 {
                let weight = weights[k].z * weights[j].y * weights[i].x;
                add(node_at(cell, [i, j, k], side), charge * f64::from(weight));
            }
        }
    }
}

#[kernel]
fn deposit(_: &Space, position: &Vec3, charge: &f64, grid: &[Total<f64>], side: usize) {
    share_charge(*position, *charge, side, |node, share| {
        grid[node].add(share)
    });
}

#[kernel]
fn saturate(space: &Space, amount: &u32, counters: &[AtomicU32]) {
    let add = |old: u32| Some(old.saturating_add(*amount));
    _ = counters[space.x / COLLIDING].fetch_update(Relaxed, Relaxed, add);
}

/// A cubic grid, and the particles that are strewn evenly over it.
#[derive(Clone, Copy)]
struct Cloud {
    side: usize,
    particles: usize,
    is_sorted: bool,
}

impl Cloud {
    fn nodes(self) -> usize {
        self.side.pow(3)
    }

    fn positions(self) -> Array<Vec3> {
        let reach = self.side as f32 - 2.001;
        let strewn = Array::random(self.particles, 1, |rng| {
            Vec3::new(rng.f32(), rng.f32(), rng.f32()) * reach
        });
        let mut positions = strewn.to_vec();
        if self.is_sorted {
            positions.par_sort_by_key(|position| node_at(position.as_uvec3(), [0; 3], self.side));
        }
        Array::from_fn(self.particles, |at| positions[at])
    }

    /// The peer: each thread clears a grid of its own, and `scatter` adds its particles to that.
    /// All threads then add those grids up. They are allocated only once.
    fn with_private_grids<T: Pod + Send + Sync + AddAssign>(
        self,
        scatter: impl Fn(usize, &mut [T]) + Sync,
    ) -> impl Fn(usize, &mut Memory) + Sync {
        const STRETCH: usize = 1 << 10;
        let threads = rayon::current_num_threads();
        let own_grid = |_| Memory::new(self.nodes() * size_of::<T>());
        let grids = Mutex::new((0..threads).map(own_grid).collect::<Vec<_>>());
        move |_, total| {
            let mut grids = grids.lock();
            grids.par_iter_mut().enumerate().for_each(|(thread, grid)| {
                let grid = grid.get_mut::<T>();
                grid.fill(T::zeroed());
                let [start, end] = [thread, thread + 1].map(|at| self.particles * at / threads);
                (start..end).for_each(|particle| scatter(particle, grid));
            });
            let grids = &grids[..];
            let stretches = total.get_mut::<T>().par_chunks_mut(STRETCH).enumerate();
            stretches.for_each(|(stretch, total)| {
                for grid in grids {
                    let own = &grid.get::<T>()[stretch * STRETCH..];
                    total.iter_mut().zip(own).for_each(|(a, b)| *a += *b);
                }
            });
        }
    }
}

fn total_sum_case(n: usize, is_atomic: bool) -> Case {
    let x = Array::uniform(n, 1, 0.0, 1.0);
    let total = Array::<f32>::zeros(1);
    let shape = Shape::new([n]);
    let tolerance = Tolerance::approximate(Lane::F32, 1e-5);
    let terms = x.clone();
    let plain = move |_, total: &mut Memory| {
        total.get_mut()[0] = terms.par_chunks(1 << 14).map(vectorised_sum).sum::<f32>();
    };
    if is_atomic {
        case!(atomic_sum(each x => total), shape, tolerance, plain: plain)
    } else {
        case!(sum(each x => total), shape, tolerance, plain: plain)
    }
}

fn to_grid_case(cloud: Cloud, is_atomic: bool) -> Case {
    let side = cloud.side;
    let positions = cloud.positions();
    let velocities = Array::random(cloud.particles, 2, |rng| {
        Vec3::new(rng.f32(), rng.f32(), rng.f32()) - 0.5
    });
    let particles = (positions.clone(), velocities.clone());
    let plain = cloud.with_private_grids(move |at, grid: &mut [Vec4]| {
        let (positions, velocities) = &particles;
        let add = |node, share| grid[node] += share;
        spread(positions[at], velocities[at], side, add);
    });
    let shape = Shape::new([cloud.particles]);
    let tolerance = Tolerance::approximate(Lane::F32, 1e-4);
    if is_atomic {
        let grid = Array::<f32>::zeros(4 * cloud.nodes());
        case!(
            atomic_to_grid(each positions, each velocities => grid, side),
            shape, tolerance, plain: plain
        )
    } else {
        let grid = Array::<Vec4>::zeros(cloud.nodes());
        case!(
            to_grid(each positions, each velocities => grid, side),
            shape, tolerance, plain: plain
        )
    }
}

fn deposit_case(cloud: Cloud) -> Case {
    let side = cloud.side;
    let positions = cloud.positions();
    let charges = Array::random(cloud.particles, 2, |rng| rng.f64());
    let grid = Array::<f64>::zeros(cloud.nodes());
    let particles = (positions.clone(), charges.clone());
    let plain = cloud.with_private_grids(move |at, grid: &mut [f64]| {
        let (positions, charges) = &particles;
        let add = |node, share| grid[node] += share;
        share_charge(positions[at], charges[at], side, add);
    });
    case!(
        deposit(each positions, each charges => grid, side),
        Shape::new([cloud.particles]),
        Tolerance::approximate(Lane::F64, 1e-12),
        plain: plain
    )
}

fn saturate_case(n: usize) -> Case {
    let amounts = Array::random(n, 1, |rng| rng.u32(1..16));
    let counters = Array::<u32>::zeros(n / COLLIDING);
    case!(
        saturate(each amounts => counters),
        Shape::new([n]),
        Tolerance::EXACT,
        plain: move |_, counters: &mut Memory| {
            let counters = counters.get_mut::<u32>();
            // SAFETY: an `AtomicU32` has the layout of a `u32`, and the borrow is exclusive.
            let counters = unsafe { &*(counters as *mut [u32] as *const [AtomicU32]) };
            let points = amounts.par_iter().enumerate();
            points.for_each(|(x, amount)| saturate(&Space::cpu_x(x, n), amount, counters));
        }
    )
}

pub fn run(bench: &Bench, kind: Kind, device: &Device) {
    let title = format!("{} totals", kind.title());
    let table = Table::new(bench, &title, &["Work", "Ambidex", "Peer", "Time", "ratio"]);
    let is_software = kind == Kind::Gpu && Scale::gpu(bench).bytes < 16 << 20;
    let shrinkage: usize = if is_software { 4 } else { 1 };
    let fewer = |log_points: u32| (1 << log_points) / shrinkage.pow(3);

    for (name, is_atomic) in [("sum", false), ("atomic_sum", true)] {
        bench.row(&format!("{}/totals/{name}", kind.id()), |row| {
            let cases = [total_sum_case(fewer(26), is_atomic), sum_case(fewer(26))];
            let [ours, peer] = row.race(cases.each_ref().map(|case| case.on(kind, device)))?;
            let peer_name = "`ops::sum_into`".into();
            table.row(
                name,
                &[time(ours), peer_name, time(peer), speedup(ours, peer)],
            );
            Ok(())
        });
    }

    let race = |name: &str, kernel, peer_names: [&str; 2], make: &dyn Fn() -> Case| {
        bench.row(&format!("{}/totals/{name}", kind.id()), |row| {
            let case = make();
            let peer = match kind {
                Kind::Cpu => Some(Ok(case.rayon_in(rayon::current_num_threads()))),
                Kind::Gpu => {
                    let pipeline = Pipeline::new(case.step(kernel), &[]);
                    case.gpu_peer(bench, bench.peers.cuda, &pipeline)
                }
            };
            let [ours, peer] = row.race([case.on(kind, device), peer])?;
            let peer_name = kind.pick(peer_names[0], peer_names[1]).into();
            table.row(
                name,
                &[time(ours), peer_name, time(peer), speedup(ours, peer)],
            );
            Ok(())
        });
    };
    for (order, is_sorted) in [("sorted", true), ("random", false)] {
        let cloud = |side: usize, log_particles| Cloud {
            side: side / shrinkage,
            particles: fewer(log_particles),
            is_sorted,
        };
        let (small, large) = (cloud(64, 21), cloud(128, 22));
        let scatter = |name: &str, kernel, cloud: Cloud, make: fn(Cloud) -> Case| {
            let name = format!("{name}/{}/{order}", cloud.side);
            let peer_names = ["rayon, private grids", "CUDA, `atomicAdd`"];
            race(&name, kernel, peer_names, &|| make(cloud));
        };
        scatter("to_grid", "to_grid", small, |it| to_grid_case(it, false));
        scatter("to_grid", "to_grid", large, |it| to_grid_case(it, false));
        scatter("atomic_to_grid", "to_grid", small, |it| {
            to_grid_case(it, true)
        });
        scatter("deposit", "deposit", small, deposit_case);
    }
    let peer_names = ["rayon, the same loop", "CUDA, the same loop"];
    race("saturate", "saturate", peer_names, &|| {
        saturate_case(fewer(22))
    });
}
