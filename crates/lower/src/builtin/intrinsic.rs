//! The primitives that the portable library is written on. Its `intrinsics.rs` says what each does.
//!
//! Only the library can call one, so an argument that does not suit it is a bug of ours.

use crate::{
    Lowered, Lowering, RustType, Scalar,
    storage::{
        place::{Outline, Place},
        value::{RecordKind, Value, ir_type},
    },
    unreachable,
};
use ambidex_core::ir::{self, BinOp, Conversion, MathFn, Op, Type, UnOp};
use ambidex_syntax::{AggregateIntrinsic, GeneralIntrinsic, Intrinsic, NumberIntrinsic};
use std::rc::Rc;

impl Lowering {
    /// `result` is the type that the library's signature gives the result.
    pub(crate) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        args: Vec<Value>,
        result: Option<RustType>,
    ) -> Lowered<Value> {
        match intrinsic {
            Intrinsic::General(op) => self.general_intrinsic(op, &args),
            Intrinsic::Number(op) => {
                self.number_intrinsic(op, &args, result.and_then(RustType::scalar))
            }
            Intrinsic::Aggregate(op) => self.aggregate_intrinsic(op, &args),
            Intrinsic::Iterator(op) => self.iterator_intrinsic(op, &args),
            Intrinsic::IteratorIs(question) => {
                let iterator = self.deref(&Place::Value(args[0].clone()))?;
                let answer = self.iterator_is(question, &iterator)?;
                Ok(Value::bool(self.ir.truth(answer)))
            }
            Intrinsic::Space(op) => self.space_intrinsic(op, &args[1..]),
            Intrinsic::Texture(op) => self.texture_intrinsic(op, &args),
            Intrinsic::Atomic(op) => {
                let atomic = self.pointee(args[0].clone())?;
                self.atomic(op, &atomic, &args[1..])
            }
            Intrinsic::Total(_) => {
                let total = self.pointee(args[0].clone())?;
                let is_bf16 = self.constant_argument(&args[2])? != 0;
                let half = if is_bf16 {
                    ir::Narrow::Bf16
                } else {
                    ir::Narrow::F16
                };
                self.add_to_total(&total, &Place::Value(args[1].clone()), half)?;
                Ok(Value::unit())
            }
        }
    }

    /// The bits of an argument that the library always passes as a constant.
    pub(crate) fn constant_argument(&mut self, argument: &Value) -> Lowered<u64> {
        let value = self.raw(argument.clone())?;
        Ok(self.ir.known(value).expect("the library passes a constant"))
    }

    fn general_intrinsic(&mut self, op: GeneralIntrinsic, args: &[Value]) -> Lowered<Value> {
        use GeneralIntrinsic::*;
        let dialect = || {
            self.dialect
                .expect("only the body of a maths function has a dialect")
        };
        let answer = match op {
            IsConstant => self.is_constant(&args[0]),
            IsNumber => matches!(args[0], Value::Scalar(..)),
            Debug => self.ir.is_debug(),
            FastMath => self.ir.function.fast_math,
            OnGpu => dialect().approximations,
            PreciseGpu => dialect().precise,
            Transmute => return Ok(args[0].clone()),
            UnsetArray => {
                let len = self.constant_argument(&args[0])?;
                return Ok(Value::Repeat(Rc::new(Value::Unset), len));
            }
            Unsupported => {
                return match self.peeled(args[0].clone())? {
                    Value::Record(RecordKind::Text(cause), _) => self.fail(cause),
                    _ => unreachable(),
                };
            }
            UnaryMath | BinaryMath => {
                let function = MathFn::ALL[self.constant_argument(&args[0])? as usize];
                let (scalar, x) = self.scalar(args[1].clone())?;
                let y = args.get(2).map(|y| self.raw(y.clone())).transpose()?;
                return Ok(Value::Scalar(scalar, self.ir.math(function, x, y)));
            }
        };
        Ok(Value::bool(self.ir.truth(answer)))
    }

    fn aggregate_intrinsic(&mut self, op: AggregateIntrinsic, args: &[Value]) -> Lowered<Value> {
        use AggregateIntrinsic::*;
        let place = self.pointee(args[0].clone())?;
        let arg = |index: usize| args[index].clone();
        match (op, self.outline(&place)) {
            (_, Outline::Unset) => unreachable(),
            (Len, _) => self.len(&place).map(Value::usize),
            (Element, _) => {
                let index = self.raw(arg(1))?;
                self.element(&place, index).map(Value::reference)
            }
            (Subslice, _) => {
                let start = self.raw(arg(1))?;
                let len = self.raw(arg(2))?;
                self.subslice(&place, start, len).map(Value::reference)
            }
            (SliceBounds, _) => {
                let len = self.len(&place)?;
                let (start, end) = self.slice_bounds(arg(1), len)?;
                Ok(Value::tuple([start, end].map(Value::usize)))
            }
            (FieldCount, Outline::Record(_, count)) => {
                Ok(Value::usize(self.ir.index(count as u64)))
            }
            (FieldAt, Outline::Record(_, count)) => {
                let index = self.raw(arg(1))?;
                self.field_at(&place, count, index).map(Value::reference)
            }
            (WithFields, Outline::Record(kind, count)) => {
                let fields = (0..count as u64).map(|index| {
                    let index = Value::usize(self.ir.index(index));
                    self.call(Place::Value(arg(1)), vec![index])
                });
                Ok(Value::Record(kind, fields.collect::<Lowered<_>>()?))
            }
            (FieldCount | FieldAt | WithFields, _) => unreachable!("{op:?} takes a struct"),
        }
    }

    fn number_intrinsic(
        &mut self,
        op: NumberIntrinsic,
        args: &[Value],
        result: Option<Scalar>,
    ) -> Lowered<Value> {
        use NumberIntrinsic::*;
        let (scalar, a) = self.scalar(args[0].clone())?;
        let rest = self.all_raw(&args[1..])?;
        let to = result.unwrap_or(scalar);
        let value = match op {
            Cast => self.ir.cast(scalar, a, to),
            Bitcast => self.ir.convert(Conversion::Bitcast, a, ir_type(to)),
            HalfToFloat => self.ir.convert(Conversion::HalfToFloat, a, Type::F32),
            FloatToHalf => self.ir.convert(Conversion::FloatToHalf, a, Type::I32),

            WrappingAdd => self.ir.wrapping(BinOp::Add, scalar, a, rest[0]),
            WrappingSub => self.ir.wrapping(BinOp::Sub, scalar, a, rest[0]),
            WrappingMul => self.ir.wrapping(BinOp::Mul, scalar, a, rest[0]),
            AddFits => self.ir.fits(BinOp::Add, scalar, a, rest[0]),
            SubFits => self.ir.fits(BinOp::Sub, scalar, a, rest[0]),
            MulFits => self.ir.fits(BinOp::Mul, scalar, a, rest[0]),
            MulHigh => self.ir.multiply_high(scalar, a, rest[0]),
            IntMin | FloatMin => self.ir.binary(minimum(scalar), a, rest[0]),
            IntMax | FloatMax => self.ir.binary(maximum(scalar), a, rest[0]),
            LeadingZeros => self.count_bits(UnOp::LeadingZeros, scalar, a),
            TrailingZeros => self.count_bits(UnOp::TrailingZeros, scalar, a),
            CountOnes => self.count_bits(UnOp::CountOnes, scalar, a),

            Abs => self.ir.unary(UnOp::FAbs, a),
            Sqrt => self.ir.unary(UnOp::Sqrt, a),
            Floor => self.ir.unary(UnOp::Floor, a),
            Ceil => self.ir.unary(UnOp::Ceil, a),
            Trunc => self.ir.unary(UnOp::Trunc, a),
            RoundTiesEven => self.ir.unary(UnOp::RoundEven, a),
            MulAdd => self.ir.emit(ir_type(scalar), Op::Fma(a, rest[0], rest[1])),
            Pin => self.ir.unary(UnOp::Pin, a),
            ApproxSin => self.ir.unary(UnOp::ApproxSin, a),
            ApproxCos => self.ir.unary(UnOp::ApproxCos, a),
            ApproxExp2 => self.ir.unary(UnOp::ApproxExp2, a),
            ApproxLog2 => self.ir.unary(UnOp::ApproxLog2, a),
        };
        Ok(Value::Scalar(to, value))
    }

    /// Gives a `u32`. A narrow integer lives in 32 bits, whose spare ones must not count.
    fn count_bits(&mut self, op: UnOp, scalar: Scalar, value: ir::Value) -> ir::Value {
        let bits = scalar.bits();
        let spare = 32u64.saturating_sub(bits.into());
        let mut own = self
            .ir
            .binary_const(BinOp::And, value, u64::MAX >> (64 - bits));
        if op == UnOp::TrailingZeros && spare > 0 {
            // The count of a zero stops at this bit.
            own = self.ir.binary_const(BinOp::Or, own, 1 << bits);
        }
        let mut count = self.ir.unary(op, own);
        if op == UnOp::LeadingZeros {
            count = self.ir.binary_const(BinOp::Sub, count, spare);
        }
        self.ir.cast(scalar.word(), count, Scalar::U32)
    }
}

pub(super) fn minimum(scalar: Scalar) -> BinOp {
    match scalar {
        Scalar::Bool => BinOp::And,
        _ if scalar.is_float() => BinOp::FMin,
        _ if scalar.is_signed() => BinOp::SMin,
        _ => BinOp::UMin,
    }
}

pub(super) fn maximum(scalar: Scalar) -> BinOp {
    match scalar {
        Scalar::Bool => BinOp::Or,
        _ if scalar.is_float() => BinOp::FMax,
        _ if scalar.is_signed() => BinOp::SMax,
        _ => BinOp::UMax,
    }
}
