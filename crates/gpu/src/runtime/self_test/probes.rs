//! The expressions of the self-test, each as `wgsl/` would write it and as Rust computes it.
//!
//! `a` and `b` are the operands. `zero`, `one`, `infinity` and `hidden(x)` are constants that the
//! driver cannot see.

use crate::{Profile, forms::Form};
use std::f32::consts::LN_2;

type Formula = fn(f32, f32) -> f32;

#[derive(Clone, Copy)]
pub(super) struct Probe {
    /// What a driver loses by getting it wrong. `None` is a safe form, which it must get right.
    pub form: Option<Form>,
    pub operands: Operands,
    tolerance: Tolerance,
    pub wgsl: &'static str,
    pub rust: Formula,
}

#[derive(Clone, Copy)]
pub(super) enum Operands {
    /// Every pair of a few special numbers.
    Edges,
    /// Numbers whose products need rounding.
    Fractions,
    /// `a` covers the exponents of `f32`.
    Exponents,
    /// The high and low bits of integers that are near a tie when rounded, or of large `f64`s.
    Halves,
    /// `a` is below 2⁶³.
    Large,
}

#[derive(Clone, Copy)]
enum Tolerance {
    Exact,
    EitherZero,
    TwoUlp,
}

const EDGES: [f32; 9] = [
    0.0,
    -0.0,
    2.75,
    -1e-3,
    1e10,
    1e-30,
    f32::INFINITY,
    f32::NEG_INFINITY,
    f32::NAN,
];

impl Operands {
    pub fn pairs(self) -> Vec<[f32; 2]> {
        match self {
            Self::Edges => EDGES.iter().flat_map(|&a| EDGES.map(|b| [a, b])).collect(),
            Self::Fractions => (1..=128)
                .map(|n| [n as f32 / 7.0, 1.0 + n as f32 / 131.0])
                .collect(),
            Self::Exponents => (0..1024)
                .map(|n| n as f32 * 0.2479 - 125.9)
                .chain(EDGES)
                .map(|a| [a, 0.0])
                .collect(),
            Self::Halves => {
                let highs = [
                    0,
                    0x0100_0001,
                    0x4000_0040,
                    0x8000_0080,
                    0xc000_0081,
                    0x41d0_1234,
                    0xc2e5_4321,
                    0xfe00_0000,
                ];
                let lows = [0, 1, 0x401, 0x0020_0000, 0x8000_0081];
                highs
                    .into_iter()
                    .flat_map(|high| lows.map(|low| [high, low].map(f32::from_bits)))
                    .collect()
            }
            Self::Large => [0.75, -7.5, 3e9, 4_294_967_808.0, -1e15, 9e18]
                .map(|a| [a, 0.0])
                .into(),
        }
    }
}

impl Probe {
    pub fn accepts(&self, a: f32, b: f32, got: f32) -> bool {
        let want = (self.rust)(a, b);
        let steps = got.to_bits().abs_diff(want.to_bits());
        match self.tolerance {
            _ if want.is_nan() => got.is_nan(),
            _ if want.is_subnormal() && got == 0.0 => true,
            Tolerance::Exact => steps == 0,
            Tolerance::EitherZero => got == want,
            Tolerance::TwoUlp => steps <= 2,
        }
    }
}

/// A result of 64 bits is compared by its `digest`.
pub(super) const WIDE_FUNCTIONS: &str = "
fn wide(a: f32, b: f32) -> u64 { return (u64(bitcast<u32>(a)) << 32u) | u64(bitcast<u32>(b)); }
fn digest(x: u64) -> f32 { return f32(((u32(x) ^ (u32(x >> 32u) * 31u)) * 0x9e3779b9u) >> 9u); }";

fn wide(a: f32, b: f32) -> u64 {
    u64::from(a.to_bits()) << 32 | u64::from(b.to_bits())
}

fn digest(x: u64) -> f32 {
    ((x as u32 ^ ((x >> 32) as u32).wrapping_mul(31)).wrapping_mul(0x9e37_79b9) >> 9) as f32
}

/// As `select(2f, 3f, condition)`.
fn flag(condition: bool) -> f32 {
    if condition { 3.0 } else { 2.0 }
}

/// The digest of `round` on the `f64` with these halves, made at least 2.
fn rounded(a: f32, b: f32, round: fn(f64) -> f64) -> f32 {
    digest(round(f64::from_bits(wide(a, b) | 1 << 62)).to_bits())
}

/// A sum this large has no bits left for a fraction.
const M: f32 = 12_582_912.0;

