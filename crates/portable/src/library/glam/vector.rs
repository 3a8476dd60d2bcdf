//! What every vector and every mask has.

use super::families::{
    Mask, SignedVector, Vector, Vector2, Vector3, Vector4, at, build, count, crossed, each, fold,
    fold_fields, paired, reduce,
};
use crate::library::intrinsics::{cast, transmute};
use ambidex_macros::library;
use std::array;

/// Unlike `f32::min`, this gives `b` if either is NaN.
#[library]
fn lesser<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

#[library]
fn greater<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

/// The index of the first field that no later one beats.
#[library]
fn position<V: Vector>(v: V, beats: impl Fn(V::Field, V::Field) -> bool) -> usize {
    // `Vec2` alone gives the second position for a NaN.
    if count::<V>() == 2 {
        return !(beats(at(v, 0), at(v, 1)) | (at(v, 0) == at(v, 1))) as usize;
    }
    fold(
        count::<V>(),
        |index| (index, at(v, index)),
        |best, next| if beats(next.1, best.1) { next } else { best },
    )
    .0
}

#[library(Vectors)]
impl<V: Vector> V {
    fn splat(value: V::Field) -> V {
        build(|_| value)
    }
    fn map<F: FnMut(V::Field) -> V::Field>(self, map: F) -> V {
        each(self, map)
    }
    fn select(mask: V::Mask, if_true: V, if_false: V) -> V {
        build(|index| {
            if at(mask, index) {
                at(if_true, index)
            } else {
                at(if_false, index)
            }
        })
    }
    fn with_x(self, x: V::Field) -> V {
        with_field(self, 0, x)
    }
    fn with_y(self, y: V::Field) -> V {
        with_field(self, 1, y)
    }

    fn dot(self, other: V) -> V::Field {
        let products = self * other;
        if V::SSE && count::<V>() == 4 {
            products.xzyw().element_sum()
        } else {
            products.element_sum()
        }
    }
    fn dot_into_vec(self, other: V) -> V {
        build(|_| self.dot(other))
    }
    fn length_squared(self) -> V::Field {
        self.dot(self)
    }
    fn element_sum(self) -> V::Field {
        reduce(self, |a, b| a + b)
    }
    fn element_product(self) -> V::Field {
        if V::SSE {
            reduce(self, |a, b| a * b)
        } else {
            fold_fields(self, |a, b| a * b)
        }
    }

    fn min(self, other: V) -> V {
        paired(self, other, lesser)
    }
    fn max(self, other: V) -> V {
        paired(self, other, greater)
    }
    fn clamp(self, min: V, max: V) -> V {
        self.max(min).min(max)
    }
    fn min_element(self) -> V::Field {
        reduce(self, lesser)
    }
    fn max_element(self) -> V::Field {
        reduce(self, greater)
    }
    fn min_position(self) -> usize {
        position(self, |a, b| a < b)
    }
    fn max_position(self) -> usize {
        position(self, |a, b| a > b)
    }

    fn cmpeq(self, other: V) -> V::Mask {
        paired(self, other, |a, b| a == b)
    }
    fn cmpne(self, other: V) -> V::Mask {
        paired(self, other, |a, b| a != b)
    }
    fn cmplt(self, other: V) -> V::Mask {
        paired(self, other, |a, b| a < b)
    }
    fn cmple(self, other: V) -> V::Mask {
        paired(self, other, |a, b| a <= b)
    }
    fn cmpgt(self, other: V) -> V::Mask {
        paired(self, other, |a, b| a > b)
    }
    fn cmpge(self, other: V) -> V::Mask {
        paired(self, other, |a, b| a >= b)
    }
}

#[library]
fn with_field<V: Vector>(v: V, changed: usize, value: V::Field) -> V {
    build(|index| {
        if index == changed {
            value
        } else {
            at(v, index)
        }
    })
}

