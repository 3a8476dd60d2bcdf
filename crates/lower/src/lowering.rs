//! The state of one run of lowering, and its limits.

use crate::{
    Build,
    builtin::iterator::Consumer,
    description::spelling,
    emit::Emitter,
    evaluate::{call::Frame, control::Control, functions::Functions},
    storage::{constant::ConstantPlaces, locals::Locals},
};
use ambidex_core::{Error, ErrorKind, backend::Dialect, ir};

/// The most expressions that a kernel may have once every call is inlined.
const MAX_EXPRESSIONS: usize = 1_000_000;
/// How deep branches and loops may nest, and how deep calls may.
const MAX_NESTING: usize = 256;
/// How deep expressions may nest once every call is inlined. In a debug build, a level takes some
/// 30 KiB of stack.
const MAX_EXPRESSION_DEPTH: usize = 4096;

/// Why lowering does not go on to the next statement.
pub(crate) enum Stop {
    /// Control has left, and this ends the current body.
    Jump(ir::Jump),
    Error(Error),
}

pub(crate) type Lowered<T> = Result<T, Stop>;

/// The evaluator. Each part keeps its own state, and the methods here and in other files join them.
pub(crate) struct Lowering {
    pub ir: Emitter,
    pub functions: Functions,
    pub locals: Locals,
    pub constants: ConstantPlaces,
    pub control: Control,
    /// The calls that are being inlined, outermost first.
    pub frames: Vec<Frame>,
    /// Where each iterator that is being stepped goes when it ends or skips an item.
    pub consumers: Vec<Consumer>,
    /// A kernel has none, so that one lowering serves every device. A maths function's body has.
    pub dialect: Option<Dialect>,
    /// How many expressions have been lowered.
    expressions: usize,
    /// How many expressions enclose the current one.
    depth: usize,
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
            ir: Emitter::new(function, build),
            functions: Functions::default(),
            locals: Locals::default(),
            constants: ConstantPlaces::default(),
            control: Control::default(),
            frames: Vec::new(),
            consumers: Vec::new(),
            dialect: None,
            expressions: 0,
            depth: 0,
        };
        let result = lowering.open_body().and_then(|()| lower(&mut lowering));
        match lowering.close_body(result.err().unwrap_or(done)) {
            Ok(body) => Ok(lowering.ir.finish(body)),
            Err(Stop::Error(error)) => Err(error),
            Err(Stop::Jump(_)) => unreachable!("a jump ends its body"),
        }
    }

    /// Refuses the kernel as one that Ambidex cannot compile, naming the current line.
    pub fn fail<T>(&self, cause: impl std::fmt::Display) -> Lowered<T> {
        self.ir.fail(cause)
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
        self.ir.refuse(ErrorKind::Unsupported, cause)
    }

    /// Lowers an expression that is inside the current one.
    pub fn descend<T>(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        if self.depth == MAX_EXPRESSION_DEPTH {
            let cause = format!(
                "its expressions nest past the limit of {MAX_EXPRESSION_DEPTH} once every call is \
                 inlined; split long chains with `let`"
            );
            return self.ir.refuse(ErrorKind::Unsupported, cause);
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
        self.ir.refuse(
            ErrorKind::Unsupported,
            format!("its calls, branches and loops nest past the limit of {MAX_NESTING}"),
        )
    }
}

/// For code that no point can reach, such as the use of a variant that is never made.
pub(crate) fn unreachable<T>() -> Lowered<T> {
    Err(Stop::Jump(ir::Jump::Unreachable))
}
