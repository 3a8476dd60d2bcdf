//! Scalar promotion in loops: keeps an element in a local for the length of a loop that touches
//! nothing else in its memory. The index has been hoisted already.
//!
//! ```text
//!                                    sum = c[i]; is_stored = false
//! for k in 0..n {                    for k in 0..n {
//!     c[i] += a[k] * b[k]     =>         sum += a[k] * b[k]; is_stored = true
//! }                                  }
//!                                    if is_stored { c[i] = sum }
//! ```

use super::hoist::{can_test_bounds, load_if_in_bounds};
use crate::ir::*;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// Looking only at loops this shallow keeps the time linear.
const MAX_HEIGHT: usize = 6;

/// Also says whether there are new locals to promote.
pub fn accumulate(mut function: Function) -> (Function, bool) {
    let mut body = function.take_body();
    let memories = function.memories.len();
    let mut b = Builder::new(function);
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
        // A local that this pass made for an inner loop is about to be promoted anyway.
        elements.retain(|access| (access.memory.as_u32() as usize) < old_memories);
        if elements.is_empty() {
            body.stmts.push(stmt);
            continue;
        }
        // Put the loads before the loop, and the stores after it.
        b.open();
        let kept: Vec<_> = elements
            .into_iter()
            .map(|access| HeldElement::start(b, access, &mut stmt))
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
    let mut labels = FxHashSet::from_iter([*head, *exit]);
    let mut defined = FxHashSet::default();
    let mut memories = BTreeMap::<Memory, Usage>::new();
    let mut note = |memory, access: Option<Access>, stores| {
        let access = access.map(Access::without_site);
        let usage = memories.entry(memory).or_insert(Usage {
            only_access: access,
            stores: false,
        });
        if usage.only_access != access {
            usage.only_access = None;
        }
        usage.stores |= stores;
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

    // A jump past the loop's exit would skip the final store, and a barrier lets other cells look.
    let mut escapes = false;
    body.walk_jumps(&mut |jump| {
        escapes |= jump.target().is_some_and(|label| !labels.contains(&label))
    });
    if escapes || body.any(&mut |stmt| stmt.waits(function)) {
        return Vec::new();
    }

    // An index that is defined outside the loop is the same in every turn.
    defined.extend(labels.iter().flat_map(|&label| function.params(label)));
    memories
        .into_values()
        .filter(|usage| usage.stores)
        .filter_map(|usage| usage.only_access)
        .filter(|access| matches!(access.ty, Stored::Whole(_)))
        .filter(|access| !defined.contains(&access.index) && can_test_bounds(function, *access))
        .collect()
}

/// What a loop does with one memory.
struct Usage {
    /// `None` if it touches several addresses, or does more than load and store.
    only_access: Option<Access>,
    stores: bool,
}

/// An element, and the two locals that stand for it in a loop.
struct HeldElement {
    element: Access,
    value: Access,
    /// If the loop does not store, the element may be another point's to write.
    is_stored: Access,
}

impl HeldElement {
    /// Loads the element, and makes the loop use the locals.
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
        let first = b.emit(ty, Op::Param);
        let no = b.constant(Type::Bool, 0);
        let yes = b.constant(Type::Bool, 1);
        load_if_in_bounds(b, element, first);
        b.extend([Stmt::Store(value, first), Stmt::Store(is_stored, no)]);
        let mut redirect = |body: &mut Body| {
            for stmt in std::mem::take(&mut body.stmts) {
                let access = stmt.access(&b.function);
                let touches_element = access.is_some_and(|access| access.memory == element.memory);
                match stmt {
                    Stmt::Store(_, new) if touches_element => {
                        body.stmts.push(Stmt::Store(value, new));
                        body.stmts.push(Stmt::Store(is_stored, yes));
                    }
                    Stmt::Let(loaded) if touches_element => {
                        b.function.values[loaded].op = Op::Load(value);
                        body.stmts.push(stmt);
                    }
                    _ => body.stmts.push(stmt),
                }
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

    /// Writes the element back.
    fn finish(self, b: &mut Builder) {
        let is_stored = b.load(self.is_stored);
        let value = b.load(self.value);
        b.when(is_stored, |b| b.push(Stmt::Store(self.element, value)));
    }
}
