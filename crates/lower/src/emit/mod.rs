//! Writes IR for Rust's primitives: constants, arithmetic, casts and checks.
//!
//! Nothing here knows of syntax, variables or calls. `storage/memory.rs` adds loads and stores.

pub(crate) mod arithmetic;
mod cast;

use crate::{Lowered, Scalar, Stop, storage::value::ir_type, unreachable};
use ambidex_core::{
    Error, ErrorKind,
    ir::{self, Cmp, Message, SiteData, Stmt, Type},
};
use rustc_hash::FxHashMap;
use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
};

/// Which of Rust's two meanings a kernel gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Build {
    /// Integers wrap, and `debug_assert!` does nothing.
    Release,
    /// Overflow is a fault, and so is a `debug_assert!` that fails.
    Debug,
}

/// A line of the user's source.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Line {
    pub file: Arc<str>,
    pub line: u32,
}

/// The IR's builder, which it derefs to, and what Rust's rules need besides.
pub(crate) struct Emitter {
    builder: ir::Builder,
    build: Build,
    /// The line that a check or a refusal made now belongs to.
    pub at: Line,
    /// The buffers of which each point has its own element, so that a padding cell has none.
    pub own_elements: Vec<u32>,
    access_sites: FxHashMap<Line, ir::Site>,
}

impl Deref for Emitter {
    type Target = ir::Builder;

    fn deref(&self) -> &ir::Builder {
        &self.builder
    }
}

impl DerefMut for Emitter {
    fn deref_mut(&mut self) -> &mut ir::Builder {
        &mut self.builder
    }
}

impl Emitter {
    pub fn new(function: ir::Function, build: Build) -> Self {
        Self {
            builder: ir::Builder::new(function),
            build,
            at: Line::default(),
            own_elements: Vec::new(),
            access_sites: FxHashMap::default(),
        }
    }

    pub fn finish(mut self, body: ir::Body) -> ir::Function {
        for stmt in body.stmts {
            self.push(stmt);
        }
        self.builder.finish(body.end)
    }

    pub fn is_debug(&self) -> bool {
        self.build == Build::Debug
    }

    /// Refuses the kernel, naming the current line.
    pub fn refuse<T>(&self, kind: ErrorKind, cause: impl std::fmt::Display) -> Lowered<T> {
        let kernel = &self.function.name;
        let Line { file, line } = &self.at;
        let message = format!("kernel `{kernel}` cannot be compiled: {file}:{line}: {cause}");
        Err(Stop::Error(Error::new(kind, message)))
    }

    pub fn fail<T>(&self, cause: impl std::fmt::Display) -> Lowered<T> {
        self.refuse(ErrorKind::Compile, cause)
    }

    pub(crate) fn integer(&mut self, scalar: Scalar, value: i128) -> ir::Value {
        self.constant(ir_type(scalar), value as u64)
    }

    /// A `usize`.
    pub(crate) fn index(&mut self, value: u64) -> ir::Value {
        self.constant(Type::I64, value)
    }

    pub(crate) fn truth(&mut self, value: bool) -> ir::Value {
        self.constant(Type::Bool, value.into())
    }

    /// The index of an enum's variant, or of any other choice.
    pub(crate) fn tag(&mut self, index: usize) -> ir::Value {
        self.constant(Type::I32, index as u64)
    }

    /// The bits of a value that is a constant.
    pub(crate) fn known(&self, value: ir::Value) -> Option<u64> {
        self.function.constant(value)
    }

    /// Whether a run-time tag is `index`.
    pub(crate) fn tag_is(&mut self, tag: ir::Value, index: usize) -> ir::Value {
        self.compare_const(Cmp::Eq, tag, index as u64)
    }

    pub(crate) fn site(&mut self, message: Option<Message>) -> ir::Site {
        let function = &mut self.builder.function;
        function.sites.push(SiteData {
            kernel: function.name.clone(),
            file: self.at.file.clone(),
            line: self.at.line,
            message,
        })
    }

    /// The site, without a message, of the current line.
    pub(crate) fn access_site(&mut self) -> ir::Site {
        if let Some(&site) = self.access_sites.get(&self.at) {
            return site;
        }
        let site = self.site(None);
        self.access_sites.insert(self.at.clone(), site);
        site
    }

    /// Faults unless `ok`.
    pub(crate) fn check(
        &mut self,
        ok: ir::Value,
        values: &[ir::Value],
        message: impl Fn(&[u64]) -> String + Send + Sync + 'static,
    ) -> Lowered<()> {
        let known = self.known(ok);
        if known != Some(1) {
            let site = self.site(Some(Message::new(message)));
            self.push(Stmt::Check {
                ok,
                site,
                values: values.into(),
            });
        }
        // Nothing runs after a check that always fails.
        if known == Some(0) {
            unreachable()
        } else {
            Ok(())
        }
    }
}
