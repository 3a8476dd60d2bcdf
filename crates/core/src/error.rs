use std::{fmt, sync::Arc};

/// The result of anything in Ambidex that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. The message names the cause.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: Arc<str>,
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
    /// The device was lost, or its driver failed.
    Device,
}

impl Error {
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl Into<Arc<str>>) -> Self {
        Self { kind, message: message.into() }
    }

    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

// `main` and `unwrap` print errors with `Debug`, so it has to be readable too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.kind, self.message)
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
