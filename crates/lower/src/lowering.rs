//! The state of one run of lowering, and its limits.

use crate::{
    FunctionRef, OperatorKey,
    builtin::iterator,
    description::spelling,
    evaluate::{call, control},
    storage::{constant, local},
};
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

/// Which of Rust's two meanings a kernel gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Build {
    /// Integers wrap, and `debug_assert!` does nothing.
    Release,
    /// Overflow is a fault, and so is a `debug_assert!` that fails.
    Debug,
}

/// Why lowering does not go on to the next statement.
pub(crate) enum Stop {
    /// Control has left, and this ends the current body.
    Jump(ir::Jump),
    Error(Error),
}

pub(crate) type Lowered<T> = Result<T, Stop>;

/// A line of the user's source.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Line {
    pub file: Arc<str>,
    pub line: u32,
}

pub(crate) struct Lowering {
    pub ir: ir::Builder,
    build: Build,
    /// A kernel has none, so that one lowering serves every device. A maths function's body has.
    pub dialect: Option<Dialect>,
    pub at: Line,
    expressions: usize,
    /// How many expressions enclose the current one.
    depth: usize,
    pub locals: local::Locals,
    pub control: control::Control,
    pub frames: Vec<call::Frame>,
    pub instances: FxHashMap<TypeId, Rc<call::Instance>>,
    /// Generic operator impls that rustc resolved somewhere in this kernel.
    pub operators: FxHashMap<OperatorKey, FunctionRef>,
    pub constants: constant::Constants,
    /// The buffers of which each point has its own element, so that a padding cell has none.
    pub own_elements: Vec<u32>,
    pub access_sites: FxHashMap<Line, ir::Site>,
    /// The variables of types without `Copy` that were assigned, in order.
    pub reassigned: Vec<local::NodeId>,
    /// Where the iterator that is being stepped goes when it ends or skips an item.
    pub consumers: Vec<iterator::Consumer>,
}

impl Lowering {
    /// Gives `function` the body that `lower` makes.
    pub fn make(
        function: ir::Function,
        build: Build,
        lower: impl FnOnce(&mut Self) -> Lowered<()>,
    ) -> Result<ir::Function, Error> {
        if !spelling::is_as_expected() {
            let cause = "this version of Rust spells types in a new way; update Ambidex";
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        let done = Stop::Jump(ir::Jump::To(function.exit, ir::Values::new()));
        let mut lowering = Self {
            ir: ir::Builder::new(function),
            build,
            dialect: None,
            at: Line::default(),
            expressions: 0,
            depth: 0,
            locals: Default::default(),
            control: Default::default(),
            frames: Vec::new(),
            instances: Default::default(),
            operators: Default::default(),
            constants: Default::default(),
            own_elements: Vec::new(),
            access_sites: Default::default(),
            reassigned: Vec::new(),
            consumers: Vec::new(),
        };
        let result = lowering.open_body().and_then(|()| lower(&mut lowering));
        match lowering.close_body(result.err().unwrap_or(done)) {
            Ok(body) => {
                for stmt in body.stmts {
                    lowering.ir.push(stmt);
                }
                Ok(lowering.ir.finish(body.end))
            }
            Err(Stop::Error(error)) => Err(error),
            Err(Stop::Jump(_)) => unreachable!("a jump ends its body"),
        }
    }

    pub fn is_debug(&self) -> bool {
        self.build == Build::Debug
    }

    /// Refuses the kernel, naming the current line.
    pub fn refuse<T>(&self, kind: ErrorKind, cause: impl std::fmt::Display) -> Lowered<T> {
        let (kernel, Line { file, line }) = (&self.ir.function.name, &self.at);
        let message = format!("kernel `{kernel}` cannot be compiled: {file}:{line}: {cause}");
        Err(Stop::Error(Error::new(kind, message)))
    }

    pub fn fail<T>(&self, cause: impl std::fmt::Display) -> Lowered<T> {
        self.refuse(ErrorKind::Compile, cause)
    }

    /// Counts work against the size limit.
    pub fn spend(&mut self) -> Lowered<()> {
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
    pub fn descend<T>(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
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

    pub fn check_nesting(&self, depth: usize) -> Lowered<()> {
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
pub(crate) fn unreachable<T>() -> Lowered<T> {
    Err(Stop::Jump(ir::Jump::Unreachable))
}
