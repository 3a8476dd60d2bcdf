//! `ndarray` arrays as kernel arguments, transposed or strided.

use ambidex::{Array, Shaped, prelude::*};
use ndarray::{Array2, s};

#[kernel]
fn weigh_rows(space: &Space, x: &f32, y: &mut f32) {
    *y = *x * (space.y + 1) as f32;
}

fn main() -> ambidex::Result<()> {
    let device = Device::auto()?;
    let a = Array2::from_shape_fn((4, 3), |(row, column)| (10 * row + column) as f32);

    // From the transpose of `a`, into every second column of `b`.
    let mut b = Array2::zeros((3, 8));
    weigh_rows::run(
        &device,
        a.t().grid(),
        &a.t(),
        &mut b.slice_mut(s![.., ..;2]),
    )?;
    println!("{b}");

    // An array keeps the elements on the device from one launch to the next.
    let x = Array::<_, 2>::upload(&device, &a)?;
    let mut y = Array::zeros(&device, x.shape())?;
    weigh_rows::run(&device, x.grid(), &x, &mut y)?;
    println!("{}", y.to_ndarray()?);
    Ok(())
}
