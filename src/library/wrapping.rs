//! `std::num::Wrapping`.

use super::intrinsics::{wrapping_add, wrapping_mul, wrapping_sub};
use crate::probe::{__Nominal, rust_type};
use ambidex_lower::{TypeInfo, VariantInfo};
use ambidex_macros::library;
use std::{num::Wrapping, ops};

impl<T> __Nominal for Wrapping<T> {
    fn __info() -> TypeInfo {
        const VARIANTS: &[VariantInfo] = &[VariantInfo::new("Wrapping", &["0"], 0)];
        TypeInfo::of_std(rust_type::<Self>(), false, VARIANTS)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $assign_name:ident $assign_method:ident [$($bound:tt)*] $right:ty, |$a:ident, $b:ident| $result:expr;)*) => {$(
        #[library]
        impl<T: $($bound)*> $name<$right> for Wrapping<T> {
            fn $method(self, $b: $right) -> Self {
                let $a = self.0;
                Wrapping($result)
            }
        }

        #[library]
        impl<T: $($bound)*> $assign_name<$right> for Wrapping<T> {
            fn $assign_method(&mut self, $b: $right) {
                let $a = self.0;
                self.0 = $result;
            }
        }
    )*};
}

operators! {
    Add add AddAssign add_assign [Copy] Self, |a, b| wrapping_add(a, b.0);
    Sub sub SubAssign sub_assign [Copy] Self, |a, b| wrapping_sub(a, b.0);
    Mul mul MulAssign mul_assign [Copy] Self, |a, b| wrapping_mul(a, b.0);
    BitAnd bitand BitAndAssign bitand_assign [ops::BitAnd<Output = T>] Self, |a, b| a & b.0;
    BitOr bitor BitOrAssign bitor_assign [ops::BitOr<Output = T>] Self, |a, b| a | b.0;
    BitXor bitxor BitXorAssign bitxor_assign [ops::BitXor<Output = T>] Self, |a, b| a ^ b.0;
    Shl shl ShlAssign shl_assign [ops::Shl<usize, Output = T>] usize, |a, b| a << (b % (8 * size_of::<T>()));
    Shr shr ShrAssign shr_assign [ops::Shr<usize, Output = T>] usize, |a, b| a >> (b % (8 * size_of::<T>()));
}
