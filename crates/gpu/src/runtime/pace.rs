//! How long launches take, so that no submission runs into a watchdog.
//!
//! A desktop ends any submission after about two seconds. So a launch of unknown speed begins with
//! a few points, in a submission of their own, which the host's clock times. Each later portion is
//! as large as that measurement allows, and a batch is submitted once its launches add up to the
//! budget.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

/// What a submission is meant to take at most. It leaves room for points that are several times
/// slower than those timed.
pub(super) const BUDGET: Duration = Duration::from_millis(250);
/// A launch that is sure to take less is not timed. A batch that is full of them is within the
/// budget.
pub(super) const NEGLIGIBLE: Duration = Duration::from_millis(1);
/// What a weak GPU takes for one statement of one point.
const SECONDS_PER_STATEMENT: f64 = 1e-10;
/// The points that were timed may be a cheap corner, so a portion is at most this many times the
/// largest before it.
const MAX_GROWTH: usize = 16;
/// A kernel forgets its measurements when it has this many.
const MAX_PACES: usize = 256;

/// What a device knows of the time that its work takes.
pub(crate) struct Clock {
    /// The size of a first portion. Fewer points would take hardly less time, as they leave most of
    /// the GPU idle.
    least_points: usize,
    /// How often a submission has taken nothing like the time expected. All measurements from
    /// before are then doubted.
    surprises: AtomicU64,
}

/// What a launch adds to the time of its batch.
#[derive(Clone)]
pub(crate) enum Cost {
    About(Duration),
    /// Its submission is to be timed.
    Unknown {
        pace: Arc<Pace>,
        points: usize,
    },
}

/// The speeds of one kernel or shader.
pub(crate) struct Paces {
    /// The most that a point takes, if that can be told from the code.
    worst_seconds: Option<f64>,
    by_class: Mutex<FxHashMap<u64, Arc<Pace>>>,
}

/// The speed of one kernel's launches with arguments of about one size.
pub(crate) struct Pace {
    /// The clock's surprises when the measuring began.
    surprises: u64,
    /// How many points are safe before there is a measurement.
    first_points: usize,
    measured: Mutex<Option<Measured>>,
}

#[derive(Clone, Copy)]
struct Measured {
    points: usize,
    time: Duration,
    /// What the smallest portion takes, and so what cutting cannot improve on.
    least_time: Duration,
}

impl Clock {
    pub fn new(device: wgpu::DeviceType) -> Self {
        let least_points = if device == wgpu::DeviceType::DiscreteGpu {
            1 << 15
        } else {
            1 << 12
        };
        Self {
            least_points,
            surprises: AtomicU64::new(0),
        }
    }

    /// Learns from a submission that took at most `time`.
    pub(super) fn observe(&self, cost: &Cost, time: Duration) {
        match cost {
            Cost::Unknown { pace, points } => {
                pace.record(*points, time, *points <= self.least_points)
            }
            Cost::About(expected) => {
                let is_too_slow = time > 2 * *expected + BUDGET / 2;
                // A measurement that a busy host spoilt would otherwise keep batches short for
                // ever.
                let is_too_quick = *expected > BUDGET / 2 && time < *expected / 8;
                if is_too_slow || is_too_quick {
                    self.surprises.fetch_add(1, Relaxed);
                }
            }
        }
    }
}

impl Default for Cost {
    fn default() -> Self {
        Self::About(Duration::ZERO)
    }
}

impl Paces {
    /// `statements` is the most that a point runs, if it has no loops.
    pub fn new(statements: Option<usize>) -> Self {
        let worst_seconds =
            statements.map(|statements| statements.max(1) as f64 * SECONDS_PER_STATEMENT);
        Self {
            worst_seconds,
            by_class: Mutex::default(),
        }
    }

    /// The cost of so many points, if it is too small to measure.
    #[inline]
    pub fn negligible(&self, points: usize) -> Option<Cost> {
        let seconds = self.worst_seconds? * points as f64;
        (seconds < NEGLIGIBLE.as_secs_f64()).then(|| Cost::About(Duration::from_secs_f64(seconds)))
    }

