//! One launch as staging needs it: with no loop or check, and with its outputs as plain values.

use super::{SHORT_AXIS, cost};
use crate::{
    analysis::{Facts, Neighbour, decisions, neighbours},
    ir::*,
    passes::{self, rewrite::replace},
};
use std::{array, ops::Range};

/// How far from the edges a border is looked for. One that is wider stays in the interior's code.
const MARGINS: [usize; 6] = [0, 1, 2, 4, 8, 16];
/// A larger kernel is not waiting for memory.
const MAX_STATEMENTS: usize = 4000;

/// A launch that cannot fault, and each of whose points sets all of its own elements.
pub struct Stencil {
    pub(super) size: [usize; 3],
    /// Of each buffer.
    pub(super) bytes: Vec<usize>,
    /// For any point.
    pub(super) general: Version,
    /// For the points in `interior`, which meet no border.
    pub(super) inner: Version,
    pub(super) interior: [Range<usize>; 3],
}

/// The code for some of a stencil's points. Its only builtins are the point's coordinates.
pub(super) struct Version {
    /// Its stores have been taken out, so no pass may run on it.
    pub function: Function,
    pub neighbours: Vec<Neighbour>,
    /// For each buffer, the fields that make up its element, in order. None, if it is not written.
    pub outputs: Vec<Vec<Field>>,
    pub columns: cost::Columns,
}

pub(super) struct Field {
    pub offset: u32,
    pub ty: Stored,
    pub value: Value,
}

impl Stencil {
    /// `function` has the launch's sizes, lengths and steering arguments as constants.
    pub(crate) fn new(function: Function, size: [usize; 3], bytes: Vec<usize>) -> Option<Self> {
        // Indices and coordinates are worked out in 32 bits.
        let points = size.iter().product();
        let is_small = bytes.iter().chain([&points]).all(|&it| it < 1 << 31);
        let is_unfit = |stmt: &Stmt| {
            matches!(stmt, Stmt::Loop { .. }) || stmt.op(&function).is_some_and(Op::has_effect)
        };
        if !is_small || function.any(is_unfit) || function.body.size() > MAX_STATEMENTS {
            return None;
        }
        let everywhere = size.map(|side| 0..side);
        let mut function = passes::decide(by_coordinates(function, size)?, &within(&everywhere));
        if Facts::new(&function, &within(&everywhere)).may_fault(&function) {
            return None;
        }
        let is_needed = |stmt: &Stmt| !matches!(stmt, Stmt::Check { .. });
        function.body.edit(&mut |body| body.stmts.retain(is_needed));

        let interior = interior(&function, size);
        let general = Version::new(&function, &everywhere)?;
        let inner = Version::new(&function, &interior)?;
        // An arm that stores what is there already may be all that one version has left.
        let places = |version: &Version| -> Vec<Vec<_>> {
            let places = |fields: &Vec<Field>| fields.iter().map(|it| (it.offset, it.ty)).collect();
            version.outputs.iter().map(places).collect()
        };
        (places(&general) == places(&inner)).then_some(Self {
            size,
            bytes,
            general,
            inner,
            interior,
        })
    }

    pub(super) fn params(&self) -> &[BufferParam] {
        &self.general.function.buffers
    }

    pub(super) fn fields(&self, buffer: usize) -> &[Field] {
        &self.general.outputs[buffer]
    }

    pub(super) fn neighbours(&self) -> impl Iterator<Item = &Neighbour> {
        self.general.neighbours.iter().chain(&self.inner.neighbours)
    }
}

/// The bounds of a function's inputs, for a box of points.
fn within(points: &[Range<usize>; 3]) -> impl Fn(Op) -> (u64, u64) {
    |op| match op {
        Op::Builtin(Builtin::Point(axis)) => {
            let range = &points[usize::from(axis)];
            (range.start as u64, range.end as u64 - 1)
        }
        Op::Load(access) => (0, access.ty.mask()),
        _ => (0, u64::MAX),
    }
}

