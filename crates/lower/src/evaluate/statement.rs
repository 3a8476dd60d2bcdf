//! Rust's statements, branches and loops, in terms of the few constructs of `control.rs`.

use super::{call::Labelled, control::Exit};
use crate::{
    Lowered, Lowering, Operator, Style,
    storage::{
        place::{Outline, Place},
        value::Value,
    },
    unreachable,
};
use ambidex_syntax::{Arm, Expr, FactId, LabelId, Pat, Stmt};

impl Lowering {
    pub(super) fn stmt(&mut self, stmt: &Stmt) -> Lowered<()> {
        match stmt {
            Stmt::Expr(expr) => self.expr(expr).map(drop),
            Stmt::Let {
                pat, value: None, ..
            } => {
                self.declare(pat);
                Ok(())
            }
            Stmt::Let {
                pat,
                value: Some(value),
                otherwise,
            } => match &**value {
                Expr::At(at, value) => {
                    self.at(*at, |this| this.let_stmt(pat, value, otherwise.as_deref()))
                }
                value => self.let_stmt(pat, value, otherwise.as_deref()),
            },
        }
    }

    fn let_stmt(&mut self, pat: &Pat, value: &Expr, otherwise: Option<&Expr>) -> Lowered<()> {
        let place = self.scrutinee(value, pat.borrows_mutably())?;
        match otherwise {
            None => self.bind(pat, place, None),
            Some(otherwise) => self.bind_or_else(pat, place, |this| this.expr(otherwise)),
        }
    }

    /// What patterns are matched against. It needs a local if one of them borrows mutably.
    fn scrutinee(&mut self, expr: &Expr, mutable: bool) -> Lowered<Place> {
        let place = self.place(expr, mutable)?;
        if mutable {
            self.addressable(place, true)
        } else {
            Ok(place)
        }
    }

    /// Goes on if the condition holds, with what its `let`s bind.
    pub(super) fn require(&mut self, condition: &Expr, otherwise: Exit) -> Lowered<()> {
        match condition {
            Expr::At(at, condition) => self.at(*at, |this| this.require(condition, otherwise)),
            Expr::And(left, right) if has_let(condition) => self
                .require(left, otherwise)
                .and_then(|()| self.require(right, otherwise)),
            Expr::Let(pat, value) => self
                .scrutinee(value, pat.borrows_mutably())
                .and_then(|place| self.bind(pat, place, Some(otherwise))),
            _ => self
                .truth_of(condition)
                .and_then(|holds| self.jump_unless(holds, otherwise)),
        }
    }

    pub(super) fn if_expr(
        &mut self,
        condition: &Expr,
        then: &Expr,
        otherwise: Option<&Expr>,
    ) -> Lowered<Value> {
        if !has_let(condition) {
            let condition = self.truth_of(condition)?;
            return self.branch(
                condition,
                |this| this.expr(then),
                |this| this.optional(otherwise),
            );
        }
        // Any `let` of the chain may fail, and each then leaves the inner block for the `else`.
        self.block(|this, end| {
            this.block(|this, failed| {
                this.require(condition, failed)?;
                this.expr(then).and_then(|value| this.jump(end, value))
            })?;
            this.optional(otherwise)
        })
    }

    pub(super) fn match_expr(&mut self, scrutinee: &Expr, arms: &[Arm]) -> Lowered<Value> {
        let place = self.scrutinee(scrutinee, arms.iter().any(|arm| arm.pat.borrows_mutably()))?;
        self.block(|this, end| {
            for (index, arm) in arms.iter().enumerate() {
                // rustc has proved that the last arm takes whatever is left.
                if index + 1 == arms.len() && arm.guard.is_none() {
                    this.bind(&arm.pat, place.clone(), None)?;
                    return this.expr(&arm.body);
                }
                this.block(|this, next| {
                    this.bind(&arm.pat, place.clone(), Some(next))?;
                    arm.guard
                        .iter()
                        .try_for_each(|guard| this.require(guard, next))?;
                    this.expr(&arm.body).and_then(|value| this.jump(end, value))
                })?;
            }
            unreachable()
        })
    }

    /// `start` begins each turn, given where `break` and `continue` go.
    pub(super) fn loop_expr(
        &mut self,
        label: LabelId,
        body: &Expr,
        mut start: impl FnMut(&mut Self, Exit, Exit) -> Lowered<()>,
    ) -> Lowered<Value> {
        self.turns(|this, exit, next| {
            this.frame().labels.insert(
                label,
                Labelled {
                    exit,
                    next: Some(next),
                },
            );
            start(this, exit, next)?;
            this.expr(body)
        })
    }

    /// `value?`. `convert` is the `From` that an error goes through.
    pub(super) fn try_expr(&mut self, value: &Expr, convert: FactId) -> Lowered<Value> {
        let place = Place::Value(self.expr(value)?);
        let Outline::Enum(info) = self.outline(&place) else {
            return unreachable();
        };
        let Style::Fallible { success } = info.style else {
            unreachable!("the probe lets `?` take only an `Option` or a `Result`")
        };
        let failure = 1 - success;
        let succeeded = self.is_variant(&place, &info, success)?;
        self.guard(succeeded, |this| {
            let mut fields = Vec::new();
            // An `Err` has an error to convert, and a `None` has none.
            if !info.variants[failure].fields.is_empty() {
                let error = this
                    .field(&place, failure, 0)
                    .and_then(|error| this.read(&error))?;
                let resolved = this.operator_fact(Some(convert));
                fields.push(this.operator(Operator::From, resolved, vec![error])?);
            }
            this.construct(info, failure, fields)
                .and_then(|value| this.return_with(value))
        })?;
        self.field(&place, success, 0)
            .and_then(|value| self.read(&value))
    }
}

fn has_let(condition: &Expr) -> bool {
    match condition {
        Expr::At(_, condition) => has_let(condition),
        Expr::And(left, right) => has_let(right) || has_let(left),
        condition => matches!(condition, Expr::Let(..)),
    }
}
