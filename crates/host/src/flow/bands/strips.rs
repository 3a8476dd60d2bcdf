//! Running a chain: each thread takes a strip, with its stretches in one block of memory.

use super::{
    chain::{Chain, Work},
    timetable::{self, Round, Use, share},
};
use crate::{
    Device, Result,
    memory::{ByteRange, host::HostMemory},
};
use ambidex_core::backend::{Bands, Binding};
use smallvec::SmallVec;
use std::{ops::Range, ptr, slice, sync::OnceLock};

/// A stretch keeps each byte at the same place in a cache line, so that vectors stay aligned.
const LINE: usize = 64;

/// How a chain is cut up.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub strips: usize,
    pub rounds: usize,
}

/// All that one strip will do.
pub(super) struct Strip {
    needs: Vec<Range<usize>>,
    rounds: Vec<Round>,
    /// The bytes of memory for each stretch.
    pub capacities: Vec<usize>,
    /// What it loads from other strips' shares, which those may have overwritten by then.
    edges: Vec<Edge>,
}

struct Edge {
    stretch: usize,
    start: usize,
    bytes: Vec<u8>,
}

impl Strip {
    pub fn plan(chain: &Chain<'_>, cut: Cut, number: usize) -> Self {
        let stretches = chain.stretches.len();
        let needs = timetable::needs(&chain.stages, stretches, number, cut.strips);
        let rounds = timetable::rounds(&chain.stages, stretches, &needs, cut.rounds);
        let capacity = |stretch: usize| {
            let held = || rounds.iter().map(|round| &round.held[stretch]);
            let most = held().map(Range::len).max().unwrap_or(0);
            // Room for as much again as sliding has to move, so that it seldom has to.
            let pairs = held().zip(held().skip(1));
            let kept = pairs
                .map(|(old, new)| old.end.saturating_sub(new.start))
                .max();
            (most + kept.unwrap_or(0) + LINE).next_multiple_of(LINE)
        };
        Self {
            capacities: (0..stretches).map(capacity).collect(),
            needs,
            rounds,
            edges: Vec::new(),
        }
    }
}

/// Where a thread keeps one stretch.
struct Stretch {
    memory: *mut u8,
    capacity: usize,
    /// The byte of the buffer that is at `memory`.
    first: usize,
    /// The end of what has been written.
    end: usize,
}

impl Stretch {
    /// Where the whole buffer would start.
    fn origin(&self) -> *mut u8 {
        self.memory.wrapping_sub(self.first)
    }

    /// Makes room for `held`, which starts and ends no earlier than it did last time.
    fn slide(&mut self, held: &Range<usize>) {
        if held.end > self.first + self.capacity {
            let first = held.start / LINE * LINE;
            let kept = self.end.saturating_sub(first);
            // SAFETY: the kept bytes are within the memory, which only this thread writes.
            unsafe { ptr::copy(self.origin().wrapping_add(first), self.memory, kept) };
            self.first = first;
        }
        self.end = held.end;
    }
}

/// A chain that is ready to run. Nothing has been written yet.
pub(super) struct Run<'a> {
    chain: &'a Chain<'a>,
    cut: Cut,
    /// For each link.
    codes: Vec<Box<dyn Bands>>,
    /// For each stretch, whether its buffer starts as zeros that have no memory.
    is_zeroed: Vec<bool>,
    strips: Vec<OnceLock<Strip>>,
    /// All the strips' stretches, between two margins as large as any of their buffers. Compiled code
    /// may load any byte of a buffer and then ignore it, so each has to be at an address of ours.
    block: HostMemory,
    margin: usize,
}

impl<'a> Run<'a> {
    /// # Safety
    /// Until this is dropped, nothing else writes the chain's buffers, or touches those that it writes.
    pub unsafe fn new(device: &Device, chain: &'a Chain<'a>, cut: Cut) -> Result<Self> {
        let mut codes = Vec::new();
        for (stage, work) in chain.stages.iter().zip(&chain.works) {
            if let Work::Launch(link) = *work {
                let link = &chain.links[link];
                let executable = &link.call.kernel.executable;
                let writes_stretch = stage.uses.iter().any(Use::writes);
                codes.push(link.with_sizes(|it| executable.in_bands(it, writes_stretch))?);
            }
        }
        let is_zeroed: Vec<_> = chain
            .stretches
            .iter()
            .map(|it| !it.is_allocated())
            .collect();
        let strips: Vec<_> = (0..cut.strips).map(|_| OnceLock::new()).collect();
        device.shared.backend.share(cut.strips, &|number| {
            let mut strip = Strip::plan(chain, cut, number);
            // SAFETY: the caller's promise, and the chain has not begun.
            strip.edges = unsafe { edges(chain, &strip, cut, number, &is_zeroed) }?;
            strips[number].get_or_init(|| strip);
            Ok(())
        })?;
        let largest = chain.stretches.iter().map(|it| it.layout.size()).max();
        let margin = largest.unwrap_or(0).next_multiple_of(LINE) + LINE;
        let planned = strips.iter().filter_map(OnceLock::get);
        let bytes: usize = planned.flat_map(|strip| &strip.capacities).sum();
        let block = HostMemory::stale(bytes.saturating_add(margin.saturating_mul(2)), LINE)?;
        Ok(Self {
            chain,
            cut,
            codes,
            is_zeroed,
            strips,
            block,
            margin,
        })
    }