/// Spells each index by the point's coordinates. A store's own place is then no longer plain to see,
/// so each gets the index 0 and its offset in the element.
fn by_coordinates(mut function: Function, size: [usize; 3]) -> Option<Function> {
    let zero = function.values.push(ValueData {
        ty: Type::I64,
        op: Op::Const(0),
    });
    let mut body = function.take_body();
    for stmt in &mut body.stmts {
        if let Stmt::Store(access, _) = stmt
            && function.buffer(access.memory).is_some()
        {
            access.offset = passes::own_offset(&function, access)?;
            access.index = zero;
        }
    }
    // A store that only some points make, or a load that follows one, is not a plain value.
    let is_store = |stmt: &Stmt| match stmt {
        Stmt::Store(access, _) => function.buffer(access.memory).is_some(),
        _ => false,
    };
    let mut has_stored = false;
    for stmt in &body.stmts {
        let loads_own = |stmt: &Stmt| match stmt.op(&function) {
            Some(Op::Load(access)) => function.buffer(access.memory).is_some_and(|it| it.writable),
            _ => false,
        };
        let is_late = |stmt: &Stmt| has_stored && loads_own(stmt);
        let is_unfit = |body: &Body| {
            body.jumps_to(function.exit) || body.any(&mut |stmt| is_store(stmt) || is_late(stmt))
        };
        if stmt.bodies().any(is_unfit) || is_late(stmt) {
            return None;
        }
        has_stored |= is_store(stmt);
    }
    function.body = body;
    Some(replace(function, |b, _, op| {
        matches!(op, Op::Builtin(Builtin::Index | Builtin::Slot)).then(|| {
            let [x, y, z] = [0, 1, 2].map(|axis| b.builtin(Builtin::Point(axis)));
            let planes = b.binary_const(BinOp::Mul, z, size[1] as u64);
            let rows = b.binary(BinOp::Add, planes, y);
            let row_start = b.binary_const(BinOp::Mul, rows, size[0] as u64);
            b.binary(BinOp::Add, row_start, x)
        })
    }))
}

/// The largest box of points in which as much is decided as in the middle of the grid.
fn interior(function: &Function, size: [usize; 3]) -> [Range<usize>; 3] {
    let inside =
        |margins: [usize; 3]| array::from_fn(|axis| margins[axis]..size[axis] - margins[axis]);
    let decided = |margins| decisions(function, &within(&inside(margins))).len();
    let margins_for = |side: usize| {
        let fits = move |margin: &usize| *margin == 0 || (side > SHORT_AXIS && 4 * margin < side);
        MARGINS.into_iter().filter(fits)
    };
    let mut margins = size.map(|side| margins_for(side).max().unwrap_or(0));
    let most = decided(margins);
    for axis in 0..3 {
        for margin in margins_for(size[axis]) {
            margins[axis] = margin;
            if decided(margins) == most {
                break;
            }
        }
    }
    inside(margins)
}

impl Version {
    fn new(function: &Function, points: &[Range<usize>; 3]) -> Option<Self> {
        let input = within(points);
        let mut function = passes::decide(function.clone(), &input);
        let mut outputs: Vec<Vec<Field>> = function.buffers.iter().map(|_| Vec::new()).collect();
        let mut body = function.take_body();
        body.stmts.retain(|stmt| {
            let &Stmt::Store(
                Access {
                    memory, offset, ty, ..
                },
                value,
            ) = stmt
            else {
                return true;
            };
            let MemoryKind::Buffer(buffer) = function.memories[memory].kind else {
                return true;
            };
            outputs[buffer as usize].push(Field { offset, ty, value });
            false
        });
        // Simplifying may have moved stores or exits into branches.
        let mut is_whole = body.end.target() == Some(function.exit)
            && !body
                .stmts
                .iter()
                .flat_map(Stmt::bodies)
                .any(|it| it.jumps_to(function.exit));
        function.body = body;
        function.walk_accesses(|access, writes| {
            is_whole &= !writes || function.buffer(access.memory).is_none();
        });
        for (fields, param) in outputs.iter_mut().zip(&function.buffers) {
            fields.sort_by_key(|field| field.offset);
            let next = |end, field: &Field| (field.offset == end).then(|| end + field.ty.bytes());
            let covered = fields.iter().try_fold(0, next);
            is_whole &= !param.writable || covered == Some(param.element_size);
        }
        let neighbours = neighbours(&function, &input);
        let stores = outputs.iter().flatten().count();
        is_whole.then(|| Self {
            columns: cost::columns(&function, &neighbours, stores),
            function,
            neighbours,
            outputs,
        })
    }
}
