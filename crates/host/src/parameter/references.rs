//! Parameters that are references: to a point's element, to a whole buffer, or to tile memory.
//!
//! Here the caller passes `&dyn Input`. Where such a reference is all of a parameter or a field,
//! the macros write out the caller's type, and call the launcher as `__pass` does.

#![allow(missing_docs)]

use super::{Choices, KernelParameter, arrays, elements, values::data};
use crate::{Input, Output, Storable, launcher::Launcher};
use ambidex_lower::{KernelParam, Reach, Use};
use ambidex_portable::probe::{__InSlice, __Reads, __Updates};

// SAFETY: both halves are of one buffer of `T`, with its strides if the form says so.
unsafe impl<T: Storable> KernelParameter for &T {
    type Argument<'a> = &'a dyn Input<T>;

    fn __describe(name: &str, choices: &mut Choices<'_>) -> KernelParam {
        let reach = arrays::own_element(name, choices);
        KernelParam::Buffer(elements::<T>(name), reach, Use::Read)
    }

    #[inline]
    fn __pass<'a: 'launch, 'launch>(input: &'a dyn Input<T>, launcher: &mut Launcher<'launch>) {
        launcher.point_input::<T>(input);
    }
}

// SAFETY: as for `&T`, and the buffer is borrowed exclusively.
unsafe impl<T: Storable> KernelParameter for &mut T {
    type Argument<'a> = &'a mut dyn Output<T>;

    fn __describe(name: &str, choices: &mut Choices<'_>) -> KernelParam {
        let reach = arrays::own_element(name, choices);
        KernelParam::Buffer(elements::<T>(name), reach, Use::Write)
    }

    #[inline]
    fn __pass<'a: 'launch, 'launch>(output: Self::Argument<'a>, launcher: &mut Launcher<'launch>) {
        launcher.point_output::<T>(output);
    }
}

// SAFETY: both halves are of one buffer of `T`, which is borrowed exclusively.
unsafe impl<T: Storable> KernelParameter for &mut [T] {
    type Argument<'a> = &'a mut dyn Output<T>;

    fn __describe(name: &str, _: &mut Choices<'_>) -> KernelParam {
        KernelParam::Buffer(elements::<T>(name), Reach::Whole, Use::Write)
    }

    #[inline]
    fn __pass<'a: 'launch, 'launch>(output: Self::Argument<'a>, launcher: &mut Launcher<'launch>) {
        launcher.output::<T>(output);
    }
}

// SAFETY: both halves are of one buffer of `X::Plain`, which `__InSlice` allows. It is borrowed
// exclusively if the kernel may change it.
unsafe impl<X: __Sliced> KernelParameter for &[X] {
    type Argument<'a> = <X::Access as __Access>::Dyn<'a, X::Plain>;

    fn __describe(name: &str, _: &mut Choices<'_>) -> KernelParam {
        KernelParam::Buffer(elements::<X::Plain>(name), Reach::Whole, X::Access::USE)
    }

    #[inline]
    fn __pass<'a: 'launch, 'launch>(buffer: Self::Argument<'a>, launcher: &mut Launcher<'launch>) {
        X::Access::pass::<X::Plain>(buffer, launcher);
    }
}

/// [`__InSlice`], with what the host knows of each access.
#[diagnostic::on_unimplemented(
    message = "a buffer cannot hold `{Self}`",
    label = "not an element",
    note = "use what a buffer holds, such as a number, an array, or a `#[portable] #[repr(C)]` \
            struct that derives `bytemuck::Pod`; or a `Total`, or a 32- or 64-bit atomic"
)]
pub trait __Sliced: sealed::Sealed {
    type Plain: Storable;
    type Access: __Access;
}

mod sealed {
    pub trait Sealed {}

    #[diagnostic::do_not_recommend]
    impl<X: super::__InSlice> Sealed for X {}
}

#[diagnostic::do_not_recommend]
impl<X: __InSlice<Access: __Access>> __Sliced for X {
    type Plain = X::Plain;
    type Access = X::Access;
}

/// How a caller lends the buffer behind a `&[X]`: by `&` or by `&mut`.
pub trait __Access {
    const USE: Use;
    type Reference<'a, B: ?Sized + 'a>;
    type Dyn<'a, T: Storable>;

    fn pass<'a: 'launch, 'launch, T: Storable>(
        buffer: Self::Dyn<'a, T>,
        launcher: &mut Launcher<'launch>,
    );
}

/// An [`Input`] or an [`Output`], whichever the access needs.
///
/// # Safety
/// `lend` adds one buffer of `T`.
pub unsafe trait __Lends<T, A: __Access> {
    fn lend<'a: 'launch, 'launch>(this: A::Reference<'a, Self>, launcher: &mut Launcher<'launch>)
    where
        Self: 'a;
}

macro_rules! accesses {
    ($($access:ident: $use:ident, $buffer:ident, $method:ident, $($mut:ident)?;)*) => {$(
        impl __Access for $access {
            const USE: Use = Use::$use;
            type Reference<'a, B: ?Sized + 'a> = &'a $($mut)? B;
            type Dyn<'a, T: Storable> = &'a $($mut)? dyn $buffer<T>;

            #[inline]
            fn pass<'a: 'launch, 'launch, T: Storable>(
                buffer: Self::Dyn<'a, T>,
                launcher: &mut Launcher<'launch>,
            ) {
                launcher.$method::<T>(buffer);
            }
        }

        // SAFETY: the launcher's method adds one buffer of `T`.
        unsafe impl<T: Storable, B: $buffer<T> + ?Sized> __Lends<T, $access> for B {
            #[inline]
            fn lend<'a: 'launch, 'launch>(this: &'a $($mut)? B, launcher: &mut Launcher<'launch>)
            where
                B: 'a,
            {
                launcher.$method::<T>(this);
            }
        }
    )*};
}

accesses! {
    __Reads: Read, Input, input,;
    __Updates: Update, Output, output, mut;
}

/// What tile memory behind a `&` holds.
#[diagnostic::on_unimplemented(
    message = "tile memory is `#[tile] name: &mut [T; N]` or `#[tile] name: &[AtomicU32; N]`"
)]
pub trait __InTile: sealed::Sealed {
    type Plain: Storable;
}

#[diagnostic::do_not_recommend]
impl<A: __InSlice<Access = __Updates>> __InTile for A {
    type Plain = A::Plain;
}

/// Tile memory that holds a `T`.
pub fn __tile<T: Storable>(name: &str) -> KernelParam {
    KernelParam::Tile(data::<T>(name))
}
