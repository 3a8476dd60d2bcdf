//! Families of glam's types, and ways to work on all fields of any of them.

use crate::library::{
    intrinsics::{field_at, field_count, with_fields},
    kinds::Integer,
};
use crate::{Number, probe::__Data};
use ambidex_macros::library;
use glam::*;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// A struct whose fields have one type.
pub trait Record: __Data + Copy + Default {
    type Field: Copy;
    type Array;
}

pub trait Mask: Record<Field = bool> {}

pub trait Vector:
    Record<Field: Number>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Mul<<Self as Record>::Field, Output = Self>
    + Div<<Self as Record>::Field, Output = Self>
{
    type Mask: Mask;
    /// The vectors that its swizzles give.
    type Two: Vector<Field = Self::Field>;
    type Three: Vector<Field = Self::Field>;
    type Four: Vector<Field = Self::Field>;

    /// Whether glam holds it in a SIMD register, and so orders some operations differently.
    const SIMD: bool;
    /// Whether that register is x86's. AArch64's code has an order of its own.
    const SSE: bool = Self::SIMD && Vec4::USES_SSE2;
    /// Whether glam fuses the second multiplication of its cross product.
    const FUSED: bool = Self::SIMD && (Vec4::USES_NEON || cfg!(target_feature = "fma"));
}

pub trait Vector2: Vector {}
pub trait Vector3: Vector {}
pub trait Vector4: Vector {}
pub trait FloatVector: Vector<Field = f32> {}
pub trait IntegerVector: Vector<Field: Integer> {}
pub trait SignedVector: Vector<Field: Neg<Output = <Self as Record>::Field>> {}

pub trait Matrix: Record<Field: FloatVector> + Mul<f32, Output = Self> {
    type Elements;
    type Columns;
    type Diagonal: FloatVector;
}

macro_rules! records {
    ($($ty:ty: [$field:ty; $count:literal]),*) => {$(
        impl Record for $ty {
            type Field = $field;
            type Array = [$field; $count];
        }
    )*};
}

macro_rules! vectors {
    (
        $($ty:ident: [$field:ty; $count:literal], $mask:ident,
            $two:ident $three:ident $four:ident, $simd:expr, $($family:ident)*;)*
    ) => {$(
        records!($ty: [$field; $count]);
        impl Vector for $ty {
            type Mask = $mask;
            type Two = $two;
            type Three = $three;
            type Four = $four;
            const SIMD: bool = $simd;
        }
        $(impl $family for $ty {})*
    )*};
}

vectors! {
    Vec2: [f32; 2], BVec2, Vec2 Vec3 Vec4, false, Vector2 FloatVector SignedVector;
    Vec3: [f32; 3], BVec3, Vec2 Vec3 Vec4, false, Vector3 FloatVector SignedVector;
    Vec3A: [f32; 3], BVec3A, Vec2 Vec3A Vec4, !Vec3A::USES_SCALAR_MATH,
        Vector3 FloatVector SignedVector;
    Vec4: [f32; 4], BVec4A, Vec2 Vec3 Vec4, !Vec4::USES_SCALAR_MATH,
        Vector4 FloatVector SignedVector;
    IVec2: [i32; 2], BVec2, IVec2 IVec3 IVec4, false, Vector2 IntegerVector SignedVector;
    IVec3: [i32; 3], BVec3, IVec2 IVec3 IVec4, false, Vector3 IntegerVector SignedVector;
    IVec4: [i32; 4], BVec4, IVec2 IVec3 IVec4, false, Vector4 IntegerVector SignedVector;
    UVec2: [u32; 2], BVec2, UVec2 UVec3 UVec4, false, Vector2 IntegerVector;
    UVec3: [u32; 3], BVec3, UVec2 UVec3 UVec4, false, Vector3 IntegerVector;
    UVec4: [u32; 4], BVec4, UVec2 UVec3 UVec4, false, Vector4 IntegerVector;
}

macro_rules! masks {
    ($($ty:ident $count:literal),*) => {$(
        records!($ty: [bool; $count]);
        impl Mask for $ty {}
    )*};
}

masks!(BVec2 2, BVec3 3, BVec3A 3, BVec4 4, BVec4A 4);

macro_rules! matrices {
    ($($ty:ident: [$column:ty; $count:literal] $diagonal:ident),*) => {$(
        records!($ty: [$column; $count]);
        impl Matrix for $ty {
            type Elements = [f32; $count * $count];
            type Columns = [[f32; $count]; $count];
            type Diagonal = $diagonal;
        }
    )*};
}

matrices!(Mat2: [Vec2; 2] Vec2, Mat3: [Vec3; 3] Vec3, Mat3A: [Vec3A; 3] Vec3, Mat4: [Vec4; 4] Vec4);
records!(Quat: [f32; 4]);

#[library]
pub(crate) fn count<R: Record>() -> usize {
    field_count(&constant!(R::default()))
}

#[library]
pub(crate) fn at<R: Record>(record: R, index: usize) -> R::Field {
    *field_at(&record, index)
}

#[library]
pub(crate) fn build<R: Record>(field: impl FnMut(usize) -> R::Field) -> R {
    with_fields(&constant!(R::default()), field)
}

#[library]
pub(crate) fn each<A: Record, R: Record>(a: A, mut map: impl FnMut(A::Field) -> R::Field) -> R {
    build(|index| map(at(a, index)))
}

#[library]
pub(crate) fn paired<A: Record, R: Record>(
    a: A,
    b: A,
    combine: impl Fn(A::Field, A::Field) -> R::Field,
) -> R {
    build(|index| combine(at(a, index), at(b, index)))
}

/// Folds `item(0)` to `item(len - 1)` from the left, with no loop. `len` is from two to four.
#[library]
pub(crate) fn fold<T>(len: usize, item: impl Fn(usize) -> T, combine: impl Fn(T, T) -> T) -> T {
    let two = combine(item(0), item(1));
    let three = if len > 2 { combine(two, item(2)) } else { two };
    if len > 3 {
        combine(three, item(3))
    } else {
        three
    }
}

#[library]
pub(crate) fn fold_fields<V: Vector>(
    v: V,
    combine: impl Fn(V::Field, V::Field) -> V::Field,
) -> V::Field {
    fold(count::<V>(), |index| at(v, index), combine)
}

#[library]
pub(crate) fn reduce<V: Vector>(
    v: V,
    combine: impl Fn(V::Field, V::Field) -> V::Field,
) -> V::Field {
    if V::SIMD && count::<V>() == 4 {
        combine(combine(at(v, 0), at(v, 1)), combine(at(v, 2), at(v, 3)))
    } else {
        fold_fields(v, combine)
    }
}

/// `a * b - c * d`, rounded as in a cross product of `V`s.
#[library]
pub(crate) fn crossed<V: Vector>([a, b, c, d]: [f32; 4]) -> f32 {
    if V::FUSED {
        (-c).mul_add(d, a * b)
    } else {
        a * b - c * d
    }
}

#[library]
pub(crate) fn tabulate<M: Matrix>(entry: impl Fn(usize, usize) -> f32) -> M {
    build(|column| build(|row| entry(column, row)))
}

/// The angle with this cosine, which rounding may have taken past one.
#[library]
pub(crate) fn angle_of(cosine: f32) -> f32 {
    cosine.clamp(-1.0, 1.0).acos()
}
