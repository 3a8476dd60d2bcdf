//! The interval of each integer at one place in a function.
//!
//! A condition narrows the values that it compares. Values made from those were evaluated before
//! it, so they are evaluated again on demand.

use super::interval::{Extremes, Interval};
use crate::ir::{BinOp::*, *};
use cranelift_entity::SecondaryMap;

/// How many operations back a value is evaluated again.
const DEPTH: u32 = 8;
/// How many operations back a condition narrows the operands of what it compares.
const BACKWARD_DEPTH: u32 = 3;
/// How many of the latest conditions are searched for one that orders two values.
const RECENT_ORDERS: usize = 16;
/// The most entries of a table that are read to bound a load.
const MAX_TABLE_LEN: i128 = 256;

#[derive(Clone, Copy)]
struct Estimate {
    interval: Interval,
    /// The conditions that it has taken into account.
    epoch: u32,
}

/// `low < high` or `low <= high`.
#[derive(Clone, Copy)]
struct Order {
    low: Value,
    high: Value,
    signed: bool,
    strict: bool,
}

pub struct Ranges<'a> {
    f: &'a Function,
    known: SecondaryMap<Value, Estimate>,
    undo: Vec<(Value, Estimate)>,
    orders: Vec<Order>,
    epoch: u32,
    epochs: u32,
}

/// A state to come back to.
pub struct Checkpoint {
    undo: usize,
    orders: usize,
    epoch: u32,
}

impl<'a> Ranges<'a> {
    pub fn new(f: &'a Function) -> Self {
        let mut known = SecondaryMap::with_default(Estimate {
            interval: Interval::full(Type::I64),
            epoch: 0,
        });
        known.resize(f.values.len());
        Self {
            f,
            known,
            undo: Vec::new(),
            orders: Vec::new(),
            epoch: 0,
            epochs: 0,
        }
    }

    pub fn enter(&self) -> Checkpoint {
        Checkpoint {
            undo: self.undo.len(),
            orders: self.orders.len(),
            epoch: self.epoch,
        }
    }

    pub fn leave(
        &mut self,
        Checkpoint {
            undo,
            orders,
            epoch,
        }: Checkpoint,
    ) {
        self.undo
            .drain(undo..)
            .rev()
            .for_each(|(value, known)| self.known[value] = known);
        self.orders.truncate(orders);
        self.epoch = epoch;
    }

    /// Defines a parameter or an input.
    pub fn set(&mut self, value: Value, interval: Interval) {
        self.known[value] = Estimate {
            interval,
            epoch: self.epoch,
        };
    }

    pub fn define(&mut self, value: Value) {
        let interval = self.evaluate(value, DEPTH);
        self.set(value, interval);
    }

    pub fn get(&mut self, value: Value) -> Interval {
        self.range(value, DEPTH)
    }

    fn range(&mut self, value: Value, depth: u32) -> Interval {
        let ValueData { ty, op } = self.f.values[value];
        let known = self.known[value];
        match op {
            Op::Const(bits) => Interval::exactly(ty, bits),
            Op::Undef => Interval::full(ty),
            Op::Param | Op::Builtin(_) | Op::Load(_) => known.interval,
            _ if known.epoch == self.epoch || depth == 0 || known.interval.is_single() => {
                known.interval
            }
            _ => {
                let interval = self
                    .evaluate(value, depth - 1)
                    .meet(ty, known.interval)
                    .unwrap_or(known.interval);
                self.update(value, interval);
                interval
            }
        }
    }

    fn update(&mut self, value: Value, interval: Interval) {
        self.undo.push((value, self.known[value]));
        self.set(value, interval);
    }

