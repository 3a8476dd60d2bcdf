//! glam's vectors, masks, matrices, transforms and quaternion. Lowering does the operators that
//! work field by field.
//!
//! Floats are combined in the order that glam uses on the host, so a CPU gives the same bits.

#[path = "float_ext.rs"]
pub mod __float_ext;
mod affine;
mod conversion;
mod families;
mod float_vector;
mod integer_vector;
mod matrix;
mod quaternion;
mod swizzle;
mod transform;
mod vector;

pub(crate) use conversion::constructors;
pub use {
    __float_ext::__extended, affine::*, conversion::*, float_vector::*, integer_vector::*,
    matrix::*, quaternion::*, swizzle::*, transform::*, vector::*,
};
