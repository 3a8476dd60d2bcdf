//! `Default` for std's types. Generic code knows only their names, so those are taken apart.

use crate::{
    Lowered, Lowering, Operator, Scalar, VariantInfo,
    description::{facts::registered_by_name, types},
    storage::value::{Value, ir_type},
};
use std::rc::Rc;

/// Splits a list of types at the commas that no bracket encloses.
fn split_list(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_separator = move |c| {
        depth += i32::from("([<".contains(c)) - i32::from(")]>".contains(c));
        c == ',' && depth == 0
    };
    list.split(is_separator)
        .map(str::trim)
        .filter(|name| !name.is_empty())
}

impl Lowering {
    pub(crate) fn default_of(&mut self, name: &str) -> Lowered<Value> {
        let inside = |open, close| name.strip_prefix(open)?.strip_suffix(close);
        if let Some(scalar) = Scalar::named(name) {
            return Ok(Value::Scalar(scalar, self.ir.constant(ir_type(scalar), 0)));
        }
        if let Some(fields) = inside("(", ")") {
            return split_list(fields)
                .map(|field| self.default_of(field))
                .collect::<Lowered<Vec<_>>>()
                .map(Value::tuple);
        }
        if let Some((element, len)) = inside("[", "]").and_then(|array| array.rsplit_once("; "))
            && let Ok(len) = len.parse()
        {
            return Ok(Value::Repeat(Rc::new(self.default_of(element)?), len));
        }
        if inside("core::option::Option<", ">").is_some() {
            return self.construct(types::option(), 0, []);
        }
        if inside("core::marker::PhantomData<", ">").is_some() {
            return self.construct(
                types::anonymous("PhantomData", false, VariantInfo::PHANTOM_DATA),
                0,
                [],
            );
        }
        match registered_by_name(Operator::Default, name) {
            Some(function) => self.call_function(function, Vec::new()),
            None => self.not_portable(Operator::Default, name),
        }
    }
}
