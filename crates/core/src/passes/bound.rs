//! Loop bounding: makes every loop end. A GPU's compiler may take a loop without effects to be
//! finite, and drop it. It then runs the code that follows, whose checks were removed because the
//! loop's condition implied them.
//!
//! ```text
//!                              turns = 0
//! while x != 1 {               while x != 1 {
//!     x = step(x)        =>        x = step(x)
//!                                  check turns < turns + 1; turns += 1
//! }                            }
//! ```

use crate::ir::*;

/// Gives each loop that might not end a count of its turns, and a check that fails when the count
/// is used up.
pub fn bound_loops(mut function: Function) -> Function {
    // Without a site, the kernel neither writes nor faults.
    let Some(first_site) = function.sites.keys().next() else {
        return function;
    };
    let mut body = function.take_body();
    body.edit(&mut |outer| {
        for stmt in &mut outer.stmts {
            if let Stmt::Loop {
                head, init, body, ..
            } = stmt
                && !makes_progress(&function, *head, body)
            {
                let site = site_in(&function, body).unwrap_or(first_site);
                count_turns(&mut function, site, *head, init, body);
            }
        }
    });
    function.body = body;
    function
}

/// The first site in a body. A loop has none of its own, so its fault borrows this one's line.
fn site_in(function: &Function, body: &Body) -> Option<Site> {
    let mut found = None;
    body.walk(&mut |stmt| {
        let site = match *stmt {
            Stmt::Check { site, .. } => Some(site),
            _ => stmt.access(function).and_then(|access| access.site),
        };
        found = found.or(site);
    });
    found
}

/// Adds a counter to the loop's variables, and a check that it does not wrap.
fn count_turns(
    function: &mut Function,
    near: Site,
    head: Label,
    init: &mut Values,
    body: &mut Body,
) {
    let Jump::To(_, next) = &mut body.end else {
        return;
    };
    let message = Message::new(|_| {
        format!(
            "a loop near here has turned {} times, which is a GPU's limit",
            u32::MAX
        )
    });
    let site = function.sites.push(SiteData {
        message: Some(message),
        ..function.sites[near].clone()
    });
    let mut value = |ty, op| function.values.push(ValueData { ty, op });
    let zero = value(Type::I32, Op::Const(0));
    let one = value(Type::I32, Op::Const(1));
    let turns = value(Type::I32, Op::Param);
    let more = value(Type::I32, Op::Binary(BinOp::Add, turns, one));
    // Mesa takes `more != 0` to end the loop in its first turn.
    let ok = value(Type::Bool, Op::Compare(Cmp::ULt, turns, more));
    function.labels[head].params.push(turns);
    init.push(zero);
    next.push(more);
    body.stmts.extend([
        Stmt::Let(more),
        Stmt::Let(ok),
        Stmt::Check {
            ok,
            site,
            values: Values::new(),
        },
    ]);
}

/// Whether the loop is sure to end, or each turn does something that no compiler may drop.
fn makes_progress(function: &Function, head: Label, body: &Body) -> bool {
    let variables = LoopVariables {
        function,
        now: function.params(head),
        next: body.end.args(),
    };
    let shows_progress = |stmt: &Stmt| match *stmt {
        Stmt::Let(value) => function.op(value).has_effect() || stmt.waits(function),
        Stmt::Barrier(_) | Stmt::Print { .. } => true,
        Stmt::Check { ok, .. } => variables.will_change(ok, true),
        _ => stmt
            .guard()
            .is_some_and(|guard| variables.will_change(guard.condition, !guard.leaves_if)),
    };
    body.end.target() != Some(head) || body.stmts.iter().any(shows_progress)
}

/// The variables of a loop.
struct LoopVariables<'a> {
    function: &'a Function,
    now: &'a [Value],
    next: &'a [Value],
}

impl LoopVariables<'_> {
    /// Whether a counter keeps `condition` from being `value` in every turn.
    fn will_change(&self, condition: Value, value: bool) -> bool {
        match self.function.op(condition) {
            Op::Unary(UnOp::Not, inner) => self.will_change(inner, !value),
            // One operand is enough to make an `and` false, or an `or` true.
            Op::Binary(op @ (BinOp::And | BinOp::Or), a, b) if (op == BinOp::And) == value => {
                self.will_change(a, value) || self.will_change(b, value)
            }
            Op::Compare(cmp, a, b) if value => self.will_fail(cmp, a, b),
            Op::Compare(cmp, a, b) => cmp
                .negated_and_swapped()
                .is_some_and(|cmp| self.will_fail(cmp, b, a)),
            _ => false,
        }
    }

    /// Whether a counter is sure to make the comparison false in some turn.
    fn will_fail(&self, cmp: Cmp, a: Value, b: Value) -> bool {
        // An odd step comes to every number, the least and the greatest too.
        let visits_all = |value| self.step(value).is_some_and(|step| step % 2 == 1);
        // With a short step and a near end, the counter passes the end before it can wrap.
        let is_short = |number| (1..1 << 30).contains(&number);
        match (cmp, self.function.op(b)) {
            (Cmp::ULt | Cmp::SLt, _) if visits_all(a) || visits_all(b) => true,
            (Cmp::ULt | Cmp::SLt | Cmp::ULe | Cmp::SLe, Op::Const(end)) => {
                is_short(end) && self.step(a).is_some_and(is_short)
            }
            (Cmp::ULt, Op::Builtin(_)) => self.step(a).is_some_and(is_short),
            (Cmp::Ne, Op::Const(_)) => visits_all(a),
            _ => false,
        }
    }

    /// The constant that each turn adds to a value.
    fn step(&self, value: Value) -> Option<u64> {
        let (variable, _) = self.function.as_offset(value);
        let at = self.now.iter().position(|&other| other == variable)?;
        let (base, step) = self.function.as_offset(self.next[at]);
        (base == variable).then_some(step)
    }
}
