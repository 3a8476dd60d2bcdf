//! The order in which one thread runs the layers of a chain's stages, and what it has to keep.
//!
//! A thread has a *strip*: its share of the layers of each result. It works out backwards which layers
//! of each earlier stage those need, so neighbouring strips both compute their overlap and never meet.
//! It then goes down its strip in rounds. In each, the last stages advance by a band, and each earlier
//! stage by just as much as that takes:
//!
//! ```text
//! blur_x(image, &mut t); blur_y(t, &mut out)      for the strip 8..16, and a radius of 1
//!
//! round 1   blur_x 7..13    blur_y 8..12     `t` holds rows 7..13
//! round 2   blur_x 13..17   blur_y 12..16    `t` holds rows 11..17
//! ```
//!
//! Between stages, a buffer is only the *stretch* of it that is still wanted, in the thread's own memory.

use ambidex_core::analysis::Footprint;
use std::ops::Range;

/// A launch of the chain, or a copy into or out of a stretch.
pub(super) struct Stage {
    pub layers: Range<usize>,
    /// Whether each strip runs its share of the layers, wanted or not. One that writes to a buffer's
    /// real memory does, and runs no others.
    pub runs_share: bool,
    /// Those of the buffers that are kept in stretches.
    pub uses: Vec<Use>,
}

#[derive(Clone, Copy)]
pub(super) struct Use {
    pub stretch: usize,
    /// Where the argument starts in its buffer.
    pub offset: usize,
    pub kind: UseKind,
    pub effect: Effect,
}

#[derive(Clone, Copy)]
pub(super) enum UseKind {
    /// Each layer has this many bytes of its own.
    Own { layer_bytes: usize },
    /// Layers touch their footprint, of an argument of this many bytes.
    Around { footprint: Footprint, bytes: usize },
}

/// What a stage does to the bytes that it touches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Reads,
    /// It may read them, and may change any.
    Updates,
    /// It reads none, and its layers together set the whole buffer.
    Replaces,
}

impl Use {
    /// The bytes of the buffer that some of a stage's layers touch. There is at least one layer.
    pub fn bytes(&self, stage: &Stage, layers: Range<usize>) -> Range<usize> {
        let within = match self.kind {
            UseKind::Own { layer_bytes } => {
                let first = stage.layers.start;
                (layers.start - first) * layer_bytes..(layers.end - first) * layer_bytes
            }
            UseKind::Around { footprint, bytes } => {
                let touched = footprint.bytes(layers);
                touched.start.min(bytes)..touched.end.min(bytes)
            }
        };
        self.offset + within.start..self.offset + within.end
    }

    pub fn reads(&self) -> bool {
        self.effect != Effect::Replaces
    }

    pub fn writes(&self) -> bool {
        self.effect != Effect::Reads
    }
}

/// The first of `layers` for which a test holds, or their end. It then holds for all later ones.
fn first_where(layers: &Range<usize>, test: impl Fn(usize) -> bool) -> usize {
    let mut unknown = layers.clone();
    while !unknown.is_empty() {
        let middle = unknown.start + unknown.len() / 2;
        if test(middle) {
            unknown.end = middle;
        } else {
            unknown.start = middle + 1;
        }
    }
    unknown.start
}

fn hull(a: &Range<usize>, b: Range<usize>) -> Range<usize> {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b,
        (_, true) => a.clone(),
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}

/// Part `number` of `count` nearly equal parts.
pub(super) fn share(whole: &Range<usize>, number: usize, count: usize) -> Range<usize> {
    let edge = |number: usize| {
        whole.start + (whole.len() as u128 * number as u128 / count as u128) as usize
    };
    edge(number)..edge(number + 1)
}

/// The layers of each stage that one strip has to run.
pub(super) fn needs(
    stages: &[Stage],
    stretches: usize,
    strip: usize,
    strips: usize,
) -> Vec<Range<usize>> {
    // The bytes of each stretch that later stages read, as earlier stages leave them.
    let mut wanted = vec![0..0; stretches];
    let mut needs = vec![0..0; stages.len()];
    for (stage, need) in stages.iter().zip(&mut needs).rev() {
        if stage.runs_share {
            *need = share(&stage.layers, strip, strips);
        }
        for output in stage.uses.iter().filter(|it| it.writes()) {
            let bytes = wanted[output.stretch].clone();
            if output.effect == Effect::Replaces {
                wanted[output.stretch] = 0..0;
            }
            if !bytes.is_empty() {
                let own = |layer| output.bytes(stage, layer..layer + 1);
                let first = first_where(&stage.layers, |layer| own(layer).end > bytes.start);
                let end = first_where(&stage.layers, |layer| own(layer).start >= bytes.end);
                *need = hull(need, first..end);
            }
        }
        for input in stage
            .uses
            .iter()
            .filter(|it| it.reads() && !Range::is_empty(need))
        {
            wanted[input.stretch] = hull(&wanted[input.stretch], input.bytes(stage, need.clone()));
        }
    }
    needs
}

/// What one thread does at a time.
pub(super) struct Round {
    /// For each stage. Many may be empty.
    pub layers: Vec<Range<usize>>,
    /// For each stretch, the bytes that this round touches or a later one still needs.
    pub held: Vec<Range<usize>>,
}

/// Runs the `needs` of a strip in `count` rounds.
pub(super) fn rounds(
    stages: &[Stage],
    stretches: usize,
    needs: &[Range<usize>],
    count: usize,
) -> Vec<Round> {
    let mut left = needs.to_vec();
    let mut furthest = vec![0; stretches];
    let round = |number| {
        let mut layers = vec![0..0; stages.len()];
        let mut lowest = vec![usize::MAX; stretches];
        // How far later stages get into each stretch in this round: at all, and by writing.
        let mut touched = vec![0; stretches];
        let mut overwritten = vec![0; stretches];
        for (at, stage) in stages.iter().enumerate().rev() {
            let left = &mut left[at];
            if Range::is_empty(left) {
                continue;
            }
            let mut end = left.start;
            if stage.runs_share || number + 1 == count {
                end = end.max(share(&needs[at], number, count).end);
            }
            for it in &stage.uses {
                // It stays ahead of whatever takes what it writes, or destroys what it reads.
                let limit = if it.writes() {
                    touched[it.stretch]
                } else {
                    overwritten[it.stretch]
                };
                let start = |layer| it.bytes(stage, layer..layer + 1).start;
                end = first_where(&(end..left.end), |layer| start(layer) >= limit);
                lowest[it.stretch] = lowest[it.stretch].min(start(left.start));
            }
            layers[at] = left.start..end;
            left.start = end;
            for it in stage.uses.iter().filter(|_| !layers[at].is_empty()) {
                let reach = it.bytes(stage, layers[at].clone()).end;
                touched[it.stretch] = touched[it.stretch].max(reach);
                if it.writes() {
                    overwritten[it.stretch] = overwritten[it.stretch].max(reach);
                }
            }
        }
        let held = (0..stretches).map(|stretch| {
            furthest[stretch] = touched[stretch].max(furthest[stretch]);
            lowest[stretch].min(furthest[stretch])..furthest[stretch]
        });
        Round {
            layers,
            held: held.collect(),
        }
    };
    (0..count).map(round).collect()
}
