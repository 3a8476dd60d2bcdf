//! The items of std's that the macros know by name, under the aliases that
//! `crates/macros/src/std_names.rs` gives.

pub use std::convert::TryFrom as kernels_know_only_stds_TryFrom;
pub use std::iter::{Product as kernels_know_only_stds_Product, Sum as kernels_know_only_stds_Sum};
pub use std::ops::{
    Add as kernels_know_only_stds_Add, AddAssign as kernels_know_only_stds_AddAssign,
    BitAnd as kernels_know_only_stds_BitAnd, BitAndAssign as kernels_know_only_stds_BitAndAssign,
    BitOr as kernels_know_only_stds_BitOr, BitOrAssign as kernels_know_only_stds_BitOrAssign,
    BitXor as kernels_know_only_stds_BitXor, BitXorAssign as kernels_know_only_stds_BitXorAssign,
    Div as kernels_know_only_stds_Div, DivAssign as kernels_know_only_stds_DivAssign,
    Index as kernels_know_only_stds_Index, IndexMut as kernels_know_only_stds_IndexMut,
    Mul as kernels_know_only_stds_Mul, MulAssign as kernels_know_only_stds_MulAssign,
    Neg as kernels_know_only_stds_Neg, Not as kernels_know_only_stds_Not,
    Rem as kernels_know_only_stds_Rem, RemAssign as kernels_know_only_stds_RemAssign,
    Shl as kernels_know_only_stds_Shl, ShlAssign as kernels_know_only_stds_ShlAssign,
    Shr as kernels_know_only_stds_Shr, ShrAssign as kernels_know_only_stds_ShrAssign,
    Sub as kernels_know_only_stds_Sub, SubAssign as kernels_know_only_stds_SubAssign,
};
pub use std::prelude::v1::{
    Clone as kernels_know_only_stds_Clone, Copy as kernels_know_only_stds_Copy,
    Debug as kernels_know_only_stds_Debug, Default as kernels_know_only_stds_Default,
    DoubleEndedIterator as kernels_know_only_stds_DoubleEndedIterator,
    Err as kernels_know_only_stds_Err, From as kernels_know_only_stds_From,
    IntoIterator as kernels_know_only_stds_IntoIterator,
    Iterator as kernels_know_only_stds_Iterator, None as kernels_know_only_stds_None,
    Ok as kernels_know_only_stds_Ok, Ord as kernels_know_only_stds_Ord,
    PartialEq as kernels_know_only_stds_PartialEq, PartialOrd as kernels_know_only_stds_PartialOrd,
    Some as kernels_know_only_stds_Some,
};
pub use std::{
    assert as kernels_know_only_stds_assert, assert_eq as kernels_know_only_stds_assert_eq,
    assert_ne as kernels_know_only_stds_assert_ne,
    debug_assert as kernels_know_only_stds_debug_assert,
    debug_assert_eq as kernels_know_only_stds_debug_assert_eq,
    debug_assert_ne as kernels_know_only_stds_debug_assert_ne,
    matches as kernels_know_only_stds_matches, print as kernels_know_only_stds_print,
    println as kernels_know_only_stds_println, todo as kernels_know_only_stds_todo,
    unimplemented as kernels_know_only_stds_unimplemented,
    unreachable as kernels_know_only_stds_unreachable,
};
