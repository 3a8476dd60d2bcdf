//! Which bytes of each buffer a range of a launch's layers touches. A layer is all the points with one
//! value of the slowest coordinate, such as a row of an image.

use super::{
    Facts,
    lines::{LineFinder, Lines, hull},
};
use crate::ir::*;
use rustc_hash::FxHashMap;
use std::{ops::Range, ptr};

/// The bytes of a buffer that a launch's layers may touch. Later layers never touch earlier bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Footprint(Lines);

impl Footprint {
    /// `layers` is not empty. The range may reach past the buffer's end.
    pub fn bytes(&self, layers: Range<usize>) -> Range<usize> {
        let bytes = self.0.across(layers.start as i64..layers.end as i64);
        bytes.start.max(0) as usize..bytes.end.max(0) as usize
    }
}

/// What a launch touches, until a point faults.
#[derive(Debug)]
pub struct Footprints {
    /// For each buffer, unless nothing of it is touched.
    pub buffers: Vec<Option<Footprint>>,
    pub may_fault: bool,
}

/// `input` is as for [`Facts::new`], with the numbers of one launch. `coordinate` is the builtin that
/// rises with the layers, by `per_layer` in each.
pub(crate) fn footprints(
    function: &Function,
    input: &dyn Fn(Op) -> (u64, u64),
    coordinate: Builtin,
    per_layer: usize,
) -> Footprints {
    let mut finder = LineFinder::new(function, coordinate, input);
    // A loop is walked several times, and the last is the one that holds.
    let mut accesses = FxHashMap::default();
    let facts = Facts::watching(function, input, &mut |stmt, ranges| {
        if let &Stmt::Let(value) = stmt {
            finder.see(value);
        }
        if let Some(access) = stmt.access(function)
            && let MemoryKind::Buffer(buffer) = function.memories[access.memory].kind
        {
            let start = finder.find(access.index, ranges);
            let field = Lines::level([access.offset.into(), (access.end() - 1).into()]);
            let bytes = start.times(access.stride.into()).plus(field);
            let part = (bytes, finder.coordinates(ranges));
            accesses.insert(ptr::from_ref(stmt), (buffer, part));
        }
    });
    let mut parts = vec![Vec::new(); function.buffers.len()];
    for (buffer, part) in accesses.into_values() {
        parts[buffer as usize].push(part);
    }
    // From lines over the coordinate to lines over the layers.
    let in_layers = |lines: Lines| {
        let within_layer = Lines::level([0.0, (per_layer - 1) as f64]).times(lines.slope);
        Footprint(Lines {
            slope: lines.slope * per_layer as f64,
            ..lines.plus(within_layer)
        })
    };
    Footprints {
        buffers: parts.iter().map(|it| hull(it).map(in_layers)).collect(),
        may_fault: facts.may_fault(function),
    }
}
