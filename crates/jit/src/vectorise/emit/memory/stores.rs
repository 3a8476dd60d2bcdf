//! Stores of whole vectors.

use crate::{
    vectorise::emit::{
        elements::Elements,
        gang::{Gang, GangContext, affine::Affine},
    },
    vir::{Address, Op, Value},
};
use ambidex_core::ir::{Access, BinOp, Cmp, Stored};

/// For lanes that are side by side, rising or falling. The index must be valid.
pub fn consecutive(
    gang: &mut Gang<'_>,
    access: &Access,
    elements: Elements,
    index: Affine,
    value: Value,
) {
    let lanes = gang.lanes;
    let stored = elements.stored;
    let lowest = index.lowest(gang);
    let address = elements.at(gang, lowest);
    let value = gang.splat(value);
    let mask = gang.partial_mask();
    let bypasses_caches = gang.accesses.bypasses_caches(access);

    // Falling lanes would need their mask turned round too.
    let can_mask = gang.b.caps.can_mask(stored) && index.step > 0;
    if can_mask && gang.tuning.quick_masked_stores && mask.is_some() && !bypasses_caches {
        return gang.b.store(address, stored, value, mask);
    }
    let is_full = gang.is_full();
    let whole = |gang: &mut Gang<'_>| {
        let value = if index.step < 0 {
            gang.b.shuffle(&[value], (0..lanes).rev())
        } else {
            value
        };
        end_to_end(gang, access, address, stored, &[value]);
    };
    let part = |gang: &mut Gang<'_>| {
        if can_mask {
            gang.b.store(address, stored, value, mask);
        } else {
            let index = index.spread(gang);
            elements.scatter(gang, index, value);
        }
    };
    if mask.is_none() || !gang.accesses.is_overwritten(access) {
        return gang.either(is_full, whole, part);
    }

    // The lanes past the end of a row may store anything, if this call is still to run their
    // points.
    let GangContext { position, end, .. } = **gang;
    let past = gang
        .b
        .binary_const(BinOp::Add, position.index, lanes.into());
    let is_followed = gang.b.compare(Cmp::ULe, past, end);
    let overrun = |gang: &mut Gang<'_>| gang.b.store(address, stored, value, None);
    if bypasses_caches && !gang.plan.whole_rows {
        // A full gang must still stream, as its neighbours do.
        gang.either(is_full, whole, |gang| {
            gang.either(is_followed, overrun, part)
        });
    } else {
        gang.either(is_followed, overrun, part);
    }
}

/// Stores vectors one after another, with all lanes on. An output may bypass the caches.
pub fn end_to_end(
    gang: &mut Gang<'_>,
    access: &Access,
    start: Address,
    stored: Stored,
    vectors: &[Value],
) {
    let bytes = (stored.bytes() * gang.lanes) as i32;
    let placed = (0..).map(|number| start.plus(number * bytes)).zip(vectors);
    let cached = |gang: &mut Gang<'_>| {
        for (address, &vector) in placed.clone() {
            gang.b.store(address, stored, vector, None);
        }
    };
    // Only whole registers can be streamed, so bytes must have been worked on four to a lane.
    let streams_bytes = gang.plan.streams_bytes && gang.accesses.is_streamed_output(access);
    let packed = match (stored, vectors) {
        (Stored::U8, &[vector]) if streams_bytes => gang.b.packed(vector, stored),
        _ => None,
    };
    if packed.is_none() && !gang.accesses.bypasses_caches(access) {
        return cached(gang);
    }

    // Gangs line up with one buffer at most, so each tests its own address.
    let mut address = gang
        .b
        .binary_const(BinOp::Add, start.base, start.offset as u64);
    if let Some(index) = start.index {
        let scaled = gang.b.binary_const(BinOp::Mul, index, start.scale.into());
        address = gang.b.add(address, scaled);
    }
    let low_bits = gang.b.caps.register_bytes() - 1;
    let misalignment = gang.b.binary_const(BinOp::And, address, low_bits.into());
    let is_aligned = gang.b.compare_const(Cmp::Eq, misalignment, 0);
    let streamed = |gang: &mut Gang<'_>| {
        for (address, &vector) in placed.clone() {
            let vector = packed.unwrap_or(vector);
            gang.b
                .effect(gang.b.ty(vector), Op::Stream(address, vector));
        }
    };
    gang.either(is_aligned, streamed, cached);
}
