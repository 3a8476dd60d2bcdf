//! A report as JSON.

use super::{Agreement, Crossover, Difference, Report, Row, Timing};
use nojson::{DisplayJson, json, object};

impl Report {
    /// The report as a JSON object, with the names of its fields and methods. Times are in seconds.
    pub fn to_json(&self) -> String {
        let rows: Vec<_> = self.rows.iter().map(|row| self.row_json(row)).collect();
        let crossovers: Vec<_> = self.crossovers().into_iter().map(crossover).collect();
        let report = json(|f| {
            f.set_indent_size(2);
            f.set_spacing(true);
            f.object(|f| {
                f.member("name", &self.name)?;
                f.member("reference", &self.reference)?;
                f.member("agrees", self.agrees())?;
                f.member("rows", &rows)?;
                f.member("crossovers", &crossovers)
            })
        });
        report.to_string()
    }

    fn row_json(&self, row: &Row) -> impl DisplayJson {
        object(move |f| {
            let kind = row.device.as_ref().map(|it| format!("{:?}", it.kind()));
            let error = row.outcome.as_ref().err().map(ToString::to_string);
            let measured = row.outcome.as_ref().ok();
            let compile = measured.and_then(|it| it.compile);
            f.member("name", &row.name)?;
            f.member("kind", kind)?;
            f.member("size", row.size)?;
            f.member("error", error)?;
            f.member("compile", compile.map(|time| time.as_secs_f64()))?;
            f.member("upload", measured.and_then(|it| it.upload).map(timing))?;
            f.member("run", measured.map(|it| timing(it.run)))?;
            f.member("gpu", measured.and_then(|it| it.gpu).map(timing))?;
            f.member("read", measured.and_then(|it| it.read).map(timing))?;
            f.member("speed_up", self.speed_up(row))?;
            f.member("agreement", measured.map(|it| agreement(&it.agreement)))
        })
    }
}

fn crossover(crossover: Crossover) -> impl DisplayJson {
    object(move |f| {
        f.member("device", crossover.device.to_string())?;
        f.member("without_transfers", crossover.without_transfers)?;
        f.member("with_transfers", crossover.with_transfers)
    })
}

fn timing(timing: Timing) -> impl DisplayJson {
    object(move |f| {
        f.member("median", timing.median.as_secs_f64())?;
        f.member("spread", timing.spread.as_secs_f64())?;
        f.member("min", timing.min.as_secs_f64())?;
        f.member("samples", timing.samples)
    })
}

fn agreement(agreement: &Agreement) -> impl DisplayJson {
    object(move |f| {
        f.member("agrees", agreement.agrees)?;
        f.member("compared", agreement.compared)?;
        f.member("outliers", agreement.outliers)?;
        f.member("worst", agreement.worst.as_ref().map(difference))
    })
}

fn difference(difference: &Difference) -> impl DisplayJson {
    object(move |f| {
        f.member("ulps", difference.ulps)?;
        f.member("output", difference.output)?;
        f.member("element", difference.element)?;
        f.member("component", difference.component)?;
        f.member("got", &difference.got)?;
        f.member("expected", &difference.expected)
    })
}
