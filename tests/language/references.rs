//! References, slices, and the coercions that no syntax shows.

use ambidex::prelude::*;

#[portable]
fn larger<'a>(a: &'a mut u32, b: &'a mut u32) -> &'a mut u32 {
    if *a > *b { a } else { b }
}

same!(a_reference_chosen_at_run_time(n) -> [u32; 4] {
    let (mut a, mut b, mut cells) = (n, 11, [1, 2, 3]);
    *larger(&mut a, &mut b) += 100;
    let target = if n % 2 == 0 { &mut cells[n as usize % 3] } else { &mut a };
    *target *= 2;
    [a, b, cells[0], cells[2]]
});

same!(slices_that_swap_and_shrink_in_a_loop(n) -> [u32; 2] {
    let (mut a, mut b) = ([1u32; 8], [0u32; 8]);
    let (mut from, mut to) = (&mut a[..], &mut b[..]);
    for turn in 0..n % 5 {
        for i in 0..from.len() {
            to[i] = from[i] + from[(i + 1) % 8] * turn + i as u32;
        }
        std::mem::swap(&mut from, &mut to);
    }
    let (mut rest, mut total): (&[u32], _) = (from, 0);
    while let [first, _, tail @ ..] = rest {
        total = total * 3 + first;
        rest = tail;
    }
    [total, a[3]]
});

#[portable]
struct Held<'a> {
    value: &'a u32,
}

#[portable]
fn copy_of(value: &u32) -> u32 {
    *value
}

same!(deref_coercions_take_the_reference_as_it_is_then(n) -> [u32; 5] {
    let (first, second) = (n, 1000);
    let mut cursor = &first;
    let annotated: &u32 = &cursor;
    let held = Held { value: &cursor };
    let wrapped: Option<&u32> = Some(&cursor);
    let pair: (&u32, u32) = (&cursor, 0);
    let passed = copy_of(&&cursor);
    cursor = &second;
    [*annotated, *held.value, *wrapped.unwrap() + *pair.0, passed, *cursor]
});

same!(promoted_constants_outlive_a_turn(n) -> u32 {
    let (mut row, mut scale, mut total): (&[u32], &u32, u32) = (&[9], &1, 0);
    for turn in 0..n {
        total += row[turn as usize % row.len()] * scale;
        (row, scale) = if turn % 2 == 0 { (&[1, 2, 3][..], &2) } else { (&[4, 5][..], &3) };
    }
    total
});

same!(arrays_are_values(n) -> [u32; 4] {
    let mut small = [n; 3];
    let mut large = [[n; 50]; 3];
    let (small_copy, large_copy) = (small, large);
    small[1] = 1;
    large[2][n as usize] = 1;
    large[0] = large[2];
    [small_copy[1], small[1], large_copy[2][n as usize], large[0][n as usize] + large[0][30]]
});

same!(slice_methods(n) -> [u32; 12] {
    let mut values: [u32; 9] = std::array::from_fn(|i| (i as u32 * 5 + n) % 13);
    let index = n as usize;
    values.swap(0, index % 9);
    values[2..5].reverse();
    values.rotate_left(index % 4);
    let unsorted = values;
    let (low, high) = values.split_at_mut(4);
    low[..2].copy_from_slice(&high[3..]);
    high[0..=1].fill(n);
    values.sort_unstable();
    let pair: [u32; 2] = values[3..5].try_into().unwrap();
    let (Ok(place) | Err(place)) = values.binary_search(&7);
    [
        values.get(index).copied().unwrap_or(99),
        values.get(2..index).map_or(99, |part| part.len() as u32),
        *unsorted.first().unwrap() + unsorted.last().unwrap(),
        unsorted[3],
        values.contains(&5) as u32,
        place as u32,
        values.partition_point(|&value| value < 6) as u32,
        pair[0] * pair[1],
        (values[..2] == unsorted[..2]) as u32,
        values.map(|value| value * 2)[8],
        (3..9).contains(&n) as u32,
        (3..=9).contains(&n) as u32,
    ]
});
