//! Expressions and statements, in Rust's order of evaluation.

use crate::{
    Algebra, Fact, Lowered, Lowering, Operator, Scalar, Style, TypeInfo,
    evaluate::{call::Labelled, control::Exit},
    storage::{
        place::{Form, Place},
        value::{Kind, Value},
    },
    unreachable,
};
use ambidex_syntax::{
    Arm, Assignee, Expr, FactId, LabelId, Location, Number, NumberType, Stmt, Variant,
};
use std::rc::Rc;

impl Lowering {
    fn at<T>(&mut self, at: Location, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        let line = self.frame().instance.line(at);
        let outer = std::mem::replace(&mut self.at, line);
        let result = lower(self);
        self.at = outer;
        result
    }

    pub(crate) fn expr(&mut self, expr: &Expr) -> Lowered<Value> {
        self.spend()?;
        self.descend(|this| this.evaluate(expr))
    }

    fn evaluate(&mut self, expr: &Expr) -> Lowered<Value> {
        match expr {
            Expr::At(at, expr) => self.at(*at, |this| this.expr(expr)),
            Expr::Number(number, ty) => self.literal(number, *ty),
            Expr::Bool(value) => Ok(Value::bool(self.truth(*value))),
            Expr::Text(text) => Ok(Value::text(text)),
            Expr::Var(_)
            | Expr::Const(_)
            | Expr::Deref(_)
            | Expr::Field(..)
            | Expr::Index { .. } => self.place(expr, false).and_then(|place| self.read(&place)),
            Expr::Function(callee) => Ok(Value::Record(
                Kind::Function(self.callee(*callee)?),
                [].into(),
            )),
            Expr::Bare(fact) => match self.fact(*fact) {
                Fact::Constructor(info, function) => self.constructor_function(info(), function),
                _ => self.expr(&Expr::Const(*fact)),
            },
            Expr::Construct {
                ty,
                variant,
                fields,
                base,
            } => self.construct_expr(*ty, variant, fields, base.as_deref()),
            Expr::Coerce(expr, ty) => {
                let (value, ty) = (self.expr(expr)?, self.type_fact(*ty));
                self.coerce(value, ty)
            }
            Expr::Tuple(fields) => self.exprs(fields).map(Value::tuple),
            Expr::Array(elements) => Ok(Value::Array(self.exprs(elements)?.into())),
            Expr::Repeat(element, len) => Ok(Value::Repeat(
                Rc::new(self.expr(element)?),
                self.number_fact(*len) as u64,
            )),
            Expr::Range {
                start,
                end,
                inclusive,
            } => self.range(start.as_deref(), end.as_deref(), *inclusive),
            Expr::Unary {
                op,
                operand,
                callee,
            } => {
                let (operand, resolved) = (self.expr(operand)?, self.operator_fact(*callee));
                self.operator(*op, resolved, vec![operand])
            }
            Expr::Binary {
                op,
                left,
                right,
                callee,
            } => {
                let (operands, resolved) = (
                    vec![self.expr(left)?, self.expr(right)?],
                    self.operator_fact(*callee),
                );
                self.operator(*op, resolved, operands)
            }
            Expr::Compare {
                op,
                left,
                right,
                callee,
            } => {
                let operands = self.compared(left, right, *callee)?;
                self.compare(*op, operands, *callee).map(Value::bool)
            }
            Expr::Compound {
                op,
                place,
                value,
                callee,
            } => self.compound(*op, place, value, *callee),
            Expr::And(left, right) | Expr::Or(left, right) => {
                let left = self.truth_of(left)?;
                self.short_circuit(left, matches!(expr, Expr::Or(..)), |this| this.expr(right))
            }
            Expr::Assign(assignee, value) => {
                let value = self.expr(value)?;
                self.assign(assignee, value).map(|()| Value::unit())
            }
            Expr::Cast(value, ty) => {
                let (value, ty) = (self.expr(value)?, self.type_fact(*ty));
                match ty.scalar() {
                    Some(to) => self.cast_value(value, to),
                    None if ty.references().depth > 0 => self.coerce(value, ty),
                    None => self.fail(format!(
                        "a cast to `{}` is not supported in kernels",
                        ty.name
                    )),
                }
            }
            Expr::Borrow { mutable, place } => self
                .place(place, *mutable)
                .and_then(|place| self.borrow(place, *mutable)),
            Expr::Call(callable, args) => {
                let (callable, args) = (self.place(callable, false)?, self.exprs(args)?);
                self.call(callable, args)
            }
            Expr::MethodCall {
                callee,
                lookup,
                receiver,
                args,
            } => self.method_call(*callee, lookup.as_deref(), receiver, args),
            Expr::Closure(closure) => self.closure(closure),
            Expr::Block(stmts, tail) => {
                stmts.iter().try_for_each(|stmt| self.stmt(stmt))?;
                self.optional(tail.as_deref())
            }
            Expr::Labelled(label, body) => self.block(|this, exit| {
                this.frame()
                    .labels
                    .insert(*label, Labelled { exit, next: None });
                this.expr(body)
            }),
            Expr::If {
                condition,
                then,
                otherwise,
            } => self.if_expr(condition, then, otherwise.as_deref()),
            Expr::Match(scrutinee, arms) => self.match_expr(scrutinee, arms),
            Expr::Loop {
                label,
                condition,
                body,
            } => self.loop_expr(*label, body, |this, exit, _| match condition {
                Some(condition) => this.require(condition, exit),
                None => Ok(()),
            }),
            Expr::For {
                label,
                pat,
                iterable,
                callee,
                body,
            } => {
                let (iterable, resolved) = (self.expr(iterable)?, self.operator_fact(*callee));
                let iterator = self.operator(Operator::IntoIterator, resolved, vec![iterable])?;
                let iterator = self.local_with("iterator", iterator)?;
                self.loop_expr(*label, body, |this, exit, next| {
                    let item = this.next_item(&iterator, exit, next)?;
                    this.bind(pat, Place::Value(item), None)
                })
            }
            Expr::Break(label, value) => {
                let (value, label) = (self.optional(value.as_deref())?, self.resolve(*label));
                let exit = self.frame().labels[&label].exit;
                self.jump(exit, value)
            }
            Expr::Continue(label) => {
                let label = self.resolve(*label);
                let next = self.frame().labels[&label]
                    .next
                    .expect("rustc lets only loops continue");
                self.jump(next, Value::unit())
            }
            Expr::Return(value) => self
                .optional(value.as_deref())
                .and_then(|value| self.return_with(value)),
            Expr::Try(value, convert) => self.try_expr(value, *convert),
            Expr::Assert { condition, message } => self.assert(condition.as_deref(), message),
            Expr::AssertCompare {
                op,
                operands,
                callee,
                message,
            } => self.assert_compare(*op, operands, *callee, message),
            Expr::DebugOnly(expr) => self.optional(self.is_debug().then_some(expr)),
            Expr::Print(format) => self.print(format),
            Expr::Let(..) | Expr::Intrinsic(_) => self.fail("this expression cannot stand here"),
        }
    }

