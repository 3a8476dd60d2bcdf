//! Lines of the user's source, and the messages of the checks and prints that stand there.

use crate::{Domain, Error, ErrorKind, error::Origin};
use std::{fmt, sync::Arc};

/// The most values that a check or a print carries.
pub const MAX_SITE_VALUES: usize = 32;

/// A place in the user's source.
#[derive(Clone, Debug)]
pub struct SiteData {
    /// A fused function holds the sites of several kernels.
    pub kernel: Arc<str>,
    pub file: Arc<str>,
    pub line: u32,
    /// For checks and prints.
    pub message: Option<Message>,
}

type Render = dyn Fn(&[u64]) -> String + Send + Sync;

/// Turns the values of a check or a print into text. A print's text includes its newline.
#[derive(Clone)]
pub struct Message(pub Arc<Render>);

impl Message {
    pub fn new(render: impl Fn(&[u64]) -> String + Send + Sync + 'static) -> Self {
        Self(Arc::new(render))
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Message")
    }
}

impl SiteData {
    pub fn render(&self, values: &[u64]) -> String {
        self.message
            .as_ref()
            .map_or_else(String::new, |message| message.0(values))
    }

    /// The same site for other values, from which `restore` makes the ones that this takes.
    #[must_use]
    pub fn adapted(&self, restore: impl Fn(&[u64]) -> Vec<u64> + Send + Sync + 'static) -> Self {
        let message = self
            .message
            .clone()
            .map(|inner| Message::new(move |values| inner.0(&restore(values))));
        Self {
            message,
            ..self.clone()
        }
    }

    /// The error for a check that failed here.
    pub fn fault(&self, domain: &Domain, point: [usize; 3], values: &[u64]) -> Error {
        let shown = domain.show_point(point);
        let message = format!(
            "kernel `{}` faulted at {self}, at point {shown}: {}",
            self.kernel,
            self.render(values)
        );
        self.error(ErrorKind::Fault, message, point)
    }

    /// An error that tells that it arose here, at `point`.
    pub(crate) fn error(&self, kind: ErrorKind, message: String, point: [usize; 3]) -> Error {
        let origin = Origin {
            kernel: self.kernel.clone(),
            file: self.file.clone(),
            line: self.line,
            point,
        };
        Error::with_origin(kind, message.into(), Some(origin))
    }
}

impl fmt::Display for SiteData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl Domain {
    /// A point as messages give it: `7`, `(7, 2)` or `(7, 2, 0)`.
    pub fn show_point(&self, [x, y, z]: [usize; 3]) -> String {
        match self.rank {
            1 if y == 0 && z == 0 => x.to_string(),
            2 if z == 0 => format!("({x}, {y})"),
            _ => format!("({x}, {y}, {z})"),
        }
    }
}
