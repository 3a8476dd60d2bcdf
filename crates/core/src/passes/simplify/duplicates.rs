//! Redundancy elimination across control flow: work that is done twice where the builder cannot see
//! it, in two branches or in both arms of one.
//!
//! ```text
//! a = if c { x[i] } else { 0 }                 a = if c { x[i] } else { 0 }
//! b = if c { x[i] } else { 0 }           =>    b = a
//!
//! if c { f(x[0]) } else { g(x[0]) }      =>    t = x[0]; if c { f(t) } else { g(t) }
//! ```

use super::Simplifier;
use crate::ir::*;
use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

/// A branch that only computes values, in a form that is equal for branches that compute the same.
#[derive(PartialEq, Eq, Hash)]
pub struct PureBranch {
    condition: Value,
    then: PureArm,
    otherwise: PureArm,
}

/// An arm whose own values are named by their positions in it.
#[derive(PartialEq, Eq, Hash)]
struct PureArm {
    operations: Vec<ValueData>,
    results: Values,
}

impl PureArm {
    fn of(function: &Function, arm: &Body) -> Option<Self> {
        let mut names = FxHashMap::default();
        let mut operations = Vec::new();
        for stmt in &arm.stmts {
            let &Stmt::Let(value) = stmt else { return None };
            let ValueData { ty, op } = function.values[value];
            if !function.is_repeatable(op) {
                return None;
            }
            let op = op.map_operands(|operand| renamed(&names, operand));
            // These names count down from the top, so no real value has one.
            names.insert(value, Value::new(u32::MAX as usize - 1 - operations.len()));
            operations.push(ValueData { ty, op });
        }
        let results = arm
            .end
            .args()
            .iter()
            .map(|&arg| renamed(&names, arg))
            .collect();
        Some(Self {
            operations,
            results,
        })
    }
}

fn renamed(names: &FxHashMap<Value, Value>, value: Value) -> Value {
    names.get(&value).copied().unwrap_or(value)
}

/// The values that an arm defines before its first other statement, and that may be moved.
fn leading_values(function: &Function, arm: &Body) -> Vec<Value> {
    let mut values = Vec::new();
    for stmt in &arm.stmts {
        let &Stmt::Let(value) = stmt else { break };
        if function.is_repeatable(function.op(value)) {
            values.push(value);
        }
    }
    values
}

impl Simplifier<'_> {
    /// The label of a branch in view that computes the same, as `x.sin()` and `x.cos()` do to
    /// reduce a large `x`. If there is none, the caller adds this one.
    pub(super) fn earlier_duplicate(
        &mut self,
        condition: Value,
        label: Label,
        [then, otherwise]: [&Body; 2],
    ) -> Option<Label> {
        let branch = PureBranch {
            condition,
            then: PureArm::of(&self.b.function, then)?,
            otherwise: PureArm::of(&self.b.function, otherwise)?,
        };
        if let Some(&earlier) = self.branches.get(&branch)
            && self.b.is_in_view(earlier)
        {
            return Some(earlier);
        }
        self.branches.insert(branch, label);
        self.b.bring_into_view(label);
        None
    }

    /// Moves what both arms begin by computing out of the first. The next round drops it from the
    /// second.
    pub(super) fn lift_common_work(&mut self, first: &mut Body, second: &Body) {
        let f = &self.b.function;
        let own = leading_values(f, first);
        let others = leading_values(f, second);
        if own.is_empty() || others.is_empty() {
            return;
        }
        let by_operation: FxHashMap<ValueData, Value> = own
            .into_iter()
            .map(|value| (f.values[value], value))
            .collect();

        // For each value of the second arm, its equal in the first.
        let mut equals = FxHashMap::default();
        for value in others {
            let op = f
                .op(value)
                .map_operands(|operand| renamed(&equals, operand));
            let data = ValueData {
                ty: f.ty(value),
                op: self.b.canonical(op),
            };
            if let Some(&equal) = by_operation.get(&data) {
                equals.insert(value, equal);
            }
        }

        let common: FxHashSet<Value> = equals.into_values().collect();
        self.progressed |= !common.is_empty();
        let is_common =
            |stmt: &mut Stmt| matches!(stmt, Stmt::Let(value) if common.contains(value));
        self.b.extend(first.stmts.extract_if(.., is_common));
    }
}
