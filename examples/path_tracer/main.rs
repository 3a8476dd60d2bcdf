//! A path tracer in ordinary Rust: glam, a material enum, a trait and a random number generator.
//!
//! `cargo run --release --example path_tracer [picture.png]`; `AMBIDEX_DEVICE` picks the device.

mod scene;
#[path = "../support/mod.rs"]
mod support;

use std::error::Error;
use std::time::Instant;

use ambidex::glam::Vec3;
use ambidex::prelude::*;

const SIZE: [usize; 2] = [960, 540];
const PASSES: u32 = 16;
const SAMPLES_PER_PASS: u32 = 4;

#[kernel]
fn develop(_: &Space, light: &Vec3, color: &mut [u8; 3], samples: u32) {
    let encoded = (*light / samples as f32).powf(1.0 / 2.2);
    *color = encoded
        .to_array()
        .map(|channel| (255.0 * channel).round() as u8);
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).unwrap_or("path_tracer.png".into());
    let device = Device::auto()?;
    let spheres = device.upload(&scene::spheres())?;
    let mut light = device.zeros::<Vec3>(SIZE[0] * SIZE[1])?;

    let start = Instant::now();
    for pass in 0..PASSES {
        scene::trace::run(
            &device,
            SIZE,
            &spheres,
            &mut light,
            scene::Camera::default(),
            SAMPLES_PER_PASS,
            pass,
        )?;
        device.sync()?;
        support::progress("pass", pass as usize + 1, PASSES as usize);
    }
    let mut colors = vec![[0; 3]; light.len()];
    develop::run(
        &device,
        SIZE,
        &light,
        &mut colors,
        PASSES * SAMPLES_PER_PASS,
    )?;
    let time = start.elapsed();

    support::write_png(&path, &colors, SIZE)?;
    println!("Wrote {path}, traced in {time:.2?} on {device}");
    Ok(())
}
