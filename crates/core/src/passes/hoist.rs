//! Loop-invariant code motion: moves what does not change in a loop to just before it.
//!
//! ```text
//!                                 row = i * 3
//! for k in 0..n {                 own = if row < x.len() { x[row] } else { undef }
//!     sum += x[i * 3] * x[k]  =>  for k in 0..n {
//! }                                   sum += own * x[k]
//!                                 }
//! ```
//!
//! The loop might never have made a load that is moved, so that gets a test of its own bounds.

use crate::ir::{BinOp::*, *};
use cranelift_entity::SecondaryMap;

pub fn hoist(mut function: Function) -> Function {
    let mut body = function.take_body();
    let mut hoisting = Hoisting {
        b: Builder::new(function),
        levels: SecondaryMap::new(),
        before_loops: Vec::new(),
    };
    hoisting.body(&mut body);
    hoisting.b.extend(body.stmts);
    hoisting.b.finish(body.end)
}

struct Hoisting {
    b: Builder,
    /// How many loops enclose each definition.
    levels: SecondaryMap<Value, usize>,
    /// What goes before each enclosing loop, outermost first.
    before_loops: Vec<Vec<Stmt>>,
}

impl Hoisting {
    fn body(&mut self, body: &mut Body) {
        let level = self.before_loops.len();
        for mut stmt in std::mem::take(&mut body.stmts) {
            match &mut stmt {
                &mut Stmt::Let(value) if self.try_to_move(value) => continue,
                Stmt::Loop {
                    head, body: inner, ..
                } => {
                    self.set_level_of_params(*head, level + 1);
                    self.before_loops.push(Vec::new());
                    self.body(inner);
                    body.stmts
                        .extend(self.before_loops.pop().into_iter().flatten());
                }
                _ => stmt.bodies_mut().for_each(|inner| self.body(inner)),
            }
            if let Some(label) = stmt.label() {
                self.set_level_of_params(label, level);
            }
            body.stmts.push(stmt);
        }
    }

    fn set_level_of_params(&mut self, label: Label, level: usize) {
        for &param in self.b.function.params(label) {
            self.levels[param] = level;
        }
    }

    /// Moves a definition out of every loop that defines none of its operands. Says whether it
    /// moved.
    fn try_to_move(&mut self, value: Value) -> bool {
        let op = self.b.function.op(value);
        let level = self.before_loops.len();
        let lowest = op
            .operands()
            .map(|operand| self.levels[operand])
            .max()
            .unwrap_or(0);
        self.levels[value] = level;
        let moved = match op {
            _ if lowest == level => return false,
            Op::Load(access)
                if self.b.function.is_read_only(access.memory)
                    && can_test_bounds(&self.b.function, access) =>
            {
                self.b.open();
                load_if_in_bounds(&mut self.b, access, value);
                self.b.close(Jump::Unreachable).stmts
            }
            _ if op.is_pure() => vec![Stmt::Let(value)],
            _ => return false,
        };
        self.levels[value] = lowest;
        self.before_loops[lowest].extend(moved);
        true
    }
}

/// Whether one comparison of the index tells if the access is in bounds.
pub fn can_test_bounds(function: &Function, access: Access) -> bool {
    let within_stride =
        access.stride > 0 && access.offset % access.stride + access.ty.bytes() <= access.stride;
    match function.memories[access.memory].kind {
        MemoryKind::Buffer(n) => {
            within_stride
                && function.buffers[n as usize]
                    .element_size
                    .is_multiple_of(access.stride)
        }
        MemoryKind::Local { .. } => true,
        _ => within_stride,
    }
}

/// Makes `result` a parameter that holds what the access loads, or anything if it is out of bounds.
pub fn load_if_in_bounds(b: &mut Builder, access: Access, result: Value) {
    let index_type = b.function.ty(access.index);
    let stride = u64::from(access.stride);
    // These memories need not end with a whole stride, as when an array follows a smaller field.
    let within = |bytes: u64| {
        bytes
            .checked_sub(access.end().into())
            .map_or(0, |spare| spare / stride + 1)
    };
    let limit = match &b.function.memories[access.memory].kind {
        &MemoryKind::Buffer(n) => {
            // The whole strides of the buffer, less those that the offset skips, but at least 0.
            let element_size = u64::from(b.function.buffers[n as usize].element_size);
            let len = b.emit(index_type, Op::Builtin(Builtin::Len(n)));
            let strides = b.binary_const(Mul, len, element_size / stride);
            let skipped = u64::from(access.offset) / stride;
            let strides = b.binary_const(UMax, strides, skipped);
            b.binary_const(Sub, strides, skipped)
        }
        MemoryKind::Args => b.constant(index_type, within(b.function.args_size.into())),
        MemoryKind::Table(bytes) => b.constant(index_type, within(bytes.len() as u64)),
        &MemoryKind::Local { len, .. } => b.constant(index_type, len.into()),
        tile => b.constant(index_type, within(tile.tile_bytes())),
    };
    let condition = b.compare(Cmp::ULt, access.index, limit);
    let nothing = b.undef(access.ty.value_type());
    b.function.values[result].op = Op::Param;
    let label = b.function.labels.push(LabelData {
        params: Values::from_slice(&[result]),
    });
    b.open();
    let loaded = b.load(access);
    let then = b.close(Jump::To(label, Values::from_slice(&[loaded])));
    b.push(Stmt::If {
        condition,
        label,
        then,
        otherwise: Body::jump(label, &[nothing]),
    });
}
