//! Totals. Where order could show, the floats are whole numbers, whose sums are exact.

use crate::{ODD_SIZES, common::*, points, random_floats, random_words};
use ambidex::{
    AtomicF32, AtomicF64, Components, DeviceKind, ErrorKind, Feature, Result, Total,
    glam::{IVec2, UVec4, Vec2, Vec3, Vec3A, Vec4},
    half::{bf16, f16},
    prelude::*,
};
use std::{fmt::Debug, sync::atomic::Ordering::Relaxed};

#[kernel]
fn scatter<T: Components>(_: &Space, node: &u32, amount: &T, grid: &[Total<T>]) {
    grid[*node as usize].add(*amount);
}

#[kernel]
fn sum<T: Components>(_: &Space, amount: &T, total: &[Total<T>]) {
    total[0].add(*amount);
}

fn totals<T: Components>(values: &[T]) -> Vec<Total<T>> {
    values.iter().copied().map(Total::new).collect()
}

fn values<T: Components>(totals: Vec<Total<T>>) -> Vec<T> {
    totals.into_iter().map(Total::into_inner).collect()
}

fn scattered<T: Components>(nodes: &[u32], amounts: &[T], start: &[T]) -> Vec<T> {
    let grid = totals(start);
    for (node, amount) in nodes.iter().zip(amounts) {
        scatter(&Space::cpu_x(0, 1), node, amount, &grid);
    }
    values(grid)
}

/// Indices below `len`: in runs of any length, at random, and all alike.
fn orders(n: usize, len: usize) -> [Vec<u32>; 3] {
    let random: Vec<u32> = random_words(n, 7)
        .iter()
        .map(|it| it % len as u32)
        .collect();
    let mut runs = random.clone();
    for at in 1..n {
        if !random_words(1, at as u64)[0].is_multiple_of(8) {
            runs[at] = runs[at - 1];
        }
    }
    [runs, random, vec![len as u32 - 1; n]]
}

/// Compares scatters and a sum with the plain function, where the device has what `T` needs.
fn adds_up<T: Components + Debug + PartialEq>(
    number: fn(u32) -> T::Component,
    [for_sum, for_scatter]: [&[Feature]; 2],
) {
    let n = 203;
    let mut words = random_words(1 << 10, 1).into_iter().cycle();
    let mut make = |len| -> Vec<T> {
        let element = |_| T::from_components(|_| number(words.next().unwrap()));
        (0..len).map(element).collect()
    };
    let amounts = make(n);
    let starts = [3, 5000 / T::COMPONENT_COUNT].map(make);
    each(|device| {
        let has = |features: &[Feature]| features.iter().all(|&it| device.supports(it));
        let mut total = [starts[0][0]];
        let launched = sum::run(device, n, &amounts, &mut total);
        if has(for_sum) {
            launched?;
            assert_eq!(total[..], scattered(&vec![0; n], &amounts, &starts[0][..1]));
        } else {
            assert_eq!(launched.unwrap_err().kind(), ErrorKind::Unsupported);
        }
        for start in &starts {
            for nodes in orders(n, start.len()) {
                let mut grid = start.clone();
                let launched = scatter::run(device, n, &nodes, &amounts, &mut grid);
                if !has(for_scatter) {
                    assert_eq!(launched.unwrap_err().kind(), ErrorKind::Unsupported);
                    continue;
                }
                launched?;
                assert!(grid == scattered(&nodes, &amounts, start));
            }
        }
        Ok(())
    });
}

const ANYWHERE: [&[Feature]; 2] = [&[], &[]];

fn whole(word: u32) -> f32 {
    (word % 200) as f32 - 90.0
}

#[test]
fn of_floats() {
    adds_up::<f32>(whole, ANYWHERE);
    let needs: [&[Feature]; 2] = [&[Feature::F64], &[Feature::F64, Feature::Atomic64]];
    adds_up::<f64>(|word| f64::from(word) - 2e9, needs);
    adds_up::<[f64; 3]>(|word| f64::from(word) - 2e9, needs);
}

#[test]
fn of_integers_which_wrap() {
    adds_up::<u32>(|word| word, ANYWHERE);
    adds_up::<i32>(|word| word as i32, ANYWHERE);
    adds_up::<u64>(|word| u64::from(word) * 0xffff_fffb, ANYWHERE);
    adds_up::<[i64; 2]>(|word| i64::from(word as i32), ANYWHERE);
}

