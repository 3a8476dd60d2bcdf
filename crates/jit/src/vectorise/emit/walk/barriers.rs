//! What a gang does at a barrier: it keeps what the next region needs, and ends.

use crate::{
    frame::scratch,
    vectorise::emit::{
        gang::Gang,
        values::{Values, kept},
    },
};
use ambidex_core::ir::{Op, Stmt};

/// Barriers are numbered from one more than this. It means that a tile has reached its end.
pub const NO_BARRIER: u64 = 0;

pub fn arrive(gang: &mut Gang<'_>, values: &mut Values, stmt: &Stmt) {
    gang.require_lanes();
    let kernel = gang.kernel;
    let mut barriers = (NO_BARRIER + 1..).zip(&kernel.liveness.barriers);
    let found = barriers.find(|(_, barrier)| std::ptr::eq(barrier.address, stmt));
    let (number, barrier) = found.expect("liveness has seen every barrier");

    // All are made before any is stored, since one may be made from what another overwrites.
    let mut stores = Vec::new();
    for &value in &barrier.kept {
        // One that came from an earlier barrier is in its place still.
        if values.is_new(value) {
            let plain = if kernel.across_tile.varies(value) {
                values.vector(gang, value)
            } else {
                values.get(gang, value)
            };
            stores.push((kept::address(gang, value), plain));
        }
    }
    if let Some(result) = barrier.collective
        && let Op::Collective(_, operand, _) = kernel.f.op(result)
    {
        let operands = kept::collective_operands(gang.storage, kernel, result);
        stores.push((
            kept::own_cells(gang, operands, result),
            values.vector(gang, operand),
        ));
    }
    for (address, value) in stores {
        let value = gang.b.storable(value);
        if gang.b.ty(value).is_vector() {
            // The lanes past the end of a row lie over the next row's cells.
            gang.b.blend_into(address, value, gang.mask());
        } else {
            gang.b.write(address, value);
        }
    }

    let number = gang.b.int(number);
    gang.b.write(gang.storage.at(scratch::BARRIER), number);
    gang.masks.stop(gang.b);
}
