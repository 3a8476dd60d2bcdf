//! Places where WGSL, a driver or Cranelift differs from Rust, and faults that other kernel
//! compilers have had.

use crate::{common::*, counting, plain};
use ambidex::{ErrorKind, bytemuck, prelude::*};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[test]
fn maths_keeps_its_accuracy_and_special_cases() {
    #[kernel]
    fn maths(_: &Space, x: &[f32; 8], out: &mut [f32; 8]) {
        let remainder = x[6] % x[7];
        *out = [
            x[0].powf(x[1]),
            x[2].sin(),
            x[3].ln(),
            x[4].sin(),
            x[2].tanh(),
            x[4].tanh(),
            x[5] % x[1],
            remainder,
        ];
    }
    let x = [[-2.0, 2.0, 1e-5, 1.00001, 10_000.0, -7.5, 1e10, 3.3]];
    let want = plain([1, 1, 1], |space, out| maths(space, &x[0], out))[0];
    each(|device| {
        let mut got = [[0.0; 8]];
        maths::run(device, 1, &x, &mut got)?;
        assert_close(
            &std::array::from_fn::<_, 8, _>(|i| got[0][i] / want[i]),
            &[1.0; 8],
            1e-6,
        );
        Ok(())
    });
}

#[test]
fn nan_is_unequal_to_itself_and_loses_to_any_number() {
    #[kernel]
    #[allow(clippy::eq_op)]
    fn nan(_: &Space, x: &f32, out: &mut [f32; 4], one: f32) {
        *out = [
            (*x != *x) as u32 as f32,
            (*x != one) as u32 as f32,
            x.min(-one),
            (-one).min(*x),
        ];
    }
    each(|device| {
        let mut got = [[0.0; 4]];
        nan::run(device, 1, &[f32::NAN], &mut got, 1.0)?;
        assert_eq!(got, [[1.0, 1.0, -1.0, -1.0]]);
        Ok(())
    });
}

#[test]
fn a_long_loop_finishes_or_is_an_error() {
    #[kernel]
    fn churn(space: &Space, out: &mut u32, turns: u32) {
        let mut state = space.x as u32;
        for _ in 0..turns {
            state = state.wrapping_mul(1_664_525) ^ (state >> 7) ^ 1;
        }
        *out = state;
    }
    let want = plain([2, 1, 1], |space, out| churn(space, out, 300_000));
    each_alone(|device| {
        if device == &Device::check() {
            return Ok(());
        }
        let mut out = device.zeros(2)?;
        churn::run(device, 2, &mut out, 300_000)?;
        match out.to_vec() {
            Ok(got) => assert_eq!(got, want),
            Err(error) => {
                assert_eq!(device.kind(), ambidex::DeviceKind::SoftwareGpu);
                assert_mentions(&error, &["churn", "loop"]);
                device.sync()?;
            }
        }
        Ok(())
    });
}

#[test]
#[allow(
    unconditional_panic,
    arithmetic_overflow,
    clippy::out_of_bounds_indexing
)]
fn constants_that_a_shader_rejects_are_fine() {
    #[kernel]
    fn constants(_: &Space, x: &u32, out: &mut [u32; 6], never: bool) {
        let floats = [f32::NEG_INFINITY, f32::INFINITY, f32::MAX * 2.0, f32::NAN];
        *out = [
            floats[0].to_bits(),
            floats[1].to_bits(),
            floats[2].to_bits(),
            0,
            i32::MIN as u32,
            u32::MAX,
        ];
        out[3] = floats[*x as usize].is_nan() as u32;
        if never {
            out[0] = *x / 0 + (*x << 40) + [1, 2][2];
        }
    }
    #[kernel]
    fn infinite(_: &Space, out: &mut f32) {
        *out = f32::NEG_INFINITY;
    }
    each(|device| {
        let mut got = [[0; 6]];
        let mut float = [0.0];
        constants::run(device, 1, &[3], &mut got, false)?;
        assert_same(
            &got,
            &plain([1, 1, 1], |space, out| constants(space, &3, out, false)),
        );
        infinite::run(device, 1, &mut float)?;
        assert_eq!(float, [f32::NEG_INFINITY]);
        Ok(())
    });
}

