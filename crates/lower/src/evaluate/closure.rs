//! Making and calling closures. `capture.rs` finds what one takes of each variable.

use super::{capture::Captured, functions::Instance};
use crate::{
    Derive, Lowered, Lowering, Style,
    storage::{
        place::{Outline, Place},
        value::{RecordKind, Value},
    },
};
use ambidex_syntax::Closure;
use rustc_hash::FxHashMap;
use std::rc::Rc;

#[derive(Clone)]
pub(crate) struct ClosureCode {
    owner: Rc<Instance>,
    syntax: Rc<Closure>,
    /// What it takes of each variable. This is empty with `move`, which takes each whole.
    captured: Rc<[Captured]>,
    /// How many reassignments had been noted when it was made. Only later ones concern it.
    made: usize,
}

impl ClosureCode {
    pub fn same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.syntax, &other.syntax)
    }
}

/// The two fields for each variable of a closure without `move`.
const REFERENCE: usize = 0;
const COPIES: usize = 1;

impl Lowering {
    /// Each field is a variable's value, or without `move` a pair of a reference to it and copies
    /// of its parts.
    pub(crate) fn closure(&mut self, syntax: &Rc<Closure>) -> Lowered<Value> {
        let mut fields = Vec::new();
        let mut all_captured = Vec::new();
        for capture in &syntax.captures {
            let variable = self
                .frame()
                .vars
                .get(&capture.var)
                .cloned()
                .unwrap_or(Place::Value(Value::Unset));
            if syntax.moves {
                fields.push(self.read(&variable)?);
                continue;
            }
            let captured = self.captured(capture.var, &variable, &syntax.body.expr);
            let copies = self.read_parts(&variable, &captured.copies)?;
            let reference = if captured.borrows {
                Value::reference(variable)
            } else {
                Value::Unset
            };
            fields.push(Value::tuple([reference, copies]));
            all_captured.push(captured);
        }
        let code = ClosureCode {
            owner: self.frame().instance.clone(),
            syntax: syntax.clone(),
            captured: all_captured.into(),
            made: self.locals.reassignments(),
        };
        Ok(Value::Record(RecordKind::Closure(code), fields.into()))
    }

    /// A closure without `move` still takes a value that it changes and then consumes, but lowering
    /// gives it a reference. The two differ if the variable is then given a new value, which this
    /// records.
    pub(crate) fn note_reassignment(&mut self, variable: &Place) {
        let is_moved = match self.outline(variable) {
            Outline::Record(
                RecordKind::Range { .. } | RecordKind::Indexed { .. } | RecordKind::Stream { .. },
                _,
            ) => true,
            form => form.info().is_some_and(|info| {
                info.style == Style::User && !info.derives.contains(Derive::Copy)
            }),
        };
        if let Place::Local(local) = variable
            && is_moved
            && !self.frame().is_closure
        {
            self.locals.note_reassignment(local.node);
        }
    }

    pub(super) fn call_closure(
        &mut self,
        code: &ClosureCode,
        closure: &Place,
        args: Vec<Value>,
    ) -> Lowered<Value> {
        let mut vars = FxHashMap::default();
        let mut displaced = Vec::new();
        for (index, capture) in code.syntax.captures.iter().enumerate() {
            let field = self.field(closure, 0, index)?;
            let variable = match code.captured.get(index) {
                // With `move`, the field is the variable.
                None => self.addressable(field, capture.mutable)?,
                Some(Captured { borrows: false, .. }) => {
                    let copies = self.read_field(&field, COPIES)?;
                    self.addressable(Place::Value(copies), false)?
                }
                Some(Captured { copies: paths, .. }) => {
                    let variable = self.borrowed_variable(code, &field)?;
                    // During the call, the closure's copies stand in for those parts of the
                    // variable.
                    if !paths.is_empty() {
                        displaced.push((variable.clone(), self.read_parts(&variable, paths)?));
                        let copies = self.read_field(&field, COPIES)?;
                        self.write(&variable, copies)?;
                    }
                    variable
                }
            };
            vars.insert(capture.var, variable);
        }
        let result = self.run(&code.owner, &code.syntax.body, Some(vars), args)?;
        for (variable, parts) in displaced {
            self.write(&variable, parts)?;
        }
        Ok(result)
    }

    fn borrowed_variable(&mut self, code: &ClosureCode, field: &Place) -> Lowered<Place> {
        let reference = self.field(field, 0, REFERENCE)?;
        match self.deref(&reference)? {
            Place::Local(local) if self.locals.is_reassigned_since(local.node, code.made) => self
                .fail(
                    "this closure took a variable that has been assigned since; write `move` \
                     before it",
                ),
            variable => Ok(variable),
        }
    }
}
