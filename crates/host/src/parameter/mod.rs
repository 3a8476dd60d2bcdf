//! The one trait that says what a kernel can take, and how a caller passes it.
//!
//! Each impl has two halves that must agree: `describe` tells lowering of some buffers and values,
//! and `pass` hands the launch those same ones, in the same order. Where the code should depend on
//! the argument, as on whether an `Option` is `Some`, both go through one choice of the [`Form`].

mod arrays;
mod compound;
mod form;
mod references;
mod values;

pub use compound::__record;
pub use form::Choices;
pub(crate) use form::Form;
pub use references::{__Access, __InTile, __Lends, __Sliced, __tile};
pub(crate) use values::data;
pub use values::{__ByValue, __Chosen, __IsParameter, __NotParameter};

use crate::{Storable, launcher::Launcher};
use ambidex_lower::{Data, KernelParam};

/// A type that a kernel can take, other than a plain value.
///
/// That is a reference to an element or a slice, an [`ArrayRef`](crate::ArrayRef) or
/// [`ArrayMut`](crate::ArrayMut), a [`TextureRef`](crate::TextureRef) or
/// [`TextureMut`](crate::TextureMut), an array or `Option` of any of these, and a struct that
/// derives [`Parameter`](macro@crate::Parameter).
///
/// # Safety
/// Compiled code trusts what the hidden methods say, so only Ambidex and its derive implement this.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a kernel",
    label = "not a parameter",
    note = "a struct that holds references needs `#[derive(ambidex::Parameter)]`"
)]
pub unsafe trait KernelParameter {
    /// What the caller of `run` passes for it.
    type Argument<'a>;

    #[doc(hidden)]
    fn __describe(name: &str, choices: &mut Choices<'_>) -> KernelParam;

    #[doc(hidden)]
    fn __pass<'a: 'launch, 'launch>(argument: Self::Argument<'a>, launcher: &mut Launcher<'launch>);
}

/// The elements of a buffer, which lie as Rust lays them out.
pub(crate) fn elements<T: Storable>(name: &str) -> Data {
    Data {
        layout: T::__stored(),
        ..values::data::<T>(name)
    }
}
