//! Values that outlive the turn of a loop that made them, or that one place makes twice.

use ambidex::prelude::*;

#[portable]
fn digest(items: impl Iterator<Item = u32>) -> u32 {
    items.fold(17, |hash, item| hash.wrapping_mul(31).wrapping_add(item))
}

same!(flattened_arrays(n) -> [u32; 7] {
    [
        [10, 21].iter().flat_map(|&a| [a, a + 1]).sum(),
        digest((0..n).flat_map(|a| [a, a + n])),
        digest((0..n).map(|a| [a; 3]).flatten().rev()),
        digest((0..n % 4).flat_map(|a| [[a, 1], [n, a]]).flatten()),
        digest((0..n % 3).flat_map(|a| {
            std::array::from_fn::<_, 70, _>(|i| a * i as u32)
                .into_iter()
                .skip(60)
        })),
        digest((0..n).flat_map(|a| {
            [a, 2 * a, 3 * a]
                .into_iter()
                .rev()
                .zip([1, n])
                .map(|(b, c)| b * c)
        })),
        digest(
            (0..n)
                .flat_map(|a| {
                    std::iter::successors(Some([a, n]), |&[b, c]| Some([c, b + c])).take(3)
                })
                .flatten(),
        ),
    ]
});

same!(an_iterator_from_an_earlier_turn(n) -> u32 {
    let mut kept = [0, 0, 0].into_iter();
    let mut hash = 0u32;
    for turn in 0..n {
        let fresh = [turn, turn + n, 7].into_iter();
        hash = hash.wrapping_mul(31).wrapping_add(kept.next().unwrap_or(99));
        if turn % 4 == 0 {
            kept = fresh;
        }
    }
    hash
});

same!(iterators_from_one_place(n) -> [u32; 3] {
    let [a, b, c] = std::array::from_fn(|index| [n, index as u32, n * index as u32].into_iter());
    [digest(a), digest(b), digest(c)]
});

same!(one_slice_over_arrays_of_several_lengths(n) -> [u32; 2] {
    let few = [n; 2];
    let many = [n + 1; 5];
    let constants: &[u32] = if n % 2 == 0 { &[3; 2] } else { &[4; 5] };
    let variables: &[u32] = if n % 3 == 0 { &few } else { &many };
    [digest(constants.iter().copied()), digest(variables.iter().copied())]
});

same!(a_reference_into_a_constant_from_an_earlier_turn(n) -> u32 {
    let mut last = &None;
    let mut hash = 0u32;
    for turn in 0..n {
        let row = if turn % 3 == 0 { &[Some(1), None] } else { &[Some(2), Some(3)] };
        let item = &row[turn as usize % 2];
        hash = hash.wrapping_mul(31).wrapping_add(last.unwrap_or(9));
        last = item;
    }
    hash
});

#[portable]
struct Cursor<'a> {
    items: &'a [u32],
    reads: u32,
}

same!(a_closure_borrows_through_a_reference_that_then_changes(n) -> [u32; 5] {
    let first = [n, 1];
    let second = [2, 3];
    let mut items = &first;
    let read = |index: usize| items[index];
    items = &second;

    let mut cursor = Cursor { items: &first, reads: 0 };
    let mut counted = || {
        cursor.reads += 1;
        cursor.items[0]
    };
    cursor.items = &second;
    [read(0), items[0], counted() + counted(), cursor.reads, cursor.items[0]]
});

#[portable]
struct Owned([u32; 2]);

#[portable]
fn total(owned: Owned) -> u32 {
    owned.0[0] + owned.0[1]
}

same!(a_closure_keeps_what_it_consumes(n) -> [u32; 2] {
    let mut kept = None;
    for turn in 0..n {
        let mut owned = Owned([turn, 0]);
        owned.0[1] = n;
        let take = || total(owned);
        if turn == 1 {
            kept = Some(take);
        }
    }
    let mut range = 0..n;
    let sum = || range.sum::<u32>();
    range = 0..1;
    [kept.map_or(0, |take| take()), sum() + range.end]
});
