//! The index arithmetic and the loops that share a box of points out among a tile's cells.

use super::{CELLS, layout::Region};
use crate::{
    ir::{BinOp::*, *},
    passes::rewrite::Rewriter,
};
use std::array;

/// An `I32` for each axis.
pub(super) type Triple = [Value; 3];

fn low_half(b: &mut Builder, builtin: Builtin) -> Value {
    let whole = b.builtin(builtin);
    b.convert(Conversion::Truncate, whole, Type::I32)
}

pub(super) fn widen(b: &mut Builder, value: Value) -> Value {
    b.convert(Conversion::ZeroExtend, value, Type::I64)
}

pub(super) fn offset(b: &mut Builder, value: Value, by: i64) -> Value {
    b.binary_const(Add, value, by as u64)
}

/// The first point of this tile's region.
pub(super) fn origin(b: &mut Builder, region: &Region) -> Triple {
    array::from_fn(|axis| {
        let tile = low_half(b, Builtin::Tile(axis as u8));
        let corner = b.binary_const(Mul, tile, region.step[axis] as u64);
        offset(b, corner, region.points[axis].start)
    })
}

pub(super) fn flat(b: &mut Builder, [x, y, z]: Triple, size: [usize; 3]) -> Value {
    let planes = b.binary_const(Mul, z, size[1] as u64);
    let rows = b.binary(Add, planes, y);
    let row_start = b.binary_const(Mul, rows, size[0] as u64);
    b.binary(Add, row_start, x)
}

pub(super) fn is_within(b: &mut Builder, point: Triple, size: [usize; 3]) -> Value {
    let [x, y, z] =
        array::from_fn(|axis| b.compare_const(Cmp::ULt, point[axis], size[axis] as u64));
    let in_plane = b.binary(And, x, y);
    b.binary(And, in_plane, z)
}

pub(super) fn branch(
    r: &mut Rewriter,
    condition: Value,
    then: impl FnOnce(&mut Rewriter),
    otherwise: impl FnOnce(&mut Rewriter),
) {
    let label = r.b.label(&[]);
    r.b.open();
    then(r);
    let then = r.b.close(Jump::To(label, Values::new()));
    r.b.open();
    otherwise(r);
    let otherwise = r.b.close(Jump::To(label, Values::new()));
    r.b.push(Stmt::If {
        condition,
        label,
        then,
        otherwise,
    });
}

/// Visits the top of each column of `rows` points in a box. Neighbouring cells take neighbouring
/// columns. Where the rows do not come out even, the last columns overlap the ones above.
pub(super) fn sweep(
    r: &mut Rewriter,
    [width, height, depth]: [usize; 3],
    rows: usize,
    visit: impl FnOnce(&mut Rewriter, Triple),
) {
    let blocks = height.div_ceil(rows) as u64;
    let items = width as u64 * blocks * depth as u64;
    for_turns(r, items.div_ceil(CELLS as u64), |r, turn| {
        let cell = low_half(&mut r.b, Builtin::CellIndex);
        let earlier = r.b.binary_const(Mul, turn, CELLS as u64);
        let item = r.b.binary(Add, earlier, cell);
        let has_work = match items % CELLS as u64 {
            0 => r.b.constant(Type::Bool, 1),
            _ => r.b.compare_const(Cmp::ULt, item, items),
        };
        let work = |r: &mut Rewriter| {
            let b = &mut r.b;
            let x = b.binary_const(URem, item, width as u64);
            let mut block = b.binary_const(UDiv, item, width as u64);
            let mut z = b.constant(Type::I32, 0);
            if depth > 1 {
                z = b.binary_const(UDiv, block, blocks);
                block = b.binary_const(URem, block, blocks);
            }
            let y = b.binary_const(Mul, block, rows as u64);
            let y = b.binary_const(UMin, y, (height - rows) as u64);
            visit(r, [x, y, z]);
        };
        branch(r, has_work, work, |_| {});
    });
}

fn for_turns(r: &mut Rewriter, turns: u64, visit: impl FnOnce(&mut Rewriter, Value)) {
    let zero = r.b.constant(Type::I32, 0);
    if turns == 1 {
        return visit(r, zero);
    }
    let head = r.b.label(&[Type::I32]);
    let exit = r.b.label(&[]);
    let turn = r.b.function.params(head)[0];
    r.b.open();
    let more = r.b.compare_const(Cmp::ULt, turn, turns);
    let is_done = r.b.not(more);
    r.b.jump_if(is_done, Jump::To(exit, Values::new()));
    visit(r, turn);
    let next = offset(&mut r.b, turn, 1);
    let body = r.b.close(Jump::To(head, Values::from_slice(&[next])));
    r.b.push(Stmt::Loop {
        head,
        init: Values::from_slice(&[zero]),
        exit,
        body,
    });
}
