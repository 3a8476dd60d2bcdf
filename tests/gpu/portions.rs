//! A launch of unknown speed runs in portions, which changes nothing but when the GPU gets a break.

use crate::common::*;
use ambidex::prelude::*;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Each has more points than the first two portions on an integrated GPU, and than the first on
/// any.
fn grids() -> [(Grid, usize); 5] {
    [
        (Grid::new(70_001), 70_001),
        (Grid::new(90_000).part(1001..80_000), 78_999),
        (Grid::new([40_003, 2]), 80_006),
        (Grid::new([3, 30_001]).part(5..30_000), 89_985),
        (Grid::new([211, 67, 5]), 70_685),
    ]
}

#[test]
fn each_point_runs_once() {
    #[kernel]
    fn add_place(space: &Space, y: &mut u8, count: &[AtomicU32], turns: u32) {
        for _ in 0..turns {
            *y = y.wrapping_add((space.x + 3 * space.y + 7 * space.z) as u8);
        }
        count[0].fetch_add(1, Relaxed);
    }
    each_gpu(|device| {
        for (grid, points) in grids() {
            let [got, want] = [device, &Device::check()].map(|device| {
                let mut y = vec![1; points];
                let mut count = [0];
                add_place::run(device, &grid, &mut y, &mut count, 2).map(|()| (y, count))
            });
            assert!(got? == want?, "{grid:?}");
        }
        Ok(())
    });
}

#[test]
fn tiles_stay_whole() {
    #[kernel]
    fn count_cells(space: &Space, y: &mut u32, turns: u32) {
        for _ in 0..turns {
            let cells = space.tile_sum(1u32);
            if space.in_bounds() {
                *y += cells;
            }
        }
    }
    each_gpu(|device| {
        let mut y = vec![0; 9001 * 4];
        count_cells::run(device, Grid::new([9001, 4]).tile([7, 3]), &mut y, 1)?;
        assert_same(&y, &vec![21; y.len()]);
        Ok(())
    });
}

#[test]
fn a_fault_names_its_point_and_ends_the_launch() {
    #[kernel]
    fn count(space: &Space, y: &mut u32, turns: u32, bad: usize) {
        for turn in 0..turns {
            assert!(space.index() != bad);
            *y = *y * 3 + turn;
        }
    }
    each_gpu(|device| {
        for (bad, last) in [(5, 0), (99_998, 1)] {
            let mut y = device.zeros(100_000)?;
            let error = fault(device, count::run(device, [1000, 100], &mut y, 2, bad));
            assert_eq!(error.point(), Some([bad % 1000, bad / 1000, 0]));
            // Only a launch that was cut can have left the last point alone.
            assert_eq!(y.slice(99_999..).to_vec_despite_poison()?, [last]);
        }
        Ok(())
    });
}

#[test]
fn a_grid_that_is_past_the_limit_is_refused_before_it_begins() {
    #[kernel]
    fn count(_: &Space, points: &[AtomicU32]) {
        points[0].fetch_add(1, Relaxed);
    }
    each_gpu(|device| {
        let mut points = device.zeros(1)?;
        let error = count::run(device, 1 << 60, &mut points).unwrap_err();
        assert_eq!(
            (error.kind(), points.to_vec()?),
            (ambidex::ErrorKind::Unsupported, vec![0])
        );
        Ok(())
    });
}
