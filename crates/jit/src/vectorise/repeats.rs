//! Indices that neighbouring lanes share, as `x / 2` is when an image is enlarged. They take a load
//! and a shuffle.

use super::{Vectoriser, affine::Affine, memory::Place};
use crate::vir::Value;
use ambidex_core::ir::{self, Access, BinOp, Op};

/// How deep an index is searched.
const MAX_DEPTH: u32 = 6;

/// Lane `i` is `affine.base + i / period * affine.step`, if `affine.valid` is true.
#[derive(Clone, Copy)]
pub struct Repeated {
    affine: Affine,
    period: u32,
}

impl Vectoriser<'_> {
    fn repeated(&mut self, value: ir::Value, depth: u32) -> Option<Repeated> {
        use BinOp::*;
        let (Op::Binary(op, a, b), Some(depth)) = (self.f.op(value), depth.checked_sub(1)) else {
            return None;
        };
        let (a, b) = if op == Add && self.uniformity.varies(b) {
            (b, a)
        } else {
            (a, b)
        };
        if self.uniformity.varies(b) || self.is_kept(value) {
            return None;
        }
        let (constant, other) = (self.f.constant(b), self.value(b));
        let (Repeated { affine, period }, step) = match op {
            Add | Mul | Shl => {
                let factor = if op == Add {
                    1
                } else {
                    constant.filter(|&small| small <= 4)?
                };
                let inner = self.repeated(a, depth)?;
                (
                    inner,
                    inner.affine.step
                        * if op == Shl {
                            1 << factor
                        } else {
                            factor as i64
                        },
                )
            }
            UShr | SShr | And => {
                let period = if op == And {
                    constant?.wrapping_neg() & self.f.ty(a).mask()
                } else {
                    1 << constant?.min(63)
                };
                let fits =
                    period.is_power_of_two() && (2..=self.turn.lanes.into()).contains(&period);
                let affine = self.affine(a).filter(|affine| affine.step == 1 && fits)?;
                let (rest, is_even) = (
                    self.b.binary_const(And, affine.base, period - 1),
                    self.is_small(affine),
                );
                let starts_one = self.b.compare_const(ir::Cmp::Eq, rest, 0);
                let valid = self.b.and(is_even, starts_one);
                let valid = self.b.and(valid, affine.valid);
                (
                    Repeated {
                        affine: Affine { valid, ..affine },
                        period: period as u32,
                    },
                    if op == And { period as i64 } else { 1 },
                )
            }
            _ => return None,
        };
        Some(Repeated {
            affine: Affine {
                base: self.b.binary(op, affine.base, other),
                step,
                ..affine
            },
            period,
        })
    }

    /// A scalar: whether no lane is negative, however it is read.
    fn is_small(&mut self, affine: Affine) -> Value {
        let ty = self.b.ty(affine.base);
        let limit = self.b.constant(ty, ty.element.mask() >> 1);
        self.all_below(affine, limit)
    }

    /// The index, if one vector holds what all its lanes load, and whether it is so in this turn.
    pub(super) fn repeated_index(
        &mut self,
        access: &Access,
        place: Place,
    ) -> Option<(Repeated, Value)> {
        let (index, lanes) = (self.repeated(access.index, MAX_DEPTH)?, self.turn.lanes);
        if Self::spacing(place, index.affine) > index.period.into() {
            return None;
        }
        let count = self.indices_with_room(access, lanes * place.stored.bytes())?;
        let has_room = self.b.compare(ir::Cmp::ULt, index.affine.base, count);
        Some((index, self.b.and(index.affine.valid, has_room)))
    }

    pub(super) fn load_repeated(
        &mut self,
        place: Place,
        Repeated { affine, period }: Repeated,
    ) -> Value {
        let (address, lanes, spacing) = (
            self.element(place, affine.base),
            self.turn.lanes,
            Self::spacing(place, affine),
        );
        let loaded = self
            .b
            .load(address, place.stored, lanes, None, place.stability);
        self.b.shuffle(
            &[loaded],
            (0..lanes).map(|lane| lane / period * spacing as u32),
        )
    }
}
