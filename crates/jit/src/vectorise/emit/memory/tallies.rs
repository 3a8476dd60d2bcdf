//! Updates of tallies, which go without locks to memory of the thread's own wherever they can.
//!
//! | An update of | Goes to |
//! | --- | --- |
//! | a sum | 64 places in scratch memory, which are combined when the call ends |
//! | a tally that is copied | the thread's copy, which stands in for the buffer |
//! | any other | the thread's copy of that page, which it takes from a pool on first use |
//! | the same, once the pool is empty | the buffer, under a lock |
//!
//! `runtime/tally.rs` provides the memory, and adds it all in afterwards.

use super::atomics::{locked_update, replace};
use crate::{
    frame::{page, param, partial},
    vectorise::{
        Analysis,
        emit::{
            combine::Combine,
            counting::count_to,
            elements::Elements,
            gang::{Gang, lanes},
            storage::{Storage, Tenant},
            values::Values,
        },
    },
    vir::{Address, Builder, Join, MAX_LANES, Op, QUAD_BYTES, Stability, Ty, Value},
};
use ambidex_core::{
    analysis::{Batch, MAX_BATCH_BYTES, Tally, Update},
    ir::{self, Access, BinOp, Cmp, Conversion, Type},
};

/// Equal neighbours are merged within groups of this many lanes. One more step would cost more than
/// the updates that it saves.
const MERGED_LANES: u32 = 8;

const WORD: Ty = Ty {
    element: Type::I64,
    lanes: 1,
    wide: true,
};

pub fn update(
    gang: &mut Gang<'_>,
    values: &mut Values,
    update: &Update,
    operand: ir::Value,
    access: &Access,
) {
    match update {
        Update::Deferred => {}
        &Update::Sum(number) => add_to_sum(gang, values, number, operand, access),
        Update::Batch(batch) => add_batch(gang, values, batch),
    }
}

/// Every instruction set combines this many slots at a time, so that they all round alike.
const SLOTS_AT_A_TIME: u32 = 16;

/// Where a call keeps a sum, and the byte of the buffer that it is for. A point adds to the *slot*
/// whose number is its index modulo [`MAX_LANES`], however wide its gang is.
struct SumRoom {
    /// As many again follow them, for a gang that runs past the last. Those are empty between
    /// updates.
    slots: Address,
    place: Address,
    slot_bytes: u32,
}

impl SumRoom {
    fn of(storage: &mut Storage, kernel: &Analysis<'_>, number: usize) -> Self {
        let slot_bytes = kernel.tallies.sums[number].tally.number_bytes() as u32;
        let bytes = 2 * MAX_LANES * slot_bytes;
        let slots = storage.room(Tenant::Sum(number), bytes as usize + 8);
        Self {
            slots,
            place: slots.plus(bytes as i32),
            slot_bytes,
        }
    }

    fn slot(&self, number: u32) -> Address {
        self.slots.plus((number * self.slot_bytes) as i32)
    }
}

/// Empties the sums, at the start of a call.
pub fn start_sums(b: &mut Builder, storage: &mut Storage, kernel: &Analysis<'_>) {
    for (number, sum) in kernel.tallies.sums.iter().enumerate() {
        let room = SumRoom::of(storage, kernel, number);
        let empty = identity(b, sum.tally, SLOTS_AT_A_TIME);
        for first in (0..2 * MAX_LANES).step_by(SLOTS_AT_A_TIME as usize) {
            b.write(room.slot(first), empty);
        }
        let nowhere = b.int(partial::NOWHERE);
        b.write(room.place, nowhere);
    }
}

/// Adds the sums to the caller's partials, at the end of a call.
pub fn finish_sums(b: &mut Builder, storage: &mut Storage, kernel: &Analysis<'_>) {
    for (number, sum) in kernel.tallies.sums.iter().enumerate() {
        let Tally { op, ty, .. } = sum.tally;
        let room = SumRoom::of(storage, kernel, number);
        let partials = storage.param(b, param::PARTIALS);
        let word = |word| Address::new(partials, 8 * (number * partial::WORDS + word) as i32);
        let vector = Ty::new(ty, SLOTS_AT_A_TIME);
        let mut lanes = b.read(room.slots, vector);
        for first in (SLOTS_AT_A_TIME..MAX_LANES).step_by(SLOTS_AT_A_TIME as usize) {
            let next = b.read(room.slot(first), vector);
            lanes = b.binary(op, lanes, next);
        }
        let total = Combine::Binary(op).reduce(b, lanes);
        replace(b, word(partial::VALUE), Ty::scalar(ty), |b, old| {
            b.binary(op, old, total)
        });
        let place = b.read(room.place, WORD);
        replace(b, word(partial::PLACE), WORD, |b, old| {
            b.binary(BinOp::UMin, old, place)
        });
    }
}

