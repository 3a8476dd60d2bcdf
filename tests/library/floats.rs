use std::num::FpCategory;

use ambidex::half::f16;
use ambidex::{Feature, Float, prelude::*};

use crate::{agreement::triples, common};

macro_rules! edges {
    ($t:ident, $($more:expr),*) => {{
        let whole = 1.0 / $t::EPSILON;
        let sizes = [
            0.0, (0.5 as $t).next_down(), 0.5, 1.0, 1.5, 2.5, 7.3, whole - 0.5, whole + 1.0,
            $t::INFINITY, $($more), *
        ];
        triples(&[&sizes[..], &sizes.map(|x| -x), &[$t::NAN]].concat())
    }};
}

macro_rules! float {
    ($exact:ident, $bitwise:ident, $rounded:ident, $powers:ident, $t:ident) => {
        agree!(
            $exact,
            Bits,
            8,
            edges!($t, $t::MAX, $t::MIN_POSITIVE),
            |[a, b, c]: [$t; 3]| {
                [
                    a.floor(),
                    a.ceil(),
                    a.trunc(),
                    a.round(),
                    a.round_ties_even(),
                ];
                [a.abs(), a.signum()];
                a.partial_cmp(&b);
                // Either zero is a right answer for two zeros.
                [a.min(b), a.max(b)].map(|x| if x == 0.0 { 0.0 } else { x });
                a.clamp(b, c);
            }
        );

        agree!(
            $bitwise,
            Bits,
            8,
            edges!($t, $t::MAX, $t::MIN_POSITIVE, $t::from_bits(1)),
            |[a, b, _]: [$t; 3]| {
                [
                    a.copysign(b).to_bits(),
                    a.next_up().to_bits(),
                    a.next_down().to_bits(),
                ];
                [
                    a.is_nan(),
                    a.is_infinite(),
                    a.is_finite(),
                    a.is_normal(),
                    a.is_subnormal(),
                ];
                [a.is_sign_positive(), a.is_sign_negative()];
                a.total_cmp(&b);
                match a.classify() {
                    FpCategory::Nan => 0,
                    FpCategory::Infinite => 1,
                    FpCategory::Zero => 2,
                    FpCategory::Subnormal => 3,
                    FpCategory::Normal => 4,
                };
                a.to_be_bytes();
                [
                    $t::from_le_bytes(a.to_ne_bytes()),
                    $t::from_be_bytes(a.to_be_bytes()),
                    $t::from_ne_bytes(a.to_le_bytes()),
                ];
            }
        );

        agree!(
            $rounded,
            Rounded,
            4,
            edges!($t, 1e-3),
            |[a, b, _]: [$t; 3]| {
                [a.fract(), a.recip(), a.to_degrees(), a.to_radians()];
                [a.sqrt(), a.midpoint(b), a.mul_add(b, 0.25)];
                [a % b, a.rem_euclid(b)];
                (a + 0.01).div_euclid(b.abs().min(3.3));
            }
        );

        agree!(
            $powers,
            WHOLE_POWERS,
            4,
            edges!($t, 1e-3),
            |[a, b, _]: [$t; 3]| {
                [
                    a.powi(2),
                    a.powi(-3),
                    a.powi(0),
                    a.powi((b as i32).clamp(-4, 4)),
                ];
            }
        );
    };
}

float!(exact_f32, bitwise_f32, rounded_f32, powers_f32, f32);
float!(exact_f64, bitwise_f64, rounded_f64, powers_f64, f64);

record!(f16 => |x, sink| sink.word(if x.is_nan() { 0x7e00 } else { x.to_bits() as u64 }));

fn every_half() -> Vec<f16> {
    (0..=u16::MAX)
        .step_by(7)
        .chain([0x3ff, 0x400, 0x7bff, 0x7c00, 0x8000, 0xfc00])
        .map(f16::from_bits)
        .collect()
}

/// Each half, the midpoint after it, and the neighbours of that midpoint.
fn roundings() -> Vec<f32> {
    let midpoint = |x: f16| {
        x.to_f32()
            .midpoint(f16::from_bits(x.to_bits().wrapping_add(1)).to_f32())
    };
    let near = every_half()
        .into_iter()
        .step_by(3)
        .map(|x| (x.to_f32(), midpoint(x)));
    let near = near.flat_map(|(x, middle)| [x, middle.next_down(), middle, middle.next_up()]);
    near.chain([65519.99, 65520.0, 1e9, f32::MAX, 1e-30, -1e-40])
        .collect()
}

