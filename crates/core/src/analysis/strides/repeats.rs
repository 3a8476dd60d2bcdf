//! Integers whose lanes make a short pattern over and over, as when an image is enlarged.
//!
//! ```text
//! h: i64 = ushr x, 1i64       0 0 1 1 2 2 ..
//! o: i64 = and x, 1i64        0 1 0 1 0 1 ..
//! f: i64 = add h, o           0 1 1 2 2 3 ..
//! ```

use super::{MAX_STEP, Strides};
use crate::ir::{BinOp::*, *};

/// Lane `i` is the first lane plus `offsets[i]`, wrapping, wherever the rule's proviso holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repeat {
    pub offsets: Vec<i64>,
    pub rule: RepeatRule,
    /// The value is `op` of these. Each has a `Repeat` or a stride, whose proviso must hold too.
    pub op: BinOp,
    pub operands: [Value; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RepeatRule {
    /// The first operand steps by 1, and `op` takes it apart at this power of two, provided that
    /// its first lane is a multiple of that, and that no lane is negative.
    Periodic(u32),
    /// The operation is linear in its operands.
    Linear,
    /// A minimum or a maximum gives its first operand, provided that no lane passes the second.
    Unclamped,
}

impl Repeat {
    /// The least and the greatest of the offsets.
    pub fn extremes(&self) -> [i64; 2] {
        let widen = |[least, most]: [i64; 2], &it: &i64| [least.min(it), most.max(it)];
        self.offsets.iter().fold([0; 2], widen)
    }
}

impl Strides<'_> {
    pub(super) fn find_repeat(&self, op: Op) -> Option<Repeat> {
        let Op::Binary(op, mut a, mut b) = op else {
            return None;
        };
        if op.is_commutative() && !self.uniformity.varies(a) {
            std::mem::swap(&mut a, &mut b);
        }
        let first = self.offsets(a)?;
        let second = self.offsets(b)?;
        let ty = self.f.ty(a);
        let pairs = first.iter().zip(&second);
        let scaled = |factor: i64| {
            let is_small = factor.unsigned_abs() <= MAX_STEP;
            is_small.then(|| first.iter().map(|offset| offset * factor).collect())
        };
        let (rule, offsets) = match op {
            Add => (RepeatRule::Linear, pairs.map(|(a, b)| a + b).collect()),
            Sub => (RepeatRule::Linear, pairs.map(|(a, b)| a - b).collect()),
            Mul => {
                let factor = eval::signed(ty, self.f.constant(b)?);
                (RepeatRule::Linear, scaled(factor)?)
            }
            Shl => {
                let count = self.f.constant(b).filter(|&count| count < 31)?;
                (RepeatRule::Linear, scaled(1 << count)?)
            }
            UMin | SMin | UMax | SMax if !self.uniformity.varies(b) => {
                (RepeatRule::Unclamped, first)
            }
            And | UShr | SShr if self.stride(a)?.step == 1 => self.periodic(op, ty, b)?,
            _ => return None,
        };
        let is_near = offsets.iter().all(|it| it.unsigned_abs() <= MAX_STEP);
        is_near.then_some(Repeat {
            offsets,
            rule,
            op,
            operands: [a, b],
        })
    }

    /// For a mask or a shift of a counter.
    fn periodic(&self, op: BinOp, ty: Type, operand: Value) -> Option<(RepeatRule, Vec<i64>)> {
        let constant = self.f.constant(operand)?;
        let period = match op {
            And if constant & 1 == 1 => constant.wrapping_add(1),
            And => constant.wrapping_neg() & ty.mask(),
            _ => 1 << constant.min(63),
        };
        let lanes = u64::from(self.group.lanes);
        if !period.is_power_of_two() || !(2..=lanes).contains(&period) {
            return None;
        }
        let offset = |lane: u64| match op {
            And => (lane & constant) as i64,
            _ => (lane / period) as i64,
        };
        let offsets = (0..lanes).map(offset).collect();
        Some((RepeatRule::Periodic(period as u32), offsets))
    }

    /// How far each lane is from the first.
    fn offsets(&self, value: Value) -> Option<Vec<i64>> {
        if let Some(repeat) = self.repeat(value) {
            return Some(repeat.offsets.clone());
        }
        let step = self.stride(value)?.step;
        let lanes = i64::from(self.group.lanes);
        Some((0..lanes).map(|lane| lane * step).collect())
    }
}
