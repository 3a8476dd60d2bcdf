//! Float sums that do not depend on the order in which workgroups end, or on how a launch is cut.
//!
//! Each workgroup adds its part to an *accumulator*: an integer with a bit for every power of two
//! that a float can hold, so nothing is rounded. `settle.wgsl` clears the accumulators before a
//! launch. Afterwards it adds each to its number in the buffer, and rounds once.

use crate::{Gpu, runtime::ComputeProgram};
use ambidex_core::{Result, analysis::Tally};
use std::sync::Arc;

/// The functions that add to the array `exact`. They also say how an accumulator is laid out.
pub(crate) const ADDITION: &str = include_str!("addition.wgsl");

/// The accumulators of one tally's sums, which lie side by side.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ExactSums {
    pub tally: Tally,
    pub first_word: usize,
    pub count: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Accumulators(pub Vec<ExactSums>);

/// What a dispatch of `settle.wgsl` does.
#[derive(Clone, Copy)]
pub(crate) enum Settling {
    Clear,
    /// The buffer's view starts at this byte of its binding.
    AddIn {
        start: usize,
    },
}

impl ExactSums {
    /// As `accumulator_words` in `addition.wgsl`.
    pub fn words_each(&self) -> usize {
        let digits = if self.is_wide() { 68 } else { 11 };
        2 + 2 * digits
    }

    fn is_wide(&self) -> bool {
        self.tally.ty.bits() == 64
    }

    /// The `Params` of `settle.wgsl`, which takes a workgroup for each sum.
    pub fn params(&self, settling: Settling) -> [u32; 8] {
        let (clears, start) = match settling {
            Settling::Clear => (true, 0),
            Settling::AddIn { start } => (false, start),
        };
        let flags = [self.is_wide(), clears].map(usize::from);
        [
            self.first_word,
            self.count,
            start / 4,
            flags[0],
            flags[1],
            0,
            0,
            0,
        ]
        .map(|it| it as u32)
    }
}

impl Accumulators {
    pub fn add(&mut self, tally: Tally, count: usize) -> ExactSums {
        let sums = ExactSums {
            tally,
            first_word: self.words(),
            count,
        };
        self.0.push(sums);
        sums
    }

    pub fn words(&self) -> usize {
        self.0.iter().map(|it| it.count * it.words_each()).sum()
    }
}

impl Gpu {
    pub(crate) fn settling_program(&self) -> Result<Arc<ComputeProgram>> {
        let compile = || {
            let invocations = self.profile.invocations().min(64);
            let settle = include_str!("settle.wgsl");
            let text = format!("const WORKGROUP = {invocations}u;\n{ADDITION}\n{settle}");
            self.utility("settle", 2, &text)
        };
        self.settle.get_or_init(compile).clone()
    }
}
