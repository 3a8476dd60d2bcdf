//! On the CPU, a chain of large launches runs band by band, so that what passes from one to the next
//! stays in a core's cache. A temporary between two stencils then never exists whole, and the steps of
//! a time loop go through memory once for many.
//!
//! | Part | Its job |
//! | --- | --- |
//! | `chain` | what becomes of each buffer |
//! | `timetable` | which layers of each launch a thread runs, and when |
//! | `strips` | the threads' memory, and the running |
//! | here | how long a chain should be |
//!
//! Each point runs the code that it would run anyway, on the same inputs, so the results are those of
//! the launches one by one. If a point faults, the launches run again that way.

mod chain;
mod strips;
mod timetable;

use super::{
    ahead::Ahead,
    links,
    progress::{ForcedChains, Verdict},
    queue::Step,
    report::Obstacle,
};
use crate::{Device, ErrorKind};
use ambidex_core::contain;
use chain::{Chain, Surveyed, Work};
use strips::{Cut, Run, Strip};

/// The most launches in a chain. With more, the overlap of strips would outweigh any gain.
pub(super) const MAX_STEPS: usize = 32;
/// With less than this for each thread, a launch's buffers stay in the cores' caches anyway.
const MIN_BYTES: usize = 1 << 20;
/// How many points a launch runs at a time: enough to make light of the call.
const BAND_POINTS: usize = 8 << 10;
/// The most memory that a strip's stretches may take. Beyond it, they miss the caches too.
const MAX_BYTES: usize = 4 << 20;
/// The most work that strips may do, with their overlap, over that of the launches.
const MAX_WORK: f64 = 1.15;

/// How chains are cut up, and what that may cost.
#[derive(Clone, Copy)]
struct Sizes {
    strips: usize,
    band_points: usize,
    most_work: f64,
}

pub(super) fn is_large(steps: &[Step]) -> bool {
    let bytes: usize = steps[0].operands.iter().map(|it| it.bytes).sum();
    // The first test spares small launches the question.
    steps.len() > 1 && bytes >= MIN_BYTES && bytes >= MIN_BYTES * rayon::current_num_threads()
}

/// Runs a chain of up to `most` steps from the start of `ahead`, if one pays.
///
/// # Safety
/// Each step was checked, and whatever would conflict with one waits until this returns.
pub(super) unsafe fn run_leading(
    device: &Device,
    ahead: Ahead<'_>,
    most: usize,
    forced: Option<ForcedChains>,
) -> Verdict {
    let sizes = match forced {
        Some(ForcedChains::Bands {
            strips,
            band_points,
        }) => Sizes {
            strips,
            band_points,
            most_work: f64::INFINITY,
        },
        _ => Sizes {
            strips: rayon::current_num_threads(),
            band_points: BAND_POINTS,
            most_work: MAX_WORK,
        },
    };
    let (links, footprints, mut end) = links::leading(device, ahead, most, |link| {
        let executable = &link.call.kernel.executable;
        link.with_sizes(|launch| executable.footprints(launch))
            .ok_or(Obstacle::Unfusible)
    });
    let surveyed = |(link, footprints)| Surveyed { link, footprints };
    let links: Vec<_> = links.into_iter().zip(footprints).map(surveyed).collect();
    if links.len() < 2 {
        return Verdict::None(end);
    }
    let Some((chain, cut)) = longest(&links, ahead, sizes) else {
        return Verdict::None(Obstacle::Reach);
    };
    if chain.links.len() < links.len() {
        end = Obstacle::Reach;
    }
    let len = links[chain.links.len() - 1].steps;
    // SAFETY: the caller's promise.
    let result = unsafe { Run::new(device, &chain, cut) }.map(|run| {
        contain(|| {
            let span = tracing::debug_span!("bands", device = device.name(), launches = len);
            span.in_scope(|| run.run(device))
        })
    });
    let result = match result {
        Ok(Ok(())) => Ok(None),
        Ok(Err(error)) if error.kind() != ErrorKind::Fault => {
            Err(error.after_starting("a chain of launches"))
        }
        // The launches by themselves say what is wrong, and poison just what they should.
        _ => return Verdict::Failed(len),
    };
    Verdict::Ran { len, end, result }
}

/// The longest chain from the start of `links` that gains, and how it is cut.
fn longest<'a>(
    links: &'a [Surveyed<'a>],
    ahead: Ahead<'_>,
    sizes: Sizes,
) -> Option<(Chain<'a>, Cut)> {
    let chain_of = |len: usize| {
        let after = ahead.after(links[len - 1].steps);
        Chain::new(&links[..len], |storage| !after.may_read(storage))
    };
    let attempt = |len: usize| {
        let chain = chain_of(len);
        let gains = chain.gains() && chain.survives_faults();
        let cut = gains.then(|| cut(&chain, sizes))??;
        Some((chain, cut))
    };
    // Launches that have run before come with just the links that suited them.
    attempt(links.len()).or_else(|| {
        // Each link adds to the overlap and to the stretches, so the chains that fit come first.
        let lens: Vec<_> = (2..links.len()).collect();
        let fitting = lens.partition_point(|&len| cut(&chain_of(len), sizes).is_some());
        lens[..fitting].iter().rev().find_map(|&len| attempt(len))
    })
}

/// How to cut a chain up, unless it would cost too much work or memory.
fn cut(chain: &Chain<'_>, sizes: Sizes) -> Option<Cut> {
    let strips = sizes.strips;
    let points = |link: &Surveyed<'_>| link.call.domain.points();
    let most_points = chain.links.iter().map(points).max()?;
    let most_layers = chain.stages.iter().map(|stage| stage.layers.len()).max()?;
    let rounds = (most_points / sizes.band_points)
        .min(most_layers)
        .div_ceil(strips);
    let cut = Cut {
        strips,
        rounds: rounds.max(1),
    };

    let fair_share = chain.links.iter().map(points).sum::<usize>() as f64 / strips as f64;
    let fits = |strip: usize| {
        let needs = timetable::needs(&chain.stages, chain.stretches.len(), strip, strips);
        let mut work = 0.0;
        for ((stage, need), job) in chain.stages.iter().zip(needs).zip(&chain.works) {
            if let Work::Launch(link) = *job {
                let share = need.len() as f64 / stage.layers.len() as f64;
                work += points(&chain.links[link]) as f64 * share;
            }
        }
        let bytes = || {
            Strip::plan(chain, cut, strip)
                .capacities
                .iter()
                .sum::<usize>()
        };
        work <= sizes.most_work * fair_share && bytes() <= MAX_BYTES
    };
    // A strip in the middle has an overlap on both sides. The last has the most layers, which may be
    // all of them.
    (fits(strips / 2) && fits(strips - 1)).then_some(cut)
}