/// The safe forms, and those that the profile may earn.
#[rustfmt::skip]
pub(super) fn for_profile(profile: &Profile) -> Vec<Probe> {
    use {Operands::*, Tolerance::*};
    let mut probes = Vec::new();
    let mut add = |form: Option<Form>, operands, tolerance, list: &[(&'static str, Formula)]| {
        if form.is_none_or(|form| profile.earned(form)) {
            for &(wgsl, rust) in list {
                probes.push(Probe { form, operands, tolerance, wgsl, rust });
            }
        }
    };
    add(None, Edges, EitherZero, &[
        ("pin_f32(a + 12582912f) - 12582912f", |a, _| (a + M) - M),
        ("pin_f32(a + b) - repin_f32(a)", |a, b| (a + b) - a),
        ("pin_f32(a * 1e30f) * 1e-30f", |a, _| a * 1e30 * 1e-30),
        ("select(2f, 3f, !((pin_f32(a) < pin_f32(b)) & is_number_f32(a) & is_number_f32(b)))",
            |a, b| flag(a.partial_cmp(&b).is_none_or(|order| order.is_ge()))),
        ("select(2f, 3f, is_number_f32(a * zero))", |a, _| flag(a.is_finite())),
    ]);
    add(Some(Form::Integers), Halves, Exact, &[
        ("f32(((bitcast<u32>(a) * 6u + 3u) & 3u) * 8u)", |a, _| {
            ((a.to_bits().wrapping_mul(6).wrapping_add(3) & 3) * 8) as f32
        }),
        ("f32((bitcast<i32>(bitcast<u32>(a) << 24u) >> 24u) >> 8u)", |a, _| {
            (i32::from(a.to_bits() as i8) >> 8) as f32
        }),
    ]);
    add(Some(Form::Arithmetic), Edges, Exact, &[
        ("((a + 12582912f) * one + b) * one - 12582912f", |a, b| ((a + M) + b) - M),
        ("-pin_f32((a - b) * one - a)", |a, b| -((a - b) - a)),
        // `wgsl/order.rs` hides nothing in these.
        ("((a * 2f + hidden(12582912f)) + b * 4f) - hidden(12582912f) * one",
            |a, b| ((a * 2.0 + M) + b * 4.0) - M),
        ("(a * b) * 1e30f", |a, b| a * b * 1e30),
        ("((a * hidden(1e30f)) * b) * hidden(1e20f)", |a, b| a * 1e30 * b * 1e20),
    ]);
    add(Some(Form::Comparisons), Edges, Exact, &[
        ("select(2f, 3f, !(abs(a + b) <= infinity))", |a, b| flag((a + b).is_nan())),
        ("select(2f, 3f, (a < b) | (b <= a))", |a, b| flag(a.partial_cmp(&b).is_some())),
        ("select(2f, 3f, !(a == b) & !(a < one))", |a, b| flag(a != b && (a.is_nan() || a >= 1.0))),
        ("select(2f, 3f, zero <= a * a)", |a, _| flag(!a.is_nan())),
        ("select(b, a, a < b * one)", |a, b| if a < b { a } else { b }),
        ("select(2f, 3f, (bitcast<u32>(a + b) & 0x7fffffffu) < 0x7f800000u)",
            |a, b| flag((a + b).is_finite())),
    ]);
    add(Some(Form::MinMax), Edges, EitherZero, &[
        ("min(a, b)", f32::min),
        ("max(a, b)", f32::max),
        ("min(1f, max(0f, a))", |a, _| if a > 0.0 { a.min(1.0) } else { 0.0 }),
        ("min(a, 2f) + max(-1f, b)", |a, b| a.min(2.0) + b.max(-1.0)),
    ]);
    add(Some(Form::MinMax), Edges, Exact, &[("max(a, 0f)", |a, _| if a > 0.0 { a } else { 0.0 })]);
    add(Some(Form::Precise), Exponents, TwoUlp, &[("exp2(a)", |a, _| f64::from(a).exp2() as f32)]);
    add(Some(Form::Precise), Fractions, EitherZero, &[
        ("fma(a, b, -pin_f32(a * b))", |a, b| a.mul_add(b, -(a * b))),
        ("fma(a, -0.6931472f, pin_f32(a * 0.6931472f))", |a, _| a.mul_add(-LN_2, a * LN_2)),
    ]);
    add(Some(Form::UnsignedCasts), Halves, Exact, &[
        ("f32(bitcast<u32>(a))", |a, _| a.to_bits() as f32),
    ]);
    add(Some(Form::WideCasts), Halves, Exact, &[
        ("f32(wide(a, b))", |a, b| wide(a, b) as f32),
        ("f32(bitcast<i64>(wide(a, b)))", |a, b| wide(a, b) as i64 as f32),
    ]);
    add(Some(Form::WideCasts), Large, Exact, &[
        ("digest(bitcast<u64>(i64(a)) + u64(abs(a) * 2f))", |a, _| {
            digest((a as i64 as u64).wrapping_add((a.abs() * 2.0) as u64))
        }),
    ]);
    add(Some(Form::RoundingF64), Halves, Exact, &[
        ("digest(bitcast<u64>(floor(bitcast<f64>(wide(a, b) | (1lu << 62u)))))",
            |a, b| rounded(a, b, f64::floor)),
        ("digest(bitcast<u64>(round(bitcast<f64>(wide(a, b) | (1lu << 62u)))))", |a, b| {
            rounded(a, b, f64::round_ties_even)
        }),
    ]);
    // There are as many trials as invocations, so each reports.
    add(Some(Form::Subgroups), Fractions, Exact, &[
        ("select(2f, 3f, in_order)", |_, _| flag(true)),
    ]);
    if profile.has_f64() {
        // (1 + 2⁻⁴⁰)² - 1 keeps its last term only if the product is not rounded.
        add(Some(Form::Precise), Large, Exact, &[
            ("digest(bitcast<u64>(fma(f64(one) + 0x1p-40, f64(one) + 0x1p-40, f64(b) - 1lf)))",
                |_, _| digest((2f64.powi(-39) + 2f64.powi(-80)).to_bits())),
        ]);
        add(Some(Form::WideCasts), Halves, Exact, &[
            ("digest(bitcast<u64>(f64(wide(a, b))))", |a, b| digest((wide(a, b) as f64).to_bits())),
        ]);
    }
    probes
}
