//! Arguments whose shape matters: those of per-point parameters, and of arrays.

use super::Launcher;
use crate::{
    Input, Output, Storable,
    argument::{InputSource, Shape, Sink},
    array::{Axis, Strided},
};

impl<'a> Launcher<'a> {
    /// Adds the buffer of a `&T`.
    #[inline]
    pub fn point_input<T: Storable>(&mut self, input: &'a (impl Input<T> + ?Sized)) {
        if let Some(shape) = input.dimensions() {
            self.expect_grid(&shape);
        }
        match input.source() {
            InputSource::Strided(view) if view.axes.len() <= 3 => self.point_strides(view, false),
            source => {
                self.choose(0);
                self.add_source(source);
            }
        }
    }

    /// Adds the buffer of a `&mut T`.
    #[inline]
    pub fn point_output<T: Storable>(&mut self, output: &'a mut (impl Output<T> + ?Sized)) {
        if let Some(shape) = output.dimensions() {
            self.expect_grid(&shape);
        }
        match output.sink() {
            Sink::Strided(view) if view.0.axes.len() <= 3 => self.point_strides(view.0, true),
            sink => {
                self.choose(0);
                self.add_sink(sink);
            }
        }
    }

    /// Adds the buffer, the shape and the strides of an `ArrayRef`.
    pub(crate) fn array_input<T: Storable, const N: usize>(&mut self, input: &'a dyn Input<T>) {
        self.shape::<T, N>(input);
        match input.source() {
            InputSource::Strided(view) => self.array_strides::<T, N>(view, false),
            source => {
                self.choose(0);
                self.add_source(source);
            }
        }
    }

    /// Adds the buffer, the shape and the strides of an `ArrayMut`.
    pub(crate) fn array_output<T: Storable, const N: usize>(
        &mut self,
        output: &'a mut dyn Output<T>,
    ) {
        self.shape::<T, N>(output);
        match output.sink() {
            Sink::Strided(view) => self.array_strides::<T, N>(view.0, true),
            sink => {
                self.choose(0);
                self.add_sink(sink);
            }
        }
    }

    fn shape<T: Storable, const N: usize>(&mut self, array: &(impl Input<T> + ?Sized)) {
        let shape = Shape::lens_of(array).unwrap_or_else(|misfit| {
            self.refuse_next_buffer(misfit);
            [0; N]
        });
        self.value(&shape);
    }

    fn array_strides<T: Storable, const N: usize>(&mut self, view: Strided<'a, T>, writable: bool) {
        self.choose(1);
        for axis in 0..N {
            // With another rank, the launch is refused.
            self.stride(view.axes.get(axis).map_or(0, |axis| axis.stride));
        }
        self.add_view(&view, writable);
    }

    /// A strided point reads its element unchecked, so this is what keeps it within the buffer.
    fn expect_grid(&mut self, shape: &Shape) {
        // A wrong grid is refused for itself.
        let Ok(domain) = self.grid.domain() else {
            return;
        };
        // Other crates' arrays are host memory too, whose elements may be taken as one row.
        if shape.is_foreign && (domain.rank == 1 || shape.lens.len() <= 1) {
            return;
        }
        let mut size = domain.size;
        size[domain.rank - 1] = domain.part.len();
        if Shape::size_of(&shape.lens) != size {
            let grid = &size[..domain.rank];
            let needed: Vec<_> = grid.iter().rev().collect();
            self.refuse_next_buffer(format!(
                "has the shape {:?}, but the {grid:?} points that run need the shape {needed:?}",
                shape.lens
            ));
        }
    }

    fn point_strides<T: Storable>(&mut self, view: Strided<'a, T>, writable: bool) {
        self.choose(1);
        let mut strides = [0; 3];
        for (stride, Axis { len, stride: own }) in strides.iter_mut().zip(view.axes.iter().rev()) {
            *stride = if *len == 1 { 0 } else { *own };
        }
        // The view holds just the part that runs, but a point knows its place in the whole grid.
        let skipped = self.grid.domain().map_or(0, |domain| {
            domain.part.start.wrapping_mul(strides[domain.rank - 1])
        });
        for number in strides.into_iter().chain([skipped]) {
            self.stride(number);
        }
        self.add_view(&view, writable);
    }
}
