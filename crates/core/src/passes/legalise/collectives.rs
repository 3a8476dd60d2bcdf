//! Collectives as tile memory and barriers, adding in the order of [`eval::reduce`].

use crate::ir::*;
use std::collections::BTreeMap;

/// For each type, a place for each cell and then one for the result.
pub struct Exchange {
    cells: u64,
    memories: BTreeMap<Type, Memory>,
}

impl Exchange {
    pub fn new(tile: [usize; 3]) -> Self {
        Self {
            cells: tile.iter().product::<usize>() as u64,
            memories: BTreeMap::new(),
        }
    }

    pub fn memories(self) -> Vec<Memory> {
        self.memories.into_values().collect()
    }

    pub fn expand(
        &mut self,
        b: &mut Builder,
        collective: Collective,
        value: Value,
        site: Site,
    ) -> Value {
        let ty = b.function.ty(value);
        let cells = self.cells;
        let stride = ty.bits() / 8;
        let memory = *self.memories.entry(ty).or_insert_with(|| {
            // A tile too large for this count is refused by every device.
            let kind = MemoryKind::Tile {
                element_size: stride,
                len: u32::try_from(cells + 1).unwrap_or(u32::MAX),
            };
            b.function.memories.push(MemoryData {
                name: "collective".into(),
                kind,
            })
        });
        let at = |index| Access {
            memory,
            index,
            stride,
            offset: 0,
            ty: Stored::Whole(ty),
            site: Some(site),
        };
        let cell = b.emit(Type::I32, Op::Builtin(Builtin::CellIndex));
        b.push(Stmt::Store(at(cell), value));
        b.push(Stmt::Barrier(site));
        let Collective::Reduce(reduction) = collective else {
            in_first_cells(b, cell, 1, |b| {
                let first = b.constant(Type::I32, 0);
                let zero = b.constant(ty, 0);
                fold_cells(b, first, 1, cells, zero, |b, sum, index| {
                    let next = b.load(at(index));
                    b.push(Stmt::Store(at(index), sum));
                    combine(b, Reduction::Sum, sum, next)
                });
            });
            b.push(Stmt::Barrier(site));
            return b.load(at(cell));
        };
        let width = eval::PARTIAL_RESULTS as u64;
        if cells > width {
            in_first_cells(b, cell, width, |b| {
                let first = b.load(at(cell));
                let second = b.binary_const(BinOp::Add, cell, width);
                let partial = fold_cells(b, second, width, cells, first, |b, partial, index| {
                    let next = b.load(at(index));
                    combine(b, reduction, partial, next)
                });
                b.push(Stmt::Store(at(cell), partial));
            });
            b.push(Stmt::Barrier(site));
        }
        let result = at(b.constant(Type::I32, cells));
        in_first_cells(b, cell, 1, |b| {
            let load = |index| {
                let index = b.constant(Type::I32, index);
                b.load(at(index))
            };
            let mut partials: Vec<_> = (0..cells.min(width)).map(load).collect();
            let total = eval::fold_tree(&mut partials, |x, y| combine(b, reduction, x, y));
            b.push(Stmt::Store(result, total));
        });
        b.push(Stmt::Barrier(site));
        b.load(result)
    }
}

fn in_first_cells(b: &mut Builder, cell: Value, count: u64, build: impl FnOnce(&mut Builder)) {
    let is_among_them = b.compare_const(Cmp::ULt, cell, count);
    b.when(is_among_them, build);
}

/// A loop that folds the indices `first`, `first + step` and so on, below `end`.
fn fold_cells(
    b: &mut Builder,
    first: Value,
    step: u64,
    end: u64,
    init: Value,
    fold: impl FnOnce(&mut Builder, Value, Value) -> Value,
) -> Value {
    let head = b.label_like(&[first, init]);
    let exit = b.label_like(&[init]);
    let &[index, folded] = b.function.params(head) else {
        unreachable!()
    };
    b.open();
    let more = b.compare_const(Cmp::ULt, index, end);
    let done = b.not(more);
    b.jump_if(done, Jump::To(exit, Values::from_slice(&[folded])));
    let next = [
        b.binary_const(BinOp::Add, index, step),
        fold(b, folded, index),
    ];
    let body = b.close(Jump::To(head, next.into()));
    b.push(Stmt::Loop {
        head,
        init: [first, init].into(),
        exit,
        body,
    });
    b.function.params(exit)[0]
}

/// The same as [`eval::combine`].
fn combine(b: &mut Builder, reduction: Reduction, x: Value, y: Value) -> Value {
    if let Some(op) = reduction.operation(b.function.ty(x)) {
        return b.binary(op, x, y);
    }
    let (lesser, greater) = if reduction == Reduction::FMin {
        (y, x)
    } else {
        (x, y)
    };
    let is_number = b.compare(Cmp::FEq, x, x);
    let is_better = b.compare(Cmp::FLt, lesser, greater);
    let better = b.select(is_better, y, x);
    b.select(is_number, better, y)
}
