//! A kernel on the CPU: its compiled variants, and the choice among them.

use crate::{
    Cpu,
    frame::{FaultExit, PRINT_HEADER},
    isa::Code,
    runtime::{
        bands::BandedLaunch,
        run::{Params, Run},
        schedule::{self, Pace},
        tally::{self, Scattered},
    },
    vectorise::{Flavour, MAX_SMALL_POSITIONS, RowWidth, SweepPlan, describe, vectorise},
    vir::Program,
};
use ambidex_core::{
    MAX_PRINTS, Result, Variant, Variants,
    analysis::{Footprints, Sum, Tallies, Tally},
    backend::{Bands, Binding, Executable, Launch, Listing, Outcome, SumOrder},
    error,
    fusion::GridUse,
    ir::{Function, Stmt},
    staging::Stencil,
    with_large_stack,
};
use std::sync::{Arc, OnceLock};

/// The size of the buffers of the launch that `prepare` and `listing` compile for.
const TYPICAL_BYTES: usize = 1 << 20;

/// A guess at how often each update of a tally runs, in a kernel that has loops.
const LIKELY_TURNS: usize = 27;

const MAX_TILE_CELLS: usize = 1 << 20;
const MAX_TILE_BYTES: u64 = 16 << 20;

pub struct Kernel {
    cpu: Cpu,
    variants: Variants<Compiled>,
    /// Those that it scatters into.
    tallies: Vec<Tally>,
    /// For each buffer that is a tally, the code that adds a thread's copy in.
    adders: Vec<OnceLock<Result<Compiled>>>,
}

pub struct Compiled {
    pub code: Code,
    /// It owns the tables that the code points to.
    pub variant: Variant,
    pub plan: SweepPlan,
    pub scratch_bytes: usize,
    pub faults: Vec<FaultExit>,
    pub print_values: Option<usize>,
    /// The code updates these without locks, so it must be given memory for them.
    pub scattered: Vec<Scattered>,
    pub sums: Vec<Sum>,
    pace: Pace,
}

impl Kernel {
    pub fn new(kernel: Function, cpu: Cpu) -> Result<Self> {
        let tile_bytes = kernel
            .memories
            .values()
            .map(|memory| memory.kind.tile_bytes());
        let tile_bytes = tile_bytes.fold(0, u64::saturating_add);
        let name = &kernel.name;
        if tile_bytes > MAX_TILE_BYTES {
            return Err(error!(
                Unsupported,
                "kernel `{name}` has {tile_bytes} bytes of tile memory; the CPU's limit is \
                 {MAX_TILE_BYTES}"
            ));
        }
        let primitives = ambidex_core::Target {
            fma: cpu.caps.fma,
            subtracts_to_wrap: cpu.tuning.subtracts_to_wrap,
            float_min_max: false,
            ..ambidex_core::Target::FULL
        };
        let variants = Variants::new(kernel, primitives)?;
        Ok(Self {
            cpu,
            tallies: Tallies::of(variants.kernel()).scattered(),
            adders: variants
                .kernel()
                .buffers
                .iter()
                .map(|_| OnceLock::new())
                .collect(),
            variants,
        })
    }

    fn compile(&self, mut variant: Variant, flavour: Flavour) -> Result<Compiled> {
        let vectorised = vectorise(&mut variant, flavour, &self.cpu.caps, &self.cpu.tuning)?;
        let code = self.cpu.isa.generator().compile(&vectorised.program)?;
        let points_per_item: usize = variant.tile.iter().product();
        let point_cost = vectorised
            .plan
            .cost
            .map(|cost| cost as f32 / self.cpu.caps.lanes as f32);
        Ok(Compiled {
            scratch_bytes: code.spill_bytes + vectorised.scratch_bytes,
            pace: Pace::new(point_cost.map(|cost| cost * points_per_item as f32)),
            code,
            scattered: scattered(&variant.function, &vectorised.tallies, flavour),
            variant,
            plan: vectorised.plan,
            faults: vectorised.faults,
            print_values: vectorised.print_values,
            sums: vectorised.tallies.sums,
        })
    }

    /// Most launches that are short never need it.
    fn adder(&self, tally: Tally) -> Result<&Compiled> {
        let compile = || {
            let adder = Self::new(tally::adding_kernel(tally)?, self.cpu)?;
            let variant = adder.variants.general(1, None)?;
            let flavour = Flavour {
                streams: false,
                ..adder.typical_flavour()
            };
            with_large_stack(|| adder.compile(variant, flavour))?
        };
        let adder = self.adders[tally.buffer as usize].get_or_init(compile);
        adder.as_ref().map_err(Clone::clone)
    }

    /// What the code for a launch depends on, beyond the facts that choose its variant.
    fn flavour(&self, launch: &Launch<'_>) -> Flavour {
        let Cpu { caps, tuning, .. } = &self.cpu;
        let domain = launch.domain;
        // The rows of a cooperative kernel are those of its tile, which its variant knows.
        let rows = if domain.rank > 1 && !self.variants.kernel().cooperative {
            RowWidth::new(domain.size[0], caps, tuning)
        } else {
            RowWidth::Long
        };
        let bytes = launch
            .buffers
            .iter()
            .map(Binding::bytes)
            .fold(0, usize::saturating_add);
        let points = domain.indices().len();
        let copied = self
            .tallies
            .iter()
            .filter(|&&it| tally::is_worth_copying(it, launch.buffers, points));
        Flavour {
            rows,
            streams: self.streams(bytes),
            has_small_positions: domain.indices().end <= MAX_SMALL_POSITIONS,
            copied: copied.collect(),
        }
    }

