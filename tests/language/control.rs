//! Literals, control flow and patterns.

#![allow(clippy::never_loop)]

use ambidex::prelude::*;

same!(literals_take_their_inferred_types(n) -> [u64; 8] {
    let late = 100;
    let mut narrow = 0u8;
    narrow += late;
    let wide: u64;
    let one = 1;
    wide = one << 40;
    [
        wide,
        narrow.into(),
        3000000000 as u64,
        !0 as u64,
        -3000000000 as i64 as u64,
        1 << n,
        (0.1 as f32).to_bits() as u64,
        (n as f32 * 0.25 + 1.5) as _,
    ]
});

same!(shadowing_and_blocks(n) -> [u32; 3] {
    let x = n;
    let x = x + 1;
    let y = {
        let x = x * 2;
        x + 1
    };
    let mut z = x;
    let order = z + { z = 100; 1 };
    [x, y, order + z]
});

same!(labels_and_values(n) -> [u32; 3] {
    let mut visited = 0;
    let found = 'search: loop {
        'rows: for row in 0..5 {
            for column in 0..5 {
                if column > row {
                    continue 'rows;
                }
                visited += 1;
                if row * 5 + column == n {
                    break 'search row * 10 + column;
                }
            }
        }
        break 99;
    };
    let block = 'block: {
        if n % 2 == 0 {
            break 'block 1;
        }
        if n > 10 { 2 } else { 3 }
    };
    [found, visited, block]
});

same!(early_return_from_nested_loops(n) -> u32 {
    let mut steps = 0;
    let mut value = n + 1;
    while value != 1 {
        for _ in 0..2 {
            if steps > 12 {
                return 1000 + value;
            }
            steps += 1;
        }
        value = if value & 1 == 0 { value / 2 } else { 3 * value + 1 };
    }
    steps
});

const SEVEN: u32 = 7;

same!(number_patterns(n) -> [u32; 2] {
    let class = match n {
        0 => 1,
        1..=3 | 11 => 2,
        SEVEN => 3,
        u32::MAX => 4,
        even @ 12..20 if even % 2 == 0 => even,
        20.. => 6,
        _ => 5,
    };
    let signed = match n as i8 - 10 {
        i8::MIN..=-5 => 1,
        -4..0 => 2,
        _ => 3,
    };
    [class, signed]
});

same!(tuple_patterns_and_alternatives(n) -> [u32; 3] {
    let pair = (n % 3, n % 4);
    let either = match pair {
        (0, x) | (x, 0) if x > 1 => x,
        (1, _) | (_, 1) => 10,
        (a, b) => 20 + a + b,
    };
    let (first, .., last) = (n, 1, 2, n + 3);
    [either, first + last, matches!(pair, (a, b) if a == b) as u32]
});

same!(slice_patterns(n) -> [u32; 3] {
    let all = [n, n + 1, n + 2, n + 3];
    let [head, middle @ .., tail] = all;
    let shape = match &all[..n as usize % 5] {
        [] => 0,
        [only] => *only,
        [a, b] => a * b,
        [a, rest @ .., z] => a + z + rest.len() as u32 * rest[0],
    };
    [head + tail, middle[n as usize % 2], shape]
});

#[portable]
fn half(n: u32) -> Option<u32> {
    (n % 2 == 0).then_some(n / 2)
}

#[portable]
fn eighth(n: u32) -> Option<u32> {
    half(half(half(n)?)?)
}

same!(let_else_chains_and_question_marks(n) -> [u32; 3] {
    let chained = if let Some(a) = half(n) && a > 1 && let Some(b) = half(a) { a + b } else { 0 };
    let mut rest = n + 1;
    let mut halvings = 0;
    while let Some(next) = half(rest) {
        (rest, halvings) = (next, halvings + 1);
    }
    let Some(part) = eighth(n) else { return [chained, halvings, 99] };
    [chained, halvings, part]
});

same!(an_option_gains_its_payload_inside_a_loop(n) -> u32 {
    let mut best: Option<(u32, u32)> = None;
    for index in 0..n {
        let score = (index * 7 + n) % 11;
        match best {
            Some((_, high)) if high >= score => {}
            _ => best = Some((index, score)),
        }
    }
    best.map_or(999, |(index, score)| index * 100 + score)
});

same!(destructuring_assignment(n) -> [u32; 4] {
    let mut a = 0;
    let mut b = 1;
    let mut cells = [0; 2];
    for _ in 0..n {
        (a, b) = (b, a + b);
    }
    [cells[1], _, cells[0]] = [a, 5, b];
    [a, b, cells[0], cells[1]]
});

same!(locals_start_afresh_on_each_turn(n) -> u32 {
    let mut total = 0;
    for turn in 0..n as usize {
        let mut counts = [0u32; 100];
        counts[turn] += 1;
        counts[turn / 2] += 2;
        total += counts[0] + counts[turn];
    }
    total
});

same!(inclusive_ranges_reach_the_end_of_their_type(n) -> [u32; 3] {
    let mut up = 0;
    let mut down = 0;
    let mut signed = 0;
    for byte in 255 - n as u8..=255 {
        up += byte as u32;
    }
    for byte in (0..=n as u8).rev() {
        down = down % 1000 * 3 + byte as u32;
    }
    for offset in -2..=n as i32 - 5 {
        signed += offset * offset;
    }
    [up, down, signed as u32]
});

macro_rules! hygienic {
    ($name:ident, $variable:ident, $label:lifetime, $value:expr, $leave:stmt) => {
        same!($name($variable) -> u32 {
            let x = 100;
            let mut total = $value * 2;
            $label: for _ in 0..3 {
                'a: for _ in 0..3 {
                    total += x;
                    if total % 4 == 0 {
                        break 'a;
                    }
                    $leave
                }
            }
            total
        });
    };
}

hygienic!(macros_keep_names_labels_and_precedence, x, 'a, x + 1, break 'a);
