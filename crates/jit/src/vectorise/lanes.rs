//! Work that is done one lane at a time.

use super::Vectoriser;
use crate::{
    frame::scratch,
    vir::{Address, Join, Stability, Ty, Value},
};
use ambidex_core::ir::{BinOp, Cmp, Stored, Type, UnOp};

/// The most operands, and the result, of anything but a print.
pub const OPERAND_SLOTS: usize = 4;

/// Takes one lane of each operand, and may give that lane of a result.
pub trait LaneWork<'a>: FnMut(&mut Vectoriser<'a>, &[Value]) -> Option<Value> {}
impl<'a, F: FnMut(&mut Vectoriser<'a>, &[Value]) -> Option<Value>> LaneWork<'a> for F {}

impl<'a> Vectoriser<'a> {
    pub(super) fn slot(&self, number: usize) -> Address {
        assert!(
            number < self.slots,
            "slot {number} has no room in scratch memory"
        );
        self.scratch_at(scratch::SLOTS + number * scratch::SLOT_BYTES)
    }

    /// Does cheap work for the lanes that are on, lowest first.
    pub(super) fn lanes_in_turn(
        &mut self,
        operands: &[Value],
        result: Option<Type>,
        work: impl Fn(&mut Self, &[Value]) -> Option<Value> + Copy,
    ) -> Option<Value> {
        let mask = self.turn.flow.mask();
        if self.mask().is_some() && self.turn.lanes > self.b.target.lanes() {
            // Inside a branch, all the lanes of a pumped turn are seldom on.
            return self.loop_over_lanes(mask, operands, result, work);
        }
        let all = self.b.all(mask);
        self.either(
            all,
            |this| this.all_lanes_in_turn(operands, result, work),
            |this| this.loop_over_lanes(mask, operands, result, work),
        )
    }

    /// Does the work for every lane, on or off. It is unrolled unless the code is cold.
    pub(super) fn all_lanes_in_turn(
        &mut self,
        operands: &[Value],
        result: Option<Type>,
        mut work: impl LaneWork<'a>,
    ) -> Option<Value> {
        let lanes = self.turn.lanes;
        if self.b.is_cold() {
            let all = self.b.constant(self.b.vector_ty(Type::Bool, lanes), 1);
            return self.loop_over_lanes(all, operands, result, work);
        }
        let mut results = result.map(|ty| self.b.undef(Ty::new(ty, lanes)));
        for lane in 0..lanes {
            let scalars: Vec<_> = operands
                .iter()
                .map(|&operand| self.b.extract(operand, lane))
                .collect();
            results = work(self, &scalars)
                .zip(results)
                .map(|(scalar, vector)| self.b.insert(vector, scalar, lane));
        }
        results
    }

    /// Does the work for the lanes of `mask` in a loop, with the operands and the result in scratch
    /// memory.
    pub(super) fn loop_over_lanes(
        &mut self,
        mask: Value,
        operands: &[Value],
        result: Option<Type>,
        mut work: impl LaneWork<'a>,
    ) -> Option<Value> {
        for (slot, &operand) in operands.iter().enumerate() {
            let ty = self.b.ty(operand);
            if ty.is_vector() {
                self.b
                    .store(self.slot(slot), Stored::Whole(ty.element), operand, None);
            }
        }
        let (bits, mut done) = (self.b.bits(mask), Join::default());
        let left = self.b.begin_loop(&[bits])[0];
        let is_done = self.b.compare_const(Cmp::Eq, left, 0);
        self.b.jump_when(is_done, true, &mut done, &[]);
        let lane = self.b.unary(UnOp::TrailingZeros, left);
        let in_slot = |this: &Self, slot, ty: Type| Address {
            index: Some(lane),
            scale: ty.bits() / 8,
            ..this.slot(slot)
        };
        let mut scalars = operands.to_vec();
        for (slot, scalar) in scalars.iter_mut().enumerate() {
            let ty = self.b.ty(*scalar);
            if ty.is_vector() {
                *scalar = self.b.load(
                    in_slot(self, slot, ty.element),
                    Stored::Whole(ty.element),
                    1,
                    None,
                    Stability::Mutable,
                );
            }
        }
        if let (Some(value), Some(ty)) = (work(self, &scalars), result) {
            self.b.store(
                in_slot(self, operands.len(), ty),
                Stored::Whole(ty),
                value,
                None,
            );
        }
        let below = self.b.binary_const(BinOp::Sub, left, 1);
        let left = self.b.and(left, below);
        self.b.repeat(&[left]);
        self.b.end_loop();
        self.b.enter(done);
        result.map(|ty| {
            self.b.load(
                self.slot(operands.len()),
                Stored::Whole(ty),
                self.turn.lanes,
                None,
                Stability::Mutable,
            )
        })
    }
}
