//! Ways of writing things that a newcomer brings from ordinary Rust.

use ambidex::{
    Float,
    glam::{Affine2, Affine3A, Mat3A, Vec2, Vec3},
    prelude::*,
};
use std::{
    cmp::Reverse,
    iter,
    num::Wrapping,
    ops::{Range, RangeFrom, RangeInclusive, RangeTo},
};

#[portable]
fn by_trait_path<T: Float>(x: T) -> T {
    Float::max(<T as Float>::sqrt(x * x), Float::from_f32(3.0)) + ambidex::Float::exp2(T::ZERO)
}

same!(float_methods_by_their_traits_path(n) -> i32 {
    (by_trait_path(n as f32) + Float::floor(0.5f32)).round() as i32
});

const WINDOW: Range<usize> = 1..3;
const DIGITS: RangeInclusive<u32> = 0..=9;
const BANDS: [Range<f32>; 2] = [0.0..4.5, 4.5..12.0];
const OPEN: (RangeFrom<usize>, RangeTo<usize>) = (2.., ..1);

same!(consts_that_hold_ranges(n) -> [u32; 6] {
    let values = [n, 20, 300, 4000];
    let mut total = 0;
    for index in WINDOW {
        total += values[index];
    }
    let band = BANDS.iter().position(|band| band.contains(&(n as f32))).unwrap_or(9);
    let ends = values[OPEN.0].iter().chain(&values[OPEN.1]).sum();
    [
        total,
        values[WINDOW][0] + WINDOW.end as u32,
        DIGITS.contains(&n).into(),
        DIGITS.rev().skip(n as usize).sum(),
        band as u32,
        ends,
    ]
});

same!(open_ranges_contain(n) -> [u32; 3] {
    [(5..).contains(&n), (..5).contains(&n), (..=5).contains(&n)].map(u32::from)
});

