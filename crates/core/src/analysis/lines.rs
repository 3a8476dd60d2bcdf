//! How an integer moves with one coordinate of the point.
//!
//! An interval says that `image[(y + 1).min(h - 1) * w + x]` may be any element. What a schedule
//! needs is that it moves with `y`: it is within `w * y + [0, 2 * w - 1]`. So an integer is bounded
//! by two parallel lines over the coordinate, and intervals serve for all that stands still.

use super::{interval::Extremes, ranges::Ranges};
use crate::ir::{BinOp::*, *};
use std::ops::Range;

/// Slopes need not be whole, as in `y / 2`, so lines are of floats. Below this magnitude, all their
/// rounding together is less than [`ROUNDING`].
const MAX_MAGNITUDE: f64 = (1u64 << 36) as f64;
const ROUNDING: f64 = 0.01;
/// How many operations are looked at for one index. The rest get their intervals.
const MAX_VISITS: u32 = 200;

/// A number is within `slope * c + low..=slope * c + high`, at the coordinate `c`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Lines {
    pub slope: f64,
    pub low: f64,
    pub high: f64,
}

/// The least and the greatest value of the coordinate, at some place in the function.
pub(crate) type Coordinates = [f64; 2];

impl Lines {
    pub fn level([low, high]: [f64; 2]) -> Self {
        Self {
            slope: 0.0,
            low,
            high,
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            slope: self.slope + other.slope,
            low: self.low + other.low,
            high: self.high + other.high,
        }
    }

    pub fn times(self, factor: f64) -> Self {
        let ends = [self.low * factor, self.high * factor];
        Self {
            slope: self.slope * factor,
            low: ends[0].min(ends[1]),
            high: ends[0].max(ends[1]),
        }
    }

    /// The whole numbers between the lines, over a range of coordinates that is not empty. The slope
    /// is not negative.
    pub fn across(self, coordinates: Range<i64>) -> Range<i64> {
        let first = self.slope * coordinates.start as f64 + self.low;
        let last = self.slope * (coordinates.end - 1) as f64 + self.high;
        (first - ROUNDING).ceil() as i64..(last + ROUNDING + 1.0).floor() as i64
    }

    /// The quotient, rounded down.
    fn over(self, divisor: f64) -> Self {
        let lost = Self::level([1.0 - divisor, 0.0]);
        self.plus(lost).times(1.0 / divisor)
    }

    /// Wider lines of another slope, which hold the same numbers at these coordinates.
    fn tilted(self, slope: f64, coordinates: Coordinates) -> Self {
        let difference = Self::level(coordinates).times(self.slope - slope);
        Self {
            slope,
            ..self.plus(difference)
        }
    }
}

/// Lines around all the parts, each of which holds at its own coordinates. They follow the steepest
/// part: the others are what a border does, at the few coordinates where it does it.
pub(crate) fn hull(parts: &[(Lines, Coordinates)]) -> Option<Lines> {
    let slope = parts.iter().fold(0.0, |most, part| part.0.slope.max(most));
    let tilted = parts.iter().map(|&(lines, at)| lines.tilted(slope, at));
    tilted.reduce(|a, b| Lines {
        slope,
        low: a.low.min(b.low),
        high: a.high.max(b.high),
    })
}

/// Finds lines over one coordinate, while [`Facts::watching`](super::Facts::watching) walks.
pub(super) struct LineFinder<'a> {
    f: &'a Function,
    coordinate: Builtin,
    /// The coordinates of the whole launch.
    everywhere: Coordinates,
    /// The value that holds the coordinate, which the conditions around an access narrow.
    definition: Option<Value>,
    visits: u32,
}

impl<'a> LineFinder<'a> {
    pub fn new(f: &'a Function, coordinate: Builtin, input: &dyn Fn(Op) -> (u64, u64)) -> Self {
        let (first, last) = input(Op::Builtin(coordinate));
        Self {
            f,
            coordinate,
            everywhere: [first as f64, last as f64],
            definition: None,
            visits: 0,
        }
    }

    /// It has to see each value as that is defined.
    pub fn see(&mut self, value: Value) {
        if self.f.op(value) == Op::Builtin(self.coordinate) {
            self.definition = Some(value);
        }
    }

    pub fn find(&mut self, value: Value, ranges: &mut Ranges<'_>) -> Lines {
        self.visits = 0;
        self.lines(value, ranges)
    }

    pub fn coordinates(&self, ranges: &mut Ranges<'_>) -> Coordinates {
        self.definition
            .map_or(self.everywhere, |value| self.interval(value, ranges))
    }

    /// Here every integer is taken as signed.
    pub fn interval(&self, value: Value, ranges: &mut Ranges<'_>) -> [f64; 2] {
        let Extremes { least, most } = ranges.get(value).bounds(self.f.ty(value), true);
        [least as f64, most as f64]
    }

