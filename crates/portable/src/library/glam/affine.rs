//! `Affine2`, `Affine3` and `Affine3A`: a matrix and a translation.

use super::families::{build, each};
use ambidex_macros::library;
use glam::{Affine2, Affine3, Affine3A, Mat2, Mat3, Mat3A, Mat4, Quat, Vec2, Vec3, Vec3A};
use std::array;

/// What they all have. `$size` is the number of dimensions, and each `$square` a matrix with one
/// more.
macro_rules! affine {
    (
        $ty:ident { $linear:ident: $matrix:ident, $vector:ident, $size:literal }
        ($($axis:ident)*) [$($square:ident)*] $($particular:tt)*
    ) => {
        #[library($ty)]
        impl $ty {
            fn from_cols($($axis: $vector,)* translation: $vector) -> $ty {
                $ty { $linear: $matrix::from_cols($($axis),*), translation }
            }
            fn from_cols_slice(slice: &[f32]) -> $ty {
                $ty {
                    $linear: $matrix::from_cols_slice(slice),
                    translation: $vector::from_slice(&slice[$size * $size..]),
                }
            }
            fn from_cols_array(array: &[f32; $size * ($size + 1)]) -> $ty {
                $ty::from_cols_slice(array)
            }
            fn from_cols_array_2d(array: &[[f32; $size]; $size + 1]) -> $ty {
                $ty {
                    $linear: build(|column| array[column].into()),
                    translation: array[$size].into(),
                }
            }
            fn to_cols_array_2d(&self) -> [[f32; $size]; $size + 1] {
                [$(self.$axis.to_array(),)* self.translation.to_array()]
            }
            fn to_cols_array(&self) -> [f32; $size * ($size + 1)] {
                let columns = self.to_cols_array_2d();
                array::from_fn(|index| columns[index / $size][index % $size])
            }
            fn write_cols_to_slice(&self, slice: &mut [f32]) {
                slice[..$size * ($size + 1)].copy_from_slice(&self.to_cols_array())
            }
            fn inverse(&self) -> $ty {
                let $linear = self.$linear.inverse();
                $ty { $linear, translation: -($linear * self.translation) }
            }
            fn is_finite(&self) -> bool {
                self.$linear.is_finite() & self.translation.is_finite()
            }
            fn is_nan(&self) -> bool {
                self.$linear.is_nan() | self.translation.is_nan()
            }
            fn abs_diff_eq(&self, other: $ty, tolerance: f32) -> bool {
                self.$linear.abs_diff_eq(other.$linear, tolerance)
                    & self.translation.abs_diff_eq(other.translation, tolerance)
            }
            $($particular)*
        }

        #[library]
        impl Mul for $ty {
            fn mul(self, other: $ty) -> $ty {
                $ty {
                    $linear: self.$linear * other.$linear,
                    translation: self.$linear * other.translation + self.translation,
                }
            }
        }

        #[library]
        impl Product for $ty {
            fn product(items: _) -> $ty { items.fold($ty::IDENTITY, |total, item| total * item) }
        }

        $(
            #[library]
            impl Mul<$square> for $ty {
                fn mul(self, m: $square) -> $square { $square::from(self) * m }
            }

            #[library]
            impl Mul<$ty> for $square {
                fn mul(self, affine: $ty) -> $square { self * $square::from(affine) }
            }
        )*
    };
}

