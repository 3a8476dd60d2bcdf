//! Arguments that lanes hold before they reach a masked label, so that a jump which passes them
//! blends nothing.

use super::liveness::Liveness;
use ambidex_core::{
    analysis::Uniformity,
    ir::{Body, Function, Jump, Label, Value},
};

#[derive(Clone, Copy)]
pub struct Preset {
    pub value: Value,
    /// What each turn of the loop adds, if the value is its counter.
    pub step: u64,
}

/// One for each parameter of a label, or fewer.
pub type Presets = Vec<Option<Preset>>;

/// What the end of a block passes from before it. Most often that is a variable that an inner jump
/// updates, and the blend is then skipped along with that jump.
pub fn of_block(liveness: &Liveness, label: Label, body: &Body) -> Presets {
    let args = if body.end.target() == Some(label) {
        body.end.args()
    } else {
        &[]
    };
    args.iter()
        .map(|&value| {
            liveness
                .precedes(value, label)
                .then_some(Preset { value, step: 0 })
        })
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
    let next = if body.end.target() == Some(head) {
        body.end.args()
    } else {
        &[]
    };
    let counter = |value| {
        let (from, step) = f.as_offset(
            *next.get(
                f.params(head)
                    .iter()
                    .position(|&variable| variable == value)?,
            )?,
        );
        (from == value && !uniformity.varies(value)).then_some(Preset { value, step })
    };
    let mut presets = vec![None; f.params(exit).len()];
    body.walk_jumps(&mut |jump: &Jump| {
        for (preset, &arg) in presets
            .iter_mut()
            .zip(jump.args())
            .filter(|_| jump.target() == Some(exit))
        {
            *preset = preset.or_else(|| counter(arg));
        }
    });
    presets
}
