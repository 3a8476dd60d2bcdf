//! Times a compute-bound kernel on some devices, alone and then together as one split device.
//!
//! `cargo run --release --example split -- [DEVICE...]`

use ambidex::prelude::*;
use std::time::Instant;

const POINTS: usize = 1 << 18;

#[kernel]
fn scramble(space: &Space, out: &mut u32) {
    let mut x = space.x as u32;
    for _ in 0..2000 {
        x = (x ^ (x >> 15)).wrapping_mul(0x2c1b_3c6d).wrapping_add(1);
    }
    *out = x;
}

fn main() -> ambidex::Result<()> {
    let named = std::env::args()
        .skip(1)
        .map(|name| name.parse())
        .collect::<Result<Vec<Device>, _>>()?;
    let members = if named.is_empty() {
        Device::all()
    } else {
        named
    };
    let split = Device::split(members.clone())?;

    // The devices take turns, so that they meet the same noise. The first ten rounds warm up and
    // balance.
    let devices = [&members[..], &[split]].concat();
    let mut outputs = vec![vec![0; POINTS]; devices.len()];
    let mut times = vec![Vec::new(); devices.len()];
    for round in 0..31 {
        for ((device, out), times) in devices.iter().zip(&mut outputs).zip(&mut times) {
            // A device that has been idle during the others' turns is slow to start.
            scramble::run(device, POINTS, out)?;
            out.fill(0);
            let start = Instant::now();
            scramble::run(device, POINTS, out)?;
            times.extend((round >= 10).then(|| start.elapsed()));
        }
        assert!(
            outputs.iter().all(|out| *out == outputs[0]),
            "the devices disagree"
        );
    }

    let mut rates = Vec::new();
    for (device, mut times) in devices.iter().zip(times) {
        times.sort();
        println!("{:>10.2?}  {device}", times[times.len() / 2]);
        rates.push(1.0 / times[times.len() / 2].as_secs_f64());
    }
    let together = 100.0 * rates.pop().expect("the split device is last");
    let sum = rates.iter().sum::<f64>();
    let best = rates.iter().copied().fold(0.0, f64::max);
    println!(
        "together: {:.0}% of the summed throughput, {:.0}% of the fastest alone",
        together / sum,
        together / best
    );
    Ok(())
}
