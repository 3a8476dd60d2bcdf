//! The instruction set GLSL.std.450.

use super::{
    Expr,
    builder::FunctionBuilder,
    source::{Operation, spelled},
};
use ambidex_core::Result;
use naga::{
    MathFunction as Math, PredeclaredType, Scalar,
    ScalarKind::{self, Sint, Uint},
    VectorSize,
};
use spirv::GlslStd450Op as Glsl;

/// The function on floats that means the same.
fn float_function(instruction: Glsl) -> Option<Math> {
    Some(match instruction {
        // `Round` may round a half either way.
        Glsl::Round | Glsl::RoundEven => Math::Round,
        Glsl::Trunc => Math::Trunc,
        Glsl::FAbs => Math::Abs,
        Glsl::FSign => Math::Sign,
        Glsl::Floor => Math::Floor,
        Glsl::Ceil => Math::Ceil,
        Glsl::Fract => Math::Fract,
        Glsl::Radians => Math::Radians,
        Glsl::Degrees => Math::Degrees,
        Glsl::Sin => Math::Sin,
        Glsl::Cos => Math::Cos,
        Glsl::Tan => Math::Tan,
        Glsl::Asin => Math::Asin,
        Glsl::Acos => Math::Acos,
        Glsl::Atan => Math::Atan,
        Glsl::Sinh => Math::Sinh,
        Glsl::Cosh => Math::Cosh,
        Glsl::Tanh => Math::Tanh,
        Glsl::Asinh => Math::Asinh,
        Glsl::Acosh => Math::Acosh,
        Glsl::Atanh => Math::Atanh,
        Glsl::Atan2 => Math::Atan2,
        Glsl::Pow => Math::Pow,
        Glsl::Exp => Math::Exp,
        Glsl::Log => Math::Log,
        Glsl::Exp2 => Math::Exp2,
        Glsl::Log2 => Math::Log2,
        Glsl::Sqrt => Math::Sqrt,
        Glsl::InverseSqrt => Math::InverseSqrt,
        Glsl::Determinant => Math::Determinant,
        Glsl::MatrixInverse => Math::Inverse,
        Glsl::FMin => Math::Min,
        Glsl::FMax => Math::Max,
        Glsl::FClamp => Math::Clamp,
        Glsl::FMix => Math::Mix,
        Glsl::Step => Math::Step,
        Glsl::SmoothStep => Math::SmoothStep,
        Glsl::Fma => Math::Fma,
        Glsl::PackSnorm4x8 => Math::Pack4x8snorm,
        Glsl::PackUnorm4x8 => Math::Pack4x8unorm,
        Glsl::PackSnorm2x16 => Math::Pack2x16snorm,
        Glsl::PackUnorm2x16 => Math::Pack2x16unorm,
        Glsl::PackHalf2x16 => Math::Pack2x16float,
        Glsl::Length => Math::Length,
        Glsl::Distance => Math::Distance,
        Glsl::Cross => Math::Cross,
        Glsl::Normalize => Math::Normalize,
        Glsl::FaceForward => Math::FaceForward,
        Glsl::Reflect => Math::Reflect,
        Glsl::Refract => Math::Refract,
        _ => return None,
    })
}

/// The function on integers that means the same, and how it reads them.
fn integer_function(instruction: Glsl) -> Option<(Math, ScalarKind)> {
    Some(match instruction {
        Glsl::SAbs => (Math::Abs, Sint),
        Glsl::SSign => (Math::Sign, Sint),
        Glsl::UMin => (Math::Min, Uint),
        Glsl::SMin => (Math::Min, Sint),
        Glsl::UMax => (Math::Max, Uint),
        Glsl::SMax => (Math::Max, Sint),
        Glsl::UClamp => (Math::Clamp, Uint),
        Glsl::SClamp => (Math::Clamp, Sint),
        Glsl::FindILsb => (Math::FirstTrailingBit, Uint),
        Glsl::FindUMsb => (Math::FirstLeadingBit, Uint),
        Glsl::FindSMsb => (Math::FirstLeadingBit, Sint),
        Glsl::UnpackSnorm4x8 => (Math::Unpack4x8snorm, Uint),
        Glsl::UnpackUnorm4x8 => (Math::Unpack4x8unorm, Uint),
        Glsl::UnpackSnorm2x16 => (Math::Unpack2x16snorm, Uint),
        Glsl::UnpackUnorm2x16 => (Math::Unpack2x16unorm, Uint),
        Glsl::UnpackHalf2x16 => (Math::Unpack2x16float, Uint),
        _ => return None,
    })
}

