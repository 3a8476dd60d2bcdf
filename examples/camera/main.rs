//! A camera pipe of seven plain kernels in a flow. It develops one raw image at five exposures, and
//! takes a strip of each for the picture.
//!
//! `cargo run --release --example camera [picture.png]`; `AMBIDEX_DEVICE` picks the device.

mod pipe;
mod sensor;
#[path = "../support/mod.rs"]
mod support;

use ambidex::prelude::*;
use std::error::Error;
use std::time::Instant;

const SIZE: [usize; 2] = [1920, 1080];
const EXPOSURES: [f32; 5] = [0.5, 0.8, 1.2, 1.8, 2.7];

#[kernel]
fn keep_strip(space: &Space, developed: &[u8; 3], picture: &mut [u8; 3], strip: usize) {
    if space.x * EXPOSURES.len() / space.size_x == strip {
        *picture = *developed;
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).unwrap_or("camera.png".into());
    let device = Device::auto()?;
    let raw = device.upload(&sensor::record(SIZE))?;
    let mut picture = device.zeros(SIZE[0] * SIZE[1])?;

    let mut times = Vec::new();
    for (strip, exposure) in EXPOSURES.into_iter().enumerate() {
        let start = Instant::now();
        device.flow(|flow| {
            let mut developed = flow.zeros(picture.len())?;
            pipe::develop(flow, &raw, &mut developed, SIZE, exposure)?;
            keep_strip::run(flow, SIZE, &developed, &mut picture, strip)
        })?;
        device.sync()?;
        times.push(start.elapsed());
        support::progress("exposure", strip + 1, EXPOSURES.len());
    }

    support::write_png(&path, &picture.to_vec()?, SIZE)?;
    let (first, last) = (times[0], times[times.len() - 1]);
    println!("Wrote {path} on {device}");
    println!("The first exposure took {first:.2?}, with compiling, and the last {last:.2?}");
    Ok(())
}
