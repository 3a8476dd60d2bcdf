//! The primitives that the portable library is written on. `crates/portable/src/library/intrinsics.rs` declares
//! them.

use crate::{
    Lowered, Lowering, RustType, Scalar,
    storage::{
        place::{Form, Place},
        value::{Kind, Value, ir_type},
    },
    unreachable,
};
use ambidex_core::ir::{
    self, Access, AtomicOp, BinOp, Builtin, Collective, Conversion, Op, Reduction, Stmt, Stored,
    Type, UnOp,
};
use std::rc::Rc;

impl Lowering {
    pub(crate) fn intrinsic(
        &mut self,
        name: &str,
        args: Vec<Value>,
        result: Option<RustType>,
    ) -> Lowered<Value> {
        let arg = |index: usize| args[index].clone();
        if let Some(op) = name.strip_prefix("atomic_") {
            return self
                .pointee(arg(0))
                .and_then(|place| self.atomic(op, &place, &args[1..]));
        }
        if let Some(op) = name.strip_prefix("tile_").filter(|_| args.len() == 2) {
            return self.collective(op, arg(1));
        }
        if let Some(value) = self.iterator_intrinsic(name, &args)? {
            return Ok(value);
        }
        let flag = |this: &mut Self, value| Ok(Value::bool(this.truth(value)));
        match name {
            "transmute" => Ok(arg(0)),
            "unset_array" => Ok(Value::Repeat(
                Rc::new(Value::Unset),
                self.raw(arg(0))
                    .map(|len| self.known(len))?
                    .expect("a const generic"),
            )),
            "is_constant" => flag(self, self.is_constant(&args[0])),
            "is_number" => flag(self, matches!(args[0], Value::Scalar(..))),
            "debug" => flag(self, self.dialect.debug),
            "fast_math" => flag(self, self.ir.function.fast_math),
            "precise_gpu" => flag(self, self.dialect.precise),
            "converts_halves" => flag(self, self.dialect.halves),
            "on_gpu" => flag(self, self.dialect.approximations),
            "unsupported" => match self.peeled(arg(0))? {
                Value::Record(Kind::Text(cause), _) => self.fail(cause),
                _ => unreachable(),
            },

            "index" => Ok(Value::usize(self.ir.builtin(Builtin::Index))),
            "cell_index" => Ok(Value::usize(self.ir.builtin(Builtin::CellIndex))),
            "tile_index" => Ok(Value::usize(self.ir.builtin(Builtin::TileIndex))),
            "in_bounds" if self.ir.function.cooperative => Ok(Value::bool(self.in_bounds())),
            "in_bounds" => flag(self, true),
            "sync" => {
                let site = self.cooperative_site();
                self.ir.push(Stmt::Barrier(site));
                Ok(Value::unit())
            }

            "len" | "element" | "subslice" | "slice_bounds" | "field_count" | "field_at"
            | "with_fields" => self.aggregate_intrinsic(name, &args),
            _ => self.number_intrinsic(name, &args, result.and_then(RustType::scalar)),
        }
    }

    fn aggregate_intrinsic(&mut self, name: &str, args: &[Value]) -> Lowered<Value> {
        let (place, arg) = (self.pointee(args[0].clone())?, |index: usize| {
            args[index].clone()
        });
        match (name, self.form(&place)) {
            (_, Form::Unset) => unreachable(),
            ("len", _) => self.len(&place).map(Value::usize),
            ("element", _) => self
                .raw(arg(1))
                .and_then(|index| self.element(&place, index))
                .map(Value::reference),
            ("subslice", _) => {
                let (start, len) = (self.raw(arg(1))?, self.raw(arg(2))?);
                self.subslice(&place, start, len).map(Value::reference)
            }
            ("slice_bounds", _) => {
                let len = self.len(&place)?;
                self.slice_bounds(arg(1), len)
                    .map(|(start, end)| Value::tuple([start, end].map(Value::usize)))
            }
            ("field_count", Form::Record(_, count)) => Ok(Value::usize(self.index(count as u64))),
            ("field_at", Form::Record(_, count)) => self
                .raw(arg(1))
                .and_then(|index| self.field_at(&place, count, index))
                .map(Value::reference),
            ("with_fields", Form::Record(kind, count)) => {
                let fields = (0..count as u64).map(|index| {
                    let index = Value::usize(self.index(index));
                    self.call(Place::Value(arg(1)), vec![index])
                });
                Ok(Value::Record(kind, fields.collect::<Lowered<_>>()?))
            }
            _ => self.fail(format!("the intrinsic `{name}` does not take this value")),
        }
    }

