//! Updates whose index is the same at every point. An invocation keeps a private sum. Its workgroup
//! *gathers* those in a fixed order, and *commits* the result with one update.
//!
//! A launch commits floats to an accumulator in which the order does not matter: see `exact`.

use super::identity;
use crate::{
    exact,
    locals::{self, Locals},
    wgsl::{Writer, layout::MemoryLayout, type_name, words},
};
use ambidex_core::{
    analysis::Tally,
    ir::{Access, Value},
};

/// One sum, when the points are done.
struct Finished {
    variable: String,
    /// Which number of the buffer it is for. That is in bounds only if something was added.
    place: String,
}

impl Writer<'_> {
    pub(super) fn add_to_sum(&mut self, number: usize, operand: Value, access: &Access) {
        let tally = self.tallies.sums[number].tally;
        let amount = self.amount(tally, operand);
        let sum = self.arithmetic(tally.op, tally.ty, &format!("sum{number}"), &amount);
        self.effect(&format!("sum{number} = {sum};"));
        if self.function.constant(access.index).is_none() {
            let place = self.address(access, tally.number_bytes() as u32);
            self.effect(&format!("sum{number}_place = {place};"));
        }
    }

    pub(super) fn add_sums_in(&mut self) {
        for (tally, layout) in self.tally_layouts() {
            let sums = self.declare_sums(tally);
            if sums.is_empty() {
                continue;
            }
            let commit = self.commit_function(tally, &layout, sums.len());
            if self.reserve_room_to_gather(tally, sums.len()) {
                self.gather(tally, &layout.name, &sums, &commit);
                continue;
            }
            for (number, Finished { variable, place }) in sums.iter().enumerate() {
                let is_something = self.is_something(tally, variable);
                emit!(
                    self,
                    "if {is_something} {{ {commit}({number}u, {place}, {variable}); }}"
                );
            }
        }
    }

    fn declare_sums(&mut self, tally: Tally) -> Vec<Finished> {
        let mut finished = Vec::new();
        for (number, sum) in self.tallies.sums.clone().into_iter().enumerate() {
            if sum.tally != tally {
                continue;
            }
            let variable = format!("sum{number}");
            let ty = type_name(tally.ty);
            self.helper(&variable, || {
                format!("var<private> {variable}: {ty} = {};", identity(tally))
            });
            let place = if self.function.constant(sum.access.index).is_some() {
                self.address(&sum.access, tally.number_bytes() as u32)
            } else {
                let place = format!("{variable}_place");
                self.helper(&place, || format!("var<private> {place}: u32;"));
                place
            };
            finished.push(Finished { variable, place });
        }
        finished
    }

    /// Declares the function that commits one of a tally's `count` sums, and gives its name.
    fn commit_function(&mut self, tally: Tally, layout: &MemoryLayout, count: usize) -> String {
        let body = if layout.is_exact {
            self.helper("exact", || exact::ADDITION.into());
            let sums = self.accumulators.add(tally, count);
            let start = format!("{}u + number * {}u", sums.first_word, sums.words_each());
            let float = match &words("amount", tally.ty)[..] {
                [low, high] => format!("{high}, {low}, true"),
                word => format!("{}, 0u, false", word[0]),
            };
            format!("commit_exactly({start}, at, {float});")
        } else {
            self.update_buffer(layout, "at", "amount")
        };
        let name = format!("commit_{}", layout.name);
        let ty = type_name(tally.ty);
        self.helper(&name, || {
            format!("fn {name}(number: u32, at: u32, amount: {ty}) {{\n    {body}\n}}")
        });
        name
    }

    /// Says whether the kernel has left enough of the workgroup's memory.
    fn reserve_room_to_gather(&mut self, tally: Tally, count: usize) -> bool {
        let cells = u64::from(self.schedule.invocations);
        let locals = match self.schedule.locals {
            Locals::Workgroup => cells * locals::bytes(self.function),
            _ => 0,
        };
        let count = count as u64;
        // There are three arrays, and each may be padded to 16 bytes.
        let needed = (cells + count) * tally.number_bytes() as u64 + 4 * count + 3 * 16;
        let limit = self.profile.limits.max_compute_workgroup_storage_size;
        let fits = self.tile_bytes() + locals + needed <= limit.into();
        if fits {
            self.tile.scratch_bytes += needed;
        }
        fits
    }

    fn gather(&mut self, tally: Tally, name: &str, sums: &[Finished], commit: &str) {
        let cells = self.schedule.invocations;
        let count = sums.len();
        let ty = type_name(tally.ty);
        let columns = cells.isqrt();
        let combined = self.arithmetic(tally.op, tally.ty, "total", &format!("{name}_parts[i]"));
        self.helper(&format!("gather_{name}"), || {
            format!(
                "var<workgroup> {name}_parts: array<{ty}, {cells}>;
var<workgroup> {name}_totals: array<{ty}, {count}>;
var<workgroup> {name}_places: array<atomic<u32>, {count}>;

fn gather_{name}(number: u32, own: {ty}, cell: u32) {{
    {name}_parts[cell] = own;
    workgroupBarrier();
    var total = own;
    if cell < {columns}u {{
        for (var i = cell + {columns}u; i < {cells}u; i += {columns}u) {{ total = {combined}; }}
        {name}_parts[cell] = total;
    }}
    workgroupBarrier();
    if cell == 0u {{
        for (var i = 1u; i < {columns}u; i++) {{ total = {combined}; }}
        {name}_totals[number] = total;
    }}
    workgroupBarrier();
}}"
            )
        });
        for (number, Finished { variable, place }) in sums.iter().enumerate() {
            let is_something = self.is_something(tally, variable);
            emit!(
                self,
                "if {is_something} {{ atomicStore(&{name}_places[{number}], {place}); }}"
            );
            emit!(self, "gather_{name}({number}u, {variable}, cell);");
        }
        let is_something = self.is_something(tally, "total");
        emit!(self, "for (var i = cell; i < {count}u; i += {cells}u) {{");
        emit!(self, "let total = {name}_totals[i];");
        emit!(
            self,
            "if {is_something} {{ {commit}(i, atomicLoad(&{name}_places[i]), total); }}"
        );
        self.line("}");
    }
}
