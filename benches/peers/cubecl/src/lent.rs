//! CubeCL uploads only bytes that it owns. These merely seem to be its own, so that no copy is made
//! and timed.

use cubecl::bytes::{AccessError, AccessPolicy, AllocationController, AllocationProperty, Bytes};
use std::{mem::MaybeUninit, slice};

struct Lent(&'static [MaybeUninit<u8>]);

/// # Safety
/// The bytes stay valid and unchanged for as long as CubeCL reads the result.
pub unsafe fn bytes(start: *const u8, len: usize) -> Bytes {
    // SAFETY: the caller's promise.
    unsafe {
        Bytes::from_controller(
            Box::new(Lent(slice::from_raw_parts(start.cast(), len))),
            len,
        )
    }
}

impl AllocationController for Lent {
    fn alloc_align(&self) -> usize {
        1
    }

    fn property(&self) -> AllocationProperty {
        AllocationProperty::Native
    }

    fn memory(&self, _: AccessPolicy) -> Result<&[MaybeUninit<u8>], AccessError> {
        Ok(self.0)
    }

    unsafe fn memory_mut(
        &mut self,
        _: AccessPolicy,
    ) -> Result<&mut [MaybeUninit<u8>], AccessError> {
        unreachable!("an upload only reads")
    }
}
