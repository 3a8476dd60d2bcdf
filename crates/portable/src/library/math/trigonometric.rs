//! Sine, cosine and tangent.

use super::exact::{nearest, quotient, take_off};
use super::real::{Real, Word, by_width, flip_sign, two_to};
use crate::library::intrinsics::{on_gpu, precise_gpu};
use crate::portable;

/// Writes `|x|` as `k π/2 + r`. Gives `r`, and `k` in the two low bits of a word.
#[portable]
fn reduce<F: Real>(x: F) -> (F, F::Bits) {
    let size = x.magnitude();
    let (k, mut quadrant) = nearest(size, F::FRAC_2_PI, 0);
    let (mut r, limit) = if on_gpu() && !precise_gpu() {
        let [a, b, c, d, e] = F::HALF_PI_SHORT_PARTS;
        let coarse = take_off(take_off(k.fma(-a, size), k, b), k, c);
        (
            take_off(take_off(coarse, k, d), k, e),
            by_width::<F>(25e3, 1e8),
        )
    } else {
        let [a, b, c] = F::HALF_PI_PARTS;
        (
            take_off(take_off(k.fma(-a, size), k, b), k, c),
            by_width::<F>(15e4, 1e12),
        )
    };
    if size >= limit {
        (r, quadrant) = reduce_huge(size);
    }
    (r, quadrant)
}

/// The word that starts `shift` bits into `high`.
#[portable]
fn funnel<F: Real>(high: F::Bits, low: F::Bits, shift: u32) -> F::Bits {
    high << shift | low >> 1 >> (shift ^ (F::WIDTH - 1))
}

/// Payne and Hanek's reduction: multiplies the mantissa by just those bits of `1/2π` that give a
/// fraction of a cycle.
#[portable]
fn reduce_huge<F: Real>(size: F) -> (F, F::Bits) {
    let zero = F::Bits::of(0);
    let one = F::Bits::of(1);
    let implicit = F::SMALLEST_NORMAL.bits();
    let mantissa = size.bits() & implicit.minus(one) | implicit;
    let start = (size.bits() >> F::FRACTION)
        .low()
        .wrapping_sub(F::BIAS + F::FRACTION - F::WIDTH);
    // The minimum changes nothing, but lets the compiler drop the table's bounds checks.
    let word = (start / F::WIDTH).min((F::BIAS + 1 + F::WIDTH - F::FRACTION) / F::WIDTH);
    let shift = start % F::WIDTH;
    let a = F::cycles_per_radian(word);
    let b = F::cycles_per_radian(word + 1);
    let c = F::cycles_per_radian(word + 2);
    let d = F::cycles_per_radian(word + 3);
    let first = funnel::<F>(a, b, shift);
    let second = funnel::<F>(b, c, shift);
    let third = funnel::<F>(c, d, shift);

    let carried = mantissa.times_high(third);
    let low = mantissa.times(second).plus(carried);
    let high = mantissa
        .times(first)
        .plus(mantissa.times_high(second))
        .plus(if low < carried { one } else { zero });

    // Below the two bits of the quadrant lies a signed fraction of it. No float comes so near to a
    // multiple of π/2 that its first word is zero.
    let quadrant = high.plus(F::SIGN >> 2) >> (F::WIDTH - 2);
    let sign = zero.minus(high << 2 >> (F::WIDTH - 1));
    let high = funnel::<F>(high, low, 2) ^ sign;
    let low = low << 2 ^ sign;
    let zeros = high.zeros_above() % F::WIDTH;
    let radians = F::from_integer(funnel::<F>(high, low, zeros).times_high(F::QUARTER_PI) >> 1);
    let r = flip_sign(
        radians * two_to((2 - F::WIDTH as i32).wrapping_sub(zeros as i32)),
        sign,
    );
    (
        if size.bits() < F::INFINITE.bits() {
            r
        } else {
            F::NOT_A_NUMBER
        },
        quadrant,
    )
}

#[portable]
fn is_odd<F: Real>(quadrant: F::Bits) -> bool {
    quadrant & F::Bits::of(1) != F::Bits::of(0)
}

#[portable]
pub fn sin_cos<F: Real>(x: F) -> (F, F) {
    let (r, quadrant) = reduce(x);
    let square = r * r;
    let sin = F::sin_series(square).fma(square * r, r);
    let cos = F::cos_series(square).fma(square, F::of(1.0));
    let (sin, cos) = if is_odd::<F>(quadrant) {
        (cos, sin)
    } else {
        (sin, cos)
    };
    let sign = quadrant << (F::WIDTH - 2);
    (
        flip_sign(sin, sign ^ x.bits()),
        flip_sign(cos, sign.plus(F::SIGN >> 1)),
    )
}

#[portable]
pub fn tan<F: Real>(x: F) -> F {
    let (r, quadrant) = reduce(x);
    let square = r * r;
    let tan = F::tan_series(square).fma(square * r, r);
    let turned = quotient(F::of(-1.0), tan);
    flip_sign(if is_odd::<F>(quadrant) { turned } else { tan }, x.bits())
}
