//! Families of types. One twin serves each member of a family.
//!
//! A twin must exist for just the types that have the real method, or it could stand in for a
//! user's own.

use crate::{Float, Number};
use half::{bf16, f16};
use std::ops::{BitAnd, BitOr, BitXor, Neg, Not, Shl, Shr};

pub trait Integer:
    Number
    + Ord
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    type Signed: Signed;
    type Unsigned: Unsigned;

    const BITS: u32;
    const MIN: Self;
    const MAX: Self;
    const SIGNED: bool;
}

pub trait Signed: Integer + Neg<Output = Self> {}

pub trait Unsigned: Integer {}

/// A float that the IR has. Its methods are its own.
pub trait Primitive: Float {
    type Bits: Integer;
}

impl Primitive for f32 {
    type Bits = u32;
}

impl Primitive for f64 {
    type Bits = u64;
}

/// A float of 16 bits. It has most of its methods from `Float`.
pub trait Half: Float {}

impl Half for f16 {}
impl Half for bf16 {}
pub trait Bytes {
    type Array;
    type Word: Unsigned;

    const FLOAT: bool = false;
}

macro_rules! integers {
    ($($signed:ident $unsigned:ident),*) => {$(
        integers!(@one $signed $signed $unsigned);
        integers!(@one $unsigned $signed $unsigned);
        impl Signed for $signed {}
        impl Unsigned for $unsigned {}
    )*};
    (@one $ty:ident $signed:ident $unsigned:ident) => {
        impl Integer for $ty {
            type Signed = $signed;
            type Unsigned = $unsigned;

            const BITS: u32 = $ty::BITS;
            const MIN: Self = $ty::MIN;
            const MAX: Self = $ty::MAX;
            const SIGNED: bool = $ty::MIN != 0;
        }

        impl Bytes for $ty {
            type Array = [u8; size_of::<$ty>()];
            type Word = $unsigned;
        }
    };
}

integers!(i8 u8, i16 u16, i32 u32, i64 u64, isize usize);

impl Bytes for f32 {
    type Array = [u8; 4];
    type Word = u32;

    const FLOAT: bool = true;
}

impl Bytes for f64 {
    type Array = [u8; 8];
    type Word = u64;

    const FLOAT: bool = true;
}

/// What `?` works on, in place of std's unstable `Try`.
pub trait Fallible {
    type Value;

    const IS_OPTION: bool;
}

impl<T> Fallible for Option<T> {
    type Value = T;

    const IS_OPTION: bool = true;
}

impl<T, E> Fallible for Result<T, E> {
    type Value = T;

    const IS_OPTION: bool = false;
}
