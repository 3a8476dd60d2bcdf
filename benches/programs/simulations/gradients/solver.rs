//! One kernel for each line of the textbook. The scalars stay on the device.

use super::{CONVERGED, MOST_STEPS, STEPS_PER_TEST};
use crate::contest::{Program, bytes_of};
use ambidex::{Result, ops, prelude::*};

#[kernel]
fn multiply(space: &Space, p: &[f64], ap: &mut f64) {
    let n = space.size_x;
    let i = space.index();
    let along = |at: usize, stride: usize| {
        let before = if at > 0 { p[i - stride] } else { 0.0 };
        let after = if at < n - 1 { p[i + stride] } else { 0.0 };
        before + after
    };
    *ap = 6.0 * p[i] - along(space.x, 1) - along(space.y, n) - along(space.z, n * n);
}

#[kernel]
fn divide(_: &Space, a: &f64, b: &f64, quotient: &mut f64) {
    *quotient = *a / *b;
}

#[kernel]
fn advance(_: &Space, alpha: &[f64], p: &f64, x: &mut f64) {
    *x += alpha[0] * *p;
}

#[kernel]
fn lessen(_: &Space, alpha: &[f64], ap: &f64, r: &mut f64) {
    *r -= alpha[0] * *ap;
}

#[kernel]
fn turn(_: &Space, beta: &[f64], r: &f64, p: &mut f64) {
    *p = *r + beta[0] * *p;
}

pub struct Solver {
    side: usize,
    b: Buffer<f64>,
    x: Buffer<f64>,
}

impl Solver {
    pub fn new(device: &Device, b: &[f64], side: usize) -> Result<Self> {
        Ok(Self {
            side,
            b: device.upload(b)?,
            x: device.zeros(b.len())?,
        })
    }
}

impl Program for Solver {
    fn launch(&mut self, flow: &Device) -> Result<()> {
        let Self { side, b, x } = self;
        let n = b.len();
        x.fill(0.0)?;
        let mut r = flow.upload_from(b)?;
        let mut p = flow.upload_from(b)?;
        let mut ap = flow.zeros(n)?;
        let scalar = || flow.zeros::<f64>(1);
        let (mut rr, mut next_rr, mut p_ap) = (scalar()?, scalar()?, scalar()?);
        let (mut alpha, mut beta) = (scalar()?, scalar()?);

        ops::dot_into(flow, &r, &r, &mut rr)?;
        for step in 1..=MOST_STEPS {
            multiply::run(flow, [*side; 3], &p, &mut ap)?;
            ops::dot_into(flow, &p, &ap, &mut p_ap)?;
            divide::run(flow, 1, &rr, &p_ap, &mut alpha)?;
            advance::run(flow, n, &alpha, &p, x)?;
            lessen::run(flow, n, &alpha, &ap, &mut r)?;
            ops::dot_into(flow, &r, &r, &mut next_rr)?;
            if step % STEPS_PER_TEST == 0 && next_rr.to_vec()?[0] < CONVERGED {
                break;
            }
            divide::run(flow, 1, &next_rr, &rr, &mut beta)?;
            turn::run(flow, n, &beta, &r, &mut p)?;
            std::mem::swap(&mut rr, &mut next_rr);
        }
        Ok(())
    }

    fn result(&self) -> Result<Vec<u8>> {
        Ok(bytes_of(&self.x.to_vec()?))
    }
}
