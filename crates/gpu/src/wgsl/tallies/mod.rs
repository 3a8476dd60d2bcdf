//! Updates of tallies, which take as few atomic operations on the buffer as they can.
//!
//! | An update of | Goes to | File |
//! | --- | --- | --- |
//! | a sum | a private variable, which the workgroup gathers when it is done | `sums` |
//! | a small tally | the workgroup's copy, which it adds in when it is done | `copies` |
//! | any other | the buffer, once for each run of neighbours with one index | `batches` |

mod batches;
mod copies;
mod sums;

use super::{Writer, atomic::native, layout::MemoryLayout, reinterpret, type_name};
use crate::params::Quantity;
use ambidex_core::{
    analysis::{Tally, Update},
    ir::{Access, BinOp, Type, Value},
};

/// An array of atomics that takes a tally's updates: the buffer, or a copy of it.
struct Destination {
    array: String,
    /// The type in each atomic.
    scalar: &'static str,
    tally: Tally,
}

/// The unsigned type with as many bits.
fn bits_name(ty: Type) -> &'static str {
    if ty.bits() == 64 { "u64" } else { "u32" }
}

/// The number that changes nothing. Drivers lose the sign of a constant zero, so floats have +0.
fn identity(tally: Tally) -> String {
    match tally.ty {
        Type::I32 => format!("{:#x}u", tally.op.identity(tally.ty)),
        Type::I64 => format!("{:#x}lu", tally.op.identity(tally.ty)),
        float => format!("{}()", type_name(float)),
    }
}

impl Writer<'_> {
    pub(super) fn update_tally(&mut self, update: &Update, operand: Value, access: &Access) {
        match update {
            Update::Deferred => {}
            &Update::Sum(number) => self.add_to_sum(number, operand, access),
            Update::Batch(batch) => self.add_batch(batch),
        }
    }

    /// Whether a workgroup has something to add in when its points are done.
    pub(super) fn keeps_tallies(&self) -> bool {
        !self.tallies.sums.is_empty() || self.layouts.values().any(|it| it.is_copied)
    }

    /// Runs `work` for each of the workgroup's rounds, and then adds in what it has kept.
    pub(super) fn run_with_tallies(&mut self) {
        self.clear_copies();
        if self.schedule.rounds == 1 {
            self.line("work(group, cell);");
        } else {
            let rounds = self.param(Quantity::Rounds);
            let share = if self.schedule.is_linear() {
                let row = self.param(Quantity::GroupsPerRow);
                format!("(group.y * {row} + group.x) * {rounds} + round, 0u, 0u")
            } else {
                format!("group.x, group.y * {rounds} + round, group.z")
            };
            emit!(self, "for (var round = 0u; round < {rounds}; round++) {{");
            emit!(self, "work(vec3({share}), cell);");
            self.line("}");
        }
        self.add_copies_in();
        self.add_sums_in();
        self.watch_own_loops();
    }

    fn tally_layouts(&self) -> Vec<(Tally, MemoryLayout)> {
        let with_tally = |layout: &MemoryLayout| Some((layout.tally?, layout.clone()));
        self.layouts.values().filter_map(with_tally).collect()
    }

    /// What an update adds, hidden from a driver that would fold it into the total so far.
    fn amount(&mut self, tally: Tally, operand: Value) -> String {
        use BinOp::*;
        match tally.op {
            // NVIDIA's driver makes `max(a, max(b, -b))` one instruction, and loses the negation.
            UMin | UMax | SMin | SMax => self.opaque(operand),
            _ => self.operand(operand),
        }
    }

    /// Whether a number would change a total. Neither zero of a float does.
    fn is_something(&mut self, tally: Tally, number: &str) -> String {
        if !tally.ty.is_float() {
            return format!("{number} != {}", identity(tally));
        }
        let bits = bits_name(tally.ty);
        let zero = self.param(Quantity::Zero);
        format!("((bitcast<{bits}>({number}) | {bits}({zero})) << 1u) != {bits}()")
    }

    /// The statement that updates the buffer. `at` counts numbers from the start of its view.
    fn update_buffer(&mut self, layout: &MemoryLayout, at: &str, amount: &str) -> String {
        let tally = layout.tally.expect("it is a tally's layout");
        let mut at = at.to_string();
        if self.flavour.offsets {
            let base = self.param(Quantity::Base {
                buffer: tally.buffer,
                unit: layout.unit,
            });
            at = format!("{at} + {base}");
        }
        let buffer = Destination {
            array: layout.name.clone(),
            scalar: layout.scalar,
            tally,
        };
        self.update(&buffer, &at, amount)
    }

    fn update(&mut self, destination: &Destination, at: &str, amount: &str) -> String {
        let Destination {
            array,
            scalar,
            tally,
        } = destination;
        let ty = type_name(tally.ty);
        if let Some(function) = native(tally.op, scalar) {
            let amount = reinterpret(amount, ty, scalar);
            return format!("{function}(&{array}[{at}], {amount});");
        }
        self.loops = true;
        let name = format!("add_to_{array}");
        self.helper(&name, || float_addition(&name, array, ty, scalar));
        format!("{name}({at}, {amount});")
    }
}

/// Adds a float with the atomics of integers.
///
/// Of many invocations that retry a compare-exchange, one wins in each trip to memory. So a loser
/// takes the number out instead, puts back the sum, and carries on with whatever another has put
/// there meanwhile. Many of those can finish at once. Nothing reads a tally, so the gap is unseen.
fn float_addition(name: &str, array: &str, float: &str, bits: &str) -> String {
    format!(
        "fn {name}(at: u32, amount: {float}) {{
    let seen = atomicLoad(&{array}[at]);
    let wanted = bitcast<{bits}>(bitcast<{float}>(seen) + amount);
    if atomicCompareExchangeWeak(&{array}[at], seen, wanted).exchanged {{ return; }}
    var carried = amount;
    loop {{
        let taken = bitcast<{float}>(atomicExchange(&{array}[at], {bits}()));
        let displaced = atomicExchange(&{array}[at], bitcast<{bits}>(taken + carried));
        if displaced == {bits}() {{ break; }}
        carried = bitcast<{float}>(displaced);
    }}
}}"
    )
}
