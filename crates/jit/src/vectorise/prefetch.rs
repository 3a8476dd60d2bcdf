//! Hints of what later turns will load, where the processor's own prefetcher falls short.

use super::{Vectoriser, affine::Affine, memory::Place};
use crate::vir::{Address, Join, Value};
use ambidex_core::ir::{self, Access, BinOp, Builtin, Cmp, Conversion, Op, Type};
use rustc_hash::FxHashMap;

const LINE_BYTES: i32 = 64;
const PREFETCH_BYTES: i32 = 4096;
/// In one turn.
const MAX_PREFETCHES: usize = 64;
const PREFETCH_ROWS: u64 = 16;
const MIN_PREFETCHED_IMAGE_BYTES: u64 = 4 << 20;
/// The most values that are worked out for a later row.
const MAX_FORESEEN: usize = 96;
/// One lane in this many stands for its neighbours in a gather.
const SAMPLED_LANES: usize = 4;

impl Vectoriser<'_> {
    /// Asks for what the same load will need in a later turn. A turn reads in a burst and then
    /// computes, which leaves the processor's own prefetcher behind.
    pub(super) fn prefetch(&mut self, access: &Access, place: Place, index: Affine) {
        let spacing = Self::spacing(place, index);
        let is_wanted = self.plan.streams && self.f.buffer(access.memory).is_some();
        if !is_wanted
            || self.mask().is_some()
            || !(1..=self.max_spacing() as i64).contains(&spacing)
        {
            return;
        }
        let span = self.turn.lanes as i32 * spacing as i32 * place.stored.bytes() as i32;
        let ahead = if self.b.depth() > self.turn.depth {
            span
        } else {
            span.max(PREFETCH_BYTES)
        };
        let start = self.element(place, index.base);
        for line in (0..span).step_by(LINE_BYTES as usize) {
            let address = Address {
                offset: (start.offset + ahead + line + LINE_BYTES / 2) & -LINE_BYTES,
                ..start
            };
            if !self.turn.prefetched.contains(&address)
                && self.turn.prefetched.len() < MAX_PREFETCHES
            {
                self.turn.prefetched.push(address);
                self.b.prefetch(address);
            }
        }
    }

    /// A gather that crosses an image's rows, as in a rotation, meets a new page every few lanes.
    /// Some rows on, all lanes are taken to have moved as the first has.
    pub(super) fn prefetch_across_rows(&mut self, access: &Access) {
        let is_hot =
            self.mask().is_none() && self.b.depth() == self.turn.depth && !self.b.is_cold();
        if !self.prefetched_rows[access.index]
            || !is_hot
            || self.turn.prefetched_images.contains(&access.memory)
        {
            return;
        }
        let Some(bytes) = self.reach(access) else {
            return;
        };
        self.turn.prefetched_images.push(access.memory);
        let (index, mut done) = (self.vector(access.index), Join::default());
        let is_small = self
            .b
            .compare_const(Cmp::ULt, bytes, MIN_PREFETCHED_IMAGE_BYTES);
        self.b.jump_when(is_small, true, &mut done, &[]);
        if self.b.is_reachable() {
            self.prefetch_later_row(access, index);
        }
        self.b.jump(&mut done, &[]);
        self.b.enter(done);
    }

    fn prefetch_later_row(&mut self, access: &Access, index: Value) -> Option<()> {
        let y = self
            .b
            .binary_const(BinOp::Add, self.turn.place?[1], PREFETCH_ROWS);
        let later = self.foresee(access.index, y, &mut FxHashMap::default())?;
        let mut place = self.place(access);
        let now = self.b.extract(index, 0);
        let step = self.b.sub(later, now);
        let step = self.b.convert(Conversion::SignExtend, step, Type::I64);
        let bytes = self.b.binary_const(BinOp::Mul, step, place.stride.into());
        place.start.base = self.b.add(place.start.base, bytes);
        for lane in (0..self.turn.lanes).step_by(SAMPLED_LANES) {
            let scalar = self.b.extract(index, lane);
            let address = self.element(place, scalar);
            self.b.prefetch(address);
        }
        Some(())
    }

    /// About what the first lane's value will be in row `y`, if that takes little working out.
    fn foresee(
        &mut self,
        value: ir::Value,
        y: Value,
        seen: &mut FxHashMap<ir::Value, Option<Value>>,
    ) -> Option<Value> {
        if seen.contains_key(&value) || seen.len() == MAX_FORESEEN {
            return *seen.get(&value)?;
        }
        seen.insert(value, None);
        let (op, ty) = (self.f.op(value), self.f.ty(value));
        let scalar = match op {
            Op::Builtin(Builtin::Point(1)) => self.b.convert(Conversion::Truncate, y, ty),
            _ if let Some(float) = self.f.float_cast(value) => {
                let float = self.foresee(float, y, seen)?;
                self.b.convert(Conversion::FloatToSigned, float, ty)
            }
            Op::Unary(..)
            | Op::Binary(..)
            | Op::Compare(..)
            | Op::Convert(..)
            | Op::Select(..)
            | Op::Fma(..) => {
                let operands: Option<Vec<_>> = op
                    .operands()
                    .map(|operand| self.foresee(operand, y, seen))
                    .collect();
                self.arithmetic(op, ty, &operands?)
            }
            _ => {
                let plain = self.value(value);
                (!self.b.ty(plain).is_mask()).then(|| self.b.extract(plain, 0))?
            }
        };
        seen.insert(value, Some(scalar));
        Some(scalar)
    }
}