    fn number_intrinsic(
        &mut self,
        name: &str,
        args: &[Value],
        result: Option<Scalar>,
    ) -> Lowered<Value> {
        let (scalar, a) = self.scalar(args[0].clone())?;
        let rest = args[1..]
            .iter()
            .map(|arg| self.raw(arg.clone()))
            .collect::<Lowered<Vec<_>>>()?;
        let (to, pick) = (result.unwrap_or(scalar), |signed, unsigned| {
            if scalar.is_signed() { signed } else { unsigned }
        });
        let value = match (name, &rest[..]) {
            ("cast", []) => self.cast(scalar, a, to),
            ("half_to_float", []) => self.ir.convert(Conversion::HalfToFloat, a, Type::F32),
            ("float_to_half", []) => self.ir.convert(Conversion::FloatToHalf, a, Type::I32),
            ("bitcast", []) => self.ir.convert(Conversion::Bitcast, a, ir_type(to)),
            ("leading_zeros" | "trailing_zeros" | "count_ones", []) => {
                self.count_bits(name, scalar, a)
            }
            ("wrapping_add", &[b]) => self.wrapping(BinOp::Add, scalar, a, b),
            ("wrapping_sub", &[b]) => self.wrapping(BinOp::Sub, scalar, a, b),
            ("wrapping_mul", &[b]) => self.wrapping(BinOp::Mul, scalar, a, b),
            ("add_fits", &[b]) => self.fits(BinOp::Add, scalar, a, b),
            ("sub_fits", &[b]) => self.fits(BinOp::Sub, scalar, a, b),
            ("mul_fits", &[b]) => self.fits(BinOp::Mul, scalar, a, b),
            ("mul_high", &[b]) => self.multiply_high(scalar, a, b),
            ("int_min" | "int_max", &[b]) if scalar == Scalar::Bool => self.ir.binary(
                if name == "int_min" {
                    BinOp::And
                } else {
                    BinOp::Or
                },
                a,
                b,
            ),
            ("int_min", &[b]) => self.ir.binary(pick(BinOp::SMin, BinOp::UMin), a, b),
            ("int_max", &[b]) => self.ir.binary(pick(BinOp::SMax, BinOp::UMax), a, b),
            ("float_min", &[b]) => self.ir.binary(BinOp::FMin, a, b),
            ("float_max", &[b]) => self.ir.binary(BinOp::FMax, a, b),
            ("mul_add", &[b, c]) => self.ir.emit(ir_type(scalar), Op::Fma(a, b, c)),
            _ => match float_operation(name) {
                Some(op) => self.ir.unary(op, a),
                None => return self.fail(format!("there is no intrinsic `{name}`")),
            },
        };
        Ok(Value::Scalar(to, value))
    }

    fn count_bits(&mut self, name: &str, scalar: Scalar, value: ir::Value) -> ir::Value {
        let (bits, spare) = (scalar.bits(), 32u64.saturating_sub(scalar.bits().into()));
        let own = self
            .ir
            .binary_const(BinOp::And, value, u64::MAX >> (64 - bits));
        let count = match name {
            "count_ones" => self.ir.unary(UnOp::CountOnes, own),
            "leading_zeros" => {
                let count = self.ir.unary(UnOp::LeadingZeros, own);
                self.ir.binary_const(BinOp::Sub, count, spare)
            }
            _ => {
                let capped =
                    self.ir
                        .binary_const(BinOp::Or, own, if spare > 0 { 1 << bits } else { 0 });
                self.ir.unary(UnOp::TrailingZeros, capped)
            }
        };
        self.cast(
            if bits == 64 { Scalar::U64 } else { Scalar::U32 },
            count,
            Scalar::U32,
        )
    }

    fn cooperative_site(&mut self) -> ir::Site {
        self.ir.function.cooperative = true;
        self.access_site()
    }