    /// `class` differs between launches whose points may take very different times.
    pub fn of(&self, class: u64, clock: &Clock) -> Arc<Pace> {
        let surprises = clock.surprises.load(Relaxed);
        let mut by_class = self.by_class.lock();
        if let Some(known) = by_class
            .get(&class)
            .filter(|known| known.surprises == surprises)
        {
            return known.clone();
        }
        if by_class.len() == MAX_PACES {
            by_class.clear();
        }
        let surely_safe = self
            .worst_seconds
            .map_or(0, |seconds| (BUDGET.as_secs_f64() / seconds) as usize);
        let first_points = surely_safe.max(clock.least_points);
        let pace = Arc::new(Pace {
            surprises,
            first_points,
            measured: Mutex::new(None),
        });
        by_class.insert(class, pace.clone());
        pace
    }
}

impl Pace {
    /// How many points the next submission may run.
    pub fn allowance(&self, clock: &Clock) -> usize {
        let Some(Measured {
            points,
            time,
            least_time,
        }) = *self.measured.lock()
        else {
            return self.first_points;
        };
        // Where even the smallest portion is slow, larger ones may take no longer, as the GPU is
        // not yet full.
        let target = BUDGET.max(2 * least_time);
        let allowed = (points as f64 * target.as_secs_f64() / time.as_secs_f64()) as usize;
        allowed
            .min(points.saturating_mul(MAX_GROWTH).max(self.first_points))
            .max(clock.least_points)
    }

    /// The cost of a whole launch.
    pub fn cost(self: &Arc<Self>, points: usize) -> Cost {
        match *self.measured.lock() {
            Some(measured) => Cost::About(
                measured
                    .time
                    .mul_f64(points as f64 / measured.points as f64),
            ),
            None => self.to_measure(points),
        }
    }

    pub fn to_measure(self: &Arc<Self>, points: usize) -> Cost {
        Cost::Unknown {
            pace: self.clone(),
            points,
        }
    }

    fn record(&self, points: usize, time: Duration, is_smallest: bool) {
        let mut measured = self.measured.lock();
        // A launch's last portion may be a scrap, which tells little.
        if measured.is_some_and(|known| points < known.points / 2 && time <= known.time) {
            return;
        }
        let least_time = if is_smallest {
            time
        } else {
            measured.map_or(Duration::ZERO, |known| known.least_time)
        };
        *measured = Some(Measured {
            points,
            time,
            least_time,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The times of the portions of two launches, on a GPU that runs `width` points at once, each
    /// in `latency`.
    fn portions(points: usize, width: usize, latency: Duration) -> [Vec<Duration>; 2] {
        let clock = Clock::new(wgpu::DeviceType::IntegratedGpu);
        let pace = Paces::new(None).of(0, &clock);
        [(); 2].map(|()| {
            let mut times = Vec::new();
            let mut left = points;
            while left > 0 {
                let portion = pace.allowance(&clock).min(left);
                let time = latency * portion.div_ceil(width) as u32;
                clock.observe(&pace.to_measure(portion), time);
                times.push(time);
                left -= portion;
            }
            times
        })
    }

    #[test]
    fn a_long_launch_is_cut_to_the_budget() {
        for times in portions(1 << 24, 1024, Duration::from_millis(1)) {
            assert!(
                times.iter().all(|&time| time < BUDGET + NEGLIGIBLE) && times.len() < 70,
                "{times:?}"
            );
        }
    }

    #[test]
    fn a_short_launch_is_cut_only_the_first_time() {
        let [first, second] = portions(1 << 24, 1 << 18, Duration::from_micros(50));
        assert_eq!((first.len(), second.len()), (4, 1));
    }

    #[test]
    fn slow_points_still_fill_a_wide_gpu() {
        let latency = Duration::from_secs(3);
        let [first, second] =
            portions(1 << 22, 1 << 18, latency).map(|times| times.iter().sum::<Duration>());
        assert!(
            first <= 24 * latency && second <= 17 * latency,
            "{first:?} and {second:?}"
        );
    }

    #[test]
    fn a_surprise_starts_the_measuring_again() {
        let clock = Clock::new(wgpu::DeviceType::IntegratedGpu);
        let paces = Paces::new(None);
        clock.observe(&paces.of(0, &clock).to_measure(1 << 20), NEGLIGIBLE);
        let expected = paces.of(0, &clock).cost(1 << 20);
        clock.observe(&expected, 2 * NEGLIGIBLE);
        assert_eq!(paces.of(0, &clock).allowance(&clock), MAX_GROWTH << 20);
        clock.observe(&expected, BUDGET);
        assert_eq!(paces.of(0, &clock).allowance(&clock), clock.least_points);
    }
}
