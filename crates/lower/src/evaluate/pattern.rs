//! Patterns: their tests, then their bindings.

use crate::{
    Lowered, Lowering, Scalar,
    evaluate::control::Exit,
    storage::{
        place::{Outline, Place},
        value::Value,
    },
    unreachable,
};
use ambidex_core::ir::{self, BinOp, Cmp};
use ambidex_syntax::{BindMode, Comparison, Expr, Pat, Sequence, VarId, Variant};

const LOWER_CASE_CONST: &str = "this names a const; give consts upper-case names";

struct BoundVariable<'a> {
    var: VarId,
    name: &'a str,
    mutable: bool,
    by_reference: bool,
    place: Place,
}

struct Matcher<'a> {
    /// Where a mismatch goes. Without one, the pattern is known to match.
    otherwise: Option<Exit>,
    /// Tests that need no branch yet. One branch for a whole pattern keeps the IR small.
    pending: Option<ir::Value>,
    bindings: Vec<BoundVariable<'a>>,
}

impl Lowering {
    /// `let x;`
    pub(crate) fn declare(&mut self, pat: &Pat) {
        if let Pat::Bind { var, name, .. } = pat {
            let local = self.new_local(name);
            self.frame().vars.insert(*var, Place::Local(local));
        }
        pat.children().into_iter().for_each(|pat| self.declare(pat));
    }

    pub(crate) fn bind(&mut self, pat: &Pat, place: Place, otherwise: Option<Exit>) -> Lowered<()> {
        let bindings = self.matches(pat, place, false, otherwise)?;
        self.bind_all(bindings)
    }

    /// `let .. else`. The bindings leave the block that tests them as its result.
    pub(crate) fn bind_or_else(
        &mut self,
        pat: &Pat,
        place: Place,
        otherwise: impl FnOnce(&mut Self) -> Lowered<Value>,
    ) -> Lowered<()> {
        let bindings =
            self.first_match(std::slice::from_ref(pat), &place, false, Some(otherwise))?;
        self.bind_all(bindings)
    }

    fn bind_all(&mut self, bindings: Vec<BoundVariable<'_>>) -> Lowered<()> {
        for binding in bindings {
            let value = self.bound_value(&binding)?;
            let place = if binding.mutable {
                self.local_with(binding.name, value)?
            } else {
                self.addressable(Place::Value(value), false)?
            };
            self.frame().vars.insert(binding.var, place);
        }
        Ok(())
    }

    fn bound_value(&mut self, binding: &BoundVariable<'_>) -> Lowered<Value> {
        if binding.by_reference {
            self.borrow(binding.place.clone(), false)
        } else {
            self.read(&binding.place)
        }
    }

