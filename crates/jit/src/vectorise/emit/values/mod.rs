//! The kernel's values, in one gang.
//!
//! A uniform value is a scalar. A varying one is a vector, unless all its lanes turn out equal, as
//! they do for `x / 64` in a row that fits one register. One that follows from the lanes' places is
//! made only where something needs it, since its first lane often serves instead.
//!
//! This folder makes no loads but those of arguments and of kept values. The others have to come in
//! the order of their statements, so the walk makes them and [sets](Values::set) their results.

mod affine;
mod casts;
mod conditions;
pub mod kept;

use super::{
    elements::Elements,
    gang::{Gang, affine::Affine},
};
use crate::vir::{Builder, Ty, Value};
use ambidex_core::ir::{self, Builtin, Op, Type};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

#[derive(Default)]
pub struct Values {
    made: SecondaryMap<ir::Value, Made>,
}

/// What has been made of one value. Each form serves only where its block dominates.
#[derive(Clone, Copy, Default)]
struct Made {
    /// A scalar or a vector.
    plain: Option<Value>,
    affine: Option<Affine>,
    /// Of one with a `Repeat`.
    first_lane: Option<Affine>,
    /// Whether this gang defines it, so that what was kept at a barrier is out of date.
    is_new: bool,
    /// The lanes that were on at its `Let`, unless all were. If it is made later, it must still
    /// serve all of them.
    mask: Option<Value>,
}

impl Values {
    /// Defines a value that has been made elsewhere.
    pub fn set(&mut self, value: ir::Value, plain: Value) {
        self.made[value] = Made {
            plain: Some(plain),
            is_new: true,
            ..Made::default()
        };
    }

    /// Supplies a value that was kept at a barrier, and is still kept.
    pub fn set_restored(&mut self, value: ir::Value, plain: Value) {
        self.made[value].plain = Some(plain);
    }

    /// Whether this gang has passed the value's definition.
    pub fn is_new(&self, value: ir::Value) -> bool {
        self.made[value].is_new
    }

    /// Whether the value comes from before the barrier that the gang started at, by way of memory.
    /// Its operands are then out of reach.
    fn is_kept(&self, gang: &Gang<'_>, value: ir::Value) -> bool {
        let liveness = &gang.kernel.liveness;
        liveness.has_definition(value) && !self.is_new(value) && !liveness.is_repeatable(value)
    }

    /// Handles the `Let` of a pure value, or of an argument.
    pub fn define(&mut self, gang: &mut Gang<'_>, value: ir::Value) {
        self.made[value] = Made {
            is_new: true,
            mask: gang.partial_mask(),
            ..Made::default()
        };
        let waits = gang.kernel.uniformity.varies(value)
            && (self.affine(gang, value).is_some()
                || gang.accesses.strides.repeat(value).is_some()
                || self.is_test_of_places(gang, value)
                || casts::may_be_narrowed(gang, self, value)
                || gang.kernel.liveness.is_only_reported(value));
        if !waits {
            self.get(gang, value);
        }
    }

    /// Whether it is a condition on values that wait too, so that a scalar test may do for it.
    fn is_test_of_places(&self, gang: &Gang<'_>, value: ir::Value) -> bool {
        let op = gang.kernel.f.op(value);
        let is_no_vector = |operand: ir::Value| {
            self.made[operand].plain.is_none() || !gang.kernel.uniformity.varies(operand)
        };
        gang.kernel.f.ty(value) == Type::Bool
            && matches!(op, Op::Compare(..) | Op::Unary(..) | Op::Binary(..))
            && op.operands().all(is_no_vector)
    }

    /// The value in every lane.
    pub fn vector(&mut self, gang: &mut Gang<'_>, value: ir::Value) -> Value {
        let plain = self.get(gang, value);
        gang.splat(plain)
    }

    /// A scalar if the value is uniform, and perhaps if it is not.
    pub fn get(&mut self, gang: &mut Gang<'_>, value: ir::Value) -> Value {
        // One that waited may have been made on another path, and is then made again.
        if let Some(plain) = self.made[value].plain
            && gang.b.is_visible(plain)
        {
            return plain;
        }
        let plain = if self.is_kept(gang, value) {
            kept::restore(gang, value)
        } else {
            self.evaluate(gang, value)
        };
        self.made[value].plain = Some(plain);
        plain
    }

    /// Makes a value in the cheapest way that there is.
    fn evaluate(&mut self, gang: &mut Gang<'_>, value: ir::Value) -> Value {
        if let Some(affine) = self.made[value].affine
            && gang.b.is_visible(affine.base)
            && gang.b.program.constant(affine.valid) == Some(1)
        {
            return affine.spread(gang);
        }
        if let Some(division) = gang.kernel.divisions.get(&value) {
            if let Op::Binary(op, a, b) = gang.kernel.f.op(value)
                && let [a, b] = [a, b].map(|operand| self.get(gang, operand))
                && let Some(result) = gang.b.divide_small(op, a, b)
            {
                return result;
            }
            for &step in &division.steps {
                let plain = self.evaluate(gang, step);
                self.set(step, plain);
            }
            return self.get(gang, division.result);
        }
        casts::narrowed(gang, self, value).unwrap_or_else(|| self.operate(gang, value))
    }

    /// Makes a value just as the IR says.
    fn operate(&mut self, gang: &mut Gang<'_>, value: ir::Value) -> Value {
        let f = gang.kernel.f;
        let ty = f.ty(value);
        match f.op(value) {
            Op::Const(bits) => gang.b.constant(Ty::scalar(ty), bits),
            Op::Undef => gang.b.undef(Ty::scalar(ty)),
            Op::Builtin(builtin) => match (self.affine_builtin(gang, value, builtin), builtin) {
                (Some(affine), _) => affine.spread(gang),
                (None, Builtin::Point(axis) | Builtin::Cell(axis)) => {
                    gang.wrapped_coordinate(axis.into(), ty)
                }
                (None, _) => unreachable!("only coordinates wrap"),
            },
            Op::Load(access) if gang.kernel.liveness.is_repeatable(value) => {
                let arguments = Elements::of(gang, &access);
                let index = self.get(gang, access.index);
                arguments.load_scalar(gang, index)
            }
            Op::Param | Op::Load(_) | Op::Atomic(..) | Op::Collective(..) => {
                unreachable!("{value} is used where it is not defined")
            }
            op => {
                let mut operands: SmallVec<[Value; 3]> = op
                    .operands()
                    .map(|operand| self.get(gang, operand))
                    .collect();
                // One vector among the operands makes vectors of them all.
                if operands
                    .iter()
                    .any(|&operand| gang.b.ty(operand).is_vector())
                {
                    for operand in &mut operands {
                        *operand = gang.splat(*operand);
                    }
                }
                arithmetic(gang.b, op, ty, &operands)
            }
        }
    }
}

/// An operation on operands that are all scalars, or all vectors.
pub fn arithmetic(builder: &mut Builder, op: Op, ty: Type, operands: &[Value]) -> Value {
    match (op, operands) {
        (Op::Unary(op, _), &[a]) => builder.unary(op, a),
        (Op::Binary(op, ..), &[a, b]) => builder.binary(op, a, b),
        (Op::Compare(cmp, ..), &[a, b]) => builder.compare(cmp, a, b),
        (Op::Convert(conversion, _), &[a]) => builder.convert(conversion, a, ty),
        (Op::Select(..), &[condition, a, b]) => builder.select(condition, a, b),
        (Op::Fma(..), &[a, b, c]) => builder.fma(a, b, c),
        _ => unreachable!("{op:?} is not arithmetic"),
    }
}
