//! Launches that have to be folded, cut or refused.

use crate::{
    application::Application,
    common::{assert_mentions, assert_same, each_alone, each_gpu, fault, is_gpu},
};
use ambidex::{DeviceKind, ErrorKind, Feature, Result, prelude::*};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

#[kernel]
fn add_place(space: &Space, y: &mut u32) {
    *y += (space.x + 1000 * space.y + 1_000_000 * space.z) as u32;
}

#[kernel]
fn add_place_to_bytes(space: &Space, y: &mut [u8; 3]) {
    *y = [y[0] ^ space.x as u8, space.y as u8, space.index() as u8];
}

#[kernel]
fn add_tile_sum(space: &Space, y: &mut u32) {
    let sum = space.tile_sum((space.x + space.y + space.z) as u32);
    if space.in_bounds() {
        *y += sum + space.index() as u32;
    }
}

#[kernel]
fn add_index(space: &Space, y: &mut u32) {
    *y += space.index() as u32;
}

#[kernel]
fn refuse(space: &Space, y: &mut u32, index: usize) {
    assert!(space.index() != index);
    *y = 1;
}

#[kernel]
fn last(_: &Space, x: &[u32], y: &mut u32) {
    *y = x[x.len() - 1];
}

/// Runs `launch` on a view at `offset` of a buffer of ones, on both devices.
fn agrees<T: ambidex::Element + std::fmt::Debug>(
    devices: [&Device; 2],
    (one, offset, len): (T, usize, usize),
    launch: impl Fn(&Device, &mut ambidex::ViewMut<'_, T>) -> Result<()>,
) -> Result<()> {
    let [got, want] = devices.map(|device| {
        let mut y = device.upload(&vec![one; offset + len + 5])?;
        launch(device, &mut y.slice_mut(offset..offset + len))?;
        y.to_vec()
    });
    assert_same(&got?, &want?);
    Ok(())
}

fn agrees_on(devices: [&Device; 2], grids: &[(Grid, [usize; 3])]) -> Result<()> {
    for ((grid, tile), offset) in grids.iter().zip([16, 3, 0].into_iter().cycle()) {
        let points = grid.domain()?.points();
        agrees(devices, (1, offset, points), |device, y| {
            add_place::run(device, grid, y)
        })?;
        agrees(devices, (1, offset, points), |device, y| {
            add_index::run(device, grid, y)
        })?;
        agrees(devices, ([1; 3], offset, points), |device, y| {
            add_place_to_bytes::run(device, grid, y)
        })?;
        agrees(devices, (1, offset, points), |device, y| {
            add_tile_sum::run(device, grid.clone().tile(*tile), y)
        })?;
    }
    Ok(())
}

#[test]
fn launches_are_cut_to_fit_the_limit_on_workgroups() -> Result<()> {
    let Some(application) = Application::few_workgroups() else {
        return Ok(());
    };
    let device = application.ambidex()?;
    let grids = [
        (Grid::new(5001), [7, 1, 1]),
        (Grid::new(5001).part(70..4200), [7, 1, 1]),
        (Grid::new([1003, 2]), [9, 1, 1]),
        (Grid::new([3, 1001]).part(4..1001), [2, 4, 1]),
        (Grid::new([21, 19, 13]), [4, 3, 2]),
    ];
    agrees_on([&device, &Device::check()], &grids)?;
    let mut y = device.zeros::<u32>(21 * 19 * 33)?;
    let launched = refuse::run(&device, [21, 19, 33], &mut y, (30 * 19 + 17) * 21 + 20);
    assert_mentions(&fault(&device, launched), &["(20, 17, 30)"]);
    Ok(())
}

#[test]
fn launches_are_cut_to_fit_the_limit_on_a_binding() -> Result<()> {
    let (Some(cramped), Some(roomy)) = (Application::small_bindings(), Application::plain()) else {
        return Ok(());
    };
    let grids = [
        (Grid::new(500_001).part(64..500_001), [64, 1, 1]),
        (Grid::new([200_003, 2]), [64, 1, 1]),
        (Grid::new([5, 90_001]), [4, 16, 1]),
        (Grid::new([101, 67, 71]), [4, 4, 4]),
    ];
    agrees_on([&cramped.ambidex()?, &roomy.ambidex()?], &grids)
}

#[test]
fn a_view_past_the_binding_limit_is_still_read_and_written() -> Result<()> {
    let Some(application) = Application::small_bindings() else {
        return Ok(());
    };
    let device = application.ambidex()?;
    let [h, w] = [501, 703];
    let elements = Vec::from_iter(0..(h * w) as u32);
    let mut array = ambidex::Array::new(device.upload(&elements)?, [h, w])?;
    array.slice_mut((.., 5..6)).fill(7)?;
    let element = |y: usize, x: usize| if x == 5 { 7 } else { elements[y * w + x] };
    let transposed = (0..h * w).map(|at| element(at % h, at / h));
    assert_same(
        &array.permute([1, 0]).to_vec()?,
        &Vec::from_iter(transposed),
    );
    Ok(())
}

#[test]
fn a_slice_past_the_binding_limit_is_refused_and_a_view_of_it_is_not() -> Result<()> {
    let Some(application) = Application::small_bindings() else {
        return Ok(());
    };
    let device = application.ambidex()?;
    let x = device.upload(&(0..400_000).collect::<Vec<u32>>())?;
    let mut y = [0];
    assert_mentions(
        &last::run(&device, 1, &x, &mut y).unwrap_err(),
        &["`x`", "1600000 bytes", "600000"],
    );
    for end in [199_999, 300_001, 400_000] {
        last::run(&device, 1, &x.slice(end - 130_001..end), &mut y)?;
        assert_eq!(y, [end as u32 - 1]);
    }
    Ok(())
}

#[test]
fn buffers_past_the_adapters_own_binding_limit_work() {
    let Some(device) = crate::common::devices()
        .iter()
        .find(|device| is_gpu(device))
    else {
        return;
    };
    let limit = device
        .wgpu()
        .unwrap()
        .0
        .limits()
        .max_storage_buffer_binding_size as usize;
    let large =
        device.kind() == DeviceKind::Gpu && std::env::var_os("AMBIDEX_TEST_LARGE").is_some();
    let len = if large { 3 * (limit + 4) } else { 200 << 20 } / 4 + 1;
    let mut y = device.zeros::<u32>(len).unwrap();
    y.slice_mut(len / 2..).fill(5).unwrap();
    add_index::run(device, len, &mut y).unwrap();
    let wrong = |(i, &y): (usize, &u32)| y != i as u32 + if i < len / 2 { 0 } else { 5 };
    let mut contents = y.to_vec().unwrap();
    assert_eq!(contents.iter().enumerate().position(wrong), None);
    contents[len - 1] = 77;
    y.write(&contents).unwrap();
    assert_eq!(y.slice(len - 2..).to_vec().unwrap(), contents[len - 2..]);
}

#[test]
fn more_than_65535_tiles_run_once_each() {
    #[kernel]
    fn count(space: &Space, counts: &[AtomicU32]) {
        counts[space.tile_index()].fetch_add(space.tile_sum(1u32), Relaxed);
    }
    each_gpu(|device| {
        for grid in [
            Grid::new(140_002).tile(2),
            Grid::new([2, 70_001]).tile([2, 1]),
        ] {
            let mut counts = vec![0; 70_001];
            count::run(device, grid, &mut counts)?;
            assert_same(&counts, &[4; 70_001]);
        }
        Ok(())
    });
}

#[test]
fn what_an_adapter_lacks_is_named() {
    #[kernel]
    fn double(_: &Space, y: &mut f64) {
        *y *= 2.0;
    }
    #[kernel]
    fn bump(_: &Space, y: &[AtomicU64]) {
        // Only adding to it would make it a total, which needs no such atomics.
        y[0].swap(3, Relaxed);
    }
    #[kernel]
    fn hoard(space: &Space, y: &mut u32, #[tile] memory: &mut [u32; 1 << 16]) {
        memory[space.cell_index()] = 1;
        space.sync();
        *y = memory[*y as usize];
    }
    each_gpu(|device| {
        let mut float = [2.0];
        let mut integer = [2];
        let launches = [
            (Feature::F64, "f64", double::run(device, 1, &mut float)),
            (
                Feature::Atomic64,
                "atomics",
                bump::run(device, 1, &mut integer),
            ),
        ];
        for (feature, text, launched) in launches {
            assert_eq!(launched.is_ok(), device.supports(feature), "{launched:?}");
            launched
                .err()
                .iter()
                .for_each(|error| assert_mentions(error, &[text]));
        }
        let error = hoard::run(device, Grid::new(1).tile(1), &mut [0]).unwrap_err();
        assert_mentions(&error, &["262", "bytes of tile memory", "limit"]);
        let error = add_tile_sum::run(device, Grid::new(1).tile(1 << 20), &mut [0]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        Ok(())
    });
}

#[test]
fn a_long_loop_finishes_or_is_an_error() {
    #[kernel]
    fn churn(_: &Space, y: &mut u32, turns: u32) {
        for turn in 0..turns {
            *y = y.wrapping_mul(*y) ^ turn;
        }
    }
    each_alone(|device| {
        for turns in [20_000, 1_000_000].into_iter().filter(|_| is_gpu(device)) {
            let mut y = [3];
            let mut want = 3;
            churn(&Space::cpu_x(0, 1), &mut want, turns);
            match churn::run(device, 1, &mut y, turns) {
                Ok(()) => assert_eq!(y, [want]),
                Err(error) if turns > 65_535 && device.kind() == DeviceKind::SoftwareGpu => {
                    assert_mentions(&error, &["churn", "cut short"])
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    });
}
