//! `Quat`.

use super::families::{angle_of, build, each};
use ambidex_macros::library;
use glam::{Affine3, Affine3A, EulerRot, Mat3, Mat3A, Mat4, Quat, Vec3, Vec3A, Vec4};
use std::f32::consts::PI;

/// The axes that each `EulerRot` names.
#[rustfmt::skip]
const EULER_AXES: [[usize; 3]; 12] = [
    [2, 1, 0], [2, 0, 1], [1, 0, 2], [1, 2, 0], [0, 1, 2], [0, 2, 1],
    [2, 1, 2], [2, 0, 2], [1, 0, 1], [1, 2, 1], [0, 1, 0], [0, 2, 0],
];

#[library]
fn about(axis: usize, angle: f32) -> Quat {
    let (sin, cos) = (angle * 0.5).sin_cos();
    build(|index| {
        if index == axis {
            sin
        } else if index == 3 {
            cos
        } else {
            0.0
        }
    })
}

/// `q`, or the `-q` that is the same rotation, whichever is nearer to `reference`.
#[library]
fn facing(q: Quat, reference: Quat) -> Quat {
    if reference.dot(q).is_sign_negative() {
        -q
    } else {
        q
    }
}

#[library(Quat)]
impl Quat {
    fn from_xyzw(x: f32, y: f32, z: f32, w: f32) -> Quat {
        Quat::from_array([x, y, z, w])
    }
    fn from_array(array: [f32; 4]) -> Quat {
        build(|index| array[index])
    }
    fn from_slice(slice: &[f32]) -> Quat {
        build(|index| slice[index])
    }
    fn from_vec4(v: Vec4) -> Quat {
        each(v, |x| x)
    }
    fn to_array(&self) -> [f32; 4] {
        [self.x, self.y, self.z, self.w]
    }
    fn xyz(self) -> Vec3 {
        Vec3::new(self.x, self.y, self.z)
    }

    fn from_rotation_x(angle: f32) -> Quat {
        about(0, angle)
    }
    fn from_rotation_y(angle: f32) -> Quat {
        about(1, angle)
    }
    fn from_rotation_z(angle: f32) -> Quat {
        about(2, angle)
    }
    fn from_axis_angle(axis: Vec3, angle: f32) -> Quat {
        let (sin, cos) = (angle * 0.5).sin_cos();
        Quat::from_vec4((axis * sin).extend(cos))
    }
    fn from_euler(order: EulerRot, a: f32, b: f32, c: f32) -> Quat {
        let [first, second, third] = EULER_AXES[order as usize % EULER_AXES.len()];
        let a = about(first, a);
        let b = about(second, b);
        let c = about(third, c);
        // The second half of the orders rotate about fixed axes.
        if (order as usize) < EULER_AXES.len() {
            a * b * c
        } else {
            c * b * a
        }
    }
    fn from_scaled_axis(v: Vec3) -> Quat {
        let angle = v.length();
        if angle == 0.0 {
            Quat::IDENTITY
        } else {
            Quat::from_axis_angle(v / angle, angle)
        }
    }
    fn from_rotation_arc(from: Vec3, to: Vec3) -> Quat {
        let cosine = from.dot(to);
        if cosine.abs() > 1.0 - 2.0 * f32::EPSILON {
            if cosine > 0.0 {
                Quat::IDENTITY
            } else {
                Quat::from_axis_angle(from.any_orthonormal_vector(), PI)
            }
        } else {
            Quat::from_vec4(from.cross(to).extend(1.0 + cosine).normalize())
        }
    }
    // Each arm gives four times the quaternion times one of its fields, which the diagonal shows to
    // be large.
    fn from_mat3(m: &Mat3) -> Quat {
        let x = m.x_axis;
        let y = m.y_axis;
        let z = m.z_axis;
        let xy = x.y + y.x;
        let xz = x.z + z.x;
        let yz = y.z + z.y;
        let wx = y.z - z.y;
        let wy = z.x - x.z;
        let wz = x.y - y.x;
        let (base, spread) = if z.z <= 0.0 {
            (1.0 - z.z, y.y - x.x)
        } else {
            (1.0 + z.z, y.y + x.x)
        };
        let square = base + spread.abs();
        let scaled = match (z.z <= 0.0, spread <= 0.0) {
            (true, true) => Quat::from_xyzw(square, xy, xz, wx),
            (true, false) => Quat::from_xyzw(xy, square, yz, wy),
            (false, true) => Quat::from_xyzw(xz, yz, square, wz),
            (false, false) => Quat::from_xyzw(wx, wy, wz, square),
        };
        scaled * (0.5 / square.sqrt())
    }
    fn from_mat3a(m: &Mat3A) -> Quat {
        Quat::from_mat3(&(*m).into())
    }
    fn from_affine3(affine: &Affine3) -> Quat {
        Quat::from_mat3(&affine.matrix3)
    }
    fn from_affine3a(affine: &Affine3A) -> Quat {
        Quat::from_mat3a(&affine.matrix3)
    }
    fn from_mat4(m: &Mat4) -> Quat {
        Quat::from_mat3(&Mat3::from_mat4(*m))
    }
    fn to_axis_angle(self) -> (Vec3, f32) {
        let sin = self.xyz().length();
        if sin >= 1e-8 {
            (self.xyz() / sin, 2.0 * sin.atan2(self.w))
        } else {
            (Vec3::X, 0.0)
        }
    }
    fn to_scaled_axis(self) -> Vec3 {
        let (axis, angle) = self.to_axis_angle();
        axis * angle
    }

