//! How a launch becomes calls of compiled code, and what those leave behind becomes errors and
//! prints.

use super::{
    schedule::{Grain, Work},
    scratch::Scratch,
    sums::Partials,
    tally::Copies,
};
use crate::{
    Isa,
    frame::{FaultExit, PRINT_HEADER, param, scratch},
    kernel::Compiled,
    vectorise::Strips,
};
use ambidex_core::{
    Domain, Error, MAX_PRINTS, Prints, Result,
    analysis::Tally,
    backend::{Binding, Launch},
    error,
    ir::Site,
};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use std::ops::Range;

/// What compiled code is told of its launch. A `Run` only borrows this, and boxes its other large
/// parts, since moving them would take a quarter of a small launch's time.
pub type Params = SmallVec<[u64; 64]>;

/// One launch. It exists only inside [`Executable::launch`], whose caller vouches for its
/// addresses.
pub struct Run<'a> {
    compiled: &'a Compiled,
    isa: Isa,
    domain: &'a Domain,
    params: &'a [u64],
    items: Range<usize>,
    copies: Option<Box<Copies<'a>>>,
    partials: Option<Box<Partials<'a>>>,
}

struct GangFault {
    /// The first item of the gang.
    item: usize,
    error: Error,
}

impl<'a> Run<'a> {
    /// `params` is empty.
    #[inline]
    pub fn new(
        compiled: &'a Compiled,
        isa: Isa,
        launch: &Launch<'a>,
        log: Option<&mut [u64]>,
        params: &'a mut Params,
    ) -> Result<Self> {
        let f = &compiled.variant.function;
        let domain = launch.domain;
        let mut items = domain.indices();
        params.extend_from_slice(&[0; param::BUFFERS]);
        params[param::SIZE..][..3].copy_from_slice(&domain.size.map(|size| size as u64));
        params[param::FIRST] = items.start as u64;
        params[param::ARGS] = launch.args.as_ptr() as u64;
        params[param::LOG] = log.map_or(0, |log| log.as_mut_ptr() as u64);
        // Gangs line up with the per-point output of the widest elements, or else with such an
        // input.
        let mut leader = None;
        for (buffer, binding) in f.buffers.iter().zip(launch.buffers) {
            let &Binding::Host { start, bytes } = binding else {
                unreachable!("the CPU has no memory of its own")
            };
            let size = buffer.element_size as usize;
            let len = if buffer.per_point {
                items.len()
            } else {
                bytes / size
            };
            params.extend_from_slice(&[start as u64, len as u64, 0]);
            if buffer.per_point {
                leader = leader.max(Some((buffer.writable, size, start as usize)));
            }
        }
        let plan = &compiled.plan;
        let stretch = if plan.flat {
            items.len()
        } else {
            domain.size[0]
        };
        if f.cooperative {
            // The items are tiles, and a part is a range of whole layers of them.
            let counts = domain.tile_counts();
            let axis = domain.rank - 1;
            params[param::TILES..][..2].copy_from_slice(&[counts[0] as u64, counts[1] as u64]);
            let layer: usize = counts[..axis].iter().product();
            let depth = domain.tile_size()[axis];
            items = domain.part.start / depth * layer..domain.part.end.div_ceil(depth) * layer;
        } else if let Some((_, size, start)) = leader
            && stretch >= plan.min_aligned_points
        {
            // Aligned vectors do not straddle cache lines. Bytes that may be streamed line up a
            // whole gang at a time, since only all its lanes together fill a register.
            let lanes = if plan.streams_bytes && size == 1 {
                plan.lanes as usize
            } else {
                plan.register_lanes as usize
            };
            let vector_bytes = lanes * size.min(4);
            let is_aligned = |lead: &usize| (start + lead * size).is_multiple_of(vector_bytes);
            if let Some(lead) = (0..lanes).find(is_aligned) {
                params[param::PHASE] = (items.start + lead).wrapping_neg() as u64;
                params[param::ALIGNMENT] = lanes as u64 - 1;
            }
        }
        let mut run = Self {
            compiled,
            isa,
            domain,
            params,
            items,
            copies: Copies::new(&compiled.scattered, launch).map(Box::new),
            partials: None,
        };
        if !compiled.sums.is_empty() {
            let partials = Partials::new(compiled, launch, &run.items);
            let partials = partials.map_err(|bytes| run.out_of_memory(bytes))?;
            run.partials = Some(Box::new(partials));
        }
        Ok(run)
    }

