//! The text form, for people and for file tests. Nothing reads it back.
//!
//! ```text
//! b2(v5: i64): // depth 1
//!     v6: f32x8 = load f32 [v3 + v5 * 4 + 0]
//!     v7: boolx8 = flt v6, 0.0f32x8
//!     store f32 [v4 + v5 * 4 + 0], v6 if v7
//!     branch v9, b3, b4
//! ```
//!
//! Operations go by their names in lower case, and constants stand where they are used. Values are
//! numbered in order of appearance, or with `{:#}` as the program holds them. A mask for 64-bit
//! lanes is `boolx8_wide`.

use super::*;
use ambidex_core::ir::eval;
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use std::fmt::{self, Debug, Display, Formatter};

fn name(of: impl Debug) -> String {
    format!("{of:?}").to_lowercase()
}

impl Display for Ty {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(&name(self.element))?;
        if self.is_vector() {
            write!(out, "x{}", self.lanes)?;
        }
        if self.is_mask() && self.wide {
            out.write_str("_wide")?;
        }
        Ok(())
    }
}

impl Display for Program {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let mut printer = VirPrinter {
            program: self,
            renumbers: !out.alternate(),
            numbers: FxHashMap::default(),
        };
        self.blocks
            .keys()
            .try_for_each(|block| printer.block(out, block))
    }
}

struct VirPrinter<'a> {
    program: &'a Program,
    renumbers: bool,
    numbers: FxHashMap<Value, usize>,
}

impl VirPrinter<'_> {
    fn block(&mut self, out: &mut Formatter<'_>, block: Block) -> fmt::Result {
        let data = &self.program.blocks[block];
        let params: Vec<_> = data
            .params
            .iter()
            .map(|&param| self.definition(param))
            .collect();
        write!(out, "{block}({}):", params.join(", "))?;
        match (data.depth, data.cold) {
            (0, false) => writeln!(out)?,
            (depth, false) => writeln!(out, " // depth {depth}")?,
            (depth, true) => writeln!(out, " // depth {depth}, cold")?,
        }
        for &inst in &data.insts {
            let op = self.program.op(inst);
            if op.gives_value() {
                writeln!(out, "    {} = {}", self.definition(inst), self.op(op))?;
            } else {
                writeln!(out, "    {}", self.op(op))?;
            }
        }
        match &data.end {
            End::Jump(to, args) => writeln!(out, "    jump {to}({})", self.list(args)),
            End::Branch(condition, then, otherwise) => writeln!(
                out,
                "    branch {}, {then}, {otherwise}",
                self.value(*condition)
            ),
            End::Return(status) => writeln!(out, "    return {status}"),
        }
    }

    fn definition(&mut self, value: Value) -> String {
        format!("{}: {}", self.value(value), self.program.ty(value))
    }

    fn value(&mut self, value: Value) -> String {
        let ty = self.program.ty(value);
        let lane = |bits: u64| match ty.element {
            Type::Bool => format!("{}_", bits != 0),
            Type::I32 | Type::I64 => eval::signed(ty.element, bits).to_string(),
            Type::F32 => format!("{:?}", f32::from_bits(bits as u32)),
            Type::F64 => format!("{:?}", f64::from_bits(bits)),
        };
        match self.program.op(value) {
            Op::Undef => format!("undef_{ty}"),
            &Op::Const(bits) => format!("{}{ty}", lane(bits)),
            Op::Lanes(lanes) => {
                let lanes: Vec<_> = lanes.iter().map(|&bits| lane(bits)).collect();
                format!("[{}]{ty}", lanes.join(" "))
            }
            _ => {
                let next = if self.renumbers {
                    self.numbers.len()
                } else {
                    value.index()
                };
                format!("v{}", self.numbers.entry(value).or_insert(next))
            }
        }
    }

    fn list(&mut self, values: &[Value]) -> String {
        let values: Vec<_> = values.iter().map(|&value| self.value(value)).collect();
        values.join(", ")
    }

    fn address(&mut self, address: Address) -> String {
        let base = self.value(address.base);
        let Address { scale, offset, .. } = address;
        match address.index {
            Some(index) => format!("[{base} + {} * {scale} + {offset}]", self.value(index)),
            None => format!("[{base} + {offset}]"),
        }
    }

    fn op(&mut self, op: &Op) -> String {
        let stored_name = |stored| match stored {
            Stored::Whole(ty) => name(ty),
            narrow => name(narrow),
        };
        let head = match *op {
            Op::Param | Op::Undef | Op::Const(_) | Op::Lanes(_) => name(op),
            Op::Unary(op, _) => name(op),
            Op::Binary(op, ..) => name(op),
            Op::Fused(fused, ..) => name(fused),
            Op::Compare(cmp, ..) => name(cmp),
            Op::Convert(conversion, _) => name(conversion),
            Op::Select(..) => "select".into(),
            Op::Fma(..) => "fma".into(),
            Op::Splat(_) => "splat".into(),
            Op::Reshape(_) => "reshape".into(),
            Op::Bits(_) => "bits".into(),
            Op::Any(_) => "any".into(),
            Op::All(_) => "all".into(),
            Op::Extract(_, lane) => format!("extract {lane}"),
            Op::Insert(.., lane) => format!("insert {lane}"),
            Op::Shuffle { ref picks, .. } => format!("shuffle {picks:?}").replace(',', ""),
            Op::LoadQuad { quad, .. } => format!("loadquad {quad}"),
            Op::StoreQuad { quad, .. } => format!("storequad {quad}"),
            Op::Load { stored, .. } => format!("load {}", stored_name(stored)),
            Op::Store { stored, .. } => format!("store {}", stored_name(stored)),
            Op::Stream(..) => "stream".into(),
            Op::Prefetch(_) => "prefetch".into(),
            Op::FetchAdd(..) => "fetchadd".into(),
            Op::Swap(..) => "swap".into(),
            Op::CompareExchange { .. } => "compareexchange".into(),
        };
        // Among the operands, those of the address come first, and the mask last.
        let mut operands = op.operands();
        let mut parts = Vec::new();
        if let Some(address) = op.address() {
            operands.drain(..1 + address.index.iter().len());
            parts.push(self.address(address));
        }
        let mask = op.mask().and_then(|_| operands.pop());
        parts.extend(operands.into_iter().map(|operand| self.value(operand)));
        let guard = mask.map_or(String::new(), |mask| format!(" if {}", self.value(mask)));
        format!("{head} {}{guard}", parts.join(", "))
    }
}
