//! `image` buffers as kernel arguments.

use ambidex::{Array, Shaped, prelude::*};
use image::{GrayImage, Rgb, RgbImage};

#[kernel]
fn to_grey(_: &Space, colour: &[u8; 3], grey: &mut u8) {
    *grey = ((54 * colour[0] as u32 + 183 * colour[1] as u32 + 19 * colour[2] as u32) >> 8) as u8;
}

fn main() -> ambidex::Result<()> {
    let device = Device::auto()?;
    let colour = RgbImage::from_fn(64, 16, |x, y| Rgb([16 * y as u8, 4 * x as u8, 128]));

    let mut grey = GrayImage::new(64, 16);
    to_grey::run(&device, colour.grid(), &colour, &mut grey)?;
    for row in grey.rows() {
        println!(
            "{}",
            String::from_iter(
                row.map(|pixel| [' ', '.', ':', '+', '#'][usize::from(pixel[0]) / 52])
            )
        );
    }

    // An array keeps the pixels on the device from one launch to the next.
    let colour = Array::<_, 2>::upload(&device, &colour)?;
    let mut on_device = Array::zeros(&device, colour.shape())?;
    to_grey::run(&device, colour.grid(), &colour, &mut on_device)?;
    assert_eq!(grey, on_device.to_image()?);
    Ok(())
}
