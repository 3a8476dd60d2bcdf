//! The memory in which threads update tallies without locks, and its adding in when a launch ends.
//!
//! A small tally is *copied* whole for each thread but the caller's. Any other is *paged*: a thread
//! takes a page from the launch's pool when it first touches that part. The pool's size does not
//! depend on the number of threads. Points that are in order touch few pages each, and never use
//! it up.

use super::{
    schedule::{self, Grain, Pace, Work},
    scratch::Scratch,
};
use crate::{
    frame::{page, param},
    kernel::Compiled,
};
use ambidex_core::{
    Result,
    analysis::Tally,
    backend::{Binding, Launch},
    error,
    ir::Function,
};
use parking_lot::Mutex;
use std::{
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

/// A copy of this many numbers costs less than sharing out a launch does.
const FEW_NUMBERS: usize = 1 << 10;
/// Larger copies pay only with this many points for each of their numbers, on all threads together.
const MIN_POINTS_PER_NUMBER: usize = 4;
/// All threads' copies of a tally take at most this. Pages may take one and a half times the
/// tally's size besides.
const MAX_COPIED_BYTES: usize = 64 << 20;
/// Filling and adding in this many bytes of a page costs much less than one locked byte.
const POOL_BYTES_PER_UPDATED_BYTE: usize = 4;
/// A pool of up to this size is kept for the next launch, which then has no pages to fault in.
const MAX_KEPT_BYTES: usize = 160 << 20;

static KEPT_POOL: Mutex<Vec<u8>> = Mutex::new(Vec::new());

/// Whether whole copies are worth their cost in a launch of this many points.
pub fn is_worth_copying(tally: Tally, buffers: &[Binding<'_>], points: usize) -> bool {
    let threads = rayon::current_num_threads();
    let bytes = buffers[tally.buffer as usize].bytes();
    let len = bytes / tally.number_bytes();
    let is_used_often = len.saturating_mul(threads * MIN_POINTS_PER_NUMBER) <= points;
    threads == 1 || len <= FEW_NUMBERS || (is_used_often && bytes <= MAX_COPIED_BYTES / threads)
}

/// A tally that compiled code scatters into.
#[derive(Clone, Copy)]
pub struct Scattered {
    pub tally: Tally,
    pub is_copied: bool,
    /// About how many bytes of it a point updates.
    pub bytes_per_point: usize,
}

/// A kernel with a point for each number, which adds its second buffer to its first.
pub fn adding_kernel(tally: Tally) -> Result<Function> {
    let [op, ty] =
        [format!("{:?}", tally.op), format!("{:?}", tally.ty)].map(|it| it.to_lowercase());
    let size = tally.number_bytes();
    format!(
        "kernel \"add_in\"
        total = buffer \"total\" {size} per_point writable
        own = buffer \"own\" {size} per_point
        at: i64 = slot
        old: {ty} = load {ty} total[at * {size} + 0]
        amount: {ty} = load {ty} own[at * {size} + 0]
        new: {ty} = {op} old, amount
        store {ty} total[at * {size} + 0], new
        return"
    )
    .parse()
}

/// What the threads of one launch have of its tallies.
pub struct Copies<'a> {
    scattered: &'a [Scattered],
    /// The addresses of each one's buffer.
    buffers: Vec<Range<usize>>,
    /// For each thread of rayon's pool, and then for one outside it: its copy or its page table, of
    /// each tally. An entry of a table is a page's address, or zero.
    threads: Vec<Mutex<Vec<Vec<u64>>>>,
    /// The calling thread, which needs no copy since no other touches the buffer.
    caller: usize,
    pool: Pool,
}

struct Pool {
    /// Pages are in its spare capacity. Compiled code fills each as it takes it.
    memory: Vec<u8>,
    addresses: Range<usize>,
    next: AtomicUsize,
}

impl Pool {
    /// With too little memory it is empty, which costs only time.
    fn new(bytes: usize) -> Self {
        let pages = bytes / page::BYTES;
        let needed = pages
            .saturating_mul(page::STRIDE)
            .saturating_add(page::ALIGN);
        let mut memory = Vec::new();
        let mut addresses = 0..0;
        if pages > 0 {
            memory = std::mem::take(&mut *KEPT_POOL.lock());
            if memory.capacity() < needed {
                memory = Vec::new();
            }
            if memory.try_reserve_exact(needed).is_ok() {
                let start = memory
                    .as_mut_ptr()
                    .expose_provenance()
                    .next_multiple_of(page::ALIGN);
                addresses = start..start + pages * page::STRIDE;
            }
        }
        Self {
            memory,
            next: addresses.start.into(),
            addresses,
        }
    }

    fn is_used(&self) -> bool {
        self.next.load(Relaxed) > self.addresses.start
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if (1..=MAX_KEPT_BYTES).contains(&self.memory.capacity()) {
            *KEPT_POOL.lock() = std::mem::take(&mut self.memory);
        }
    }
}

/// The addresses of one of a launch's buffers.
pub fn addresses(launch: &Launch<'_>, tally: Tally) -> Range<usize> {
    let Binding::Host { start, bytes } = launch.buffers[tally.buffer as usize] else {
        unreachable!("the CPU has no memory of its own")
    };
    let start = start.expose_provenance();
    start..start + bytes
}

impl<'a> Copies<'a> {
    /// Gives nothing if there are no such tallies.
    pub fn new(scattered: &'a [Scattered], launch: &Launch<'_>) -> Option<Self> {
        if scattered.is_empty() {
            return None;
        }
        let buffers: Vec<_> = scattered
            .iter()
            .map(|it| addresses(launch, it.tally))
            .collect();
        let threads = rayon::current_num_threads();
        let points = launch.domain.indices().len();
        let paged = scattered
            .iter()
            .zip(&buffers)
            .filter(|(it, _)| !it.is_copied);
        let pool_bytes = paged.map(|(it, buffer)| {
            let for_all = buffer
                .len()
                .next_multiple_of(page::BYTES)
                .saturating_mul(threads);
            let worthwhile =
                points.saturating_mul(it.bytes_per_point * POOL_BYTES_PER_UPDATED_BYTE);
            (MAX_COPIED_BYTES + buffer.len() / 2 * 3)
                .min(for_all)
                .min(worthwhile)
        });
        Some(Self {
            scattered,
            pool: Pool::new(pool_bytes.fold(0, usize::saturating_add)),
            buffers,
            threads: (0..=threads).map(|_| Mutex::default()).collect(),
            caller: rayon::current_thread_index().unwrap_or(threads),
        })
    }

    fn thread(&self) -> usize {
        rayon::current_thread_index().unwrap_or(self.threads.len() - 1)
    }

    /// Allocates the calling thread's copies and tables, or says how many bytes it cannot.
    pub fn equip(&self) -> Result<(), usize> {
        let thread = self.thread();
        let mut own = self.threads[thread].lock();
        if !own.is_empty() {
            return Ok(());
        }
        let allocate = |(scattered, buffer): (&Scattered, &Range<usize>)| {
            let Tally { op, ty, .. } = scattered.tally;
            let len = match scattered.is_copied {
                true if thread == self.caller => 0,
                true => buffer.len().div_ceil(8),
                false => buffer.len().div_ceil(page::BYTES),
            };
            let mut words = bytemuck::try_zeroed_vec::<u64>(len).map_err(|()| 8 * len)?;
            let identity = op.identity(ty);
            if scattered.is_copied && identity != 0 {
                words.fill(if ty.bits() == 32 {
                    identity << 32 | identity
                } else {
                    identity
                });
            }
            Ok(words)
        };
        *own = self
            .scattered
            .iter()
            .zip(&self.buffers)
            .map(allocate)
            .collect::<Result<_, usize>>()?;
        Ok(())
    }

    /// Points the parameters of a call at the calling thread's memory, which `equip` has allocated.
    pub fn lend(&self, params: &mut [u64]) {
        let thread = self.thread();
        params[param::NEXT_PAGE] = self.pool.next.as_ptr() as u64;
        params[param::PAGES_END] = self.pool.addresses.end as u64;
        for (scattered, words) in self.scattered.iter().zip(&mut *self.threads[thread].lock()) {
            let buffer = scattered.tally.buffer;
            if !scattered.is_copied {
                params[param::page_table(buffer)] = words.as_mut_ptr() as u64;
            } else if thread != self.caller {
                params[param::buffer(buffer)] = words.as_mut_ptr() as u64;
            }
        }
    }

    /// Ends the launch: all copies and pages go into the buffers. `adder` gives the code of
    /// [`adding_kernel`] for a tally.
    pub fn add_in<'code>(self, adder: impl Fn(Tally) -> Result<&'code Compiled>) -> Result<()> {
        let threads: Vec<_> = self.threads.into_iter().map(Mutex::into_inner).collect();
        for (at, (scattered, buffer)) in self.scattered.iter().zip(self.buffers).enumerate() {
            let own = threads.iter().filter_map(|own| own.get(at));
            let sources: Vec<&[u64]> = own
                .filter(|words| !words.is_empty())
                .map(Vec::as_slice)
                .collect();
            if sources.is_empty() || !(scattered.is_copied || self.pool.is_used()) {
                continue;
            }
            let adding = Adding {
                adder: adder(scattered.tally)?,
                scattered,
                buffer,
                sources,
            };
            let page_cost = adding.sources.len() * page::BYTES / 16;
            schedule::run(&adding, &Pace::new(Some(page_cost as f32)))?;
        }
        Ok(())
    }
}

