//! Kernels that a driver has been seen to get wrong.

use crate::common::{assert_close, assert_mentions, assert_same, each_alone, each_gpu, fault};
use ambidex::prelude::*;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[test]
fn a_value_loaded_in_a_loop_survives_the_turns_of_other_points() {
    #[kernel]
    fn first_above(space: &Space, table: &[u32], found: &mut u32) {
        let mut at = 0;
        *found = loop {
            let value = table[at % 8];
            if value > space.x as u32 {
                break value;
            }
            at += 1;
        };
    }
    each_gpu(|device| {
        let mut found = [0; 8];
        first_above::run(device, 8, &[1, 2, 3, 4, 5, 6, 7, 8], &mut found)?;
        assert_same(&found, &[1, 2, 3, 4, 5, 6, 7, 8]);
        Ok(())
    });
}

#[test]
fn an_index_that_wraps_below_zero_faults() {
    #[kernel]
    fn before(space: &Space, table: &[u32], out: &mut u32) {
        *out = table[(space.x % 5).wrapping_sub(2)];
    }
    each_alone(|device| {
        assert_mentions(
            &fault(device, before::run(device, 1, &[7; 40], &mut [0])),
            &[&(usize::MAX - 1).to_string()],
        );
        Ok(())
    });
}

#[test]
fn a_tile_that_ends_within_a_subgroup_loops_as_long_as_its_cells_do() {
    #[kernel]
    fn climb(space: &Space, count: &mut u32) {
        while space.tile_max(*count) < 9 {
            *count += 2;
        }
    }
    each_gpu(|device| {
        let mut counts = [0, 1, 2];
        climb::run(device, Grid::new(3).tile(3), &mut counts)?;
        assert_same(&counts, &[8, 9, 10]);
        Ok(())
    });
}

#[test]
fn a_signed_test_does_not_stand_for_a_bounds_check() {
    #[kernel]
    fn left_of(space: &Space, table: &[u32], out: &mut u32) {
        let at = space.x as i32 - 11;
        *out = if at < table.len() as i32 {
            table[at as usize]
        } else {
            0
        };
    }
    each_alone(|device| {
        assert_mentions(
            &fault(
                device,
                left_of::run(device, [40, 3], &[7; 208], &mut [0; 120]),
            ),
            &["left_of", "208"],
        );
        Ok(())
    });
}

#[test]
fn a_local_array_of_bools_keeps_them_apart() {
    #[kernel]
    fn mark(space: &Space, at: &u32, out: &mut u32) {
        let mut seen = [false; 7];
        seen[space.x % 7] = true;
        *out = seen[*at as usize % 7] as u32;
    }
    each_gpu(|device| {
        let at = (0..300).map(|x| x * x).collect::<Vec<u32>>();
        let mut got = [9; 300];
        mark::run(device, 300, &at, &mut got)?;
        assert_same(
            &got,
            &std::array::from_fn::<_, 300, _>(|x| u32::from(x % 7 == x * x % 7)),
        );
        Ok(())
    });
}

#[test]
fn a_float_made_a_u64_is_then_truncated() {
    #[kernel]
    fn low_half(_: &Space, x: &f32, low: &mut u32) {
        *low = *x as u64 as u32;
    }
    each_gpu(|device| {
        let x = [7.0, 4_294_967_296.0, 4_294_967_808.0, 1e18];
        let mut got = [9; 4];
        low_half::run(device, 4, &x, &mut got)?;
        assert_same(&got, &x.map(|x| x as u64 as u32));
        Ok(())
    });
}

#[test]
fn a_large_unsigned_integer_is_rounded_once() {
    #[kernel]
    fn convert(_: &Space, x: &u32, out: &mut [f32; 2]) {
        *out = [*x as f32, (u64::from(*x) << 20) as f32];
    }
    each_gpu(|device| {
        let x = [0xc000_0081, 0xc000_0080, 0xffff_ff7f, 7];
        let mut got = [[0.0; 2]; 4];
        convert::run(device, 4, &x, &mut got)?;
        assert_same(&got, &x.map(|x| [x as f32, (u64::from(x) << 20) as f32]));
        Ok(())
    });
}

#[test]
fn integer_operations_with_constants_are_not_folded_wrongly() {
    #[kernel]
    fn fold(_: &Space, x: &u32, out: &mut [u32; 4]) {
        let x = *x;
        *out = [
            (x.wrapping_mul(6).wrapping_add(3) & 3) * 8,
            (i32::from(x as i16) >> 16) as u32,
            x.wrapping_add(1 << 31).min(x.wrapping_add(1)),
            !((x & 16 & (x as i32 >> 3) as u32) << 24),
        ];
    }
    each_gpu(|device| {
        let x = [0, 1, 0x90, 0x8000, 1 << 31, u32::MAX];
        let mut got = [[9; 4]; 6];
        let mut want = got;
        fold::run(device, 6, &x, &mut got)?;
        for (x, want) in x.iter().zip(&mut want) {
            fold(&Space::cpu_x(0, 1), x, want);
        }
        assert_same(&got, &want);
        Ok(())
    });
}

