//! Copies one function's code into another, as fusion does with a kernel and `expand_math` with the
//! body of a maths function.

use super::*;
use cranelift_entity::EntityRef;

/// What the copied function's inputs become.
#[derive(Default)]
pub(crate) struct Graft<'a> {
    /// What stands for each of its memories.
    pub memories: PrimaryMap<Memory, Memory>,
    /// The new number of each of its buffers.
    pub buffers: &'a [u32],
    /// Where its value parameters now start.
    pub arg_offset: u32,
    /// What stands for each of its first values.
    pub operands: &'a [Value],
}

impl Function {
    /// Adds `other`'s value parameters to this function's, and gives where they start.
    pub(crate) fn append_args(&mut self, other: &Function) -> u32 {
        let start = self.args_size.next_multiple_of(8);
        self.args_size = start + other.args_size;
        self.args.extend(other.args.iter().map(|param| ValueParam {
            offset: param.offset + start,
            ..param.clone()
        }));
        start
    }

    /// Gives `other`'s body and its exit, in this function's handles. The caller finds them a
    /// place.
    pub(crate) fn graft(&mut self, other: &Function, graft: Graft<'_>) -> (Body, Label) {
        let renaming = Renaming {
            other,
            graft,
            values: self.values.len(),
            labels: self.labels.len(),
            sites: self.sites.len(),
        };
        self.sites.extend(other.sites.values().cloned());
        self.values
            .extend(other.values.values().map(|data| ValueData {
                op: renaming.op(data.op),
                ..*data
            }));
        self.labels.extend(other.labels.values().map(|label| {
            LabelData {
                params: label
                    .params
                    .iter()
                    .map(|&param| renaming.value(param))
                    .collect(),
            }
        }));
        let mut body = other.body.clone();
        body.edit(&mut |body| renaming.body(body));
        (body, renaming.label(other.exit))
    }
}

/// The other function's values, labels and sites move up by these counts.
struct Renaming<'a> {
    other: &'a Function,
    graft: Graft<'a>,
    values: usize,
    labels: usize,
    sites: usize,
}

impl Renaming<'_> {
    fn value(&self, value: Value) -> Value {
        let operand = self.graft.operands.get(value.index()).copied();
        operand.unwrap_or(Value::new(value.index() + self.values))
    }

    fn label(&self, label: Label) -> Label {
        Label::new(label.index() + self.labels)
    }

    fn site(&self, site: Site) -> Site {
        Site::new(site.index() + self.sites)
    }

    /// Leaves the index as it is.
    fn access(&self, access: Access) -> Access {
        let mut offset = access.offset;
        if self.other.memories[access.memory].kind == MemoryKind::Args {
            offset += self.graft.arg_offset;
        }
        Access {
            memory: self.graft.memories[access.memory],
            offset,
            site: access.site.map(|site| self.site(site)),
            ..access
        }
    }

    fn op(&self, op: Op) -> Op {
        match op.map_operands(|operand| self.value(operand)) {
            Op::Builtin(Builtin::Len(n)) => {
                Op::Builtin(Builtin::Len(self.graft.buffers[n as usize]))
            }
            Op::Load(access) => Op::Load(self.access(access)),
            Op::Atomic(op, access) => Op::Atomic(op, self.access(access)),
            Op::Collective(collective, value, site) => {
                Op::Collective(collective, value, self.site(site))
            }
            op => op,
        }
    }

    fn body(&self, body: &mut Body) {
        for stmt in &mut body.stmts {
            stmt.map_operands(|operand| self.value(operand));
            match stmt {
                Stmt::Let(value) => *value = self.value(*value),
                Stmt::Declare(memory) => *memory = self.graft.memories[*memory],
                Stmt::Store(access, _) => *access = self.access(*access),
                Stmt::Check { site, .. } | Stmt::Print { site, .. } | Stmt::Barrier(site) => {
                    *site = self.site(*site)
                }
                Stmt::Block { label, .. } | Stmt::If { label, .. } => *label = self.label(*label),
                Stmt::Loop { head, exit, .. } => {
                    *head = self.label(*head);
                    *exit = self.label(*exit);
                }
            }
        }
        if let Jump::To(label, args) = &mut body.end {
            *label = self.label(*label);
            args.iter_mut().for_each(|arg| *arg = self.value(*arg));
        }
    }
}
