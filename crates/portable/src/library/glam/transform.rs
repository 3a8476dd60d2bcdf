//! Matrices as rotations, scalings and translations.

use super::families::{Matrix, at, count, tabulate};
use ambidex_macros::library;
use glam::{EulerRot, Mat2, Mat3, Mat3A, Mat4, Quat, Vec2, Vec3, Vec3A, Vec4};

/// The upper left of a larger matrix, or a smaller one inside an identity.
#[library]
fn resized<M: Matrix, R: Matrix>(m: M) -> R {
    tabulate(|column, row| {
        if column.max(row) < count::<M>() {
            at(at(m, column), row)
        } else {
            (column == row) as u8 as f32
        }
    })
}

/// Rotates the axis `from` toward the next one.
#[library]
fn rotation<M: Matrix>(from: usize, angle: f32) -> M {
    let (sin, cos) = angle.sin_cos();
    let to = (from + 1) % 3;
    tabulate(|column, row| {
        if column == row {
            if row == from || row == to { cos } else { 1.0 }
        } else if column == from && row == to {
            sin
        } else if column == to && row == from {
            -sin
        } else {
            0.0
        }
    })
}

#[library(Mat2)]
impl Mat2 {
    fn from_angle(angle: f32) -> Mat2 {
        rotation(0, angle)
    }
    fn from_scale_angle(scale: Vec2, angle: f32) -> Mat2 {
        Mat2::from_angle(angle).mul_diagonal_scale(scale)
    }
    fn from_mat3(m: Mat3) -> Mat2 {
        resized(m)
    }
    fn from_mat3a(m: Mat3A) -> Mat2 {
        resized(m)
    }
}

#[library(Mat3)]
impl Mat3 {
    fn from_mat2(m: Mat2) -> Mat3 {
        resized(m)
    }
    fn from_mat4(m: Mat4) -> Mat3 {
        resized(m)
    }
    fn from_angle(angle: f32) -> Mat3 {
        rotation(0, angle)
    }
    fn from_rotation_x(angle: f32) -> Mat3 {
        rotation(1, angle)
    }
    fn from_rotation_y(angle: f32) -> Mat3 {
        rotation(2, angle)
    }
    fn from_rotation_z(angle: f32) -> Mat3 {
        rotation(0, angle)
    }
    fn from_scale(scale: Vec2) -> Mat3 {
        Mat3::from_diagonal(scale.extend(1.0))
    }
    fn from_translation(translation: Vec2) -> Mat3 {
        Mat3::from_cols(Vec3::X, Vec3::Y, translation.extend(1.0))
    }
    fn from_scale_angle_translation(scale: Vec2, angle: f32, translation: Vec2) -> Mat3 {
        let linear = Mat3::from_mat2(Mat2::from_scale_angle(scale, angle));
        Mat3::from_cols(linear.x_axis, linear.y_axis, translation.extend(1.0))
    }
    // Rodrigues' formula.
    fn from_axis_angle(axis: Vec3, angle: f32) -> Mat3 {
        let (sin, cos) = angle.sin_cos();
        tabulate(|column, row| {
            let along = axis[column] * axis[row] * (1.0 - cos);
            if column == row {
                along + cos
            } else {
                crossed(along, axis * sin, column, row)
            }
        })
    }
    fn from_quat(q: Quat) -> Mat3 {
        let v = q.xyz();
        let twice = q.xyz() + q.xyz();
        let product = |a: usize, b: usize| v[a.min(b)] * twice[a.max(b)];
        tabulate(|column, row| {
            let next = (row + 1) % 3;
            let last = (row + 2) % 3;
            if column == row {
                1.0 - (product(next, next) + product(last, last))
            } else {
                crossed(product(column, row), twice * q.w, column, row)
            }
        })
    }
    fn from_euler(order: EulerRot, a: f32, b: f32, c: f32) -> Mat3 {
        Mat3::from_quat(Quat::from_euler(order, a, b, c))
    }
    fn transform_vector2(&self, v: Vec2) -> Vec2 {
        Mat2::from_mat3(*self) * v
    }
    fn transform_point2(&self, point: Vec2) -> Vec2 {
        self.transform_vector2(point) + self.z_axis.truncate()
    }
    fn mul_vec3a(&self, v: Vec3A) -> Vec3A {
        *self * v
    }
}

