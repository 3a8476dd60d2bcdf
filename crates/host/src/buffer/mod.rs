//! Typed memory on a device, and views of it.

mod cast;
mod lend;
mod methods;
pub(crate) mod raw;
mod read_async;

pub(crate) use methods::same_length;

use crate::{
    Device, Input, Result, Storable,
    memory::{ByteRange, Memory, Storage, host::HostMemory},
};
use ambidex_core::error;
use std::{
    alloc::Layout,
    any::type_name,
    marker::PhantomData,
    ops::{Bound, RangeBounds},
    sync::Arc,
};

/// Elements in a device's memory, laid out as Rust lays them out.
///
/// A launch that faults *poisons* each buffer that it could write. Reading such a buffer, or
/// passing it to a launch, gives the fault again, until [`write`](Self::write),
/// [`fill`](Self::fill) or [`copy_from`](Self::copy_from) covers the whole of it.
/// [`to_vec_despite_poison`](Self::to_vec_despite_poison) shows what it holds.
///
/// ```
/// let device = ambidex::Device::auto()?;
/// let mut buffer = device.upload(&[1, 2, 3, 4])?;
/// buffer.slice_mut(2..).fill(0)?;
/// assert_eq!(buffer.to_vec()?, [1, 2, 0, 0]);
/// # Ok::<(), ambidex::Error>(())
/// ```
pub struct Buffer<T> {
    storage: Arc<Storage>,
    len: usize,
    element: PhantomData<T>,
}

/// A shared borrow of part of a [`Buffer`]. Pass it to a kernel as `&buffer.slice(2..9)`.
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    range: ByteRange<'a>,
    len: usize,
    element: PhantomData<&'a [T]>,
}

/// An exclusive borrow of part of a [`Buffer`]. Pass it to a kernel as
/// `&mut buffer.slice_mut(2..9)`.
pub struct ViewMut<'a, T> {
    view: View<'a, T>,
    element: PhantomData<&'a mut [T]>,
}

impl Device {
    /// A buffer that holds a copy of `elements`.
    pub fn upload<T: Storable>(&self, elements: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.to_overwrite(elements.len())?;
        buffer.write(elements)?;
        Ok(buffer)
    }

    /// A buffer that holds a copy of any host memory, such as an `ndarray` array, or of one of this
    /// device's buffers.
    pub fn upload_from<T: Storable>(
        &self,
        elements: &(impl Input<T> + ?Sized),
    ) -> Result<Buffer<T>> {
        let mut buffer = self.to_overwrite(elements.element_count())?;
        buffer.copy_from(elements)?;
        Ok(buffer)
    }

    /// A buffer of `len` elements whose bytes are all zero. In a flow, it is allocated only if it
    /// has to be.
    ///
    /// # Errors
    /// If there is no room, or `T` is an enum with no variant that is 0.
    pub fn zeros<T: Storable>(&self, len: usize) -> Result<Buffer<T>> {
        if T::__patterns().is_some_and(|patterns| !patterns.has_zero()) {
            let ty = type_name::<T>();
            return Err(error!(
                InvalidArgument,
                "no `{ty}` is all zeros: make the buffer with `upload`"
            ));
        }
        self.to_overwrite(len)
    }

    /// Zeros, whether or not they are values.
    pub(crate) fn to_overwrite<T: Storable>(&self, len: usize) -> Result<Buffer<T>> {
        let buffer = Buffer::new(self, len, None)?;
        // Its first use tells whether memory that was used before will do, without a clearing.
        let layout = buffer.storage.layout;
        let may_reuse = match self.memory() {
            Some(memory) => memory.can_reuse(layout.size()),
            None => HostMemory::can_reuse(layout.size(), layout.align()),
        };
        if self.queue.is_none() && !may_reuse {
            buffer.storage.memory()?;
        }
        Ok(buffer)
    }

    /// Like [`zeros`](Self::zeros), but it saves the clearing: for a temporary that a launch is
    /// about to fill.
    ///
    /// # Safety
    /// Nothing reads an element, on the host or in a kernel, before it has been written.
    pub unsafe fn uninitialised<T: Storable>(&self, len: usize) -> Result<Buffer<T>> {
        let buffer = Buffer::new(self, len, None)?;
        buffer.storage.allocate_to_overwrite(&[])?;
        Ok(buffer)
    }
}

impl<T: Storable> Buffer<T> {
    /// `memory` holds at least `len` elements.
    pub(crate) fn new(device: &Device, len: usize, memory: Option<Memory>) -> Result<Self> {
        let layout = Layout::array::<T>(len).map_err(|_| {
            error!(
                OutOfMemory,
                "out of memory: an allocation of {len} `{}` is too large",
                type_name::<T>()
            )
        })?;
        Ok(Self {
            storage: Storage::new(device, layout, memory),
            len,
            element: PhantomData,
        })
    }

    #[inline]
    pub(crate) fn view(&self) -> View<'_, T> {
        View {
            range: ByteRange::whole(&self.storage),
            len: self.len,
            element: PhantomData,
        }
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        self.storage.abandon();
    }
}

impl<'a, T: Storable> View<'a, T> {
    #[inline]
    pub(crate) fn view(&self) -> Self {
        *self
    }

    #[inline]
    pub(crate) fn range(&self) -> ByteRange<'a> {
        self.range
    }

    #[track_caller]
    fn narrow(self, part: impl RangeBounds<usize>) -> Self {
        let first = part.start_bound().cloned();
        let len = units(self.len)[(first, part.end_bound().cloned())].len();
        let start = self.len - units(self.len)[(first, Bound::Unbounded)].len();
        let range = ByteRange {
            offset: self.range.offset + start * size_of::<T>(),
            bytes: len * size_of::<T>(),
            ..self.range
        };
        Self {
            range,
            len,
            element: PhantomData,
        }
    }

    /// The caller has exclusive use of these elements for `'a`.
    pub(crate) fn exclusive(self) -> ViewMut<'a, T> {
        ViewMut {
            view: self,
            element: PhantomData,
        }
    }
}

impl<'a, T: Storable> ViewMut<'a, T> {
    #[inline]
    pub(crate) fn view(&self) -> View<'_, T> {
        self.view
    }

    #[inline]
    pub(crate) fn into_view(self) -> View<'a, T> {
        self.view
    }
}

/// A slice that takes no memory, to borrow std's range checks and their messages.
fn units(len: usize) -> &'static [()] {
    &[(); usize::MAX][..len]
}
