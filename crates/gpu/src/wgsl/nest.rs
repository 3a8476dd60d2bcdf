//! Reshapes control flow so that most jumps fall through. A jump that cannot needs a loop of one
//! turn and perhaps a flag, and drivers do not see through those.

use super::tile::{holds, is_barrier};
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

/// Moves what follows an `if` into its arm, if only the end of that arm gets there.
fn absorb_after_guard(function: &Function, body: &mut Body, breaks: &[Label]) {
    let only_way_on = |stmt: &Stmt| {
        let Stmt::If {
            label,
            then,
            otherwise,
            ..
        } = stmt
        else {
            return None;
        };
        let (mut arrivals, mut leaves) = (0, false);
        let mut inner = vec![*label];
        for arm in [then, otherwise] {
            arm.walk(&mut |stmt| match stmt {
                Stmt::Loop { head, exit, .. } => inner.extend([head, exit]),
                _ => inner.extend(stmt.label()),
            });
            arm.walk_jumps(&mut |jump| {
                arrivals += usize::from(jump.target() == Some(*label));
                leaves |= jump
                    .target()
                    .is_some_and(|to| !breaks.contains(&to) && !inner.contains(&to));
            });
        }
        let arm = [then, otherwise]
            .iter()
            .position(|arm| arm.end.target() == Some(*label));
        arm.filter(|_| arrivals == 1 && leaves && function.params(*label).is_empty())
    };
    let Some((at, arm)) = body
        .stmts
        .iter()
        .enumerate()
        .find_map(|(at, stmt)| Some((at, only_way_on(stmt)?)))
    else {
        return;
    };
    // A faulted cell may run off the end of the other arm, and must still reach each barrier.
    if function.cooperative && holds(&body.stmts[at + 1..], &|stmt| is_barrier(function, stmt)) {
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
    let (Some(last @ (Stmt::Block { .. } | Stmt::If { .. })), Jump::To(onward, args)) =
        (body.stmts.last_mut(), &body.end)
    else {
        return;
    };
    let Some(label) = last.label() else { return };
    let params = function.params(label);
    let mut forward = |inner: &mut Body| {
        if let Jump::To(to, results) = &inner.end
            && *to == label
        {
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
