//! The inputs and outputs of a comparison: how they reach a device, and come back.

use super::difference::{Compared, Judge};
use ambidex::{Buffer, Device, Element, Result};

/// Host data for a [`Compare`](super::Compare) to upload: a `Vec` of elements, a tuple of up to
/// eight, or `()`.
pub trait Inputs {
    /// The same shape, with a [`Buffer`] for each `Vec`.
    type Buffers;

    #[doc(hidden)]
    fn upload(&self, device: &Device) -> Result<Self::Buffers>;
}

/// [`Inputs`] whose elements are [`Comparable`], so that they can be read back and checked.
pub trait Outputs: Inputs + Clone {
    #[doc(hidden)]
    fn copy(from: &Self::Buffers, to: &mut Self::Buffers) -> Result<()>;
    #[doc(hidden)]
    fn read(&mut self, from: &Self::Buffers) -> Result<()>;
    #[doc(hidden)]
    fn reset(&mut self, start: &Self);
    #[doc(hidden)]
    fn submit(&self, expected: &Self, judge: &mut Judge);
}

/// An element that is made of numbers of one type, which are compared one by one.
///
/// ```
/// # use ambidex::bytemuck::{Pod, Zeroable};
/// #[ambidex::portable]
/// #[repr(C)]
/// #[derive(Clone, Copy, Pod, Zeroable)]
/// # #[bytemuck(crate = "ambidex::bytemuck")]
/// struct Body { position: [f32; 3], mass: f32 }
///
/// impl ambidex::compare::Comparable for Body {
///     type Scalar = f32;
/// }
/// ```
pub trait Comparable: Element {
    /// An integer or float type. An integer type compares a mixed struct exactly.
    type Scalar: Compared;
}

impl<T: Comparable, const N: usize> Comparable for [T; N]
where
    Self: Element,
{
    type Scalar = T::Scalar;
}

macro_rules! comparable {
    ($($scalar:ty: $($ty:ident)*;)*) => {$(
        impl Comparable for $scalar {
            type Scalar = Self;
        }
        $(impl Comparable for glam::$ty {
            type Scalar = $scalar;
        })*
    )*};
}
comparable! {
    f32: Vec2 Vec3 Vec4 Quat Mat2 Mat3 Mat4;
    i32: IVec2 IVec3 IVec4;
    u32: UVec2 UVec3 UVec4;
    half::f16:; half::bf16:; f64:; u8:; u16:; u64:; usize:; i8:; i16:; i64:; isize:;
}

impl<T: Element> Inputs for Vec<T> {
    type Buffers = Buffer<T>;

    fn upload(&self, device: &Device) -> Result<Buffer<T>> {
        // A program would not upload an output that starts as zeros.
        let mut pieces = bytemuck::cast_slice::<T, u8>(self).chunks(4096);
        if pieces.all(|piece| piece == &[0; 4096][..piece.len()]) {
            device.zeros(self.len())
        } else {
            device.upload(self)
        }
    }
}

impl<T: Comparable> Outputs for Vec<T> {
    fn copy(from: &Buffer<T>, to: &mut Buffer<T>) -> Result<()> {
        to.copy_from(from)
    }

    fn read(&mut self, from: &Buffer<T>) -> Result<()> {
        from.read_into(self)
    }

    fn reset(&mut self, start: &Self) {
        self.clone_from(start);
    }

    fn submit(&self, expected: &Self, judge: &mut Judge) {
        judge.add::<T, T::Scalar>(self, expected);
    }
}

macro_rules! tuples {
    ($(($($name:ident $at:tt)*))*) => {$(
        #[allow(unused_variables)]
        impl<$($name: Inputs),*> Inputs for ($($name,)*) {
            type Buffers = ($($name::Buffers,)*);

            fn upload(&self, device: &Device) -> Result<Self::Buffers> {
                Ok(($(self.$at.upload(device)?,)*))
            }
        }

        #[allow(unused_variables)]
        impl<$($name: Outputs),*> Outputs for ($($name,)*) {
            fn copy(from: &Self::Buffers, to: &mut Self::Buffers) -> Result<()> {
                $($name::copy(&from.$at, &mut to.$at)?;)*
                Ok(())
            }

            fn read(&mut self, from: &Self::Buffers) -> Result<()> {
                $(self.$at.read(&from.$at)?;)*
                Ok(())
            }

            fn reset(&mut self, start: &Self) {
                $(self.$at.reset(&start.$at);)*
            }

            fn submit(&self, expected: &Self, judge: &mut Judge) {
                $(self.$at.submit(&expected.$at, judge);)*
            }
        }
    )*};
}
tuples! {
    () (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 F 5) (A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}
