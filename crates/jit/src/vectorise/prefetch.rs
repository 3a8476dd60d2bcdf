//! Hints of what later turns will load, where the processor's own prefetcher falls short.

use super::{Vectoriser, affine::Affine, memory::Place};
use crate::vir::{Address, Cache};
use ambidex_core::ir::{Access, BinOp, Conversion, Type};

const LINE_BYTES: i32 = 64;
const PREFETCH_BYTES: i32 = 4096;
/// In one turn.
const MAX_PREFETCHES: usize = 64;
const MAX_PREFETCHED_GATHERS: usize = 4;
/// One lane in this many stands for its neighbours in a gather.
const SAMPLED_LANES: usize = 2;

impl Vectoriser<'_> {
    /// Asks for what the same load will need in a later turn. A turn reads in a burst and then computes,
    /// which leaves the processor's own prefetcher behind.
    pub(super) fn prefetch(&mut self, access: &Access, place: Place, index: Affine) {
        let spacing = Self::spacing(place, index);
        let is_wanted = self.plan.streams && self.f.buffer(access.memory).is_some();
        if !is_wanted || self.mask().is_some() || !(1..=self.max_spacing() as i64).contains(&spacing) {
            return;
        }
        let span = self.turn.lanes as i32 * spacing as i32 * place.stored.bytes() as i32;
        let ahead = if self.b.depth() > self.turn.depth { span } else { span.max(PREFETCH_BYTES) };
        let start = self.element(place, index.base);
        for line in (0..span).step_by(LINE_BYTES as usize) {
            let address = Address { offset: (start.offset + ahead + line + LINE_BYTES / 2) & -LINE_BYTES, ..start };
            if !self.turn.prefetched.contains(&address) && self.turn.prefetched.len() < MAX_PREFETCHES {
                self.turn.prefetched.push(address);
                self.b.prefetch(address, Cache::Second);
            }
        }
    }

    /// A gather that crosses an image's rows, as in a rotation, meets a new page every few lanes. The next turn
    /// is taken to go on in the same direction.
    pub(super) fn prefetch_across_rows(&mut self, access: &Access) {
        let (line, _) = self.f.as_offset(access.index);
        let is_wanted = self.prefetched_rows[access.index] && self.f.buffer(access.memory).is_some();
        let is_hot = self.mask().is_none() && self.b.depth() == self.turn.depth && !self.b.is_cold();
        let done = &self.turn.prefetched_gathers;
        if !is_wanted || !is_hot || done.contains(&line) || done.len() == MAX_PREFETCHED_GATHERS {
            return;
        }
        self.turn.prefetched_gathers.push(line);
        let (mut place, index) = (self.place(access), self.vector(access.index));
        let [first, last] = [0, self.turn.lanes - 1].map(|lane| self.b.extract(index, lane));
        let step = self.b.sub(last, first);
        let step = self.b.convert(Conversion::SignExtend, step, Type::I64);
        let bytes = self.b.binary_const(BinOp::Mul, step, place.stride.into());
        place.start.base = self.b.add(place.start.base, bytes);
        for lane in (0..self.turn.lanes).step_by(SAMPLED_LANES) {
            let scalar = self.b.extract(index, lane);
            let address = self.element(place, scalar);
            self.b.prefetch(address, Cache::First);
        }
    }
}
