//! Arithmetic and control flow mean what they mean in Rust.

use crate::{common::*, plain, random_words};
use ambidex::{Element, prelude::*};

/// Every pair of the values, as two columns.
fn pairs<T: Element>(values: &[T]) -> (Vec<T>, Vec<T>) {
    values
        .iter()
        .flat_map(|&a| values.iter().map(move |&b| (a, b)))
        .unzip()
}

/// Runs a kernel of two inputs and an output over every pair, and compares its bits with the plain
/// function's.
macro_rules! assert_exact {
    ($each:ident, $kernel:ident, $values:expr) => {{
        let (a, b) = pairs(&$values);
        let want = plain([a.len(), 1, 1], |space, out| {
            $kernel(space, &a[space.x], &b[space.x], out)
        });
        $each(|device| {
            let mut got = device.zeros(a.len())?;
            $kernel::run(device, a.len(), &a, &b, &mut got)?;
            for (i, (got, want)) in got.to_vec()?.iter().zip(&want).enumerate() {
                assert_eq!(got, want, "for {:?} and {:?}", a[i], b[i]);
            }
            Ok(())
        });
    }};
}

#[rustfmt::skip]
const FLOATS: [f32; 24] = [
    0.0, -0.0, 0.499_999_97, 0.5, -0.5, 1.0, -1.0, 1.5, 2.5, -2.5, 255.9, 8_388_607.5, 8_388_609.0,
    2_147_483_520.0,
    2_147_483_648.0, -2_147_483_904.0, 3e9, 4_294_967_296.0, 2e19, f32::MAX, f32::MIN,
    f32::INFINITY,
    f32::NEG_INFINITY, f32::NAN,
];

/// Bits, with every NaN alike.
#[portable]
fn bits(x: f32) -> u32 {
    if x.is_nan() { 1 } else { x.to_bits() }
}

macro_rules! integer_tests {
    ($($test:ident: $int:ty, $values:expr;)*) => {$(
        #[test]
        fn $test() {
            #[kernel]
            fn operate(_: &Space, a: &$int, b: &$int, out: &mut [$int; 16]) {
                let a = *a;
                let b = *b;
                let order = (a < b) as $int
                    + 2 * (a <= b) as $int
                    + 4 * (a == b) as $int
                    + 8 * (a > b) as $int;
                *out = [
                    a.wrapping_add(b),
                    a.wrapping_sub(b),
                    a.wrapping_mul(b),
                    a.checked_div(b).unwrap_or(77),
                    a.checked_rem(b).unwrap_or(77),
                    a / 7,
                    a % 768,
                    a.wrapping_shl(b as u32),
                    a.wrapping_shr(b as u32),
                    a >> 1,
                    (a & b) ^ (!a | b),
                    a.min(b),
                    a.max(b),
                    a.saturating_sub(b),
                    (a.leading_zeros() + 100 * a.trailing_zeros() + 10_000 * a.count_ones())
                        as $int,
                    order,
                ];
            }
            assert_exact!(each, operate, $values);
        }
    )*};
}
integer_tests! {
    i32_is_exact: i32, [0, 1, -1, 3, -8, 31, 32, 33, 768, -769, i32::MAX, i32::MIN];
    u32_is_exact: u32, [0, 1, 3, 31, 32, 33, 768, 1 << 31, (1 << 31) - 1, 3_000_000_000, u32::MAX];
    usize_is_exact: usize, [
        0, 1, 3, 32, 63, 64, 768, 1 << 31, (1 << 32) - 1, 1 << 32, 5 << 40, 1 << 63, usize::MAX
    ];
    i64_is_exact: i64, [
        0, 1, -1, -8, 33, 64, -769, 1 << 31, -(1 << 32), 7 << 35, i64::MAX, i64::MIN
    ];
}

#[test]
fn overflow_wraps_as_in_a_release_build() {
    #[kernel]
    fn overflow(_: &Space, a: &i32, b: &i32, out: &mut [i32; 6]) {
        *out = [*a + *b, *a - *b, *a * *b, -*a, *a << *b, *a >> *b];
    }
    let (a, b) = pairs(&[1, -8, 33, 64, i32::MAX, i32::MIN]);
    let wrap = |(&a, &b): (&i32, &i32)| {
        let shl = a.wrapping_shl(b as u32);
        let shr = a.wrapping_shr(b as u32);
        [
            a.wrapping_add(b),
            a.wrapping_sub(b),
            a.wrapping_mul(b),
            a.wrapping_neg(),
            shl,
            shr,
        ]
    };
    let want: Vec<_> = a.iter().zip(&b).map(wrap).collect();
    each_compiled(|device| {
        let mut got = vec![[0; 6]; a.len()];
        overflow::run(device, a.len(), &a, &b, &mut got)?;
        assert_same(&got, &want);
        Ok(())
    });
}

