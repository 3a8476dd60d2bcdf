//! Expressions that name a place, and assignment to one.

use crate::{
    Algebra, Lowered, Lowering, Operator, OperatorUse,
    storage::{
        place::{Outline, Place},
        value::{RecordKind, Value},
    },
    unreachable,
};
use ambidex_syntax::{Assignee, Expr, FactId};

impl Lowering {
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
                let base = self.base(base, mutable)?;
                let index = self.expr(index)?;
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
            // A temporary array whose element is changed needs a local, as in `[0; 4][i] = 1`.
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
        let algebra = column.and_then(|_| self.outline(base).info()?.algebra());
        let (Some(column), Some(Algebra::Affine)) = (column, algebra) else {
            return Ok(None);
        };
        let matrix = self.field(base, 0, 0)?;
        match self.outline(&matrix) {
            Outline::Record(_, columns) if column == columns => self.field(base, 0, 1).map(Some),
            _ => self.field(&matrix, 0, column).map(Some),
        }
    }

    pub(crate) fn field_named(
        &mut self,
        place: &Place,
        variant: usize,
        name: &str,
    ) -> Lowered<usize> {
        let form = self.outline(place);
        let found = match (&form, form.info()) {
            (Outline::Unset, _) => return unreachable(),
            (_, Some(info)) => {
                self.admit(&info)?;
                info.variants[variant]
                    .fields
                    .iter()
                    .position(|field| *field == name)
            }
            (Outline::Record(RecordKind::Range { .. }, _), _) => {
                ["start", "end"].iter().position(|field| *field == name)
            }
            (Outline::Record(RecordKind::Tuple, _), _) => name.parse().ok(),
            _ => None,
        };
        found.map_or_else(
            || self.fail(format!("the field `{name}` cannot be reached in a kernel")),
            Ok,
        )
    }

    pub(super) fn compound(
        &mut self,
        op: Operator,
        place: &Expr,
        value: &Expr,
        callee: Option<FactId>,
    ) -> Lowered<Value> {
        let resolved = self.operator_fact(callee);
        // Rust evaluates the right side first only where both sides are primitive.
        let is_primitive = |operator: OperatorUse| {
            operator
                .left
                .scalar()
                .and(operator.right.scalar())
                .is_some()
        };
        let early = resolved
            .is_none_or(is_primitive)
            .then(|| self.expr(value))
            .transpose()?;
        let place = self.place(place, true)?;
        let value = early.map_or_else(|| self.expr(value), Ok)?;
        let target = self.borrow(place, true)?;
        self.operator(op.assigning(), resolved, vec![target, value])
    }

    pub(super) fn assign(&mut self, assignee: &Assignee, value: Value) -> Lowered<()> {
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
                let whole = Place::Value(value.clone());
                let position = self.ir.index(index as u64);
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
}
