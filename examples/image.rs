//! `image` buffers as kernel arguments.

use ambidex::{Shaped, prelude::*};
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

    let mut on_device = device.zeros(grey.len())?;
    to_grey::run(
        &device,
        colour.grid(),
        &device.upload_from(&colour)?,
        &mut on_device,
    )?;
    assert_eq!(grey, on_device.to_image(64, 16)?);
    Ok(())
}
