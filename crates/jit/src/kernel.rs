//! A kernel on the CPU: its compiled variants, and how a launch becomes calls of their code.

use crate::{
    Target,
    code::{self, Code},
    frame::{FaultExit, PRINT_HEADER, param, scratch},
    schedule::{self, Pace, Work},
    scratch::with_scratch,
    vectorise::{Fit, Plan, RowWidth, vectorise},
};
use ambidex_core::{
    Domain, Error, MAX_PRINTS, Prints, Result, Variant, Variants,
    backend::{Binding, Executable, Launch, Listing, Outcome},
    error,
    ir::{Function, MemoryKind, Site},
};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use std::ops::Range;

/// A launch that touches more bytes than this writes its outputs past the caches, which they would only flush.
pub const STREAMING_BYTES: usize = 64 << 20;
/// Aligning costs a masked turn, which pays in a stretch of this many points.
const MIN_ALIGNED_POINTS: usize = 512;

const MAX_TILE_CELLS: usize = 1 << 20;
const MAX_TILE_BYTES: u64 = 16 << 20;

pub struct Kernel {
    target: Target,
    variants: Variants<Compiled>,
}

struct Compiled {
    code: Code,
    /// It owns the tables that the code points to.
    variant: Variant,
    plan: Plan,
    scratch_bytes: usize,
    faults: Vec<FaultExit>,
    print_values: Option<usize>,
    pace: Pace,
}

impl Kernel {
    pub fn new(kernel: Function, target: Target) -> Result<Self> {
        let tile_bytes = kernel.memories.values().map(|memory| match memory.kind {
            MemoryKind::Tile { element_size, len } => u64::from(element_size) * u64::from(len),
            _ => 0,
        });
        let (name, tile_bytes) = (&kernel.name, tile_bytes.fold(0, u64::saturating_add));
        if tile_bytes > MAX_TILE_BYTES {
            return Err(error!(
                Unsupported,
                "kernel `{name}` has {tile_bytes} bytes of tile memory; the CPU's limit is {MAX_TILE_BYTES}"
            ));
        }
        let primitives = ambidex_core::Target { fma: target.has_fma(), ..ambidex_core::Target::FULL };
        Ok(Self { target, variants: Variants::new(kernel, primitives)? })
    }

    fn compile(&self, mut variant: Variant, fit: Fit) -> Result<Compiled> {
        let vectorised = vectorise(&mut variant, self.target, fit)?;
        let code = Code::new(&vectorised.program, self.target)?;
        let points_per_item: usize = variant.tile.iter().product();
        let register_cost = vectorised.plan.cost.map(|cost| cost as f32 / self.target.lanes() as f32);
        Ok(Compiled {
            scratch_bytes: code.spill_bytes + vectorised.scratch_bytes,
            pace: Pace::new(register_cost.map(|cost| cost * points_per_item as f32)),
            code,
            variant,
            plan: vectorised.plan,
            faults: vectorised.faults,
            print_values: vectorised.print_values,
        })
    }

    fn typical(&self) -> Result<std::sync::Arc<Compiled>> {
        self.variants.typical(Fit::TYPICAL.key(), |variant| self.compile(variant, Fit::TYPICAL))
    }
}

impl Executable for Kernel {
    fn prepare(&self) -> Result<()> {
        self.typical().map(drop)
    }

    unsafe fn launch(&self, launch: Launch<'_>) -> Result<Option<Outcome>> {
        let Function { name, cooperative, .. } = self.variants.kernel();
        let cells: usize = launch.domain.tile_size().iter().product();
        if *cooperative && cells > MAX_TILE_CELLS {
            return Err(error!(
                Unsupported,
                "kernel `{name}` has a tile of {cells} cells; the CPU's limit is {MAX_TILE_CELLS}"
            ));
        }
        let has_rows = launch.domain.rank > 1 && !cooperative;
        let rows = if has_rows { RowWidth::new(launch.domain.size[0], self.target) } else { RowWidth::Long };
        let bytes = launch.buffers.iter().map(Binding::bytes).fold(0, usize::saturating_add);
        let fit = Fit { rows, streams: bytes > STREAMING_BYTES && self.target != Target::Cranelift };
        let compiled = self.variants.get(&launch, fit.key(), |variant| self.compile(variant, fit))?;
        let mut log = compiled.print_values.map(|values| vec![0; 1 + MAX_PRINTS * (PRINT_HEADER + values)]);
        let run = Run::new(&compiled, self.target, &launch, log.as_deref_mut());
        let result = schedule::run(&run, &compiled.pace);
        if let Some(log) = &log {
            run.print(log);
        }
        result.map(|()| None)
    }

    fn listing(&self) -> Result<Listing> {
        let compiled = &self.typical()?.variant;
        let mut variant =
            Variant { function: compiled.function.clone(), unzeroed: compiled.unzeroed.clone(), ..*compiled };
        ambidex_core::with_large_stack(|| {
            let ir = variant.function.to_string();
            let vectorised = vectorise(&mut variant, self.target, Fit::TYPICAL)?;
            Ok(Listing::new(ir, code::listing(&vectorised.program, self.target)?))
        })?
    }
}

/// One launch. It exists only inside [`Executable::launch`], whose caller vouches for its addresses.
struct Run<'a> {
    compiled: &'a Compiled,
    domain: &'a Domain,
    params: SmallVec<[u64; 32]>,
    items: Range<usize>,
}