#[library(VectorArrays)]
impl<V: Vector<Array = [S; N], Field = S>, S: Copy, const N: usize> V {
    fn from_array(array: [S; N]) -> V {
        build(|index| array[index])
    }
    fn to_array(&self) -> [S; N] {
        array::from_fn(|index| at(*self, index))
    }
    fn from_slice(slice: &[S]) -> V {
        build(|index| slice[index])
    }
    fn write_to_slice(self, slice: &mut [S]) {
        slice[..N].copy_from_slice(&self.to_array())
    }
}

#[library(Vectors2)]
impl<V: Vector2> V {
    fn new(x: V::Field, y: V::Field) -> V {
        build(|index| [x, y][index])
    }
    fn extend(self, z: V::Field) -> V::Three {
        build(|index| if index < 2 { at(self, index) } else { z })
    }
}

#[library(Vectors3)]
impl<V: Vector3> V {
    fn new(x: V::Field, y: V::Field, z: V::Field) -> V {
        build(|index| [x, y, z][index])
    }
    fn with_z(self, z: V::Field) -> V {
        with_field(self, 2, z)
    }
    fn extend(self, w: V::Field) -> V::Four {
        build(|index| if index < 3 { at(self, index) } else { w })
    }
    fn truncate(self) -> V::Two {
        self.xy()
    }
    fn cross(self, other: V) -> V {
        let factors = [self.yzx(), other.zxy(), self.zxy(), other.yzx()];
        if V::FUSED {
            build(|index| {
                transmute(crossed::<V>(
                    factors.map(|factor| transmute(at(factor, index))),
                ))
            })
        } else {
            transmute(factors[0] * factors[1] - factors[2] * factors[3])
        }
    }
}

#[library(Vectors4)]
impl<V: Vector4> V {
    fn new(x: V::Field, y: V::Field, z: V::Field, w: V::Field) -> V {
        build(|index| [x, y, z, w][index])
    }
    fn with_z(self, z: V::Field) -> V {
        with_field(self, 2, z)
    }
    fn with_w(self, w: V::Field) -> V {
        with_field(self, 3, w)
    }
    fn truncate(self) -> V::Three {
        self.xyz()
    }
}

#[library(SignedVectors)]
impl<V: SignedVector> V {
    fn distance_squared(self, other: V) -> V::Field {
        (self - other).length_squared()
    }
}

#[library(SignedVectors2)]
impl<V: SignedVector + Vector2> V {
    fn perp(self) -> V {
        build(|index| [-at(self, 1), at(self, 0)][index])
    }
    fn perp_dot(self, other: V) -> V::Field {
        at(self, 0) * at(other, 1) - at(self, 1) * at(other, 0)
    }
    fn rotate(self, other: V) -> V {
        let x = at(self, 0);
        let y = at(self, 1);
        build(|index| {
            [
                x * at(other, 0) - y * at(other, 1),
                y * at(other, 0) + x * at(other, 1),
            ][index]
        })
    }
}

#[library(Masks)]
impl<M: Mask> M {
    fn splat(value: bool) -> M {
        build(|_| value)
    }
    fn from_array(array: M::Array) -> M {
        build(|index| transmute::<_, [bool; 4]>(array)[index])
    }
    fn any(self) -> bool {
        fold(count::<M>(), |index| at(self, index), |a, b| a | b)
    }
    fn all(self) -> bool {
        fold(count::<M>(), |index| at(self, index), |a, b| a & b)
    }
    fn bitmask(self) -> u32 {
        fold(
            count::<M>(),
            |index| cast::<bool, u32>(at(self, index)) << index,
            |a, b| a | b,
        )
    }
    fn test(self, index: usize) -> bool {
        assert!(index < count::<M>(), "index out of bounds");
        at(self, index)
    }
    fn set(&mut self, index: usize, value: bool) {
        assert!(index < count::<M>(), "index out of bounds");
        let old = *self;
        *self = build(|field| {
            if field == index {
                value
            } else {
                at(old, field)
            }
        });
    }
}
