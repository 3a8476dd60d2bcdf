//! Work that is done twice, where the builder cannot see it: in both arms of a branch, or in two
//! branches.

use super::Simplifier;
use crate::ir::*;
use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

/// A branch that only computes values: its condition, and each arm's operations and results.
#[derive(PartialEq, Eq, Hash)]
pub struct Form(Value, [(Vec<ValueData>, Values); 2]);

/// The arm with its own values named by their places in it.
fn form_of(function: &Function, arm: &Body) -> Option<(Vec<ValueData>, Values)> {
    let (mut places, mut operations) = (FxHashMap::default(), Vec::new());
    for stmt in &arm.stmts {
        let &Stmt::Let(value) = stmt else { return None };
        let ValueData { ty, op } = function.values[value];
        let op = function
            .is_repeatable(op)
            .then(|| op.map_operands(|it| places.get(&it).copied().unwrap_or(it)))?;
        places.insert(value, Value::new(u32::MAX as usize - 1 - operations.len()));
        operations.push(ValueData { ty, op });
    }
    Some((
        operations,
        arm.end
            .args()
            .iter()
            .map(|arg| *places.get(arg).unwrap_or(arg))
            .collect(),
    ))
}

impl Simplifier<'_> {
    /// The label of a branch in view that computes the same, as `x.sin()` and `x.cos()` do to
    /// reduce a large `x`. If there is none, the caller adds this one.
    pub(super) fn earlier_twin(
        &mut self,
        condition: Value,
        label: Label,
        [then, otherwise]: [&Body; 2],
    ) -> Option<Label> {
        let form = Form(
            condition,
            [
                form_of(&self.b.function, then)?,
                form_of(&self.b.function, otherwise)?,
            ],
        );
        let twin = self
            .branches
            .get(&form)
            .copied()
            .filter(|&twin| self.b.is_in_view(twin));
        if twin.is_none() {
            self.branches.insert(form, label);
            self.b.bring_into_view(label);
        }
        twin
    }

    /// Moves what both arms begin by computing out of the first. The next round drops it from the
    /// second.
    pub(super) fn lift_common_work(&mut self, first: &mut Body, second: &Body) {
        let f = &self.b.function;
        let leading = |arm: &Body| -> Vec<Value> {
            let lets = arm.stmts.iter().map_while(|stmt| {
                if let Stmt::Let(value) = *stmt {
                    Some(value)
                } else {
                    None
                }
            });
            lets.filter(|&value| f.is_repeatable(f.op(value))).collect()
        };
        let (own, others) = (leading(first), leading(second));
        if own.is_empty() || others.is_empty() {
            return;
        }
        let by_operation: FxHashMap<ValueData, Value> = own
            .into_iter()
            .map(|value| (f.values[value], value))
            .collect();
        let mut twins = FxHashMap::default();
        for value in others {
            let op = f
                .op(value)
                .map_operands(|operand| twins.get(&operand).copied().unwrap_or(operand));
            let twin = by_operation.get(&ValueData {
                ty: f.ty(value),
                op: self.b.canonical(op),
            });
            twins.extend(twin.map(|&twin| (value, twin)));
        }
        let common: FxHashSet<Value> = twins.into_values().collect();
        self.progressed |= !common.is_empty();
        self.b.extend(first.stmts.extract_if(
            ..,
            |stmt| matches!(stmt, Stmt::Let(value) if common.contains(value)),
        ));
    }
}
