//! Writes the text form, for listings and for file tests.

use super::name;
use crate::ir::*;
use rustc_hash::FxHashMap;
use std::fmt::{self, Display, Formatter};

/// Values, labels and memories are numbered in order of appearance, or with `{:#}` as the function
/// holds them.
impl Display for Function {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let flag = |set, word| if set { word } else { "" };
        let flags = [
            flag(self.cooperative, " cooperative"),
            flag(self.fast_math, " fast_math"),
        ]
        .concat();
        writeln!(out, "kernel {:?}{flags}", self.name)?;
        let mut used = vec![false; self.memories.len()];
        self.walk_accesses(|access, _| used[access.memory.0 as usize] = true);
        self.body.walk(&mut |stmt| {
            if let Stmt::Declare(memory) = stmt {
                used[memory.0 as usize] = true;
            }
        });
        let mut memories: Vec<_> = self.memories.iter().collect();
        memories.sort_by_key(|(_, data)| {
            if let MemoryKind::Buffer(n) = data.kind {
                n
            } else {
                u32::MAX
            }
        });
        let (values, labels, numbers) = Default::default();
        let mut printer = Printer {
            f: self,
            renumber: !out.alternate(),
            values,
            labels,
            memories: numbers,
        };
        for (memory, MemoryData { name: title, kind }) in memories {
            if !used[memory.0 as usize] && self.buffer(memory).is_none() {
                continue;
            }
            let memory = printer.memory(memory);
            match kind {
                &MemoryKind::Buffer(n) => {
                    let BufferParam {
                        element_size,
                        per_point,
                        writable,
                        ..
                    } = self.buffers[n as usize];
                    let flags =
                        [flag(per_point, " per_point"), flag(writable, " writable")].concat();
                    writeln!(out, "{memory} = buffer {title:?} {element_size}{flags}")?;
                }
                MemoryKind::Args => writeln!(out, "{memory} = args {title:?} {}", self.args_size)?,
                MemoryKind::Table(bytes) => writeln!(out, "{memory} = table {title:?} {bytes:?}")?,
                MemoryKind::Tile { element_size, len } => {
                    writeln!(out, "{memory} = tile {title:?} {element_size} * {len}")?;
                }
                MemoryKind::Local { ty, len } => {
                    writeln!(out, "{memory} = local {title:?} {} * {len}", name(ty))?
                }
            }
        }
        writeln!(out)?;
        printer.body(out, &self.body, 0)
    }
}

struct Printer<'a> {
    f: &'a Function,
    renumber: bool,
    values: FxHashMap<u32, usize>,
    labels: FxHashMap<u32, usize>,
    memories: FxHashMap<u32, usize>,
}

fn number(numbers: &mut FxHashMap<u32, usize>, handle: u32, renumber: bool) -> usize {
    let next = if renumber {
        numbers.len()
    } else {
        handle as usize
    };
    *numbers.entry(handle).or_insert(next)
}

