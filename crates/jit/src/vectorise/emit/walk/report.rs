//! Checks and prints, which leave records for the caller to turn into text.

use super::Exits;
use crate::{
    frame::{FaultExit, PRINT_HEADER, SlotShape, param, scratch},
    vectorise::emit::{
        gang::{Gang, affine::Affine, lanes},
        values::Values,
    },
    vir::{Address, Builder, Join, Op, Value},
};
use ambidex_core::{
    MAX_PRINTS,
    ir::{self, BinOp, Cmp, Conversion, Site, Type},
};
use cranelift_entity::EntityRef;

pub fn check(
    gang: &mut Gang<'_>,
    values: &mut Values,
    exits: &mut Exits,
    ok: ir::Value,
    site: Site,
    shown: &[ir::Value],
) {
    let mut passed = Join::default();
    // A scalar test may fail when no lane that is on does, so it only guards the true one.
    if let Some(surely) = values.surely(gang, ok, true) {
        let mut doubtful = Join::cold();
        gang.b.jump_unless_all(surely, &mut doubtful, &[]);
        gang.b.jump(&mut passed, &[]);
        gang.b.enter(doubtful);
    }
    if gang.b.is_reachable() {
        let ok = values.vector(gang, ok);
        let failing = |gang: &mut Gang<'_>| {
            let failing = gang.b.not(ok);
            gang.b.and(gang.mask(), failing)
        };
        let mut failed = Join::cold();
        if gang.partial_mask().is_none() {
            // Without a mask, the lanes that fail are worked out only once some have.
            let all_pass = gang.b.all(ok);
            gang.b.jump_when(all_pass, false, &mut failed, &[]);
        } else {
            let failing = failing(gang);
            let any_fails = gang.b.any(failing);
            gang.b.jump_when(any_fails, true, &mut failed, &[]);
        }
        gang.b.jump(&mut passed, &[]);
        if gang.b.enter(failed).is_some() {
            let failing = failing(gang);
            let shapes = record_fault(gang, values, failing, shown);
            exits.faults.push(FaultExit {
                site,
                values: shapes,
            });
            gang.b.ret(exits.faults.len() as u32);
        }
    }
    gang.b.enter(passed);
}

/// The item and the cell of a point, from its `Index` or its `CellIndex`.
fn whereabouts(gang: &mut Gang<'_>, index: Value) -> [Value; 2] {
    match gang.position.tile {
        Some(tile) => [tile.number, index],
        None => [index, gang.b.int(0)],
    }
}

/// Stores whole vectors, and leaves it to the caller to pick the first lane that failed.
fn record_fault(
    gang: &mut Gang<'_>,
    values: &mut Values,
    failing: Value,
    shown: &[ir::Value],
) -> Vec<SlotShape> {
    let [item, cell] = whereabouts(gang, gang.position.index);
    let lanes = gang.b.bits(failing);
    for (offset, word) in [
        (scratch::ITEM, item),
        (scratch::CELL, cell),
        (scratch::LANES, lanes),
    ] {
        gang.b.write(gang.storage.at(offset), word);
    }
    // Making a value may use the slots, so all are made first.
    let shown: Vec<Value> = shown.iter().map(|&it| values.get(gang, it)).collect();
    let mut shapes = Vec::new();
    for (slot, value) in shown.into_iter().enumerate() {
        // A slot is read as unsigned, so hot code need not keep a widened copy for it.
        let value = gang.b.unextended(value).unwrap_or(value);
        let value = gang.b.storable(value);
        gang.b.write(gang.storage.slot(slot), value);
        let ty = gang.b.ty(value);
        shapes.push(SlotShape {
            bytes: ty.lane_bytes() as usize,
            per_lane: ty.is_vector(),
        });
    }
    shapes
}

pub fn print(
    gang: &mut Gang<'_>,
    values: &mut Values,
    exits: &Exits,
    site: Site,
    shown: &[ir::Value],
) {
    gang.had_effect = true;
    let first = gang.position.index;
    let indices = Affine::always(gang.b, first, 1).spread(gang);
    let [item, cell] = whereabouts(gang, indices);
    let mut words = vec![gang.b.int(site.index() as u64), item, cell];
    for &value in shown {
        let value = values.get(gang, value);
        words.push(gang.b.storable(value));
    }
    let log = gang.param(param::LOG);
    let record_bytes = 8 * (PRINT_HEADER + exits.print_values.unwrap_or(0)) as u64;
    let append = |gang: &mut Gang<'_>, words: &[Value]| {
        append_record(gang.b, log, record_bytes, words);
        None
    };
    lanes::in_loop(gang, gang.mask(), &words, None, append);
}

/// The log's first word counts every print, even those that find it full.
fn append_record(b: &mut Builder, log: Value, record_bytes: u64, words: &[Value]) {
    let one = b.int(1);
    let number = b.effect(b.ty(one), Op::FetchAdd(Address::new(log, 0), one));
    let mut done = Join::default();
    let fits = b.compare_const(Cmp::ULt, number, MAX_PRINTS as u64);
    b.jump_when(fits, false, &mut done, &[]);
    let record = b.binary_const(BinOp::Mul, number, record_bytes);
    let record = b.add(log, record);
    for (position, &word) in (1..).zip(words) {
        let bits = b.convert(Conversion::Bitcast, word, b.ty(word).integer().element);
        let bits = b.convert(Conversion::ZeroExtend, bits, Type::I64);
        b.write(Address::new(record, 8 * position), bits);
    }
    b.jump(&mut done, &[]);
    b.enter(done);
}
