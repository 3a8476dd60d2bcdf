//! Handing a checked launch to the back end, and following the poison that it takes and gives.

use crate::{
    Device, DeviceKind, Error, Result, Storable,
    memory::{ByteRange, Outcomes, Storage},
    narrow_totals,
};
use ambidex_core::{
    Domain,
    backend::{Allocation, Binding, DeviceMemory, Executable, Launch, Outcome, Region},
    contain, error, fusion,
    ir::{BufferParam, Function},
    ledger,
};
use smallvec::SmallVec;
use std::{ptr, slice, sync::Arc};

/// A kernel on one device.
pub(crate) struct Loaded {
    pub name: Arc<str>,
    pub buffers: Vec<BufferParam>,
    pub args_size: usize,
    pub cooperative: bool,
    pub executable: Arc<dyn Executable>,
    /// For each buffer, whether a launch that succeeds sets all of it and reads none.
    pub overwrites: Vec<bool>,
    /// The IR as lowering made it, if flows may fuse the kernel.
    pub fusible: Option<Function>,
}

impl Loaded {
    pub fn new(device: &Device, function: Function) -> Result<Arc<Self>> {
        // The checker keeps launches apart, so that its reports are about the user's own kernels.
        let is_fusible = fusion::can_fuse(&function) && device.kind() != DeviceKind::Check;
        let fusible = is_fusible.then(|| function.clone());
        let alone = Self::alone(device, function)?;
        Ok(Arc::new(Self { fusible, ..alone }))
    }

    /// A kernel that flows never fuse.
    pub fn alone(device: &Device, function: Function) -> Result<Self> {
        let backend = &device.shared.backend;
        let name = function.name.clone();
        let buffers = function.buffers.clone();
        let args_size = function.args_size as usize;
        let cooperative = function.cooperative;
        let executable = contain(|| match backend.kind() {
            // It loads the kernel on each member, which gets its own maths then.
            DeviceKind::Split => backend.load(function),
            _ => narrow_totals::load(backend, function),
        })?;
        Ok(Self {
            overwrites: (0..buffers.len())
                .map(|it| executable.overwrites(it))
                .collect(),
            name,
            buffers,
            args_size,
            cooperative,
            executable,
            fusible: None,
        })
    }

    /// Gives `ask` a launch whose bindings have a size and no memory.
    pub fn with_sizes<R>(
        &self,
        domain: &Domain,
        args: &[u8],
        buffers: &[Argument<'_>],
        ask: impl FnOnce(Launch<'_>) -> R,
    ) -> R {
        let sized = |argument: &Argument<'_>| Binding::Host {
            start: ptr::null_mut(),
            bytes: argument.bytes(),
        };
        let own = buffers[..self.buffers.len()].iter();
        ask(Launch {
            domain,
            args,
            buffers: &own.map(sized).collect::<SmallVec<[_; 8]>>(),
            after: &[],
        })
    }

    pub fn may_fault(&self, domain: &Domain, args: &[u8], buffers: &[Argument<'_>]) -> bool {
        self.executable.can_fault()
            && self.with_sizes(domain, args, buffers, |it| self.executable.may_fault(it))
    }

    #[cold]
    pub fn refusal(&self, reason: std::fmt::Arguments<'_>) -> Error {
        error!(
            InvalidArgument,
            "cannot launch kernel `{}`: {reason}", self.name
        )
    }
}

/// What the caller passes for one buffer parameter.
#[derive(Clone, Copy)]
pub(crate) struct Argument<'a> {
    pub location: Location<'a>,
    pub writable: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Location<'a> {
    Host { start: *mut u8, bytes: usize },
    Buffer(ByteRange<'a>),
}

impl Location<'_> {
    #[inline]
    pub fn host<T: Storable>(elements: &[T]) -> Self {
        Location::Host {
            start: elements.as_ptr().cast_mut().cast(),
            bytes: size_of_val(elements),
        }
    }
}

impl<'a> Argument<'a> {
    pub fn bytes(&self) -> usize {
        match self.location {
            Location::Host { bytes, .. } | Location::Buffer(ByteRange { bytes, .. }) => bytes,
        }
    }

    pub fn storage(&self) -> Option<&'a Arc<Storage>> {
        match self.location {
            Location::Host { .. } => None,
            Location::Buffer(range) => Some(range.storage),
        }
    }
}

