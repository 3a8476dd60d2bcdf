//! Numbers, vectors and arrays, which the operations treat alike: one component at a time.

use crate::scalar::{Accumulator, Scalar};
use ambidex::{Components, portable};

/// A [`Scalar`], a glam vector, or an array of these. An operation works on each component by
/// itself.
#[diagnostic::on_unimplemented(
    message = "`ops` cannot add or compare `{Self}`",
    note = "use a number, a glam vector or an array of these, or give `ops::reduce` an operation"
)]
pub trait Numeric: Components<Component: Scalar> {}

#[diagnostic::do_not_recommend]
impl<T: Components<Component: Scalar>> Numeric for T {}

/// A type of `T`'s shape that holds each of its values exactly, as std's `From` judges: `u64` for
/// `u8`, `f32` for `f16`, `UVec4` for `[u8; 4]`, or `[f64; 3]` for `Vec3`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot hold every `{T}`",
    note = "the two need one shape, and components that convert with `From`"
)]
pub trait Widens<T: Numeric>: Numeric {}

#[diagnostic::do_not_recommend]
impl<T: Numeric, W: Numeric> Widens<T> for W where
    W: Components<Component: From<T::Component>, With<u8> = T::With<u8>>
{
}

/// A partial result: what an operation holds while it works.
pub trait Partial: Components<Component: Accumulator> {}

impl<A: Components<Component: Accumulator>> Partial for A {}

/// The type in which components of `T` are added and compared.
pub type Wide<T> = <<T as Components>::Component as Scalar>::Wide;

/// The partial result of an operation that gives a `T`.
pub type PartialOf<T> = <T as Components>::With<Wide<T>>;

/// Casts each component. The two types have one shape.
#[portable]
pub fn convert<Source: Numeric, Target: Numeric>(value: Source) -> Target {
    Target::from_components(|index| {
        <Target::Component as Scalar>::cast(Source::component(value, index))
    })
}
