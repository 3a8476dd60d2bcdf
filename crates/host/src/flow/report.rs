//! What a flow did with its launches, for people to read.

use super::queue::Step;
use crate::Device;
use std::{
    fmt,
    time::{Duration, Instant},
};

/// What a flow did with its launches, from [`Device::explain`]. `Display` makes a table of it, in
/// which equal passes share a row.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FlowReport {
    /// In the order in which they ran.
    pub passes: Vec<FlowPass>,
}

/// Launches of a flow that ran as one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FlowPass {
    /// The kernel of each launch.
    pub kernels: Vec<String>,
    /// How they were joined.
    pub fusion: Fusion,
    /// Why the next launch is not among them.
    pub end: String,
    /// By the host's clock, with a wait for the device before and after, and without compiling.
    pub time: Duration,
}

/// How the launches of a [`FlowPass`] were joined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fusion {
    /// It is one launch.
    Alone,
    /// They are one kernel, in which each point runs them all.
    Points,
    /// Each has one point or one tile. They are one kernel, in which one tile runs them in turn.
    Turns,
    /// Each thread of the CPU takes a few rows through them all, and then the next few.
    Bands,
    /// They are one kernel, in which each tile runs them all in its own memory.
    Tiles,
}

/// Why a launch does not join those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    End,
    Unqueued,
    Thread,
    Unfusible,
    Cooperative,
    SumOrder,
    FastMath,
    Grid,
    Meets,
    Fault,
    Poison,
    Length,
    Device,
    Irregular,
    Small,
    Scatters,
    Atomics,
    Reach,
    Slower,
}

impl Obstacle {
    fn text(self) -> &'static str {
        match self {
            Self::End => "the flow ended, or something waited for it",
            Self::Unqueued => {
                "it ran at once: it is not the flow's, takes host memory or poison, or writes nothing"
            }
            Self::Thread => "another thread made the next launch",
            Self::Unfusible => "a kernel prints or takes a GPU's texture, or the device is `check`",
            Self::Cooperative => "a kernel is cooperative",
            Self::SumOrder => "a total's floats would be added in another order",
            Self::FastMath => "`fast_math` changes",
            Self::Grid => "the next launch has another grid",
            Self::Meets => "the next launch meets these at other points' elements",
            Self::Fault => "a fault would poison more than it does one by one",
            Self::Poison => "a buffer is poisoned, or waits for a launch that may fault",
            Self::Device => "this device runs neither bands nor tiles",
            Self::Irregular => {
                "a launch may fault, keeps a loop, sets only part of an element, or keeps changing \
                 its sizes"
            }
            Self::Length => "the pass is as long as one may be",
            Self::Small => "the launch is too small for bands or tiles",
            Self::Scatters => {
                "a launch writes a slice or a view, and not just `&mut T` of a buffer"
            }
            Self::Atomics => "a launch takes atomics or a total",
            Self::Reach => "reads reach too far, or the work done twice would cost too much",
            Self::Slower => "a chain is being timed against these launches, or was slower",
        }
    }
}

/// What became of the steps at the front of a queue.
#[derive(Clone, Copy)]
pub(crate) struct Pass {
    pub len: usize,
    pub fusion: Fusion,
    /// What kept the next step from joining point by point, and from joining a chain.
    pub obstacles: [Option<Obstacle>; 2],
}

impl Pass {
    pub fn alone(obstacle: Option<Obstacle>) -> Self {
        Self {
            len: 1,
            fusion: Fusion::Alone,
            obstacles: [obstacle, None],
        }
    }
}

/// Times one pass.
pub(crate) struct Stopwatch {
    start: Instant,
    compiling: Duration,
}

impl Stopwatch {
    pub fn start(device: &Device) -> Self {
        // A lost device is an error every time, so the flow's own user will hear of it.
        _ = device.wait();
        Self {
            start: Instant::now(),
            compiling: ambidex_core::compile_time(),
        }
    }

    pub fn stop(self, device: &Device, kernels: Vec<String>, pass: Pass) -> FlowPass {
        _ = device.wait();
        let compiling = ambidex_core::compile_time() - self.compiling;
        let mut reasons: Vec<_> = pass
            .obstacles
            .iter()
            .flatten()
            .map(|it| it.text())
            .collect();
        reasons.dedup();
        FlowPass {
            kernels,
            fusion: pass.fusion,
            end: reasons.join("; "),
            time: self.start.elapsed().saturating_sub(compiling),
        }
    }
}

pub(super) fn names(steps: &[Step]) -> Vec<String> {
    steps.iter().map(|it| it.kernel.name.to_string()).collect()
}

impl FlowPass {
    fn is_like(&self, other: &Self) -> bool {
        self.kernels == other.kernels && self.fusion == other.fusion && self.end == other.end
    }
}

impl fmt::Display for FlowReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        struct Row<'a> {
            first: &'a FlowPass,
            runs: usize,
            time: Duration,
        }
        let mut rows: Vec<Row<'_>> = Vec::new();
        for pass in &self.passes {
            match rows.iter_mut().find(|row| row.first.is_like(pass)) {
                Some(row) => {
                    row.runs += 1;
                    row.time += pass.time;
                }
                None => rows.push(Row {
                    first: pass,
                    runs: 1,
                    time: pass.time,
                }),
            }
        }
        writeln!(f, "      time   runs  fusion  launches")?;
        for Row { first, runs, time } in rows {
            let fusion = format!("{:?}", first.fusion).to_lowercase();
            let repeats = first
                .kernels
                .chunk_by(PartialEq::eq)
                .map(|same| match same {
                    [one] => one.clone(),
                    _ => format!("{} × {}", same[0], same.len()),
                });
            let kernels = repeats.collect::<Vec<_>>().join(", ");
            writeln!(f, "{time:>10.2?} {runs:>6}  {fusion:<6}  {kernels}")?;
            writeln!(f, "{:27}({})", "", first.end)?;
        }
        Ok(())
    }
}
