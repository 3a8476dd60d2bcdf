use crate::common::{self, assert_close, assert_same};
use crate::{each_kind_of_device, has_f64};
use ambidex::half::{bf16, f16};
use ambidex::ops::{self, Random, Scalar};
use ambidex::{Result, prelude::*};
use std::fmt::Debug;

const SEED: u64 = 0x0123_4567_89ab_cdef;

fn draws<T>(len: usize, draw: impl Fn(&mut Random) -> T) -> Vec<T> {
    let mut random = Random::new(SEED, 0);
    (0..len).map(|_| draw(&mut random)).collect()
}

fn check_fill<T: Scalar + Debug>(device: &Device) -> Result<()> {
    for len in [0, 1, 1003] {
        let mut y = vec![T::ZERO; len];
        ops::random(device, &mut y, SEED)?;
        assert_same(&y, &draws(len, Random::uniform::<T>));
    }
    Ok(())
}

#[test]
fn every_device_fills_with_the_hosts_stream() {
    common::each(|device| check_fill::<f32>(device).and(check_fill::<u64>(device)));
    each_kind_of_device(|device| {
        check_fill::<i8>(device)?;
        check_fill::<u32>(device)?;
        check_fill::<f16>(device)?;
        check_fill::<bf16>(device)?;
        if has_f64(device) {
            check_fill::<f64>(device)
        } else {
            Ok(())
        }
    });
}

#[kernel]
fn sample(space: &Space, whole: &mut [u32; 6], normal: &mut f32, seed: u64) {
    let mut random = Random::new(seed, space.x as u64);
    for number in whole.iter_mut() {
        // A quarter of these draws are rejected.
        *number = random.below(3 << 30);
    }
    *normal = random.normal();
}

#[test]
fn a_kernel_draws_what_the_host_draws() {
    let mut expected_whole = [[0; 6]; 300];
    let mut expected_normal = [0.0; 300];
    for x in 0..300 {
        sample(
            &Space::cpu_x(x, 300),
            &mut expected_whole[x],
            &mut expected_normal[x],
            SEED,
        );
    }
    common::each(|device| {
        let mut whole = [[0; 6]; 300];
        let mut normal = [0.0; 300];
        sample::run(device, 300, &mut whole, &mut normal, SEED)?;
        assert_same(&whole, &expected_whole);
        assert_close(&normal, &expected_normal, 1e-4);
        Ok(())
    });
}

#[test]
fn draws_have_the_right_distributions() {
    let moments = |values: Vec<f64>| {
        [1, 2].map(|power| values.iter().map(|x| x.powi(power)).sum::<f64>() / 50_000.0)
    };
    let near = |got: [f64; 2], want: [f64; 2]| {
        assert!((0..2).all(|i| (got[i] - want[i]).abs() < 0.02), "{got:?}")
    };
    near(
        moments(draws(50_000, |random| random.uniform::<f64>())),
        [0.5, 1.0 / 3.0],
    );
    near(
        moments(draws(50_000, |random| random.uniform::<f32>().into())),
        [0.5, 1.0 / 3.0],
    );
    near(
        moments(draws(50_000, |random| random.uniform::<f16>().into())),
        [0.5, 1.0 / 3.0],
    );
    near(
        moments(draws(50_000, |random| random.normal().into())),
        [0.0, 1.0],
    );
    // Without rejection, half of these would be multiples of 3.
    near(
        moments(draws(50_000, |random| {
            (random.below(3 << 30) % 3 == 0).into()
        })),
        [1.0 / 3.0; 2],
    );
}

#[test]
fn fractions_stay_below_one() {
    assert!(f16::from_random_words(!0, !0) < f16::ONE);
    assert!(bf16::from_random_words(!0, !0) < bf16::ONE);
    assert!(f32::from_random_words(!0, !0) < 1.0);
    assert!(f64::from_random_words(!0, !0) < 1.0);
}
