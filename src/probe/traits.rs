//! Whether a portable trait's twin belongs to the method that rustc really calls.
//!
//! An inherent method hides a trait's method of that name, but may have no twin to hide the trait's twin.

use super::{__Nominal, __Pick, __Primitive, __Type, __any, rust_type};
use ambidex_lower::{Definition, RustType};
use std::any::type_name;

/// An impl's word on one method. `Ok` holds [`Definition::inherent_self`].
pub type __Vouched = Result<Option<RustType>, String>;

pub fn __unmarked_impl<T: ?Sized>(name: &str) -> __Vouched {
    Err(format!("`impl {name} for {}` is not portable; mark it `#[portable]`", type_name::<T>()))
}

/// `T` has a function of its own with this name and first parameter.
pub fn __hidden<T: ?Sized>(method: &str, first: Option<RustType>) -> __Vouched {
    let ty = rust_type::<T>();
    // Nobody can mark a method of std's or glam's, so only a call that would reach it is refused.
    if ty.is_library() { Ok(first.filter(|first| first.peel().1 == ty.name)) } else { Err(ty.hides(method)) }
}

pub fn __vouched(
    inherent_self: Option<RustType>,
    definition: Result<Definition, String>,
) -> Result<Definition, String> {
    Ok(Definition { inherent_self, ..definition? })
}

pub fn __is_same<A, B>(_: A, _: B) -> bool {
    typeid::of::<A>() == typeid::of::<B>()
}

pub trait __HasParams<Params> {
    fn __first_param(self) -> Option<RustType>;
}

macro_rules! params {
    ($($first:ident $($rest:ident)*)?) => {$(
        impl<Function: FnOnce($first, $($rest),*) -> R, R, $first, $($rest),*> __HasParams<(R, $first, $($rest),*)> for __Type<Function> {
            fn __first_param(self) -> Option<RustType> {
                Some(rust_type::<$first>())
            }
        }
        params!($($rest)*);
    )?};
}
params!(A B C D E F);

pub trait __NoParams {
    fn __first_param(&self) -> Option<RustType> {
        None
    }
}

impl<T> __NoParams for __Type<T> {}

/// Gives 1 if the type of a method's `self` is known not to be a type parameter, which has only its bounds' methods.
pub trait __IsConcrete<Kind>: Sized {
    fn __is_concrete(self) -> __Pick<1> {
        __any()
    }
}

impl<T: __Primitive> __IsConcrete<[(); 0]> for __Type<T> {}
impl<T: __Nominal> __IsConcrete<[(); 1]> for __Type<T> {}
impl<T: __Nominal> __IsConcrete<[(); 2]> for __Type<&T> {}
impl<T: __Nominal> __IsConcrete<[(); 3]> for __Type<&mut T> {}
impl<T: __Primitive> __IsConcrete<[(); 4]> for __Type<&mut T> {}

pub trait __MayBeParameter {
    fn __is_concrete(&self) -> __Pick<0> {
        __any()
    }
}

impl<T: ?Sized> __MayBeParameter for __Type<T> {}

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

            pub(super) fn vouch(method: &str) -> $crate::__private::probe::__Vouched {
                use $crate::__private::probe::{__HasParams, __NoParams, __hidden, __is_same, __type_of};
                $(if method == ::core::stringify!($plain)
                    && !__is_same(<<Key as Names>::Type>::$plain, ())
                    && __is_same(<<Key as Names>::Type>::$twin, ())
                {
                    return __hidden::<<Key as Names>::Type>(method, __type_of(&<<Key as Names>::Type>::$plain).__first_param());
                })*
                ::core::result::Result::Ok(::core::option::Option::None)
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
        use $crate::__private::probe::{__HasParams, __NoParams, __hidden, __is_same, __type_of};
        $(if $method == ::core::stringify!($plain)
            && !__is_same(<Self>::$plain, <Self as $implemented>::$plain)
            && __is_same(<Self>::$twin, <Self as $implemented>::$twin)
        {
            return __hidden::<Self>($method, __type_of(&<Self>::$plain).__first_param());
        })*
    };
}

pub use {__ambidex_hidden_in_concrete as __hidden_in_concrete, __ambidex_hidden_in_generic as __hidden_in_generic};