affine! {
    Affine2 { matrix2: Mat2, Vec2, 2 } (x_axis y_axis) [Mat3 Mat3A]

    fn from_mat2_translation(matrix2: Mat2, translation: Vec2) -> Affine2 {
        Affine2 { matrix2, translation }
    }
    fn from_mat2(m: Mat2) -> Affine2 { Affine2::from_mat2_translation(m, Vec2::ZERO) }
    fn from_mat3(m: Mat3) -> Affine2 {
        Affine2::from_mat2_translation(Mat2::from_mat3(m), m.z_axis.truncate())
    }
    fn from_mat3a(m: Mat3A) -> Affine2 { Affine2::from_mat3(m.into()) }
    fn from_scale(scale: Vec2) -> Affine2 { Affine2::from_mat2(Mat2::from_diagonal(scale)) }
    fn from_angle(angle: f32) -> Affine2 { Affine2::from_mat2(Mat2::from_angle(angle)) }
    fn from_translation(translation: Vec2) -> Affine2 {
        Affine2::from_mat2_translation(Mat2::IDENTITY, translation)
    }
    fn from_angle_translation(angle: f32, translation: Vec2) -> Affine2 {
        Affine2::from_mat2_translation(Mat2::from_angle(angle), translation)
    }
    fn from_scale_angle_translation(scale: Vec2, angle: f32, translation: Vec2) -> Affine2 {
        Affine2::from_mat2_translation(Mat2::from_scale_angle(scale, angle), translation)
    }
    fn to_scale_angle_translation(&self) -> (Vec2, f32, Vec2) {
        let width = self.x_axis.length() * self.matrix2.determinant().signum();
        let scale = Vec2::new(width, self.y_axis.length());
        (scale, (-self.y_axis.x).atan2(self.y_axis.y), self.translation)
    }
    fn transform_vector2(&self, v: Vec2) -> Vec2 { self.matrix2 * v }
    fn transform_point2(&self, point: Vec2) -> Vec2 { self.matrix2 * point + self.translation }
}

macro_rules! in_space {
    ($($ty:ident $matrix:ident $vector:ident { $($particular:tt)* })*) => {$(
        affine! {
            $ty { matrix3: $matrix, $vector, 3 } (x_axis y_axis z_axis) [Mat4]

            fn from_mat3_translation(m: Mat3, translation: Vec3) -> $ty {
                $ty { matrix3: m.into(), translation: translation.into() }
            }
            fn from_mat3(m: Mat3) -> $ty { $ty::from_mat3_translation(m, Vec3::ZERO) }
            fn from_mat4(m: Mat4) -> $ty {
                $ty::from_mat3_translation(Mat3::from_mat4(m), m.w_axis.truncate())
            }
            fn from_scale(scale: Vec3) -> $ty { $ty::from_mat3(Mat3::from_diagonal(scale)) }
            fn from_quat(q: Quat) -> $ty { $ty::from_mat3(Mat3::from_quat(q)) }
            fn from_axis_angle(axis: Vec3, angle: f32) -> $ty {
                $ty::from_mat3(Mat3::from_axis_angle(axis, angle))
            }
            fn from_rotation_x(angle: f32) -> $ty { $ty::from_mat3(Mat3::from_rotation_x(angle)) }
            fn from_rotation_y(angle: f32) -> $ty { $ty::from_mat3(Mat3::from_rotation_y(angle)) }
            fn from_rotation_z(angle: f32) -> $ty { $ty::from_mat3(Mat3::from_rotation_z(angle)) }
            fn from_translation(translation: Vec3) -> $ty {
                $ty::from_mat3_translation(Mat3::IDENTITY, translation)
            }
            fn from_rotation_translation(q: Quat, translation: Vec3) -> $ty {
                $ty::from_mat3_translation(Mat3::from_quat(q), translation)
            }
            fn from_scale_rotation_translation(scale: Vec3, q: Quat, translation: Vec3) -> $ty {
                let linear = Mat3::from_quat(q).mul_diagonal_scale(scale);
                $ty::from_mat3_translation(linear, translation)
            }
            fn to_scale_rotation_translation(&self) -> (Vec3, Quat, Vec3) {
                let m: Mat3 = self.matrix3.into();
                let lengths: Vec3 = each(m, |column| column.length());
                let scale = lengths.with_x(lengths.x * m.determinant().signum());
                let rotation = Quat::from_mat3(&m.mul_diagonal_scale(scale.recip()));
                (scale, rotation, self.translation.into())
            }
            fn transform_vector3(&self, v: Vec3) -> Vec3 { self.matrix3 * v }
            fn transform_point3(&self, point: Vec3) -> Vec3 {
                self.matrix3 * point + Vec3::from(self.translation)
            }
            $($particular)*
        }
    )*};
}

in_space! {
    Affine3 Mat3 Vec3 {}
    Affine3A Mat3A Vec3A {
        fn transform_vector3a(&self, v: Vec3A) -> Vec3A { self.matrix3 * v }
        fn transform_point3a(&self, point: Vec3A) -> Vec3A {
            self.matrix3 * point + self.translation
        }
    }
}