    /// Ends a launch that has run: what its threads kept of the tallies goes into the buffers.
    pub fn add_tallies_in<'code>(
        self,
        adder: impl Fn(Tally) -> Result<&'code Compiled>,
    ) -> Result<()> {
        if let Some(partials) = self.partials {
            partials.add_in();
        }
        self.copies.map_or(Ok(()), |copies| copies.add_in(adder))
    }

    #[cold]
    fn out_of_memory(&self, bytes: usize) -> Error {
        let name = &self.compiled.variant.function.name;
        error!(
            OutOfMemory,
            "kernel `{name}` needs {bytes} bytes for each thread, which cannot be allocated"
        )
    }

    fn call(&self, memory: &mut [u8], params: &[u64], items: Range<usize>) -> Result<()> {
        let plan = &self.compiled.plan;
        let result = match plan.strips {
            Some(strips) => self.call_in_strips(strips, memory, params, items),
            None => self
                .call_once(memory, params, items)
                .map_err(|fault| fault.error),
        };
        if plan.streams {
            // Nothing else orders streamed stores, not even the end of the launch.
            self.isa.generator().fence_streams();
        }
        result
    }

    fn call_once(
        &self,
        memory: &mut [u8],
        params: &[u64],
        items: Range<usize>,
    ) -> Result<(), GangFault> {
        let Compiled { code, faults, .. } = self.compiled;
        // SAFETY: the scratch memory has the size and alignment that the code was made for, and the
        // launch's promises cover the addresses in `params`. Calls run disjoint items of the
        // launch.
        let status =
            unsafe { (code.entry)(memory.as_mut_ptr(), params.as_ptr(), items.start, items.end) };
        status.checked_sub(1).map_or(Ok(()), |exit| {
            Err(self.fault(&faults[exit as usize], &memory[code.spill_bytes..]))
        })
    }

    /// Runs a band of rows at a time, and each band a strip of columns at a time.
    fn call_in_strips(
        &self,
        strips: Strips,
        memory: &mut [u8],
        params: &[u64],
        items: Range<usize>,
    ) -> Result<()> {
        let width = self.domain.size[0];
        let band_len = width.saturating_mul(strips.rows);
        for first in items.clone().step_by(band_len) {
            let mut band = first..items.end.min(first.saturating_add(band_len));
            let mut result = Ok(());
            // A single row gains nothing from strips.
            let columns = if band.len() > width {
                strips.columns
            } else {
                width
            };
            for left in (0..width).step_by(columns) {
                // The code moves each edge back to where vectors are aligned, so the last lies past
                // the end.
                let right = if left + columns < width {
                    left + columns
                } else {
                    width + self.compiled.plan.lanes as usize
                };
                memory[self.compiled.code.spill_bytes + scratch::STRIP..][..16]
                    .copy_from_slice(bytemuck::bytes_of(&[left, right]));
                // After a fault, a later strip may still hold an earlier point that faults.
                if !band.is_empty()
                    && let Err(fault) = self.call_once(memory, params, band.clone())
                {
                    band.end = fault.item;
                    result = Err(fault.error);
                }
            }
            result?;
        }
        Ok(())
    }

    /// The point of an `Index`, or of a cell in a tile.
    fn point(&self, item: usize, cell: usize) -> [usize; 3] {
        let place =
            |number: usize, [x, y, _]: [usize; 3]| [number % x, number / x % y, number / x / y];
        if !self.compiled.variant.function.cooperative {
            return place(item + cell, self.domain.size);
        }
        let size = self.domain.tile_size();
        let tile = place(item, self.domain.tile_counts());
        let cell = place(cell, size);
        std::array::from_fn(|axis| tile[axis] * size[axis] + cell[axis])
    }

    #[cold]
    fn fault(&self, exit: &FaultExit, memory: &[u8]) -> GangFault {
        let read = |offset: usize, bytes: usize| {
            let mut word = [0; 8];
            word[..bytes].copy_from_slice(&memory[offset..][..bytes]);
            u64::from_le_bytes(word)
        };
        let lane = read(scratch::LANES, 8).trailing_zeros() as usize;
        let values = exit.values.iter().enumerate().map(|(slot, shape)| {
            let within = if shape.per_lane {
                lane * shape.bytes
            } else {
                0
            };
            read(
                scratch::SLOTS + slot * scratch::SLOT_BYTES + within,
                shape.bytes,
            )
        });
        let values: Vec<u64> = values.collect();
        let item = read(scratch::ITEM, 8) as usize;
        let point = self.point(item, read(scratch::CELL, 8) as usize + lane);
        let site = &self.compiled.variant.function.sites[exit.site];
        GangFault {
            item,
            error: site.fault(self.domain, point, &values),
        }
    }

    pub fn print(&self, log: &[u64]) {
        let f = &self.compiled.variant.function;
        let prints = Prints::default();
        let records = log[1..].chunks(PRINT_HEADER + self.compiled.print_values.unwrap_or(0));
        for record in records.take(log[0] as usize) {
            let [x, y, z] = self.point(record[1] as usize, record[2] as usize);
            let index = (z * self.domain.size[1] + y) * self.domain.size[0] + x;
            prints.push(
                index,
                &f.sites[Site::new(record[0] as usize)],
                &record[PRINT_HEADER..],
            );
        }
        prints.add_dropped(log[0].saturating_sub(MAX_PRINTS as u64));
        prints.flush(&f.name);
    }
}