#[test]
fn ranges_and_transforms_as_arguments() {
    #[kernel]
    fn kernel(
        space: &Space,
        out: &mut [f32; 2],
        steps: RangeInclusive<u32>,
        flat: Affine2,
        solid: Affine3A,
        turn: Mat3A,
    ) {
        let x = steps.filter(|step| step % 3 == space.x as u32).sum::<u32>() as f32;
        let near = flat.transform_point2(Vec2::splat(x));
        let far = turn * solid.transform_point3(Vec3::splat(x));
        *out = [near.x + near.y, far.x + far.z];
    }

    let flat = Affine2::from_cols_array(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    let solid = Affine3A::from_cols_array(&std::array::from_fn(|index| index as f32));
    let mut exhausted = 3..=3;
    exhausted.next();
    for steps in [2..=10, exhausted] {
        let mut expected = [[0.0; 2]; 3];
        for (x, out) in expected.iter_mut().enumerate() {
            kernel(
                &Space::cpu_x(x, 3),
                out,
                steps.clone(),
                flat,
                solid,
                solid.matrix3,
            );
        }
        crate::common::each(|device| {
            let mut out = [[0.0; 2]; 3];
            kernel::run(
                device,
                3,
                &mut out,
                steps.clone(),
                flat,
                solid,
                solid.matrix3,
            )?;
            assert_eq!(out, expected);
            Ok(())
        });
    }
}

same!(iterators_compare(n) -> [u32; 6] {
    let values = [0, 1, n % 4];
    [
        (0..n % 5).eq(values),
        values.iter().eq(values.iter().rev()),
        values.into_iter().filter(|x| *x != 1).ne([0]),
        Iterator::eq(0..3, 0..n % 5),
        values.iter().map(|x| x * 2).is_sorted(),
        n.ne(&7) && PartialOrd::lt(&n, &20),
    ]
    .map(u32::from)
});

same!(iterators_from_the_back_and_other_sources(n) -> [u32; 6] {
    let mut count = 0;
    let mut flickers = iter::from_fn(|| {
        count += 1;
        (count % 3 != n % 3).then_some(count)
    })
    .fuse();
    let fused = flickers.by_ref().take(9).sum::<u32>() + flickers.next().unwrap_or(100);
    let doubled = iter::repeat_with(|| { count *= 2; count }).take(3).sum();
    [
        fused,
        doubled,
        iter::repeat_n(n, n as usize % 4).sum(),
        (0..n).nth_back(2).unwrap_or(99),
        (0..n).rfind(|x| x % 5 == 1).unwrap_or(99),
        (0..n % 6).fuse().rfold(1, |total, x| total * 3 + x),
    ]
});

same!(more_methods_of_slices(n) -> [u32; 5] {
    let mut values = [0; 5];
    let mut other = [7, 8];
    let mut next = n % 3;
    values.fill_with(|| { next += 1; next });
    let found = values.binary_search_by_key(&8, |x| x * 2).unwrap_or(9) as u32;
    let starts = values[..n as usize % 5].starts_with(&[2, 3]);
    let ends = values[..n as usize % 5].ends_with(&[3, 4]);
    values[1..3].swap_with_slice(&mut other);
    [found, starts.into(), ends.into(), values[2], other[0]]
});

const SEED: Wrapping<i32> = Wrapping(i32::MIN);

same!(wrapping_numbers(n) -> [i32; 4] {
    let mut state = SEED;
    let divisor = Wrapping(n as i32 * 2 - 1);
    state -= n as i32;
    state *= 3;
    [(SEED / divisor).0, (SEED % divisor).0, (-SEED + !divisor).0, (state << (n as usize * 3)).0]
});

#[portable]
#[derive(PartialEq, PartialOrd)]
#[repr(i8)]
enum Priority {
    Urgent(u32) = 5,
    Later,
    Idle(u32) = -1,
}

same!(an_enum_with_data_is_ordered_by_its_discriminants(n) -> [u32; 2] {
    let priority = if n % 2 == 0 { Priority::Urgent(n) } else { Priority::Idle(n) };
    [(priority < Priority::Urgent(9)).into(), (priority < Priority::Later).into()]
});

same!(folds_that_can_fail(n) -> [u32; 4] {
    let mut items = 0..n;
    let limited = items.try_fold(0u32, |total, x| Some(total + x).filter(|&total| total < 50));
    let narrow = (0..n).try_fold(0, |total, x| u8::try_from(x * 17).map(|x| total + u32::from(x)));
    let first_large = (0..n).try_for_each(|x| if x * x < 70 { Ok(()) } else { Err(x) });
    [
        limited.unwrap_or(999),
        items.len() as u32,
        narrow.unwrap_or(999),
        first_large.map_or_else(|x| x, |()| 999),
    ]
});

same!(reversed_keys(n) -> [u32; 3] {
    let mut values = [3, n, 17, 8];
    let last_even = values.into_iter().min_by_key(|&x| (x % 2, Reverse(x))).unwrap();
    values.sort_by_key(|&x| Reverse(x));
    [values[1], last_even, Reverse(n).max(Reverse(9)).0]
});

same!(copies_within_and_between_slices(n) -> [u32; 9] {
    let mut values = [1, 2, 3, 4, 5, 6];
    let mut other = [0; 2];
    let at = n as usize;
    values.copy_within(1..4, at % 4);
    other.clone_from_slice(&values[at % 5..][..2]);
    let [first, second] = other.each_mut();
    *first += *second * 10;
    let rest = values.split_at_mut_checked(at).map_or(99, |(_, rest)| rest.len() as u32);
    [
        values[0],
        values[1],
        values[2],
        values[3],
        values[4],
        values[5],
        other[0],
        *other.each_ref()[at % 2],
        rest,
    ]
});

same!(options_are_taken_apart(n) -> [u32; 3] {
    let mut pair = (n % 3 != 0).then_some((n, 2));
    let (a, b) = pair.take_if(|pair| { pair.1 += 1; pair.0 > 9 }).unzip();
    [a.unwrap_or(99), b.unwrap_or(99), pair.map_or(99, |pair| pair.1)]
});

const ROWS: [&[u32]; 3] = [&[1, 2], &[], &[30, 40, 50]];
static NEIGHBOURS: &[&[u8]] = &[&[1], &[0, 2], &[1]];

same!(consts_with_rows_of_different_lengths(n) -> [u32; 3] {
    let mut node = 0;
    let mut previous = NEIGHBOURS[0];
    for turn in 0..n as usize {
        previous = NEIGHBOURS[node];
        node = previous[turn / 2 % previous.len()].into();
    }
    [
        ROWS[n as usize % 3].iter().sum(),
        ROWS.iter()
            .map(|row| row.len() as u32)
            .fold(n, |a, b| a * 4 + b),
        (node + previous.len()) as u32,
    ]
});
