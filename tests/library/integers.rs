use ambidex::prelude::*;

use crate::agreement::triples;

macro_rules! edges {
    ($t:ident) => {{
        let root = $t::MAX.isqrt();
        let mut values = vec![
            $t::MAX,
            $t::MAX - 1,
            $t::MAX / 2 + 1,
            $t::MIN,
            $t::MIN + 1,
            root,
            root + 1,
            root * root,
        ];
        values.extend(
            [
                0,
                1,
                2,
                3,
                7,
                10,
                33,
                100,
                -1,
                -2,
                -7,
                0x1234_5678_9abc_def1,
            ]
            .map(|x: i64| x as $t),
        );
        triples(&values)
    }};
}

macro_rules! integer {
    ($name:ident, $t:ident, |$a:ident, $b:ident| { $($particular:expr;)* }) => {
        agree!($name, Bits, 8, edges!($t), |[$a, $b, c]: [$t; 3]| {
            ($a.wrapping_add($b), ($a.wrapping_sub($b), $a.wrapping_mul($b)));
            ($a.overflowing_add($b), ($a.overflowing_sub($b), $a.overflowing_mul($b)));
            ($a.checked_add($b), ($a.checked_sub($b), $a.checked_mul($b)));
            ($a.saturating_add($b), ($a.saturating_sub($b), $a.saturating_mul($b)));
            ($a.wrapping_neg(), ($a.overflowing_neg(), $a.checked_neg()));
            [
                $a.checked_div($b),
                $a.checked_rem($b),
                $a.checked_div_euclid($b),
                $a.checked_rem_euclid($b),
            ];
            [
                $a.wrapping_div($b),
                $a.wrapping_rem($b),
                $a.wrapping_div_euclid($b),
                $a.wrapping_rem_euclid($b),
            ];
            ($a.saturating_div($b), ($a.overflowing_div($b), $a.overflowing_rem($b)));
            $a.div_euclid($b);
            $a.rem_euclid($b);
            [
                $a.wrapping_shl($b as u32),
                $a.wrapping_shr($b as u32),
                $a.rotate_left($b as u32),
                $a.rotate_right($b as u32),
            ];
            (
                [$a.checked_shl($b as u32), $a.checked_shr($b as u32)],
                [$a.overflowing_shl($b as u32), $a.overflowing_shr($b as u32)],
            );
            [$a.unbounded_shl($b as u32), $a.unbounded_shr($b as u32)];
            [
                $a.count_ones(),
                $a.count_zeros(),
                $a.leading_zeros(),
                $a.trailing_zeros(),
                $a.leading_ones(),
                $a.trailing_ones(),
            ];
            [
                $a.swap_bytes(),
                $a.reverse_bits(),
                $a.to_be(),
                $a.to_le(),
                $t::from_be($a),
                $t::from_le($a),
            ];
            $a.to_le_bytes();
            $a.to_be_bytes();
            [
                $t::from_le_bytes($a.to_be_bytes()),
                $t::from_be_bytes($a.to_ne_bytes()),
                $t::from_ne_bytes($a.to_le_bytes()),
            ];
            $a.pow($b as u32 % 70);
            (
                ($a.wrapping_pow($b as u32), $a.saturating_pow($b as u32)),
                ($a.checked_pow($b as u32), $a.overflowing_pow($b as u32)),
            );
            $a.ilog2();
            $a.ilog10();
            $a.ilog($b);
            [$a.checked_ilog2(), $a.checked_ilog10(), $a.checked_ilog($b)];
            $a.isqrt();
            ([$a.min($b), $a.max($b), $a.midpoint($b)], ($a.abs_diff($b), $a.cmp(&$b)));
            $a.clamp($b, c);
            [
                u8::try_from($a).ok().map(u32::from),
                u16::try_from($a).ok().map(u32::from),
                u32::try_from($a).ok(),
            ];
            [
                i8::try_from($a).ok().map(i32::from),
                i16::try_from($a).ok().map(i32::from),
                i32::try_from($a).ok(),
            ];
            (
                (u64::try_from($a).ok(), i64::try_from($a).ok()),
                (usize::try_from($a).ok(), isize::try_from($a).ok()),
            );
            ($t::from($a < $b), $t::default());
            $($particular;)*
        });
    };
}

