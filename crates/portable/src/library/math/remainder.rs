//! The `%` operator, exactly.

use super::exact::{cancelling_fma, nearest, pinned};
use super::exponential::scale;
use super::logarithm::split;
use super::real::{Real, Word, at_most, by_width, flip_sign, is_nan, two_to, within};
use crate::library::intrinsics::on_gpu;
use crate::portable;

/// The bits of a quotient that one `reduce` can take off.
#[portable]
fn step<F: Real>() -> F {
    if on_gpu() {
        by_width(9.0, 23.0)
    } else {
        by_width(20.0, 49.0)
    }
}

#[portable]
fn whole_exp2<F: Real>(exponent: F) -> F {
    F::with_bits(nearest(exponent, F::of(1.0), F::BIAS).1 << F::FRACTION)
}

/// `a` less a multiple of `b`, between `-b` and `b`.
#[portable]
fn reduce<F: Real>(a: F, b: F) -> F {
    let (multiple, _) = nearest(a, F::of(1.0) / b, 0);
    pinned(cancelling_fma(-pinned(multiple), b, a))
}

#[portable]
fn not_negative<F: Real>(rest: F, b: F) -> F {
    if rest < F::of(0.0) { rest + b } else { rest }
}

/// Long division on the mantissas, for any `a >= b`.
#[portable]
fn long_remainder<F: Real>(a: F, b: F) -> F {
    let (a_exponent, mut rest) = split(a);
    let (b_exponent, divisor) = split(b);
    if !within(b, F::with_bits(F::Bits::of(1)), F::INFINITE) | (a.bits() >= F::INFINITE.bits()) {
        return F::NOT_A_NUMBER;
    }
    let mut gap = a_exponent - b_exponent;
    loop {
        let shift = at_most(gap, step());
        rest = reduce(rest * whole_exp2(shift), divisor);
        gap = gap - shift;
        if gap <= F::of(0.0) {
            return scale(
                not_negative(rest, divisor),
                nearest(b_exponent, F::of(1.0), 2 * F::BIAS).1,
            );
        }
    }
}

#[portable]
pub fn rem<F: Real>(x: F, y: F) -> F {
    let a = x.magnitude();
    let b = y.magnitude();
    let mut rest = not_negative(reduce(a, b), b);
    let smaller = a.bits() < b.bits();
    if smaller {
        rest = a;
    }
    let one_step =
        within(b, two_to(-60), two_to(60)) & (a.bits() < (b * whole_exp2(step())).bits());
    if !one_step {
        rest = if smaller & !is_nan(b) {
            a
        } else {
            long_remainder(a, b)
        };
    }
    flip_sign(rest.magnitude(), x.bits())
}