    fn exprs(&mut self, exprs: &[Expr]) -> Lowered<Vec<Value>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn optional(&mut self, expr: Option<&Expr>) -> Lowered<Value> {
        expr.map_or(Ok(Value::unit()), |expr| self.expr(expr))
    }

    pub(crate) fn truth_of(&mut self, expr: &Expr) -> Lowered<ambidex_core::ir::Value> {
        self.expr(expr).and_then(|value| self.raw(value))
    }

    /// `mutable` chooses between `Index` and `IndexMut`.
    pub(crate) fn place(&mut self, expr: &Expr, mutable: bool) -> Lowered<Place> {
        match expr {
            Expr::At(at, expr) => self.at(*at, |this| this.place(expr, mutable)),
            Expr::Var(name) => {
                let var = self.resolve(*name);
                Ok(self.frame().vars[&var].clone())
            }
            Expr::Const(fact) => {
                let place = self.constant(*fact)?;
                // Changing a const changes a temporary copy of it.
                if mutable {
                    self.read(&place).map(Place::Value)
                } else {
                    Ok(place)
                }
            }
            Expr::Deref(reference) => self
                .place(reference, mutable)
                .and_then(|place| self.deref(&place)),
            Expr::Field(base, name) => {
                let base = self.base(base, mutable)?;
                if let Some(column) = self.affine_column(&base, name)? {
                    return Ok(column);
                }
                let field = self.field_named(&base, 0, name)?;
                self.field(&base, 0, field)
            }
            Expr::Index {
                base,
                index,
                callees,
            } => {
                let (base, index) = (self.base(base, mutable)?, self.expr(index)?);
                let resolved =
                    self.operator_fact(callees.map(|callees| callees[usize::from(mutable)]));
                self.index_place(base, index, mutable, resolved)
            }
            _ => self.expr(expr).map(Place::Value),
        }
    }

