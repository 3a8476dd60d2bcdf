//! std's operator traits. `OP` is an [`Operator`] as a number.
//!
//! They are not ours to add twins to. So a witness first takes the operands' types, as a
//! [`__Use`]. After the body, when rustc knows those, `__resolve` asks for a portable impl. Generic
//! code has no bound that could prove one, so there lowering looks it up by the types' ids.

use super::{__Called, __Calling, __Made, __any, NamesCallee, rust_type};
use ambidex_lower::{Callee, Definition, FunctionRef, Operator, OperatorUse};
use std::{marker::PhantomData, ops};

#[doc(hidden)]
pub use {ambidex_lower::Registered as __Registered, inventory::submit as __submit};

/// Stands beside a portable impl of an operator trait. The associated types are that impl's own.
///
/// # Safety
/// `__define` gives what the macros wrote for that impl.
pub unsafe trait __Op<const OP: u8, Right: ?Sized> {
    type Output: ?Sized;
    type Item;
    type IntoIter;
    type Error;
    const BUILT_IN: bool = false;

    fn __define() -> Result<Definition, String>;
}

/// A number's type may still be open when rustc looks for an impl, so numbers must never lack one.
pub trait __Primitive {}

macro_rules! primitives {
    ($($ty:ty)*) => { $(impl __Primitive for $ty {})* };
}
primitives!(bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);

impl<T: __Primitive> __Primitive for &T {}

// SAFETY: it gives no definition.
unsafe impl<const OP: u8, Left: __Primitive, Right: __Primitive> __Op<OP, Right> for Left {
    type Output = ();
    type Item = ();
    type IntoIter = ();
    type Error = ();
    const BUILT_IN: bool = true;

    fn __define() -> Result<Definition, String> {
        Err("the operators of numbers are built in".into())
    }
}

/// An operator whose impl, if it has one, is looked up by type when the kernel is lowered.
pub struct __Use<const OP: u8, Left: ?Sized, Right: ?Sized>(
    PhantomData<fn() -> (*const Left, *const Right)>,
);
/// One whose impl rustc found.
pub struct __Found<const OP: u8, Left: ?Sized, Right: ?Sized>(__Use<OP, Left, Right>);

pub type __Operator<const OP: u8, Left, Right> = __Calling<__Use<OP, Left, Right>, ()>;

fn operator_use<const OP: u8, Left: ?Sized, Right: ?Sized>(
    define: Option<fn() -> Result<Definition, String>>,
) -> OperatorUse {
    let function = define.map(|define| FunctionRef {
        id: typeid::of::<__Use<OP, Left, Right>>(),
        define,
    });
    OperatorUse {
        op: Operator::ALL[usize::from(OP)],
        left: rust_type::<Left>(),
        right: rust_type::<Right>(),
        function,
    }
}

/// What lowering is told of an impl that rustc found.
pub fn __operator<const OP: u8, Left: __Op<OP, Right> + ?Sized, Right: ?Sized>() -> OperatorUse {
    operator_use::<OP, Left, Right>((!Left::BUILT_IN).then_some(Left::__define))
}

/// A second entry under a type's name, which keeps lowering from taking the first for that of
/// another type.
pub fn __name_is_shared<const OP: u8, Left>() -> OperatorUse {
    operator_use::<OP, Left, ()>(None)
}

/// One of the library's impls, which has no [`__Op`] and is found by type.
pub fn __library_operator<const OP: u8, Left, Right>(
    define: fn() -> Result<Definition, String>,
) -> OperatorUse {
    operator_use::<OP, Left, Right>(Some(define))
}

impl<const OP: u8, Left: ?Sized, Right: ?Sized> NamesCallee for __Use<OP, Left, Right> {
    fn callee() -> Callee {
        Callee::Operator(operator_use::<OP, Left, Right>(None))
    }
}

impl<const OP: u8, Left: __Op<OP, Right> + ?Sized, Right: ?Sized> NamesCallee
    for __Found<OP, Left, Right>
{
    fn callee() -> Callee {
        Callee::Operator(__operator::<OP, Left, Right>())
    }
}

impl<const OP: u8, Left: __Op<OP, Right> + ?Sized, Right: ?Sized, Plain>
    __Calling<__Use<OP, Left, Right>, Plain>
{
    pub fn __resolve(self) -> __Calling<__Found<OP, Left, Right>, Plain> {
        __any()
    }
}

const INDEX: u8 = Operator::Index as u8;
const INDEX_MUT: u8 = Operator::IndexMut as u8;

