use crate::common::{self, assert_same};
use crate::{
    arbitrary, assert_invalid, each_kind_of_device, each_software_gpu_as_hardware, has_f64, lengths,
};
use ambidex::half::{bf16, f16};
use ambidex::ops::{self, Scalar};
use ambidex::{Device, Result};
use std::{cmp::Ordering, fmt::Debug};

fn check<K: Scalar + Debug>(
    device: &Device,
    mut keys: Vec<K>,
    order: fn(&K, &K) -> Ordering,
) -> Result<()> {
    let mut buffer = device.upload(&keys)?;
    ops::sort(device, &mut buffer)?;
    keys.sort_unstable_by(order);
    assert_same(&buffer.to_vec()?, &keys);
    Ok(())
}

/// Many of its keys are equal.
fn check_pairs(device: &Device, len: usize) -> Result<()> {
    let mut keys: Vec<i16> = arbitrary::<i16>(len, 7)
        .iter()
        .map(|key| key & !0x7c7c)
        .collect();
    let mut values = arbitrary::<[u16; 3]>(len, 8);
    let mut pairs: Vec<_> = keys.iter().copied().zip(values.iter().copied()).collect();
    pairs.sort_by_key(|pair| pair.0);
    ops::sort_pairs(device, &mut keys, &mut values)?;
    let (sorted_keys, sorted_values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    assert_same(&keys, &sorted_keys);
    assert_same(&values, &sorted_values);
    Ok(())
}

#[test]
fn sorts_of_every_length() {
    common::each(|device| {
        lengths(device, 200_003).try_for_each(|len| check(device, arbitrary(len, 1), u32::cmp))
    });
}

#[test]
fn the_gpus_sort_runs_on_a_software_adapter() {
    each_software_gpu_as_hardware(|device| {
        [1, 3328, 7000].into_iter().try_for_each(|len| {
            check(device, arbitrary(len, 1), u32::cmp)?;
            check_pairs(device, len)
        })
    });
}

#[test]
fn keys_that_share_their_digits() {
    each_kind_of_device(|device| {
        check(device, vec![u32::MAX; 7000], u32::cmp)?;
        check(device, (0..7000).rev().collect(), u32::cmp)?;
        check(
            device,
            arbitrary::<u32>(7000, 2)
                .iter()
                .map(|key| key & 0x8800_0088)
                .collect(),
            u32::cmp,
        )
    });
}

#[test]
fn every_integer_type() {
    macro_rules! check {
        ($device:ident: $($ty:ty),*) => { $(check($device, arbitrary(4001, 3), <$ty>::cmp)?;)* };
    }
    each_kind_of_device(|device| {
        check!(device: u8, i8, u16, i16, i32, u64, i64, usize, isize);
        Ok(())
    });
}

#[test]
fn floats_are_in_total_order() {
    each_kind_of_device(|device| {
        let special = [
            0.0,
            -0.0,
            f32::NAN,
            -f32::NAN,
            f32::INFINITY,
            f32::NEG_INFINITY,
            f32::from_bits(1),
        ];
        check(
            device,
            [&special[..], &arbitrary(4001, 4)].concat(),
            f32::total_cmp,
        )?;
        check(device, arbitrary(4001, 5), f16::total_cmp)?;
        check(device, arbitrary(4001, 5), bf16::total_cmp)?;
        if has_f64(device) {
            check(device, arbitrary(4001, 6), f64::total_cmp)
        } else {
            Ok(())
        }
    });
}

#[test]
fn pairs_with_equal_keys_keep_their_order() {
    common::each(|device| lengths(device, 32_769).try_for_each(|len| check_pairs(device, len)));
}

#[test]
fn one_byte_keys_bring_their_values_back() {
    each_kind_of_device(|device| {
        let mut keys = [2u8, 0, 1];
        let mut values = [0.5f32, 1.5, 2.5];
        ops::sort_pairs(device, &mut keys, &mut values)?;
        assert_eq!((keys, values), ([0, 1, 2], [1.5, 2.5, 0.5]));
        Ok(())
    });
}

#[test]
fn a_wrong_number_of_values_is_an_error() {
    let mut keys = [2u32, 1];
    assert_invalid(
        ops::sort_pairs(&Device::check(), &mut keys, &mut [0u8; 3]),
        &["`values` has 3", "needs 2"],
    );
    assert_eq!(keys, [2, 1]);
}

/// The buffer's pages are never touched.
#[test]
#[cfg(target_pointer_width = "64")]
fn too_many_keys_are_refused() -> Result<()> {
    let device = Device::cpu();
    let error = ops::sort(&device, &mut device.zeros::<u8>(1 << 32)?).unwrap_err();
    common::assert_mentions(&error, &["at most 4294967295"]);
    Ok(())
}