#[test]
fn a_test_for_a_counter_coming_round_keeps_the_result_of_the_outer_loop() {
    #[kernel]
    fn sum_ranges(space: &Space, out: &mut u32, rounds: u32, end: u32) {
        let mut sum = 1u32;
        for round in 0..rounds {
            let mut i = space.x as u32;
            let mut turns = 0u32;
            while i <= end {
                sum = sum.wrapping_mul(3).wrapping_add(i + round);
                i = i.wrapping_add(1);
                turns = turns.wrapping_add(1);
                assert!(turns != 0);
            }
        }
        *out = sum;
    }
    each(|device| {
        let mut out = vec![0; 6];
        sum_ranges::run(device, 6, &mut out, 2, 4)?;
        assert_same(
            &out,
            &plain([6, 1, 1], |space, out| sum_ranges(space, out, 2, 4)),
        );
        Ok(())
    });
}

#[test]
fn names_that_wgsl_reserves_are_fine() {
    #[kernel]
    fn main(
        _: &Space,
        target: &u32,
        filter: &[u32],
        shared: &mut u32,
        __private: &[u32],
        r#loop: u32,
        größe: u32,
    ) {
        let min = *target;
        let new = filter[0];
        let set = r#loop;
        let get = größe;
        let from = __private[0];
        *shared = min.min(new) + set + get + from;
    }
    each(|device| {
        let mut got = [0];
        main::run(device, 1, &[9], &[4], &mut got, &[3000], 20, 100)?;
        assert_eq!(got, [3124]);
        Ok(())
    });
}

#[test]
fn unused_parameters_are_fine() {
    #[kernel]
    fn unused(_: &Space, _first: &[u32], _kept: &mut u32, out: &mut u32, _: f32) {
        *out = 1;
    }
    #[kernel]
    fn nothing(_: &Space) {}
    each(|device| {
        let mut kept = device.upload(&[7])?;
        let mut out = device.zeros(1)?;
        unused::run(device, 1, &device.zeros(0)?, &mut kept, &mut out, 0.0)?;
        nothing::run(device, 5)?;
        assert_eq!((kept.to_vec()?, out.to_vec()?), (vec![7], vec![1]));
        Ok(())
    });
}

#[test]
fn a_callee_takes_references_into_buffers() {
    #[portable]
    fn add_ends(all: &[u32], to: &mut u32) {
        *to += all[0] + all[all.len() - 1];
    }
    #[kernel]
    fn pass(space: &Space, x: &[u32], y: &mut [u32]) {
        add_ends(x, &mut y[space.x]);
    }
    each(|device| {
        let mut got = [10, 20];
        pass::run(device, 2, &[1, 50, 3], &mut got)?;
        assert_eq!(got, [14, 24]);
        Ok(())
    });
}

#[test]
fn a_wide_remainder_of_narrow_numbers_does_not_overflow() {
    #[kernel]
    fn remainder(_: &Space, a: &i32, b: &u8, out: &mut i64) {
        *out = *a as i64 % (-1 - *b as i64);
    }
    each(|device| {
        let mut out = [9; 3];
        remainder::run(device, 3, &[i32::MIN, i32::MIN, 7], &[0, 2, 3], &mut out)?;
        assert_eq!(out, [0, -2, 3]);
        Ok(())
    });
}

#[test]
fn points_that_a_guard_stops_neither_load_nor_divide() {
    #[kernel]
    fn starts(space: &Space, a: &[i32], out: &mut u32) {
        let i = space.x;
        *out = (i == 0 || a[i - 1] != a[i]) as u32;
    }
    #[kernel]
    fn divide(_: &Space, a: &i32, b: &i32, out: &mut i32) {
        *out = if *b == 0 || (*a == i32::MIN && *b == -1) {
            0
        } else {
            *a / *b
        };
    }
    #[kernel]
    fn far(_: &Space, at: &usize, table: &[u32], out: &mut u32) {
        if *at < table.len() {
            *out = table[*at];
        }
    }
    each(|device| {
        let mut flags = [9; 4];
        let mut quotients = [9; 3];
        starts::run(device, 4, &[5, 5, 6, 6], &mut flags)?;
        assert_eq!(flags, [1, 0, 1, 0]);
        divide::run(device, 3, &[6, 6, i32::MIN], &[3, 0, -1], &mut quotients)?;
        assert_eq!(quotients, [2, 0, 0]);
        far::run(
            device,
            4,
            &[1 << 40, 1, 1 << 32, usize::MAX],
            &[7, 8],
            &mut flags,
        )?;
        assert_eq!(flags, [1, 8, 1, 0]);
        Ok(())
    });
}