#[test]
fn of_narrow_numbers() {
    adds_up::<u8>(|word| word as u8, ANYWHERE);
    adds_up::<[i8; 3]>(|word| word as i8, ANYWHERE);
    adds_up::<i16>(|word| word as i16, ANYWHERE);
    adds_up::<[f16; 2]>(|word| f16::from_f32((word % 9) as f32 - 3.0), ANYWHERE);
    adds_up::<bf16>(|word| bf16::from_f32((word % 3) as f32 - 1.0), ANYWHERE);
}

#[test]
fn of_vectors() {
    adds_up::<Vec3>(whole, ANYWHERE);
    adds_up::<Vec3A>(whole, ANYWHERE);
    adds_up::<Vec4>(whole, ANYWHERE);
    adds_up::<IVec2>(|word| word as i32, ANYWHERE);
    adds_up::<UVec4>(|word| word, ANYWHERE);
}

#[test]
fn of_arrays() {
    adds_up::<[Vec2; 5]>(whole, ANYWHERE);
    adds_up::<[[f32; 3]; 7]>(whole, ANYWHERE);
    adds_up::<[f32; 300]>(whole, ANYWHERE);
}

#[test]
fn any_number_of_points_adds_to_a_view_and_to_nothing_beside_it() {
    for len in [7, 4100] {
        for n in ODD_SIZES {
            let amounts: Vec<_> = (0..n).map(|i| Vec3::new(1.0, i as f32, -2.0)).collect();
            let start = vec![Vec3::ONE; len + 2];
            let [nodes, ..] = orders(n, len);
            let shifted: Vec<_> = nodes.iter().map(|node| node + 1).collect();
            let mut want = scattered(&shifted, &amounts, &start);
            want[2] += amounts.iter().sum::<Vec3>();
            each(|device| {
                let mut grid = device.upload(&start)?;
                scatter::run(device, n, &nodes, &amounts, &mut grid.slice_mut(1..=len))?;
                sum::run(device, n, &amounts, &mut grid.slice_mut(2..3))?;
                assert_same(&grid.to_vec()?, &want);
                Ok(())
            });
        }
    }
}

#[test]
fn many_points_share_a_large_grid() {
    // On the CPU these take copies, pages, and more pages than the pool has.
    for (n, len) in [(400_000, 2000), (400_000, 300_000), (30_000, 3_000_000)] {
        let amounts: Vec<_> = (0..n)
            .map(|i| Vec3::new(1.0, (i % 5) as f32, -2.0))
            .collect();
        let start = vec![Vec3::ZERO; len];
        for nodes in orders(n, len) {
            let want = scattered(&nodes, &amounts, &start);
            each_compiled(|device| {
                let mut grid = start.clone();
                scatter::run(device, n, &nodes, &amounts, &mut grid)?;
                assert_same(&grid, &want);
                Ok(())
            });
        }
    }
}

#[kernel]
fn spread(space: &Space, grid: &[Total<Vec2>], counts: &[Total<u32>], chosen: usize) {
    let cell = space.index() / 3;
    if space.index() % 7 == 2 {
        return;
    }
    for step in 0..space.index() % 4 {
        grid[cell + step].add(Vec2::new(1.0, step as f32));
        grid[cell + step + 1].add(Vec2::ONE);
        counts[chosen].add(1);
        counts[step].add(100);
    }
    if space.y == 1 {
        counts[1].add(space.x as u32);
    }
}

#[test]
fn branches_loops_and_parts_add_what_the_plain_function_does() {
    for size in [[1001, 1, 1], [37, 29, 1], [9, 5, 23]] {
        let len = size.iter().product::<usize>() / 3 + 900;
        let (grid, counts) = (totals(&vec![Vec2::ZERO; len]), totals(&[5; 4]));
        points(size).for_each(|space| spread(&space, &grid, &counts, 1));
        let want = (values(grid), values(counts));
        let (whole, layers) = match size {
            [x, 1, 1] => (Grid::new(x), x),
            [x, y, 1] => (Grid::new([x, y]), y),
            [.., z] => (Grid::new(size), z),
        };
        each(|device| {
            for cut in [0, 11] {
                let mut got = (vec![Vec2::ZERO; len], vec![5; 4]);
                for part in [0..cut, cut..layers] {
                    spread::run(device, whole.clone().part(part), &mut got.0, &mut got.1, 1)?;
                }
                assert_same(&got.1, &want.1);
                assert_same(&got.0, &want.0);
            }
            Ok(())
        });
    }
}