impl Work for Run<'_> {
    fn items(&self) -> Range<usize> {
        self.items.clone()
    }

    fn grain(&self) -> Grain {
        let plan = &self.compiled.plan;
        if let Some(partials) = &self.partials {
            partials.grain()
        } else if self.compiled.variant.function.cooperative {
            Grain { size: 1, phase: 0 }
        } else if plan.whole_rows {
            Grain {
                size: self.domain.size[0],
                phase: 0,
            }
        } else {
            Grain {
                size: plan.lanes as usize,
                phase: self.params[param::PHASE] as usize,
            }
        }
    }

    fn locality(&self) -> usize {
        let plan = &self.compiled.plan;
        if plan.scatters {
            // Threads that worked side by side would write to the same cache lines.
            return usize::MAX;
        }
        plan.strips
            .map_or(0, |strips| self.domain.size[0].saturating_mul(strips.rows))
    }

    fn equip(&self) -> Result<Scratch> {
        if let Some(copies) = &self.copies {
            copies.equip().map_err(|bytes| self.out_of_memory(bytes))?;
        }
        let bytes = self.compiled.scratch_bytes;
        Scratch::new(bytes).ok_or_else(|| self.out_of_memory(bytes))
    }

    fn run(&self, scratch: &mut Scratch, items: Range<usize>) -> Result<()> {
        if self.copies.is_none() && self.partials.is_none() {
            return self.call(scratch.aligned(), self.params, items);
        }
        let mut params = Params::from_slice(self.params);
        if let Some(copies) = &self.copies {
            copies.lend(&mut params);
        }
        let Some(partials) = &self.partials else {
            return self.call(scratch.aligned(), &params, items);
        };
        partials.blocks(items).try_for_each(|(block, address)| {
            params[param::PARTIALS] = address;
            self.call(scratch.aligned(), &params, block)
        })
    }
}
