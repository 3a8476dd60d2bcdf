//! Statements and jumps. WGSL has no labels, so a jump falls through, breaks, or sets a flag and
//! breaks out of several loops. A block that is left early becomes a loop of one turn.

use super::{Writer, layout::Home, tile::holds, type_name};
use crate::{locals::Locals, params::Quantity};
use ambidex_core::ir::{Body, Jump, Label, Op, Stmt, Value};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use std::slice;

/// Labels that all name one place in the text.
type Labels = SmallVec<[Label; 4]>;

#[derive(Default)]
pub(super) struct Flow {
    /// The blocks and `if`s that need a loop of one turn around them.
    wrapped: FxHashSet<Label>,
    /// The WGSL loops that are open, outermost first.
    open: Vec<Breakable>,
}

struct Breakable {
    label: Label,
    /// Where `break` goes.
    lands: Labels,
    /// Where its text starts, should it need a flag.
    start: usize,
    flagged: bool,
    /// The loops further out that are left from inside this one.
    escapes: Labels,
}

/// The labels that are reached by running off the end of statement `at`, other than its own.
fn after(body: &Body, at: usize, falls_to: &[Label]) -> Labels {
    let falls = match &body.end {
        Jump::To(label, args) => args.is_empty() && falls_to.contains(label),
        Jump::Unreachable => true,
    };
    if falls && at + 1 == body.stmts.len() {
        falls_to.into()
    } else {
        Labels::new()
    }
}

impl Flow {
    /// Finds the labels with a jump that can neither fall through nor use a real loop's `break`.
    fn plan(&mut self, body: &Body, falls_to: &[Label], loop_lands: &mut Vec<Label>) {
        for (at, stmt) in body.stmts.iter().enumerate() {
            let Some(label) = stmt.label() else { continue };
            let mut lands = after(body, at, falls_to);
            lands.push(label);
            if let Stmt::Loop { head, body, .. } = stmt {
                let outer = loop_lands.len();
                loop_lands.extend(lands);
                self.plan(body, &[*head], loop_lands);
                loop_lands.truncate(outer);
            } else {
                stmt.bodies()
                    .for_each(|body| self.plan(body, &lands, loop_lands));
            }
        }
        self.wrapped.extend(
            body.end
                .target()
                .filter(|to| !falls_to.contains(to) && !loop_lands.contains(to)),
        );
    }
}

