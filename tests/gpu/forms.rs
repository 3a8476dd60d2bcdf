//! The safe forms, which assume the worst of a compiler, and how a driver earns faster ones.

use crate::common::{assert_same, devices, each_gpu, in_own_process, is_gpu};
use ambidex::{Kernel, prelude::*, wgpu::Features};

const NONE_EARNED: &str = "has earned: []";

fn exported(kernel: Kernel) -> String {
    kernel
        .export(Grid::new(64).tile(64), Features::all())
        .unwrap()
        .wgsl()
        .into()
}

#[kernel]
fn two_sum(_: &Space, terms: &[f32; 2], lost: &mut f32) {
    let [a, b] = *terms;
    let sum = a + b;
    let taken = sum - a;
    *lost = (a - (sum - taken)) + (b - taken);
}

#[test]
fn an_export_and_a_minimal_device_earn_nothing() {
    let code = exported(two_sum::kernel());
    assert!(
        code.contains(NONE_EARNED) && code.contains("repin_f32(v"),
        "{code}"
    );
    each_gpu(|device| {
        let code = two_sum::kernel().listing(device)?.code;
        assert!(
            code.contains(NONE_EARNED) || !device.name().ends_with("minimal"),
            "{code}"
        );
        let mut lost = [0.0];
        two_sum::run(device, 1, &[[1e10, 1.5]], &mut lost)?;
        assert_eq!(lost, [1.5]);
        Ok(())
    });
}

#[test]
fn a_user_can_hold_a_driver_to_the_safe_forms_and_robust_access() {
    #[kernel]
    fn doubles(_: &Space, x: &f64, out: &mut [f64; 4]) {
        *out = [
            (*x + 1e17) - 1e17,
            x.floor(),
            x.max(1.0),
            if x.is_nan() { 1.0 } else { *x as i64 as f64 },
        ];
    }
    in_own_process(
        &[("AMBIDEX_SAFE_FORMS", "1"), ("AMBIDEX_ROBUST_ACCESS", "1")],
        || {
            for device in devices().iter().filter(|device| is_gpu(device)) {
                let code = two_sum::kernel().listing(device).unwrap().code;
                assert!(
                    code.contains(NONE_EARNED) && code.contains("tests each access"),
                    "{code}"
                );
                if device.supports(ambidex::Feature::F64) {
                    let mut got = [[0.0; 4]; 2];
                    doubles::run(device, 2, &[-5_000_000_000.5, f64::NAN], &mut got).unwrap();
                    assert_same(&got[0], &[-5e9, -5_000_000_001.0, 1.0, -5e9]);
                    assert!(
                        got[1][0].is_nan() && got[1][1].is_nan() && got[1][2..] == [1.0, 1.0],
                        "{got:?}"
                    );
                }
            }
        },
    );
}

#[test]
fn only_a_loop_that_may_never_end_counts_its_turns() {
    #[kernel]
    #[allow(clippy::while_immutable_condition, reason = "that is the case")]
    fn spin(_: &Space, at: &u32, table: &mut [u32]) {
        let at = *at as usize;
        while at >= table.len() {}
        table[at] = 7;
    }
    #[kernel]
    fn count(_: &Space, x: &mut u32, turns: u32) {
        for turn in 0..turns {
            *x = x.wrapping_mul(*x) ^ turn;
        }
    }
    // The loop's condition stands in for the bounds check, so the only fault left is that of the
    // loop.
    assert!(exported(spin::kernel()).contains("fault_report = 1u"));
    assert!(!exported(count::kernel()).contains("fault_report"));
    each_gpu(|device| {
        let mut table = [0; 3];
        spin::run(device, 1, &[2], &mut table)?;
        assert_eq!(table, [0, 0, 7]);
        Ok(())
    });
}

#[test]
fn an_export_shows_that_a_reduction_is_uniform_and_needs_no_extension() {
    #[kernel]
    fn climb(space: &Space, count: &mut u32) {
        while space.tile_max(*count) < 9 {
            *count += 2;
        }
    }
    let code = exported(climb::kernel());
    assert!(
        code.contains("workgroupUniformLoad(&tile") && !code.contains("subgroup"),
        "{code}"
    );
}

#[test]
fn a_load_that_may_race_is_pinned_if_an_index_depends_on_it() {
    #[kernel]
    fn follow(space: &Space, floats: &mut [f32], out: &mut f32, #[tile] shared: &mut [u32; 64]) {
        shared[space.cell_x] = space.x as u32;
        floats[space.x] = 1.0;
        space.sync();
        *out = floats[shared[63 - space.cell_x] as usize] + floats[floats[0] as usize];
    }
    let code = exported(follow::kernel());
    let loads = |name: &'static str| {
        code.lines()
            .filter(move |line| line.contains("let v") && line.contains(name))
    };
    assert!(
        loads("_shared[")
            .map(|line| line.contains("params.zero"))
            .eq([true]),
        "{code}"
    );
    assert!(
        loads("_floats[")
            .map(|line| line.contains("pin_f32"))
            .eq([false, true, false]),
        "{code}"
    );
}
