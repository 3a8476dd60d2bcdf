//! What buffers hold.

use crate::probe::{__Data, __Nominal};
use ambidex_lower::Layout;
use bytemuck::Pod;
use std::{marker::PhantomData, num::Wrapping};

/// A type that a buffer can hold: an [`Element`], `bool`, a `#[portable]` enum that is `Copy` and
/// has no fields, or an array of any of these.
///
/// Its bytes are laid out as Rust lays them out, on every device. Only an [`Element`] can be cast,
/// or shared with a shader or an application, so no other type is ever seen with invalid bytes.
///
/// # Safety
/// Only Ambidex and `#[portable]` implement this. The type has no padding, and the hidden methods
/// are true to it.
#[diagnostic::on_unimplemented(
    message = "a buffer cannot hold `{Self}`",
    label = "not an element",
    note = "use a number, `bool`, an array, a glam type, a `#[portable]` enum without fields, or a \
            `#[portable] #[repr(C)]` struct that derives `bytemuck::Pod`; a whole buffer is \
            `&[T]`, \
            and so is one of atomics",
    note = "to give all points one value, take `{Self}` and pass it by value"
)]
pub unsafe trait Storable: __Data + Copy + Send + Sync + 'static {
    /// Its layout in a buffer.
    #[doc(hidden)]
    fn __stored() -> Layout {
        Self::__layout().as_element(size_of::<Self>(), align_of::<Self>())
    }

    /// `None` if any bytes are a value.
    #[doc(hidden)]
    fn __patterns() -> Option<__Patterns> {
        None
    }
}

/// A type that a buffer can hold, and of which any bytes are a value: a number, an array of
/// elements, a glam type that is `Pod`, or a `#[portable] #[repr(C)]` struct that is
/// [`bytemuck::Pod`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not plain bytes",
    label = "not an element",
    note = "use a number, an array, a glam type, or a `#[portable] #[repr(C)]` struct that \
            derives `bytemuck::Pod`"
)]
pub trait Element: Storable + Pod {}

#[diagnostic::do_not_recommend]
impl<T: Storable + Pod> Element for T {}

/// What a struct needs to be [`Storable`].
#[doc(hidden)]
pub trait __Plain: __Data + Pod + Send + Sync {}

impl<T: __Data + Pod + Send + Sync> __Plain for T {}

/// The values of a type that has only a few. An array of it has the same.
#[doc(hidden)]
pub struct __Patterns {
    /// The size of one value: 1 to 8 bytes.
    size: usize,
    /// The bytes of each, as a little-endian number.
    valid: Vec<u64>,
}

impl __Patterns {
    /// Those of an enum without fields, in the order of its variants.
    pub fn of_enum<T: Storable + __Nominal>() -> Option<Self> {
        let size = size_of::<T>();
        let bits = |variant| {
            let value = T::__sample(variant);
            // SAFETY: a `Storable` has no padding.
            little_endian(unsafe { std::slice::from_raw_parts((&raw const value).cast(), size) })
        };
        let valid = (0..T::__info().variants.len()).map(bits).collect();
        (size > 0).then_some(Self { size, valid })
    }

    /// The layout of that enum.
    pub fn layout_of_enum<T: Storable + __Nominal>() -> Layout {
        let valid = Self::of_enum::<T>().map_or_else(Vec::new, |patterns| patterns.valid);
        Layout::discriminant(T::__info(), size_of::<T>(), valid)
    }

    pub fn has_zero(&self) -> bool {
        self.valid.contains(&0)
    }

    /// Replaces whatever is no value with the first one.
    pub fn repair(&self, bytes: &mut [u8]) {
        // The usual bytes count up from 0, and one quick pass shows that they are all valid.
        let counts_up = self.size == 1 && self.valid.iter().copied().eq(0..self.valid.len() as u64);
        let largest = || bytes.iter().fold(0, |largest, &byte| byte.max(largest));
        if counts_up && usize::from(largest()) < self.valid.len() {
            return;
        }
        for value in bytes.chunks_exact_mut(self.size) {
            if !self.valid.contains(&little_endian(value)) {
                value.copy_from_slice(&self.valid[0].to_le_bytes()[..self.size]);
            }
        }
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    let mut padded = [0; 8];
    padded[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(padded)
}

macro_rules! plain {
    ($([$($generics:tt)*] $ty:ty),*) => {$(
        // SAFETY: it is `Pod`.
        #[diagnostic::do_not_recommend]
        unsafe impl<$($generics)*> Storable for $ty where Self: __Plain {}
    )*};
}
plain!([] u8, [] u16, [] u32, [] u64, [] usize, [] i8, [] i16, [] i32, [] i64, [] isize);
plain!([] f32, [] f64, [] (), [T] Wrapping<T>, [T: ?Sized] PhantomData<T>);

// SAFETY: it is one byte, which is 0 or 1.
#[diagnostic::do_not_recommend]
unsafe impl Storable for bool {
    fn __patterns() -> Option<__Patterns> {
        Some(__Patterns {
            size: 1,
            valid: vec![0, 1],
        })
    }
}

// SAFETY: its elements lie side by side.
#[diagnostic::do_not_recommend]
unsafe impl<T: Storable, const N: usize> Storable for [T; N] {
    fn __stored() -> Layout {
        Layout::array(T::__stored(), N)
    }

    fn __patterns() -> Option<__Patterns> {
        T::__patterns()
    }
}