#[test]
fn a_sum_that_no_point_reaches_needs_no_element() {
    #[kernel]
    fn count_large(_: &Space, x: &f32, totals: &[Total<f32>], at: usize) {
        if *x > 1.0 {
            totals[at].add(1.0);
            totals[2].add(*x);
        }
    }
    each(|device| {
        let mut totals = device.upload(&[1.0; 4])?;
        count_large::run(device, 3, &[0.0; 3], &mut totals.slice_mut(..1), 3)?;
        count_large::run(device, 3, &[0.0; 3], &mut totals.slice_mut(..0), 1 << 40)?;
        // Two sums may be for one number.
        count_large::run(device, 3, &[2.0, 0.0, 3.0], &mut totals, 2)?;
        assert_eq!(totals.to_vec()?, [1.0, 1.0, 8.0, 1.0]);
        Ok(())
    });
}

#[test]
fn a_reduction_is_repeatable_and_accurate() {
    #[kernel]
    fn sum_of_powers(_: &Space, x: &f32, total: &[Total<f32>], power: u32) {
        total[0].add((0..power).fold(1.0, |product, _| product * *x));
    }
    each(|device| {
        let n = if device.kind() == DeviceKind::Check {
            1001
        } else {
            300_007
        };
        let x: Vec<f32> = random_floats(n, 3).iter().map(|x| x * 3.0 - 1.0).collect();
        let want = x.iter().map(|&x| f64::from(x)).sum::<f64>() as f32;
        let mut results = Vec::new();
        // A GPU runs the first launch in portions, and the data lies elsewhere each time.
        for skipped in 0..5 {
            let padded = device.upload(&[&vec![0.0; skipped][..], &x].concat())?;
            let mut totals = device.zeros(2)?;
            sum::run(
                device,
                n,
                &padded.slice(skipped..),
                &mut totals.slice_mut(..1),
            )?;
            sum_of_powers::run(
                device,
                n,
                &padded.slice(skipped..),
                &mut totals.slice_mut(1..),
                1,
            )?;
            results.push(totals.to_vec()?);
            sum::run(device, skipped, &x[..skipped], &mut [0.0])?;
        }
        assert_close(&results[0], &[want; 2], 2e-6);
        results.iter().for_each(|it| assert_same(it, &results[0]));
        Ok(())
    });
}

#[test]
#[cfg(feature = "cpu")]
fn a_reduction_does_not_depend_on_the_number_of_threads() {
    let x = random_floats(1_000_003, 4);
    each_cpu(|device| {
        let on = |threads| -> Result<u32> {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            let mut total = [0.0f32];
            pool.unwrap()
                .install(|| sum::run(device, x.len(), &x, &mut total))?;
            Ok(total[0].to_bits())
        };
        assert_eq!([on(2)?, on(7)?], [on(1)?; 2]);
        Ok(())
    });
}

/// One point adds once, so each result is that of one addition, rounded to the nearest.
macro_rules! one_addition {
    ($($test:ident: $float:ident, $bits:ident;)*) => {$(
        #[test]
        fn $test() {
            const COUNT: usize = 32;
            let mut rng = fastrand::Rng::with_seed(5);
            let (max, epsilon) = ($float::MAX, $float::EPSILON);
            let infinity = $float::INFINITY;
            let mut pairs = vec![
                [max, max], [-max, -max], [max, -max], [1.0, -1.0], [0.0, $float::MIN_POSITIVE],
                [infinity, 1.0], [1.0, -infinity], [infinity, -infinity], [$float::NAN, 1.0],
                [1.0, $float::NAN], [1.0, epsilon / 2.0], [1.0 + epsilon, epsilon / 2.0],
                [2.0 - epsilon, epsilon / 2.0], [1.0, -epsilon / 4.0], [max, 1.0], [1.0, -max],
            ];
            while pairs.len() < 8 * COUNT {
                let first = $float::from_bits(rng.$bits(..));
                let ratio = (rng.$float() - 0.5) * (2.0 as $float).powi(rng.i32(-60..60));
                let pair = [first, first * ratio];
                if pair.iter().all(|it| it.is_normal()) && (pair[0] + pair[1]).is_normal() {
                    pairs.push(pair);
                }
            }
            let has_type = |device: &Device| size_of::<$float>() == 4 || device.supports(Feature::F64);
            each_where(has_type, |device| {
                for pairs in pairs.chunks(COUNT) {
                    let [old, amounts]: [[$float; COUNT]; 2] =
                        [0, 1].map(|side| std::array::from_fn(|at| pairs[at][side]));
                    let mut total = [old];
                    sum::run(device, 1, &[amounts], &mut total)?;
                    for (&[a, b], got) in pairs.iter().zip(total[0]) {
                        assert!(got == a + b || (got.is_nan() && (a + b).is_nan()), "{a} + {b} gave {got}");
                    }
                }
                Ok(())
            });
        }
    )*};
}
one_addition! {
    a_sum_of_f32_rounds_as_an_addition_does: f32, u32;
    a_sum_of_f64_rounds_as_an_addition_does: f64, u64;
}

