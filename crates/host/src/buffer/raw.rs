//! Elements as bytes, and back. Not all bytes are a `bool` or an enum, so the way back repairs
//! them.
//!
//! A kernel writes only valid values, until a launch fails: then it may leave any. Such a buffer is
//! poisoned, but can be read on purpose, and host memory has no poison at all.

use crate::{Result, Storable, memory::host};
use bytemuck::{Pod, Zeroable};
use std::{mem::MaybeUninit, slice};

/// The bytes of a `T`, which need not be a value.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Raw<T: Copy>(MaybeUninit<T>);

// SAFETY: it may hold any bytes.
unsafe impl<T: Storable> Zeroable for Raw<T> {}
// SAFETY: and they are all initialised, as they come from bytes or from a `T`, which has no
// padding.
unsafe impl<T: Storable> Pod for Raw<T> {}

impl<T: Storable> Raw<T> {
    pub fn new(value: T) -> Self {
        Self(MaybeUninit::new(value))
    }
}

pub(crate) fn bytes_of<T: Storable>(elements: &[T]) -> &[u8] {
    // SAFETY: a `Storable` has no padding.
    unsafe { slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) }
}

/// `len` elements, whose bytes `write` gives.
pub(crate) fn new_vec<T: Storable>(
    len: usize,
    write: impl FnOnce(&mut [u8]) -> Result<()>,
) -> Result<Vec<T>> {
    let mut raw = host::zeroed_vec::<Raw<T>>(len)?;
    let bytes = bytemuck::cast_slice_mut(&mut raw);
    write(bytes)?;
    if let Some(patterns) = T::__patterns() {
        patterns.repair(bytes);
    }
    let (start, len, capacity) = raw.into_raw_parts();
    // SAFETY: `Raw<T>` has the layout of `T`, and each element is now a value.
    Ok(unsafe { Vec::from_raw_parts(start.cast(), len, capacity) })
}

/// Lets `write` put any bytes at the pointer that it is given, which is to `elements`.
pub(crate) fn overwrite<T: Storable, R>(elements: &mut [T], write: impl FnOnce(*mut T) -> R) -> R {
    /// It repairs them after a panic too.
    struct Guard(Repair);

    impl Drop for Guard {
        fn drop(&mut self) {
            // SAFETY: `elements` is still borrowed exclusively, and `write` is done with it.
            unsafe { self.0.run() }
        }
    }

    let start = elements.as_mut_ptr();
    let _guard = Repair::of(start, elements.len()).map(Guard);
    write(start)
}

/// Host memory that may need to be made valid again.
pub(crate) struct Repair {
    bytes: *mut [u8],
    patterns: ambidex_portable::probe::__Patterns,
}

impl Repair {
    /// `None` if any bytes are a `T`.
    #[inline]
    pub fn of<T: Storable>(start: *mut T, len: usize) -> Option<Self> {
        let bytes = std::ptr::slice_from_raw_parts_mut(start.cast(), len * size_of::<T>());
        T::__patterns().map(|patterns| Self { bytes, patterns })
    }

    /// # Safety
    /// The memory is valid, and nothing else touches it.
    pub unsafe fn run(&self) {
        // SAFETY: the caller's promise.
        self.patterns.repair(unsafe { &mut *self.bytes });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::portable;

    #[portable]
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(u16)]
    enum Sparse {
        First = 300,
        Second = 7,
    }

    #[test]
    fn bytes_that_are_no_value_become_the_first() -> Result<()> {
        let given = |bytes: &'static [u8]| {
            move |into: &mut [u8]| {
                into.copy_from_slice(bytes);
                Ok(())
            }
        };
        let bools = new_vec::<[bool; 2]>(2, given(&[1, 2, 0, 255]))?;
        assert_eq!(bytes_of(&bools), [1, 0, 0, 0]);
        let sparse = new_vec::<Sparse>(3, given(&[7, 0, 0, 0, 7, 1]))?;
        assert_eq!(sparse, [Sparse::Second, Sparse::First, Sparse::First]);
        assert_eq!(new_vec::<u8>(2, given(&[2, 255]))?, [2, 255]);

        let mut flags = [true; 2];
        // SAFETY: the pointer is to two bytes.
        overwrite(&mut flags, |start| unsafe { start.cast::<u8>().write(9) });
        assert_eq!(bytes_of(&flags), [0, 1]);
        Ok(())
    }
}
