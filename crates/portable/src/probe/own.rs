//! A type's own methods. One of those hides a trait's method of its name, but may have no twin to
//! hide the trait's twin.
//!
//! rustc can tell of them only where the type can be named, in a module that has no trait in scope.
//! Each macro here starts with three lists of a trait's methods: all with their twins, those that
//! are not generic, and those that take `self`, each with the library types that are not to be
//! asked about it.

use super::{__Type, rust_type};
use ambidex_lower::RustType;

/// Each function has a type of its own, so this tells whether two paths mean one function.
pub fn __is_same<A, B>(_: A, _: B) -> bool {
    typeid::of::<A>() == typeid::of::<B>()
}

/// Tells a function from the `()` that stands in for an absent one, and gives its `self`.
pub trait __HasParams<Params> {
    fn __first_param(self) -> Option<RustType>;
}

macro_rules! params {
    ($($first:ident $($rest:ident)*)?) => {$(
        impl<Function: FnOnce($first, $($rest),*) -> R, R, $first, $($rest),*>
            __HasParams<(R, $first, $($rest),*)> for __Type<Function>
        {
            fn __first_param(self) -> Option<RustType> {
                Some(rust_type::<$first>())
            }
        }
        params!($($rest)*);
    )?};
}
params!(A B C D E F G H);

pub trait __NoParams {
    fn __first_param(&self) -> Option<RustType> {
        None
    }
}

impl<T> __NoParams for __Type<T> {}

/// For a function that exists: its first parameter, or else `()`.
pub fn __found(first: Option<RustType>) -> Vec<RustType> {
    vec![first.unwrap_or(rust_type::<()>())]
}

pub fn __each_self<T: ?Sized>() -> [RustType; 3] {
    [rust_type::<T>(), rust_type::<&T>(), rust_type::<&mut T>()]
}

/// Declares `__alone::own`, which gives the first parameter of a type's own function, unless that
/// has a twin. A generic one is a compile error here, marked or not, as its arguments cannot be
/// inferred.
#[doc(hidden)]
#[macro_export]
macro_rules! __ambidex_own_of_concrete {
    ([$($plain:ident $twin:ident)*] $not_generic:tt $methods:tt $ty:ty) => {
        #[no_implicit_prelude]
        #[allow(dead_code, non_upper_case_globals, unused_imports, unused_variables)]
        mod __alone {
            use $crate::__private::probe::{
                __HasParams, __NoParams, __Selves, __found, __is_same, __type_of,
            };
            // The type may be local to a function, where no path from here leads. An impl of
            // `Names` carries it in.
            pub(super) struct Key;
            pub(super) trait Names {
                type Type: ?::core::marker::Sized;
            }
            // A type's own function wins over these, so each name is that or `()`.
            trait Absent {
                $(const $plain: () = (); const $twin: () = ();)*
            }
            impl<T: ?::core::marker::Sized> Absent for T {}

            pub(super) fn own(method: &str) -> __Selves {
                $(if $crate::__private::probe::__is_named(method, ::core::stringify!($plain))
                    && !__is_same(<<Key as Names>::Type>::$plain, ())
                    && __is_same(<<Key as Names>::Type>::$twin, ())
                {
                    return __found(__type_of(&<<Key as Names>::Type>::$plain).__first_param());
                })*
                __Selves::new()
            }
        }
        impl __alone::Names for __alone::Key {
            type Type = $ty;
        }
    };
}

/// A generic type cannot be named from such a module, so this compares the two paths to each
/// method.
#[doc(hidden)]
#[macro_export]
macro_rules! __ambidex_examine_generic {
    (
        $all:tt [$($plain:ident $twin:ident)*] $methods:tt
        $method:ident $own:ident $implemented:path
    ) => {
        use $crate::__private::probe::{
            __HasParams, __NoParams, __examined, __found, __is_named, __is_same, __type_of,
        };
        $(if __is_named($method, ::core::stringify!($plain)) {
            // Something hides the trait's method, and nothing hides its twin.
            if !__is_same(<Self>::$plain, <Self as $implemented>::$plain)
                && __is_same(<Self>::$twin, <Self as $implemented>::$twin)
            {
                $own.append(&mut __found(__type_of(&<Self>::$plain).__first_param()));
            }
            return __examined($own);
        })*
    };
}