#[test]
fn tiles_add_to_totals() {
    #[kernel]
    fn reversed<const WORDS: usize>(
        space: &Space,
        total: &[Total<f32>],
        grid: &[Total<u32>],
        #[tile] shared: &mut [u32; WORDS],
    ) {
        shared[WORDS - 1 - space.cell_x] = space.x as u32;
        space.sync();
        if space.in_bounds() {
            total[0].add(shared[WORDS - 37 + space.cell_x] as f32);
            grid[space.tile_x].add(1);
        }
    }
    let want = (0..100).map(|x| x / 37 * 37 + 36 - x % 37).sum::<u32>() as f32;
    each(|device| {
        let (mut total, mut grid) = ([0.0], [0; 3]);
        reversed::run::<37>(device, Grid::new(100).tile(37), &mut total, &mut grid)?;
        // This leaves the least GPU no room to gather the sum in.
        reversed::run::<4090>(device, Grid::new(100).tile(37), &mut total, &mut grid)?;
        assert_eq!((total, grid), ([2.0 * want], [74, 74, 52]));
        Ok(())
    });
}

#[test]
fn a_record_holds_totals_and_an_array_stands_for_one() {
    #[portable]
    #[derive(Clone, Copy, ambidex::Parameter)]
    struct Field<'a> {
        momentum: &'a [Total<Vec2>],
        count: &'a [Total<u32>],
        width: usize,
    }

    #[kernel]
    fn deposit(space: &Space, field: Field<'_>) {
        let row = &field.momentum[space.x % 2 * field.width..][..field.width];
        row.iter().for_each(|node| node.add(Vec2::X));
        let either = if space.x < 3 {
            &field.count[0]
        } else {
            &field.count[1]
        };
        either.add(1);
    }
    each(|device| {
        let mut momentum = ambidex::Array::<Vec2, 2>::zeros(device, [2, 3])?;
        let mut count = [0; 2];
        let field = FieldArgs {
            momentum: &mut momentum,
            count: &mut count,
            width: 3,
        };
        deposit::run(device, 11, field)?;
        assert_eq!(
            momentum.to_vec()?,
            [[Vec2::X * 6.0; 3], [Vec2::X * 5.0; 3]].concat()
        );
        assert_eq!(count, [3, 8]);
        Ok(())
    });
}

#[test]
fn a_fault_poisons_a_total_and_what_is_summed_from_it() {
    fn faults<T: Components + Debug + PartialEq>(device: &Device, one: T) -> Result<()> {
        let (mut grid, mut total) = (device.zeros::<T>(3)?, device.zeros::<T>(1)?);
        let scattered = scatter::run(device, 3, &[0, 3, 1], &[one; 3], &mut grid);
        let summed = sum::run(device, 3, &grid, &mut total);
        let error = total.to_vec().unwrap_err();
        assert_mentions(
            &error,
            &["scatter", "point 1", "the len is 3 but the index is 3"],
        );
        assert!(grid.to_vec().is_err());
        assert!(device.kind() != DeviceKind::Cpu || (scattered.is_err() && summed.is_err()));

        // Nothing of a launch that failed is left for the next.
        let mut nowhere = device.zeros::<T>(0)?;
        _ = device.sync();
        fault(device, sum::run(device, 1, &[one], &mut nowhere));
        let mut total = [T::zeroed()];
        sum::run(device, 1, &[one], &mut total)?;
        assert_eq!(total, [one]);
        Ok(())
    }
    each_alone(|device| faults(device, 1.0f32).and_then(|()| faults(device, 1u8)));
}

