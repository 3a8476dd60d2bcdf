//! Scalar code that counts: loops of known length, and coordinates.

use crate::vir::{Builder, Join, Value};
use ambidex_core::ir::{BinOp, Cmp};

impl AsMut<Builder> for Builder {
    fn as_mut(&mut self) -> &mut Builder {
        self
    }
}

/// A loop over `(0..end).step_by(step)`. `body` takes the counter and the variables, and gives
/// their next values. This gives their last ones, if the loop ends.
pub fn count_to<E: AsMut<Builder>>(
    emitter: &mut E,
    end: usize,
    step: usize,
    init: &[Value],
    body: impl FnOnce(&mut E, Value, &[Value]) -> Vec<Value>,
) -> Option<Vec<Value>> {
    let zero = emitter.as_mut().int(0);
    if end == 0 {
        return Some(init.to_vec());
    }
    if end <= step {
        return Some(body(emitter, zero, init));
    }
    let variables = emitter.as_mut().begin_loop(&[&[zero], init].concat());
    let next = body(emitter, variables[0], &variables[1..]);

    // The first turn is sure to run, so the test comes last.
    let b = emitter.as_mut();
    let mut done = Join::default();
    if b.is_reachable() {
        let counter = b.binary_const(BinOp::Add, variables[0], step as u64);
        let has_more = b.compare_const(Cmp::ULt, counter, end as u64);
        b.jump_when(has_more, false, &mut done, &next);
        b.repeat(&[&[counter], &next[..]].concat());
    }
    b.end_loop();
    b.enter(done)
}

/// The place of a number that counts along x fastest, given the sizes of x and y.
pub fn coordinates(
    b: &mut Builder,
    mut index: Value,
    sizes: [Value; 2],
    rank: usize,
) -> [Value; 3] {
    let mut place = [b.int(0); 3];
    for (axis, size) in sizes.into_iter().enumerate().take(rank - 1) {
        let above = b.binary(BinOp::UDiv, index, size);
        let taken = b.binary(BinOp::Mul, above, size);
        place[axis] = b.sub(index, taken);
        index = above;
    }
    place[rank - 1] = index;
    place
}

/// Adds one to the first of two coordinates. If it has a `limit`, it carries into the second there.
pub fn step(b: &mut Builder, [low, high]: [Value; 2], limit: Option<Value>) -> [Value; 2] {
    let low = b.binary_const(BinOp::Add, low, 1);
    carry(b, [low, high], limit)
}

/// If the first coordinate has reached its `limit`, starts it again and adds one to the second.
pub fn carry(b: &mut Builder, [low, high]: [Value; 2], limit: Option<Value>) -> [Value; 2] {
    let Some(limit) = limit else {
        return [low, high];
    };
    let is_past = b.compare(Cmp::Eq, low, limit);
    let zero = b.int(0);
    let next_high = b.binary_const(BinOp::Add, high, 1);
    [
        b.select(is_past, zero, low),
        b.select(is_past, next_high, high),
    ]
}
