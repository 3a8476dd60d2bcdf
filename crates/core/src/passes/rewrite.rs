//! The driver of most passes. It rebuilds a function with the same control flow, and leaves the
//! pass's [`RewriteRules`] to say what else changes. All goes through the builder, so it folds on
//! the way.
//!
//! A pass that only swaps operations needs just a closure, for [`replace`].

use crate::ir::*;
use cranelift_entity::{SecondaryMap, packed_option::PackedOption};

/// New values go in the same table as the old ones, which can still be looked up.
pub struct Rewriter {
    pub b: Builder,
    replacements: SecondaryMap<Value, PackedOption<Value>>,
}

/// All that these methods are given is from the old function.
pub trait RewriteRules {
    /// What stands for the value of a `Let`.
    fn value(&mut self, r: &mut Rewriter, old: Value) -> Value {
        r.copy(old)
    }

    /// Any other statement that is not a construct.
    fn statement(&mut self, r: &mut Rewriter, stmt: Stmt) {
        r.copy_statement(stmt);
    }

    /// The arguments of a jump, or the first values of a loop.
    fn args(&mut self, r: &mut Rewriter, _label: Label, args: &[Value]) -> Values {
        r.all(args)
    }

    /// The label's parameters have come into view.
    fn params(&mut self, _r: &mut Rewriter, _label: Label) {}

    /// A nested body begins.
    fn open(&mut self) {}

    /// That body has ended.
    fn close(&mut self) {}
}

pub fn rewrite(mut function: Function, rules: &mut impl RewriteRules) -> Function {
    let body = function.take_body();
    let mut rewriter = Rewriter::new(function);
    let end = rewriter.statements(rules, body);
    rewriter.b.finish(end)
}

/// Replaces each value for which `rule` gives another. It gets the old value, and its operation on
/// the new operands.
pub fn replace(
    function: Function,
    rule: impl FnMut(&mut Builder, Value, Op) -> Option<Value>,
) -> Function {
    struct Replace<F>(F);
    impl<F: FnMut(&mut Builder, Value, Op) -> Option<Value>> RewriteRules for Replace<F> {
        fn value(&mut self, r: &mut Rewriter, old: Value) -> Value {
            let ValueData { ty, op } = r.b.function.values[old];
            let op = op.map_operands(|operand| r.get(operand));
            self.0(&mut r.b, old, op).unwrap_or_else(|| r.b.emit(ty, op))
        }
    }
    rewrite(function, &mut Replace(rule))
}

impl Rewriter {
    /// Starts a new body for `function`.
    pub fn new(function: Function) -> Self {
        Self {
            replacements: SecondaryMap::with_capacity(function.values.len()),
            b: Builder::new(function),
        }
    }

    /// What stands for an old value.
    pub fn get(&self, old: Value) -> Value {
        self.replacements[old].expand().unwrap_or(old)
    }

    pub fn set(&mut self, old: Value, new: Value) {
        self.replacements[old] = new.into();
    }

    pub fn all(&self, old: &[Value]) -> Values {
        old.iter().map(|&value| self.get(value)).collect()
    }

    /// Repeats an old value's operation, on the new operands.
    pub fn copy(&mut self, old: Value) -> Value {
        let ValueData { ty, op } = self.b.function.values[old];
        self.b
            .emit(ty, op.map_operands(|operand| self.get(operand)))
    }

    pub fn copy_statement(&mut self, mut stmt: Stmt) {
        stmt.map_operands(|operand| self.get(operand));
        self.b.push(stmt);
    }

    /// Copies a check or a print, with the site and the values that `adapt` gives.
    pub fn copy_report(
        &mut self,
        mut stmt: Stmt,
        adapt: impl FnOnce(&mut Self, Site, &[Value]) -> (Site, Values),
    ) {
        if let Stmt::Check { ok, .. } = &mut stmt {
            *ok = self.get(*ok);
        }
        if let Stmt::Check { site, values, .. } | Stmt::Print { site, values } = &mut stmt {
            (*site, *values) = adapt(self, *site, values);
        }
        self.b.push(stmt);
    }

    /// Adds an old body's statements to the one that is open, and gives its end.
    pub fn statements(&mut self, rules: &mut impl RewriteRules, body: Body) -> Jump {
        for stmt in body.stmts {
            let construct = match stmt {
                Stmt::Let(old) => {
                    let new = rules.value(self, old);
                    self.set(old, new);
                    continue;
                }
                Stmt::Block { label, body } => Stmt::Block {
                    label,
                    body: self.body(rules, body, None),
                },
                Stmt::If {
                    condition,
                    label,
                    then,
                    otherwise,
                } => {
                    let then = self.body(rules, then, None);
                    let otherwise = self.body(rules, otherwise, None);
                    Stmt::If {
                        condition: self.get(condition),
                        label,
                        then,
                        otherwise,
                    }
                }
                Stmt::Loop {
                    head,
                    init,
                    exit,
                    body,
                } => {
                    let init = rules.args(self, head, &init);
                    Stmt::Loop {
                        head,
                        init,
                        exit,
                        body: self.body(rules, body, Some(head)),
                    }
                }
                _ => {
                    rules.statement(self, stmt);
                    continue;
                }
            };
            let label = construct.label();
            self.b.push(construct);
            if let Some(label) = label {
                rules.params(self, label);
            }
        }
        match body.end {
            Jump::To(label, args) => Jump::To(label, rules.args(self, label, &args)),
            Jump::Unreachable => Jump::Unreachable,
        }
    }

    fn body(&mut self, rules: &mut impl RewriteRules, body: Body, head: Option<Label>) -> Body {
        self.b.open();
        rules.open();
        if let Some(head) = head {
            rules.params(self, head);
        }
        let end = self.statements(rules, body);
        rules.close();
        self.b.close(end)
    }
}