#[test]
fn flags_shadowing_and_signs() {
    #[kernel]
    fn small(_: &Space, out: &mut [i32; 5], flag: bool, minus_one: i32) {
        let x = 1;
        let x = x + 1;
        let mut turns = 0;
        for _ in 0..4 - minus_one {
            let mut fresh = [0; 6];
            fresh[(turns % 2 - minus_one) as usize / 4] += 1;
            turns += fresh[0];
        }
        *out = [
            if flag { 7 } else { 9 },
            x,
            minus_one % 768,
            (8 * minus_one) >> 1,
            turns,
        ];
    }
    each(|device| {
        let mut got = [[0; 5]];
        small::run(device, 1, &mut got, true, -1)?;
        assert_eq!(got, [[7, 2, -1, -4, 5]]);
        small::run(device, 1, &mut got, false, -1)?;
        assert_eq!(got[0][0], 9);
        Ok(())
    });
}

#[test]
fn points_that_return_early_do_nothing_more() {
    #[kernel]
    fn count(space: &Space, total: &[AtomicU32]) {
        if space.x < 256 {
            return;
        }
        total[0].fetch_add(1, Relaxed);
    }
    each(|device| {
        let mut total = [0];
        count::run(device, 1024, &mut total)?;
        assert_eq!(total, [768]);
        Ok(())
    });
}

#[test]
fn structs_keep_rusts_layout() {
    #[portable]
    #[repr(C)]
    #[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
    #[bytemuck(crate = "ambidex::bytemuck")]
    struct Particle {
        position: [f32; 3],
        mass: f32,
        id: u32,
    }
    #[kernel]
    fn make(space: &Space, out: &mut Particle, colour: &mut [u8; 3]) {
        let i = space.x as f32;
        *out = Particle {
            position: [i, i + 0.25, i + 0.5],
            mass: 2.0 * i,
            id: space.x as u32,
        };
        colour[1] = space.x as u8;
    }
    each(|device| {
        let mut got = device.zeros(20)?;
        let mut colours = device.upload(&[[200u8; 3]; 20])?;
        make::run(device, 20, &mut got, &mut colours)?;
        assert_same(
            &got.to_vec()?,
            &plain([20, 1, 1], |space, out| make(space, out, &mut [0; 3])),
        );
        assert_same(
            &colours.to_vec()?,
            &(0..20).map(|i| [200, i, 200]).collect::<Vec<_>>(),
        );
        Ok(())
    });
}

#[test]
fn a_bad_write_lands_nowhere() {
    #[kernel]
    fn stray(_: &Space, out: &mut [u32], at: usize) {
        out[at] = 99;
    }
    #[kernel]
    fn copy(space: &Space, from: &[u32], to: &mut u32) {
        *to = from[space.x];
    }
    each_alone(|device| {
        for at in [4, 5, 1 << 30, 1 << 32, usize::MAX] {
            let mut all = counting(12);
            assert_eq!(
                stray::run(device, 1, &mut all[4..8], at)
                    .unwrap_err()
                    .kind(),
                ErrorKind::Fault
            );
            assert_eq!(all, counting(12));
        }
        // The buffer goes on past the view, but the view does not.
        let launched = copy::run(
            device,
            5,
            &device.upload(&counting(64))?.slice(..4),
            &mut device.zeros(5)?,
        );
        assert_eq!(fault(device, launched).kind(), ErrorKind::Fault);
        Ok(())
    });
}

#[test]
fn a_large_local_array_works_or_is_refused() {
    #[kernel]
    fn large(space: &Space, out: &mut u32, at: usize) {
        let mut table = [1u32; 40_000];
        table[space.x * 1000] = 5;
        *out = table[at] + table[39_999 - space.x];
    }
    each_compiled(|device| {
        let mut got = [0; 9];
        // A thread with far less stack than nine copies of the array need.
        let launched = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(512 << 10);
            thread
                .spawn_scoped(scope, || large::run(device, 9, &mut got, 3000))
                .unwrap()
                .join()
                .unwrap()
        });
        match launched {
            Ok(()) => assert_eq!(got, [2, 2, 2, 6, 2, 2, 2, 2, 2]),
            Err(error) => assert!(
                is_gpu(device) && error.kind() == ErrorKind::Unsupported,
                "{error}"
            ),
        }
        Ok(())
    });
}

