//! What holds for all launches whose sizes, lengths and integer arguments are within given bounds:
//! which checks pass, and which 64-bit values fit in 32 bits.

mod loops;

use super::{interval::Interval, ranges::Ranges};
use crate::ir::*;
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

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
        Self {
            unsigned: bits & UNSIGNED != 0,
            signed: bits & SIGNED != 0,
        }
    }
}

const UNSIGNED: u8 = 1;
const SIGNED: u8 = 2;
const BOTH: u8 = UNSIGNED | SIGNED;
/// A binary operation equals its first operand, or its second. Or a comparison is true, or false.
const IS_FIRST: u8 = 1 << 4;
const IS_SECOND: u8 = 1 << 5;
/// A remainder's dividend is not negative, and under twice its divisor.
const WRAPS_ONCE: u8 = 1 << 6;
/// Code that never runs satisfies every fact, but has no use for any.
const UNREACHED: u8 = u8::MAX;

pub(super) type Watch<'a> = dyn FnMut(&Stmt, &mut Ranges<'_>) + 'a;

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
        Self::watching(function, input, &mut |_, _| {})
    }

    /// Like `new`, and shows `watch` each `Let` and each store, with the intervals there.
    pub(super) fn watching(
        function: &Function,
        input: &dyn Fn(Op) -> (u64, u64),
        watch: &mut Watch<'_>,
    ) -> Self {
        Self::find(function, input, false, watch)
    }

    /// What a variant assumes. Code that these launches never reach gets the facts that it would
    /// have if they did, so that the variant also suits launches that take another branch.
    pub fn to_assume(function: &Function, input: &dyn Fn(Op) -> (u64, u64)) -> Self {
        let mut facts = Self::new(function, input);
        let explored = Self::find(function, input, true, &mut |_, _| {});
        let unreached = facts
            .flags
            .iter_mut()
            .zip(explored.flags)
            .filter(|(flags, _)| **flags == UNREACHED);
        unreached.for_each(|(flags, likely)| *flags = likely);
        facts
    }

    fn find(
        function: &Function,
        input: &dyn Fn(Op) -> (u64, u64),
        explores: bool,
        watch: &mut Watch<'_>,
    ) -> Self {
        let sites = function.values.len();
        let buffers = function.values.len() + function.sites.len();
        let mut flags = vec![UNREACHED; buffers];
        flags.extend(function.buffers.iter().zip(0..).map(|(buffer, n)| {
            let (_, longest) = input(Op::Builtin(Builtin::Len(n)));
            let bytes = longest.saturating_mul(buffer.element_size.into());
            u8::from(bytes < 1 << 31)
        }));
        let mut walk = FactFinder {
            f: function,
            input,
            ranges: Ranges::new(function),
            facts: Self {
                flags,
                sites,
                buffers,
            },
            arrivals: SecondaryMap::new(),
            settled: SecondaryMap::new(),
            inclusive_ranges: FxHashMap::default(),
            loops: 0,
            explores,
            watch: &mut |stmt, ranges| watch(stmt, ranges),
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
        if flags & IS_FIRST != 0 {
            Some(first)
        } else {
            (flags & IS_SECOND != 0).then_some(second)
        }
    }

    /// What a comparison always gives.
    pub fn outcome(&self, value: Value) -> Option<bool> {
        let flags = self.flags[value.index()];
        (flags & (IS_FIRST | IS_SECOND) != 0).then_some(flags & IS_FIRST != 0)
    }

    /// Whether a remainder takes one subtraction at most.
    pub fn wraps_once(&self, value: Value) -> bool {
        self.flags[value.index()] & WRAPS_ONCE != 0
    }

    pub fn is_proved(&self, check: Site) -> bool {
        self.flags[self.sites + check.index()] != 0
    }

    /// Whether any check is not proved.
    pub fn may_fault(&self, function: &Function) -> bool {
        function.any(|stmt| matches!(*stmt, Stmt::Check { site, .. } if !self.is_proved(site)))
    }

    /// Whether it has under 2³¹ bytes.
    pub fn is_small(&self, buffer: u32) -> bool {
        self.flags[self.buffers + buffer as usize] != 0
    }

    /// Whether code that assumes `other` is right here.
    pub fn imply(&self, other: &Self) -> bool {
        self.flags
            .iter()
            .zip(&other.flags)
            .all(|(own, other)| other & !own == 0)
    }

    /// How many facts code that assumes `other` makes no use of.
    pub fn unused_by(&self, other: &Self) -> u32 {
        let pairs = self
            .flags
            .iter()
            .zip(&other.flags)
            .filter(|&(&own, _)| own != UNREACHED);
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

/// How many operations deep `is_place` and `is_extent` look.
const MAX_TERMS: u8 = 4;

/// The operands of an operation that only moves or scales a number.
fn linear_operands(op: Op) -> impl Iterator<Item = Value> {
    use BinOp::*;
    let is_linear = matches!(op, Op::Convert(..) | Op::Binary(Add | Sub | Mul | Shl, ..));
    op.operands().filter(move |_| is_linear)
}

/// Whether a value moves with a coordinate of the point.
fn is_place(f: &Function, value: Value, depth: u8) -> bool {
    let op = f.op(value);
    matches!(op, Op::Builtin(Builtin::Point(_)))
        || depth > 0 && linear_operands(op).any(|operand| is_place(f, operand, depth - 1))
}

/// Whether a value is one integer argument, moved or scaled by constants.
fn is_extent(f: &Function, value: Value, depth: u8) -> bool {
    let op = f.op(value);
    let mut variables = linear_operands(op).filter(|&operand| f.constant(operand).is_none());
    match (variables.next(), variables.next()) {
        (Some(only), None) => depth > 0 && is_extent(f, only, depth - 1),
        _ => matches!(op, Op::Load(_)) && f.is_input(op),
    }
}

/// For each parameter of a label. It is `None` where only undefined values arrive.
type Intervals = SmallVec<[Option<Interval>; 2]>;

struct FactFinder<'a> {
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
    watch: &'a mut Watch<'a>,
}

impl FactFinder<'_> {
    fn body(&mut self, body: &Body) {
        let scope = self.ranges.enter();
        if body
            .stmts
            .iter()
            .try_for_each(|stmt| self.stmt(stmt))
            .is_some()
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
        values
            .iter()
            .map(|&value| is_tracked(value).then(|| self.ranges.get(value)))
            .collect()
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
        self.f
            .params(label)
            .iter()
            .zip(a.iter().zip(b))
            .map(merge)
            .collect()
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
        self.ranges
            .assume(condition, holds)
            .or_else(|| self.explores.then(|| self.ranges.leave(scope)))
    }

    /// Gives `None` if control cannot get past it.
    fn stmt(&mut self, stmt: &Stmt) -> Option<()> {
        match stmt {
            &Stmt::Let(value) => {
                self.define(value);
                (self.watch)(stmt, &mut self.ranges);
            }
            Stmt::Store(..) => (self.watch)(stmt, &mut self.ranges),
            &Stmt::Check { ok, site, .. } => {
                let passes = self.ranges.get(ok).truth() == Some(true);
                self.facts.flags[self.facts.sites + site.index()] = passes.into();
                self.assume(ok, true)?;
            }
            Stmt::Block { body, .. } => self.body(body),
            Stmt::If {
                condition,
                then,
                otherwise,
                ..
            } => {
                for (holds, arm) in [(true, then), (false, otherwise)] {
                    let scope = self.ranges.enter();
                    if self.assume(*condition, holds).is_some() {
                        self.body(arm);
                    }
                    self.ranges.leave(scope);
                }
            }
            Stmt::Loop {
                head, init, body, ..
            } => self.repeat(*head, init, body),
            _ => {}
        }
        if let Some(label) = stmt.label() {
            let results = self.arrivals[label].take()?;
            self.set_params(label, &results);
        }
        // After a guard, its condition is settled for the rest of the body.
        match stmt {
            Stmt::If {
                condition,
                label,
                then,
                otherwise,
            } if self.f.params(*label).is_empty() => {
                let returns = |arm: &Body| arm.end.target() == Some(*label) || arm.jumps_to(*label);
                let stays = [(true, otherwise), (false, then)]
                    .into_iter()
                    .find(|(_, other)| !returns(other));
                stays.map_or(Some(()), |(holds, _)| self.assume(*condition, holds))
            }
            _ => Some(()),
        }
    }

    fn define(&mut self, value: Value) {
        let ValueData { ty, op } = self.f.values[value];
        let mut flags = self.operand_fit(op) << 2;
        if !ty.is_float() {
            if self.f.is_input(op) {
                let (least, most) = (self.input)(op);
                self.ranges
                    .set(value, Interval::new(ty, least.into(), most.into()));
            } else {
                self.ranges.define(value);
            }
            flags |= self.edge_flags(value);
            flags |= if ty == Type::I64 {
                fit(ty, self.ranges.get(value))
            } else {
                0
            };
        }
        self.facts.flags[value.index()] = flags;
    }

    /// Looks only at tests, clamps and wraps at the grid's edges. Those hold on a grid of any size,
    /// while facts about others would make a variant for every few arguments.
    fn edge_flags(&mut self, value: Value) -> u8 {
        use BinOp::*;
        let f = self.f;
        let ValueData { ty, op } = self.f.values[value];
        let source = |value| {
            let (mut base, _) = f.as_offset(value);
            while let Op::Convert(_, inner) = f.op(base) {
                base = inner;
            }
            f.op(base)
        };
        let is_edge = |value| matches!(source(value), Op::Builtin(Builtin::Size(_)));
        let is_zero = |value| f.constant(value) == Some(0);
        match op {
            Op::Compare(cmp, a, b) if f.ty(a).is_integer() => {
                // An array's extent is an argument, and borders test against its negative too.
                let [is_place_a, is_place_b] = [a, b].map(|side| is_place(f, side, MAX_TERMS));
                let [is_end_a, is_end_b] = [a, b].map(|side| is_extent(f, side, MAX_TERMS));
                let is_before_start = cmp.is_signed()
                    && is_place_a
                    && is_end_b
                    && self.ranges.get(b).bounds(f.ty(b), true).most < 0;
                let is_inside =
                    is_edge(b) || cmp == Cmp::SLe && is_zero(a) || is_place_a && is_end_b;
                let is_outside = is_edge(a)
                    || cmp == Cmp::SLt && is_zero(b)
                    || is_end_a && is_place_b
                    || is_before_start;
                match self
                    .ranges
                    .get(value)
                    .truth()
                    .filter(|_| !matches!(cmp, Cmp::Eq | Cmp::Ne))
                {
                    Some(true) if is_inside => IS_FIRST,
                    Some(false) if is_outside => IS_SECOND,
                    _ => 0,
                }
            }
            Op::Binary(And, a, b) if self.makes_flag_needless(a, b) => IS_FIRST,
            Op::Binary(And, a, b) if self.makes_flag_needless(b, a) => IS_SECOND,
            Op::Binary(op @ (UMin | SMin | SMax | URem | SRem), a, b) => {
                let [x, y] = [a, b].map(|operand| {
                    self.ranges
                        .get(operand)
                        .bounds(ty, matches!(op, SMin | SMax | SRem))
                });
                let wraps = matches!(source(b), Op::Builtin(Builtin::Size(_) | Builtin::Len(_)));
                match op {
                    UMin | SMin if is_edge(b) && x.most <= y.least => IS_FIRST,
                    UMin | SMin if is_edge(a) && y.most <= x.least => IS_SECOND,
                    SMax if (is_zero(b) || is_edge(a)) && x.least >= y.most => IS_FIRST,
                    URem | SRem if wraps && x.least >= 0 && x.most < y.least => {
                        IS_FIRST | WRAPS_ONCE
                    }
                    SRem if wraps && -y.least < x.least && x.most < y.least => IS_FIRST,
                    URem | SRem if wraps && x.least >= 0 && x.most < 2 * y.least => WRAPS_ONCE,
                    _ => 0,
                }
            }
            _ => 0,
        }
    }

    fn operand_fit(&mut self, op: Op) -> u8 {
        use BinOp::*;
        let Some(ty) = op.operands().next().map(|first| self.f.ty(first)) else {
            return 0;
        };
        let mut of = |operand| fit(ty, self.ranges.get(operand));
        match (op, ty) {
            (Op::Convert(Conversion::UnsignedToFloat, a), _)
            | (Op::Convert(Conversion::SignedToFloat, a), Type::I64) => of(a),
            (Op::Binary(Add | Sub | Mul, a, b), _)
                if self.f.float_cast(a).or(self.f.float_cast(b)).is_some() =>
            {
                of(a) & of(b)
            }
            (Op::Binary(SDiv | SRem, a, b), _) => of(a) & of(b),
            (
                Op::Compare(_, a, b) | Op::Binary(UDiv | URem | UMin | UMax | SMin | SMax, a, b),
                Type::I64,
            ) => of(a) & of(b),
            (Op::Binary(op @ (Shl | UShr | SShr), a, count), Type::I64) => {
                let shifted = if op == Shl { BOTH } else { of(a) };
                if self.ranges.get(count).most(ty) < 32 {
                    shifted
                } else {
                    0
                }
            }
            _ => 0,
        }
    }
}
