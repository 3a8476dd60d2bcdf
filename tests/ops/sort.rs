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

/// Sorts on the CPU, with each key's position as its value, and without values.
fn check_stably<K: Scalar + Debug>(keys: Vec<K>, order: fn(&K, &K) -> Ordering) -> Result<()> {
    let device = Device::cpu();
    let mut expected: Vec<_> = (0..keys.len() as u32).collect();
    let mut positions = expected.clone();
    expected.sort_by(|&a, &b| order(&keys[a as usize], &keys[b as usize]));
    let expected_keys: Vec<_> = expected.iter().map(|&at| keys[at as usize]).collect();
    let mut sorted = keys.clone();
    ops::sort_pairs(&device, &mut sorted, &mut positions)?;
    assert_same(&positions, &expected);
    assert_same(&sorted, &expected_keys);
    check(&device, keys, order)
}

/// Sorts the keys, and then disturbs them in one of several ways, `times` times.
fn nearly_sorted<K: Copy>(
    mut keys: Vec<K>,
    order: fn(&K, &K) -> Ordering,
    times: usize,
    random: &mut fastrand::Rng,
) -> Vec<K> {
    keys.sort_by(order);
    let len = keys.len();
    for _ in 0..times {
        let anywhere = random.usize(..len);
        let at = [0, len - 1, anywhere, anywhere, anywhere][random.usize(..5)];
        let near = (at + random.usize(..40)).min(len - 1);
        match random.u32(..5) {
            0 => keys.swap(at, random.usize(..len)),
            1 => keys[at] = keys[random.usize(..len)],
            2 => keys[near] = keys[at],
            3 => keys[at..=near].rotate_left(1),
            _ => keys[at..=near.min(at + 5)].reverse(),
        }
    }
    keys
}

#[test]
fn nearly_sorted_keys_keep_equal_ones_in_order() -> Result<()> {
    let random = &mut fastrand::Rng::with_seed(1);
    for round in 0..400 {
        let len = random.usize(1..[20, 300, 20_000][round % 3]);
        let distinct = [2, 300, 70_000, u32::MAX][random.usize(..4)];
        let keys = (0..len).map(|_| random.u32(..distinct)).collect();
        let times = [0, len / 300, len / 40, len / 8][random.usize(..4)] + random.usize(..3);
        check_stably(nearly_sorted(keys, u32::cmp, times, random), u32::cmp)?;
    }
    Ok(())
}

#[test]
fn nearly_sorted_keys_of_other_types() -> Result<()> {
    let random = &mut fastrand::Rng::with_seed(2);
    macro_rules! check {
        ($($order:path),*) => {$(
            check_stably(nearly_sorted(arbitrary(9001, 9), $order, 40, random), $order)?;
        )*};
    }
    check!(i8::cmp, i64::cmp, f16::total_cmp, f32::total_cmp);
    Ok(())
}

/// Each has one descent. The longer runs that are out of place are too many strays.
#[test]
fn a_sorted_run_in_the_wrong_place() -> Result<()> {
    const LEN: usize = 100_000;
    for by in [1, 5000, LEN / 2, LEN - 5000, LEN - 1] {
        let mut keys: Vec<u32> = (0..LEN as u32).map(|i| i / 3 * 1000).collect();
        keys.rotate_left(by);
        check_stably(keys, u32::cmp)?;
    }
    Ok(())
}

#[test]
fn keys_that_differ_only_in_their_low_bytes() -> Result<()> {
    for bits in [1, 8, 9, 24, 32, 33, 63] {
        let keys = arbitrary::<i64>(3000, 10).into_iter();
        check_stably(keys.map(|key| key | (-1 << bits)).collect(), i64::cmp)?;
    }
    Ok(())
}

#[test]
fn poison_is_an_error_even_if_nothing_has_to_move() -> Result<()> {
    #[ambidex::kernel]
    fn fail(space: &ambidex::Space, _x: &mut u32) {
        assert!(space.x > 0);
    }

    let device = Device::cpu();
    let (mut sound, mut poisoned) = (device.zeros::<u32>(100)?, device.zeros::<u32>(100)?);
    let fault = fail::run(&device, 100, &mut poisoned);
    assert!(fault.is_err());
    assert_eq!(ops::sort(&device, &mut poisoned), fault);
    assert_eq!(ops::sort_pairs(&device, &mut sound, &mut poisoned), fault);
    Ok(())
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