    fn streams(&self, bytes: usize) -> bool {
        self.cpu.caps.cache_hints && bytes > self.cpu.tuning.streaming_bytes
    }

    fn typical_flavour(&self) -> Flavour {
        Flavour {
            rows: RowWidth::Long,
            streams: self.streams(TYPICAL_BYTES),
            has_small_positions: true,
            copied: self.tallies.iter().collect(),
        }
    }

    /// The program of a typical launch, and its text with the choices that led to it.
    fn vectorise_again(&self, variant: &Variant) -> Result<(Program, String)> {
        // The vectoriser rewrites what it is given.
        let copy = || Variant {
            function: variant.function.clone(),
            unzeroed: variant.unzeroed.clone(),
            ..*variant
        };
        let Cpu { caps, tuning, .. } = &self.cpu;
        let flavour = self.typical_flavour();
        let choices = describe(&mut copy(), flavour, caps, tuning);
        let program = vectorise(&mut copy(), flavour, caps, tuning)?.program;
        let text = format!("{choices}\n{program}");
        Ok((program, text))
    }

    /// The same text for any grid of rank 2, with no machine code made.
    #[cfg(test)]
    pub fn vector_ir(&self) -> Result<String> {
        let tile = self.variants.kernel().cooperative.then_some([16, 4, 1]);
        Ok(self.vectorise_again(&self.variants.general(2, tile)?)?.1)
    }

    fn typical(&self) -> Result<Arc<Compiled>> {
        let flavour = self.typical_flavour();
        self.variants
            .typical(flavour.key(), |variant| self.compile(variant, flavour))
    }
}

fn scattered(function: &Function, tallies: &Tallies, flavour: Flavour) -> Vec<Scattered> {
    let has_loops = function.any(|stmt| matches!(stmt, Stmt::Loop { .. }));
    let turns = if has_loops { LIKELY_TURNS } else { 1 };
    let describe = |tally: Tally| {
        let batches = tallies.batches().filter(|batch| batch.tally == tally);
        let terms: usize = batches.map(|batch| batch.terms.len()).sum();
        Scattered {
            tally,
            is_copied: flavour.copied.contains(tally.buffer),
            bytes_per_point: turns * terms * tally.number_bytes(),
        }
    };
    tallies.scattered().into_iter().map(describe).collect()
}

impl Executable for Kernel {
    fn prepare(&self) -> Result<()> {
        self.typical()?;
        self.tallies
            .iter()
            .try_for_each(|&tally| self.adder(tally).map(drop))
    }

    fn can_fault(&self) -> bool {
        self.variants.can_fault()
    }

    fn may_fault(&self, launch: Launch<'_>) -> bool {
        self.variants.may_fault(&launch)
    }

    fn grid_use(&self) -> GridUse {
        self.variants.grid_use()
    }

    fn has_float_sums(&self) -> bool {
        self.variants.has_float_sums()
    }

    fn sum_order(&self, _points: usize) -> Option<SumOrder> {
        // It depends on the indices alone: see `runtime/sums.rs`.
        Some(SumOrder(0))
    }

    fn stencil(&self, launch: Launch<'_>, size: [usize; 3]) -> Option<Arc<Stencil>> {
        self.variants.stencil(&launch, size)
    }

    fn overwrites(&self, buffer: usize) -> bool {
        self.variants.overwrites(buffer)
    }

    fn footprints(&self, launch: Launch<'_>) -> Option<Arc<Footprints>> {
        self.variants.footprints(&launch)
    }

    fn in_bands(&self, launch: Launch<'_>, outputs_are_read: bool) -> Result<Box<dyn Bands>> {
        let mut flavour = self.flavour(&launch);
        flavour.streams &= !outputs_are_read;
        let compiled = self.variants.get(&launch, flavour.key(), |variant| {
            self.compile(variant, flavour)
        })?;
        Ok(Box::new(BandedLaunch::new(compiled, self.cpu.isa, &launch)))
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
        let flavour = self.flavour(&launch);
        let compiled = self.variants.get(&launch, flavour.key(), |variant| {
            self.compile(variant, flavour)
        })?;
        let mut log = compiled
            .print_values
            .map(|values| vec![0; 1 + MAX_PRINTS * (PRINT_HEADER + values)]);
        let params = &mut Params::new();
        let run = Run::new(&compiled, self.cpu.isa, &launch, log.as_deref_mut(), params)?;
        let result = schedule::run(&run, &compiled.pace);
        if let Some(log) = &log {
            run.print(log);
        }
        let added = run.add_tallies_in(|tally| self.adder(tally));
        result?;
        added.map_err(|error| error.after_starting(format_args!("kernel `{name}`")))?;
        Ok(None)
    }

    fn listing(&self) -> Result<Listing> {
        let compiled = self.typical()?;
        with_large_stack(|| {
            let (program, vector_ir) = self.vectorise_again(&compiled.variant)?;
            let code = self.cpu.isa.generator().listing(&program)?;
            let mut listing = Listing::new(compiled.variant.function.to_string(), code);
            listing.vector_ir = vector_ir;
            Ok(listing)
        })?
    }
}
