//! Parameters that are made of others: `[P; N]`, `Option<P>` and records.

use super::{Choices, KernelParameter};
use crate::launcher::Launcher;
use ambidex_lower::KernelParam;
use ambidex_portable::probe::__Nominal;

// SAFETY: both halves take the elements in order.
unsafe impl<P: KernelParameter, const N: usize> KernelParameter for [P; N] {
    type Argument<'a> = [P::Argument<'a>; N];

    fn __describe(name: &str, choices: &mut Choices<'_>) -> KernelParam {
        let element = |index| P::__describe(&format!("{name}[{index}]"), choices);
        KernelParam::List((0..N).map(element).collect())
    }

    #[inline]
    fn __pass<'a: 'launch, 'launch>(
        arguments: Self::Argument<'a>,
        launcher: &mut Launcher<'launch>,
    ) {
        for argument in arguments {
            P::__pass(argument, launcher);
        }
    }
}

/// A launch with `None` gets code of its own, which has no binding and no test for it.
// SAFETY: both halves make one choice, and go on to `P` only for `Some`.
unsafe impl<P: KernelParameter> KernelParameter for Option<P> {
    type Argument<'a> = Option<P::Argument<'a>>;

    fn __describe(name: &str, choices: &mut Choices<'_>) -> KernelParam {
        let is_none = choices.next_is_unusual();
        let payload = (!is_none).then(|| P::__describe(name, choices));
        option::<P>(payload)
    }

    #[inline]
    fn __pass<'a: 'launch, 'launch>(
        argument: Self::Argument<'a>,
        launcher: &mut Launcher<'launch>,
    ) {
        launcher.choose(argument.is_none().into());
        if let Some(argument) = argument {
            P::__pass(argument, launcher);
        }
    }
}

/// An `Option<T>` whose variant is known.
pub(super) fn option<T>(payload: Option<KernelParam>) -> KernelParam {
    let info = Option::<T>::__info();
    KernelParam::Variant(info, payload.__variant(), payload.into_iter().collect())
}

/// A struct that derives `Parameter`, from all its fields.
pub fn __record<T: __Nominal>(fields: Vec<KernelParam>) -> KernelParam {
    KernelParam::Variant(T::__info(), 0, fields)
}
