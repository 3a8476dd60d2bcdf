//! Bounds-check elimination and integer narrowing, from the facts of a launch: proved checks go,
//! and 64-bit arithmetic becomes 32-bit where it can.
//!
//! ```text
//! j: i64 = add i, 1                       (with i + 1 < len < 2³¹)
//! check j < len                     =>
//! v: f32 = load x[j * 4 + 0]              v: f32 = load x[low(i) * 4 + 4]
//! ```
//!
//! Each `I64` gets a low half as well as its whole value, and pruning keeps the ones that are used.

use super::rewrite::{RewriteRules, Rewriter, rewrite};
use crate::{
    Target,
    analysis::{Facts, Fit},
    ir::{BinOp::*, *},
};
use cranelift_entity::{SecondaryMap, packed_option::PackedOption};

/// The greatest constant part of an index, in bytes, that becomes an offset.
const MAX_OFFSET: u64 = 1 << 20;

pub fn narrow(mut function: Function, facts: &Facts, target: &Target) -> Function {
    // Labels change first, since a jump is rewritten before the construct that it leaves.
    let mut old_params = SecondaryMap::<Label, Values>::new();
    for (label, data) in &mut function.labels {
        old_params[label] = data.params.clone();
        for param in &mut data.params {
            if function.values[*param].ty == Type::I64 && facts.result(*param).any() {
                *param = function.values.push(ValueData {
                    ty: Type::I32,
                    op: Op::Param,
                });
            }
        }
    }
    rewrite(
        function,
        &mut Narrowing {
            facts,
            subtracts_to_wrap: target.subtracts_to_wrap,
            old_params,
            lows: SecondaryMap::new(),
        },
    )
}

struct Narrowing<'a> {
    facts: &'a Facts,
    subtracts_to_wrap: bool,
    old_params: SecondaryMap<Label, Values>,
    /// The low half of each old `I64`.
    lows: SecondaryMap<Value, PackedOption<Value>>,
}

/// How a check or a print carries a value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Carried {
    Same,
    /// As an `I32` that extends by its sign.
    Signed,
    /// As the float that is cast to it.
    Uncast(Type),
}

/// The `I64` whose low half this is.
fn extend(b: &mut Builder, low: Value, fit: Fit) -> Value {
    let conversion = if fit.unsigned {
        Conversion::ZeroExtend
    } else {
        Conversion::SignExtend
    };
    b.convert(conversion, low, Type::I64)
}

