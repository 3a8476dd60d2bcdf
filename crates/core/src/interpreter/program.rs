//! A function as a flat list of steps, so that a cell can stop at a barrier and go on later.

use crate::ir::*;
use cranelift_entity::{EntityRef, SecondaryMap};

pub struct Bytecode {
    pub function: Function,
    pub steps: Vec<Step>,
    /// Where each label's steps start.
    pub label_steps: SecondaryMap<Label, usize>,
    /// The first register of each local.
    pub locals: SecondaryMap<Memory, usize>,
    /// Each value's register comes first, and then the locals.
    pub registers: usize,
    /// The size of the smallest access to each memory.
    pub grains: SecondaryMap<Memory, u32>,
}

/// An index into a cell's registers.
type Register = usize;

/// A step that gives a value names the register for it first, and its operands last.
pub enum Step {
    Copy(Register, Register),
    Builtin(Register, Type, Builtin),
    Unary(Register, UnOp, Type, Register),
    Binary(Register, BinOp, Type, Register, Register),
    Compare(Register, Cmp, Type, Register, Register),
    /// From the first type to the second.
    Convert(Register, Conversion, Type, Type, Register),
    Select(Register, Register, Register, Register),
    Fma(Register, Type, Register, Register, Register),
    Load(Register, Access),
    Store(Access, Register),
    Atomic(Register, AtomicOp, Access),
    Check(Register, Site, Values),
    Print(Site, Values),
    /// A barrier, or the collective that defines this value.
    Wait(Option<Value>),
    /// Goes to another step unless the condition holds.
    Unless {
        condition: Register,
        go_to: usize,
    },
    Jump(Label, Values),
    End,
    Unreachable,
}

impl Bytecode {
    pub fn new(mut function: Function) -> Self {
        let mut registers = function.values.len();
        let mut locals = SecondaryMap::new();
        for (memory, data) in &function.memories {
            if let MemoryKind::Local { len, .. } = data.kind {
                locals[memory] = registers;
                registers += len as usize;
            }
        }
        let mut grains = SecondaryMap::with_default(8);
        function.walk_accesses(|access, _| {
            grains[access.memory] = access.ty.bytes().min(grains[access.memory])
        });
        let body = function.take_body();
        let mut program = Self {
            function,
            steps: Vec::new(),
            label_steps: SecondaryMap::new(),
            locals,
            registers,
            grains,
        };
        program.body(&body);
        program.label_steps[program.function.exit] = program.steps.len();
        program.steps.push(Step::End);
        program.function.body = body;
        program
    }

    fn body(&mut self, body: &Body) {
        body.stmts.iter().for_each(|stmt| self.stmt(stmt));
        self.steps.push(match &body.end {
            Jump::To(label, args) => Step::Jump(*label, args.clone()),
            Jump::Unreachable => Step::Unreachable,
        });
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match stmt {
            &Stmt::Let(value) => self.steps.push(self.definition(value)),
            Stmt::Declare(_) => {}
            &Stmt::Store(access, value) => self.steps.push(match self.register(&access) {
                Some(register) => Step::Copy(register, value.index()),
                None => Step::Store(access, value.index()),
            }),
            Stmt::Check { ok, site, values } => {
                self.steps
                    .push(Step::Check(ok.index(), *site, values.clone()))
            }
            Stmt::Print { site, values } => self.steps.push(Step::Print(*site, values.clone())),
            Stmt::Barrier(_) => self.steps.push(Step::Wait(None)),
            Stmt::Block { body, .. } => self.body(body),
            Stmt::If {
                condition,
                then,
                otherwise,
                ..
            } => {
                let branch = self.steps.len();
                self.steps.push(Step::Unreachable);
                self.body(then);
                self.steps[branch] = Step::Unless {
                    condition: condition.index(),
                    go_to: self.steps.len(),
                };
                self.body(otherwise);
            }
            Stmt::Loop {
                head, init, body, ..
            } => {
                self.steps.push(Step::Jump(*head, init.clone()));
                self.label_steps[*head] = self.steps.len();
                self.body(body);
            }
        }
        if let Some(label) = stmt.label() {
            self.label_steps[label] = self.steps.len();
        }
    }

    /// The register that an access is sure to touch.
    fn register(&self, access: &Access) -> Option<usize> {
        let MemoryKind::Local { len, .. } = self.function.memories[access.memory].kind else {
            return None;
        };
        let index = self
            .function
            .constant(access.index)
            .filter(|&index| index < len.into())?;
        Some(self.locals[access.memory] + index as usize)
    }

    fn definition(&self, value: Value) -> Step {
        let to = value.index();
        let f = &self.function;
        let ValueData { ty, op } = f.values[value];
        match op {
            Op::Const(_) | Op::Undef | Op::Param => Step::Unreachable,
            Op::Builtin(builtin) => Step::Builtin(to, ty, builtin),
            Op::Unary(op, a) => Step::Unary(to, op, ty, a.index()),
            Op::Binary(op, a, b) => Step::Binary(to, op, ty, a.index(), b.index()),
            Op::Compare(cmp, a, b) => Step::Compare(to, cmp, f.ty(a), a.index(), b.index()),
            Op::Convert(conversion, a) => Step::Convert(to, conversion, f.ty(a), ty, a.index()),
            Op::Select(c, a, b) => Step::Select(to, c.index(), a.index(), b.index()),
            Op::Fma(a, b, c) => Step::Fma(to, ty, a.index(), b.index(), c.index()),
            Op::Math(..) => unreachable!("maths is expanded before a kernel is loaded"),
            Op::Texel(_) | Op::StoreTexel(_) => unreachable!("only a GPU has texture units"),
            Op::Load(access) => self
                .register(&access)
                .map_or(Step::Load(to, access), |from| Step::Copy(to, from)),
            Op::Atomic(op, access) => Step::Atomic(to, op, access),
            Op::Collective(..) => Step::Wait(Some(value)),
        }
    }

    /// Sets the constants, and gives undefined values bits that are likely to be noticed.
    pub fn initialise(&self, registers: &mut [u64]) {
        for (register, data) in registers.iter_mut().zip(self.function.values.values()) {
            *register = if let Op::Const(bits) = data.op {
                bits
            } else {
                0xdead_beef_dead_beef & data.ty.mask()
            };
        }
    }
}
