//! Reads that do not block: each frame is read back while the next is queued.

use ambidex::prelude::*;

#[kernel]
fn step(space: &Space, x: &mut u32) {
    *x += space.x as u32;
}

async fn simulate(device: Device) -> ambidex::Result<()> {
    let mut x = device.zeros::<u32>(6)?;
    let mut frame = x.to_vec_async();
    for _ in 0..3 {
        step::run(&device, x.len(), &mut x)?;
        let previous = std::mem::replace(&mut frame, x.to_vec_async());
        println!("{:?}", previous.await?);
    }
    println!("{:?}", frame.await?);
    Ok(())
}

fn main() -> ambidex::Result<()> {
    // Any executor will do.
    pollster::block_on(simulate(Device::auto()?))
}
