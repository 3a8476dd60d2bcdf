//! The compiled versions of one kernel (multi-versioning), and the choice among them for a launch.
//!
//! A variant assumes a shape of grid and a set of facts. Finding the facts of a launch takes
//! microseconds, so each variant remembers *boxes* of launches that it is known to suit: a range
//! for each size, length and integer argument. A launch then goes as far down this list as it must:
//!
//! 1. It is in a box: a few comparisons.
//! 2. Its facts suit a variant: an analysis, after which that variant's box grows.
//! 3. They do not: a compile.

mod inputs;
mod surveys;
#[cfg(test)]
mod tests;

use crate::{
    Domain, Result, Target,
    analysis::{Facts, Tallies},
    backend::Launch,
    fusion::GridUse,
    ir::*,
    passes::{self, Sensitivity, Shape},
    with_large_stack,
};
use inputs::{Bounds, Inputs};
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHasher;
use std::{
    cell::Cell,
    hash::Hasher,
    sync::Arc,
    time::{Duration, Instant},
};

/// With this many variants of a shape, a launch takes the best that suits it, or a general one.
const FEW_VARIANTS: usize = 6;
/// Beyond these, the oldest is dropped.
const MAX_VARIANTS: usize = 12;
const MAX_SHAPES: usize = 32;
const MAX_BOXES: usize = 64;
/// The analysis of a function that nests no deeper than this fits any thread's stack.
const SHALLOW: usize = 8;

/// What a back end compiles.
///
/// Code that is not cooperative reads only the builtins `Point`, `Size`, `Index`, `Slot` and `Len`.
/// Cooperative code reads only `Tile`, `Cell`, `CellIndex`, `Size`, `First` and `Len`.
pub struct Variant {
    pub function: Function,
    /// The rank of its launches. If nothing in the kernel could tell, it serves any rank, and this
    /// is 1.
    pub rank: usize,
    /// `[1; 3]` unless it is cooperative.
    pub tile: [usize; 3],
    /// Tile memories that need no zeroing.
    pub unzeroed: Vec<Memory>,
}

/// `C` is a back end's compiled code.
pub struct Variants<C> {
    kernel: Function,
    can_fault: bool,
    prints: bool,
    grid_use: GridUse,
    /// How such sums round depends on the variant. So that a launch is repeatable, its variant
    /// depends on no earlier launch: it has just the facts of its cell, and boxes never grow.
    has_float_sums: bool,
    /// For each buffer.
    overwrites: Vec<bool>,
    target: Target,
    sensitivity: Sensitivity,
    inputs: Inputs,
    /// Oldest first. It is locked only briefly, so that warm launches never wait for a compile.
    boxes: RwLock<Vec<Known<C>>>,
    families: Mutex<Vec<Family<C>>>,
    shapes: Mutex<Vec<Arc<Fitted>>>,
    surveys: surveys::Surveys,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    shape: Shape,
    flavour: u64,
}

/// Launches that a variant suits.
struct Known<C> {
    key: Key,
    bounds: Bounds,
    code: Arc<C>,
}

/// The variants of one key.
struct Family<C> {
    key: Key,
    fitted: Arc<Fitted>,
    variants: Vec<Compiled<C>>,
}

/// The kernel for one shape of grid.
struct Fitted {
    shape: Shape,
    function: Function,
    is_shallow: bool,
}

struct Compiled<C> {
    assumed: Facts,
    code: Arc<C>,
}

