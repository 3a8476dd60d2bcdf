//! Loads whose lanes are evenly spaced, or repeat a pattern. They read whole vectors of memory, and
//! shuffle.

use super::{packed, spans_elements};
use crate::{
    vectorise::emit::{
        elements::{Elements, indices_with_room},
        gang::{Gang, affine::Affine},
    },
    vir::Value,
};
use ambidex_core::{
    analysis::Repeat,
    ir::{Access, BinOp, Cmp},
};

/// The index must be valid.
pub fn affine(gang: &mut Gang<'_>, access: &Access, elements: Elements, index: Affine) -> Value {
    // Bytes that are 2 or 4 apart come from wider integers, which the fields among them share.
    let Some(whole) = packed(elements, index) else {
        return unpacked(gang, access, elements, index);
    };
    let within = access.offset % whole.bytes();
    let aligned = Access {
        offset: access.offset - within,
        ..*access
    };
    let Some(count) = indices_with_room(gang, &aligned, whole.bytes()) else {
        return unpacked(gang, access, elements, index);
    };
    let has_room = index.all_below(gang, Cmp::ULt, count);
    let from_wider = |gang: &mut Gang<'_>| {
        let address = elements.at(gang, index.base).plus(-(within as i32));
        let loaded = Elements {
            stored: whole,
            ..elements
        }
        .load_vector(gang, address);
        let field = gang
            .b
            .binary_const(BinOp::UShr, loaded, (8 * within).into());
        gang.b
            .binary_const(BinOp::And, field, elements.stored.mask())
    };
    gang.hoping(has_room, from_wider, |gang| {
        unpacked(gang, access, elements, index)
    })
}

fn unpacked(gang: &mut Gang<'_>, access: &Access, elements: Elements, index: Affine) -> Value {
    let is_masked = gang.partial_mask().is_some();
    let gather = |gang: &mut Gang<'_>| {
        let index = index.spread(gang);
        elements.gather(gang, index)
    };
    match elements.spacing(index) {
        0 => {
            let scalar = elements.load_scalar(gang, index.base);
            gang.splat(scalar)
        }
        1 if !is_masked || gang.b.caps.can_mask(elements.stored) => {
            elements.load_masked(gang, index.base)
        }
        spacing if spacing.unsigned_abs() <= gang.tuning.max_shuffled_stride.into() => {
            // Lanes that are off may load too, if they stay within the buffer.
            let may_all_load = if is_masked
                && let Some(count) = indices_with_room(gang, access, elements.stored.bytes())
            {
                index.all_below(gang, Cmp::ULt, count)
            } else {
                gang.is_full()
            };
            gang.either(
                may_all_load,
                |gang| shuffled(gang, access, elements, index),
                gather,
            )
        }
        _ if !is_masked && !gang.tuning.gathers_strides => {
            let index = index.spread(gang);
            elements.load_each_lane(gang, index)
        }
        _ => gather(gang),
    }
}

/// Loads all from the lowest lane to the highest. Those must exist, whether they are on or not.
fn shuffled(gang: &mut Gang<'_>, access: &Access, elements: Elements, index: Affine) -> Value {
    let lanes = gang.lanes;
    let bytes = elements.stored.bytes();
    let spacing = elements.spacing(index);
    let distance = spacing.unsigned_abs() as u32;
    // In scalars: how far before the lowest lane the loads start, and how much they cover. Whole
    // elements let the fields share loads. Otherwise nothing past the last lane is known to exist.
    let (skipped, total) = if spans_elements(gang, access, index) {
        (access.offset % access.stride / bytes, lanes * distance)
    } else {
        (0, (lanes - 1) * distance + 1)
    };
    let lowest = index.lowest(gang);
    let start = elements.at(gang, lowest).plus(-((skipped * bytes) as i32));

    // The last vector overlaps the one before it, so as to end where the scalars do.
    let first_of = |vector: u32| (vector * lanes).min(total - lanes);
    let load = |vector| elements.load_vector(gang, start.plus((first_of(vector) * bytes) as i32));
    let sources: Vec<Value> = (0..total.div_ceil(lanes)).map(load).collect();
    if spacing == 1 {
        return sources[0];
    }
    let picks = (0..lanes).map(|lane| {
        let rank = if spacing > 0 { lane } else { lanes - 1 - lane };
        let scalar = skipped + distance * rank;
        let vector = scalar / lanes;
        vector * lanes + scalar - first_of(vector)
    });
    gang.b.shuffle(&sources, picks)
}

/// The lowest index of a `Repeat`, which is valid if [`repeated`] may serve this gang. That loads a
/// whole vector, of which it may need only a part.
pub fn lowest_with_room(
    gang: &mut Gang<'_>,
    access: &Access,
    repeat: &Repeat,
    first: Affine,
) -> Option<Affine> {
    let count = indices_with_room(gang, access, gang.lanes * access.ty.bytes())?;
    let [least, _] = repeat.extremes();
    let base = gang.b.binary_const(BinOp::Add, first.base, least as u64);
    let has_room = gang.b.compare(Cmp::ULt, base, count);
    Some(Affine { base, ..first }.provided(gang.b, has_room))
}

pub fn repeated(gang: &mut Gang<'_>, elements: Elements, repeat: &Repeat, lowest: Value) -> Value {
    let address = elements.at(gang, lowest);
    let loaded = elements.load_vector(gang, address);
    let [least, _] = repeat.extremes();
    let pick = |offset: &i64| (offset - least) as u32 * elements.scalars_per_element();
    gang.b.shuffle(&[loaded], repeat.offsets.iter().map(pick))
}
