//! How a launch becomes calls of compiled code, and what those leave behind becomes errors and
//! prints.

use crate::{
    Target,
    frame::{FaultExit, PRINT_HEADER, param, scratch},
    kernel::Compiled,
    schedule::Work,
    scratch::Scratch,
    tally,
};
use ambidex_core::{
    Domain, Error, MAX_PRINTS, Prints, Result,
    analysis::Tally,
    backend::{Binding, Launch},
    error,
    ir::Site,
};
use cranelift_entity::EntityRef;
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::ops::Range;

/// Aligning costs a masked turn, which pays in a stretch of this many points.
const MIN_ALIGNED_POINTS: usize = 512;
/// How many turns wide a strip is.
const STRIP_TURNS: usize = 2;
const WARP_STRIP_TURNS: usize = 16;
/// A strip of this many rows uses all of each cache line that it crosses.
const STRIP_ROWS: usize = 32;

/// One launch. It exists only inside [`Executable::launch`], whose caller vouches for its
/// addresses.
pub struct Run<'a> {
    compiled: &'a Compiled,
    domain: &'a Domain,
    params: SmallVec<[u64; 32]>,
    items: Range<usize>,
    /// If there are tallies: for each thread of the pool, and then for one outside it, its copy of
    /// each.
    copies: Vec<Mutex<Vec<Vec<u64>>>>,
}

