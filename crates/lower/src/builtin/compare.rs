//! Equality and order of any two values, as std and `#[derive]` define them.

use crate::{
    Derive, Lowered, Lowering, Operator, Scalar, Style, TypeInfo,
    description::types::{self, SOME},
    storage::{
        place::{Outline, Place},
        value::{Enum, RecordKind, Value},
    },
    unreachable,
};
use ambidex_core::ir::{self, BinOp, Cmp, UnOp};
use ambidex_syntax::{Comparison, Expr, FactId};

// An order is a number: the index of an `Ordering`'s variant, or one more for none.
const LESS: usize = 0;
const EQUAL: usize = 1;
const GREATER: usize = 2;
const UNORDERED: usize = 3;

type Pair = (Place, Place);

impl Lowering {
    /// Evaluates the operands of a comparison, which it only borrows.
    pub(crate) fn compared(
        &mut self,
        left: &Expr,
        right: &Expr,
        callee: Option<FactId>,
    ) -> Lowered<[Place; 2]> {
        let mut left = self.place(left, false)?;
        // The right side may change a number's variable, and Rust has read it by then.
        if let Outline::Scalar(_) = self.outline(&left) {
            left = Place::Value(self.read(&left)?);
        }
        let mut operands = [left, self.place(right, false)?];
        for side in 0..2 {
            if let Place::Value(value @ Value::Literal(number)) = &operands[side] {
                operands[side] = Place::Value(match self.operator_fact(callee) {
                    Some(operator) => {
                        self.number_of(number, [operator.left, operator.right][side])?
                    }
                    None => self.typed_like(value.clone(), &operands[1 - side])?,
                });
            }
        }
        Ok(operands)
    }

    pub(crate) fn compare(
        &mut self,
        op: Comparison,
        [a, b]: [Place; 2],
        callee: Option<FactId>,
    ) -> Lowered<ir::Value> {
        let is_equality = matches!(op, Comparison::Eq | Comparison::Ne);
        let resolved = self.operator_fact(callee);
        let result = if let Some(function) = self.functions.portable_impl(resolved) {
            let args = vec![self.borrow(a, false)?, self.borrow(b, false)?];
            let result = self.call_function(function, args)?;
            if is_equality {
                self.raw(result)?
            } else {
                self.order_of(result)?
            }
        } else {
            let a = self.peel(a)?;
            let b = self.peel(b)?;
            if let (Outline::Scalar(_), Outline::Scalar(_)) = (self.outline(&a), self.outline(&b)) {
                return self.compare_numbers(op, &a, &b);
            }
            if is_equality {
                self.equal(a, b)?
            } else {
                self.order(Operator::PartialOrd, a, b)?
            }
        };
        Ok(match op {
            Comparison::Eq => result,
            Comparison::Ne => self.ir.unary(UnOp::Not, result),
            Comparison::Lt => self.ir.tag_is(result, LESS),
            Comparison::Gt => self.ir.tag_is(result, GREATER),
            Comparison::Le => self.ir.compare_const(Cmp::ULe, result, EQUAL as u64),
            Comparison::Ge => {
                let equal = self.ir.tag_is(result, EQUAL);
                let greater = self.ir.tag_is(result, GREATER);
                self.ir.binary(BinOp::Or, equal, greater)
            }
        })
    }

    fn compare_numbers(&mut self, op: Comparison, a: &Place, b: &Place) -> Lowered<ir::Value> {
        let (scalar, a) = self.read(a).and_then(|a| self.scalar(a))?;
        let b = self.read(b).and_then(|b| self.raw(b))?;
        Ok(self.ir.compare_scalars(op, scalar, a, b))
    }

    /// The result of a portable impl, or `None` where the trait works field by field.
    fn by_impl(&mut self, op: Operator, a: &Place, b: &Place) -> Lowered<Option<Value>> {
        let left = self.outline(a).info();
        let right = self.outline(b).info();
        let Some(info) = left.or(right) else {
            return Ok(None);
        };
        if let Some(function) = self.impl_for(op, a, b) {
            let args = vec![
                self.borrow(a.clone(), false)?,
                self.borrow(b.clone(), false)?,
            ];
            return self.call_function(function, args).map(Some);
        }
        // A user's type may have an impl for another instance of itself, which no derive gives.
        let identity = |info: TypeInfo| match info.style {
            Style::User => info.ty.id,
            _ => info.definition,
        };
        let derive = match op {
            Operator::PartialEq => Derive::PartialEq,
            Operator::PartialOrd => Derive::PartialOrd,
            _ => Derive::Ord,
        };
        let is_derived = info.derives.contains(derive) && left.map(identity) == right.map(identity);
        match (self.outline(a), self.outline(b)) {
            (Outline::Unset, _) | (_, Outline::Unset) => unreachable(),
            _ if is_derived => Ok(None),
            _ => self.not_portable(op, info.ty.name),
        }
    }

