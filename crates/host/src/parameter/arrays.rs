//! Parameters that know a shape: [`ArrayRef`], [`ArrayMut`], and a point's element of a view.
//!
//! Row-major elements are the usual form, and cost nothing more than a flat buffer. For other views
//! the code is made for the strides that are 0 or 1, as those decide how memory is walked.

use super::{Choices, KernelParameter, compound::option, elements, values::data};
use crate::{ArrayMut, ArrayRef, Input, Output, Storable, launcher::Launcher};
use ambidex_lower::{KernelParam, Reach, TypeInfo, Use};
use ambidex_portable::{__private::__axes_info, probe::__Nominal};

/// The answer for a stride that is passed as a value. Any other answer is the stride itself.
const ANY_STRIDE: u8 = 2;

impl Launcher<'_> {
    /// The half of [`stride`] that passes it.
    pub(crate) fn stride(&mut self, stride: usize) {
        if stride < usize::from(ANY_STRIDE) {
            self.choose(stride as u8);
        } else {
            self.choose(ANY_STRIDE);
            self.value(&stride);
        }
    }
}

fn stride(name: &str, axis: usize, choices: &mut Choices<'_>) -> KernelParam {
    match choices.next() {
        ANY_STRIDE => KernelParam::Value(data::<usize>(&format!("{name}.strides[{axis}]"))),
        known => KernelParam::Known(known.into()),
    }
}

/// How a point finds its element of what `Launcher::point_input` or `point_output` was given.
pub(super) fn own_element(name: &str, choices: &mut Choices<'_>) -> Reach {
    if !choices.next_is_unusual() {
        return Reach::Own;
    }
    // The offset of the first point that runs is passed as a stride is, since it is mostly 0.
    let numbers = std::array::from_fn(|axis| stride(name, axis, choices));
    Reach::Strided(Box::new(numbers))
}

fn array<T: Storable, const N: usize>(
    info: TypeInfo,
    usage: Use,
    name: &str,
    choices: &mut Choices<'_>,
) -> KernelParam {
    let buffer = KernelParam::Buffer(elements::<T>(name), Reach::Whole, usage);
    let shape = KernelParam::Value(data::<[usize; N]>(&format!("{name}.shape")));
    let strides = choices
        .next_is_unusual()
        .then(|| KernelParam::List((0..N).map(|axis| stride(name, axis, choices)).collect()));
    let axes = vec![shape, option::<[usize; N]>(strides)];
    let axes = KernelParam::Variant(__axes_info::<N>(), 0, axes);
    KernelParam::Variant(info, 0, vec![buffer, axes])
}

// SAFETY: both halves are of a buffer of `T`, the shape, and the strides if the form says so.
unsafe impl<T: Storable, const N: usize> KernelParameter for ArrayRef<'_, T, N> {
    type Argument<'a> = &'a dyn Input<T>;

    fn __describe(name: &str, choices: &mut Choices<'_>) -> KernelParam {
        array::<T, N>(Self::__info(), Use::Read, name, choices)
    }

    fn __pass<'a: 'launch, 'launch>(input: &'a dyn Input<T>, launcher: &mut Launcher<'launch>) {
        launcher.array_input::<T, N>(input);
    }
}

// SAFETY: as for `ArrayRef`, and the buffer is borrowed exclusively.
unsafe impl<T: Storable, const N: usize> KernelParameter for ArrayMut<'_, T, N> {
    type Argument<'a> = &'a mut dyn Output<T>;

    fn __describe(name: &str, choices: &mut Choices<'_>) -> KernelParam {
        array::<T, N>(Self::__info(), Use::Write, name, choices)
    }

    fn __pass<'a: 'launch, 'launch>(output: Self::Argument<'a>, launcher: &mut Launcher<'launch>) {
        launcher.array_output::<T, N>(output);
    }
}
