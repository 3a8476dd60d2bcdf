//! Consts and statics, which the host reads when a kernel is lowered.

use super::{__Bytes, __Data, __Nominal, __any, Facts, Reflects, conjure, markers, rust_type};
use ambidex_lower::{Constant, Fact, Layout};
use std::any::TypeId;

markers! {
    /// `Read` passes the value to a callback, since a static may be too large for the stack.
    __Const<T, Read>;
    /// `How` is a way to reflect `T`.
    __Reflected<How, T, Read>;
}

/// Stands for the const in the probe. `Read` captures nothing, so its type alone can read it later.
pub fn __constant<'a, T, Read: FnOnce(&mut dyn FnMut(&T))>(_: __Const<T, Read>, _: Read) -> &'a T {
    __any()
}

impl<How: Reflects<T>, T, Read: FnOnce(&mut dyn FnMut(&T)) + Copy> Facts
    for __Reflected<How, T, Read>
{
    fn collect(facts: &mut Vec<Fact>) {
        facts.push(Fact::Const(typeid::of::<Read>(), || {
            let mut constant = None;
            let read = conjure::<Read>().ok_or(rust_type::<T>())?;
            read(&mut |value| constant = How::reflect(value));
            constant.ok_or(rust_type::<T>())
        }));
    }
}

fn encoded<T: __Data>(layout: Layout, values: &[T]) -> Constant {
    let mut bytes = __Bytes::new();
    values
        .iter()
        .for_each(|value| T::__encode(Some(value), &mut bytes));
    Constant::Data(layout, bytes.into_vec())
}

fn of_data<T: __Data>(value: &T) -> Constant {
    encoded(T::__layout(), std::slice::from_ref(value))
}

fn of_slice<T: __Data>(values: &[T]) -> Constant {
    Constant::Ref(Box::new(encoded(
        Layout::array(T::__layout(), values.len()),
        values,
    )))
}

fn of_rows<T: __Data>(rows: &[&[T]]) -> Constant {
    Constant::Array(rows.iter().map(|row| of_slice(row)).collect())
}

/// Reads a const of a type that rustc knows only as a parameter.
fn of_unknown<T>(value: &T) -> Option<Constant> {
    let ty = rust_type::<T>();
    if let Some(layout) = ty
        .layout_of_numbers()
        .filter(|layout| layout.size() == size_of::<T>())
    {
        let start = std::ptr::from_ref(value).cast::<u8>();
        // SAFETY: it is an array of numbers of this size, so all its bytes are initialised.
        let bytes = unsafe { std::slice::from_raw_parts(start, size_of::<T>()) };
        return Some(Constant::Data(layout, bytes.to_vec()));
    }
    let mut readers = inventory::iter::<__DataEntry>().filter_map(|entry| entry.0());
    let reader = readers.find(|reader| reader.id == ty.id)?;
    // SAFETY: the reader is for a type with this id. Data holds no references, so lifetimes cannot
    // differ.
    Some(unsafe { (reader.reflect)(std::ptr::from_ref(value).cast()) })
}

/// Each way to reflect a const, in a trait of its own, so that rustc takes the first that applies.
macro_rules! ways {
    ($(
        $resolve:ident $how:ident ($($receiver:tt)*) [$($generics:tt)*] $ty:ty,
        |$value:ident| $reflect:expr;
    )*) => {$(
        pub struct $how;

        impl<$($generics)*> Reflects<$ty> for $how {
            fn reflect($value: &$ty) -> Option<Constant> {
                $reflect
            }
        }

        pub trait $resolve<T, Read>: Sized {
            fn __resolve($($receiver)*) -> __Reflected<$how, T, Read> {
                __any()
            }
        }

        impl<$($generics)*, Read> $resolve<$ty, Read> for __Const<$ty, Read> {}
    )*};
}

ways! {
    __ResolveData __AsData (self) [T: __Data] T, |value| Some(of_data(value));
    __ResolveRef __AsRef (self) ['a, T: __Data] &'a T,
        |value| Some(Constant::Ref(Box::new(of_data(*value))));
    __ResolveSlice __AsSlice (self) ['a, T: __Data] &'a [T], |value| Some(of_slice(value));
    __ResolveRows __AsRows (self) ['a, T: __Data, const N: usize] [&'a [T]; N],
        |value| Some(of_rows(value));
    __ResolveRowSlice __AsRowSlice (self) ['a, T: __Data] &'a [&'a [T]],
        |value| Some(Constant::Ref(Box::new(of_rows(value))));
    __ResolveText __AsText (self) ['a] &'a str, |value| Some(Constant::Text(value.to_string()));
    __ResolveVariant __AsVariant (&self) [T: __Nominal] T,
        |value| Some(Constant::Variant(T::__info(), value.__variant()));
    __ResolveById __ById (&mut self) [T] T, |value| of_unknown(value);
}

/// A way to read a const whose type is a parameter without a bound of ours, as a user's `T::ZERO`
/// is.
pub struct __Reader {
    id: TypeId,
    reflect: unsafe fn(*const ()) -> Constant,
}

pub struct __DataEntry(pub fn() -> Option<__Reader>);

inventory::collect!(__DataEntry);

impl<T: __Data + 'static> super::__Type<T> {
    pub fn __reader(self) -> Option<__Reader> {
        Some(__Reader {
            id: TypeId::of::<T>(),
            // SAFETY: the caller of `reflect` passes a live `T`.
            reflect: |value| of_data(unsafe { &*value.cast::<T>() }),
        })
    }
}

pub trait __NoReader {
    fn __reader(&self) -> Option<__Reader> {
        None
    }
}

impl<T> __NoReader for super::__Type<T> {}

#[doc(hidden)]
#[macro_export]
macro_rules! __ambidex_register_data {
    ($ty:ty) => {
        const _: () = {
            use $crate::__private::probe::*;
            __submit!(__DataEntry(|| __type::<$ty>().__reader()));
        };
    };
}

pub use __ambidex_register_data as __register_data;
