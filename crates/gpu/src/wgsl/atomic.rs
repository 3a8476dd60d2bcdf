//! Atomic operations. Those that the memory's type lacks become a compare-exchange loop.

use super::{Writer, reinterpret, type_name};
use ambidex_core::ir::{Access, AtomicOp, BinOp, Value};

impl Writer<'_> {
    pub(super) fn atomic(&mut self, result: Value, op: AtomicOp, access: &Access) {
        if let AtomicOp::Update(_, operand) = op
            && let Some(update) = self.tallies.update(result).cloned()
        {
            return self.update_tally(&update, operand, access);
        }
        let ty = type_name(self.function.ty(result));
        let scalar = self.layouts[&access.memory].scalar;
        let pointer = format!("&{}", self.place(access));
        let operand = |writer: &mut Self, value| reinterpret(&writer.value(value), ty, scalar);
        let old = |call: &str| reinterpret(call, scalar, ty);
        let call = match op {
            AtomicOp::Load => Some(format!("atomicLoad({pointer})")),
            AtomicOp::Store(value) => {
                let store = format!("atomicStore({pointer}, {});", operand(self, value));
                self.effect(&store);
                return emit!(self, "let {result} = {ty}();");
            }
            AtomicOp::Swap(value) => Some(format!(
                "atomicExchange({pointer}, {})",
                operand(self, value)
            )),
            AtomicOp::Update(op, value) => native(op, scalar)
                .map(|name| format!("{name}({pointer}, {})", operand(self, value))),
            AtomicOp::CompareExchange { expected, new } if self.profile.spirv => {
                let (expected, new) = (operand(self, expected), operand(self, new));
                Some(format!(
                    "atomicCompareExchangeWeak({pointer}, {expected}, {new}).old_value"
                ))
            }
            AtomicOp::CompareExchange { .. } => None,
            AtomicOp::AddNarrow(..) => unreachable!("narrow totals are widened"),
        };
        if let Some(call) = &call
            && !self.lingering.possible
        {
            return emit!(self, "let {result} = {};", old(call));
        }
        emit!(self, "var {result}: {ty};");
        self.line(if self.lingering.possible {
            "if fault_report == 0u {"
        } else {
            "{"
        });
        match (call, op) {
            (Some(call), _) => emit!(self, "{result} = {};", old(&call)),
            (None, AtomicOp::CompareExchange { expected, new }) => {
                let (expected, new) = (operand(self, expected), operand(self, new));
                self.line("loop {");
                emit!(
                    self,
                    "let attempt = atomicCompareExchangeWeak({pointer}, {expected}, {new});"
                );
                emit!(self, "{result} = {};", old("attempt.old_value"));
                emit!(
                    self,
                    "if attempt.exchanged || attempt.old_value != {expected} {{ break; }}"
                );
                self.line("}");
            }
            (None, AtomicOp::Update(op, value)) => {
                self.loops = true;
                let value = self.operand(value);
                let new =
                    self.arithmetic(op, self.function.ty(result), &result.to_string(), &value);
                emit!(self, "var seen = atomicLoad({pointer});");
                self.line("loop {");
                emit!(self, "{result} = {};", old("seen"));
                emit!(
                    self,
                    "let attempt = atomicCompareExchangeWeak({pointer}, seen, {});",
                    reinterpret(&new, ty, scalar)
                );
                self.line("if attempt.exchanged { break; }");
                self.line("seen = attempt.old_value;");
                self.line("}");
            }
            (None, _) => unreachable!("loads, stores and swaps are native"),
        }
        self.line("}");
    }
}

pub(super) fn native(op: BinOp, scalar: &str) -> Option<&'static str> {
    Some(match (op, scalar.as_bytes()[0]) {
        (BinOp::Add, _) | (BinOp::FAdd, b'f') => "atomicAdd",
        (BinOp::Sub, _) => "atomicSub",
        (BinOp::And, _) => "atomicAnd",
        (BinOp::Or, _) => "atomicOr",
        (BinOp::Xor, _) => "atomicXor",
        (BinOp::UMin, b'u') | (BinOp::SMin, b'i') => "atomicMin",
        (BinOp::UMax, b'u') | (BinOp::SMax, b'i') => "atomicMax",
        _ => return None,
    })
}
