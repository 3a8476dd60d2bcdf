//! How integers change from one point to the next along x (affine analysis), and so how a group of
//! neighbouring points reaches memory.
//!
//! ```text
//! x: i64 = point 0            steps by 1
//! r: i64 = add x, 1i64        steps by 1
//! c: i64 = umin r, last       steps by 1, away from the edge
//! i: i64 = mul c, 3i64        steps by 3, away from the edge
//! h: i64 = ushr x, 1i64       steps by 1, every second lane
//! ```
//!
//! Clamping, wrapping and widening keep a step in most groups but not in all. So each step comes
//! with the [`StrideRule`] that gives it, from which a back end makes a test of the group's first
//! lane.

mod repeats;

pub use repeats::{Repeat, RepeatRule};

use super::Uniformity;
use crate::ir::{BinOp::*, *};
use cranelift_entity::SecondaryMap;

/// With a larger step, a group spans so much that nothing is gained.
const MAX_STEP: u64 = 1 << 20;
/// A limit or a period must be this many groups long, or most groups would pass it.
const MIN_GROUPS_PER_PERIOD: u64 = 4;
/// How many operations deep a condition is looked into.
const MAX_CONDITION_DEPTH: u8 = 5;

/// Points with consecutive indices, which run side by side.
#[derive(Clone, Copy, Debug)]
pub struct LaneGroup {
    pub lanes: u32,
    /// Whether it may run on from one row into the next, so that x does not step evenly.
    pub spans_rows: bool,
    /// `x + k` is taken for a neighbour of the point if `k` is no further from zero than this.
    pub neighbourhood: u32,
}

/// Lane `i` is the first lane plus `i * step`, wrapping, wherever the rule's proviso holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stride {
    pub step: i64,
    pub rule: StrideRule,
    /// How far it is from the point's own x, if that is known.
    from_x: Option<Distance>,
}

/// A constant, plus perhaps a uniform value. With that, `x + (width - 1) - width` is seen to be the
/// neighbour on the left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Distance {
    constant: i64,
    uniform: Option<Value>,
}

impl Distance {
    /// After an `Add` or a `Sub` of `term`.
    fn moved(self, f: &Function, op: BinOp, term: Value) -> Option<Self> {
        let (uniform, bits) = match f.constant(term) {
            Some(bits) => (self.uniform, bits),
            None => match (op, self.uniform, f.as_offset(term)) {
                (Add, None, (base, bits)) => (Some(base), bits),
                (Sub, Some(own), (base, bits)) if own == base => (None, bits),
                _ => return None,
            },
        };
        let amount = eval::signed(f.ty(term), bits);
        let constant = if op == Add {
            self.constant.wrapping_add(amount)
        } else {
            self.constant.wrapping_sub(amount)
        };
        Some(Self { constant, uniform })
    }
}

/// Why a value steps evenly. Each rule also needs those of the operands that it names to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StrideRule {
    /// It is the same in all lanes.
    Uniform,
    Builtin(Builtin),
    /// The operation is linear in its operands, or neither of them steps.
    Not(Value),
    Truncate(Value),
    Binary(BinOp, Value, Value),
    /// Provided that the lanes do not wrap round in the narrow type.
    Extend(Conversion, Value),
    /// A minimum or a maximum gives `moving`, provided that no lane of it passes `limit`.
    Unclamped {
        op: BinOp,
        moving: Value,
        limit: Value,
    },
    /// A minimum gives `limit`, provided that no lane of `moving` is less.
    Clamped {
        op: BinOp,
        moving: Value,
        limit: Value,
    },
    /// A remainder or a mask steps as `moving` does, and a quotient or a shift stands still,
    /// provided that no multiple of the period falls among the lanes.
    Periodic {
        op: BinOp,
        moving: Value,
        divisor: Value,
    },
    /// Both sides of a choice have this step, provided that all lanes choose alike.
    EitherSide {
        condition: Value,
        then: Value,
        otherwise: Value,
    },
    /// A choice between the interior and an edge gives `side`, provided that `condition` equals
    /// `truth` in every lane.
    OneSide {
        condition: Value,
        truth: bool,
        side: Value,
    },
}

/// Where the lanes of an access are, in most groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessPattern {
    /// At one address, in every group.
    Scalar,
    Consecutive,
    /// This many scalars apart. It may be zero or negative.
    Strided(i64),
    /// In a [`Repeat`], and close enough for one vector to hold them all.
    Repeated,
    /// Anywhere. A store is then a scatter.
    Gather,
}

#[derive(Clone, Default)]
enum Found {
    #[default]
    Nothing,
    Stride(Stride),
    Repeat(Repeat),
    /// A condition that first lanes can decide, by looking this many operations deep.
    Decidable(u8),
}