#[test]
fn float_comparisons_and_choices_are_exact() {
    #[kernel]
    fn choose(_: &Space, a: &f32, b: &f32, out: &mut [u32; 10]) {
        let a = *a;
        let b = *b;
        // Rust leaves the sign of `min(0.0, -0.0)` open.
        let unsigned_zero = |x: f32| if x == 0.0 { 0 } else { bits(x) };
        *out = [
            (a == b) as u32,
            (a != b) as u32,
            (a < b) as u32,
            (a <= b) as u32,
            (a > b) as u32,
            (a >= b) as u32,
            unsigned_zero(a.min(b)),
            unsigned_zero(a.max(b)),
            bits(a.clamp(-1.0, 2.0)),
            bits(a.abs().copysign(-1.0)),
        ];
    }
    assert_exact!(each, choose, FLOATS);
}

#[test]
fn rounding_is_exact() {
    #[kernel]
    fn rounded(_: &Space, a: &f32, _b: &f32, out: &mut [u32; 7]) {
        let a = *a;
        let fraction = if a.fract() == 0.0 { 0 } else { bits(a.fract()) };
        let whole = [
            bits(a.round()),
            bits(a.floor()),
            bits(a.ceil()),
            bits(a.trunc()),
            bits(a.round_ties_even()),
        ];
        *out = [
            whole[0],
            whole[1],
            whole[2],
            whole[3],
            whole[4],
            bits(a.signum()),
            fraction,
        ];
    }
    assert_exact!(each, rounded, FLOATS);
}

#[test]
fn casts_from_floats_saturate() {
    #[kernel]
    fn cast(_: &Space, a: &f32, _b: &f32, out: &mut [u64; 6]) {
        let a = *a;
        *out = [
            a as i32 as u64,
            a as u32 as u64,
            a as usize as u64,
            a as i64 as u64,
            a as u8 as u64,
            a as i16 as u64,
        ];
    }
    assert_exact!(each, cast, FLOATS);
}

#[test]
fn casts_from_integers_round_once() {
    #[kernel]
    fn cast(_: &Space, a: &u64, b: &u64, out: &mut [u32; 6]) {
        let n = a.wrapping_add(*b);
        let floats = [n as f32, n as i64 as f32, n as u32 as f32, n as i32 as f32];
        *out = [
            bits(floats[0]),
            bits(floats[1]),
            bits(floats[2]),
            bits(floats[3]),
            n as i8 as u32,
            n as u16 as u32,
        ];
    }
    assert_exact!(
        each,
        cast,
        [
            0,
            1,
            3,
            128,
            1 << 24,
            1 << 31,
            1 << 32,
            1 << 39,
            1 << 63,
            u64::MAX,
            u64::MAX - 199
        ]
    );
}

#[test]
fn cpu_arithmetic_has_the_plain_bits() {
    #[kernel]
    fn arithmetic(_: &Space, a: &f32, b: &f32, out: &mut [u32; 8]) {
        let a = *a;
        let b = *b;
        let unfused = a * b - 0.3;
        let results = [
            a + b,
            a - b,
            a * b,
            a / b,
            a.sqrt(),
            a.mul_add(b, -0.3),
            unfused,
            a / 3.0,
        ];
        for i in 0..8 {
            out[i] = bits(results[i]);
        }
    }
    fn each_on_host(test: impl FnMut(&Device) -> ambidex::Result<()>) {
        each_where(|device| !is_gpu(device), test);
    }
    let denormals = [1e-45, -1e-40, f32::MIN_POSITIVE, 0.1, 3.0];
    let random = random_words(8, 1).into_iter().map(f32::from_bits);
    assert_exact!(
        each_on_host,
        arithmetic,
        FLOATS
            .into_iter()
            .chain(denormals)
            .chain(random)
            .collect::<Vec<_>>()
    );
}

