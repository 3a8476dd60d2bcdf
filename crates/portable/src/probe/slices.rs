//! What the `X` of a parameter `&[X]` may be: an element, or something that many points update.

use crate::{AtomicF32, AtomicF64, Components, Storable, Total};
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64};

/// # Safety
/// A kernel may take a buffer of `Plain` for a slice of this type, and changes it only if `Access`
/// is [`__Updates`].
#[diagnostic::on_unimplemented(
    message = "a buffer cannot hold `{Self}`",
    label = "not an element",
    note = "use what a buffer holds, such as a number, an array, or a `#[portable] #[repr(C)]` \
            struct that derives `bytemuck::Pod`; or a `Total`, or a 32- or 64-bit atomic"
)]
pub unsafe trait __InSlice {
    type Plain: Storable;
    type Access;
}

pub enum __Reads {}

pub enum __Updates {}

// SAFETY: it is the buffer's own type, and nothing changes an element through `&`.
#[diagnostic::do_not_recommend]
unsafe impl<T: Storable> __InSlice for T {
    type Plain = T;
    type Access = __Reads;
}

macro_rules! atomics {
    ($($atomic:ident $plain:ident)*) => {$(
        // SAFETY: it is the atomic of that number.
        #[diagnostic::do_not_recommend]
        unsafe impl __InSlice for $atomic {
            type Plain = $plain;
            type Access = __Updates;
        }
    )*};
}
atomics!(AtomicU32 u32 AtomicI32 i32 AtomicU64 u64 AtomicI64 i64 AtomicF32 f32 AtomicF64 f64);

// SAFETY: a kernel can only add to one, and lowering does that to a `T` in the buffer.
#[diagnostic::do_not_recommend]
unsafe impl<T: Components> __InSlice for Total<T> {
    type Plain = T;
    type Access = __Updates;
}
