//! Interleaved timing.

use super::Result;
use std::time::Instant;

/// One way to do a row's work. Whoever makes one has checked its result.
pub struct Contender<'a> {
    /// Does the work this many times, and waits for it.
    batch: Box<dyn FnMut(usize) -> Result<()> + 'a>,
}

impl<'a> Contender<'a> {
    /// For work that is done when `run` returns.
    pub fn new(run: impl FnMut() -> Result<()> + 'a) -> Self {
        Self::queued(run, || Ok(()))
    }

    pub fn infallible(mut run: impl FnMut() + 'a) -> Self {
        Self::new(move || {
            run();
            Ok(())
        })
    }

    pub fn queued(
        mut run: impl FnMut() -> Result<()> + 'a,
        wait: impl Fn() -> Result<()> + 'a,
    ) -> Self {
        Self {
            batch: Box::new(move |repeats| {
                (0..repeats).try_for_each(|_| run()).and_then(|()| wait())
            }),
        }
    }

    /// Seconds for each run, in a batch of `repeats`.
    fn sample(&mut self, repeats: usize) -> Result<f64> {
        Ok(seconds(|| (self.batch)(repeats))? / repeats as f64)
    }

    /// The number of runs that take at least `duration`, and the time of one.
    fn calibrate(&mut self, duration: f64) -> Result<(usize, f64)> {
        let mut repeats = 1;
        loop {
            let time = self.sample(repeats)?;
            if time * repeats as f64 >= duration {
                return Ok((repeats, time));
            }
            repeats = ((1.2 * duration / time) as usize).clamp(repeats + 1, repeats * 100);
        }
    }
}

pub fn seconds<T, E>(work: impl FnOnce() -> Result<T, E>) -> Result<f64, E> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

/// How long to measure, in seconds.
#[derive(Clone, Copy)]
pub struct Timer {
    /// The least time of a batch.
    pub batch: f64,
    /// Rounds go on for this long, and at least `rounds` times.
    pub budget: f64,
    pub rounds: usize,
    /// Which of the sorted samples counts: 0 is the minimum, and 0.5 the median.
    pub quantile: f64,
}

impl Timer {
    /// Seconds for each run of each contender. They take turns, so that drift affects all alike.
    pub fn race(self, contenders: &mut [&mut Contender]) -> Result<Vec<f64>> {
        let repeats = contenders
            .iter_mut()
            .map(|c| Ok(c.calibrate(self.batch)?.0))
            .collect::<Result<Vec<_>>>()?;
        let mut samples = vec![Vec::new(); contenders.len()];
        let (start, mut round) = (Instant::now(), 0);
        while !contenders.is_empty()
            && (round < self.rounds || start.elapsed().as_secs_f64() < self.budget)
        {
            for turn in 0..contenders.len() {
                let i = (turn + round) % contenders.len();
                samples[i].push(contenders[i].sample(repeats[i])?);
            }
            round += 1;
        }
        let pick = |mut samples: Vec<f64>| {
            samples.sort_by(f64::total_cmp);
            samples[(samples.len() as f64 * self.quantile) as usize]
        };
        Ok(samples.into_iter().map(pick).collect())
    }

    /// The setting at which a peer is fastest. Settings near the best get a second and third try,
    /// unless one run is long enough to be steady.
    pub fn tune<'a, S: Copy>(
        self,
        settings: &[S],
        contender: impl Fn(S) -> Contender<'a>,
    ) -> Result<S> {
        let mut trials = Vec::new();
        for &setting in settings {
            let mut contender = contender(setting);
            let (repeats, time) = contender.calibrate(self.batch / 4.0)?;
            trials.push((time, repeats, setting, contender));
        }
        for margin in [2.0, 1.25] {
            let best = trials
                .iter()
                .map(|trial| trial.0)
                .fold(f64::INFINITY, f64::min);
            trials.retain(|trial| trial.0 <= best * margin);
            if trials.len() > 1 && best < 0.04 {
                for (time, repeats, _, contender) in &mut trials {
                    *time = time.min(contender.sample(*repeats)?);
                }
            }
        }
        Ok(trials
            .iter()
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .ok_or("a peer has no settings")?
            .2)
    }
}
