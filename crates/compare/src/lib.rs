//! Timing one launch on several devices, and checking that they agree. See [`Compare`].

// All of Ambidex but what is built on it, under the name that a user knows it by.
extern crate ambidex_host as ambidex;

mod chart;
mod data;
mod difference;
mod json;
mod measure;
mod report;
mod table;

pub use data::{Comparable, Inputs, Outputs};
pub use difference::{Agreement, Difference};
pub use report::{Crossover, Measurement, Report, Row, Timing};
pub use table::format_seconds;

use ambidex::{Device, Error, ErrorKind, Result};
use difference::Allowance;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use measure::Case;
use std::time::Duration;

/// Benchmarks a launch on each device and size, and checks that the results agree.
///
/// ```
/// use ambidex::{Compare, prelude::*};
///
/// #[kernel]
/// fn saxpy(_: &Space, x: &f32, y: &mut f32, a: f32) {
///     *y += a * *x;
/// }
///
/// let report = Compare::new(
///     "saxpy",
///     |n| (vec![1.5f32; n], vec![2.0f32; n]),
///     |device, n, x, y| saxpy::run(device, n, x, y, 2.0),
/// )
/// .sizes([1_000, 100_000])
/// # .time_per_row(std::time::Duration::ZERO)
/// .run()?;
/// println!("{report}");
/// assert!(report.agrees());
/// # Ok::<(), ambidex::Error>(())
/// ```
#[must_use = "call `run`"]
pub struct Compare<'a, I: Inputs, O: Outputs> {
    name: String,
    make: Box<dyn FnMut(usize) -> (I, O) + 'a>,
    launch: Box<LaunchFn<'a, I, O>>,
    baseline: Option<Baseline<'a, I, O>>,
    sizes: Vec<usize>,
    devices: Option<Vec<Device>>,
    reference: Option<Device>,
    tolerance: Allowance,
    time_per_row: Duration,
}

type Buffers<T> = <T as Inputs>::Buffers;
type LaunchFn<'a, I, O> =
    dyn FnMut(&Device, usize, &Buffers<I>, &mut Buffers<O>) -> Result<()> + 'a;
type BaselineFn<'a, I, O> = dyn FnMut(usize, &I, &mut O) + 'a;

struct Baseline<'a, I, O> {
    name: String,
    run: Box<BaselineFn<'a, I, O>>,
}

/// What gets a row at each size.
struct Contender {
    name: String,
    /// `None` for the baseline.
    device: Option<Device>,
}

impl<'a, I: Inputs, O: Outputs> Compare<'a, I, O> {
    /// `make` gives the inputs and the starting outputs for a size. Each is a `Vec`, a tuple of
    /// them, or `()`. `launch` gets the same as buffers, and may make any number of launches.
    pub fn new(
        name: impl Into<String>,
        make: impl FnMut(usize) -> (I, O) + 'a,
        launch: impl FnMut(&Device, usize, &I::Buffers, &mut O::Buffers) -> Result<()> + 'a,
    ) -> Self {
        Self {
            name: name.into(),
            make: Box::new(make),
            launch: Box::new(launch),
            baseline: None,
            sizes: Vec::new(),
            devices: None,
            reference: None,
            tolerance: Allowance {
                ulps: 4,
                absolute: 0.0,
                outliers: 0.0,
            },
            time_per_row: Duration::from_millis(250),
        }
    }

    /// The sizes to measure. They mean whatever the closures take them to mean.
    pub fn sizes(self, sizes: impl IntoIterator<Item = usize>) -> Self {
        Self {
            sizes: sizes.into_iter().collect(),
            ..self
        }
    }

    /// The devices to measure, in place of [`Device::all`].
    pub fn devices(self, devices: impl IntoIterator<Item = Device>) -> Self {
        Self {
            devices: Some(devices.into_iter().collect()),
            ..self
        }
    }

    /// Host code that does the same work. It gets the first row of each size, so speed-ups are
    /// against it.
    pub fn baseline(
        self,
        name: impl Into<String>,
        run: impl FnMut(usize, &I, &mut O) + 'a,
    ) -> Self {
        Self {
            baseline: Some(Baseline {
                name: name.into(),
                run: Box::new(run),
            }),
            ..self
        }
    }

