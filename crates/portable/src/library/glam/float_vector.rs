//! The methods of `f32` vectors.

use super::families::{FloatVector, Vector3, angle_of, at, build, each, paired};
use ambidex_macros::library;
use glam::{Quat, Vec2, Vec3, Vec3A, Vec4};

macro_rules! fieldwise {
    ($($unary:ident)*; $($binary:ident)*) => {
        #[library(FieldwiseFloats)]
        impl<V: FloatVector> V {
            $(fn $unary(self) -> V { each(self, |x| x.$unary()) })*
            $(fn $binary(self, other: V) -> V { paired(self, other, |a, b| a.$binary(b)) })*
        }
    };
}

fieldwise! {
    abs signum floor ceil round trunc fract recip sqrt exp exp2 ln log2 sin cos;
    copysign div_euclid rem_euclid
}

#[library]
fn splat<V: FloatVector>(value: f32) -> V {
    build(|_| value)
}

#[library]
fn is_usable(reciprocal: f32) -> bool {
    reciprocal.is_finite() & (reciprocal > 0.0)
}

#[library(FloatVectors)]
impl<V: FloatVector> V {
    fn powf(self, exponent: f32) -> V {
        each(self, |x| x.powf(exponent))
    }
    fn sin_cos(self) -> (V, V) {
        (self.sin(), self.cos())
    }
    fn mul_add(self, factor: V, addend: V) -> V {
        build(|i| at(self, i).mul_add(at(factor, i), at(addend, i)))
    }
    fn fract_gl(self) -> V {
        self - self.floor()
    }
    fn saturate(self) -> V {
        self.clamp(splat(0.0), splat(1.0))
    }
    fn step(self, value: V) -> V {
        paired(self, value, |edge, x| if x < edge { 0.0 } else { 1.0 })
    }
    fn smoothstep(self, low: V, high: V) -> V {
        each(((self - low) / (high - low)).saturate(), |t| {
            t * t * (3.0 - 2.0 * t)
        })
    }
    fn lerp(self, other: V, share: f32) -> V {
        self * (1.0 - share) + other * share
    }
    fn midpoint(self, other: V) -> V {
        (self + other) * 0.5
    }

    fn is_nan_mask(self) -> V::Mask {
        each(self, |x| x.is_nan())
    }
    fn is_finite_mask(self) -> V::Mask {
        each(self, |x| x.is_finite())
    }
    fn is_negative_mask(self) -> V::Mask {
        each(self, |x| x.is_sign_negative())
    }
    fn is_negative_bitmask(self) -> u32 {
        self.is_negative_mask().bitmask()
    }
    fn is_nan(self) -> bool {
        self.is_nan_mask().any()
    }
    fn is_finite(self) -> bool {
        self.is_finite_mask().all()
    }
    fn abs_diff_eq(self, other: V, tolerance: f32) -> bool {
        (self - other).abs().cmple(splat(tolerance)).all()
    }

    fn length(self) -> f32 {
        self.length_squared().sqrt()
    }
    fn length_recip(self) -> f32 {
        1.0 / self.length()
    }
    fn distance(self, other: V) -> f32 {
        (self - other).length()
    }
    fn is_normalized(self) -> bool {
        (self.length_squared() - 1.0).abs() <= 2e-4
    }
    fn normalize(self) -> V {
        if V::SSE {
            self / self.length()
        } else {
            self * self.length_recip()
        }
    }
    fn try_normalize(self) -> Option<V> {
        let reciprocal = self.length_recip();
        is_usable(reciprocal).then_some(self * reciprocal)
    }
    fn normalize_or(self, fallback: V) -> V {
        self.try_normalize().unwrap_or(fallback)
    }
    fn normalize_or_zero(self) -> V {
        self.normalize_or(splat(0.0))
    }
    fn normalize_and_length(self) -> (V, f32) {
        self.try_normalize()
            .map_or((splat::<V>(0.0).with_x(1.0), 0.0), |unit| {
                (unit, self.length())
            })
    }
    fn clamp_length(self, min: f32, max: f32) -> V {
        let square = self.length_squared();
        let short = square < min * min;
        if short | (square > max * max) {
            self / square.sqrt() * if short { min } else { max }
        } else {
            self
        }
    }
    fn clamp_length_min(self, min: f32) -> V {
        self.clamp_length(min, f32::INFINITY)
    }
    fn clamp_length_max(self, max: f32) -> V {
        self.clamp_length(0.0, max)
    }
    fn move_towards(self, target: V, reach: f32) -> V {
        let distance = target.distance(self);
        if distance <= reach || distance <= 1e-4 {
            target
        } else {
            self + (target - self) / distance * reach
        }
    }

