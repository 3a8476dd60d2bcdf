//! `Default` for std's types, where rustc could not name a portable impl.

use crate::{
    Lowered, Lowering, Operator, RustType, TypeInfo,
    description::{
        facts::registered_by_name,
        spelling::{Spelling, Structure},
        types::{self, NONE},
    },
    storage::value::{Value, ir_type},
};
use std::rc::Rc;

impl Lowering {
    pub(crate) fn default_of(&mut self, ty: RustType) -> Lowered<Value> {
        match ty.spelling().structure() {
            // It has been looked up by its id, and another type may have its name.
            Structure::Other => self.not_portable(Operator::Default, ty.name),
            _ => self.default_of_part(ty.spelling()),
        }
    }

    fn default_of_part(&mut self, ty: Spelling) -> Lowered<Value> {
        match ty.structure() {
            Structure::Scalar(scalar) => {
                Ok(Value::Scalar(scalar, self.ir.constant(ir_type(scalar), 0)))
            }
            Structure::Tuple(fields) => {
                let fields = fields.into_iter().map(|field| self.default_of_part(field));
                Ok(Value::tuple(fields.collect::<Lowered<Vec<_>>>()?))
            }
            Structure::Array(element, len) => {
                Ok(Value::Repeat(Rc::new(self.default_of_part(element)?), len))
            }
            Structure::Option(_) => self.construct(types::option(), NONE, []),
            Structure::PhantomData => {
                let info = TypeInfo::phantom_data(types::unidentified("PhantomData"));
                self.construct(info, 0, [])
            }
            Structure::Other => match registered_by_name(Operator::Default, ty) {
                Some(function) => self.call_function(function, Vec::new()),
                None => self.not_portable(Operator::Default, &ty.to_string()),
            },
        }
    }
}
