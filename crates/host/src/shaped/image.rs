//! A kernel sees a grey pixel as a number, and any other as an array of its channels.

use super::Shaped;
use crate::{
    Array, ArrayView, ArrayViewMut, Buffer, Element, Grid, Result, View, ViewMut,
    argument::{InputSource, Readable, Shape, Sink, Writable},
};
use ambidex_core::error;
use image::{ImageBuffer, Luma, LumaA, Pixel, Rgb, Rgba};
use std::{
    borrow::Cow,
    ops::{Deref, DerefMut},
};

impl<P: Pixel, C: Deref<Target = [P::Subpixel]>> Shaped for ImageBuffer<P, C> {
    fn grid(&self) -> Grid {
        Grid::new([self.width() as usize, self.height() as usize])
    }
}

macro_rules! pixels {
    ($($pixel:ident: $element:ty,)*) => {$(
        impl<S: Element, C: Deref<Target = [S]>> Readable<$element> for ImageBuffer<$pixel<S>, C>
        where
            $pixel<S>: Pixel<Subpixel = S>,
        {
            fn count(&self) -> usize {
                self.width() as usize * self.height() as usize
            }

            fn dimensions(&self) -> Option<Shape> {
                Some(Shape::of_foreign(&[self.height() as usize, self.width() as usize]))
            }

            fn source(&self) -> InputSource<'_, $element> {
                // The container may be longer than the image.
                let channels = self.count() * usize::from($pixel::<S>::CHANNEL_COUNT);
                InputSource::Host(Cow::Borrowed(bytemuck::cast_slice(&self.deref()[..channels])))
            }
        }

        impl<S: Element, C: DerefMut<Target = [S]>> Writable<$element> for ImageBuffer<$pixel<S>, C>
        where
            $pixel<S>: Pixel<Subpixel = S>,
        {
            fn sink(&mut self) -> Sink<'_, $element> {
                let channels = self.count() * usize::from($pixel::<S>::CHANNEL_COUNT);
                Sink::Host(bytemuck::cast_slice_mut(&mut self.deref_mut()[..channels]))
            }
        }
    )*};
}
pixels! { Luma: S, LumaA: [S; 2], Rgb: [S; 3], Rgba: [S; 4], }

macro_rules! to_image {
    ($($ty:ty),*) => {$(
        impl<T: Element> $ty {
            /// Like `to_vec`, as an image with one pixel for each element. Needs the `image`
            /// feature.
            pub fn to_image<P: Pixel>(
                &self,
                width: u32,
                height: u32,
            ) -> Result<ImageBuffer<P, Vec<P::Subpixel>>>
            where
                ImageBuffer<P, Vec<P::Subpixel>>: crate::Output<T>,
            {
                let len = self.len();
                if len as u64 != u64::from(width) * u64::from(height) {
                    return Err(error!(
                        InvalidArgument,
                        "{len} pixels do not make an image of {width}×{height}"
                    ));
                }
                let mut image = ImageBuffer::new(width, height);
                let Sink::Host(pixels) = image.sink() else {
                    unreachable!("an image's pixels are consecutive")
                };
                self.read_into(pixels)?;
                Ok(image)
            }
        }
    )*};
}
to_image!(Buffer<T>, View<'_, T>, ViewMut<'_, T>);

macro_rules! array_to_image {
    ($($ty:ty),*) => {$(
        impl<T: Element> $ty {
            /// Like `to_vec`, as an image with one pixel for each element. Needs the `image`
            /// feature.
            pub fn to_image<P: Pixel>(&self) -> Result<ImageBuffer<P, Vec<P::Subpixel>>>
            where
                ImageBuffer<P, Vec<P::Subpixel>>: crate::Output<T>,
            {
                let shape = self.shape();
                let [Ok(height), Ok(width)] = shape.map(u32::try_from) else {
                    return Err(error!(InvalidArgument, "no image has the shape {shape:?}"));
                };
                self.device().with_view(self, |pixels| pixels.to_image(width, height))
            }
        }
    )*};
}
array_to_image!(Array<T, 2>, ArrayView<'_, T, 2>, ArrayViewMut<'_, T, 2>);
