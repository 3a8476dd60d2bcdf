//! Keeps an element in a local for the length of a loop that touches nothing else in its memory,
//! as in `for k in 0..n { c[i] += a[k] * b[k] }`. The index has been hoisted already.

use super::hoist::{can_test_bounds, load_if_in_bounds};
use crate::ir::*;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// Looking only at loops this shallow keeps the time linear.
const MAX_HEIGHT: usize = 6;

/// Also says whether there are new locals to promote.
pub fn accumulate(mut function: Function) -> (Function, bool) {
    let mut body = std::mem::replace(&mut function.body, Body::jump(function.exit, &[]));
    let (memories, mut b) = (function.memories.len(), Builder::new(function));
    visit(&mut b, &mut body, memories);
    b.extend(body.stmts);
    let function = b.finish(body.end);
    let changed = function.memories.len() > memories;
    (function, changed)
}

/// Takes inner loops first, and gives the body's height.
fn visit(b: &mut Builder, body: &mut Body, old_memories: usize) -> usize {
    let mut greatest = 0;
    for mut stmt in std::mem::take(&mut body.stmts) {
        let height = stmt
            .bodies_mut()
            .map(|inner| visit(b, inner, old_memories) + 1)
            .max()
            .unwrap_or(0);
        greatest = greatest.max(height);
        let mut elements = if height <= MAX_HEIGHT {
            fixed_elements(&b.function, &stmt)
        } else {
            Vec::new()
        };
        elements.retain(|access| (access.memory.as_u32() as usize) < old_memories);
        if elements.is_empty() {
            body.stmts.push(stmt);
            continue;
        }
        b.open();
        let kept: Vec<_> = elements
            .into_iter()
            .map(|access| Kept::start(b, access, &mut stmt))
            .collect();
        b.push(stmt);
        kept.into_iter().for_each(|kept| kept.finish(b));
        body.stmts.extend(b.close(Jump::Unreachable).stmts);
    }
    greatest
}

/// The elements that a loop stores to, where it touches no other in the same memory.
fn fixed_elements(function: &Function, stmt: &Stmt) -> Vec<Access> {
    let Stmt::Loop {
        head, exit, body, ..
    } = stmt
    else {
        return Vec::new();
    };
    let (mut labels, mut defined) = (FxHashSet::from_iter([*head, *exit]), FxHashSet::default());
    // For each memory, its only access if it has one, and whether that is ever a store.
    let mut memories = BTreeMap::<Memory, (Option<Access>, bool)>::new();
    let mut note = |memory, access: Option<Access>, stores| {
        let access = access.map(|access| Access {
            site: None,
            ..access
        });
        let (only, stored) = memories.entry(memory).or_insert((access, false));
        (*only, *stored) = (only.filter(|_| *only == access), *stored || stores);
    };
    body.walk(&mut |stmt| match *stmt {
        Stmt::Let(value) => {
            defined.insert(value);
            match function.op(value) {
                Op::Load(access) => note(access.memory, Some(access), false),
                Op::Atomic(_, access) => note(access.memory, None, false),
                _ => {}
            }
        }
        Stmt::Store(access, _) => note(access.memory, Some(access), true),
        Stmt::Declare(memory) => note(memory, None, false),
        Stmt::Loop { head, exit, .. } => labels.extend([head, exit]),
        _ => labels.extend(stmt.label()),
    });
    let mut escapes = false;
    body.walk_jumps(&mut |jump| {
        escapes |= jump.target().is_some_and(|label| !labels.contains(&label))
    });
    if escapes || body.any(&mut |stmt| stmt.waits(function)) {
        return Vec::new();
    }
    defined.extend(labels.iter().flat_map(|&label| function.params(label)));
    let stored = memories
        .into_values()
        .filter_map(|(only, stored)| only.filter(|_| stored));
    let is_whole = |access: &Access| matches!(access.ty, Stored::Whole(_));
    stored
        .filter(|access| {
            is_whole(access)
                && !defined.contains(&access.index)
                && can_test_bounds(function, *access)
        })
        .collect()
}

struct Kept {
    element: Access,
    value: Access,
    /// If the loop does not store, the element may be another point's to write.
    is_stored: Access,
}

impl Kept {
    fn start(b: &mut Builder, element: Access, the_loop: &mut Stmt) -> Self {
        let ty = element.ty.value_type();
        let [value, is_stored] = [ty, Type::Bool].map(|ty| {
            let name = b.function.memories[element.memory].name.clone();
            let local = b.function.memories.push(MemoryData {
                name,
                kind: MemoryKind::Local { ty, len: 1 },
            });
            b.push(Stmt::Declare(local));
            Access::local(local, b.constant(Type::I32, 0), ty)
        });
        let (first, [no, yes]) = (
            b.emit(ty, Op::Param),
            [0, 1].map(|bits| b.constant(Type::Bool, bits)),
        );
        load_if_in_bounds(b, element, first);
        b.extend([Stmt::Store(value, first), Stmt::Store(is_stored, no)]);
        let mut redirect = |body: &mut Body| {
            for stmt in std::mem::take(&mut body.stmts) {
                match stmt {
                    Stmt::Store(access, new) if access.memory == element.memory => {
                        body.stmts
                            .extend([Stmt::Store(value, new), Stmt::Store(is_stored, yes)]);
                        continue;
                    }
                    Stmt::Let(old)
                        if b.function
                            .op(old)
                            .access()
                            .is_some_and(|it| it.memory == element.memory) =>
                    {
                        b.function.values[old].op = Op::Load(value);
                    }
                    _ => {}
                }
                body.stmts.push(stmt);
            }
        };
        the_loop
            .bodies_mut()
            .for_each(|body| body.edit(&mut redirect));
        Self {
            element,
            value,
            is_stored,
        }
    }

    fn finish(self, b: &mut Builder) {
        let (is_stored, value) = (b.load(self.is_stored), b.load(self.value));
        b.when(is_stored, |b| b.push(Stmt::Store(self.element, value)));
    }
}