    fn field_pairs(
        &mut self,
        a: &Place,
        b: &Place,
        variant: usize,
        count: usize,
    ) -> Lowered<Vec<Pair>> {
        (0..count)
            .map(|field| {
                Ok((
                    self.field(a, variant, field)?,
                    self.field(b, variant, field)?,
                ))
            })
            .collect()
    }

    pub(crate) fn equal(&mut self, a: Place, b: Place) -> Lowered<ir::Value> {
        let a = self.peel(a)?;
        let b = self.peel(b)?;
        if let Some(result) = self.by_impl(Operator::PartialEq, &a, &b)? {
            return self.raw(result);
        }
        match self.outline(&a) {
            Outline::Scalar(_) => self.compare_numbers(Comparison::Eq, &a, &b),
            Outline::Record(
                RecordKind::Tuple | RecordKind::Struct(_) | RecordKind::Range { .. },
                count,
            ) => self
                .field_pairs(&a, &b, 0, count)
                .and_then(|pairs| self.all_equal(&pairs)),
            Outline::Enum(info) => {
                let same_variant = self.variant_order(&info, &a, &b, |this, pairs| {
                    let equal = this.all_equal(pairs)?;
                    let yes = this.ir.tag(EQUAL);
                    let no = this.ir.tag(UNORDERED);
                    Ok(this.ir.select(equal, yes, no))
                })?;
                Ok(self.ir.tag_is(same_variant, EQUAL))
            }
            Outline::Array(_) | Outline::Slice => {
                let a_len = self.len(&a)?;
                let b_len = self.len(&b)?;
                let same_len = self.ir.compare(Cmp::Eq, a_len, b_len);
                let equal = self.short_circuit(same_len, false, |this| {
                    this.block(|this, done| {
                        this.count_to(a_len, &mut |this, index| {
                            let a = this.element(&a, index)?;
                            let b = this.element(&b, index)?;
                            let equal = this.equal(a, b)?;
                            let no = Value::bool(this.ir.truth(false));
                            this.guard(equal, |this| this.jump(done, no))
                        })?;
                        Ok(Value::bool(this.ir.truth(true)))
                    })
                })?;
                self.raw(equal)
            }
            Outline::Unset => unreachable(),
            _ => self.fail(
                "these values cannot be compared in a kernel; use numbers or an enum instead",
            ),
        }
    }

    fn all_equal(&mut self, pairs: &[Pair]) -> Lowered<ir::Value> {
        pairs
            .iter()
            .try_fold(self.ir.truth(true), |so_far, (a, b)| {
                let all = self.short_circuit(so_far, false, |this| {
                    this.equal(a.clone(), b.clone()).map(Value::bool)
                })?;
                self.raw(all)
            })
    }

    /// Orders two enums by variant, and by `payloads` where that is the same.
    fn variant_order(
        &mut self,
        info: &TypeInfo,
        a: &Place,
        b: &Place,
        payloads: impl Fn(&mut Self, &[Pair]) -> Lowered<ir::Value>,
    ) -> Lowered<ir::Value> {
        let (a_tag, a_possible) = self.read_tag(a, info)?;
        let (b_tag, b_possible) = self.read_tag(b, info)?;
        let a_rank = self.ir.discriminant(info, a_tag);
        let b_rank = self.ir.discriminant(info, b_tag);
        let mut order = self.order_of_numbers(Scalar::I64, a_rank, b_rank);
        let same = self.ir.compare(Cmp::Eq, a_tag, b_tag);
        for (index, variant) in info.variants.iter().enumerate() {
            if a_possible[index] && b_possible[index] && !variant.fields.is_empty() {
                let is_variant = self.ir.tag_is(a_tag, index);
                let both = self.ir.binary(BinOp::And, same, is_variant);
                order = self.refine(both, order, |this| {
                    this.field_pairs(a, b, index, variant.fields.len())
                        .and_then(|pairs| payloads(this, &pairs))
                })?;
            }
        }
        Ok(order)
    }

    /// `finer` if `condition` holds, else `order`.
    fn refine(
        &mut self,
        condition: ir::Value,
        order: ir::Value,
        finer: impl FnOnce(&mut Self) -> Lowered<ir::Value>,
    ) -> Lowered<ir::Value> {
        let number = |order| Value::Scalar(Scalar::U32, order);
        let order = self.branch(
            condition,
            |this| finer(this).map(number),
            |_| Ok(number(order)),
        )?;
        self.raw(order)
    }

