//! Adds to a tally of 64-bit integers with two 32-bit atomics. Nothing reads a tally, so its high
//! word may take the carry later.

use super::integers::halves;
use crate::{
    analysis::Tallies,
    ir::{BinOp::Add, *},
    passes::rewrite::replace,
};

pub fn split_additions(function: Function) -> Function {
    let tallies = Tallies::of(&function);
    if !tallies.all.iter().any(|it| it.ty == Type::I64) {
        return function;
    }
    replace(function, |b, old, op| {
        let Op::Atomic(AtomicOp::Update(Add, amount), access) = op else {
            return None;
        };
        if b.function.ty(old) != Type::I64 || tallies.update(old).is_none() {
            return None;
        }
        let add_to_word = |b: &mut Builder, offset, amount| {
            let word = Access {
                offset: access.offset + offset,
                ty: Stored::Whole(Type::I32),
                ..access
            };
            b.emit(Type::I32, Op::Atomic(AtomicOp::Update(Add, amount), word))
        };
        let [low, high] = halves(b, amount);
        let before = add_to_word(b, 0, low);
        let after = b.binary(Add, before, low);
        let carries = b.compare(Cmp::ULt, after, before);
        let one_more = b.binary_const(Add, high, 1);
        let high = b.select(carries, one_more, high);
        let changes = b.compare_const(Cmp::Ne, high, 0);
        b.when(changes, |b| _ = add_to_word(b, 4, high));
        Some(b.undef(Type::I64))
    })
}