impl Device {
    /// Hands a checked launch to the back end, and tracks the poison that it takes and gives.
    /// Buffers beyond the kernel's own are only tracked.
    ///
    /// It gives an outcome if the launch may yet fail, which somebody has to follow. A launch that
    /// writes host memory, or writes nothing, is waited for, and so gives none.
    ///
    /// # Safety
    /// As for `launch`, which has accepted the arguments. The domain is not empty.
    pub(crate) unsafe fn dispatch(
        &self,
        kernel: &Loaded,
        domain: &Domain,
        args: &[u8],
        buffers: &[Argument<'_>],
    ) -> Result<Option<Outcome>> {
        let _span = tracing::trace_span!(
            "launch",
            kernel = &*kernel.name,
            device = self.name(),
            points = domain.points()
        )
        .entered();
        let mut after = Outcomes::new();
        for storage in buffers
            .iter()
            .filter_map(Argument::storage)
            .filter(|storage| !storage.is_quiet())
        {
            storage
                .health(&mut after)
                .inspect_err(|error| poison_outputs(buffers, error))?;
        }
        let mut uncleared = SmallVec::new();
        // SAFETY: the caller's promise.
        let launched = contain(|| unsafe {
            self.bind_and_launch(kernel, domain, args, buffers, &after, &mut uncleared)
        });
        if is_refusal(&launched) {
            for range in uncleared {
                // SAFETY: it is one of the writable arguments.
                unsafe { range.clear() }.unwrap_or_else(|error| range.storage.poison(&error));
            }
        }
        let Some(outcome) = launched.map_err(|error| failure(buffers, &error))? else {
            return Ok(None);
        };
        outputs(buffers).for_each(|storage| storage.depend_on(slice::from_ref(&outcome), &after));
        let written = || buffers.iter().filter(|argument| argument.writable);
        if written().next().is_some() && written().all(|argument| argument.storage().is_some()) {
            return Ok(Some(outcome));
        }
        if outcome.result.get().is_none() {
            self.wait()?;
        }
        outcome
            .result
            .get()
            .expect("a wait settles each launch")
            .clone()
            .map(|()| None)
    }

    /// `uncleared` gets the buffers of zeros that are given memory which may hold anything.
    ///
    /// # Safety
    /// As for `dispatch`.
    #[inline]
    unsafe fn bind_and_launch<'a>(
        &self,
        kernel: &Loaded,
        domain: &Domain,
        args: &[u8],
        buffers: &[Argument<'a>],
        after: &[Outcome],
        uncleared: &mut SmallVec<[ByteRange<'a>; 2]>,
    ) -> Result<Option<Outcome>> {
        let mut bindings = SmallVec::<[Binding<'_>; 8]>::new();
        let mut takes_host_memory = false;
        // A launch that stopped halfway would leave some earlier buffer's contents on show.
        let may_fault = || kernel.may_fault(domain, args, buffers);
        for (number, argument) in buffers[..kernel.buffers.len()].iter().enumerate() {
            bindings.push(match argument.location {
                Location::Host { start, bytes } => {
                    takes_host_memory = true;
                    Binding::Host { start, bytes }
                }
                Location::Buffer(range) => {
                    if !range.storage.is_allocated()
                        && range.is_whole()
                        && kernel.overwrites[number]
                        && !may_fault()
                    {
                        range.storage.allocate_to_overwrite(after)?;
                        uncleared.push(range);
                    }
                    range.binding()?
                }
            });
        }
        let launch = Launch {
            domain,
            args,
            buffers: &bindings,
            after,
        };
        let needs_copies = takes_host_memory && !self.shared.on_host;
        match needs_copies.then(|| self.memory()).flatten() {
            // SAFETY: the caller's promise.
            Some(memory) => unsafe { self.launch_on_copies(memory, kernel, launch) },
            // SAFETY: the caller's promise.
            None => unsafe { kernel.executable.launch(launch) },
        }
    }

    /// Copies host memory to the device, launches, and copies back what the kernel may have
    /// written.
    ///
    /// # Safety
    /// As for `Executable::launch`.
    #[inline(never)]
    unsafe fn launch_on_copies(
        &self,
        memory: &dyn DeviceMemory,
        kernel: &Loaded,
        launch: Launch<'_>,
    ) -> Result<Option<Outcome>> {
        let transfer = |operation, bytes| {
            tracing::debug_span!("transfer", operation, device = self.name(), bytes)
        };
        let mut copies = Vec::<Option<Box<Allocation>>>::new();
        for binding in launch.buffers {
            copies.push(match *binding {
                Binding::Host { bytes, .. } => Some(memory.allocate(bytes.max(4))?),
                Binding::Device(_) => None,
            });
        }
        let mut bindings = launch.buffers.to_vec();
        let mut results = Vec::new();
        for ((binding, copy), param) in bindings.iter_mut().zip(&copies).zip(&kernel.buffers) {
            let (Binding::Host { start, bytes }, Some(allocation)) = (*binding, copy.as_deref())
            else {
                continue;
            };
            let region = Region {
                allocation,
                offset: 0,
                bytes,
            };
            *binding = Binding::Device(region);
            if bytes > 0 {
                // SAFETY: the host memory is valid, and nothing writes it.
                let elements = unsafe { slice::from_raw_parts(start, bytes) };
                transfer("write", bytes).in_scope(|| memory.write(region, elements))?;
                results.extend(param.writable.then_some((region, start)));
            }
        }

        // SAFETY: only the place of the host bindings has changed.
        let outcome = unsafe {
            kernel.executable.launch(Launch {
                buffers: &bindings,
                ..launch
            })?
        };
        for (region, start) in results {
            // SAFETY: the host memory is valid, and this launch has exclusive use of it.
            let elements = unsafe { slice::from_raw_parts_mut(start, region.bytes) };
            transfer("read", region.bytes)
                .in_scope(|| memory.read(region, elements, launch.after))
                .map_err(|cause| cause.after_starting(format_args!("kernel `{}`", kernel.name)))?;
        }
        Ok(outcome)
    }
}

/// Whether work was turned down before any of it ran, so that it can be tried another way.
pub(crate) fn is_refusal<T>(result: &Result<T>) -> bool {
    result.as_ref().is_err_and(Error::is_refusal)
}

pub(crate) fn outputs<'a>(buffers: &[Argument<'a>]) -> impl Iterator<Item = &'a Arc<Storage>> {
    buffers
        .iter()
        .filter(|argument| argument.writable)
        .filter_map(Argument::storage)
}

/// The error of a launch that the back end failed, which has poisoned its outputs unless nothing
/// ran.
#[cold]
fn failure(buffers: &[Argument<'_>], error: &Error) -> Error {
    let error = ledger::afresh(error);
    if !error.is_refusal() {
        poison_outputs(buffers, &error);
    }
    error
}

#[cold]
fn poison_outputs(buffers: &[Argument<'_>], error: &Error) {
    outputs(buffers).for_each(|storage| storage.poison(error));
}