#[test]
fn flows_and_split_devices_add_each_point_once() {
    #[kernel]
    fn number(space: &Space, x: &mut f32, byte: &mut u8) {
        *x = (space.x % 10) as f32;
        *byte = 3;
    }
    let n = 2000;
    let run = |device: &Device, target: &Device| -> Result<_> {
        let (mut x, mut bytes) = (device.zeros(n)?, device.zeros(n)?);
        let (mut total, mut byte_total) = (device.zeros(1)?, device.zeros(1)?);
        number::run(target, n, &mut x, &mut bytes)?;
        sum::run::<u8>(target, n, &bytes, &mut byte_total)?;
        sum::run::<f32>(target, n, &x, &mut total)?;
        sum::run::<f32>(target, n, &x, &mut total)?;
        Ok((total, byte_total))
    };
    each(|device| {
        let split = Device::split([device.clone(), Device::check()])?;
        let fused = device.flow(|flow| run(device, flow))?;
        for (total, byte_total) in [fused, run(&split, &split)?] {
            assert_eq!(
                (total.to_vec()?, byte_total.to_vec()?),
                (vec![18_000.0], vec![112])
            );
        }
        Ok(())
    });
}

#[test]
fn float_atomics_whose_results_go_unused_add_up_as_totals_do() {
    #[kernel]
    fn add(space: &Space, cells: &[AtomicF32]) {
        cells[space.x / 8 % cells.len()].fetch_add(1.0, Relaxed);
        cells[0].fetch_sub(0.5, Relaxed);
    }
    each(|device| {
        for len in [2, 1250] {
            let mut want = vec![20_000.0 / len as f32; len];
            want[0] -= 10_000.0;
            let mut cells = vec![0.0; len];
            add::run(device, 20_000, &mut cells)?;
            assert_same(&cells, &want);
        }
        Ok(())
    });
}

#[test]
fn an_atomic_f64_has_the_methods_of_an_atomic_f32() {
    #[kernel]
    fn combine(space: &Space, cells: &[AtomicF64], ticket: &mut f64) {
        let x = space.x as f64 * 1e10;
        *ticket = cells[0].fetch_add(1.0, Relaxed);
        cells[1].fetch_sub(x, Relaxed);
        cells[2].fetch_min(x, Relaxed);
        cells[3].fetch_max(x, Relaxed);
        _ = cells[4].fetch_update(Relaxed, Relaxed, |old| Some(old * 2.0));
        let own = &cells[5 + space.x];
        own.store(x, Relaxed);
        if own.compare_exchange(x, x + 1.0, Relaxed, Relaxed).is_ok() {
            own.swap(own.load(Relaxed) + 1.0, Relaxed);
        }
    }
    let n = 100;
    let start = [&[0.0, 0.0, f64::NAN, f64::NAN, 1.0][..], &vec![0.0; n]].concat();
    let cells: Vec<_> = start.iter().copied().map(AtomicF64::new).collect();
    let tickets = crate::plain([n, 1, 1], |space, ticket| combine(space, &cells, ticket));
    let want: Vec<_> = cells.into_iter().map(AtomicF64::into_inner).collect();
    each(|device| {
        let (mut cells, mut got) = (start.clone(), vec![0.0; n]);
        let launched = combine::run(device, n, &mut cells, &mut got);
        if !device.supports(Feature::F64) || !device.supports(Feature::Atomic64) {
            assert_eq!(launched.unwrap_err().kind(), ErrorKind::Unsupported);
            return Ok(());
        }
        launched?;
        got.sort_by(f64::total_cmp);
        assert_same(&cells, &want);
        assert_same(&got, &tickets);
        Ok(())
    });
}

#[test]
fn a_total_is_no_race_and_hides_none() {
    #[kernel]
    fn mark(space: &Space, count: &[Total<u32>], marks: &mut [u32], each: usize) {
        count[space.x % 2].add(1);
        marks[space.x / each] = space.x as u32;
    }
    let device = Device::check();
    let mut count = [0; 2];
    mark::run(&device, 5, &mut count, &mut [0; 5], 1).unwrap();
    assert_eq!(count, [3, 2]);
    let race = mark::run(&device, 5, &mut count, &mut [0; 5], 2).unwrap_err();
    assert_eq!(race.kind(), ErrorKind::Race);
    assert_mentions(&race, &["`marks"]);
}
