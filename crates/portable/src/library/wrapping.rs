//! `std::num::Wrapping`.

use super::kinds::Integer;
use crate::probe::{__Nominal, rust_type};
use ambidex_lower::{TypeInfo, VariantInfo};
use ambidex_macros::library;
use std::{num::Wrapping, ops};

// SAFETY: it lists the type's variants and fields.
unsafe impl<T> __Nominal for Wrapping<T> {
    fn __info() -> TypeInfo {
        const VARIANTS: &[VariantInfo] = &[VariantInfo::new("Wrapping", &["0"], 0)];
        TypeInfo::of_library::<Wrapping<()>>(rust_type::<Self>(), false, VARIANTS)
    }
}

macro_rules! operators {
    (
        $($name:ident $method:ident $assign_name:ident $assign_method:ident $right:ty,
            |$a:ident, $b:ident| $result:expr;)*
    ) => {$(
        #[library]
        impl<T: Integer> $name<$right> for Wrapping<T> {
            fn $method(self, $b: $right) -> Self {
                let $a = self.0;
                Wrapping($result)
            }
        }

        #[library]
        impl<T: Integer> $assign_name<$right> for Wrapping<T> {
            fn $assign_method(&mut self, $b: $right) {
                let $a = self.0;
                self.0 = $result;
            }
        }
    )*};
}

operators! {
    Add add AddAssign add_assign Self, |a, b| a.wrapping_add(b.0);
    Sub sub SubAssign sub_assign Self, |a, b| a.wrapping_sub(b.0);
    Mul mul MulAssign mul_assign Self, |a, b| a.wrapping_mul(b.0);
    Div div DivAssign div_assign Self, |a, b| a.wrapping_div(b.0);
    Rem rem RemAssign rem_assign Self, |a, b| a.wrapping_rem(b.0);
    BitAnd bitand BitAndAssign bitand_assign Self, |a, b| a & b.0;
    BitOr bitor BitOrAssign bitor_assign Self, |a, b| a | b.0;
    BitXor bitxor BitXorAssign bitxor_assign Self, |a, b| a ^ b.0;
    Shl shl ShlAssign shl_assign usize, |a, b| a.wrapping_shl(b as u32);
    Shr shr ShrAssign shr_assign usize, |a, b| a.wrapping_shr(b as u32);
}

#[library]
impl<T: Integer> Neg for Wrapping<T> {
    fn neg(self) -> Self {
        Wrapping(self.0.wrapping_neg())
    }
}

#[library]
impl<T: Integer> Not for Wrapping<T> {
    fn not(self) -> Self {
        Wrapping(!self.0)
    }
}

/// `Wrapping(1) += 2`.
macro_rules! assigning_numbers {
    ($($name:ident $method:ident $sign:tt),*) => {$(
        #[library]
        impl<T: Integer> $name<T> for Wrapping<T> where Self: ops::$name {
            fn $method(&mut self, other: T) {
                *self $sign Wrapping(other);
            }
        }
    )*};
}

assigning_numbers! {
    AddAssign add_assign +=, SubAssign sub_assign -=, MulAssign mul_assign *=,
    DivAssign div_assign /=, RemAssign rem_assign %=, BitAndAssign bitand_assign &=,
    BitOrAssign bitor_assign |=, BitXorAssign bitxor_assign ^=
}