    fn evaluate(&mut self, value: Value, depth: u32) -> Interval {
        let ValueData { ty, op } = self.f.values[value];
        let new = |(lo, hi)| Interval::new(ty, lo, hi);
        match op {
            Op::Unary(UnOp::Not, a) => {
                let a = self.range(a, depth);
                new((!a.hi, !a.lo))
            }
            // The other operations on integers count bits.
            Op::Unary(..) => new((0, ty.bits().into())),
            Op::Binary(op @ (And | Or), a, b) if ty == Type::Bool => {
                let a = self.range(a, depth).truth();
                let b = self.range(b, depth).truth();
                let decisive = Some(op == Or);
                Interval::of_truth(if a == decisive || b == decisive {
                    decisive
                } else {
                    a.and(b)
                })
            }
            Op::Binary(op, a, b) if ty != Type::Bool => {
                let plain = Interval::binary(op, ty, self.range(a, depth), self.range(b, depth));
                self.by_order(op, ty, a, b, depth)
                    .and_then(|bound| plain.meet(ty, bound))
                    .unwrap_or(plain)
            }
            Op::Compare(cmp, a, b) if self.f.ty(a).is_integer() => {
                Interval::of_truth(self.compare(cmp, a, b, depth))
            }
            Op::Convert(conversion, a) => {
                Interval::convert(conversion, ty, || self.range(a, depth))
            }
            // Each side is judged under the condition that chooses it, which bounds a clamp.
            Op::Select(condition, a, b) => {
                let arms = [(true, a), (false, b)].map(|(holds, arm)| {
                    let scope = self.enter();
                    let interval = self
                        .assume_within(condition, holds, depth / 2)
                        .map(|()| self.range(arm, depth / 2));
                    self.leave(scope);
                    interval
                });
                arms.into_iter()
                    .flatten()
                    .reduce(|a, b| a.join(ty, b))
                    .unwrap_or(Interval::full(ty))
            }
            Op::Load(access) => self
                .table_entries(&access)
                .unwrap_or(Interval::of_stored(access.ty)),
            _ => Interval::full(ty),
        }
    }

    fn table_entries(&mut self, access: &Access) -> Option<Interval> {
        let MemoryKind::Table(bytes) = &self.f.memories[access.memory].kind else {
            return None;
        };
        let ty = access.ty.value_type();
        let Extremes {
            least: first,
            most: last,
        } = self
            .get(access.index)
            .bounds(self.f.ty(access.index), false);
        let entries = (last - first < MAX_TABLE_LEN).then_some(first as u64..=last as u64)?;
        let entries = entries.map_while(|index| eval::load(bytes, access, index));
        entries
            .map(|bits| Interval::exactly(ty, bits))
            .reduce(|a, b| a.join(ty, b))
    }

    fn order(&self, low: Value, high: Value) -> Option<Order> {
        self.orders
            .iter()
            .rev()
            .take(RECENT_ORDERS)
            .find(|order| (order.low, order.high) == (low, high))
            .copied()
    }

    /// Bounds `high - low`, and the midpoint `low + (high - low) / 2`, where `low` is known to be
    /// the lesser.
    fn by_order(
        &mut self,
        op: BinOp,
        ty: Type,
        a: Value,
        b: Value,
        depth: u32,
    ) -> Option<Interval> {
        let midpoint = |low, half| {
            let (span, _) = self
                .f
                .as_binary_const(UShr, half)
                .or(self.f.as_binary_const(SDiv, half).filter(|&(_, k)| k == 2))?;
            let (high, _) = self
                .f
                .as_binary(Sub, span)
                .filter(|&(_, from)| from == low)?;
            self.order(low, high)
        };
        let order = match op {
            Sub => self.order(b, a)?,
            Add => midpoint(a, b).or_else(|| midpoint(b, a))?,
            _ => return None,
        };
        let least = self.range(order.low, depth).bounds(ty, order.signed).least;
        let most = self.range(order.high, depth).bounds(ty, order.signed).most;
        let strict = i128::from(order.strict);
        let (lo, hi) = if op == Sub {
            (strict, most - least)
        } else {
            (least, most - strict)
        };
        (lo <= hi && most - least <= Interval::full(ty).hi).then(|| Interval::new(ty, lo, hi))
    }

    fn compare(&mut self, cmp: Cmp, a: Value, b: Value, depth: u32) -> Option<bool> {
        let ty = self.f.ty(a);
        let left = self.range(a, depth);
        let right = self.range(b, depth);
        if matches!(cmp, Cmp::Eq | Cmp::Ne) {
            let equal = if left.meet(ty, right).is_none() {
                Some(false)
            } else {
                (left == right && left.is_single()).then_some(true)
            };
            return equal.map(|equal| equal == (cmp == Cmp::Eq));
        }
        let signed = cmp.is_signed();
        let gap = i128::from(matches!(cmp, Cmp::ULt | Cmp::SLt));
        let x = left.bounds(ty, signed);
        let y = right.bounds(ty, signed);
        if x.most + gap <= y.least || x.least + gap > y.most {
            return Some(x.most + gap <= y.least);
        }
        // The end of a sub-slice is its start plus a length, and does not wrap.
        let Extremes { least, most } = self.distance(a, b, depth)?.bounds(ty, signed);
        (least >= gap && x.most + most <= Interval::full(ty).bounds(ty, signed).most)
            .then_some(true)
    }