pub struct Strides<'a> {
    f: &'a Function,
    uniformity: &'a Uniformity,
    group: LaneGroup,
    /// Only of values that vary.
    found: SecondaryMap<Value, Found>,
}

impl<'a> Strides<'a> {
    pub fn new(f: &'a Function, uniformity: &'a Uniformity, group: LaneGroup) -> Self {
        let mut strides = Self {
            f,
            uniformity,
            group,
            found: SecondaryMap::new(),
        };
        // Operands come before their users, and a label's parameter that varies is taken for
        // irregular. So one walk is enough.
        f.body.walk(&mut |stmt| {
            if let Stmt::Let(value) = *stmt
                && uniformity.varies(value)
                && let Some(found) = strides.find(value)
            {
                strides.found[value] = found;
            }
        });
        strides
    }

    /// How an integer steps, if it does so evenly.
    pub fn stride(&self, value: Value) -> Option<Stride> {
        if self.f.ty(value).is_integer() && !self.uniformity.varies(value) {
            return Some(Stride::new(0, StrideRule::Uniform));
        }
        match self.found[value] {
            Found::Stride(stride) => Some(stride),
            _ => None,
        }
    }

    pub fn repeat(&self, value: Value) -> Option<&Repeat> {
        match &self.found[value] {
            Found::Repeat(repeat) => Some(repeat),
            _ => None,
        }
    }

    /// Whether a test of first lanes can show that a condition is the same in every lane.
    pub fn is_decidable(&self, condition: Value) -> bool {
        self.condition_depth(condition).is_some()
    }

    /// It is not for a `Local`, which has no layout.
    pub fn pattern(&self, access: &Access) -> AccessPattern {
        if !self.uniformity.varies(access.index) {
            return AccessPattern::Scalar;
        }
        let scalars_per_element = i64::from(access.stride / access.ty.bytes());
        match &self.found[access.index] {
            Found::Stride(stride) => match stride.step * scalars_per_element {
                1 => AccessPattern::Consecutive,
                apart => AccessPattern::Strided(apart),
            },
            Found::Repeat(repeat)
                if let [least, most] = repeat.extremes()
                    && (most - least) * scalars_per_element < self.group.lanes.into() =>
            {
                AccessPattern::Repeated
            }
            _ => AccessPattern::Gather,
        }
    }

    fn find(&self, value: Value) -> Option<Found> {
        let ValueData { ty, op } = self.f.values[value];
        if ty == Type::Bool {
            let depth = self.deepest_operand(op)?;
            return (depth < MAX_CONDITION_DEPTH).then_some(Found::Decidable(depth + 1));
        }
        let is_short = |step: i64| step.unsigned_abs() <= MAX_STEP;
        match self.find_stride(op) {
            Some(stride) => is_short(stride.step).then_some(Found::Stride(stride)),
            None => self.find_repeat(op).map(Found::Repeat),
        }
    }

    fn find_stride(&self, op: Op) -> Option<Stride> {
        match op {
            Op::Builtin(builtin) => self.of_builtin(builtin),
            // `!a` is `-a - 1`.
            Op::Unary(UnOp::Not, a) => Some(Stride::new(-self.stride(a)?.step, StrideRule::Not(a))),
            Op::Convert(Conversion::Truncate, a) => Some(Stride {
                rule: StrideRule::Truncate(a),
                ..self.stride(a)?
            }),
            Op::Convert(extend @ (Conversion::ZeroExtend | Conversion::SignExtend), a) => Some(
                Stride::new(self.stride(a)?.step, StrideRule::Extend(extend, a)),
            ),
            Op::Binary(op, a, b) => self.of_binary(op, a, b),
            Op::Select(condition, a, b) => self.of_select(condition, a, b),
            _ => None,
        }
    }

    fn of_builtin(&self, builtin: Builtin) -> Option<Stride> {
        // A group that spans rows takes the whole grid for one row.
        let is_x = match builtin {
            Builtin::Point(0) | Builtin::Cell(0) if !self.group.spans_rows => true,
            Builtin::Index | Builtin::CellIndex => self.group.spans_rows,
            Builtin::Slot => false,
            _ => return None,
        };
        Some(Stride {
            step: 1,
            rule: StrideRule::Builtin(builtin),
            from_x: is_x.then(Distance::default),
        })
    }

