//! Turns what one point does into what a *gang* of points does: one point in each lane of a vector.
//!
//! The folders are the steps, in order. Only the last makes code, and it decides nothing that the
//! others could.
//!
//! | Step | Gives |
//! | --- | --- |
//! | `rewrite` | the same scalar IR, in forms that suit lanes |
//! | `analyse` | what holds of the kernel on any processor |
//! | `plan` | the choices for one processor: a gang's lanes, and how each access reaches memory |
//! | `emit` | the vector IR |

mod analyse;
mod emit;
mod plan;
mod rewrite;

pub use plan::{Flavour, MAX_SMALL_POSITIONS, RowWidth, Strips, SweepPlan};

use crate::{Caps, Tuning, frame::FaultExit, vir};
use ambidex_core::{Result, Variant, analysis::Tallies, passes};
use analyse::Analysis;
use plan::{Accesses, LaneLayout};

pub struct Vectorised {
    pub program: vir::Program,
    pub plan: SweepPlan,
    pub scratch_bytes: usize,
    pub tallies: Tallies,
    pub faults: Vec<FaultExit>,
    /// The most values that a print carries, if there is one.
    pub print_values: Option<usize>,
}

/// The program holds the addresses of the function's tables, so the variant must outlive its code.
pub fn vectorise(
    variant: &mut Variant,
    flavour: Flavour,
    caps: &Caps,
    tuning: &Tuning,
) -> Result<Vectorised> {
    with_plan(variant, flavour, caps, tuning, |kernel, plan, accesses| {
        let vectorised = emit::emit(kernel, plan, accesses, caps, tuning)?;
        if (cfg!(any(test, debug_assertions)) || passes::is_verifying())
            && let Err(problem) = vir::verify(&vectorised.program, caps)
        {
            panic!("invalid vector IR: {problem}\n{:#}", vectorised.program);
        }
        Ok(vectorised)
    })
}

/// The choices that [`vectorise`] makes, for people to read. It makes no code.
pub fn describe(variant: &mut Variant, flavour: Flavour, caps: &Caps, tuning: &Tuning) -> String {
    with_plan(variant, flavour, caps, tuning, |_, plan, accesses| {
        format!("{plan}{}", accesses[0])
    })
}

/// Takes every step but the last. `finish` gets the accesses of each width of gang, widest first.
fn with_plan<T>(
    variant: &mut Variant,
    flavour: Flavour,
    caps: &Caps,
    tuning: &Tuning,
    finish: impl FnOnce(&Analysis<'_>, &SweepPlan, &[Accesses<'_>]) -> T,
) -> T {
    // Which values vary depends on which points share a gang, so that is settled first.
    let (layout, mut uniformity) = LaneLayout::choose(variant, flavour.rows, caps, tuning);
    if rewrite::share_counters(&mut variant.function, &uniformity) {
        uniformity = layout.uniformity(&variant.function);
    }
    let divisions = rewrite::expand_divisions(&mut variant.function, &uniformity);

    // With one row in a gang, y is uniform there, but still differs across a tile.
    let is_tile_wider = variant.function.cooperative && layout == LaneLayout::Rows;
    let across_tile = is_tile_wider.then(|| LaneLayout::Flat.uniformity(&variant.function));
    let kernel = Analysis::new(variant, &uniformity, across_tile.as_ref(), &divisions);

    let plan = SweepPlan::new(&kernel, layout, flavour, caps, tuning);
    let classify = |lanes| Accesses::new(&kernel, &plan, lanes, tuning);
    let accesses: Vec<_> = plan.gang_widths().map(classify).collect();
    finish(&kernel, &plan, &accesses)
}
