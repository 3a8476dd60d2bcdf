//! Turns locals into SSA values, with a variable for each element.

use super::rewrite::{Rewriter, Rules, rewrite};
use crate::ir::*;
use cranelift_entity::{SecondaryMap, packed_option::PackedOption};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// The longest array that is promoted when all its indices are constants.
const MAX_LEN: u32 = 256;
/// The longest for which selects are cheaper than a run-time index.
const MAX_SELECTED_LEN: u32 = 4;

pub fn promote(mut function: Function) -> Function {
    let Some(variables) = Variables::choose(&function) else {
        return function;
    };
    let mut changes = Changes {
        f: &function,
        variables: &variables,
        open: Vec::new(),
        declared_at: SecondaryMap::new(),
        seen: FxHashSet::default(),
        by_label: SecondaryMap::new(),
    };
    changes.body(&function.body);
    let changed = changes.by_label;
    for (label, variables_here) in changed.iter() {
        for &variable in variables_here {
            let param = function.values.push(ValueData {
                ty: variables.types[variable],
                op: Op::Param,
            });
            function.labels[label].params.push(param);
        }
    }
    let current = vec![None.into(); variables.types.len()];
    rewrite(
        function,
        &mut Promotion {
            variables,
            changed,
            current,
            undo: Vec::new(),
            marks: Vec::new(),
        },
    )
}

struct Variables {
    /// Empty for a memory that stays.
    of_memory: SecondaryMap<Memory, Range<usize>>,
    types: Vec<Type>,
}

impl Variables {
    fn choose(function: &Function) -> Option<Self> {
        let mut limits = SecondaryMap::<Memory, Option<u32>>::new();
        function.walk_accesses(|Access { memory, index, .. }, _| {
            let limit = if function.constant(index).is_some() {
                MAX_LEN
            } else {
                MAX_SELECTED_LEN
            };
            limits[memory] = Some(limits[memory].map_or(limit, |other| other.min(limit)));
        });
        let mut variables = Self {
            of_memory: SecondaryMap::new(),
            types: Vec::new(),
        };
        for (memory, data) in &function.memories {
            if let MemoryKind::Local { ty, len } = data.kind
                && limits[memory].is_some_and(|limit| len <= limit)
            {
                let first = variables.types.len();
                variables.types.resize(first + len as usize, ty);
                variables.of_memory[memory] = first..variables.types.len();
            }
        }
        (!variables.types.is_empty()).then_some(variables)
    }

    fn is_promoted(&self, memory: Memory) -> bool {
        !self.of_memory[memory].is_empty()
    }

    /// Those that an index may mean. A constant one that is out of bounds follows a failed check.
    fn at(&self, function: &Function, memory: Memory, index: Value) -> Range<usize> {
        let all = self.of_memory[memory].clone();
        match function.constant(index) {
            Some(at) if at < all.len() as u64 => {
                all.start + at as usize..all.start + at as usize + 1
            }
            Some(_) => 0..0,
            None => all,
        }
    }
}

/// Finds, for each label, the variables from outside its construct that are stored to inside it.
struct Changes<'a> {
    f: &'a Function,
    variables: &'a Variables,
    /// The label of each enclosing construct, and its head if it is a loop.
    open: Vec<(Label, Option<Label>)>,
    declared_at: SecondaryMap<Memory, usize>,
    seen: FxHashSet<(Label, usize)>,
    by_label: SecondaryMap<Label, Vec<usize>>,
}