impl<'a> Run<'a> {
    fn new(compiled: &'a Compiled, target: Target, launch: &Launch<'a>, log: Option<&mut [u64]>) -> Self {
        let (f, domain) = (&compiled.variant.function, launch.domain);
        let mut items = domain.indices();
        let mut params = SmallVec::from_slice(&[0; param::BUFFERS]);
        params[param::SIZE..][..3].copy_from_slice(&domain.size.map(|size| size as u64));
        params[param::FIRST] = items.start as u64;
        params[param::ARGS] = launch.args.as_ptr() as u64;
        params[param::LOG] = log.map_or(0, |log| log.as_mut_ptr() as u64);
        let mut leader = None;
        for (buffer, binding) in f.buffers.iter().zip(launch.buffers) {
            let &Binding::Host { start, bytes } = binding else { unreachable!("the CPU has no memory of its own") };
            let size = buffer.element_size as usize;
            let len = if buffer.per_point { items.len() } else { bytes / size };
            params.extend([start as u64, len as u64]);

            if buffer.per_point {
                leader = leader.max(Some((buffer.writable, size, start as usize)));
            }
        }
        if f.cooperative {
            let (counts, axis) = (domain.tile_counts(), domain.rank - 1);
            params[param::TILES..][..2].copy_from_slice(&[counts[0] as u64, counts[1] as u64]);
            let (layer, depth) = (counts[..axis].iter().product::<usize>(), domain.tile_size()[axis]);
            items = domain.part.start / depth * layer..domain.part.end.div_ceil(depth) * layer;
        } else if let Some((_, size, start)) = leader
            && (if compiled.plan.flat { items.len() } else { domain.size[0] }) >= MIN_ALIGNED_POINTS
        {
            // Turns line up with the widest output, or else input, so that vectors do not straddle cache lines.
            let lanes = target.lanes() as usize;
            let vector_bytes = lanes * size.min(4);
            if let Some(lead) = (0..lanes).find(|lead| (start + lead * size).is_multiple_of(vector_bytes)) {
                params[param::PHASE] = (items.start + lead).wrapping_neg() as u64;
                params[param::ALIGNMENT] = lanes as u64 - 1;
            }
        }
        Self { compiled, domain, params, items }
    }

    /// The point of an `Index`, or of a cell in a tile.
    fn point(&self, item: usize, cell: usize) -> [usize; 3] {
        let place = |number: usize, [x, y, _]: [usize; 3]| [number % x, number / x % y, number / x / y];
        if !self.compiled.variant.function.cooperative {
            return place(item + cell, self.domain.size);
        }
        let size = self.domain.tile_size();
        let (tile, cell) = (place(item, self.domain.tile_counts()), place(cell, size));
        std::array::from_fn(|axis| tile[axis] * size[axis] + cell[axis])
    }

    #[cold]
    fn fault(&self, exit: &FaultExit, memory: &[u8]) -> Error {
        let read = |offset: usize, bytes: usize| {
            let mut word = [0; 8];
            word[..bytes].copy_from_slice(&memory[offset..][..bytes]);
            u64::from_le_bytes(word)
        };
        let lane = read(scratch::LANES, 8).trailing_zeros() as usize;
        let values = exit.values.iter().enumerate().map(|(slot, shape)| {
            read(
                scratch::SLOTS + slot * scratch::SLOT_BYTES + usize::from(shape.per_lane) * lane * shape.bytes,
                shape.bytes,
            )
        });
        let point = self.point(read(scratch::ITEM, 8) as usize, read(scratch::CELL, 8) as usize + lane);
        self.compiled.variant.function.sites[exit.site].fault(self.domain, point, &values.collect::<Vec<_>>())
    }

    fn print(&self, log: &[u64]) {
        let (f, prints) = (&self.compiled.variant.function, Prints::default());
        let records = log[1..].chunks(PRINT_HEADER + self.compiled.print_values.unwrap_or(0));
        for record in records.take(log[0] as usize) {
            let [x, y, z] = self.point(record[1] as usize, record[2] as usize);
            let index = (z * self.domain.size[1] + y) * self.domain.size[0] + x;
            prints.push(index, &f.sites[Site::new(record[0] as usize)], &record[PRINT_HEADER..]);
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
        (self.compiled.plan.lanes as usize, self.params[param::PHASE] as usize)
    }

    fn run(&self, items: Range<usize>) -> Result<()> {
        let Compiled { code, scratch_bytes, faults, variant, .. } = self.compiled;
        let ran = with_scratch(*scratch_bytes, |memory| {
            // SAFETY: the scratch memory has the size and alignment that the code was made for, and the
            // launch's promises cover the addresses in `params`. Calls run disjoint items of the launch.
            let status = unsafe { (code.entry)(memory.as_mut_ptr(), self.params.as_ptr(), items.start, items.end) };
            #[cfg(target_arch = "x86_64")]
            if self.compiled.plan.streams {
                // SAFETY: every x86-64 processor has SSE. Streamed stores are ordered by nothing else.
                unsafe { std::arch::x86_64::_mm_sfence() };
            }
            match status.checked_sub(1) {
                None => Ok(()),
                Some(exit) => Err(self.fault(&faults[exit as usize], &memory[code.spill_bytes..])),
            }
        });
        ran.unwrap_or_else(|| {
            let name = &variant.function.name;
            Err(error!(
                OutOfMemory,
                "kernel `{name}` needs {scratch_bytes} bytes for each thread, which cannot be allocated"
            ))
        })
    }
}
