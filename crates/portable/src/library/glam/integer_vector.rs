//! The methods of `i32` and `u32` vectors.

use super::families::{IntegerVector, SignedVector, at, count, each, fold, paired};
use crate::library::intrinsics::cast;
use ambidex_macros::library;

/// All the results, unless one is `None`.
#[library]
fn checked<V: IntegerVector>(
    a: V,
    b: V,
    operate: impl Fn(V::Field, V::Field) -> Option<V::Field>,
) -> Option<V> {
    let fits = fold(
        count::<V>(),
        |index| operate(at(a, index), at(b, index)).is_some(),
        |a, b| a & b,
    );
    fits.then(|| paired(a, b, |a, b| operate(a, b).unwrap_or(a)))
}

#[library]
fn gap<V: IntegerVector>(a: V, b: V, index: usize) -> u32 {
    cast(at(a, index).abs_diff(at(b, index)))
}

macro_rules! fieldwise {
    ($($total:ident)*; $($partial:ident)*) => {
        #[library(IntegerVectors)]
        impl<V: IntegerVector> V {
            $(fn $total(self, other: V) -> V { paired(self, other, |a, b| a.$total(b)) })*
            $(fn $partial(self, other: V) -> Option<V> {
                checked(self, other, |a, b| a.$partial(b))
            })*
            fn manhattan_distance(self, other: V) -> u32 {
                fold(count::<V>(), |index| gap(self, other, index), |a, b| a + b)
            }
            fn chebyshev_distance(self, other: V) -> u32 {
                fold(count::<V>(), |index| gap(self, other, index), |a, b| a.max(b))
            }
        }
    };
}

fieldwise! {
    wrapping_add wrapping_sub wrapping_mul wrapping_div
    saturating_add saturating_sub saturating_mul saturating_div;
    checked_add checked_sub checked_mul checked_div
}

#[library(SignedIntegerVectors)]
impl<V: SignedVector<Field = i32>> V {
    fn abs(self) -> V {
        each(self, |x| x.abs())
    }
    fn signum(self) -> V {
        each(self, |x| x.signum())
    }
    fn div_euclid(self, divisor: V) -> V {
        paired(self, divisor, |a, b| a.div_euclid(b))
    }
    fn rem_euclid(self, divisor: V) -> V {
        paired(self, divisor, |a, b| a.rem_euclid(b))
    }
    fn is_negative_mask(self) -> V::Mask {
        each(self, |x| x < 0)
    }
    fn is_negative_bitmask(self) -> u32 {
        self.is_negative_mask().bitmask()
    }
}
