//! `If`, as a branch or under masks (if-conversion). Its label is open already.

use super::GangWalker;
use crate::{
    vectorise::{analyse::cost, emit::gang::LaneState},
    vir::{Join, Value},
};
use ambidex_core::ir::{self, Body};

impl GangWalker<'_, '_> {
    pub(super) fn branch(&mut self, condition: ir::Value, arms: [&Body; 2]) {
        if !self.gang.kernel.uniformity.varies(condition) {
            let condition = self.values.get(&mut self.gang, condition);
            return self.uniform_if(condition, arms);
        }
        // A test of the lanes' places, such as for an edge, gives one answer in most gangs.
        if self.gang.is_hot()
            && let Some(all) = self.values.surely(&mut self.gang, condition, true)
            && (self.gang.can_retreat()
                || !self.costs_over(arms, self.gang.tuning.max_copied_arm_cost))
        {
            return self.mostly_uniform_if(condition, all, arms);
        }
        self.masked_if(condition, arms);
    }

    fn costs_over(&self, arms: [&Body; 2], budget: u32) -> bool {
        arms.iter()
            .any(|arm| cost::exceeds(self.gang.kernel.f, &arm.stmts, budget))
    }

    /// Emits an arm, which jumps away, and goes back to the lanes from before it.
    pub(super) fn side_path(&mut self, arm: &Body) {
        let before = self.gang.masks.save();
        self.body(arm, &[], None);
        self.gang.masks.restore(&before);
    }

    fn uniform_if(&mut self, condition: Value, [then, otherwise]: [&Body; 2]) {
        let mut skipped = Join::default();
        self.gang.b.jump_when(condition, false, &mut skipped, &[]);
        self.side_path(then);
        self.gang.b.enter(skipped);
        self.body(otherwise, &[], None);
    }

    /// Each arm runs without masks where its scalar proof holds. If neither does, the lanes part.
    fn mostly_uniform_if(&mut self, condition: ir::Value, all: Value, arms: [&Body; 2]) {
        // An arm that all lanes can never take is the edge, so the other is tried first.
        let order = if self.gang.b.refutes(all) {
            [1, 0]
        } else {
            [0, 1]
        };
        // The effects of one path do not keep another from retreating.
        let had_effect = self.gang.had_effect;
        let mut has_effect = had_effect;
        for (side, mut failed) in order.into_iter().zip([Join::default(), Join::cold()]) {
            if !self.gang.b.is_reachable() {
                break;
            }
            // The second proof is worked out only where the first has failed.
            let proof = self.values.surely(&mut self.gang, condition, side == 0);
            let proof = proof.expect("a condition has both proofs or neither");
            self.gang.b.jump_unless_all(proof, &mut failed, &[]);
            self.side_path(arms[side]);
            has_effect |= std::mem::replace(&mut self.gang.had_effect, had_effect);
            self.gang.b.enter(failed);
        }
        if self.gang.b.is_reachable() {
            let is_dear = self.costs_over(arms, self.gang.tuning.max_edge_arm_cost);
            if !(is_dear && self.gang.retreat()) {
                self.masked_if(condition, arms);
            }
        }
        self.gang.had_effect |= has_effect;
    }

    /// Both arms run, one after the other, each with its own lanes.
    fn masked_if(&mut self, condition: ir::Value, [then, otherwise]: [&Body; 2]) {
        let condition = self.values.vector(&mut self.gang, condition);
        let entry = self.gang.masks.save();
        // An empty arm goes first, so that the blends are in the other, and are skipped with it.
        let mut arms = [(true, then), (false, otherwise)];
        if otherwise.stmts.is_empty() && !then.stmts.is_empty() {
            arms.reverse();
        }
        let [(first_truth, first), (second_truth, second)] = arms;

        let (side, mask) = self.lanes_of_arm(condition, first_truth, &entry);
        let finished = self.gang.masks.begin_first_arm(self.gang.b, mask);
        self.masked_arm(first, side, &entry);
        if self.gang.masks.end_first_arm(self.gang.b, finished) {
            let (side, mask) = self.lanes_of_arm(condition, second_truth, &entry);
            self.gang.masks.begin_second_arm(self.gang.b, mask);
            self.masked_arm(second, side, &entry);
        }
    }

    /// The lanes in which `condition` equals `truth`, and those of them that were on.
    fn lanes_of_arm(&mut self, condition: Value, truth: bool, entry: &LaneState) -> (Value, Value) {
        let side = if truth {
            condition
        } else {
            self.gang.b.not(condition)
        };
        (side, self.gang.b.and(entry.mask(), side))
    }

    fn masked_arm(&mut self, arm: &Body, side: Value, entry: &LaneState) {
        // With no construct in the arm, all its lanes reach its end.
        let is_straight = arm.stmts.iter().all(|stmt| stmt.label().is_none());
        let blend = match arm.end.target() {
            Some(label) if is_straight => self.gang.masks.early_blend(label, side, entry),
            _ => None,
        };
        self.body(arm, &[], blend);
    }
}
