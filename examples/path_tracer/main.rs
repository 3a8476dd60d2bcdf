//! A path tracer in ordinary Rust: glam, a material enum, a trait and a random number generator.
//!
//! `cargo run --release --example path_tracer [picture.png]`; `AMBIDEX_DEVICE` picks the device.

mod scene;

use std::error::Error;
use std::fs::File;
use std::io::{BufWriter, IsTerminal, stderr};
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
        let end = if stderr().is_terminal() && pass + 1 < PASSES {
            '\r'
        } else {
            '\n'
        };
        eprint!(
            "[{:<1$}] pass {2} of {1}{end}",
            "#".repeat(pass as usize + 1),
            PASSES as usize,
            pass + 1
        );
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

    let file = File::create(&path).map_err(|error| format!("cannot write {path}: {error}"))?;
    let mut encoder = png::Encoder::new(BufWriter::new(file), SIZE[0] as u32, SIZE[1] as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(colors.as_flattened())?;
    writer.finish()?;
    println!("Wrote {path}, traced in {time:.2?} on {device}");
    Ok(())
}