agree!(from_half, Bits, 6, every_half(), |a: f16| {
    [a.to_f32(), f32::from(a), a.into()];
    [
        a.is_nan(),
        a.is_infinite(),
        a.is_finite(),
        a.is_normal(),
        a.is_sign_positive(),
        a.is_sign_negative(),
    ];
});

agree!(to_half, Bits, 1, roundings(), |a: f32| {
    f16::from_f32(a);
});

/// On x86 without F16C, `half` rounds an `f64` by its high word alone, and so gets near-ties wrong.
fn double_roundings() -> Vec<f32> {
    roundings()
        .into_iter()
        .filter(|&a| f16::from_f64(a.into()).to_bits() == f16::from_f32(a).to_bits())
        .collect()
}

agree!(half_and_double, Bits, 2, double_roundings(), |a: f32| {
    (f16::from_f64(a as f64), f16::from_f32(a).to_f64());
});

fn half_edges() -> Vec<[f16; 3]> {
    triples(
        &[
            0.0,
            -0.0,
            1.0,
            -2.5,
            0.1,
            6e-8,
            3e-5,
            65504.0,
            f32::INFINITY,
            f32::NAN,
        ]
        .map(f16::from_f32),
    )
}

agree!(
    half_arithmetic,
    Bits,
    6,
    half_edges(),
    |[a, b, c]: [f16; 3]| {
        [a + b, a - b, a * b, a / b, a % b, -a];
        {
            let mut x = a;
            x += b;
            x *= c;
            x -= a;
            x /= b;
            x
        };
        [a == b, a != b, a < b, a <= b, a > b, a >= b];
        [
            a.min(b),
            a.max(b),
            a.copysign(b),
            a.signum(),
            f16::from_bits(a.to_bits()),
            f16::ONE,
        ];
        a.clamp(b, c);
        (a.partial_cmp(&b), a.total_cmp(&b));
        [
            f16::from(a.to_bits() as u8),
            f16::from(b.to_bits() as i8),
            f16::default(),
        ];
    }
);

// On AArch64, `half` rounds each partial sum, and starts a product at zero.
#[cfg(not(target_arch = "aarch64"))]
agree!(half_totals, Bits, 2, half_edges(), |all: [f16; 3]| {
    [all.into_iter().sum::<f16>(), all.into_iter().product()];
});

#[test]
fn a_half_that_all_points_share() {
    #[kernel]
    fn scale(_: &Space, x: &f16, out: &mut f16, factor: f16) {
        *out = *x * (factor + factor);
    }
    let x = [1.5, -0.1, 3e4].map(f16::from_f32);
    let factor = f16::from_f32(1.3);
    crate::common::each(|device| {
        let mut out = [f16::ZERO; 3];
        scale::run(device, 3, &x, &mut out, factor)?;
        assert_eq!(out, x.map(|x| x * (factor + factor)));
        Ok(())
    });
}

#[kernel]
fn half_collectives(space: &Space, x: &f16, out: &mut [f16; 4]) {
    *out = [
        space.tile_sum(*x),
        space.tile_min(*x),
        space.tile_max(*x),
        space.tile_exclusive_sum(*x),
    ];
}

#[test]
fn tiles_combine_halves() {
    common::each(|device| {
        let mut out = [[f16::ZERO; 4]; 3];
        half_collectives::run(
            device,
            Grid::new(3).tile(3),
            &[1.5, -2.0, 4.0].map(f16::from_f32),
            &mut out,
        )?;
        assert_eq!(
            out,
            [0.0, 1.5, -0.5].map(|before| [3.5, -2.0, 4.0, before].map(f16::from_f32))
        );
        Ok(())
    });
}

#[kernel]
fn logistic<T: Float>(_: &Space, x: &T, y: &mut T) {
    *y = (T::ONE + (-*x).exp()).recip().max(T::EPSILON) * T::from_f32(2.0);
}

#[test]
fn a_generic_kernel_has_the_float_methods() {
    common::each(|device| {
        let mut single = [0.0f32; 2];
        logistic::run(device, 2, &[0.0, -1e3], &mut single)?;
        assert_eq!(single, [1.0, 2.0 * f32::EPSILON]);
        if device.supports(Feature::F64) {
            let mut double = [0.0f64; 2];
            logistic::run(device, 2, &[0.0, -1e3], &mut double)?;
            assert_eq!(double, [1.0, 2.0 * f64::EPSILON]);
        }
        Ok(())
    });
}
