//! Explicit steps of the heat equation, between two buffers that take turns.

use crate::contest::{Program, bytes_of};
use ambidex::{Array, ArrayRef, Border, Result, prelude::*};

pub const STEPS: usize = 100;
pub const RATE: f32 = 0.125;

/// The edges keep their values.
#[kernel]
fn step_flat(space: &Space, u: &[f32], next: &mut f32, rate: f32) {
    let i = space.index();
    let width = space.size_x;
    if space.x == 0 || space.y == 0 || space.x == width - 1 || space.y == space.size_y - 1 {
        *next = u[i];
    } else {
        let around = u[i - 1] + u[i + 1] + u[i - width] + u[i + width];
        *next = u[i] + rate * (around - 4.0 * u[i]);
    }
}

/// The same, on a grid that leaves out the edges.
#[kernel]
fn step_interior(space: &Space, u: ArrayRef<f32, 2>, next: &mut f32, rate: f32) {
    let [y, x] = [space.y + 1, space.x + 1];
    let around = u[[y, x - 1]] + u[[y, x + 1]] + u[[y - 1, x]] + u[[y + 1, x]];
    *next = u[[y, x]] + rate * (around - 4.0 * u[[y, x]]);
}

/// The walls are insulated.
#[kernel]
fn step_3d(space: &Space, u: ArrayRef<f32, 3>, next: &mut f32, rate: f32) {
    let [z, y, x] = [space.z as isize, space.y as isize, space.x as isize];
    let at = |dz, dy, dx| u.at([z + dz, y + dy, x + dx], Border::Clamp);
    let around =
        at(0, 0, -1) + at(0, 0, 1) + at(0, -1, 0) + at(0, 1, 0) + at(-1, 0, 0) + at(1, 0, 0);
    *next = at(0, 0, 0) + rate * (around - 6.0 * at(0, 0, 0));
}

pub struct Flat {
    u: Buffer<f32>,
    next: Buffer<f32>,
    size: [usize; 2],
}

impl Flat {
    pub fn new(device: &Device, start: &[f32], size: [usize; 2]) -> Result<Self> {
        Ok(Self {
            u: device.upload(start)?,
            next: device.zeros(start.len())?,
            size,
        })
    }
}

impl Program for Flat {
    fn launch(&mut self, flow: &Device) -> Result<()> {
        for _ in 0..STEPS {
            step_flat::run(flow, self.size, &self.u, &mut self.next, RATE)?;
            std::mem::swap(&mut self.u, &mut self.next);
        }
        Ok(())
    }

    fn result(&self) -> Result<Vec<u8>> {
        Ok(bytes_of(&self.u.to_vec()?))
    }
}

pub type Step<const N: usize> = fn(&Device, &Array<f32, N>, &mut Array<f32, N>) -> Result<()>;

pub fn interior(flow: &Device, u: &Array<f32, 2>, next: &mut Array<f32, 2>) -> Result<()> {
    let [height, width] = u.shape();
    let mut interior = next.slice_mut([1..height - 1, 1..width - 1]);
    step_interior::run(flow, interior.grid(), u, &mut interior, RATE)
}

pub fn volume(flow: &Device, u: &Array<f32, 3>, next: &mut Array<f32, 3>) -> Result<()> {
    step_3d::run(flow, u.grid(), u, next, RATE)
}

pub struct OnArrays<const N: usize> {
    u: Array<f32, N>,
    next: Array<f32, N>,
    step: Step<N>,
}

impl<const N: usize> OnArrays<N> {
    pub fn new(device: &Device, start: &[f32], shape: [usize; N], step: Step<N>) -> Result<Self> {
        let u = Array::new(device.upload(start)?, shape)?;
        let next = u.try_clone()?;
        Ok(Self { u, next, step })
    }
}

impl<const N: usize> Program for OnArrays<N> {
    fn launch(&mut self, flow: &Device) -> Result<()> {
        for _ in 0..STEPS {
            (self.step)(flow, &self.u, &mut self.next)?;
            std::mem::swap(&mut self.u, &mut self.next);
        }
        Ok(())
    }

    fn result(&self) -> Result<Vec<u8>> {
        Ok(bytes_of(&self.u.to_vec()?))
    }
}
