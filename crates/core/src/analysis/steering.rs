//! The integers that steer a kernel: those that its indices, checks and branches are made from.
//!
//! A width or a radius steers. A seed or a frame's number mostly does not, so what is known of one
//! launch holds for the next.

use crate::ir::*;
use cranelift_entity::SecondaryMap;

pub(crate) fn steering(function: &Function) -> SecondaryMap<Value, bool> {
    let mut waiting = Vec::new();
    // What each parameter of a label may be given.
    let mut sources = SecondaryMap::<Value, Vec<Value>>::new();
    let mut pass = |label: Label, args: &[Value]| {
        for (&param, &arg) in function.params(label).iter().zip(args) {
            sources[param].push(arg);
        }
    };
    function.body.walk(&mut |stmt| {
        waiting.extend(stmt.access(function).map(|access| access.index));
        match stmt {
            Stmt::Check { ok: condition, .. } | Stmt::If { condition, .. } => {
                waiting.push(*condition);
            }
            Stmt::Loop { head, init, .. } => pass(*head, init),
            _ => {}
        }
        for body in stmt.bodies() {
            if let Jump::To(label, args) = &body.end {
                pass(*label, args);
            }
        }
    });
    let mut steers = SecondaryMap::new();
    while let Some(value) = waiting.pop() {
        // No analysis follows a float.
        if !function.ty(value).is_float() && !std::mem::replace(&mut steers[value], true) {
            waiting.extend(function.op(value).operands());
            waiting.extend(&sources[value]);
        }
    }
    steers
}