/// Indexing looks through references.
pub trait __ResolveIndex<Found>: Sized {
    fn __resolve(self) -> __Calling<Found, ()> {
        __any()
    }
}

macro_rules! index_through {
    ($($op:ident $reference:ty;)*) => {$(
        impl<T: __Op<$op, I> + ?Sized, I> __ResolveIndex<__Found<$op, T, I>>
            for __Operator<$op, $reference, I> {}
    )*};
}
index_through! { INDEX &T; INDEX &mut T; INDEX_MUT &mut T; }

/// The last resort of `__resolve`, which leaves the search to lowering.
pub trait __ResolveLater<C, Plain> {
    fn __resolve(&self) -> __Calling<C, Plain> {
        __any()
    }
}

impl<C, Plain> __ResolveLater<C, Plain> for __Calling<C, Plain> {}

/// Gives the witness an operand's type. It only borrows, so that the operand stays a place.
pub fn __left<const OP: u8, Left: ?Sized, Right: ?Sized>(
    _: __Operator<OP, Left, Right>,
    operand: &Left,
) -> &Left {
    operand
}

pub fn __right<const OP: u8, Left: ?Sized, Right: ?Sized>(
    _: __Operator<OP, Left, Right>,
    operand: &Right,
) -> &Right {
    operand
}

/// The same for a unary operator.
pub fn __only<const OP: u8, T>(_: __Operator<OP, T, T>, operand: &T) -> &T {
    operand
}

/// The source does not show whether an index is written to, so a probe asks for both impls.
pub fn __mutably<Base: ?Sized, I>(_: __Operator<INDEX, Base, I>) -> __Operator<INDEX_MUT, Base, I> {
    __any()
}

/// Marks a generic impl. A probe asks for these where the source has no operator. Asking for a
/// concrete impl could settle a literal's type differently from the original.
pub trait __GenericOp<const OP: u8> {}

pub struct __Offer<const OP: u8, T>(__Made<T>);

pub fn __offer<const OP: u8, T>(made: __Made<T>) -> __Offer<OP, T> {
    __Offer(made)
}

impl<const OP: u8, T: __GenericOp<OP>> __Offer<OP, T> {
    pub fn __resolve(self) -> __Calling<__Found<OP, T, T>, ()> {
        __any()
    }
}

pub trait __NoOffer {
    fn __resolve(&self) -> super::__Pick<0> {
        __any()
    }
}

impl<const OP: u8, T> __NoOffer for __Offer<OP, T> {}

/// What `?` works on.
pub trait __Fallible {
    type Error;
}

impl<T> __Fallible for Option<T> {
    type Error = ();
}

impl<T, E> __Fallible for Result<T, E> {
    type Error = E;
}

/// Gives the witness the error that `?` converts from.
pub fn __tried<const OP: u8, T: __Fallible, Into>(
    _: __Operator<OP, Into, T::Error>,
    value: T,
) -> T {
    value
}

/// And the one that it converts to, when the probe returns this.
pub fn __returned<const OP: u8, R: __Fallible, From>(_: __Operator<OP, R::Error, From>) -> R {
    __any()
}

/// The twins of the operator traits' own methods. Each takes one parameter, so that all paths to
/// them look alike. The last type is that of the method's `self`.
macro_rules! stand_ins {
    ($(
        $name:ident[$($param:ident)?]: $bound:path {
            fn $twin:ident $([$($generics:tt)*])? ($($args:tt)*) -> $result:ty
                = $op:ident($left:ty, $right:ty), $this:ty
        }
    )*) => {$(
        #[allow(unused_variables)]
        pub trait $name<R>: $bound + Sized {
            fn $twin<$($($generics)*)?>(
                $($args)*
            ) -> __Called<$result, __Use<{ Operator::$op as u8 }, $left, $right>, false, $this> {
                __any()
            }
        }

        #[allow(unused_parens)]
        impl<T: $bound, $($param)?> $name<($($param)?)> for T {}
    )*};
}

macro_rules! arithmetic_stand_ins {
    ($(
        $name:ident $op:ident $twin:ident, $assign_name:ident $assign_op:ident $assign_twin:ident;
    )*) => {
        stand_ins! {$(
            $name[R]: ops::$op<R> { fn $twin(self, other: R) -> Self::Output = $op(Self, R), Self }
            $assign_name[R]: ops::$assign_op<R> {
                fn $assign_twin(&mut self, other: R) -> () = $assign_op(Self, R), &mut Self
            }
        )*}
    };
}