/// The adding in of one tally. An item is a page of its buffer.
struct Adding<'a> {
    adder: &'a Compiled,
    scattered: &'a Scattered,
    buffer: Range<usize>,
    /// Each thread's copy or page table.
    sources: Vec<&'a [u64]>,
}

impl Work for Adding<'_> {
    fn items(&self) -> Range<usize> {
        0..self.buffer.len().div_ceil(page::BYTES)
    }

    fn grain(&self) -> Grain {
        Grain { size: 1, phase: 0 }
    }

    fn locality(&self) -> usize {
        0
    }

    fn equip(&self) -> Result<Scratch> {
        let bytes = self.adder.scratch_bytes;
        Scratch::new(bytes).ok_or_else(|| error!(OutOfMemory, "{bytes} bytes cannot be allocated"))
    }

    fn run(&self, scratch: &mut Scratch, pages: Range<usize>) -> Result<()> {
        let scratch = scratch.aligned().as_mut_ptr();
        let number_bytes = self.scattered.tally.number_bytes();
        let mut params = [0; param::buffer(2)];
        let mut add = |to: usize, from: u64, bytes: usize| {
            let len = bytes / number_bytes;
            params[param::SIZE..][..3].copy_from_slice(&[len as u64, 1, 1]);
            params[param::buffer(0)..][..2].copy_from_slice(&[to as u64, len as u64]);
            params[param::buffer(1)..][..2].copy_from_slice(&[from, len as u64]);
            // SAFETY: the scratch memory is the adder's. `from` is the start of so many numbers in a
            // copy or a page, which no thread writes any more. `to` is that of as many in the
            // buffer, within one page, which no other call has. The adder has no checks to fail.
            unsafe { (self.adder.code.entry)(scratch, params.as_ptr(), 0, len) };
        };
        for number in pages {
            let offset = number * page::BYTES;
            let to = self.buffer.start + offset;
            let bytes = page::BYTES.min(self.buffer.end - to);
            for &source in &self.sources {
                if self.scattered.is_copied {
                    add(to, source.as_ptr() as u64 + offset as u64, bytes);
                    continue;
                }
                if source[number] != 0 {
                    add(to, source[number], bytes);
                }
                if number > 0 && source[number - 1] != 0 {
                    let margin = source[number - 1] + page::BYTES as u64;
                    add(to, margin, bytes.min(page::MARGIN));
                }
            }
        }
        Ok(())
    }
}
