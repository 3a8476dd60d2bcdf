//! Runs a kernel that has totals of 8- or 16-bit numbers: on wider buffers, and then adds those in.

use crate::Result;
use ambidex_core::{
    Domain,
    backend::{Allocation, Backend, Binding, Executable, Launch, Listing, Outcome, Region},
    error,
    ir::{Function, Narrow},
    passes,
};
use ambidex_portable::__private::expand_math;
use std::sync::Arc;

/// Loads a kernel as lowering or fusion made it.
pub(crate) fn load(backend: &Arc<dyn Backend>, function: Function) -> Result<Arc<dyn Executable>> {
    let load = |function| backend.load(expand_math(function, backend.dialect())?);
    let totals = passes::narrow_totals(&function);
    if totals.is_empty() {
        return load(function);
    }
    let name = function.name.clone();
    let with_finisher = |(buffer, narrow)| {
        let finisher = load(passes::narrowing_kernel(narrow, &name))?;
        Ok(NarrowTotal {
            buffer,
            narrow,
            finisher,
        })
    };
    Ok(Arc::new(Widened {
        backend: backend.clone(),
        totals: totals
            .into_iter()
            .map(with_finisher)
            .collect::<Result<_>>()?,
        kernel: load(passes::widen_totals(function)?)?,
        name,
    }))
}

struct Widened {
    name: Arc<str>,
    backend: Arc<dyn Backend>,
    kernel: Arc<dyn Executable>,
    totals: Vec<NarrowTotal>,
}

struct NarrowTotal {
    buffer: usize,
    narrow: Narrow,
    /// Adds the wide numbers to the narrow ones.
    finisher: Arc<dyn Executable>,
}

/// Zeroed 32-bit numbers, in the memory that a back end runs on.
enum Sums {
    Host(Vec<u32>),
    Device(Box<Allocation>, usize),
}

impl Sums {
    fn binding(&mut self) -> Binding<'_> {
        match self {
            Sums::Host(words) => Binding::Host {
                start: words.as_mut_ptr().cast(),
                bytes: 4 * words.len(),
            },
            Sums::Device(allocation, bytes) => Binding::Device(Region {
                allocation: &**allocation,
                offset: 0,
                bytes: *bytes,
            }),
        }
    }
}

impl Widened {
    fn sums_for(&self, total: &NarrowTotal, launch: &Launch<'_>) -> Result<Sums> {
        let growth = total.narrow.growth() as usize;
        let bytes = launch.buffers[total.buffer].bytes().saturating_mul(growth);
        if let Some(memory) = self.backend.memory() {
            return Ok(Sums::Device(memory.allocate(bytes)?, bytes));
        }
        let words = bytemuck::try_zeroed_vec(bytes / 4).map_err(|()| {
            let name = &self.name;
            error!(
                OutOfMemory,
                "kernel `{name}` needs {bytes} bytes for a total's sums"
            )
        })?;
        Ok(Sums::Host(words))
    }
}

impl Executable for Widened {
    fn prepare(&self) -> Result<()> {
        self.kernel.prepare()?;
        self.totals.iter().try_for_each(|it| it.finisher.prepare())
    }

    fn can_fault(&self) -> bool {
        self.kernel.can_fault()
    }

    fn has_float_sums(&self) -> bool {
        self.kernel.has_float_sums()
    }

    unsafe fn launch(&self, launch: Launch<'_>) -> Result<Option<Outcome>> {
        let sums = self
            .totals
            .iter()
            .map(|total| self.sums_for(total, &launch));
        let mut sums = sums.collect::<Result<Vec<_>>>()?;
        let mut buffers = launch.buffers.to_vec();
        for (total, sums) in self.totals.iter().zip(&mut sums) {
            buffers[total.buffer] = sums.binding();
        }
        // SAFETY: the caller vouches for the rest. Each new binding is aligned, has as many
        // elements as the one that it replaces, and is this launch's alone.
        let mut outcome = unsafe {
            self.kernel.launch(Launch {
                buffers: &buffers,
                ..launch
            })
        }?;

        for total in &self.totals {
            let sums = buffers[total.buffer];
            let len = sums.bytes() / 4;
            if len == 0 {
                continue;
            }
            let finish = Launch {
                domain: &Domain {
                    size: [len, 1, 1],
                    rank: 1,
                    tile: None,
                    part: 0..len,
                },
                args: &[],
                buffers: &[sums, launch.buffers[total.buffer]],
                // So its outcome is the kernel's too.
                after: outcome.as_slice(),
            };
            // SAFETY: both bindings have one number for each point, and are valid as above.
            outcome = unsafe { total.finisher.launch(finish) }
                .map_err(|error| error.after_starting(format_args!("kernel `{}`", self.name)))?;
        }
        Ok(outcome)
    }

    fn listing(&self) -> Result<Listing> {
        self.kernel.listing()
    }
}
