//! The smallest program: one function, run on a device and called directly.

use ambidex::prelude::*;

#[kernel]
fn saxpy(_: &Space, x: &f32, y: &mut f32, a: f32) {
    *y += a * *x;
}

fn main() -> ambidex::Result<()> {
    let device = Device::auto()?;
    let x = device.upload(&[1.0f32, 2.0, 3.0])?;
    let mut y = device.zeros::<f32>(3)?;
    saxpy::run(&device, 3, &x, &mut y, 2.0)?;
    println!("{:?} on {device}", y.to_vec()?);

    let mut one = 0.0;
    saxpy(&Space::cpu_x(0, 1), &1.0, &mut one, 2.0);
    println!("{one:?} from a plain call");
    Ok(())
}
