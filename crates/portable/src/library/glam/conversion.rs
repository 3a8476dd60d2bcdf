//! Ways to make one of glam's types from another, or from nothing.

use super::families::{Record, Vector2, Vector3, Vector4, at, build, each};
use crate::library::intrinsics::cast;
use ambidex_macros::library;
use glam::*;

#[library]
fn converted<A: Record, R: Record>(v: A) -> R {
    each(v, cast)
}

macro_rules! casts {
    ($($name:ident $family:ident: $($method:ident $ty:ident),*;)*) => {$(
        #[library($name)]
        impl<V: $family> V {
            $(fn $method(self) -> $ty { converted(self) })*
        }
    )*};
}

casts! {
    Casts2 Vector2: as_vec2 Vec2, as_ivec2 IVec2, as_uvec2 UVec2;
    Casts3 Vector3: as_vec3 Vec3, as_vec3a Vec3A, as_ivec3 IVec3, as_uvec3 UVec3;
    Casts4 Vector4: as_vec4 Vec4, as_ivec4 IVec4, as_uvec4 UVec4;
}

macro_rules! from {
    ($(|$pattern:tt: $from:ty| -> $to:ty $body:block)*) => {$(
        #[library]
        impl From<$from> for $to {
            fn from($pattern: $from) -> $to $body
        }
    )*};
}

macro_rules! default {
    ($($ty:ident)*) => {$(
        #[library]
        impl Default for $ty {
            fn default() -> $ty { constant!($ty::default()) }
        }
    )*};
}

/// `Sum` and `Product`, as glam starts them.
macro_rules! totals {
    ($one:ident: $($ty:ident)*) => {$(
        #[library]
        impl Sum for $ty {
            fn sum(items: _) -> $ty {
                let zero = build::<$ty>(|_| constant!(Default::default()));
                items.fold(zero, |total, item| total + item)
            }
        }

        #[library]
        impl Product for $ty {
            fn product(items: _) -> $ty { items.fold($ty::$one, |total, item| total * item) }
        }
    )*};
}

macro_rules! arrays {
    ($($ty:ident: [$field:ty; $count:literal] $($index:literal)*;)*) => {$(
        default!($ty);
        from! {
            |array: [$field; $count]| -> $ty { build(|index| array[index]) }
            |v: $ty| -> [$field; $count] { [$(at(v, $index)),*] }
        }
    )*};
}

macro_rules! vectors {
    ($($field:ident: $two:ident $three:ident $four:ident;)*) => {$(
        arrays!($two: [$field; 2] 0 1; $three: [$field; 3] 0 1 2; $four: [$field; 4] 0 1 2 3;);
        totals!(ONE: $two $three $four);
        from! {
            |(x, y): ($field, $field)| -> $two { $two::new(x, y) }
            |(x, y, z): ($field, $field, $field)| -> $three { $three::new(x, y, z) }
            |(x, y, z, w): ($field, $field, $field, $field)| -> $four { $four::new(x, y, z, w) }
            |v: $two| -> ($field, $field) { (v.x, v.y) }
            |v: $three| -> ($field, $field, $field) { (v.x, v.y, v.z) }
            |v: $four| -> ($field, $field, $field, $field) { (v.x, v.y, v.z, v.w) }
            |(v, z): ($two, $field)| -> $three { v.extend(z) }
            |(v, w): ($three, $field)| -> $four { v.extend(w) }
            |(x, v): ($field, $three)| -> $four { $four::new(x, v.x, v.y, v.z) }
            |(v, z, w): ($two, $field, $field)| -> $four { $four::new(v.x, v.y, z, w) }
            |(a, b): ($two, $two)| -> $four { $four::new(a.x, a.y, b.x, b.y) }
            |mask: BVec2| -> $two { converted(mask) }
            |mask: BVec3| -> $three { converted(mask) }
            |mask: BVec4| -> $four { converted(mask) }
        }
    )*};
}

vectors! {
    f32: Vec2 Vec3 Vec4;
    i32: IVec2 IVec3 IVec4;
    u32: UVec2 UVec3 UVec4;
}

