//! Iterators at the ends of the integer types, where lengths overflow and no loop could count the
//! items.

use ambidex::prelude::*;
use std::iter;

#[portable]
fn or_nine(item: Option<u64>) -> u64 {
    item.unwrap_or(9)
}

same!(a_range_over_a_whole_type(n) -> [u64; 14] {
    let all = 0..=u64::MAX - u64::from(n % 2);
    let far = usize::MAX - n as usize % 3;
    [
        or_nine(all.clone().rev().next()),
        or_nine(all.clone().rev().nth(far)),
        or_nine(all.clone().rev().next_back()),
        or_nine(all.clone().rev().rev().next()),
        or_nine(all.clone().skip(far).next()),
        or_nine(all.clone().skip(far).last()),
        all.clone().skip(far).count() as u64,
        all.clone().step_by(far).count() as u64,
        or_nine(all.clone().rev().step_by(far).last()),
        or_nine(all.clone().nth_back(far)),
        or_nine(all.clone().max()),
        or_nine(all.clone().min()),
        or_nine(all.zip(0..n).last().map(|(a, _)| a)),
        (i64::MIN..=i64::MAX - i64::from(n % 2)).rev().next().unwrap() as u64,
    ]
});

same!(a_far_item_takes_no_loop(n) -> [u64; 7] {
    let far = (1 << 60) + n as usize;
    let mut all = 0..u64::MAX;
    [
        or_nine(all.by_ref().skip(far).next()),
        or_nine(all.by_ref().step_by(far).nth(2)),
        or_nine(all.clone().peekable().nth(far)),
        or_nine((0..1 << 59).chain(all).nth(far)),
        or_nine((u64::from(n)..).skip(far).step_by(far).nth(1)),
        or_nine(iter::repeat(7).skip(usize::MAX).step_by(usize::MAX).nth(3)),
        iter::repeat(1u64).take(far).rev().len() as u64,
    ]
});

same!(an_exhausted_range_stays_at_its_last_item(n) -> [u8; 6] {
    let mut up = 250..=255u8;
    let mut down = 0..=5u8;
    for _ in 0..n % 8 {
        up.next();
        down.next_back();
    }
    [*up.start(), *up.end(), up.len() as u8, *down.start(), *down.end(), down.is_empty() as u8]
});

same!(zip_takes_no_item_without_a_partner(n) -> u32 {
    let table = [3, 5, 7, 11];
    let weights = &[n; 4][..];
    (0..9).map(|index| table[index]).zip(weights).map(|(a, b)| a * b).sum()
});

same!(both_ends_of_flatten_and_peekable(n) -> [u32; 5] {
    let mut flat = (0..n % 4).flat_map(|row| row..3).peekable();
    let first = flat.peek().copied();
    [
        first,
        flat.next_back(),
        flat.next(),
        flat.next_back(),
        flat.next_back(),
    ]
    .map(|item| item.unwrap_or(9))
});

#[test]
fn an_endless_range_wraps_unless_the_device_checks() {
    #[kernel]
    fn third(_: &Space, value: &mut u8) {
        *value = (*value..).step_by(2).take(3).last().unwrap();
    }
    let error = third::run(&Device::check(), 1, &mut [253]).unwrap_err();
    crate::common::assert_mentions(&error, &["attempt to add with overflow"]);
    crate::common::each_compiled(|device| {
        let mut values = [1, 253];
        third::run(device, 2, &mut values)?;
        assert_eq!(values, [5, 1]);
        Ok(())
    });
}