    fn project_onto(self, other: V) -> V {
        other * (self.dot(other) / other.length_squared())
    }
    fn project_onto_normalized(self, unit: V) -> V {
        unit * self.dot(unit)
    }
    fn reject_from(self, other: V) -> V {
        self - self.project_onto(other)
    }
    fn reject_from_normalized(self, unit: V) -> V {
        self - self.project_onto_normalized(unit)
    }
    fn reflect(self, normal: V) -> V {
        self - normal * (2.0 * self.dot(normal))
    }
    fn refract(self, normal: V, ratio: f32) -> V {
        let cosine = normal.dot(self);
        let square = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
        if square >= 0.0 {
            self * ratio - normal * (ratio * cosine + square.sqrt())
        } else {
            splat(0.0)
        }
    }
}

#[library(Vec2)]
impl Vec2 {
    fn from_angle(angle: f32) -> Vec2 {
        let (sin, cos) = angle.sin_cos();
        Vec2::new(cos, sin)
    }
    fn to_angle(self) -> f32 {
        self.y.atan2(self.x)
    }
    fn angle_to(self, other: Vec2) -> f32 {
        angle_of(self.dot(other) / (self.length() * other.length())) * self.perp_dot(other).signum()
    }
    fn rotate_angle(self, angle: f32) -> Vec2 {
        self.rotate(Vec2::from_angle(angle))
    }
}

#[library]
fn xyz<V: FloatVector>(x: f32, y: f32, z: f32) -> V {
    build(|index| [x, y, z][index])
}

/// Rotates the field `from` toward the next one.
#[library]
fn turned<V: FloatVector>(v: V, from: usize, angle: f32) -> V {
    let to = (from + 1) % 3;
    let plane = Vec2::new(at(v, from), at(v, to)).rotate_angle(angle);
    build(|index| {
        if index == from {
            plane.x
        } else if index == to {
            plane.y
        } else {
            at(v, index)
        }
    })
}

#[library(FloatVectors3)]
impl<V: FloatVector + Vector3> V {
    fn from_homogeneous(v: Vec4) -> V {
        xyz::<V>(v.x, v.y, v.z) / v.w
    }
    fn to_homogeneous(self) -> V::Four {
        self.extend(1.0)
    }
    fn angle_between(self, other: V) -> f32 {
        angle_of(self.dot(other) / (self.length() * other.length()))
    }
    fn angle_to(self, other: V, axis: V) -> f32 {
        self.cross(other).dot(axis).atan2(self.dot(other))
    }
    fn rotate_x(self, angle: f32) -> V {
        turned(self, 1, angle)
    }
    fn rotate_y(self, angle: f32) -> V {
        turned(self, 2, angle)
    }
    fn rotate_z(self, angle: f32) -> V {
        turned(self, 0, angle)
    }
    fn rotate_axis(self, axis: V, angle: f32) -> V {
        each(
            Quat::from_axis_angle(each(axis, |x| x), angle).mul_vec3(each(self, |x| x)),
            |x| x,
        )
    }
    fn any_orthogonal_vector(self) -> V {
        let x = at(self, 0);
        let y = at(self, 1);
        let z = at(self, 2);
        if x.abs() > y.abs() {
            xyz(-z, 0.0, x)
        } else {
            xyz(0.0, z, -y)
        }
    }
    fn any_orthonormal_vector(self) -> V {
        self.any_orthonormal_pair().1
    }
    // The basis of Duff and others, "Building an orthonormal basis, revisited".
    fn any_orthonormal_pair(self) -> (V, V) {
        let x = at(self, 0);
        let y = at(self, 1);
        let sign = at(self, 2).signum();
        let scale = -1.0 / (sign + at(self, 2));
        let shared = x * y * scale;
        (
            xyz(1.0 + sign * x * x * scale, sign * shared, -sign * x),
            xyz(shared, sign + y * y * scale, -y),
        )
    }
}

#[library(Vec3)]
impl Vec3 {
    fn to_vec3a(self) -> Vec3A {
        self.into()
    }
}

#[library(Vec3A)]
impl Vec3A {
    fn to_vec3(self) -> Vec3 {
        self.into()
    }
    fn from_vec4(v: Vec4) -> Vec3A {
        xyz(v.x, v.y, v.z)
    }
}

/// glam's SIMD vectors round the quotient down, where `f32` rounds it toward zero.
#[library]
fn remainder<V: FloatVector>(a: V, b: V) -> V {
    if V::SIMD {
        a - (a / b).floor() * b
    } else {
        paired(a, b, |a, b| a % b)
    }
}

macro_rules! remainders {
    ($($ty:ident)*) => {$(
        #[library]
        impl Rem for $ty {
            fn rem(self, divisor: $ty) -> $ty { remainder(self, divisor) }
        }

        #[library]
        impl Rem<f32> for $ty {
            fn rem(self, divisor: f32) -> $ty { remainder(self, splat(divisor)) }
        }

        #[library]
        impl Rem<$ty> for f32 {
            fn rem(self, divisor: $ty) -> $ty { remainder(splat(self), divisor) }
        }
    )*};
}

remainders!(Vec3A Vec4);
