//! The fields of glam's and half's types, as kernels see them.

use crate::probe::{__Bytes, __Data, __Nominal, __pad, __register_data, rust_type};
use ambidex_lower::{Layout, Style, TypeInfo, VariantInfo};
use glam::*;
use half::{bf16, f16};
use std::num::FpCategory;

/// `$read` gives a value's fields, in order, as an array or a tuple.
macro_rules! records {
    ($($style:ident $ty:ident { $([$($field:tt)*]: $part:ty),* } $read:expr;)*) => {$(
        // SAFETY: it lists the type's variants and fields.
        unsafe impl __Nominal for $ty {
            fn __info() -> TypeInfo {
                const VARIANTS: &[VariantInfo] = &[VariantInfo::new(stringify!($ty), &[$($(stringify!($field)),*),*], 0)];
                let derives = &["Clone", "Debug", "PartialEq"];
                TypeInfo { ty: rust_type::<Self>(), is_enum: false, variants: VARIANTS, style: Style::$style, derives, hides: |_| ambidex_lower::Hides::No, forbidden: None }
            }
        }

        // SAFETY: `__encode` follows the layout.
        unsafe impl __Data for $ty {
            fn __align() -> usize {
                1 $(.max(<$part>::__align()))*
            }

            fn __layout() -> Layout {
                let fields = [$(vec![<$part>::__layout(); [$(stringify!($field)),*].len()]),*].concat();
                Layout::record(Some(Self::__info()), fields).padded(size_of::<Self>())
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
    Half f16 { [0]: u16 } f16::to_bits;
    BrainHalf bf16 { [0]: u16 } bf16::to_bits;
    Componentwise Vec2 { [x y]: f32 } <[f32; 2]>::from;
    Componentwise Vec3 { [x y z]: f32 } <[f32; 3]>::from;
    Componentwise Vec3A { [x y z]: f32 } <[f32; 3]>::from;
    Componentwise Vec4 { [x y z w]: f32 } <[f32; 4]>::from;
    Componentwise IVec2 { [x y]: i32 } <[i32; 2]>::from;
    Componentwise IVec3 { [x y z]: i32 } <[i32; 3]>::from;
    Componentwise IVec4 { [x y z w]: i32 } <[i32; 4]>::from;
    Componentwise UVec2 { [x y]: u32 } <[u32; 2]>::from;
    Componentwise UVec3 { [x y z]: u32 } <[u32; 3]>::from;
    Componentwise UVec4 { [x y z w]: u32 } <[u32; 4]>::from;
    Componentwise BVec2 { [x y]: bool } <[bool; 2]>::from;
    Componentwise BVec3 { [x y z]: bool } <[bool; 3]>::from;
    Componentwise BVec3A { [x y z]: bool } <[bool; 3]>::from;
    Componentwise BVec4 { [x y z w]: bool } <[bool; 4]>::from;
    Componentwise BVec4A { [x y z w]: bool } <[bool; 4]>::from;
    Componentwise Quat { [x y z w]: f32 } <[f32; 4]>::from;
    Componentwise Mat2 { [x_axis y_axis]: Vec2 } |m: Mat2| m.to_cols_array();
    Componentwise Mat3 { [x_axis y_axis z_axis]: Vec3 } |m: Mat3| m.to_cols_array();
    Componentwise Mat4 { [x_axis y_axis z_axis w_axis]: Vec4 } |m: Mat4| m.to_cols_array();
    Componentwise Mat3A { [x_axis y_axis z_axis]: Vec3A } |m: Mat3A| [m.x_axis, m.y_axis, m.z_axis];
    Componentwise Affine2 { [matrix2]: Mat2, [translation]: Vec2 } |a: Affine2| (a.matrix2, a.translation);
    Componentwise Affine3 { [matrix3]: Mat3, [translation]: Vec3 } |a: Affine3| (a.matrix3, a.translation);
    Componentwise Affine3A { [matrix3]: Mat3A, [translation]: Vec3A } |a: Affine3A| (a.matrix3, a.translation);
}

/// Enums without data. Each lists its variants in the order of their discriminants.
macro_rules! enums {
    ($($ty:ident { $($variant:ident)* })*) => {$(
        // SAFETY: it lists the type's variants and fields.
        unsafe impl __Nominal for $ty {
            fn __info() -> TypeInfo {
                const VARIANTS: &[VariantInfo] = &[$(VariantInfo::new(stringify!($variant), &[], $ty::$variant as i64)),*];
                TypeInfo::of_std(rust_type::<Self>(), true, VARIANTS)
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
