//! What each load of a buffer reads, in a form from which a row and a column can be told.
//!
//! `image[(y + 1).min(h - 1) * w + x - 2]` is `w` times one term, plus another, less 2. Whoever knows
//! how wide the rows of `image` are can sort those parts into coordinates.

use super::{
    Facts,
    lines::{Coordinates, LineFinder, Lines},
};
use crate::ir::{BinOp::*, *};
use std::{array, collections::BTreeMap};

/// How many operations of one index are taken apart. The rest are terms.
const MAX_VISITS: u32 = 64;

/// An integer as a constant plus multiples of other values. It holds modulo 2³², so it sees through
/// casts and wrapping.
#[derive(Default)]
pub(crate) struct Linear {
    pub factors: BTreeMap<Value, i32>,
    pub constant: i32,
    visits: u32,
}

impl Linear {
    pub fn of(function: &Function, value: Value) -> Self {
        let mut linear = Self::default();
        linear.add(function, value, 1);
        linear.factors.retain(|_, factor| *factor != 0);
        linear
    }

    fn add(&mut self, f: &Function, value: Value, factor: i32) {
        use Conversion::{SignExtend, Truncate, ZeroExtend};
        self.visits += 1;
        let may_look = self.visits <= MAX_VISITS;
        match f.op(value) {
            Op::Const(bits) => {
                self.constant = self.constant.wrapping_add(factor.wrapping_mul(bits as i32));
            }
            Op::Binary(op @ (Add | Sub), a, b) if may_look => {
                let sign = if op == Add { 1 } else { -1 };
                self.add(f, a, factor);
                self.add(f, b, factor.wrapping_mul(sign));
            }
            Op::Binary(Mul, a, b) if may_look && let Some(by) = f.constant(b) => {
                self.add(f, a, factor.wrapping_mul(by as i32));
            }
            Op::Binary(Shl, a, b) if may_look && let Some(count @ 0..32) = f.constant(b) => {
                self.add(f, a, factor << count);
            }
            Op::Convert(ZeroExtend | SignExtend | Truncate, a) if may_look => {
                self.add(f, a, factor)
            }
            _ => {
                let known = self.factors.entry(value).or_default();
                *known = known.wrapping_add(factor);
            }
        }
    }
}

/// One load of a buffer. Its index is `constant` plus its terms, modulo 2³².
pub(crate) struct Neighbour {
    pub load: Value,
    pub buffer: usize,
    pub access: Access,
    pub terms: Vec<IndexTerm>,
    pub constant: i32,
    /// For each axis, those of the points that make the load.
    pub coordinates: [Coordinates; 3],
}

pub(crate) struct IndexTerm {
    pub value: Value,
    pub factor: i32,
    /// The axis, if the value is just a coordinate of the point.
    pub axis: Option<usize>,
    /// These bound the value, as a signed number, where the load is.
    pub interval: Lines,
    pub lines: [Lines; 3],
}

/// Each load that the launch can reach. The function has no loops, and `input` is as for
/// [`Facts::new`].
pub(crate) fn neighbours(function: &Function, input: &dyn Fn(Op) -> (u64, u64)) -> Vec<Neighbour> {
    let mut finders = [0, 1, 2].map(|axis| LineFinder::new(function, Builtin::Point(axis), input));
    let mut found = Vec::new();
    Facts::watching(function, input, &mut |stmt, ranges| {
        let &Stmt::Let(load) = stmt else { return };
        finders.iter_mut().for_each(|finder| finder.see(load));
        let Op::Load(access) = function.op(load) else {
            return;
        };
        let MemoryKind::Buffer(buffer) = function.memories[access.memory].kind else {
            return;
        };
        let index = Linear::of(function, access.index);
        let term = |(value, factor)| IndexTerm {
            value,
            factor,
            axis: match function.op(value) {
                Op::Builtin(Builtin::Point(axis)) => Some(axis.into()),
                _ => None,
            },
            interval: Lines::level(finders[0].interval(value, ranges)),
            lines: array::from_fn(|axis| finders[axis].find(value, ranges)),
        };
        found.push(Neighbour {
            load,
            buffer: buffer as usize,
            access,
            terms: index.factors.into_iter().map(term).collect(),
            constant: index.constant,
            coordinates: array::from_fn(|axis| finders[axis].coordinates(ranges)),
        });
    });
    found
}
