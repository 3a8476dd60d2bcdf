//! Turns a kernel's syntax, and the facts that rustc inferred for it, into IR.
//!
//! Lowering is a partial evaluator that inlines every call. A value carries its own structure, so
//! structs, enums, closures, iterators and references need no type descriptions, and only their
//! scalars reach the IR. Whatever is mutable, or merges from several paths, lives in a cell
//! (`cell.rs`), which the IR's passes turn back into SSA values.
//!
//! This crate is an implementation detail of `ambidex`, and has no stable API.

#![allow(missing_docs)]

mod arithmetic;
mod call;
mod capture;
mod cast;
mod cell;
mod compare;
mod constant;
mod control;
mod conversion;
mod default;
mod expr;
mod facts;
mod identity;
mod index;
mod intrinsic;
mod iterator;
mod kernel;
mod layout;
mod memory;
mod message;
mod operator;
mod pattern;
mod place;
mod shown;
mod span;
mod types;
mod value;

pub use ambidex_syntax::{Operator, Scalar};
pub use facts::*;
pub use kernel::{Kernel, KernelParam, Passing, lower};
pub use layout::Layout;
pub use shown::Shown;
pub use types::*;

use ambidex_core::{Error, ErrorKind, backend::Dialect, ir};
use rustc_hash::FxHashMap;
use std::{any::TypeId, rc::Rc, sync::Arc};

/// The most expressions that a kernel may have once every call is inlined.
const MAX_EXPRESSIONS: usize = 1_000_000;
/// How deep branches and loops may nest, and how deep calls may.
const MAX_NESTING: usize = 256;
/// How deep expressions may nest once every call is inlined. In a debug build, a level takes some
/// 30 KiB of stack.
const MAX_EXPRESSION_DEPTH: usize = 4096;

/// Why lowering does not go on to the next statement.
enum Stop {
    /// Control has left, and this ends the current body.
    Jump(ir::Jump),
    Error(Error),
}

type Flow<T> = Result<T, Stop>;

/// A line of the user's source.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Line {
    file: Arc<str>,
    line: u32,
}

struct Lowering {
    ir: ir::Builder,
    dialect: Dialect,
    at: Line,
    expressions: usize,
    /// How many expressions enclose the current one.
    depth: usize,
    cells: cell::Cells,
    control: control::Control,
    frames: Vec<call::Frame>,
    instances: FxHashMap<TypeId, Rc<call::Instance>>,
    /// Generic operator impls that rustc resolved somewhere in this kernel.
    operators: FxHashMap<OperatorKey, FunctionRef>,
    constants: constant::Constants,
    access_sites: FxHashMap<Line, ir::Site>,
    /// The variables of types without `Copy` that were assigned, in order.
    reassigned: Vec<cell::NodeId>,
    /// Where the iterator that is being stepped goes when it ends or skips an item.
    consumers: Vec<iterator::Consumer>,
}

impl Lowering {
    /// Refuses the kernel, naming the current line.
    fn refuse<T>(&self, kind: ErrorKind, cause: impl std::fmt::Display) -> Flow<T> {
        let (kernel, Line { file, line }) = (&self.ir.function.name, &self.at);
        let message = format!("kernel `{kernel}` cannot be compiled: {file}:{line}: {cause}");
        Err(Stop::Error(Error::new(kind, message)))
    }

    fn fail<T>(&self, cause: impl std::fmt::Display) -> Flow<T> {
        self.refuse(ErrorKind::Compile, cause)
    }

    /// Counts work against the size limit.
    fn spend(&mut self) -> Flow<()> {
        self.expressions += 1;
        if self.expressions <= MAX_EXPRESSIONS {
            return Ok(());
        }
        let cause = format!(
            "it is too large: the limit is {MAX_EXPRESSIONS} expressions once every call is \
             inlined; call large functions from a loop instead of many times over"
        );
        self.refuse(ErrorKind::Unsupported, cause)
    }

    /// Lowers an expression that is inside the current one.
    fn descend<T>(&mut self, lower: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        if self.depth == MAX_EXPRESSION_DEPTH {
            let cause = format!(
                "its expressions nest past the limit of {MAX_EXPRESSION_DEPTH} once every call is \
                 inlined; split long chains with `let`"
            );
            return self.refuse(ErrorKind::Unsupported, cause);
        }
        self.depth += 1;
        let result = lower(self);
        self.depth -= 1;
        result
    }

    fn check_nesting(&self, depth: usize) -> Flow<()> {
        if depth <= MAX_NESTING {
            return Ok(());
        }
        self.refuse(
            ErrorKind::Unsupported,
            format!("its calls, branches and loops nest past the limit of {MAX_NESTING}"),
        )
    }
}

/// For code that no point can reach, such as the use of a variant that is never made.
fn unreachable<T>() -> Flow<T> {
    Err(Stop::Jump(ir::Jump::Unreachable))
}