macro_rules! signed_and_unsigned {
    ($signed_name:ident, $signed:ident, $unsigned_name:ident, $unsigned:ident) => {
        integer!($signed_name, $signed, |a, b| {
            a.abs();
            (
                (a.wrapping_abs(), a.saturating_abs()),
                (a.checked_abs(), a.overflowing_abs()),
            );
            (
                (a.unsigned_abs(), a.cast_unsigned()),
                (
                    [a.signum(), a.saturating_neg()],
                    [a.is_positive(), a.is_negative()],
                ),
            );
            (
                a.wrapping_add_unsigned(b as $unsigned),
                (
                    a.checked_add_unsigned(b as $unsigned),
                    a.saturating_add_unsigned(b as $unsigned),
                ),
            );
            (
                a.wrapping_sub_unsigned(b as $unsigned),
                (
                    a.checked_sub_unsigned(b as $unsigned),
                    a.saturating_sub_unsigned(b as $unsigned),
                ),
            );
            a.checked_isqrt();
        });
        integer!($unsigned_name, $unsigned, |a, b| {
            a.div_ceil(b);
            a.next_multiple_of(b);
            a.next_power_of_two();
            (
                [a.is_power_of_two(), a.is_multiple_of(b)],
                [a.checked_next_power_of_two(), a.checked_next_multiple_of(b)],
            );
            (
                a.wrapping_add_signed(b as $signed),
                (
                    a.checked_add_signed(b as $signed),
                    a.saturating_add_signed(b as $signed),
                ),
            );
            (
                a.wrapping_sub_signed(b as $signed),
                (
                    a.checked_sub_signed(b as $signed),
                    a.saturating_sub_signed(b as $signed),
                ),
            );
            (
                a.cast_signed(),
                (a.carrying_add(b, a < b), a.borrowing_sub(b, a % 2 == 1)),
            );
            a.carrying_mul(b, a);
        });
    };
}

signed_and_unsigned!(of_i8, i8, of_u8, u8);
signed_and_unsigned!(of_i16, i16, of_u16, u16);
signed_and_unsigned!(of_i32, i32, of_u32, u32);
signed_and_unsigned!(of_i64, i64, of_u64, u64);

// These share their code with the 64-bit types.
agree!(
    pointer_sized,
    Bits,
    8,
    edges!(usize),
    |[a, b, _]: [usize; 3]| {
        (
            a.saturating_sub(b),
            (a.checked_add_signed(b as isize), a.leading_zeros()),
        );
        (
            (a as isize).unsigned_abs(),
            (a as isize).rem_euclid(b as isize),
        );
        usize::div_ceil(a, b);
    }
);

agree!(widening, Bits, 8, edges!(i64), |[a, _, _]: [i64; 3]| {
    [
        u64::from(a as u8),
        u64::from(a as u16),
        u64::from(a as u32),
        (a as u32).into(),
    ];
    [
        i64::from(a as i8),
        i64::from(a as u16),
        i64::from(a as i32),
        i64::from(a as u32),
    ];
    (
        usize::from(a as u16),
        (isize::from(a as i16), i16::from(a as u8)),
    );
    [
        f32::from(a as i16),
        f32::from(a as u8),
        (a as u16).into(),
        f32::from(a < 0),
    ];
    {
        let narrow: Result<u8, _> = a.try_into();
        narrow.unwrap_or(9)
    };
});

#[kernel]
fn overflowing(_: &Space, out: &mut [i32; 3], least: i32, large: u32) {
    *out = [
        least.abs(),
        (large as i32).pow(3),
        large.next_power_of_two() as i32,
    ];
}

#[test]
fn overflow_wraps_as_in_a_release_build() {
    crate::common::each_compiled(|device| {
        let mut out = [[0; 3]];
        overflowing::run(device, 1, &mut out, i32::MIN, 3_000_000_001)?;
        assert_eq!(
            out,
            [[i32::MIN, (3_000_000_001u32 as i32).wrapping_pow(3), 0]]
        );
        Ok(())
    });
}