impl Narrowing<'_> {
    /// The low half of an old `I64`. A value of another type stands for itself.
    fn low(&self, r: &mut Rewriter, old: Value) -> Value {
        if let Some(low) = self.lows[old].expand() {
            return low;
        }
        match r.b.function.values[old] {
            ValueData { op: Op::Undef, .. } => r.b.undef(Type::I32),
            ValueData { ty: Type::I64, .. } => {
                r.b.convert(Conversion::Truncate, r.get(old), Type::I32)
            }
            _ => r.get(old),
        }
    }

    fn on_lows(&self, r: &mut Rewriter, op: BinOp, a: Value, b: Value) -> Value {
        let a = self.low(r, a);
        let b = self.low(r, b);
        r.b.binary(op, a, b)
    }

    /// An index that is in bounds of a small memory is its own low half.
    fn access(&self, r: &mut Rewriter, access: Access) -> Access {
        let f = &r.b.function;
        let (base, distance) = f.as_offset(access.index);
        let offset = distance
            .saturating_mul(access.stride.into())
            .saturating_add(access.offset.into());
        let (index, offset) = match f.memories[access.memory].kind {
            MemoryKind::Buffer(buffer) if !self.facts.is_small(buffer) => {
                return Access {
                    index: r.get(access.index),
                    ..access
                };
            }
            // Neighbouring accesses then share their index.
            MemoryKind::Buffer(_) | MemoryKind::Tile { .. }
                if offset < MAX_OFFSET && self.facts.result(base).both() =>
            {
                (base, offset as u32)
            }
            _ => (access.index, access.offset),
        };
        Access {
            index: self.small(r, index),
            offset,
            ..access
        }
    }

    /// `min(value, i32::MAX)` as an `I32`, for a float that is cast to a `usize`. The whole cast is
    /// slow, and no fact bounds it.
    fn capped(&self, r: &mut Rewriter, old: Value) -> Option<Value> {
        let float = r.get(r.b.function.float_cast(old)?);
        let ty = r.b.function.ty(float);
        let zero = r.b.float(ty, 0.0);
        let limit = r.b.float(ty, 2f64.powi(31));
        let positive = r.b.binary(FMax, zero, float);
        let fits = r.b.compare(Cmp::FLt, positive, limit);
        let cap = r.b.constant(Type::I32, i32::MAX as u64);
        let low = r.b.convert(Conversion::FloatToSigned, positive, Type::I32);
        Some(r.b.select(fits, low, cap))
    }

    /// The low half of a value that is in `0..2³¹` here.
    fn small(&self, r: &mut Rewriter, old: Value) -> Value {
        self.capped(r, old).unwrap_or_else(|| self.low(r, old))
    }

    /// A cast and a small bound, as 32-bit values that compare as they do.
    fn capped_pair(&self, r: &mut Rewriter, cast: Value, bound: Value) -> Option<(Value, Value)> {
        if !self.facts.result(bound).both() {
            return None;
        }
        let capped = self.capped(r, cast)?;
        Some((capped, self.low(r, bound)))
    }

    /// A binary operation that the facts make simpler, as a low half if that is asked for.
    fn at_edge(&self, r: &mut Rewriter, old: Value, low: bool) -> Option<Value> {
        let Op::Binary(op, a, b) = r.b.function.op(old) else {
            return None;
        };
        let mut new = |old| if low { self.low(r, old) } else { r.get(old) };
        // A `min`, a `max` or a remainder that always gives one of its operands.
        if let Some(same) = self.facts.same_as(old, a, b) {
            return Some(new(same));
        }
        // `a % b`, where `a` is under `2 * b`, needs no division.
        let wraps_once = matches!(op, URem | SRem) && self.facts.wraps_once(old);
        let operands_fit = !low || self.facts.operands(old).unsigned;
        if !self.subtracts_to_wrap || !wraps_once || !operands_fit {
            return None;
        }
        let a = new(a);
        let b = new(b);
        let is_inside = r.b.compare(Cmp::ULt, a, b);
        let wrapped = r.b.binary(Sub, a, b);
        Some(r.b.select(is_inside, a, wrapped))
    }

    /// The low half of an `I64` from 32-bit operations alone, and how the whole follows from it.
    fn compute_low(&self, r: &mut Rewriter, old: Value) -> Option<(Value, Fit)> {
        let result = self.facts.result(old);
        let operands = self.facts.operands(old);
        let op = r.b.function.op(old);
        // Arithmetic that is really on 64 bits would be done twice.
        let is_truncated = |operand| {
            self.lows[operand].expand().is_some_and(|low| {
                matches!(r.b.function.op(low), Op::Convert(Conversion::Truncate, _))
            })
        };
        if !result.any() && op.operands().any(is_truncated) {
            return None;
        }
        let low = match op {
            _ if let Some(low) = self.at_edge(r, old, true) => low,
            Op::Binary(UMin, a, b)
                if let Some((a, b)) = self
                    .capped_pair(r, a, b)
                    .or_else(|| self.capped_pair(r, b, a)) =>
            {
                r.b.binary(UMin, a, b)
            }
            Op::Builtin(_) => r.b.emit(Type::I32, op),
            Op::Convert(Conversion::ZeroExtend | Conversion::SignExtend, a) => r.get(a),
            Op::Unary(UnOp::Not, a) => {
                let a = self.low(r, a);
                r.b.not(a)
            }
            Op::Select(condition, a, b) => {
                let a = self.low(r, a);
                let b = self.low(r, b);
                r.b.select(r.get(condition), a, b)
            }
            Op::Binary(op @ (Add | Sub | Mul), a, b) if operands.both() => {
                let a = self.small(r, a);
                let b = self.small(r, b);
                r.b.binary(op, a, b)
            }
            // The low half of these depends on the operands' low halves alone.
            Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor), a, b) => self.on_lows(r, op, a, b),
            Op::Binary(Shl, a, b) if operands.any() => self.on_lows(r, Shl, a, b),
            Op::Binary(op, a, b) if operands.unsigned => {
                let low = self.on_lows(r, unsigned(op)?, a, b);
                let fit = Fit {
                    unsigned: true,
                    signed: false,
                };
                return Some((low, fit));
            }
            // `i32::MIN % -1` has a value only in 64 bits.
            Op::Binary(SRem, a, b)
                if !self.facts.result(a).unsigned
                    && !self.facts.result(b).unsigned
                    && r.b
                        .function
                        .constant(b)
                        .is_none_or(|divisor| divisor == u64::MAX) =>
            {
                return None;
            }
            Op::Binary(op @ (SDiv | SRem | SShr | SMin | SMax | UMin | UMax), a, b)
                if operands.signed && result.signed =>
            {
                self.on_lows(r, op, a, b)
            }
            _ => return None,
        };
        Some((low, result))
    }

    /// The cheapest value from which the host can work out this one.
    fn shortened(&self, r: &mut Rewriter, old: Value) -> (Value, Carried) {
        let fit = self.facts.result(old);
        match r.b.function.float_cast(old) {
            Some(float) => (r.get(float), Carried::Uncast(r.b.function.ty(float))),
            None if fit.unsigned => (self.low(r, old), Carried::Same),
            None if fit.signed => (self.low(r, old), Carried::Signed),
            None => (r.get(old), Carried::Same),
        }
    }

    /// The values of a check or a print, and a site that shows them as it would the whole ones.
    fn site_values(&self, r: &mut Rewriter, site: Site, values: &[Value]) -> (Site, Values) {
        let (values, ways): (Values, Vec<Carried>) =
            values.iter().map(|&value| self.shortened(r, value)).unzip();
        if ways.iter().all(|&way| way == Carried::Same) {
            return (site, values);
        }
        let adapted = r.b.function.sites[site].adapted(move |values| {
            let restore = |(&bits, way): (&u64, &Carried)| match *way {
                Carried::Same => bits,
                Carried::Signed => eval::signed(Type::I32, bits) as u64,
                Carried::Uncast(ty) => eval::float(ty, bits) as u64,
            };
            values.iter().zip(&ways).map(restore).collect()
        });
        (r.b.function.sites.push(adapted), values)
    }
}

