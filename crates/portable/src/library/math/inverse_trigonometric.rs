//! Arcsine, arccosine and arctangent.

use super::exact::{pinned, quotient};
use super::real::{Real, at_most, flip_sign, is_nan, two_to, within};
use crate::portable;

/// `quarters * π/2 + angle`, where `quarters` is 0, 1 or 2.
#[portable]
fn plus_right_angles<F: Real>(quarters: F, angle: F) -> F {
    quarters.fma(F::HALF_PI_PARTS[0], angle)
}

/// Whether `|x| > 1/2`; and then `acos |x|`, or else `asin |x|`.
#[portable]
fn smaller_angle<F: Real>(x: F) -> (bool, F) {
    let half = F::of(0.5);
    let size = x.magnitude();
    let steep = size > half;
    let square = if steep {
        size.fma(-half, half)
    } else {
        size * size
    };
    let root = square.root();
    let sine = if steep { root + root } else { size };
    let angle = (F::asin_series(square) * square).fma(sine, sine);
    (steep, angle)
}

#[portable]
pub fn asin<F: Real>(x: F) -> F {
    let (steep, angle) = smaller_angle(x);
    flip_sign(
        if steep {
            F::HALF_PI_PARTS[0] - pinned(angle)
        } else {
            angle
        },
        x.bits(),
    )
}

#[portable]
pub fn acos<F: Real>(x: F) -> F {
    let (steep, angle) = smaller_angle(x);
    let signed = flip_sign(angle, x.bits());
    let end = if x < F::of(0.0) {
        F::of(2.0)
    } else {
        F::of(0.0)
    };
    plus_right_angles(
        if steep { end } else { F::of(1.0) },
        if steep { signed } else { -signed },
    )
}

/// `atan slope` for a slope up to one, or its complement if `steep`.
#[portable]
fn first_quadrant<F: Real>(slope: F, steep: bool) -> F {
    let square = slope * slope;
    let angle = pinned((F::atan_series(square) * square).fma(slope, slope));
    if steep {
        F::HALF_PI_PARTS[0] - angle
    } else {
        angle
    }
}

#[portable]
pub fn atan<F: Real>(x: F) -> F {
    let one = F::of(1.0);
    let size = x.magnitude();
    let inverse = one / at_most(size, two_to(100));
    let steep = size > one;
    flip_sign(
        first_quadrant(if steep { inverse } else { size }, steep),
        x.bits(),
    )
}

#[portable]
pub fn atan2<F: Real>(y: F, x: F) -> F {
    let across = x.magnitude();
    let up = y.magnitude();
    let steep = up.bits() > across.bits();
    let (mut small, mut large) = if steep { (across, up) } else { (up, across) };
    if !within(large, two_to(-100), two_to(100)) {
        let zero = F::of(0.0);
        let one = F::of(1.0);
        let factor = if large < one {
            two_to::<F>(60)
        } else {
            two_to::<F>(-60)
        };
        (small, large) = if is_nan(large) {
            (large, one)
        } else if large == zero {
            (zero, one)
        } else if large.bits() == F::INFINITE.bits() {
            (
                if small.bits() == large.bits() {
                    one
                } else {
                    zero
                },
                one,
            )
        } else {
            (small * factor, large * factor)
        };
    }
    let angle = pinned(first_quadrant(quotient(small, large), steep));
    flip_sign(
        if x.bits() < F::SIGN {
            angle
        } else {
            plus_right_angles(F::of(2.0), -angle)
        },
        y.bits(),
    )
}
