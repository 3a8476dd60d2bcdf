//! The methods that buffers and views have in common.

use super::{
    Buffer, View, ViewMut,
    raw::{self, Raw},
    units,
};
use crate::{Device, Input, Result, Storable, argument::InputSource, flow};
use ambidex_core::{backend::Binding, error};
use std::{any::type_name, fmt, ops::RangeBounds, slice};

macro_rules! reading_methods {
    ($name:ident $(<$own:lifetime>)?, $borrow:lifetime) => {
        impl<$($own,)? T: Storable> $name<$($own,)? T> {
            /// The number of elements.
            pub fn len(&self) -> usize {
                self.view().len
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The size of the elements together, in bytes.
            pub fn byte_size(&self) -> usize {
                self.view().range.bytes
            }

            /// The device that holds the elements.
            pub fn device(&self) -> &$borrow Device {
                self.view().range.device()
            }

            /// Waits for earlier launches, and copies the elements to the host.
            pub fn to_vec(&self) -> Result<Vec<T>> {
                raw::new_vec(self.len(), |bytes| self.view().range.read(bytes))
            }

            /// Like [`to_vec`](Self::to_vec), but it reads a poisoned buffer too, to show what blew
            /// up.
            ///
            /// The launch that failed may have run any of its points, and launches that took the
            /// poison may have run on it. So the elements are a clue, and never a result. The
            /// poison stays.
            pub fn to_vec_despite_poison(&self) -> Result<Vec<T>> {
                raw::new_vec(self.len(), |bytes| self.view().range.read_despite_poison(bytes))
            }

            /// Like [`to_vec`](Self::to_vec), but the future does the waiting. It works under any
            /// executor.
            ///
            /// The read is queued by this call, so it does not see later launches.
            pub fn to_vec_async(&self) -> impl Future<Output = Result<Vec<T>>> + Send + use<T> {
                super::read_async::start(self.view())
            }

            /// Waits for earlier launches, and copies the elements into host memory of the same
            /// length.
            pub fn read_into(&self, into: &mut [T]) -> Result<()> {
                same_length("read", self.len(), into.len())?;
                raw::overwrite(into, |start| {
                    let len = self.byte_size();
                    // SAFETY: they are the bytes of `into`, which has no padding.
                    let bytes = unsafe { slice::from_raw_parts_mut(start.cast(), len) };
                    self.view().range.read(bytes)
                })
            }

            /// A copy in a new buffer on `device`.
            pub fn to_device(&self, device: &Device) -> Result<Buffer<T>> {
                to_device(self.view(), device)
            }

            /// A copy in a new buffer on the same device.
            pub fn try_clone(&self) -> Result<Buffer<T>> {
                self.device().upload_from(self)
            }

            /// A view of some of the elements.
            ///
            /// # Panics
            /// If the range is out of bounds.
            #[track_caller]
            pub fn slice(&self, range: impl RangeBounds<usize>) -> View<$borrow, T> {
                self.view().narrow(range)
            }
        }

        impl<$($own,)? T: Storable> fmt::Debug for $name<$($own,)? T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let name = format!("{}<{}>", stringify!($name), type_name::<T>());
                f.debug_struct(&name)
                    .field("len", &self.len())
                    .field("device", self.device())
                    .finish()
            }
        }
    };
}

macro_rules! writing_methods {
    ($name:ident $(<$own:lifetime>)?) => {
        impl<T: Storable> $name<$($own,)? T> {
            /// Replaces the elements with as many from the host.
            pub fn write(&mut self, elements: &[T]) -> Result<()> {
                same_length("write", elements.len(), self.len())?;
                // SAFETY: `&mut self` gives exclusive use.
                unsafe { self.view().range.write(raw::bytes_of(elements)) }
            }

            /// Sets every element to `value`.
            pub fn fill(&mut self, value: T) -> Result<()> {
                if flow::queue_fill(self.view().range, value) {
                    return Ok(());
                }
                // SAFETY: `&mut self` gives exclusive use.
                unsafe { self.view().range.fill(Raw::new(value)) }
            }

            /// Replaces the elements with as many from a buffer or view on the same device, or from
            /// the host.
            ///
            /// If `other` is poisoned, so is this buffer afterwards.
            pub fn copy_from(&mut self, other: &(impl Input<T> + ?Sized)) -> Result<()> {
                let source = other.source();
                if let InputSource::Strided(from) = &source {
                    from.check()?;
                }
                same_length("copy", other.element_count(), self.len())?;
                match source {
                    InputSource::Strided(from) => {
                        // Through a copy, so that covering a poisoned buffer heals it.
                        let from = from.gather_with_poison(from.elements.device())?;
                        self.copy_from(&from)
                    }
                    InputSource::Host(elements) => self.write(&elements),
                    InputSource::Device(from) if from.device() != self.device() => Err(error!(
                        InvalidArgument,
                        "cannot copy from a buffer on {} to one on {}: move it with `to_device`",
                        from.device(),
                        self.device()
                    )),
                    InputSource::Device(from)
                        if flow::queue_copy::<T>(self.view().range, from.range) =>
                    {
                        Ok(())
                    }
                    // SAFETY: `&mut self` gives exclusive use.
                    InputSource::Device(from) => unsafe { self.view().range.copy_from(from.range) },
                }
            }

            /// A view through which some of the elements can be written.
            ///
            /// # Panics
            /// If the range is out of bounds.
            #[track_caller]
            pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T> {
                self.view().narrow(range).exclusive()
            }

            /// Views of the elements before `mid`, and from `mid` on.
            ///
            /// # Panics
            /// If `mid > len`.
            #[track_caller]
            pub fn split_at_mut(&mut self, mid: usize) -> (ViewMut<'_, T>, ViewMut<'_, T>) {
                let _ = units(self.len()).split_at(mid);
                (self.view().narrow(..mid).exclusive(), self.view().narrow(mid..).exclusive())
            }
        }
    };
}

reading_methods!(Buffer, '_);
reading_methods!(View<'a>, 'a);
reading_methods!(ViewMut<'a>, '_);
writing_methods!(Buffer);
writing_methods!(ViewMut<'_>);

pub(crate) fn same_length(verb: &str, from: usize, to: usize) -> Result<()> {
    if from == to {
        return Ok(());
    }
    Err(error!(
        InvalidArgument,
        "cannot {verb} {from} elements into {to}: the lengths must be equal"
    ))
}

fn to_device<T: Storable>(from: View<'_, T>, device: &Device) -> Result<Buffer<T>> {
    if device == from.device() {
        return device.upload_from(&from);
    }
    if let Some(elements) = from.on_host()? {
        return device.upload(elements);
    }
    let mut to = device.to_overwrite(from.len())?;
    match to.view().range.binding()? {
        Binding::Host { start, bytes } => {
            // SAFETY: the buffer is new, so nothing else can touch it.
            let into = unsafe { slice::from_raw_parts_mut(start, bytes) };
            from.range.read(into)?;
        }
        Binding::Device(_) => to.write(&from.to_vec()?)?,
    }
    Ok(to)
}
