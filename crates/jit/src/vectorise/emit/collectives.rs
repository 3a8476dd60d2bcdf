//! Sums, minima and scans across a tile. Each cell leaves its operand in scratch memory on its way
//! to the barrier, and the code here combines them between two regions.

use super::{KernelEmitter, combine::Combine, counting::count_to, values::kept};
use crate::vir::{Address, Builder, Ty, Value};
use ambidex_core::ir::{self, BinOp, Collective, Op, Reduction, eval::PARTIAL_RESULTS};

/// Every instruction set combines this many lanes at a time, so that they all round alike.
const LANES: u32 = PARTIAL_RESULTS as u32;
/// The most vectors that one turn of a reduction's loop takes.
const MAX_UNROLLED: usize = 16;

/// Runs once all cells have given their operands. A reduction gives its result.
pub fn finish(e: &mut KernelEmitter<'_>, result: ir::Value) -> Option<Value> {
    let Op::Collective(collective, ..) = e.kernel.f.op(result) else {
        unreachable!("it is a collective")
    };
    let operands = CellValues {
        start: kept::collective_operands(&mut e.storage, e.kernel, result),
        len: e.kernel.cells(),
    };
    let element = e.kernel.f.ty(result);
    let Collective::Reduce(reduction) = collective else {
        operands.exclusive_sum(&mut e.b, element);
        return None;
    };
    let combine = match reduction.operation(element) {
        Some(op) => Combine::Binary(op),
        None if reduction == Reduction::FMin => Combine::FMin,
        None => Combine::FMax,
    };
    Some(operands.reduce(&mut e.b, combine, Ty::new(element, LANES)))
}

/// A scalar for each cell.
#[derive(Clone, Copy)]
struct CellValues {
    start: Address,
    len: usize,
}

impl CellValues {
    fn at(self, cell: Value, ty: Ty) -> Address {
        Address {
            index: Some(cell),
            scale: ty.lane_bytes(),
            ..self.start
        }
    }

    fn reduce(self, b: &mut Builder, combine: Combine, ty: Ty) -> Value {
        let vectors = self.len / PARTIAL_RESULTS;
        let whole = vectors * PARTIAL_RESULTS;
        let unrolled = (1..=MAX_UNROLLED)
            .rfind(|&count| vectors.is_multiple_of(count))
            .unwrap_or(1);
        let identity = combine.identity(b, ty);
        let add_vectors = |b: &mut Builder, cell, sums: &[Value]| {
            let mut sums = sums[0];
            for vector in 0..unrolled as u32 {
                let address = self
                    .at(cell, ty)
                    .plus((vector * LANES * ty.lane_bytes()) as i32);
                let next = b.read(address, ty);
                sums = if sums == identity {
                    next
                } else {
                    combine.apply(b, sums, next)
                };
            }
            vec![sums]
        };
        let last = count_to(
            b,
            whole,
            unrolled * PARTIAL_RESULTS,
            &[identity],
            add_vectors,
        );
        let mut sums = last.expect("the loop has an end")[0];

        // The cells that are left fill part of one more vector.
        if whole < self.len {
            let [cell, count] = [whole, self.len - whole].map(|number| b.int(number as u64));
            let exists = b.first_lanes(count, LANES);
            let rest = b.read(self.at(cell, ty), ty);
            let rest = b.select(exists, rest, identity);
            sums = combine.apply(b, sums, rest);
        }
        combine.reduce(b, sums)
    }

    /// Replaces each operand with the sum of those before it.
    fn exclusive_sum(self, b: &mut Builder, element: ir::Type) {
        // Floats are added one by one, since that order is what the sum means.
        let (add, ty) = if element.is_float() {
            (BinOp::FAdd, Ty::scalar(element))
        } else {
            (BinOp::Add, Ty::new(element, LANES))
        };
        let zero = b.constant(Ty::scalar(element), 0);
        count_to(b, self.len, ty.lanes as usize, &[zero], |b, cell, sum| {
            let address = self.at(cell, ty);
            let mut total = b.read(address, ty);
            let mut results = b.splat(sum[0], ty.lanes);
            if ty.is_vector() {
                let scan = Combine::Binary(add).scan(b, total);
                total = scan.total;
                results = b.add(results, scan.before);
            }
            b.write(address, results);
            vec![b.binary(add, sum[0], total)]
        });
    }
}