impl FunctionBuilder<'_, '_> {
    pub(super) fn extended(&mut self, operation: Operation<'_>) -> Result<Expr> {
        let set = self
            .translator
            .source
            .instruction_sets
            .get(&operation.operand(0)?);
        let set = set.ok_or_else(|| invalid!("an OpExtInst names no instruction set"))?;
        if set != "GLSL.std.450" {
            return Err(unsupported!("the instruction set {set}"));
        }
        let number = operation.operand(1)?;
        let refusal = || {
            unsupported!(
                "the GLSL.std.450 instruction {}",
                spelled(number, Glsl::from_u32)
            )
        };
        let instruction = Glsl::from_u32(number).ok_or_else(refusal)?;
        let ids = operation.operands_from(2);
        let first = self.operand(operation, 2)?;
        if let Some(fun) = float_function(instruction) {
            let arguments = self.operands(ids)?;
            return self.float_call(fun, arguments, self.is_precise(operation));
        }
        if let Some((fun, kind)) = integer_function(instruction) {
            let arguments = ids
                .iter()
                .map(|&id| self.integer(id, kind))
                .collect::<Result<Vec<_>>>()?;
            return match fun {
                Math::FirstTrailingBit | Math::FirstLeadingBit => {
                    self.on_words(operation, fun, &arguments)
                }
                _ => self.math(fun, &arguments),
            };
        }
        match instruction {
            Glsl::NMin | Glsl::NMax => {
                let second = self.operand(operation, 3)?;
                self.ignoring_nan(
                    if instruction == Glsl::NMin {
                        Math::Min
                    } else {
                        Math::Max
                    },
                    first,
                    second,
                )
            }
            Glsl::NClamp => {
                let low = self.operand(operation, 3)?;
                let high = self.operand(operation, 4)?;
                let raised = self.ignoring_nan(Math::Max, first, low)?;
                self.ignoring_nan(Math::Min, raised, high)
            }
            Glsl::Ldexp => {
                let exponent = self.integer(operation.operand(3)?, Sint)?;
                let exponent = self.convert(exponent, Scalar::I32)?;
                self.math(Math::Ldexp, &[first, exponent])
            }
            Glsl::ModfStruct | Glsl::FrexpStruct => {
                let members = self.split(first, instruction == Glsl::ModfStruct)?;
                self.pair(operation, members)
            }
            Glsl::Modf | Glsl::Frexp => {
                let [fraction, rest] = self.split(first, instruction == Glsl::Modf)?;
                let place = self.place(operation.operand(3)?)?;
                self.write(&place, rest)?;
                Ok(fraction)
            }
            Glsl::PackDouble2x32 => self.bitcast(first, None, Scalar::F64),
            Glsl::UnpackDouble2x32 => self.bitcast(first, Some(VectorSize::Bi), Scalar::U32),
            _ => Err(refusal()),
        }
    }

    fn float_call(&mut self, fun: Math, mut arguments: Vec<Expr>, precise: bool) -> Result<Expr> {
        // naga has these only for vectors, so a scalar gets a second lane of zero.
        let is_geometric = matches!(
            fun,
            Math::Normalize | Math::FaceForward | Math::Reflect | Math::Refract
        );
        let widens = is_geometric && self.numeric(arguments[0])?.0.is_none();
        let hides = precise && !matches!(fun, Math::Determinant | Math::Inverse);
        let scalar = self
            .inner(arguments[0])
            .scalar()
            .ok_or_else(|| invalid!("{fun:?} has no float to work on"))?;
        for (index, argument) in arguments.iter_mut().enumerate() {
            if hides {
                *argument = self.hide(*argument)?;
            }
            if (fun, index) == (Math::Refract, 2) {
                *argument = self.convert(*argument, scalar)?;
            } else if widens {
                let zero = self.like(*argument, 0)?;
                *argument = self.vector(vec![*argument, zero])?;
            }
        }
        let mut result = self.math(fun, &arguments)?;
        if widens {
            result = self.part(result, 0)?;
        }
        if hides { self.hide(result) } else { Ok(result) }
    }

    fn ignoring_nan(&mut self, fun: Math, a: Expr, b: Expr) -> Result<Expr> {
        let mut result = self.math(fun, &[a, b])?;
        for (operand, other) in [(a, b), (b, a)] {
            let is_nan = self.is_nan(operand)?;
            result = self.select(is_nan, other, result)?;
        }
        Ok(result)
    }

    /// A fraction, and either the whole part or the exponent.
    fn split(&mut self, value: Expr, wants_whole: bool) -> Result<[Expr; 2]> {
        let (size, scalar) = self.numeric(value)?;
        if scalar.kind != ScalarKind::Float {
            return Err(invalid!("Modf or Frexp has no float to work on"));
        }
        // naga gives the exponent the width of the float, which Vulkan forbids.
        if !wants_whole && scalar != Scalar::F32 {
            return Err(unsupported!(
                "the GLSL.std.450 instruction Frexp on {} bits",
                8 * scalar.width
            ));
        }
        let (fun, result) = match wants_whole {
            true => (Math::Modf, PredeclaredType::ModfResult { size, scalar }),
            false => (Math::Frexp, PredeclaredType::FrexpResult { size, scalar }),
        };
        self.translator.module.generate_predeclared_type(result);
        let pair = self.math(fun, &[value])?;
        Ok([self.part(pair, 0)?, self.part(pair, 1)?])
    }
}
