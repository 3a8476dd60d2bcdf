//! From lowered IR to what a back end compiles, in three steps that know ever more of the launch:
//! [`prepare`] once for a kernel, `fit` for each shape of grid, and `finish` for each set of facts.
//!
//! This file holds only the order. Each pass has a file that opens with an example, and
//! `crates/core/snapshots` has the real IR before and after it. `rewrite` is their shared driver.

mod accumulate;
mod bound;
mod decide;
mod elements;
mod fast_math;
mod hoist;
mod legalise;
mod narrow;
mod promote;
mod prune;
pub(crate) mod rewrite;
mod simplify;
mod specialise;
#[cfg(test)]
mod tests;
mod widen;

pub(crate) use decide::decide;
pub use elements::Lifetime;
pub(crate) use elements::{overwritten_buffers, own_offset};
pub use legalise::{Expansion, expand_division, expand_math, recipes};
pub(crate) use specialise::{Sensitivity, Shape};
pub use widen::{narrow_totals, narrowing_kernel, widen_totals};

use crate::{
    Result, Target, Variant,
    analysis::{Facts, Sharing, Uniformity},
    error,
    ir::*,
};
use cranelift_entity::SecondaryMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Each round can unroll one more level of loops.
const MAX_ROUNDS: usize = 10;

/// Optimises a kernel for any launch, and refuses a barrier that only some cells may reach.
pub fn prepare(function: Function) -> Result<Function> {
    let function = optimise_with_lifetimes(function, |_| Lifetime::default());
    if function.cooperative
        && let Some(site) =
            Uniformity::new(&function, Sharing::Independent, Builtin::varies_in_tile)
                .divergent_barrier()
    {
        let site = &function.sites[site];
        return Err(error!(
            Compile,
            "kernel `{}` has a barrier at {site} that not all cells of a tile are sure to reach; \
             move the `sync` or collective out of any branch or loop, and ahead of any `return`, \
             that depends on the cell",
            site.kernel
        ));
    }
    Ok(function)
}

/// `lifetime` tells of each buffer parameter.
pub(crate) fn optimise_with_lifetimes(
    function: Function,
    lifetime: impl Fn(usize) -> Lifetime,
) -> Function {
    elements::promote_elements(optimise(checked(function)), lifetime)
}

/// Afterwards each check has a site of its own, by which facts name it.
pub(crate) fn fit(function: Function, shape: Shape) -> Function {
    with_own_sites(match shape.rank {
        Some(_) => optimise(checked(specialise::specialise(function, shape))),
        None => function,
    })
}

fn with_own_sites(mut function: Function) -> Function {
    let mut is_taken = SecondaryMap::<Site, bool>::new();
    function.body.edit(&mut |body| {
        for stmt in &mut body.stmts {
            if let Stmt::Check { site, .. } = stmt
                && std::mem::replace(&mut is_taken[*site], true)
            {
                *site = function.sites.push(function.sites[*site].clone());
            }
        }
    });
    function
}

pub(crate) fn finish(
    function: Function,
    shape: Shape,
    facts: &Facts,
    target: &Target,
) -> Result<Variant> {
    // Spend the facts first. With checks gone, there is more to simplify and to hoist.
    let function = checked(narrow::narrow(function, facts, target));
    let function = optimise(prune::prune(specialise::restore_index(function, shape)));
    let function = checked(hoist::hoist(function));
    let (mut function, has_new_locals) = accumulate::accumulate(function);
    if has_new_locals {
        function = optimise(checked(function));
    }
    let function = checked(fast_math::relax(function, target));
    let function = if target.endless_loops {
        function
    } else {
        checked(bound::bound_loops(function))
    };
    let (function, mut unzeroed) = legalise::legalise(function, target, shape.tile)?;
    if !function.zeroes_tiles {
        unzeroed = function.memories.keys().collect();
    }
    // Expansions bring invariant work of their own, such as the reciprocal of a divisor.
    let function = checked(hoist::hoist(checked(function)));
    let function = checked(prune::prune(simplify::tidy(function)));
    let function = if target.batches_turns {
        checked(prune::prune(checked(simplify::batch_turns(function))))
    } else {
        function
    };
    let tile = if function.cooperative {
        shape.tile
    } else {
        [1; 3]
    };
    Ok(Variant {
        function,
        rank: shape.rank.unwrap_or(1),
        tile,
        unzeroed,
    })
}

/// Repeats the three passes that feed each other, until they find nothing new.
fn optimise(mut function: Function) -> Function {
    for _ in 0..MAX_ROUNDS {
        let promoted = checked(promote::promote(function));
        let before = extent(&promoted);
        let (simplified, progressed) = simplify::simplify(promoted);
        function = checked(prune::prune(checked(simplified)));
        if !progressed && extent(&function) == before {
            break;
        }
    }
    function
}

/// The number of constructs and of their parameters. While that changes, another round may gain.
fn extent(function: &Function) -> usize {
    let mut extent = 0;
    function.body.walk(&mut |stmt| {
        extent += stmt
            .label()
            .map_or(0, |label| 1 + function.params(label).len())
    });
    extent
}

static VERIFIES: AtomicBool = AtomicBool::new(cfg!(test));

/// From now on, a pass that makes invalid IR panics. Tests turn this on; it slows compiles down.
pub fn verify_each_pass() {
    VERIFIES.store(true, Relaxed);
}

/// Whether [`verify_each_pass`] has been called. A back end then verifies its own IR too.
pub fn is_verifying() -> bool {
    VERIFIES.load(Relaxed)
}

/// Verifies a pass's output, if that is turned on.
#[track_caller]
fn checked(function: Function) -> Function {
    if is_verifying()
        && let Err(error) = verify(&function)
    {
        panic!("{error}");
    }
    function
}
