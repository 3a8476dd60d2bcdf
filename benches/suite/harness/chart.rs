//! An SVG chart of speed-ups, with a panel for each peer.

use super::report::{Speedup, Speedups};
use svg::{
    Document, Node,
    node::element::{Line, Rectangle, Text},
};

const LABEL_WIDTH: f64 = 170.0;
const PANEL_WIDTH: f64 = 330.0;
const BAR_WIDTH: f64 = PANEL_WIDTH - 70.0;
const ROW_HEIGHT: f64 = 17.0;
const TOP: f64 = 62.0;

/// `panels` has each peer's name and speed-ups. There is no chart if none has any.
pub fn render(title: &str, panels: &[(&str, &Speedups)]) -> Option<String> {
    let panels: Vec<_> = panels
        .iter()
        .filter(|(_, speedups)| !speedups.rows.is_empty())
        .collect();
    // The peer that took part in the most rows names them.
    let rows = panels
        .iter()
        .map(|(_, speedups)| &speedups.rows)
        .max_by_key(|rows| rows.len())?;
    let width = LABEL_WIDTH + PANEL_WIDTH * panels.len() as f64;
    let height = row_top(rows.len()) + 28.0;

    let background = Rectangle::new()
        .set("width", "100%")
        .set("height", "100%")
        .set("fill", "white");
    let mut chart = Document::new()
        .set("width", width)
        .set("height", height)
        .set("viewBox", (0, 0, width, height))
        .set("font-family", "sans-serif")
        .set("font-size", 11)
        .set("fill", "#222")
        .add(background)
        .add(
            text(12.0, 22.0, title)
                .set("font-size", 14)
                .set("font-weight", "bold"),
        );
    for (index, row) in rows.iter().enumerate() {
        let label = text(LABEL_WIDTH - 14.0, row_top(index) + 11.0, &row.name);
        chart.append(label.set("text-anchor", "end"));
    }
    for (index, (peer, speedups)) in panels.iter().enumerate() {
        let left = LABEL_WIDTH + PANEL_WIDTH * index as f64;
        let heading = text(left, TOP - 12.0, &format!("Speed against {peer}"));
        chart.append(heading.set("font-weight", "bold"));
        draw_panel(&mut chart, left, rows, &speedups.rows);
    }
    Some(format!("{chart}\n"))
}

/// Bars grow from 1× on a logarithmic scale, so that twice as fast and half as fast look equally
/// long.
fn draw_panel(chart: &mut Document, left: f64, all_rows: &[Speedup], own_rows: &[Speedup]) {
    let octaves = own_rows.iter().map(|row| row.ratio.log2());
    let low = octaves.clone().fold(-1.0, f64::min).floor();
    let high = octaves.fold(1.0, f64::max).ceil();
    let pixel = |octave: f64| (left + BAR_WIDTH * (octave - low) / (high - low)).round();
    let bottom = row_top(all_rows.len());

    for octave in low as i32..=high as i32 {
        let x = pixel(octave.into());
        let colour = if octave == 0 { "#222" } else { "#ddd" };
        let rule = Line::new()
            .set("x1", x)
            .set("y1", TOP - 4.0)
            .set("x2", x)
            .set("y2", bottom);
        let label = text(x, bottom + 14.0, &format!("{}×", 2f64.powi(octave)));
        chart.append(rule.set("stroke", colour));
        chart.append(label.set("text-anchor", "middle"));
    }
    for (index, row) in all_rows.iter().enumerate() {
        let Some(&Speedup { ratio, .. }) = own_rows.iter().find(|own| own.name == row.name) else {
            continue;
        };
        let start = pixel(ratio.log2().min(0.0));
        let end = pixel(ratio.log2().max(0.0));
        let colour = if ratio < 1.0 { "#d9822b" } else { "#2b6cb0" };
        let bar = Rectangle::new()
            .set("x", start)
            .set("y", row_top(index))
            .set("width", end - start)
            .set("height", 13);
        chart.append(bar.set("fill", colour));
        chart.append(text(
            end + 4.0,
            row_top(index) + 11.0,
            &format!("{ratio:.2}×"),
        ));
    }
}

fn row_top(index: usize) -> f64 {
    TOP + ROW_HEIGHT * index as f64
}

fn text(x: f64, y: f64, content: &str) -> Text {
    Text::new(content).set("x", x).set("y", y)
}
