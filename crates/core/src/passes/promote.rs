//! Scalar replacement of aggregates and SSA construction (LLVM's SROA and mem2reg): turns locals
//! into values, with a variable for each element.
//!
//! ```text
//! sum = 1; pair = [10, 20]               if i < 2 -> join(sum) {
//! if i < 2 { sum = pair[i] }       =>        jump join(select(i == 0, 10, 20))
//! y[i] = sum                             } else { jump join(1) }
//!                                        y[i] = sum
//! ```
//!
//! Control flow is structured, so no dominators are needed: a construct's label gets a parameter
//! (a φ) for each outer variable that is stored to inside it.

use super::rewrite::{RewriteRules, Rewriter, rewrite};
use crate::ir::*;
use cranelift_entity::{SecondaryMap, packed_option::PackedOption};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// The longest array that is promoted when all its indices are constants.
const MAX_LEN: u32 = 256;
/// The longest for which selects are cheaper than a run-time index.
const MAX_SELECTED_LEN: u32 = 4;

pub fn promote(mut function: Function) -> Function {
    let Some(variables) = Promoted::choose(&function) else {
        return function;
    };
    // Find which variables each label has to carry, and give it a parameter for each.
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
    // Walk the function with each variable's latest value, which loads and jumps then take.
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

/// The elements of all promoted locals, numbered from 0.
struct Promoted {
    /// Empty for a memory that stays.
    of_memory: SecondaryMap<Memory, Range<usize>>,
    types: Vec<Type>,
}

impl Promoted {
    fn choose(function: &Function) -> Option<Self> {
        // The greatest length at which each memory is promoted, given how it is indexed.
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
    variables: &'a Promoted,
    /// The enclosing constructs, outermost first.
    open: Vec<OpenJoin>,
    /// How many of them were open at each local's `Declare`.
    declared_at: SecondaryMap<Memory, usize>,
    seen: FxHashSet<(Label, usize)>,
    by_label: SecondaryMap<Label, Vec<usize>>,
}

struct OpenJoin {
    label: Label,
    /// Only a loop has one.
    head: Option<Label>,
}

impl Changes<'_> {
    fn body(&mut self, body: &Body) {
        let mut shadowed = Vec::new();
        for stmt in &body.stmts {
            match *stmt {
                Stmt::Declare(memory) => {
                    shadowed.push((memory, self.declared_at[memory]));
                    self.declared_at[memory] = self.open.len();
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
                let head = match *stmt {
                    Stmt::Loop { head, .. } => Some(head),
                    _ => None,
                };
                self.open.push(OpenJoin { label, head });
                stmt.bodies().for_each(|body| self.body(body));
                self.open.pop();
            }
        }
        for (memory, depth) in shadowed.into_iter().rev() {
            self.declared_at[memory] = depth;
        }
    }

    /// Notes a store in each construct that has opened since the variable was declared.
    fn store(&mut self, memory: Memory, variable: usize) {
        for construct in self.open[self.declared_at[memory]..].iter().rev() {
            // An earlier store has told this construct, and so all those around it.
            if !self.seen.insert((construct.label, variable)) {
                break;
            }
            self.by_label[construct.label].push(variable);
            if let Some(head) = construct.head {
                self.by_label[head].push(variable);
            }
        }
    }
}

struct Promotion {
    variables: Promoted,
    /// The variables that the last parameters of each label carry.
    changed: SecondaryMap<Label, Vec<usize>>,
    /// Each variable's value here, unless it is undefined.
    current: Vec<PackedOption<Value>>,
    /// What to put back when bodies close.
    undo: Vec<Overwritten>,
    /// The length of `undo` when each open body began.
    marks: Vec<usize>,
}

struct Overwritten {
    variable: usize,
    value: PackedOption<Value>,
}

impl Promotion {
    fn get(&self, b: &mut Builder, variable: usize) -> Value {
        self.current[variable]
            .expand()
            .unwrap_or_else(|| b.undef(self.variables.types[variable]))
    }

    fn set(&mut self, variable: usize, value: Option<Value>) {
        self.undo.push(Overwritten {
            variable,
            value: self.current[variable],
        });
        self.current[variable] = value.into();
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

impl RewriteRules for Promotion {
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
        // A run-time index becomes a chain of selects.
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
        let added = &params[params.len() - self.changed[label].len()..];
        for (at, &param) in added.iter().enumerate() {
            self.set(self.changed[label][at], Some(param));
        }
    }

    fn open(&mut self) {
        self.marks.push(self.undo.len());
    }

    fn close(&mut self) {
        let mark = self.marks.pop().expect("a body is open");
        for Overwritten { variable, value } in self.undo.drain(mark..).rev() {
            self.current[variable] = value;
        }
    }
}
