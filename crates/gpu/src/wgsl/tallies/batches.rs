//! Updates whose index differs between points. Memory takes those of one number in turn, so
//! neighbouring lanes with equal indices first leave their terms with the first of their *run*.

use super::bits_name;
use crate::{
    forms::Form,
    params::Quantity,
    wgsl::{Writer, join, reinterpret, type_name, words},
};
use ambidex_core::{
    analysis::{Batch, Tally},
    ir::Type,
};

/// A run ends where a word of a ballot does.
const MAX_RUN: u32 = 32;

/// Only lanes that get here together are in a run. A shuffle from any other gives a value that goes
/// unused.
const FIND_RUN: &str = "\
struct Run { leads: bool, followers: u32 }

fn find_run(at: u32) -> Run {
    let word = subgroup_lane / 32u;
    let bit = subgroup_lane % 32u;
    let present = subgroupBallot(true)[word];
    let previous = subgroupShuffleUp(at, 1u);
    let follows = ((((present << 1u) >> bit) & 1u) != 0u) & (previous == at);
    let following = subgroupBallot(follows)[word];
    return Run(!follows, countTrailingZeros(~((following >> bit) >> 1u)));
}";

impl Writer<'_> {
    pub(super) fn add_batch(&mut self, batch: &Batch) {
        let tally = batch.tally;
        let layout = self.layouts[&batch.access.memory].clone();
        self.line(if self.lingering.possible {
            "if fault_report == 0u {"
        } else {
            "{"
        });
        emit!(
            self,
            "let at = {};",
            self.address(&batch.access, layout.unit)
        );
        for (number, term) in batch.terms.iter().enumerate() {
            emit!(
                self,
                "var term{number} = {};",
                self.amount(tally, term.operand)
            );
        }
        // An integer in a copy costs less to update than to merge.
        let merges =
            self.profile.earned(Form::Subgroups) && (tally.ty.is_float() || !layout.is_copied);
        if merges {
            self.merge_runs(tally, batch.terms.len());
            self.line("if run.leads {");
        }
        for (number, term) in batch.terms.iter().enumerate() {
            let at = format!("at + {}u", term.place);
            let amount = format!("term{number}");
            let update = if layout.is_copied {
                self.update_copy(&layout, &at, &amount)
            } else {
                self.update_buffer(&layout, &at, &amount)
            };
            self.line(&update);
        }
        if merges {
            self.line("}");
        }
        self.line("}");
    }

    /// Each step doubles the number of lanes whose terms a lane holds, until no run is longer.
    fn merge_runs(&mut self, tally: Tally, terms: usize) {
        self.use_subgroups();
        self.helper("find_run", || FIND_RUN.into());
        // Mesa 26 folds the shuffle of a value that all lanes share, and then takes what is made of
        // the result to be shared too. So whatever is shuffled seems to depend on the lane.
        let zero = self.param(Quantity::Zero);
        emit!(self, "let lane_zero = {zero} & subgroup_lane;");
        self.line("let run = find_run(at ^ lane_zero);");
        let longest = self.profile.subgroup_size.unwrap_or(MAX_RUN).min(MAX_RUN);
        for step in 0..longest.ilog2() {
            let distance = 1u32 << step;
            let mut line = format!("if subgroupAny(run.followers >= {distance}u) {{");
            for term in (0..terms).map(|number| format!("term{number}")) {
                let later = shuffled_down(&term, tally.ty, distance);
                let both = self.arithmetic(tally.op, tally.ty, &term, &later);
                line += &format!(" {term} = select({term}, {both}, run.followers >= {distance}u);");
            }
            self.line(&(line + " }"));
        }
    }
}

/// Not every adapter can shuffle a 64-bit number whole.
fn shuffled_down(value: &str, ty: Type, distance: u32) -> String {
    let shuffle = |word: &String| format!("subgroupShuffleDown({word} ^ lane_zero, {distance}u)");
    let bits = match &words(value, ty)[..] {
        [low, high] => join(&shuffle(low), &shuffle(high)),
        word => shuffle(&word[0]),
    };
    reinterpret(&bits, bits_name(ty), type_name(ty))
}
