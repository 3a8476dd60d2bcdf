//! The same bytes, as elements of another type.

use super::{Buffer, View, ViewMut};
use crate::{Element, Result};
use ambidex_core::{backend::Binding, error};
use std::{any::type_name, marker::PhantomData};

impl<'a, T: Element> View<'a, T> {
    /// The same bytes as elements of type `U`, with no copy.
    ///
    /// # Errors
    /// Unless the view starts and ends at a whole number of `U`s from the start of its buffer.
    pub fn cast<U: Element>(&self) -> Result<View<'a, U>> {
        let range = self.range;
        let size = size_of::<U>();
        let refusal = |reason: &str| {
            let [from, to] = [type_name::<T>(), type_name::<U>()];
            let bytes = range.offset..range.offset + range.bytes;
            error!(
                InvalidArgument,
                "cannot see bytes {bytes:?} of a buffer of `{from}` as `{to}`, of {size} bytes: \
                 {reason}"
            )
        };
        if size == 0 || !range.offset.is_multiple_of(size) || !range.bytes.is_multiple_of(size) {
            return Err(refusal("they are not whole elements"));
        }
        // A buffer's own memory is aligned for most types, but lent memory only for its own.
        if let Binding::Host { start, .. } = range.binding()?
            && !start.cast::<U>().is_aligned()
        {
            return Err(refusal("they are not aligned for it"));
        }
        range.storage.note_cast();
        Ok(View {
            range,
            len: range.bytes / size,
            element: PhantomData,
        })
    }
}

macro_rules! casts {
    ($($ty:ty),*) => {$(
        impl<T: Element> $ty {
            /// As [`View::cast`].
            pub fn cast<U: Element>(&self) -> Result<View<'_, U>> {
                self.view().cast()
            }

            /// As [`View::cast`], for a view that can be written.
            pub fn cast_mut<U: Element>(&mut self) -> Result<ViewMut<'_, U>> {
                self.view().cast().map(View::exclusive)
            }
        }
    )*};
}
casts!(Buffer<T>, ViewMut<'_, T>);
