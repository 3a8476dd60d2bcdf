//! Programs that each break one rule of the vector IR.

use crate::{
    Caps,
    vir::{Address, Block, Builder, End, Join, Op, Program, Ty, Value, verify},
};
use ambidex_core::ir::{BinOp, Cmp, Type};
use cranelift_entity::EntityRef;

/// A right program, and some of its values.
struct Sample {
    program: Program,
    loaded: Value,
    /// It is defined on only one of two paths.
    doubled: Value,
    /// It is defined after they meet.
    sum: Value,
    pointer: Value,
}

fn sample() -> Sample {
    let (mut b, [pointer, count]) = Builder::new(Caps::BASELINE, false);
    let address = Address::new(pointer, 0);
    let loaded = b.read(address, Ty::new(Type::I32, 4));
    let mut join = Join::default();
    let is_zero = b.compare_const(Cmp::Eq, count, 0);
    b.jump_when(is_zero, true, &mut join, &[loaded]);
    let doubled = b.add(loaded, loaded);
    b.jump(&mut join, &[doubled]);
    let merged = b.enter(join).unwrap()[0];
    let sum = b.add(merged, loaded);
    b.write(address, sum);
    b.ret(0);
    Sample {
        program: b.finish(),
        loaded,
        doubled,
        sum,
        pointer,
    }
}

fn problem(spoil: impl FnOnce(&mut Sample)) -> String {
    let mut sample = sample();
    assert_eq!(verify(&sample.program, &Caps::BASELINE), Ok(()));
    spoil(&mut sample);
    verify(&sample.program, &Caps::BASELINE).unwrap_err()
}

#[test]
fn wrong_operations_are_refused() {
    let with_sum = |op: fn(&Sample) -> Op| problem(|it| it.program.values[it.sum].op = op(it));
    assert!(with_sum(|it| Op::Binary(BinOp::Add, it.doubled, it.loaded)).contains("dominate"));
    assert!(with_sum(|it| Op::Binary(BinOp::Add, it.sum, it.loaded)).contains("dominate"));
    assert!(with_sum(|it| Op::Binary(BinOp::Add, it.pointer, it.loaded)).contains("types"));
    assert!(with_sum(|it| Op::Binary(BinOp::FAdd, it.loaded, it.loaded)).contains("types"));
    assert!(with_sum(|it| Op::Binary(BinOp::Shl, it.loaded, it.loaded)).contains("capabilities"));
    assert!(with_sum(|it| Op::Prefetch(Address::new(it.loaded, 0))).contains("address"));
    assert!(problem(|it| it.program.values[it.loaded].ty.lanes = 6).contains("registers"));
}

#[test]
fn wrong_edges_are_refused() {
    // Blocks 1 and 2 are the sides of the branch, and they meet in block 3.
    let with_end = |block, to, args: fn(&Sample) -> Vec<Value>| {
        problem(|it| it.program.blocks[Block::new(block)].end = End::Jump(Block::new(to), args(it)))
    };
    assert!(with_end(1, 3, |it| vec![it.pointer]).contains("arguments"));
    assert!(with_end(1, 2, |_| vec![]).contains("another predecessor"));
    assert!(with_end(0, 1, |_| vec![]).contains("not reached"));
}
