//! What a comparison measured, and what follows from it.

use super::Agreement;
use ambidex::{Device, DeviceKind, Result};
use std::time::Duration;

/// What a [`Compare`](super::Compare) measured. `Display` prints it as a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The name of the comparison.
    pub name: String,
    /// The device or baseline whose results count as right.
    pub reference: String,
    /// For each size in rising order, the baseline and then each device.
    pub rows: Vec<Row>,
}

/// One device, or the baseline, at one size.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Row {
    /// The device as `Display` gives it, or the name of the baseline.
    pub name: String,
    /// `None` for the baseline.
    pub device: Option<Device>,
    /// The size.
    pub size: usize,
    /// What was measured, or why the launch failed.
    pub outcome: Result<Measurement>,
}

/// The times and the check of one [`Row`]. A baseline has only a run time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Measurement {
    /// How much longer the first run took than a warm one. Zero if it compiled nothing.
    pub compile: Option<Duration>,
    /// Making buffers of the inputs and the starting outputs.
    pub upload: Option<Timing>,
    /// From the launch until `sync` returns, on the host's clock.
    pub run: Timing,
    /// The same work, from the GPU's own timestamps.
    pub gpu: Option<Timing>,
    /// Reading the outputs into existing memory.
    pub read: Option<Timing>,
    /// How the outputs stand against the reference's.
    pub agreement: Agreement,
}

/// Samples of one time, taken after a warm-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// The middle sample.
    pub median: Duration,
    /// The interquartile range.
    pub spread: Duration,
    /// The shortest sample.
    pub min: Duration,
    /// How many samples there were.
    pub samples: usize,
}

/// The size from which a GPU beats every row that ran on the host, at that size and each larger one
/// measured.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Crossover {
    /// The GPU.
    pub device: Device,
    /// With the data already on the GPU. `None` if it loses at the largest size.
    pub without_transfers: Option<usize>,
    /// With its upload and read-back. The host needs neither, as it works in place.
    pub with_transfers: Option<usize>,
}

impl Timing {
    pub(super) fn new(mut samples: Vec<Duration>) -> Self {
        samples.sort_unstable();
        let quartile = |n: usize| samples[(samples.len() - 1) * n / 4];
        Self {
            median: quartile(2),
            spread: quartile(3) - quartile(1),
            min: samples[0],
            samples: samples.len(),
        }
    }
}

impl Measurement {
    /// The median times of the upload, the run and the read-back, together.
    pub fn with_transfers(&self) -> Duration {
        [self.upload, Some(self.run), self.read]
            .into_iter()
            .flatten()
            .map(|timing| timing.median)
            .sum()
    }
}

impl Row {
    pub(super) fn is_gpu(&self) -> bool {
        self.device
            .as_ref()
            .is_some_and(|it| matches!(it.kind(), DeviceKind::Gpu | DeviceKind::SoftwareGpu))
    }
}

impl Report {
    /// Whether every row ran, and its results are within the tolerance.
    pub fn agrees(&self) -> bool {
        self.rows.iter().all(|row| {
            row.outcome
                .as_ref()
                .is_ok_and(|measured| measured.agreement.agrees)
        })
    }

    /// How many times as fast `row` runs as the first row of its size.
    pub fn speed_up(&self, row: &Row) -> Option<f64> {
        let first = self.rows.iter().find(|first| first.size == row.size)?;
        let first_time = first.outcome.as_ref().ok()?.run.median;
        let time = row.outcome.as_ref().ok()?.run.median;
        let ratio = first_time.div_duration_f64(time);
        ratio.is_finite().then_some(ratio)
    }

    /// One for each GPU, if anything ran on the host to compare it with.
    pub fn crossovers(&self) -> Vec<Crossover> {
        let host = |size: usize| {
            let rows = self
                .rows
                .iter()
                .filter(|row| row.size == size && !row.is_gpu());
            rows.filter_map(|row| row.outcome.as_ref().ok())
                .map(|measured| measured.run.median)
                .min()
        };
        let gpus = self
            .series()
            .into_iter()
            .filter(|rows| rows[0].is_gpu() && host(rows[0].size).is_some());
        gpus.filter_map(|rows| {
            let wins_from = |time: fn(&Measurement) -> Duration| {
                let wins = |row: &&&Row| {
                    row.outcome
                        .as_ref()
                        .is_ok_and(|it| Some(time(it)) < host(row.size))
                };
                rows.iter()
                    .rev()
                    .take_while(wins)
                    .last()
                    .map(|row| row.size)
            };
            Some(Crossover {
                device: rows[0].device.clone()?,
                without_transfers: wins_from(|measured| measured.run.median),
                with_transfers: wins_from(Measurement::with_transfers),
            })
        })
        .collect()
    }

    /// The rows of the baseline and of each device, by rising size.
    pub(super) fn series(&self) -> Vec<Vec<&Row>> {
        let mut series: Vec<Vec<&Row>> = Vec::new();
        for row in &self.rows {
            match series.iter_mut().find(|rows| rows[0].device == row.device) {
                Some(rows) => rows.push(row),
                None => series.push(vec![row]),
            }
        }
        series
    }
}
