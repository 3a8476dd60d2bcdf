//! The numbers of a launch that facts depend on, and boxes of them.

use crate::{Domain, analysis::Facts, backend::Launch, ir::*, passes::Shape};
use smallvec::SmallVec;

/// The grid's three sizes, then these, then each buffer's bytes, then each integer argument.
const PART_START: usize = 3;
const PART_END: usize = 4;
const FIRST_INDEX: usize = 5;
const LAST_INDEX: usize = 6;
const POINTS: usize = 7;
const BUFFERS: usize = 8;

const MAX_SMALL: u64 = i32::MAX as u64;

/// `Facts::new` or `Facts::to_assume`.
pub type Analysis = fn(&Function, &dyn Fn(Op) -> (u64, u64)) -> Facts;

pub type Numbers = SmallVec<[u64; 64]>;

/// The least and the greatest value of each number.
#[derive(Clone, PartialEq, Eq)]
pub struct Bounds(Vec<(u64, u64)>);

impl Bounds {
    pub fn exactly(numbers: &[u64]) -> Self {
        Self(numbers.iter().map(|&number| (number, number)).collect())
    }

    #[inline]
    pub fn contains(&self, numbers: &[u64]) -> bool {
        self.0
            .iter()
            .zip(numbers)
            .all(|(&(least, most), &number)| least <= number && number <= most)
    }
}

/// Where to find the numbers of a kernel's launches.
pub struct Inputs {
    element_sizes: Vec<u64>,
    /// The first few integer arguments, with their indices. Facts assume nothing of the others.
    args: Vec<(Access, u64)>,
}

/// The place of an argument's bytes, which does not depend on the function's numbering.
fn span(access: &Access, index: u64) -> (u64, Stored) {
    (
        index * u64::from(access.stride) + u64::from(access.offset),
        access.ty,
    )
}

impl Inputs {
    pub fn of(function: &Function) -> Self {
        let mut args = Vec::new();
        function.walk_accesses(|access, _| {
            if function.is_input(Op::Load(access))
                && access.ty.value_type().is_integer()
                && args.len() < 32
            {
                args.extend(function.constant(access.index).map(|index| (access, index)));
            }
        });
        Self {
            element_sizes: function
                .buffers
                .iter()
                .map(|buffer| buffer.element_size.into())
                .collect(),
            args,
        }
    }

    fn first_arg(&self) -> usize {
        BUFFERS + self.element_sizes.len()
    }

    #[inline]
    fn grid(domain: &Domain) -> Numbers {
        let ([x, y, z], part) = (domain.size, &domain.part);
        let layer = [1, x, x * y][domain.rank - 1];
        let grid = [
            x,
            y,
            z,
            part.start,
            part.end,
            part.start * layer,
            part.end * layer - 1,
            part.len() * layer,
        ];
        Numbers::from_slice(&grid.map(|number| number as u64))
    }

    #[inline]
    pub fn read(&self, launch: &Launch<'_>) -> Numbers {
        let mut numbers = Self::grid(launch.domain);
        numbers.extend(launch.buffers.iter().map(|binding| binding.bytes() as u64));
        numbers.extend(
            self.args
                .iter()
                .map(|(access, index)| eval::load(launch.args, access, *index).unwrap_or(0)),
        );
        numbers
    }

    /// A launch with small arguments, whose buffers are as long as it could need.
    pub fn typical(&self, domain: &Domain) -> Numbers {
        let mut numbers = Self::grid(domain);
        numbers.extend(
            self.element_sizes
                .iter()
                .map(|&size| (1 << 30) / size * size),
        );
        numbers.extend(
            self.args
                .iter()
                .map(|(access, _)| if access.ty == Stored::U8 { 1 } else { 16 }),
        );
        numbers
    }

    /// All launches that are on the same side of 2³¹ as this one, in each size and length.
    pub fn alike(&self, numbers: &[u64]) -> Bounds {
        let widest = |(at, &number)| match self.arg_at(at) {
            Some(access) => (0, access.ty.mask()),
            None => (
                self.least(at),
                if number <= MAX_SMALL {
                    MAX_SMALL
                } else {
                    i64::MAX as u64
                },
            ),
        };
        Bounds(numbers.iter().enumerate().map(widest).collect())
    }

    fn arg_at(&self, at: usize) -> Option<&Access> {
        at.checked_sub(self.first_arg())
            .map(|arg| &self.args[arg].0)
    }

    /// A launch is never empty.
    fn least(&self, at: usize) -> u64 {
        (at < PART_START || at == PART_END || at == POINTS).into()
    }

    /// Boxes that hold both `bounds` and a new launch, from the boldest to the tightest.
    pub fn widenings(&self, bounds: &Bounds, numbers: &[u64]) -> [Bounds; 3] {
        [(true, true), (false, true), (false, false)].map(|(frees_args, rounds)| {
            let widen = |(at, (&(least, most), &number)): (usize, (&(u64, u64), &u64))| match self
                .arg_at(at)
            {
                _ if (least..=most).contains(&number) => (least, most),
                Some(access) if frees_args => (0, access.ty.mask()),
                _ if !rounds => (least.min(number), most.max(number)),
                _ if number < least => ((number / 2).max(self.least(at)), most),
                _ => (least, u64::MAX >> number.leading_zeros()),
            };
            Bounds(
                bounds
                    .0
                    .iter()
                    .zip(numbers)
                    .enumerate()
                    .map(widen)
                    .collect(),
            )
        })
    }

    pub fn facts(
        &self,
        function: &Function,
        shape: Shape,
        Bounds(bounds): &Bounds,
        analyse: Analysis,
    ) -> Facts {
        let points = |axis: usize| match shape.rank {
            Some(rank) if axis == rank - 1 => (bounds[PART_START].0, bounds[PART_END].1 - 1),
            _ => (0, bounds[axis].1 - 1),
        };
        let divided = |(least, most): (u64, u64), divisor: u64| (least / divisor, most / divisor);
        let side = |axis: u8| shape.tile[usize::from(axis)] as u64;
        analyse(function, &|op| match op {
            Op::Builtin(Builtin::Size(axis)) => bounds[usize::from(axis)],
            Op::Builtin(Builtin::Point(axis)) => points(axis.into()),
            Op::Builtin(Builtin::Tile(axis)) => divided(points(axis.into()), side(axis)),
            Op::Builtin(Builtin::Cell(axis)) => (0, side(axis) - 1),
            Op::Builtin(Builtin::CellIndex) => (0, side(0) * side(1) * side(2) - 1),
            Op::Builtin(Builtin::Index) => (bounds[FIRST_INDEX].0, bounds[LAST_INDEX].1),
            Op::Builtin(Builtin::First) => bounds[FIRST_INDEX],
            Op::Builtin(Builtin::Slot) => (0, bounds[POINTS].1 - 1),
            Op::Builtin(Builtin::Len(n)) => {
                divided(bounds[BUFFERS + n as usize], self.element_sizes[n as usize])
            }
            Op::Load(access) => {
                let wanted = function
                    .constant(access.index)
                    .map(|index| span(&access, index));
                let arg = self
                    .args
                    .iter()
                    .position(|(known, index)| Some(span(known, *index)) == wanted);
                arg.map_or((0, access.ty.mask()), |arg| bounds[self.first_arg() + arg])
            }
            _ => (0, u64::MAX),
        })
    }
}
