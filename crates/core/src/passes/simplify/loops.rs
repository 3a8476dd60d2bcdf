//! Full unrolling of short loops, and induction-variable elimination: a loop loses the variables
//! that follow from others.
//!
//! ```text
//! for k in 0..3 { sum += x[k] }          =>    sum += x[0]; sum += x[1]; sum += x[2]
//!
//! loop (k = 0, at = first) {                   loop (k = 0) {
//!     x[at] = 0                          =>        x[first + k * width] = 0
//!     jump (k + 1, at + width)                     jump (k + 1)
//! }                                            }
//! ```

use super::{Sequel, Simplifier};
use crate::{ir::*, passes::elements::own_offset};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most that one unrolled loop may have.
struct Limits {
    turns: usize,
    added_statements: usize,
}

const USUAL_LIMITS: Limits = Limits {
    turns: 32,
    added_statements: 384,
};
/// For a loop where constant indices would free a local array or a point's own element, or fold a
/// table.
const EAGER_LIMITS: Limits = Limits {
    turns: 64,
    added_statements: 2048,
};
/// Any other loop that holds a loop is unrolled only where that copies nothing.
const OUTER_LIMITS: Limits = Limits {
    turns: 1,
    added_statements: 0,
};
/// About how many statements a maths function will become. Fusion unrolls before it has.
const MATH_SIZE: usize = 50;
/// The longest array that is worth freeing.
const MAX_FREED_LEN: u32 = 64;
/// The most statements that unrolling adds in one round.
pub const MAX_GROWTH: usize = 16_384;

impl<'a> Simplifier<'a> {
    /// Builds an old loop.
    pub(super) fn repeat(&mut self, head: Label, init: &[Value], body: &'a Body) -> Sequel {
        let mut args = self.all(init);
        // Unrolling builds the body again and again, until its exit test folds and it leaves.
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

        // An earlier turn may have stored anywhere, so nothing is known of memory in the body.
        self.versions.change_all();
        let start = self.b.mark();
        let mut new_head = None;
        let new_body = self.nested(start, |this| {
            let label = *new_head.insert(this.b.label_like(&args));
            let variables = this.variables(head, label, &args, body);
            match this.turns(head, &args, &variables, body) {
                Ok(next) => Jump::To(label, next),
                Err(leaves) => leaves,
            }
        });
        // If it no longer repeats, the next round makes it a block.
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
            Sequel::Ends(Jump::Unreachable)
        } else {
            self.results(&target, self.b.function.params(exit))
        }
    }

    /// What stands for each variable of the old loop. One that never changes is its first value.
    /// One that moves in step with a counter is worked out from it, so that bounds carry over.
    fn variables(&mut self, head: Label, new_head: Label, init: &[Value], body: &Body) -> Values {
        let old = self.old;
        let params = self.old.params(head);
        let mut variables = Values::from_slice(self.b.function.params(new_head));
        let step = |at: usize| old.other_operand(BinOp::Add, body.end.args()[at], params[at]);
        let counts = |at: usize| step(at).and_then(|step| old.constant(step)) == Some(1);
        let mut inside = None;
        for at in 0..params.len() {
            let next = body.end.args()[at];
            let ty = old.ty(params[at]);
            // Each turn passes on the variable itself, nothing, or the constant that it began with.
            let is_reset = old.constant(next).is_some() && self.value(next) == init[at];
            if next == params[at] || old.op(next) == Op::Undef || is_reset {
                variables[at] = init[at];
                self.progressed = true;
                continue;
            }
            // Otherwise it has to grow by a step, beside a counter that grows by one.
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
            // The step has to be the same in every turn.
            if old.constant(step).is_none()
                && inside
                    .get_or_insert_with(|| defined_in(old, head, body))
                    .contains(&step)
            {
                continue;
            }
            // `init + (count - first count) * step`
            let count = self.b.function.params(new_head)[counter];
            let step = self.value(step);
            let turns = self.b.binary(BinOp::Sub, count, init[counter]);
            let distance = self.b.binary(BinOp::Mul, turns, step);
            variables[at] = self.b.binary(BinOp::Add, init[at], distance);
            self.progressed = true;
        }
        variables
    }

    fn should_unroll(&mut self, head: Label, init: &[Value], body: &Body) -> bool {
        let mut size = 0;
        let mut nests = false;
        let mut frees = false;
        body.walk(&mut |stmt| {
            size += match *stmt {
                Stmt::Let(value) if matches!(self.old.op(value), Op::Math(..)) => MATH_SIZE,
                _ => 1,
            };
            nests |= matches!(stmt, Stmt::Loop { .. });
            frees |= stmt
                .access(self.old)
                .is_some_and(|access| self.gains_from_constant(access));
        });
        let limits = match (frees, nests) {
            (true, _) => EAGER_LIMITS,
            (false, false) => USUAL_LIMITS,
            (false, true) => OUTER_LIMITS,
        };
        // The first copy of the body adds nothing.
        let most_added = limits.added_statements.min(self.room);
        let most_turns = limits.turns.min(1 + most_added / size.max(1));
        let Some(turns) = self.count_turns(head, init, body, most_turns) else {
            return false;
        };
        self.room -= turns.saturating_sub(1) * size;
        true
    }

    /// Whether a constant in place of the access's index might turn it into a register or a
    /// constant.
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
    /// `limit`. It runs the loop's own statements on the values that are known.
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
            // No test was decided in this turn, so later turns are unlikely to show more.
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

/// The values that a loop's own body defines, leaving out those of nested bodies.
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
