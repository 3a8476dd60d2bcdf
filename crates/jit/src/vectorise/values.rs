//! Values. A uniform one is a scalar. A varying one is made only where something needs it. It is a
//! vector, unless the turn's place shows all its lanes to be equal, as it does for `x / 64` in a
//! row that fits one register.

use super::{Vectoriser, affine::Affine};
use crate::vir::{Ty, Value};
use ambidex_core::{
    analysis::Uniformity,
    ir::{self, BinOp, Builtin, Function, Jump, Op, Stmt, Type},
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// What the turn knows of one value of the kernel.
#[derive(Clone, Copy, Default)]
pub struct Known {
    /// A scalar or a vector. It serves only where its block dominates.
    pub plain: Option<Value>,
    /// Whether it is affine, once that has been asked.
    pub affine: Option<Option<Affine>>,
    /// Whether this turn defines it, so that what was kept at a barrier is out of date.
    pub is_new: bool,
    /// The lanes that were on at its `Let`, unless all were. If it is made later, it must still
    /// serve all of them.
    pub mask: Option<Value>,
}

/// For each varying division, steps that need no divider, and their result. The division itself
/// stays in the function, since a remainder of consecutive numbers is often consecutive.
pub type Divisions = FxHashMap<ir::Value, (Vec<ir::Value>, ir::Value)>;

pub fn expand_divisions(f: &mut Function, uniformity: &Uniformity) -> Divisions {
    let mut found = Vec::new();
    f.body.walk(&mut |stmt| {
        if let &Stmt::Let(value) = stmt
            && let Op::Binary(op @ (BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem), a, b) =
                f.op(value)
            && (uniformity.varies(value) || f.constant(b).is_some())
        {
            found.push((value, op, a, b));
        }
    });
    let mut builder = ir::Builder::new(std::mem::replace(f, Function::new("")));
    let mut divisions = Divisions::default();
    for (value, op, a, b) in found {
        builder.open();
        let result =
            ambidex_core::passes::expand_division(&mut builder, op, a, b, !uniformity.varies(b));
        let steps = builder
            .close(Jump::Unreachable)
            .stmts
            .into_iter()
            .map(|stmt| match stmt {
                Stmt::Let(step) => step,
                _ => unreachable!("a division is pure"),
            });
        divisions.extend(result.map(|result| (value, (steps.collect(), result))));
    }
    *f = builder.function;
    divisions
}

impl Vectoriser<'_> {
    pub(super) fn set(&mut self, value: ir::Value, plain: Value) {
        self.known[value] = Known {
            plain: Some(plain),
            is_new: true,
            ..Known::default()
        };
    }

    /// Handles a `Let`. What depends only on the lanes' places waits, since a scalar may do in its
    /// stead.
    pub(super) fn define(&mut self, value: ir::Value) {
        self.known[value] = Known {
            is_new: true,
            mask: self.mask(),
            ..Known::default()
        };
        let op = self.f.op(value);
        let waits = |operand: ir::Value| {
            self.known[operand].plain.is_none() || !self.uniformity.varies(operand)
        };
        let is_place_test = self.f.ty(value) == Type::Bool
            && matches!(op, Op::Compare(..) | Op::Unary(..) | Op::Binary(..))
            && op.operands().into_iter().all(waits);
        let may_wait =
            is_place_test || self.waits_for_cast(value) || self.liveness.is_only_reported(value);
        if !self.uniformity.varies(value) || (self.affine(value).is_none() && !may_wait) {
            self.value(value);
        }
    }

    pub(super) fn vector(&mut self, value: ir::Value) -> Value {
        let plain = self.value(value);
        self.b.splat(plain, self.turn.lanes)
    }

    /// A scalar if the value is uniform, and perhaps if it is not.
    pub(super) fn value(&mut self, value: ir::Value) -> Value {
        if let Some(plain) = self.known[value]
            .plain
            .filter(|&plain| self.is_visible(plain))
        {
            return plain;
        }
        let plain = if self.is_kept(value) {
            self.restore(value)
        } else {
            self.evaluate(value)
        };
        self.known[value].plain = Some(plain);
        plain
    }

    pub(super) fn is_visible(&self, value: Value) -> bool {
        self.b.sees(self.b.program.values[value].block)
    }

    fn evaluate(&mut self, value: ir::Value) -> Value {
        if let Some(Some(affine)) = self.known[value].affine
            && self.is_visible(affine.base)
            && self.b.program.constant(affine.valid) == Some(1)
        {
            return self.spread(affine);
        }
        if let Some((steps, result)) = self.divisions.get(&value) {
            if let Op::Binary(op, a, b) = self.f.op(value)
                && let (a, b) = (self.value(a), self.value(b))
                && let Some(result) = self.b.divide_small(op, a, b)
            {
                return result;
            }
            for &step in steps {
                let plain = self.evaluate(step);
                self.set(step, plain);
            }
            return self.value(*result);
        }
        self.small_cast(value)
            .unwrap_or_else(|| self.operation(value))
    }

    pub(super) fn operation(&mut self, value: ir::Value) -> Value {
        let ty = self.f.ty(value);
        match self.f.op(value) {
            Op::Const(bits) => self.b.constant(Ty::scalar(ty), bits),
            Op::Undef => self.b.undef(Ty::scalar(ty)),
            Op::Builtin(builtin) => match (self.affine_builtin(builtin, ty), builtin) {
                (Some(affine), _) => self.spread(affine),
                (None, Builtin::Point(axis) | Builtin::Cell(axis)) => {
                    self.wrapped_coordinate(axis.into(), ty)
                }
                (None, _) => unreachable!("only coordinates wrap"),
            },
            Op::Load(access) => {
                self.prefetch_across_rows(&access);
                self.load_from_window(value, &access)
                    .unwrap_or_else(|| self.load(&access))
            }
            Op::Atomic(op, access) => self.atomic(op, &access, self.liveness.is_used(value)),
            Op::Param | Op::Collective(..) => {
                unreachable!("{value} is used where it is not defined")
            }
            op => {
                let mut operands: SmallVec<[Value; 3]> =
                    op.operands().map(|operand| self.value(operand)).collect();
                let lanes = operands
                    .iter()
                    .map(|&operand| self.b.ty(operand).lanes)
                    .max()
                    .unwrap_or(1);
                operands
                    .iter_mut()
                    .for_each(|operand| *operand = self.b.splat(*operand, lanes));
                self.arithmetic(op, ty, &operands)
            }
        }
    }

    /// An operation on operands that are all scalars, or all vectors.
    pub(super) fn arithmetic(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        match (op, operands) {
            (Op::Unary(op, _), &[a]) => self.b.unary(op, a),
            (Op::Binary(op, ..), &[a, b]) => self.b.binary(op, a, b),
            (Op::Compare(cmp, ..), &[a, b]) => self.b.compare(cmp, a, b),
            (Op::Convert(conversion, _), &[a]) => self.b.convert(conversion, a, ty),
            (Op::Select(..), &[condition, a, b]) => self.b.select(condition, a, b),
            (Op::Fma(..), &[a, b, c]) => self.b.fma(a, b, c),
            _ => unreachable!("{op:?} is not arithmetic"),
        }
    }

    /// All the lanes of an affine value that is valid.
    pub(super) fn spread(&mut self, affine: Affine) -> Value {
        if affine.step == 0 || self.turn.lanes == 1 {
            return affine.base;
        }
        let base = self.b.splat(affine.base, self.turn.lanes);
        let steps = self.b.steps(self.b.ty(base), affine.step);
        self.b.add(base, steps)
    }
}