arrays! {
    Vec3A: [f32; 3] 0 1 2;
    BVec2: [bool; 2] 0 1;
    BVec3: [bool; 3] 0 1 2;
    BVec4: [bool; 4] 0 1 2 3;
}
default!(Quat Mat2 Mat3 Mat3A Mat4 Affine2 Affine3 Affine3A);
totals!(ONE: Vec3A);
totals!(IDENTITY: Quat Mat2 Mat3 Mat3A Mat4);
from! {
    |v: Vec3| -> Vec3A { converted(v) }
    |v: Vec3A| -> Vec3 { converted(v) }
    |(x, y, z): (f32, f32, f32)| -> Vec3A { Vec3A::new(x, y, z) }
    |v: Vec3A| -> (f32, f32, f32) { (v.x, v.y, v.z) }
    |(v, w): (Vec3A, f32)| -> Vec4 { v.extend(w) }
    |mask: BVec3A| -> Vec3A { converted(mask) }
    |mask: BVec4A| -> Vec4 { converted(mask) }
    |q: Quat| -> Vec4 { converted(q) }
    |q: Quat| -> [f32; 4] { q.to_array() }
    |q: Quat| -> (f32, f32, f32, f32) { (q.x, q.y, q.z, q.w) }
    |m: Mat3| -> Mat3A { each(m, converted) }
    |m: Mat3A| -> Mat3 { each(m, converted) }
    |a: Affine2| -> Mat3 {
        Mat3::from_cols(a.x_axis.extend(0.0), a.y_axis.extend(0.0), a.translation.extend(1.0))
    }
    |a: Affine2| -> Mat3A { Mat3::from(a).into() }
    |a: Affine3| -> Mat4 { Mat4::from_mat3_translation(a.matrix3, a.translation) }
    |a: Affine3A| -> Mat4 { Affine3::from(a).into() }
    |a: Affine3| -> Affine3A { Affine3A::from_mat3_translation(a.matrix3, a.translation) }
    |a: Affine3A| -> Affine3 {
        Affine3::from_mat3_translation(a.matrix3.into(), a.translation.into())
    }
}

macro_rules! mask_constructors {
    ($($ty:ident $($name:ident)*;)*) => {$(
        #[library($ty)]
        impl $ty {
            fn new($($name: bool),*) -> $ty { build(|index| [$($name),*][index]) }
        }
    )*};
}

mask_constructors!(BVec2 x y; BVec3 x y z; BVec4 x y z w;);

/// The free functions, such as `vec3`.
pub(crate) mod constructors {
    use super::build;
    use ambidex_macros::library;
    use glam::{
        BVec2, BVec3, BVec4, IVec2, IVec3, IVec4, Mat2, Mat3, Mat3A, Mat4, Quat, UVec2, UVec3,
        UVec4, Vec2, Vec3, Vec3A, Vec4,
    };

    macro_rules! constructors {
        ($($function:ident $ty:ident $field:ident $($name:ident)*;)*) => {$(
            #[library(glam::$function)]
            pub fn $function($($name: $field),*) -> $ty { build(|index| [$($name),*][index]) }
        )*};
    }

    constructors! {
        vec2 Vec2 f32 x y; vec3 Vec3 f32 x y z; vec3a Vec3A f32 x y z; vec4 Vec4 f32 x y z w;
        quat Quat f32 x y z w;
        ivec2 IVec2 i32 x y; ivec3 IVec3 i32 x y z; ivec4 IVec4 i32 x y z w;
        uvec2 UVec2 u32 x y; uvec3 UVec3 u32 x y z; uvec4 UVec4 u32 x y z w;
        bvec2 BVec2 bool x y; bvec3 BVec3 bool x y z; bvec4 BVec4 bool x y z w;
        mat2 Mat2 Vec2 x y; mat3 Mat3 Vec3 x y z; mat3a Mat3A Vec3A x y z; mat4 Mat4 Vec4 x y z w;
    }
}
