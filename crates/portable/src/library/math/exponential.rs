//! Exponentials and the hyperbolic functions.

use super::exact::{nearest, pinned, quotient, take_off};
use super::real::{Real, Word, at_least, at_most, by_width, flip_sign, two_to};
use crate::library::intrinsics::{approx_exp2, precise_gpu, transmute};
use crate::portable;

/// Writes `x` as `k ln 2 + r`. Gives `r`, and `k + bias` in the low bits of a word.
#[portable]
fn reduce<F: Real>(x: F, bias: u32) -> (F, F::Bits) {
    let (k, biased) = nearest(x, F::LOG2_E, bias);
    let [high, low] = F::LN_2_PARTS;
    (take_off(k.fma(-high, x), k, low), biased)
}

/// `x * 2^k`, given `k + 2 * BIAS` in the low bits of a word. Two factors reach from the subnormals
/// to overflow.
#[portable]
pub fn scale<F: Real>(x: F, biased: F::Bits) -> F {
    let first = biased >> 1 << F::FRACTION;
    pinned(x * F::with_bits(first)) * F::with_bits((biased << F::FRACTION).minus(first))
}

/// The hardware's power of two, corrected for the rounding of its exponent.
#[portable]
fn hardware_exp(x: f32) -> f32 {
    use std::f32::consts::{LN_2, LOG2_E};
    const REST_OF_LN_2: f32 = (std::f64::consts::LN_2 - LN_2 as f64) as f32;
    let exponent = pinned(x * LOG2_E);
    let power = approx_exp2(exponent);
    let rest = take_off(exponent.mul_add(-LN_2, x), exponent, REST_OF_LN_2);
    // The rest of an infinite exponent is NaN. Neither that nor an infinite power may spoil the
    // sum.
    power.min(f32::MAX).mul_add(rest.max(-1.0), power)
}

#[portable]
pub fn exp<F: Real>(x: F) -> F {
    if precise_gpu() && F::WIDTH == 32 {
        return transmute(hardware_exp(transmute(x)));
    }
    let limit = by_width::<F>(105.0, 750.0);
    let (r, biased) = reduce(at_least(at_most(x, limit), -limit), 2 * F::BIAS);
    scale(F::exp_series(r).fma(r, F::of(1.0)), biased)
}

/// Powers of two beyond this exponent are zero or infinite.
#[portable]
pub fn exp2_limit<F: Real>() -> F {
    by_width(152.0, 1080.0)
}

#[portable]
pub fn exp2<F: Real>(x: F) -> F {
    if precise_gpu() && F::WIDTH == 32 {
        return transmute(approx_exp2(transmute(x)));
    }
    let x = at_least(at_most(x, exp2_limit()), -exp2_limit::<F>());
    let (k, biased) = nearest(x, F::of(1.0), 2 * F::BIAS);
    let r = x - pinned(k);
    scale(F::exp2_series(r).fma(r, F::of(1.0)), biased)
}

/// `(e^x - 1) / 2^halvings`.
#[portable]
fn scaled_exp_m1<F: Real>(x: F, halvings: u32) -> F {
    let (r, biased) = reduce(x, F::BIAS - halvings);
    let power = F::with_bits(biased << F::FRACTION);
    F::exp_m1_series(r)
        .fma(r * r, r)
        .fma(power, pinned(power - two_to(-(halvings as i32))))
}

/// The value of a function that is `x` near zero, where its formula would lose a subnormal or the
/// sign.
#[portable]
fn unless_tiny<F: Real>(x: F, value: F) -> F {
    if x.magnitude() < two_to(-60) {
        x
    } else {
        value
    }
}

#[portable]
pub fn exp_m1<F: Real>(x: F) -> F {
    // Halved, because `2^k` overflows a little before the result does.
    let half = scaled_exp_m1(at_least(at_most(x, by_width(89.0, 710.0)), F::of(-40.0)), 1);
    unless_tiny(x, half + half)
}

#[portable]
pub fn tanh<F: Real>(x: F) -> F {
    let size = at_most(x.magnitude(), F::of(20.0));
    let grown = pinned(scaled_exp_m1(size + size, 0));
    flip_sign(quotient(grown, grown + F::of(2.0)), x.bits())
}

/// `sinh |x|` and `cosh x`, by the addition formulas on `k ln 2 + r`, which need no division.
#[portable]
fn sinh_cosh<F: Real>(x: F) -> (F, F) {
    // Halved, because `2^(k - 1)` overflows a little before the results do.
    let (r, biased) = reduce(at_most(x.magnitude(), by_width(89.5, 710.6)), F::BIAS - 2);
    let rising = F::with_bits(biased << F::FRACTION);
    let falling = F::with_bits(
        two_to::<F>(-2)
            .bits()
            .plus(two_to::<F>(-2).bits())
            .minus(at_most(rising, two_to(60)).bits()),
    );
    let sinh_k = pinned(rising - falling);
    let cosh_k = pinned(rising + falling);
    let square = r * r;
    let sinh_r = (F::sinh_series(square) * square).fma(r, r);
    let cosh_r_m1 = F::cosh_series(square) * square;
    let sinh = sinh_k.fma(cosh_r_m1, cosh_k.fma(sinh_r, sinh_k));
    let cosh = cosh_k.fma(cosh_r_m1, sinh_k * sinh_r) + cosh_k;
    (sinh + sinh, cosh + cosh)
}

#[portable]
pub fn sinh<F: Real>(x: F) -> F {
    unless_tiny(x, flip_sign(sinh_cosh(x).0, x.bits()))
}

#[portable]
pub fn cosh<F: Real>(x: F) -> F {
    sinh_cosh(x).1
}
