//! Where values wait in scratch memory while the other cells of a tile reach a barrier.

use crate::{
    vectorise::{
        Analysis,
        emit::{
            gang::Gang,
            storage::{Storage, Tenant},
        },
    },
    vir::{Address, Ty, Value},
};
use ambidex_core::ir::{self, Collective, Op};

fn bytes_of(kernel: &Analysis<'_>, value: ir::Value) -> u32 {
    Ty::scalar(kernel.f.ty(value)).lane_bytes()
}

/// A scalar for each cell, or one for them all.
pub fn room(storage: &mut Storage, kernel: &Analysis<'_>, value: ir::Value) -> Address {
    let len = if kernel.across_tile.varies(value) {
        kernel.cells()
    } else {
        1
    };
    storage.room(
        Tenant::Kept(value),
        len.saturating_mul(bytes_of(kernel, value) as usize),
    )
}

/// Where the cells leave their operands for a collective. A scan's results replace them.
pub fn collective_operands(
    storage: &mut Storage,
    kernel: &Analysis<'_>,
    result: ir::Value,
) -> Address {
    match kernel.f.op(result) {
        Op::Collective(Collective::ExclusiveSum, ..) => room(storage, kernel, result),
        // All reductions share this, so it has room for the widest type.
        _ => storage.room(Tenant::Exchange, kernel.cells().saturating_mul(8)),
    }
}

/// The gang's part of an array that has a scalar like `value` for each cell.
pub fn own_cells(gang: &Gang<'_>, array: Address, value: ir::Value) -> Address {
    Address {
        index: Some(gang.position.index),
        scale: bytes_of(gang.kernel, value),
        ..array
    }
}

/// Where this gang keeps a value.
pub fn address(gang: &mut Gang<'_>, value: ir::Value) -> Address {
    let kernel = gang.kernel;
    let room = room(gang.storage, kernel, value);
    if kernel.across_tile.varies(value) {
        own_cells(gang, room, value)
    } else {
        room
    }
}

pub fn restore(gang: &mut Gang<'_>, value: ir::Value) -> Value {
    let address = address(gang, value);
    // If it differs only between rows, the first lane's copy serves.
    let lanes = if gang.kernel.uniformity.varies(value) {
        gang.lanes
    } else {
        1
    };
    let ty = gang.kernel.f.ty(value);
    gang.b.read_storable(address, ty, lanes)
}
