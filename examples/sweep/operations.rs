//! The operations of the sweep, and the values that they are tried on.

use ambidex::{Element, prelude::*};
use std::fmt::Debug;

/// How many operations each type has.
pub const OPERATIONS: usize = 32;

/// What a GPU may do otherwise than Rust, as `docs/accuracy.md` says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Freedom {
    None,
    /// A product may fuse with the sum that takes it.
    Product,
    Sum,
    /// Within 2 ULP. A quotient may fuse too.
    TwoUlp,
    /// Of two zeros, either may win.
    EitherZero,
}

#[portable]
pub trait Operand: Element {
    fn apply(operation: usize, a: Self, b: Self) -> Self;
    /// The same value, if `salt` is zero.
    fn salted(self, salt: u32) -> Self;
}

pub struct Operation {
    /// Its expression, as Rust.
    pub source: &'static str,
    pub freedom: Freedom,
}
/// What the host knows of a type.
pub trait Swept: Operand + Debug + Default + PartialOrd {
    const OPERATIONS: [Operation; OPERATIONS];
    const EDGES: &[Self];

    fn is_same(self, other: Self) -> bool {
        self == other
    }

    /// The values that a GPU may give for this one, if it may be `steps` ULP off.
    fn stand_ins(self, _steps: usize, _either_zero: bool) -> Vec<Self> {
        vec![self]
    }
}

macro_rules! operations {
    ($ty:ident, |$a:ident, $b:ident| { $($number:literal $freedom:ident: $result:expr,)* }
     salted: |$value:ident, $salt:ident| $salted:expr; $($host:tt)*) => {
        #[portable]
        impl Operand for $ty {
            fn apply(operation: usize, $a: $ty, $b: $ty) -> $ty {
                match operation {
                    $($number => $result,)*
                    _ => unreachable!(),
                }
            }
            fn salted(self, $salt: u32) -> $ty {
                let $value = self;
                $salted
            }
        }

        impl Swept for $ty {
            const OPERATIONS: [Operation; OPERATIONS] = [$(Operation {
                source: stringify!($result),
                freedom: Freedom::$freedom,
            }),*];
            $($host)*
        }
    };
}

/// `$other` is the type of the same width and the other sign.
macro_rules! integers {
    ($($ty:ident $signed:ident $other:ident,)*) => {$(
        operations! {
            $ty, |a, b| {
                0 None: a.wrapping_add(b),
                1 None: a.wrapping_sub(b),
                2 None: a.wrapping_mul(b),
                3 None: a.checked_div(b).unwrap_or(3),
                4 None: a.checked_rem(b).unwrap_or(3),
                5 None: a.wrapping_neg(),
                6 None: (a as $signed).wrapping_abs() as $ty,
                7 None: !a,
                8 None: a & b,
                9 None: a | b,
                10 None: a ^ b,
                11 None: a.wrapping_shl(b as u32),
                12 None: a.wrapping_shr(b as u32),
                13 None: a.rotate_left(b as u32),
                14 None: a.min(b),
                15 None: a.max(b),
                16 None: (a < b) as $ty,
                17 None: if a == b { 5 } else { b },
                18 None: if a as $other <= b as $other { a } else { 7 },
                19 None: a.saturating_add(b),
                20 None: a.saturating_sub(b),
                21 None: a.abs_diff(b) as $ty,
                22 None: a.saturating_mul(b),
                23 None: a.count_ones() as $ty,
                24 None: a.leading_zeros() as $ty,
                25 None: a.trailing_zeros() as $ty,
                26 None: a / 7,
                27 None: (a >> 3) & 15,
                28 None: a.wrapping_add(1),
                29 None: a.clamp(0, 100),
                30 None: a as i8 as $ty,
                31 None: a as f32 as $ty,
            }
            salted: |value, salt| value ^ salt as $ty;

            const EDGES: &[$ty] = &[
                0, 1, 2, 7, $ty::BITS as $ty - 1, $ty::BITS as $ty, !0, !1, !0 << ($ty::BITS / 2),
                $signed::MAX as $ty, $signed::MIN as $ty, 0x9e37_79b9_7f4a_7c15_u64 as $ty,
            ];
        }
    )*};
}

integers! {
    i8 i8 u8, u8 i8 i8, i16 i16 u16, u16 i16 i16,
    i32 i32 u32, u32 i32 i32, i64 i64 u64, u64 i64 i64,
}

macro_rules! floats {
    ($($ty:ident $bits:ident,)*) => {$(
        operations! {
            $ty, |a, b| {
                0 Sum: a + b,
                1 Sum: a - b,
                2 Product: a * b,
                3 TwoUlp: a / b,
                4 None: a % b,
                5 None: -a,
                6 None: a.abs(),
                7 TwoUlp: a.sqrt(),
                8 None: a.floor(),
                9 None: a.ceil(),
                10 None: a.trunc(),
                11 None: a.round(),
                12 None: a.round_ties_even(),
                13 None: a.fract(),
                14 EitherZero: a.min(b),
                15 EitherZero: a.max(b),
                16 None: if a < b { a } else { b },
                17 None: if a >= b { 1.0 } else { 0.0 },
                18 None: if a != b { a } else { 2.0 },
                19 None: if a.is_nan() { b } else if a.is_finite() { 1.0 } else { 2.0 },
                20 None: if a > 0.0 { a } else { 0.0 },
                21 EitherZero: a.max(0.0),
                22 None: a.clamp(0.0, 1.0),
                23 None: a.copysign(b),
                24 Sum: a + 12_582_912.0,
                25 Product: a * 1e30,
                26 Sum: a.mul_add(0.5, b),
                27 None: a as u8 as $ty,
                28 None: a as i32 as $ty,
                29 None: a as u32 as $ty,
                30 None: a as i64 as $ty,
                31 None: a as u64 as f32 as $ty,
            }
            salted: |value, salt| $ty::from_bits(value.to_bits() ^ salt as $bits);

            const EDGES: &[$ty] = &[
                0.0, -0.0, 1.0, -0.5, 2.5, 0.1, -300.75, 3e9, -1e19, 1e-30, $ty::MAX,
                $ty::INFINITY, $ty::NEG_INFINITY, $ty::NAN,
            ];

            fn is_same(self, other: $ty) -> bool {
                self.to_bits() == other.to_bits() || (self.is_nan() && other.is_nan())
            }

            fn stand_ins(self, steps: usize, either_zero: bool) -> Vec<$ty> {
                let mut all = vec![self];
                for step in [$ty::next_up, $ty::next_down] {
                    let neighbours = std::iter::successors(Some(step(self)), |&x| Some(step(x)));
                    all.extend(neighbours.take(steps));
                }
                if self.is_nan() || (either_zero && self == 0.0) {
                    all.push(-self);
                }
                if self.is_subnormal() {
                    all.extend([0.0, -0.0]);
                }
                all
            }
        }
    )*};
}

floats!(f32 u32, f64 u64,);
