use crate::{Result, ir::*};

pub fn prepare(function: Function) -> Result<Function> {
    Ok(function)
}

/// A quotient or a remainder without a division, or `None` if it has to stay.
pub fn expand_division(_: &mut Builder, _: BinOp, _: Value, _: Value, _: bool) -> Option<Value> {
    None
}
