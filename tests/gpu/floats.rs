//! Float arithmetic that a driver would like to rearrange, and how exact the basic operations are.

use crate::common::{assert_mentions, each_alone, each_gpu, fault};
use ambidex::{AtomicF32, prelude::*};
use std::sync::atomic::Ordering::Relaxed;

#[kernel]
#[allow(clippy::manual_clamp, reason = "`clamp` treats NaN differently")]
fn tempting(_: &Space, input: &[f32; 2], out: &mut [f32; 18]) {
    let [a, b] = *input;
    let sum = a + b;
    let zero = 0.0;
    *out = [
        (sum - a) - b,
        (a + 12_582_912.0) - 12_582_912.0,
        a * 1e30 * 1e-30,
        a * zero,
        a + zero,
        zero - a,
        a - input[0],
        if a != b { 1.0 } else { 2.0 },
        if a < b { a } else { b },
        if a >= b { 1.0 } else { 2.0 },
        a.min(b) + 1.0,
        b.max(a) + 1.0,
        if a > 0.0 { a } else { 0.0 },
        if a < 0.0 { a } else { 0.0 },
        if a < 2.0 { a } else { 2.0 },
        if a > 2.0 { 2.0 } else { a },
        a.max(-1.0).min(f32::INFINITY),
        (a * b).min(b).max(f32::NEG_INFINITY) + 1.0,
    ];
}

#[test]
fn floats_are_not_treated_as_real_numbers() {
    let values = [
        0.0,
        -0.0,
        2.75,
        -1e-3,
        1e10,
        f32::INFINITY,
        f32::NEG_INFINITY,
        f32::NAN,
    ];
    let inputs: Vec<[f32; 2]> = values
        .iter()
        .flat_map(|&a| values.map(|b| [a, b]))
        .collect();
    each_gpu(|device| {
        let mut got = vec![[0.0; 18]; inputs.len()];
        tempting::run(device, inputs.len(), &inputs, &mut got)?;
        let mut wrong = Vec::new();
        for (input, got) in inputs.iter().zip(got) {
            let mut want = [0.0; 18];
            tempting(&Space::cpu_x(0, 1), input, &mut want);
            let differs = |&at: &usize| {
                got[at].to_bits() != want[at].to_bits() && !(got[at].is_nan() && want[at].is_nan())
            };
            wrong.extend(
                (0..18)
                    .filter(differs)
                    .map(|at| (at, *input, got[at], want[at])),
            );
        }
        assert!(
            wrong.is_empty(),
            "(expression, input, got, want): {wrong:?}"
        );
        Ok(())
    });
}

#[kernel]
fn basic(_: &Space, input: &[f32; 2], out: &mut [f32; 5]) {
    let [a, b] = *input;
    *out = [a + b, a - b, a * b, a / b, a.sqrt()];
}

#[test]
fn basic_operations_are_within_two_ulp() {
    let mut rng = fastrand::Rng::with_seed(1);
    let edges = [
        0.0,
        -0.0,
        1.0,
        49.0,
        -7.0,
        f32::MAX,
        f32::MIN_POSITIVE,
        f32::INFINITY,
        f32::NAN,
    ];
    let mut inputs: Vec<[f32; 2]> = edges.iter().flat_map(|&a| edges.map(|b| [a, b])).collect();
    inputs.extend(
        (0..1 << 18)
            .map(|_| [0; 2].map(|_| f32::from_bits(rng.u32(..))))
            .filter(|pair| pair.iter().all(|x| x.is_normal())),
    );
    each_gpu(|device| {
        let mut got = vec![[0.0; 5]; inputs.len()];
        basic::run(device, inputs.len(), &inputs, &mut got)?;
        let mut worst = [(0, [0.0; 2]); 5];
        let mut inexact = [0; 5];
        for (input, got) in inputs.iter().zip(got) {
            let mut want = [0.0; 5];
            basic(&Space::cpu_x(0, 1), input, &mut want);
            for at in (0..5)
                .filter(|&at| !(want[at].is_subnormal() || want[at].is_nan() && got[at].is_nan()))
            {
                let ulp = got[at].to_bits().abs_diff(want[at].to_bits());
                inexact[at] += u32::from(ulp > 0);
                worst[at] = std::cmp::max_by_key(worst[at], (ulp, *input), |worst| worst.0);
            }
        }
        println!(
            "{device}: of {} inputs to + - * / sqrt, inexact: {inexact:?}, worst ULP: {:?}",
            inputs.len(),
            worst.map(|it| it.0)
        );
        assert!(worst.iter().all(|&(ulp, _)| ulp <= 2), "{worst:?}");
        Ok(())
    });
}

#[test]
fn nan_is_seen_by_branches_limits_casts_atomics_and_collectives() {
    #[kernel]
    fn with_nan(space: &Space, x: &f32, out: &mut [f32; 7], largest: &[AtomicF32]) {
        *out = [
            x.max(0.0),
            1f32.min(*x),
            *x as u8 as f32,
            *x as i32 as f32,
            *x as u64 as f32,
            0.0,
            0.0,
        ];
        if x.is_nan() || *x > 5.0 {
            out[5] = 1.0;
        }
        out[6] = space.tile_max(*x);
        largest[0].fetch_max(*x, Relaxed);
    }
    each_gpu(|device| {
        let mut got = [[9.0; 7]; 2];
        let mut largest = [f32::NAN];
        with_nan::run(
            device,
            Grid::new(2).tile(2),
            &[f32::NAN, 2.0],
            &mut got,
            &mut largest,
        )?;
        assert_eq!(
            got,
            [
                [0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 2.0],
                [2.0, 1.0, 2.0, 2.0, 2.0, 0.0, 2.0]
            ]
        );
        assert_eq!(largest, [2.0]);
        Ok(())
    });
}

#[test]
fn nan_fails_an_assertion() {
    #[kernel]
    fn below_one(_: &Space, x: &f32) {
        assert!(*x < 1.0);
    }
    #[kernel]
    fn a_number(_: &Space, x: &f32) {
        assert!(!x.is_nan());
    }
    each_alone(|device| {
        assert_mentions(
            &fault(device, below_one::run(device, 1, &[f32::NAN])),
            &["below_one"],
        );
        assert_mentions(
            &fault(device, a_number::run(device, 1, &[f32::NAN])),
            &["a_number"],
        );
        Ok(())
    });
}

#[test]
fn a_product_is_rounded_before_its_fraction_is_taken() {
    #[kernel]
    fn fraction(_: &Space, x: &mut f32, factor: f32) {
        *x = (*x * factor).fract();
    }
    each_gpu(|device| {
        // The exact product is just under 7.
        let mut x = [0.7];
        fraction::run(device, 1, &mut x, 10.0)?;
        assert_eq!(x, [0.0]);
        Ok(())
    });
}