fn add_to_sum(
    gang: &mut Gang<'_>,
    values: &mut Values,
    number: usize,
    operand: ir::Value,
    access: &Access,
) {
    gang.had_effect = true;
    // With no lane on, no check has vouched for the index.
    gang.require_lanes();
    let tally = gang.kernel.tallies.sums[number].tally;
    let kernel = gang.kernel;
    let room = SumRoom::of(gang.storage, kernel, number);
    let index = values.get(gang, access.index);
    let place = byte_of(gang.b, access, index);
    gang.b.write(room.place, place);
    let operand = values.get(gang, operand);
    let amounts = of_lanes_that_are_on(gang, tally, operand);
    let ty = gang.b.ty(amounts);
    let add = |b: &mut Builder, address, amounts| {
        replace(b, address, ty, |b, old| b.binary(tally.op, old, amounts));
    };
    let index = gang.position.index;
    let first = gang
        .b
        .binary_const(BinOp::And, index, (MAX_LANES - 1).into());
    let own = Address {
        index: Some(first),
        scale: room.slot_bytes,
        ..room.slots
    };
    add(gang.b, own, amounts);

    // What has gone past the last slot belongs in the first ones.
    let mut done = Join::default();
    let last_start = MAX_LANES - gang.lanes;
    let fits = gang.b.compare_const(Cmp::ULe, first, last_start.into());
    gang.b.jump_when(fits, true, &mut done, &[]);
    if gang.b.is_reachable() {
        let empty = identity(gang.b, tally, gang.lanes);
        let excess = replace(gang.b, room.slot(MAX_LANES), ty, |_, _| empty);
        add(gang.b, room.slots, excess);
        gang.b.jump(&mut done, &[]);
    }
    gang.b.enter(done);
}

fn identity(b: &mut Builder, tally: Tally, lanes: u32) -> Value {
    Combine::Binary(tally.op).identity(b, Ty::new(tally.ty, lanes))
}

fn of_lanes_that_are_on(gang: &mut Gang<'_>, tally: Tally, operand: Value) -> Value {
    let amounts = gang.splat(operand);
    let nothing = identity(gang.b, tally, gang.lanes);
    gang.b.select(gang.mask(), amounts, nothing)
}

/// Where a scalar index falls in the buffer.
fn byte_of(b: &mut Builder, access: &Access, index: Value) -> Value {
    let index = b.convert(Conversion::SignExtend, index, Type::I64);
    let start = b.binary_const(BinOp::Mul, index, access.stride.into());
    b.binary_const(BinOp::Add, start, access.offset.into())
}

/// What one lane adds, so many bytes past the start of its batch.
#[derive(Clone, Copy)]
enum Amount {
    One(i32, Value),
    /// Four 32-bit numbers side by side, which are at this address.
    Quad(i32, Address),
}

