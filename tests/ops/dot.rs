use crate::common;
use crate::{arbitrary, assert_invalid, each_kind_of_device, has_f64, lengths, whole_numbers};
use ambidex::{
    glam::Vec3,
    half::{bf16, f16},
    ops,
    prelude::*,
};

#[test]
fn products_of_every_length_wrap_as_rust_does() {
    common::each(|device| {
        for len in lengths(device, 200_003) {
            let x = arbitrary::<i32>(len, 1);
            let y = arbitrary::<i32>(len, 2);
            let products = x.iter().zip(&y).map(|(x, y)| x.wrapping_mul(*y));
            let want = products.fold(0, i32::wrapping_add);
            assert_eq!(ops::dot(device, &x, &y)?, want, "{len}");

            let mut total = device.upload(&[7])?;
            ops::dot_into(device, &device.upload(&x)?, &y, &mut total)?;
            assert_eq!(total.to_vec()?, [want], "{len}");
        }
        Ok(())
    });
}

#[test]
fn floats_and_vectors() {
    each_kind_of_device(|device| {
        let x = whole_numbers::<f32>(90_000, 3);
        let y = whole_numbers::<f32>(90_000, 4);
        let want: f32 = x.iter().zip(&y).map(|(x, y)| x * y).sum();
        assert_eq!(ops::dot(device, &x, &y)?, want);

        let vectors = |numbers: &[f32]| Vec::from_iter(numbers.chunks(3).map(Vec3::from_slice));
        assert_eq!(ops::dot(device, &vectors(&x), &vectors(&y))?, want);

        // One buffer may be both arguments. Adding in `bf16` itself would stop at 256.
        let ones = device.upload(&[bf16::ONE; 1024])?;
        assert_eq!(ops::dot(device, &ones, &ones)?, bf16::from_f32(1024.0));
        Ok(())
    });
}

#[test]
fn products_are_taken_in_the_wider_type() {
    each_kind_of_device(|device| {
        let x = vec![i8::MIN; 30_000];
        assert_eq!(ops::wide_dot::<i32, _>(device, &x, &x)?, 30_000 * 128 * 128);
        let x = [u32::MAX; 1];
        assert_eq!(
            ops::wide_dot::<u64, _>(device, &x, &x)?,
            u64::from(u32::MAX).pow(2)
        );

        let mut total = [0.0f32];
        ops::wide_dot_into(device, &[f16::MAX; 2], &[f16::MAX; 2], &mut total)?;
        assert_eq!(total, [2.0 * 65504.0 * 65504.0]);
        if has_f64(device) {
            let x = [4097.0f32];
            assert_eq!(ops::wide_dot::<f64, _>(device, &x, &x)?, 4097.0 * 4097.0);
        }
        Ok(())
    });
}

#[test]
fn wrong_lengths_are_errors() {
    let device = Device::check();
    assert_invalid(
        ops::dot(&device, &[1, 2], &[1, 2, 3]),
        &["`dot`", "`y` has 3", "needs 2"],
    );
    assert_invalid(
        ops::dot_into(&device, &[1], &[1], &mut [0; 2]),
        &["`dot_into`", "`total` has 2"],
    );
}