#[test]
fn a_loop_reaches_the_last_element_of_an_array_that_follows_a_smaller_field() {
    #[portable]
    #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    #[bytemuck(crate = "ambidex::bytemuck")]
    #[repr(C)]
    struct Rows {
        count: u32,
        rows: [[u32; 3]; 6],
    }
    const ROWS: Rows = Rows {
        count: 6,
        rows: [
            [0, 0, 1],
            [0, 0, 2],
            [0, 0, 3],
            [0, 0, 4],
            [0, 0, 5],
            [0, 0, 6],
        ],
    };
    static TABLE: Rows = ROWS;

    #[kernel]
    fn last(space: &Space, out: &mut [u32; 2], turns: &[u32], argument: Rows) {
        for turn in turns {
            out[0] += turn * argument.rows[space.x][2];
            out[1] += turn * TABLE.rows[space.x][2];
        }
    }
    each(|device| {
        let mut got = [[0; 2]; 6];
        last::run(device, 6, &mut got, &[3, 7], ROWS)?;
        assert_eq!(got, [10, 20, 30, 40, 50, 60].map(|sum| [sum; 2]));
        Ok(())
    });
}

/// A hundred copies of some statements, in which `$n` counts from 0.
macro_rules! hundredfold {
    ($name:ident($x:ident, $y:ident, $n:ident) $body:block) => {
        hundredfold!(@tens $name($x, $y, $n) $body 0 1 2 3 4 5 6 7 8 9);
    };
    (@tens $name:ident($x:ident, $y:ident, $n:ident) $body:block $($ten:literal)*) => {
        #[kernel]
        fn $name(_: &Space, $x: &usize, $y: &mut [usize]) {
            $(
                let first = 10 * $ten;
                let $n = first;
                $body;
                let $n = first + 1;
                $body;
                let $n = first + 2;
                $body;
                let $n = first + 3;
                $body;
                let $n = first + 4; $body; let $n = first + 5; $body; let $n = first + 6; $body;
                let $n = first + 7; $body; let $n = first + 8; $body; let $n = first + 9; $body;
            )*
        }
    };
}

#[test]
#[allow(clippy::erasing_op, clippy::identity_op)]
fn a_hundred_ways_to_end_a_point_all_work() {
    hundredfold!(checks(x, y, n) {
        y[(*x ^ n) + y[255]] += n;
    });
    hundredfold!(returns(x, y, n) {
        if *x == n {
            y[n] = 7;
            return;
        }
        y[255] += n;
    });
    each(|device| {
        let mut got = [0; 256];
        let mut want = [0; 256];
        checks::run(device, 1, &[95], &mut got)?;
        checks(&Space::cpu_x(0, 1), &95, &mut want);
        assert_eq!(got, want);
        returns::run(device, 1, &[95], &mut got)?;
        returns(&Space::cpu_x(0, 1), &95, &mut want);
        assert_eq!(got, want);
        Ok(())
    });
}

#[test]
#[allow(clippy::erasing_op, clippy::identity_op, clippy::needless_range_loop)]
fn a_point_with_many_ways_to_end_does_nothing_once_it_has() {
    hundredfold!(search(x, y, n) {
        if n % 20 == 7 {
            for at in n..n + *x {
                if y[at] == *x {
                    return;
                }
                y[at] += 1;
            }
        }
        y[n + *x] += 1;
    });
    each(|device| {
        let mut got = [0; 80];
        // The search from 67 ends here, before any index is past the end.
        got[70] = 6;
        let mut want = got;
        search::run(device, 1, &[7], &mut got)?;
        search(&Space::cpu_x(0, 1), &7, &mut want);
        assert_eq!((got, got[79]), (want, 0));
        Ok(())
    });
}

#[test]
fn a_flag_that_one_turn_clears_stays_clear() {
    #[kernel]
    fn count_at_first(space: &Space, keys: &[u32], counts: &[AtomicU32], firsts: &mut [u32]) {
        let own = keys[space.tile_x];
        let mut is_first = true;
        let mut mask = 7;
        for (other, &key) in keys.iter().enumerate() {
            if key != own {
                continue;
            }
            is_first &= other >= space.tile_x;
            mask &= 6 + u32::from(other <= space.tile_x);
            for at in (space.cell_x..counts.len()).step_by(4) {
                counts[at].fetch_add(1, Relaxed);
            }
        }
        space.sync();
        if space.cell_x != 0 || own == 0 || !is_first {
            return;
        }
        firsts[space.tile_x] = own & mask;
    }
    each(|device| {
        let (mut counts, mut firsts) = ([0; 6], [0; 5]);
        let grid = Grid::new(20).tile(4);
        count_at_first::run(device, grid, &[3, 3, 0, 7, 3], &mut counts, &mut firsts)?;
        assert_eq!((counts, firsts), ([11; 6], [2, 0, 0, 7, 0]));
        Ok(())
    });
}
