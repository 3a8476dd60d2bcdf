//! Linear algebra on square matrices.

use super::families::{
    Matrix, Vector, at, build, count, crossed, each, fold, fold_fields, paired, tabulate,
};
use crate::library::intrinsics::{field_at, transmute};
use ambidex_macros::library;
use glam::{Mat2, Mat3, Mat3A, Mat4, Vec2, Vec3, Vec3A, Vec4};
use std::array;

#[library]
fn entry<M: Matrix>(m: M, column: usize, row: usize) -> f32 {
    at(at(m, column), row)
}

#[library]
fn apply<M: Matrix>(m: M, v: M::Field) -> M::Field {
    fold(
        count::<M>(),
        |column| at(m, column) * at(v, column),
        |a, b| a + b,
    )
}

#[library]
fn all_columns<M: Matrix>(test: impl Fn(usize) -> bool) -> bool {
    fold(count::<M>(), test, |a, b| a & b)
}

/// The determinant of what is left of a `Mat4` without one column and one row, with the sign of its
/// place.
#[library]
fn cofactor<M: Matrix>(m: M, column: usize, row: usize) -> f32 {
    let left = |c: usize, r: usize| entry(m, c + (c >= column) as usize, r + (r >= row) as usize);
    let minor = |a: usize, b: usize| left(1, a) * left(2, b) - left(2, a) * left(1, b);
    let determinant =
        left(0, 0) * minor(1, 2) - left(0, 1) * minor(0, 2) + left(0, 2) * minor(0, 1);
    if (column + row) % 2 == 0 {
        determinant
    } else {
        -determinant
    }
}

/// The transpose of the matrix of cofactors.
#[library]
fn adjugate<M: Matrix>(m: M) -> M {
    tabulate(|row, column| {
        if count::<M>() == 2 {
            if row == column {
                entry(m, 1 - column, 1 - row)
            } else {
                -entry(m, 1 - column, 1 - row)
            }
        } else if count::<M>() == 3 {
            let after =
                |columns: usize, rows: usize| entry(m, (column + columns) % 3, (row + rows) % 3);
            crossed::<M::Field>([after(1, 1), after(2, 2), after(1, 2), after(2, 1)])
        } else {
            cofactor(m, column, row)
        }
    })
}

#[library(Matrices)]
impl<M: Matrix> M {
    fn from_diagonal(diagonal: M::Diagonal) -> M {
        tabulate(|column, row| {
            if column == row {
                at(diagonal, row)
            } else {
                0.0
            }
        })
    }
    fn from_cols_slice(slice: &[f32]) -> M {
        tabulate(|column, row| slice[column * count::<M>() + row])
    }
    fn diagonal(&self) -> M::Field {
        build(|index| entry(*self, index, index))
    }
    fn col(&self, index: usize) -> M::Field {
        assert!(index < count::<M>(), "index out of bounds");
        at(*self, index)
    }
    fn col_mut(&mut self, index: usize) -> &mut M::Field {
        assert!(index < count::<M>(), "index out of bounds");
        transmute(field_at::<M, M::Field>(self, index))
    }
    fn row(&self, index: usize) -> M::Field {
        self.transpose().col(index)
    }
    fn transpose(&self) -> M {
        tabulate(|column, row| entry(*self, row, column))
    }

    fn determinant(&self) -> f32 {
        let first = at(*self, 0);
        let cofactors = adjugate(*self).row(0);
        if <M::Field>::SSE {
            first.dot(cofactors)
        } else {
            fold_fields(first * cofactors, |a, b| a + b)
        }
    }
    fn inverse(&self) -> M {
        // On AArch64, glam sums this determinant in another order than `determinant` does.
        let cofactors = adjugate(*self);
        cofactors * (1.0 / at(*self, 0).dot(cofactors.row(0)))
    }
    fn try_inverse(&self) -> Option<M> {
        Some(self.inverse()).filter(|inverse| inverse.is_finite())
    }
    fn inverse_or_zero(&self) -> M {
        self.try_inverse().unwrap_or(tabulate(|_, _| 0.0))
    }

