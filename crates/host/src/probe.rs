//! A kernel's parameters.

pub use ambidex_portable::probe::*;

pub use crate::Element as __Element;
use crate::{AtomicF32, Element, Space};
use ambidex_lower::{Kernel, KernelParam, Passing};
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64};

/// # Safety
/// A kernel may take a buffer of `Plain` for a slice of this type.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in a kernel",
    note = "use `AtomicU32`, `AtomicI32`, `AtomicU64`, `AtomicI64` or `ambidex::AtomicF32`"
)]
pub unsafe trait __Atomic {
    type Plain: Element;
}

macro_rules! atomics {
    ($($atomic:ident $plain:ident)*) => {$(
        // SAFETY: it is the atomic of that number.
        unsafe impl __Atomic for $atomic { type Plain = $plain; }
    )*};
}
atomics!(AtomicU32 u32 AtomicI32 i32 AtomicU64 u64 AtomicI64 i64 AtomicF32 f32);

#[diagnostic::on_unimplemented(
    message = "a kernel's first parameter is `&Space`",
    note = "write `_: &Space` if it is not needed"
)]
pub trait __IsSpace {}

impl __IsSpace for Space {}

pub fn __is_space<T: __IsSpace>() {}

pub fn __is_data<T: __Data>() {}

pub fn __is_element<T: Element>() {}

pub fn __is_atomic<T: __Atomic>() {}

/// `call` only names the kernel's twin, and `params` describes the parameters after `&Space`.
///
/// # Safety
/// The macros wrote both for one function.
#[inline]
pub unsafe fn __kernel<C: __Callee>(
    _call: impl FnOnce() -> __Called<(), C, false>,
    fast_math: bool,
    params: fn() -> Vec<KernelParam>,
) -> crate::Kernel {
    let source = Kernel {
        callee: C::callee,
        fast_math,
        params,
    };
    crate::Kernel::new(typeid::of::<C>(), source)
}

pub fn __pass<T: __Data>(value: &T, args: &mut __Bytes) {
    T::__encode(Some(value), args);
}

fn param<T: __Data>(name: &'static str, passing: Passing) -> KernelParam {
    KernelParam {
        name,
        passing,
        ty: std::any::type_name::<T>(),
        layout: T::__layout(),
    }
}

pub fn __value_param<T: __Data>(name: &'static str) -> KernelParam {
    param::<T>(name, Passing::Value)
}

pub fn __tile_param<T: __Data>(name: &'static str) -> KernelParam {
    param::<T>(name, Passing::Tile)
}

pub fn __buffer_param<T: Element>(
    name: &'static str,
    per_point: bool,
    writable: bool,
    atomic: bool,
) -> KernelParam {
    let param = param::<T>(
        name,
        Passing::Buffer {
            per_point,
            writable,
            atomic,
        },
    );
    KernelParam {
        layout: param.layout.as_element(size_of::<T>(), align_of::<T>()),
        ..param
    }
}
