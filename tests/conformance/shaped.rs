//! Arrays and images from other crates.

use crate::common::*;
use ambidex::{ArrayMut, ArrayRef, Element, Shaped, prelude::*};

#[test]
#[cfg(feature = "ndarray")]
fn arrays_of_any_layout_are_seen_in_row_major_order() {
    use ndarray::{Array, Array3, ShapeBuilder, s};

    #[kernel]
    fn tag(space: &Space, x: &usize, y: &mut usize) {
        *y += 1000 * *x + 100 * space.z + 10 * space.y + space.x;
    }
    let source = Array3::from_shape_fn((8, 8, 8), |(z, y, x)| 64 * z + 8 * y + x);
    let consecutive = source.slice(s![..2, ..3, ..4]).to_owned();
    let row = ndarray::arr1(&[5, 6, 7, 8]);
    let inputs = [
        consecutive.view(),
        source.slice(s![..4, ..3, ..2]).reversed_axes(),
        source.slice(s![..;4, ..3;-1, 1..;2]),
        row.broadcast((2, 3, 4)).unwrap(),
    ];
    each(|device| {
        for x in inputs {
            assert_eq!(x.grid(), Grid::new([4, 3, 2]));
            let want = Array3::from_shape_fn((2, 3, 4), |at @ (k, j, i)| {
                1 + 1000 * x[at] + 100 * k + 10 * j + i
            });
            for mut y in [Array3::ones((2, 3, 4)), Array3::ones((2, 3, 4).f())] {
                tag::run(device, x.grid(), &x, &mut y)?;
                assert_eq!(y, want);
            }
            let mut wide = Array3::ones((2, 3, 8));
            tag::run(
                device,
                x.grid(),
                &device.upload_from(&x)?,
                &mut wide.slice_mut(s![.., .., ..;-2]),
            )?;
            assert_eq!(wide.slice(s![.., .., ..;-2]), want);
            assert!(
                wide.slice(s![.., .., ..;2])
                    .iter()
                    .all(|&untouched| untouched == 1)
            );
            assert_eq!(device.upload_from(&x)?.to_array(x.dim())?, x);
        }
        assert_mentions(
            &device.zeros::<u8>(7)?.to_array((2, 3)).unwrap_err(),
            &["7", "[2, 3]"],
        );
        Ok(())
    });
    assert_eq!(
        Array::<u8, _>::zeros((2, 3, 4, 5)).grid(),
        Grid::new([5, 4, 6])
    );
    assert_eq!(ndarray::arr0(1).grid(), Grid::new(1));
}

#[test]
#[cfg(feature = "image")]
fn images_have_one_element_for_each_pixel() {
    use image::{GrayImage, Luma, Rgb, RgbImage, Rgba, RgbaImage};

    #[kernel]
    fn mask(space: &Space, colour: &[u8; 3], alpha: &u8, out: &mut [u8; 4]) {
        *out = [colour[0], colour[1], colour[2] + space.y as u8, *alpha];
    }
    let colour = RgbImage::from_fn(7, 3, |x, y| Rgb([x as u8, y as u8, 50]));
    // Its container is longer than it needs to be.
    let alpha = GrayImage::from_raw(7, 3, (0..30).collect()).unwrap();
    let want = RgbaImage::from_fn(7, 3, |x, y| {
        Rgba([x, y, 50 + y, 7 * y + x].map(|channel| channel as u8))
    });
    each(|device| {
        let mut got = RgbaImage::new(7, 3);
        let mut buffer = device.zeros(21)?;
        mask::run(device, colour.grid(), &colour, &alpha, &mut got)?;
        assert_eq!(got, want);
        mask::run(
            device,
            colour.grid(),
            &device.upload_from(&colour)?,
            &alpha,
            &mut buffer,
        )?;
        assert_eq!(want, buffer.to_image(7, 3)?);
        assert_mentions(
            &device
                .zeros::<u8>(5)?
                .to_image::<Luma<u8>>(2, 2)
                .unwrap_err(),
            &["5", "2×2"],
        );
        Ok(())
    });
}

#[kernel]
fn flip<T: Element>(space: &Space, from: ArrayRef<'_, T, 2>, mut to: ArrayMut<'_, T, 2>) {
    to[[space.y, space.x]] = from[[space.y, from.shape()[1] - 1 - space.x]];
}

#[cfg(feature = "ndarray")]
#[kernel]
fn clear(_: &Space, x: &mut i32) {
    *x = 0;
}

#[test]
#[cfg(feature = "ndarray")]
fn ndarrays_go_wherever_an_array_does() {
    use ndarray::{Array2, arr2};

    let from = arr2(&[[1, 2], [3, 4], [5, 6]]);
    each(|device| {
        let mut to = Array2::zeros((3, 2));
        flip::run::<i32>(
            device,
            [3, 2],
            &from.t(),
            &mut to.view_mut().reversed_axes(),
        )?;
        assert_eq!(to, arr2(&[[5, 6], [3, 4], [1, 2]]));
        let uploaded = ambidex::Array::<_, 2>::upload(device, &from)?;
        assert_eq!(uploaded.permute([1, 0]).to_ndarray()?, from.t());

        let error = clear::run(device, [3, 2], &mut to).unwrap_err();
        assert_mentions(&error, &["`x` has the shape [3, 2]", "[2, 3]"]);
        clear::run(device, 6, &mut to)?;
        assert_eq!(to.sum(), 0);
        Ok(())
    });
}

#[test]
#[cfg(feature = "image")]
fn images_go_wherever_an_array_does() {
    use image::{Rgb, RgbImage};

    let from = RgbImage::from_fn(7, 3, |x, y| Rgb([x as u8, y as u8, 50]));
    let want = RgbImage::from_fn(7, 3, |x, y| *from.get_pixel(6 - x, y));
    each(|device| {
        let mut to = ambidex::Array::zeros(device, [3, 7])?;
        flip::run::<[u8; 3]>(device, from.grid(), &from, &mut to)?;
        assert_eq!(want, to.to_image()?);
        Ok(())
    });
}