/// Declares `__alone::own`, which gives the `self` of each library type's own method of a name.
/// `$types` is `all`, or `sequences` for only slices and arrays.
#[doc(hidden)]
#[macro_export]
macro_rules! __ambidex_own_of_library {
    ($all:tt $not_generic:tt [$($plain:ident $owners:tt)*] $types:ident) => {
        #[no_implicit_prelude]
        #[allow(dead_code, deprecated, non_upper_case_globals, unstable_name_collisions)]
        #[allow(unused_imports, unused_variables)]
        mod __alone {
            use $crate::__private::probe::{
                __HasParams, __NoParams, __Selves, __each_self, __owners::*, __type_of,
            };
            trait Absent {
                $(const $plain: () = ();)*
            }
            impl<T: ?::core::marker::Sized> Absent for T {}

            pub(super) fn own(method: &str) -> __Selves {
                $(if $crate::__private::probe::__is_named(method, ::core::stringify!($plain)) {
                    return $crate::__ambidex_own_of_library!(@of $plain $owners $types);
                })*
                __Selves::new()
            }
        }
    };
    (@of $plain:ident [] sequences) => {
        $crate::__ambidex_own_of_library!(@ask $plain Slice Bytes Rows Array)
    };
    (@of $plain:ident [] all) => {
        $crate::__ambidex_own_of_library!(@ask $plain
            bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64 f16 bf16 Text Space Ordering
            Slice Bytes Rows Array Option OptionOfRef OptionOfMut OptionOfPair OptionOfOption
            OptionOfResult Result ResultOfRef ResultOfMut ResultOfOption ResultOfResult Range
            RangeFrom RangeInclusive RangeTo RangeToInclusive Iter IterMut IntoIter ChunksExact
            ChunksExactMut Peekable WrappingU8 WrappingU16 WrappingU32 WrappingU64 WrappingUsize
            WrappingI8 WrappingI16 WrappingI32 WrappingI64 WrappingIsize AtomicF32 AtomicF64
            AtomicI32 AtomicI64 AtomicU32 AtomicU64 Total Vec2 Vec3 Vec3A Vec4 IVec2 IVec3 IVec4
            UVec2 UVec3 UVec4 BVec2 BVec3 BVec3A BVec4 BVec4A Quat Mat2 Mat3 Mat3A Mat4 Affine2
            Affine3 Affine3A
        )
    };
    (@of $plain:ident [$($owner:ident)+] $types:ident) => {
        [$(__each_self::<$owner>()),+].concat()
    };
    (@ask $plain:ident $($owner:ident)*) => {
        $crate::__private::probe::__present(&[$(__type_of(&<$owner>::$plain).__first_param()),*])
    };
}

pub use {
    __ambidex_examine_generic as __examine_generic, __ambidex_own_of_concrete as __own_of_concrete,
    __ambidex_own_of_library as __own_of_library,
};

pub type __Selves = Vec<RustType>;

pub fn __present(selves: &[Option<RustType>]) -> __Selves {
    selves.iter().flatten().copied().collect()
}

pub fn __is_named(method: &str, spelling: &str) -> bool {
    method == spelling.trim_start_matches("r#")
}

/// One type for each `impl` block of the library types.
pub mod __owners {
    pub use crate::{AtomicF32, AtomicF64, Space};
    use ambidex_lower::Anything as T;
    pub use glam::{
        Affine2, Affine3, Affine3A, BVec2, BVec3, BVec3A, BVec4, BVec4A, IVec2, IVec3, IVec4, Mat2,
        Mat3, Mat3A, Mat4, Quat, UVec2, UVec3, UVec4, Vec2, Vec3, Vec3A, Vec4,
    };
    pub use half::{bf16, f16};
    use std::{array, iter, num::Wrapping, ops, option, result, slice};
    pub use std::{
        cmp::Ordering,
        sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64},
    };

    pub type Total = crate::Total<f32>;
    pub type Text = str;
    pub type Slice = [T];
    pub type Bytes = [u8];
    pub type Rows = [[T; 1]];
    pub type Array = [T; 1];
    pub type Option<U = T> = option::Option<U>;
    pub type OptionOfRef = Option<&'static T>;
    pub type OptionOfMut = Option<&'static mut T>;
    pub type OptionOfPair = Option<(T, T)>;
    pub type OptionOfOption = Option<Option>;
    pub type OptionOfResult = Option<Result>;
    pub type Result<U = T> = result::Result<U, T>;
    pub type ResultOfRef = Result<&'static T>;
    pub type ResultOfMut = Result<&'static mut T>;
    pub type ResultOfOption = Result<Option>;
    pub type ResultOfResult = Result<Result>;
    pub type Range = ops::Range<T>;
    pub type RangeFrom = ops::RangeFrom<T>;
    pub type RangeInclusive = ops::RangeInclusive<T>;
    pub type RangeTo = ops::RangeTo<T>;
    pub type RangeToInclusive = ops::RangeToInclusive<T>;
    pub type Iter = slice::Iter<'static, T>;
    pub type IterMut = slice::IterMut<'static, T>;
    pub type IntoIter = array::IntoIter<T, 1>;
    pub type ChunksExact = slice::ChunksExact<'static, T>;
    pub type ChunksExactMut = slice::ChunksExactMut<'static, T>;
    pub type Peekable = iter::Peekable<T>;
    pub type WrappingU8 = Wrapping<u8>;
    pub type WrappingU16 = Wrapping<u16>;
    pub type WrappingU32 = Wrapping<u32>;
    pub type WrappingU64 = Wrapping<u64>;
    pub type WrappingUsize = Wrapping<usize>;
    pub type WrappingI8 = Wrapping<i8>;
    pub type WrappingI16 = Wrapping<i16>;
    pub type WrappingI32 = Wrapping<i32>;
    pub type WrappingI64 = Wrapping<i64>;
    pub type WrappingIsize = Wrapping<isize>;
}
