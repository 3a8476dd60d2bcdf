//! The same steps under rayon, which sorts whole atoms, and moves each as it finds its force.

use super::dynamics::TIME_STEP;
use super::{Crystal, STEPS, by_atom};
use crate::contest::Runner;
use crate::harness::Result;
use ambidex::glam::Vec3;
use rayon::prelude::*;

struct Atom {
    key: u32,
    id: u32,
    position: Vec3,
    velocity: Vec3,
}

pub struct OnRayon<'a> {
    start: &'a Crystal,
    tasks: usize,
    atoms: Vec<Atom>,
    positions: Vec<Vec3>,
    starts: Vec<u32>,
}

impl<'a> OnRayon<'a> {
    pub fn new(start: &'a Crystal, tasks: usize) -> Self {
        Self {
            start,
            tasks,
            atoms: Vec::new(),
            positions: Vec::new(),
            starts: Vec::new(),
        }
    }
}

impl Runner for OnRayon<'_> {
    fn run(&mut self) -> Result<()> {
        const LIGHT_TASK: usize = 4096;
        let cube = self.start.cube;
        let atoms = &mut self.atoms;
        let given = self.start.positions.par_iter().zip(&self.start.velocities);
        let given = given.enumerate().with_min_len(LIGHT_TASK);
        let given = given.map(|(id, (&position, &velocity))| Atom {
            key: cube.key(position),
            id: id as u32,
            position,
            velocity,
        });
        given.collect_into_vec(atoms);

        let chunk = atoms.len() / self.tasks;
        for _ in 0..STEPS {
            atoms.par_sort_by_key(|atom| atom.key);
            let positions = atoms.par_iter().with_min_len(LIGHT_TASK);
            let positions = positions.map(|atom| atom.position);
            positions.collect_into_vec(&mut self.positions);
            let cells = (0..cube.cell_count() as u32 + 1).into_par_iter();
            let start = |cell| atoms.partition_point(|atom| atom.key < cell) as u32;
            let starts = cells.with_min_len(LIGHT_TASK / 8).map(start);
            starts.collect_into_vec(&mut self.starts);

            let each = atoms.par_iter_mut().enumerate().with_min_len(chunk);
            each.for_each(|(i, atom)| {
                atom.velocity += cube.force_on(i, &self.positions, &self.starts) * TIME_STEP;
                atom.position = cube.wrap(atom.position + atom.velocity * TIME_STEP);
                atom.key = cube.key(atom.position);
            });
        }
        Ok(())
    }

    fn result(&self) -> Result<Vec<u8>> {
        let atoms = self.atoms.iter();
        Ok(by_atom(atoms.map(|atom| (atom.id, atom.velocity))))
    }
}
