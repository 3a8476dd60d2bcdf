//! A report as an SVG chart.

use super::{Measurement, Report, Row, format_seconds, table};
use std::time::Duration;
use svg::{
    Document, Node,
    node::element::{Circle, Line, Polyline, Rectangle, Text},
};

const WIDTH: f64 = 720.0;
const LEFT: f64 = 72.0;
const RIGHT: f64 = WIDTH - 40.0;
const TOP: f64 = 48.0;
const BOTTOM: f64 = 340.0;
const LEGEND: f64 = BOTTOM + 64.0;
const LEGEND_STEP: f64 = 20.0;
/// The room that a label on the axis of sizes needs.
const LABEL_WIDTH: f64 = 70.0;
/// Colours that stay distinct under colour blindness.
const COLOURS: [&str; 6] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
];

/// One line of the chart.
struct Curve {
    label: String,
    colour: &'static str,
    dashed: bool,
    samples: Vec<ChartPoint>,
}

struct ChartPoint {
    size: f64,
    nanoseconds: f64,
}

/// A logarithmic axis: it maps a range of powers of ten to pixels.
struct LogScale {
    lowest_power: f64,
    highest_power: f64,
    first_pixel: f64,
    last_pixel: f64,
}

impl LogScale {
    /// An axis for these values, with `margin` powers of ten to spare at each end.
    fn new(
        values: impl Iterator<Item = f64> + Clone,
        [first_pixel, last_pixel]: [f64; 2],
        margin: f64,
    ) -> Self {
        let powers = values.map(power);
        Self {
            lowest_power: powers.clone().reduce(f64::min).unwrap_or(0.0) - margin,
            highest_power: powers.reduce(f64::max).unwrap_or(0.0) + margin,
            first_pixel,
            last_pixel,
        }
    }

    /// Rounded to a tenth, which keeps the file short.
    fn pixel(&self, value: f64) -> f64 {
        let share = (power(value) - self.lowest_power) / (self.highest_power - self.lowest_power);
        let pixel = self.first_pixel + share * (self.last_pixel - self.first_pixel);
        (pixel * 10.0).round() / 10.0
    }
}

fn power(value: f64) -> f64 {
    value.max(1.0).log10()
}

impl Report {
    /// A chart of run time against size, with a line for each device and a dashed one for a GPU
    /// with its transfers.
    pub fn to_svg(&self) -> String {
        let curves = self.curves();
        let sizes = self.rows.iter().map(|row| row.size as f64);
        let samples = curves.iter().flat_map(|curve| &curve.samples);
        let x = LogScale::new(sizes.clone(), [LEFT, RIGHT], 0.1);
        let y = LogScale::new(samples.map(|sample| sample.nanoseconds), [BOTTOM, TOP], 0.5);

        let height = LEGEND + LEGEND_STEP * curves.len() as f64;
        let background = Rectangle::new()
            .set("width", "100%")
            .set("height", "100%")
            .set("fill", "white");
        let title = format!("{}: median run time", self.name);
        let mut chart = Document::new()
            .set("width", WIDTH)
            .set("height", height)
            .set("viewBox", (0, 0, WIDTH, height))
            .set("font-family", "sans-serif")
            .set("font-size", 12)
            .add(background)
            .add(text(LEFT, 28.0, &title).set("font-size", 16));
        draw_times(&mut chart, &y);
        draw_sizes(&mut chart, &x, sizes);
        for (index, curve) in curves.iter().enumerate() {
            curve.draw(&mut chart, &x, &y, LEGEND + LEGEND_STEP * index as f64);
        }
        format!("{chart}\n")
    }

    fn curves(&self) -> Vec<Curve> {
        let mut curves = Vec::new();
        for (rows, colour) in self.series().into_iter().zip(COLOURS.into_iter().cycle()) {
            let samples = |time: fn(&Measurement) -> Duration| {
                let sample = |row: &&Row| {
                    Some(ChartPoint {
                        size: row.size as f64,
                        nanoseconds: time(row.outcome.as_ref().ok()?).as_nanos() as f64,
                    })
                };
                rows.iter().filter_map(sample).collect()
            };
            curves.push(Curve {
                label: rows[0].name.clone(),
                colour,
                dashed: false,
                samples: samples(|measured| measured.run.median),
            });
            if rows[0].is_gpu() {
                curves.push(Curve {
                    label: format!("{} with transfers", table::short_name(rows[0])),
                    colour,
                    dashed: true,
                    samples: samples(Measurement::with_transfers),
                });
            }
        }
        curves
    }
}

/// A rule and a label at each power of ten.
fn draw_times(chart: &mut Document, y: &LogScale) {
    for power in y.lowest_power.ceil().max(0.0) as i32..=y.highest_power.floor() as i32 {
        let nanoseconds = 10f64.powi(power);
        let at = y.pixel(nanoseconds);
        let label = format_seconds(nanoseconds / 1e9);
        chart.append(rule([LEFT, at], [RIGHT, at]));
        chart.append(text(LEFT - 8.0, at + 4.0, &label).set("text-anchor", "end"));
    }
}

/// A rule and a label at each size that leaves room for the label before it.
fn draw_sizes(chart: &mut Document, x: &LogScale, sizes: impl Iterator<Item = f64>) {
    let centred = |x, y, label: &str| text(x, y, label).set("text-anchor", "middle");
    let mut free_from = 0.0;
    for size in sizes {
        let at = x.pixel(size);
        if at >= free_from {
            chart.append(rule([at, TOP], [at, BOTTOM]));
            chart.append(centred(at, BOTTOM + 18.0, &size.to_string()));
            free_from = at + LABEL_WIDTH;
        }
    }
    chart.append(centred((LEFT + RIGHT) / 2.0, BOTTOM + 38.0, "size"));
}

impl Curve {
    /// Draws it, and its entry in the legend at the height `legend_y`.
    fn draw(&self, chart: &mut Document, x: &LogScale, y: &LogScale, legend_y: f64) {
        let dashes = if self.dashed { "5 4" } else { "none" };
        let mut points = Vec::new();
        for sample in &self.samples {
            let across = x.pixel(sample.size);
            let down = y.pixel(sample.nanoseconds);
            points.push((across, down));
            chart.append(
                Circle::new()
                    .set("cx", across)
                    .set("cy", down)
                    .set("r", 3)
                    .set("fill", self.colour),
            );
        }
        let line = Polyline::new()
            .set("points", points)
            .set("fill", "none")
            .set("stroke", self.colour)
            .set("stroke-width", 2)
            .set("stroke-dasharray", dashes);
        let key = rule([LEFT, legend_y - 4.0], [LEFT + 24.0, legend_y - 4.0])
            .set("stroke", self.colour)
            .set("stroke-width", 2)
            .set("stroke-dasharray", dashes);
        chart.append(line);
        chart.append(key);
        chart.append(text(LEFT + 32.0, legend_y, &self.label));
    }
}

fn rule([x1, y1]: [f64; 2], [x2, y2]: [f64; 2]) -> Line {
    Line::new()
        .set("x1", x1)
        .set("y1", y1)
        .set("x2", x2)
        .set("y2", y2)
        .set("stroke", "#ddd")
}

fn text(x: f64, y: f64, content: &str) -> Text {
    // XML has no way to write these characters.
    let is_unwritable = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    Text::new(content.replace(is_unwritable, " "))
        .set("x", x)
        .set("y", y)
}
