//! What holds for all launches whose sizes, lengths and integer arguments are within given bounds:
//! which checks pass, and which 64-bit values fit in 32 bits.

use super::{interval::Interval, ranges::Ranges};
use crate::ir::*;
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Beyond this depth of loops, variables are taken to hold anything, which keeps the time near linear.
const MAX_LOOP_DEPTH: usize = 4;
/// The same holds for a loop that has not settled after this many walks.
const MAX_WALKS: usize = 8;

/// The 32-bit types that hold an `I64`. For an `I32`, both are set if it is not negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fit {
    pub unsigned: bool,
    pub signed: bool,
}

impl Fit {
    pub fn any(self) -> bool {
        self.unsigned || self.signed
    }

    /// Whether it is in `0..2³¹`.
    pub fn both(self) -> bool {
        self.unsigned && self.signed
    }

    fn from_bits(bits: u8) -> Self {
        Self { unsigned: bits & UNSIGNED != 0, signed: bits & SIGNED != 0 }
    }
}

const UNSIGNED: u8 = 1;
const SIGNED: u8 = 2;
const BOTH: u8 = UNSIGNED | SIGNED;
/// A binary operation equals its first operand, or its second.
const IS_FIRST: u8 = 1 << 4;
const IS_SECOND: u8 = 1 << 5;
/// A remainder's dividend is not negative, and under twice its divisor.
const WRAPS_ONCE: u8 = 1 << 6;
/// Code that never runs satisfies every fact, but has no use for any.
const UNREACHED: u8 = u8::MAX;

/// A byte of flags for each value, then each site, then each buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Facts {
    flags: Vec<u8>,
    sites: usize,
    buffers: usize,
}

impl Facts {
    /// `input` bounds each builtin and each load that `Function::is_input` accepts.
    pub fn new(function: &Function, input: &dyn Fn(Op) -> (u64, u64)) -> Self {
        Self::find(function, input, false)
    }

    /// What a variant assumes. Code that these launches never reach gets the facts that it would
    /// have if they did, so that the variant also suits launches that take another branch.
    pub fn to_assume(function: &Function, input: &dyn Fn(Op) -> (u64, u64)) -> Self {
        let (mut facts, explored) = (Self::new(function, input), Self::find(function, input, true));
        let unreached = facts.flags.iter_mut().zip(explored.flags).filter(|(flags, _)| **flags == UNREACHED);
        unreached.for_each(|(flags, likely)| *flags = likely);
        facts
    }

    fn find(function: &Function, input: &dyn Fn(Op) -> (u64, u64), explores: bool) -> Self {
        let (sites, buffers) = (function.values.len(), function.values.len() + function.sites.len());
        let mut flags = vec![UNREACHED; buffers];
        flags.extend(function.buffers.iter().zip(0..).map(|(buffer, n)| {
            let bytes = input(Op::Builtin(Builtin::Len(n))).1.saturating_mul(buffer.element_size.into());
            u8::from(bytes < 1 << 31)
        }));
        let mut walk = Walk {
            f: function,
            input,
            ranges: Ranges::new(function),
            facts: Self { flags, sites, buffers },
            arrivals: SecondaryMap::new(),
            settled: SecondaryMap::new(),
            inclusive_ranges: FxHashMap::default(),
            loops: 0,
            explores,
        };
        for (value, &ValueData { ty, op }) in &function.values {
            if let (Op::Const(bits), Type::I64) = (op, ty) {
                walk.facts.flags[value.index()] = fit(ty, Interval::exactly(ty, bits));
            } else if ty != Type::I64 && op == Op::Param || matches!(op, Op::Const(_) | Op::Undef) {
                walk.facts.flags[value.index()] = 0;
            }
        }
        walk.body(&function.body);
        walk.facts
    }

    /// Of an `I64` where it is defined.
    pub fn result(&self, value: Value) -> Fit {
        Fit::from_bits(self.flags[value.index()])
    }

    /// Of all the operands of an operation that depends on their high bits.
    pub fn operands(&self, value: Value) -> Fit {
        Fit::from_bits(self.flags[value.index()] >> 2)
    }

    /// The operand that a binary operation always equals.
    pub fn same_as(&self, value: Value, first: Value, second: Value) -> Option<Value> {
        let flags = self.flags[value.index()];
        if flags & IS_FIRST != 0 { Some(first) } else { (flags & IS_SECOND != 0).then_some(second) }
    }

