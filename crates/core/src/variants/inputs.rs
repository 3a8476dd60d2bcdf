//! The numbers of a launch that facts depend on, and boxes of them.

use crate::{Domain, analysis, backend::Launch, ir::*, passes::Shape};
use smallvec::SmallVec;

/// The grid's three sizes, then these, then each buffer's bytes, then each integer argument.
const PART_START: usize = 3;
const PART_END: usize = 4;
const FIRST_INDEX: usize = 5;
const LAST_INDEX: usize = 6;
const POINTS: usize = 7;
const BUFFERS: usize = 8;

/// Facts use this many integer arguments.
const MAX_ARGS: usize = 32;
/// The greatest size or length that counts as small.
const MAX_SMALL: u64 = i32::MAX as u64;

pub type Numbers = SmallVec<[u64; 64]>;

/// The least and the greatest value of each number.
#[derive(Clone, PartialEq, Eq)]
pub struct Bounds(SmallVec<[(u64, u64); 16]>);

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
    /// The first few integer arguments. Facts assume nothing of the others.
    args: Vec<Argument>,
}

/// A load of an argument, and its constant index.
struct Argument {
    access: Access,
    index: u64,
}

impl Argument {
    fn new(function: &Function, access: Access) -> Option<Self> {
        let index = function.constant(access.index)?;
        Some(Self { access, index })
    }

    /// Whether both load the same bytes. Passes renumber values, so the accesses may differ.
    fn is_same(&self, other: &Self) -> bool {
        self.offset() == other.offset() && self.access.ty == other.access.ty
    }

    fn offset(&self) -> u64 {
        self.index * u64::from(self.access.stride) + u64::from(self.access.offset)
    }
}

/// How far a box grows to hold a new launch.
#[derive(Clone, Copy, PartialEq)]
enum Growth {
    /// As `Rounded`, but an argument that has changed may have any value.
    AnyArgument,
    /// By up to a factor of two beyond the launch.
    Rounded,
    /// Just to the launch.
    Tight,
}

impl Inputs {
    pub fn of(function: &Function) -> Self {
        let mut args = Vec::new();
        function.walk_accesses(|access, _| {
            if function.is_input(Op::Load(access))
                && access.ty.value_type().is_integer()
                && args.len() < MAX_ARGS
            {
                args.extend(Argument::new(function, access));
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
        let [x, y, z] = domain.size;
        let part = &domain.part;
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
                .map(|arg| eval::load(launch.args, &arg.access, arg.index).unwrap_or(0)),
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
                .map(|arg| if arg.access.ty == Stored::U8 { 1 } else { 16 }),
        );
        numbers
    }

    /// All launches that are on the same side of 2³¹ as this one, in each size and length.
    pub fn alike(&self, numbers: &[u64]) -> Bounds {
        let widest = |(at, &number)| match self.arg_at(at) {
            Some(access) => (0, access.ty.mask()),
            None if number <= MAX_SMALL => (self.least(at), MAX_SMALL),
            None => (self.least(at), i64::MAX as u64),
        };
        Bounds(numbers.iter().enumerate().map(widest).collect())
    }

    /// The launches with the same sizes and lengths, whose arguments have as many bits. No two
    /// cells overlap.
    pub fn cell(&self, numbers: &[u64]) -> Bounds {
        let range = |(at, &number): (usize, &u64)| match self.arg_at(at) {
            Some(_) if number > 0 => (1 << number.ilog2(), u64::MAX >> number.leading_zeros()),
            _ => (number, number),
        };
        Bounds(numbers.iter().enumerate().map(range).collect())
    }

    fn arg_at(&self, at: usize) -> Option<&Access> {
        at.checked_sub(self.first_arg())
            .map(|arg| &self.args[arg].access)
    }

    /// The least that a number can be. A launch is never empty.
    fn least(&self, at: usize) -> u64 {
        let is_size = at < PART_START;
        u64::from(is_size || at == PART_END || at == POINTS)
    }

    /// For each number, whether it [steers](crate::analysis::steering) the function.
    pub fn steering(&self, function: &Function) -> Vec<bool> {
        let mut steering = vec![true; self.first_arg()];
        steering.resize(self.first_arg() + self.args.len(), false);
        let steers = analysis::steering(function);
        for (value, _) in steers.iter().filter(|(_, steers)| **steers) {
            if let op @ Op::Load(access) = function.op(value)
                && function.is_input(op)
                && let Some(at) = self.position(function, access)
            {
                steering[at] = true;
            }
        }
        steering
    }

    /// All launches that have this one's `steering` numbers.
    pub fn steered_alike(&self, numbers: &[u64], steering: &[bool]) -> Bounds {
        let bound = |(at, &number)| match self.arg_at(at) {
            Some(access) if !steering[at] => (0, access.ty.mask()),
            _ => (number, number),
        };
        Bounds(numbers.iter().enumerate().map(bound).collect())
    }

    /// Where the argument that an access loads is among the numbers.
    fn position(&self, function: &Function, access: Access) -> Option<usize> {
        let wanted = Argument::new(function, access)?;
        let position = self.args.iter().position(|known| known.is_same(&wanted))?;
        Some(self.first_arg() + position)
    }

    /// Boxes that hold both `bounds` and a new launch, from the boldest to the tightest.
    pub fn widenings(&self, bounds: &Bounds, numbers: &[u64]) -> [Bounds; 3] {
        [Growth::AnyArgument, Growth::Rounded, Growth::Tight]
            .map(|growth| self.widened(bounds, numbers, growth))
    }

    fn widened(&self, Bounds(bounds): &Bounds, numbers: &[u64], growth: Growth) -> Bounds {
        let widen = |at: usize| {
            let (least, most) = bounds[at];
            let number = numbers[at];
            match self.arg_at(at) {
                _ if (least..=most).contains(&number) => (least, most),
                Some(access) if growth == Growth::AnyArgument => (0, access.ty.mask()),
                _ if growth == Growth::Tight => (least.min(number), most.max(number)),
                _ if number < least => ((number / 2).max(self.least(at)), most),
                _ => (least, u64::MAX >> number.leading_zeros()),
            }
        };
        Bounds((0..bounds.len()).map(widen).collect())
    }

    /// Runs an analysis, such as `Facts::new`, with the bounds of each of the function's inputs.
    pub fn analyse<R>(
        &self,
        function: &Function,
        shape: Shape,
        Bounds(bounds): &Bounds,
        analyse: impl FnOnce(&Function, &dyn Fn(Op) -> (u64, u64)) -> R,
    ) -> R {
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
            Op::Load(access) => match self.position(function, access) {
                Some(position) => bounds[position],
                None => (0, access.ty.mask()),
            },
            _ => (0, u64::MAX),
        })
    }
}
