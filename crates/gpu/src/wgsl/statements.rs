//! Statements: the walk over the kernel's body, with its blocks, branches and loops.

use super::{
    Writer, holds,
    jumps::{Labels, labels_after},
    layout::Home,
    type_name,
};
use crate::{forms::Form, locals::Locals, params::Quantity};
use ambidex_core::ir::{Body, Label, Memory, Op, Stmt, Type, Value};
use smallvec::smallvec;

impl Writer<'_> {
    /// The statements of the kernel itself.
    pub(super) fn kernel_body(&mut self) {
        let body = &self.function.body;
        let exit = self.function.exit;
        for layout in self.layouts.clone().into_values() {
            if let Home::Local { len } = layout.home
                && self.schedule.locals == Locals::Private
            {
                emit!(
                    self,
                    "var {}: array<{}, {len}>;",
                    layout.name,
                    layout.scalar
                );
            }
        }
        self.jumps.find_wrapped(body, &[exit], &mut Vec::new());
        // Where faulted cells linger, `return` could pass a barrier that they wait at.
        let wrapped = self.lingering.before_barriers && self.jumps.wrapped.contains(&exit);
        if wrapped {
            self.open_breakable(exit, smallvec![exit]);
        }
        self.body(body, &[exit]);
        if wrapped {
            self.line("break;");
            self.close_breakable();
        }
    }

    /// `falls_to` are the labels that are reached by running off the body's end.
    fn body(&mut self, body: &Body, falls_to: &[Label]) {
        // The body may be a loop's, so a vector that is written anywhere may be stale by now.
        let outer_vectors = self.vectors.loaded.clone();
        self.forget_vectors(|_| true);
        let is_outermost = std::ptr::eq(body, &self.function.body);
        for (at, stmt) in body.stmts.iter().enumerate() {
            if is_outermost {
                self.reach_outermost_statement(at);
            }
            let is_expression = |value| !self.function.op(value).has_effect();
            match *stmt {
                Stmt::Let(value) if is_expression(value) => {
                    emit!(self, "let {value} = {};", self.expression(value))
                }
                Stmt::Store(ref access, value) => self.store(access, value),
                Stmt::Declare(_) => {}
                Stmt::Check {
                    ok,
                    site,
                    ref values,
                } => self.check_or_defer(ok, site, values, &body.stmts[at + 1..]),
                // The rest may jump, or let other points see memory, so no store waits past them.
                _ => {
                    self.finish_stores();
                    self.statement(stmt, labels_after(body, at, falls_to));
                    self.forget_vectors_after(stmt);
                }
            }
        }
        self.finish_stores();
        self.jump(&body.end, falls_to);
        // The names of the body's own vectors go out of scope.
        self.vectors.loaded = outer_vectors;
    }

    /// Only a point's own element is known to be as it was, and only if `stmt` has no store to it.
    fn forget_vectors_after(&mut self, stmt: &Stmt) {
        let function = self.function;
        self.forget_vectors(|memory: Memory| {
            let is_own = function.buffer(memory).is_some_and(|it| it.per_point);
            let stores = |inner: &Stmt| matches!(inner, Stmt::Store(to, _) if to.memory == memory);
            !is_own || holds(stmt, &stores)
        });
    }

    /// `lands` are the labels that are reached by running off its end, other than its own.
    fn statement(&mut self, stmt: &Stmt, mut lands: Labels) {
        lands.extend(stmt.label());
        match *stmt {
            Stmt::Let(value) => match self.function.op(value) {
                Op::Atomic(op, access) => self.atomic(value, op, &access),
                Op::Collective(collective, operand, _) => {
                    self.collective(value, collective, operand)
                }
                Op::StoreTexel(write) => self.store_texel(write),
                _ => unreachable!("{value} is an expression"),
            },
            Stmt::Print { site, ref values } => self.print(site, values),
            Stmt::Barrier(_) => self.barrier(),
            Stmt::Loop {
                head,
                ref init,
                exit,
                ref body,
            } => {
                self.declare_loop_variables(head, init, exit, body);
                self.repeat(stmt, head, exit, body, lands);
            }
            Stmt::Block { label, .. } | Stmt::If { label, .. } => self.block(stmt, label, lands),
            Stmt::Store(..) | Stmt::Declare(_) | Stmt::Check { .. } => {
                unreachable!("`body` writes these")
            }
        }
    }

    /// A block or an `if`.
    fn block(&mut self, stmt: &Stmt, label: Label, lands: Labels) {
        self.declare_results(label);
        let wrapped = self.jumps.wrapped.contains(&label);
        if wrapped {
            self.open_breakable(label, lands.clone());
        }
        let entered_converged = self.lingering.converged;
        match stmt {
            Stmt::If {
                condition,
                then,
                otherwise,
                ..
            } => self.branch(*condition, then, otherwise, &lands),
            _ => stmt.bodies().for_each(|body| self.body(body, &lands)),
        }
        if wrapped {
            self.line("break;");
            let escapes = self.close_breakable();
            self.pass_on(escapes);
        }
        self.arrive(label, entered_converged);
    }

    fn declare_results(&mut self, label: Label) {
        for &result in self.function.params(label) {
            emit!(
                self,
                "var {result}: {};",
                type_name(self.function.ty(result))
            );
        }
    }

    fn branch(&mut self, condition: Value, then: &Body, otherwise: &Body, lands: &[Label]) {
        let leaves = |body: &Body| body.end.target().is_some_and(|to| !lands.contains(&to));
        let is_empty =
            |body: &Body| body.stmts.is_empty() && body.end.args().is_empty() && !leaves(body);
        // An arm that leaves goes first, and an empty one last. Then there is no `else`, and a
        // chain of such branches does not nest.
        let is_negated = is_empty(then) || (leaves(otherwise) && !leaves(then));
        let [first, second] = if is_negated {
            [otherwise, then]
        } else {
            [then, otherwise]
        };
        let needs_else = !leaves(first) && !is_empty(second);

        let converged = self.lingering.converged && !self.uniformity().varies(condition);
        // A point that lingers after a return in the first arm goes on through the second.
        let first_returns = leaves(first) && first.end.target() == Some(self.function.exit);
        let lingers_in_second =
            self.lingering.possible || (first_returns && self.lingering.on_return());

        let not = if is_negated { "!" } else { "" };
        emit!(self, "if {not}{} {{", self.value(condition));
        self.lingering.converged = converged;
        self.body(first, lands);
        self.line(if needs_else { "} else {" } else { "}" });
        self.lingering.converged = converged;
        self.lingering.possible = lingers_in_second;
        self.body(second, lands);
        if needs_else {
            self.line("}");
        }
    }

    fn declare_loop_variables(&mut self, head: Label, init: &[Value], exit: Label, body: &Body) {
        for (&variable, &value) in self.function.params(head).iter().zip(init) {
            // FXC takes a flag that starts true to stay so through `flag = flag & other`. Integers
            // are safe from that, as each result of theirs is hidden.
            let is_fixed_flag = self.function.ty(value) == Type::Bool && self.is_constant(value);
            let first = if is_fixed_flag && !self.profile.earned(Form::Integers) {
                self.opaque(value)
            } else {
                self.choice(value)
            };
            emit!(self, "var {variable} = {first};");
        }
        self.declare_results(exit);
        if self.profile.llvmpipe && body.end.target() == Some(head) {
            self.hide_counters(head, body);
        }
    }

    fn repeat(&mut self, stmt: &Stmt, head: Label, exit: Label, body: &Body, lands: Labels) {
        self.loops = true;
        self.open_breakable(exit, lands);
        // With one way out, llvmpipe lets the turns of other lanes overwrite what a lane loaded and
        // left with.
        if self.profile.llvmpipe {
            emit!(self, "if {} != 0u {{ break; }}", self.param(Quantity::Zero));
        }
        let policy = self.enter_loop(stmt, exit, body);
        self.tile.loops_open += 1;
        self.body(body, &[head]);
        self.tile.loops_open -= 1;
        self.end_turn(&policy, head);
        let escapes = self.close_breakable();
        self.leave_loop(policy, exit, body);
        self.pass_on(escapes);
    }

    /// Where a loop is left once a counter's next value is a constant that it starts at, llvmpipe
    /// works out that the loop has -1 turns, and loses the results of the loops around it. So it is
    /// not told where such a counter starts.
    fn hide_counters(&mut self, head: Label, body: &Body) {
        let function = self.function;
        let is_constant = |value| function.constant(value).is_some();
        for (&variable, &next) in function.params(head).iter().zip(body.end.args()) {
            let tests_next = |stmt: &Stmt| match stmt.op(function) {
                Some(Op::Compare(_, a, b)) => {
                    [a, b].contains(&next) && (is_constant(a) || is_constant(b))
                }
                _ => false,
            };
            let ty = function.ty(variable);
            if ty.is_integer() && body.stmts.iter().any(|stmt| holds(stmt, &tests_next)) {
                emit!(
                    self,
                    "{variable} = {};",
                    self.pin(&variable.to_string(), ty)
                );
            }
        }
    }
}