    /// Whether a remainder takes one subtraction at most.
    pub fn wraps_once(&self, value: Value) -> bool {
        self.flags[value.index()] & WRAPS_ONCE != 0
    }

    pub fn is_proved(&self, check: Site) -> bool {
        self.flags[self.sites + check.index()] != 0
    }

    /// Whether it has under 2³¹ bytes.
    pub fn is_small(&self, buffer: u32) -> bool {
        self.flags[self.buffers + buffer as usize] != 0
    }

    /// Whether code that assumes `other` is right here.
    pub fn imply(&self, other: &Self) -> bool {
        self.flags.iter().zip(&other.flags).all(|(own, other)| other & !own == 0)
    }

    /// How many facts code that assumes `other` makes no use of.
    pub fn unused_by(&self, other: &Self) -> u32 {
        let pairs = self.flags.iter().zip(&other.flags).filter(|&(&own, _)| own != UNREACHED);
        pairs.map(|(own, other)| (own & !other).count_ones()).sum()
    }
}

fn fit(ty: Type, Interval { lo, hi }: Interval) -> u8 {
    let is_signed = lo >= i32::MIN.into() && hi <= i32::MAX.into();
    match (lo >= 0 && hi <= u32::MAX.into(), is_signed) {
        (true, true) => BOTH,
        _ if ty == Type::I32 => 0,
        (true, false) => UNSIGNED,
        (false, true) => SIGNED,
        (false, false) => 0,
    }
}

/// For each parameter of a label. It is `None` where only undefined values arrive.
type Intervals = SmallVec<[Option<Interval>; 2]>;

struct Walk<'a> {
    f: &'a Function,
    input: &'a dyn Fn(Op) -> (u64, u64),
    ranges: Ranges<'a>,
    /// The last walk through a loop is the one that holds, and it overwrites the others.
    facts: Facts,
    arrivals: SecondaryMap<Label, Option<Intervals>>,
    /// What each loop came to last time, as a first guess for the next.
    settled: SecondaryMap<Label, Option<Intervals>>,
    /// For the flag of each, its counter and its end.
    inclusive_ranges: FxHashMap<Value, (Value, Value)>,
    loops: usize,
    /// Whether to go on where a condition cannot hold.
    explores: bool,
}

