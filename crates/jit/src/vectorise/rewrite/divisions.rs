//! No processor divides vectors of integers, so each division gets steps that need no divider.
//!
//! The steps stand aside, and the division itself stays in the function. A remainder of consecutive
//! numbers is often consecutive, and then the steps are never made.

use ambidex_core::{
    analysis::Uniformity,
    ir::{BinOp, Builder, Function, Jump, Op, Stmt, Value},
    passes::expand_division,
};
use rustc_hash::FxHashMap;

pub type Divisions = FxHashMap<Value, Division>;

pub struct Division {
    /// Pure values, in order. They are in no body, so the analyses know nothing of them.
    pub steps: Vec<Value>,
    pub result: Value,
}

pub fn expand_divisions(f: &mut Function, uniformity: &Uniformity) -> Divisions {
    use BinOp::*;
    let mut found = Vec::new();
    f.body.walk(&mut |stmt| {
        // A scalar has a divider, but a product is quicker still if the divisor is a constant.
        if let &Stmt::Let(value) = stmt
            && let Op::Binary(op @ (UDiv | SDiv | URem | SRem), a, b) = f.op(value)
            && (uniformity.varies(value) || f.constant(b).is_some())
        {
            found.push((value, op, a, b));
        }
    });
    let mut builder = Builder::new(std::mem::replace(f, Function::new("")));
    let mut divisions = Divisions::default();
    for (value, op, a, b) in found {
        // The steps are built in a body of their own, which is then taken apart.
        builder.open();
        let result = expand_division(&mut builder, op, a, b, !uniformity.varies(b));
        let body = builder.close(Jump::Unreachable);
        let steps = body.stmts.into_iter().map(|stmt| match stmt {
            Stmt::Let(step) => step,
            _ => unreachable!("a division is pure"),
        });
        if let Some(result) = result {
            divisions.insert(
                value,
                Division {
                    steps: steps.collect(),
                    result,
                },
            );
        }
    }
    *f = builder.function;
    divisions
}