#[test]
fn a_three_way_comparison_compiles() {
    #[kernel]
    fn order(_: &Space, pair: &[i64; 2], sign: &mut i32) {
        let [a, b] = *pair;
        *sign = if a < b { -1 } else { (a != b) as i32 };
    }
    each_gpu(|device| {
        let mut got = [9; 3];
        order::run(device, 3, &[[-5, 1 << 40], [3, 3], [0, i64::MIN]], &mut got)?;
        assert_same(&got, &[-1, 0, 1]);
        Ok(())
    });
}

#[test]
fn a_maximum_keeps_the_negation_of_its_operand() {
    #[kernel]
    fn larger(_: &Space, pair: &[i32; 2], out: &mut i32) {
        *out = (-pair[0]).max(pair[1].abs());
    }
    #[kernel]
    #[allow(clippy::neg_multiply, reason = "a driver knows each way to negate")]
    fn distances(_: &Space, values: &[i32; 3], out: &mut [i32; 4]) {
        let [a, b, c] = *values;
        let difference = if a - b < 0 { b - a } else { a - b };
        *out = [
            (a - b).max(b - a).max(c),
            difference.max(c),
            a.max(a * -1).max(c),
            a.max(!a + 1).max(c),
        ];
    }
    each_gpu(|device| {
        let mut got = [9; 3];
        larger::run(device, 3, &[[0, -1], [-5, 2], [4, 3]], &mut got)?;
        assert_same(&got, &[1, 5, 3]);
        let mut got = [[9; 4]; 2];
        distances::run(device, 2, &[[0, 1, 0], [7, 2, 3]], &mut got)?;
        assert_same(&got, &[[1, 1, 0, 0], [5, 5, 7, 7]]);
        Ok(())
    });
}

#[test]
fn a_branch_still_counts_after_a_hundred_checks() {
    #[portable]
    fn five_times(mut step: impl FnMut()) {
        step();
        step();
        step();
        step();
        step();
    }
    #[kernel]
    fn count(space: &Space, counts: &[AtomicU32], limit: u32) {
        five_times(|| {
            five_times(|| five_times(|| assert!(counts[space.x].fetch_add(1, Relaxed) < limit)))
        });
        if space.x == 1 {
            counts[space.x].fetch_add(1000, Relaxed);
        }
    }
    each_gpu(|device| {
        let mut counts = [0; 3];
        count::run(device, 3, &mut counts, 500)?;
        assert_same(&counts, &[125, 1125, 125]);
        assert_mentions(
            &fault(device, count::run(device, 3, &mut [0; 3], 120)),
            &["limit"],
        );
        Ok(())
    });
}

#[test]
fn a_shader_knows_its_workgroups_after_a_kernel_that_may_fault() {
    #[kernel]
    fn first_of(_: &Space, out: &mut u32, table: &[u32]) {
        *out = table[*out as usize % 2];
    }
    let shader = ambidex::Shader::from_wgsl(
        "@group(0) @binding(0) var<storage, read_write> out: array<u32>;
        @compute @workgroup_size(1)
        fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: \
         vec3<u32>) {
            out[group.x] += groups.x;
        }",
    );
    let add_groups = shader.and_then(|shader| shader.kernel("main")).unwrap();
    each_gpu(|device| {
        let table = device.upload(&[10u32])?;
        // The kernel has to be still queued, which depends on timing.
        for _ in 0..10 {
            let mut out = device.zeros::<u32>(5)?;
            first_of::run(device, 5, &mut out, &table)?;
            add_groups.run(device, 5, (&mut out,))?;
            assert_same(&out.to_vec()?, &[15; 5]);
        }
        Ok(())
    });
}

#[test]
fn an_exponential_of_a_value_whose_sign_is_known_is_right() {
    #[kernel]
    fn bells(_: &Space, x: &f32, out: &mut [f32; 2]) {
        *out = [(-*x * *x).exp(), x.abs().exp2()];
    }
    each_gpu(|device| {
        let x = [0.7f32, -2.5, 0.0];
        let mut got = [[9.0; 2]; 3];
        bells::run(device, 3, &x, &mut got)?;
        assert_close(
            got.as_flattened(),
            x.map(|x| [(-x * x).exp(), x.abs().exp2()]).as_flattened(),
            1e-6,
        );
        Ok(())
    });
}

