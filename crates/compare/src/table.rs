//! A report as text.

use super::{Agreement, Measurement, Report, Row, Timing};
use ambidex::DeviceKind;
use std::{fmt, time::Duration};

const HEADINGS: [&str; 10] = [
    "size", "device", "compile", "upload", "run", "spread", "GPU time", "read", "speed-up",
    "results",
];
/// The columns of text; numbers align to the right.
const LEFT_ALIGNED: [usize; 2] = [1, 9];

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{}: median times, and results against {}",
            self.name, self.reference
        )?;
        let lines: Vec<_> = [HEADINGS.map(String::from)]
            .into_iter()
            .chain(self.rows.iter().map(|row| self.cells(row)))
            .collect();
        let widths: [usize; 10] = std::array::from_fn(|column| {
            lines
                .iter()
                .map(|line| line[column].chars().count())
                .max()
                .unwrap_or(0)
        });
        for line in &lines {
            let mut text = String::new();
            for (column, (cell, width)) in line.iter().zip(widths).enumerate() {
                text += &if LEFT_ALIGNED.contains(&column) {
                    format!("  {cell:<width$}")
                } else {
                    format!("  {cell:>width$}")
                };
            }
            writeln!(f, "{}", text.trim_end())?;
        }
        for crossover in self.crossovers() {
            let from = |size: Option<usize>| {
                size.map_or("at no size measured".into(), |size| {
                    format!("from size {size}")
                })
            };
            let (without, with) = (
                from(crossover.without_transfers),
                from(crossover.with_transfers),
            );
            writeln!(
                f,
                "  {} wins {without}; with transfers, {with}",
                crossover.device
            )?;
        }
        Ok(())
    }
}

impl Report {
    fn cells(&self, row: &Row) -> [String; 10] {
        let measured = row.outcome.as_ref().ok();
        let median = |timing: fn(&Measurement) -> Option<Timing>| {
            measured.and_then(timing).map(|it| time(it.median))
        };
        let spread = |run: Timing| {
            100.0
                * run
                    .spread
                    .div_duration_f64(run.median.max(Duration::from_nanos(1)))
        };
        [
            Some(row.size.to_string()),
            Some(short_name(row)),
            measured
                .and_then(|it| it.compile)
                .filter(|compile| !compile.is_zero())
                .map(time),
            median(|it| it.upload),
            median(|it| Some(it.run)),
            measured.map(|it| format!("{:.0}%", spread(it.run))),
            median(|it| it.gpu),
            median(|it| it.read),
            self.speed_up(row)
                .map(|ratio| format!("{}×", three_digits(ratio))),
            Some(row.outcome.as_ref().map_or_else(
                |error| format!("FAILED: {error}"),
                |it| verdict(&it.agreement),
            )),
        ]
        .map(|cell| cell.unwrap_or_else(|| "-".into()))
    }
}

pub(super) fn short_name(row: &Row) -> String {
    match &row.device {
        Some(device) if device.kind() == DeviceKind::SoftwareGpu => {
            format!("{} (software)", device.name())
        }
        Some(device) => device.name().into(),
        None => row.name.clone(),
    }
}

fn verdict(agreement: &Agreement) -> String {
    let Agreement {
        agrees,
        compared,
        outliers,
        worst,
    } = agreement;
    let mut text = match (agrees, outliers, worst) {
        (true, _, None) => "equal".into(),
        (true, 0, _) => "agree".into(),
        (true, ..) => format!("agree but for {outliers} of {compared}"),
        (false, ..) => format!("DIFFER in {outliers} of {compared}"),
    };
    if let Some(worst) = worst {
        let ulps = if worst.ulps == u64::MAX {
            "NaN".into()
        } else {
            format!("{} ULP", worst.ulps)
        };
        let output = if worst.output == 0 {
            String::new()
        } else {
            format!(" of output {}", worst.output)
        };
        text += &format!(", worst {ulps} at element {}{output}", worst.element);
        if !agrees {
            text += &format!(": {}, not {}", worst.got, worst.expected);
        }
    }
    text
}

pub(super) fn time(duration: Duration) -> String {
    let seconds = duration.as_secs_f64();
    let units = [(1.0, "s"), (1e3, "ms"), (1e6, "µs")];
    let (scale, unit) = units
        .into_iter()
        .find(|(scale, _)| seconds * scale >= 1.0)
        .unwrap_or((1e9, "ns"));
    format!("{} {unit}", three_digits(seconds * scale))
}

fn three_digits(number: f64) -> String {
    let decimals = [99.95, 9.995, 0.1]
        .into_iter()
        .take_while(|&limit| number < limit)
        .count();
    format!("{number:.decimals$}")
}