impl Writer<'_> {
    /// The statements of the kernel itself.
    pub(super) fn kernel_body(&mut self) {
        let (body, exit) = (&self.function.body, self.function.exit);
        for layout in self.layouts.values().cloned().collect::<Vec<_>>() {
            if let (Home::Local { len }, Locals::Private) = (layout.home, self.schedule.locals) {
                emit!(
                    self,
                    "var {}: array<{}, {len}>;",
                    layout.name,
                    layout.scalar
                );
            }
        }
        self.flow.plan(body, &[exit], &mut Vec::new());
        // Where faulted cells linger, `return` could pass a barrier that they wait at.
        let wrapped = self.tile.lingers && self.flow.wrapped.contains(&exit);
        if wrapped {
            self.open_breakable(exit, smallvec![exit]);
        }
        self.body(body, &[exit]);
        if wrapped {
            self.line("break;");
            self.close_breakable();
        }
    }

    fn body(&mut self, body: &Body, falls_to: &[Label]) {
        let outer_vectors = self.vectors.loaded.clone();
        self.forget_vectors(|_| true);
        let outermost = std::ptr::eq(body, &self.function.body);
        for (at, stmt) in body.stmts.iter().enumerate() {
            if outermost {
                self.reach_outermost_statement(at);
            }
            let pure =
                |value| !matches!(self.function.op(value), Op::Atomic(..) | Op::Collective(..));
            match *stmt {
                Stmt::Let(value) if pure(value) => {
                    emit!(self, "let {value} = {};", self.expression(value))
                }
                Stmt::Store(ref access, value) => self.store(access, value),
                Stmt::Declare(_) => {}
                Stmt::Check {
                    ok,
                    site,
                    ref values,
                } => self.check_in_turn(ok, site, values, &body.stmts[at + 1..]),
                _ => {
                    self.finish_stores();
                    self.statement(stmt, after(body, at, falls_to));
                    let function = self.function;
                    let stores_to = |memory| {
                        holds(
                            slice::from_ref(stmt),
                            &|inner| matches!(inner, Stmt::Store(to, _) if to.memory == memory),
                        )
                    };
                    self.forget_vectors(|memory| {
                        function.buffer(memory).is_none_or(|it| !it.per_point) || stores_to(memory)
                    });
                }
            }
        }
        self.finish_stores();
        self.jump(&body.end, falls_to);
        self.vectors.loaded = outer_vectors;
    }

    fn statement(&mut self, stmt: &Stmt, mut lands: Labels) {
        match *stmt {
            Stmt::Let(value) => match self.function.op(value) {
                Op::Atomic(op, access) => self.atomic(value, op, &access),
                Op::Collective(collective, operand, _) => {
                    self.collective(value, collective, operand)
                }
                _ => unreachable!("{value} is pure"),
            },
            Stmt::Print { site, ref values } => self.print(site, values),
            Stmt::Barrier(_) => self.barrier(),
            Stmt::Loop {
                head,
                ref init,
                exit,
                ref body,
            } => {
                lands.push(exit);
                self.repeat(stmt, head, init, exit, body, lands);
            }
            Stmt::Block { label, .. } | Stmt::If { label, .. } => {
                lands.push(label);
                self.declare_results(label);
                let wrapped = self.flow.wrapped.contains(&label);
                if wrapped {
                    self.open_breakable(label, lands.clone());
                }
                let converged = self.tile.converged;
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
                self.arrive(label, converged);
            }
            Stmt::Store(..) | Stmt::Declare(_) | Stmt::Check { .. } => {
                unreachable!("`body` writes these")
            }
        }
    }

    fn declare_results(&mut self, label: Label) {
        for &result in &self.function.labels[label].params {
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
        let swap = is_empty(then) || (leaves(otherwise) && !leaves(then));
        let (first, second) = if swap {
            (otherwise, then)
        } else {
            (then, otherwise)
        };
        let (converged, may_be_dead) = (
            self.tile.converged && !self.uniformity().varies(condition),
            self.tile.may_be_dead,
        );

        emit!(
            self,
            "if {}{} {{",
            if swap { "!" } else { "" },
            self.value(condition)
        );
        self.tile.converged = converged;
        self.body(first, lands);
        // The other arm of a guard goes on at the same depth.
        let flat = leaves(first) || is_empty(second);
        // A point that lingers after its return goes on through that arm.
        let returns = leaves(first) && first.end.target() == Some(self.function.exit);
        let may_be_dead = may_be_dead || (returns && self.lingers_on_return());
        self.line(if flat { "}" } else { "} else {" });
        (self.tile.converged, self.tile.may_be_dead) = (converged, may_be_dead);
        self.body(second, lands);
        if !flat {
            self.line("}");
        }
    }

    fn repeat(
        &mut self,
        stmt: &Stmt,
        head: Label,
        init: &[Value],
        exit: Label,
        body: &Body,
        lands: Labels,
    ) {
        self.loops = true;
        for (&variable, &value) in self.function.labels[head].params.iter().zip(init) {
            emit!(self, "var {variable} = {};", self.choice(value));
        }
        self.declare_results(exit);
        if self.profile.llvmpipe && body.end.target() == Some(head) {
            self.hide_counters(head, body);
        }
        self.open_breakable(exit, lands);
        // With one way out, llvmpipe lets the turns of other lanes overwrite what a lane loaded and
        // left with.
        if self.profile.llvmpipe {
            emit!(self, "if {} != 0u {{ break; }}", self.param(Quantity::Zero));
        }
        let watch = self.enter_loop(stmt, exit, body);
        self.body(body, &[head]);
        self.end_turn(&watch, head);
        let escapes = self.close_breakable();
        self.leave_loop(watch, exit, body);
        self.pass_on(escapes);
    }

    /// Where a loop is left once a counter's next value is a constant that it starts at, llvmpipe
    /// works out that the loop has -1 turns, and loses the results of the loops around it. So it is
    /// not told where such a counter starts.
    fn hide_counters(&mut self, head: Label, body: &Body) {
        let function = self.function;
        for (&variable, &next) in function.params(head).iter().zip(body.end.args()) {
            let tests_next = |stmt: &Stmt| {
                matches!(*stmt, Stmt::Let(test) if matches!(function.op(test), Op::Compare(_, a, b)
                    if [a, b].contains(&next) && function.constant(a).or(function.constant(b)).is_some()))
            };
            if function.ty(variable).is_integer() && holds(&body.stmts, &tests_next) {
                emit!(
                    self,
                    "{variable} = {};",
                    self.pin(&variable.to_string(), function.ty(variable))
                );
            }
        }
    }

    fn open_breakable(&mut self, label: Label, lands: Labels) {
        self.flow.open.push(Breakable {
            label,
            lands,
            start: self.text.len(),
            flagged: false,
            escapes: Labels::new(),
        });
        self.line("loop {");
    }

    fn close_breakable(&mut self) -> Labels {
        self.line("}");
        let breakable = self.flow.open.pop().expect("a loop is open");
        if breakable.flagged {
            let declaration = format!(
                "{}var leave_{} = false;\n",
                "    ".repeat(self.depth),
                breakable.label
            );
            self.text.insert_str(breakable.start, &declaration);
        }
        breakable.escapes
    }

    /// Goes on with the jumps that broke out of a loop on their way further out.
    fn pass_on(&mut self, escapes: Labels) {
        if !escapes.is_empty() {
            let flags: Vec<_> = escapes
                .iter()
                .map(|label| format!("leave_{label}"))
                .collect();
            emit!(self, "if {} {{ break; }}", flags.join(" || "));
        }
    }

    fn jump(&mut self, jump: &Jump, falls_to: &[Label]) {
        let Jump::To(label, args) = jump else {
            // Only a lingering cell gets here, and it runs off the end of the body.
            return falls_to.iter().for_each(|&label| self.tile.depart(label));
        };
        self.assign(&self.function.labels[*label].params, args);
        self.tile.depart(*label);
        if falls_to.contains(label) {
            return;
        }
        if *label == self.function.exit && self.lingers_on_return() {
            self.linger_on_return();
            return falls_to.iter().for_each(|&label| self.tile.depart(label));
        }
        if *label == self.function.exit && !self.tile.lingers {
            return self.line("return;");
        }
        let open = &mut self.flow.open;
        let at = open
            .iter()
            .rposition(|breakable| breakable.lands.contains(label))
            .expect("the plan covers each jump");
        if let [target, inner @ ..] = &mut open[at..]
            && !inner.is_empty()
        {
            target.flagged = true;
            let flag = target.label;
            for breakable in inner
                .iter_mut()
                .filter(|breakable| !breakable.escapes.contains(&flag))
            {
                breakable.escapes.push(flag);
            }
            emit!(self, "leave_{flag} = true;");
        }
        self.line("break;");
    }

    /// Assigns all at once: a loop's variable may be the next value of another.
    fn assign(&mut self, variables: &[Value], values: &[Value]) {
        let changes = || {
            let function = self.function;
            variables
                .iter()
                .zip(values)
                .filter(move |(to, from)| to != from && function.op(**from) != Op::Undef)
        };
        let changes: Vec<_> = changes().collect();
        for &(to, from) in changes.iter().filter(|(_, from)| variables.contains(from)) {
            emit!(self, "let next_{to} = {from};");
        }
        for (to, from) in changes {
            let from = if variables.contains(from) {
                format!("next_{to}")
            } else {
                self.choice(*from)
            };
            emit!(self, "{to} = {from};");
        }
    }
}