fn add_batch(gang: &mut Gang<'_>, values: &mut Values, batch: &Batch) {
    gang.had_effect = true;
    let tally = batch.tally;
    let index = values.get(gang, batch.access.index);
    let terms = batch
        .terms
        .iter()
        .map(|term| values.get(gang, term.operand));
    let terms: Vec<Value> = terms.collect();
    let byte = |term: usize| (batch.terms[term].place as usize * tally.number_bytes()) as i32;

    if !gang.b.ty(index).is_vector() {
        gang.require_lanes();
        let total = |(term, operand)| {
            let amounts = of_lanes_that_are_on(gang, tally, operand);
            Amount::One(
                byte(term),
                Combine::Binary(tally.op).reduce(gang.b, amounts),
            )
        };
        let totals: Vec<Amount> = terms.into_iter().enumerate().map(total).collect();
        return apply(gang, batch, index, &totals);
    }

    if let [operand] = terms[..]
        && !tally.ty.is_float()
        && gang.plan.copied.contains(tally.buffer)
    {
        // A count in a copy costs less to update than to merge.
        lanes::each_that_is_on(gang, &[index, operand], None, |gang, scalars| {
            apply(gang, batch, scalars[0], &[Amount::One(0, scalars[1])]);
            None
        });
        return;
    }

    let terms: Vec<Value> = terms.into_iter().map(|term| gang.splat(term)).collect();
    let (leaders, terms) = merge_neighbours(gang, tally, index, terms);

    // Each lane finds its terms in scratch memory: four at once where they lie side by side.
    let room_bytes = (MAX_BATCH_BYTES * MAX_LANES) as usize;
    let room = gang.storage.room(Tenant::Batch, room_bytes);
    let lanes = gang.lanes;
    let row = |term: usize| room.plus((term * tally.number_bytes()) as i32 * lanes as i32);
    let mut parts = Vec::new();
    let mut term = 0;
    while term < terms.len() {
        let is_quad = tally.number_bytes() == 4
            && term + 3 < terms.len()
            && byte(term + 3) == byte(term) + 12;
        let rows = if is_quad {
            let four = std::array::from_fn(|at| terms[term + at]);
            gang.b.transpose_quads(four).to_vec()
        } else {
            vec![terms[term]]
        };
        parts.push((term, is_quad));
        for vector in rows {
            gang.b.write(row(term), vector);
            term += 1;
        }
    }

    let numbers = gang.b.steps(Ty::new(Type::I32, lanes), 1);
    lanes::in_loop(gang, leaders, &[index, numbers], None, |gang, scalars| {
        let b = &mut *gang.b;
        let lane = b.convert(Conversion::ZeroExtend, scalars[1], Type::I64);
        // A lane's quad is in the row of its place among four, where those four lanes were.
        let among_four = b.binary_const(BinOp::And, lane, 3);
        let first_of_four = b.sub(lane, among_four);
        let row_start = b.binary_const(BinOp::Mul, among_four, lanes.into());
        let quad = b.add(row_start, first_of_four);
        let amount = |&(term, is_quad): &(usize, bool)| {
            let scale = tally.number_bytes() as u32;
            let at = |index| Address {
                index: Some(index),
                scale,
                ..row(term)
            };
            if is_quad {
                Amount::Quad(byte(term), at(quad))
            } else {
                Amount::One(byte(term), b.read(at(lane), Ty::scalar(tally.ty)))
            }
        };
        let amounts: Vec<Amount> = parts.iter().map(amount).collect();
        apply(gang, batch, scalars[0], &amounts);
        None
    });
}

/// Leaves the terms of each run of equal indices with its first lane. Gives the mask of those
/// lanes, and the terms.
fn merge_neighbours(
    gang: &mut Gang<'_>,
    tally: Tally,
    index: Value,
    mut terms: Vec<Value>,
) -> (Value, Vec<Value>) {
    let lanes = gang.lanes;
    let mask = gang.mask();
    let b = &mut *gang.b;
    let group = MERGED_LANES.min(b.caps.lanes);
    let rotate = |b: &mut Builder, vector, distance: u32| {
        let pick = |lane| lane / group * group + (lane + distance) % group;
        b.shuffle(&[vector], (0..lanes).map(pick))
    };

    // A lane that is off takes an index that no other can have.
    let index_ty = b.ty(index);
    let invalid = b.constant(index_ty, index_ty.element.mask());
    let index = b.select(mask, index, invalid);
    let next = rotate(b, index, 1);
    let is_equal = b.compare(Cmp::Eq, index, next);
    let is_equal = b.and(is_equal, mask);
    // A lane's flag is not zero while its run goes on for `distance` more lanes of its group.
    let flag_ty = Ty::new(Type::I32, lanes);
    let numbers = b.steps(flag_ty, 1);
    let reversed = b.binary_const(BinOp::Xor, numbers, (group - 1).into());
    let lanes_left = b.binary_const(BinOp::And, reversed, (group - 1).into());
    let zero = b.constant(flag_ty, 0);
    let mut flags = b.select(is_equal, lanes_left, zero);

    // The last lane of a group has no flag, so the first always leads.
    let previous = rotate(b, flags, group - 1);
    let leads = b.compare(Cmp::Eq, previous, zero);
    let leaders = b.and(leads, mask);

    let goes_on = b.compare(Cmp::Ne, flags, zero);
    let has_runs = b.any(goes_on);
    let mut merged = Join::default();
    b.jump_when(has_runs, false, &mut merged, &terms);
    for step in 0..group.ilog2() {
        let distance = 1 << step;
        let goes_on = b.compare(Cmp::Ne, flags, zero);
        for term in &mut terms {
            let later = rotate(b, *term, distance);
            let both = b.binary(tally.op, *term, later);
            *term = b.select(goes_on, both, *term);
        }
        let later = rotate(b, flags, distance);
        flags = b.select(goes_on, later, zero);
    }
    b.jump(&mut merged, &terms);
    (leaders, b.enter(merged).unwrap_or(terms))
}