impl Walk<'_> {
    fn body(&mut self, body: &Body) {
        let scope = self.ranges.enter();
        if body.stmts.iter().try_for_each(|stmt| self.stmt(stmt)).is_some()
            && let Jump::To(label, args) = &body.end
        {
            let mut intervals = self.intervals(args);
            if let Some(earlier) = &self.arrivals[*label] {
                intervals = self.merge(*label, earlier, &intervals, Interval::join);
            }
            self.arrivals[*label] = Some(intervals);
        }
        self.ranges.leave(scope);
    }

    fn intervals(&mut self, values: &[Value]) -> Intervals {
        let is_tracked = |value| !self.f.ty(value).is_float() && self.f.op(value) != Op::Undef;
        values.iter().map(|&value| is_tracked(value).then(|| self.ranges.get(value))).collect()
    }

    fn merge(
        &self,
        label: Label,
        a: &Intervals,
        b: &Intervals,
        how: impl Fn(Interval, Type, Interval) -> Interval,
    ) -> Intervals {
        let merge = |(&param, pair): (&Value, (&Option<Interval>, &Option<Interval>))| match pair {
            (&Some(a), &Some(b)) => Some(how(a, self.f.ty(param), b)),
            (a, b) => a.or(*b),
        };
        self.f.params(label).iter().zip(a.iter().zip(b)).map(merge).collect()
    }

    fn set_params(&mut self, label: Label, intervals: &Intervals) {
        for (&param, interval) in self.f.params(label).iter().zip(intervals) {
            let ty = self.f.ty(param);
            let interval = interval.unwrap_or(Interval::full(ty));
            self.ranges.set(param, interval);
            if ty == Type::I64 {
                self.facts.flags[param.index()] = fit(ty, interval);
            }
        }
    }

    fn assume(&mut self, condition: Value, holds: bool) -> Option<()> {
        let scope = self.ranges.enter();
        self.ranges.assume(condition, holds).or_else(|| self.explores.then(|| self.ranges.leave(scope)))
    }

    /// Gives `None` if control cannot get past it.
    fn stmt(&mut self, stmt: &Stmt) -> Option<()> {
        match stmt {
            &Stmt::Let(value) => self.define(value),
            &Stmt::Check { ok, site, .. } => {
                let passes = self.ranges.get(ok).truth() == Some(true);
                self.facts.flags[self.facts.sites + site.index()] = passes.into();
                self.assume(ok, true)?;
            }
            Stmt::Block { body, .. } => self.body(body),
            Stmt::If { condition, then, otherwise, .. } => {
                for (holds, arm) in [(true, then), (false, otherwise)] {
                    let scope = self.ranges.enter();
                    if self.assume(*condition, holds).is_some() {
                        self.body(arm);
                    }
                    self.ranges.leave(scope);
                }
            }
            Stmt::Loop { head, init, body, .. } => self.repeat(*head, init, body),
            _ => {}
        }
        if let Some(label) = stmt.label() {
            let results = self.arrivals[label].take()?;
            self.set_params(label, &results);
        }
        // After a guard, its condition is settled for the rest of the body.
        match stmt {
            Stmt::If { condition, label, then, otherwise } if self.f.params(*label).is_empty() => {
                let returns = |arm: &Body| arm.end.target() == Some(*label) || arm.jumps_to(*label);
                let stays = [(true, otherwise), (false, then)].into_iter().find(|(_, other)| !returns(other));
                stays.map_or(Some(()), |(holds, _)| self.assume(*condition, holds))
            }
            _ => Some(()),
        }
    }

    fn define(&mut self, value: Value) {
        let ValueData { ty, op } = self.f.values[value];
        let mut flags = self.operand_fit(op) << 2 | self.edge_flags(ty, op);
        if !ty.is_float() {
            if self.f.is_input(op) {
                let (least, most) = (self.input)(op);
                self.ranges.set(value, Interval::new(ty, least.into(), most.into()));
            } else {
                self.ranges.define(value);
            }
            flags |= if ty == Type::I64 { fit(ty, self.ranges.get(value)) } else { 0 };
        }
        self.facts.flags[value.index()] = flags;
    }

    /// Looks only at clamps and wraps to the grid's edges. Those hold on a grid of any size, while
    /// facts about others would make a variant for every few arguments.
    fn edge_flags(&mut self, ty: Type, op: Op) -> u8 {
        use BinOp::*;
        let (op, a, b) = match op {
            Op::Binary(And, a, b) if self.makes_flag_needless(a, b) => return IS_FIRST,
            Op::Binary(And, a, b) if self.makes_flag_needless(b, a) => return IS_SECOND,
            Op::Binary(op @ (UMin | SMin | SMax | URem | SRem), a, b) => (op, a, b),
            _ => return 0,
        };
        let is_edge = |value| {
            let (mut base, _) = self.f.as_offset(value);
            while let Op::Convert(_, inner) = self.f.op(base) {
                base = inner;
            }
            matches!(self.f.op(base), Op::Builtin(Builtin::Size(_)))
        };
        let is_signed = matches!(op, SMin | SMax | SRem);
        let [x, y] = [a, b].map(|operand| self.ranges.get(operand).bounds(ty, is_signed));
        match op {
            UMin | SMin if is_edge(b) && x.1 <= y.0 => IS_FIRST,
            UMin | SMin if is_edge(a) && y.1 <= x.0 => IS_SECOND,
            SMax if self.f.constant(b) == Some(0) && x.0 >= 0 => IS_FIRST,
            URem | SRem if is_edge(b) && x.0 >= 0 && x.1 < y.0 => IS_FIRST | WRAPS_ONCE,
            URem | SRem if is_edge(b) && x.0 >= 0 && x.1 < 2 * y.0 => WRAPS_ONCE,
            _ => 0,
        }
    }

    fn operand_fit(&mut self, op: Op) -> u8 {
        use BinOp::*;
        let Some(ty) = op.operands().next().map(|first| self.f.ty(first)) else { return 0 };
        let mut of = |operand| fit(ty, self.ranges.get(operand));
        match (op, ty) {
            (Op::Convert(Conversion::UnsignedToFloat, a), _)
            | (Op::Convert(Conversion::SignedToFloat, a), Type::I64) => of(a),
            (Op::Binary(SDiv | SRem, a, b), _) => of(a) & of(b),
            (Op::Compare(_, a, b) | Op::Binary(UDiv | URem | UMin | UMax | SMin | SMax, a, b), Type::I64) => {
                of(a) & of(b)
            }
            (Op::Binary(op @ (Shl | UShr | SShr), a, count), Type::I64) => {
                let shifted = if op == Shl { BOTH } else { of(a) };
                if self.ranges.get(count).bounds(ty, false).1 < 32 { shifted } else { 0 }
            }
            _ => 0,
        }
    }

    /// Widens a guess at the loop's variables until it holds, and then tries once to narrow it.
    fn repeat(&mut self, head: Label, init: &[Value], body: &Body) {
        let first = self.intervals(init);
        let mut guess = match self.settled[head].take() {
            Some(last) => self.merge(head, &first, &last, Interval::join),
            None => first.clone(),
        };
        // A walk with a wrong guess must leave no trace on the labels that it jumps out to.
        let mut exits = Vec::new();
        body.walk_jumps(&mut |jump| exits.extend(jump.target().map(|label| (label, self.arrivals[label].clone()))));
        let (mut narrowed, mut has_grown) = (false, vec![false; init.len()]);
        self.note_inclusive_range(head, init, body);
        self.loops += 1;
        for walk in 0.. {
            let gives_up = walk == MAX_WALKS || self.loops > MAX_LOOP_DEPTH;
            if gives_up {
                guess = self.f.params(head).iter().map(|&param| Some(Interval::full(self.f.ty(param)))).collect();
            }
            self.set_params(head, &guess);
            self.body(body);
            let next = self.arrivals[head]
                .take()
                .map_or(first.clone(), |back| self.merge(head, &first, &back, Interval::join));
            let holds = self.f.params(head).iter().zip(guess.iter().zip(&next)).all(|(&param, pair)| match pair {
                (Some(guess), &Some(next)) => guess.contains(self.f.ty(param), next),
                (_, next) => next.is_none(),
            });
            if gives_up || holds && (narrowed || next == guess) {
                break;
            }
            narrowed |= holds;
            guess = if holds { next } else { self.grow(head, body, &guess, &next, &mut has_grown) };
            exits.iter().for_each(|(label, before)| self.arrivals[*label].clone_from(before));
        }
        self.loops -= 1;
        self.settled[head] = Some(guess);
    }

    /// A counter is widened at once. Any other variable first gets a turn to settle by itself, as
    /// one does that only remembers a counter.
    fn grow(&self, head: Label, body: &Body, guess: &Intervals, next: &Intervals, has_grown: &mut [bool]) -> Intervals {
        let [mut grown, widened] = [Interval::join, Interval::widen].map(|how| self.merge(head, guess, next, how));
        for (at, (&param, &arg)) in self.f.params(head).iter().zip(body.end.args()).enumerate() {
            if grown[at] != guess[at]
                && (std::mem::replace(&mut has_grown[at], true) || self.f.as_offset(arg).0 == param)
            {
                grown[at] = widened[at];
            }
        }
        grown
    }

    /// Finds a flag that is set once a counter has been at a fixed end, as `a..=b` needs in case
    /// the counter wraps.
    fn note_inclusive_range(&mut self, head: Label, init: &[Value], body: &Body) {
        let (f, params) = (self.f, self.f.params(head));
        let variables = || params.iter().zip(init).zip(body.end.args());
        let counts = |value| variables().any(|((&param, _), &next)| param == value && f.as_offset(next) == (value, 1));
        let is_result = |stmt: &Stmt, value| stmt.label().is_some_and(|label| f.params(label).contains(&value));
        let changes = |value| {
            params.contains(&value)
                || body
                    .stmts
                    .iter()
                    .any(|stmt| matches!(*stmt, Stmt::Let(own) if own == value) || is_result(stmt, value))
        };
        for ((&flag, &first), &next) in variables().filter(|_| body.end.target() == Some(head)) {
            if let (Some(0), Op::Compare(Cmp::Eq, a, b)) = (f.constant(first), f.op(next)) {
                let range = [(a, b), (b, a)].into_iter().find(|&(counter, end)| counts(counter) && !changes(end));
                self.inclusive_ranges.extend(range.map(|range| (flag, range)));
            }
        }
    }

    /// Whether `test` is `counter <= end` and `other` is that its range's flag is not set, where
    /// the counter cannot wrap.
    fn makes_flag_needless(&mut self, test: Value, other: Value) -> bool {
        let (Op::Compare(cmp @ (Cmp::ULe | Cmp::SLe), counter, end), Op::Unary(UnOp::Not, flag)) =
            (self.f.op(test), self.f.op(other))
        else {
            return false;
        };
        let most = |interval: Interval| interval.bounds(self.f.ty(end), cmp.is_signed()).1;
        self.inclusive_ranges.get(&flag) == Some(&(counter, end))
            && most(self.ranges.get(end)) < most(Interval::full(self.f.ty(end)))
    }
}
