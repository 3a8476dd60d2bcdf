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

    /// Finds a batch that takes at least `duration`.
    fn calibrate(&mut self, duration: f64) -> Result<Calibration> {
        let mut repeats = 1;
        loop {
            let time = self.sample(repeats)?;
            if time * repeats as f64 >= duration {
                return Ok(Calibration { repeats, time });
            }
            repeats = ((1.2 * duration / time) as usize).clamp(repeats + 1, repeats * 100);
        }
    }
}

struct Calibration {
    /// The runs in a batch.
    repeats: usize,
    /// The seconds that one run takes.
    time: f64,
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
    /// Seconds for each run of each contender. They alternate, so that drift affects all alike.
    pub fn race(self, contenders: &mut [&mut Contender]) -> Result<Vec<f64>> {
        let repeats = contenders
            .iter_mut()
            .map(|contender| Ok(contender.calibrate(self.batch)?.repeats))
            .collect::<Result<Vec<_>>>()?;
        let mut samples = vec![Vec::new(); contenders.len()];
        let start = Instant::now();
        let mut round = 0;
        while !contenders.is_empty()
            && (round < self.rounds || start.elapsed().as_secs_f64() < self.budget)
        {
            // Each round starts with another contender.
            for position in 0..contenders.len() {
                let i = (position + round) % contenders.len();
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
        struct Trial<'a, S> {
            setting: S,
            contender: Contender<'a>,
            repeats: usize,
            time: f64,
        }
        let mut trials = Vec::new();
        for &setting in settings {
            let mut contender = contender(setting);
            let Calibration { repeats, time } = contender.calibrate(self.batch / 4.0)?;
            trials.push(Trial {
                setting,
                contender,
                repeats,
                time,
            });
        }
        for margin in [2.0, 1.25] {
            let best = trials
                .iter()
                .map(|trial| trial.time)
                .fold(f64::INFINITY, f64::min);
            trials.retain(|trial| trial.time <= best * margin);
            if trials.len() > 1 && best < 0.04 {
                for trial in &mut trials {
                    trial.time = trial.time.min(trial.contender.sample(trial.repeats)?);
                }
            }
        }
        let best = trials.iter().min_by(|a, b| a.time.total_cmp(&b.time));
        Ok(best.ok_or("a peer has no settings")?.setting)
    }
}
