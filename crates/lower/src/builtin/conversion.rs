//! `From` and `TryFrom` between std's types.

use crate::{
    Lowered, Lowering, Operator, OperatorUse, VariantInfo,
    description::types,
    storage::{
        place::{Form, Place},
        value::Value,
    },
    unreachable,
};
use ambidex_core::ir::BinOp;
use ambidex_syntax::Comparison;

impl Lowering {
    pub(crate) fn conversion(&mut self, operator: OperatorUse, value: Value) -> Lowered<Value> {
        let OperatorUse {
            op, left, right, ..
        } = operator;
        match (op, left.scalar(), right.scalar()) {
            (Operator::From, ..) if left.id == right.id => Ok(value),
            (Operator::From, Some(to), Some(_)) => self.cast_value(value, to),
            (Operator::From, None, _)
                if left.name == format!("core::option::Option<{}>", right.name) =>
            {
                self.construct(types::option(), 1, [value])
            }
            (Operator::From, None, None)
                if left.name.starts_with('(') && right.name.starts_with('[') =>
            {
                self.elements_of(value).map(Value::tuple)
            }
            (Operator::From, None, None)
                if left.name.starts_with('[') && right.name.starts_with('(') =>
            {
                match value {
                    Value::Record(_, fields) => Ok(Value::Array(fields)),
                    _ => unreachable(),
                }
            }
            (Operator::TryFrom, Some(to), Some(from)) if to.is_integer() && from.is_integer() => {
                let (value, mut outside) = (self.raw(value)?, self.truth(false));
                for (beyond, limit, needed) in [
                    (Comparison::Lt, to.min(), from.min() < to.min()),
                    (Comparison::Gt, to.max(), from.max() > to.max()),
                ] {
                    if needed {
                        let limit = self.integer(from, limit);
                        let beyond = self.compare_scalars(beyond, from, value, limit);
                        outside = self.ir.binary(BinOp::Or, outside, beyond);
                    }
                }
                const ERROR: &[VariantInfo] = &[VariantInfo::new("TryFromIntError", &["0"], 0)];
                let error = self.construct(
                    types::anonymous("TryFromIntError", false, ERROR),
                    0,
                    [Value::unit()],
                )?;
                let converted = Value::Scalar(to, self.cast(from, value, to));
                Ok(self.either(
                    types::anonymous("Result", true, VariantInfo::RESULT),
                    outside,
                    [vec![converted], vec![error]],
                ))
            }
            _ => self.no_impl(op, Some(operator), &Place::Value(value)),
        }
    }

    fn elements_of(&mut self, array: Value) -> Lowered<Vec<Value>> {
        let array = Place::Value(array);
        let Form::Array(len) = self.form(&array) else {
            return unreachable();
        };
        let element = |index| {
            let index = self.index(index);
            self.element(&array, index)
                .and_then(|element| self.read(&element))
        };
        (0..len).map(element).collect()
    }
}
