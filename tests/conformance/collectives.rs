//! `tile_sum`, `tile_min`, `tile_max` and `tile_exclusive_sum`.

use crate::{common::*, points, random_floats};
use ambidex::{
    Components, Feature,
    glam::{IVec2, Vec3, Vec3A},
    half::bf16,
    prelude::*,
};

macro_rules! collective_tests {
    ($($test:ident: $ty:ty, $add:expr, $random:expr, $shapes:expr;)*) => {$(
        #[test]
        fn $test() {
            #[kernel]
            fn collect(space: &Space, x: &$ty, out: &mut [$ty; 4]) {
                let v = if space.in_bounds() { *x } else { 1 as $ty };
                let all = [
                    space.tile_sum(v),
                    space.tile_min(v),
                    space.tile_max(v),
                    space.tile_exclusive_sum(v),
                ];
                if space.in_bounds() {
                    *out = all;
                }
            }
            let mut rng = fastrand::Rng::with_seed(1);
            let add = $add;
            for (size, tile) in $shapes {
                let x: Vec<$ty> = points(size).map(|_| $random(&mut rng)).collect();
                let want: Vec<_> = points(size)
                    .map(|space| {
                        let cells: Vec<$ty> = tile_of(space, tile)
                            .map(|at| at.map_or(1 as $ty, |at| x[at]))
                            .collect();
                        let sum = |cells: &[$ty]| cells.iter().copied().fold(0 as $ty, add);
                        let extreme =
                            |pick: fn($ty, $ty) -> $ty| cells.iter().copied().reduce(pick).unwrap();
                        let before = &cells[..space.tile(tile).cell_index()];
                        [sum(&cells), extreme(<$ty>::min), extreme(<$ty>::max), sum(before)]
                    })
                    .collect();
                let is_f64 = stringify!($ty) == "f64";
                each_where(|device| !is_f64 || device.supports(Feature::F64), |device| {
                    let mut got = device.zeros(x.len())?;
                    collect::run(device, Grid::new(size).tile(tile), &x, &mut got)?;
                    assert_same(&got.to_vec()?, &want);
                    Ok(())
                });
            }
        }
    )*};
}

/// For each cell of a point's tile, in order, its index if it is in bounds.
fn tile_of(space: Space, tile: [usize; 3]) -> impl Iterator<Item = Option<usize>> {
    let s = space.tile(tile);
    points(tile).map(move |cell| {
        let x = s.x - s.cell_x + cell.x;
        let y = s.y - s.cell_y + cell.y;
        let z = s.z - s.cell_z + cell.z;
        Some(Space::cpu_xyz(x, y, z, s.size_x, s.size_y, s.size_z))
            .filter(Space::in_bounds)
            .map(|it| it.index())
    })
}

const ODD: [([usize; 3], [usize; 3]); 1] = [([100, 1, 1], [37, 1, 1])];
const SHAPES: [([usize; 3], [usize; 3]); 5] = [
    ([300, 1, 1], [256, 1, 1]),
    ([3, 1, 1], [1, 1, 1]),
    ([150, 1, 1], [100, 1, 1]),
    ([17, 9, 1], [12, 5, 1]),
    ([5, 4, 3], [3, 3, 2]),
];

// The floats are small whole numbers, so that their sums are exact in any order.
collective_tests! {
    of_u32: u32, u32::wrapping_add, |rng: &mut fastrand::Rng| rng.u32(..), SHAPES;
    of_f32: f32, |a, b| a + b, |rng: &mut fastrand::Rng| rng.i8(..) as f32, SHAPES;
    of_i32: i32, i32::wrapping_add, |rng: &mut fastrand::Rng| rng.i32(..), ODD;
    of_i8: i8, i8::wrapping_add, |rng: &mut fastrand::Rng| rng.i8(..), ODD;
    of_u16: u16, u16::wrapping_add, |rng: &mut fastrand::Rng| rng.u16(..), ODD;
    of_i64: i64, i64::wrapping_add, |rng: &mut fastrand::Rng| rng.i64(..), ODD;
    of_usize: usize, usize::wrapping_add, |rng: &mut fastrand::Rng| rng.usize(..), ODD;
    of_f64: f64, |a, b| a + b, |rng: &mut fastrand::Rng| rng.i32(..) as f64, ODD;
}

#[kernel]
fn summarise(space: &Space, x: &f32, out: &mut [f32; 4]) {
    *out = [
        space.tile_sum(*x),
        space.tile_min(*x),
        space.tile_max(*x),
        space.tile_exclusive_sum(*x),
    ];
}

