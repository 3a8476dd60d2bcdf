//! Loops lose the variables that follow from others, and short ones are unrolled.

use super::{Flow, Simplifier};
use crate::{ir::*, passes::elements::own_offset};
use rustc_hash::{FxHashMap, FxHashSet};

/// Limits on the turns of an unrolled loop, and on the statements that it adds.
const USUAL_LIMITS: (usize, usize) = (32, 384);
/// The same, where constant indices would free a local array or a point's own element, or fold a
/// table.
const EAGER_LIMITS: (usize, usize) = (64, 2048);
/// The longest array that is worth freeing.
const MAX_FREED_LEN: u32 = 64;
/// The most statements that unrolling adds in one round.
pub const MAX_GROWTH: usize = 16_384;

impl<'a> Simplifier<'a> {
    pub(super) fn repeat(&mut self, head: Label, init: &[Value], body: &'a Body) -> Flow {
        let mut args = self.all(init);
        if body.end.target() != Some(head) || self.should_unroll(head, &args, body) {
            self.progressed = true;
            let end = loop {
                self.bind(head, &args);
                match self.statements(body) {
                    Some(jump) => break jump,
                    None if body.end.target() == Some(head) => args = self.all(body.end.args()),
                    None => break self.jump(&body.end),
                }
            };
            return self.finish_block(end);
        }

        self.versions.change_all();
        let (start, mut new_head) = (self.b.mark(), None);
        let new_body = self.nested(start, |this| {
            let label = *new_head.insert(this.b.label_like(&args));
            let variables = this.variables(head, label, &args, body);
            this.turns(head, &args, &variables, body)
                .map_or_else(|jump| jump, |next| Jump::To(label, next))
        });
        self.progressed |= new_body.end.target() != new_head;
        let target = self.pop_target();
        let exit = target.label.unwrap_or_else(|| self.b.label(&[]));
        self.b.push(Stmt::Loop {
            head: new_head.expect("the body is built"),
            init: args,
            exit,
            body: new_body,
        });
        if target.jumps == 0 {
            Flow::Ends(Jump::Unreachable)
        } else {
            self.results(&target, self.b.function.params(exit))
        }
    }

    /// What stands for each variable of the old loop. One that never changes is its first value.
    /// One that moves in step with a counter is worked out from it, so that bounds carry over.
    fn variables(&mut self, head: Label, new_head: Label, init: &[Value], body: &Body) -> Values {
        let (old, params) = (self.old, self.old.params(head));
        let mut variables = Values::from_slice(self.b.function.params(new_head));
        let step = |at: usize| old.other_operand(BinOp::Add, body.end.args()[at], params[at]);
        let counts = |at: usize| step(at).and_then(|step| old.constant(step)) == Some(1);
        let mut inside = None;
        for at in 0..params.len() {
            let (next, ty) = (body.end.args()[at], old.ty(params[at]));
            let is_reset = old.constant(next).is_some() && self.value(next) == init[at];
            if next == params[at] || old.op(next) == Op::Undef || is_reset {
                variables[at] = init[at];
                self.progressed = true;
                continue;
            }
            let Some(step) = step(at).filter(|_| ty == Type::I64 || counts(at)) else {
                continue;
            };
            let is_counter = |&other: &usize| {
                let starts_alike = self.b.function.constant(init[other]).is_some()
                    || init[other] == init[at] && counts(at);
                counts(other) && old.ty(params[other]) == ty && starts_alike
            };
            let Some(counter) = (0..params.len())
                .find(is_counter)
                .filter(|&counter| counter != at)
            else {
                continue;
            };
            if old.constant(step).is_none()
                && inside
                    .get_or_insert_with(|| defined_in(old, head, body))
                    .contains(&step)
            {
                continue;
            }
            let (count, step) = (self.b.function.params(new_head)[counter], self.value(step));
            let turns = self.b.binary(BinOp::Sub, count, init[counter]);
            let distance = self.b.binary(BinOp::Mul, turns, step);
            variables[at] = self.b.binary(BinOp::Add, init[at], distance);
            self.progressed = true;
        }
        variables
    }

