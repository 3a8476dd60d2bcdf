//! Rewrites a loop variable that starts apart in each lane but steps alike, as its start plus a
//! uniform counter. An index that begins consecutive is then seen to stay so.
//!
//! ```text
//! loop head(i = x) {              loop head(n = 0) {
//!                                     i = add x, n
//!     load m[i]              =>       load m[i]
//!     jump head(i + width)            jump head(n + width)
//! }                               }
//! ```

use ambidex_core::{
    analysis::Uniformity,
    ir::{BinOp, Body, Function, Jump, Label, Op, Stmt, Value, ValueData},
};

/// Whether anything changed.
pub fn share_counters(f: &mut Function, uniformity: &Uniformity) -> bool {
    let mut body = std::mem::replace(&mut f.body, Body::jump(f.exit, &[]));
    let before = f.values.len();
    rewrite(f, uniformity, &mut body);
    f.body = body;
    f.values.len() > before
}

fn rewrite(f: &mut Function, uniformity: &Uniformity, body: &mut Body) {
    for stmt in &mut body.stmts {
        stmt.bodies_mut()
            .for_each(|inner| rewrite(f, uniformity, inner));
        if let Stmt::Loop {
            head, init, body, ..
        } = stmt
        {
            rewrite_loop(f, uniformity, *head, init, body);
        }
    }
}

fn rewrite_loop(
    f: &mut Function,
    uniformity: &Uniformity,
    head: Label,
    init: &mut [Value],
    body: &mut Body,
) {
    let next = match &mut body.end {
        Jump::To(to, next) if *to == head => next,
        _ => return,
    };
    for slot in 0..init.len() {
        let variable = f.params(head)[slot];
        let Some((op, step)) = uniform_step(f, uniformity, variable, next[slot]) else {
            continue;
        };
        // The counter takes the variable's place, and the variable keeps its name for its users.
        let ty = f.ty(variable);
        let counter = f.values.push(ValueData { ty, op: Op::Param });
        f.labels[head].params[slot] = counter;
        f.values[variable].op = Op::Binary(BinOp::Add, init[slot], counter);
        init[slot] = f.values.push(ValueData {
            ty,
            op: Op::Const(0),
        });
        next[slot] = f.values.push(ValueData {
            ty,
            op: Op::Binary(op, counter, step),
        });
        body.stmts.insert(0, Stmt::Let(variable));
        body.stmts.push(Stmt::Let(next[slot]));
    }
}

/// What each turn adds to a varying variable or takes from it, if that is uniform.
fn uniform_step(
    f: &Function,
    uniformity: &Uniformity,
    variable: Value,
    next: Value,
) -> Option<(BinOp, Value)> {
    let (op, step) = match f.op(next) {
        Op::Binary(op @ (BinOp::Add | BinOp::Sub), from, step) if from == variable => (op, step),
        Op::Binary(BinOp::Add, step, from) if from == variable => (BinOp::Add, step),
        _ => return None,
    };
    (uniformity.varies(variable) && !uniformity.varies(step)).then_some((op, step))
}
