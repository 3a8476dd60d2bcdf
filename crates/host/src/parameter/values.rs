//! Parameters that are the same value at every point.

#![allow(missing_docs)]

use super::{Choices, KernelParameter};
use crate::launcher::Launcher;
use ambidex_lower::{Data, KernelParam};
use ambidex_portable::probe::__Data;
use std::marker::PhantomData;

/// `T` as a parameter of its own, or else as a plain value.
///
/// An impl for every plain value would overlap with those for records. So where a type's spelling
/// does not tell, as in `ArrayRef<f32, 2>`, the macros ask rustc through [`__IsParameter`].
pub struct __Chosen<T, const IS_PARAMETER: bool>(PhantomData<T>);

pub type __ByValue<T> = __Chosen<T, false>;

/// Its own `ANSWER` wins over that of [`__NotParameter`], where the bound holds.
pub struct __IsParameter<T>(PhantomData<T>);

impl<T: KernelParameter> __IsParameter<T> {
    pub const ANSWER: bool = true;
}

pub trait __NotParameter {
    const ANSWER: bool = false;
}

impl<T> __NotParameter for __IsParameter<T> {}

// SAFETY: `__Data` promises that the bytes follow the layout.
unsafe impl<T: __Data> KernelParameter for __ByValue<T> {
    type Argument<'a> = T;

    fn __describe(name: &str, _: &mut Choices<'_>) -> KernelParam {
        KernelParam::Value(data::<T>(name))
    }

    #[inline]
    fn __pass<'a: 'launch, 'launch>(argument: T, launcher: &mut Launcher<'launch>) {
        launcher.value(&argument);
    }
}

// SAFETY: both halves are `T`'s.
unsafe impl<T: KernelParameter> KernelParameter for __Chosen<T, true> {
    type Argument<'a> = T::Argument<'a>;

    fn __describe(name: &str, choices: &mut Choices<'_>) -> KernelParam {
        T::__describe(name, choices)
    }

    #[inline]
    fn __pass<'a: 'launch, 'launch>(argument: T::Argument<'a>, launcher: &mut Launcher<'launch>) {
        T::__pass(argument, launcher);
    }
}

pub(crate) fn data<T: __Data>(name: &str) -> Data {
    Data {
        name: name.into(),
        ty: std::any::type_name::<T>(),
        layout: T::__layout(),
    }
}
