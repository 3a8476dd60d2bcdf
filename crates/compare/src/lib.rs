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

use ambidex::{Device, ErrorKind, Result};
use ambidex_core::error;
use difference::Tolerance;
use measure::Case;
use std::{
    io::{self, IsTerminal, Write},
    time::Duration,
};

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
    baseline: Option<(String, Box<BaselineFn<'a, I, O>>)>,
    sizes: Vec<usize>,
    devices: Option<Vec<Device>>,
    reference: Option<Device>,
    tolerance: Tolerance,
    time_per_row: Duration,
}

type LaunchFn<'a, I, O> = dyn FnMut(&Device, usize, &<I as Inputs>::Buffers, &mut <O as Inputs>::Buffers) -> Result<()>
    + 'a;
type BaselineFn<'a, I, O> = dyn FnMut(usize, &I, &mut O) + 'a;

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
            tolerance: Tolerance {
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
            baseline: Some((name.into(), Box::new(run))),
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
    pub fn ulps(self, ulps: u64) -> Self {
        Self {
            tolerance: Tolerance {
                ulps,
                ..self.tolerance
            },
            ..self
        }
    }

    /// Also accepts any number that is off by at most this much: for integers, and for floats that
    /// cancel.
    pub fn absolute(self, absolute: f64) -> Self {
        Self {
            tolerance: Tolerance {
                absolute,
                ..self.tolerance
            },
            ..self
        }
    }

    /// The share of all numbers, from 0 to 1, that may be out of tolerance: for chaotic kernels.
    pub fn outliers(self, outliers: f64) -> Self {
        Self {
            tolerance: Tolerance {
                outliers,
                ..self.tolerance
            },
            ..self
        }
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
            return Err(error!(
                InvalidArgument,
                "the comparison `{}` needs a size and a device", self.name
            ));
        }
        for device in &devices {
            // An earlier launch's fault must not be laid on this kernel. A lost device shows in its
            // rows.
            device.sync().or_else(|error| {
                if error.kind() == ErrorKind::Device {
                    Ok(())
                } else {
                    Err(error)
                }
            })?;
        }
        let baseline = self.baseline.as_ref().map(|(name, _)| (name.clone(), None));
        let subjects: Vec<_> = baseline
            .into_iter()
            .chain(devices.iter().map(|it| (it.to_string(), Some(it))))
            .collect();
        let reference = self.reference.clone();
        let mut progress = Progress {
            total: sizes.len() * subjects.len(),
            done: 0,
        };
        let mut rows = Vec::new();
        for size in sizes {
            let (inputs, outputs) = (self.make)(size);
            let case = Case {
                size,
                inputs: &inputs,
                outputs: &outputs,
            };
            let mut measured = Vec::new();
            for (name, device) in &subjects {
                progress.show(&format!(
                    "{}, size {size}, {}",
                    self.name,
                    device.map_or(name.as_str(), Device::name)
                ));
                measured.push(match device {
                    Some(device) => self.measure(device, &case),
                    None => self.measure_baseline(&case),
                });
            }
            // The reference runs last, so that it cannot take the compile time out of its own row.
            let expected = match &reference {
                Some(device) => self.results(device, &case)?,
                None => measured[0].as_ref().map_err(Clone::clone)?.1.clone(),
            };
            rows.extend(
                subjects
                    .iter()
                    .zip(measured)
                    .map(|((name, device), measured)| Row {
                        name: name.clone(),
                        device: device.cloned(),
                        size,
                        outcome: measured.map(|(measurement, results)| Measurement {
                            agreement: self.tolerance.judge(&results, &expected),
                            ..measurement
                        }),
                    }),
            );
        }
        let reference =
            reference.map_or_else(|| subjects[0].0.clone(), |device| device.to_string());
        Ok(Report {
            name: self.name,
            reference,
            rows,
        })
    }
}

/// One line on a terminal, erased at the end.
struct Progress {
    total: usize,
    done: usize,
}

impl Progress {
    fn show(&mut self, step: &str) {
        self.done += 1;
        Self::replace_line(&format!("[{}/{}] {step}", self.done, self.total));
    }

    fn replace_line(text: &str) {
        if io::stderr().is_terminal() {
            let _ = write!(io::stderr(), "\r\x1b[2K{text}");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        Self::replace_line("");
    }
}
