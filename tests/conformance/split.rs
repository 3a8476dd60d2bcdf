//! One launch on several devices.

use crate::{common::*, counting, plain, random_words};
use ambidex::{DeviceKind, ErrorKind, Result, prelude::*};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Runs a test on each device paired with the checker, often enough to meet each way of sharing the
/// work.
fn each_pair(mut test: impl FnMut(&Device) -> Result<()>) {
    each(|device| {
        let split = Device::split([device.clone(), Device::check(), device.clone()])?;
        (0..7).try_for_each(|_| test(&split))
    });
}

#[test]
fn a_split_device_is_named_by_its_members() -> Result<()> {
    let split = Device::split([Device::auto()?, Device::check()])?;
    assert_eq!(" Auto + check".parse::<Device>()?, split);
    assert_eq!(
        (split.name().parse::<Device>()?, split.kind()),
        (split.clone(), DeviceKind::Split)
    );
    assert_eq!(
        Device::split([]).unwrap_err().kind(),
        ErrorKind::InvalidArgument
    );
    assert_mentions(&"check+tpu".parse::<Device>().unwrap_err(), &["tpu"]);
    Ok(())
}

#[test]
fn each_point_runs_once_and_sees_the_whole_grid() {
    #[kernel]
    fn mix(space: &Space, table: &[u32], x: &[u8; 3], out: &mut u32) {
        *out += table[table.len() - 1 - space.index()] / 2 + x[1] as u32 + space.size_y as u32;
    }
    let table = random_words(5 * 301, 1);
    let x = Vec::from_iter((0..5 * 301).map(|i| [0, i as u8, 0]));
    let want = plain([5, 301, 1], |space, out| {
        mix(space, &table, &x[space.index()], out)
    });
    each_pair(|split| {
        let mut got = vec![0; want.len()];
        mix::run(split, [5, 301], &table, &x, &mut got)?;
        assert_same(&got, &want);

        let mut got = split.zeros(5 * 100)?;
        mix::run(
            split,
            Grid::new([5, 301]).part(7..107),
            &split.upload(&table)?,
            &x[35..535],
            &mut got,
        )?;
        assert_same(&got.to_vec()?, &want[35..535]);
        Ok(())
    });
}

#[test]
fn each_member_runs_its_own_maths() {
    #[kernel]
    fn place(space: &Space, x: &mut f32) {
        *x = space.x as f32 * 37.0;
    }
    #[kernel]
    fn wave(_: &Space, x: &f32, out: &mut [f32; 4]) {
        *out = [x.sin(), *x % 0.7, (*x * 1e-3).exp(), x.ln_1p()];
    }
    let waves = |device: &Device| {
        let mut x = device.zeros(2000)?;
        let mut apart = device.zeros(2000)?;
        let mut fused = device.zeros(2000)?;
        place::run(device, 2000, &mut x)?;
        wave::run(device, 2000, &x, &mut apart)?;
        device.flow(|flow| {
            place::run(flow, 2000, &mut x).and_then(|()| wave::run(flow, 2000, &x, &mut fused))
        })?;
        Result::Ok([apart.to_vec()?, fused.to_vec()?].concat().concat())
    };
    each_compiled(|device| {
        let alone = waves(device)?;
        let inner = Device::split([device.clone()])?;
        assert_same(&waves(&Device::split([inner, device.clone()])?)?, &alone);
        assert_close(
            &waves(&Device::split([Device::check(), device.clone()])?)?,
            &alone,
            1e-6,
        );
        Ok(())
    });
}

#[test]
fn tiles_stay_whole() {
    #[kernel]
    fn total(space: &Space, out: &mut u32) {
        let sum = space.tile_sum(space.x as u32);
        if space.in_bounds() {
            *out += sum;
        }
    }
    each_pair(|split| {
        let mut got = vec![0; 1000];
        total::run(split, Grid::new(1000).tile(7), &mut got)?;
        assert_same(
            &got,
            &counting(1000)
                .iter()
                .map(|x| x / 7 * 49 + 21)
                .collect::<Vec<_>>(),
        );
        Ok(())
    });
}

#[test]
fn scatters_and_atomics_run_whole() {
    #[kernel]
    fn scatter(space: &Space, reversed: &mut [u32], count: &[AtomicU32]) {
        reversed[space.size_x - 1 - space.x] = space.x as u32;
        count[0].fetch_add(1, Relaxed);
    }
    each_pair(|split| {
        let mut reversed = vec![0; 999];
        let mut count = [0];
        scatter::run(split, 999, &mut reversed, &mut count)?;
        assert!(reversed.iter().rev().eq(&counting(999)) && count == [999]);
        Ok(())
    });
}

#[test]
fn a_member_that_lacks_a_feature_is_passed_over() {
    #[kernel]
    fn halve(_: &Space, x: &mut f64) {
        *x *= 0.5;
    }
    each_pair(|split| {
        let mut x = [3.0; 500];
        halve::run(split, 500, &mut x)?;
        assert_eq!(x, [1.5; 500]);
        Ok(())
    });
}

#[test]
fn a_fault_names_its_point_in_the_whole_grid() {
    #[kernel]
    fn picky(space: &Space, out: &mut u32, bad: usize) {
        assert!(space.index() != bad);
        *out = 1;
    }
    #[kernel]
    fn look(space: &Space, bad: usize) {
        assert!(space.index() != bad);
    }
    each(|device| {
        let split = Device::split([device.clone(), device.clone()])?;
        for bad in [0, 4, 6, 150, 333, 500, 598, 599] {
            let mut out = split.zeros(600)?;
            let point = format!("({}, {})", bad % 3, bad / 3);
            let error = picky::run(&split, [3, 200], &mut out, bad).unwrap_err();
            assert_mentions(&error, &["`picky`", &point]);
            assert_eq!(out.to_vec(), Err(error));
            assert_mentions(
                &look::run(&split, [3, 200], bad).unwrap_err(),
                &["`look`", &point],
            );
            picky::run(&split, [3, 200], &mut [0; 600], 600)?;
        }
        device.sync()
    });
}