/// `Mat3A` has the constructors of `Mat3`.
macro_rules! aligned {
    ($($name:ident($($param:ident: $ty:ty),*))*) => {
        #[library(Mat3A)]
        impl Mat3A {
            $(fn $name($($param: $ty),*) -> Mat3A { Mat3::$name($($param),*).into() })*
            fn transform_vector2(&self, v: Vec2) -> Vec2 { Mat3::from(*self).transform_vector2(v) }
            fn transform_point2(&self, point: Vec2) -> Vec2 {
                Mat3::from(*self).transform_point2(point)
            }
            fn mul_vec3(&self, v: Vec3) -> Vec3 { *self * v }
            fn transpose_mul_vec3(&self, v: Vec3) -> Vec3 {
                self.transpose_mul_vec3a(v.into()).into()
            }
        }
    };
}

aligned! {
    from_mat2(m: Mat2) from_mat4(m: Mat4) from_quat(q: Quat) from_axis_angle(axis: Vec3, angle: f32)
    from_angle(angle: f32) from_rotation_x(angle: f32) from_rotation_y(angle: f32)
    from_rotation_z(angle: f32) from_euler(order: EulerRot, a: f32, b: f32, c: f32)
    from_scale(scale: Vec2) from_translation(translation: Vec2)
    from_scale_angle_translation(scale: Vec2, angle: f32, translation: Vec2)
}

/// Adds an entry, off the diagonal, of the matrix that takes the cross product with `axis`.
#[library]
fn crossed(entry: f32, axis: Vec3, column: usize, row: usize) -> f32 {
    let third = axis[3 - column - row];
    if row == (column + 1) % 3 {
        entry + third
    } else {
        entry - third
    }
}

/// The first three columns, applied to a vector.
#[library]
fn linear(m: Mat4, v: Vec3) -> Vec4 {
    m.x_axis * v.x + m.y_axis * v.y + m.z_axis * v.z
}

#[library(Mat4)]
impl Mat4 {
    fn from_mat3(m: Mat3) -> Mat4 {
        resized(m)
    }
    fn from_mat3a(m: Mat3A) -> Mat4 {
        resized(m)
    }
    fn from_quat(q: Quat) -> Mat4 {
        resized(Mat3::from_quat(q))
    }
    fn from_axis_angle(axis: Vec3, angle: f32) -> Mat4 {
        resized(Mat3::from_axis_angle(axis, angle))
    }
    fn from_rotation_x(angle: f32) -> Mat4 {
        rotation(1, angle)
    }
    fn from_rotation_y(angle: f32) -> Mat4 {
        rotation(2, angle)
    }
    fn from_rotation_z(angle: f32) -> Mat4 {
        rotation(0, angle)
    }
    fn from_scale(scale: Vec3) -> Mat4 {
        Mat4::from_diagonal(scale.extend(1.0))
    }
    fn from_translation(translation: Vec3) -> Mat4 {
        Mat4::from_mat3_translation(Mat3::IDENTITY, translation)
    }
    fn from_mat3_translation(m: Mat3, translation: Vec3) -> Mat4 {
        Mat4::from_cols(
            m.x_axis.extend(0.0),
            m.y_axis.extend(0.0),
            m.z_axis.extend(0.0),
            translation.extend(1.0),
        )
    }
    fn from_rotation_translation(q: Quat, translation: Vec3) -> Mat4 {
        Mat4::from_mat3_translation(Mat3::from_quat(q), translation)
    }
    fn from_scale_rotation_translation(scale: Vec3, q: Quat, translation: Vec3) -> Mat4 {
        Mat4::from_mat3_translation(Mat3::from_quat(q).mul_diagonal_scale(scale), translation)
    }
    fn from_euler(order: EulerRot, a: f32, b: f32, c: f32) -> Mat4 {
        Mat4::from_quat(Quat::from_euler(order, a, b, c))
    }
    fn transform_vector3(&self, v: Vec3) -> Vec3 {
        linear(*self, v).truncate()
    }
    fn transform_point3(&self, point: Vec3) -> Vec3 {
        (linear(*self, point) + self.w_axis).truncate()
    }
    fn project_point3(&self, point: Vec3) -> Vec3 {
        Vec3::from_homogeneous(linear(*self, point) + self.w_axis)
    }
    fn transform_vector3a(&self, v: Vec3A) -> Vec3A {
        self.transform_vector3(v.into()).into()
    }
    fn transform_point3a(&self, point: Vec3A) -> Vec3A {
        self.transform_point3(point.into()).into()
    }
    fn project_point3a(&self, point: Vec3A) -> Vec3A {
        self.project_point3(point.into()).into()
    }
}