#[test]
fn integer_patterns_are_right_beside_a_routine_of_the_driver() {
    #[kernel]
    fn beside<const ROUTINE: u32>(_: &Space, words: &[u64; 2], out: &mut [u64; 5]) {
        let [a, b] = *words;
        let single = (a as u16) as f32 * 0.25;
        let routine = match ROUTINE {
            0 => a % 5,
            1 => a / (b | 1),
            2 => (a as i64).wrapping_rem(b as i64 | 1) as u64,
            3 => (-single) as i64 as u64,
            4 => single as u64,
            5 => (single as f64).to_bits(),
            6 => ((a as u16) as f64 / (1u32 << (b % 4)) as f64).to_bits(),
            _ => ((a as u8) as f64 * (a as u8) as f64).sqrt().to_bits(),
        };
        *out = [
            routine,
            (a as u16).swap_bytes() as u64,
            (a & 1).wrapping_mul(0x9e37_79b9_7f4a_7c15),
            a.saturating_sub(b),
            0x1f4d_639e_0f31_3243u64.saturating_sub(a),
        ];
    }
    fn test<const ROUTINE: u32>(needs_f64: bool) {
        let words = [[0x15, 0], [0xb125_a74d_7b45_69e2, 0x7b], [0, u64::MAX]];
        let mut expected = [[0; 5]; 3];
        for (words, out) in words.iter().zip(&mut expected) {
            beside::<ROUTINE>(&Space::cpu_x(0, 1), words, out);
        }
        each_gpu(|device| {
            if !needs_f64 || device.supports(ambidex::Feature::F64) {
                let mut got = [[9; 5]; 3];
                beside::run::<ROUTINE>(device, 3, &words, &mut got)?;
                assert_same(&got, &expected);
            }
            Ok(())
        });
    }
    for of_integers in [test::<0>, test::<1>, test::<2>, test::<3>, test::<4>] {
        of_integers(false);
    }
    for of_doubles in [test::<5>, test::<6>, test::<7>] {
        of_doubles(true);
    }
}

#[test]
fn an_f32_of_any_size_widens_and_truncates_exactly() {
    #[kernel]
    fn convert(_: &Space, x: &f32, out: &mut [u64; 3]) {
        let double = if x.is_nan() {
            f64::from(*x).is_nan() as u64
        } else {
            f64::from(*x).to_bits()
        };
        *out = [double, *x as u64, *x as i64 as u64];
    }
    // Each sign and exponent, but for subnormal numbers, which a GPU may flush.
    let singles: Vec<f32> = (0..512)
        .flat_map(|top| [0, 1, 0x2a_aaab, 0x7f_ffff].map(|rest| f32::from_bits(top << 23 | rest)))
        .filter(|x| !x.is_subnormal())
        .collect();
    let mut expected = vec![[0; 3]; singles.len()];
    for (x, out) in singles.iter().zip(&mut expected) {
        convert(&Space::cpu_x(0, 1), x, out);
    }
    each_gpu(|device| {
        if device.supports(ambidex::Feature::F64) {
            let mut got = vec![[9; 3]; singles.len()];
            convert::run(device, singles.len(), &singles, &mut got)?;
            assert_same(&got, &expected);
        }
        Ok(())
    });
}

#[test]
fn a_64_bit_quotient_is_right_at_every_magnitude() {
    #[kernel]
    fn divide(_: &Space, pair: &[u64; 2], out: &mut [u64; 4]) {
        let [a, b] = *pair;
        let signed = [
            (a as i64).wrapping_div(b as i64),
            (a as i64).wrapping_rem(b as i64),
        ];
        *out = [a / b, a % b, signed[0] as u64, signed[1] as u64];
    }
    let mut random = fastrand::Rng::with_seed(1);
    let mut pairs = Vec::new();
    for shift in 0..64 {
        let power = 1u64 << shift;
        let edges = [
            power,
            power + 1,
            u64::MAX >> shift,
            0xffff_0000_0000_0000 >> shift,
        ];
        let others = [(); 12].map(|()| random.u64(..) >> shift | 1);
        for b in edges.into_iter().chain(others) {
            let multiple = u64::MAX / b * b;
            let any = random.u64(..) >> random.u32(..64);
            pairs.extend([u64::MAX, multiple, multiple - 1, b, b - 1, any].map(|a| [a, b]));
        }
    }
    let mut expected = vec![[0; 4]; pairs.len()];
    for (pair, out) in pairs.iter().zip(&mut expected) {
        divide(&Space::cpu_x(0, 1), pair, out);
    }
    each_gpu(|device| {
        let mut got = vec![[9; 4]; pairs.len()];
        divide::run(device, pairs.len(), &pairs, &mut got)?;
        assert_same(&got, &expected);
        Ok(())
    });
}
