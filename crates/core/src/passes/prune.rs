//! Dead code and dead store elimination: removes the values, label parameters, locals and stores
//! that nothing needs.
//!
//! ```text
//! loop (i = 0, unused = 0) {             loop (i = 0) {
//!     y[i] = 1                     =>        y[i] = 2
//!     y[i] = 2                               jump (i + 1)
//!     jump (i + 1, unused + i)           }
//! }
//! ```
//!
//! It marks from the effects backwards, so a cycle of values that feed only each other goes too.

use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

pub fn prune(mut function: Function) -> Function {
    // A local that is never read needs neither its stores nor its declaration.
    let mut is_read = SecondaryMap::<Memory, bool>::new();
    function.walk_accesses(|access, writes| is_read[access.memory] |= !writes);
    let is_dead = |stmt: &Stmt| match *stmt {
        Stmt::Declare(memory) | Stmt::Store(Access { memory, .. }, _) => {
            !is_read[memory] && matches!(function.memories[memory].kind, MemoryKind::Local { .. })
        }
        _ => false,
    };
    let live = live_values(&function, is_dead);

    // Sweep the statements and the jumps' arguments, and only then the parameters they go by.
    let mut body = std::mem::replace(&mut function.body, Body::jump(function.exit, &[]));
    let keep_live = |label, args: &mut Values| {
        let mut params = function.params(label).iter();
        args.retain(|_| params.next().is_some_and(|&param| live[param]));
    };
    body.edit(&mut |body| {
        body.stmts.retain_mut(|stmt| match stmt {
            Stmt::Let(value) => live[*value],
            Stmt::Loop { head, init, .. } => {
                keep_live(*head, init);
                true
            }
            _ => !is_dead(stmt),
        });
        drop_overwritten_stores(&function, &mut body.stmts);
        if let Jump::To(label, args) = &mut body.end {
            keep_live(*label, args);
        }
    });
    for label in function.labels.values_mut() {
        label.params.retain(|param| live[*param]);
    }
    function.body = body;
    function
}

/// A value that some jump gives to a label's parameter.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Passed {
    param: Value,
    arg: Value,
}

/// Marks the values that an effect or a branch depends on.
fn live_values(function: &Function, is_dead: impl Fn(&Stmt) -> bool) -> SecondaryMap<Value, bool> {
    let mut passed = Vec::new();
    let mut pass = |label, args: &[Value]| {
        for (&param, &arg) in function.params(label).iter().zip(args) {
            passed.push(Passed { param, arg });
        }
    };
    function.body.walk_jumps(&mut |jump| {
        if let Jump::To(label, args) = jump {
            pass(*label, args);
        }
    });
    let mut needed = Vec::new();
    function.body.walk(&mut |stmt| match *stmt {
        Stmt::Loop { head, ref init, .. } => pass(head, init),
        Stmt::Let(value) if function.op(value).has_effect() => needed.push(value),
        Stmt::Let(_) => {}
        _ if is_dead(stmt) => {}
        _ => needed.extend(stmt.operands(function)),
    });
    // This puts each parameter's arguments together.
    passed.sort_unstable();

    let mut live = SecondaryMap::<Value, bool>::with_capacity(function.values.len());
    while let Some(value) = needed.pop() {
        if live[value] {
            continue;
        }
        live[value] = true;
        match function.op(value) {
            Op::Param => {
                let first = passed.partition_point(|passed| passed.param < value);
                let own = passed[first..]
                    .iter()
                    .take_while(|passed| passed.param == value);
                needed.extend(own.map(|passed| passed.arg));
            }
            op => needed.extend(op.operands()),
        }
    }
    live
}

/// Drops a store if the next access to its memory is a store to the same address.
fn drop_overwritten_stores(function: &Function, stmts: &mut Vec<Stmt>) {
    // Going backwards, this has each memory's next store, if nothing can read the memory before it.
    let mut next_stores = FxHashMap::<Memory, Access>::default();
    stmts.reverse();
    stmts.retain(|stmt| {
        match *stmt {
            Stmt::Store(access, _) => {
                let address = access.without_site();
                let next = next_stores.insert(access.memory, address);
                return next != Some(address);
            }
            _ if next_stores.is_empty() => {}
            Stmt::Let(value) if !function.op(value).has_effect() => {
                if let Some(load) = function.op(value).access() {
                    next_stores.remove(&load.memory);
                }
            }
            // A fault poisons the outputs, so it does not matter what they hold by then.
            Stmt::Check { .. } => {}
            _ => next_stores = FxHashMap::default(),
        }
        true
    });
    stmts.reverse();
}
