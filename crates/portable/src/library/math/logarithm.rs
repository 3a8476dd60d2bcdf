//! Logarithms and the inverse hyperbolic functions.

use super::exact::{pinned, quotient};
use super::real::{Real, Word, flip_sign, two_to, within};
use crate::portable;

#[portable]
fn split_bits<F: Real>(bits: F::Bits) -> (F, F) {
    let offset = bits.minus(F::SQRT_HALF.bits());
    let fraction = F::SMALLEST_NORMAL.bits().minus(F::Bits::of(1));
    (
        F::from_top_bits(offset),
        F::with_bits((offset & fraction).plus(F::SQRT_HALF.bits())),
    )
}

/// The logarithm of what is not a positive, finite number.
#[portable]
fn special_logarithm<F: Real>(x: F) -> F {
    if x.magnitude().bits() == F::Bits::of(0) {
        -F::INFINITE
    } else if x.bits() == F::INFINITE.bits() {
        x
    } else {
        F::NOT_A_NUMBER
    }
}

/// Writes `x` as `2^e m` with `√½ <= m < √2`, and gives `(e, m)`. Where the logarithm of `x` is not
/// finite, it is `e`.
#[portable]
pub fn split<F: Real>(x: F) -> (F, F) {
    let (mut exponent, mut mantissa) = split_bits::<F>(x.bits());
    if !within(x, F::SMALLEST_NORMAL, F::INFINITE) {
        // Scales a subnormal up with no arithmetic on it, which would be slow or flushed.
        let one = F::of(1.0);
        let raised = F::with_bits(x.bits() | one.bits()) - one;
        (exponent, mantissa) = split_bits::<F>(
            raised
                .bits()
                .minus(one.bits().minus(F::SMALLEST_NORMAL.bits())),
        );
        if !within(x, F::with_bits(F::Bits::of(1)), F::INFINITE) {
            exponent = special_logarithm(x);
        }
    }
    (exponent, mantissa)
}

/// `ln(1 + f)`, where `1 + f` is a mantissa from `split`.
#[portable]
fn ln_near_one<F: Real>(f: F) -> F {
    F::ln_series(f).fma(f * f, f)
}

#[portable]
pub fn ln<F: Real>(x: F) -> F {
    let (exponent, mantissa) = split(x);
    exponent.fma(F::LN_2, ln_near_one(mantissa - F::of(1.0)))
}

#[portable]
pub fn log2<F: Real>(x: F) -> F {
    let (exponent, mantissa) = split(x);
    ln_near_one(mantissa - F::of(1.0)).fma(F::LOG2_E, exponent)
}

#[portable]
pub fn log10<F: Real>(x: F) -> F {
    let (exponent, mantissa) = split(x);
    // In two parts, so that a power of ten gives an integer.
    let [high, low] = F::LOG10_2_PARTS;
    let finite = if exponent.magnitude() < F::INFINITE {
        exponent
    } else {
        F::of(0.0)
    };
    exponent.fma(
        high,
        ln_near_one(mantissa - F::of(1.0)).fma(F::LOG10_E, finite * low),
    )
}

/// `ln(1 + x)`, or `ln 2x` for a huge `x` that is `doubled`.
#[portable]
fn ln_1p_doubled<F: Real>(x: F, doubled: bool) -> F {
    let one = F::of(1.0);
    let sum = x + one;
    let (mut exponent, mantissa) = split_bits::<F>(sum.bits());
    // The mantissa less one, without the rounding of the sum.
    let shrink = F::with_bits(mantissa.bits().minus(sum.bits()).plus(one.bits()));
    let mut f = x.fma(shrink, pinned(shrink - one));
    if !within(sum, F::SMALLEST_NORMAL, two_to(HUGE)) {
        f = mantissa - one;
        if !within(sum, F::SMALLEST_NORMAL, F::INFINITE) {
            exponent = special_logarithm(sum);
        } else if doubled {
            exponent = exponent + one;
        }
    }
    exponent.fma(F::LN_2, ln_near_one(f))
}

/// From this power of two on, adding one changes nothing. Its square does not overflow.
const HUGE: i32 = 60;

#[portable]
pub fn ln_1p<F: Real>(x: F) -> F {
    let result = ln_1p_doubled(x, false);
    if x.magnitude() < two_to(-HUGE) {
        x
    } else {
        result
    }
}

#[portable]
pub fn asinh<F: Real>(x: F) -> F {
    let one = F::of(1.0);
    let size = x.magnitude();
    let excess = size.fma(quotient(size, size.fma(size, one).root() + one), size);
    let huge = size >= two_to(HUGE);
    flip_sign(
        ln_1p_doubled(if huge { size } else { excess }, huge),
        x.bits(),
    )
}

#[portable]
pub fn acosh<F: Real>(x: F) -> F {
    let above = pinned(x - F::of(1.0));
    let excess = above + above.fma(above, above + above).root();
    let huge = x >= two_to(HUGE);
    let result = ln_1p_doubled(if huge { x } else { excess }, huge);
    if x < F::of(1.0) {
        F::NOT_A_NUMBER
    } else {
        result
    }
}

#[portable]
pub fn atanh<F: Real>(x: F) -> F {
    let one = F::of(1.0);
    let size = x.magnitude();
    let inside = ln_1p_doubled(quotient(size + size, pinned(one - size)), false) * F::of(0.5);
    let outside = if size.bits() == one.bits() {
        F::INFINITE
    } else {
        F::NOT_A_NUMBER
    };
    flip_sign(
        if size.bits() < one.bits() {
            inside
        } else {
            outside
        },
        x.bits(),
    )
}
