//! A chain of eight 5 × 5 stencils on 16-bit integers, which wrap, on arrays.

use ambidex::{Array, ArrayRef, Border, Result, prelude::*};

const STAGES: usize = 8;

#[kernel]
fn stencil(space: &Space, image: ArrayRef<u16, 2>, out: &mut u16) {
    let [y, x] = [space.y as isize, space.x as isize];
    let mut total = 0u16;
    for dy in -2..=2 {
        for dx in -2..=2 {
            let weight = ((dy + 3) * (dx + 3)) as u16;
            let pixel = image.at([y + dy, x + dx], Border::Clamp);
            total = total.wrapping_add(weight.wrapping_mul(pixel));
        }
    }
    *out = total;
}

pub fn run(flow: &Device, image: &Array<u16, 2>, out: &mut Array<u16, 2>) -> Result<()> {
    let stage = |input: &Array<u16, 2>| -> Result<Array<u16, 2>> {
        let mut next = Array::zeros(flow, input.shape())?;
        stencil::run(flow, input.grid(), input, &mut next)?;
        Ok(next)
    };
    let mut latest = stage(image)?;
    for _ in 2..STAGES {
        latest = stage(&latest)?;
    }
    stencil::run(flow, image.grid(), &latest, out)
}
