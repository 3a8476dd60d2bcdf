//! Any numbered tasks, run by the same threads as launches.

use super::{
    schedule::{self, Grain, Pace, Work},
    scratch::Scratch,
};
use ambidex_core::Result;
use std::ops::Range;

/// Runs `task` for each number below `count`. Each is taken to be long enough for a thread.
pub fn share(count: usize, task: &(dyn Fn(usize) -> Result<()> + Sync)) -> Result<()> {
    schedule::run(&Tasks { count, task }, &Pace::new(Some(f32::MAX)))
}

struct Tasks<'a> {
    count: usize,
    task: &'a (dyn Fn(usize) -> Result<()> + Sync),
}

impl Work for Tasks<'_> {
    fn items(&self) -> Range<usize> {
        0..self.count
    }

    fn grain(&self) -> Grain {
        Grain { size: 1, phase: 0 }
    }

    fn locality(&self) -> usize {
        0
    }

    fn equip(&self) -> Result<Scratch> {
        Ok(Scratch::none())
    }

    fn run(&self, _: &mut Scratch, tasks: Range<usize>) -> Result<()> {
        tasks.into_iter().try_for_each(self.task)
    }
}
