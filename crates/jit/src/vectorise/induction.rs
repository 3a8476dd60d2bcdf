//! Rewrites a loop variable that starts apart in each lane but steps alike, as its start plus a
//! uniform counter. An index that begins consecutive is then seen to stay so.

use ambidex_core::{
    analysis::Uniformity,
    ir::{BinOp, Body, Function, Jump, Op, Stmt, Value, ValueData},
};

/// Whether anything changed.
pub fn share_counters(f: &mut Function, uniformity: &Uniformity) -> bool {
    let mut body = std::mem::replace(
        &mut f.body,
        Body {
            stmts: Vec::new(),
            end: Jump::Unreachable,
        },
    );
    let before = f.values.len();
    rewrite(f, uniformity, &mut body);
    f.body = body;
    f.values.len() > before
}

fn rewrite(f: &mut Function, uniformity: &Uniformity, body: &mut Body) {
    for stmt in &mut body.stmts {
        match stmt {
            Stmt::Block { body, .. } => rewrite(f, uniformity, body),
            Stmt::If {
                then, otherwise, ..
            } => [then, otherwise]
                .into_iter()
                .for_each(|arm| rewrite(f, uniformity, arm)),
            Stmt::Loop {
                head, init, body, ..
            } => {
                rewrite(f, uniformity, body);
                let Body {
                    stmts,
                    end: Jump::To(to, next),
                } = body
                else {
                    continue;
                };
                for slot in (0..init.len()).filter(|_| to == head) {
                    let variable = f.labels[*head].params[slot];
                    let Some((op, step)) = uniform_step(f, uniformity, variable, next[slot]) else {
                        continue;
                    };
                    let ty = f.ty(variable);
                    let counter = f.values.push(ValueData { ty, op: Op::Param });
                    f.labels[*head].params[slot] = counter;
                    f.values[variable].op = Op::Binary(BinOp::Add, init[slot], counter);
                    init[slot] = f.values.push(ValueData {
                        ty,
                        op: Op::Const(0),
                    });
                    next[slot] = f.values.push(ValueData {
                        ty,
                        op: Op::Binary(op, counter, step),
                    });
                    stmts.insert(0, Stmt::Let(variable));
                    stmts.push(Stmt::Let(next[slot]));
                }
            }
            _ => {}
        }
    }
}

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
