//! A driver may repeat a load to save a register. If points race, the second load may give another
//! value, and so another index than the one that was checked. Pinning the value keeps the driver
//! from it.

use super::{Writer, layout::Home};
use ambidex_core::ir::{Function, Memory, Op, Stmt, Value};
use rustc_hash::{FxHashMap, FxHashSet};

impl Writer<'_> {
    pub(super) fn must_load_once(&self, value: Value, memory: Memory) -> bool {
        self.may_race(memory)
            && self
                .steering
                .get_or_init(|| self.find_steering())
                .contains(&value)
    }

    /// Whether another point may write the memory while this one reads it.
    fn may_race(&self, memory: Memory) -> bool {
        let layout = &self.layouts[&memory];
        let is_shared = match layout.home {
            Home::Buffer(_) => !layout.owned,
            // The passes' own tile memory has all the barriers that it needs.
            Home::Tile { .. } => !self.variant.unzeroed.contains(&memory),
            _ => false,
        };
        is_shared && layout.written && !layout.atomic
    }

    /// The values that an index, a check or a branch depends on.
    fn find_steering(&self) -> FxHashSet<Value> {
        let function = self.function;
        let mut arguments = arguments(function);
        let mut stored: FxHashMap<Memory, Vec<Value>> = FxHashMap::default();
        let mut pending = Vec::new();
        function.walk_accesses(|access, _| pending.push(access.index));
        function.body.walk(&mut |stmt| match *stmt {
            Stmt::Check { ok: condition, .. } | Stmt::If { condition, .. } => {
                pending.push(condition)
            }
            Stmt::Store(access, value) if !self.may_race(access.memory) => {
                stored.entry(access.memory).or_default().push(value);
            }
            _ => {}
        });
        let mut steering = FxHashSet::default();
        while let Some(value) = pending.pop() {
            if steering.insert(value) {
                pending.extend(function.op(value).operands());
                pending.extend(arguments.remove(&value).unwrap_or_default());
                // The driver may forward a store to a load.
                if let Op::Load(access) = function.op(value) {
                    pending.extend(stored.remove(&access.memory).unwrap_or_default());
                }
            }
        }
        steering
    }
}

/// The values that each parameter of a label may get.
fn arguments(function: &Function) -> FxHashMap<Value, Vec<Value>> {
    let mut arguments: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    let mut pass = |label, values: &[Value]| {
        for (&param, &value) in function.params(label).iter().zip(values) {
            arguments.entry(param).or_default().push(value);
        }
    };
    function.body.walk_jumps(&mut |jump| {
        jump.target()
            .into_iter()
            .for_each(|label| pass(label, jump.args()))
    });
    function.body.walk(&mut |stmt| {
        if let Stmt::Loop { head, init, .. } = stmt {
            pass(*head, init);
        }
    });
    arguments
}
