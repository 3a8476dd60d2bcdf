//! std's adaptors and consumers, on sources that can be indexed and on those that cannot.

use ambidex::prelude::*;

/// Depends on the order of the items.
#[portable]
fn digest(items: impl Iterator<Item = u32>) -> u32 {
    items.fold(17, |hash, item| hash.wrapping_mul(31).wrapping_add(item))
}

macro_rules! adaptors {
    ($name:ident, $n:ident, $source:expr) => {
        same!($name($n) -> [u32; 16] {
            [
                digest($source.rev()),
                digest($source.step_by(3)),
                digest($source.step_by(3).rev()),
                digest($source.rev().step_by(2)),
                digest($source.skip(4)),
                digest($source.skip(4).rev()),
                digest($source.take(5).rev()),
                digest($source.enumerate().map(|(i, x)| i as u32 * x)),
                digest($source.skip(1).enumerate().rev().map(|(i, x)| i as u32 ^ x)),
                digest($source.zip(3..12).map(|(a, b)| a * b)),
                digest($source.zip(3..12).rev().map(|(a, b)| a * b)),
                digest($source.filter(|x| x % 3 == 1).skip(1).take(3)),
                digest((0..).zip($source.filter(|x| x % 2 == 0)).map(|(a, b)| a + b)),
                digest($source.chain(1..3).rev()),
                digest($source.skip_while(|&x| x < 4).take_while(|&x| x != 11)),
                $source.len() as u32,
            ]
        });
    };
}

adaptors!(adaptors_on_a_range, n, 2..n);
adaptors!(adaptors_on_a_map, n, (2..n).map(|x| x * 5 % 13));

same!(consumers(n) -> [u32; 14] {
    let all: [u32; 7] = std::array::from_fn(|i| (i as u32 * n + 3) % 5);
    let values = &all[..n as usize % 8];
    [
        values.iter().sum(),
        values.iter().map(|x| x + 1).product(),
        values.iter().filter(|&&x| x > 1).count() as u32,
        values.iter().any(|&x| x == 4) as u32,
        values.iter().all(|&x| x < 4) as u32,
        values.iter().position(|&x| x == 1).map_or(99, |i| i as u32),
        values.iter().rposition(|&x| x == 3).map_or(99, |i| i as u32),
        values.iter().copied().min().unwrap_or(99),
        *values.iter().max().unwrap_or(&99),
        values.iter().enumerate().max_by_key(|(_, x)| **x).map_or(99, |(i, _)| i as u32),
        values.iter().enumerate().min_by(|a, b| a.1.cmp(b.1)).map_or(99, |(i, _)| i as u32),
        values.iter().find(|x| **x > 2).copied().unwrap_or(99),
        values.iter().cloned().last().unwrap_or(99),
        values.iter().map(|x| x * 2).nth(2).unwrap_or(99),
    ]
});

same!(chunks_windows_and_mutation(n) -> [u32; 6] {
    let mut all: [u32; 11] = std::array::from_fn(|i| i as u32 + n);
    for (index, value) in all.iter_mut().enumerate().skip(2) {
        *value *= index as u32;
    }
    for pair in all.chunks_exact_mut(2) {
        pair.swap(0, 1);
    }
    let values = &all[n as usize % 12..];
    [
        digest(values.chunks_exact(3).map(|chunk| chunk[0] + chunk[2])),
        digest(values.chunks(4).map(|chunk| chunk.iter().sum())),
        digest(values.windows(3).rev().map(|window| window[0] * window[2])),
        digest(values.iter().zip(all).map(|(a, b)| a ^ b)),
        digest(all.into_iter().filter_map(|x| (x % 3 == 0).then(|| x / 3))),
        digest(
            (0..n % 4)
                .flat_map(|row| (0..row + 1).map(move |column| row * 4 + column))
                .chain(Some(n)),
        ),
    ]
});

same!(an_iterator_keeps_its_place(n) -> [u32; 4] {
    let mut items = (0..n).map(|x| x * x);
    let first = items.next();
    let last = items.next_back();
    let some = digest(items.by_ref().take(2));
    [
        first.unwrap_or(99),
        last.unwrap_or(99),
        some,
        digest(items.scan(0, |total, x| {
            *total += x;
            Some(*total)
        })),
    ]
});

same!(a_float_sum_starts_at_negative_zero(n) -> u32 {
    (0..n % 3).map(|i| i as f32 * 0.25).sum::<f32>().to_bits() & if n % 3 == 1 { 0 } else { !0 }
});

same!(option_methods(n) -> [u32; 8] {
    let mut value = (n % 3 != 0).then_some(n);
    let other = Some(n).filter(|n| n % 2 == 0);
    [
        value.or(other).unwrap_or(99),
        value.xor(other).map_or_else(|| 99, |x| x + 1),
        value.zip(other).map_or(99, |(a, b)| a * b),
        value.and_then(|x| other.map(|y| x + y)).unwrap_or_default(),
        value.is_some_and(|x| x > 9) as u32,
        value.ok_or(5).unwrap_or_else(|error| error * 2),
        *value.get_or_insert(77),
        value.take().unwrap() + value.is_none() as u32,
    ]
});

same!(peeking_cycling_and_generating(n) -> [u32; 4] {
    let mut items = (0..n).map(|x| x * 3 % 7).peekable();
    let mut rising = 0;
    while let Some(item) = items.next() {
        rising += items.next_if(|&next| next > item + 2).unwrap_or(0)
            + items.peek().copied().unwrap_or(50);
    }
    let mut left = n;
    let countdown = std::iter::from_fn(|| left.checked_sub(3).inspect(|&next| left = next));
    [
        rising,
        digest((0..n % 4).cycle().take(9)),
        digest(std::iter::successors(Some(n), |&x| {
            (x > 1).then_some(x / 2)
        })),
        digest(countdown),
    ]
});
