//! The portable functions that a kernel has reached, and the impls of operators that they know of.

use crate::{
    Callee, Fact, Formatter, FunctionRef, Line, OperatorKey, OperatorUse, Original, RustType,
    TraitImpl, description::facts::registered,
};
use ambidex_syntax::{self as syntax, FactId, Location};
use rustc_hash::FxHashMap;
use std::{any::TypeId, rc::Rc, sync::Arc};

/// A function with its generic arguments chosen.
pub(crate) struct Instance {
    pub syntax: syntax::Function,
    pub formatters: &'static [Formatter],
    pub facts: Vec<Fact>,
    files: Vec<Arc<str>>,
    pub original: Option<Original>,
    pub in_impl: Option<TraitImpl>,
}

impl Instance {
    /// Only a user's code has lines.
    pub fn is_library(&self) -> bool {
        self.syntax.at.is_none()
    }

    pub fn line(&self, at: Location) -> Line {
        Line {
            file: self.files[at.file as usize].clone(),
            line: at.line,
        }
    }

    /// The type of a method's `self`.
    pub fn self_type(&self) -> RustType {
        let first = self.syntax.body.params[0].ty;
        self.ty(first.expect("a function's parameters have types"))
    }

    pub fn ty(&self, fact: FactId) -> RustType {
        match self.facts[fact as usize] {
            Fact::Type(ty) => ty,
            _ => unreachable!("the fact is a type"),
        }
    }
}

#[derive(Default)]
pub(crate) struct Functions {
    instances: FxHashMap<TypeId, Rc<Instance>>,
    /// Generic operator impls that rustc resolved somewhere in this kernel.
    operators: FxHashMap<OperatorKey, FunctionRef>,
}

impl Functions {
    /// An `Err` says why the function is not portable after all.
    pub fn instance(&mut self, function: FunctionRef) -> Result<Rc<Instance>, String> {
        if let Some(instance) = self.instances.get(&function.id) {
            return Ok(instance.clone());
        }
        let definition = (function.define)()?;
        let syntax =
            syntax::Function::from_bytes(definition.syntax).map_err(|cause| cause.to_string())?;
        // Code that is more generic may need these impls, and be unable to name them.
        for fact in &definition.facts {
            if let Fact::Callee(Callee::Operator(operator), _) = fact
                && let Some(function) = operator.function
            {
                self.operators.insert(operator.key(), function);
            }
        }
        let instance = Rc::new(Instance {
            files: syntax
                .files
                .iter()
                .map(|file| file.as_str().into())
                .collect(),
            syntax,
            formatters: definition.formatters,
            facts: definition.facts,
            original: definition.original,
            in_impl: definition.in_impl,
        });
        self.instances.insert(function.id, instance.clone());
        Ok(instance)
    }

    /// The portable impl of an operator for these types.
    pub fn lookup(&self, key: OperatorKey) -> Option<FunctionRef> {
        self.operators
            .get(&key)
            .copied()
            .or_else(|| registered(&key))
    }

    /// The impl that rustc found for a use of an operator, or else one for its types.
    pub fn portable_impl(&self, resolved: Option<OperatorUse>) -> Option<FunctionRef> {
        let operator = resolved?;
        operator.function.or_else(|| self.lookup(operator.key()))
    }
}
