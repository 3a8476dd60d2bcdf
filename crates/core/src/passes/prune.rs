//! Removes the values, label parameters, locals and stores that nothing needs.

use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

pub fn prune(mut function: Function) -> Function {
    let mut is_read = SecondaryMap::<Memory, bool>::new();
    function.walk_accesses(|access, writes| is_read[access.memory] |= !writes);
    let is_dead = |stmt: &Stmt, function: &Function| match *stmt {
        Stmt::Declare(memory) | Stmt::Store(Access { memory, .. }, _) => {
            !is_read[memory] && matches!(function.memories[memory].kind, MemoryKind::Local { .. })
        }
        _ => false,
    };

    // Each parameter with each value that it may get, sorted so that a parameter's are together.
    let mut sources: Vec<(Value, Value)> = Vec::new();
    let mut pass = |label, args: &[Value]| {
        sources.extend(
            function
                .params(label)
                .iter()
                .zip(args)
                .map(|(&p, &a)| (p, a)),
        )
    };
    let mut needed = Vec::new();
    function.body.walk_jumps(&mut |jump| {
        jump.target()
            .into_iter()
            .for_each(|label| pass(label, jump.args()))
    });
    function.body.walk(&mut |stmt| match stmt {
        Stmt::Loop { head, init, .. } => pass(*head, init),
        &Stmt::Let(value) => needed.extend(function.op(value).has_effect().then_some(value)),
        _ if is_dead(stmt, &function) => {}
        _ => needed.extend(stmt.operands(&function)),
    });
    sources.sort_unstable();

    let mut live = SecondaryMap::<Value, bool>::with_capacity(function.values.len());
    while let Some(value) = needed.pop() {
        if std::mem::replace(&mut live[value], true) {
            continue;
        }
        match function.op(value) {
            Op::Param => {
                let from_first = &sources[sources.partition_point(|&(param, _)| param < value)..];
                needed.extend(
                    from_first
                        .iter()
                        .take_while(|&&(param, _)| param == value)
                        .map(|&(_, arg)| arg),
                );
            }
            op => needed.extend(op.operands()),
        }
    }

    let mut body = std::mem::replace(&mut function.body, Body::jump(function.exit, &[]));
    let keep_live = |label, args: &mut Values| {
        let mut params = function.params(label).iter();
        args.retain(|_| params.next().is_some_and(|&param| live[param]));
    };
    body.edit(&mut |body| {
        body.stmts.retain_mut(|stmt| {
            if let Stmt::Loop { head, init, .. } = stmt {
                keep_live(*head, init);
            }
            if let Stmt::Let(value) = *stmt {
                live[value]
            } else {
                !is_dead(stmt, &function)
            }
        });
        drop_overwritten_stores(&function, &mut body.stmts);
        if let Jump::To(label, args) = &mut body.end {
            keep_live(*label, args);
        }
    });
    function
        .labels
        .values_mut()
        .for_each(|label| label.params.retain(|param| live[*param]));
    function.body = body;
    function
}

/// Drops a store if the next access to its memory is a store to the same place.
fn drop_overwritten_stores(function: &Function, stmts: &mut Vec<Stmt>) {
    let mut next_stores = FxHashMap::<Memory, Access>::default();
    stmts.reverse();
    stmts.retain(|stmt| {
        match *stmt {
            Stmt::Store(access, _) => {
                let place = Access {
                    site: None,
                    ..access
                };
                return next_stores.insert(access.memory, place) != Some(place);
            }
            _ if next_stores.is_empty() => {}
            Stmt::Let(value) if !function.op(value).has_effect() => {
                function
                    .op(value)
                    .access()
                    .and_then(|access| next_stores.remove(&access.memory));
            }
            // A fault poisons the outputs, so it does not matter what they hold by then.
            Stmt::Check { .. } => {}
            _ => next_stores = FxHashMap::default(),
        }
        true
    });
    stmts.reverse();
}
