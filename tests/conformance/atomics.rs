//! Atomics, in buffers and in tile memory.

use crate::{common::*, counting, random_words};
use ambidex::{AtomicF32, ErrorKind, Feature, prelude::*};
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64, Ordering::Relaxed};

macro_rules! integer_tests {
    ($($test:ident: $atomic:ident, $int:ty;)*) => {$(
        #[test]
        fn $test() {
            #[kernel]
            fn combine(_: &Space, x: &$int, cells: &[$atomic]) {
                cells[0].fetch_add(*x, Relaxed);
                cells[1].fetch_sub(*x, Relaxed);
                cells[2].fetch_and(*x | 0x55, Relaxed);
                cells[3].fetch_or(*x & 0x5500, Relaxed);
                cells[4].fetch_xor(*x, Relaxed);
                cells[5].fetch_min(*x, Relaxed);
                cells[6].fetch_max(*x, Relaxed);
                let _ =
                    cells[7].fetch_update(Relaxed, Relaxed, |old| Some(old.wrapping_mul(*x | 1)));
            }
            #[kernel]
            fn own_cell(space: &Space, x: &$int, cells: &[$atomic], out: &mut [$int; 7]) {
                let cell = &cells[space.x];
                let flatten = |result: Result<$int, $int>| match result {
                    Ok(old) => old,
                    Err(old) => !old,
                };
                cell.store(*x, Relaxed);
                *out = [
                    cell.swap(7, Relaxed),
                    flatten(cell.compare_exchange(7, *x, Relaxed, Relaxed)),
                    flatten(cell.compare_exchange(7, 8, Relaxed, Relaxed)),
                    flatten(cell.fetch_update(Relaxed, Relaxed, |old| {
                        if old % 2 == 0 { Some(old / 2) } else { None }
                    })),
                    cell.fetch_nand(0x0ff0, Relaxed),
                    cell.fetch_max(3, Relaxed),
                    cell.load(Relaxed),
                ];
            }
            let words = random_words(301, 1);
            let x: Vec<_> = words
                .iter()
                .map(|&word| (word as u64 * 0x1_0000_0001) as $int)
                .collect();
            let start: [$int; 8] = [5, 5, !0, 0, 5, 1 << 30, 5, 1];
            let cells = start.map($atomic::new);
            x.iter().for_each(|x| combine(&Space::cpu_x(0, 1), x, &cells));
            let combined = cells.map($atomic::into_inner);
            let cells: Vec<_> = x.iter().map(|_| $atomic::new(0)).collect();
            let olds = crate::plain([301, 1, 1], |space, out| {
                own_cell(space, &x[space.x], &cells, out)
            });
            each(|device| {
                let mut cells = device.upload(&start)?;
                let launched = combine::run(device, 301, &x, &mut cells);
                if size_of::<$int>() == 8 && !device.supports(Feature::Atomic64) {
                    assert_eq!(launched.unwrap_err().kind(), ErrorKind::Unsupported);
                    return Ok(());
                }
                launched?;
                assert_same(&cells.to_vec()?, &combined);
                let mut got = device.zeros(301)?;
                own_cell::run(device, 301, &x, &mut device.zeros(301)?, &mut got)?;
                assert_same(&got.to_vec()?, &olds);
                Ok(())
            });
        }
    )*};
}
integer_tests! {
    u32_methods: AtomicU32, u32;
    i32_methods: AtomicI32, i32;
    u64_methods: AtomicU64, u64;
    i64_methods: AtomicI64, i64;
}

#[test]
fn each_point_gets_its_own_old_value() {
    #[kernel]
    fn take_tickets(space: &Space, counters: &[AtomicU32], tickets: &mut [u32; 3]) {
        let mut seen = counters[1].load(Relaxed);
        while let Err(now) = counters[1].compare_exchange_weak(seen, seen + 1, Relaxed, Relaxed) {
            seen = now;
        }
        *tickets = [
            counters[0].fetch_add(1, Relaxed),
            seen,
            counters[2].swap(space.x as u32 + 1, Relaxed),
        ];
    }
    each(|device| {
        let n = if device.kind() == ambidex::DeviceKind::Cpu {
            100_003
        } else {
            1003
        };
        let mut counters = [0; 3];
        let mut tickets = vec![[0; 3]; n];
        take_tickets::run(device, n, &mut counters, &mut tickets)?;
        for column in 0..3 {
            let mut all: Vec<_> = tickets
                .iter()
                .map(|tickets| tickets[column])
                .chain([counters[column]])
                .collect();
            all.sort();
            assert_same(&all, &counting(n + 1));
        }
        Ok(())
    });
}

#[test]
fn floats_add_up() {
    #[kernel]
    fn combine(
        space: &Space,
        x: &f32,
        cells: &[AtomicF32],
        own: &[AtomicF32],
        olds: &mut [f32; 4],
    ) {
        cells[0].fetch_add(*x, Relaxed);
        cells[1].fetch_sub(*x, Relaxed);
        cells[2].fetch_min(*x, Relaxed);
        cells[3].fetch_max(*x, Relaxed);
        let cell = &own[space.x];
        cell.store(*x, Relaxed);
        let old = cell.fetch_add(0.5, Relaxed);
        let exchanged = cell
            .compare_exchange(*x + 0.5, 2.0, Relaxed, Relaxed)
            .is_ok();
        *olds = [
            old,
            exchanged as u32 as f32,
            cell.swap(3.0, Relaxed),
            cell.load(Relaxed),
        ];
    }
    let x: Vec<f32> = (0..500).map(|i| (i - 100) as f32).collect();
    let cells = [0.0, 0.0, f32::NAN, f32::NAN].map(AtomicF32::new);
    let own = [AtomicF32::default()];
    x.iter()
        .for_each(|x| combine(&Space::cpu_x(0, 1), x, &cells, &own, &mut [0.0; 4]));
    let want = [74_750.0, -74_750.0, -100.0, 399.0];
    assert_eq!(cells.map(AtomicF32::into_inner), want);
    each(|device| {
        let mut cells = [0.0, 0.0, f32::NAN, f32::NAN];
        let mut olds = vec![[0.0; 4]; 500];
        combine::run(
            device,
            500,
            &x,
            &mut cells,
            &mut device.zeros(500)?,
            &mut olds,
        )?;
        assert_eq!(cells, want);
        assert_same(
            &olds,
            &x.iter().map(|&x| [x, 1.0, 2.0, 3.0]).collect::<Vec<_>>(),
        );
        Ok(())
    });
}

