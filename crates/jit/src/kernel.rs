//! A kernel on the CPU: its compiled variants, and the choice among them.

use crate::{
    Target,
    code::{self, Code},
    frame::{FaultExit, PRINT_HEADER},
    run::Run,
    schedule::{self, Pace},
    tally,
    vectorise::{Fit, MAX_SMALL_POSITIONS, Plan, RowWidth, vectorise},
};
use ambidex_core::{
    MAX_PRINTS, Result, Variant, Variants,
    analysis::Tally,
    backend::{Binding, Executable, Launch, Listing, Outcome},
    error,
    ir::Function,
};

/// A launch that touches more bytes than this writes its outputs past the caches, which they would
/// only flush.
pub const STREAMING_BYTES: usize = 64 << 20;

const MAX_TILE_CELLS: usize = 1 << 20;
const MAX_TILE_BYTES: u64 = 16 << 20;

pub struct Kernel {
    target: Target,
    variants: Variants<Compiled>,
    tallies: Vec<Tally>,
}

pub struct Compiled {
    pub code: Code,
    /// It owns the tables that the code points to.
    pub variant: Variant,
    pub plan: Plan,
    pub scratch_bytes: usize,
    pub faults: Vec<FaultExit>,
    pub print_values: Option<usize>,
    /// Those that the code updates without locks, and so must be given copies of.
    pub tallies: Vec<Tally>,
    pace: Pace,
}

impl Kernel {
    pub fn new(kernel: Function, target: Target) -> Result<Self> {
        let tile_bytes = kernel
            .memories
            .values()
            .map(|memory| memory.kind.tile_bytes());
        let (name, tile_bytes) = (&kernel.name, tile_bytes.fold(0, u64::saturating_add));
        if tile_bytes > MAX_TILE_BYTES {
            return Err(error!(
                Unsupported,
                "kernel `{name}` has {tile_bytes} bytes of tile memory; the CPU's limit is \
                 {MAX_TILE_BYTES}"
            ));
        }
        let primitives = ambidex_core::Target {
            fma: target.has_fma(),
            float_min_max: false,
            ..ambidex_core::Target::FULL
        };
        let variants = Variants::new(kernel, primitives)?;
        Ok(Self {
            target,
            tallies: Tally::find(variants.kernel()),
            variants,
        })
    }

    fn compile(&self, mut variant: Variant, fit: Fit) -> Result<Compiled> {
        let vectorised = vectorise(&mut variant, self.target, fit)?;
        let code = Code::new(&vectorised.program, self.target)?;
        let points_per_item: usize = variant.tile.iter().product();
        let register_cost = vectorised
            .plan
            .cost
            .map(|cost| cost as f32 / self.target.lanes() as f32);
        Ok(Compiled {
            scratch_bytes: code.spill_bytes + vectorised.scratch_bytes,
            pace: Pace::new(register_cost.map(|cost| cost * points_per_item as f32)),
            code,
            variant,
            plan: vectorised.plan,
            faults: vectorised.faults,
            print_values: vectorised.print_values,
            tallies: self
                .tallies
                .iter()
                .copied()
                .filter(|tally| fit.copied.contains(tally.buffer))
                .collect(),
        })
    }

    fn typical_fit(&self) -> Fit {
        Fit {
            rows: RowWidth::Long,
            streams: false,
            has_small_positions: true,
            copied: self.tallies.iter().collect(),
        }
    }

    fn typical(&self) -> Result<std::sync::Arc<Compiled>> {
        let fit = self.typical_fit();
        self.variants
            .typical(fit.key(), |variant| self.compile(variant, fit))
    }
}

impl Executable for Kernel {
    fn prepare(&self) -> Result<()> {
        self.typical().map(drop)
    }

    fn can_fault(&self) -> bool {
        self.variants.can_fault()
    }

    unsafe fn launch(&self, launch: Launch<'_>) -> Result<Option<Outcome>> {
        let Function {
            name, cooperative, ..
        } = self.variants.kernel();
        let cells: usize = launch.domain.tile_size().iter().product();
        if *cooperative && cells > MAX_TILE_CELLS {
            return Err(error!(
                Unsupported,
                "kernel `{name}` has a tile of {cells} cells; the CPU's limit is {MAX_TILE_CELLS}"
            ));
        }
        let has_rows = launch.domain.rank > 1 && !cooperative;
        let rows = if has_rows {
            RowWidth::new(launch.domain.size[0], self.target)
        } else {
            RowWidth::Long
        };
        let bytes = launch
            .buffers
            .iter()
            .map(Binding::bytes)
            .fold(0, usize::saturating_add);
        let copied = self
            .tallies
            .iter()
            .filter(|&&it| tally::pays(it, launch.buffers, launch.domain.indices().len()))
            .collect();
        let streams = bytes > STREAMING_BYTES && self.target != Target::Cranelift;
        let fit = Fit {
            rows,
            streams,
            has_small_positions: launch.domain.indices().end <= MAX_SMALL_POSITIONS,
            copied,
        };
        let compiled = self
            .variants
            .get(&launch, fit.key(), |variant| self.compile(variant, fit))?;
        let mut log = compiled
            .print_values
            .map(|values| vec![0; 1 + MAX_PRINTS * (PRINT_HEADER + values)]);
        let run = Run::new(&compiled, self.target, &launch, log.as_deref_mut());
        let result = schedule::run(&run, &compiled.pace);
        run.combine_tallies();
        if let Some(log) = &log {
            run.print(log);
        }
        result.map(|()| None)
    }

    fn listing(&self) -> Result<Listing> {
        let compiled = &self.typical()?.variant;
        let mut variant = Variant {
            function: compiled.function.clone(),
            unzeroed: compiled.unzeroed.clone(),
            ..*compiled
        };
        ambidex_core::with_large_stack(|| {
            let ir = variant.function.to_string();
            let vectorised = vectorise(&mut variant, self.target, self.typical_fit())?;
            Ok(Listing::new(
                ir,
                code::listing(&vectorised.program, self.target)?,
            ))
        })?
    }
}