/// Makes the updates of one lane.
fn apply(gang: &mut Gang<'_>, batch: &Batch, index: Value, amounts: &[Amount]) {
    let Batch { tally, access, .. } = batch;
    let elements = Elements::of(gang, access);
    if gang.plan.copied.contains(tally.buffer) {
        let address = elements.at(gang, index);
        return unlocked(gang.b, *tally, address, amounts);
    }

    let byte = byte_of(gang.b, access, index);
    let number = gang
        .b
        .binary_const(BinOp::UShr, byte, page::BYTES.ilog2().into());
    let table = gang.param(param::page_table(tally.buffer));
    let entry = Address {
        index: Some(number),
        scale: 8,
        ..Address::new(table, 0)
    };
    let known = gang.b.read(entry, WORD);
    let is_known = gang.b.compare_const(Cmp::Ne, known, 0);
    let start = gang.either(is_known, |_| known, |gang| take_page(gang, *tally, entry));

    let has_page = gang.b.compare_const(Cmp::Ne, start, 0);
    let in_page = |gang: &mut Gang<'_>| {
        let within = gang
            .b
            .binary_const(BinOp::And, byte, page::BYTES as u64 - 1);
        let address = Address {
            index: Some(within),
            ..Address::new(start, 0)
        };
        unlocked(gang.b, *tally, address, amounts);
    };
    let in_buffer = |gang: &mut Gang<'_>| {
        let address = elements.at(gang, index);
        locked(gang.b, *tally, address, amounts);
    };
    gang.either(has_page, in_page, in_buffer);
}

/// Takes an empty page from the pool, and notes it at `entry`. Gives its address, or zero if none
/// is left.
fn take_page(gang: &mut Gang<'_>, tally: Tally, entry: Address) -> Value {
    let next = Address::new(gang.param(param::NEXT_PAGE), 0);
    let end = gang.param(param::PAGES_END);
    let b = &mut *gang.b;
    let none = b.int(0);
    let mut done = Join::default();
    // Looking first spares an empty pool a locked instruction for each update.
    b.next_version();
    let seen = b.read(next, WORD);
    let has_pages = b.compare(Cmp::ULt, seen, end);
    b.jump_when(has_pages, false, &mut done, &[none]);
    let stride = b.int(page::STRIDE as u64);
    let taken = b.effect(WORD, Op::FetchAdd(next, stride));
    let is_in_pool = b.compare(Cmp::ULt, taken, end);
    b.jump_when(is_in_pool, false, &mut done, &[none]);

    let empty = identity(b, tally, b.caps.lanes);
    let step = b.caps.lanes as usize * tally.number_bytes();
    count_to(b, page::STRIDE, step, &[], |b, byte, _| {
        b.write(
            Address {
                index: Some(byte),
                ..Address::new(taken, 0)
            },
            empty,
        );
        Vec::new()
    });
    b.write(entry, taken);
    b.jump(&mut done, &[taken]);
    b.enter(done).map_or(none, |results| results[0])
}

fn unlocked(b: &mut Builder, tally: Tally, start: Address, amounts: &[Amount]) {
    for &amount in amounts {
        match amount {
            Amount::One(byte, amount) => {
                let update = |b: &mut Builder, old| b.binary(tally.op, old, amount);
                replace(b, start.plus(byte), Ty::scalar(tally.ty), update);
            }
            Amount::Quad(byte, from) => {
                let address = start.plus(byte);
                let ty = Ty::new(tally.ty, b.caps.lanes);
                let any = b.undef(ty);
                let amounts = b.load_quad(any, 0, from, Stability::Mutable);
                let old = b.load_quad(any, 0, address, Stability::Mutable);
                let vector = b.binary(tally.op, old, amounts);
                b.effect(
                    ty,
                    Op::StoreQuad {
                        vector,
                        quad: 0,
                        address,
                    },
                );
            }
        }
    }
}

fn locked(b: &mut Builder, tally: Tally, start: Address, amounts: &[Amount]) {
    let update = |b: &mut Builder, address, amount| {
        // Adding zero would take the cache line for nothing.
        let mut done = Join::default();
        if tally.op == BinOp::Add {
            let is_zero = b.compare_const(Cmp::Eq, amount, 0);
            b.jump_when(is_zero, true, &mut done, &[]);
        }
        if b.is_reachable() {
            locked_update(b, tally.op, address, amount);
            b.jump(&mut done, &[]);
        }
        b.enter(done);
    };
    for &amount in amounts {
        match amount {
            Amount::One(byte, amount) => update(b, start.plus(byte), amount),
            Amount::Quad(byte, from) => {
                count_to(b, QUAD_BYTES as usize, 4, &[], |b, within, _| {
                    let [to, from] = [start.plus(byte), from].map(|address| Address {
                        base: b.add(address.base, within),
                        ..address
                    });
                    let amount = b.read(from, Ty::scalar(tally.ty));
                    update(b, to, amount);
                    Vec::new()
                });
            }
        }
    }
}
