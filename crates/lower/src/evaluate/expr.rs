//! Expressions, in Rust's order of evaluation.

use super::call::Labelled;
use crate::{
    Fact, Lowered, Lowering, Operator, Scalar, TypeInfo,
    storage::{
        place::Place,
        value::{RecordKind, Value},
    },
};
use ambidex_core::ir;
use ambidex_syntax::{Expr, FactId, Location, Number, NumberType, Variant};
use std::rc::Rc;

impl Lowering {
    /// Lowers something that is on this line.
    pub(super) fn at<T>(
        &mut self,
        at: Location,
        lower: impl FnOnce(&mut Self) -> Lowered<T>,
    ) -> Lowered<T> {
        let line = self.frame().instance.line(at);
        let outer = std::mem::replace(&mut self.ir.at, line);
        let result = lower(self);
        self.ir.at = outer;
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
            Expr::Bool(value) => Ok(Value::bool(self.ir.truth(*value))),
            Expr::Text(text) => Ok(Value::text(text)),
            Expr::Var(_)
            | Expr::Const(_)
            | Expr::Deref(_)
            | Expr::Field(..)
            | Expr::Index { .. } => self.place(expr, false).and_then(|place| self.read(&place)),
            Expr::Function(callee) => Ok(Value::Record(
                RecordKind::Function(self.callee(*callee)?),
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
                let value = self.expr(expr)?;
                let ty = self.type_fact(*ty);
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
                let operand = self.expr(operand)?;
                let resolved = self.operator_fact(*callee);
                self.operator(*op, resolved, vec![operand])
            }
            Expr::Binary {
                op,
                left,
                right,
                callee,
            } => {
                let operands = vec![self.expr(left)?, self.expr(right)?];
                let resolved = self.operator_fact(*callee);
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
                let value = self.expr(value)?;
                let ty = self.type_fact(*ty);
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
                let callable = self.place(callable, false)?;
                let args = self.exprs(args)?;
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
                let iterable = self.expr(iterable)?;
                let resolved = self.operator_fact(*callee);
                let iterator = self.operator(Operator::IntoIterator, resolved, vec![iterable])?;
                let iterator = self.local_with("iterator", iterator)?;
                self.loop_expr(*label, body, |this, exit, next| {
                    let item = this.next_item(&iterator, exit, next)?;
                    this.bind(pat, Place::Value(item), None)
                })
            }
            Expr::Break(label, value) => {
                let value = self.optional(value.as_deref())?;
                let label = self.resolve(*label);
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
            Expr::DebugOnly(expr) => self.optional(self.ir.is_debug().then_some(expr)),
            Expr::Print(format) => self.print(format),
            Expr::Let(..) | Expr::Intrinsic(_) => self.fail("this expression cannot stand here"),
        }
    }

    fn exprs(&mut self, exprs: &[Expr]) -> Lowered<Vec<Value>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn optional(&mut self, expr: Option<&Expr>) -> Lowered<Value> {
        expr.map_or(Ok(Value::unit()), |expr| self.expr(expr))
    }

    pub(crate) fn truth_of(&mut self, expr: &Expr) -> Lowered<ir::Value> {
        self.expr(expr).and_then(|value| self.raw(value))
    }

    fn literal(&mut self, number: &Number, ty: NumberType) -> Lowered<Value> {
        match ty {
            NumberType::Suffix(scalar) => self.number(number, scalar),
            NumberType::Neighbour => Ok(Value::Literal(Rc::new(number.clone()))),
            NumberType::Fact(ty) => {
                let ty = self.type_fact(ty);
                self.number_of(number, ty)
            }
            // rustc gives the literal the type that it is cast to, if that is of its own kind.
            NumberType::Cast(ty) => match self.type_fact(ty).scalar() {
                Some(scalar) if scalar.is_float() == number.is_float => self.number(number, scalar),
                _ if number.is_float => self.number(number, Scalar::F64),
                _ => self.number(number, Scalar::I32),
            },
        }
    }

    fn range(
        &mut self,
        start: Option<&Expr>,
        end: Option<&Expr>,
        inclusive: bool,
    ) -> Lowered<Value> {
        let start = self.optional(start)?;
        let end = self.optional(end)?;
        let start = self.typed_like(start, &Place::Value(end.clone()))?;
        let end = self.typed_like(end, &Place::Value(start.clone()))?;
        let exhausted = inclusive.then(|| Value::bool(self.ir.truth(false)));
        Ok(Value::Record(
            RecordKind::Range { inclusive },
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

    /// The index of the variant that the source names.
    pub(crate) fn variant(&mut self, info: &TypeInfo, variant: &Variant) -> Lowered<usize> {
        let (Variant::Named(name) | Variant::Imported { name, .. }) = variant;
        let mut found = info.variant_named(name);
        if let Variant::Imported { is_alias, fact, .. } = *variant
            && info.is_enum
        {
            let Fact::Variant(sample) = self.fact(fact) else {
                unreachable!("the fact is a variant")
            };
            // An alias may be the name of another variant, so only rustc's word counts then.
            found = sample().or(found.filter(|_| !is_alias));
        }
        match found {
            Some(index) => Ok(index),
            None => self.fail(format!(
                "`{name}` is not the name of a variant of `{}`; write the variant's own name",
                info.ty.name
            )),
        }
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
}
