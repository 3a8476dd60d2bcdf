//! Checking what a caller passes against what a shader declares.

use super::ShaderKernel;
use crate::{Element, Input, Output, Result, argument::InputSource, launcher::Launcher};
use ambidex_gpu::{Access, Elements, Number, Variable};
use ambidex_lower::Layout;

/// A tuple of up to 16 arguments for [`ShaderKernel::run`], each `&impl Input`,
/// `&mut impl Output`, `&` or `&mut` a [`Texture`](crate::Texture), or a
/// [`Sampler`](crate::Sampler). `T` is the tuple of their element types, which is inferred. This
/// trait is sealed.
pub trait ShaderArguments<'a, T>: Arguments<'a, T> {}

impl<'a, T, A: Arguments<'a, T>> ShaderArguments<'a, T> for A {}

/// A launch whose arguments are being checked and collected.
pub struct Call<'k, 'a> {
    pub(super) kernel: &'k ShaderKernel,
    pub(super) launcher: Launcher<'a>,
    pub(super) given: usize,
}

pub trait Argument<'a, T> {
    fn pass(self, call: &mut Call<'_, 'a>) -> Result<()>;
}

pub trait Arguments<'a, T> {
    fn count(&self) -> usize;
    fn pass(self, call: &mut Call<'_, 'a>) -> Result<()>;
}

fn number_at(layout: &Layout, offset: usize) -> Option<Number> {
    let (scalar, is_half) = layout.scalar_at(offset as u64)?;
    let bytes = scalar.bytes() as usize;
    Some(match scalar {
        _ if is_half || scalar.is_float() => Number::Float(bytes),
        _ if scalar.is_signed() => Number::Signed(bytes),
        _ => Number::Unsigned(bytes),
    })
}

impl<'k> Call<'k, '_> {
    pub(super) fn next_variable(&mut self) -> &'k Variable {
        self.given += 1;
        &self.kernel.entry.variables[self.given - 1]
    }

    /// The next variable, if `count` elements of `T` suit it.
    fn next<T: Element>(&mut self, count: usize) -> Result<&'k Variable> {
        let variable = self.next_variable();
        let misfit = variable
            .misfit(count * size_of::<T>(), size_of::<T>())
            .or_else(|| {
                let layout = T::__layout();
                let elements = Elements {
                    size: size_of::<T>(),
                    count,
                    number_at: &|offset| number_at(&layout, offset),
                };
                self.kernel.entry.wrong_number(variable, &elements)
            });
        misfit.map_or(Ok(variable), |misfit| {
            Err(self.kernel.refusal(format_args!("{variable} {misfit}")))
        })
    }
}

impl<'a, T: Element, I: Input<T> + ?Sized> Argument<'a, T> for &'a I {
    fn pass(self, call: &mut Call<'_, 'a>) -> Result<()> {
        let variable = call.next::<T>(self.element_count())?;
        match variable.access {
            Access::Read | Access::Uniform => call.launcher.input(self),
            Access::Write => {
                return Err(call.kernel.refusal(format_args!(
                    "{variable} is `read_write`, so pass it as `&mut`"
                )));
            }
            Access::Immediate => {
                let values = match self.source() {
                    InputSource::Host(values) => values,
                    InputSource::Device(view) => view.to_vec()?.into(),
                    InputSource::Strided(view) => {
                        view.gather(view.elements.device())?.to_vec()?.into()
                    }
                };
                let end = call.launcher.args().len() + variable.fixed_bytes;
                call.launcher
                    .args()
                    .extend_from_slice(bytemuck::cast_slice(&values));
                call.launcher.args().resize(end, 0);
            }
        }
        Ok(())
    }
}

impl<'a, T: Element, O: Output<T> + ?Sized> Argument<'a, T> for &'a mut O {
    fn pass(self, call: &mut Call<'_, 'a>) -> Result<()> {
        let variable = call.next::<T>(self.element_count())?;
        if variable.access != Access::Write {
            return Err(call
                .kernel
                .refusal(format_args!("{variable} is read-only, so pass it as `&`")));
        }
        call.launcher.output(self);
        Ok(())
    }
}

macro_rules! tuples {
    () => {
        impl Arguments<'_, ()> for () {
            fn count(&self) -> usize {
                0
            }

            fn pass(self, _: &mut Call<'_, '_>) -> Result<()> {
                Ok(())
            }
        }
    };
    ($first:ident $first_element:ident $($argument:ident $element:ident)*) => {
        impl<
            'a,
            $first_element,
            $first: Argument<'a, $first_element>,
            $($element, $argument: Argument<'a, $element>),*
        >
            Arguments<'a, ($first_element, $($element),*)> for ($first, $($argument),*)
        {
            fn count(&self) -> usize {
                [stringify!($first), $(stringify!($argument)),*].len()
            }

            #[allow(non_snake_case)]
            fn pass(self, call: &mut Call<'_, 'a>) -> Result<()> {
                let ($first, $($argument),*) = self;
                $first.pass(call)$(.and_then(|()| $argument.pass(call)))*
            }
        }
        tuples!($($argument $element)*);
    };
}
tuples!(A TA B TB C TC D TD E TE F TF G TG H TH I TI J TJ K TK L TL M TM N TN O TO P TP);
