use crate::common::{self, assert_close, assert_same};
use crate::{arbitrary, assert_invalid, each_kind_of_device, has_f64, lengths, whole_numbers};
use ambidex::half::f16;
use ambidex::{ops, prelude::*};

#[test]
fn sums_and_extremes_of_every_length() {
    common::each(|device| {
        for len in lengths(device, 200_003) {
            let x = arbitrary::<i32>(len, 1);
            let buffer = device.upload(&x)?;
            assert_eq!(
                ops::sum(device, &buffer)?,
                x.iter().fold(0i32, |sum, x| sum.wrapping_add(*x)),
                "{len}"
            );
            assert_eq!(ops::min(device, &buffer)?, x.iter().min().copied(), "{len}");
            assert_eq!(ops::max(device, &buffer)?, x.iter().max().copied(), "{len}");
        }
        Ok(())
    });
}

#[test]
fn every_integer_type_wraps_and_compares_as_rust_does() {
    macro_rules! check {
        ($device:ident: $($ty:ty),*) => {$(
            let x = arbitrary::<$ty>(777, 2);
            assert_eq!(
                ops::sum($device, &x)?,
                x.iter().fold(0, |sum: $ty, x| sum.wrapping_add(*x))
            );
            assert_eq!(ops::min($device, &x)?, x.iter().min().copied());
            assert_eq!(ops::max($device, &x)?, x.iter().max().copied());
        )*};
    }
    each_kind_of_device(|device| {
        check!(device: u8, i8, u16, i16, u32, u64, i64, usize, isize);
        Ok(())
    });
}

#[test]
fn float_sums_are_accurate_and_repeatable() {
    each_kind_of_device(|device| {
        let x: Vec<f32> = arbitrary::<u16>(1 << 20, 3)
            .into_iter()
            .map(|x| f32::from(x) / 7.0)
            .collect();
        let buffer = device.upload(&x)?;
        let mut total = device.zeros::<f32>(1)?;
        let sum = ops::sum(device, &buffer)?;
        let exact = x.iter().map(|&x| f64::from(x)).sum::<f64>();
        assert!(
            (f64::from(sum) / exact - 1.0).abs() < 1e-6,
            "{sum} is not {exact}"
        );
        ops::sum_into(device, &buffer, &mut total)?;
        assert_same(&total.to_vec()?, &[sum]);

        // Adding in `f16` itself would stop at 2,048.
        assert_eq!(
            ops::sum(device, &vec![f16::ONE; 40_000])?,
            f16::from_f32(40_000.0)
        );
        if has_f64(device) {
            let x = whole_numbers::<f64>(5000, 4);
            assert_eq!(ops::sum(device, &x)?, x.iter().sum::<f64>());
        }
        Ok(())
    });
}

#[test]
fn extremes_pass_over_nan() {
    common::each(|device| {
        for len in [3, 100, 2000] {
            let mut x = vec![f32::NAN; len];
            assert!(ops::min(device, &x)?.is_some_and(f32::is_nan));
            assert!(ops::max(device, &x)?.is_some_and(f32::is_nan));
            (x[1], x[len - 1]) = (f32::INFINITY, 2.0);
            assert_eq!(
                (ops::min(device, &x)?, ops::max(device, &x)?),
                (Some(2.0), Some(f32::INFINITY))
            );
        }
        Ok(())
    });
}

/// Composes maps `x -> a * x + b`, which is associative but not commutative.
#[portable]
struct Compose;

