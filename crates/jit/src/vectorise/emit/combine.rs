//! Sums, minima and scans across the lanes of a vector.

use crate::vir::{Builder, Ty, Value};
use ambidex_core::ir::{BinOp, Cmp};

/// An associative operation.
#[derive(Clone, Copy)]
pub enum Combine {
    Binary(BinOp),
    /// These pass over NaN.
    FMin,
    FMax,
}

/// What [`Combine::scan`] gives.
pub struct LaneScan {
    /// In each lane, the combination of the lanes before it.
    pub before: Value,
    /// That of them all, as a scalar.
    pub total: Value,
}

impl Combine {
    /// The constant that leaves any other value unchanged.
    pub fn identity(self, b: &mut Builder, ty: Ty) -> Value {
        match self {
            Combine::FMin | Combine::FMax => b.float(ty, f64::NAN),
            Combine::Binary(op) => b.constant(ty, op.identity(ty.element)),
        }
    }

    pub fn apply(self, b: &mut Builder, first: Value, second: Value) -> Value {
        let second_wins = match self {
            Combine::Binary(op) => return b.binary(op, first, second),
            Combine::FMin => b.compare(Cmp::FLt, second, first),
            Combine::FMax => b.compare(Cmp::FLt, first, second),
        };
        let winner = b.select(second_wins, second, first);
        let is_number = b.compare(Cmp::FEq, first, first);
        b.select(is_number, winner, second)
    }

    /// Combines each lane with the one half the vector on, and so on down to a scalar.
    pub fn reduce(self, b: &mut Builder, mut vector: Value) -> Value {
        let mut live = b.ty(vector).lanes.next_power_of_two();
        while live > 1 {
            live /= 2;
            let had = b.ty(vector);
            // A vector cannot be shorter than a register. The lanes past `live` then hold anything.
            let lanes = live.max(b.caps.lanes);
            // Three registers are taken for four, of which the last is padding.
            let padding = self.identity(b, had);
            let partners = (0..lanes).map(|lane| (lane ^ live).min(had.lanes));
            let low = b.shuffle(&[vector], 0..lanes);
            let high = b.shuffle(&[vector, padding], partners);
            vector = self.apply(b, low, high);
        }
        b.extract(vector, 0)
    }

    /// For integers, whose order does not matter. Each step doubles the run of lanes that a lane
    /// has taken in (Hillis and Steele).
    pub fn scan(self, b: &mut Builder, vector: Value) -> LaneScan {
        let ty = b.ty(vector);
        let identity = self.identity(b, ty);
        let shift = |b: &mut Builder, vector, distance| {
            let pick = |lane: u32| lane.checked_sub(distance).unwrap_or(ty.lanes + lane);
            b.shuffle(&[vector, identity], (0..ty.lanes).map(pick))
        };
        let mut before = shift(b, vector, 1);
        for step in 0..ty.lanes.next_power_of_two().ilog2() {
            let earlier = shift(b, before, 1 << step);
            before = self.apply(b, before, earlier);
        }
        LaneScan {
            before,
            total: self.reduce(b, vector),
        }
    }
}