impl Printer<'_> {
    fn value(&mut self, value: Value) -> String {
        let ValueData { ty, op } = self.f.values[value];
        let suffix = name(ty);
        match (op, ty) {
            (Op::Undef, _) => format!("undef_{suffix}"),
            (Op::Const(bits), Type::Bool) => (bits != 0).to_string(),
            (Op::Const(bits), Type::I32 | Type::I64) => {
                format!("{}{suffix}", eval::signed(ty, bits))
            }
            (Op::Const(bits), _) if eval::float(ty, bits).is_nan() => format!("{bits:#x}_{suffix}"),
            (Op::Const(bits), Type::F32) => format!("{:?}{suffix}", f32::from_bits(bits as u32)),
            (Op::Const(bits), Type::F64) => format!("{:?}{suffix}", f64::from_bits(bits)),
            _ => format!("v{}", number(&mut self.values, value.0, self.renumber)),
        }
    }

    fn list(&mut self, values: impl IntoIterator<Item = Value>) -> String {
        values
            .into_iter()
            .map(|value| self.value(value))
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn definition(&mut self, value: Value) -> String {
        format!("{}: {}", self.value(value), name(self.f.ty(value)))
    }

    fn label(&mut self, label: Label) -> String {
        format!("l{}", number(&mut self.labels, label.0, self.renumber))
    }

    fn memory(&mut self, memory: Memory) -> String {
        format!("m{}", number(&mut self.memories, memory.0, self.renumber))
    }

    fn header(&mut self, label: Label, init: &[Value]) -> String {
        let params =
            self.f
                .params(label)
                .iter()
                .enumerate()
                .map(|(at, &param)| match init.get(at) {
                    Some(&first) => format!("{} = {}", self.definition(param), self.value(first)),
                    None => self.definition(param),
                });
        let params = params.collect::<Vec<_>>().join(", ");
        format!("{}({params})", self.label(label))
    }

    fn access(
        &mut self,
        Access {
            memory,
            index,
            stride,
            offset,
            ty,
            ..
        }: Access,
    ) -> String {
        let ty = if let Stored::Whole(ty) = ty {
            name(ty)
        } else {
            name(ty)
        };
        format!(
            "{ty} {}[{} * {stride} + {offset}]",
            self.memory(memory),
            self.value(index)
        )
    }

    fn site(&self, site: Site) -> String {
        format!("// {}", self.f.sites[site].to_string().escape_debug())
    }

    fn op(&mut self, op: Op) -> String {
        let head = match op {
            Op::Const(_) | Op::Undef | Op::Param => return name(op),
            Op::Builtin(builtin) => return name(builtin).replace('(', " ").replace(')', ""),
            Op::Load(access) => return format!("load {}", self.access(access)),
            Op::Atomic(atomic, access) => {
                let verb = match atomic {
                    AtomicOp::Load => "load".into(),
                    AtomicOp::Store(_) => "store".into(),
                    AtomicOp::Swap(_) => "swap".into(),
                    AtomicOp::Update(op, _) => name(op),
                    AtomicOp::AddNarrow(narrow, _) => name(narrow),
                    AtomicOp::CompareExchange { .. } => "compare_exchange".into(),
                };
                let mut parts = vec![self.access(access)];
                parts.extend(op.operands().skip(1).map(|operand| self.value(operand)));
                return format!("atomic {verb} {}", parts.join(", "));
            }
            Op::Unary(op, _) => name(op),
            Op::Binary(op, ..) => name(op),
            Op::Compare(cmp, ..) => name(cmp),
            Op::Convert(conversion, _) => name(conversion),
            Op::Select(..) => "select".into(),
            Op::Fma(..) => "fma".into(),
            Op::Math(function, ..) => name(function),
            Op::Collective(Collective::Reduce(reduction), ..) => {
                format!("reduce {}", name(reduction))
            }
            Op::Collective(collective, ..) => name(collective),
            Op::Texel(read) => {
                let verb = read
                    .filter
                    .map_or("texel".into(), |edge| format!("filter {}", name(edge)));
                let texture = &self.f.buffers[read.buffer as usize].name;
                format!("{verb} {texture:?} channel {} at", read.channel)
            }
            Op::StoreTexel(write) => {
                format!(
                    "store_texel {:?}",
                    self.f.buffers[write.buffer as usize].name
                )
            }
        };
        format!("{head} {}", self.list(op.operands()))
    }

    fn body(&mut self, out: &mut Formatter<'_>, body: &Body, depth: usize) -> fmt::Result {
        let indent = "    ".repeat(depth);
        for stmt in &body.stmts {
            let line = match stmt {
                &Stmt::Let(value) => {
                    format!("{} = {}", self.definition(value), self.op(self.f.op(value)))
                }
                &Stmt::Declare(memory) => format!("declare {}", self.memory(memory)),
                &Stmt::Store(access, value) => {
                    format!("store {}, {}", self.access(access), self.value(value))
                }
                Stmt::Check { ok, site, values } => {
                    format!(
                        "check {} ({}) {}",
                        self.value(*ok),
                        self.list(values.clone()),
                        self.site(*site)
                    )
                }
                Stmt::Print { site, values } => {
                    format!("print ({}) {}", self.list(values.clone()), self.site(*site))
                }
                &Stmt::Barrier(site) => format!("barrier {}", self.site(site)),
                &Stmt::Block { label, .. } => format!("block {} {{", self.header(label, &[])),
                &Stmt::If {
                    condition, label, ..
                } => {
                    format!(
                        "if {} -> {} {{",
                        self.value(condition),
                        self.header(label, &[])
                    )
                }
                Stmt::Loop {
                    head, init, exit, ..
                } => {
                    format!(
                        "loop {} -> {} {{",
                        self.header(*head, init),
                        self.header(*exit, &[])
                    )
                }
            };
            writeln!(out, "{indent}{line}")?;
            let mut bodies = stmt.bodies().peekable();
            while let Some(body) = bodies.next() {
                self.body(out, body, depth + 1)?;
                writeln!(
                    out,
                    "{indent}}}{}",
                    if bodies.peek().is_some() {
                        " else {"
                    } else {
                        ""
                    }
                )?;
            }
        }
        match &body.end {
            Jump::To(label, _) if *label == self.f.exit => writeln!(out, "{indent}return"),
            Jump::To(label, args) => writeln!(
                out,
                "{indent}jump {}({})",
                self.label(*label),
                self.list(args.clone())
            ),
            Jump::Unreachable => writeln!(out, "{indent}unreachable"),
        }
    }
}
