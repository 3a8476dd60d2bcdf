//! Steps whose rounding matters. A CPU does them as written; a GPU needs more operations to be held
//! to them.

use super::real::{Real, Word, two_to, within};
use crate::library::intrinsics::{on_gpu, pin, precise_gpu};
use crate::portable;

/// Keeps a driver from merging the arithmetic that made `x` with the arithmetic that uses it.
#[portable]
pub fn pinned<F: Real>(x: F) -> F {
    if on_gpu() { pin(x) } else { x }
}

/// The integer nearest to `x * factor`, which must be under a quarter of `2^FRACTION`: as a float,
/// and plus `bias` in the low bits of a word.
#[portable]
pub fn nearest<F: Real>(x: F, factor: F, bias: u32) -> (F, F::Bits) {
    // A sum this large has no bits left for a fraction.
    let shift = F::with_bits(
        (two_to::<F>(F::FRACTION as i32) * F::of(1.5))
            .bits()
            .plus(F::Bits::of(bias)),
    );
    let shifted = pinned(x.fma(factor, shift));
    (shifted - shift, shifted.bits())
}

/// `x - k * part`: one step in taking off a multiple of a constant that is held in parts.
#[portable]
pub fn take_off<F: Real>(x: F, k: F, part: F) -> F {
    k.fma(-part, pinned(x))
}

/// The upper half of the mantissa. The product of two such numbers is exact.
#[portable]
fn upper_half<F: Real>(x: F) -> F {
    let dropped = F::FRACTION / 2 + 1;
    F::with_bits(x.bits() >> dropped << dropped)
}

/// `a * b + c`, where the terms nearly cancel and so the low bits of the product count.
#[portable]
pub fn cancelling_fma<F: Real>(a: F, b: F, c: F) -> F {
    if on_gpu() && !precise_gpu() {
        let a_high = upper_half(a);
        let b_high = upper_half(b);
        (a - a_high).fma(
            b,
            pinned(a_high.fma(b - b_high, pinned(a_high.fma(b_high, c)))),
        )
    } else {
        a.fma(b, c)
    }
}

/// `a * b`, and what rounding took from it.
#[portable]
pub fn product<F: Real>(a: F, b: F) -> (F, F) {
    let rounded = pinned(a * b);
    (rounded, cancelling_fma(a, b, -rounded))
}

/// `a * b + c`, and what rounding took from it. `c` is zero, or at least twice the product.
#[portable]
pub fn sum_of_product<F: Real>(a: F, b: F, c: F) -> (F, F) {
    let rounded = pinned(a.fma(b, c));
    (rounded, cancelling_fma(a, b, pinned(c - rounded)))
}

/// `a / b` within about one ULP, for a finite `a` and a `b` whose reciprocal is normal.
#[portable]
pub fn quotient<F: Real>(a: F, b: F) -> F {
    if on_gpu() && F::WIDTH == 32 {
        let reciprocal = F::of(1.0) / b;
        let estimate = pinned(a * reciprocal);
        estimate.fma(-b, a).fma(reciprocal, estimate)
    } else {
        a / b
    }
}

/// `a / b`, for any numbers, rounded as a CPU rounds it in all but rare cases.
#[portable]
pub fn rounded_quotient<F: Real>(a: F, b: F) -> F {
    if !on_gpu() || F::WIDTH == 64 {
        return a / b;
    }
    let estimate = pinned(a / b);
    let correction = pinned(cancelling_fma(-estimate, b, a) / b);
    if within(correction.magnitude(), F::SMALLEST_NORMAL, F::INFINITE) {
        estimate + correction
    } else {
        estimate
    }
}