#[portable]
impl ops::Operation<[u32; 2]> for Compose {
    fn combine([a, b]: [u32; 2], [c, d]: [u32; 2]) -> [u32; 2] {
        [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
    }
}

#[test]
fn a_users_operation_sees_the_elements_in_order() {
    common::each(|device| {
        for len in lengths(device, 32_769) {
            let maps: Vec<_> = arbitrary::<[u32; 2]>(len, 5)
                .into_iter()
                .map(|[a, b]| [a | 1, b])
                .collect();
            let expected = maps
                .iter()
                .copied()
                .reduce(<Compose as ops::Operation<_>>::combine);
            assert_eq!(ops::reduce(device, &maps, Compose)?, expected, "{len}");
        }
        Ok(())
    });
}

fn along(x: &[f32], shape: &[usize], axis: usize, fold: impl Fn(Vec<f32>) -> f32) -> Vec<f32> {
    let len = shape[axis];
    let inner = shape[axis + 1..].iter().product::<usize>();
    let line = |i: usize| {
        (0..len)
            .map(|j| x[(i / inner * len + j) * inner + i % inner])
            .collect()
    };
    (0..x.len() / len).map(|i| fold(line(i))).collect()
}

#[test]
fn reductions_along_each_axis() {
    common::each(|device| {
        for shape in [
            &[5][..],
            &[3, 1, 4],
            &[7, 33, 5],
            &[2, 1100],
            &[1100, 2],
            &[2, 21_600],
        ] {
            let x = whole_numbers::<f32>(shape.iter().product(), 6);
            for axis in 0..shape.len() {
                let mut y = vec![f32::NAN; x.len() / shape[axis]];
                ops::sum_axis(device, &x, &mut y, shape, axis)?;
                assert_eq!(
                    y,
                    along(&x, shape, axis, |line| line.iter().sum()),
                    "{shape:?}, axis {axis}"
                );
                ops::min_axis(device, &x, &mut y, shape, axis)?;
                assert_eq!(
                    y,
                    along(&x, shape, axis, |line| line
                        .into_iter()
                        .fold(f32::MAX, f32::min))
                );
                ops::max_axis(device, &x, &mut y, shape, axis)?;
                assert_eq!(
                    y,
                    along(&x, shape, axis, |line| line
                        .into_iter()
                        .fold(f32::MIN, f32::max))
                );
                ops::mean_axis(device, &x, &mut y, shape, axis)?;
                assert_close(
                    &y,
                    &along(&x, shape, axis, |line| {
                        line.iter().sum::<f32>() / line.len() as f32
                    }),
                    1e-6,
                );
            }
        }
        Ok(())
    });
}

#[test]
fn the_mean_of_f16_does_not_overflow() {
    each_kind_of_device(|device| {
        let mut mean = [f16::ZERO];
        ops::mean_axis(device, &vec![f16::MAX; 1 << 17], &mut mean, &[1 << 17], 0)?;
        assert_eq!(mean, [f16::MAX]);
        Ok(())
    });
}

#[test]
fn empty_axes() {
    common::each(|device| {
        let none = [0.0f32; 0];
        let mut y = [1.0f32; 3];
        ops::sum_axis(device, &none, &mut y, &[3, 0], 1)?;
        assert_eq!(y, [0.0; 3]);
        ops::min_axis(device, &none, &mut [0.0; 0], &[3, 0, usize::MAX, 2], 0)?;
        assert_invalid(
            ops::max_axis(device, &none, &mut y, &[3, 0], 1),
            &["max_axis", "axis 1", "empty"],
        );
        assert_invalid(
            ops::mean_axis(device, &none, &mut y, &[0, 3], 0),
            &["mean_axis", "axis 0", "empty"],
        );
        Ok(())
    });
}

#[test]
fn wrong_shapes_are_errors() {
    let device = Device::check();
    let x = [0u32; 6];
    let mut y = [0u32; 2];
    assert_invalid(
        ops::sum_into(&device, &x, &mut y),
        &["`total` has 2", "needs 1"],
    );
    assert_invalid(
        ops::sum_axis(&device, &x, &mut y, &[2, 3], 2),
        &["no axis 2"],
    );
    assert_invalid(ops::sum_axis(&device, &x, &mut y, &[], 0), &["no axis 0"]);
    assert_invalid(
        ops::sum_axis(&device, &x, &mut y, &[2, 4], 1),
        &["`x` has 6", "[2, 4]"],
    );
    assert_invalid(
        ops::sum_axis(&device, &x, &mut y, &[2, 3], 0),
        &["`y` has 2", "needs 3"],
    );
    assert_invalid(
        ops::sum_axis(&device, &x, &mut y, &[usize::MAX, 3], 0),
        &["overflows"],
    );
}