    fn matches<'a>(
        &mut self,
        pat: &'a Pat,
        place: Place,
        by_reference: bool,
        otherwise: Option<Exit>,
    ) -> Lowered<Vec<BoundVariable<'a>>> {
        let mut matcher = Matcher {
            otherwise,
            pending: None,
            bindings: Vec::new(),
        };
        self.walk(&mut matcher, pat, place, by_reference)?;
        self.flush(&mut matcher)?;
        Ok(matcher.bindings)
    }

    /// The bindings of the first of `pats` that matches. Without `otherwise`, one is known to.
    fn first_match<'a>(
        &mut self,
        pats: &'a [Pat],
        place: &Place,
        by_reference: bool,
        otherwise: Option<impl FnOnce(&mut Self) -> Lowered<Value>>,
    ) -> Lowered<Vec<BoundVariable<'a>>> {
        let mut bindings = Vec::new();
        let values = self.block(|this, done| {
            for (index, pat) in pats.iter().enumerate() {
                this.block(|this, next| {
                    let certain = index + 1 == pats.len() && otherwise.is_none();
                    bindings =
                        this.matches(pat, place.clone(), by_reference, (!certain).then_some(next))?;
                    // Alternatives may bind their variables in different orders.
                    bindings.sort_by_key(|binding| binding.var);
                    let values = bindings
                        .iter()
                        .map(|binding| this.bound_value(binding))
                        .collect::<Lowered<Vec<_>>>()?;
                    this.jump(done, Value::tuple(values))
                })?;
            }
            otherwise
                .map_or_else(unreachable, |otherwise| otherwise(this))
                .and_then(|_| unreachable())
        })?;
        // The block's result now holds each value, borrowed already if it was to be.
        for (index, binding) in bindings.iter_mut().enumerate() {
            binding.place = self.field(&Place::Value(values.clone()), 0, index)?;
            binding.by_reference = false;
        }
        Ok(bindings)
    }

    /// Branches on the tests so far, so that what follows may rely on them.
    fn flush(&mut self, matcher: &mut Matcher<'_>) -> Lowered<()> {
        match (matcher.pending.take(), matcher.otherwise) {
            (Some(holds), Some(otherwise)) => self.jump_unless(holds, otherwise),
            _ => Ok(()),
        }
    }

    /// Adds a test, unless the pattern is known to match.
    fn test(
        &mut self,
        matcher: &mut Matcher<'_>,
        test: impl FnOnce(&mut Self) -> Lowered<ir::Value>,
    ) -> Lowered<()> {
        if matcher.otherwise.is_none() {
            return Ok(());
        }
        let holds = test(self)?;
        matcher.pending = Some(
            matcher
                .pending
                .map_or(holds, |pending| self.ir.binary(BinOp::And, pending, holds)),
        );
        // What follows a test that always fails has nothing to read.
        if self.ir.known(holds) == Some(0) {
            self.flush(matcher)
        } else {
            Ok(())
        }
    }

    fn walk<'a>(
        &mut self,
        matcher: &mut Matcher<'a>,
        pat: &'a Pat,
        place: Place,
        by_reference: bool,
    ) -> Lowered<()> {
        if let Pat::Wild = pat {
            return Ok(());
        }
        if let Pat::Bind {
            var,
            name,
            mode,
            sub,
        } = pat
        {
            let mutable = *mode == BindMode::Mutable;
            let explicit = matches!(mode, BindMode::Ref | BindMode::RefMut);
            matcher.bindings.push(BoundVariable {
                var: *var,
                name,
                mutable,
                by_reference: explicit || by_reference && !mutable,
                place: place.clone(),
            });
            return sub
                .iter()
                .try_for_each(|sub| self.walk(matcher, sub, place.clone(), by_reference));
        }
        // A reference in a payload is valid only once the variant is known.
        if let Outline::Ref = self.outline(&place) {
            self.flush(matcher)?;
        }
        match pat {
            Pat::Deref(pat) => {
                return self
                    .deref(&place)
                    .and_then(|place| self.walk(matcher, pat, place, false));
            }
            Pat::Or(pats) if !pats.iter().all(is_leaf) => {
                self.flush(matcher)?;
                let otherwise = matcher
                    .otherwise
                    .map(|exit| move |this: &mut Self| this.jump(exit, Value::unit()));
                let bindings = self.first_match(pats, &place, by_reference, otherwise)?;
                matcher.bindings.extend(bindings);
                return Ok(());
            }
            _ => {}
        }
        let (place, depth) = self.peel_counting(place)?;
        // Rust's default binding modes: behind a reference, names borrow.
        let by_reference = by_reference || depth > 0;
        match pat {
            Pat::Positional(variant, parts) if !is_leaf(pat) => {
                let (variant, count) = self.enter_variant(matcher, &place, variant.as_ref())?;
                let after = parts
                    .after
                    .iter()
                    .enumerate()
                    .map(|(index, pat)| (count - parts.after.len() + index, pat));
                parts
                    .before
                    .iter()
                    .enumerate()
                    .chain(after)
                    .try_for_each(|(index, pat)| {
                        self.field(&place, variant, index)
                            .and_then(|field| self.walk(matcher, pat, field, by_reference))
                    })
            }
            Pat::Fields(variant, fields) => {
                let (variant, _) = self.enter_variant(matcher, &place, Some(variant))?;
                fields.iter().try_for_each(|(name, pat)| {
                    let field = self
                        .field_named(&place, variant, name)
                        .and_then(|index| self.field(&place, variant, index))?;
                    self.walk(matcher, pat, field, by_reference)
                })
            }
            Pat::Slice(parts) => self.walk_slice(matcher, parts, &place, by_reference),
            _ => self.test(matcher, |this| this.leaf(pat, &place)),
        }
    }

    /// Tests an enum's variant. Gives its index and number of fields.
    fn enter_variant(
        &mut self,
        matcher: &mut Matcher<'_>,
        place: &Place,
        variant: Option<&Variant>,
    ) -> Lowered<(usize, usize)> {
        match (self.outline(place), variant) {
            (Outline::Enum(info), Some(variant)) => {
                let variant = self.variant(&info, variant)?;
                self.test(matcher, |this| this.is_variant(place, &info, variant))?;
                Ok((variant, info.variants[variant].fields.len()))
            }
            (Outline::Record(_, fields), _) => Ok((0, fields)),
            (Outline::Unset, _) => self.flush(matcher).and_then(|()| unreachable()),
            _ => self.fail(LOWER_CASE_CONST),
        }
    }

    fn walk_slice<'a>(
        &mut self,
        matcher: &mut Matcher<'a>,
        parts: &'a Sequence,
        place: &Place,
        by_reference: bool,
    ) -> Lowered<()> {
        let len = self.len(place)?;
        let named = self
            .ir
            .index((parts.before.len() + parts.after.len()) as u64);
        self.test(matcher, |this| {
            let fits = if parts.rest.is_some() {
                Cmp::ULe
            } else {
                Cmp::Eq
            };
            Ok(this.ir.compare(fits, named, len))
        })?;
        self.flush(matcher)?;
        let rest_len = self.ir.binary(BinOp::Sub, len, named);
        for (position, pat) in parts.before.iter().chain(&parts.after).enumerate() {
            let index = if position < parts.before.len() {
                self.ir.index(position as u64)
            } else {
                self.ir.binary_const(BinOp::Add, rest_len, position as u64)
            };
            self.element(place, index)
                .and_then(|element| self.walk(matcher, pat, element, by_reference))?;
        }
        let Some(pat @ Pat::Bind { mode, .. }) = parts.rest.as_deref() else {
            return Ok(());
        };
        let start = self.ir.index(parts.before.len() as u64);
        let mut rest = self.subslice(place, start, rest_len)?;
        if !by_reference && matches!(mode, BindMode::Value | BindMode::Mutable) {
            let len = self
                .ir
                .known(rest_len)
                .expect("only part of an array is bound by value");
            rest = Place::Value(self.read_array(&rest, len)?);
        }
        self.walk(matcher, pat, rest, by_reference)
    }

    /// The test of a pattern that `is_leaf`, on a place that is not a reference.
    fn leaf(&mut self, pat: &Pat, place: &Place) -> Lowered<ir::Value> {
        match pat {
            Pat::Equal(expected) => {
                let expected = self.bound(expected, place)?;
                // A unit variant matches without any `PartialEq`.
                if let Place::Value(Value::Enum(value)) = &expected
                    && let Some(variant) = self.ir.known(value.tag).map(|tag| tag as usize)
                    && value.info.variants[variant].fields.is_empty()
                {
                    return self.is_variant(place, &value.info, variant);
                }
                self.equal(place.clone(), expected)
            }
            Pat::Range {
                start,
                end,
                inclusive,
            } => {
                let (scalar, value) = self.read(place).and_then(|value| self.scalar(value))?;
                let upper = if *inclusive {
                    Comparison::Le
                } else {
                    Comparison::Lt
                };
                let bounds = [(start, Comparison::Ge), (end, upper)];
                bounds
                    .into_iter()
                    .try_fold(self.ir.truth(true), |holds, (bound, op)| match bound {
                        Some(bound) => self.within(holds, op, (scalar, value), bound, place),
                        None => Ok(holds),
                    })
            }
            Pat::Or(pats) => pats.iter().try_fold(self.ir.truth(false), |any, pat| {
                let holds = self.leaf(pat, place)?;
                Ok(self.ir.binary(BinOp::Or, any, holds))
            }),
            Pat::Positional(variant, parts) => match (self.outline(place), variant) {
                (Outline::Enum(info), Some(variant)) => {
                    let variant = self.variant(&info, variant)?;
                    self.is_variant(place, &info, variant)
                }
                (Outline::Record(_, fields), _) if fields == 0 || parts.rest.is_some() => {
                    Ok(self.ir.truth(true))
                }
                (Outline::Unset, _) => unreachable(),
                _ => self.fail(LOWER_CASE_CONST),
            },
            _ => unreachable!("the pattern is a leaf"),
        }
    }

    fn within(
        &mut self,
        holds: ir::Value,
        op: Comparison,
        (scalar, value): (Scalar, ir::Value),
        bound: &Expr,
        place: &Place,
    ) -> Lowered<ir::Value> {
        let bound = self
            .bound(bound, place)
            .and_then(|bound| self.read(&bound))
            .and_then(|bound| self.raw(bound))?;
        let inside = self.ir.compare_scalars(op, scalar, value, bound);
        Ok(self.ir.binary(BinOp::And, holds, inside))
    }

    fn bound(&mut self, expr: &Expr, neighbour: &Place) -> Lowered<Place> {
        match self.place(expr, false)? {
            Place::Value(value) => self.typed_like(value, neighbour).map(Place::Value),
            place => Ok(place),
        }
    }
}

/// Whether the pattern is one test, with nothing inside it.
fn is_leaf(pat: &Pat) -> bool {
    match pat {
        Pat::Equal(_) | Pat::Range { .. } => true,
        Pat::Positional(_, parts) => parts.before.is_empty() && parts.after.is_empty(),
        Pat::Or(pats) => pats.iter().all(is_leaf),
        _ => false,
    }
}