    /// What a field or an element is taken from.
    fn base(&mut self, expr: &Expr, mutable: bool) -> Lowered<Place> {
        let place = self.place(expr, mutable)?;
        match self.peel_counting(place)? {
            (place @ Place::Value(Value::Array(_) | Value::Repeat(..) | Value::Frozen(..)), 0)
                if mutable =>
            {
                self.addressable(place, true)
            }
            (place, _) => Ok(place),
        }
    }

    /// glam's affine types have the fields `x_axis` to `w_axis` through `Deref`. The last is the
    /// translation.
    fn affine_column(&mut self, base: &Place, name: &str) -> Lowered<Option<Place>> {
        let column = ["x_axis", "y_axis", "z_axis", "w_axis"]
            .iter()
            .position(|axis| *axis == name);
        let algebra = column.and_then(|_| self.form(base).info()?.algebra());
        let (Some(column), Some(Algebra::Affine)) = (column, algebra) else {
            return Ok(None);
        };
        let matrix = self.field(base, 0, 0)?;
        match self.form(&matrix) {
            Form::Record(_, columns) if column == columns => self.field(base, 0, 1).map(Some),
            _ => self.field(&matrix, 0, column).map(Some),
        }
    }

    pub(crate) fn field_named(
        &mut self,
        place: &Place,
        variant: usize,
        name: &str,
    ) -> Lowered<usize> {
        let form = self.form(place);
        let found = match (&form, form.info()) {
            (Form::Unset, _) => return unreachable(),
            (_, Some(info)) => {
                self.admit(&info)?;
                info.variants[variant]
                    .fields
                    .iter()
                    .position(|field| *field == name)
            }
            (Form::Record(Kind::Range { .. }, _), _) => {
                ["start", "end"].iter().position(|field| *field == name)
            }
            (Form::Record(Kind::Tuple, _), _) => name.parse().ok(),
            _ => None,
        };
        found.map_or_else(
            || self.fail(format!("the field `{name}` cannot be reached in a kernel")),
            Ok,
        )
    }

    fn literal(&mut self, number: &Number, ty: NumberType) -> Lowered<Value> {
        match ty {
            NumberType::Suffix(scalar) => self.number(number, scalar),
            NumberType::Neighbour => Ok(Value::Literal(Rc::new(number.clone()))),
            NumberType::Fact(ty) => {
                let ty = self.type_fact(ty);
                self.number_of(number, ty)
            }
            NumberType::Cast(ty) => match self.type_fact(ty).scalar() {
                Some(scalar) if scalar.is_float() == number.is_float => self.number(number, scalar),
                _ => self.number(
                    number,
                    if number.is_float {
                        Scalar::F64
                    } else {
                        Scalar::I32
                    },
                ),
            },
        }
    }

    fn range(
        &mut self,
        start: Option<&Expr>,
        end: Option<&Expr>,
        inclusive: bool,
    ) -> Lowered<Value> {
        let (start, end) = (self.optional(start)?, self.optional(end)?);
        let start = self.typed_like(start, &Place::Value(end.clone()))?;
        let end = self.typed_like(end, &Place::Value(start.clone()))?;
        let exhausted = inclusive.then(|| Value::bool(self.truth(false)));
        Ok(Value::Record(
            Kind::Range { inclusive },
            [start, end].into_iter().chain(exhausted).collect(),
        ))
    }

    fn constructor(&mut self, ty: FactId, variant: &Variant) -> Lowered<(TypeInfo, usize)> {
        let Fact::Nominal(info) = self.fact(ty) else {
            unreachable!("the fact is a struct or an enum")
        };
        let info = info();
        Ok((info, self.variant(&info, variant)?))
    }

    pub(crate) fn variant(&mut self, info: &TypeInfo, variant: &Variant) -> Lowered<usize> {
        let (name, found) = match variant {
            Variant::Imported {
                name,
                is_alias,
                fact,
            } if info.is_enum => match self.fact(*fact) {
                Fact::Variant(sample) => (
                    name,
                    sample().or_else(|| info.variant_named(name).filter(|_| !is_alias)),
                ),
                _ => unreachable!("the fact is a variant"),
            },
            Variant::Named(name) | Variant::Imported { name, .. } => {
                (name, info.variant_named(name))
            }
        };
        found.map_or_else(
            || {
                self.fail(format!(
                    "`{name}` is not the name of a variant of `{}`; write the variant's own name",
                    info.ty.name
                ))
            },
            Ok,
        )
    }