#[test]
fn operands_are_evaluated_left_to_right() {
    #[portable]
    fn next(state: &mut u32) -> u32 {
        *state = *state * 3 + 1;
        *state
    }
    #[kernel]
    fn order(_: &Space, a: &u32, b: &u32, out: &mut [u32; 4]) {
        let mut state = *a;
        let pair = (next(&mut state), next(&mut state));
        let sum = state + next(&mut state) * 2;
        let both = *b > 1 && next(&mut state) % 2 == 1;
        let either = *b > 2 || next(&mut state) % 2 == 1;
        let mut cells = [0; 4];
        cells[(next(&mut state) % 4) as usize] = next(&mut state);
        *out = [
            pair.1 - pair.0 + sum,
            both as u32 + 2 * either as u32,
            cells[0] + 2 * cells[1] + 3 * cells[2],
            state,
        ];
    }
    assert_exact!(each, order, [0, 1, 2, 3, 4]);
}

#[test]
fn points_leave_loops_at_different_times() {
    #[kernel]
    fn wander(_: &Space, a: &u32, b: &u32, out: &mut [u32; 2]) {
        let mut total = 0;
        let found = 'rows: loop {
            for i in 0..*a {
                if i % 3 == *b % 4 {
                    continue;
                }
                total += i + 1;
                if total % 11 == 7 {
                    continue 'rows;
                }
                if total > 90 {
                    break 'rows i;
                }
                if total == *b {
                    out[0] = 999;
                    return;
                }
            }
            total += 13;
            if total > 60 + *b {
                break 100;
            }
        };
        *out = [found, total];
    }
    assert_exact!(each, wander, [0, 1, 2, 3, 5, 6, 9, 14, 20]);
}

#[test]
fn local_arrays_take_run_time_indices() {
    #[kernel]
    fn sort(_: &Space, a: &u32, b: &u32, out: &mut [u32; 9]) {
        let mut values = [0u32; 9];
        for i in 0..9 {
            let value = (*a + i as u32).wrapping_mul(*b | 1) % 17;
            let mut at = i;
            while at > 0 && values[at - 1] > value {
                values[at] = values[at - 1];
                at -= 1;
            }
            values[at] = value;
        }
        *out = values;
    }
    assert_exact!(each, sort, [0, 3, 8, 100, 12_345, 3_000_000_000]);
}

#[test]
fn value_arguments_arrive_whole() {
    const TABLE: [u32; 4] = [10, 20, 30, 40];
    #[kernel]
    fn values(
        s: &Space,
        flag: bool,
        out: &mut u64,
        pair: (u8, u64),
        maybe: Option<i32>,
        many: [u32; 100],
    ) {
        let picked = if flag { many[s.x * 11] } else { TABLE[s.x % 4] };
        *out = picked as u64 + pair.0 as u64 + pair.1 + maybe.unwrap_or(5) as u64;
    }
    let many = std::array::from_fn(|i| (i * i) as u32);
    each(|device| {
        for (flag, maybe) in [(true, None), (false, Some(70))] {
            let mut got = [0; 10];
            values::run(device, 10, flag, &mut got, (200, 1 << 40), maybe, many)?;
            assert_same(
                &got,
                &plain([10, 1, 1], |space, out| {
                    values(space, flag, out, (200, 1 << 40), maybe, many)
                }),
            );
        }
        Ok(())
    });
}

#[test]
fn a_counted_loop_takes_each_turn_once() {
    #[kernel]
    fn mix(space: &Space, words: &[u32], bytes: &[u8], out: &mut [u32; 3], start: i32, end: i32) {
        for k in 0..end as usize {
            out[0] = out[0].rotate_left(3) ^ words[space.x * 64 + k] ^ bytes[k] as u32;
        }
        for k in start..end {
            out[1] = out[1].rotate_left(3) ^ words[(k + 5) as usize];
        }
        for word in &words[space.x..2 * space.x] {
            if word % 23 == 0 {
                break;
            }
            out[2] = out[2].rotate_left(3) ^ word;
        }
    }
    let words = crate::random_words(64 * 40, 1);
    let bytes: Vec<u8> = words.iter().map(|word| (word >> 9) as u8).collect();
    for (start, end) in [
        (0, 0),
        (9, 3),
        (-5, 4),
        (-1, 15),
        (0, 16),
        (3, 23),
        (-5, 64),
    ] {
        let want = crate::plain([40, 1, 1], |space, out| {
            mix(space, &words, &bytes, out, start, end)
        });
        each(|device| {
            let mut got = vec![[0; 3]; 40];
            mix::run(device, 40, &words, &bytes, &mut got, start, end)?;
            assert_same(&got, &want);
            Ok(())
        });
    }
}