    fn of_binary(&self, op: BinOp, mut a: Value, mut b: Value) -> Option<Stride> {
        // The rules below take the operand that moves first.
        if self.stride(a)?.step == 0 && op.is_commutative() && op != Add {
            std::mem::swap(&mut a, &mut b);
        }
        let first = self.stride(a)?;
        let second = self.stride(b)?;
        let constant = self.f.constant(b);
        let ty = self.f.ty(a);
        let linear = |step| Some(Stride::new(step, StrideRule::Binary(op, a, b)));
        let span = u64::from(self.group.lanes) * first.step.unsigned_abs();
        let is_small = |bound: u64| bound < MIN_GROUPS_PER_PERIOD * span;
        match op {
            _ if first.step == 0 && second.step == 0 => linear(0),
            Add | Sub => {
                let step = if op == Add {
                    first.step + second.step
                } else {
                    first.step - second.step
                };
                let from_x = match (first.from_x, second.from_x) {
                    (Some(distance), _) if second.step == 0 => distance.moved(self.f, op, b),
                    (_, Some(distance)) if first.step == 0 && op == Add => {
                        distance.moved(self.f, op, a)
                    }
                    _ => None,
                };
                Some(Stride {
                    from_x,
                    ..linear(step)?
                })
            }
            _ if second.step != 0 => None,
            Mul => linear(first.step.checked_mul(eval::signed(ty, constant?))?),
            Shl => {
                linear(first.step << constant.filter(|&count| count <= MAX_STEP.ilog2().into())?)
            }
            // What is left of a row falls as x rises, and is clipped in most groups. So is anything
            // with a small limit.
            UMin | SMin if first.step < 0 || constant.is_some_and(is_small) => Some(Stride::new(
                0,
                StrideRule::Clamped {
                    op,
                    moving: a,
                    limit: b,
                },
            )),
            UMin | SMin | UMax | SMax => Some(Stride {
                rule: StrideRule::Unclamped {
                    op,
                    moving: a,
                    limit: b,
                },
                ..first
            }),
            URem | SRem | UDiv | SDiv | And | UShr | SShr if first.step > 0 => {
                let known_period = match op {
                    And => Some(
                        constant?
                            .checked_add(1)
                            .filter(|period| period.is_power_of_two())?
                            & ty.mask(),
                    ),
                    UShr | SShr => Some(1 << constant.filter(|&count| count < 31)?),
                    _ => constant,
                };
                if known_period.is_some_and(is_small) {
                    return None;
                }
                let step = if matches!(op, URem | SRem | And) {
                    first.step
                } else {
                    0
                };
                Some(Stride::new(
                    step,
                    StrideRule::Periodic {
                        op,
                        moving: a,
                        divisor: b,
                    },
                ))
            }
            _ => None,
        }
    }

    fn of_select(&self, condition: Value, then: Value, otherwise: Value) -> Option<Stride> {
        let first = self.stride(then)?;
        let second = self.stride(otherwise)?;
        if !self.is_decidable(condition) {
            return None;
        }
        let is_near = |stride: Stride| {
            stride.from_x.is_some_and(|Distance { constant, uniform }| {
                uniform.is_none() && constant.unsigned_abs() <= self.group.neighbourhood.into()
            })
        };
        // The side that moves with x is the interior. The side that stands still, wraps round or
        // runs backwards, as in a mirror, is the edge.
        let truth = if first.step == second.step {
            if is_near(first) == is_near(second) {
                let rule = StrideRule::EitherSide {
                    condition,
                    then,
                    otherwise,
                };
                return Some(Stride::new(first.step, rule));
            }
            is_near(first)
        } else if first.step == 0 || second.step == 0 {
            second.step == 0
        } else if first.step == -second.step {
            first.step > 0
        } else {
            return None;
        };
        let side = if truth { then } else { otherwise };
        Some(Stride {
            rule: StrideRule::OneSide {
                condition,
                truth,
                side,
            },
            ..self.stride(side)?
        })
    }

    fn condition_depth(&self, condition: Value) -> Option<u8> {
        match self.found[condition] {
            _ if !self.uniformity.varies(condition) => Some(0),
            Found::Decidable(depth) => Some(depth),
            _ => None,
        }
    }

    /// The depth of a condition's operands, if first lanes can decide it.
    fn deepest_operand(&self, op: Op) -> Option<u8> {
        match op {
            Op::Unary(UnOp::Not, a) => self.condition_depth(a),
            Op::Binary(And | Or, a, b) => {
                Some(self.condition_depth(a)?.max(self.condition_depth(b)?))
            }
            Op::Compare(cmp, a, b) => {
                let first = self.stride(a)?.step;
                let second = self.stride(b)?.step;
                // Two sides that move at different rates may cross anywhere.
                let is_simple = first == 0 || second == 0 || first == second;
                (is_simple || matches!(cmp, Cmp::Eq | Cmp::Ne)).then_some(0)
            }
            _ => None,
        }
    }
}

impl Stride {
    fn new(step: i64, rule: StrideRule) -> Self {
        Self {
            step,
            rule,
            from_x: None,
        }
    }
}
