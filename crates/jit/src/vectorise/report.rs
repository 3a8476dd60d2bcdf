//! Checks and prints, which leave records for the caller to turn into text.

use super::{Vectoriser, affine::Affine};
use crate::{
    frame::{FaultExit, PRINT_HEADER, SlotShape, param, scratch},
    vir::{Address, Join, Op, Value},
};
use ambidex_core::{
    MAX_PRINTS,
    ir::{self, BinOp, Cmp, Conversion, Site, Stored, Type},
};
use cranelift_entity::EntityRef;

impl Vectoriser<'_> {
    pub(super) fn check(&mut self, ok: ir::Value, site: Site, values: &[ir::Value]) {
        let mut passed = Join::default();
        if let Some(surely) = self.surely(ok, true) {
            let mut doubtful = Join::cold();
            self.b.jump_unless_all(surely, &mut doubtful, &[]);
            self.b.jump(&mut passed, &[]);
            self.b.enter(doubtful);
        }
        if self.b.is_reachable() {
            let ok = self.vector(ok);
            let failing = |this: &mut Self| {
                let failing = this.b.not(ok);
                this.b.and(this.turn.flow.mask(), failing)
            };
            // Without a mask, the lanes that fail are worked out only once some have.
            let (test, fails_if) = if self.mask().is_none() {
                (self.b.all(ok), false)
            } else {
                let failing = failing(self);
                (self.b.any(failing), true)
            };
            let mut failed = Join::cold();
            self.b.jump_when(test, fails_if, &mut failed, &[]);
            self.b.jump(&mut passed, &[]);
            if self.b.enter(failed).is_some() {
                let failing = failing(self);
                self.fault(failing, site, values);
            }
        }
        self.b.enter(passed);
    }

    /// The first lane's item and cell.
    fn whereabouts(&mut self) -> [Value; 2] {
        match self.region.tile {
            Some(tile) => [tile.number, self.turn.index],
            None => [self.turn.index, self.b.int(0)],
        }
    }

    fn fault(&mut self, failing: Value, site: Site, values: &[ir::Value]) {
        let ([item, cell], lanes) = (self.whereabouts(), self.b.bits(failing));
        for (offset, word) in [
            (scratch::ITEM, item),
            (scratch::CELL, cell),
            (scratch::LANES, lanes),
        ] {
            self.b.store(
                self.scratch_at(offset),
                Stored::Whole(Type::I64),
                word,
                None,
            );
        }
        let values: Vec<Value> = values.iter().map(|&value| self.value(value)).collect();
        let mut shapes = Vec::new();
        for (slot, value) in values.into_iter().enumerate() {
            // A slot is read as unsigned, so hot code need not keep a widened copy for it.
            let value = self.b.unextended(value).unwrap_or(value);
            let value = self.b.storable(value);
            let ty = self.b.ty(value);
            self.b
                .store(self.slot(slot), Stored::Whole(ty.element), value, None);
            shapes.push(SlotShape {
                bytes: ty.lane_bytes() as usize,
                per_lane: ty.is_vector(),
            });
        }
        self.faults.push(FaultExit {
            site,
            values: shapes,
        });
        self.b.ret(self.faults.len() as u32);
    }

    pub(super) fn print(&mut self, site: Site, values: &[ir::Value]) {
        self.turn.had_effect = true;
        let [item, cell] = self.whereabouts();
        let own = Affine {
            base: self.turn.index,
            step: 1,
            valid: self.b.bool(true),
        };
        let own = self.spread(own);
        let site = self.b.int(site.index() as u64);
        let mut words = if self.f.cooperative {
            vec![site, item, own]
        } else {
            vec![site, own, cell]
        };
        for &value in values {
            let value = self.value(value);
            words.push(self.b.storable(value));
        }
        let log = self.param(param::LOG);
        let record_bytes = 8 * (PRINT_HEADER + self.print_values) as u64;
        self.loop_over_lanes(
            self.turn.flow.mask(),
            &words,
            None,
            |this: &mut Self, words: &[Value]| {
                let one = this.b.int(1);
                let number = this
                    .b
                    .effect(this.b.ty(one), Op::FetchAdd(Address::new(log, 0), one));
                let (fits, mut done) = (
                    this.b.compare_const(Cmp::ULt, number, MAX_PRINTS as u64),
                    Join::default(),
                );
                this.b.jump_when(fits, false, &mut done, &[]);
                let record = this.b.binary_const(BinOp::Mul, number, record_bytes);
                let record = this.b.add(log, record);
                for (position, &word) in (1..).zip(words) {
                    let bits = this.b.convert(
                        Conversion::Bitcast,
                        word,
                        this.b.ty(word).integer().element,
                    );
                    let bits = this.b.convert(Conversion::ZeroExtend, bits, Type::I64);
                    this.b.store(
                        Address::new(record, 8 * position),
                        Stored::Whole(Type::I64),
                        bits,
                        None,
                    );
                }
                this.b.jump(&mut done, &[]);
                this.b.enter(done);
                None
            },
        );
    }
}
