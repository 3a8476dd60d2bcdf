//! Types without references, which the host can hand to a kernel as bytes.

use super::{__Nominal, __register_data};
use ambidex_lower::{Layout, Scalar};
use std::{marker::PhantomData, num::Wrapping, ops};

pub type __Bytes = smallvec::SmallVec<[u8; 128]>;

/// # Safety
/// The layout is true to the type, and is Rust's own if it says so. `__encode` writes a value in
/// that layout.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a kernel",
    label = "not plain data",
    note = "use numbers, `bool`, arrays, tuples, `Option` and `#[portable]` types without \
            references; pass a `Vec` as `&[T]`"
)]
pub unsafe trait __Data: Sized {
    fn __align() -> usize;

    fn __layout() -> Layout;

    /// Appends the bytes that the layout describes, at their alignment. `None` leaves room for
    /// them.
    fn __encode(value: Option<&Self>, out: &mut __Bytes);

    /// Some value, of this variant if it is an enum.
    fn __sample(variant: usize) -> Self;
}

pub fn __pad<T: __Data>(out: &mut __Bytes) {
    while !out.len().is_multiple_of(T::__align()) {
        out.push(0);
    }
}

macro_rules! numbers {
    ($($ty:ident)*) => {$(
        // SAFETY: `__encode` follows the layout.
        unsafe impl __Data for $ty {
            #[inline]
            fn __align() -> usize {
                size_of::<Self>()
            }

            fn __layout() -> Layout {
                Layout::scalar(Scalar::named(stringify!($ty)).expect("it is a primitive"))
            }

            #[inline]
            fn __encode(value: Option<&Self>, out: &mut __Bytes) {
                __pad::<Self>(out);
                out.extend(value.copied().unwrap_or_default().to_ne_bytes());
            }

            fn __sample(_: usize) -> Self {
                Self::default()
            }
        }

        __register_data!($ty);
    )*};
}
numbers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);

// SAFETY: `__encode` follows the layout.
unsafe impl __Data for bool {
    fn __align() -> usize {
        1
    }

    fn __layout() -> Layout {
        Layout::scalar(Scalar::Bool)
    }

    fn __encode(value: Option<&Self>, out: &mut __Bytes) {
        out.push((value == Some(&true)).into());
    }

    fn __sample(_: usize) -> Self {
        false
    }
}

__register_data!(bool);

// SAFETY: `__encode` follows the layout.
unsafe impl<T: __Data, const N: usize> __Data for [T; N] {
    fn __align() -> usize {
        T::__align()
    }

    fn __layout() -> Layout {
        Layout::array(T::__layout(), N)
    }

    fn __encode(value: Option<&Self>, out: &mut __Bytes) {
        __pad::<T>(out);
        (0..N).for_each(|index| T::__encode(value.map(|array| &array[index]), out));
    }

    fn __sample(_: usize) -> Self {
        std::array::from_fn(|_| T::__sample(0))
    }
}

macro_rules! tuples {
    ($(($($name:ident $index:tt)*))*) => {$(
        #[allow(unused_variables, clippy::unused_unit)]
        // SAFETY: `__encode` follows the layout.
        unsafe impl<$($name: __Data),*> __Data for ($($name,)*) {
            fn __align() -> usize {
                1 $(.max($name::__align()))*
            }

            fn __layout() -> Layout {
                Layout::record(None, vec![$($name::__layout()),*])
            }

            fn __encode(value: Option<&Self>, out: &mut __Bytes) {
                __pad::<Self>(out);
                $($name::__encode(value.map(|tuple| &tuple.$index), out);)*
                __pad::<Self>(out);
            }

            fn __sample(_: usize) -> Self {
                ($($name::__sample(0),)*)
            }
        }
    )*};
}

tuples! {
    () (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 F 5) (A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11)
}

/// std's structs, each encoded as a tuple. After its type come the layout, the fields, and a way to
/// make one.
macro_rules! structs {
    ($($ty:ty: $tuple:ty, $layout:expr, |$value:ident| $fields:expr, $make:expr;)*) => {$(
        // SAFETY: `__encode` follows the layout.
        unsafe impl<T: __Data + Copy + PartialOrd> __Data for $ty {
            fn __align() -> usize {
                <$tuple>::__align()
            }

            fn __layout() -> Layout {
                $layout
            }

            fn __encode(value: Option<&Self>, out: &mut __Bytes) {
                <$tuple>::__encode(value.map(|$value| $fields).as_ref(), out);
            }

            fn __sample(_: usize) -> Self {
                $make(T::__sample(0))
            }
        }
    )*};
}

fn range<Bounds: __Data>() -> Layout {
    Layout::range(Bounds::__layout())
}

structs! {
    ops::Range<T>: (T, T), range::<(T, T)>(),
        |range| (range.start, range.end), |bound| bound..bound;
    ops::RangeFrom<T>: (T, ()), range::<(T, ())>(), |range| (range.start, ()), |start| start..;
    ops::RangeTo<T>: ((), T), range::<((), T)>(), |range| ((), range.end), |end| ..end;
    ops::RangeInclusive<T>: (T, T, bool), range::<(T, T, bool)>(),
        |range| (*range.start(), *range.end(), range.is_empty() && range.start() <= range.end()),
        |bound| bound..=bound;
    Wrapping<T>: (T,), Layout::record(Some(Self::__info()), vec![T::__layout()]),
        |number| (number.0,), Wrapping;
}

/// std's enums, from each variant's constructor and the type of its field, if it has one.
macro_rules! enums {
    ($([$($param:ident)*] $ty:ty { $($variant:path $(: $field:ident)?),* })*) => {$(
        // SAFETY: `__encode` follows the layout.
        unsafe impl<$($param: __Data),*> __Data for $ty {
            fn __align() -> usize {
                4 $(.max($param::__align()))*
            }

            fn __layout() -> Layout {
                Layout::enumeration(Self::__info(), vec![$(vec![$($field::__layout())?]),*])
            }

            fn __encode(value: Option<&Self>, out: &mut __Bytes) {
                __pad::<Self>(out);
                u32::__encode(value.map(|value| value.__variant() as u32).as_ref(), out);
                $($(
                    let field = if let Some($variant(field)) = value { Some(field) } else { None };
                    $field::__encode(field, out);
                )?)*
                __pad::<Self>(out);
            }

            fn __sample(variant: usize) -> Self {
                let samples = [$($variant $(($field::__sample(0)))?),*];
                samples.into_iter().nth(variant).expect("the variant exists")
            }
        }
    )*};
}

enums! {
    [T] Option<T> { None, Some: T }
    [T E] Result<T, E> { Ok: T, Err: E }
    [] std::cmp::Ordering { Self::Less, Self::Equal, Self::Greater }
}

// SAFETY: `__encode` follows the layout.
unsafe impl<T: ?Sized> __Data for PhantomData<T> {
    fn __align() -> usize {
        1
    }

    fn __layout() -> Layout {
        Layout::record(Some(Self::__info()), Vec::new())
    }

    fn __encode(_: Option<&Self>, _: &mut __Bytes) {}

    fn __sample(_: usize) -> Self {
        Self
    }
}
