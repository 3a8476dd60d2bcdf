//! Loads of neighbouring scalars, which one *window* of 16 bytes for each lane could serve: the
//! fields of a struct, a pixel and the next, or several turns of a loop in which each lane walks
//! along a row of its own. The plan decides whether windows pay.

use super::liveness::Liveness;
use crate::vir::QUAD_BYTES;
use ambidex_core::{
    analysis::Uniformity,
    ir::{
        Access, BinOp, Body, Conversion, Function, Label, Memory, MemoryKind, Op, Stmt, Value, eval,
    },
};
use rustc_hash::FxHashMap;

/// Indices that are further apart than this are not looked at together.
const MAX_DISTANCE: u64 = 1 << 16;
/// How many operations back an index is searched for a loop's counter.
const MAX_INDEX_DEPTH: u32 = 4;

#[derive(Default)]
pub struct Windows {
    /// By the first load of each.
    pub groups: FxHashMap<Value, WindowGroup>,
    /// Loads whose index is a loop's counter plus something fixed, with that counter.
    pub walks: FxHashMap<Value, Value>,
    /// The same, by the loop's head.
    pub walks_of_loops: FxHashMap<Label, Vec<RowWalk>>,
}

/// Loads in one body that lie within one window.
pub struct WindowGroup {
    /// The window's index, less that of the first load.
    pub shift: i64,
    /// Where the window starts in its element.
    pub offset: u32,
    /// In the order of their statements.
    pub members: Vec<WindowMember>,
}

pub struct WindowMember {
    pub load: Value,
    /// Which of the window's four words it takes.
    pub word: usize,
}

pub struct RowWalk {
    pub load: Value,
    /// The counter's place among the loop's variables.
    pub slot: usize,
}

/// A load of a word. The order of the fields sorts neighbours together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    anchor: Anchor,
    /// In bytes from the anchor.
    position: i64,
    /// The index, less the anchor's.
    distance: i64,
    offset: u32,
    load: Value,
}

/// What loads have in common if the distance between them is known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Anchor {
    memory: Memory,
    /// How many statements before it may have changed the memory.
    version: usize,
    index: Value,
    stride: u32,
}

/// The statement as a load with a varying index. A window may overrun what the kernel asks for, so
/// the size of the memory must be at hand.
fn varying_load(f: &Function, uniformity: &Uniformity, stmt: &Stmt) -> Option<(Value, Access)> {
    let &Stmt::Let(value) = stmt else { return None };
    let Op::Load(access) = f.op(value) else {
        return None;
    };
    let has_size = matches!(
        f.memories[access.memory].kind,
        MemoryKind::Buffer(_) | MemoryKind::Table(_)
    );
    (has_size && uniformity.varies(access.index) && access.ty.bytes() <= 4)
        .then_some((value, access))
}

impl Windows {
    pub fn new(f: &Function, uniformity: &Uniformity, liveness: &Liveness) -> Self {
        let mut windows = Self::default();
        windows.find_groups(f, uniformity, liveness, &f.body);
        f.body.walk(&mut |stmt| {
            // Walks come first, since they share one window among more loads.
            if let Stmt::Loop { head, body, .. } = stmt {
                windows.find_walks(f, uniformity, liveness, *head, body);
            }
            for body in stmt.bodies() {
                windows.find_groups(f, uniformity, liveness, body);
            }
        });
        windows
    }

    fn find_groups(
        &mut self,
        f: &Function,
        uniformity: &Uniformity,
        liveness: &Liveness,
        body: &Body,
    ) {
        let mut candidates = self.candidates(f, uniformity, body);
        candidates.sort();
        // Each window starts at the lowest load that is left, and takes all that it reaches.
        let mut rest = &mut candidates[..];
        while let Some(&lowest) = rest.first() {
            let end = lowest.position + i64::from(QUAD_BYTES);
            let len = rest.partition_point(|it| it.anchor == lowest.anchor && it.position < end);
            let group = rest.split_off_mut(..len).expect("that many are left");
            if group.len() < 2 {
                continue;
            }
            // The one that runs first loads for them all.
            group.sort_by_key(|it| liveness.ranges[it.load].start);
            let members = group.iter().map(|it| WindowMember {
                load: it.load,
                word: (it.position - lowest.position) as usize / 4,
            });
            let found = WindowGroup {
                shift: lowest.distance - group[0].distance,
                offset: lowest.offset,
                members: members.collect(),
            };
            self.groups.insert(group[0].load, found);
        }
    }

    fn candidates(&self, f: &Function, uniformity: &Uniformity, body: &Body) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        let mut effects = 0;
        for stmt in &body.stmts {
            let is_harmless = match *stmt {
                Stmt::Let(value) => !f.op(value).has_effect(),
                _ => matches!(stmt, Stmt::Check { .. }),
            };
            if !is_harmless {
                effects += 1;
            }
            let Some((load, access)) = varying_load(f, uniformity, stmt) else {
                continue;
            };
            let (index, distance) = f.as_offset(access.index);
            let distance = eval::signed(f.ty(index), distance);
            if access.ty.bytes() != 4
                || distance.unsigned_abs() >= MAX_DISTANCE
                || self.walks.contains_key(&load)
            {
                continue;
            }
            candidates.push(Candidate {
                anchor: Anchor {
                    memory: access.memory,
                    version: if f.is_read_only(access.memory) {
                        0
                    } else {
                        effects
                    },
                    index,
                    stride: access.stride,
                },
                position: distance * i64::from(access.stride) + i64::from(access.offset),
                distance,
                offset: access.offset,
                load,
            });
        }
        candidates
    }

    /// Only the loop's own statements count, since the lanes that are on at one of those only ever
    /// get fewer. So a window that an earlier turn loaded has every lane that a later one needs.
    fn find_walks(
        &mut self,
        f: &Function,
        uniformity: &Uniformity,
        liveness: &Liveness,
        head: Label,
        body: &Body,
    ) {
        // At a barrier, the next gang would take the windows' room.
        if body.end.target() != Some(head) || body.any(&mut |stmt| stmt.waits(f)) {
            return;
        }
        let variables = f.params(head).iter().zip(body.end.args()).enumerate();
        for (slot, (&counter, &next)) in variables {
            if uniformity.varies(counter) || f.as_offset(next) != (counter, 1) {
                continue;
            }
            let is_fixed = |value| liveness.ranges[value].start < liveness.ranges[counter].start;
            for stmt in &body.stmts {
                if let Some((load, access)) = varying_load(f, uniformity, stmt)
                    && f.is_read_only(access.memory)
                    && access.stride == access.ty.bytes()
                    && follows(f, access.index, counter, &is_fixed, MAX_INDEX_DEPTH)
                {
                    self.walks.insert(load, counter);
                    self.walks_of_loops
                        .entry(head)
                        .or_default()
                        .push(RowWalk { load, slot });
                }
            }
        }
    }
}

/// Whether `index` is `counter` plus something fixed.
fn follows(
    f: &Function,
    index: Value,
    counter: Value,
    is_fixed: &dyn Fn(Value) -> bool,
    depth: u32,
) -> bool {
    let inner = |operand| depth > 0 && follows(f, operand, counter, is_fixed, depth - 1);
    match f.op(index) {
        Op::Binary(BinOp::Add, a, b) if is_fixed(a) => inner(b),
        Op::Binary(BinOp::Add | BinOp::Sub, a, b) => is_fixed(b) && inner(a),
        Op::Convert(Conversion::Truncate, a) => inner(a),
        _ => index == counter,
    }
}
