//! The one error type of all Ambidex's crates.

use crate::ledger::Audience;
use std::{fmt, sync::Arc};

/// The result of anything in Ambidex that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. The message names the cause.
///
/// A fault or a race also gives its [`kernel`](Self::kernel), [`file`](Self::file),
/// [`line`](Self::line) and [`point`](Self::point) as values.
#[derive(Clone)]
pub struct Error(Arc<Details>);

/// Clones of an error share these, and so stand for one event.
struct Details {
    kind: ErrorKind,
    message: Arc<str>,
    origin: Option<Origin>,
    audience: Audience,
}

/// Where a kernel failed.
#[derive(Clone)]
pub(crate) struct Origin {
    pub kernel: Arc<str>,
    pub file: Arc<str>,
    pub line: u32,
    pub point: [usize; 3],
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A point did what panics in Rust: a bad index, a zero divisor, a failed assertion.
    Fault,
    /// Two points raced on one element. Only the `check` device finds these.
    Race,
    /// A wrong length, grid, tile or argument, or another device's buffer.
    InvalidArgument,
    /// The kernel or shader cannot be compiled: recursion, an unmarked `impl`, a divergent barrier.
    Compile,
    /// The device lacks a feature, or a limit was passed.
    Unsupported,
    /// An allocation is too large.
    OutOfMemory,
    /// No such device exists.
    NoDevice,
    /// The device was lost, its driver failed, or it refused work that it had begun.
    Device,
    /// Something panicked inside Ambidex. The device stays usable.
    Internal,
}

impl Error {
    /// An error of your own, for an operation that you build on Ambidex.
    pub fn new(kind: ErrorKind, message: impl Into<Arc<str>>) -> Self {
        Self::with_origin(kind, message.into(), None)
    }

    pub(crate) fn with_origin(kind: ErrorKind, message: Arc<str>, origin: Option<Origin>) -> Self {
        Self(Arc::new(Details {
            kind,
            message,
            origin,
            audience: Audience::default(),
        }))
    }

    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The name of the kernel that faulted or raced.
    pub fn kernel(&self) -> Option<&str> {
        self.0.origin.as_ref().map(|origin| &*origin.kernel)
    }

    /// The source file of a fault, as `file!()` gives it. For a race, it is that of the later
    /// access.
    pub fn file(&self) -> Option<&str> {
        self.0.origin.as_ref().map(|origin| &*origin.file)
    }

    /// The line in that [`file`](Self::file).
    pub fn line(&self) -> Option<u32> {
        self.0.origin.as_ref().map(|origin| origin.line)
    }

    /// The point that faulted or raced, as `[x, y, z]` in the whole grid.
    pub fn point(&self) -> Option<[usize; 3]> {
        self.0.origin.as_ref().map(|origin| origin.point)
    }

    /// Whether the work that failed is sure to have changed nothing.
    #[doc(hidden)]
    pub fn is_refusal(&self) -> bool {
        !matches!(
            self.kind(),
            ErrorKind::Fault | ErrorKind::Race | ErrorKind::Device | ErrorKind::Internal
        )
    }

    /// This error, for work that had already changed something. A refusal would say that it had
    /// not.
    #[doc(hidden)]
    #[must_use]
    pub fn after_starting(self, work: impl fmt::Display) -> Self {
        if self.is_refusal() {
            crate::error!(Device, "{work} stopped halfway: {self}")
        } else {
            self
        }
    }

    /// The same error with another message, as an event of its own that nobody has heard of.
    pub(crate) fn reworded(&self, message: impl Into<Arc<str>>) -> Self {
        Self::with_origin(self.0.kind, message.into(), self.0.origin.clone())
    }

    pub(crate) fn audience(&self) -> &Audience {
        &self.0.audience
    }

    /// Whether no clone of it is left, so that no buffer can give it to a reader.
    pub(crate) fn is_last_clone(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}

impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        self.0.kind == other.0.kind && self.0.message == other.0.message
    }
}

impl Eq for Error {}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

// `main` and `unwrap` print errors with `Debug`, so it has to be readable too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.0.kind, self.0.message)
    }
}

impl std::error::Error for Error {}

/// Makes an [`Error`] from the name of its kind and a format string.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($message:tt)*) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)*))
    };
}
