//! Moves what does not change in a loop to just before it.

use crate::ir::*;
use cranelift_entity::SecondaryMap;

pub fn hoist(mut function: Function) -> Function {
    let mut body = std::mem::replace(&mut function.body, Body::jump(function.exit, &[]));
    Hoisting { f: &function, levels: SecondaryMap::new(), before_loops: Vec::new() }.body(&mut body);
    Function { body, ..function }
}

struct Hoisting<'a> {
    f: &'a Function,
    /// How many loops enclose each definition.
    levels: SecondaryMap<Value, usize>,
    /// What goes before each enclosing loop, outermost first.
    before_loops: Vec<Vec<Stmt>>,
}

impl Hoisting<'_> {
    fn body(&mut self, body: &mut Body) {
        let level = self.before_loops.len();
        for mut stmt in std::mem::take(&mut body.stmts) {
            match &mut stmt {
                &mut Stmt::Let(value) => {
                    let op = self.f.op(value);
                    let lowest = op.operands().map(|operand| self.levels[operand]).max().unwrap_or(0);
                    self.levels[value] = if self.may_run_early(op) { lowest } else { level };
                    if self.levels[value] < level {
                        self.before_loops[self.levels[value]].push(stmt);
                        continue;
                    }
                }
                Stmt::Loop { head, body: inner, .. } => {
                    self.f.params(*head).iter().for_each(|&param| self.levels[param] = level + 1);
                    self.before_loops.push(Vec::new());
                    self.body(inner);
                    body.stmts.extend(self.before_loops.pop().into_iter().flatten());
                }
                _ => stmt.bodies_mut().for_each(|inner| self.body(inner)),
            }
            for &param in stmt.label().map_or(&[][..], |label| self.f.params(label)) {
                self.levels[param] = level;
            }
            body.stmts.push(stmt);
        }
    }

    fn may_run_early(&self, op: Op) -> bool {
        match op {
            Op::Load(access) => self.f.is_read_only(access.memory) && self.is_always_in_bounds(access),
            _ => op.is_pure(),
        }
    }

    fn is_always_in_bounds(&self, access: Access) -> bool {
        let is_own = self.f.op(access.index) == Op::Builtin(Builtin::Slot);
        is_own && self.f.buffer(access.memory).is_some_and(|buffer| buffer.per_point)
    }
}