    fn construct_expr(
        &mut self,
        ty: FactId,
        variant: &Variant,
        given: &[(String, Expr)],
        base: Option<&Expr>,
    ) -> Lowered<Value> {
        let (info, variant) = self.constructor(ty, variant)?;
        let names = info.variants[variant].fields;
        let mut fields = vec![None; names.len()];
        for (name, expr) in given {
            let Some(index) = names.iter().position(|field| field == name) else {
                return self.fail(format!(
                    "`{}` has no field `{name}` in a kernel",
                    info.ty.name
                ));
            };
            fields[index] = Some(self.expr(expr)?);
        }
        let base = base.map(|base| self.place(base, false)).transpose()?;
        let fields = fields
            .into_iter()
            .enumerate()
            .map(|(index, field)| match (field, &base) {
                (Some(value), _) => Ok(value),
                (None, Some(base)) => self.read_field(base, index),
                (None, None) => self.fail(format!(
                    "this names a const of `{}`; give consts upper-case names",
                    info.ty.name
                )),
            });
        let fields = fields.collect::<Lowered<Vec<_>>>()?;
        self.construct(info, variant, fields)
    }

    fn compound(
        &mut self,
        op: Operator,
        place: &Expr,
        value: &Expr,
        callee: Option<FactId>,
    ) -> Lowered<Value> {
        let resolved = self.operator_fact(callee);
        // Rust evaluates the right side first only where both sides are primitive.
        let (place, value) = if resolved.is_none_or(|operator| {
            operator
                .left
                .scalar()
                .and(operator.right.scalar())
                .is_some()
        }) {
            let value = self.expr(value)?;
            (self.place(place, true)?, value)
        } else {
            (self.place(place, true)?, self.expr(value)?)
        };
        let target = self.borrow(place, true)?;
        self.operator(op.assigning(), resolved, vec![target, value])
    }

    fn assign(&mut self, assignee: &Assignee, value: Value) -> Lowered<()> {
        match assignee {
            Assignee::Ignore => Ok(()),
            Assignee::Place(target) => {
                let place = self
                    .place(target, true)
                    .and_then(|place| self.addressable(place, true))?;
                if let Expr::Var(_) = **target {
                    self.note_reassignment(&place);
                }
                let value = self.typed_like(value, &place)?;
                self.write(&place, value)
            }
            Assignee::Parts(parts) => parts.iter().enumerate().try_for_each(|(index, part)| {
                let (whole, position) = (Place::Value(value.clone()), self.index(index as u64));
                let source = if let Value::Record(..) = value {
                    self.field(&whole, 0, index)?
                } else {
                    self.element(&whole, position)?
                };
                self.read(&source)
                    .and_then(|value| self.assign(part, value))
            }),
        }
    }

    fn stmt(&mut self, stmt: &Stmt) -> Lowered<()> {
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

    fn let_stmt(
        &mut self,
        pat: &ambidex_syntax::Pat,
        value: &Expr,
        otherwise: Option<&Expr>,
    ) -> Lowered<()> {
        let place = self.scrutinee(value, pat.borrows_mutably())?;
        match otherwise {
            None => self.bind(pat, place, None),
            Some(otherwise) => self.bind_or_else(pat, place, |this| this.expr(otherwise)),
        }
    }

    fn scrutinee(&mut self, expr: &Expr, mutable: bool) -> Lowered<Place> {
        let place = self.place(expr, mutable)?;
        if mutable {
            self.addressable(place, true)
        } else {
            Ok(place)
        }
    }

    /// Goes on if the condition holds, with what its `let`s bind.
    fn require(&mut self, condition: &Expr, otherwise: Exit) -> Lowered<()> {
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

    fn if_expr(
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
        self.block(|this, end| {
            this.block(|this, failed| {
                this.require(condition, failed)?;
                this.expr(then).and_then(|value| this.jump(end, value))
            })?;
            this.optional(otherwise)
        })
    }

    fn match_expr(&mut self, scrutinee: &Expr, arms: &[Arm]) -> Lowered<Value> {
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
    fn loop_expr(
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

    fn try_expr(&mut self, value: &Expr, convert: FactId) -> Lowered<Value> {
        let place = Place::Value(self.expr(value)?);
        let Form::Enum(info) = self.form(&place) else {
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
