//! Atomics. Lanes go one by one, so each gets its own old value even when they share an address.

use super::Traffic;
use crate::{
    vectorise::emit::{
        combine::Combine,
        elements::Elements,
        gang::{Gang, lanes},
        values::Values,
    },
    vir::{Address, Builder, Join, Op, Ty, Value},
};
use ambidex_core::ir::{Access, AtomicOp, BinOp, Cmp, Conversion};

/// Gives the old values, if they are used.
pub fn atomic(
    gang: &mut Gang<'_>,
    values: &mut Values,
    traffic: &mut Traffic,
    op: AtomicOp,
    access: &Access,
    is_used: bool,
) -> Value {
    traffic.flush(gang, values);
    let ty = access.ty.value_type();
    let unused = gang.b.undef(Ty::new(ty, gang.lanes));
    let operands = match op {
        // Aligned scalars are read and written whole, as lanes of a vector too.
        AtomicOp::Load => {
            // Another thread may have written since the last load.
            gang.b.next_version();
            let loaded = traffic.load_alone(gang, values, access);
            return gang.splat(loaded);
        }
        AtomicOp::Store(value) => {
            traffic.store(gang, values, access, value);
            traffic.flush(gang, values);
            return unused;
        }
        AtomicOp::Swap(value) | AtomicOp::Update(_, value) => vec![access.index, value],
        AtomicOp::CompareExchange { expected, new } => vec![access.index, new, expected],
        AtomicOp::AddNarrow(..) => unreachable!("narrow totals are widened"),
    };
    gang.had_effect = true;
    let elements = Elements::of(gang, access);
    let operands: Vec<Value> = operands
        .into_iter()
        .map(|operand| values.get(gang, operand))
        .collect();
    // One thread runs a whole tile.
    let is_shared = gang.kernel.f.buffer(access.memory).is_some();
    let one = move |gang: &mut Gang<'_>, scalars: &[Value]| {
        let address = elements.at(gang, scalars[0]);
        let apply = if is_shared { locked } else { unlocked };
        let old = apply(gang.b, op, address, &scalars[1..]);
        is_used.then_some(old)
    };
    let result = is_used.then_some(ty);
    let old = match op {
        AtomicOp::Update(update, _) if !ty.is_float() && !gang.b.ty(operands[0]).is_vector() => {
            Some(update_together(
                gang,
                update,
                elements,
                [operands[0], operands[1]],
                is_shared,
            ))
        }
        // Adding zero would take the cache line for nothing.
        AtomicOp::Update(BinOp::Add, _) if is_shared && !is_used => {
            let amount = gang.splat(operands[1]);
            let changes = gang.b.compare_const(Cmp::Ne, amount, 0);
            let mask = gang.b.and(gang.mask(), changes);
            lanes::in_loop(gang, mask, &operands, result, one)
        }
        // A locked instruction is so slow that unrolling gains nothing.
        _ if is_shared => lanes::in_loop(gang, gang.mask(), &operands, result, one),
        _ => lanes::each_that_is_on(gang, &operands, result, one),
    };
    old.unwrap_or(unused)
}

/// Combines the lanes' updates of one integer, and applies them at once.
fn update_together(
    gang: &mut Gang<'_>,
    op: BinOp,
    elements: Elements,
    [index, operand]: [Value; 2],
    is_shared: bool,
) -> Value {
    gang.require_lanes();
    let combine = Combine::Binary(if op == BinOp::Sub { BinOp::Add } else { op });
    let operand = gang.splat(operand);
    let ty = gang.b.ty(operand);
    let identity = combine.identity(gang.b, ty);
    let operand = gang.b.select(gang.mask(), operand, identity);
    let scan = combine.scan(gang.b, operand);
    let address = elements.at(gang, index);
    let old = if is_shared {
        locked_update(gang.b, op, address, scan.total)
    } else {
        replace(gang.b, address, Ty::scalar(ty.element), |b, old| {
            b.binary(op, old, scan.total)
        })
    };
    // Each lane sees what it would have, had those before it gone first.
    let old = gang.splat(old);
    gang.b.binary(op, old, scan.before)
}

/// A plain load and store. Gives the old value.
pub fn replace(
    b: &mut Builder,
    address: Address,
    ty: Ty,
    update: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    let old = b.read(address, ty);
    let new = update(b, old);
    b.write(address, new);
    old
}

/// The operands are the new value or the amount, and then the expected value if there is one.
fn unlocked(b: &mut Builder, op: AtomicOp, address: Address, operands: &[Value]) -> Value {
    replace(b, address, b.ty(operands[0]), |b, old| match op {
        AtomicOp::Update(update, _) => b.binary(update, old, operands[0]),
        AtomicOp::CompareExchange { .. } => {
            let matches = b.compare(Cmp::Eq, old, operands[1]);
            b.select(matches, operands[0], old)
        }
        _ => operands[0],
    })
}

fn locked(b: &mut Builder, op: AtomicOp, address: Address, operands: &[Value]) -> Value {
    let ty = b.ty(operands[0]);
    match op {
        AtomicOp::Update(update, _) => locked_update(b, update, address, operands[0]),
        AtomicOp::CompareExchange { .. } => {
            // Of lanes that collide in a loop, all but one fail in each turn. They take no lock.
            let [new, expected] = [operands[0], operands[1]];
            b.next_version();
            let seen = b.read(address, ty);
            let is_expected = b.compare(Cmp::Eq, seen, expected);
            let mut done = Join::default();
            b.jump_when(is_expected, false, &mut done, &[seen]);
            let found = b.effect(
                ty,
                Op::CompareExchange {
                    address,
                    expected,
                    new,
                },
            );
            b.jump(&mut done, &[found]);
            b.enter(done).map_or(seen, |results| results[0])
        }
        _ => {
            let bits = b.convert(Conversion::Bitcast, operands[0], ty.integer().element);
            let old = b.effect(ty.integer(), Op::Swap(address, bits));
            b.convert(Conversion::Bitcast, old, ty.element)
        }
    }
}

pub fn locked_update(b: &mut Builder, op: BinOp, address: Address, operand: Value) -> Value {
    let ty = b.ty(operand);
    if matches!(op, BinOp::Add | BinOp::Sub) {
        let zero = b.constant(ty, 0);
        let amount = b.binary(op, zero, operand);
        return b.effect(ty, Op::FetchAdd(address, amount));
    }
    // Anything else is a loop that tries until no other thread has come between.
    let bits_ty = ty.integer();
    b.next_version();
    let guess = b.read(address, bits_ty);
    let mut done = Join::default();
    let [expected] = b.begin_loop_of([guess]);
    let old = b.convert(Conversion::Bitcast, expected, ty.element);
    let new = b.binary(op, old, operand);
    let new = b.convert(Conversion::Bitcast, new, bits_ty.element);
    // Not writing what is there already keeps the cache line shared, which suits minima and maxima.
    let is_unchanged = b.compare(Cmp::Eq, new, expected);
    b.jump_when(is_unchanged, true, &mut done, &[old]);
    let found = b.effect(
        bits_ty,
        Op::CompareExchange {
            address,
            expected,
            new,
        },
    );
    let succeeded = b.compare(Cmp::Eq, found, expected);
    b.jump_when(succeeded, true, &mut done, &[old]);
    b.repeat(&[found]);
    b.end_loop();
    b.enter(done).expect("the loop has an end")[0]
}
