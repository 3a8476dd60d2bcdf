//! The fields of glam's and half's types, as kernels see them.

use crate::probe::{__Bytes, __Data, __Nominal, __pad, __register_data, rust_type};
use ambidex_lower::{
    Algebra::*,
    Derive, Derives, Layout,
    Style::{self, *},
    TypeInfo, VariantInfo,
};
use glam::*;
use half::{bf16, f16};
use std::num::FpCategory;

/// A struct that has no order but what the library gives it.
fn record<T: 'static>(style: Style, variants: &'static [VariantInfo]) -> TypeInfo {
    TypeInfo {
        style,
        derives: Derives::of([Derive::Clone, Derive::Debug, Derive::PartialEq]),
        ..TypeInfo::of_library::<T>(rust_type::<T>(), false, variants)
    }
}

/// `$read` gives a value's fields, in order, as an array or a tuple.
macro_rules! records {
    ($($ty:ident: $style:expr, { $([$($field:tt)*]: $part:ty),* } $read:expr;)*) => {$(
        // SAFETY: it lists the type's variants and fields.
        unsafe impl __Nominal for $ty {
            fn __info() -> TypeInfo {
                const FIELDS: &[&str] = &[$($(stringify!($field)),*),*];
                const VARIANTS: &[VariantInfo] = &[VariantInfo::new(stringify!($ty), FIELDS, 0)];
                record::<Self>($style, VARIANTS)
            }
        }

        // SAFETY: it is `Pod`. `for<'_>` lets that be false, as it is of a mask.
        #[diagnostic::do_not_recommend]
        unsafe impl crate::Storable for $ty where for<'any> Self: crate::probe::__Plain {}

        // SAFETY: `__encode` follows the layout.
        unsafe impl __Data for $ty {
            fn __align() -> usize {
                1 $(.max(<$part>::__align()))*
            }

            fn __layout() -> Layout {
                let groups = [$(vec![<$part>::__layout(); [$(stringify!($field)),*].len()]),*];
                Layout::record(Some(Self::__info()), groups.concat()).padded(size_of::<Self>())
            }

            fn __encode(value: Option<&Self>, out: &mut __Bytes) {
                __pad::<Self>(out);
                let end = out.len() + size_of::<Self>();
                __Data::__encode(value.copied().map($read).as_ref(), out);
                out.resize(end, 0);
            }

            fn __sample(_: usize) -> Self {
                Self::default()
            }
        }

        __register_data!($ty);
    )*};
}

records! {
    f16: Half, { [0]: u16 } f16::to_bits;
    bf16: BrainHalf, { [0]: u16 } bf16::to_bits;
    Vec2: Componentwise(Vector), { [x y]: f32 } <[f32; 2]>::from;
    Vec3: Componentwise(Vector), { [x y z]: f32 } <[f32; 3]>::from;
    Vec3A: Componentwise(Vector), { [x y z]: f32 } <[f32; 3]>::from;
    Vec4: Componentwise(Vector), { [x y z w]: f32 } <[f32; 4]>::from;
    IVec2: Componentwise(Vector), { [x y]: i32 } <[i32; 2]>::from;
    IVec3: Componentwise(Vector), { [x y z]: i32 } <[i32; 3]>::from;
    IVec4: Componentwise(Vector), { [x y z w]: i32 } <[i32; 4]>::from;
    UVec2: Componentwise(Vector), { [x y]: u32 } <[u32; 2]>::from;
    UVec3: Componentwise(Vector), { [x y z]: u32 } <[u32; 3]>::from;
    UVec4: Componentwise(Vector), { [x y z w]: u32 } <[u32; 4]>::from;
    BVec2: Componentwise(Mask), { [x y]: bool } <[bool; 2]>::from;
    BVec3: Componentwise(Mask), { [x y z]: bool } <[bool; 3]>::from;
    BVec3A: Componentwise(Mask), { [x y z]: bool } <[bool; 3]>::from;
    BVec4: Componentwise(Mask), { [x y z w]: bool } <[bool; 4]>::from;
    BVec4A: Componentwise(Mask), { [x y z w]: bool } <[bool; 4]>::from;
    Quat: Componentwise(Quaternion), { [x y z w]: f32 } <[f32; 4]>::from;
    Mat2: Componentwise(Matrix), { [x_axis y_axis]: Vec2 } |m: Mat2| m.to_cols_array();
    Mat3: Componentwise(Matrix), { [x_axis y_axis z_axis]: Vec3 } |m: Mat3| m.to_cols_array();
    Mat4: Componentwise(Matrix), { [x_axis y_axis z_axis w_axis]: Vec4 }
        |m: Mat4| m.to_cols_array();
    Mat3A: Componentwise(Matrix), { [x_axis y_axis z_axis]: Vec3A }
        |m: Mat3A| [m.x_axis, m.y_axis, m.z_axis];
    Affine2: Componentwise(Affine), { [matrix2]: Mat2, [translation]: Vec2 }
        |a: Affine2| (a.matrix2, a.translation);
    Affine3: Componentwise(Affine), { [matrix3]: Mat3, [translation]: Vec3 }
        |a: Affine3| (a.matrix3, a.translation);
    Affine3A: Componentwise(Affine), { [matrix3]: Mat3A, [translation]: Vec3A }
        |a: Affine3A| (a.matrix3, a.translation);
}

/// Enums without data. Each lists its variants in the order of their discriminants.
macro_rules! enums {
    ($($ty:ident { $($variant:ident)* })*) => {$(
        // SAFETY: it lists the type's variants and fields.
        unsafe impl __Nominal for $ty {
            fn __info() -> TypeInfo {
                const VARIANTS: &[VariantInfo] = &[
                    $(VariantInfo::new(stringify!($variant), &[], $ty::$variant as i64),)*
                ];
                TypeInfo::of_library::<Self>(rust_type::<Self>(), true, VARIANTS)
            }

            fn __variant(&self) -> usize {
                *self as usize
            }
        }
    )*};
}

enums! {
    FpCategory { Nan Infinite Zero Subnormal Normal }
    EulerRot {
        ZYX ZXY YXZ YZX XYZ XZY ZYZ ZXZ YXY YZY XYX XZX
        ZYXEx ZXYEx YXZEx YZXEx XYZEx XZYEx ZYZEx ZXZEx YXYEx YZYEx XYXEx XZXEx
    }
}