    /// The device whose results count as right. Without one, those of the first row do.
    pub fn reference(self, device: Device) -> Self {
        Self {
            reference: Some(device),
            ..self
        }
    }

    /// How many units in the last place a float may be off. The default is 4.
    pub fn ulps(mut self, ulps: u64) -> Self {
        self.tolerance.ulps = ulps;
        self
    }

    /// Also accepts any number that is off by at most this much: for integers, and for floats that
    /// cancel.
    pub fn absolute(mut self, absolute: f64) -> Self {
        self.tolerance.absolute = absolute;
        self
    }

    /// The share of all numbers, from 0 to 1, that may be out of tolerance: for chaotic kernels.
    pub fn outliers(mut self, outliers: f64) -> Self {
        self.tolerance.outliers = outliers;
        self
    }

    /// How long to go on sampling the run time of one device and size, after the first three
    /// samples. The default is 250 ms.
    pub fn time_per_row(self, time_per_row: Duration) -> Self {
        Self {
            time_per_row,
            ..self
        }
    }

    /// Measures everything, showing progress if standard error is a terminal.
    ///
    /// A device that fails gets its error in its row. Only a failure of the reference is an `Err`,
    /// or that of an earlier launch which this thread has yet to hear of.
    pub fn run(mut self) -> Result<Report> {
        let devices = self.devices.take().unwrap_or_else(Device::all);
        let mut sizes = std::mem::take(&mut self.sizes);
        sizes.sort_unstable();
        sizes.dedup();
        if sizes.is_empty() || devices.is_empty() {
            let message = format!("the comparison `{}` needs a size and a device", self.name);
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        for device in &devices {
            // An earlier launch's fault must not be laid on this kernel. A lost device shows in its
            // rows.
            if let Err(error) = device.sync()
                && error.kind() != ErrorKind::Device
            {
                return Err(error);
            }
        }

        let mut subjects = Vec::new();
        if let Some(baseline) = &self.baseline {
            subjects.push(Contender {
                name: baseline.name.clone(),
                device: None,
            });
        }
        for device in devices {
            subjects.push(Contender {
                name: device.to_string(),
                device: Some(device),
            });
        }
        let style = ProgressStyle::with_template("[{pos}/{len}] {wide_msg}")
            .expect("the template is valid");
        let progress = ProgressBar::new((sizes.len() * subjects.len()) as u64)
            .with_style(style)
            .with_finish(ProgressFinish::AndClear);
        let mut rows = Vec::new();
        for size in sizes {
            rows.extend(self.rows_of_size(size, &subjects, &progress)?);
        }
        let reference = match &self.reference {
            Some(device) => device.to_string(),
            None => subjects[0].name.clone(),
        };
        Ok(Report {
            name: self.name,
            reference,
            rows,
        })
    }

    fn rows_of_size(
        &mut self,
        size: usize,
        subjects: &[Contender],
        progress: &ProgressBar,
    ) -> Result<Vec<Row>> {
        let (inputs, outputs) = (self.make)(size);
        let case = Case {
            size,
            inputs: &inputs,
            outputs: &outputs,
        };
        let mut measured = Vec::new();
        for Contender { name, device } in subjects {
            let short_name = device.as_ref().map_or(name.as_str(), Device::name);
            progress.inc(1);
            progress.set_message(format!("{}, size {size}, {short_name}", self.name));
            measured.push(match device {
                Some(device) => self.measure(device, &case),
                None => self.measure_baseline(&case),
            });
        }

        // The reference runs last, so that it cannot take the compile time out of its own row.
        let expected = match self.reference.clone() {
            Some(device) => self.results(&device, &case)?,
            None => measured[0].as_ref().map_err(Error::clone)?.results.clone(),
        };
        let rows = subjects
            .iter()
            .zip(measured)
            .map(|(subject, measured)| Row {
                name: subject.name.clone(),
                device: subject.device.clone(),
                size,
                outcome: measured.map(|measured| Measurement {
                    agreement: self.tolerance.judge(&measured.results, &expected),
                    ..measured.measurement
                }),
            });
        Ok(rows.collect())
    }
}
