//! Transfers on a range of a buffer's bytes.

use super::{
    host,
    storage::{Memory, Outcomes, Storage},
};
use crate::{Device, Result};
use ambidex_core::{
    backend::{Binding, DeviceMemory, Outcome, Region},
    contain, ledger,
};
use bytemuck::Pod;
use std::{slice, sync::Arc};
use tracing::span::EnteredSpan;

/// Bytes of a buffer. Methods that change them are `unsafe`: the caller needs exclusive use of
/// those bytes.
#[derive(Clone, Copy)]
pub struct ByteRange<'a> {
    pub(crate) storage: &'a Arc<Storage>,
    pub(crate) offset: usize,
    pub(crate) bytes: usize,
}

impl<'a> ByteRange<'a> {
    pub(crate) fn whole(storage: &'a Arc<Storage>) -> Self {
        Self {
            storage,
            offset: 0,
            bytes: storage.layout.size(),
        }
    }

    pub(crate) fn device(self) -> &'a Device {
        &self.storage.device
    }

    pub(crate) fn is_whole(self) -> bool {
        self.bytes == self.storage.layout.size()
    }

    /// Puts back the zeros of a buffer that was allocated for a launch, which was then refused.
    ///
    /// # Safety
    /// The caller has exclusive use of the range.
    pub(crate) unsafe fn clear(self) -> Result<()> {
        match self.binding()? {
            // SAFETY: the range is within the allocation, and the caller has exclusive use of it.
            Binding::Host { start, bytes } => unsafe { start.write_bytes(0, bytes) },
            Binding::Device(region) => contain(|| self.device_memory().fill(region, &[0]))?,
        }
        Ok(())
    }

    /// Where the bytes are. It neither runs queued launches nor checks for poison.
    #[inline]
    pub(crate) fn binding(self) -> Result<Binding<'a>> {
        let Self { offset, bytes, .. } = self;
        Ok(match self.storage.memory()? {
            Memory::Host(memory) => Binding::Host {
                start: memory.start.wrapping_add(offset),
                bytes,
            },
            Memory::Device(allocation) => Binding::Device(Region {
                allocation: &**allocation,
                offset,
                bytes,
            }),
        })
    }

    /// Where the bytes are, after the queued launches that this use has to follow, and unless they
    /// are poisoned.
    pub(crate) fn acquire(self, writing: bool) -> Result<Binding<'a>> {
        self.storage.flush_backlogs(writing, None);
        self.report_poison(&mut Outcomes::new())?;
        self.binding()
    }

    /// As `Storage::health`, for an error that goes to the caller, who then does not hear of it
    /// again from `sync`.
    pub(crate) fn report_poison(self, unsettled: &mut Outcomes) -> Result<()> {
        self.storage
            .health(unsettled)
            .inspect_err(ledger::tell_caller)
    }

    pub(crate) fn read(self, into: &mut [u8]) -> Result<()> {
        self.storage.flush_backlogs(false, None);
        let mut unsettled = Outcomes::new();
        self.report_poison(&mut unsettled)?;
        self.copy_out(into, &unsettled)?;
        // The wait may have shown that a launch failed.
        self.report_poison(&mut Outcomes::new())
    }

    pub(crate) fn read_despite_poison(self, into: &mut [u8]) -> Result<()> {
        self.storage.flush_backlogs(false, None);
        self.copy_out(into, &[])?;
        if self.storage.is_uncleared() {
            into.fill(0);
        }
        Ok(())
    }

    /// Leaves `into` as it is if one of `after` fails.
    fn copy_out(self, into: &mut [u8], after: &[Outcome]) -> Result<()> {
        let _span = self.trace("read");
        match self.binding()? {
            _ if self.bytes == 0 => {}
            Binding::Host { start, bytes } => {
                // SAFETY: the range is within the allocation, and its borrow keeps writers away.
                host::copy(unsafe { slice::from_raw_parts(start, bytes) }, into)
            }
            Binding::Device(region) => {
                contain(|| self.device_memory().read(region, into, after))
                    .inspect_err(ledger::tell_caller)?;
            }
        }
        Ok(())
    }

    pub(crate) unsafe fn write(self, from: &[u8]) -> Result<()> {
        self.storage.flush_backlogs(true, None);
        // SAFETY: the caller's promise.
        unsafe { self.write_now(from) }
    }

    /// This and the other `_now` methods run no queued launches first.
    unsafe fn write_now(self, from: &[u8]) -> Result<()> {
        self.overwrite("write", |to| match to {
            Binding::Host { start, bytes } => {
                // SAFETY: the range is within the allocation, and the caller has exclusive use of
                // it.
                host::copy(from, unsafe { slice::from_raw_parts_mut(start, bytes) });
                Ok(())
            }
            Binding::Device(region) => self.device_memory().write(region, from),
        })
    }

    pub(crate) unsafe fn fill<T: Pod + Send + Sync>(self, value: T) -> Result<()> {
        self.storage.flush_backlogs(true, None);
        // SAFETY: the caller's promise.
        unsafe { self.fill_now(value) }
    }

    pub(crate) unsafe fn fill_now<T: Pod + Send + Sync>(self, value: T) -> Result<()> {
        self.overwrite("fill", |to| match to {
            Binding::Host { start, bytes } => {
                // SAFETY: as in `write`.
                host::fill(
                    bytemuck::cast_slice_mut(unsafe { slice::from_raw_parts_mut(start, bytes) }),
                    value,
                );
                Ok(())
            }
            Binding::Device(region) => self
                .device_memory()
                .fill(region, bytemuck::bytes_of(&value)),
        })
    }

    /// `from` is on the same device. Its poison comes along, now or once it is known.
    pub(crate) unsafe fn copy_from(self, from: ByteRange<'_>) -> Result<()> {
        from.storage.flush_backlogs(false, None);
        self.storage.flush_backlogs(true, None);
        // SAFETY: the caller's promise.
        unsafe { self.copy_now(from) }.inspect_err(ledger::tell_caller)
    }

    pub(crate) unsafe fn copy_now(self, from: ByteRange<'_>) -> Result<()> {
        let mut unsettled = Outcomes::new();
        from.storage
            .health(&mut unsettled)
            .inspect_err(|error| self.storage.poison(error))?;
        match from.binding()? {
            // SAFETY: `from` is borrowed, so nothing writes it, and it cannot overlap what the
            // caller has exclusively.
            Binding::Host { start, bytes } => unsafe {
                self.write_now(slice::from_raw_parts(start, bytes))?
            },
            Binding::Device(from) => self.overwrite("copy", |to| match to {
                Binding::Device(to) => self.device_memory().copy(from, to),
                Binding::Host { .. } => unreachable!("both ranges are on one device"),
            })?,
        }
        if !unsettled.is_empty() {
            self.storage.depend_on(&unsettled, &[]);
        }
        Ok(())
    }

    fn overwrite(
        self,
        operation: &'static str,
        write: impl FnOnce(Binding<'a>) -> Result<()>,
    ) -> Result<()> {
        let _span = self.trace(operation);
        if self.bytes > 0 {
            if self.is_whole() {
                self.storage.allocate_to_overwrite(&[])?;
            }
            let to = self.binding()?;
            contain(|| write(to)).inspect_err(|error| self.storage.poison(error))?;
        }
        if self.is_whole() {
            self.storage.heal();
        }
        Ok(())
    }

    fn device_memory(self) -> &'a dyn DeviceMemory {
        self.device()
            .memory()
            .expect("a device that allocates has memory")
    }

    fn trace(self, operation: &'static str) -> EnteredSpan {
        tracing::debug_span!(
            "transfer",
            operation,
            device = self.device().name(),
            bytes = self.bytes
        )
        .entered()
    }
}
