//! `as`, and `From` and `TryFrom` between std's types.

use crate::{
    Lowered, Lowering, Operator, OperatorUse, Scalar, TypeInfo, VariantInfo,
    description::{
        spelling::Structure,
        types::{self, SOME},
    },
    storage::{
        place::Place,
        value::{RecordKind, Value},
    },
};
use ambidex_core::ir::BinOp;
use ambidex_syntax::Comparison;

impl Lowering {
    pub(crate) fn conversion(&mut self, operator: OperatorUse, value: Value) -> Lowered<Value> {
        let OperatorUse {
            op,
            left: to,
            right: from,
            ..
        } = operator;
        match (op, to.scalar(), from.scalar()) {
            (Operator::From, ..) if to.id == from.id => return Ok(value),
            (Operator::From, Some(to), Some(_)) => return self.cast_value(value, to),
            (Operator::TryFrom, Some(to), Some(from)) if to.is_integer() && from.is_integer() => {
                return self.checked_cast(value, from, to);
            }
            _ => {}
        }
        // No other crate can implement `From` between these, so the impl is std's.
        match (op, to.spelling().structure(), &value) {
            (Operator::From, Structure::Option(inner), _) if inner == from.spelling() => {
                self.construct(types::option(), SOME, [value])
            }
            (Operator::From, Structure::Array(..), Value::Record(RecordKind::Tuple, fields)) => {
                Ok(Value::Array(fields.clone()))
            }
            (Operator::From, Structure::Tuple(_), _) if let Some(len) = value.array_len() => self
                .read_elements(&Place::Value(value), len)
                .map(Value::tuple),
            _ => self.no_impl(op, Some(operator), &Place::Value(value)),
        }
    }

    /// `as`, on a number or on an enum without data.
    pub(crate) fn cast_value(&mut self, value: Value, to: Scalar) -> Lowered<Value> {
        let (from, value) = match value {
            Value::Enum(value) => (Scalar::I64, self.ir.discriminant(&value.info, value.tag)),
            Value::Ref(_) => return self.fail("a reference cannot be cast in a kernel"),
            value => self.scalar(value)?,
        };
        Ok(Value::Scalar(to, self.ir.cast(from, value, to)))
    }

    /// `TryFrom` between integers.
    fn checked_cast(&mut self, value: Value, from: Scalar, to: Scalar) -> Lowered<Value> {
        let value = self.raw(value)?;
        let mut is_outside = self.ir.truth(false);
        for (beyond, limit, is_in_reach) in [
            (Comparison::Lt, to.min(), from.min() < to.min()),
            (Comparison::Gt, to.max(), from.max() > to.max()),
        ] {
            if is_in_reach {
                let limit = self.ir.integer(from, limit);
                let is_beyond = self.ir.compare_scalars(beyond, from, value, limit);
                is_outside = self.ir.binary(BinOp::Or, is_outside, is_beyond);
            }
        }

        const ERROR: &[VariantInfo] = &[VariantInfo::new("TryFromIntError", &["0"], 0)];
        let error = types::anonymous("TryFromIntError", false, ERROR);
        let error = self.construct(error, 0, [Value::unit()])?;
        let converted = Value::Scalar(to, self.ir.cast(from, value, to));
        let result = TypeInfo::result(types::unidentified("Result"));
        Ok(self.either(result, is_outside, [vec![converted], vec![error]]))
    }
}
