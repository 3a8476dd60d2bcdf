//! An SVG chart of speed-ups, with a panel for each peer.

use super::report::Speedups;

const LABEL_WIDTH: f64 = 170.0;
const PANEL_WIDTH: f64 = 330.0;
const BAR_WIDTH: f64 = PANEL_WIDTH - 70.0;
const ROW_HEIGHT: f64 = 17.0;
const TOP: f64 = 62.0;

/// Bars grow from 1× on a logarithmic scale, so that twice as fast and half as fast look equally
/// long.
pub fn render(title: &str, panels: &[(&str, &Speedups)]) -> Option<String> {
    let panels: Vec<_> = panels
        .iter()
        .filter(|panel| !panel.1.0.is_empty())
        .collect();
    let rows = &panels.iter().max_by_key(|panel| panel.1.0.len())?.1.0;
    let row_top = |row: usize| TOP + ROW_HEIGHT * row as f64;
    let (width, bottom) = (
        LABEL_WIDTH + PANEL_WIDTH * panels.len() as f64,
        row_top(rows.len()),
    );
    let height = bottom + 28.0;

    let mut svg = vec![
        format!(r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}""#),
        format!(
            r##"viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="11" fill="#222">"##
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
        text(12.0, 22.0, r#"font-size="14" font-weight="bold""#, title),
    ];
    for (row, (name, _)) in rows.iter().enumerate() {
        svg.push(text(
            LABEL_WIDTH - 14.0,
            row_top(row) + 11.0,
            r#"text-anchor="end""#,
            name,
        ));
    }
    for (panel, (peer, speedups)) in panels.iter().enumerate() {
        let left = LABEL_WIDTH + PANEL_WIDTH * panel as f64;
        let octaves = || speedups.0.iter().map(|row| row.1.log2());
        let (low, high) = (
            octaves().fold(-1.0, f64::min).floor(),
            octaves().fold(1.0, f64::max).ceil(),
        );
        let x = |octave: f64| left + BAR_WIDTH * (octave - low) / (high - low);
        svg.push(text(
            left,
            TOP - 12.0,
            r#"font-weight="bold""#,
            &format!("Speed against {peer}"),
        ));
        for octave in low as i32..=high as i32 {
            let (x, colour) = (x(octave.into()), if octave == 0 { "#222" } else { "#ddd" });
            svg.push(format!(
                r#"<path d="M{x:.1} {}V{bottom}" stroke="{colour}"/>"#,
                TOP - 4.0
            ));
            svg.push(text(
                x,
                bottom + 14.0,
                r#"text-anchor="middle""#,
                &format!("{}×", 2f64.powi(octave)),
            ));
        }
        for (row, (name, _)) in rows.iter().enumerate() {
            let Some(&(_, speedup)) = speedups.0.iter().find(|row| row.0 == *name) else {
                continue;
            };
            let (start, end) = (x(speedup.log2().min(0.0)), x(speedup.log2().max(0.0)));
            let (y, colour) = (
                row_top(row),
                if speedup < 1.0 { "#d9822b" } else { "#2b6cb0" },
            );
            let length = end - start;
            svg.push(format!(
                r#"<rect x="{start:.1}" y="{y}" width="{length:.1}" height="13" fill="{colour}"/>"#
            ));
            svg.push(text(end + 4.0, y + 11.0, "", &format!("{speedup:.2}×")));
        }
    }
    Some(svg.join("\n") + "\n</svg>\n")
}

fn text(x: f64, y: f64, style: &str, content: &str) -> String {
    let content = content
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    format!(r#"<text x="{x:.1}" y="{y}" {style}>{content}</text>"#)
}