    /// After a fault, the buffers that had no memory hold zeros, and the chain's other results may
    /// hold anything. After another error, all may.
    pub fn run(&self, device: &Device) -> Result<()> {
        let mut fresh = self.chain.results();
        fresh.retain(|(storage, _)| !storage.is_allocated());
        for (storage, is_read) in &fresh {
            // A stretch starts as zeros of its own, and is stored whole.
            if !is_read || self.chain.stretch_of(ByteRange::whole(storage)).is_some() {
                storage.allocate_to_overwrite(&[])?;
            }
        }
        let backend = &device.shared.backend;
        let result = backend.share(self.cut.strips, &|number| self.run_strip(number));
        if result.is_err() {
            for (storage, _) in fresh {
                // SAFETY: the chain has its results to itself, and its strips have ended.
                unsafe { ByteRange::whole(storage).clear() }?;
            }
        }
        result
    }

    fn strip(&self, number: usize) -> &Strip {
        self.strips[number].get().expect("each strip is planned")
    }

    fn run_strip(&self, number: usize) -> Result<()> {
        let strip = self.strip(number);
        let before: usize = (0..number).flat_map(|it| &self.strip(it).capacities).sum();
        let mut offset = self.margin + before;
        let mut stretches = Vec::new();
        for &capacity in &strip.capacities {
            let memory = self.block.start.wrapping_add(offset);
            stretches.push(Stretch {
                memory,
                capacity,
                first: 0,
                end: 0,
            });
            offset += capacity;
        }
        for round in &strip.rounds {
            for (stretch, held) in stretches.iter_mut().zip(&round.held) {
                stretch.slide(held);
            }
            for (stage, layers) in round
                .layers
                .iter()
                .enumerate()
                .filter(|(_, it)| !it.is_empty())
            {
                self.run_band(strip, &stretches, stage, layers.clone())?;
            }
        }
        Ok(())
    }

    fn run_band(
        &self,
        strip: &Strip,
        stretches: &[Stretch],
        stage: usize,
        layers: Range<usize>,
    ) -> Result<()> {
        let work = self.chain.works[stage];
        if let Work::Launch(link) = work {
            let mut starts = SmallVec::<[*mut u8; 8]>::new();
            let link_buffers = self.chain.links[link].call.kernel.buffers.len();
            for range in self.chain.links[link].ranges().take(link_buffers) {
                starts.push(match self.chain.stretch_of(range) {
                    Some(stretch) => stretches[stretch].origin().wrapping_add(range.offset),
                    None => address(range)?,
                });
            }
            // SAFETY: a buffer in place is only read by the chain, or only taken by this link, whose
            // layers the strips share. A stretch is this thread's own, and the timetable has put there
            // what these layers read. The margins hold the rest of its buffer's addresses.
            return unsafe { self.codes[link].run(layers, &starts) };
        }
        let stage = &self.chain.stages[stage];
        let copied = stage.uses[0];
        let bytes = copied.bytes(stage, layers);
        let own = stretches[copied.stretch].origin().wrapping_add(bytes.start);
        // SAFETY: the timetable keeps these bytes within the stretch, which is this thread's own.
        let own = unsafe { slice::from_raw_parts_mut(own, bytes.len()) };
        if matches!(work, Work::Load) && self.is_zeroed[copied.stretch] {
            own.fill(0);
            return Ok(());
        }
        let real = address(ByteRange::whole(self.chain.stretches[copied.stretch]))?;
        if matches!(work, Work::Store) {
            // SAFETY: they are of this strip's share, which others load only from their edges.
            unsafe {
                real.add(bytes.start)
                    .copy_from_nonoverlapping(own.as_ptr(), own.len())
            };
            return Ok(());
        }
        let mut inside = bytes.clone();
        for edge in strip
            .edges
            .iter()
            .filter(|edge| edge.stretch == copied.stretch)
        {
            let part = bytes.start.max(edge.start)..bytes.end.min(edge.start + edge.bytes.len());
            if !part.is_empty() {
                let from = &edge.bytes[part.start - edge.start..][..part.len()];
                own[part.start - bytes.start..][..part.len()].copy_from_slice(from);
                // An edge lies at one end or the other.
                if part.start == inside.start {
                    inside.start = part.end;
                } else {
                    inside.end = part.start;
                }
            }
        }
        // SAFETY: the rest is of this strip's share, which it stores only after it has loaded it.
        let from = unsafe { slice::from_raw_parts(real.add(inside.start), inside.len()) };
        own[inside.start - bytes.start..][..from.len()].copy_from_slice(from);
        Ok(())
    }
}

/// Copies what a strip loads from below and above its own share.
///
/// # Safety
/// Nothing writes the chain's buffers.
unsafe fn edges(
    chain: &Chain<'_>,
    strip: &Strip,
    cut: Cut,
    number: usize,
    is_zeroed: &[bool],
) -> Result<Vec<Edge>> {
    let mut edges = Vec::new();
    for ((stage, work), need) in chain.stages.iter().zip(&chain.works).zip(&strip.needs) {
        if !matches!(work, Work::Load) || is_zeroed[stage.uses[0].stretch] {
            continue;
        }
        let loaded = stage.uses[0];
        let real = address(ByteRange::whole(chain.stretches[loaded.stretch]))?;
        let own = share(&stage.layers, number, cut.strips);
        let outside = [
            need.start..need.end.min(own.start),
            need.start.max(own.end)..need.end,
        ];
        for layers in outside.into_iter().filter(|layers| !layers.is_empty()) {
            let bytes = loaded.bytes(stage, layers);
            // SAFETY: they are bytes of the buffer, and the caller's promise.
            let copy =
                unsafe { slice::from_raw_parts(real.add(bytes.start), bytes.len()) }.to_vec();
            edges.push(Edge {
                stretch: loaded.stretch,
                start: bytes.start,
                bytes: copy,
            });
        }
    }
    Ok(edges)
}

fn address(range: ByteRange<'_>) -> Result<*mut u8> {
    match range.binding()? {
        Binding::Host { start, .. } => Ok(start),
        Binding::Device(_) => unreachable!("only a device on the host runs bands"),
    }
}