/// The operation that does the same to operands that are not negative.
fn unsigned(op: BinOp) -> Option<BinOp> {
    Some(match op {
        UDiv | SDiv => UDiv,
        URem | SRem => URem,
        UShr | SShr => UShr,
        UMin | SMin => UMin,
        UMax | SMax => UMax,
        _ => return None,
    })
}

impl RewriteRules for Narrowing<'_> {
    fn value(&mut self, r: &mut Rewriter, old: Value) -> Value {
        let ValueData { ty, op } = r.b.function.values[old];
        let operands = self.facts.operands(old);
        let new = match op {
            Op::Convert(Conversion::Truncate, a) => self.low(r, a),
            Op::Load(access) => {
                let access = self.access(r, access);
                r.b.load(access)
            }
            Op::Atomic(_, access) => {
                let Op::Atomic(op, _) = op.map_operands(|operand| r.get(operand)) else {
                    unreachable!()
                };
                let access = self.access(r, access);
                r.b.emit(ty, Op::Atomic(op, access))
            }
            Op::Compare(..) if let Some(holds) = self.facts.outcome(old) => {
                r.b.constant(ty, holds.into())
            }
            Op::Compare(cmp, a, b) if operands.any() => {
                // Operands that fit only a `u32` are not negative, but their low halves may look
                // so.
                let cmp = match cmp {
                    Cmp::SLt if !operands.signed => Cmp::ULt,
                    Cmp::SLe if !operands.signed => Cmp::ULe,
                    _ => cmp,
                };
                let a = self.low(r, a);
                let b = self.low(r, b);
                r.b.compare(cmp, a, b)
            }
            Op::Compare(Cmp::ULt, a, b) if let Some((a, b)) = self.capped_pair(r, a, b) => {
                r.b.compare(Cmp::ULt, a, b)
            }
            Op::Compare(Cmp::ULe, a, b) if let Some((b, a)) = self.capped_pair(r, b, a) => {
                r.b.compare(Cmp::ULe, a, b)
            }
            _ if ty != Type::I64
                && let Some(simpler) = self.at_edge(r, old, false) =>
            {
                simpler
            }
            Op::Convert(
                conversion @ (Conversion::SignedToFloat | Conversion::UnsignedToFloat),
                a,
            ) if operands.unsigned
                || operands.signed && conversion == Conversion::SignedToFloat =>
            {
                let a = if operands.both() {
                    self.small(r, a)
                } else {
                    self.low(r, a)
                };
                // Where both fit, the signed conversion is the one that all hardware has.
                let conversion = if operands.signed {
                    Conversion::SignedToFloat
                } else {
                    Conversion::UnsignedToFloat
                };
                r.b.convert(conversion, a, ty)
            }
            Op::Binary(op @ (SDiv | SRem), a, b) if ty == Type::I32 && operands.unsigned => {
                self.on_lows(r, if op == SDiv { UDiv } else { URem }, a, b)
            }
            _ if ty == Type::I64
                && let Some((low, fit)) = self.compute_low(r, old) =>
            {
                self.lows[old] = low.into();
                return if fit.any() {
                    extend(&mut r.b, low, fit)
                } else {
                    r.copy(old)
                };
            }
            _ => r.copy(old),
        };
        if ty == Type::I64 {
            self.lows[old] = r.b.convert(Conversion::Truncate, new, Type::I32).into();
        }
        new
    }

    fn statement(&mut self, r: &mut Rewriter, stmt: Stmt) {
        let stmt = match stmt {
            Stmt::Check { site, .. } if self.facts.is_proved(site) => return,
            Stmt::Check { .. } | Stmt::Print { .. } => {
                return r.copy_report(stmt, |r, site, values| self.site_values(r, site, values));
            }
            Stmt::Store(access, value) => Stmt::Store(self.access(r, access), r.get(value)),
            _ => stmt,
        };
        r.b.push(stmt);
    }

    fn args(&mut self, r: &mut Rewriter, label: Label, args: &[Value]) -> Values {
        let is_narrowed =
            |r: &Rewriter, at: usize| r.b.function.params(label)[at] != self.old_params[label][at];
        args.iter()
            .enumerate()
            .map(|(at, &arg)| {
                if is_narrowed(r, at) {
                    self.low(r, arg)
                } else {
                    r.get(arg)
                }
            })
            .collect()
    }

    fn params(&mut self, r: &mut Rewriter, label: Label) {
        for (at, &old) in self.old_params[label].iter().enumerate() {
            let new = r.b.function.params(label)[at];
            if new != old {
                let whole = extend(&mut r.b, new, self.facts.result(old));
                r.set(old, whole);
                self.lows[old] = new.into();
            } else if r.b.function.ty(old) == Type::I64 {
                self.lows[old] = r.b.convert(Conversion::Truncate, old, Type::I32).into();
            }
        }
    }
}
