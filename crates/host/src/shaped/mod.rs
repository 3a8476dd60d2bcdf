//! Host memory with a shape, from other crates.

#[cfg(feature = "image")]
mod image;
#[cfg(feature = "ndarray")]
mod ndarray;

use crate::Grid;

/// An `ndarray` array or an `image` buffer, with the feature of that name.
///
/// Either is an [`Input`](crate::Input) and an [`Output`](crate::Output), and can be uploaded with
/// [`Device::upload_from`](crate::Device::upload_from).
pub trait Shaped {
    /// A grid with one point for each element, where x runs along a row.
    fn grid(&self) -> Grid;
}
