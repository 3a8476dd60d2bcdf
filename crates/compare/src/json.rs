//! A report as JSON.

use super::{Agreement, Difference, Report, Row, Timing};
use std::fmt::Display;

impl Report {
    /// The report as a JSON object, with the names of its fields and methods. Times are in seconds.
    pub fn to_json(&self) -> String {
        let crossovers = self.crossovers().into_iter().map(|crossover| {
            object([
                ("device", string(crossover.device)),
                ("without_transfers", nullable(crossover.without_transfers)),
                ("with_transfers", nullable(crossover.with_transfers)),
            ])
        });
        object([
            ("name", string(&self.name)),
            ("reference", string(&self.reference)),
            ("agrees", self.agrees().to_string()),
            (
                "rows",
                array(self.rows.iter().map(|row| self.row_json(row))),
            ),
            ("crossovers", array(crossovers)),
        ])
    }

    fn row_json(&self, row: &Row) -> String {
        let measured = row.outcome.as_ref().ok();
        object([
            ("name", string(&row.name)),
            (
                "kind",
                nullable(
                    row.device
                        .as_ref()
                        .map(|device| string(format!("{:?}", device.kind()))),
                ),
            ),
            ("size", row.size.to_string()),
            ("error", nullable(row.outcome.as_ref().err().map(string))),
            (
                "compile",
                nullable(
                    measured
                        .and_then(|it| it.compile)
                        .map(|time| time.as_secs_f64()),
                ),
            ),
            (
                "upload",
                nullable(measured.and_then(|it| it.upload).map(timing)),
            ),
            ("run", nullable(measured.map(|it| timing(it.run)))),
            ("gpu", nullable(measured.and_then(|it| it.gpu).map(timing))),
            (
                "read",
                nullable(measured.and_then(|it| it.read).map(timing)),
            ),
            ("speed_up", nullable(self.speed_up(row))),
            (
                "agreement",
                nullable(measured.map(|it| agreement(&it.agreement))),
            ),
        ])
    }
}

fn timing(timing: Timing) -> String {
    object([
        ("median", timing.median.as_secs_f64().to_string()),
        ("spread", timing.spread.as_secs_f64().to_string()),
        ("min", timing.min.as_secs_f64().to_string()),
        ("samples", timing.samples.to_string()),
    ])
}

fn agreement(agreement: &Agreement) -> String {
    object([
        ("agrees", agreement.agrees.to_string()),
        ("compared", agreement.compared.to_string()),
        ("outliers", agreement.outliers.to_string()),
        ("worst", nullable(agreement.worst.as_ref().map(difference))),
    ])
}

fn difference(difference: &Difference) -> String {
    object([
        ("ulps", difference.ulps.to_string()),
        ("output", difference.output.to_string()),
        ("element", difference.element.to_string()),
        ("component", difference.component.to_string()),
        ("got", string(&difference.got)),
        ("expected", string(&difference.expected)),
    ])
}

fn object<const N: usize>(fields: [(&str, String); N]) -> String {
    format!(
        "{{{}}}",
        fields
            .map(|(name, value)| format!("\"{name}\": {value}"))
            .join(", ")
    )
}

fn array(items: impl Iterator<Item = String>) -> String {
    format!(
        "[{}]",
        items
            .map(|item| format!("\n  {item}"))
            .collect::<Vec<_>>()
            .join(",")
    )
}

fn nullable(value: Option<impl Display>) -> String {
    value.map_or("null".into(), |value| value.to_string())
}

fn string(text: impl Display) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        ..' ' => format!("\\u{:04x}", c as u32),
        _ => c.to_string(),
    };
    format!(
        "\"{}\"",
        text.to_string().chars().map(escape).collect::<String>()
    )
}
