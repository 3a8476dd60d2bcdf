//! Whether a portable trait's twin belongs to the method that rustc really calls.
//!
//! An unmarked inherent method hides a trait's method of that name, but has no twin to hide the trait's twin.

use super::rust_type;
use std::any::type_name;

pub fn __unmarked_impl<T: ?Sized>(name: &str) -> Result<(), String> {
    Err(format!("`impl {name} for {}` is not portable; mark it `#[portable]`", type_name::<T>()))
}

pub fn __hidden<T: ?Sized>(method: &str) -> Result<(), String> {
    let ty = rust_type::<T>();
    // The library's twins of these types' methods do not need to be inherent to come first.
    if ty.is_library() { Ok(()) } else { Err(ty.hides(method)) }
}

pub fn __is_same<A, B>(_: A, _: B) -> bool {
    typeid::of::<A>() == typeid::of::<B>()
}

/// Looks each name up in a module that has no other trait in scope, where only an inherent method can win.
/// A generic one is a compile error here, marked or not, as its arguments cannot be inferred.
#[doc(hidden)]
#[macro_export]
macro_rules! __ambidex_hidden_in_concrete {
    ([$($plain:ident $twin:ident)*] $not_generic:tt $ty:ty) => {
        #[no_implicit_prelude]
        #[allow(dead_code, non_upper_case_globals, unused_imports, unused_variables)]
        mod __alone {
            pub(super) struct Key;
            pub(super) trait Names {
                type Type: ?::core::marker::Sized;
            }
            trait Absent {
                $(const $plain: () = (); const $twin: () = ();)*
            }
            impl<T: ?::core::marker::Sized> Absent for T {}

            pub(super) fn is_hidden(method: &str) -> bool {
                use $crate::__private::probe::__is_same;
                false $(|| method == ::core::stringify!($plain)
                    && !__is_same(<<Key as Names>::Type>::$plain, ())
                    && __is_same(<<Key as Names>::Type>::$twin, ()))*
            }
        }
        impl __alone::Names for __alone::Key {
            type Type = $ty;
        }
    };
}

/// A generic type cannot be named from such a module, so this compares the two paths to each method.
#[doc(hidden)]
#[macro_export]
macro_rules! __ambidex_hidden_in_generic {
    ($all:tt [$($plain:ident $twin:ident)*] $method:ident $implemented:path) => {
        use $crate::__private::probe::{__hidden, __is_same};
        $(if $method == ::core::stringify!($plain)
            && !__is_same(<Self>::$plain, <Self as $implemented>::$plain)
            && __is_same(<Self>::$twin, <Self as $implemented>::$twin)
        {
            __hidden::<Self>($method)?;
        })*
    };
}

pub use {__ambidex_hidden_in_concrete as __hidden_in_concrete, __ambidex_hidden_in_generic as __hidden_in_generic};