arithmetic_stand_ins! {
    __AddOperator Add __portable_add,
    __AddAssignOperator AddAssign __portable_add_assign;
    __SubOperator Sub __portable_sub,
    __SubAssignOperator SubAssign __portable_sub_assign;
    __MulOperator Mul __portable_mul,
    __MulAssignOperator MulAssign __portable_mul_assign;
    __DivOperator Div __portable_div,
    __DivAssignOperator DivAssign __portable_div_assign;
    __RemOperator Rem __portable_rem,
    __RemAssignOperator RemAssign __portable_rem_assign;
    __BitAndOperator BitAnd __portable_bitand,
    __BitAndAssignOperator BitAndAssign __portable_bitand_assign;
    __BitOrOperator BitOr __portable_bitor,
    __BitOrAssignOperator BitOrAssign __portable_bitor_assign;
    __BitXorOperator BitXor __portable_bitxor,
    __BitXorAssignOperator BitXorAssign __portable_bitxor_assign;
    __ShlOperator Shl __portable_shl,
    __ShlAssignOperator ShlAssign __portable_shl_assign;
    __ShrOperator Shr __portable_shr,
    __ShrAssignOperator ShrAssign __portable_shr_assign;
}

stand_ins! {
    __NegOperator[]: ops::Neg { fn __portable_neg(self) -> Self::Output = Neg(Self, Self), Self }
    __NotOperator[]: ops::Not { fn __portable_not(self) -> Self::Output = Not(Self, Self), Self }
    __DefaultOperator[]: Default { fn __portable_default() -> Self = Default(Self, Self), () }
    __CloneOperator[]: Clone { fn __portable_clone(&self) -> Self = Clone(Self, Self), &Self }
    __FromOperator[R]: From<R> { fn __portable_from(value: R) -> Self = From(Self, R), () }
    __IntoOperator[R]: Into<R> { fn __portable_into(self) -> R = From(R, Self), Self }
    __TryFromOperator[R]: TryFrom<R> {
        fn __portable_try_from(value: R) -> Result<Self, Self::Error> = TryFrom(Self, R), ()
    }
    __TryIntoOperator[R]: TryInto<R> {
        fn __portable_try_into(self) -> Result<R, Self::Error> = TryFrom(R, Self), Self
    }
    __IteratorOperator[]: Iterator {
        fn __portable_next(&mut self) -> Option<Self::Item> = Iterator(Self, Self), &mut Self
    }
    __DoubleEndedIteratorOperator[]: DoubleEndedIterator {
        fn __portable_next_back(&mut self) -> Option<Self::Item>
            = DoubleEndedIterator(Self, Self), &mut Self
    }
    __IntoIteratorOperator[]: IntoIterator {
        fn __portable_into_iter(self) -> Self::IntoIter = IntoIterator(Self, Self), Self
    }
    __SumOperator[R]: std::iter::Sum<R> {
        fn __portable_sum[I: Iterator<Item = R>](items: I) -> Self = Sum(Self, R), ()
    }
    __ProductOperator[R]: std::iter::Product<R> {
        fn __portable_product[I: Iterator<Item = R>](items: I) -> Self = Product(Self, R), ()
    }
}

/// The same for comparisons, which slices have too.
macro_rules! comparison_stand_ins {
    ($(
        $name:ident[$($param:ident)?]: $bound:path {
            fn $twin:ident(&$right:ty) -> $result:ty = $op:ident
        }
    )*) => {$(
        pub trait $name<R: ?Sized>: $bound {
            fn $twin(
                &self, _: &$right
            ) -> __Called<$result, __Use<{ Operator::$op as u8 }, Self, $right>, false, &Self> {
                __any()
            }
        }

        #[allow(unused_parens)]
        impl<T: $bound + ?Sized, $($param: ?Sized)?> $name<($($param)?)> for T {}
    )*};
}

comparison_stand_ins! {
    __PartialEqOperator[R]: PartialEq<R> { fn __portable_eq(&R) -> bool = PartialEq }
    __PartialOrdOperator[R]: PartialOrd<R> {
        fn __portable_partial_cmp(&R) -> Option<std::cmp::Ordering> = PartialOrd
    }
    __OrdOperator[]: Ord { fn __portable_cmp(&Self) -> std::cmp::Ordering = Ord }
}

/// The fallback for an instance of a generic impl whose bounds a number does not meet.
pub trait __NoEntry {
    fn __entry() -> Option<OperatorUse> {
        None
    }
}