thread_local! {
    static COMPILE_TIME: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// How long this thread has waited for kernels to be optimised and compiled, in all.
///
/// The difference between two readings is the share of the launches between them. It leaves out
/// lowering, and whatever a driver puts off until a kernel first runs.
pub fn compile_time() -> Duration {
    COMPILE_TIME.get()
}

/// Runs one step of a compile on a large stack, traced and timed.
fn compiling<T: Send>(kernel: &str, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let _span = tracing::info_span!("compile", kernel).entered();
    let start = Instant::now();
    let result = with_large_stack(work);
    COMPILE_TIME.set(COMPILE_TIME.get() + start.elapsed());
    result?
}

/// `in_bounds()` tests all three axes, so only other uses of a coordinate count.
fn likely_rank(kernel: &Function) -> u8 {
    use Builtin::*;
    let mut rank = 1;
    kernel.body.walk(&mut |stmt| {
        let operands = || stmt.operands(kernel).map(|operand| kernel.op(operand));
        let compares = matches!(stmt.op(kernel), Some(Op::Compare(..)));
        let tests_bound = |axis| compares && operands().any(|op| op == Op::Builtin(Size(axis)));
        for op in operands() {
            if let Op::Builtin(Point(axis) | Tile(axis) | Cell(axis)) = op
                && !tests_bound(axis)
                && matches!(stmt, Stmt::Let(_) | Stmt::Store(..) | Stmt::Loop { .. })
            {
                rank = rank.max(axis + 1);
            }
        }
    });
    rank
}

/// Adds to a list whose oldest item goes once it is full.
fn push_bounded<T>(list: &mut Vec<T>, item: T, limit: usize) {
    if list.len() == limit {
        list.remove(0);
    }
    list.push(item);
}

impl<C: Send + Sync> Variants<C> {
    /// Runs the passes that need no launch. Refuses a barrier that only some cells may reach.
    pub fn new(kernel: Function, target: Target) -> Result<Self> {
        compiling(&kernel.name.clone(), || {
            let kernel = passes::prepare(kernel)?;
            let sensitivity = Sensitivity::of(&kernel);
            let inputs = Inputs::of(&kernel);
            let can_fault = kernel.can_fault();
            Ok(Self {
                has_float_sums: Tallies::of(&kernel).has_float_sums(),
                overwrites: passes::overwritten_buffers(&kernel),
                prints: kernel.prints(),
                grid_use: GridUse::of(&kernel),
                kernel,
                can_fault,
                target,
                sensitivity,
                inputs,
                boxes: RwLock::default(),
                families: Mutex::default(),
                shapes: Mutex::default(),
                surveys: surveys::Surveys::default(),
            })
        })
    }

    /// The kernel, optimised for any launch. It is not fit for code generation.
    pub fn kernel(&self) -> &Function {
        &self.kernel
    }

    /// Whether the kernel has a check that some launch could fail.
    pub fn can_fault(&self) -> bool {
        self.can_fault
    }

    pub fn grid_use(&self) -> GridUse {
        self.grid_use
    }

    /// Whether the order in which points are added up shows in a result.
    pub fn has_float_sums(&self) -> bool {
        self.has_float_sums
    }

    /// As [`Executable::overwrites`](crate::backend::Executable::overwrites).
    pub fn overwrites(&self, buffer: usize) -> bool {
        self.overwrites[buffer]
    }

    /// The code for a launch. `flavour` is whatever else the back end's code depends on.
    /// `compile` runs on a large stack and under a lock, so it must not wait for rayon.
    pub fn get(
        &self,
        launch: &Launch<'_>,
        flavour: u64,
        compile: impl FnOnce(Variant) -> Result<C> + Send,
    ) -> Result<Arc<C>> {
        self.find(
            self.key(launch.domain, flavour),
            &self.inputs.read(launch),
            compile,
        )
    }

    /// A number that is the same for launches whose sizes, lengths and integer arguments are each
    /// within a factor of two.
    pub fn magnitudes(&self, launch: &Launch<'_>) -> u64 {
        let mut hasher = FxHasher::default();
        self.inputs
            .read(launch)
            .iter()
            .for_each(|number| hasher.write_u32(number.leading_zeros()));
        hasher.finish()
    }

    /// The code that a first launch is likely to need.
    pub fn typical(
        &self,
        flavour: u64,
        compile: impl FnOnce(Variant) -> Result<C> + Send,
    ) -> Result<Arc<C>> {
        let (size, rank, tile) = match likely_rank(&self.kernel) {
            1 => ([1 << 16, 1, 1], 1, [256, 1, 1]),
            2 => ([512, 512, 1], 2, [16, 16, 1]),
            _ => ([64, 64, 64], 3, [8, 8, 4]),
        };
        let domain = Domain {
            size,
            rank,
            tile: self.kernel.cooperative.then_some(tile),
            part: 0..size[rank - 1],
        };
        self.find(
            self.key(&domain, flavour),
            &self.inputs.typical(&domain),
            compile,
        )
    }

    /// The variant for any arguments, on any grid of this shape with under 2³¹ points and any
    /// buffers of under 2³¹ bytes.
    pub fn general(&self, rank: usize, tile: Option<[usize; 3]>) -> Result<Variant> {
        let domain = Domain {
            size: [1; 3],
            rank,
            tile,
            part: 0..1,
        };
        let shape = self.sensitivity.shape(&domain);
        let bounds = self.inputs.alike(&self.inputs.typical(&domain));
        compiling(&self.kernel.name, || {
            let function = passes::fit(self.kernel.clone(), shape);
            let facts = self
                .inputs
                .analyse(&function, shape, &bounds, Facts::to_assume);
            passes::finish(function, shape, &facts, &self.target)
        })
    }

    #[inline]
    fn key(&self, domain: &Domain, flavour: u64) -> Key {
        Key {
            shape: self.sensitivity.shape(domain),
            flavour,
        }
    }

    fn find(
        &self,
        key: Key,
        numbers: &[u64],
        compile: impl FnOnce(Variant) -> Result<C> + Send,
    ) -> Result<Arc<C>> {
        let boxes = self.boxes.read();
        if let Some(known) = boxes
            .iter()
            .rev()
            .find(|known| known.key == key && known.bounds.contains(numbers))
        {
            return Ok(known.code.clone());
        }
        drop(boxes);
        self.find_by_facts(key, numbers, compile)
    }

    #[cold]
    fn find_by_facts(
        &self,
        key: Key,
        numbers: &[u64],
        compile: impl FnOnce(Variant) -> Result<C> + Send,
    ) -> Result<Arc<C>> {
        let mut families = self.families.lock();
        if !families.iter().any(|family| family.key == key) {
            let family = Family {
                key,
                fitted: self.fitted(key.shape)?,
                variants: Vec::new(),
            };
            push_bounded(&mut families, family, MAX_SHAPES);
        }
        let family = families
            .iter_mut()
            .find(|family| family.key == key)
            .expect("it was just added");

        // A variant suits the launch if it assumes only what holds. While there is room for more
        // variants, one that leaves a fact unused is not good enough.
        let own = self.own_bounds(numbers);
        let facts = self.facts(&family.fitted, &own)?;
        let is_crowded = !self.has_float_sums && family.variants.len() >= FEW_VARIANTS;
        let best = family
            .variants
            .iter()
            .filter(|variant| facts.imply(&variant.assumed))
            .min_by_key(|variant| facts.unused_by(&variant.assumed));
        if let Some(best) = best
            && (is_crowded || facts.unused_by(&best.assumed) == 0)
        {
            self.remember(family, &best.assumed, &best.code, numbers)?;
            return Ok(best.code.clone());
        }

        // In a crowded family, the new variant assumes little, so that it is likely to be the last.
        let bounds = if is_crowded {
            self.inputs.alike(numbers)
        } else {
            own
        };
        let (facts, code) = compiling(&self.kernel.name, || {
            let function = &family.fitted.function;
            let facts = self
                .inputs
                .analyse(function, key.shape, &bounds, Facts::to_assume);
            let variant = passes::finish(function.clone(), key.shape, &facts, &self.target)?;
            Ok((facts, Arc::new(compile(variant)?)))
        })?;
        self.remember(family, &facts, &code, numbers)?;
        let compiled = Compiled {
            assumed: facts,
            code: code.clone(),
        };
        push_bounded(&mut family.variants, compiled, MAX_VARIANTS);
        Ok(code)
    }

    /// The smallest box that a launch is given.
    fn own_bounds(&self, numbers: &[u64]) -> Bounds {
        if self.has_float_sums {
            self.inputs.cell(numbers)
        } else {
            Bounds::exactly(numbers)
        }
    }

    fn fitted(&self, shape: Shape) -> Result<Arc<Fitted>> {
        let mut shapes = self.shapes.lock();
        if let Some(known) = shapes.iter().find(|known| known.shape == shape) {
            return Ok(known.clone());
        }
        let fit = || Ok(passes::fit(self.kernel.clone(), shape));
        let function = compiling(&self.kernel.name, fit)?;
        let fitted = Arc::new(Fitted {
            shape,
            is_shallow: function.body.height() <= SHALLOW,
            function,
        });
        push_bounded(&mut shapes, fitted.clone(), MAX_SHAPES);
        Ok(fitted)
    }

    fn facts(&self, fitted: &Fitted, bounds: &Bounds) -> Result<Facts> {
        let analyse = || {
            self.inputs
                .analyse(&fitted.function, fitted.shape, bounds, Facts::new)
        };
        if fitted.is_shallow {
            Ok(analyse())
        } else {
            with_large_stack(analyse)
        }
    }

    /// Grows the variant's latest box to hold a launch, if its facts hold throughout. Else starts
    /// another.
    fn remember(
        &self,
        family: &Family<C>,
        assumed: &Facts,
        code: &Arc<C>,
        numbers: &[u64],
    ) -> Result<()> {
        // Only the holder of `families` changes the boxes, so this place stays right.
        let boxes = self.boxes.read();
        let latest = boxes
            .iter()
            .rposition(|known| Arc::ptr_eq(&known.code, code));
        let latest = latest.map(|at| (at, self.inputs.widenings(&boxes[at].bounds, numbers)));
        drop(boxes);
        if let Some((at, widenings)) = latest.filter(|_| !self.has_float_sums) {
            for bounds in widenings {
                if self.facts(&family.fitted, &bounds)?.imply(assumed) {
                    self.boxes.write()[at].bounds = bounds;
                    return Ok(());
                }
            }
        }
        let known = Known {
            key: family.key,
            bounds: self.own_bounds(numbers),
            code: code.clone(),
        };
        push_bounded(&mut self.boxes.write(), known, MAX_BOXES);
        Ok(())
    }
}
