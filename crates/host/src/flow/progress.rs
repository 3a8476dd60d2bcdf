//! Choosing how the steps at the front of a queue run: as a chain if one pays, or else as a group.

use super::{
    ahead::Ahead,
    bands,
    failure::MAX_STAGES,
    group::{self, Group, TooLarge},
    joining::Joining,
    report::{Fusion, Obstacle, Pass},
    tiles,
    trials::{self, Advice, Timer},
};
use crate::{Device, DeviceKind, Result};
use ambidex_core::{backend::Outcome, ledger::Author};
use std::cell::Cell;

/// A way to run chains, whatever their size and their gain.
#[derive(Clone, Copy, Debug)]
pub enum ForcedChains {
    /// On a CPU.
    Bands {
        /// How many threads the work is cut up for.
        strips: usize,
        /// How many points a launch runs at a time.
        band_points: usize,
    },
    /// On a CPU or a GPU, in tiles of this size.
    Tiles([usize; 3]),
}

thread_local! {
    /// Tests set it, so that small flows run as chains.
    pub static FORCED_CHAINS: Cell<Option<ForcedChains>> = const { Cell::new(None) };
}

/// What has become of a chain at the front of a queue.
pub(super) enum Verdict {
    /// There is none that pays.
    None(Obstacle),
    /// This many steps have run. After an error, their outputs may hold anything.
    Ran {
        len: usize,
        end: Obstacle,
        result: Result<Option<Outcome>>,
    },
    /// This many have to run as groups after all, which will say what is wrong.
    Failed(usize),
}

/// How far the running of a queue has come. Places count its steps.
#[derive(Default)]
pub(super) struct Progress {
    pub place: usize,
    /// After a group that was too large, groups stay this short up to its end.
    short_len: usize,
    short_until: usize,
    /// The end of a chain that is running as groups.
    apart_until: usize,
    timer: Option<Timer>,
}

impl Progress {
    /// Runs a chain or a group, or learns that a group has to be shorter and runs none.
    /// If it panics, `pass` has the steps that may have begun.
    pub fn advance(&mut self, device: &Device, author: &Author, ahead: Ahead<'_>, pass: &mut Pass) {
        let no_chain = match self.try_chain(device, ahead) {
            Ok((chain, result)) => {
                *pass = chain;
                return group::conclude(&ahead.steps[..chain.len], device, author, result);
            }
            Err(obstacle) => obstacle,
        };
        let most = if self.is_short() {
            self.short_len
        } else {
            MAX_STAGES
        };
        let group = Group::leading(device, ahead, most);
        *pass = Pass {
            len: group.len(),
            fusion: match group.joining {
                _ if group.len() == 1 => Fusion::Alone,
                Joining::ByPoint => Fusion::Points,
                Joining::InTurn => Fusion::Turns,
            },
            obstacles: match group.end {
                // A chain gets past these two.
                Obstacle::Grid | Obstacle::Meets => [Some(group.end), Some(no_chain)],
                _ => [Some(group.end), None],
            },
        };
        if let Err(TooLarge) = group.run(device, author) {
            self.short_len = group.len() / 2;
            self.short_until = self.short_until.max(self.place + group.len());
            pass.len = 0;
        }
    }

    fn is_short(&self) -> bool {
        self.place < self.short_until
    }

    fn try_chain(
        &mut self,
        device: &Device,
        ahead: Ahead<'_>,
    ) -> Result<(Pass, Result<Option<Outcome>>), Obstacle> {
        if self.place < self.apart_until {
            return Err(Obstacle::Slower);
        }
        if self.is_short() {
            return Err(Obstacle::Length);
        }
        let forced = FORCED_CHAINS.get();
        let (fusion, longest) = method(device, ahead, forced)?;
        let trials = &device.shared.flows.trials;
        let key = trials::key(&ahead.steps[..longest.min(ahead.steps.len())]);
        let (most, is_trial) = match forced.is_none().then(|| trials.advise(key, longest)) {
            None => (longest, false),
            Some(Advice::Chained { most, is_trial }) => (most, is_trial),
            Some(Advice::Nothing(obstacle)) => return Err(obstacle),
            Some(Advice::Apart { len, is_trial }) => {
                self.apart_until = self.place + len;
                self.timer = is_trial.then(|| Timer::start(device, key, false));
                return Err(Obstacle::Slower);
            }
        };
        let timer = is_trial.then(|| Timer::start(device, key, true));
        // SAFETY: each step was checked, and whatever would conflict waits for the flush to end.
        let verdict = unsafe {
            match fusion {
                Fusion::Bands => bands::run_leading(device, ahead, most, forced),
                _ => tiles::run_leading(device, ahead, most, forced),
            }
        };
        match verdict {
            // Poison comes and goes.
            Verdict::None(Obstacle::Poison) => Err(Obstacle::Poison),
            Verdict::None(obstacle) => {
                trials.learn(key, Err(obstacle));
                Err(obstacle)
            }
            Verdict::Failed(len) => {
                self.apart_until = self.place + len;
                Err(Obstacle::Fault)
            }
            Verdict::Ran { len, end, result } => {
                if end != Obstacle::Poison {
                    trials.learn(key, Ok(len));
                }
                if let Some(timer) = timer {
                    timer.stop(device);
                }
                let obstacles = [None, Some(end)];
                Ok((
                    Pass {
                        len,
                        fusion,
                        obstacles,
                    },
                    result,
                ))
            }
        }
    }

    pub fn finish(&mut self, device: &Device, len: usize) {
        self.place += len;
        if let Some(timer) = self.timer.take_if(|_| self.apart_until <= self.place) {
            timer.stop(device);
        }
    }
}

/// How this device would run a chain that starts here, and the most steps that one may have.
fn method(
    device: &Device,
    ahead: Ahead<'_>,
    forced: Option<ForcedChains>,
) -> Result<(Fusion, usize), Obstacle> {
    let in_bands = (Fusion::Bands, bands::MAX_STEPS);
    let in_tiles = (Fusion::Tiles, tiles::MAX_STEPS);
    let (method, is_large) = match (forced, device.kind()) {
        (Some(ForcedChains::Tiles(_)), _) => (in_tiles, true),
        (_, DeviceKind::Cpu) => (in_bands, forced.is_some() || bands::is_large(ahead.steps)),
        (None, DeviceKind::Gpu) => (in_tiles, tiles::is_large(&ahead.steps[0])),
        _ => return Err(Obstacle::Device),
    };
    is_large.then_some(method).ok_or(Obstacle::Small)
}