    fn abs(&self) -> M {
        each(*self, |column| column.abs())
    }
    fn mul_diagonal_scale(&self, scale: M::Diagonal) -> M {
        build(|column| at(*self, column) * at(scale, column))
    }
    fn mul_scalar(&self, factor: f32) -> M {
        *self * factor
    }
    fn div_scalar(&self, divisor: f32) -> M {
        each(*self, |column| column / divisor)
    }
    fn is_finite(&self) -> bool {
        all_columns::<M>(|column| at(*self, column).is_finite())
    }
    fn is_nan(&self) -> bool {
        !all_columns::<M>(|column| !at(*self, column).is_nan())
    }
    fn abs_diff_eq(&self, other: M, tolerance: f32) -> bool {
        all_columns::<M>(|column| at(*self, column).abs_diff_eq(at(other, column), tolerance))
    }
}

#[library(MatrixArrays)]
impl<M: Matrix<Columns = [[f32; N]; N], Elements = [f32; ALL]>, const N: usize, const ALL: usize>
    M
{
    fn from_cols_array(array: &[f32; ALL]) -> M {
        tabulate(|column, row| array[column * N + row])
    }
    fn from_cols_array_2d(array: &[[f32; N]; N]) -> M {
        tabulate(|column, row| array[column][row])
    }
    fn to_cols_array(&self) -> [f32; ALL] {
        array::from_fn(|index| entry(*self, index / N, index % N))
    }
    fn to_cols_array_2d(&self) -> [[f32; N]; N] {
        array::from_fn(|column| array::from_fn(|row| entry(*self, column, row)))
    }
    fn write_cols_to_slice(&self, slice: &mut [f32]) {
        slice[..ALL].copy_from_slice(&self.to_cols_array())
    }
}

macro_rules! sizes {
    (
        $($name:ident $ty:ident $column:ident, $($axis:ident)*,
            $mul_vec:ident $transpose_mul:ident $mul:ident $add:ident $sub:ident;)*
    ) => {$(
        #[library($name)]
        impl $ty {
            fn from_cols($($axis: $column),*) -> $ty { build(|index| [$($axis),*][index]) }
            fn from_rows($($axis: $column),*) -> $ty { $ty::from_cols($($axis),*).transpose() }
            fn $mul_vec(&self, v: $column) -> $column { apply(*self, v) }
            fn $transpose_mul(&self, v: $column) -> $column { each(*self, |column| column.dot(v)) }
            fn $mul(&self, other: &$ty) -> $ty { each(*other, |column| apply(*self, column)) }
            fn $add(&self, other: &$ty) -> $ty { paired(*self, *other, |a, b| a + b) }
            fn $sub(&self, other: &$ty) -> $ty { paired(*self, *other, |a, b| a - b) }
        }

        #[library]
        impl Mul for $ty {
            fn mul(self, other: $ty) -> $ty { self.$mul(&other) }
        }

        #[library]
        impl Mul<$column> for $ty {
            fn mul(self, v: $column) -> $column { apply(self, v) }
        }
    )*};
}

sizes! {
    Matrices2 Mat2 Vec2, x y, mul_vec2 transpose_mul_vec2 mul_mat2 add_mat2 sub_mat2;
    Matrices3 Mat3 Vec3, x y z, mul_vec3 transpose_mul_vec3 mul_mat3 add_mat3 sub_mat3;
    Matrices3A Mat3A Vec3A, x y z, mul_vec3a transpose_mul_vec3a mul_mat3 add_mat3 sub_mat3;
    Matrices4 Mat4 Vec4, x y z w, mul_vec4 transpose_mul_vec4 mul_mat4 add_mat4 sub_mat4;
}

#[library]
impl Mul<Vec3A> for Mat3 {
    fn mul(self, v: Vec3A) -> Vec3A {
        self.mul_vec3(v.into()).into()
    }
}

#[library]
impl Mul<Vec3> for Mat3A {
    fn mul(self, v: Vec3) -> Vec3 {
        self.mul_vec3a(v.into()).into()
    }
}