    fn conjugate(self) -> Quat {
        Quat::from_vec4((-self.xyz()).extend(self.w))
    }
    fn inverse(self) -> Quat {
        self.conjugate()
    }
    fn dot(self, other: Quat) -> f32 {
        Vec4::from(self).dot(other.into())
    }
    fn length(self) -> f32 {
        Vec4::from(self).length()
    }
    fn length_squared(self) -> f32 {
        self.dot(self)
    }
    fn length_recip(self) -> f32 {
        1.0 / self.length()
    }
    fn normalize(self) -> Quat {
        Quat::from_vec4(Vec4::from(self).normalize())
    }
    fn is_finite(self) -> bool {
        Vec4::from(self).is_finite()
    }
    fn is_nan(self) -> bool {
        Vec4::from(self).is_nan()
    }
    fn is_normalized(self) -> bool {
        Vec4::from(self).is_normalized()
    }
    fn abs_diff_eq(self, other: Quat, tolerance: f32) -> bool {
        Vec4::from(self).abs_diff_eq(other.into(), tolerance)
    }
    fn angle_between(self, other: Quat) -> f32 {
        2.0 * angle_of(self.dot(other).abs())
    }

    fn lerp(self, end: Quat, share: f32) -> Quat {
        (self * (1.0 - share) + facing(end, self) * share).normalize()
    }
    fn slerp(self, end: Quat, share: f32) -> Quat {
        let cosine = self.dot(end).abs();
        if cosine > 1.0 - f32::EPSILON {
            return self.lerp(end, share);
        }
        let angle = cosine.acos();
        (self * (angle * (1.0 - share)).sin() + facing(end, self) * (angle * share).sin())
            / angle.sin()
    }

    fn mul_quat(self, q: Quat) -> Quat {
        let i = [q.w, -q.z, q.y, -q.x];
        let j = [q.z, q.w, -q.x, -q.y];
        let k = [-q.y, q.x, q.w, -q.z];
        (q * self.w + Quat::from_array(i) * self.x)
            + (Quat::from_array(j) * self.y + Quat::from_array(k) * self.z)
    }
    fn mul_vec3(self, v: Vec3) -> Vec3 {
        self.mul_vec3a(v.into()).into()
    }
    fn mul_vec3a(self, v: Vec3A) -> Vec3A {
        let axis = self.xyz().to_vec3a();
        let w = self.w;
        v * (w * w - axis.length_squared()) + axis * (v.dot(axis) * 2.0) + axis.cross(v) * (w * 2.0)
    }
}

#[library]
impl Mul for Quat {
    fn mul(self, other: Quat) -> Quat {
        self.mul_quat(other)
    }
}

#[library]
impl Mul<Vec3> for Quat {
    fn mul(self, v: Vec3) -> Vec3 {
        self.mul_vec3(v)
    }
}

#[library]
impl Mul<Vec3A> for Quat {
    fn mul(self, v: Vec3A) -> Vec3A {
        self.mul_vec3a(v)
    }
}
