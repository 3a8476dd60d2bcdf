//! Reshapes control flow so that most jumps fall through. A jump that cannot needs a loop of one
//! turn and perhaps a flag, and drivers do not see through those.
//!
//! ```text
//! if c { a } else { break 'outer }        if c { a; b; break 'outer }
//! b                                       else { break 'outer }
//! break 'outer                            // Both now fall through.
//! ```

use super::holds;
use ambidex_core::ir::{Body, Function, Jump, Label, Stmt};
use std::mem;

/// Guards are not absorbed below this depth, which leaves room within WGSL's limit.
const MAX_DEPTH: usize = 32;

pub(super) fn nest(function: &Function) -> Function {
    let mut nested = function.clone();
    reshape(function, &mut nested.body, None, &[function.exit], 0);
    nested
}

/// `head` is given for a loop's own body. `breaks` are the labels that are cheap to jump to anyway.
fn reshape(
    function: &Function,
    body: &mut Body,
    head: Option<Label>,
    breaks: &[Label],
    depth: usize,
) {
    // The jump that repeats a loop falls through as it is.
    if head.is_none() || body.end.target() != head {
        if depth < MAX_DEPTH {
            absorb_after_guard(function, body, breaks);
        }
        forward_last(function, body);
    }
    for stmt in &mut body.stmts {
        match stmt {
            Stmt::Loop {
                head, exit, body, ..
            } => reshape(
                function,
                body,
                Some(*head),
                &[function.exit, *exit],
                depth + 1,
            ),
            _ => stmt
                .bodies_mut()
                .for_each(|body| reshape(function, body, None, breaks, depth + 1)),
        }
    }
}

/// If `stmt` is an `if` that only the end of one arm gets past, and that has a costly jump out, the
/// number of that arm.
fn only_way_on(function: &Function, stmt: &Stmt, breaks: &[Label]) -> Option<usize> {
    let &Stmt::If { label, .. } = stmt else {
        return None;
    };
    let mut own_labels = vec![label];
    let mut arrivals = 0;
    let mut has_costly_jump = false;
    for arm in stmt.bodies() {
        arm.walk(&mut |stmt| match stmt {
            Stmt::Loop { head, exit, .. } => own_labels.extend([head, exit]),
            _ => own_labels.extend(stmt.label()),
        });
        arm.walk_jumps(&mut |jump| {
            let Some(to) = jump.target() else { return };
            arrivals += usize::from(to == label);
            has_costly_jump |= !breaks.contains(&to) && !own_labels.contains(&to);
        });
    }
    if arrivals != 1 || !has_costly_jump || !function.params(label).is_empty() {
        return None;
    }
    stmt.bodies()
        .position(|arm| arm.end.target() == Some(label))
}

/// Moves what follows an `if` into its arm, if only the end of that arm gets there.
fn absorb_after_guard(function: &Function, body: &mut Body, breaks: &[Label]) {
    let mut stmts = body.stmts.iter().enumerate();
    let guard = stmts.find_map(|(at, stmt)| Some((at, only_way_on(function, stmt, breaks)?)));
    let Some((at, arm)) = guard else { return };
    // A faulted cell may run off the end of the other arm, and must still reach each barrier.
    let has_barrier = |stmt| holds(stmt, &|inner| inner.waits(function));
    if function.cooperative && body.stmts[at + 1..].iter().any(has_barrier) {
        return;
    }
    let rest = body.stmts.split_off(at + 1);
    let arm = body.stmts[at]
        .bodies_mut()
        .nth(arm)
        .expect("an `if` has two arms");
    arm.stmts.extend(rest);
    arm.end = mem::replace(&mut body.end, Jump::Unreachable);
}

/// Where only a jump follows a block or an `if`, sends the jumps that end it straight there.
fn forward_last(function: &Function, body: &mut Body) {
    let Jump::To(onward, args) = &body.end else {
        return;
    };
    let Some(last) = body.stmts.last_mut() else {
        return;
    };
    let (&mut Stmt::Block { label, .. } | &mut Stmt::If { label, .. }) = last else {
        return;
    };
    let params = function.params(label);
    let mut forward = |inner: &mut Body| {
        if let Jump::To(to, results) = &inner.end
            && *to == label
        {
            // The onward jump may pass on the results, which are now this jump's arguments.
            let result = |arg| {
                params
                    .iter()
                    .position(|&param| param == arg)
                    .map_or(arg, |at| results[at])
            };
            inner.end = Jump::To(*onward, args.iter().copied().map(result).collect());
        }
    };
    last.bodies_mut().for_each(|body| body.edit(&mut forward));
    body.end = Jump::Unreachable;
}
