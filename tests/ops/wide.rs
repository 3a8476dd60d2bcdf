//! Sums into a wider type.

use crate::common;
use crate::{arbitrary, assert_invalid, each_kind_of_device, has_f64, lengths};
use ambidex::{
    glam::{UVec4, Vec3},
    half::{bf16, f16},
    ops,
    prelude::*,
};

#[test]
fn bytes_of_every_length() {
    common::each(|device| {
        for len in lengths(device, 200_003) {
            let x = arbitrary::<u8>(len, 1);
            let total: u32 = ops::wide_sum(device, &x)?;
            assert_eq!(total, x.iter().map(|&x| u32::from(x)).sum::<u32>(), "{len}");
        }
        Ok(())
    });
}

#[test]
fn each_number_is_extended_before_it_is_added() {
    macro_rules! check {
        ($device:ident: $($narrow:ty => $wide:ty),*) => {$(
            let x = arbitrary::<$narrow>(100, 2);
            let want: $wide = x.iter().map(|&x| <$wide>::from(x)).sum();
            assert_eq!(ops::wide_sum::<$wide, _>($device, &x)?, want);
        )*};
    }
    each_kind_of_device(|device| {
        check!(device: u8 => u16, u8 => u64, i8 => i64, i16 => i32, u16 => usize);
        check!(device: u32 => u64, u32 => i64, i32 => i64, i16 => f32);
        if has_f64(device) {
            check!(device: u32 => f64, i32 => f64);
        }
        Ok(())
    });
}

#[test]
fn floats_keep_what_their_own_type_would_lose() {
    each_kind_of_device(|device| {
        assert_eq!(ops::wide_sum::<f32, _>(device, &[f16::MAX; 3])?, 196_512.0);
        assert_eq!(ops::wide_sum::<f32, _>(device, &[bf16::ONE; 1001])?, 1001.0);
        if has_f64(device) {
            let mut x = vec![1.0f32; 50_000];
            x[0] = 1e10;
            let mut total = device.zeros::<f64>(1)?;
            ops::wide_sum_into(device, &x, &mut total)?;
            assert_eq!(total.to_vec()?, [1e10 + 49_999.0]);

            let total: [f64; 3] = ops::wide_sum(device, &[Vec3::splat(1e10), Vec3::X])?;
            assert_eq!(total, [1e10 + 1.0, 1e10, 1e10]);
        }
        Ok(())
    });
}

#[test]
fn pixels_and_axes() {
    each_kind_of_device(|device| {
        let pixels = vec![[255u8, 1, 0, 128]; 40_000];
        let total: UVec4 = ops::wide_sum(device, &pixels)?;
        assert_eq!(total, UVec4::new(255, 1, 0, 128) * 40_000);

        let mut columns = [0u32; 4];
        ops::wide_sum_axis(device, pixels.as_flattened(), &mut columns, &[40_000, 4], 0)?;
        assert_eq!(columns, total.to_array());
        Ok(())
    });
    let result = ops::wide_sum_into(&Device::check(), &[1u8], &mut [0u32; 2]);
    assert_invalid(result, &["`wide_sum_into`", "`total` has 2"]);
}