    fn lines(&mut self, value: Value, ranges: &mut Ranges<'_>) -> Lines {
        self.visits += 1;
        let interval = self.interval(value, ranges);
        if interval[0] == interval[1] || self.visits > MAX_VISITS {
            return Lines::level(interval);
        }
        // The rules are those of whole numbers, so they hold only where nothing wraps.
        let limit = MAX_MAGNITUDE.min(2f64.powi(self.f.ty(value).bits() as i32 - 1) - 1.0);
        let derived = self.derive(self.f.op(value), ranges).filter(|lines| {
            let all = lines.tilted(0.0, self.coordinates(ranges));
            lines.slope != 0.0 && -limit <= all.low && all.high <= limit
        });
        derived.unwrap_or(Lines::level(interval))
    }

    fn derive(&mut self, op: Op, ranges: &mut Ranges<'_>) -> Option<Lines> {
        match op {
            Op::Builtin(builtin) if builtin == self.coordinate => Some(Lines {
                slope: 1.0,
                ..Lines::level([0.0; 2])
            }),
            Op::Unary(UnOp::Not, a) => {
                let negated = self.lines(a, ranges).times(-1.0);
                Some(negated.plus(Lines::level([-1.0; 2])))
            }
            Op::Convert(Conversion::Truncate | Conversion::SignExtend, a) => {
                Some(self.lines(a, ranges))
            }
            Op::Convert(Conversion::ZeroExtend, a) => self.unsigned(a, ranges),
            Op::Binary(op, a, b) => self.binary(op, a, b, ranges),
            Op::Select(condition, then, otherwise) => {
                let mut arms = Vec::new();
                for (holds, arm) in [(true, then), (false, otherwise)] {
                    let scope = ranges.enter();
                    if ranges.assume(condition, holds).is_some() {
                        arms.push((self.lines(arm, ranges), self.coordinates(ranges)));
                    }
                    ranges.leave(scope);
                }
                hull(&arms)
            }
            _ => None,
        }
    }

    /// The lines of a value that is the same whether it is taken as signed or not.
    fn unsigned(&mut self, value: Value, ranges: &mut Ranges<'_>) -> Option<Lines> {
        let is_same = self.f.ty(value).is_integer() && self.interval(value, ranges)[0] >= 0.0;
        is_same.then(|| self.lines(value, ranges))
    }

    /// The one value that it has in this launch.
    fn fixed(&self, value: Value, ranges: &mut Ranges<'_>) -> Option<f64> {
        let [least, most] = self.interval(value, ranges);
        (least == most && most.abs() <= MAX_MAGNITUDE).then_some(most)
    }

    fn binary(&mut self, op: BinOp, a: Value, b: Value, ranges: &mut Ranges<'_>) -> Option<Lines> {
        let fixed = self.fixed(b, ranges);
        let power_of_two = fixed
            .filter(|count| (0.0..31.0).contains(count))
            .map(f64::exp2);
        Some(match op {
            Add => self.lines(a, ranges).plus(self.lines(b, ranges)),
            Sub => self
                .lines(a, ranges)
                .plus(self.lines(b, ranges).times(-1.0)),
            Mul => match fixed {
                Some(factor) => self.lines(a, ranges).times(factor),
                None => {
                    let factor = self.fixed(a, ranges)?;
                    self.lines(b, ranges).times(factor)
                }
            },
            Shl => self.lines(a, ranges).times(power_of_two?),
            SShr => self.lines(a, ranges).over(power_of_two?),
            UShr => self.unsigned(a, ranges)?.over(power_of_two?),
            UDiv | SDiv => self
                .unsigned(a, ranges)?
                .over(fixed.filter(|&by| by > 0.0)?),
            // As in `y & !1`, it clears no more than the mask's own zeros are worth.
            And => {
                let cleared = -1.0 - fixed.filter(|&mask| mask < 0.0)?;
                self.lines(a, ranges).plus(Lines::level([-cleared, 0.0]))
            }
            SMin | SMax | UMin | UMax => {
                let sides = match op {
                    SMin | SMax => [self.lines(a, ranges), self.lines(b, ranges)],
                    _ => [self.unsigned(a, ranges)?, self.unsigned(b, ranges)?],
                };
                let slope = sides[0].slope.max(sides[1].slope);
                let [a, b] = sides.map(|side| side.tilted(slope, self.coordinates(ranges)));
                let pick = if matches!(op, SMin | UMin) {
                    f64::min
                } else {
                    f64::max
                };
                Lines {
                    slope,
                    low: pick(a.low, b.low),
                    high: pick(a.high, b.high),
                }
            }
            _ => return None,
        })
    }
}
