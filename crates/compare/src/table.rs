//! A report as text.

use super::{Agreement, Measurement, Report, Row, Timing};
use ambidex::DeviceKind;
use std::{fmt, time::Duration};

const HEADINGS: [&str; 10] = [
    "size", "device", "compile", "upload", "run", "spread", "GPU time", "read", "speed-up",
    "results",
];
/// The columns of text; numbers align to the right.
const LEFT_ALIGNED: [&str; 2] = ["device", "results"];

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{}: median times, and results against {}",
            self.name, self.reference
        )?;
        let lines: Vec<_> = [HEADINGS.map(String::from)]
            .into_iter()
            .chain(self.rows.iter().map(|row| self.entries(row)))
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
            for ((entry, width), heading) in line.iter().zip(widths).zip(HEADINGS) {
                if LEFT_ALIGNED.contains(&heading) {
                    text += &format!("  {entry:<width$}");
                } else {
                    text += &format!("  {entry:>width$}");
                }
            }
            writeln!(f, "{}", text.trim_end())?;
        }
        for crossover in self.crossovers() {
            let from = |size: Option<usize>| {
                size.map_or("at no size measured".into(), |size| {
                    format!("from size {size}")
                })
            };
            let without = from(crossover.without_transfers);
            let with = from(crossover.with_transfers);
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
    /// What stands under each of the headings.
    fn entries(&self, row: &Row) -> [String; 10] {
        let measured = row.outcome.as_ref().ok();
        let time = |time: Duration| format_seconds(time.as_secs_f64());
        let median = |timing: fn(&Measurement) -> Option<Timing>| {
            measured.and_then(timing).map(|it| time(it.median))
        };
        let spread = |run: Timing| {
            let share = run
                .spread
                .div_duration_f64(run.median.max(Duration::from_nanos(1)));
            format!("{:.0}%", 100.0 * share)
        };
        let compile = measured.and_then(|it| it.compile);
        let results = match &row.outcome {
            Ok(measured) => verdict(&measured.agreement),
            Err(error) => format!("FAILED: {error}"),
        };
        [
            Some(row.size.to_string()),
            Some(short_name(row)),
            compile.filter(|compile| !compile.is_zero()).map(time),
            median(|it| it.upload),
            median(|it| Some(it.run)),
            measured.map(|it| spread(it.run)),
            median(|it| it.gpu),
            median(|it| it.read),
            self.speed_up(row)
                .map(|ratio| format!("{}×", three_digits(ratio))),
            Some(results),
        ]
        .map(|entry| entry.unwrap_or_else(|| "-".into()))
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

/// A time as reports show it: three digits, and a unit from `ns` to `s`.
///
/// ```
/// assert_eq!(ambidex::compare::format_seconds(0.012_345), "12.3 ms");
/// assert_eq!(ambidex::compare::format_seconds(17.5e-9), "17.5 ns");
/// ```
pub fn format_seconds(seconds: f64) -> String {
    let (number, unit) = match seconds {
        1.0.. => (seconds, "s"),
        1e-3.. => (seconds * 1e3, "ms"),
        1e-6.. => (seconds * 1e6, "µs"),
        _ => (seconds * 1e9, "ns"),
    };
    format!("{} {unit}", three_digits(number))
}

fn three_digits(number: f64) -> String {
    // Each limit is where rounding reaches the next power of ten.
    let decimals = match number {
        99.95.. => 0,
        9.995.. => 1,
        0.1.. => 2,
        _ => 3,
    };
    format!("{number:.decimals$}")
}