impl<'a> Run<'a> {
    pub fn new(
        compiled: &'a Compiled,
        target: Target,
        launch: &Launch<'a>,
        log: Option<&mut [u64]>,
    ) -> Self {
        let (f, domain) = (&compiled.variant.function, launch.domain);
        let mut items = domain.indices();
        let mut params = SmallVec::from_slice(&[0; param::BUFFERS]);
        params[param::SIZE..][..3].copy_from_slice(&domain.size.map(|size| size as u64));
        params[param::FIRST] = items.start as u64;
        params[param::ARGS] = launch.args.as_ptr() as u64;
        params[param::LOG] = log.map_or(0, |log| log.as_mut_ptr() as u64);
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
            params.extend([start as u64, len as u64]);
            if buffer.per_point {
                leader = leader.max(Some((buffer.writable, size, start as usize)));
            }
        }
        if f.cooperative {
            let (counts, axis) = (domain.tile_counts(), domain.rank - 1);
            params[param::TILES..][..2].copy_from_slice(&[counts[0] as u64, counts[1] as u64]);
            let (layer, depth) = (
                counts[..axis].iter().product::<usize>(),
                domain.tile_size()[axis],
            );
            items = domain.part.start / depth * layer..domain.part.end.div_ceil(depth) * layer;
        } else if let Some((_, size, start)) = leader
            && (if compiled.plan.flat {
                items.len()
            } else {
                domain.size[0]
            }) >= MIN_ALIGNED_POINTS
        {
            // Turns line up with the widest output, or else input, so that vectors do not straddle
            // cache lines. Bytes that may be streamed line up four registers at a time, which
            // together fill one.
            let is_packed = compiled.plan.streams_bytes && size == 1;
            let lanes = if is_packed {
                compiled.plan.lanes
            } else {
                target.lanes()
            } as usize;
            let vector_bytes = lanes * size.min(4);
            if let Some(lead) =
                (0..lanes).find(|lead| (start + lead * size).is_multiple_of(vector_bytes))
            {
                params[param::PHASE] = (items.start + lead).wrapping_neg() as u64;
                params[param::ALIGNMENT] = lanes as u64 - 1;
            }
        }
        let threads = if compiled.tallies.is_empty() {
            0
        } else {
            rayon::current_num_threads() + 1
        };
        Self {
            compiled,
            domain,
            params,
            items,
            copies: (0..threads).map(|_| Mutex::default()).collect(),
        }
    }

    /// The address and the size of a tally's buffer.
    fn buffer(&self, tally: Tally) -> (*mut u8, usize) {
        let at = param::buffer(tally.buffer);
        (
            self.params[at] as *mut u8,
            self.params[at + 1] as usize * tally.element_bytes(),
        )
    }

    /// Ends the launch: each thread's copies go into the buffers.
    pub fn combine_tallies(&self) {
        for copies in &self.copies {
            for (&tally, copy) in self.compiled.tallies.iter().zip(&*copies.lock()) {
                let (start, bytes) = self.buffer(tally);
                // SAFETY: the launch has its writable buffers to itself, and the code never touches
                // this one.
                tally::combine(
                    tally,
                    unsafe { std::slice::from_raw_parts_mut(start, bytes) },
                    copy,
                );
            }
        }
    }

    /// The calling thread's copy of each tally, if there are any.
    fn own_copies(&self) -> Option<&Mutex<Vec<Vec<u64>>>> {
        let outside = self.copies.last()?;
        Some(rayon::current_thread_index().map_or(outside, |thread| &self.copies[thread]))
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
            true => self.call_in_strips(memory, params, items),
            false => self
                .call_once(memory, params, items)
                .map_err(|(_, error)| error),
        };
        #[cfg(target_arch = "x86_64")]
        if plan.streams {
            // SAFETY: every x86-64 processor has SSE. Streamed stores are ordered by nothing else.
            unsafe { std::arch::x86_64::_mm_sfence() };
        }
        result
    }

    /// A fault comes with the first item of its turn.
    fn call_once(
        &self,
        memory: &mut [u8],
        params: &[u64],
        items: Range<usize>,
    ) -> Result<(), (usize, Error)> {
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
    fn call_in_strips(&self, memory: &mut [u8], params: &[u64], items: Range<usize>) -> Result<()> {
        let (width, lanes) = (self.domain.size[0], self.compiled.plan.lanes as usize);
        let turns = if self.compiled.plan.warps {
            WARP_STRIP_TURNS
        } else {
            STRIP_TURNS
        };
        let band_len = width.saturating_mul(STRIP_ROWS);
        items.clone().step_by(band_len).try_for_each(|first| {
            let (mut band, mut result) =
                (first..items.end.min(first.saturating_add(band_len)), Ok(()));
            let strip = if band.len() > width {
                turns * lanes
            } else {
                width
            };
            for left in (0..width).step_by(strip) {
                // The code moves each edge back to where vectors are aligned, so the last lies past
                // the end.
                let edges = [
                    left,
                    if left + strip < width {
                        left + strip
                    } else {
                        width + lanes
                    },
                ];
                memory[self.compiled.code.spill_bytes + scratch::STRIP..][..16]
                    .copy_from_slice(bytemuck::bytes_of(&edges));
                // After a fault, a later strip may still hold an earlier point that faults.
                if !band.is_empty()
                    && let Err((item, error)) = self.call_once(memory, params, band.clone())
                {
                    (band.end, result) = (item, Err(error));
                }
            }
            result
        })
    }

    /// The point of an `Index`, or of a cell in a tile.
    fn point(&self, item: usize, cell: usize) -> [usize; 3] {
        let place =
            |number: usize, [x, y, _]: [usize; 3]| [number % x, number / x % y, number / x / y];
        if !self.compiled.variant.function.cooperative {
            return place(item + cell, self.domain.size);
        }
        let size = self.domain.tile_size();
        let (tile, cell) = (place(item, self.domain.tile_counts()), place(cell, size));
        std::array::from_fn(|axis| tile[axis] * size[axis] + cell[axis])
    }

    #[cold]
    fn fault(&self, exit: &FaultExit, memory: &[u8]) -> (usize, Error) {
        let read = |offset: usize, bytes: usize| {
            let mut word = [0; 8];
            word[..bytes].copy_from_slice(&memory[offset..][..bytes]);
            u64::from_le_bytes(word)
        };
        let lane = read(scratch::LANES, 8).trailing_zeros() as usize;
        let values = exit.values.iter().enumerate().map(|(slot, shape)| {
            read(
                scratch::SLOTS
                    + slot * scratch::SLOT_BYTES
                    + usize::from(shape.per_lane) * lane * shape.bytes,
                shape.bytes,
            )
        });
        let item = read(scratch::ITEM, 8) as usize;
        let point = self.point(item, read(scratch::CELL, 8) as usize + lane);
        (
            item,
            self.compiled.variant.function.sites[exit.site].fault(
                self.domain,
                point,
                &values.collect::<Vec<_>>(),
            ),
        )
    }

    pub fn print(&self, log: &[u64]) {
        let (f, prints) = (&self.compiled.variant.function, Prints::default());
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

    fn grain(&self) -> (usize, usize) {
        if self.compiled.variant.function.cooperative {
            return (1, 0);
        }
        if self.compiled.plan.whole_rows {
            return (self.domain.size[0], 0);
        }
        (
            self.compiled.plan.lanes as usize,
            self.params[param::PHASE] as usize,
        )
    }

    fn locality(&self) -> usize {
        match &self.compiled.plan {
            plan if plan.scatters => usize::MAX,
            plan if plan.strips => self.domain.size[0].saturating_mul(STRIP_ROWS),
            _ => 0,
        }
    }

    fn equip(&self) -> Result<Scratch> {
        if let Some(mut copies) = self
            .own_copies()
            .map(Mutex::lock)
            .filter(|copies| copies.is_empty())
        {
            let empty_copy = |&tally| {
                let (_, bytes) = self.buffer(tally);
                tally::empty_copy(tally, bytes).ok_or_else(|| self.out_of_memory(bytes))
            };
            *copies = self
                .compiled
                .tallies
                .iter()
                .map(empty_copy)
                .collect::<Result<_>>()?;
        }
        let bytes = self.compiled.scratch_bytes;
        Scratch::new(bytes).ok_or_else(|| self.out_of_memory(bytes))
    }

    fn run(&self, scratch: &mut Scratch, items: Range<usize>) -> Result<()> {
        let Some(mut copies) = self.own_copies().map(Mutex::lock) else {
            return self.call(scratch.aligned(), &self.params, items);
        };
        let mut params = self.params.clone();
        for (tally, copy) in self.compiled.tallies.iter().zip(&mut *copies) {
            params[param::buffer(tally.buffer)] = copy.as_mut_ptr() as u64;
        }
        self.call(scratch.aligned(), &params, items)
    }
}