    fn order_of_numbers(&mut self, scalar: Scalar, a: ir::Value, b: ir::Value) -> ir::Value {
        let less = (Comparison::Lt, LESS);
        let greater = (Comparison::Gt, GREATER);
        // Integers that are neither less nor greater are equal, but floats may be unordered.
        let (otherwise, cases): (_, &[_]) = if scalar.is_float() {
            (UNORDERED, &[(Comparison::Eq, EQUAL), greater, less])
        } else {
            (EQUAL, &[greater, less])
        };
        let mut order = self.ir.tag(otherwise);
        for &(op, result) in cases {
            let holds = self.ir.compare_scalars(op, scalar, a, b);
            let result = self.ir.tag(result);
            order = self.ir.select(holds, result, order);
        }
        order
    }

    /// `op` is `PartialOrd` or `Ord`.
    pub(crate) fn order(&mut self, op: Operator, a: Place, b: Place) -> Lowered<ir::Value> {
        let a = self.peel(a)?;
        let b = self.peel(b)?;
        if let Some(result) = self.by_impl(op, &a, &b)? {
            return self.order_of(result);
        }
        let lexicographic = |this: &mut Self, pairs: &[Pair]| {
            pairs.iter().try_fold(this.ir.tag(EQUAL), |order, (a, b)| {
                let tied = this.ir.tag_is(order, EQUAL);
                this.refine(tied, order, |this| this.order(op, a.clone(), b.clone()))
            })
        };
        match self.outline(&a) {
            Outline::Scalar(scalar) => {
                let a = self.read(&a)?;
                let b = self.read(&b)?;
                let a = self.raw(a)?;
                let b = self.raw(b)?;
                Ok(self.order_of_numbers(scalar, a, b))
            }
            Outline::Record(RecordKind::Struct(info), count) if info.style == Style::Reversed => {
                self.field_pairs(&b, &a, 0, count)
                    .and_then(|pairs| lexicographic(self, &pairs))
            }
            Outline::Record(RecordKind::Tuple | RecordKind::Struct(_), count) => self
                .field_pairs(&a, &b, 0, count)
                .and_then(|pairs| lexicographic(self, &pairs)),
            Outline::Enum(info) => self.variant_order(&info, &a, &b, lexicographic),
            Outline::Array(_) | Outline::Slice => {
                let a_len = self.len(&a)?;
                let b_len = self.len(&b)?;
                let shared = self.ir.binary(BinOp::UMin, a_len, b_len);
                let order = self.block(|this, done| {
                    this.count_to(shared, &mut |this, index| {
                        let a = this.element(&a, index)?;
                        let b = this.element(&b, index)?;
                        let order = this.order(op, a, b)?;
                        let tied = this.ir.tag_is(order, EQUAL);
                        this.guard(tied, |this| {
                            this.jump(done, Value::Scalar(Scalar::U32, order))
                        })
                    })?;
                    Ok(Value::Scalar(
                        Scalar::U32,
                        this.order_of_numbers(Scalar::USIZE, a_len, b_len),
                    ))
                })?;
                self.raw(order)
            }
            Outline::Unset => unreachable(),
            _ => self
                .fail("these values cannot be ordered in a kernel; use numbers or an enum instead"),
        }
    }

    /// The order that an `Ordering` or an `Option<Ordering>` stands for.
    fn order_of(&mut self, value: Value) -> Lowered<ir::Value> {
        let Value::Enum(value) = value else {
            return unreachable();
        };
        if !matches!(value.info.style, Style::Fallible { .. }) {
            return Ok(value.tag);
        }
        let unordered = self.ir.tag(UNORDERED);
        let Some(fields) = &value.payloads[SOME] else {
            return Ok(unordered);
        };
        let is_some = self.ir.tag_is(value.tag, SOME);
        let order = self.order_of(fields[0].clone())?;
        Ok(self.ir.select(is_some, order, unordered))
    }

    /// What `cmp` or `partial_cmp` returns.
    pub(crate) fn ordering_value(&mut self, op: Operator, order: ir::Value) -> Value {
        let ordering = Value::Enum(Enum {
            info: TypeInfo::ordering(),
            tag: order,
            payloads: vec![Some([].into()); 3].into(),
        });
        if op == Operator::Ord {
            return ordering;
        }
        let ordered = self.ir.compare_const(Cmp::Ne, order, UNORDERED as u64);
        self.either(types::option(), ordered, [Vec::new(), vec![ordering]])
    }
}
