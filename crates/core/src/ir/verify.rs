//! Checks the rules of the IR:
//!
//! - each value is defined once, and used only where it is visible;
//! - a label belongs to one construct, is reached only from inside it, and gets one argument of the
//!   right type for each parameter;
//! - a loop's head is reached only from the end of its body;
//! - operands and results have the types that their operation asks for;
//! - accesses fit their memory, locals are declared first, and read-only memory is not written;
//! - only cooperative kernels have barriers, collectives and tile memory.

use super::*;
use crate::{Result, error};
use cranelift_entity::SecondaryMap;

/// Gives the first broken rule, with the function's text.
pub fn verify(function: &Function) -> Result<()> {
    let mut verifier = Verifier {
        f: function,
        values: SecondaryMap::new(),
        labels: SecondaryMap::new(),
        visible: Vec::new(),
        declared: SecondaryMap::new(),
    };
    verifier.labels[function.exit] = Life::Now;
    verifier
        .body(&function.body, None)
        .map_err(|problem| error!(Compile, "invalid IR: {problem}\n{function:#}"))
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Life {
    #[default]
    Ahead,
    Now,
    Over,
}

struct Verifier<'a> {
    f: &'a Function,
    values: SecondaryMap<Value, Life>,
    labels: SecondaryMap<Label, Life>,
    visible: Vec<Value>,
    declared: SecondaryMap<Memory, u32>,
}

type Verdict = std::result::Result<(), String>;

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

