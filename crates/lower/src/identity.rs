//! Whether a twin stands for the function that Rust calls. Twins are found by name, and not every function has one.

use crate::{Callee, Flow, Lowering, Operator, RustType, place::Place};

impl Lowering {
    /// `named` is the function that a path in the source means.
    pub(crate) fn describes(&mut self, callee: Callee, named: RustType) -> Flow<bool> {
        let Callee::Function(function) = callee else { return Ok(named.is_library()) };
        let instance = self.instance(function)?;
        Ok(match instance.original {
            Some(original) => original == named.id,
            None if instance.syntax.at.is_none() => named.is_library(),
            None => instance.syntax.in_trait == named.trait_path().is_some(),
        })
    }

    /// Refuses a call of a trait's method on a type with an unmarked one of that name, which has no twin to win.
    pub(crate) fn refuse_hidden(&mut self, callee: Callee, receiver: &Place) -> Flow<()> {
        let Some(info) = self.form(receiver).info().filter(|info| !info.unmarked.is_empty()) else { return Ok(()) };
        // The library knows a user's type only through its bounds.
        if self.frame().instance.syntax.at.is_none() {
            return Ok(());
        }
        let method = match callee {
            Callee::Operator(operator) => match operator.op {
                Operator::From => "into".into(),
                Operator::TryFrom => "try_into".into(),
                op => op.method().into(),
            },
            Callee::Function(function) => match &self.instance(function)?.syntax {
                method if method.in_trait || method.at.is_none() => method.name.clone(),
                _ => return Ok(()),
            },
        };
        if info.unmarked.contains(&&*method) { self.fail(info.ty.hides(&method)) } else { Ok(()) }
    }

    /// A probe puts a wrapper before some receivers, and an impl for all types takes that for its `Self`.
    pub(crate) fn refuse_wrapper(&self, receiver: RustType, method: &str) -> Flow<()> {
        let ty = receiver.peel().1;
        if ty.starts_with("ambidex::") && (ty.contains("::__Receiver<") || ty.contains("::__Extended<")) {
            return self.fail(format!(
                "a trait of all types shares the name `{method}` with a method of std's or glam's; call it by its path"
            ));
        }
        Ok(())
    }

    /// Refuses a call of a trait's method where Rust takes a library type's own.
    ///
    /// `depth` is the number of references in the trait's `self`, and `references` that in the receiver.
    pub(crate) fn refuse_outranked(&mut self, callee: Callee, depth: usize, references: usize) -> Flow<()> {
        let Callee::Function(function) = callee else { return Ok(()) };
        let instance = self.instance(function)?;
        let Some((own_depth, ty)) = instance.inherent_self.map(RustType::peel) else { return Ok(()) };
        // The trait's comes first only if it alone takes the receiver as it is.
        if depth != own_depth && depth == references.min(1) {
            return Ok(());
        }
        let method = &instance.syntax.name;
        self.fail(format!(
            "`{ty}::{method}` hides a trait's method, and kernels do not have it; call the trait's by its path"
        ))
    }
}
