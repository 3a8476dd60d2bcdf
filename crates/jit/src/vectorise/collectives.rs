//! Sums, minima and scans across a tile's cells, or across a vector's lanes.

use super::{Array, Vectoriser};
use crate::vir::{Address, Stability, Ty, Value};
use ambidex_core::ir::{
    self, BinOp, Cmp, Collective, Op, Reduction, Stored, eval::PARTIAL_RESULTS,
};

/// Every target combines this many lanes at a time, so that they all round alike.
const LANES: u32 = PARTIAL_RESULTS as u32;
const MAX_UNROLLED: usize = 16;

#[derive(Clone, Copy)]
pub enum Combine {
    Binary(BinOp),
    FMin,
    FMax,
}

impl Vectoriser<'_> {
    pub(super) fn identity(&mut self, combine: Combine, ty: Ty) -> Value {
        match combine {
            Combine::FMin | Combine::FMax => self.b.float(ty, f64::NAN),
            Combine::Binary(op) => self.b.constant(ty, op.identity(ty.element)),
        }
    }

    fn combine(&mut self, combine: Combine, a: Value, b: Value) -> Value {
        let is_better = match combine {
            Combine::Binary(op) => return self.b.binary(op, a, b),
            Combine::FMin => self.b.compare(Cmp::FLt, b, a),
            Combine::FMax => self.b.compare(Cmp::FLt, a, b),
        };
        let (better, is_number) = (
            self.b.select(is_better, b, a),
            self.b.compare(Cmp::FEq, a, a),
        );
        self.b.select(is_number, better, b)
    }

    /// Each lane with the one half the vector on, and so on down.
    fn reduce_lanes(&mut self, combine: Combine, mut vector: Value) -> Value {
        let mut live = self.b.ty(vector).lanes.next_power_of_two();
        let identity = self.identity(combine, self.b.ty(vector));
        while live > 1 {
            live /= 2;
            let (had, lanes) = (self.b.ty(vector).lanes, live.max(self.b.target.lanes()));
            let padding = self.b.constant(
                self.b.ty(vector),
                self.b.program.constant(identity).expect("it is constant"),
            );
            let low = self.b.shuffle(&[vector], 0..lanes);
            let high = self.b.shuffle(
                &[vector, padding],
                (0..lanes).map(|lane| (lane ^ live).min(had)),
            );
            vector = self.combine(combine, low, high);
        }
        self.b.extract(vector, 0)
    }

    /// For integers: each lane's combination of the lanes before it, and that of them all.
    pub(super) fn scan_lanes(&mut self, combine: Combine, vector: Value) -> (Value, Value) {
        let ty = self.b.ty(vector);
        let identity = self.identity(combine, ty);
        let shift = |this: &mut Self, vector, distance| {
            let picks = (0..ty.lanes)
                .map(|lane: u32| lane.checked_sub(distance).unwrap_or(ty.lanes + lane));
            this.b.shuffle(&[vector, identity], picks)
        };
        let mut before = shift(self, vector, 1);
        for step in 0..ty.lanes.next_power_of_two().ilog2() {
            let earlier = shift(self, before, 1 << step);
            before = self.combine(combine, before, earlier);
        }
        (before, self.reduce_lanes(combine, vector))
    }

    /// Where the cells leave their operands. A scan's results replace them.
    pub(super) fn collective_operands(&mut self, result: ir::Value) -> Address {
        match self.f.op(result) {
            Op::Collective(Collective::ExclusiveSum, ..) => self.kept_array(result),
            _ => self.array(Array::Exchange, self.cells().saturating_mul(8)),
        }
    }

    /// Runs once all cells have given their operands. A reduction gives its result.
    pub(super) fn finish_collective(&mut self, result: ir::Value) -> Option<Value> {
        let Op::Collective(collective, ..) = self.f.op(result) else {
            unreachable!("it is a collective")
        };
        let (operands, ty) = (self.collective_operands(result), self.f.ty(result));
        let Collective::Reduce(reduction) = collective else {
            self.exclusive_sum(operands, Ty::new(ty, if ty.is_float() { 1 } else { LANES }));
            return None;
        };
        let float = if reduction == Reduction::FMin {
            Combine::FMin
        } else {
            Combine::FMax
        };
        Some(self.reduce(
            reduction.operation(ty).map_or(float, Combine::Binary),
            operands,
            Ty::new(ty, LANES),
        ))
    }

    fn cells_at(&mut self, operands: Address, cell: Value, ty: Ty) -> (Address, Value) {
        let address = Address {
            index: Some(cell),
            scale: ty.lane_bytes(),
            ..operands
        };
        (
            address,
            self.b.load(
                address,
                Stored::Whole(ty.element),
                ty.lanes,
                None,
                Stability::Mutable,
            ),
        )
    }

    fn reduce(&mut self, combine: Combine, operands: Address, ty: Ty) -> Value {
        let (vectors, rest) = (
            self.cells() / PARTIAL_RESULTS,
            self.cells() % PARTIAL_RESULTS,
        );
        let group = (1..=MAX_UNROLLED)
            .rfind(|&group| vectors.is_multiple_of(group))
            .unwrap_or(1);
        let identity = self.identity(combine, ty);
        let whole = self.count_to(
            vectors * PARTIAL_RESULTS,
            group * PARTIAL_RESULTS,
            &[identity],
            |this, cell, sums| {
                let sums = (0..group as u32).fold(sums[0], |sums, vector| {
                    let (_, next) = this.cells_at(
                        operands.plus((vector * LANES * ty.lane_bytes()) as i32),
                        cell,
                        ty,
                    );
                    if sums == identity {
                        next
                    } else {
                        this.combine(combine, sums, next)
                    }
                });
                vec![sums]
            },
        );
        let mut sums = whole.expect("the loop has an end")[0];
        if rest > 0 {
            let [cell, count] =
                [vectors * PARTIAL_RESULTS, rest].map(|number| self.b.int(number as u64));
            let (exists, (_, last)) = (
                self.first_lanes(count, LANES),
                self.cells_at(operands, cell, ty),
            );
            let last = self.b.select(exists, last, identity);
            sums = self.combine(combine, sums, last);
        }
        self.reduce_lanes(combine, sums)
    }

    /// Floats are added one by one, since that order is what the sum means.
    fn exclusive_sum(&mut self, operands: Address, ty: Ty) {
        let zero = self.b.constant(Ty::scalar(ty.element), 0);
        let add = if ty.element.is_float() {
            BinOp::FAdd
        } else {
            BinOp::Add
        };
        self.count_to(
            self.cells(),
            ty.lanes as usize,
            &[zero],
            |this, cell, sum| {
                let (address, next) = this.cells_at(operands, cell, ty);
                let (mut results, mut total) = (this.b.splat(sum[0], ty.lanes), next);
                if ty.is_vector() {
                    let before;
                    (before, total) = this.scan_lanes(Combine::Binary(add), next);
                    results = this.b.add(results, before);
                }
                this.b
                    .store(address, Stored::Whole(ty.element), results, None);
                vec![this.b.binary(add, sum[0], total)]
            },
        );
    }
}
