//! Jumps. WGSL has no labels, so a jump falls through, breaks, or sets a flag and breaks out of
//! several loops. A block that is left early is *wrapped* in a loop of one turn.
//!
//! ```text
//! 'a: {                        var leave_a = false;
//!     loop {                   loop {
//!         if c { break 'a }        loop { if c { leave_a = true; break; } .. }
//!         ..                       if leave_a { break; }
//!     }                            ..
//!     ..                           break;
//! }                            }
//! ```

use super::Writer;
use ambidex_core::ir::{Body, Jump, Label, Op, Stmt, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// Labels that all name one place in the text.
pub(super) type Labels = SmallVec<[Label; 4]>;

#[derive(Default)]
pub(super) struct Jumps {
    /// The blocks and `if`s that need a loop of one turn around them.
    pub wrapped: FxHashSet<Label>,
    /// The WGSL loops that are open, outermost first.
    open: Vec<Breakable>,
}

/// A WGSL loop, whether it is one of the kernel's or a wrapping.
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
/// `falls_to` are those that are reached by running off the end of `body`.
pub(super) fn labels_after(body: &Body, at: usize, falls_to: &[Label]) -> Labels {
    let end_is_silent = match &body.end {
        Jump::To(label, args) => args.is_empty() && falls_to.contains(label),
        Jump::Unreachable => true,
    };
    if end_is_silent && at + 1 == body.stmts.len() {
        falls_to.into()
    } else {
        Labels::new()
    }
}

impl Jumps {
    /// Finds the labels with a jump that can neither fall through nor use a real loop's `break`.
    pub fn find_wrapped(&mut self, body: &Body, falls_to: &[Label], loop_lands: &mut Vec<Label>) {
        for (at, stmt) in body.stmts.iter().enumerate() {
            let Some(label) = stmt.label() else { continue };
            let mut lands = labels_after(body, at, falls_to);
            lands.push(label);
            if let Stmt::Loop { head, body, .. } = stmt {
                let outer = loop_lands.len();
                loop_lands.extend(lands);
                self.find_wrapped(body, &[*head], loop_lands);
                loop_lands.truncate(outer);
            } else {
                for body in stmt.bodies() {
                    self.find_wrapped(body, &lands, loop_lands);
                }
            }
        }
        if let Some(to) = body.end.target()
            && !falls_to.contains(&to)
            && !loop_lands.contains(&to)
        {
            self.wrapped.insert(to);
        }
    }
}

impl Writer<'_> {
    pub(super) fn open_breakable(&mut self, label: Label, lands: Labels) {
        self.jumps.open.push(Breakable {
            label,
            lands,
            start: self.text.len(),
            flagged: false,
            escapes: Labels::new(),
        });
        self.line("loop {");
    }

    /// Gives the labels for `pass_on`.
    pub(super) fn close_breakable(&mut self) -> Labels {
        self.line("}");
        let breakable = self.jumps.open.pop().expect("a loop is open");
        // Only now is it known that the loop needs a flag, which is declared before it.
        if breakable.flagged {
            let indent = "    ".repeat(self.depth);
            let declaration = format!("{indent}var leave_{} = false;\n", breakable.label);
            self.text.insert_str(breakable.start, &declaration);
        }
        breakable.escapes
    }

    /// Goes on with the jumps that broke out of a loop on their way further out.
    pub(super) fn pass_on(&mut self, escapes: Labels) {
        if !escapes.is_empty() {
            let flags: Vec<_> = escapes.iter().map(|it| format!("leave_{it}")).collect();
            emit!(self, "if {} {{ break; }}", flags.join(" || "));
        }
    }

    /// Ends a body. `falls_to` are the labels that are reached by running off its end.
    pub(super) fn jump(&mut self, jump: &Jump, falls_to: &[Label]) {
        let Jump::To(label, args) = jump else {
            // Only a lingering point gets here.
            return self.run_off_the_end(falls_to);
        };
        self.assign(self.function.params(*label), args);
        self.lingering.depart(*label);
        let returns = *label == self.function.exit;
        if falls_to.contains(label) {
            // It needs no text.
        } else if returns && self.lingering.on_return() {
            self.linger_on_return();
            self.run_off_the_end(falls_to);
        } else if returns && !self.lingering.before_barriers {
            self.line("return;");
        } else {
            self.break_to(*label);
        }
    }

    fn run_off_the_end(&mut self, falls_to: &[Label]) {
        for &label in falls_to {
            self.lingering.depart(label);
        }
    }

    fn break_to(&mut self, label: Label) {
        let open = &mut self.jumps.open;
        let at = open.iter().rposition(|it| it.lands.contains(&label));
        let at = at.expect("`find_wrapped` has given each jump a loop");
        // `break` leaves only the innermost loop. A flag carries the jump through the others.
        if at + 1 < open.len() {
            open[at].flagged = true;
            let flag = open[at].label;
            for inner in &mut open[at + 1..] {
                if !inner.escapes.contains(&flag) {
                    inner.escapes.push(flag);
                }
            }
            emit!(self, "leave_{flag} = true;");
        }
        self.line("break;");
    }

    /// Assigns all at once: a loop's variable may be the next value of another.
    fn assign(&mut self, variables: &[Value], values: &[Value]) {
        let changes: Vec<_> = std::iter::zip(variables, values)
            .filter(|&(to, from)| to != from && self.function.op(*from) != Op::Undef)
            .collect();
        for &(to, from) in &changes {
            if variables.contains(from) {
                emit!(self, "let next_{to} = {from};");
            }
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