    /// `to - from`, if it can be read off how they are made.
    fn distance(&mut self, from: Value, to: Value, depth: u32) -> Option<Interval> {
        let f = self.f;
        let ty = self.f.ty(from);
        let (x, j) = f.as_offset(from);
        let (y, k) = f.as_offset(to);
        if x == y {
            return Some(Interval::exactly(ty, k.wrapping_sub(j)));
        }
        let (times, length) = f
            .difference_of_products(to, from)
            .or_else(|| Some((1, f.other_operand(Add, to, from)?)))?;
        Some(Interval::binary(
            Mul,
            ty,
            self.range(length, depth),
            Interval::exactly(ty, times),
        ))
    }

    /// Takes a condition as settled until the scope is left, or gives `None` if it cannot be so.
    pub fn assume(&mut self, condition: Value, holds: bool) -> Option<()> {
        self.assume_within(condition, holds, DEPTH)
    }

    fn assume_within(&mut self, condition: Value, holds: bool, depth: u32) -> Option<()> {
        if let Some(truth) = self.range(condition, depth).truth() {
            return (truth == holds).then_some(());
        }
        self.update(condition, Interval::of_truth(Some(holds)));
        match self.f.op(condition) {
            Op::Unary(UnOp::Not, a) => self.assume_within(a, !holds, depth),
            Op::Binary(op @ (And | Or), a, b) => {
                [(a, b), (b, a)].into_iter().try_for_each(|(part, other)| {
                    let must_hold =
                        (op == And) == holds || self.range(other, depth).truth() == Some(!holds);
                    if must_hold && depth > 0 {
                        self.assume_within(part, holds, depth - 1)
                    } else {
                        Some(())
                    }
                })
            }
            Op::Compare(cmp, a, b) if let Some(negated) = cmp.negated_and_swapped() => {
                let result = if holds {
                    self.relate(cmp, a, b, depth)
                } else {
                    self.relate(negated, b, a, depth)
                };
                // What was evaluated before may now be narrower.
                self.epochs += 1;
                self.epoch = self.epochs;
                result
            }
            _ => Some(()),
        }
    }

    /// Narrows both sides of a comparison that holds.
    fn relate(&mut self, cmp: Cmp, a: Value, b: Value, depth: u32) -> Option<()> {
        let ty = self.f.ty(a);
        let left = self.range(a, depth);
        let right = self.range(b, depth);
        let (left, right) = match cmp {
            Cmp::Eq => (right, left),
            Cmp::Ne => (left.without(ty, right)?, right.without(ty, left)?),
            _ => {
                let signed = cmp.is_signed();
                let strict = matches!(cmp, Cmp::ULt | Cmp::SLt);
                self.orders.push(Order {
                    low: a,
                    high: b,
                    signed,
                    strict,
                });
                let x = left.bounds(ty, signed);
                let y = right.bounds(ty, signed);
                let gap = i128::from(strict);
                if x.least + gap > y.most {
                    return None;
                }
                (
                    Interval::new(ty, x.least, x.most.min(y.most - gap)),
                    Interval::new(ty, y.least.max(x.least + gap), y.most),
                )
            }
        };
        self.refine(a, left, BACKWARD_DEPTH)?;
        self.refine(b, right, BACKWARD_DEPTH)
    }

    /// Narrows a value, and the operands that it can be worked back to. `None` if nothing is left.
    fn refine(&mut self, value: Value, bound: Interval, depth: u32) -> Option<()> {
        let ValueData { ty, op } = self.f.values[value];
        let old = self.range(value, 0);
        let new = old.meet(ty, bound)?;
        if new == old {
            return Some(());
        }
        self.update(value, new);
        match op {
            _ if depth == 0 => Some(()),
            Op::Binary(Add, a, b) => [(a, b), (b, a)].into_iter().try_for_each(|(part, other)| {
                let bound = Interval::binary(Sub, ty, new, self.range(other, 0));
                self.refine(part, bound, depth - 1)
            }),
            Op::Binary(Sub, a, b) => {
                let bound = Interval::binary(Add, ty, new, self.range(b, 0));
                self.refine(a, bound, depth - 1)
            }
            Op::Convert(Conversion::ZeroExtend | Conversion::SignExtend, a) => {
                self.refine(a, Interval::new(Type::I32, new.lo, new.hi), depth - 1)
            }
            Op::Convert(Conversion::Truncate, a)
                if Interval::full(ty).contains(Type::I64, self.range(a, 0)) =>
            {
                let Extremes { least, most } = new.bounds(ty, true);
                self.refine(a, Interval::new(Type::I64, least, most), depth - 1)
            }
            _ => Some(()),
        }
    }
}
