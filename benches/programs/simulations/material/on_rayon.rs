//! The same steps under rayon, with no atomics. Each task adds its particles into a box of nodes of
//! its own, and the boxes are then added up plane by plane.

use super::STEPS;
use super::water::{Particle, Tank};
use crate::contest::Runner;
use crate::harness::Result;
use crate::harness::array::Memory;
use ambidex::glam::{UVec3, Vec4};
use rayon::prelude::*;

#[derive(Clone, Default)]
struct NodeBox {
    first: UVec3,
    size: UVec3,
    sums: Vec<Vec4>,
}

impl NodeBox {
    fn collect(&mut self, tank: Tank, particles: &[Particle]) {
        let positions = particles.iter().map(|particle| particle.position);
        let start = particles[0].position;
        let (low, high) = positions.fold((start, start), |(low, high), position| {
            (low.min(position), high.max(position))
        });
        let first = tank.first_node(low);
        let size = tank.first_node(high) + 3 - first;
        (self.first, self.size) = (first, size);
        self.sums.clear();
        self.sums
            .resize(size.element_product() as usize, Vec4::ZERO);
        let sums = &mut self.sums[..];
        for particle in particles {
            tank.spread(particle, |node, share| {
                let at = node - first;
                sums[((at.z * size.y + at.y) * size.x + at.x) as usize] += share;
            });
        }
    }

    fn add_to_plane(&self, tank: Tank, z: u32, plane: &mut [Vec4]) {
        if !(self.first.z..self.first.z + self.size.z).contains(&z) {
            return;
        }
        let area = (self.size.x * self.size.y) as usize;
        let own = &self.sums[(z - self.first.z) as usize * area..][..area];
        for (y, row) in (self.first.y..).zip(own.chunks(self.size.x as usize)) {
            let nodes = &mut plane[tank.index(UVec3::new(self.first.x, y, 0))..];
            for (node, sum) in nodes.iter_mut().zip(row) {
                *node += *sum;
            }
        }
    }
}

pub struct OnRayon<'a> {
    tank: Tank,
    start: &'a [Particle],
    particles: Memory,
    grid: Memory,
    boxes: Vec<NodeBox>,
}

impl<'a> OnRayon<'a> {
    pub fn new(tank: Tank, start: &'a [Particle], tasks: usize) -> Self {
        Self {
            tank,
            start,
            particles: Memory::new(size_of_val(start)),
            grid: Memory::new(tank.nodes() * size_of::<Vec4>()),
            boxes: vec![NodeBox::default(); tasks],
        }
    }
}

impl Runner for OnRayon<'_> {
    fn run(&mut self) -> Result<()> {
        let tank = self.tank;
        let side = tank.side as usize;
        self.particles.copy_from(bytemuck::cast_slice(self.start));
        let particles = self.particles.get_mut::<Particle>();
        let grid = self.grid.get_mut::<Vec4>();
        let chunk = particles.len().div_ceil(self.boxes.len());
        for _ in 0..STEPS {
            let tasks = self.boxes.par_iter_mut().zip(particles.par_chunks(chunk));
            tasks.for_each(|(nodes, particles)| nodes.collect(tank, particles));

            let planes = grid.par_chunks_mut(side * side).zip(0..tank.side);
            planes.for_each(|(plane, z)| {
                plane.fill(Vec4::ZERO);
                for nodes in &self.boxes {
                    nodes.add_to_plane(tank, z, plane);
                }
                for (y, row) in (0..).zip(plane.chunks_mut(side)) {
                    for (x, node) in (0..).zip(row) {
                        *node = tank.accelerate(UVec3::new(x, y, z), *node);
                    }
                }
            });

            let each = particles.par_iter_mut().with_min_len(chunk);
            each.for_each(|particle| tank.carry(particle, grid));
        }
        Ok(())
    }

    fn result(&self) -> Result<Vec<u8>> {
        Ok(self.particles.get().to_vec())
    }
}
