//! Arguments that lanes can hold before they reach a masked label, so that a jump which passes them
//! blends nothing.

use super::liveness::Liveness;
use ambidex_core::{
    analysis::Uniformity,
    ir::{Body, Function, Label, Value},
};

#[derive(Clone, Copy)]
pub struct Preset {
    pub value: Value,
    /// What each turn of the loop adds, if the value is its counter.
    pub step: u64,
}

/// Each with the number of the parameter that it is for, in order.
pub type Presets = Vec<(usize, Preset)>;

/// What the end of a body passes, if it jumps to `label`.
fn passed_to(label: Label, body: &Body) -> &[Value] {
    if body.end.target() == Some(label) {
        body.end.args()
    } else {
        &[]
    }
}

/// What the end of a block passes from before it. Most often that is a variable that an inner jump
/// updates, and the blend is then skipped along with that jump.
pub fn of_block(liveness: &Liveness, label: Label, body: &Body) -> Presets {
    let args = passed_to(label, body).iter().enumerate();
    args.filter(|&(_, &value)| liveness.precedes(value, label))
        .map(|(slot, &value)| (slot, Preset { value, step: 0 }))
        .collect()
}

/// The counters that a loop gives. Counting in the lanes that stay is cheaper than a blend for
/// those that leave.
pub fn of_loop(
    f: &Function,
    uniformity: &Uniformity,
    [head, exit]: [Label; 2],
    body: &Body,
) -> Presets {
    let as_counter = |value| {
        let slot = f.params(head).iter().position(|&it| it == value)?;
        let (from, step) = f.as_offset(*passed_to(head, body).get(slot)?);
        (from == value && !uniformity.varies(value)).then_some(Preset { value, step })
    };
    // Where jumps pass different counters, the first one wins.
    let mut found = vec![None; f.params(exit).len()];
    body.walk_jumps(&mut |jump| {
        if jump.target() == Some(exit) {
            for (preset, &arg) in found.iter_mut().zip(jump.args()) {
                *preset = preset.or_else(|| as_counter(arg));
            }
        }
    });
    let slots = found.into_iter().enumerate();
    slots
        .filter_map(|(slot, preset)| Some((slot, preset?)))
        .collect()
}