    fn should_unroll(&mut self, head: Label, init: &[Value], body: &Body) -> bool {
        let (mut size, mut nests, mut frees) = (0, false, false);
        body.walk(&mut |stmt| {
            size += 1;
            nests |= matches!(stmt, Stmt::Loop { .. });
            frees |= match *stmt {
                Stmt::Let(value) => self
                    .old
                    .op(value)
                    .access()
                    .is_some_and(|access| self.gains_from_constant(access)),
                Stmt::Store(access, _) => self.gains_from_constant(access),
                _ => false,
            };
        });
        let (most_turns, most_added) = match (frees, nests) {
            (true, _) => EAGER_LIMITS,
            (false, false) => USUAL_LIMITS,
            (false, true) => (1, 0),
        };
        let most_added = most_added.min(self.room);
        let Some(turns) = self.count_turns(
            head,
            init,
            body,
            most_turns.min(1 + most_added / size.max(1)),
        ) else {
            return false;
        };
        self.room -= turns.saturating_sub(1) * size;
        true
    }

    fn gains_from_constant(&self, access: Access) -> bool {
        let is_small = |bytes: usize| bytes <= MAX_FREED_LEN as usize * access.stride as usize;
        self.old.constant(access.index).is_none()
            && match &self.old.memories[access.memory].kind {
                &MemoryKind::Local { len, .. } => len <= MAX_FREED_LEN,
                MemoryKind::Table(bytes) => is_small(bytes.len()),
                MemoryKind::Args => is_small(self.old.args_size as usize),
                &MemoryKind::Buffer(buffer) => {
                    let BufferParam {
                        per_point,
                        element_size,
                        ..
                    } = self.old.buffers[buffer as usize];
                    per_point
                        && is_small(element_size as usize)
                        && own_offset(self.old, &access).is_none()
                }
                _ => false,
            }
    }

    /// How many whole turns the loop makes at most, if constants alone show that it is within
    /// `limit`.
    fn count_turns(
        &mut self,
        head: Label,
        init: &[Value],
        body: &Body,
        limit: usize,
    ) -> Option<usize> {
        let old = self.old;
        let mut args: Vec<_> = init
            .iter()
            .map(|&value| self.b.function.constant(value))
            .collect();
        // The values of the loop's own body, whether known or not.
        let mut own = FxHashMap::<Value, Option<u64>>::default();
        for turn in 0..=limit {
            own.extend(old.params(head).iter().copied().zip(args));
            let mut can_end = false;
            let bits = |own: &FxHashMap<_, _>, value| {
                let outer = || match old.op(value) {
                    Op::Const(bits) => Some(bits),
                    Op::Undef => None,
                    _ => self.b.function.constant(self.values[value]),
                };
                own.get(&value).copied().unwrap_or_else(outer)
            };
            for stmt in &body.stmts {
                if let Stmt::Let(value) = *stmt {
                    let ValueData { ty, op } = old.values[value];
                    let decides = |settled| {
                        op.operands()
                            .any(|operand| bits(&own, operand) == Some(settled))
                    };
                    let result = match op {
                        Op::Binary(BinOp::And, ..) if decides(0) => Some(0),
                        Op::Binary(BinOp::Or, ..) if decides(ty.mask()) => Some(ty.mask()),
                        _ => eval::pure(old, ty, op, |operand| bits(&own, operand)),
                    };
                    can_end |= ty == Type::Bool && result.is_some();
                    own.insert(value, result);
                } else if let Some(guard) = stmt.guard() {
                    match bits(&own, guard.condition) {
                        Some(holds) if (holds != 0) == guard.leaves_if => return Some(turn),
                        known => can_end |= known.is_some(),
                    }
                } else if let Some(label) = stmt.label() {
                    own.extend(old.params(label).iter().map(|&param| (param, None)));
                }
            }
            if !can_end {
                return None;
            }
            args = body
                .end
                .args()
                .iter()
                .map(|&value| bits(&own, value))
                .collect();
        }
        None
    }
}

fn defined_in(function: &Function, head: Label, body: &Body) -> FxHashSet<Value> {
    let mut values: FxHashSet<_> = function.params(head).iter().copied().collect();
    for stmt in &body.stmts {
        match *stmt {
            Stmt::Let(value) => values.extend([value]),
            _ => values.extend(
                stmt.label()
                    .iter()
                    .flat_map(|&label| function.params(label)),
            ),
        }
    }
    values
}