    fn collective(&mut self, op: &str, value: Value) -> Lowered<Value> {
        let (scalar, value) = self.scalar(value)?;
        let kind = usize::from(scalar.is_signed()) + 2 * usize::from(scalar.is_float());
        let collective = match op {
            "sum" => Collective::Reduce(Reduction::Sum),
            "min" => Collective::Reduce([Reduction::UMin, Reduction::SMin, Reduction::FMin][kind]),
            "max" => Collective::Reduce([Reduction::UMax, Reduction::SMax, Reduction::FMax][kind]),
            _ => Collective::ExclusiveSum,
        };
        let site = self.cooperative_site();
        let result = self
            .ir
            .emit(ir_type(scalar), Op::Collective(collective, value, site));
        Ok(Value::Scalar(scalar, self.wrap(scalar, result)))
    }

    fn atomic(&mut self, op: &str, place: &Place, args: &[Value]) -> Lowered<Value> {
        let (place, scalar) = match (place, self.form(place)) {
            (Place::Either(tag, options), _) => {
                return self.switch(*tag, options.len(), |this, option| {
                    this.atomic(op, &options[option], args)
                });
            }
            (Place::Memory(place), Form::Scalar(scalar)) => (place, scalar),
            _ => return unreachable(),
        };
        let args = args
            .iter()
            .map(|arg| self.raw(arg.clone()))
            .collect::<Lowered<Vec<_>>>()?;
        let (access, pick) = (self.access_to_write(place, scalar)?, |signed, unsigned| {
            if scalar.is_signed() { signed } else { unsigned }
        });
        let op = match (op, &args[..]) {
            ("load", []) => AtomicOp::Load,
            ("store", &[value]) => AtomicOp::Store(value),
            ("swap", &[value]) => AtomicOp::Swap(value),
            ("add", &[value]) => AtomicOp::Update(
                if scalar.is_float() {
                    BinOp::FAdd
                } else {
                    BinOp::Add
                },
                value,
            ),
            ("sub", &[value]) => AtomicOp::Update(BinOp::Sub, value),
            ("and", &[value]) => AtomicOp::Update(BinOp::And, value),
            ("or", &[value]) => AtomicOp::Update(BinOp::Or, value),
            ("xor", &[value]) => AtomicOp::Update(BinOp::Xor, value),
            ("min", &[value]) => AtomicOp::Update(pick(BinOp::SMin, BinOp::UMin), value),
            ("max", &[value]) => AtomicOp::Update(pick(BinOp::SMax, BinOp::UMax), value),
            ("compare_exchange", &[expected, new]) if scalar.is_float() => {
                let [expected, new] = [expected, new]
                    .map(|value| self.ir.convert(Conversion::Bitcast, value, Type::I32));
                let bits = Access {
                    ty: Stored::Whole(Type::I32),
                    ..access
                };
                let old = self.ir.emit(
                    Type::I32,
                    Op::Atomic(AtomicOp::CompareExchange { expected, new }, bits),
                );
                return Ok(Value::Scalar(
                    scalar,
                    self.ir.convert(Conversion::Bitcast, old, Type::F32),
                ));
            }
            ("compare_exchange", &[expected, new]) => AtomicOp::CompareExchange { expected, new },
            _ => return self.fail(format!("there is no intrinsic `atomic_{op}`")),
        };
        Ok(Value::Scalar(
            scalar,
            self.ir.emit(ir_type(scalar), Op::Atomic(op, access)),
        ))
    }
}

fn float_operation(name: &str) -> Option<UnOp> {
    Some(match name {
        "abs" => UnOp::FAbs,
        "sqrt" => UnOp::Sqrt,
        "floor" => UnOp::Floor,
        "ceil" => UnOp::Ceil,
        "trunc" => UnOp::Trunc,
        "round_ties_even" => UnOp::RoundEven,
        "pin" => UnOp::Pin,
        "approx_sin" => UnOp::ApproxSin,
        "approx_cos" => UnOp::ApproxCos,
        "approx_exp2" => UnOp::ApproxExp2,
        "approx_log2" => UnOp::ApproxLog2,
        _ => return None,
    })
}
