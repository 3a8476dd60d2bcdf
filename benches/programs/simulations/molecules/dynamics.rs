//! Each step sorts the atoms by cell, and then takes the forces from the 27 cells around each.

use super::{Crystal, STEPS, by_atom};
use crate::contest::Program;
use ambidex::glam::{IVec3, Vec3};
use ambidex::{Result, ops, prelude::*};

pub const CUTOFF: f32 = 2.5;
pub const TIME_STEP: f32 = 0.005;

/// It has `cells` along each side, none narrower than the cutoff.
#[portable]
#[derive(Clone, Copy)]
pub struct Cube {
    pub length: f32,
    pub cells: i32,
}

#[portable]
impl Cube {
    pub fn cell_count(self) -> usize {
        (self.cells * self.cells * self.cells) as usize
    }

    fn cell(self, position: Vec3) -> IVec3 {
        let cell = (position * (self.cells as f32 / self.length)).as_ivec3();
        cell.min(IVec3::splat(self.cells - 1))
    }

    fn index(self, cell: IVec3) -> usize {
        ((cell.z * self.cells + cell.y) * self.cells + cell.x) as usize
    }

    pub fn key(self, position: Vec3) -> u32 {
        self.index(self.cell(position)) as u32
    }

    pub fn wrap(self, position: Vec3) -> Vec3 {
        position - self.length * (position / self.length).floor()
    }

    /// The atoms of cell `c` are those from `starts[c]` to `starts[c + 1]`.
    pub fn force_on(self, atom: usize, positions: &[Vec3], starts: &[u32]) -> Vec3 {
        let own = positions[atom];
        let home = self.cell(own);
        let mut force = Vec3::ZERO;
        for dz in -1..=1 {
            for dy in -1..=1 {
                for dx in -1..=1 {
                    let near = home + IVec3::new(dx, dy, dz);
                    let cell = (near + self.cells) % self.cells;
                    let image = own + (cell - near).signum().as_vec3() * self.length;
                    let index = self.index(cell);
                    for other in starts[index] as usize..starts[index + 1] as usize {
                        let apart = image - positions[other];
                        let square = apart.length_squared();
                        if square < CUTOFF * CUTOFF && other != atom {
                            let inverse = 1.0 / square;
                            let sixth = inverse * inverse * inverse;
                            force += apart * (48.0 * inverse * sixth * (sixth - 0.5));
                        }
                    }
                }
            }
        }
        force
    }
}

#[kernel]
fn number(space: &Space, id: &mut u32) {
    *id = space.x as u32;
}

#[kernel]
fn find_cells(space: &Space, position: &Vec3, key: &mut u32, order: &mut u32, cube: Cube) {
    *key = cube.key(*position);
    *order = space.x as u32;
}

#[kernel]
fn reorder<T: ambidex::Element>(_: &Space, order: &u32, from: &[T], to: &mut T) {
    *to = from[*order as usize];
}

#[kernel]
fn find_starts(space: &Space, keys: &[u32], start: &mut u32) {
    *start = keys.partition_point(|&key| (key as usize) < space.x) as u32;
}

#[kernel]
fn find_forces(space: &Space, positions: &[Vec3], starts: &[u32], force: &mut Vec3, cube: Cube) {
    *force = cube.force_on(space.x, positions, starts);
}

#[kernel]
fn kick(_: &Space, force: &Vec3, velocity: &mut Vec3) {
    *velocity += *force * TIME_STEP;
}

#[kernel]
fn drift(_: &Space, velocity: &Vec3, position: &mut Vec3, cube: Cube) {
    *position = cube.wrap(*position + *velocity * TIME_STEP);
}

struct Atoms {
    positions: Buffer<Vec3>,
    velocities: Buffer<Vec3>,
    ids: Buffer<u32>,
}

impl Atoms {
    fn new(device: &Device, crystal: &Crystal) -> Result<Self> {
        let mut ids = device.zeros(crystal.positions.len())?;
        number::run(device, ids.len(), &mut ids)?;
        Ok(Self {
            positions: device.upload(&crystal.positions)?,
            velocities: device.upload(&crystal.velocities)?,
            ids,
        })
    }
}

pub struct Dynamics {
    cube: Cube,
    start: Atoms,
    atoms: Atoms,
    sorted: Atoms,
    keys: Buffer<u32>,
    order: Buffer<u32>,
    starts: Buffer<u32>,
    forces: Buffer<Vec3>,
}

impl Dynamics {
    pub fn new(device: &Device, crystal: &Crystal) -> Result<Self> {
        let n = crystal.positions.len();
        Ok(Self {
            cube: crystal.cube,
            start: Atoms::new(device, crystal)?,
            atoms: Atoms::new(device, crystal)?,
            sorted: Atoms::new(device, crystal)?,
            keys: device.zeros(n)?,
            order: device.zeros(n)?,
            starts: device.zeros(crystal.cube.cell_count() + 1)?,
            forces: device.zeros(n)?,
        })
    }

    fn step(&mut self, flow: &Device) -> Result<()> {
        let (atoms, sorted) = (&mut self.atoms, &mut self.sorted);
        let (keys, order) = (&mut self.keys, &mut self.order);
        let (starts, forces) = (&mut self.starts, &mut self.forces);
        let (n, cube) = (keys.len(), self.cube);

        find_cells::run(flow, n, &atoms.positions, keys, order, cube)?;
        ops::sort_pairs(flow, keys, order)?;
        reorder::run(flow, n, order, &atoms.positions, &mut sorted.positions)?;
        reorder::run(flow, n, order, &atoms.velocities, &mut sorted.velocities)?;
        reorder::run(flow, n, order, &atoms.ids, &mut sorted.ids)?;
        std::mem::swap(atoms, sorted);
        find_starts::run(flow, starts.len(), keys, starts)?;

        find_forces::run(flow, n, &atoms.positions, starts, forces, cube)?;
        kick::run(flow, n, forces, &mut atoms.velocities)?;
        drift::run(flow, n, &atoms.velocities, &mut atoms.positions, cube)
    }
}

impl Program for Dynamics {
    fn launch(&mut self, flow: &Device) -> Result<()> {
        self.atoms.positions.copy_from(&self.start.positions)?;
        self.atoms.velocities.copy_from(&self.start.velocities)?;
        self.atoms.ids.copy_from(&self.start.ids)?;
        (0..STEPS).try_for_each(|_| self.step(flow))
    }

    fn result(&self) -> Result<Vec<u8>> {
        let ids = self.atoms.ids.to_vec()?;
        Ok(by_atom(
            ids.into_iter().zip(self.atoms.velocities.to_vec()?),
        ))
    }
}
