//! Powers and roots.

use super::exact::{cancelling_fma, nearest, pinned, product, sum_of_product};
use super::exponential::{exp2_limit, scale};
use super::logarithm::split;
use super::real::{Real, Word, flip_sign, is_nan, two_to, within};
use crate::portable;

/// `log2 x` as a sum of two floats. `powf` multiplies its error by up to the largest exponent.
#[portable]
fn long_log2<F: Real>(exponent: F, mantissa: F) -> (F, F) {
    // The logarithm of m is an odd series in s = (m - 1) / (m + 1).
    let one = F::of(1.0);
    let f = pinned(mantissa - one);
    let reciprocal = one / (mantissa + one);
    let s = pinned(f * reciprocal);
    let s_low = cancelling_fma(-s, f, pinned(s.fma(F::of(-2.0), f))) * reciprocal;

    let [first, first_low] = F::TWO_LOG2_E_PARTS;
    let (mut high, mut low) = sum_of_product(s, first, exponent);
    let (square, square_low) = product(s, s);
    let (cube, cube_low) = product(square, s);
    let mut slope = square.fma(first, first);
    if F::WIDTH == 64 {
        // Larger exponents need the second term to be exact too.
        let (sum, sum_low) = sum_of_product(cube, F::THIRD_OF_TWO_LOG2_E, high);
        high = sum;
        low = square_low
            .fma(s, cube_low)
            .fma(F::THIRD_OF_TWO_LOG2_E, low + sum_low);
        slope = slope.fma(square, first);
    }
    low = cube.fma(
        F::powf_series(square),
        s_low.fma(slope, s.fma(first_low, low)),
    );
    let sum = pinned(high + low);
    (sum, pinned(high - sum) + low)
}

#[portable]
pub fn powf<F: Real>(x: F, y: F) -> F {
    let (exponent, mantissa) = split(x.magnitude());
    let (high, low) = long_log2(exponent, mantissa);
    let (k, biased) = nearest(y, high, 2 * F::BIAS);
    let r = y.fma(low, cancelling_fma(y, high, -pinned(k)));
    let power = scale(F::exp2_series(r).fma(r, F::of(1.0)), biased);
    with_special_powers(x, y, power, within(k.magnitude(), F::of(0.0), exp2_limit()))
}

/// `x^y`, given `|x|^y`. That is ignored unless `in_range`, which an argument that is not finite
/// never is.
#[portable]
pub fn with_special_powers<F: Real>(x: F, y: F, mut power: F, in_range: bool) -> F {
    if !(in_range & (x.bits() < F::SIGN)) {
        let zero = F::of(0.0);
        let one = F::of(1.0);
        let size = x.magnitude();
        if !in_range {
            power = if (size.bits() > one.bits()) == (y.bits() < F::SIGN) {
                F::INFINITE
            } else {
                zero
            };
        }
        let half = y * F::of(0.5);
        let whole = y.whole_part().bits() == y.bits();
        if whole & (half.whole_part() != half) {
            power = flip_sign(power, x.bits());
        }
        // Negated on the bits, as a driver's own negation may flush a subnormal.
        let negated = flip_sign(x, F::SIGN);
        let negative = within(negated, F::with_bits(F::Bits::of(1)), F::INFINITE);
        if is_nan(x) | is_nan(y) | (negative & !whole) {
            power = F::NOT_A_NUMBER;
        }
        let unit = (size.bits() == one.bits()) & (y.magnitude().bits() == F::INFINITE.bits());
        if unit | (x.bits() == one.bits()) | (y.magnitude().bits() == zero.bits()) {
            power = one;
        }
    }
    power
}

/// Multiplies in the order that std does, and so gives its bits, but for MSVC, where std calls
/// `pow`.
#[portable]
pub fn powi<F: Real>(x: F, n: i32) -> F {
    let mut square = x;
    let mut rest = n.unsigned_abs();
    let mut power = if rest & 1 == 1 { x } else { F::of(1.0) };
    while rest > 1 {
        square = square * square;
        rest >>= 1;
        if rest & 1 == 1 {
            power = power * square;
        }
    }
    if n < 0 { F::of(1.0) / power } else { power }
}

#[portable]
pub fn cbrt<F: Real>(x: F) -> F {
    let one = F::of(1.0);
    let third = F::of(1.0) / F::of(3.0);
    let (exponent, mantissa) = split(x.magnitude());
    let (thirds, biased) = nearest(exponent, third, F::BIAS);
    // The root of what is left, m 2^rest with rest in -1..=1. Newton's steps on its reciprocal need
    // no division.
    let rest = pinned(thirds).fma(F::of(-3.0), exponent);
    let reduced = mantissa * rest.fma(F::of(0.25), F::of(0.75)).fma(rest, one);
    let root_of_rest = rest
        .fma(F::of(0.026_810_788), F::of(-0.233_110_26))
        .fma(rest, one);
    let mut inverse = F::cbrt_series(mantissa - one) * root_of_rest;
    if F::WIDTH == 64 {
        inverse = (inverse * inverse)
            .fma(-reduced * inverse, one)
            .fma(inverse * third, inverse);
    }
    let slope = inverse * inverse;
    let estimate = pinned(reduced * slope);
    let root = (estimate * estimate)
        .fma(-estimate, reduced)
        .fma(slope * third, estimate);
    let scaled = flip_sign(root * F::with_bits(biased << F::FRACTION), x.bits());
    // Not plainly `x`: where `abs` has flushed a subnormal to zero, so must the result be.
    if within(exponent.magnitude(), F::of(0.0), F::INFINITE) {
        scaled
    } else {
        flip_sign(x.magnitude(), x.bits())
    }
}

#[portable]
pub fn hypot<F: Real>(x: F, y: F) -> F {
    let mut square = x.fma(x, y * y);
    let mut unscale = F::of(1.0);
    let safe = two_to::<F>(2 * F::FRACTION as i32 - F::BIAS as i32);
    if !within(square, safe, F::INFINITE) {
        let shift = F::BIAS as i32 * 3 / 4;
        let up = two_to::<F>(shift);
        let down = two_to::<F>(-shift);
        let (factor, inverse) = if square < safe {
            (up, down)
        } else {
            (down, up)
        };
        let a = pinned(x * factor);
        let b = pinned(y * factor);
        let infinite = (x.magnitude().bits() == F::INFINITE.bits())
            | (y.magnitude().bits() == F::INFINITE.bits());
        square = if infinite {
            F::INFINITE
        } else {
            a.fma(a, b * b)
        };
        unscale = inverse;
    }
    square.root() * unscale
}
