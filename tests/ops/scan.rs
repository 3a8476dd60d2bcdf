use crate::common::{self, assert_same};
use crate::{arbitrary, assert_invalid, each_kind_of_device, has_f64, lengths, whole_numbers};
use ambidex::half::f16;
use ambidex::ops::{self, Scalar};
use ambidex::{Device, Result};
use std::fmt::Debug;

fn check<T: Scalar + Debug>(device: &Device, x: &[T], add: impl Fn(T, T) -> T) -> Result<()> {
    let mut sums = vec![T::ZERO];
    x.iter()
        .for_each(|&x| sums.push(add(sums[sums.len() - 1], x)));
    let mut y = vec![T::ONE; x.len()];
    ops::inclusive_sum(device, x, &mut y)?;
    assert_same(&y, &sums[1..]);
    ops::exclusive_sum(device, x, &mut y)?;
    assert_same(&y, &sums[..x.len()]);
    Ok(())
}

#[test]
fn scans_of_every_length() {
    common::each(|device| {
        lengths(device, 200_003)
            .try_for_each(|len| check(device, &arbitrary(len, 1), u32::wrapping_add))
    });
}

/// The CPU takes it in several batches, and each of a GPU's tiles in two rounds.
#[test]
fn a_long_scan() {
    each_kind_of_device(|device| check(device, &arbitrary(7_400_001, 2), u32::wrapping_add));
}

#[test]
fn scans_of_other_types() {
    each_kind_of_device(|device| {
        check(device, &arbitrary(17_000, 3), i8::wrapping_add)?;
        check(device, &arbitrary(17_000, 4), u16::wrapping_add)?;
        check(device, &arbitrary(17_000, 5), i64::wrapping_add)?;
        check(device, &whole_numbers::<f32>(17_000, 6), |a, b| a + b)?;
        check(device, &[f16::ONE; 2048], |a, b| a + b)?;
        if has_f64(device) {
            check(device, &whole_numbers::<f64>(17_000, 7), |a, b| a + b)
        } else {
            Ok(())
        }
    });
}

#[test]
fn an_infinity_reaches_only_the_sums_after_it() {
    common::each(|device| {
        let mut x = vec![1.0; 2000];
        x[1000] = f32::INFINITY;
        check(device, &x, |a, b| a + b)
    });
}

#[test]
fn compact_keeps_flagged_elements_in_order() {
    common::each(|device| {
        for len in lengths(device, 32_769) {
            let x = arbitrary::<[u8; 3]>(len, 8);
            let keep: Vec<u8> = arbitrary::<u8>(len, 9)
                .iter()
                .map(|flag| flag % 3)
                .collect();
            let mut expected: Vec<_> = x
                .iter()
                .zip(&keep)
                .filter(|pair| *pair.1 != 0)
                .map(|pair| *pair.0)
                .collect();
            let mut y = vec![[7; 3]; expected.len() + 1];
            assert_eq!(ops::compact(device, &x, &keep, &mut y)?, expected.len());
            expected.push([7; 3]);
            assert_same(&y, &expected);
        }
        Ok(())
    });
}

#[test]
fn wrong_lengths_are_errors() {
    let device = Device::check();
    let x = [1u32; 3];
    let mut y = [0u32; 2];
    assert_invalid(
        ops::inclusive_sum(&device, &x, &mut y),
        &["inclusive_sum", "`y` has 2", "needs 3"],
    );
    assert_invalid(
        ops::exclusive_sum(&device, &x, &mut y),
        &["exclusive_sum", "`y` has 2", "needs 3"],
    );
    assert_invalid(
        ops::compact(&device, &x, &[1u8; 4], &mut y),
        &["`keep` has 4", "needs 3"],
    );
    assert_invalid(
        ops::compact(&device, &x, &x, &mut y),
        &["`y` has 2", "3 are kept"],
    );
    assert_eq!(y, [0; 2]);
}
