//! Water in a unit cube, by the material point method with moving least squares.
//!
//! In each step the particles give their mass and momentum to the 27 nearest nodes of a grid, the
//! nodes feel gravity and the walls, and the particles take their velocities back.

use ambidex::glam::{Mat3, UVec3, Vec3, Vec4};
use ambidex::{Result, Total, prelude::*};

const STIFFNESS: f32 = 400.0;
const GRAVITY: f32 = 9.8;
/// The nodes at each side of the grid that are wall.
pub const WALL: u32 = 3;

/// Its mass is one.
#[portable]
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Particle {
    pub position: Vec3,
    pub velocity: Vec3,
    /// The gradient of the velocity around it.
    pub affine: Mat3,
    /// As a share of its volume at rest.
    pub volume: f32,
}

/// The grid has `side` nodes along each axis.
#[portable]
#[derive(Clone, Copy)]
pub struct Tank {
    pub side: u32,
}

#[portable]
impl Tank {
    /// Sound crosses a fifth of a cell in this time.
    pub fn time_step(self) -> f32 {
        0.01 / self.side as f32
    }

    pub fn index(self, node: UVec3) -> usize {
        ((node.z * self.side + node.y) * self.side + node.x) as usize
    }

    /// The lowest of the nodes that a particle touches.
    pub fn first_node(self, position: Vec3) -> UVec3 {
        (position * self.side as f32 - 0.5).as_uvec3()
    }

    /// Calls `visit` with each node near a position, its weight, and its offset in cells.
    fn around(self, position: Vec3, mut visit: impl FnMut(UVec3, f32, Vec3)) {
        let first = self.first_node(position);
        let at = position * self.side as f32 - first.as_vec3();
        let weights = [
            0.5 * (1.5 - at) * (1.5 - at),
            0.75 - (at - 1.0) * (at - 1.0),
            0.5 * (at - 0.5) * (at - 0.5),
        ];
        for z in 0..3 {
            for y in 0..3 {
                for x in 0..3 {
                    let step = UVec3::new(x as u32, y as u32, z as u32);
                    let weight = weights[x].x * weights[y].y * weights[z].z;
                    visit(first + step, weight, step.as_vec3() - at);
                }
            }
        }
    }

    /// Calls `add` with each node and its share of the particle's momentum and mass.
    pub fn spread(self, particle: &Particle, mut add: impl FnMut(UVec3, Vec4)) {
        let side = self.side as f32;
        let push = 4.0 * STIFFNESS * self.time_step() * side * (1.0 - particle.volume);
        let affine = particle.affine * (1.0 / side) + Mat3::from_diagonal(Vec3::splat(push));
        self.around(particle.position, |node, weight, offset| {
            add(
                node,
                weight * (particle.velocity + affine * offset).extend(1.0),
            );
        });
    }

    /// From a node's momentum and mass to its velocity.
    pub fn accelerate(self, node: UVec3, sums: Vec4) -> Vec4 {
        if sums.w <= 0.0 {
            return Vec4::ZERO;
        }
        let free = sums.truncate() / sums.w - Vec3::Y * GRAVITY * self.time_step();
        let is_low = node.cmplt(UVec3::splat(WALL));
        let is_high = node.cmpgt(UVec3::splat(self.side - WALL));
        let stops = (is_low & free.cmplt(Vec3::ZERO)) | (is_high & free.cmpgt(Vec3::ZERO));
        Vec3::select(stops, Vec3::ZERO, free).extend(sums.w)
    }

    /// Gives a particle the velocity of the nodes around it, and moves it.
    pub fn carry(self, particle: &mut Particle, grid: &[Vec4]) {
        let mut velocity = Vec3::ZERO;
        let mut moments = Mat3::ZERO;
        self.around(particle.position, |node, weight, offset| {
            let share = weight * grid[self.index(node)].truncate();
            velocity += share;
            moments += Mat3::from_cols(share * offset.x, share * offset.y, share * offset.z);
        });
        let cell = 1.0 / self.side as f32;
        let affine = moments * (4.0 * self.side as f32);
        let divergence = affine.x_axis.x + affine.y_axis.y + affine.z_axis.z;
        let moved = particle.position + velocity * self.time_step();
        *particle = Particle {
            position: moved.clamp(Vec3::splat(cell), Vec3::splat(1.0 - 2.0 * cell)),
            velocity,
            affine,
            volume: particle.volume * (1.0 + divergence * self.time_step()),
        };
    }
}

#[kernel]
fn particles_to_grid(_: &Space, particle: &Particle, grid: &[Total<Vec4>], tank: Tank) {
    tank.spread(particle, |node, share| grid[tank.index(node)].add(share));
}

#[kernel]
fn update_grid(space: &Space, node: &mut Vec4, tank: Tank) {
    let place = UVec3::new(space.x as u32, space.y as u32, space.z as u32);
    *node = tank.accelerate(place, *node);
}

#[kernel]
fn grid_to_particles(_: &Space, particle: &mut Particle, grid: &[Vec4], tank: Tank) {
    tank.carry(particle, grid);
}

impl Tank {
    pub fn nodes(self) -> usize {
        (self.side as usize).pow(3)
    }

    /// A column of water at rest in one corner, with eight particles in each of its cells.
    pub fn column(self) -> Vec<Particle> {
        let cells = UVec3::new(2, 4, 3) * self.side / 8;
        let mut random = fastrand::Rng::with_seed(1);
        let particle = |i: u32| {
            let cell = UVec3::new(i / 8, i / 8 / cells.x, i / 8 / cells.x / cells.y) % cells;
            let eighth = UVec3::new(i, i / 2, i / 4) % 2;
            let jitter = Vec3::new(random.f32(), random.f32(), random.f32());
            let place = (cell + WALL).as_vec3() + 0.5 * (eighth.as_vec3() + jitter);
            Particle {
                position: place / self.side as f32,
                velocity: Vec3::ZERO,
                affine: Mat3::ZERO,
                volume: 1.0,
            }
        };
        (0..8 * cells.element_product()).map(particle).collect()
    }

    pub fn step(
        self,
        flow: &Device,
        particles: &mut Buffer<Particle>,
        grid: &mut Buffer<Vec4>,
    ) -> Result<()> {
        grid.fill(Vec4::ZERO)?;
        particles_to_grid::run(flow, particles.len(), particles, grid, self)?;
        update_grid::run(flow, [self.side as usize; 3], grid, self)?;
        grid_to_particles::run(flow, particles.len(), particles, grid, self)
    }
}