impl Verifier<'_> {
    fn body(&mut self, body: &Body, head: Option<Label>) -> Verdict {
        let outer = self.visible.len();
        for &param in head.map_or(&[][..], |head| self.f.params(head)) {
            self.define(param)?;
        }
        body.stmts.iter().try_for_each(|stmt| self.stmt(stmt))?;
        if let Jump::To(label, args) = &body.end {
            ensure!(
                self.labels[*label] == Life::Now || head == Some(*label),
                "{label} cannot be reached from here"
            );
            self.args(*label, args)?;
        }
        self.visible
            .drain(outer..)
            .for_each(|value| self.values[value] = Life::Over);
        for stmt in &body.stmts {
            if let Stmt::Declare(memory) = *stmt {
                self.declared[memory] -= 1;
            }
        }
        Ok(())
    }

    fn args(&self, label: Label, args: &[Value]) -> Verdict {
        args.iter().try_for_each(|&arg| self.used(arg))?;
        let types = |values: &[Value]| {
            values
                .iter()
                .map(|&value| self.f.ty(value))
                .collect::<Vec<_>>()
        };
        let wanted = types(self.f.params(label));
        let given = types(args);
        ensure!(
            wanted == given,
            "{label} takes {wanted:?} but is given {given:?}"
        );
        Ok(())
    }

    fn define(&mut self, value: Value) -> Verdict {
        ensure!(
            self.values[value] == Life::Ahead,
            "{value} is defined twice"
        );
        self.values[value] = Life::Now;
        self.visible.push(value);
        Ok(())
    }

    fn used(&self, value: Value) -> Verdict {
        match self.f.op(value) {
            Op::Const(bits) => ensure!(
                bits <= self.f.ty(value).mask(),
                "the constant {value} is wider than its type"
            ),
            Op::Undef => {}
            _ => ensure!(
                self.values[value] == Life::Now,
                "{value} is used where it is not visible"
            ),
        }
        Ok(())
    }

    fn stmt(&mut self, stmt: &Stmt) -> Verdict {
        let f = self.f;
        stmt.operands(f)
            .try_for_each(|operand| self.used(operand))?;
        if let Some(label) = stmt.label() {
            ensure!(
                self.labels[label] == Life::Ahead,
                "{label} belongs to two constructs"
            );
            self.labels[label] = Life::Now;
        }
        match stmt {
            &Stmt::Let(value) => {
                ensure!(
                    self.is_well_typed(f.ty(value), f.op(value)),
                    "{value} is ill-formed: {:?}",
                    f.values[value]
                );
                if let Some(access) = f.op(value).access() {
                    self.access(&access, f.op(value).has_effect())?;
                }
                self.define(value)?;
            }
            &Stmt::Declare(memory) => {
                ensure!(
                    matches!(f.memories[memory].kind, MemoryKind::Local { .. }),
                    "{memory} is not a local"
                );
                self.declared[memory] += 1;
            }
            Stmt::Store(access, value) => {
                ensure!(
                    f.ty(*value) == access.ty.value_type(),
                    "{value} is stored as {:?}",
                    access.ty
                );
                self.access(access, true)?;
            }
            Stmt::Check { ok, .. } => {
                ensure!(f.ty(*ok) == Type::Bool, "{ok} is checked but is no Bool")
            }
            Stmt::Print { .. } => {}
            Stmt::Barrier(_) => ensure!(
                f.cooperative,
                "a kernel that is not cooperative has a barrier"
            ),
            Stmt::Block { body, .. } => self.body(body, None)?,
            Stmt::If {
                condition,
                then,
                otherwise,
                ..
            } => {
                ensure!(
                    f.ty(*condition) == Type::Bool,
                    "the condition {condition} is no Bool"
                );
                self.body(then, None)?;
                self.body(otherwise, None)?;
            }
            Stmt::Loop {
                head, init, body, ..
            } => {
                ensure!(
                    self.labels[*head] == Life::Ahead,
                    "{head} belongs to two constructs"
                );
                self.labels[*head] = Life::Over;
                self.args(*head, init)?;
                self.body(body, Some(*head))?;
            }
        }
        if let Some(label) = stmt.label() {
            self.labels[label] = Life::Over;
            f.params(label)
                .iter()
                .try_for_each(|&param| self.define(param))?;
        }
        Ok(())
    }

    fn access(&self, access: &Access, writes: bool) -> Verdict {
        let memory = access.memory;
        ensure!(
            self.f.ty(access.index).is_integer(),
            "the index {} is no integer",
            access.index
        );
        ensure!(
            !writes || !self.f.is_read_only(memory),
            "{memory} is read-only but is written"
        );
        match self.f.memories[memory].kind {
            MemoryKind::Local { ty, .. } => {
                ensure!(
                    self.declared[memory] > 0,
                    "{memory} is used outside the body that declares it"
                );
                let plain = (access.stride, access.offset, access.ty) == (1, 0, Stored::Whole(ty));
                ensure!(
                    plain,
                    "the local {memory} is not accessed by whole elements"
                );
            }
            MemoryKind::Tile { .. } if !self.f.cooperative => {
                return Err("a kernel that is not cooperative has tile memory".into());
            }
            _ => {
                ensure!(
                    access.ty != Stored::Whole(Type::Bool),
                    "{memory} cannot hold a Bool"
                );
                let aligned = self.f.constant(access.index) == Some(0)
                    || access.stride.is_multiple_of(access.ty.bytes());
                ensure!(
                    aligned && access.offset.is_multiple_of(access.ty.bytes()),
                    "an access to {memory} is misaligned"
                );
            }
        }
        Ok(())
    }

    fn is_well_typed(&self, ty: Type, op: Op) -> bool {
        use BinOp::*;
        let of = |value| self.f.ty(value);
        let all_alike = op.operands().all(|operand| of(operand) == ty);
        match op {
            Op::Const(_) | Op::Undef | Op::Param => false,
            Op::Builtin(_) => ty.is_integer(),
            Op::Unary(UnOp::Not, _) | Op::Binary(And | Or | Xor, ..) => all_alike && !ty.is_float(),
            Op::Unary(UnOp::LeadingZeros | UnOp::TrailingZeros | UnOp::CountOnes, _) => {
                all_alike && ty.is_integer()
            }
            Op::Unary(..)
            | Op::Binary(FAdd | FSub | FMul | FDiv | FMin | FMax, ..)
            | Op::Fma(..) => all_alike && ty.is_float(),
            Op::Binary(..) => all_alike && ty.is_integer(),
            Op::Math(function, x, y) => {
                let second = if function == MathFn::Powi {
                    Type::I32
                } else {
                    ty
                };
                ty.is_float() && of(x) == ty && y.map(of) == function.is_binary().then_some(second)
            }
            Op::Compare(cmp, a, b) => {
                let on_floats = matches!(cmp, Cmp::FEq | Cmp::FLt | Cmp::FLe);
                ty == Type::Bool
                    && of(a) == of(b)
                    && if on_floats {
                        of(a).is_float()
                    } else {
                        of(a).is_integer()
                    }
            }
            Op::Convert(conversion, a) => conversion.takes(of(a), ty),
            Op::Select(condition, a, b) => {
                of(condition) == Type::Bool && of(a) == ty && of(b) == ty
            }
            Op::Load(access) => access.ty.value_type() == ty,
            Op::Atomic(AtomicOp::AddNarrow(narrow, a), access) => {
                let in_buffer = self.f.buffer(access.memory).is_some();
                in_buffer && access.ty == narrow.stored() && ty == Type::I32 && of(a) == ty
            }
            Op::Atomic(_, access) => {
                access.ty == Stored::Whole(ty) && op.operands().skip(1).all(|a| of(a) == ty)
            }
            Op::Collective(..) => all_alike && ty != Type::Bool && self.f.cooperative,
            Op::Texel(read) => read.is_well_typed(self.f, ty),
            Op::StoreTexel(write) => write.is_well_typed(self.f),
        }
    }
}

impl Conversion {
    /// Whether it can go from the one type to the other.
    pub fn takes(self, from: Type, to: Type) -> bool {
        use Conversion::*;
        match self {
            ZeroExtend | SignExtend => from == Type::I32 && to == Type::I64,
            Truncate => from == Type::I64 && to == Type::I32,
            Bitcast => from != to && from.bits() == to.bits(),
            SignedToFloat | UnsignedToFloat => from.is_integer() && to.is_float(),
            FloatToSigned | FloatToUnsigned => from.is_float() && to.is_integer(),
            HalfToFloat => from == Type::I32 && to == Type::F32,
            FloatToHalf => from == Type::F32 && to == Type::I32,
            FloatResize => from != to && from.is_float() && to.is_float(),
        }
    }
}
