//! Whether a trait is imported. A probe always has the library's twins, but Rust calls their
//! originals only then.
//!
//! So the probe calls one of the trait's methods on a sample. Without the import rustc goes on to a
//! fallback of the same name, whose types differ, and the witness records which it took.

use super::{__Ends, __Fallback, __any, Facts, markers};
use ambidex_lower::Fact;
use std::ops::{self, Deref};

pub struct __InScope;
pub struct __OutOfScope;

/// Has each arithmetic operator, which takes or gives `__InScope`.
pub struct __Sample;

markers! {
    /// What a method of `__Sample` took or gave.
    __Operand<T>;
    /// What another method of the trait gave.
    __Sibling<T>;
}

impl<T> Facts for __Operand<T> {
    fn collect(facts: &mut Vec<Fact>) {
        facts.push(Fact::Number(
            (typeid::of::<T>() == typeid::of::<__InScope>()).into(),
        ));
    }
}

impl<T> Facts for __Sibling<T> {
    fn collect(facts: &mut Vec<Fact>) {
        facts.push(Fact::Number(
            (typeid::of::<T>() != typeid::of::<__OutOfScope>()).into(),
        ));
    }
}

pub fn __operand<T>(_: T) -> __Operand<T> {
    __any()
}

pub fn __operand_of<T>(_: __Operand<T>) -> T {
    __any()
}

pub fn __sibling<T>(_: T) -> __Sibling<T> {
    __any()
}

pub fn __goal<Start: ?Sized, Goal>(_: __Ends<Start, Goal>) -> Goal {
    __any()
}

impl Deref for __Sample {
    type Target = __Fallback;

    fn deref(&self) -> &__Fallback {
        &__Fallback
    }
}

macro_rules! operators {
    (
        $($op:ident $method:ident $assigning:ident $assign:ident,)*;
        $($unary:ident $unary_method:ident,)*
    ) => {
        $(
            impl ops::$op<__InScope> for __Sample {
                type Output = ();

                fn $method(self, _: __InScope) {}
            }

            impl ops::$assigning<__InScope> for __Sample {
                fn $assign(&mut self, _: __InScope) {}
            }
        )*
        $(
            impl ops::$unary for __Sample {
                type Output = __InScope;

                fn $unary_method(self) -> __InScope {
                    __InScope
                }
            }
        )*
        impl __Fallback {
            $(
                pub fn $method(&self, _: __OutOfScope) {}
                pub fn $assign(&self, _: __OutOfScope) {}
            )*
            $(pub fn $unary_method(&self) {})*
        }
    };
}

operators! {
    Add add AddAssign add_assign, Sub sub SubAssign sub_assign, Mul mul MulAssign mul_assign,
    Div div DivAssign div_assign, Rem rem RemAssign rem_assign,
    BitAnd bitand BitAndAssign bitand_assign, BitOr bitor BitOrAssign bitor_assign,
    BitXor bitxor BitXorAssign bitxor_assign, Shl shl ShlAssign shl_assign,
    Shr shr ShrAssign shr_assign,;
    Neg neg, Not not,
}

pub mod __siblings {
    use super::__OutOfScope;

    /// The real methods take `self`, so rustc finds these only without them.
    pub trait __Absent {
        /// One of glam's swizzles, which stands for them all.
        fn yyyy(&self) -> __OutOfScope {
            __OutOfScope
        }

        fn __in_scope(&self) -> __OutOfScope {
            __OutOfScope
        }
    }

    impl<T> __Absent for T {}
}