impl Changes<'_> {
    fn body(&mut self, body: &Body) {
        let mut shadowed = Vec::new();
        for stmt in &body.stmts {
            match *stmt {
                Stmt::Declare(memory) => {
                    shadowed.push((
                        memory,
                        std::mem::replace(&mut self.declared_at[memory], self.open.len()),
                    ));
                }
                Stmt::Store(Access { memory, index, .. }, _)
                    if self.variables.is_promoted(memory) =>
                {
                    self.variables
                        .at(self.f, memory, index)
                        .for_each(|variable| self.store(memory, variable));
                }
                _ => {}
            }
            if let Some(label) = stmt.label() {
                self.open.push((
                    label,
                    if let Stmt::Loop { head, .. } = *stmt {
                        Some(head)
                    } else {
                        None
                    },
                ));
                stmt.bodies().for_each(|body| self.body(body));
                self.open.pop();
            }
        }
        shadowed
            .into_iter()
            .rev()
            .for_each(|(memory, depth)| self.declared_at[memory] = depth);
    }

    fn store(&mut self, memory: Memory, variable: usize) {
        for &(label, head) in self.open[self.declared_at[memory]..].iter().rev() {
            if !self.seen.insert((label, variable)) {
                break;
            }
            [label]
                .into_iter()
                .chain(head)
                .for_each(|label| self.by_label[label].push(variable));
        }
    }
}

struct Promotion {
    variables: Variables,
    /// The variables that the last parameters of each label carry.
    changed: SecondaryMap<Label, Vec<usize>>,
    current: Vec<PackedOption<Value>>,
    undo: Vec<(usize, PackedOption<Value>)>,
    marks: Vec<usize>,
}

impl Promotion {
    fn get(&self, b: &mut Builder, variable: usize) -> Value {
        self.current[variable]
            .expand()
            .unwrap_or_else(|| b.undef(self.variables.types[variable]))
    }

    fn set(&mut self, variable: usize, value: Option<Value>) {
        self.undo.push((
            variable,
            std::mem::replace(&mut self.current[variable], value.into()),
        ));
    }

    /// `value` if the access is to this variable, and else `other`.
    fn choose(
        &self,
        r: &mut Rewriter,
        access: Access,
        variable: usize,
        value: Value,
        other: Value,
    ) -> Value {
        let position = variable - self.variables.of_memory[access.memory].start;
        let is_here =
            r.b.compare_const(Cmp::Eq, r.get(access.index), position as u64);
        r.b.select(is_here, value, other)
    }
}

impl Rules for Promotion {
    fn value(&mut self, r: &mut Rewriter, old: Value) -> Value {
        let access = match r.b.function.op(old) {
            Op::Load(access) if self.variables.is_promoted(access.memory) => access,
            _ => return r.copy(old),
        };
        let mut candidates = self
            .variables
            .at(&r.b.function, access.memory, access.index);
        let Some(last) = candidates.next_back() else {
            return r.b.undef(access.ty.value_type());
        };
        candidates.rfold(self.get(&mut r.b, last), |other, variable| {
            let value = self.get(&mut r.b, variable);
            self.choose(r, access, variable, value, other)
        })
    }

    fn statement(&mut self, r: &mut Rewriter, stmt: Stmt) {
        match stmt {
            Stmt::Declare(memory) if self.variables.is_promoted(memory) => {
                self.variables.of_memory[memory]
                    .clone()
                    .for_each(|variable| self.set(variable, None));
            }
            Stmt::Store(access, value) if self.variables.is_promoted(access.memory) => {
                let candidates = self
                    .variables
                    .at(&r.b.function, access.memory, access.index);
                for variable in candidates.clone() {
                    let mut value = r.get(value);
                    if candidates.len() > 1 {
                        let other = self.get(&mut r.b, variable);
                        value = self.choose(r, access, variable, value, other);
                    }
                    self.set(variable, Some(value));
                }
            }
            _ => r.copy_statement(stmt),
        }
    }

    fn args(&mut self, r: &mut Rewriter, label: Label, args: &[Value]) -> Values {
        let mut args = r.all(args);
        args.extend(
            self.changed[label]
                .iter()
                .map(|&variable| self.get(&mut r.b, variable)),
        );
        args
    }

    fn params(&mut self, r: &mut Rewriter, label: Label) {
        let params = r.b.function.params(label);
        for (at, &param) in params[params.len() - self.changed[label].len()..]
            .iter()
            .enumerate()
        {
            self.set(self.changed[label][at], Some(param));
        }
    }

    fn open(&mut self) {
        self.marks.push(self.undo.len());
    }

    fn close(&mut self) {
        let mark = self.marks.pop().expect("a body is open");
        self.undo
            .drain(mark..)
            .rev()
            .for_each(|(variable, value)| self.current[variable] = value);
    }
}
