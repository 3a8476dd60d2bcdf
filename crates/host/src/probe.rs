//! What the code that `#[kernel]` and `#[derive(Parameter)]` generate relies on, beside all that
//! `#[portable]`'s does.

pub use crate::parameter::{
    __Access, __ByValue, __Chosen, __InTile, __IsParameter, __Lends, __NotParameter, __Sliced,
    __record, __tile, Choices as __Choices,
};
pub use ambidex_lower::KernelParam as __KernelParam;
pub use ambidex_portable::probe::*;

use crate::{Kernel, Space};

#[diagnostic::on_unimplemented(
    message = "a kernel's first parameter is `&Space`",
    note = "write `_: &Space` if it is not needed"
)]
pub trait __IsSpace {}

impl __IsSpace for Space {}

pub fn __is_space<T: __IsSpace>() {}

/// `call` only names the kernel's twin, and `params` describes the parameters after `&Space`.
///
/// # Safety
/// The macros wrote both for one function.
#[inline]
pub unsafe fn __kernel<C: __Callee>(
    _call: impl FnOnce() -> __Called<(), C, false>,
    fast_math: bool,
    params: fn(&mut __Choices<'_>) -> Vec<__KernelParam>,
) -> Kernel {
    Kernel {
        id: typeid::of::<C>(),
        callee: C::callee,
        fast_math,
        params,
    }
}