#[test]
fn a_histogram_in_tile_memory() {
    #[kernel]
    fn histogram(space: &Space, x: &u32, bins: &[AtomicU32], #[tile] local: &[AtomicU32; 64]) {
        if space.in_bounds() {
            local[(*x % 64).min(*x % 7 * 20) as usize].fetch_add(1, Relaxed);
        }
        space.sync();
        bins[space.cell_x].fetch_add(local[space.cell_x].load(Relaxed), Relaxed);
    }
    let x = random_words(3001, 2);
    let mut want = [0; 64];
    x.iter()
        .for_each(|x| want[(x % 64).min(x % 7 * 20) as usize] += 1);
    each(|device| {
        let mut got = [0; 64];
        histogram::run(device, Grid::new(3001).tile(64), &x, &mut got)?;
        assert_eq!(got, want);
        Ok(())
    });
}

#[test]
fn tile_atomics_give_each_cell_its_own_old_value() {
    #[kernel]
    fn queue(
        space: &Space,
        out: &mut [f32; 2],
        #[tile] next: &[AtomicU32; 2],
        #[tile] total: &[AtomicF32; 1],
    ) {
        let ticket = next[space.cell_x % 2].fetch_add(1, Relaxed);
        total[0].fetch_add(0.5, Relaxed);
        space.sync();
        *out = [
            (2 * ticket + space.cell_x as u32 % 2) as f32,
            total[0].load(Relaxed),
        ];
    }
    each(|device| {
        let mut got = [[0.0; 2]; 150];
        queue::run(device, Grid::new(150).tile(50), &mut got)?;
        for tile in got.chunks_mut(50) {
            tile.sort_by(|a, b| a[0].total_cmp(&b[0]));
            assert_same(
                tile,
                &(0..50)
                    .map(|ticket| [ticket as f32, 25.0])
                    .collect::<Vec<_>>(),
            );
        }
        Ok(())
    });
}

#[test]
fn an_atomic_out_of_bounds_faults() {
    #[kernel]
    fn count(_: &Space, x: &u32, bins: &[AtomicU32]) {
        bins[*x as usize].fetch_add(1, Relaxed);
    }
    each_alone(|device| {
        let mut bins = device.zeros(8)?;
        let error = fault(
            device,
            count::run(device, 3, &[0, 3, 4], &mut bins.slice_mut(1..5)),
        );
        assert_mentions(&error, &["`count`", "point 2", "4"]);
        Ok(())
    });
}

#[test]
fn tallies_add_up_on_any_grid_and_view() {
    #[kernel]
    fn tally(
        space: &Space,
        sums: &[AtomicU32],
        least: &[AtomicI32],
        masks: &[AtomicU32],
        seen: &mut u8,
    ) {
        let hash = ((space.x + 77 * space.y + 991 * space.z) as u32).wrapping_mul(0x9e37_79b9);
        let bin = hash as usize % sums.len();
        sums[bin].fetch_add(hash, Relaxed);
        sums[0].fetch_sub(1, Relaxed);
        least[bin % 3].fetch_min(hash as i32, Relaxed);
        masks[bin % 2].fetch_and(hash | 0xff00_ff0f, Relaxed);
        *seen += 1;
    }
    for size in [
        [1, 1, 1],
        [5_000_011, 1, 1],
        [2311, 2203, 1],
        [8, 600_001, 1],
        [131, 403, 101],
    ] {
        let points = size.iter().product();
        let is_large = size != [1; 3];
        for bins in [1024, 1025] {
            let start = (vec![7; bins], [5, i32::MIN, i32::MAX], [!1, !0]);
            let sums: Vec<_> = start.0.iter().copied().map(AtomicU32::new).collect();
            let least = start.1.map(AtomicI32::new);
            let masks = start.2.map(AtomicU32::new);
            crate::plain(size, |space, seen| {
                tally(space, &sums, &least, &masks, seen)
            });
            let sums: Vec<_> = sums.into_iter().map(AtomicU32::into_inner).collect();
            let want = (
                [&[7], &sums[..], &[7]].concat(),
                least.map(AtomicI32::into_inner),
                masks.map(AtomicU32::into_inner),
            );
            each_where(
                |device| !is_large || device.name() != "check",
                |device| {
                    let mut sums = device.upload(&vec![7; bins + 2])?;
                    let mut seen = device.zeros(points)?;
                    let mut least = start.1;
                    let mut masks = start.2;
                    let grid = match size {
                        [x, 1, 1] => Grid::new(x),
                        [x, y, 1] => Grid::new([x, y]),
                        _ => Grid::new(size),
                    };
                    tally::run(
                        device,
                        grid,
                        &mut sums.slice_mut(1..=bins),
                        &mut least,
                        &mut masks,
                        &mut seen,
                    )?;
                    assert_eq!((sums.to_vec()?, least, masks), want, "{size:?}");
                    assert!(seen.to_vec()? == vec![1; points], "{size:?}");
                    Ok(())
                },
            );
        }
    }
}
