//! Which of the library's functions stands for each of the IR's.

use super::{
    exact, exponential, fast, half, inverse_trigonometric, logarithm, power, real::Real, remainder,
    trigonometric,
};
use crate::probe::{__any, function_of};
use ambidex_core::{
    Result,
    backend::Dialect,
    ir::{Function, MathFn, Type},
    passes::{self, Expansion},
};
use ambidex_lower::FunctionRef;

/// Gives a kernel the maths of one device. No back end takes it until this is done.
pub fn expand_math(kernel: Function, dialect: Dialect) -> Result<Function> {
    let fast_math = kernel.fast_math;
    passes::expand_math(kernel, dialect, &|expansion| {
        ambidex_lower::math_body(function_for(expansion, fast_math), dialect, fast_math)
    })
}

/// A portable function, from its path and one `_` for each parameter.
macro_rules! portable_function {
    ($($path:ident)::+ $(<$ty:ty>)? ($($param:ty),*)) => {
        function_of(|| $($path)::+::__portable$(::<$ty>)?($(__any::<$param>()),*))
    };
}

fn function_for(expansion: Expansion, fast_math: bool) -> FunctionRef {
    match expansion {
        Expansion::HalfToFloat => portable_function!(half::to_float(_)),
        Expansion::FloatToHalf => portable_function!(half::from_float(_)),
        Expansion::Math(function, Type::F64) => accurate::<f64>(function),
        Expansion::Math(function, _) if fast_math => fast(function),
        Expansion::Math(function, _) => accurate::<f32>(function),
    }
}

fn accurate<F: Real>(function: MathFn) -> FunctionRef {
    match function {
        MathFn::Exp => portable_function!(exponential::exp<F>(_)),
        MathFn::Exp2 => portable_function!(exponential::exp2<F>(_)),
        MathFn::ExpM1 => portable_function!(exponential::exp_m1<F>(_)),
        MathFn::Ln => portable_function!(logarithm::ln<F>(_)),
        MathFn::Log2 => portable_function!(logarithm::log2<F>(_)),
        MathFn::Log10 => portable_function!(logarithm::log10<F>(_)),
        MathFn::Ln1p => portable_function!(logarithm::ln_1p<F>(_)),
        MathFn::Cbrt => portable_function!(power::cbrt<F>(_)),
        MathFn::Sin | MathFn::Cos => portable_function!(trigonometric::sin_cos<F>(_)),
        MathFn::Tan => portable_function!(trigonometric::tan<F>(_)),
        MathFn::Asin => portable_function!(inverse_trigonometric::asin<F>(_)),
        MathFn::Acos => portable_function!(inverse_trigonometric::acos<F>(_)),
        MathFn::Atan => portable_function!(inverse_trigonometric::atan<F>(_)),
        MathFn::Sinh => portable_function!(exponential::sinh<F>(_)),
        MathFn::Cosh => portable_function!(exponential::cosh<F>(_)),
        MathFn::Tanh => portable_function!(exponential::tanh<F>(_)),
        MathFn::Asinh => portable_function!(logarithm::asinh<F>(_)),
        MathFn::Acosh => portable_function!(logarithm::acosh<F>(_)),
        MathFn::Atanh => portable_function!(logarithm::atanh<F>(_)),
        MathFn::Atan2 => portable_function!(inverse_trigonometric::atan2<F>(_, _)),
        MathFn::Hypot => portable_function!(power::hypot<F>(_, _)),
        MathFn::Powf => portable_function!(power::powf<F>(_, _)),
        MathFn::Powi => portable_function!(power::powi<F>(_, _)),
        MathFn::Rem => portable_function!(remainder::rem<F>(_, _)),
        MathFn::Quotient => portable_function!(exact::rounded_quotient<F>(_, _)),
    }
}

/// `fast_math` replaces only some functions, and only of `f32`.
fn fast(function: MathFn) -> FunctionRef {
    match function {
        MathFn::Exp => portable_function!(fast::exp(_)),
        MathFn::Exp2 => portable_function!(fast::exp2(_)),
        MathFn::Ln => portable_function!(fast::ln(_)),
        MathFn::Log2 => portable_function!(fast::log2(_)),
        MathFn::Log10 => portable_function!(fast::log10(_)),
        MathFn::Sin | MathFn::Cos => portable_function!(fast::sin_cos(_)),
        MathFn::Tan => portable_function!(fast::tan(_)),
        MathFn::Powf => portable_function!(fast::powf(_, _)),
        _ => accurate::<f32>(function),
    }
}
