//! Work that is done one lane at a time, lowest first (scalarisation).
//!
//! Each operand may be a vector or a scalar. `result` is the type that the work gives, if any.

use super::Gang;
use crate::vir::{Address, Join, Ty, Value};
use ambidex_core::ir::{BinOp, Cmp, Type, UnOp};

/// The most operands, and the result, of anything but a print.
pub const OPERAND_SLOTS: usize = 4;

/// Takes one lane of each operand, and may give that lane of a result.
pub trait LaneWork: Fn(&mut Gang<'_>, &[Value]) -> Option<Value> + Copy {}
impl<F: Fn(&mut Gang<'_>, &[Value]) -> Option<Value> + Copy> LaneWork for F {}

/// Does cheap work for the lanes that are on.
pub fn each_that_is_on(
    gang: &mut Gang<'_>,
    operands: &[Value],
    result: Option<Type>,
    work: impl LaneWork,
) -> Option<Value> {
    let mask = gang.mask();
    if gang.partial_mask().is_some() && gang.lanes > gang.b.caps.lanes {
        // Inside a branch, all the lanes of a pumped gang are seldom on.
        return in_loop(gang, mask, operands, result, work);
    }
    let is_full = gang.is_full();
    let unrolled = |gang: &mut Gang<'_>| Vec::from_iter(each(gang, operands, result, work));
    let looped = |gang: &mut Gang<'_>| Vec::from_iter(in_loop(gang, mask, operands, result, work));
    gang.either(is_full, unrolled, looped).pop()
}

/// Does the work for every lane, on or off. It is unrolled unless the code is cold.
pub fn each(
    gang: &mut Gang<'_>,
    operands: &[Value],
    result: Option<Type>,
    work: impl LaneWork,
) -> Option<Value> {
    if gang.b.is_cold() {
        let all = gang.b.uniform_mask(true, gang.lanes);
        return in_loop(gang, all, operands, result, work);
    }
    let mut results = result.map(|ty| gang.b.undef(Ty::new(ty, gang.lanes)));
    for lane in 0..gang.lanes {
        let scalars: Vec<_> = operands
            .iter()
            .map(|&operand| gang.b.extract(operand, lane))
            .collect();
        let scalar = work(gang, &scalars);
        results = results
            .zip(scalar)
            .map(|(vector, scalar)| gang.b.insert(vector, scalar, lane));
    }
    results
}

/// Does the work for the lanes of `mask`, in a loop over its bits.
pub fn in_loop(
    gang: &mut Gang<'_>,
    mask: Value,
    operands: &[Value],
    result: Option<Type>,
    work: impl LaneWork,
) -> Option<Value> {
    // No register can be indexed by a variable, so vectors go by way of scratch memory.
    for (slot, &operand) in operands.iter().enumerate() {
        if gang.b.ty(operand).is_vector() {
            gang.b.write(gang.storage.slot(slot), operand);
        }
    }
    let result_slot = operands.len();

    let bits = gang.b.bits(mask);
    let [left] = gang.b.begin_loop_of([bits]);
    let mut done = Join::default();
    let is_done = gang.b.compare_const(Cmp::Eq, left, 0);
    gang.b.jump_when(is_done, true, &mut done, &[]);
    let lane = gang.b.unary(UnOp::TrailingZeros, left);
    let in_slot = |gang: &Gang<'_>, slot, ty: Type| Address {
        index: Some(lane),
        scale: ty.bits() / 8,
        ..gang.storage.slot(slot)
    };
    let mut scalars = operands.to_vec();
    for (slot, scalar) in scalars.iter_mut().enumerate() {
        let ty = gang.b.ty(*scalar);
        if ty.is_vector() {
            let address = in_slot(gang, slot, ty.element);
            *scalar = gang.b.read(address, Ty::scalar(ty.element));
        }
    }
    if let (Some(scalar), Some(ty)) = (work(gang, &scalars), result) {
        let address = in_slot(gang, result_slot, ty);
        gang.b.write(address, scalar);
    }
    // This clears the lowest bit that is set.
    let below = gang.b.binary_const(BinOp::Sub, left, 1);
    let left = gang.b.and(left, below);
    gang.b.repeat(&[left]);
    gang.b.end_loop();
    gang.b.enter(done);

    result.map(|ty| {
        gang.b
            .read(gang.storage.slot(result_slot), Ty::new(ty, gang.lanes))
    })
}