#[test]
fn min_and_max_pass_over_nan() {
    let mut x = [f32::NAN; 96 * 3];
    (x[40], x[95], x[96], x[100]) = (-2.0, 5.0, f32::INFINITY, f32::INFINITY);
    each(|device| {
        let mut got = [[0.0; 4]; 96 * 3];
        summarise::run(device, Grid::new(96 * 3).tile(96), &x, &mut got)?;
        assert_close(&got[0], &[f32::NAN, -2.0, 5.0, 0.0], 0.0);
        assert_close(
            &got[97],
            &[f32::NAN, f32::INFINITY, f32::INFINITY, f32::INFINITY],
            0.0,
        );
        assert_close(&got[200], &[f32::NAN; 4], 0.0);
        Ok(())
    });
}

#[test]
fn float_sums_are_repeatable_and_alike_in_every_cell() {
    let x = random_floats(96 * 20, 2);
    each(|device| {
        let mut first = vec![[0.0; 4]; x.len()];
        let mut again = vec![[0.0; 4]; x.len()];
        summarise::run(device, Grid::new(x.len()).tile(96), &x, &mut first)?;
        summarise::run(device, Grid::new(x.len()).tile(96), &x, &mut again)?;
        assert_same(&again, &first);
        for (cells, x) in first.chunks(96).zip(x.chunks(96)) {
            assert!(cells.iter().all(|cell| cell[0] == cells[0][0]));
            assert_close(&[cells[0][0]], &[x.iter().sum()], 1e-5);
        }
        Ok(())
    });
}

#[test]
fn collectives_repeat_in_a_loop() {
    #[kernel]
    fn again(space: &Space, x: &mut u32, turns: u32) {
        for _ in 0..turns {
            *x = (space.tile_sum(*x) + space.tile_exclusive_sum(*x)) % 1009;
        }
    }
    let mut want = crate::counting(70);
    for _ in 0..6 {
        want = (0..70)
            .map(|i| (want.iter().sum::<u32>() + want[..i].iter().sum::<u32>()) % 1009)
            .collect();
    }
    each(|device| {
        let mut got = crate::counting(70);
        again::run(device, Grid::new(70).tile(70), &mut got, 6)?;
        assert_same(&got, &want);
        Ok(())
    });
}

#[kernel]
fn summarise_each<T: Components>(space: &Space, x: &T, out: &mut [T; 4]) {
    *out = [
        space.tile_sum(*x),
        space.tile_min(*x),
        space.tile_max(*x),
        space.tile_exclusive_sum(*x),
    ];
}

/// Each component has to come out as that number alone would. They are so small that sums are
/// exact.
fn check_components<T: Components<Component: From<i8>> + std::fmt::Debug + PartialEq>() {
    const CELLS: usize = 37;
    let mut rng = fastrand::Rng::with_seed(3);
    let numbers: Vec<i8> = (0..2 * CELLS * T::COMPONENT_COUNT)
        .map(|_| rng.i8(-3..=3))
        .collect();
    let values: Vec<&[i8]> = numbers.chunks(T::COMPONENT_COUNT).collect();
    let combined = |cells: &[&[i8]], first: i8, combine: fn(i8, i8) -> i8| {
        T::from_components(|i| cells.iter().map(|cell| cell[i]).fold(first, combine).into())
    };
    let x: Vec<T> = values
        .iter()
        .map(|value| T::from_components(|i| value[i].into()))
        .collect();
    let mut want = Vec::new();
    for tile in values.chunks(CELLS) {
        want.extend((0..CELLS).map(|cell| {
            [
                combined(tile, 0, i8::wrapping_add),
                combined(tile, i8::MAX, i8::min),
                combined(tile, i8::MIN, i8::max),
                combined(&tile[..cell], 0, i8::wrapping_add),
            ]
        }));
    }
    each(|device| {
        let mut got = device.zeros(x.len())?;
        summarise_each::run(device, Grid::new(x.len()).tile(CELLS), &x, &mut got)?;
        assert_eq!(got.to_vec()?, want);
        Ok(())
    });
}

#[test]
fn of_vectors_and_arrays() {
    check_components::<Vec3>();
    check_components::<Vec3A>();
    check_components::<[IVec2; 2]>();
    check_components::<[i8; 3]>();
    check_components::<[bf16; 2]>();
    check_components::<[f32; 20]>();
}

#[test]
fn the_sum_of_a_vector_is_the_same_in_every_cell_and_so_may_guard_a_barrier() {
    #[kernel]
    fn centre(space: &Space, position: &mut Vec3) {
        let sum = space.tile_sum(*position);
        let ends = space.tile_max([position.x, -position.x]);
        if sum.x > 0.0 && ends[0] > 0.0 {
            *position -= space.tile_min(*position);
        }
    }
    each(|device| {
        let mut positions = [Vec3::new(1.0, 5.0, 0.0), Vec3::new(2.0, 3.0, -1.0)];
        centre::run(device, Grid::new(2).tile(2), &mut positions)?;
        assert_eq!(positions, [Vec3::new(0.0, 2.0, 1.0), Vec3::X]);
        Ok(())
    });
}
