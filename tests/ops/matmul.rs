use crate::common::{self, assert_same};
use crate::{
    arbitrary, assert_invalid, each_kind_of_device, each_software_gpu_as_hardware, has_f64,
    whole_numbers,
};
use ambidex::half::{bf16, f16};
use ambidex::ops::{self, Scalar};
use ambidex::{Device, DeviceKind, Result};
use std::fmt::Debug;

/// `step` adds the product of its last two arguments to its first.
fn check<T: Scalar + Debug>(
    device: &Device,
    [batch, m, k, n]: [usize; 4],
    make: fn(usize, u64) -> Vec<T>,
    step: fn(T, T, T) -> T,
) -> Result<()> {
    let a = make(batch * m * k, 1);
    let b = make(batch * k * n, 2);
    let element = |i: usize| {
        let row = i / n;
        let column = i % n;
        (0..k).fold(T::ZERO, |sum, j| {
            step(sum, a[row * k + j], b[(row / m * k + j) * n + column])
        })
    };
    let mut c = vec![T::ONE; batch * m * n];
    match batch {
        1 => ops::matmul(device, &a, &b, &mut c, [m, k, n])?,
        _ => ops::matmul_batched(device, &a, &b, &mut c, [batch, m, k, n])?,
    }
    assert_same(&c, &(0..c.len()).map(element).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn products_of_many_shapes() {
    let empty = [[0, 2, 2, 2], [1, 0, 2, 2], [1, 40, 0, 40], [1, 2, 2, 0]];
    let narrow = [
        [1, 1, 1, 1],
        [1, 1, 300, 1],
        [1, 70, 9, 1],
        [1, 1, 9, 70],
        [50, 4, 3, 2],
    ];
    let wide = [
        [1, 33, 9, 35],
        [1, 32, 1, 32],
        [1, 128, 16, 128],
        [3, 131, 21, 67],
        [2, 40, 33, 260],
    ];
    common::each(|device| {
        let wide = if device.kind() == DeviceKind::Check {
            &wide[..1]
        } else {
            &wide
        };
        let mut shapes = empty.iter().chain(&narrow).chain(wide);
        shapes.try_for_each(|&sizes| {
            check::<f32>(device, sizes, whole_numbers, |sum, a, b| sum + a * b)
        })
    });
}

#[test]
fn the_gpus_product_runs_on_a_software_adapter() {
    each_software_gpu_as_hardware(|device| {
        check::<f32>(device, [2, 131, 21, 67], whole_numbers, |sum, a, b| {
            sum + a * b
        })?;
        check::<u64>(device, [1, 37, 11, 34], arbitrary, |sum, a, b| {
            sum.wrapping_add(a.wrapping_mul(b))
        })
    });
}

#[test]
fn a_product_too_large_for_the_cache_is_made_in_groups_of_rows() -> Result<()> {
    let one_thread = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap();
    one_thread.install(|| {
        check::<f32>(
            &Device::cpu(),
            [1, 83, 3300, 32],
            whole_numbers,
            |sum, a, b| sum + a * b,
        )
    })
}

#[test]
fn products_of_other_types() {
    each_kind_of_device(|device| {
        for sizes in [[1, 3, 4, 5], [1, 37, 11, 34]] {
            check::<i8>(device, sizes, arbitrary, |sum, a, b| {
                sum.wrapping_add(a.wrapping_mul(b))
            })?;
            check::<u64>(device, sizes, arbitrary, |sum, a, b| {
                sum.wrapping_add(a.wrapping_mul(b))
            })?;
            // A `bf16` holds whole numbers only up to 256.
            let tiny = |len, seed| {
                Vec::from_iter(
                    arbitrary::<i8>(len, seed)
                        .iter()
                        .map(|x| bf16::from(x >> 6)),
                )
            };
            check::<bf16>(device, sizes, tiny, |sum, a, b| sum + a * b)?;
            check::<f16>(device, sizes, whole_numbers, |sum, a, b| sum + a * b)?;
            if has_f64(device) {
                check::<f64>(device, sizes, whole_numbers, |sum, a, b| sum + a * b)?;
            }
        }
        Ok(())
    });
}

#[test]
fn an_infinity_reaches_only_its_own_row() {
    each_kind_of_device(|device| {
        let mut a = vec![1.0f32; 33 * 9];
        let b = vec![1.0; 9 * 33];
        let mut c = vec![0.0; 33 * 33];
        a[33 * 9 - 1] = f32::INFINITY;
        ops::matmul(device, &a, &b, &mut c, [33, 9, 33])?;
        assert_eq!(c, [vec![9.0; 32 * 33], vec![f32::INFINITY; 33]].concat());
        Ok(())
    });
}

#[test]
fn wrong_shapes_are_errors() {
    let device = Device::check();
    let six = [0.0f32; 6];
    let mut c = [0.0f32; 4];
    assert_invalid(
        ops::matmul(&device, &six, &six, &mut c, [2, 2, 2]),
        &["`a` has 6", "[2, 2]"],
    );
    assert_invalid(
        ops::matmul(&device, &six, &six, &mut c, [2, 3, 1]),
        &["`b` has 6", "[3, 1]"],
    );
    assert_invalid(
        ops::matmul(&device, &six, &six, &mut c, [3, 2, 3]),
        &["`c` has 4", "[3, 3]"],
    );
    assert_invalid(
        ops::matmul_batched(&device, &six, &six, &mut c, [2, 2, 3, 2]),
        &["`a` has 6", "[2, 2, 3]"],
    );
    assert_invalid(
        ops::matmul(&device, &six, &six, &mut c, [usize::MAX, 3, 2]),
        &["overflows"],
    );
}
