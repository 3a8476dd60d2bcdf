//! Host memory as a view, and views as host memory, for operations that take several steps.

use super::{Buffer, View, ViewMut, raw};
use crate::{
    Device, Input, Output, Result, Storable,
    argument::{InputSource, Sink},
    memory::{Memory, host::HostMemory},
};
use ambidex_core::{backend::Binding, error};
use std::slice;

impl Device {
    /// Calls `f` with `input` as a view on this device. Host memory is used in place or uploaded
    /// once, however many launches `f` makes. With [`with_view_mut`](Self::with_view_mut), it lets
    /// an operation of your own take all that a kernel takes.
    ///
    /// # Errors
    /// That of `f` or of the upload, or if `input` is on another device.
    pub fn with_view<T: Storable, R>(
        &self,
        input: &(impl Input<T> + ?Sized),
        f: impl FnOnce(View<'_, T>) -> Result<R>,
    ) -> Result<R> {
        match input.source() {
            InputSource::Device(view) => self.own(view).and_then(f),
            InputSource::Strided(view) => {
                self.own(view.elements)?;
                f(view.gather(self)?.view())
            }
            InputSource::Host(elements) if self.shared.on_host => {
                f(
                    Loan::new(self, elements.as_ptr().cast_mut(), elements.len())?
                        .0
                        .view(),
                )
            }
            InputSource::Host(elements) => f(self.upload(&elements)?.view()),
        }
    }

    /// Calls `f` with `output` as a view on this device. Host memory has the results when this
    /// returns.
    ///
    /// # Errors
    /// As for [`with_view`](Self::with_view). If `f` fails after a launch has written a buffer, the
    /// buffer is poisoned, so that half a result cannot be read.
    pub fn with_view_mut<T: Storable, R>(
        &self,
        output: &mut (impl Output<T> + ?Sized),
        f: impl FnOnce(ViewMut<'_, T>) -> Result<R>,
    ) -> Result<R> {
        match output.sink() {
            Sink::Device(view) => in_steps(self.own(view.view)?.exclusive(), f),
            Sink::Strided(mut view) => {
                self.own(view.0.elements)?;
                let mut copy = view.0.gather(self)?;
                let result = in_steps(copy.slice_mut(..), f);
                // If `f` has poisoned the copy, this poisons the view.
                let put_back = view.scatter(self, copy.view());
                result.and_then(|result| put_back.map(|()| result))
            }
            Sink::Host(elements) => self.with_host_mut(elements, f),
            Sink::Scattered(mut gathered) => self.with_host_mut(&mut gathered.elements, f),
        }
    }

    fn with_host_mut<T: Storable, R>(
        &self,
        elements: &mut [T],
        f: impl FnOnce(ViewMut<'_, T>) -> Result<R>,
    ) -> Result<R> {
        if self.shared.on_host {
            let len = elements.len();
            return raw::overwrite(elements, |start| {
                let mut loan = Loan::new(self, start, len)?;
                let result = in_steps(loan.0.slice_mut(..), f)?;
                loan.0.view().range.acquire(false)?;
                Ok(result)
            });
        }
        let mut buffer = self.upload(elements)?;
        let result = f(buffer.slice_mut(..))?;
        buffer.read_into(elements)?;
        Ok(result)
    }

    fn own<'a, T: Storable>(&self, view: View<'a, T>) -> Result<View<'a, T>> {
        if view.device() == self {
            return Ok(view);
        }
        Err(error!(
            InvalidArgument,
            "a buffer on {} was used on {self}: move it with `to_device`",
            view.device()
        ))
    }
}

/// Lets `steps` write `output` with several launches. If one fails after others have written, it is
/// poisoned.
fn in_steps<T: Storable, R>(
    output: ViewMut<'_, T>,
    steps: impl FnOnce(ViewMut<'_, T>) -> Result<R>,
) -> Result<R> {
    let storage = output.view.range.storage;
    let before = storage.launches();
    steps(output).map_err(|error| {
        if storage.launches() == before {
            return error;
        }
        let error = error.after_starting("the operation");
        storage.poison(&error);
        error
    })
}

/// A buffer on borrowed host memory. It is dropped before the borrow ends.
struct Loan<T: Storable>(Buffer<T>);

impl<T: Storable> Loan<T> {
    fn new(device: &Device, start: *mut T, len: usize) -> Result<Self> {
        Buffer::new(
            device,
            len,
            Some(Memory::Host(HostMemory::borrowed(start.cast()))),
        )
        .map(Self)
    }
}

impl<T: Storable> Drop for Loan<T> {
    fn drop(&mut self) {
        // No queued launch may outlive the borrow.
        self.0.storage.flush_backlogs(true, None);
    }
}

impl<'a, T: Storable> View<'a, T> {
    /// The elements in place, if the device keeps them in host memory.
    pub(crate) fn on_host(&self) -> Result<Option<&'a [T]>> {
        Ok(match self.range.acquire(false)? {
            Binding::Host { start, .. } => {
                // SAFETY: the range holds `len` aligned elements, and its borrow keeps writers away.
                Some(unsafe { slice::from_raw_parts(start.cast(), self.len) })
            }
            Binding::Device(_) => None,
        })
    }
}
