//! Puts a device's own code in place of each maths function.
//!
//! ```text
//! s = sin x             (the body of `sin_cos`, on x)
//! c = cos x      =>     y = fmul (its first result), (its second)
//! y = fmul s, c
//! ```
//!
//! Unlike the rest of legalising, this comes before all other passes, which then treat a body as
//! they treat the user's code: they fold it on constants, hoist parts of it, and count its size.

use crate::{
    Result,
    backend::Dialect,
    ir::*,
    passes::{
        checked,
        rewrite::{RewriteRules, Rewriter, rewrite},
    },
    with_large_stack,
};
use std::sync::Arc;

/// An operation that the portable library has a body for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expansion {
    /// `Sin` and `Cos` have one body, which gives both.
    Math(MathFn, Type),
    HalfToFloat,
    FloatToHalf,
}

/// Gives a function whose first values are the operands, and whose body ends in a jump with the
/// results. It has no other way out, and no memories but locals and tables.
type Bodies<'a> = &'a (dyn Fn(Expansion) -> Result<Arc<Function>> + Sync);

/// Also expands the conversions of `f16`, and drops each `Pin`, where the dialect has none.
pub fn expand_math(function: Function, dialect: Dialect, bodies: Bodies<'_>) -> Result<Function> {
    let mut needed = Vec::new();
    let mut has_idle_pins = false;
    function.body.walk(&mut |stmt| {
        if let Stmt::Let(value) = *stmt {
            let data = function.values[value];
            has_idle_pins |= is_idle_pin(data.op, dialect);
            let expansion = expansion_of(data, dialect);
            needed.extend(expansion.filter(|expansion| !needed.contains(expansion)));
        }
    });
    if needed.is_empty() && !has_idle_pins {
        return Ok(function);
    }
    with_large_stack(|| {
        let with_body = |expansion| Ok((expansion, bodies(expansion)?));
        let mut expander = MathExpander {
            dialect,
            bodies: needed.into_iter().map(with_body).collect::<Result<_>>()?,
            in_view: Vec::new(),
            marks: Vec::new(),
        };
        Ok(checked(rewrite(function, &mut expander)))
    })?
}

fn expansion_of(ValueData { ty, op }: ValueData, dialect: Dialect) -> Option<Expansion> {
    match op {
        Op::Math(MathFn::Cos, ..) => Some(Expansion::Math(MathFn::Sin, ty)),
        Op::Math(function, ..) => Some(Expansion::Math(function, ty)),
        Op::Convert(Conversion::HalfToFloat, _) if !dialect.halves => Some(Expansion::HalfToFloat),
        Op::Convert(Conversion::FloatToHalf, _) if !dialect.halves => Some(Expansion::FloatToHalf),
        _ => None,
    }
}

/// Only a GPU's driver merges arithmetic unasked.
fn is_idle_pin(op: Op, dialect: Dialect) -> bool {
    matches!(op, Op::Unary(UnOp::Pin, _)) && !dialect.approximations
}

struct MathExpander {
    dialect: Dialect,
    bodies: Vec<(Expansion, Arc<Function>)>,
    /// The expansions of `sin_cos` whose results are visible here.
    in_view: Vec<SineAndCosine>,
    /// How many of those there were when each open body began.
    marks: Vec<usize>,
}

struct SineAndCosine {
    angle: Value,
    results: Values,
}

impl RewriteRules for MathExpander {
    fn value(&mut self, r: &mut Rewriter, old: Value) -> Value {
        let data = r.b.function.values[old];
        let operands: Values = data.op.operands().map(|operand| r.get(operand)).collect();
        if is_idle_pin(data.op, self.dialect) {
            return operands[0];
        }
        let Some(expansion) = expansion_of(data, self.dialect) else {
            return r.copy(old);
        };
        match data.op {
            Op::Math(MathFn::Sin, ..) => self.sine_and_cosine(&mut r.b, expansion, operands[0])[0],
            Op::Math(MathFn::Cos, ..) => self.sine_and_cosine(&mut r.b, expansion, operands[0])[1],
            _ => self.inline(&mut r.b, expansion, &operands)[0],
        }
    }

    fn open(&mut self) {
        self.marks.push(self.in_view.len());
    }

    fn close(&mut self) {
        self.in_view
            .truncate(self.marks.pop().expect("a body is open"));
    }
}

impl MathExpander {
    /// Whichever of the two comes second takes its result from the first one's expansion.
    fn sine_and_cosine(&mut self, b: &mut Builder, expansion: Expansion, angle: Value) -> Values {
        if let Some(earlier) = self.in_view.iter().rfind(|earlier| earlier.angle == angle) {
            return earlier.results.clone();
        }
        let results = self.inline(b, expansion, &[angle]);
        self.in_view.push(SineAndCosine {
            angle,
            results: results.clone(),
        });
        results
    }

    /// Adds a body's statements here, and gives its results.
    fn inline(&self, b: &mut Builder, expansion: Expansion, operands: &[Value]) -> Values {
        let found = self.bodies.iter().find(|(own, _)| *own == expansion);
        let (_, callee) = found.expect("each body that is needed has been fetched");
        let memories = callee
            .memories
            .values()
            .map(|data| memory_for(&mut b.function, data));
        let graft = Graft {
            memories: memories.collect(),
            operands,
            ..Graft::default()
        };
        let (body, _) = b.function.graft(callee, graft);
        for stmt in body.stmts {
            b.push(stmt);
        }
        Values::from_slice(body.end.args())
    }
}

/// Each copy of a body has its own locals, but all share a table.
fn memory_for(function: &mut Function, data: &MemoryData) -> Memory {
    if let MemoryKind::Table(_) = data.kind
        && let Some((table, _)) = function
            .memories
            .iter()
            .find(|(_, own)| own.kind == data.kind)
    {
        return table;
    }
    function.memories.push(data.clone())
}
