//! A report as an SVG chart.

use super::{Measurement, Report, Row, table};
use std::{
    fmt::{self, Write},
    ops::RangeInclusive,
    time::Duration,
};

const WIDTH: f64 = 720.0;
const LEFT: f64 = 72.0;
const RIGHT: f64 = WIDTH - 40.0;
const TOP: f64 = 48.0;
const BOTTOM: f64 = 340.0;
const LEGEND: f64 = BOTTOM + 64.0;
const LEGEND_STEP: f64 = 20.0;
/// Colours that stay distinct under colour blindness.
const COLOURS: [&str; 6] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
];

struct Line {
    label: String,
    colour: &'static str,
    dashed: bool,
    points: Vec<(usize, Duration)>,
}

/// Maps powers of ten to pixels.
struct Axis {
    powers: RangeInclusive<f64>,
    pixels: [f64; 2],
}

impl Axis {
    fn new(values: impl Iterator<Item = f64>, pixels: [f64; 2], margin: f64) -> Self {
        let powers = values.map(|value| (power(value), power(value)));
        let (low, high) = powers
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            .unwrap_or_default();
        Self {
            powers: low - margin..=high + margin,
            pixels,
        }
    }

    fn pixel(&self, value: f64) -> f64 {
        let share =
            (power(value) - self.powers.start()) / (self.powers.end() - self.powers.start());
        self.pixels[0] + share * (self.pixels[1] - self.pixels[0])
    }
}

fn power(value: f64) -> f64 {
    value.max(1.0).log10()
}

impl Report {
    /// A chart of run time against size, with a line for each device and a dashed one for a GPU
    /// with its transfers.
    pub fn to_svg(&self) -> String {
        let mut svg = String::new();
        self.draw(&mut svg)
            .expect("writing to a string cannot fail");
        svg
    }

    fn lines(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        for (rows, colour) in self.series().into_iter().zip(COLOURS.into_iter().cycle()) {
            let points = |time: fn(&Measurement) -> Duration| {
                let point = |row: &&Row| Some((row.size, time(row.outcome.as_ref().ok()?)));
                rows.iter().filter_map(point).collect()
            };
            lines.push(Line {
                label: rows[0].name.clone(),
                colour,
                dashed: false,
                points: points(|it| it.run.median),
            });
            if rows[0].is_gpu() {
                let label = format!("{} with transfers", table::short_name(rows[0]));
                lines.push(Line {
                    label,
                    colour,
                    dashed: true,
                    points: points(Measurement::with_transfers),
                });
            }
        }
        lines
    }

    fn draw(&self, svg: &mut String) -> fmt::Result {
        let lines = self.lines();
        let nanoseconds = |time: Duration| time.as_nanos() as f64;
        let x = Axis::new(
            self.rows.iter().map(|row| row.size as f64),
            [LEFT, RIGHT],
            0.1,
        );
        let times = lines
            .iter()
            .flat_map(|line| &line.points)
            .map(|&(_, time)| nanoseconds(time));
        let y = Axis::new(times, [BOTTOM, TOP], 0.5);

        let (height, middle) = (
            LEGEND + LEGEND_STEP * lines.len() as f64,
            (LEFT + RIGHT) / 2.0,
        );
        write!(
            svg,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" "#
        )?;
        writeln!(
            svg,
            r#"viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12">"#
        )?;
        writeln!(svg, r#"<rect width="100%" height="100%" fill="white"/>"#)?;
        writeln!(
            svg,
            r#"<text x="{LEFT}" y="28" font-size="16">{}: median run time</text>"#,
            escape(&self.name)
        )?;
        for power in y.powers.start().ceil().max(0.0) as u32..=y.powers.end().floor() as u32 {
            let time = Duration::from_nanos(10u64.saturating_pow(power));
            let (at, label) = (y.pixel(nanoseconds(time)), table::time(time));
            writeln!(
                svg,
                r##"<path d="M{LEFT} {at:.1}H{RIGHT}" stroke="#ddd"/>"##
            )?;
            writeln!(
                svg,
                r#"<text x="{}" y="{:.1}" text-anchor="end">{label}</text>"#,
                LEFT - 8.0,
                at + 4.0
            )?;
        }
        let mut free_from = 0.0;
        for row in &self.rows {
            let at = x.pixel(row.size as f64);
            if at >= free_from {
                writeln!(
                    svg,
                    r##"<path d="M{at:.1} {TOP}V{BOTTOM}" stroke="#ddd"/>"##
                )?;
                writeln!(
                    svg,
                    r#"<text x="{at:.1}" y="{}" text-anchor="middle">{}</text>"#,
                    BOTTOM + 18.0,
                    row.size
                )?;
                free_from = at + 70.0;
            }
        }
        writeln!(
            svg,
            r#"<text x="{middle}" y="{}" text-anchor="middle">size</text>"#,
            BOTTOM + 38.0
        )?;

        for (
            index,
            Line {
                label,
                colour,
                dashed,
                points,
            },
        ) in lines.iter().enumerate()
        {
            let dashes = if *dashed { "5 4" } else { "none" };
            let stroke = format!(
                r#"fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}""#
            );
            let points = points
                .iter()
                .map(|&(size, time)| (x.pixel(size as f64), y.pixel(nanoseconds(time))));
            let path: String = points
                .clone()
                .map(|(x, y)| format!("{x:.1},{y:.1} "))
                .collect();
            writeln!(svg, r#"<polyline points="{path}" {stroke}/>"#)?;
            for (x, y) in points {
                writeln!(
                    svg,
                    r#"<circle cx="{x:.1}" cy="{y:.1}" r="3" fill="{colour}"/>"#
                )?;
            }
            let at = LEGEND + LEGEND_STEP * index as f64;
            writeln!(svg, r#"<path d="M{LEFT} {}h24" {stroke}/>"#, at - 4.0)?;
            writeln!(
                svg,
                r#"<text x="{}" y="{at}">{}</text>"#,
                LEFT + 32.0,
                escape(label)
            )?;
        }
        writeln!(svg, "</svg>")
    }
}

fn escape(text: &str) -> String {
    // XML has no way to write control characters.
    let text = text.replace(
        |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'),
        " ",
    );
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
